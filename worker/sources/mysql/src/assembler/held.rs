//! Holds a transaction's changes back until it is known that they stand.
//!
//! A server may log rows that were undone, followed by `ROLLBACK` or `ROLLBACK TO`. MariaDB does when the
//! transaction also changed a table without transactions, whose rows are logged apart, or made or dropped a temporary
//! one. MySQL 5.7 does when it dropped a temporary one. Nothing at the transaction's start tells.
//!
//! Holding the rows lets those be dropped. A transaction too large to hold is first looked through to its end
//! (`ahead`), and then streams without them. Later MySQL logs no undone rows in row format, so there it streams at
//! once unless it has logged a savepoint or a statement. If it undoes rows that have left all the same, the feed
//! stops and says so.

use changefeed_model::{Event, Events, Fault, Reason, Result};
use changefeed_mysql_client::packets::READ_BYTES;

use super::ahead::{LookAhead, Undone};
use super::savepoints::{Savepoints, unknown_savepoint};

const MAX_HELD_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct Held {
    /// Each with its step.
    events: Vec<(u64, Event)>,
    /// One small batch keeps a whole read buffer alive, so this also counts the uncaptured events
    /// around the held ones, those of earlier transactions included.
    weight: usize,
    /// The step of the last event of this transaction that has left.
    released: Option<u64>,
    savepoints: Savepoints<u64>,
    /// All that the transaction undoes, once it has been looked through.
    foreseen: Option<Undone>,
}

impl Held {
    pub(super) fn push(&mut self, step: u64, change: Event, weight: usize) {
        if !self.foreseen.as_ref().is_some_and(|undone| is_undone(undone, step, &change)) {
            self.events.push((step, change));
            self.weight += weight;
        }
    }

    /// Accounts for an event of the log, captured or not. Returns whether to look ahead before any more is held.
    pub(super) fn count(&mut self, bytes: usize, may_undo: bool, out: &mut Events) -> bool {
        self.weight += bytes;
        if self.events.is_empty() {
            self.weight = self.weight.min(READ_BYTES);
        } else if self.weight > MAX_HELD_BYTES {
            if may_undo && self.foreseen.is_none() {
                return true;
            }
            self.release(out);
        }
        false
    }

    pub(super) fn look_ahead(&mut self, step: u64) -> LookAhead {
        LookAhead::after(step, std::mem::take(&mut self.savepoints))
    }

    pub(super) fn foresee(&mut self, undone: Undone) -> Result<()> {
        self.check_none_left(undone.first())?;
        self.events.retain(|(step, change)| !is_undone(&undone, *step, change));
        self.foreseen = Some(undone);
        Ok(())
    }

    pub(super) fn savepoint(&mut self, name: String, step: u64) {
        if self.foreseen.is_none() {
            self.savepoints.set(name, step);
        }
    }

    /// Drops the rows since that savepoint, or all of them.
    pub(super) fn roll_back(&mut self, savepoint: Option<&str>) -> Result<()> {
        if self.foreseen.is_some() {
            return Ok(());
        }
        let nothing_to_undo = (self.released.is_none() && self.events.is_empty()).then_some(0);
        let from = savepoint.map_or(Some(0), |name| self.savepoints.return_to(name));
        let from = from.or(nothing_to_undo).ok_or_else(unknown_savepoint)?;
        self.check_none_left(Some(from))?;
        let since = self.events.split_off(self.events.partition_point(|(step, _)| *step < from));
        self.events.extend(since.into_iter().filter(|(_, change)| !can_be_undone(change)));
        Ok(())
    }

    /// Lets all go, and is then ready for the next transaction.
    pub(super) fn finish(&mut self, out: &mut Events) {
        self.release(out);
        (self.released, self.savepoints, self.foreseen) = Default::default();
    }

    fn check_none_left(&self, undone_from: Option<u64>) -> Result<()> {
        if undone_from.zip(self.released).is_some_and(|(from, released)| from <= released) {
            let message = "a transaction was rolled back, wholly or to a savepoint, and the undone rows have been sent";
            return Err(Fault::new(Reason::ErrUnsupportedEvent, message).with_remedy(
                "Repair the consumers' copy of the tables that it changed. To go on from now: \
                 kubectl changefeed rewind NAME --to-latest.",
            ));
        }
        Ok(())
    }

