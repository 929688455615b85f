//! Copies the rows that exist already, while the stream flows.
//!
//! Why replaying the output gives the source's rows:
//!
//! - The copy speaks only between two transactions, and each row that it sends is the row as it is at that
//!   place in the log. `chunked` and `single_view` each give their argument, and `visibility` the ground for both.
//! - Every change after that place is delivered. A change is left out only for a table that is still to be
//!   read from its start, in a view that holds the change.
//! - A read counts only once the stream has passed all DDL that it could have met, and DDL on its table voids it.
//! - What is left to copy (`agenda`) is part of every boundary, so it moves with the checkpoint and with the rows.

mod agenda;
mod chunked;
mod courtesy;
mod delivered;
mod edges;
#[cfg(test)]
mod fixtures;
mod key_order;
mod pace;
mod schedule;
mod session;
mod sharing;
mod single_view;
mod subject;
mod survey;
mod trouble;
mod turn;
mod visibility;

use std::sync::Arc;
use std::time::Duration;

use changefeed_crds::filter::TableFilter;
use changefeed_crds::settings::SourceMode;
use changefeed_model::{
    Boundary, Coverage, Ddl, Event, Events, Origin, Result, RowBatch, TableDef, TableName, TransactionId, UnfitChange,
};

pub(crate) use self::agenda::inherit;
use self::agenda::{Agenda, Keys, Scope};
use self::edges::Edges;
use self::pace::Pace;
use self::schedule::Schedule;
use self::session::Pool;
use self::single_view::SingleView;
use self::turn::{Books, Turn};
pub(crate) use self::visibility::await_commits;
use crate::follower::Follower;
use crate::place::Place;
use crate::share::{Attendance, PASSED_OVER};

/// How soon the copy notices that its throttle or a table's rest is over.
const TICK: Duration = Duration::from_millis(50);

/// As far as its definition tells. Any other table is truncated before it is copied again.
pub fn is_copied_by_key(table: &Arc<TableDef>) -> bool {
    key_order::KeyOrder::of(table).is_some()
}

pub(crate) struct Copier {
    mode: SourceMode,
    books: Books,
    schedule: Schedule,
    /// Only if the copy is announced.
    edges: Option<Edges>,
    /// The log's end at the start. An earlier run may have sent anything before it, and a replay must
    /// give that the same timestamps, so the copy waits until the stream is there.
    not_before: Place,
    /// The stream's place when it was last seen between transactions.
    passed: Place,
    /// The pipeline leaves out rows of the first transaction if the checkpoint lay inside it.
    may_be_cut: bool,
    /// The last step sent something, so the next may too.
    is_flowing: bool,
    /// Captured tables that the server had at the start, and the catalog lacked.
    unlisted: Vec<TableName>,
    /// The run began with floors, and has not come to `not_before` yet.
    is_unsurveyed: bool,
    /// What other workers held of the tables that a transaction renames.
    notes: Vec<Attendance>,
    /// The last that has begun.
    transaction: Option<TransactionId>,
    warnings: Vec<String>,
}

impl Copier {
    pub(crate) async fn open(
        follower: &mut Follower,
        filter: TableFilter,
        announces: bool,
        is_resumed: bool,
    ) -> Result<Self> {
        let assembler = follower.assembler();
        let scope = Scope { holder: assembler.holder().clone(), ahead: assembler.floors().legacies() };
        let notes = assembler.floors().attendances();
        let (start, control) = (follower.start(), follower.control());
        let (mode, settings) = (control.server.settings.mode, control.server.settings.snapshot.clone());
        let (copies, pool) = (mode != SourceMode::Follow, Pool::new(control.server.clone(), control.facts.clone()));
        let unlisted = if copies { survey::unlisted(control, &filter, &start.catalog).await? } else { Vec::new() };
        let end = control.log_end().await?;
        let mut agenda = Agenda::within(scope, filter.clone(), copies, &start.copy, &start.catalog, unlisted.clone());
        let mut warnings = Vec::new();
        if copies {
            agenda.wholly_seen = survey::wholly_seen(control).await?;
        } else if start.floors.is_empty() && start.copy.tally.tables_left > start.copy.asked.len() as u64 {
            warnings.push(
                "The mode became follow before the copy was complete. The tables that were left lack rows, and \
                 those without a key also lack their changes so far. Set the mode back to complete them."
                    .to_owned(),
            );
        }
        if agenda.state().tally.tables_left > 0 {
            let all = start.catalog.tables.keys().chain(&unlisted);
            let captured: Vec<_> = all.filter(|name| filter.matches(&name.schema, &name.table)).collect();
            survey::try_conditions(&pool, &settings.conditions, &agenda, &captured).await?;
        }
        estimate(&pool, &mut agenda).await;
        // The limit is the whole feed's.
        let workers = u64::from(agenda.scope().holder.workers);
        let pace = Pace::new(settings.max_rows_per_second.map(|rate| (rate / workers).max(1)));
        Ok(Self {
            mode,
            is_unsurveyed: !start.floors.is_empty(),
            edges: announces.then(|| Edges::resuming(&start.copy)),
            books: Books { agenda, delivered: Default::default(), pace, of_stream: start },
            schedule: Schedule::new(pool, settings, announces),
            not_before: end.place(),
            passed: Place::default(),
            may_be_cut: is_resumed,
            is_flowing: false,
            unlisted,
            notes,
            transaction: None,
            warnings,
        })
    }

