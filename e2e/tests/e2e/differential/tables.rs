//! Tables that have rows before the feed starts, and keep them through writes and DDL while they are copied.
//!
//! Their DDL changes no stored value, so no row is rewritten, and one that a copy loses stays lost.

use super::replay::LOGGED;
use super::values::{Types, base_name, value};
use super::workload::Mirror;
use crate::binlog::kinds::Kind;
use crate::binlog::random::{Random, text};

pub const DATABASE: &str = "kept";
/// Writers find rows by the column `n`, which is below this.
const SLOTS: u64 = 2000;

/// The keys that every run has. `?` is a random type.
const KEYS: [(&[&str], &str); 10] = [
    (&["INT"], "PRIMARY KEY (k0)"),
    (&["BIGINT UNSIGNED"], "PRIMARY KEY (k0 DESC)"),
    (&["VARCHAR(63)"], "PRIMARY KEY (k0)"),
    (&["?", "INT"], "PRIMARY KEY (k0, k1)"),
    (&["SMALLINT", "?", "?"], "PRIMARY KEY (k1, k2 DESC, k0)"),
    (&["?", "VARCHAR(70) CHARSET latin1"], "UNIQUE (k0, k1)"),
    (&["CHAR(63)", "MEDIUMINT"], "PRIMARY KEY (k0, k1)"),
    (&["TEXT"], "PRIMARY KEY (k0(20))"),
    (&[], "KEY (n)"),
    (&[], "KEY (n)"),
];

/// For a mirror, in which a value of the second key must leave one row before it comes to another.
const TWO_KEYS: (&[&str], &str) = (&["SMALLINT", "VARCHAR(63)"], "PRIMARY KEY (k0), UNIQUE (k1(2))");

/// The table whose only key is a unique index, by its first name, and that index's columns.
pub fn without_primary_key() -> (String, Vec<String>) {
    let at = KEYS.iter().position(|(_, key)| key.starts_with("UNIQUE")).expect("there is one");
    (format!("{DATABASE}.t{at}"), (0..KEYS[at].0.len()).map(|part| format!("k{part}")).collect())
}

pub struct Table<'a> {
    pub name: String,
    key: &'static str,
    /// The first `key_len` are the key.
    columns: Vec<(String, &'a Kind)>,
    key_len: usize,
    /// It has a key, and may lose it.
    may_lose_key: bool,
}

/// Among them they have a column of every type.
pub fn deal<'a>(types: &'a Types, mirror: Option<Mirror>, random: &mut Random) -> Vec<Table<'a>> {
    let needs_keys = mirror.is_some_and(|mirror| mirror.needs_keys);
    let shapes = KEYS.into_iter().chain(mirror.map(|_| TWO_KEYS));
    let shapes = Vec::from_iter(shapes.filter(|(parts, _)| !needs_keys || !parts.is_empty()));
    let count = shapes.len();
    // Keys that are equal with other bytes, such as `a` and `A`, would need an order between partitions.
    let needs_exact_keys = mirror.is_some_and(|mirror| mirror.is_ordered_by_key);
    let is_inexact =
        |sql: &str| needs_exact_keys && ["CHAR", "TEXT", "FLOAT", "DOUBLE"].iter().any(|it| sql.contains(it));
    let shapes = shapes.into_iter().filter(|(parts, _)| !parts.iter().any(|sql| is_inexact(sql))).cycle().take(count);
    // The protocol makes all impossible dates equal, so no consumer could keep such keys apart.
    let no_keys = [
        "DATE",
        "TEXT",
        "BLOB",
        "JSON",
        "VECTOR",
        "GEOM",
        "POINT",
        "LINE",
        "POLYGON",
        "COMPRESSED",
        "CHAR(0",
        "BINARY(0",
    ];
    let is_key = |sql: &str| !no_keys.iter().any(|word| sql.contains(word)) && !is_inexact(sql);
    let keys: Vec<_> = types.0.iter().filter(|kind| is_key(&kind.sql)).collect();
    let table = |(number, (parts, key)): (usize, (&[&str], _))| {
        let mut kind = |sql: &str| types.0.iter().find(|kind| kind.sql == sql).unwrap_or_else(|| *random.pick(&keys));
        let mut columns: Vec<_> = parts.iter().enumerate().map(|(at, sql)| (format!("k{at}"), kind(sql))).collect();
        let dealt = types.0.iter().enumerate().skip(number).step_by(count);
        columns.extend(dealt.map(|(at, kind)| (format!("c{at}"), kind)));
        let may_lose_key = !needs_keys && !parts.is_empty();
        Table { name: format!("{DATABASE}.t{number}"), key, columns, key_len: parts.len(), may_lose_key }
    };
    shapes.enumerate().map(table).collect()
}

impl<'a> Table<'a> {
    pub fn create(&self) -> String {
        let column = |(at, (name, kind)): (usize, &(String, &Kind))| {
            if at < self.key_len {
                format!("{name} {} NOT NULL", kind.sql.trim_end_matches(" NULL"))
            } else {
                format!("{name} {}", kind.sql)
            }
        };
        let columns: Vec<_> = self.columns.iter().enumerate().map(column).collect();
        let key = self.key.replace("UNIQUE", "UNIQUE identity");
        format!("CREATE TABLE {} (n INT, {}, KEY slot (n), {key})", self.name, columns.join(", "))
    }

