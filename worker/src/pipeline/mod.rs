//! One run from source to sink. It alone moves the checkpoint.
//!
//! Why nothing is lost: changes reach the sink in log order, and the ledger knows the position after each.
//! A checkpoint is only ever the position after the changes that the sink has taken, handed over as a
//! barrier behind them. However the run ends, the sink first forgets what it could not store, and one
//! last checkpoint marks the rest. So a stop repeats nothing, and a crash about a second's worth,
//! or a `flush_interval`'s. With an atomic sink a crash repeats nothing either: see `pieces`.

mod barriers;
mod company;
mod delivery;
mod encoding;
mod ending;
mod goal;
mod job;
mod ledger;
mod pacing;
mod pieces;
mod plan;
mod queue;
mod skip;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use changefeed_model::{
    Change, Checkpoint, ClaimStore, Encoder, Pacing, Registry, Result, Sink, Source, TransactionId, Tso, tripwire,
};
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval};
use tokio_util::sync::CancellationToken;

use self::company::Attendance;
use self::encoding::Encoding;
use self::ending::End;
pub use self::ending::{Ended, Failure, Outcome};
pub use self::goal::Goal;
use self::job::{Job, Note, Step};
use self::ledger::Ledger;
use self::pacing::Isolation;
use self::pieces::Pieces;
pub use self::skip::Skips;
use self::skip::{Book, Condemned, FailedChange};
use crate::observe::Status;
use crate::shares::Peers;

const TICK: Duration = Duration::from_millis(200);
/// After a pause this long the process may have been frozen and succeeded, so it sends no more before the sink has
/// confirmed its epoch.
const SUSPICIOUS_PAUSE: Duration = Duration::from_secs(2);

pub struct Stages {
    pub source: Box<dyn Source>,
    pub encoder: Box<dyn Encoder>,
    pub sink: Box<dyn Sink>,
    pub registry: Option<Arc<dyn Registry>>,
    pub claims: Option<Arc<dyn ClaimStore>>,
    /// `None` for a feed of one worker.
    pub peers: Option<Peers>,
}

/// What one run leaves for the next in the same process.
#[derive(Default)]
pub struct Carried {
    /// The last one that consumers got, so that a stalled feed does not repeat it at each try.
    watermark: Tso,
    /// The transaction that was rolled back.
    commit_before: Option<TransactionId>,
    /// The size of what was, until the supervisor takes it.
    pub rolled_back_bytes: usize,
    condemned: Vec<Condemned>,
}

pub struct Pipeline<'a> {
    encoding: Encoding,
    sink: Box<dyn Sink>,
    registry: Option<Arc<dyn Registry>>,
    claims: Option<Arc<dyn ClaimStore>>,
    peers: Option<Peers>,
    attendance: Option<Attendance>,
    ledger: Ledger,
    book: Book,
    goal: Goal,
    status: &'a Status,
    stop: &'a CancellationToken,
    carried: &'a mut Carried,
    pacing: Pacing,
    isolation: Isolation,
    /// Only for an atomic sink.
    pieces: Option<Pieces>,
    /// The last one sent, which an atomic sink may still take back.
    watermark: Tso,
    last_watermark: Option<Instant>,
    stored: Barrier,
    /// The one under way, if any.
    storing: JoinSet<Result<Barrier>>,
    blocked: bool,
    /// The source has shown that the feed can get past where it started, or has caught up.
    under_way: bool,
    /// The run is ending, and the sink takes only a last barrier.
    is_settled: bool,
    /// All is delivered, and the other workers have come as far or have finished.
    is_finishing: bool,
    last_tick: Instant,
    last_barrier: Instant,
    last_sign_of_life: Instant,
}

struct Barrier {
    checkpoint: Checkpoint,
    /// How far this run had come with it.
    reach: Reach,
}

/// Equal reaches mean the same place in the log.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Reach {
    changes: u64,
    moves: u64,
}

