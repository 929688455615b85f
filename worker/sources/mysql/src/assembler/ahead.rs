//! Looks through the rest of a transaction that is too large to hold, to learn which rows it undoes.

use std::ops::Range;

use changefeed_model::Result;
use changefeed_mysql_binlog::Event;
use changefeed_mysql_ddl::Statement;

use super::savepoints::{Savepoints, unknown_savepoint};
use super::{Query, unfinished_transaction};
use crate::settings::Facts;

/// Steps are the events that have the same number however the transaction is asked for. They count from 1.
pub(crate) fn is_step(event: &Event) -> bool {
    matches!(event, Event::Query(_) | Event::TableMap(_) | Event::Rows(_))
}

pub(crate) struct LookAhead {
    step: u64,
    savepoints: Savepoints<u64>,
    undone: Undone,
}

/// Ranges of steps, apart from each other and in order.
#[derive(Default)]
pub(super) struct Undone(Vec<Range<u64>>);

impl Undone {
    /// `steps` ends after all that were added before.
    pub(super) fn add(&mut self, steps: Range<u64>) {
        self.0.truncate(self.0.partition_point(|earlier| earlier.start < steps.start));
        self.0.push(steps);
    }

    pub(super) fn first(&self) -> Option<u64> {
        self.0.first().map(|steps| steps.start)
    }

    pub(super) fn contains(&self, step: u64) -> bool {
        self.0.get(self.0.partition_point(|steps| steps.end <= step)).is_some_and(|steps| steps.start <= step)
    }
}

impl LookAhead {
    pub(super) fn after(step: u64, savepoints: Savepoints<u64>) -> Self {
        Self { step, savepoints, undone: Undone::default() }
    }

    /// Returns whether the transaction ends with this event.
    pub(crate) fn see(&mut self, event: &Event, facts: &Facts) -> Result<bool> {
        self.step += u64::from(is_step(event));
        let query = match event {
            Event::Query(event) => Query::new(event, facts),
            Event::Gtid(_) | Event::MariadbGtid(_) => return Err(unfinished_transaction()),
            _ => return Ok(matches!(event, Event::Xid | Event::XaPrepare { .. })),
        };
        match query.statement {
            Statement::Savepoint => self.savepoints.set(query.savepoint(), self.step),
            Statement::RollbackToSavepoint => {
                let from = self.savepoints.return_to(&query.savepoint()).ok_or_else(unknown_savepoint)?;
                self.undone.add(from..self.step);
            }
            Statement::Rollback => self.undone.add(0..self.step),
            _ => {}
        }
        Ok(matches!(query.statement, Statement::Commit | Statement::Rollback))
    }

    pub(super) fn into_undone(self) -> Undone {
        self.undone
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outer_rollback_takes_in_the_inner_ones() {
        let mut undone = Undone::default();
        [1..3, 6..7, 8..9, 5..10, 12..13, 12..14].into_iter().for_each(|steps| undone.add(steps));
        assert_eq!((0..16).filter(|&step| undone.contains(step)).collect::<Vec<_>>(), [1, 2, 5, 6, 7, 8, 9, 12, 13]);
    }
}
