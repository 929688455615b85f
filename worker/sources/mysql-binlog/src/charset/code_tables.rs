//! The code tables that one server has given.

use std::sync::Arc;

use changefeed_model::{ColumnType, TableDef};

use super::{Charset, CodeTable};
use crate::error::{BinlogError, Result};

#[derive(Clone, Debug, Default)]
pub struct CodeTables(Vec<Arc<CodeTable>>);

impl CodeTables {
    /// A character set whose table must be inserted before these rows can be decoded.
    pub fn missing(&self, table: &TableDef) -> Option<&'static str> {
        use ColumnType::{Char, Text, VarChar};
        let texts =
            table.columns.iter().filter(|column| matches!(column.kind, Char { .. } | VarChar { .. } | Text { .. }));
        let mut charsets = texts.filter_map(|column| Charset::of_column(table, column).ok());
        charsets.find(|charset| charset.needs_code_table() && self.get(charset).is_err()).map(|charset| charset.name)
    }

    pub fn insert(&mut self, table: CodeTable) {
        self.0.push(table.into());
    }

    pub(crate) fn get(&self, charset: &Charset) -> Result<&Arc<CodeTable>> {
        let name = charset.name;
        let found = self.0.iter().find(|table| table.charset.name == name);
        found.ok_or_else(|| BinlogError::unsupported(format_args!("the server's code table for {name} is missing")))
    }
}
