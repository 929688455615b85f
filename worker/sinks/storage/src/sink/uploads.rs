//! Stores closed files beside the pipeline: `worker-count` at once, and each table's in the order in which they closed.
//!
//! A file's task gets the table's `Lane` from the task before it, and hands it on only once its file is stored. So no
//! file overtakes another, not even one that has failed. The first failure is final.

use std::collections::{BTreeSet, HashMap};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use changefeed_model::meters::{FlushReason, METERS};
use changefeed_model::{Fault, Reason, Result, TableName};
use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::{Semaphore, oneshot, watch};
use tokio::task::JoinSet;

use super::Target;
use super::gathering::{ClosedFile, Held, OPEN_MEMORY};
use super::lane::Lane;

/// For open and closed files together. Above `OPEN_MEMORY`, so that storing the closed ones always makes room.
const MEMORY: u64 = OPEN_MEMORY + (28 << 20);
/// How far the feed runs ahead while a barrier waits. Behind a slow store, each would otherwise take longer than the last.
const BYTES_AHEAD: u64 = 256 << 20;
/// For what uploads read back from the spool, in KiB.
const READ_BACK_KIB: u32 = 24 << 10;
/// The most of that which one upload holds.
const READ_BACK_KIB_EACH: u32 = 1 << 10;

pub(super) struct Uploads {
    shared: Arc<Shared>,
    /// From the last task of each table.
    lanes: HashMap<TableName, oneshot::Receiver<Lane>>,
    /// Dropping it ends them.
    tasks: JoinSet<()>,
    /// How many files have closed, which is the number of the next.
    closed: u64,
}

struct Shared {
    target: Arc<Target>,
    turns: Semaphore,
    read_back: Semaphore,
    progress: watch::Sender<Progress>,
}

#[derive(Default)]
struct Progress {
    /// The numbers of the files that are closed and not stored.
    waiting: BTreeSet<u64>,
    held: Held,
    /// How many of them a barrier has closed.
    for_barrier: usize,
    stored_rows: u64,
    stored_bytes: u64,
    failure: Option<Fault>,
}

impl Uploads {
    pub(super) fn new(target: Arc<Target>) -> Self {
        let (turns, read_back) = (Semaphore::new(target.settings.worker_count), Semaphore::new(READ_BACK_KIB as usize));
        let shared = Arc::new(Shared { target, turns, read_back, progress: watch::Sender::default() });
        Self { shared, lanes: HashMap::new(), tasks: JoinSet::new(), closed: 0 }
    }

    pub(super) fn start(&mut self, closed: ClosedFile) {
        while self.tasks.try_join_next().is_some() {}
        let (number, held, rows) = (self.closed, Held::of(&closed.file.lines), closed.file.rows);
        let for_barrier = usize::from(closed.reason == FlushReason::Barrier);
        self.closed += 1;
        self.shared.progress.send_modify(|progress| {
            progress.waiting.insert(number);
            progress.held.bytes += held.bytes;
            progress.held.memory += held.memory;
            progress.for_barrier += for_barrier;
        });

        let (hand_on, for_next) = oneshot::channel();
        let (before, shared) = (self.lanes.insert(closed.file.table.name.clone(), for_next), self.shared.clone());
        self.tasks.spawn(async move {
            let Ok(mut lane) = (match before {
                Some(before) => before.await,
                None => Ok(Lane::default()),
            }) else {
                return;
            };
            let stored = AssertUnwindSafe(shared.store(&mut lane, closed)).catch_unwind().await;
            if let Err(fault) = stored.unwrap_or_else(|_| Err(Fault::new(Reason::ErrInternal, "an upload panicked"))) {
                return shared.fail(&fault);
            }
            _ = hand_on.send(lane);
            shared.progress.send_modify(|progress| {
                progress.waiting.remove(&number);
                progress.held.bytes -= held.bytes;
                progress.held.memory -= held.memory;
                progress.for_barrier -= for_barrier;
                progress.stored_rows += rows;
                progress.stored_bytes += held.bytes;
            });
        });
    }

    /// Done once every file that has closed so far is stored, or at the first failure.
    pub(super) fn all_stored(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        let (mut progress, end) = (self.shared.progress.subscribe(), self.closed);
        async move {
            let is_done = |now: &Progress| now.failure.is_some() || now.waiting.first().is_none_or(|&next| next >= end);
            let done = progress.wait_for(is_done).await;
            done.map_err(|_| Fault::new(Reason::ErrInternal, "the sink is gone"))?.check()
        }
    }

    /// Makes a failure of `work` final, like that of an upload.
    pub(super) fn fail_with<F>(&self, work: F) -> impl Future<Output = Result<()>> + Send + use<F>
    where
        F: Future<Output = Result<()>> + Send,
    {
        let shared = self.shared.clone();
        async move { work.await.inspect_err(|fault| shared.fail(fault)) }
    }

    /// See `Sink::congestion`. `open` is what the open files hold.
    pub(super) fn congestion(&self, open: Held) -> Option<BoxFuture<'static, ()>> {
        let most_files = 2 * self.shared.target.settings.worker_count;
        let has_room = move |progress: &Progress| {
            let Progress { waiting, held, for_barrier, failure, .. } = progress;
            let is_congested = held.memory + open.memory > MEMORY
                || waiting.len() - for_barrier > most_files
                || (*for_barrier > 0 && held.bytes + open.bytes > BYTES_AHEAD);
            !is_congested || failure.is_some()
        };
        if has_room(&self.shared.progress.borrow()) {
            return None;
        }
        let mut progress = self.shared.progress.subscribe();
        Some(Box::pin(async move {
            let began = Instant::now();
            _ = progress.wait_for(has_room).await;
            METERS.sink_wait_nanos.add_nanos(began.elapsed());
        }))
    }

    /// Only while no file waits. Their next files look for their place anew.
    pub(super) fn forget_lanes(&mut self, is_meant: impl Fn(&TableName) -> bool) {
        self.lanes.retain(|table, _| !is_meant(table));
    }

    pub(super) fn check(&self) -> Result<()> {
        self.shared.progress.borrow().check()
    }

    pub(super) fn held(&self) -> Held {
        self.shared.progress.borrow().held
    }

    /// Rows and bytes.
    pub(super) fn stored(&self) -> (u64, u64) {
        let progress = self.shared.progress.borrow();
        (progress.stored_rows, progress.stored_bytes)
    }
}

impl Shared {
    async fn store(&self, lane: &mut Lane, ClosedFile { mut file, reason }: ClosedFile) -> Result<()> {
        let read_back = (file.lines.spooled_bytes() >> 10).min(READ_BACK_KIB_EACH.into()) as u32;
        // Neither is ever closed.
        let _turn = self.turns.acquire().await;
        let _room = self.read_back.acquire_many(read_back).await;
        self.progress.borrow().check()?;
        let began = Instant::now();
        // Boxed, so that a file that waits for its turn takes little memory.
        Box::pin(lane.store(&self.target, &file.table, file.lines.payload())).await?;
        METERS.files.note_stored(reason, file.lines.len(), began.elapsed());
        Ok(())
    }

    fn fail(&self, fault: &Fault) {
        self.progress.send_modify(|progress| _ = progress.failure.get_or_insert_with(|| fault.clone()));
    }
}

impl Progress {
    fn check(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }
}
