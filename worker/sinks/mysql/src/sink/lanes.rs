//! Hands batches from the queue to free lanes, as many at once as the governor allows, and knows how far all is done.
//!
//! A batch leaves at once if none is under way. Otherwise it waits to be full, for a lane to end, or for the next tick.
//! So batches grow with the load, which is what makes them cheap.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use changefeed_model::meters::METERS;
use changefeed_model::{Fault, Reason, Result};
use futures::FutureExt;
use tokio::sync::{Notify, watch};

use super::lane::{Lane, Objected, Run};
use super::queue::{Batch, Queue, Queued, Size};
use super::suspects::Suspects;
use super::verdict::Halt;
use crate::congestion::Setback;
use crate::rows::{Claim, RowChange};

const BATCH_BYTES: usize = 1 << 20;
/// Of all that waits or is under way.
const WINDOW_BYTES: usize = 32 << 20;
/// So many batches' worth may wait, which bounds how long a barrier takes.
const BATCHES_WAITING: usize = 4;
/// While work takes longer than this, the target is asked this often whether it lives.
const WATCH_PERIOD: Duration = Duration::from_secs(5);
/// For how long no further connection is tried once the target has turned one down.
const CROWDED: Duration = Duration::from_secs(60);
const NOTHING: Size = Size { changes: 0, bytes: 0 };

pub struct Lanes {
    pub run: Arc<Run>,
    suspects: Suspects,
    batch: Size,
    state: Mutex<State>,
    changed: Notify,
    halt: watch::Sender<Option<Halt>>,
}

struct State {
    queue: Queue<RowChange>,
    /// `None` while it is in use.
    lanes: Vec<Option<Lane>>,
    /// The first lane that the target had no connection for, and when.
    crowded: Option<(usize, Instant)>,
    /// How many changes have come since the queue last had no batch to give.
    fresh: usize,
    applied: Size,
}

impl Queued for RowChange {
    fn claim(&self) -> &Claim {
        &self.claim
    }

    fn weight(&self) -> usize {
        self.weight()
    }
}

impl Lanes {
    pub fn new(run: Run, suspects: Suspects) -> Arc<Self> {
        let run = Arc::new(run);
        let settings = &run.fence.target.settings;
        let lanes = (0..settings.worker_count).map(|number| Some(Lane::new(number, run.clone()))).collect();
        Arc::new(Self {
            batch: Size { changes: settings.max_txn_rows, bytes: BATCH_BYTES },
            state: Mutex::new(State { queue: Queue::new(), lanes, crowded: None, fresh: 0, applied: NOTHING }),
            changed: Notify::new(),
            halt: watch::Sender::new(None),
            run,
            suspects,
        })
    }

    pub fn push(self: &Arc<Self>, number: u64, change: RowChange) {
        let mut state = self.state();
        state.queue.push(number, change);
        state.fresh += 1;
        if state.fresh >= self.batch.changes / 4 && state.queue.holds(self.batch) {
            self.start(&mut state, false);
        }
    }

    /// Starts what may be started. Unless it is `urgent`, a small batch waits for those under way.
    pub fn dispatch(self: &Arc<Self>, urgent: bool) {
        let mut state = self.state();
        if urgent || state.queue.batches_under_way() == 0 {
            self.start(&mut state, true);
        }
    }

    pub fn has_room(&self) -> bool {
        self.is_roomy(&self.state())
    }

    /// Also ends if the run has failed.
    pub async fn room(self: Arc<Self>) {
        let began = Instant::now();
        self.dispatch(false);
        let _ = self.until(|state| self.is_roomy(state).then_some(())).await;
        METERS.sink_wait_nanos.add_nanos(began.elapsed());
    }

    pub fn first_unfinished(&self) -> Option<u64> {
        self.state().queue.first_unfinished()
    }

    pub fn applied(&self) -> Size {
        self.state().applied
    }

    /// Waits until every change below that number is applied.
    pub async fn reach(self: &Arc<Self>, number: u64) -> Result<()> {
        self.dispatch(true);
        self.until(|state| state.queue.first_unfinished().is_none_or(|first| first >= number).then_some(())).await
    }

    /// Waits until all is applied, and lends the first lane. Nothing may be pushed before it is given back.
    pub async fn drain(self: &Arc<Self>) -> Result<Lane> {
        self.reach(u64::MAX).await?;
        self.until(|state| state.lanes[0].take()).await
    }

    pub fn give_back(&self, lane: Lane) {
        let number = lane.number;
        self.state().lanes[number] = Some(lane);
    }

    pub fn count_applied(&self, change: &RowChange) {
        self.state().count(std::slice::from_ref(change));
    }

    /// Does the work, unless the run fails or the target stops answering. Any error ends the run.
    pub async fn watched<T, E: Into<Halt>>(&self, work: impl Future<Output = Result<T, E>>) -> Result<T> {
        let outcome = tokio::select! {
            biased;
            fault = self.failure() => return Err(fault),
            outcome = work => outcome.map_err(Into::into),
            fault = self.silence() => Err(fault.into()),
        };
        outcome.map_err(|halt| self.fail(halt))
    }

