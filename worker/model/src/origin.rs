//! Where in the source's log a change was read. Each fact means what it does in Debezium's `source` block.

use std::fmt;
use std::sync::Arc;

use crate::TransactionId;

/// Where a batch of rows or a statement was read. A clone allocates nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Also for the changes that follow the copy of a table without a key, and for those of an XA transaction,
    /// which are delivered at its commit and keep the facts of its prepare.
    Binlog(BinlogOrigin),
    /// Debezium gives these `server_id` 0, `row` 0, and neither `gtid` nor `thread`.
    Copy(CopyOrigin),
    Kafka(KafkaOrigin),
    /// Rows that have no place in the log yet. A source gives out none.
    Snapshot,
}

/// The message that carried a change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KafkaOrigin {
    pub topic: Arc<str>,
    pub partition: i32,
    pub offset: i64,
    /// Kafka's own, set by the producer or by the broker.
    pub timestamp_millis: Option<i64>,
    /// Its writer sent only the key of a row that was too large, so an encoder must mark the row likewise.
    pub is_key_only: bool,
}

impl fmt::Display for KafkaOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "topic {}, partition {}, offset {}", self.topic, self.partition, self.offset)
    }
}

/// One event. A batch is all the rows of one rows event, so Debezium's `row` is the index in the batch. An event of
/// MariaDB's that mixes a versioned table's history with its rows is several batches, and each counts from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BinlogOrigin {
    /// Of the server that first wrote the event.
    pub server_id: u32,
    pub file: Arc<str>,
    /// Debezium's `pos`: where the rows or query event starts, or the compressed transaction that holds it.
    pub offset: u64,
    /// `None` while MySQL's GTIDs are off.
    pub gtid: Option<GtidName>,
    /// The session's id. `None` for DDL that is a transaction by itself, and on MariaDB.
    pub thread: Option<u32>,
    /// Unix microseconds, as the log has them, even if forged. With GTIDs on MySQL 8 and later it is the original
    /// commit time. With GTIDs on 5.7, and in a compressed transaction without them, it is the second in which the
    /// committing statement began. Otherwise it is the second in which this statement began.
    /// Debezium cuts it to milliseconds for DDL and `TRUNCATE`, in `ts_us` and `ts_ns` too.
    pub micros: u64,
    /// Of the transaction that logged the event.
    pub begin: Option<BeginEvent>,
}

impl BinlogOrigin {
    /// Debezium's `transaction.id`. `None` for DDL that is a transaction by itself.
    pub fn transaction_name(&self) -> Option<impl fmt::Display> {
        let offset = self.begin?.offset;
        Some(fmt::from_fn(move |f| match &self.gtid {
            Some(gtid) => write!(f, "{gtid}"),
            None => write!(f, "file={},pos={offset}", self.file),
        }))
    }
}

/// Prints as the server does: `UUID:7` or `UUID:tag:7`, and on MariaDB `0-1-7`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GtidName {
    pub series: Arc<str>,
    pub separator: char,
    pub number: u64,
}

impl fmt::Display for GtidName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.series, self.separator, self.number)
    }
}

/// The event at which Debezium begins a transaction: `BEGIN` or `XA START`, and on MariaDB the GTID event that
/// stands for them.
///
/// Debezium's `END` record has the time of the transaction's last event before the commit. That is the `micros` of
/// its last batch, or this one's if it has none, unless a later second holds only statements that are not captured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BeginEvent {
    /// Where it starts, or the compressed transaction that holds it.
    pub offset: u64,
    /// The time of Debezium's `BEGIN` record: the original commit time with GTIDs on MySQL 8 and later, else the
    /// second in which the committing statement began. On MariaDB, Debezium gives that of the previous transaction.
    pub micros: u64,
    /// What stands before the number in the transaction's GTID. `None` if it has none.
    pub gtid_separator: Option<char>,
}

impl BeginEvent {
    /// Debezium's id of the transaction whose `Event::Begin` has this event and that `id`.
    pub fn transaction_name(self, id: &TransactionId) -> impl fmt::Display {
        fmt::from_fn(move |f| match self.gtid_separator {
            Some(separator) => write!(f, "{}{separator}{}", id.series, id.number),
            None => write!(f, "file={},pos={}", id.series, self.offset),
        })
    }
}

/// The place between two transactions at which the copy speaks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CopyOrigin {
    pub file: Arc<str>,
    pub offset: u64,
    /// Unix microseconds by the source's clock. Debezium cuts it to seconds for rows, and not for DDL.
    pub micros: u64,
    /// All false for DDL, and unless the source was asked to announce its copies.
    pub edges: CopyEdges,
    /// Debezium has a connector of its own for MariaDB, and names it. In the log, a GTID's form tells.
    pub is_mariadb: bool,
}

/// Whether a batch's first row begins something, and whether its last row ends something.
///
/// Where one row is several of these, Debezium's `snapshot` is the first that applies of `last`, `first`,
/// `last_in_data_collection` and `first_in_data_collection`. Any other row has `true`.
///
/// Tables are copied side by side, so other tables' rows may lie between the first and last of one. A table that
/// starts over has a first row again, and tables that are added later are a copy of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CopyEdges {
    pub first_of_copy: bool,
    pub first_of_table: bool,
    pub last_of_table: bool,
    pub last_of_copy: bool,
}
