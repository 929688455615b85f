//! The pipeline's encoder for this sink. Only the sink knows the target's tables, so it makes no messages.

use std::ops::Range;
use std::sync::Arc;

use changefeed_model::{
    Column, Ddl, Encoder, Fault, Messages, Origin, Reason, Result, Row, RowBatch, RowEncoder, RowImage, Transaction,
    Value,
};

pub fn encoder() -> Box<dyn Encoder> {
    Box::new(WithoutMessages(Arc::new(WholeRows)))
}

struct WithoutMessages(Arc<WholeRows>);

/// Passes only rows that were logged whole. Part of one could not be applied again over a later state.
struct WholeRows;

impl Encoder for WithoutMessages {
    fn rows(&mut self, _: &Transaction, _: &RowBatch) -> Result<Arc<dyn RowEncoder>> {
        Ok(self.0.clone())
    }

    fn ddl(&mut self, _: &Transaction, _: &Ddl, _: u64, _: &mut Messages) -> Result<()> {
        Ok(())
    }

    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

impl RowEncoder for WholeRows {
    fn encode(&self, _: &Transaction, batch: &RowBatch, rows: Range<usize>, _: u64, out: &mut Messages) -> Result<()> {
        out.add_changes(rows, |index, _| check_whole(batch.row(index)))
    }
}

fn check_whole(row: Row<'_>) -> Result<()> {
    let table = row.table();
    let (key, is_of_topic) = (table.handle_key(), matches!(row.origin(), Origin::Kafka(_)));
    // Many writers send only the key of an old row, which is all that finds it.
    let is_found = |old: &RowImage<'_>| !key.is_empty() && key.iter().all(|at| old.get(*at) != Value::Absent);
    let before = row.before().filter(|old| !(is_of_topic && is_found(old)));
    let lacking = |image: RowImage<'_>| {
        let mut cells = image.values().zip(&table.columns);
        let is_computed = |column: &Column| column.is_virtual() || (is_of_topic && column.generated.is_some());
        cells.find_map(|(value, column)| (matches!(value, Value::Absent) && !is_computed(column)).then_some(column))
    };
    let Some(column) = [before, row.after()].into_iter().flatten().find_map(lacking) else { return Ok(()) };
    let (name, key) = (table.source_name(), row.describe_key());
    if let Origin::Kafka(origin) = row.origin() {
        let message = format!("the message at {origin} lacks column {} of {name}, in the row with {key}", column.name);
        return Err(Fault::new(Reason::ErrIncompleteRow, message));
    }
    let message = format!("column {} of {name}, in the row with {key}, was not logged by the source", column.name);
    Err(Fault::new(Reason::ErrUnsupportedEvent, message).with_remedy(
        "Set binlog_row_image=FULL for every client of the server. This row stays incomplete: skip it, and then copy \
         the table again with a resnapshot request.",
    ))
}
