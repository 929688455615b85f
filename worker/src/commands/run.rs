use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use changefeed_model::{Fault, Reason, Result};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::feed::Feed;
use crate::observe::{self, Status};
use crate::ownership::{Expectation, Ownership};
use crate::pipeline::Outcome;
use crate::supervisor::Supervisor;

/// Within the 30 s that Kubernetes gives a pod to stop.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Run {
    /// What `kubectl apply` takes: a Changefeed, and the Secrets that it names
    file: PathBuf,
    /// Which of the file's spec.workers this process is, from 0
    #[arg(long, value_name = "INDEX", default_value_t = 0)]
    worker: u32,
    /// Where to serve /healthz, /readyz, /report and /metrics
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// Stall unless the sink holds the checkpoint with this id, which /report shows
    #[arg(long, value_name = "ID")]
    expect_checkpoint: Option<String>,
    /// The same, with the id in a file. A missing or empty file expects nothing
    #[arg(long, value_name = "FILE", conflicts_with = "expect_checkpoint")]
    expect_checkpoint_file: Option<PathBuf>,
    /// The feed's status as JSON. If the checkpoint is lost, it tells where the gap begins and which requests are handled
    #[arg(long, value_name = "FILE")]
    last_status_file: Option<PathBuf>,
    /// Where to find Secrets that FILE lacks, as DIR/<name>/<key>
    #[arg(long, value_name = "DIR")]
    secrets_dir: Option<PathBuf>,
    /// Keep serving the endpoints once the feed has finished, instead of exiting
    #[arg(long)]
    stay_when_finished: bool,
}

impl Run {
    pub async fn execute(self) -> Result<()> {
        let feed = Feed::load(&self.file, self.secrets_dir)?.for_worker(self.worker)?;
        let cannot_listen = |error| Fault::new(Reason::ErrInternal, format!("cannot listen for signals: {error}"));
        let mut terminate = signal(SignalKind::terminate()).map_err(cannot_listen)?;
        let mut interrupt = signal(SignalKind::interrupt()).map_err(cannot_listen)?;

        let status = Status::default();
        status.warn(feed.settings.warnings.clone());
        status.share(&feed.share, String::new());
        status.trends().note_settings(&feed.settings);
        observe::serve(self.listen, status.clone()).await?;
        tracing::info!(
            namespace = feed.settings.namespace,
            name = feed.settings.name,
            worker = (!feed.share.is_whole()).then_some(self.worker),
            version = env!("CARGO_PKG_VERSION"),
            "starting"
        );

        let stop = CancellationToken::new();
        let ownership = Ownership::new(Expectation {
            identity: feed.identity(),
            id: self.expect_checkpoint,
            file: self.expect_checkpoint_file,
        });
        tokio::spawn(crate::retention::watch(feed.clone(), status.clone()));
        tokio::spawn(crate::distance::watch(feed.clone(), status.clone()));
        if let Some(store) = feed.claim_store() {
            tokio::spawn(crate::claim_store::watch(store, status.clone()));
        }
        let supervisor = Supervisor::new(feed, ownership, self.last_status_file, status.clone(), stop.clone());
        let work = {
            let (status, stop) = (status.clone(), stop.clone());
            async move {
                if supervisor.run().await? == Outcome::Finished {
                    status.finished();
                    if self.stay_when_finished {
                        stop.cancelled().await;
                    }
                }
                Ok(())
            }
        };
        // On a task of its own, so that a busy pipeline does not keep it from seeing the signal.
        let give_up = tokio::spawn(async move {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            status.stopping();
            stop.cancel();
            tokio::select! {
                _ = interrupt.recv() => {}
                () = tokio::time::sleep(DRAIN_TIMEOUT) => {}
            }
        });
        tokio::select! {
            result = work => result,
            _ = give_up => Err(Fault::new(Reason::ErrSinkUnavailable, "stopped before the last checkpoint was stored")
                .with_remedy("Nothing is lost: the next start sends the last changes again.")),
        }
    }
}