    /// Stops all lanes. Returns the run's first error.
    pub fn fail(&self, mut halt: Halt) -> Fault {
        let mut first = halt.fault.clone();
        self.halt.send_modify(|known| match known {
            Some(known) => first = known.fault.clone(),
            None => {
                halt.lesson = halt.lesson.filter(|lesson| self.suspects.is_news(*lesson));
                *known = Some(halt);
            }
        });
        // An idle lane may hold an open transaction.
        self.state().lanes.fill_with(|| None);
        first
    }

    pub fn check(&self) -> Result<()> {
        self.halt.borrow().as_ref().map_or(Ok(()), |halt| Err(halt.fault.clone()))
    }

    pub fn has_lesson(&self) -> bool {
        self.halt.borrow().as_ref().is_some_and(|halt| halt.lesson.is_some())
    }

    fn is_roomy(&self, state: &State) -> bool {
        !state.queue.holds(self.batch.scaled(BATCHES_WAITING, 1)) && state.queue.bytes() < WINDOW_BYTES
    }

    /// With `any_size`, the first batch may be small.
    fn start(self: &Arc<Self>, state: &mut State, mut any_size: bool) {
        state.crowded.take_if(|(_, since)| since.elapsed() >= CROWDED);
        let usable = state.crowded.map_or(state.lanes.len(), |(first, _)| first);
        while state.queue.batches_under_way() < self.run.governor.limit().min(usable) && self.halt.borrow().is_none() {
            let Some(free) = state.lanes[..usable].iter().position(Option::is_some) else { break };
            any_size |= state.queue.batches_under_way() == 0;
            if !any_size && !state.queue.holds(self.batch) {
                break;
            }
            let least = if std::mem::take(&mut any_size) { NOTHING } else { self.batch.scaled(1, 4) };
            let Some((batch, lane)) =
                state.queue.take(least, self.batch).and_then(|it| Some((it, state.lanes[free].take()?)))
            else {
                state.fresh = 0;
                break;
            };
            tokio::spawn(self.clone().fly(lane, batch));
            self.changed.notify_waiters();
        }
        METERS.unacknowledged_bytes.set(state.queue.bytes() as u64);
    }

    async fn fly(self: Arc<Self>, lane: Lane, batch: Batch<RowChange>) {
        let work = AssertUnwindSafe(self.apply(lane, &batch.changes)).catch_unwind();
        let panicked = |_| Err(Fault::new(Reason::ErrInternal, "a lane panicked").into());
        let Ok(lane) = self.watched(work.map(|outcome| outcome.unwrap_or_else(panicked))).await else { return };
        let (mut state, number) = (self.state(), lane.number);
        state.lanes[number] = Some(lane);
        state.queue.finish(&batch);
        state.count(&batch.changes);
        self.start(&mut state, true);
        self.changed.notify_waiters();
    }

    async fn apply(&self, lane: Lane, changes: &[RowChange]) -> Result<Lane, Halt> {
        let mut lane = self.connected(lane).await?;
        let Some(Objected { index, objection }) = lane.apply(changes).await? else { return Ok(lane) };
        let (change, table) = (&changes[index], &changes[index].plan.table);
        let fault = objection.fault(&format!("a row of {}", table.source_name()), &table.name.to_string());
        Err(Halt { fault, lesson: Some(self.suspects.add(change)) })
    }

    /// If the target has no connection for this lane, a lower one does its work.
    async fn connected(&self, mut lane: Lane) -> Result<Lane> {
        loop {
            let (Err(fault), number) = (lane.connect().await, lane.number) else { return Ok(lane) };
            if number == 0 || fault.reason != Reason::ErrSinkUnavailable {
                return Err(fault);
            }
            self.run.keeper.keep_alive().await?;
            tracing::warn!(%fault, "going on with {number} connections for rows");
            self.run.governor.begin().failed(Setback::Busy);
            self.give_back(lane);
            {
                let mut state = self.state();
                state.crowded = Some((state.crowded.map_or(number, |(first, _)| first.min(number)), Instant::now()));
            }
            lane = self.until(|state| state.lanes[..number].iter_mut().find_map(Option::take)).await?;
        }
    }

    async fn until<T>(&self, mut found: impl FnMut(&mut State) -> Option<T>) -> Result<T> {
        loop {
            let mut changed = pin!(self.changed.notified());
            changed.as_mut().enable();
            self.check()?;
            if let Some(found) = found(&mut self.state()) {
                return Ok(found);
            }
            tokio::select! {
                () = changed => {}
                fault = self.failure() => return Err(fault),
            }
        }
    }

    async fn failure(&self) -> Fault {
        let mut halts = self.halt.subscribe();
        loop {
            if let Err(fault) = self.check() {
                return fault;
            }
            // The sender is `self`'s, so this cannot fail.
            let _ = halts.changed().await;
        }
    }

    /// A statement may take long, but the keeper's never do.
    async fn silence(&self) -> Fault {
        loop {
            tokio::time::sleep(WATCH_PERIOD).await;
            // A task of its own, since a question that is cut short would cost the keeper its connection.
            let keeper = self.run.keeper.clone();
            if let Ok(Err(fault)) = tokio::spawn(async move { keeper.keep_alive().await }).await {
                return fault;
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn count(&mut self, changes: &[RowChange]) {
        self.applied.changes += changes.len();
        self.applied.bytes += changes.iter().map(RowChange::sql_bytes).sum::<usize>();
    }
}
