//! The time that a request may take. A write that runs out of it may still take effect, even later.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::time::timeout;

use crate::errors::{Kind, Trouble};

/// A request gets this long, and a second more for each `SLOWEST_BYTES_PER_SECOND` that it carries.
const PATIENCE: Duration = Duration::from_secs(15);
const SLOWEST_BYTES_PER_SECOND: u64 = 1 << 20;

pub async fn in_time<T, E: Into<Trouble>>(
    bytes: u64,
    request: impl Future<Output = Result<T, E>>,
) -> Result<T, Trouble> {
    match timeout(PATIENCE + Duration::from_secs(bytes / SLOWEST_BYTES_PER_SECOND), request).await {
        Ok(outcome) => outcome.map_err(Into::into),
        Err(_) => Err(silence()),
    }
}

fn silence() -> Trouble {
    Trouble::new(Kind::Silent, "no answer in time")
}

/// The way to one store, which its uploads share. So the slowest rate holds for all of them together: if it held for
/// each, they would all run out of time behind a slow link, and again after every restart.
#[derive(Clone, Default)]
pub(crate) struct Uplink {
    uploads: Arc<AtomicU64>,
}

/// Counts an upload for as long as it is under way.
struct Share<'a>(&'a AtomicU64);

impl Uplink {
    pub(crate) async fn in_time<T>(
        &self,
        bytes: u64,
        upload: impl Future<Output = Result<T, Trouble>>,
    ) -> Result<T, Trouble> {
        let (share, mut upload, mut left) = (Share::of(&self.uploads), pin!(upload), bytes);
        // First, so that those which start along with it are counted by then.
        let mut wait = PATIENCE;
        loop {
            if let Ok(outcome) = timeout(wait, &mut upload).await {
                return outcome;
            }
            left = left.checked_sub(share.bytes_per_second()).ok_or_else(silence)?;
            wait = Duration::from_secs(1);
        }
    }
}

impl<'a> Share<'a> {
    fn of(uploads: &'a AtomicU64) -> Self {
        uploads.fetch_add(1, Relaxed);
        Self(uploads)
    }

    fn bytes_per_second(&self) -> u64 {
        SLOWEST_BYTES_PER_SECOND.div_ceil(self.0.load(Relaxed))
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use tokio::time::{Instant, sleep};

    use super::*;

    const BYTES: u64 = 8 * SLOWEST_BYTES_PER_SECOND;

    #[tokio::test(start_paused = true)]
    async fn uploads_that_share_a_slow_link_get_through_and_a_silent_one_does_not() {
        let uplink = Uplink::default();
        let taking = |seconds| {
            uplink.in_time(BYTES, async move {
                sleep(Duration::from_secs(seconds)).await;
                Ok(())
            })
        };
        assert!(join_all((0..16).map(|_| taking(16 * 8))).await.iter().all(Result::is_ok));

        let began = Instant::now();
        assert_eq!(taking(3600).await.unwrap_err().kind, Kind::Silent);
        assert_eq!(began.elapsed(), PATIENCE + Duration::from_secs(8));
    }
}
