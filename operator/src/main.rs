//! The controller for `Changefeed` resources.
//!
//! ```text
//! Changefeed --owns--> ConfigMap, Deployment --> worker pod --/report--> Changefeed's status
//! ```
//!
//! [`decide`] turns what is observed into what is wanted, without I/O. [`control`] observes, and carries it out.

mod config;
mod control;
mod decide;
mod metrics;
mod server;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::{error, info};
use tracing_subscriber::EnvFilter;

use config::Arguments;
use server::Probes;

/// How long work in progress may go on after SIGTERM. Cutting it short is safe, as every step can be repeated.
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(5);

#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info"));
    let logs = tracing_subscriber::fmt().json().flatten_event(true).with_current_span(false).with_span_list(false);
    logs.with_env_filter(filter).with_writer(std::io::stderr).init();

    match run(arguments).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            error!("{cause:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let client = kube::Client::try_default()
        .await
        .context("cannot find a cluster; run in a pod, or point KUBECONFIG at a kubeconfig")?;
    let listener = server::bind(arguments.listen).await?;
    info!(version = env!("CARGO_PKG_VERSION"), listen = %listener.local_addr()?, "starting");

    let probes = Arc::new(Probes::default());
    let stop = CancellationToken::new();
    let mut controller = std::pin::pin!(control::run(client, arguments.config, probes.clone(), stop.clone()));
    tokio::select! {
        outcome = &mut controller => return outcome,
        outcome = server::serve(listener, probes) => return outcome,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    info!("stopping; workers keep running");
    stop.cancel();
    tokio::time::timeout(SHUTDOWN_LIMIT, controller).await.unwrap_or(Ok(()))
}
