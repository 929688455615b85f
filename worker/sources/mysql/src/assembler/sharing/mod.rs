//! Where the stream must stop for the sake of other workers, and how it goes on. `crate::share` says why.

use std::sync::Arc;

use changefeed_model::{Boundary, Clock, Event as Output, Events, Result, RowBatch, TableName};
use changefeed_mysql_binlog::QueryEvent;
use changefeed_mysql_ddl::tokens;

use super::{Assembler, Query};
use crate::share::{Attendance, Call, Floors, Holder, Holding, Legacy, Ties, gives_a_name, later};

/// Why no more events may be given for now. The open transaction has given out nothing yet.
pub(crate) enum Halt {
    /// The copy must take over from these earlier owners.
    Floors(Vec<Legacy>),
    /// Answer with `arrive`, and later with `leave_meeting`.
    Meeting(Call),
}

impl Assembler {
    /// Leaves out what is not that share's, and what those floors cover.
    pub(crate) fn limited_to(mut self, holder: Holder, floors: Floors) -> Self {
        (self.holder, self.floors) = (holder, floors);
        self
    }

    /// See `MysqlSource::meet_at_new_names`.
    pub(crate) fn meet_at_new_names(&mut self) {
        self.meets_at_new_names = true;
    }

    pub(crate) fn holder(&self) -> &Holder {
        &self.holder
    }

    pub(crate) fn floors(&self) -> &Floors {
        &self.floors
    }

    pub(crate) fn is_halted(&self) -> bool {
        self.halt.is_some()
    }

    pub(crate) fn take_halt(&mut self) -> Option<Halt> {
        self.halt.take()
    }

    /// Between transactions, at a place that lies beyond all floors. Returns them, and the boundary without them.
    pub(crate) fn pass_floors(&mut self) -> (Vec<Legacy>, Boundary) {
        let passed = std::mem::take(&mut self.floors).legacies();
        self.keep_up_with(passed.iter().map(|legacy| legacy.clock));
        self.boundary.floors = Arc::default();
        (passed, self.boundary.clone())
    }

    /// Returns the boundary that shows the others that this worker has come.
    pub(crate) fn arrive(&mut self, call: &Call, tables: Vec<Holding>) -> Boundary {
        let readers = call.workers.iter().copied().filter(|worker| *worker != self.holder.index).collect();
        let (transaction, clock) = (call.transaction.clone(), self.boundary.clock);
        self.cursor.meetings.arrive(Attendance { transaction, readers, clock, tables });
        self.boundary.cursor = Arc::new(self.cursor.clone());
        self.boundary.clone()
    }

    /// The statement is stamped above all that any of them has sent, and the same by each.
    pub(crate) fn leave_meeting(&mut self, others: &[Attendance]) {
        self.keep_up_with(others.iter().map(|note| note.clock));
        self.cursor.meetings.leave(self.boundary.clock);
    }

    /// Takes up the statement at which the stream stopped for a meeting, if there is one.
    pub(crate) fn go_on(&mut self, out: &mut Events) -> Result<()> {
        let Some((event, second)) = self.postponed.take() else { return Ok(()) };
        self.statement(&event, &Query::new(&event, &self.facts), second, out).map(drop)
    }

    /// Call it right after the event that opens a transaction.
    pub(super) fn look_at_floors(&mut self) {
        let Some(open) = self.open.as_ref().filter(|_| !self.floors.is_empty()) else { return };
        let reached = self.floors.enter(&open.id, &open.opening(), &self.cursor);
        if !reached.is_empty() {
            self.keep_up_with(reached.iter().map(|legacy| legacy.clock));
            self.halt = Some(Halt::Floors(reached));
        }
    }

    /// Returns whether the stream stops before this DDL.
    pub(super) fn stops_for_meeting(&mut self, event: &QueryEvent, query: &Query<'_>, second: u32) -> bool {
        let (ties, holder) = (self.ties(query), &self.holder);
        let Some(open) = self.open.as_ref().filter(|open| !open.without_effect) else { return false };
        let calls_all = self.meets_at_new_names && gives_a_name(&query.sql, &query.session);
        let Some(workers) = ties.workers(holder, calls_all).filter(|workers| workers.contains(&holder.index)) else {
            return false;
        };
        // One that was concerned has passed it, and so all of them had come.
        let was_concerned = |earlier: &Holder| match &ties {
            Ties::Tables(names) => names.iter().any(|name| earlier.holds(name)),
            Ties::None | Ties::Database(_) => true,
        };
        if self.floors.delivered(was_concerned) == u64::MAX {
            return false;
        }
        let renames = tokens(&query.sql, &query.session).any(|(token, _)| token.is("RENAME"));
        let tables = ties.tables().iter().filter(|name| renames && holder.holds(name)).cloned().collect();
        let (transaction, opening, subject) = (open.id.to_string(), open.opening(), ties.subject());
        self.halt = Some(Halt::Meeting(Call { transaction, opening, workers, subject, tables }));
        self.postponed = Some((event.clone(), second));
        true
    }

    /// DDL inside a transaction is the start of `CREATE TABLE ... SELECT`, whose rows are the new table's alone.
    pub(super) fn ties(&self, query: &Query<'_>) -> Ties {
        let is_alone = self.holder.is_whole() && self.floors.is_empty();
        if is_alone || query.doubt.is_some() || self.open.as_ref().is_some_and(|open| open.explicit) {
            return Ties::None;
        }
        Ties::of(&query.sql, &query.session, &self.filter)
    }

    /// Whether the open transaction may have changes of that table which this worker is to deliver.
    pub(super) fn is_due(&self, name: &TableName) -> bool {
        self.filter.matches(&name.schema, &name.table)
            && self.holder.holds(name)
            && self.floors.delivered_of(name) < u64::MAX
    }

    fn keep_up_with(&mut self, clocks: impl Iterator<Item = Clock>) {
        self.boundary.clock = clocks.fold(self.boundary.clock, later);
    }
}

/// Those of the rows that no floor covers. If that is none the batch is empty, and still shows the copy that the sink
/// has rows of the table.
#[inline]
pub(super) fn uncovered(floors: &Floors, first_ordinal: u64, batch: RowBatch) -> Output {
    match floors.delivered_of(&batch.table().name).saturating_sub(first_ordinal).min(batch.len() as u64) {
        0 => Output::Rows { first_ordinal, batch },
        covered => {
            Output::Rows { first_ordinal: first_ordinal + covered, batch: batch.part(covered as usize..batch.len()) }
        }
    }
}

#[cfg(test)]
mod log;
#[cfg(test)]
mod tests;
