//! TiCDC's `debezium-avro` protocol: the types and structures of `debezium`, in Avro.

mod convert;
mod document;
mod encoder;
mod names;
mod notation;
mod reader;
mod schema;
mod table;

pub use document::payload_of;
pub use encoder::DebeziumAvro;
pub use reader::DebeziumAvroReader;
