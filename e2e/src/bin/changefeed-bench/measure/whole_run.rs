//! The rates of a worker from its first row to its last checkpoint.
//!
//! Files arrive in bursts, so their growth has no steady part to watch. Nor do rows count while they are only in a
//! buffer: the run ends when the worker says that it has finished, which is after all of them are stored.
//!
//! Each answer costs the worker CPU that has nothing to do with its rows, so its log is read instead where that will do.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use changefeed_e2e::{Process, Worker};

use super::usage;
use super::window::Figures;

const FIRST_ROW_PAUSE: Duration = Duration::from_millis(5);
pub const PAUSE: Duration = Duration::from_millis(20);
/// For each half of the wait. A run takes seconds.
const LIMIT: Duration = Duration::from_secs(600);

/// `server` is the sink's. The worker must have an end, and stay after it.
pub async fn watch(worker: &Worker, server: &Process, mysql: &Process, rows: u64) -> Result<Figures> {
    let look = || {
        let used = [usage::cpu_seconds(worker)?, usage::cpu_seconds(server)?, usage::cpu_seconds(mysql)?];
        anyhow::Ok((Instant::now(), used))
    };
    let started = Instant::now();
    let mut before_any_row = look()?;
    poll(worker, "its first row", FIRST_ROW_PAUSE, async || {
        let now = look()?;
        let has_rows = has_logged(worker, "following the binlog")
            && worker.metrics().await.is_ok_and(|metrics| has_handed_on_rows(&metrics));
        if !has_rows {
            before_any_row = now;
        }
        Ok(has_rows)
    })
    .await?;
    poll(worker, "its end", PAUSE, async || Ok(has_logged(worker, "finished"))).await?;

    let ((from, used_before), (to, used)) = (before_any_row, look()?);
    let seconds = (to - from).as_secs_f64();
    let cpu_seconds = [0, 1, 2].map(|index| used[index] - used_before[index]);
    Ok(Figures {
        rows_per_second: rows as f64 / seconds,
        rows_per_cpu_second: rows as f64 / cpu_seconds[0],
        peak_mib: usage::peak_mib(worker)?,
        window_seconds: seconds,
        total_seconds: (to - started).as_secs_f64(),
        cores: cpu_seconds.map(|used| used / seconds),
    })
}

fn has_logged(worker: &Worker, message: &str) -> bool {
    worker.logs().contains(&format!(r#""message":"{message}""#))
}

fn has_handed_on_rows(metrics: &str) -> bool {
    let inserts = metrics.lines().find_map(|line| line.strip_prefix(r#"changefeed_changes_total{kind="insert"} "#));
    inserts.is_some_and(|count| count != "0")
}

/// At an even pace, where `eventually` would slow down and see the moment late.
pub async fn poll(
    worker: &Worker,
    what: &str,
    pause: Duration,
    mut has_come: impl AsyncFnMut() -> Result<bool>,
) -> Result<()> {
    let began = Instant::now();
    while !has_come().await? {
        if let Some(status) = worker.exit_status()? {
            bail!("it ended with {status} before {what}");
        }
        ensure!(began.elapsed() < LIMIT, "it has not reached {what} in {LIMIT:?}");
        tokio::time::sleep(pause).await;
    }
    Ok(())
}
