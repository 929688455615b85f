//! Indexes and constraints, as the target takes them.

use changefeed_model::{Column, ColumnType, Index, IndexRole, LobSize, OtherType, TableDef};
use changefeed_mysql_client::sql;
use changefeed_mysql_ddl::max_bytes;

use super::details::{Constraint, Details};
use super::words::{Word, eat, take};
use super::{Dialect, Family};

/// InnoDB's longest key.
const KEY_BYTES: u64 = 3072;
/// More than a column takes in a key that is no string.
const SCALAR_BYTES: u64 = 32;
const NAME_CHARS: usize = 64;

pub(super) struct WrittenIndex {
    /// Such as `UNIQUE KEY`.
    pub sort: &'static str,
    /// Each column's position, and what follows its name.
    pub parts: Vec<(usize, String)>,
    pub sql: String,
}

impl Dialect {
    /// `None` for one that the target can do without and cannot have, or whose expressions are not known.
    pub(super) fn index(self, table: &TableDef, index: &Index, details: &Details) -> Option<WrittenIndex> {
        let columns: Vec<_> = index.columns.iter().map(|&at| self.adapt(&table.columns[at])).collect();
        let (role, is_primary) = (index.detail.role, index.name == Index::PRIMARY);
        let is_special = matches!(role, IndexRole::FullText | IndexRole::Spatial);
        let is_needed = is_primary
            || (index.unique && !index.functional)
            || columns.first().is_some_and(|first| first.auto_increment);
        let is_of_geometry = columns.iter().any(|column| column.kind.other() == Some(OtherType::Spatial));
        if role == IndexRole::PerhapsDropped
            || (self.is_plain && !is_needed)
            || (is_special && self.target.family == Family::TiDb)
            || (is_of_geometry && !is_special && !self.target.is_mariadb())
            || (index.functional && self.target.is_mariadb())
        {
            return None;
        }
        let mut prefixes: Vec<_> = (0..columns.len())
            .map(|rank| index.detail.parts.get(rank).map_or(0, |part| u64::from(part.prefix)))
            .collect();
        // MariaDB keeps a long unique key as a hash. A prefix would refuse rows that differ only after it.
        let can_hash = self.target.is_mariadb() && index.unique && !is_primary;
        let is_shortened = !is_special && !can_hash && shorten(&columns, &mut prefixes);
        let sort = match role {
            IndexRole::FullText => "FULLTEXT KEY",
            IndexRole::Spatial => "SPATIAL KEY",
            _ if is_primary => "PRIMARY KEY",
            _ if index.unique && !is_shortened => "UNIQUE KEY",
            _ => "KEY",
        };
        let part = |(rank, &at): (usize, &usize)| {
            let prefix = Some(prefixes[rank]).filter(|prefix| *prefix > 0 && !is_special);
            let order = if index.detail.parts.get(rank).is_some_and(|part| part.descending) { " DESC" } else { "" };
            (at, prefix.map(|prefix| format!("({prefix})")).unwrap_or_default() + order)
        };
        let parts: Vec<_> = index.columns.iter().enumerate().map(part).collect();

        let unnamed = || details.index("").filter(|_| index.functional);
        let mut options = details.index(&index.name).or_else(unnamed).unwrap_or_default();
        let body = match take(&mut options) {
            [] if index.functional => return None,
            written if index.functional => self.spell(written),
            _ => {
                let named = parts.iter().map(|(at, form)| sql::name(&table.columns[*at].name) + form);
                format!("({})", Vec::from_iter(named).join(", "))
            }
        };
        let name = if is_primary { String::new() } else { sql::name(&index.name) + " " };
        Some(WrittenIndex { sort, parts, sql: format!("{sort} {name}{body}{}", self.index_options(options)) })
    }

    fn index_options(self, mut words: &[Word]) -> String {
        let mut text = String::new();
        while !words.is_empty() && !self.is_plain {
            if eat(&mut words, &["COMMENT"]) {
                text += &format!(" COMMENT {}", self.spell(take(&mut words)));
            } else if eat(&mut words, &["WITH PARSER"]) && !self.is_foreign() {
                text += &format!(" WITH PARSER {}", self.spell(take(&mut words)));
            } else if eat(&mut words, &["INVISIBLE", "IGNORED"]) {
                text.extend(self.visibility(false).map(|word| format!(" {word}")));
            } else if !eat(&mut words, &["NOT IGNORED"]) {
                take(&mut words);
            }
        }
        text
    }

    /// How the target says that the optimizer may use an index, if it can.
    pub(super) fn visibility(self, is_visible: bool) -> Option<&'static str> {
        match self.target.family {
            Family::MariaDb => (self.target.version >= 100_600).then_some(["IGNORED", "NOT IGNORED"]),
            Family::Mysql if self.target.version < 80000 => None,
            Family::Mysql | Family::TiDb => Some(["INVISIBLE", "VISIBLE"]),
        }
        .map(|words| words[usize::from(is_visible)])
    }

    pub(super) fn constraint(self, table: &TableDef, constraint: &Constraint) -> String {
        let sort = if constraint.is_foreign_key { "FOREIGN KEY" } else { "CHECK" };
        let name = constraint.name.as_ref().map(|name| match constraint.is_foreign_key {
            true => sql::name(name) + " ",
            false => sql::name(&self.check_name(table, name)) + " ",
        });
        format!("CONSTRAINT {}{sort} {}", name.unwrap_or_default(), self.spell(&constraint.body))
    }

    /// On MariaDB a check's name belongs to its table, and elsewhere to its database.
    pub(super) fn check_name(self, table: &TableDef, name: &str) -> String {
        if !self.source.is_mariadb() || self.target.is_mariadb() {
            return name.to_owned();
        }
        let table = &table.name.table;
        let name = match name.strip_prefix("CONSTRAINT_") {
            Some(number) => format!("{table}_chk_{number}"),
            None => format!("{table}_{name}"),
        };
        name.chars().take(NAME_CHARS).collect()
    }
}

/// Gives prefixes to the strings of a key that is too long without, and says whether it was.
fn shorten(columns: &[Column], prefixes: &mut [u64]) -> bool {
    let width = |column: &Column| column.charset.as_deref().and_then(|name| max_bytes(name).ok()).unwrap_or(1);
    let bytes = |column: &Column, prefix: u64| match column.kind {
        _ if prefix > 0 => Some(prefix * width(column)),
        ColumnType::Char { length }
        | ColumnType::VarChar { length }
        | ColumnType::Binary { length }
        | ColumnType::VarBinary { length } => Some(u64::from(length) * width(column)),
        ColumnType::Text { .. } | ColumnType::Blob { .. } => Some(KEY_BYTES + 1),
        _ => None,
    };
    let strings: Vec<_> = columns.iter().zip(&*prefixes).map(|(column, prefix)| bytes(column, *prefix)).collect();
    if strings.iter().map(|bytes| bytes.unwrap_or(1)).sum::<u64>() <= KEY_BYTES {
        return false;
    }
    let count = strings.iter().flatten().count() as u64;
    let share = KEY_BYTES.saturating_sub((strings.len() as u64 - count) * SCALAR_BYTES) / count.max(1);
    for ((column, prefix), bytes) in columns.iter().zip(prefixes).zip(strings) {
        let is_tiny =
            matches!(column.kind, ColumnType::Text { size } | ColumnType::Blob { size } if size == LobSize::Tiny);
        if bytes.is_some_and(|bytes| bytes > share) {
            *prefix = if is_tiny { share.min(255) } else { share } / width(column);
        }
    }
    true
}
