//! Stores checkpoints, and sends the watermarks that they allow.
//!
//! A watermark follows the checkpoint that covers it, so no restart can send an unseen change below it. With
//! several workers it follows the checkpoints of all.

use std::time::Duration;

use changefeed_model::meters::METERS;
use changefeed_model::{Checkpoint, Encoder, Fault, Messages, Reason, Result, Upcoming, tripwire, unix_millis};
use tokio::task::JoinError;
use tokio::time::Instant;

use super::pieces::Pieces;
use super::{Barrier, Pipeline, Reach};

pub(super) const CHECKPOINT_WHEN_MOVED: Duration = Duration::from_secs(1);
/// Tells a worker on standby that this one lives, and this one that it has been superseded.
pub(super) const CHECKPOINT_WHEN_STILL: Duration = Duration::from_secs(5);
/// Each goes to every partition, and an atomic sink stores checkpoints more often than this.
const WATERMARK_PERIOD: Duration = Duration::from_millis(750);

impl Pipeline<'_> {
    pub(super) fn reach(&self) -> Reach {
        Reach { changes: self.sink.taken(), moves: self.ledger.moves() }
    }

    pub(super) fn gathers(&self) -> bool {
        self.pacing.flush_interval.is_some()
    }

    pub(super) fn may_store(&self) -> bool {
        self.pieces.as_ref().is_none_or(|pieces| pieces.may_commit(self.sink.taken()))
    }

    pub(super) fn is_store_due(&self) -> bool {
        let reach = self.reach();
        let usual = match self.pacing.flush_interval {
            Some(interval) => self.gathering_period(interval),
            None if reach == self.stored.reach => CHECKPOINT_WHEN_STILL,
            None => CHECKPOINT_WHEN_MOVED,
        };
        let period = self.pieces.as_ref().and_then(|pieces| pieces.period(reach.changes)).unwrap_or(usual);
        self.storing.is_empty() && self.may_store() && self.last_barrier.elapsed() >= period
    }

    pub(super) async fn store_if_due(&mut self) -> Result<()> {
        let is_silent = self.last_sign_of_life.elapsed() >= CHECKPOINT_WHEN_STILL;
        if is_silent && (!self.may_store() || (self.gathers() && !self.is_store_due())) {
            self.keep_alive().await?;
        }
        match (self.is_store_due(), &self.pieces) {
            (false, _) => Ok(()),
            (true, None) => self.start_barrier().await,
            (true, Some(_)) => {
                self.store_now().await?;
                // An atomic sink takes in new limits only between transactions.
                self.sink.refresh(false).await
            }
        }
    }

    /// Only if `may_store`.
    pub(super) async fn store_now(&mut self) -> Result<()> {
        self.collect_barrier().await?;
        self.start_barrier().await?;
        self.collect_barrier().await
    }

    /// Takes back what may not be stored. The next run commits what came before it, before it begins it again.
    pub(super) async fn roll_back(&mut self) -> Result<()> {
        self.carried.commit_before = self.ledger.transaction().cloned();
        self.carried.rolled_back_bytes = self.pieces.as_mut().map_or(0, Pieces::note_roll_back);
        self.watermark = self.carried.watermark;
        self.sink.roll_back().await
    }

    async fn start_barrier(&mut self) -> Result<()> {
        assert!(self.may_store(), "a barrier must not fall inside a piece");
        self.sink.flush().await?;
        let (reach, began) = (self.reach(), Instant::now());
        let mut checkpoint =
            Checkpoint { position: self.ledger.position_after(reach.changes), ..self.stored.checkpoint.clone() };
        self.book.enter(&mut checkpoint, reach.changes);
        let storing = self.sink.barrier(checkpoint.clone()).await?;
        let timed = move |(): &()| METERS.checkpoint_micros.observe_time(began.elapsed());
        self.storing.spawn(async move { storing.await.inspect(timed).map(|()| Barrier { checkpoint, reach }) });
        (self.last_barrier, self.last_sign_of_life) = (Instant::now(), Instant::now());
        if let Some(pieces) = &mut self.pieces {
            pieces.note_commit(reach.changes, began.elapsed());
            self.carried.watermark = self.watermark;
        }
        Ok(())
    }

    pub(super) async fn collect_barrier(&mut self) -> Result<()> {
        if self.gathers() && !self.is_settled {
            return self.attend_barrier().await;
        }
        match self.storing.join_next().await {
            Some(finished) => self.note_barrier(finished),
            None => Ok(()),
        }
    }

    pub(super) fn note_barrier(&mut self, finished: Result<Result<Barrier>, JoinError>) -> Result<()> {
        self.stored = finished.map_err(|error| Fault::new(Reason::ErrInternal, error.to_string()))??;
        tripwire::pass(tripwire::Step::Stored);
        self.status.stored(&self.stored.checkpoint);
        self.book.trim(&self.stored.checkpoint, self.stored.reach.changes);
        Ok(())
    }

    pub(super) async fn send_watermark_if_due(&mut self) -> Result<()> {
        let is_due = self.last_watermark.is_none_or(|sent| sent.elapsed() >= WATERMARK_PERIOD);
        if is_due { self.send_watermark().await } else { Ok(()) }
    }

    pub(super) async fn send_watermark(&mut self) -> Result<()> {
        let whole = self.stored.checkpoint.position.boundary.clock.commit_ts.min(self.others_watermark());
        // One that cannot be written yet must stay due, since an idle source brings no other.
        let schemas = self.encoding.encoder().schemas(Upcoming::Notices)?;
        if whole > self.watermark && schemas.iter().all(|schema| schema.id.get().is_some()) {
            self.notify(|encoder, now, out| encoder.watermark(whole, now, out)).await?;
            (self.watermark, self.last_watermark) = (whole, Some(Instant::now()));
            if self.pieces.is_none() {
                self.carried.watermark = whole;
            }
        }
        Ok(())
    }

    pub(super) async fn notify(&mut self, write: impl FnOnce(&mut dyn Encoder, u64, &mut Messages)) -> Result<()> {
        let mut messages = Messages::default();
        messages.add_change(|out| {
            write(self.encoding.encoder(), unix_millis(), out);
            Result::<()>::Ok(())
        })?;
        if let Some(pieces) = self.pieces.as_mut().filter(|_| messages.iter().len() > 0) {
            pieces.note_notice();
        }
        self.sink.notify(&messages).await
    }
}