    pub(crate) fn owns(&self, name: &TableName) -> bool {
        self.books.agenda.scope().holder.holds(name)
    }

    pub(crate) fn boundary(&self) -> Boundary {
        self.books.boundary()
    }

    pub(crate) fn holds_the_stream(&self) -> bool {
        self.schedule.single.as_ref().is_some_and(SingleView::is_draining) && self.is_flowing
    }

    /// Returns once `step` may have something to do. Safe to cancel.
    pub(crate) async fn wait(&mut self) {
        if self.books.agenda.is_done() {
            std::future::pending().await
        } else if self.is_flowing {
            // The stream may yield too before it says that it has something, and must then come first.
            tokio::task::yield_now().await;
        } else {
            let _ = tokio::time::timeout(TICK, self.schedule.wait()).await;
        }
    }

    /// Passes on what the stream has, up to the next place that the copy waits for.
    pub(crate) async fn advance(&mut self, follower: &mut Follower, out: &mut Events) -> Result<()> {
        let place = follower.place();
        self.passed = place.unwrap_or(self.passed);
        let until = self.schedule.places_awaited().filter(|awaited| Some(*awaited) > place).min();
        // Under a backlog the stream would seldom happen to pause between transactions.
        let until = if place.is_none() && !self.books.agenda.is_done() { Some(Place::default()) } else { until };
        let outcome = follower.advance(until, out).await;
        let fresh = Vec::with_capacity(out.events.len());
        for event in std::mem::replace(&mut out.events, fresh) {
            let passed_on = self.observe(event, &mut out.warnings)?;
            out.events.extend(passed_on);
        }
        outcome
    }

    /// Sends what can be sent where the stream now stands.
    pub(crate) async fn step(&mut self, follower: &mut Follower, out: &mut Events) -> Result<()> {
        self.is_flowing = false;
        out.warnings.append(&mut self.warnings);
        let Some(place) = follower.place().filter(|place| *place >= self.not_before) else { return Ok(()) };
        (self.passed, self.may_be_cut) = (place, false);
        if std::mem::take(&mut self.is_unsurveyed) {
            self.pass_floors(follower, out);
            estimate(&self.schedule.pool, &mut self.books.agenda).await;
        }
        if !self.books.agenda.is_done() {
            let events_before = out.events.len();
            let outcome = self.schedule.step(&mut Turn { books: &mut self.books, follower, place, out }).await;
            for event in &mut out.events[events_before..] {
                if let Event::Copied { batch, .. } = event
                    && *batch.origin() == Origin::Snapshot
                {
                    *batch.origin_mut() = Origin::Copy(follower.copy_origin());
                }
            }
            outcome?;
            self.is_flowing = out.events.len() > events_before;
            if self.books.agenda.is_done() {
                tracing::info!(rows = self.books.agenda.state().tally.rows, "the copy is complete");
                self.books.delivered.forget_all();
            }
        }
        if self.books.agenda.is_done() {
            self.schedule.pool.close_idle();
            out.events.extend((self.mode == SourceMode::Snapshot).then_some(Event::End));
        }
        Ok(())
    }

    /// Ends each read. It may keep some of the events for a later one, unless that may never come.
    pub(crate) fn mark_edges(&mut self, is_last: bool, out: &mut Events) {
        if let Some(edges) = &mut self.edges {
            edges.pass(&self.books.agenda, is_last, out);
        }
    }

