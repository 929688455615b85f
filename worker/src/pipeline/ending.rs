//! How a run ends: whatever the cause, with the checkpoint right behind the last change that consumers get.

use std::time::Duration;

use changefeed_model::meters::METERS;
use changefeed_model::{Fault, Reason, Result};
use tokio::time::timeout;

use super::Pipeline;
use super::pieces::Pieces;

const FAREWELL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Stopped,
    Finished,
}

/// How a run ends that has not failed.
pub enum Ended {
    ForGood(Outcome),
    ToStartAgain,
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
pub(super) enum End {
    Stopped,
    Finished,
    /// The sink has rolled back changes that only a new run can read again.
    RolledBack,
    /// What is encoded ahead does not hold after a skip.
    StartAgain,
    /// Worker 0 is to gather the checkpoints.
    Dismissed,
    Failed(Fault),
}

impl From<Fault> for End {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault)
    }
}

impl Pipeline<'_> {
    /// Runs until stopped or finished, or until an error.
    pub async fn run(mut self) -> Result<Ended, Failure> {
        let Err(end) = METERS.send.busy_with(Box::pin(self.pump())).await;
        self.encoding.close();
        self.status.goes_on();
        self.status.warn(self.encoding.encoder().warnings());
        let ended = match end {
            End::Stopped => self.wind_down().await.map(|()| Ended::ForGood(Outcome::Stopped)),
            End::Finished => self.finish().await.map(|()| Ended::ForGood(Outcome::Finished)),
            End::RolledBack | End::StartAgain => self.wind_down().await.map(|()| Ended::ToStartAgain),
            End::Dismissed => self.give_way().await.map(|()| Ended::ToStartAgain),
            End::Failed(fault) if fault.reason == Reason::Superseded => Err(fault),
            End::Failed(fault) if self.sink.asks_for_new_run() => Err(fault),
            End::Failed(fault) => {
                self.status.fail(&fault);
                match self.wind_down().await {
                    Ok(()) => return Err(Failure::with_checkpoint(fault)),
                    Err(also) => tracing::warn!(error = %also, "the last checkpoint was not stored"),
                }
                Err(fault)
            }
        };
        match ended {
            Err(fault) if self.sink.asks_for_new_run() && !self.stop.is_cancelled() => {
                tracing::info!("going back to the checkpoint: {}", fault.message);
                Ok(Ended::ToStartAgain)
            }
            ended => ended.map_err(Failure::without_checkpoint),
        }
    }

    /// The checkpoint says so only behind the last watermark, since a finished feed sends nothing more.
    async fn finish(&mut self) -> Result<()> {
        self.book.finish();
        self.store_now().await?;
        self.send_watermark().await?;
        (self.stored.checkpoint.finished, self.stored.checkpoint.at_rest) = (Some(self.goal.digest.clone()), true);
        self.store_now().await?;
        self.status.sink_changed(self.sink.status());
        Ok(())
    }

    /// Worker 0 waits a moment for a checkpoint that is at rest.
    async fn give_way(&mut self) -> Result<()> {
        self.wind_down().await?;
        self.store_now().await
    }

    /// Stores the position after the last change that is safely in the sink.
    async fn wind_down(&mut self) -> Result<()> {
        let taken = self.sink.taken();
        self.sink.settle().await;
        self.is_settled = true;
        // Its failure is the one that ended the run, or shows again below.
        let collected = self.collect_barrier().await;
        if self.gathers() && self.sink.taken() < taken {
            // The ledger has kept no earlier position, and the stored one holds.
            self.status.sink_changed(self.sink.status());
            collected.and(self.sink.flush().await)?;
            return Err(Fault::new(Reason::ErrSinkUnavailable, "the sink has not stored the last changes")
                .with_remedy("Nothing is lost: the next start sends them again."));
        }
        if !self.may_store() {
            self.roll_back().await?;
        }
        self.status.sink_changed(self.sink.status());
        self.stored.checkpoint.at_rest = true;
        let has_news =
            |run: &Self| run.reach() != run.stored.reach || run.pieces.as_ref().is_some_and(Pieces::has_notices);
        if has_news(self) || self.has_verdicts() {
            self.store_now().await?;
        } else if self.stop.is_cancelled() {
            // This one only spares the successor a wait.
            let _ = timeout(FAREWELL, self.store_now()).await;
        }
        // The runs of a stalled feed may all end before their first commit is due.
        if self.pieces.is_some() && !self.stop.is_cancelled() {
            self.send_watermark().await?;
            if has_news(self) {
                self.store_now().await?;
            }
        }
        tracing::info!(position = %self.stored.checkpoint.position, "the pipeline has stopped");
        Ok(())
    }
}
