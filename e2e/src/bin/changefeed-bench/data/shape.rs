//! The tables, and the SQL with which the server makes up their rows.

use super::DATABASE;

/// A table of 0 to 999, from which one statement makes many rows.
pub const NUMBERS: &str = "CREATE DATABASE aid; CREATE TABLE aid.numbers (n INT PRIMARY KEY); \
    INSERT INTO aid.numbers WITH RECURSIVE up AS (SELECT 0 AS n UNION ALL SELECT n + 1 FROM up WHERE n < 999) \
    SELECT n FROM up";

const LARGE_BYTES: usize = 100 << 10;
const TEXT_BYTES: usize = 4 * LARGE_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Bulk,
    Oltp,
    Wide,
    Large,
    Tables,
}

impl Shape {
    pub fn rows_per_transaction(self) -> u64 {
        match self {
            Self::Bulk => 1000,
            Self::Wide => 100,
            Self::Large | Self::Tables => 10,
            // Two updates, a delete and an insert.
            Self::Oltp => 4,
        }
    }

    pub fn tables(self) -> Vec<String> {
        let count = if self == Self::Tables { 1000 } else { 1 };
        (1..=count).map(|number| format!("sbtest{number}")).collect()
    }

    pub(super) fn columns(self) -> Columns {
        let mut columns = vec![Column::new("id", "INT PRIMARY KEY", "{id}")];
        match self {
            Self::Bulk | Self::Oltp | Self::Tables => columns.extend([
                Column::new("k", "INT NOT NULL DEFAULT 0", &random(1, 1_000_000)),
                Column::new("c", "CHAR(120) NOT NULL DEFAULT ''", &digit_groups(10)),
                Column::new("pad", "CHAR(60) NOT NULL DEFAULT ''", &digit_groups(5)),
            ]),
            Self::Wide => columns.extend((1..200).map(wide_column)),
            Self::Large => {
                let start = random(1, (TEXT_BYTES - LARGE_BYTES) as u64);
                columns.push(Column::new("body", "MEDIUMTEXT", &format!("SUBSTRING(@text, {start}, {LARGE_BYTES})")));
            }
        }
        Columns(columns)
    }
}

struct Column {
    name: String,
    definition: &'static str,
    /// An expression that makes a value.
    value: String,
    /// An expression that gives the value as Connect's messages have it, without quotes.
    as_sent: String,
}

impl Column {
    fn new(name: &str, definition: &'static str, value: &str) -> Self {
        Self { name: name.to_owned(), definition, value: value.to_owned(), as_sent: name.to_owned() }
    }
}

pub(super) struct Columns(Vec<Column>);

impl Columns {
    pub fn create(&self, table: &str) -> String {
        let columns = self.list(|column| format!("{} {}", column.name, column.definition));
        format!("CREATE TABLE {DATABASE}.{table} ({columns})")
    }

    /// At most 1000 rows.
    pub fn insert(&self, table: &str, first: u64, count: u64) -> String {
        let values = self.list(|column| column.value.clone()).replace("{id}", &format!("n + {first}"));
        format!("INSERT INTO {DATABASE}.{table} SELECT {values} FROM aid.numbers WHERE n < {count}")
    }

    pub fn digest(&self, table: &str) -> String {
        digest(table, &self.list(|column| column.as_sent.clone()))
    }

    /// The same, of the values as SELECT shows them.
    pub fn text_digest(&self, table: &str) -> String {
        digest(table, &self.list(|column| column.name.clone()))
    }

    fn list(&self, part: impl Fn(&Column) -> String) -> String {
        self.0.iter().map(part).collect::<Vec<_>>().join(", ")
    }
}

fn digest(table: &str, values: &str) -> String {
    format!("SELECT SUM(CRC32(CONCAT_WS('|', '{table}', {values}))) FROM {DATABASE}.{table}")
}

fn random(low: u64, high: u64) -> String {
    format!("CAST({low} + RAND() * {} AS SIGNED)", high - low)
}

/// As sysbench fills its text: groups of eleven random digits, between dashes.
fn digit_groups(count: usize) -> String {
    format!("CONCAT_WS('-', {})", vec![random(10_000_000_000, 99_999_999_999); count].join(", "))
}

fn wide_column(number: usize) -> Column {
    let name = format!("column_{number}");
    match number % 5 {
        0 => Column::new(&name, "INT", &random(0, 1_000_000)),
        1 => Column::new(&name, "BIGINT", &random(0, 1_000_000_000_000)),
        2 => Column::new(&name, "VARCHAR(32)", &digit_groups(2)),
        // In this range the unscaled value takes exactly four bytes.
        3 => Column {
            as_sent: format!("TO_BASE64(UNHEX(LPAD(HEX(CAST({name} * 100 AS SIGNED)), 8, '0')))"),
            ..Column::new(&name, "DECIMAL(12,2)", &format!("{} / 100", random(10_000_000, 2_000_000_000)))
        },
        _ => {
            let time = format!("TIMESTAMP '2020-01-01 00:00:00' + INTERVAL {} SECOND", random(0, 200_000_000));
            Column {
                as_sent: format!("TIMESTAMPDIFF(SECOND, TIMESTAMP '1970-01-01 00:00:00', {name}) * 1000"),
                ..Column::new(&name, "DATETIME", &time)
            }
        }
    }
}

/// Sets the text from which large values are cut: made-up words, some far more common than others, as in prose.
/// lz4 looks back 64 KiB, so it gains nothing from what two values share.
pub fn set_text() -> String {
    let scramble = |number: u64| crc32fast::hash(&number.wrapping_mul(0x9e37_79b9_7f4a_7c15).to_le_bytes());
    let mut text = String::new();
    for position in 0.. {
        let rank = 10_000_f64.powf(f64::from(scramble(position)) / f64::from(u32::MAX)) as u64;
        let letters = (0..2 + u64::from(rank.ilog2()) / 2).map(|index| scramble(rank * 16 + index) % 26);
        text.extend(letters.map(|letter| char::from(b'a' + letter as u8)));
        text.push(' ');
        if text.len() >= TEXT_BYTES {
            break;
        }
    }
    format!("SET @text = _binary '{text}'")
}
