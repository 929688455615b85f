//! The protocol `csv`: one record for each row, in files.

mod decoder;
mod dialect;
mod encoder;
mod header;

pub use decoder::{CsvReader, WithoutSchema};
pub use encoder::Csv;
pub use header::header;