impl<'a> Pipeline<'a> {
    /// `checkpoint` is stored already, and `source` starts at its boundary.
    pub fn new(
        Stages { source, encoder, sink, registry, claims, peers }: Stages,
        checkpoint: Checkpoint,
        goal: Goal,
        skips: Skips,
        status: &'a Status,
        stop: &'a CancellationToken,
        carried: &'a mut Carried,
    ) -> Self {
        let (now, book) = (Instant::now(), Book::new(skips, &checkpoint));
        let source = book.sift(source, &checkpoint, &carried.condemned);
        Self {
            encoding: Encoding::start(source, encoder, checkpoint.position.partial.clone()),
            pacing: sink.pacing(),
            isolation: Isolation::Clear,
            pieces: sink.is_atomic().then(|| Pieces::new(sink.pacing())),
            sink,
            registry,
            claims,
            peers,
            attendance: None,
            ledger: Ledger::new(checkpoint.position.clone()),
            book,
            goal,
            status,
            stop,
            watermark: carried.watermark,
            last_watermark: None,
            carried,
            stored: Barrier { checkpoint, reach: Reach::default() },
            storing: JoinSet::new(),
            blocked: false,
            under_way: false,
            is_settled: false,
            is_finishing: false,
            last_tick: now,
            last_barrier: now,
            last_sign_of_life: now,
        }
    }

