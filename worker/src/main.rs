//! `changefeed-worker`: runs one feed.
//!
//! `commands` parse and wire, `supervisor` keeps a `pipeline` running under the right `ownership`, `shares` spreads
//! the feed over several workers, and `observe` tells the outside how it goes.

mod backoff;
mod claim_store;
mod commands;
mod distance;
mod feed;
mod observe;
mod ownership;
mod pipeline;
mod requests;
mod retention;
mod secrets;
mod shares;
mod supervisor;
mod transformed;

use std::process::ExitCode;

use changefeed_model::Reason;
use clap::Parser;

/// Rows are made on one thread and freed on another, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// One thread reads the log and one feeds the sink, and those two cannot keep more than this busy.
const MAX_THREADS: usize = 8;

/// Moves a database's changes to a sink, as a Changefeed resource describes.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Runs the feed until SIGTERM or Ctrl-C
    Run(commands::Run),
    /// Tests the server, its tables and the sink, and prints every problem with its remedy. It writes nothing
    Check(commands::Check),
    /// Prints what the feed has written, decoded, as one JSON line for each event
    Tail(commands::Tail),
    /// Compares the feed's tables with its MySQL or TiDB target. Exits with 0 if equal, 1 if different, 2 on trouble
    Diff(commands::Diff),
    /// Prints the position in the feed's stored checkpoint, as text or as an offset for Debezium
    Position(commands::Position),
    /// Deletes the feed's checkpoint, so that it would start anew. Its data stays
    Cleanup(commands::Cleanup),
    /// Keeps a container alive while other commands run in it
    #[command(hide = true)]
    Idle,
}

fn main() -> ExitCode {
    let command = Command::parse();
    // A comparison shows its progress where the logs would be.
    if !matches!(command, Command::Diff(_)) || std::env::var_os("RUST_LOG").is_some() {
        observe::start_logging();
    }
    // The pipeline runs on this thread; the others read the source, encode, and answer probes.
    let threads = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, MAX_THREADS);
    let runtime = match tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build() {
        Ok(runtime) => runtime,
        Err(error) => {
            eprintln!("error: cannot start threads: {error}");
            return ExitCode::FAILURE;
        }
    };
    let result = runtime.block_on(async {
        match command {
            Command::Run(run) => run.execute().await,
            Command::Check(check) => check.execute().await,
            Command::Tail(tail) => tail.execute().await,
            Command::Position(position) => position.execute().await,
            Command::Cleanup(cleanup) => cleanup.execute().await,
            Command::Idle => commands::idle().await,
            Command::Diff(diff) => return Ok(diff.execute().await),
        }
        .map(|()| ExitCode::SUCCESS)
    });
    // A call to an absent broker may still be waiting, and has nothing to save.
    runtime.shutdown_background();
    match result {
        Ok(code) => code,
        Err(fault) => {
            eprintln!("error: {}\n{}", fault.message, fault.remedy());
            ExitCode::from(if fault.reason == Reason::ErrInvalidSpec { 2 } else { 1 })
        }
    }
}