    /// The first rows of a table should be `extreme`: they then hold each extreme of each column.
    pub fn insert(&self, verb: &str, count: usize, extreme: bool, random: &mut Random) -> String {
        let row = |number: usize| {
            let cell = |(at, (_, kind)): (usize, &(String, &Kind))| match kind.extremes.get(number) {
                Some(extreme_value) if extreme => extreme_value.clone(),
                _ if at < self.key_len => key_value(kind, random),
                _ if random.one_in(2) => "NULL".into(),
                _ => value(kind, 100, random),
            };
            let cells = Vec::from_iter(self.columns.iter().enumerate().map(cell)).join(", ");
            format!("({}, {cells})", random.within(0..=SLOTS))
        };
        format!("{verb} {} ({}) VALUES {}", self.name, self.names(), Vec::from_iter((0..count).map(row)).join(", "))
    }

    fn names(&self) -> String {
        self.columns.iter().fold("n".into(), |names, (name, _)| format!("{names}, {name}"))
    }

    /// A statement that changes about `size` rows.
    pub fn write(&self, size: usize, random: &mut Random) -> String {
        let (name, slot) = (&self.name, random.within(0..=SLOTS));
        let some = format!("WHERE n >= {slot} ORDER BY n LIMIT {}", random.within(1..=2 * size as u64));
        match random.within(0..=9) {
            0..3 => self.insert("INSERT IGNORE", size, false, random),
            3 => self.insert("REPLACE", size, false, random),
            4 | 5 => format!("DELETE FROM {name} {some}"),
            6 if self.key_len == 0 => format!("INSERT {name} ({0}) SELECT {0} FROM {name} {some}", self.names()),
            6 | 7 if self.key_len > 0 => {
                let (column, kind) = random.pick(&self.columns[..self.key_len]);
                // A key that changes only in its case stays where it is in the index.
                let is_text = base_name(kind).ends_with("CHAR") && random.one_in(2);
                let new = if is_text { format!("UPPER({column})") } else { key_value(kind, random) };
                format!("UPDATE IGNORE {name} SET {column} = {new} {some}")
            }
            _ => {
                let (column, kind) = random.pick(&self.columns[self.key_len..]);
                format!("UPDATE {name} SET {column} = {}, n = {slot} - n % 9 {some}", value(kind, 100, random))
            }
        }
    }

    /// Statements that the server must accept. `serial` differs in each call.
    pub fn alter(&mut self, serial: usize, types: &'a Types, random: &mut Random) -> Vec<String> {
        let name = self.name.clone();
        let alter = |clause: String| vec![format!("ALTER TABLE {name} {clause}")];
        let at = random.within(self.key_len as u64..=self.columns.len() as u64 - 1) as usize;
        let (column, kind) = self.columns[at].clone();
        let place = *random.pick(&["", "FIRST", "AFTER n"]);
        match random.within(0..=19) {
            0..4 if self.columns.len() < 24 => {
                let kind = random.pick(&types.0);
                self.columns.push((format!("a{serial}"), kind));
                alter(format!("ADD COLUMN a{serial} {} {place}", kind.sql))
            }
            0..7 if self.columns.len() > self.key_len + 8 => {
                self.columns.remove(at);
                alter(format!("DROP COLUMN {column}"))
            }
            7..11 => {
                self.columns[at].0 = format!("r{serial}");
                alter(format!("CHANGE {column} r{serial} {} {place}", kind.sql))
            }
            11 | 12 => {
                self.name = format!("{DATABASE}.r{serial}");
                vec![format!("RENAME TABLE {name} TO {}", self.name)]
            }
            13 if self.may_lose_key && random.one_in(2) => {
                self.may_lose_key = false;
                alter(if self.key.starts_with("UNIQUE") { "DROP KEY identity" } else { "DROP PRIMARY KEY" }.into())
            }
            14 if random.one_in(4) => vec![format!("TRUNCATE TABLE {LOGGED} {name}")],
            // As an online-change tool swaps tables.
            15 if random.one_in(3) => vec![
                format!("CREATE TABLE {name}_new LIKE {name}"),
                format!("INSERT IGNORE {name}_new SELECT * FROM {name}"),
                format!("RENAME TABLE {name} TO {name}_old, {name}_new TO {name}"),
                format!("DROP TABLE {name}_old"),
            ],
            16 => alter("FORCE".into()),
            17 => [alter("ADD KEY spare (n)".into()), alter("DROP KEY spare".into())].concat(),
            _ => alter(format!("COMMENT '{serial}'")),
        }
    }
}

/// Texts differ in little but case, accents and padding, where a collation's order is not that of their bytes.
fn key_value(kind: &Kind, random: &mut Random) -> String {
    if !["CHAR", "VARCHAR", "TEXT"].contains(&base_name(kind)) {
        return value(kind, 100, random);
    }
    let letters = ['a', 'A', 'b', 'B', 'é', 'e', 'ß', 's', 'Z', '1', ' ', '\t', '_', 'я', '😀'];
    text(&String::from_iter((0..random.within(1..=8)).map(|_| *random.pick(&letters))))
}
