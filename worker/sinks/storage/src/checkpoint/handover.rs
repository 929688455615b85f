//! What the workers of one layout leave to those of the next.
//!
//! A table may go to any successor, so each gets the choices of all: none then chooses a version or a date below one
//! that the table has had, or adds rows to a version that was closed.

use changefeed_model::{TableName, Tso};

use super::State;
use super::state::DdlTransaction;

impl State {
    pub(crate) fn seed(states: Vec<Self>) -> Self {
        let (mut seed, mut states) = match <[Self; 1]>::try_from(states) {
            Ok([only]) => return only,
            Err(states) => (Self::default(), states),
        };
        // Without one, the first barrier closes every version.
        if let Some((first, rest)) = states.split_first()
            && rest.iter().all(|state| state.naming == first.naming)
        {
            seed.naming.clone_from(&first.naming);
        }
        for state in &mut states {
            seed.date = seed.date.take().max(state.date.take());
            seed.copied_until = seed.copied_until.max(state.copied_until);
            seed.closed_below = seed.closed_below.max(state.closed_below);
            // A worker's new versions begin at its own clock, and a successor's may be an earlier one.
            seed.highest = seed.highest.max(state.highest).max(Tso(state.closed_below.0.saturating_sub(1)));
            state.closed.iter().for_each(|closed| seed.close(&closed.subject, closed.below));
            for ddl in state.inherited.drain(..).chain(state.last_ddl.take()) {
                if !seed.inherited.iter().any(|known| known.includes(&ddl)) {
                    seed.inherited.retain(|known| !ddl.includes(known));
                    seed.inherited.push(ddl);
                }
            }
        }
        seed.closed.sort_by_key(|closed| closed.below);
        seed.limit_closed();
        seed
    }

    /// For a part of the transaction `name`: if an earlier worker had begun that, it becomes `last_ddl`.
    pub(crate) fn take_up(&mut self, name: &str, subject: &TableName, text: u64) {
        let awaits_part = |ddl: &DdlTransaction| {
            ddl.name == name && ddl.parts.iter().skip(ddl.done).any(|it| it.subject == *subject && it.text == text)
        };
        if self.last_ddl.as_ref().is_some_and(awaits_part) {
            return;
        }
        // The parts of a DROP TABLE may have been with several workers.
        let is_entered = self.last_ddl.as_ref().is_some_and(|last| last.name == name);
        let found = self.inherited.iter().position(awaits_part);
        if let Some(at) = found.or_else(|| self.inherited.iter().position(|ddl| ddl.name == name && !is_entered)) {
            self.last_ddl = Some(self.inherited.remove(at));
        }
    }
}

impl DdlTransaction {
    /// Whether `other` is an earlier note of the same.
    fn includes(&self, other: &Self) -> bool {
        self.name == other.name && self.parts.starts_with(&other.parts) && self.done >= other.done
    }
}
