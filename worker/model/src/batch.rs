//! Rows in batches: one table version, one operation, and no allocation for each value.

mod reshape;

use std::fmt::Write as _;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use crate::{Concealment, CopyOrigin, Origin, TableDef, Value, Vector};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowOp {
    Insert,
    Update,
    Delete,
    /// A row as a snapshot read it.
    Read,
}

impl RowOp {
    fn images(self) -> usize {
        if self == Self::Update { 2 } else { 1 }
    }
}

/// Where a value's bytes lie: in the source's buffer or, past its length, among the batch's own.
#[derive(Clone, Copy, Debug)]
struct Span {
    start: usize,
    len: usize,
}

#[derive(Clone, Copy, Debug)]
enum Cell {
    Plain(Value<'static>),
    Decimal(Span),
    Text(Span),
    Bytes(Span),
    Json(Span),
    Geometry(u32, Span),
    Vector(Span),
}

#[derive(Clone, Debug)]
pub struct RowBatch {
    table: Arc<TableDef>,
    op: RowOp,
    origin: Origin,
    first_in_event: usize,
    borrowed: Bytes,
    owned: Vec<u8>,
    cells: Vec<Cell>,
}

impl RowBatch {
    pub fn table(&self) -> &Arc<TableDef> {
        &self.table
    }

    pub fn op(&self) -> RowOp {
        self.op
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    pub fn origin_mut(&mut self) -> &mut Origin {
        &mut self.origin
    }

    /// How many rows of the source's event come before the first of these.
    pub fn first_in_event(&self) -> usize {
        self.first_in_event
    }

    pub fn len(&self) -> usize {
        self.cells.len().checked_div(self.row_width()).unwrap_or(0)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// # Panics
    /// If `index` is not below `len()`.
    pub fn row(&self, index: usize) -> Row<'_> {
        let width = self.row_width();
        Row { batch: self, cells: &self.cells[index * width..][..width] }
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        (0..self.len()).map(|index| self.row(index))
    }

    /// A batch of those rows. It begins or ends a copy only where this one does.
    pub fn part(&self, rows: Range<usize>) -> Self {
        let mut part = RowBatchBuilder::derive(self, rows.start, self.table.clone(), self.op);
        if let Origin::Copy(CopyOrigin { edges, .. }) = &mut part.0.origin {
            let (is_first, is_last) = (rows.start == 0, rows.end == self.len());
            (edges.first_of_copy, edges.first_of_table) =
                (edges.first_of_copy && is_first, edges.first_of_table && is_first);
            (edges.last_of_table, edges.last_of_copy) = (edges.last_of_table && is_last, edges.last_of_copy && is_last);
        }
        let cells = &self.cells[rows.start * self.row_width()..rows.end * self.row_width()];
        cells.iter().for_each(|cell| part.push(self.value(*cell)));
        part.finish()
    }

    /// The memory that this batch keeps alive, for queues that are bounded in bytes.
    pub fn weight(&self) -> usize {
        self.borrowed.len() + self.owned.capacity() + self.cells.capacity() * size_of::<Cell>()
    }

    fn row_width(&self) -> usize {
        self.table.columns.len() * self.op.images()
    }

    #[inline]
    fn bytes(&self, span: Span) -> &[u8] {
        match span.start.checked_sub(self.borrowed.len()) {
            None => &self.borrowed[span.start..][..span.len],
            Some(start) => &self.owned[start..][..span.len],
        }
    }

    #[inline]
    #[allow(unsafe_code)]
    fn value(&self, cell: Cell) -> Value<'_> {
        // SAFETY: `RowBatchBuilder::push` and `replace_with_text` make these cells only from a `&str`, and the
        // bytes of a span never change afterwards.
        let text = |span| unsafe { std::str::from_utf8_unchecked(self.bytes(span)) };
        match cell {
            Cell::Plain(value) => value,
            Cell::Decimal(span) => Value::Decimal(text(span)),
            Cell::Text(span) => Value::Text(text(span)),
            Cell::Json(span) => Value::Json(text(span)),
            Cell::Bytes(span) => Value::Bytes(self.bytes(span)),
            Cell::Geometry(srid, span) => Value::Geometry { srid, wkb: self.bytes(span) },
            Cell::Vector(span) => Value::Vector(Vector(self.bytes(span).as_chunks().0)),
        }
    }
}

/// One changed row.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    batch: &'a RowBatch,
    cells: &'a [Cell],
}

