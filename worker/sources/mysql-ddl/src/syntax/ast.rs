//! What a statement says, less whatever cannot affect a definition.

use changefeed_model::{Column, DdlKind, IndexPart, IndexRole, TableName};

use crate::Result;

/// A statement whose subjects are known. An inner `Result` is the rest, which may not have been understood.
#[expect(clippy::large_enum_variant, reason = "there is only ever one at a time")]
pub enum Command {
    CreateDatabase {
        name: String,
        if_not_exists: bool,
        charset: Result<Option<String>>,
    },
    AlterDatabase {
        name: String,
        charset: Result<Option<String>>,
    },
    DropDatabase {
        name: String,
        if_exists: bool,
    },
    CreateTable {
        name: TableName,
        if_not_exists: bool,
        source: Result<TableSource>,
    },
    /// CREATE INDEX and DROP INDEX too.
    AlterTable {
        name: TableName,
        new_name: Option<TableName>,
        alteration: Result<Alteration>,
    },
    RenameTables(Vec<(TableName, TableName)>),
    DropTables {
        names: Vec<TableName>,
        if_exists: bool,
    },
    TruncateTable(TableName),
    /// ALTER VIEW too.
    CreateView(TableName),
    DropViews(Vec<TableName>),
}

pub enum TableSource {
    Spec(TableSpec),
    Like(TableName),
}

#[derive(Default)]
pub struct TableSpec {
    pub columns: Vec<ColumnSpec>,
    /// In the order written, those declared with a column included.
    pub keys: Vec<KeySpec>,
    pub options: TableOptions,
    pub author: Author,
}

#[derive(Default)]
pub struct TableOptions {
    /// The default for the table's columns.
    pub charset: Option<String>,
    pub engine: Option<String>,
    /// There is a PARTITION BY.
    pub partitioned: bool,
}

/// Who wrote a CREATE TABLE. What the server prints leaves some things out.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Author {
    #[default]
    Client,
    /// The server, in place of the statement that it ran.
    Log,
    /// The server, for SHOW CREATE TABLE.
    Show,
}

pub struct ColumnSpec {
    /// As far as the words alone tell. Binary strings are still text in the character set `binary`,
    /// and labels and the default are not filled in.
    pub column: Column,
    pub labels: Vec<Literal>,
    /// The n of `TEXT(n)` or `BLOB(n)`.
    pub lob_length: Option<u64>,
    pub default: Option<Literal>,
    /// Whether it says `NULL` or `NOT NULL`, if either.
    pub declared_nullable: Option<bool>,
    pub invisible: bool,
}

#[derive(Clone)]
pub enum Literal {
    Null,
    Number(String),
    Text(String),
    Bytes(Vec<u8>),
    Now,
    Expression,
}

#[derive(Clone, Default)]
pub struct KeySpec {
    /// `None` leaves it to the server.
    pub name: Option<String>,
    /// Without the parts that are expressions.
    pub parts: Vec<KeyPart>,
    pub functional: bool,
    pub unique: bool,
    /// `Implicit` stands for a foreign key.
    pub role: IndexRole,
}

#[derive(Clone)]
pub struct KeyPart {
    pub column: String,
    pub form: IndexPart,
}

/// The clauses of an ALTER TABLE, by sort: the server does not run them in the order written.
#[derive(Default)]
pub struct Alteration {
    /// One for each clause that changes something.
    pub kinds: Vec<DdlKind>,
    pub dropped_columns: Vec<String>,
    /// ADD, MODIFY and CHANGE.
    pub defined_columns: Vec<ColumnChange>,
    /// By the column's old name.
    pub edited_columns: Vec<(String, ColumnEdit)>,
    pub dropped_keys: Vec<String>,
    /// Each a unique key, a foreign key or a check.
    pub dropped_constraints: Vec<String>,
    pub renamed_keys: Vec<(String, String)>,
    pub added_keys: Vec<KeySpec>,
    pub options: TableOptions,
    /// `CONVERT TO` the character set in `options`, or else that of the default database.
    pub convert: bool,
    /// The table whose rows change places with a partition's.
    pub exchanged_with: Option<TableName>,
}

pub struct ColumnChange {
    /// The column that this one takes the place of. `None` for a new one.
    pub replaces: Option<String>,
    pub spec: ColumnSpec,
    pub place: Option<Place>,
}

pub enum Place {
    First,
    After(String),
}

pub enum ColumnEdit {
    Rename(String),
    /// `Null` also drops it.
    Default(Literal),
    Visibility,
}
