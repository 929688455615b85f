//! Keeps a container alive for `kubectl changefeed`, which runs `check`, `tail` and `diff` beside this process.

use std::time::{Duration, Instant};

use changefeed_model::Result;

/// Long enough for the command to be started, and for the last of its output to be read.
const LINGER: Duration = Duration::from_secs(60);

/// Ends once it has been the container's only process for a while.
pub async fn idle() -> Result<()> {
    let mut last_visit = Instant::now();
    while last_visit.elapsed() < LINGER {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let mut processes = entries.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
        if processes.any(|id| id != std::process::id()) {
            last_visit = Instant::now();
        }
    }
    Ok(())
}
