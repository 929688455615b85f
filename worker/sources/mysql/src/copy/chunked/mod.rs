//! Copies tables that have a key, several ranges at once, each in short reads.
//!
//! A read's result waits until the stream has reached a place that the log had after the read. Whatever
//! the read saw has then gone by, and the rows whose keys went by are left out: the stream has delivered
//! them, as they are now. The others have not changed since before the fence, so they too are as they are now.

mod read;

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll};

use changefeed_crds::settings::SnapshotSettings;
use changefeed_model::{AfterRows, Boundary, Event, Key, TableName};
use tokio::task::JoinSet;

use self::read::{Chunk, Keyed, Plan, Split};
use super::agenda;
use super::key_order::KeyOrder;
use super::subject::{Subject, only};
use super::trouble::Trouble;
use super::turn::Turn;
use super::visibility::Fenced;
use crate::place::Place;

/// Of a table's first chunk, when nothing is known of the size of its rows.
const FIRST_ROWS: u32 = 256;

pub(super) struct Chunked {
    chunk_rows: u32,
    parallelism: usize,
    /// Those that have their fence and their ranges, each with the size of its next chunk.
    tables: Vec<(Arc<Keyed>, u32)>,
    jobs: Vec<Job>,
    /// `Delivered::lapses` before the last fence that held for every table.
    fenced_after: Option<u64>,
}

struct Job {
    table: Arc<Keyed>,
    /// The end of its range, unless it plans.
    up_to: Option<Key>,
    /// Dropping it closes the connection.
    task: JoinSet<Result<Done, Trouble>>,
    outcome: Option<Result<Done, Trouble>>,
    /// The log's end at some time after the outcome.
    not_before: Option<Place>,
}

enum Done {
    /// With `Delivered::lapses` when it began.
    Plan(Plan, u64),
    Chunk(Chunk),
}

impl Chunked {
    pub(super) fn new(settings: &SnapshotSettings) -> Self {
        let SnapshotSettings { chunk_rows, parallelism, .. } = *settings;
        Self { chunk_rows, parallelism, tables: Vec::new(), jobs: Vec::new(), fenced_after: None }
    }

    pub(super) fn working_on(&self) -> impl Iterator<Item = &TableName> {
        let tables = self.jobs.iter().map(|job| &job.table).chain(self.tables.iter().map(|(table, _)| table));
        tables.map(|table| name(table))
    }

    pub(super) fn has_room(&self) -> bool {
        self.jobs.len() < self.parallelism
    }

    /// Forgets every read of the table. Its ranges stay in the agenda.
    pub(super) fn abandon(&mut self, table: &TableName) {
        self.jobs.retain(|job| name(&job.table) != table);
        self.tables.retain(|(other, _)| name(other) != table);
    }

    pub(super) fn places_awaited(&self) -> impl Iterator<Item = Place> {
        self.jobs.iter().filter_map(|job| job.not_before)
    }

    /// Returns when a read has ended. Safe to cancel.
    pub(super) async fn wait(&mut self) {
        poll_fn(|context| if self.collect(context) { Poll::Ready(()) } else { Poll::Pending }).await;
    }

    /// The stream must be delivering the table's changes, and recording their keys.
    pub(super) fn take_up(&mut self, subject: Subject, order: KeyOrder, turn: &Turn<'_>) {
        let (table, lapses) = (Arc::new(Keyed { subject, order }), turn.books.delivered.lapses());
        let fence = (self.fenced_after != Some(lapses)).then(|| turn.fence());
        let split = Split { rows: self.chunk_rows, ways: self.parallelism };
        let plan = table.clone().plan(fence, turn.books.agenda.begun(name(&table)).is_none().then_some(split));
        self.spawn(table, None, async move { Ok(Done::Plan(plan.await?, lapses)) });
    }

    /// Delivers what the stream has caught up with, and starts the next reads.
    pub(super) async fn step(&mut self, turn: &mut Turn<'_>) -> Result<(), (TableName, Trouble)> {
        self.collect(&mut Context::from_waker(std::task::Waker::noop()));
        let is_undated = |job: &Job| job.outcome.is_some() && job.not_before.is_none();
        if let Some(job) = self.jobs.iter().find(|job| is_undated(job)) {
            let end = turn.log_end().await.map_err(|fault| (name(&job.table).clone(), fault.into()))?;
            self.jobs.iter_mut().filter(|job| is_undated(job)).for_each(|job| job.not_before = Some(end));
        }
        while turn.books.pace.allows()
            && let Some(at) = self.jobs.iter().position(|job| job.not_before.is_some_and(|place| place <= turn.place))
        {
            let Job { table, up_to, outcome, .. } = self.jobs.remove(at);
            match (outcome, up_to) {
                (Some(Ok(Done::Plan(plan, lapses))), _) => self.adopt(table, plan, lapses, turn),
                (Some(Ok(Done::Chunk(chunk))), Some(up_to)) => self.deliver(&table, &up_to, chunk, turn),
                (Some(Err(trouble)), _) => return Err((name(&table).clone(), trouble)),
                _ => unreachable!("a job is dated after its outcome, and a chunk has a range"),
            }
            turn.publish();
        }
        self.read_on(turn);
        Ok(())
    }

