//! Reads the other workers' records for as long as a run lasts, on a task of its own.

use std::sync::Arc;
use std::time::Duration;

use changefeed_model::{Checkpoint, Destination};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use super::Company;
use crate::observe::Status;

/// Between two readings, while the pipeline waits for one.
const HURRIED: Duration = Duration::from_millis(40);
/// A wait that has lasted this long is no ordinary meeting, and readings may cost money.
const HURRY_FOR: Duration = Duration::from_secs(3);
/// The worker's own use of the sink tells of shorter trouble.
const WARN_AFTER: Duration = Duration::from_secs(15);

pub struct Peers {
    company: watch::Receiver<Arc<Company>>,
    hurry: Arc<Notify>,
    /// Dropping it ends the readings.
    _reader: JoinSet<()>,
}

/// Each worker reads every slot, so a larger feed reads less often.
pub(super) fn period(workers: u32) -> Duration {
    (Duration::from_millis(125) * workers).max(Duration::from_millis(500))
}

impl Peers {
    /// `None` for a feed of one worker. `goal` is the digest of where the feed ends.
    pub fn watch(destination: &dyn Destination, own: &Checkpoint, goal: String, status: &Status) -> Option<Self> {
        let workers = Some(own.seat.share.layout.workers).filter(|workers| *workers > 1)?;
        let (place, status, unknown) =
            (destination.slot(own.seat.share.index), status.clone(), Company::new(own, goal));
        let (sender, company) = watch::channel(Arc::new(unknown.with(Vec::new())));
        let (hurry, mut reader) = (Arc::new(Notify::new()), JoinSet::new());
        let hurried = hurry.clone();
        reader.spawn(async move {
            let mut last_read = Instant::now();
            loop {
                match place.records(workers).await {
                    Ok(records) => {
                        sender.send_replace(Arc::new(unknown.with(records)));
                        status.peers(Vec::new());
                        last_read = Instant::now();
                    }
                    Err(fault) if last_read.elapsed() >= WARN_AFTER => status.peers(vec![format!(
                        "The other workers' checkpoints cannot be read, so watermarks and shared DDL wait: {}",
                        fault.message
                    )]),
                    Err(_) => {}
                }
                sleep(HURRIED).await;
                let _ = timeout(period(workers), hurried.notified()).await;
            }
        });
        Some(Self { company, hurry, _reader: reader })
    }

    /// As of the last reading that worked.
    pub fn company(&self) -> Arc<Company> {
        self.company.borrow().clone()
    }

    /// Waits for the next reading, for a pipeline that has `waited` so long already. Safe to cancel.
    pub async fn news(&mut self, waited: Duration) {
        if waited < HURRY_FOR {
            self.hurry.notify_one();
        }
        if self.company.changed().await.is_err() {
            std::future::pending::<()>().await;
        }
    }
}
