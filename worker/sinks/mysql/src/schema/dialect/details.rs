//! What a statement's text says about a table beyond its definition.

use std::collections::HashMap;

use changefeed_model::{Column, Ddl, ShownTable, TableDef};
use changefeed_mysql_ddl::Session;

use super::words::{self, Word};
use super::{position, reader};

/// Names are keys in lower case.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub(super) columns: HashMap<String, ColumnDetails>,
    /// What `ALTER COLUMN` sets.
    pub(super) edits: HashMap<String, ColumnDetails>,
    /// Each index's parts in their brackets, and its options. A functional index without a name has an empty one.
    pub(super) indexes: HashMap<String, Vec<Word>>,
    pub(super) index_visibility: Vec<(String, bool)>,
    pub(super) constraints: Vec<Constraint>,
    pub(super) dropped_constraints: Vec<String>,
    pub(super) dropped_columns: Vec<String>,
    pub(super) collation: Option<Collation>,
    /// `CONVERT TO` gives every column the table's collation.
    pub(super) converts: bool,
    /// By keyword.
    pub(super) options: Vec<(&'static str, Word)>,
    /// `PARTITION BY`, or in an ALTER any clause about partitions.
    pub(super) partitioning: Vec<Word>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct ColumnDetails {
    /// `None` is the table's.
    pub collation: Option<Collation>,
    /// In its brackets.
    pub expression: Vec<Word>,
    pub default: Vec<Word>,
    /// What follows the type's name in brackets.
    pub arguments: Vec<Word>,
    pub srid: Option<Word>,
    pub is_invisible: Option<bool>,
    pub is_compressed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Collation {
    Named(String),
    /// Whichever the source has for the character set.
    Default,
    Binary,
}

#[derive(Clone, Debug)]
pub(super) struct Constraint {
    pub name: Option<String>,
    pub is_foreign_key: bool,
    /// What follows `CHECK` or `FOREIGN KEY`, from the first bracket on.
    pub body: Vec<Word>,
}

impl Details {
    /// Only those that hold for `table`, from which DDL or routing may have set the shown one apart.
    pub fn of_shown(shown: &ShownTable, table: &TableDef) -> Self {
        let Some(now) = &shown.definition else { return Self::default() };
        let mut details = Self::of_show_create(&shown.sql);
        let stays =
            |column: &Column| position(table, &column.name).is_some_and(|at| is_alike(column, &table.columns[at]));
        let others: Vec<_> = now.columns.iter().filter(|column| !stays(column)).collect();
        let is_astray = |words: &[Word]| words.iter().any(|word| others.iter().any(|other| word.may_name(&other.name)));

        details.columns.retain(|name, _| others.iter().all(|other| other.name.to_lowercase() != *name));
        for column in details.columns.values_mut() {
            [&mut column.expression, &mut column.default]
                .into_iter()
                .filter(|words| is_astray(words))
                .for_each(Vec::clear);
        }
        details.indexes.retain(|_, words| !is_astray(words));
        details.constraints.retain(|constraint| !is_astray(words::take(&mut &constraint.body[..])));
        if is_astray(&details.partitioning) {
            details.partitioning.clear();
        }
        // It names its parent as the source does.
        if table.source_name() != &table.name {
            details.constraints.retain(|constraint| !constraint.is_foreign_key);
        }
        details
    }

    pub fn of_ddl(ddl: &Ddl) -> Self {
        if ddl.is_restated {
            return Self::default();
        }
        let statement = ddl.statement.as_ref();
        let sql_mode = statement.and_then(|statement| statement.session.as_ref()).map_or(0, |session| session.sql_mode);
        reader::read(&words::read(&ddl.sql, &session(ddl.is_of_mariadb(), sql_mode)))
    }

    /// Here a column without a collation has the table's as it is now, whatever that becomes later.
    pub(super) fn of_show_create(sql: &str) -> Self {
        let has_mariadbs_comments = sql.contains("/*M!");
        let mut details = reader::read(&words::read(sql, &session(has_mariadbs_comments, 0)));
        for column in details.columns.values_mut() {
            column.collation = column.collation.take().or_else(|| details.collation.clone());
        }
        details
    }

    /// For a statement's details, with those of the table as the source shows it. They fill in what the statement leaves
    /// open, and add no constraint or option to one that lists its columns.
    #[must_use]
    pub fn or(mut self, other: Self) -> Self {
        if self.columns.is_empty() {
            return other;
        }
        self.collation = self.collation.or(other.collation.clone());
        self.complete_with(other);
        self
    }

    /// Takes over the columns and indexes that this says nothing about.
    pub fn complete_with(&mut self, other: Self) {
        other.columns.into_iter().for_each(|(name, column)| _ = self.columns.entry(name).or_insert(column));
        other.indexes.into_iter().for_each(|(name, index)| _ = self.indexes.entry(name).or_insert(index));
    }

    /// Only what it says about columns and indexes, for a table that others share.
    #[must_use]
    pub fn of_parts(self) -> Self {
        Self { columns: self.columns, indexes: self.indexes, ..Self::default() }
    }

    pub(super) fn column(&self, name: &str) -> Option<&ColumnDetails> {
        self.columns.get(&name.to_lowercase())
    }

    pub(super) fn index(&self, name: &str) -> Option<&[Word]> {
        self.indexes.get(&name.to_lowercase()).map(Vec::as_slice)
    }
}

/// A server logs a version comment that it skipped as a plain comment, so all others count.
fn session(mariadb: bool, sql_mode: u64) -> Session {
    Session { mariadb, sql_mode, server_version: 999_999, ..Session::default() }
}

fn is_alike(one: &Column, other: &Column) -> bool {
    one.kind == other.kind && one.charset == other.charset && one.generated == other.generated
}
