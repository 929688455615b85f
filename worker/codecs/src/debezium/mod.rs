//! TiCDC's `debezium` protocol. `docs/compatibility.md` lists where we differ from it on purpose.
//!
//! What is public beside the format and its reader is for `debezium_avro`, which has the same types and structures.

mod columns;
mod ddl;
mod ddl_column;
mod decoder;
mod document;
mod encoder;
mod envelope;
mod field;
mod notation;
mod notice;
pub mod schema;
mod table;
pub mod typed;

pub use columns::{Columns, Field};
pub use decoder::{DebeziumReader, interpret};
pub use document::Document;
pub use encoder::Debezium;
pub use envelope::{CONNECTOR, VERSION};
pub use field::Form;
pub use notation::Notation;
pub use notice::Notice;

/// The last members of a stub's payload.
const KEY_ONLY: &str = "handle_key_only";
const CLAIM: &str = "claim_check_location";
