//! Events: their framing, and the fields that a reader of changes needs from each.

mod gtid;
mod mariadb;
mod payload;
mod position;
mod query;
mod reader;
mod rows;

pub use gtid::GtidEvent;
pub use mariadb::{Group, MariadbGtidEvent};
pub use payload::{Inflater, Payload};
pub use query::QueryEvent;
pub use reader::EventReader;
pub use rows::{RowsEvent, TableMapEvent};

use crate::cursor::Cursor;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// Unix seconds at which the event's statement began, by a clock that any session can set.
    pub timestamp: u32,
    /// The server that first wrote the event.
    pub server_id: u32,
    /// Of the whole event, header and checksum included.
    pub size: u32,
    /// Where the event ends in its file, modulo 4 GiB. Zero in some events that a server makes up for a stream,
    /// and inside a transaction since MariaDB 11.4.
    pub end_offset: u32,
    pub flags: u16,
    pub type_code: u8,
}

impl Header {
    pub const LEN: usize = 19;

    fn parse(event: &[u8]) -> Result<Self> {
        let mut cursor = Cursor::new(event);
        Ok(Self {
            timestamp: cursor.u32()?,
            type_code: cursor.u8()?,
            server_id: cursor.u32()?,
            size: cursor.u32()?,
            end_offset: cursor.u32()?,
            flags: cursor.u16()?,
        })
    }
}

#[derive(Clone, Debug)]
pub enum Event {
    /// Opens each file.
    FormatDescription,
    /// The next event comes from there.
    Rotate {
        file: String,
        offset: u64,
    },
    /// The server has nothing to send up to there.
    Heartbeat {
        file: String,
        offset: u64,
    },
    /// Opens each transaction, also when GTIDs are off.
    Gtid(GtidEvent),
    MariadbGtid(MariadbGtidEvent),
    /// The rest of the transaction. Pass it to an [`Inflater`].
    Compressed(Payload),
    Query(QueryEvent),
    TableMap(TableMapEvent),
    Rows(RowsEvent),
    /// Commits the transaction.
    Xid,
    /// Ends an XA transaction's changes. Unless `one_phase` commits them, a later statement decides.
    XaPrepare {
        one_phase: bool,
    },
    /// Known to carry no change, or flagged by the server as safe to ignore.
    Ignorable,
    /// May carry a change that cannot be read here. `what` is a noun phrase: `an incident`.
    Unsupported {
        what: String,
    },
}

impl Event {
    /// Its size in memory, which for one that MariaDB compressed is more than the header says.
    pub fn weight(&self, header: &Header) -> usize {
        let inflated = match self {
            Self::Query(query) => query.sql.len(),
            Self::Rows(rows) => rows.data.len(),
            _ => 0,
        };
        inflated.max(header.size as usize)
    }
}

/// Who wrote an event, where that decides its meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Dialect {
    Mysql,
    /// With what the last GTID event announced.
    Mariadb(Group),
}

/// The values of [`Header::type_code`].
mod code {
    pub const QUERY: u8 = 2;
    pub const STOP: u8 = 3;
    pub const ROTATE: u8 = 4;
    pub const INTVAR: u8 = 5;
    pub const APPEND_BLOCK: u8 = 9;
    pub const DELETE_FILE: u8 = 11;
    pub const RAND: u8 = 13;
    pub const USER_VAR: u8 = 14;
    pub const FORMAT_DESCRIPTION: u8 = 15;
    pub const XID: u8 = 16;
    pub const BEGIN_LOAD_QUERY: u8 = 17;
    pub const EXECUTE_LOAD_QUERY: u8 = 18;
    pub const TABLE_MAP: u8 = 19;
    pub const WRITE_ROWS_V1: u8 = 23;
    pub const UPDATE_ROWS_V1: u8 = 24;
    pub const DELETE_ROWS_V1: u8 = 25;
    pub const INCIDENT: u8 = 26;
    pub const HEARTBEAT: u8 = 27;
    pub const IGNORABLE: u8 = 28;
    pub const ROWS_QUERY: u8 = 29;
    pub const WRITE_ROWS: u8 = 30;
    pub const UPDATE_ROWS: u8 = 31;
    pub const DELETE_ROWS: u8 = 32;
    pub const GTID: u8 = 33;
    pub const ANONYMOUS_GTID: u8 = 34;
    pub const PREVIOUS_GTIDS: u8 = 35;
    pub const TRANSACTION_CONTEXT: u8 = 36;
    pub const VIEW_CHANGE: u8 = 37;
    pub const XA_PREPARE: u8 = 38;
    pub const PARTIAL_UPDATE_ROWS: u8 = 39;
    pub const TRANSACTION_PAYLOAD: u8 = 40;
    pub const HEARTBEAT_V2: u8 = 41;
    pub const TAGGED_GTID: u8 = 42;

    // MariaDB's own.
    pub const ANNOTATE_ROWS: u8 = 160;
    pub const BINLOG_CHECKPOINT: u8 = 161;
    pub const MARIADB_GTID: u8 = 162;
    pub const GTID_LIST: u8 = 163;
    pub const START_ENCRYPTION: u8 = 164;
    pub const COMPRESSED_QUERY: u8 = 165;
    pub const COMPRESSED_WRITE_ROWS_V1: u8 = 166;
    pub const COMPRESSED_UPDATE_ROWS_V1: u8 = 167;
    pub const COMPRESSED_DELETE_ROWS_V1: u8 = 168;
}
