//! Changes that cannot be delivered, and that a request may skip.

use std::sync::Arc;

use crate::{AfterRows, Ddl, Event, Fault, KafkaOrigin, RowBatch};

/// Stands in the place of one change that a stage cannot pass on. The stage goes on as if it had left the change out,
/// and the pipeline stops here unless a request names the change. Later stages must still hide its secrets.
#[derive(Debug)]
pub struct Unfit {
    pub fault: Fault,
    pub change: UnfitChange,
}

/// A batch holds one row.
#[derive(Debug)]
pub enum UnfitChange {
    Row {
        ordinal: u64,
        batch: RowBatch,
    },
    Copied {
        batch: RowBatch,
        after_rows: Option<AfterRows>,
    },
    /// It takes no ordinal, since a statement that cannot be followed has none.
    Ddl(Box<Ddl>),
}

impl UnfitChange {
    pub fn because(self, fault: Fault) -> Event {
        Event::Unfit(Box::new(Unfit { fault, change: self }))
    }
}

/// A message that a source cannot take whole. The source goes on as if it were empty, and the pipeline stops here
/// unless a request names it. It holds none of the message, which no mask could be applied to.
#[derive(Debug)]
pub struct Rejected {
    pub fault: Fault,
    pub origin: KafkaOrigin,
    /// Of its key and value.
    pub bytes: usize,
}

/// The record of a skipped change.
pub trait DeadLetter: Sync {
    fn key(&self) -> &str;

    /// As much as fits. `None` if not even the facts do.
    fn value(&self, most_bytes: usize) -> Option<Vec<u8>>;
}

impl Event {
    /// The same rows, with an `Unfit` in the place of each one that `faults` names by its index, in rising order.
    /// Any other event stays as it is.
    pub fn isolate(self, faults: Vec<(usize, Fault)>) -> Vec<Self> {
        match self {
            Self::Rows { first_ordinal, batch } => cut(&batch, faults, |first, batch, fault| {
                let ordinal = first_ordinal + first as u64;
                match fault {
                    None => Self::Rows { first_ordinal: ordinal, batch },
                    Some(fault) => UnfitChange::Row { ordinal, batch }.because(fault),
                }
            }),
            Self::Copied { stamp, batch, after_rows } => cut(&batch, faults, |first, batch, fault| {
                let shifted = |AfterRows(after): AfterRows| AfterRows(Arc::new(move |rows| after(first + rows)));
                let after_rows = after_rows.clone().map(shifted);
                match fault {
                    None => Self::Copied { stamp, batch, after_rows },
                    Some(fault) => UnfitChange::Copied { batch, after_rows }.because(fault),
                }
            }),
            other => vec![other],
        }
    }
}

/// `event` is given the index of each part's first row.
fn cut(
    batch: &RowBatch,
    faults: Vec<(usize, Fault)>,
    event: impl Fn(usize, RowBatch, Option<Fault>) -> Event,
) -> Vec<Event> {
    let (mut parts, mut next) = (Vec::new(), 0);
    for (index, fault) in faults {
        parts.extend((next < index).then(|| event(next, batch.part(next..index), None)));
        next = index + 1;
        parts.push(event(index, batch.part(index..next), Some(fault)));
    }
    parts.extend((next < batch.len()).then(|| event(next, batch.part(next..batch.len()), None)));
    parts
}
