//! What a sink that writes files must know of their format, beyond the rows, which an `Encoder` gives it as whole lines.

use crate::{Ddl, TableDef, Tso};

pub trait FileFormat: Send + Sync {
    /// Of a data file, without the dot.
    fn extension(&self) -> &'static str;

    /// What each data file of that table starts with. It may be empty.
    fn header(&self, table: &TableDef) -> Vec<u8>;

    fn schema_file(&self, subject: Described<'_>, version: Tso) -> SchemaFile;

    /// Whether a reader who goes by this stored schema file reads that table's rows rightly: it lists the same
    /// columns, in the same order. The checksum in its name does not tell, since that ignores the order.
    fn describes(&self, content: &[u8], table: &TableDef) -> bool;
}

#[derive(Clone, Copy)]
pub enum Described<'a> {
    /// A table as it is found, without a statement.
    Table(&'a TableDef),
    Statement(&'a Ddl),
}

pub struct SchemaFile {
    /// Part of its name.
    pub checksum: u32,
    pub content: Vec<u8>,
}
