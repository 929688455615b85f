//! The MySQL sink against MySQL's own replica, its controller against fixed concurrency, and `diff` against a scan.

mod diff;
mod replica;
mod throttle;
mod throttled;
mod timings;

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Signal};
use serde_json::json;
pub use timings::{Entrant, Timings};

use super::storage::Sealed;
use crate::contenders::{log_end, worker};
use crate::data::{Contents, DATABASE, Source, Target};
use crate::measure::{usage, whole_run};
use crate::options::Options;
use crate::report::number;
use crate::workload::Part;

pub async fn run(options: &Options, timings: &mut Timings) -> Result<()> {
    let mut failed = Vec::new();
    for part in options.parts() {
        eprintln!("  {part}");
        let outcome = match part {
            Part::Replica => replica::compare(options, timings).await,
            Part::Throttled => throttled::compare(options, timings).await,
            Part::Diff => diff::compare(options, timings).await,
        };
        if let Err(error) = outcome {
            eprintln!("  failed: {error:#}");
            failed.push(part.to_string());
        }
    }
    ensure!(failed.is_empty(), "these parts did not finish: {}", failed.join("; "));
    Ok(())
}

/// A workload in a binlog, and what a target must hold after it.
struct Backlog {
    sealed: Sealed,
    contents: Contents,
}

impl Backlog {
    async fn new(source: Source) -> Result<Self> {
        Ok(Self { contents: Contents::of(&source.mysql).await?, sealed: Sealed::new(source).await? })
    }

    fn rows(&self) -> u64 {
        self.sealed.source.dataset.rows
    }

    /// A feed of a new name that applies all of it, and then finishes.
    fn feed(&self, target: &Target) -> Feed {
        let Sealed { source, target_ts, .. } = &self.sealed;
        let feed = plain_feed(source, target).set("source.mode", "follow");
        worker::from_first_change(feed, source).set("target-ts", target_ts.as_str())
    }
}

fn plain_feed(source: &Source, target: &Target) -> Feed {
    Feed::to_mysql("bench", &source.mysql, &target.mysql).set("filter.rules", json!([format!("{DATABASE}.*")]))
}

/// One run that was checked.
struct Timed {
    seconds: f64,
    /// For the line that is printed.
    remarks: String,
}

/// Resets the target, and times a worker from the start of its process until it has finished.
async fn apply(feed: &Feed, target: &Target, expected: &Contents) -> Result<Timed> {
    target.reset().await?;
    let (target_before, began) = (usage::cpu_seconds(target.mysql.process())?, Instant::now());
    let worker = worker::start(feed)?;
    let has_finished = async || {
        // It refuses connections at first.
        let Ok(report) = worker.report().await else { return Ok(false) };
        ensure!(report["state"] != "Stalled" && report["state"] != "Blocked", "{report}");
        Ok(report["reason"] == "Finished")
    };
    whole_run::poll(&worker, "its end", whole_run::PAUSE, has_finished).await.with_context(|| log_end(&worker))?;
    let seconds = began.elapsed().as_secs_f64();

    let metrics = worker.metrics().await?;
    let metric = |name: &str| {
        let value = metrics.lines().find_map(|line| line.strip_prefix("changefeed_target_")?.strip_prefix(name));
        value.and_then(|value| value.trim().parse::<f64>().ok()).with_context(|| format!("no metric has {name}"))
    };
    let remarks = format!(
        "cores: {:.2}, target {:.2}; {} MiB; {} transactions, {:.1} at once, last limit {}",
        usage::cpu_seconds(&worker)? / seconds,
        (usage::cpu_seconds(target.mysql.process())? - target_before) / seconds,
        number(usage::peak_mib(&worker)?),
        metric("transaction_seconds_count")?,
        metric("busy_seconds_total")? / seconds,
        metric("concurrency_limit")?,
    );
    worker.stop(Signal::TERM).await?;
    target.must_hold(expected).await?;
    Ok(Timed { seconds, remarks })
}
