//! Keeps skipped rows of the log from the encoder, so that it numbers the rest of their transaction without them.

use std::sync::Arc;

use changefeed_model::{
    Boundary, Checkpoint, Event, Events, Fault, Findings, Reason, Result, Skipped, Source, TableDef, TransactionId,
    Transform, Within,
};

use super::book::{Book, Condemned};
use super::obstacle::of_logged_row;
use crate::transformed;

struct Sifter {
    /// In the order of their ordinals.
    rows: Vec<(u64, Skipped, Fault)>,
    transaction: Option<TransactionId>,
}

impl Book {
    /// The source itself, unless there is such a row.
    pub fn sift(&self, source: Box<dyn Source>, start: &Checkpoint, condemned: &[Condemned]) -> Box<dyn Source> {
        let earlier = start
            .skipped
            .iter()
            .map(|skipped| (skipped, Fault::new(Reason::ErrInternal, "a skipped row has lost its place")));
        let requested = condemned.iter().filter(|condemned| self.request_for(&condemned.skipped.id).is_some());
        let all = earlier.chain(requested.map(|condemned| (&condemned.skipped, condemned.fault.clone())));
        let mut rows = Vec::from_iter(all.filter_map(|(skipped, fault)| match skipped.within {
            Within::Transaction { ordinal, .. } => Some((ordinal?, skipped.clone(), fault)),
            Within::Copy(_) | Within::Message { .. } => None,
        }));
        rows.sort_by_key(|(ordinal, ..)| *ordinal);
        if rows.is_empty() {
            source
        } else {
            transformed::through(source, Box::new(Sifter { rows, transaction: None }))
        }
    }
}

impl Transform for Sifter {
    fn start(&mut self, _: &Boundary, tables: Vec<Arc<TableDef>>, _: &mut Findings) -> Vec<Arc<TableDef>> {
        tables
    }

    fn pass(&mut self, event: Event, out: &mut Events) -> Result<()> {
        match (&event, &self.transaction) {
            (Event::Begin(id, _), _) => {
                self.transaction =
                    self.rows.iter().any(|(_, row, _)| row.within.is_transaction(id)).then(|| id.clone());
            }
            (Event::Rows { first_ordinal, batch }, Some(transaction)) => {
                let faults = Vec::from_iter(self.rows.iter().filter_map(|(ordinal, skipped, fault)| {
                    let index = usize::try_from(ordinal.checked_sub(*first_ordinal)?).ok()?;
                    let id = (index < batch.len()).then(|| of_logged_row(transaction, *ordinal, batch.row(index)))?;
                    (id == skipped.id).then(|| (index, fault.clone()))
                }));
                if !faults.is_empty() {
                    out.events.extend(event.isolate(faults));
                    return Ok(());
                }
            }
            _ => {}
        }
        out.events.push(event);
        Ok(())
    }
}
