//! One run from source to sink. It alone moves the checkpoint.
//!
//! Why nothing is lost: changes reach the sink in log order, and the ledger knows the position after each.
//! A checkpoint is only ever the position after the changes that the sink has taken, handed over as a
//! barrier behind them. However the run ends, the sink first forgets what it could not store, and one
//! last checkpoint marks the rest. So a stop repeats nothing, and a crash about a second's worth.

mod goal;
mod ledger;
mod queue;

use std::ops::Range;
use std::time::Duration;

use changefeed_model::{Change, Checkpoint, Event, Fault, Reason, Result, Sink, Source, Transaction, Tso, Written};
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};
use tokio_util::sync::CancellationToken;

pub use self::goal::Goal;
use self::ledger::Ledger;
use self::queue::Queue;
use crate::observe::Status;

const TICK: Duration = Duration::from_millis(200);
const CHECKPOINT_WHEN_MOVED: Duration = Duration::from_secs(1);
/// Tells a worker on standby that this one lives, and this one that it has been superseded.
const CHECKPOINT_WHEN_STILL: Duration = Duration::from_secs(5);
const RETRY_WHEN_BLOCKED: Duration = Duration::from_secs(1);
const LIMITS_WHEN_RUNNING: Duration = Duration::from_secs(10);

pub struct Pipeline<'a> {
    queue: Queue,
    sink: Box<dyn Sink>,
    ledger: Ledger,
    goal: Goal,
    /// The one being delivered.
    transaction: Option<Transaction>,
    status: &'a Status,
    stop: &'a CancellationToken,
    watermark: &'a mut Tso,
    /// The last one stored, and how far this run had come with it.
    stored: (Checkpoint, Reach),
    /// The barrier under way, if any.
    storing: JoinSet<Result<(Checkpoint, Reach)>>,
    blocked: bool,
    /// The source has shown that the feed can get past where it started, or has caught up.
    under_way: bool,
    last_tick: Instant,
    last_barrier: Instant,
    last_refresh: Instant,
}

/// Equal reaches mean the same place in the log.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Reach {
    changes: u64,
    moves: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Stopped,
    Finished,
}

/// An error that has ended a run, or kept it from starting.
pub struct Failure {
    pub fault: Fault,
    /// The sink may hold changes that no checkpoint covers.
    pub lacks_checkpoint: bool,
}

impl Failure {
    pub fn with_checkpoint(fault: Fault) -> Self {
        Self { fault, lacks_checkpoint: false }
    }

    pub fn without_checkpoint(fault: Fault) -> Self {
        Self { fault, lacks_checkpoint: true }
    }
}

/// Why the run ends.
enum End {
    Stopped,
    Finished,
    Failed(Fault),
}

impl From<Fault> for End {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault)
    }
}

impl<'a> Pipeline<'a> {
    /// `checkpoint` is stored already, and `source` starts at its boundary.
    pub fn new(
        source: Box<dyn Source>,
        sink: Box<dyn Sink>,
        checkpoint: Checkpoint,
        goal: Goal,
        status: &'a Status,
        stop: &'a CancellationToken,
        watermark: &'a mut Tso,
    ) -> Self {
        let now = Instant::now();
        Self {
            queue: Queue::start(source),
            sink,
            ledger: Ledger::new(checkpoint.position.clone()),
            goal,
            transaction: None,
            status,
            stop,
            watermark,
            stored: (checkpoint, Reach::default()),
            storing: JoinSet::new(),
            blocked: false,
            under_way: false,
            last_tick: now,
            last_barrier: now,
            last_refresh: now,
        }
    }