impl<'a> Row<'a> {
    pub fn table(self) -> &'a Arc<TableDef> {
        &self.batch.table
    }

    pub fn op(self) -> RowOp {
        self.batch.op
    }

    pub fn origin(self) -> &'a Origin {
        &self.batch.origin
    }

    /// The old image, of an update or a delete.
    pub fn before(self) -> Option<RowImage<'a>> {
        matches!(self.op(), RowOp::Update | RowOp::Delete).then(|| self.image(0))
    }

    /// The new image, of anything but a delete.
    pub fn after(self) -> Option<RowImage<'a>> {
        (self.op() != RowOp::Delete).then(|| self.latest())
    }

    /// The new image, or the old one for a delete.
    pub fn latest(self) -> RowImage<'a> {
        self.image(self.op().images() - 1)
    }

    /// Names the row in an error, as `id=7, region="eu"`. Long values are cut, and none that is to be masked shows.
    pub fn describe_key(self) -> String {
        const LONGEST: usize = 64;
        let table = self.table();
        let mut text = String::new();
        for &position in table.handle_key() {
            let separator = if text.is_empty() { "" } else { ", " };
            let value = match Concealment::hides(table, position) {
                true => "(masked)".to_owned(),
                false => self.latest().get(position).to_string(),
            };
            let shown = &value[..value.floor_char_boundary(LONGEST)];
            let cut = if shown.len() < value.len() { "..." } else { "" };
            let _ = write!(text, "{separator}{}={shown}{cut}", table.columns[position].name);
        }
        if text.is_empty() { "(no key)".to_owned() } else { text }
    }

    fn image(self, index: usize) -> RowImage<'a> {
        let width = self.batch.table.columns.len();
        RowImage { batch: self.batch, cells: &self.cells[index * width..][..width] }
    }
}

/// A value for every column of the table, in table order.
#[derive(Clone, Copy)]
pub struct RowImage<'a> {
    batch: &'a RowBatch,
    cells: &'a [Cell],
}

impl<'a> RowImage<'a> {
    /// # Panics
    /// If the table has no column at that position.
    #[inline]
    pub fn get(self, column: usize) -> Value<'a> {
        self.batch.value(self.cells[column])
    }

    pub fn values(self) -> impl Iterator<Item = Value<'a>> {
        self.cells.iter().map(move |cell| self.batch.value(*cell))
    }
}

/// Takes every column's value, row after row; for an update the old image and then the new one.
pub struct RowBatchBuilder(RowBatch);

impl RowBatchBuilder {
    /// Values that lie inside `buffer` are borrowed from it. Any other is copied.
    pub fn new(table: Arc<TableDef>, op: RowOp, origin: Origin, buffer: Bytes) -> Self {
        let cells = Vec::with_capacity(table.columns.len() * op.images());
        Self(RowBatch { table, op, origin, first_in_event: 0, borrowed: buffer, owned: Vec::new(), cells })
    }

    /// For rows made from those of `batch`, from index `first` on. They borrow what it does.
    pub fn derive(batch: &RowBatch, first: usize, table: Arc<TableDef>, op: RowOp) -> Self {
        let Self(empty) = Self::new(table, op, batch.origin.clone(), batch.borrowed.clone());
        Self(RowBatch { first_in_event: batch.first_in_event + first, ..empty })
    }

    /// Makes room for that many more rows.
    pub fn reserve(&mut self, rows: usize) {
        self.0.cells.reserve(rows * self.0.row_width());
    }

