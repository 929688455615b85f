//! The files of a storage sink: data files, whose lines are a protocol's rows, and the schema files that describe them.

mod column;
mod decoder;
mod format;
mod lines;
mod schema;

pub(crate) use column::ListedColumn;
pub use decoder::FileDecoder;
pub use format::file_format;
pub use schema::StoredSchema;