    fn release(&mut self, out: &mut Events) {
        if let Some((step, _)) = self.events.last() {
            self.released = Some(*step);
            out.events.extend(self.events.drain(..).map(|(_, change)| change));
            out.weight += std::mem::take(&mut self.weight);
        }
    }
}

/// DDL stays: MariaDB logs a failed `CREATE OR REPLACE ... SELECT` as `DROP TABLE`, then `ROLLBACK`.
fn can_be_undone(change: &Event) -> bool {
    !matches!(change, Event::Ddl { .. } | Event::Unfit(_))
}

fn is_undone(undone: &Undone, step: u64, change: &Event) -> bool {
    undone.contains(step) && can_be_undone(change)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use bytes::Bytes;
    use changefeed_model::{Origin, RowBatchBuilder, RowOp, TableDef, TableName};

    use super::*;

    /// Its ordinal is its step.
    fn push(held: &mut Held, step: u64, weight: usize) {
        let table = TableDef {
            name: TableName::new("s", "t"),
            columns: vec![],
            indexes: vec![],
            charset: String::new(),
            route: None,
        };
        let batch = RowBatchBuilder::new(Arc::new(table), RowOp::Insert, Origin::Snapshot, Bytes::new()).finish();
        held.push(step, Event::Rows { first_ordinal: step, batch }, weight);
    }

    fn ordinals(out: &Events) -> Vec<u64> {
        out.events
            .iter()
            .map(|event| if let Event::Rows { first_ordinal, .. } = event { *first_ordinal } else { panic!() })
            .collect()
    }

    #[test]
    fn changes_after_the_latest_savepoint_of_that_name_are_dropped() {
        let (mut held, mut out) = (Held::default(), Events::default());
        for (step, name) in (1..).step_by(2).zip(["a", "b", "a", "c", "d"]) {
            push(&mut held, step, 1);
            held.savepoint(name.into(), step + 1);
        }
        assert_eq!(held.roll_back(Some("x")), Err(unknown_savepoint()));
        held.roll_back(Some("a")).unwrap();
        assert!(!held.count(1, true, &mut out) && out.events.is_empty());
        held.finish(&mut out);
        assert_eq!(ordinals(&out), [1, 3, 5]);
    }

    #[test]
    fn a_small_change_weighs_as_much_as_the_buffer_that_it_keeps_alive() {
        let (mut held, mut out) = (Held::default(), Events::default());
        held.count(10 * READ_BYTES, false, &mut out);
        held.finish(&mut out);
        assert_eq!(out.weight, 0);
        push(&mut held, 1, 1);
        held.finish(&mut out);
        assert_eq!(out.weight, READ_BYTES + 1);
    }

    #[test]
    fn nothing_that_may_be_undone_leaves_before_the_look_ahead() {
        let (mut held, mut out) = (Held::default(), Events::default());
        push(&mut held, 1, 1);
        push(&mut held, 3, MAX_HELD_BYTES);
        assert!(held.count(1, true, &mut out) && out.events.is_empty());

        let mut undone = Undone::default();
        undone.add(2..5);
        held.foresee(undone).unwrap();
        push(&mut held, 4, 1);
        held.roll_back(Some("any")).unwrap();
        push(&mut held, 6, 1);
        assert!(!held.count(1, true, &mut out));
        assert_eq!(ordinals(&out), [1, 6]);
    }

    #[test]
    fn undoing_changes_that_have_left_is_an_error() {
        let (mut held, mut out) = (Held::default(), Events::default());
        held.savepoint("early".into(), 1);
        push(&mut held, 2, MAX_HELD_BYTES);
        held.count(1, false, &mut out);
        assert_eq!(ordinals(&out), [2]);

        held.savepoint("late".into(), 3);
        push(&mut held, 4, 1);
        assert_eq!(held.roll_back(Some("late")), Ok(()));
        assert!(held.roll_back(Some("early")).is_err() && held.roll_back(None).is_err());
        let mut undone = Undone::default();
        undone.add(0..9);
        assert!(held.foresee(undone).is_err());
    }
}
