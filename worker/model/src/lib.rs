//! What flows through a worker, and the contracts between its stages.
//!
//! ```text
//! Source --Event--> Transforms --Event--> pipeline (with an Encoder) --Change, Messages, Checkpoint--> Sink
//! ```
//!
//! Sources, codecs and sinks know this crate and never each other.

mod batch;
mod catalog;
mod checkpoint;
mod claim;
mod codec;
mod column;
mod connect_key;
mod copy;
mod event;
mod fault;
mod files;
mod key_change;
mod message;
pub mod meters;
mod origin;
pub mod packed;
mod position;
mod reading;
mod registry;
mod route;
mod secrets;
mod share;
mod sink;
mod skip;
mod source;
mod source_schema;
mod table;
mod time;
mod transform;
pub mod tripwire;
mod value;

pub use batch::{Row, RowBatch, RowBatchBuilder, RowImage, RowOp};
pub use catalog::{Catalog, DatabaseDef, TableEntry};
pub use checkpoint::{
    Checkpoint, Chunk, ChunkedTables, Handled, Identity, Record, Rival, Seat, Skipped, Stage, Within, ending, goal_of,
};
pub use claim::{Claim, ClaimStore};
pub use codec::{Encoder, RowEncoder, Upcoming};
pub use column::{Column, ColumnDefault, ColumnType, Generated, IntSize, LobSize, OtherType, PeriodBound};
pub use copy::{AfterRows, BegunTable, CopyState, Coverage, Key, KeyRange, Tally};
pub use event::{Ddl, DdlKind, DdlStatement, Event, Transaction};
pub use fault::{Fault, Findings, Reason, Result};
pub use files::{Described, FileFormat, SchemaFile};
pub use key_change::UniqueColumns;
pub use message::{Draft, Joining, Message, Messages, Placement};
pub use origin::{BeginEvent, BinlogOrigin, CopyEdges, CopyOrigin, GtidName, KafkaOrigin, Origin};
pub use position::{Boundary, Cursor, Partial, Position, TransactionId};
pub use reading::{MessageFormat, MessageReader, Need, ReadRows, Reading, Unread};
pub use registry::{Registry, SubjectSchema};
pub use route::{Concealment, Outbox, Partitioner, Route};
pub use secrets::Secrets;
pub use share::{Floor, Layout, Meeting, MeetingPlace, Part, Pin, Share, Standing};
pub use sink::{Change, Damaged, Destination, Pacing, Sink, SinkStatus, Stored, Storing, Written};
pub use skip::{DeadLetter, Rejected, Unfit, UnfitChange};
pub use source::{Events, Source};
pub use source_schema::{DdlSession, ShownDatabase, ShownTable, ShownView, SourceSchema, SourceServer};
pub use table::{Index, IndexDetail, IndexPart, IndexRole, TableDef, TableName};
pub use time::{Clock, Tso, unix_millis};
pub use transform::Transform;
pub use value::{Date, DateTime, Value, Vector};
