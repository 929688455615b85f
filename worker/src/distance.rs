//! Measures how much of the log lies beyond the checkpoint.
//!
//! It runs beside the pipeline, so that it works while that is blocked. Only the metrics show the result, so a worker
//! that nobody scrapes never asks.

use std::time::{Duration, Instant};

use crate::feed::Feed;
use crate::observe::Status;

const TICK: Duration = Duration::from_secs(1);
const PERIOD: Duration = Duration::from_secs(15);

/// Returns once the feed has finished.
pub async fn watch(feed: Feed, status: Status) {
    let mut asked = None::<Instant>;
    loop {
        if status.has_finished() {
            return status.trends().figures.distance = None;
        }
        // A worker on standby does not follow the checkpoint.
        let follows = !status.is_on_standby();
        let cursor = status.trends().cursor_if_scraped().filter(|_| follows);
        match cursor {
            None => (status.trends().figures.distance, asked) = (None, None),
            Some(cursor) if asked.is_none_or(|at| at.elapsed() >= PERIOD) => {
                let distance = feed.distance(&*cursor).await.ok().flatten();
                (status.trends().figures.distance, asked) = (distance, Some(Instant::now()));
            }
            Some(_) => {}
        }
        tokio::time::sleep(TICK).await;
    }
}