    async fn pump(&mut self) -> Result<std::convert::Infallible, End> {
        if self.stored.checkpoint.finished.is_some() {
            Box::pin(self.come_to_end()).await?;
        }
        let mut ticks = interval(self.pacing.flush_interval.map_or(TICK, |period| (period / 4).clamp(TICK / 10, TICK)));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let mut job = tokio::select! {
                job = self.encoding.next() => job?,
                _ = ticks.tick() => {
                    self.upkeep().await?;
                    continue;
                }
            };
            self.upkeep_if_due().await?;
            while let Some(step) = job.next_step() {
                self.take(step, &job).await?;
                if self.pieces.is_some() {
                    self.check_not_rolled_back()?;
                    if self.is_store_due() {
                        Box::pin(self.store_if_due()).await?;
                    }
                }
            }
            let had_rows = job.rows.change_count() > 0;
            self.encoding.give_back(job);
            self.sink.flush().await?;
            if had_rows {
                tripwire::pass(tripwire::Step::Sent);
            }
            self.upkeep_if_due().await?;
        }
    }

    async fn take(&mut self, step: Step, job: &Job) -> Result<(), End> {
        match step {
            Step::Note(note) => self.note(note).await,
            Step::Ddl { ddl, .. } if self.only_follows() => Ok(self.sink.follow(&ddl).await?),
            Step::Failed(failed) if self.only_follows() && matches!(failed.change, FailedChange::Ddl(_)) => {
                self.fall_out_of_step();
                Ok(())
            }
            Step::Failed(failed) => Box::pin(self.meet(*failed)).await,
            Step::Marker { transaction, at } => {
                self.deliver(Change::Marker, &transaction, &job.others, at, None).await?;
                self.ledger.note_marker();
                Ok(())
            }
            Step::Ddl { transaction, ddl, at } => {
                if self.pacing.isolates_ddl {
                    Box::pin(self.isolate(Isolation::RightBehind)).await?;
                }
                self.deliver(Change::Ddl(&ddl), &transaction, &job.others, at, None).await?;
                self.cut_for_isolation();
                Ok(())
            }
            Step::Rows(rows) => {
                if self.isolation == Isolation::RightBehind {
                    Box::pin(self.isolate(Isolation::InItsTransaction)).await?;
                }
                self.deliver(rows.change(), &rows.transaction, &job.rows, rows.at, Some(&rows)).await?;
                self.pieces.iter_mut().for_each(|pieces| pieces.weigh(&job.rows, rows.at..rows.at + rows.range.len()));
                Ok(())
            }
        }
    }

    /// Call it whenever something that the run waited for has gone through.
    fn check_not_rolled_back(&self) -> Result<(), End> {
        if self.pieces.as_ref().is_some_and(Pieces::is_rolled_back) { Err(End::RolledBack) } else { Ok(()) }
    }

    async fn note(&mut self, note: Note) -> Result<(), End> {
        if self.goal.ends_before(&note, self.ledger.boundary())? {
            return Box::pin(self.come_to_end()).await;
        }
        let taken = self.sink.taken();
        let concerns_skips = !self.book.is_idle() && self.show_to_book(&note);
        match note {
            Note::Heard { clock_ahead_millis, warnings } => self.status.heard_from_source(clock_ahead_millis, warnings),
            Note::Begin(id, _) => {
                if self.carried.commit_before.take_if(|rolled_back| *rolled_back == id).is_some() {
                    Box::pin(self.store_now()).await?;
                }
                self.pieces.iter_mut().for_each(|pieces| pieces.begin_transaction(taken));
                self.ledger.begin(id);
            }
            Note::Offer { first_ordinal, count } => self.ledger.offer(taken, first_ordinal, count),
            Note::OfferCopied { count, after_rows } => self.ledger.offer_copied(taken, count, after_rows),
            Note::Commit(boundary) => {
                self.ledger.commit(taken, boundary);
                self.pieces.iter_mut().for_each(Pieces::end_transaction);
                self.under_way = true;
                let was_isolated = std::mem::take(&mut self.isolation) != Isolation::Clear;
                if let Some(attendance) = self.attendance.take() {
                    Box::pin(self.leave_meeting(attendance)).await?;
                } else if was_isolated {
                    Box::pin(self.store_now()).await?;
                }
            }
            Note::Progress(boundary) => {
                self.ledger.progress(taken, boundary);
                self.under_way = true;
            }
            Note::Milestone(boundary) => {
                self.ledger.progress(taken, boundary);
                self.store_now().await?;
                self.isolation = Isolation::Clear;
            }
            Note::Meeting(meeting) => Box::pin(self.attend_meeting(&meeting)).await?,
            Note::Register(schemas) => Box::pin(self.register(schemas)).await?,
            Note::Release(room) => drop(room),
            // A table whose copy is under way may yet be renamed into this share. The source gives its end again.
            Note::End if self.company().is_some_and(|company| !company.has_copied(self.ledger.boundary())) => {}
            Note::End => return Box::pin(self.come_to_end()).await,
            Note::Fail(fault) => return Err(fault.into()),
        }
        if concerns_skips { Box::pin(self.settle_skips()).await } else { Ok(()) }
    }

    async fn upkeep_if_due(&mut self) -> Result<(), End> {
        if self.last_tick.elapsed() >= TICK { self.upkeep().await } else { Ok(()) }
    }

    /// Everything that happens by the clock.
    async fn upkeep(&mut self) -> Result<(), End> {
        if self.stop.is_cancelled() {
            return Err(End::Stopped);
        }
        if self.company().is_some_and(|company| company.is_dismissed()) {
            return Err(End::Dismissed);
        }
        if self.pieces.is_none() && self.last_tick.elapsed() >= SUSPICIOUS_PAUSE {
            // A slow upload is such a pause too, and a barrier after each would only make more of them.
            if self.gathers() { self.keep_alive().await? } else { self.store_now().await? }
        }
        self.last_tick = Instant::now();
        if let Some(finished) = self.storing.try_join_next() {
            self.note_barrier(finished)?;
        }
        // Minutes of positions would fill the memory, and a sink that gathers never goes back to one of them.
        self.ledger.trim(if self.gathers() { self.sink.taken() } else { self.sink.acknowledged() });

        let stored_reach = &self.stored.reach;
        let is_stored = self.reach() == *stored_reach;
        if self.under_way && !self.blocked && (is_stored || *stored_reach != Reach::default()) {
            self.status.streaming();
        }
        if is_stored {
            self.status.caught_up(self.ledger.boundary().time_millis);
        }
        self.send_watermark_if_due().await?;
        if self.under_way && !self.blocked {
            self.notify(|encoder, now, out| encoder.heartbeat(now, out)).await?;
        }
        self.store_if_due().await?;
        self.sink.refresh(self.blocked).await?;
        self.status.warn(self.encoding.encoder().warnings());
        self.status.sink_changed(self.sink.status());
        Ok(())
    }
}
