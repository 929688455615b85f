//! Holds a transaction's changes back until its end.
//!
//! A server may log rows that were undone, followed by `ROLLBACK` or `ROLLBACK TO`. MariaDB does, when
//! the transaction also changed a table without transactions; that table's rows are logged apart.
//! Holding the rows lets those be dropped. A transaction too large to hold streams
//! instead, and if it then undoes rows that have left, the feed stops and says so.

use changefeed_model::{Event, Events, Fault, Reason, Result};

use crate::replication::READ_BYTES;

const MAX_HELD_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct Held {
    events: Vec<Event>,
    /// One small batch keeps a whole read buffer alive, so this also counts the uncaptured events
    /// around the held ones, those of earlier transactions included.
    weight: usize,
    /// How many of this transaction's events have left.
    released: usize,
    /// Each name with the number of events before it, oldest first.
    savepoints: Vec<(String, usize)>,
}

impl Held {
    pub(super) fn push(&mut self, change: Event, weight: usize) {
        self.events.push(change);
        self.weight += weight;
    }

    /// Accounts for an event of the log, captured or not.
    pub(super) fn count(&mut self, bytes: usize, out: &mut Events) {
        self.weight += bytes;
        if self.events.is_empty() {
            self.weight = self.weight.min(READ_BYTES);
        } else if self.weight > MAX_HELD_BYTES {
            self.release(out);
        }
    }

    pub(super) fn savepoint(&mut self, name: String) {
        self.savepoints.push((name, self.released + self.events.len()));
    }

    /// Drops the rows since that savepoint, or all of them. DDL cannot be undone, and stays: MariaDB logs
    /// a failed `CREATE OR REPLACE ... SELECT` as `DROP TABLE`, then `ROLLBACK`.
    pub(super) fn roll_back(&mut self, savepoint: Option<&str>) -> Result<()> {
        let before = match savepoint {
            Some(name) => self.events_before(name),
            None => Some(0),
        };
        let nothing_to_undo = (self.released + self.events.len() == 0).then_some(0);
        let Some(kept) = before.or(nothing_to_undo).and_then(|before| before.checked_sub(self.released)) else {
            let message = "a transaction was rolled back, wholly or to a savepoint, and the undone rows have been sent \
                           or cannot be told";
            return Err(Fault::new(Reason::ErrUnsupportedEvent, message).with_remedy(
                "Repair the consumers' copy of the tables that it changed. To go on from now, delete the feed with \
                 deletion-policy: delete and create it again.",
            ));
        };
        let since = self.events.split_off(kept.min(self.events.len()));
        self.events.extend(since.into_iter().filter(|event| matches!(event, Event::Ddl { .. })));
        Ok(())
    }

    /// The server compares names without their accents, so another spelling counts only if nothing else can be meant.
    fn events_before(&self, savepoint: &str) -> Option<usize> {
        let mut candidates = self.savepoints.iter().rev().filter(|(name, _)| may_be_equal(name, savepoint));
        let (name, before) = candidates.next()?;
        (name == savepoint || (self.released == 0 && candidates.next().is_none())).then_some(*before)
    }

    pub(super) fn commit(&mut self, commit: Event, out: &mut Events) {
        self.release(out);
        self.released = 0;
        self.savepoints.clear();
        out.events.push(commit);
    }

    fn release(&mut self, out: &mut Events) {
        self.released += self.events.len();
        self.savepoints.retain(|(_, before)| *before == self.released);
        if !self.events.is_empty() {
            out.events.append(&mut self.events);
            out.weight += std::mem::take(&mut self.weight);
        }
    }
}

/// Whether two names in lower case could differ in their accents alone.
fn may_be_equal(a: &str, b: &str) -> bool {
    let alike =
        |(a, b): (char, char)| a == b || (a.is_lowercase() && b.is_lowercase() && !(a.is_ascii() && b.is_ascii()));
    a.chars().count() == b.chars().count() && a.chars().zip(b.chars()).all(alike)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use bytes::Bytes;
    use changefeed_model::{Origin, RowBatchBuilder, RowOp, TableDef, TableName};

    use super::*;

    fn change(first_ordinal: u64) -> Event {
        let table =
            TableDef { name: TableName::new("s", "t"), columns: vec![], indexes: vec![], charset: String::new() };
        let batch = RowBatchBuilder::new(Arc::new(table), RowOp::Insert, Origin::Snapshot, Bytes::new()).finish();
        Event::Rows { first_ordinal, batch }
    }

    fn ordinals(out: &Events) -> Vec<u64> {
        out.events
            .iter()
            .map(|event| if let Event::Rows { first_ordinal, .. } = event { *first_ordinal } else { panic!() })
            .collect()
    }

    #[test]
    fn a_name_that_could_mean_either_of_two_savepoints_is_an_error() {
        let mut held = Held::default();
        for name in ["e", "é"] {
            held.savepoint(name.into());
            held.push(change(0), 1);
        }
        assert!(held.roll_back(Some("e")).is_err());
        assert_eq!(held.roll_back(Some("é")), Ok(()));
    }

    #[test]
    fn changes_after_the_latest_savepoint_of_that_name_are_dropped() {
        let (mut held, mut out) = (Held::default(), Events::default());
        for ordinal in 0..4 {
            held.push(change(ordinal), 1);
            held.savepoint(["a", "a", "b", "c"][ordinal as usize].into());
        }
        held.roll_back(Some("a")).unwrap();
        held.count(1, &mut out);
        assert!(out.events.is_empty());
        held.commit(change(9), &mut out);
        assert_eq!(ordinals(&out), [0, 1, 9]);
    }

    #[test]
    fn a_small_change_weighs_as_much_as_the_buffer_that_it_keeps_alive() {
        let (mut held, mut out) = (Held::default(), Events::default());
        held.count(10 * READ_BYTES, &mut out);
        held.commit(change(0), &mut out);
        assert_eq!(out.weight, 0);
        held.push(change(1), 1);
        held.commit(change(2), &mut out);
        assert_eq!(out.weight, READ_BYTES + 1);
    }

    #[test]
    fn undoing_changes_that_have_left_is_an_error() {
        let (mut held, mut out) = (Held::default(), Events::default());
        held.savepoint("early".into());
        held.push(change(0), MAX_HELD_BYTES);
        held.count(1, &mut out);
        assert_eq!(ordinals(&out), [0]);

        held.savepoint("late".into());
        held.push(change(1), 1);
        assert_eq!(held.roll_back(Some("late")), Ok(()));
        assert!(held.roll_back(Some("early")).is_err() && held.roll_back(None).is_err());
    }
}