    /// Makes room for a little more than `other` holds.
    pub fn reserve_like(&mut self, other: &RowBatch) {
        self.0.cells.reserve(other.cells.len() + other.cells.len() / 16);
        self.0.owned.reserve(other.owned.len() + other.owned.len() / 16);
    }

    #[inline]
    pub fn push(&mut self, value: Value<'_>) {
        let cell = match value {
            Value::Decimal(text) => Cell::Decimal(self.keep(text.as_bytes())),
            Value::Text(text) => Cell::Text(self.keep(text.as_bytes())),
            Value::Json(text) => Cell::Json(self.keep(text.as_bytes())),
            Value::Bytes(bytes) => Cell::Bytes(self.keep(bytes)),
            Value::Geometry { srid, wkb } => Cell::Geometry(srid, self.keep(wkb)),
            Value::Vector(Vector(elements)) => Cell::Vector(self.keep(elements.as_flattened())),
            Value::Absent => Cell::Plain(Value::Absent),
            Value::Null => Cell::Plain(Value::Null),
            Value::Int(v) => Cell::Plain(Value::Int(v)),
            Value::UInt(v) => Cell::Plain(Value::UInt(v)),
            Value::Float(v) => Cell::Plain(Value::Float(v)),
            Value::Double(v) => Cell::Plain(Value::Double(v)),
            Value::Enum(v) => Cell::Plain(Value::Enum(v)),
            Value::Set(v) => Cell::Plain(Value::Set(v)),
            Value::Date(v) => Cell::Plain(Value::Date(v)),
            Value::DateTime(v) => Cell::Plain(Value::DateTime(v)),
            Value::Timestamp(v) => Cell::Plain(Value::Timestamp(v)),
            Value::Time(v) => Cell::Plain(Value::Time(v)),
        };
        self.0.cells.push(cell);
    }

    /// # Panics
    /// If the last row is incomplete.
    pub fn finish(self) -> RowBatch {
        assert_eq!(self.0.cells.len(), self.0.len() * self.0.row_width(), "a row is incomplete");
        self.0
    }

    #[inline]
    fn keep(&mut self, bytes: &[u8]) -> Span {
        let RowBatch { borrowed, owned, .. } = &mut self.0;
        let len = bytes.len();
        let offset = bytes.as_ptr().addr().wrapping_sub(borrowed.as_ptr().addr());
        if offset < borrowed.len() && len <= borrowed.len() - offset {
            return Span { start: offset, len };
        }
        let start = borrowed.len() + owned.len();
        owned.extend_from_slice(bytes);
        Span { start, len }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Column, ColumnType, Index, TableName};

    #[test]
    fn values_borrow_from_the_buffer_when_they_lie_in_it() {
        let text = |name| Column::new(name, ColumnType::VarChar { length: 9 });
        let table = Arc::new(TableDef {
            name: TableName::new("s", "t"),
            columns: vec![text("a"), text("b")],
            indexes: vec![Index {
                name: Index::PRIMARY.into(),
                columns: vec![0],
                unique: true,
                functional: false,
                detail: Default::default(),
            }],
            charset: "utf8mb4".into(),
            route: None,
        });
        let buffer = Bytes::from(b"..old".to_vec());
        let old = std::str::from_utf8(&buffer[2..]).unwrap();
        let mut builder = RowBatchBuilder::new(table, RowOp::Update, Origin::Snapshot, buffer.clone());
        for value in [Value::Text(old), Value::Absent, Value::Text("new"), Value::Text("")] {
            builder.push(value);
        }
        let batch = builder.finish();

        assert_eq!(batch.len(), 1);
        let row = batch.row(0);
        assert_eq!(row.before().unwrap().values().collect::<Vec<_>>(), [Value::Text("old"), Value::Absent]);
        assert_eq!(row.after().unwrap().values().collect::<Vec<_>>(), [Value::Text("new"), Value::Text("")]);
        assert_eq!(batch.owned, b"new");
        assert_eq!(row.describe_key(), r#"a="new""#);
    }
}
