//! Notices a changed Secret under a running feed.
//!
//! New credentials are tried on a client of their own first, so a Secret that changes before the brokers do, or by
//! mistake, costs a warning and does not stop a feed whose connections still work.

use std::sync::Arc;
use std::time::Duration;

use changefeed_model::{Fault, Reason, Result};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::{Connector, Session};

const LOOK_INTERVAL: Duration = Duration::from_secs(2);
/// Each is a failed login in the brokers' logs.
const RETRY_INTERVAL: Duration = Duration::from_secs(10);

pub struct Rotation {
    /// Whether there are new credentials that work, or else why they do not.
    finding: watch::Receiver<Result<bool>>,
    /// Ends the watch when dropped.
    _task: JoinSet<()>,
}

impl Rotation {
    /// `rehearse` does what the feed must be allowed, with a connector that has the new credentials.
    pub fn watch<F>(
        connector: &Connector,
        session: &Arc<Session>,
        rehearse: impl Fn(Connector) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<()>> + Send,
    {
        let (connector, session) = (connector.clone(), session.clone());
        let ((tell, finding), mut task) = (watch::channel(Ok(false)), JoinSet::new());
        if connector.cluster.credentials.secrets().next().is_some() {
            task.spawn(async move {
                loop {
                    let pause = if tell.borrow().is_ok() { LOOK_INTERVAL } else { RETRY_INTERVAL };
                    tokio::time::sleep(pause).await;
                    drop(tell.send_replace(try_anew(&connector, &session, &rehearse).await));
                }
            });
        }
        Self { finding, _task: task }
    }

    /// Ends the run once there are new credentials that work. The next run has them.
    pub fn ensure_none(&self) -> Result<()> {
        match *self.finding.borrow() {
            Ok(true) => Err(Fault::new(Reason::Starting, "connecting to Kafka again, since its Secret has changed")),
            _ => Ok(()),
        }
    }

    pub fn warning(&self) -> Option<String> {
        let fault = self.finding.borrow().clone().err()?;
        Some(format!("Kafka's Secret has changed, and the feed keeps its earlier credentials for now: {fault}"))
    }
}

async fn try_anew<F>(connector: &Connector, running: &Session, rehearse: impl Fn(Connector) -> F) -> Result<bool>
where
    F: Future<Output = Result<()>>,
{
    let trial = connector.apart();
    let session = trial.session()?;
    if session.access == running.access {
        return Ok(false);
    }
    session.access.may_follow(&running.access)?;
    session.guard(rehearse(trial)).await.map(|()| true)
}
