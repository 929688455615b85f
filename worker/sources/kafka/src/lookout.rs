//! Asks the brokers about the topic while it is read.
//!
//! A consumer retries in silence, so to it an outage, a refusal and a deleted topic all look like an idle one. Nor does
//! it tell of new partitions.
//!
//! Why no watermark passes rows in a partition that is not being read: a look asks first where the partitions end, and
//! then which there are. A writer knew no other partition when it sent what lies before those ends, and a watermark
//! counts only once it does.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use changefeed_crds::reason::Retry;
use changefeed_model::{Fault, Reason, Result, Share};
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::cursor::KafkaCursor;
use crate::topic::{Link, MAX_SILENCE};

const LOOK_INTERVAL: Duration = Duration::from_secs(2);
/// Between two looks, however urgent.
const REST: Duration = Duration::from_millis(20);

pub(crate) struct Lookout {
    sights: mpsc::Receiver<Result<Sight>>,
    urgency: Arc<Notify>,
    /// Ends the watch when dropped.
    _task: JoinSet<()>,
}

pub(crate) struct Sight {
    /// All of the share's.
    pub(crate) partitions: Vec<i32>,
    /// Those of the partitions that were known before.
    pub(crate) ends: BTreeMap<i32, i64>,
}

impl Lookout {
    /// `known` are the partitions that are being read.
    pub(crate) fn start(link: Link, cursor: KafkaCursor, share: Share, mut known: Vec<i32>) -> Self {
        let ((tell, sights), urgency, mut task) = (mpsc::channel(1), Arc::new(Notify::new()), JoinSet::new());
        let urged = urgency.clone();
        task.spawn(async move {
            let (started, mut unanswered_since) = (Instant::now(), None);
            loop {
                let _ = timeout(LOOK_INTERVAL, urged.notified()).await;
                let began = Instant::now();
                match look(&link, &cursor, &share, &known).await {
                    Ok(sight) => {
                        // A later refusal may be the consumer's, of which a look says nothing.
                        link.session.note_success(started);
                        (known, unanswered_since) = (sight.partitions.clone(), None);
                        let _ = tell.send(Ok(sight)).await;
                    }
                    Err(fault)
                        if fault.reason.retry() == Retry::Automatic
                            && unanswered_since.get_or_insert(began).elapsed() < MAX_SILENCE => {}
                    Err(fault) => return drop(tell.send(Err(fault)).await),
                }
                sleep(REST).await;
            }
        });
        Self { sights, urgency, _task: task }
    }

    /// Has it look again soon.
    pub(crate) fn hurry(&self) {
        self.urgency.notify_one();
    }

    /// Safe to cancel.
    pub(crate) async fn next(&mut self) -> Result<Sight> {
        self.sights.recv().await.unwrap_or_else(|| Err(Fault::new(Reason::ErrInternal, "the topic's lookout panicked")))
    }
}

async fn look(link: &Link, cursor: &KafkaCursor, share: &Share, known: &[i32]) -> Result<Sight> {
    // The shape says best why there are no ends.
    let (ends, shape) = (link.ends(known).await, link.shape().await?);
    link.check_identity(cursor, &shape)?;
    Ok(Sight { partitions: link.partitions(&shape, share), ends: ends? })
}
