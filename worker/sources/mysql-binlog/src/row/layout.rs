//! Finds the rows of an event and the values of a row, without reading any value.
//!
//! Rows follow each other with nothing between them. An image is a NULL bit for each logged column,
//! and then the values that are not NULL.

use crate::cursor::{Cursor, bit};
use crate::error::{BinlogError, Result};
use crate::event::RowsEvent;
use crate::table_map::{Extent, LoggedType};

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    extents: Vec<Extent>,
    json_columns: usize,
}

/// The columns that the old or the new images of an event hold.
#[derive(Clone, Copy)]
pub(super) struct Image<'a> {
    logged_columns: &'a [u8],
    null_bits_len: usize,
}

impl<'a> Image<'a> {
    /// Only an update has a second image.
    pub fn of(event: &'a RowsEvent) -> (Self, Option<Self>) {
        let image = |index| Self {
            logged_columns: event.logged_columns(index),
            null_bits_len: event.logged_count(index).div_ceil(8),
        };
        (image(0), (event.images() == 2).then(|| image(1)))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Cell<'a> {
    Absent,
    Null,
    /// Without its length.
    Stored(&'a [u8]),
}

impl Layout {
    pub fn new(types: &[LoggedType]) -> Self {
        Self {
            extents: types.iter().map(|kind| kind.extent()).collect(),
            json_columns: types.iter().filter(|kind| **kind == LoggedType::Json).count(),
        }
    }

    /// Succeeds only if whole rows fill the event.
    pub fn count_rows(&self, event: &RowsEvent) -> Result<usize> {
        if event.column_count != self.extents.len() {
            let (logged, mapped) = (event.column_count, self.extents.len());
            return Err(BinlogError::corrupt(format_args!("the rows have {logged} columns and their map {mapped}")));
        }
        let (first, second) = Image::of(event);
        if first.null_bits_len == 0 && second.is_none_or(|second| second.null_bits_len == 0) {
            // Such rows take no bytes, so nothing says how many there are.
            return Err(BinlogError::unsupported("the rows were logged with no column at all (binlog_row_image)"));
        }
        let mut cursor = Cursor::new(event.rows());
        let mut rows = 0;
        while !cursor.is_empty() {
            self.read_image(first, &mut cursor, |_| Ok(()))?;
            if event.partial_json {
                self.read_edited_columns(&mut cursor)?;
            }
            if let Some(second) = second {
                self.read_image(second, &mut cursor, |_| Ok(()))?;
            }
            rows += 1;
        }
        Ok(rows)
    }

    /// Visits every column of the table, in order.
    #[inline]
    pub(super) fn read_image<'a>(
        &self,
        image: Image<'_>,
        cursor: &mut Cursor<'a>,
        mut visit: impl FnMut(Cell<'a>) -> Result<()>,
    ) -> Result<()> {
        let null_bits = cursor.take(image.null_bits_len)?;
        let mut logged = 0;
        for (column, extent) in self.extents.iter().enumerate() {
            let is_logged = bit(image.logged_columns, column);
            let cell = match *extent {
                _ if !is_logged => Cell::Absent,
                _ if bit(null_bits, logged) => Cell::Null,
                Extent::Fixed(len) => Cell::Stored(cursor.take(len)?),
                Extent::Prefixed(width) => Cell::Stored(cursor.prefixed(width)?),
            };
            logged += usize::from(is_logged);
            visit(cell)?;
        }
        Ok(())
    }

    /// What comes before a new image that may hold edits: a bit for each JSON column of the table,
    /// logged or not. The edits themselves are framed as a document is.
    pub(super) fn read_edited_columns<'a>(&self, cursor: &mut Cursor<'a>) -> Result<&'a [u8]> {
        match cursor.packed()? {
            0 => Ok(&[]),
            1 => cursor.take(self.json_columns.div_ceil(8)),
            options => Err(BinlogError::unsupported(format_args!("the row value options {options} are unknown"))),
        }
    }
}