    fn adopt(&mut self, table: Arc<Keyed>, plan: Plan, lapses: u64, turn: &mut Turn<'_>) {
        if plan.fenced == Some(Fenced::EveryTable) {
            self.fenced_after = self.fenced_after.max(Some(lapses));
        }
        if let Some(ranges) = plan.ranges {
            turn.books.agenda.begin(name(&table), ranges);
        }
        self.tables.push((table, FIRST_ROWS));
    }

    fn deliver(&mut self, table: &Arc<Keyed>, up_to: &Key, chunk: Chunk, turn: &mut Turn<'_>) {
        let (name, mut pieces) = (name(table), chunk.pieces.into_iter().peekable());
        while let Some((batch, keys)) = pieces.next() {
            let (read, last) = (batch.len(), keys.get(batch.len() - 1));
            let fresh = turn.books.delivered.fresh_rows(&batch);
            let batch = fresh.as_ref().map(|fresh| only(&batch, fresh)).unwrap_or(batch);
            turn.out.weight += batch.weight() + keys.weight();

            let (before, table, end) = (turn.books.boundary(), name.clone(), up_to.clone());
            let stamp = before.clock.between_transactions();
            let after_rows = AfterRows(Arc::new(move |rows| {
                let index = fresh.as_ref().map_or(rows - 1, |fresh| fresh[rows - 1]);
                let mut copy = (*before.copy).clone();
                agenda::advance(&mut copy, &table, &end, Some(keys.get(index)));
                Boundary { copy: Arc::new(copy), ..before.clone() }
            }));
            turn.books.pace.spend(read as u64);
            turn.out.events.push(Event::Copied { stamp, batch, after_rows: Some(after_rows) });
            turn.books.agenda.count_rows(name, read as u64);
            if pieces.peek().is_some() {
                turn.books.agenda.advance(name, up_to, Some(last));
                turn.publish();
            }
        }
        turn.books.agenda.advance(name, up_to, chunk.reached);
        for (_, rows) in self.tables.iter_mut().filter(|(other, _)| Arc::ptr_eq(other, table)) {
            *rows = chunk.fitting_rows.min(rows.saturating_mul(16));
        }
    }

    fn read_on(&mut self, turn: &Turn<'_>) {
        let agenda = &turn.books.agenda;
        self.tables.retain(|(table, _)| agenda.begun(name(table)).is_some());
        for (table, rows) in self.tables.clone() {
            for range in agenda.begun(name(&table)).iter().flat_map(|begun| &begun.ranges) {
                let has_it = |job: &Job| Arc::ptr_eq(&job.table, &table) && job.up_to.as_ref() == Some(&range.up_to);
                if self.has_room() && !self.jobs.iter().any(has_it) {
                    let chunk = table.clone().chunk(range.clone(), turn.books.pace.limit(rows.min(self.chunk_rows)));
                    self.spawn(table.clone(), Some(range.up_to.clone()), async { chunk.await.map(Done::Chunk) });
                }
            }
        }
    }

    fn spawn(
        &mut self,
        table: Arc<Keyed>,
        up_to: Option<Key>,
        work: impl Future<Output = Result<Done, Trouble>> + Send + 'static,
    ) {
        let mut task = JoinSet::new();
        task.spawn(work);
        self.jobs.push(Job { table, up_to, task, outcome: None, not_before: None });
    }

    /// Whether any job has ended since the last call.
    fn collect(&mut self, context: &mut Context<'_>) -> bool {
        let mut any = false;
        for job in &mut self.jobs {
            if let Poll::Ready(Some(ended)) = job.task.poll_join_next(context) {
                job.outcome = Some(ended.unwrap_or_else(|_| Err(Trouble::panicked())));
                any = true;
            }
        }
        any
    }
}

fn name(table: &Keyed) -> &TableName {
    &table.subject.table.name
}
