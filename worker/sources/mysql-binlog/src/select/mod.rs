//! Reads the rows of a text-protocol SELECT as exactly the values that the binlog gives for them.
//!
//! A copy is reconciled with the stream by comparing keys, so the two must never differ. Each column is
//! selected in a form that loses nothing. Strings arrive as they are stored and go through the binlog's
//! own decoders; every other cell is parsed strictly, and one that is no value of its type is an error.
//!
//! The session must have `SET NAMES utf8mb4, character_set_results = binary, time_zone = '+00:00',
//! sql_mode = 'ALLOW_INVALID_DATES'`.

mod cell;
mod json;
mod sql;
mod temporal;

use std::sync::Arc;

use cell::CellDecoder;
use changefeed_model::{Column, Origin, RowBatchBuilder, RowOp, TableDef, Value};
pub use sql::{is_orderable, key_literal, select_expression};

use crate::charset::CodeTables;
use crate::cursor::Cursor;
use crate::error::{BinlogError, Result};

/// Decodes the selected rows of one table version.
#[derive(Debug)]
pub struct SelectDecoder {
    table: Arc<TableDef>,
    expressions: String,
    columns: Vec<CellDecoder>,
    scratch: cell::Scratch,
}

impl SelectDecoder {
    /// Fails if the definition has a type or character set that cannot be read.
    pub fn new(table: Arc<TableDef>, code_tables: &CodeTables) -> Result<Self, BinlogError> {
        let plan = |column: &Column| {
            CellDecoder::new(&table, column, code_tables)
                .map_err(|error| error.within(format_args!("{}, column {}", table.name, column.name)))
        };
        let columns = table.columns.iter().map(plan).collect::<Result<_>>()?;
        let expressions = table.columns.iter().map(select_expression).collect::<Vec<_>>().join(", ");
        Ok(Self { table, expressions, columns, scratch: Default::default() })
    }

    /// The select list: one expression for each column in table order, invisible ones too.
    pub fn expressions(&self) -> &str {
        &self.expressions
    }

    /// Pushes one value for each column of the row in `packet`. After an error the builder must be dropped.
    pub fn push(&mut self, packet: &[u8], batch: &mut RowBatchBuilder) -> Result<(), BinlogError> {
        let mut cells = select_cells(packet);
        for (column, decoder) in self.columns.iter().enumerate() {
            let cell = cells.next().unwrap_or_else(|| Err(malformed_row()));
            match cell.and_then(|cell| decoder.decode(cell, &mut self.scratch)) {
                Ok(value) => batch.push(value),
                Err(error) => return Err(self.locate(error, column, packet)),
            }
        }
        self.scratch.shrink();
        if cells.next().is_some() { Err(malformed_row().within(&self.table.name)) } else { Ok(()) }
    }

    /// Names the row by whatever of it can be read.
    #[cold]
    fn locate(&self, error: BinlogError, column: usize, packet: &[u8]) -> BinlogError {
        let mut batch = RowBatchBuilder::new(self.table.clone(), RowOp::Read, Origin::Snapshot, Default::default());
        let mut scratch = cell::Scratch::default();
        let mut cells = select_cells(packet);
        for decoder in &self.columns {
            batch.push(match cells.next() {
                Some(Ok(cell)) => decoder.decode(cell, &mut scratch).unwrap_or(Value::Bytes(cell.unwrap_or_default())),
                _ => Value::Absent,
            });
        }
        let (table, column) = (&self.table.name, &self.table.columns[column].name);
        error.within(format_args!("{table}, column {column}, row {}", batch.finish().row(0).describe_key()))
    }
}

/// The cells of a text-protocol row, with `None` for NULL. Nothing follows an error.
pub fn select_cells(packet: &[u8]) -> impl Iterator<Item = Result<Option<&[u8]>, BinlogError>> {
    const NULL: u8 = 0xfb;
    let mut cursor = Cursor::new(packet);
    std::iter::from_fn(move || match cursor.rest() {
        [] => None,
        [NULL, rest @ ..] => {
            cursor = Cursor::new(rest);
            Some(Ok(None))
        }
        _ => Some(cursor.packed_bytes().map(Some).map_err(|_| {
            cursor = Cursor::new(&[]);
            malformed_row()
        })),
    })
}

#[cold]
fn malformed_row() -> BinlogError {
    BinlogError::unsupported("the server sent a row that does not have one value for each column")
}

#[cold]
fn unexpected(what: &str) -> BinlogError {
    BinlogError::unsupported(format_args!("the value is not {what}"))
}