    /// Runs until stopped or finished, or until an error.
    pub async fn run(mut self) -> Result<Outcome, Failure> {
        let Err(end) = self.pump().await;
        self.queue.close();
        match end {
            End::Stopped => self.wind_down().await.map(|()| Outcome::Stopped).map_err(Failure::without_checkpoint),
            End::Finished => self.finish().await.map(|()| Outcome::Finished).map_err(Failure::without_checkpoint),
            End::Failed(fault) if fault.reason == Reason::Superseded => Err(Failure::without_checkpoint(fault)),
            End::Failed(fault) => {
                self.status.fail(&fault);
                if let Err(also) = self.wind_down().await {
                    tracing::warn!(error = %also, "the last checkpoint was not stored, so some changes will repeat");
                    return Err(Failure::without_checkpoint(fault));
                }
                Err(Failure::with_checkpoint(fault))
            }
        }
    }

    async fn pump(&mut self) -> Result<std::convert::Infallible, End> {
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let mut queued = tokio::select! {
                queued = self.queue.next() => queued?,
                _ = ticks.tick() => {
                    self.upkeep().await?;
                    continue;
                }
            };
            self.status
                .heard_from_source(queued.events.clock_ahead_millis, std::mem::take(&mut queued.events.warnings));
            for event in queued.events.events.drain(..) {
                self.handle(event).await?;
            }
        }
    }

    async fn handle(&mut self, event: Event) -> Result<(), End> {
        if self.goal.ends_before(&event, self.ledger.boundary())? {
            return Err(End::Finished);
        }
        let taken = self.sink.taken();
        let begun =
            || self.transaction.ok_or_else(|| Fault::new(Reason::ErrInternal, "a change came before its begin"));
        match event {
            Event::Begin(id, transaction) => {
                self.ledger.begin(id);
                self.transaction = Some(transaction);
            }
            Event::Rows { first_ordinal, batch } => {
                let (transaction, delivered) = (begun()?, self.ledger.offer(taken, first_ordinal, batch.len() as u64));
                self.deliver(transaction, delivered as usize..batch.len(), |from| Change::Rows(&batch, from)).await?;
            }
            Event::Ddl { ordinal, ddl } => {
                let (transaction, delivered) = (begun()?, self.ledger.offer(taken, ordinal, 1));
                self.deliver(transaction, delivered as usize..1, |_| Change::Ddl(&ddl)).await?;
            }
            Event::Commit(boundary) => {
                self.ledger.commit(taken, boundary);
                (self.transaction, self.under_way) = (None, true);
            }
            Event::Progress(boundary) => {
                self.ledger.progress(taken, boundary);
                self.under_way = true;
            }
            Event::Milestone(boundary) => {
                self.ledger.progress(taken, boundary);
                self.store_now().await?;
            }
            Event::Copied { stamp, batch, after_rows } => {
                self.ledger.offer_copied(taken, batch.len() as u64, after_rows);
                self.deliver(stamp, 0..batch.len(), |from| Change::Rows(&batch, from)).await?;
            }
            Event::Truncate { stamp, ddl } => self.deliver(stamp, 0..1, |_| Change::Ddl(&ddl)).await?,
            Event::End => return Err(End::Finished),
        }
        Ok(())
    }

    /// Writes those changes, which `change` gives from any index on, and waits out a block.
    async fn deliver<'c>(
        &mut self,
        transaction: Transaction,
        indexes: Range<usize>,
        change: impl Fn(usize) -> Change<'c>,
    ) -> Result<(), End> {
        let Range { start: mut next, end: count } = indexes;
        while next < count {
            let taken_before = self.sink.taken();
            let written = self.sink.write(&transaction, change(next)).await;
            let taken = self.sink.taken() - taken_before;
            self.status.count(change(next), taken);
            next += taken as usize;
            match written? {
                Written::All => (self.blocked, self.under_way) = (false, true),
                Written::Blocked(fault) => self.wait_while_blocked(&fault).await?,
            }
        }
        if self.last_tick.elapsed() >= TICK {
            self.upkeep().await?;
        }
        Ok(())
    }

    /// Waits a moment and reads the limits again. The change stays in memory, and the checkpoint right
    /// before it, so neither waiting nor a restart sends an earlier one again.
    async fn wait_while_blocked(&mut self, fault: &Fault) -> Result<(), End> {
        self.blocked = true;
        if self.reach() != self.stored.1 {
            self.store_now().await?;
        }
        self.status.sink_changed(self.sink.status());
        self.status.block(fault);
        self.stop.run_until_cancelled(sleep(RETRY_WHEN_BLOCKED)).await;
        self.upkeep().await
    }

    /// Everything that happens by the clock.
    async fn upkeep(&mut self) -> Result<(), End> {
        if self.stop.is_cancelled() {
            return Err(End::Stopped);
        }
        self.last_tick = Instant::now();
        if let Some(finished) = self.storing.try_join_next() {
            self.note_barrier(finished)?;
        }
        self.ledger.trim(self.sink.acknowledged());

        let stored_reach = &self.stored.1;
        let is_stored = self.reach() == *stored_reach;
        if self.under_way && !self.blocked && (is_stored || *stored_reach != Reach::default()) {
            self.status.streaming();
        }
        if is_stored {
            self.status.caught_up(self.ledger.boundary().time_millis);
        }
        self.send_watermark().await?;

        let period = if is_stored { CHECKPOINT_WHEN_STILL } else { CHECKPOINT_WHEN_MOVED };
        if self.storing.is_empty() && self.last_barrier.elapsed() >= period {
            self.start_barrier();
        }
        if self.blocked || self.last_refresh.elapsed() >= LIMITS_WHEN_RUNNING {
            self.sink.refresh().await?;
            self.last_refresh = Instant::now();
        }
        self.status.sink_changed(self.sink.status());
        Ok(())
    }

    async fn send_watermark(&mut self) -> Result<()> {
        let whole = self.stored.0.position.boundary.clock.commit_ts;
        if whole > *self.watermark {
            self.sink.watermark(whole).await?;
            *self.watermark = whole;
        }
        Ok(())
    }

    /// The checkpoint says so only behind the last watermark, since a finished feed sends nothing more.
    async fn finish(&mut self) -> Result<()> {
        self.store_now().await?;
        self.send_watermark().await?;
        self.stored.0.finished = Some(self.goal.digest.clone());
        self.store_now().await?;
        self.status.sink_changed(self.sink.status());
        Ok(())
    }

    /// Stores the position after the last change that is safely in the sink.
    async fn wind_down(&mut self) -> Result<()> {
        self.sink.settle().await;
        // Its failure is the one that ended the run, or shows again below.
        let _ = self.collect_barrier().await;
        self.status.sink_changed(self.sink.status());
        if self.reach() != self.stored.1 {
            self.start_barrier();
            self.collect_barrier().await?;
        }
        tracing::info!(position = %self.stored.0.position, "the pipeline has stopped");
        Ok(())
    }

    fn reach(&self) -> Reach {
        Reach { changes: self.sink.taken(), moves: self.ledger.moves() }
    }

    async fn store_now(&mut self) -> Result<()> {
        self.collect_barrier().await?;
        self.start_barrier();
        self.collect_barrier().await
    }

    fn start_barrier(&mut self) {
        let reach = self.reach();
        let checkpoint = Checkpoint { position: self.ledger.position_after(reach.changes), ..self.stored.0.clone() };
        let barrier = self.sink.barrier(checkpoint.clone());
        self.storing.spawn(async move { barrier.await.map(|()| (checkpoint, reach)) });
        self.last_barrier = Instant::now();
    }

    async fn collect_barrier(&mut self) -> Result<()> {
        match self.storing.join_next().await {
            Some(finished) => self.note_barrier(finished),
            None => Ok(()),
        }
    }

    fn note_barrier(&mut self, finished: Result<Result<(Checkpoint, Reach)>, tokio::task::JoinError>) -> Result<()> {
        self.stored = finished.map_err(|error| Fault::new(Reason::ErrInternal, error.to_string()))??;
        self.status.stored(&self.stored.0);
        Ok(())
    }
}
