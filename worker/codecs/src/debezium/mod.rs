//! TiCDC's `debezium` protocol. `docs/compatibility.md` lists where we differ from it on purpose.

mod ddl;
mod ddl_column;
mod decoder;
mod encoder;
mod envelope;
mod field;
mod logical;
mod schema;
mod table;

pub use decoder::decode;
pub use encoder::DebeziumEncoder;
