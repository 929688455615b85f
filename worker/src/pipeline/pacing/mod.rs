//! The barriers that a sink's `Pacing` asks for, and the signs of life between them.
//!
//! Why no replay of rows crosses an isolated statement: it is written only once a stored checkpoint covers every change
//! before it, and the next change only once one covers the statement. Its transaction's commit is stored at once too,
//! since a position inside a transaction means nothing to another server.

#[cfg(test)]
mod tests;

use std::time::Duration;

use changefeed_model::Result;
use futures::future::BoxFuture;
use tokio::time::{Instant, timeout, timeout_at};

use super::barriers::{CHECKPOINT_WHEN_MOVED, CHECKPOINT_WHEN_STILL};
use super::{End, Pipeline, TICK};

/// A barrier that takes longer than this, and than `flush_interval`, makes the feed unready in spite of signs of life.
const SLOW_BARRIER: Duration = Duration::from_secs(30);

/// Where a run is in relation to the last statement that it has isolated.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Isolation {
    #[default]
    Clear,
    /// The statement is the last change taken.
    RightBehind,
    /// Rows have followed it, and its transaction goes on.
    InItsTransaction,
}

impl Pipeline<'_> {
    /// How long after the last barrier the next is due, for a sink that gathers changes for `interval`.
    pub(super) fn gathering_period(&self, interval: Duration) -> Duration {
        let (reach, stored) = (self.reach(), self.stored.reach);
        if reach == stored {
            CHECKPOINT_WHEN_STILL
        } else if !self.status.is_streaming() {
            // A run is ready only once it has stored some progress.
            interval.min(CHECKPOINT_WHEN_MOVED)
        } else if reach.changes == stored.changes {
            interval.clamp(CHECKPOINT_WHEN_MOVED, CHECKPOINT_WHEN_STILL)
        } else {
            interval
        }
    }

    /// Shows life while the barrier under way takes long.
    pub(super) async fn attend_barrier(&mut self) -> Result<()> {
        loop {
            match timeout_at(self.last_sign_of_life + CHECKPOINT_WHEN_STILL, self.storing.join_next()).await {
                Ok(finished) => return finished.map_or(Ok(()), |finished| self.note_barrier(finished)),
                Err(_) => {
                    self.keep_alive().await?;
                    self.status.waits_for_sink();
                    self.status.sink_changed(self.sink.status());
                }
            }
        }
    }

    /// A sink that is slower than the source has not failed, so this is no trouble by itself.
    pub(super) async fn wait_for_room(&mut self, mut room: BoxFuture<'static, ()>) -> Result<(), End> {
        loop {
            let has_room = timeout(TICK, &mut room).await.is_ok();
            self.status.waits_for_sink();
            self.upkeep_if_due().await?;
            if has_room {
                return Ok(());
            }
        }
    }

    /// Also finds out whether this worker has been superseded.
    pub(super) async fn keep_alive(&mut self) -> Result<()> {
        self.sink.keep_alive(self.stored.checkpoint.clone()).await?;
        let silence = std::mem::replace(&mut self.last_sign_of_life, Instant::now()).elapsed();
        self.pieces.iter_mut().for_each(|pieces| pieces.age(silence));
        let patience = SLOW_BARRIER.max(self.pacing.flush_interval.unwrap_or_default());
        if self.storing.is_empty() || self.last_barrier.elapsed() < patience {
            self.status.sink_answered();
        }
        Ok(())
    }

    /// Call it before an isolated statement, and before the rows right behind one.
    pub(super) async fn isolate(&mut self, then: Isolation) -> Result<()> {
        self.collect_barrier().await?;
        if self.sink.taken() != self.stored.reach.changes {
            self.cut_for_isolation();
            self.store_now().await?;
        }
        self.isolation = then;
        Ok(())
    }

    /// An isolated statement cannot be taken back, so a piece ends on either side of it.
    pub(super) fn cut_for_isolation(&mut self) {
        if let Some(pieces) = self.pieces.as_mut().filter(|_| self.pacing.isolates_ddl) {
            pieces.cut(self.sink.taken());
        }
    }
}
