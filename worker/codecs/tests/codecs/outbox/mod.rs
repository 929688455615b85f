//! Where routed rows go: the partitioners, and outboxes.

mod messages;
mod partitions;

use std::sync::Arc;

use changefeed_model::{Encoder, Messages, Result, Route, RowBatch, RowOp, TableDef, Value};

use crate::support::{NOW, TRANSACTION};

fn routed(table: &TableDef, route: Route) -> Arc<TableDef> {
    Arc::new(TableDef { route: Some(Arc::new(route)), ..table.clone() })
}

/// All that the pipeline would send for these rows.
fn messages(encoder: &mut dyn Encoder, table: &Arc<TableDef>, op: RowOp, values: &[Value]) -> Result<Messages> {
    messages_of(encoder, &crate::support::batch(table, op, values))
}

fn messages_of(encoder: &mut dyn Encoder, batch: &RowBatch) -> Result<Messages> {
    let mut out = Messages::default();
    encoder.introduce(batch, NOW, &mut out);
    encoder.rows(&TRANSACTION, batch)?.encode(&TRANSACTION, batch, 0..batch.len(), NOW, &mut out)?;
    Ok(out)
}