    fn observe(&mut self, event: Event, warnings: &mut Vec<String>) -> Result<Option<Event>> {
        Ok(Some(match event {
            Event::Rows { first_ordinal, batch } => {
                let due = self.observe_rows(batch, warnings)?.filter(|batch| !batch.is_empty());
                return Ok(due.map(|batch| Event::Rows { first_ordinal, batch }));
            }
            Event::Begin(ref id, _) if !self.notes.is_empty() => {
                self.transaction = Some(id.clone());
                event
            }
            Event::Ddl { ordinal, ref ddl } => {
                self.observe_ddl(ddl, warnings);
                if ordinal == PASSED_OVER {
                    return Ok(None);
                }
                event
            }
            Event::Unfit(ref unfit) => {
                if let UnfitChange::Ddl(ddl) = &unfit.change {
                    self.observe_ddl(ddl, warnings);
                }
                event
            }
            Event::Commit(boundary) => {
                self.books.agenda.end_statement();
                (self.books.of_stream, self.may_be_cut) = (boundary, false);
                Event::Commit(self.books.boundary())
            }
            Event::Progress(boundary) => {
                self.books.of_stream = boundary;
                Event::Progress(self.books.boundary())
            }
            other => other,
        }))
    }

    /// Returns the batch if it is to be delivered now.
    fn observe_rows(&mut self, batch: RowBatch, warnings: &mut Vec<String>) -> Result<Option<RowBatch>> {
        let Books { agenda, delivered, .. } = &mut self.books;
        let name = &batch.table().name;
        let coverage = agenda.coverage(name);
        if coverage == Some(Coverage::Whole) || agenda.scope().is_under_a_floor(name) {
            return Ok(Some(batch));
        }
        if !agenda.copies(name) {
            agenda.set_coverage(name, coverage.unwrap_or(Coverage::Part));
            return Ok(Some(batch));
        }
        agenda.add(name);
        if coverage != Some(Coverage::Stale) && self.schedule.is_chunked(batch.table()) {
            agenda.set_coverage(name, Coverage::Part);
            if !self.may_be_cut && !delivered.record(&batch) {
                let single = self.schedule.single.as_ref().map(|single| single.name.clone());
                self.schedule.abandon(agenda, |name| Some(name) != single.as_ref());
            }
            return Ok(Some(batch));
        }
        if coverage.is_some() {
            agenda.set_coverage(name, Coverage::Stale);
        }
        // Its consumers follow it already, so its changes go on up to the truncate, however long that takes to come.
        let has_begun = self.schedule.single.as_ref().is_some_and(|single| single.name == *name && single.has_begun);
        let goes_on = coverage.is_some() && !has_begun && agenda.state().asked.contains(name);
        let now = goes_on.then(|| batch.clone());
        match &mut self.schedule.single {
            Some(single) if single.name == *name && single.lacks_changes_after(self.passed) => {
                single.defer(batch, self.passed)?
            }
            _ => warnings.extend(self.schedule.is_limited(name).then(|| schedule::left_out(name))),
        }
        Ok(now)
    }

    fn observe_ddl(&mut self, ddl: &Ddl, warnings: &mut Vec<String>) {
        let Books { agenda, delivered, of_stream, .. } = &mut self.books;
        let bearing = changefeed_mysql_ddl::bearing(&ddl.sql, &self.schedule.pool.facts.session);
        agenda.receive(ddl, |name| {
            let transaction = self.transaction.as_ref()?.to_string();
            let notes = self.notes.iter().filter(|note| note.transaction == transaction);
            notes.flat_map(|note| &note.tables).rfind(|holding| holding.name == *name).cloned()
        });
        let keys = agenda.follow(ddl, bearing, &of_stream.catalog, warnings);
        let is_named = |name: &TableName| *name == ddl.name || Some(name) == ddl.renamed_from.as_ref();
        let dropped: Vec<_> = self.schedule.working_on().filter(|name| !agenda.is_left(name)).cloned().collect();
        self.schedule.abandon(agenda, |name| is_named(name) || dropped.contains(name));
        if let Some(from) = &ddl.renamed_from {
            delivered.rename(from, &ddl.name);
        }
        if keys == Keys::Void {
            delivered.forget(&ddl.name);
        }
    }
}

async fn estimate(pool: &Pool, agenda: &mut Agenda) {
    if !agenda.is_done()
        && let Err(trouble) = survey::estimate(pool, agenda).await
    {
        tracing::warn!(?trouble, "the sizes of the tables to copy are unknown");
    }
}
