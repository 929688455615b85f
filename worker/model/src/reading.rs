//! The contract of a message format, read backwards: a message in, typed changes out. Readers do no I/O.
//!
//! Partitions are read in no particular order, so a row may be read before the DDL that precedes it. Typing therefore
//! has two steps. A [`MessageReader`] types a row by what its own message says, and gives the same answer whenever it
//! is asked. Once the rows are in order, [`MessageFormat::conform`] gives them the definition that is in force there.

use std::sync::Arc;

use crate::{Column, ColumnType, Ddl, Origin, RowBatch, RowBatchBuilder, RowOp, TableDef, TableName, Tso, Value};

pub trait MessageFormat: Send + Sync {
    fn reader(&self) -> Box<dyn MessageReader>;

    /// The same rows, as rows of `declared`, a definition from DDL or a bootstrap. Columns are matched by name, and
    /// one that the message lacks is `Absent`. Fails with the cause if the message has a column that `declared`
    /// lacks, or a value that its column cannot hold as it is.
    fn conform(&self, batch: &RowBatch, declared: &Arc<TableDef>) -> Result<RowBatch, String>;
}

pub trait MessageReader: Send {
    /// All that one message says, in its order, or nothing of it. Its rows get `origin`. The list is empty for a
    /// message that changes nothing, such as a heartbeat or the tombstone that follows a delete.
    fn read(&mut self, key: Option<&[u8]>, value: Option<&[u8]>, origin: &Origin) -> Result<Vec<Reading>, Unread>;

    /// The answer to `Need::Schema` or `Need::Claim`. Read the same message again afterwards.
    fn supply(&mut self, need: Need, content: Vec<u8>) -> Result<(), Unread>;

    /// From now on, rows of these tables that cannot be typed are no error. See `ReadRows::stand_in`.
    fn tolerate(&mut self, tables: Box<dyn Fn(&TableName) -> bool + Send>);
}

#[derive(Clone, Debug)]
pub enum Reading {
    Rows(ReadRows),
    /// A truncate is DDL too. `kind`, `name` and `sql` are set; `kind` is as near as the message tells. `table`,
    /// `previous` and `renamed_from` are set where the message has them, and `statement` never is.
    Ddl {
        /// `None` if the message has no TSO.
        commit_ts: Option<Tso>,
        /// Unix milliseconds at the source, if the message has them.
        millis: Option<u64>,
        ddl: Box<Ddl>,
    },
    /// Every transaction up to here has been sent to this partition.
    Watermark(Tso),
    /// The protocol simple describes the version of a table that rows name: in a bootstrap, and before a `Ddl`.
    /// It changes no table. The reader has already taken note of it.
    Definition {
        version: u64,
        table: Arc<TableDef>,
    },
}

#[derive(Clone, Debug)]
pub struct ReadRows {
    /// Never empty. Messages that describe their table alike share one `Arc<TableDef>`, within the reader's memory.
    /// The table has only the columns that were sent, so a delete that tells only its key has a table of its own.
    /// An update without its old image is an insert, which replaces the row with its key.
    pub batch: RowBatch,
    /// The message's TSO, else its time as one, else zero.
    pub commit_ts: Tso,
    /// Equal to `commit_ts` if the message has no usable one.
    pub start_ts: Tso,
    /// Whether `commit_ts` is the writer's own TSO, which orders transactions and compares with watermarks.
    pub has_tso: bool,
    /// Whether the batch's table is a whole definition that the writer sent. Otherwise it is
    /// inferred: it has the message's columns in the message's order, the widest types that fit what the message
    /// says, and as its primary key the columns that the message names as its key, if any.
    pub is_declared: bool,
    /// The row was too large for the writer, which sent only its key. An inferred table then has no other column.
    pub is_key_only: bool,
}

impl ReadRows {
    /// For a row that cannot be typed, of a table that the filter leaves out. It must still count in its transaction,
    /// since an earlier run may have typed it and stored an ordinal.
    pub fn stand_in(name: TableName, commit_ts: Tso, origin: Origin) -> Self {
        let columns = vec![Column::new("", ColumnType::Json)];
        let table = TableDef { name, columns, indexes: Vec::new(), charset: String::new(), route: None };
        let mut row = RowBatchBuilder::new(Arc::new(table), RowOp::Insert, origin, Default::default());
        row.push(Value::Absent);
        let (batch, (is_declared, is_key_only)) = (row.finish(), Default::default());
        Self { batch, commit_ts, start_ts: commit_ts, has_tso: true, is_declared, is_key_only }
    }
}

/// Why a message was not read. It has left no trace in the reader.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unread {
    #[error("malformed message: {0}")]
    Malformed(String),
    #[error("unknown operation {0:?}")]
    UnknownOp(String),
    #[error("the message needs {0}")]
    Needs(Need),
}

/// What a message refers to.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Need {
    #[error("the registry's schema {0}")]
    Schema(u32),
    /// A plain file name.
    #[error("the claim {0}")]
    Claim(String),
    /// Met by reading the bootstrap or DDL that has it, which may come later or in another partition.
    #[error("version {version} of the definition of {table}")]
    Definition {
        table: TableName,
        version: u64,
        /// The row's.
        commit_ts: Tso,
    },
}
