//! Waiting for a condition, never for a time.

use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::time::{Instant, sleep, timeout_at};

/// The limit for whatever has no promised time. Only a failure waits this long, so it is generous
/// enough for a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Repeats `observe` until it succeeds, and returns what it saw.
///
/// An error means "not yet" and should describe what was seen instead, as in
/// `ensure!(rows.len() == 3, "{rows:?}")`. The last one is part of the failure.
pub async fn eventually<T>(what: &str, limit: Duration, mut observe: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let deadline = Instant::now() + limit;
    let mut pause = Duration::from_millis(20);
    let mut last = anyhow!("the first attempt never finished");
    while Instant::now() < deadline {
        match timeout_at(deadline, observe()).await {
            Ok(Ok(seen)) => return Ok(seen),
            Ok(Err(not_yet)) => last = not_yet,
            Err(_) => break,
        }
        sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(250));
    }
    Err(anyhow!("waited {limit:?} for {what}; last observed: {last:#}"))
}
