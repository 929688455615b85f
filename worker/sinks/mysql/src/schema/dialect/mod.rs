//! Writes DDL for the target where the source's text cannot serve, and judges what a target's table can hold. No I/O.
//!
//! A definition says what rows need: names, types, defaults and keys. [`Details`] has the rest, as far as some
//! statement's text tells it: collations, expressions, constraints and options. Where a missing detail would leave
//! existing rows with other values than the source's, the answer is an error and not a guess.

mod alter;
mod collation;
mod column;
mod create;
mod details;
mod fit;
mod index;
mod lineage;
mod reader;
#[cfg(test)]
pub(crate) mod tests;
mod words;

use changefeed_model::{Concealment, SourceServer, TableDef};
use changefeed_mysql_ddl::Session;

pub use alter::Alteration;
pub use details::Details;
pub use fit::holds;
pub use lineage::origins;
use words::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Family {
    Mysql,
    MariaDb,
    TiDb,
}

#[derive(Clone, Copy, Debug)]
struct Server {
    family: Family,
    /// As in version comments.
    version: u32,
}

impl Server {
    fn is_mariadb(self) -> bool {
        self.family == Family::MariaDb
    }

    fn is_since(self, family: Family, version: u32) -> bool {
        self.family == family && self.version >= version
    }

    fn session(self) -> Session {
        Session { mariadb: self.is_mariadb(), server_version: self.version, ..Session::default() }
    }
}

/// The way from one server's SQL to another's.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    source: Server,
    target: Server,
    is_plain: bool,
    is_table_empty: bool,
}

impl Dialect {
    /// `target_version` is what the target's `VERSION()` gives.
    pub fn new(source: &SourceServer, target_version: &str) -> Self {
        let family = if source.is_mariadb { Family::MariaDb } else { Family::Mysql };
        let source = Server { family, version: source.version };
        let family = match target_version {
            text if text.contains("TiDB") => Family::TiDb,
            text if text.contains("MariaDB") => Family::MariaDb,
            _ => Family::Mysql,
        };
        // MariaDB greets old clients with a version of MySQL before its own.
        let numbers = target_version.trim_start_matches("5.5.5-").split(|c: char| !c.is_ascii_digit()).take(3);
        let version = numbers.fold(0, |sum, number| sum * 100 + number.parse::<u32>().unwrap_or(0).min(99));
        Self { source, target: Server { family, version }, is_plain: false, is_table_empty: false }
    }

    /// Whether the source's text may mean something else on the target, or nothing.
    pub fn is_foreign(self) -> bool {
        let is_downgrade = self.source.is_since(Family::Mysql, 80000)
            && self.target.family == Family::Mysql
            && self.target.version < 80000;
        self.source.is_mariadb() != self.target.is_mariadb() || is_downgrade
    }

    /// Writes only what rows need, for a target that has refused more.
    #[must_use]
    pub fn plain(self) -> Self {
        Self { is_plain: true, ..self }
    }

    /// For a table without rows, where a new column needs no expression to fill it.
    #[must_use]
    pub fn on_empty_table(self) -> Self {
        Self { is_table_empty: true, ..self }
    }

    /// The statement word by word, with the target's collations and without MariaDB's `WAIT`. It is read with
    /// backslash escapes and without `ANSI_QUOTES`.
    pub fn translate(self, sql: &str) -> String {
        if !self.is_foreign() {
            return sql.to_owned();
        }
        let mut words = words::read(sql, &self.source.session());
        if words::starts(&words, "TRUNCATE") || words::starts(&words, "DROP") || words::starts(&words, "RENAME") {
            words = without_waits(&words);
        }
        self.spell(&words)
    }

    fn spell(self, words: &[Word]) -> String {
        let mut words = words.to_vec();
        for at in 0..words.len() {
            if words[at].is("COLLATE") {
                let at = at + 1 + usize::from(words.get(at + 1).is_some_and(|word| word.is("=")));
                if let Some(word) = words.get_mut(at).filter(|word| !word.is("DEFAULT")) {
                    word.text = changefeed_mysql_client::sql::name(&self.collation(&word.value));
                }
            }
        }
        words::write(&words)
    }
}

/// Neither word is reserved, but one that follows a name is not a name.
fn without_waits(words: &[Word]) -> Vec<Word> {
    let (mut kept, mut rest) = (Vec::<Word>::new(), words);
    while let [word, tail @ ..] = rest {
        let before_name = ["TRUNCATE", "TABLE", "TABLES", "VIEW", "DATABASE", "SCHEMA", "EXISTS", "TO", "ON", ",", "."];
        let follows_name = kept.last().is_some_and(|last| !last.is_any(&before_name));
        rest = match tail {
            [_, tail @ ..] if follows_name && word.is("WAIT") => tail,
            _ if follows_name && word.is("NOWAIT") => tail,
            _ => {
                kept.push(word.clone());
                tail
            }
        };
    }
    kept
}

/// Names of columns and indexes ignore case.
pub fn is_same_name(one: &str, other: &str) -> bool {
    one == other || one.to_lowercase() == other.to_lowercase()
}

pub fn position(table: &TableDef, column: &str) -> Option<usize> {
    table.columns.iter().position(|found| is_same_name(&found.name, column))
}

/// The target must compute nothing from such a table's columns, since it has other values in them than the source.
pub fn has_masks(table: &TableDef) -> bool {
    table.route.is_some() && {
        let unrouted = TableDef { name: table.source_name().clone(), route: None, ..table.clone() };
        (0..table.columns.len()).any(|at| Concealment::hides(&unrouted, at))
    }
}
