//! What a source says has happened.

use std::sync::Arc;

use changefeed_crds::filter::TableFilter;

use crate::{
    AfterRows, BeginEvent, Boundary, DdlSession, Meeting, Origin, Rejected, RowBatch, TableDef, TableName,
    TransactionId, Tso, Unfit,
};

/// A stream is transactions, `Begin (Rows | Ddl)* Commit`, in commit order. All other events lie between them.
///
/// Each row and each `Ddl` has an ordinal within its transaction. Ordinals are counted before
/// filtering, so they may have gaps, and mean the same under any filter.
#[derive(Debug)]
pub enum Event {
    Begin(TransactionId, Transaction),
    Rows {
        first_ordinal: u64,
        batch: RowBatch,
    },
    Ddl {
        ordinal: u64,
        ddl: Box<Ddl>,
    },
    Commit(Boundary),
    /// The log, the source's clock or the copy has moved on without a transaction.
    Progress(Boundary),
    /// The same, but nothing that follows may be sent until this boundary is stored.
    Milestone(Boundary),
    /// Right before the `Begin` of its transaction. The last boundary must count as `Standing::Arrived`.
    Meeting(Box<Meeting>),
    /// Rows of a copy. Their `commit_ts` is above that of the last boundary, and at most that of the next
    /// transaction. Without `after_rows`, the last boundary holds until the next one.
    Copied {
        stamp: Transaction,
        batch: RowBatch,
        after_rows: Option<AfterRows>,
    },
    /// DDL that the copy makes up. `TruncateTable`: the copy starts over, and consumers must empty the table.
    /// `CreateTable`, only if the source was asked to announce its copies: the table's copy begins. Its text is what
    /// `SHOW CREATE TABLE` gives now, while `table` is the definition at this place. It changes nothing, so a format
    /// without a snapshot of the schema leaves it out.
    CopyDdl {
        stamp: Transaction,
        ddl: Box<Ddl>,
    },
    /// In the place of one row or statement, of the log or of the copy.
    Unfit(Box<Unfit>),
    /// No earlier boundary is past that message.
    Rejected(Box<Rejected>),
    /// The source has nothing more to give.
    End,
}

/// The source transaction that a change belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transaction {
    /// Positive, unique, and below `commit_ts`.
    pub start_ts: Tso,
    /// Rises with every transaction of the source.
    pub commit_ts: Tso,
    /// `None` where Debezium's transaction topic has no record: for the copy, for DDL by itself and
    /// for `XA COMMIT`. The rows that come with that one name the transaction of their prepare in their `Origin`.
    pub begin: Option<BeginEvent>,
}

/// A schema change to one table, view or database. A statement that names several gives one each.
#[derive(Clone, Debug, PartialEq)]
pub struct Ddl {
    pub kind: DdlKind,
    /// The name after the statement. `table` is empty for a database.
    pub name: TableName,
    /// The name before it, for a rename. For a database that is dropped, and routed to another in a sink that merges
    /// tables, the source's name.
    pub renamed_from: Option<TableName>,
    /// The definition after the statement. `None` for databases, views and dropped tables.
    pub table: Option<Arc<TableDef>>,
    /// The definition before it. `None` unless the table existed, and its definition was known.
    pub previous: Option<Arc<TableDef>>,
    /// The columns that this statement defines or redefines, by position in `table`.
    pub defined_columns: Vec<usize>,
    /// The statement, or where it names several tables one that does this part alone. It can be run in `name`'s database.
    pub sql: String,
    /// Whether `sql` was written for this change, and is not the statement's own text.
    pub is_restated: bool,
    /// Always there in a source's events. The changes of one statement follow each other and share it.
    pub statement: Option<Arc<DdlStatement>>,
    /// Set by routing. `None` is the feed's own.
    pub topic: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DdlStatement {
    /// `Origin::Binlog`, or `Origin::Copy` for what the copy makes up.
    pub origin: Origin,
    /// The session's default database, or empty. For the copy, the table's.
    pub database: String,
    /// The whole statement as logged, in UTF-8 and not trimmed.
    pub sql: String,
    /// `None` for what the copy makes up.
    pub session: Option<DdlSession>,
}

impl Ddl {
    pub fn new(kind: DdlKind, name: TableName, sql: String) -> Self {
        let (renamed_from, table, previous, defined_columns, statement, topic) = Default::default();
        Self { kind, name, renamed_from, table, previous, defined_columns, sql, is_restated: false, statement, topic }
    }

    /// `sql` without the databases that were added to its names.
    pub fn logged_sql(&self) -> &str {
        self.statement.as_ref().filter(|_| !self.is_restated).map_or(&self.sql, |statement| &statement.sql)
    }

    /// Whether the filter captures it under its old name or its new one.
    pub fn is_captured_by(&self, filter: &TableFilter) -> bool {
        self.renamed_from.iter().chain([&self.name]).any(|name| name.is_captured_by(filter))
    }

    /// Whether it only describes a table whose copy begins.
    pub fn is_announcement(&self) -> bool {
        let is_of_copy = self.statement.as_ref().is_some_and(|statement| matches!(statement.origin, Origin::Copy(_)));
        is_of_copy && self.kind == DdlKind::CreateTable
    }

    pub fn is_of_mariadb(&self) -> bool {
        self.statement.as_ref().is_some_and(|statement| match &statement.origin {
            Origin::Binlog(binlog) => binlog.gtid.as_ref().is_some_and(|gtid| gtid.separator == '-'),
            Origin::Copy(copy) => copy.is_mariadb,
            Origin::Kafka(_) | Origin::Snapshot => false,
        })
    }

    /// The table or database, for errors.
    pub fn subject(&self) -> String {
        if self.name.table.is_empty() { self.name.schema.clone() } else { self.name.to_string() }
    }
}

/// The kinds of DDL that TiCDC's protocols tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DdlKind {
    CreateDatabase,
    DropDatabase,
    AlterDatabase,
    CreateTable,
    DropTable,
    TruncateTable,
    RenameTable,
    AddColumn,
    DropColumn,
    ModifyColumn,
    SetColumnDefault,
    AddIndex,
    DropIndex,
    RenameIndex,
    IndexVisibility,
    AddPrimaryKey,
    DropPrimaryKey,
    AddForeignKey,
    DropForeignKey,
    AutoIncrement,
    TableComment,
    TableCharset,
    AddPartition,
    DropPartition,
    TruncatePartition,
    ExchangePartition,
    ReorganizePartition,
    PartitionBy,
    RemovePartitioning,
    /// Several changes in one ALTER, or one that has no kind of its own.
    AlterTable,
    CreateView,
    DropView,
}
