//! The two events that carry changed rows, read as far as is possible without knowing the table.

use bytes::{Buf, Bytes};
use changefeed_model::RowOp;

use super::mariadb;
use crate::cursor::{Cursor, bit, to_len};
use crate::error::{BinlogError, Result};
use crate::value::JsonStyle;

const TABLE_ID_LEN: usize = 6;

/// Describes a table for the rows events of one statement. [`crate::TableMap::parse`] reads it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableMapEvent {
    pub table_id: u64,
    /// Everything after the table id. Equal bodies mean the same table with an equal layout, though
    /// not an equal definition: by default names and labels are not logged.
    pub body: Bytes,
}

impl TableMapEvent {
    pub(super) fn parse(mut body: Bytes) -> Result<Self> {
        let table_id = Cursor::new(&body).uint(TABLE_ID_LEN)?;
        body.advance(TABLE_ID_LEN);
        Ok(Self { table_id, body })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RowsFormat {
    V1,
    /// Adds extra data, such as the partition.
    V2,
    /// As `V2`, but a new image may hold edits in place of a JSON document.
    PartialJson,
}

/// Some rows of one statement and one table.
#[derive(Clone, Debug)]
pub struct RowsEvent {
    pub table_id: u64,
    pub op: RowOp,
    /// The table ids of this statement mean nothing after this event.
    pub end_of_statement: bool,
    pub(crate) partial_json: bool,
    pub(crate) json_style: JsonStyle,
    pub(crate) column_count: usize,
    /// A bitmap of the logged columns for each image of a row, and then the rows.
    pub(crate) data: Bytes,
}

impl RowsEvent {
    pub(super) fn parse(mut body: Bytes, op: RowOp, format: RowsFormat) -> Result<Self> {
        const FLAG_END_OF_STATEMENT: u16 = 1;

        let mut cursor = Cursor::new(&body);
        let (table_id, flags) = (cursor.uint(TABLE_ID_LEN)?, cursor.u16()?);
        if format != RowsFormat::V1 {
            // This length counts its own two bytes.
            let extra = cursor.u16()?.checked_sub(2).ok_or_else(|| BinlogError::corrupt("bad length of extra data"))?;
            cursor.take(extra.into())?;
        }
        let column_count = to_len(cursor.packed()?);
        body.advance(body.len() - cursor.rest().len());
        let event = Self {
            table_id,
            op,
            end_of_statement: flags & FLAG_END_OF_STATEMENT != 0,
            partial_json: format == RowsFormat::PartialJson,
            json_style: JsonStyle::default(),
            column_count,
            data: body,
        };
        Cursor::new(&event.data).take(event.bitmaps_len())?;
        Ok(event)
    }

    /// For an event that MariaDB compressed, which it does from the first row on.
    pub(super) fn inflate(self) -> Result<Self> {
        Ok(Self { data: mariadb::inflate(&self.data[..self.bitmaps_len()], self.rows())?, ..self })
    }

    /// Whether each image has every column, as under `binlog_row_image=FULL`.
    pub fn is_full_image(&self) -> bool {
        (0..self.images()).all(|image| self.logged_count(image) == self.column_count)
    }

    /// The images in each row.
    pub(crate) fn images(&self) -> usize {
        if self.op == RowOp::Update { 2 } else { 1 }
    }

    /// A bit for each column that the image holds. The spare bits of the last byte may be set too.
    pub(crate) fn logged_columns(&self, image: usize) -> &[u8] {
        let len = self.column_count.div_ceil(8);
        &self.data[image * len..][..len]
    }

    pub(crate) fn logged_count(&self, image: usize) -> usize {
        let bitmap = self.logged_columns(image);
        (0..self.column_count).filter(|&column| bit(bitmap, column)).count()
    }

    pub(crate) fn rows(&self) -> &[u8] {
        &self.data[self.bitmaps_len()..]
    }

    fn bitmaps_len(&self) -> usize {
        self.column_count.div_ceil(8) * self.images()
    }
}
