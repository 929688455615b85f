//! The throttle.

use std::time::Duration;

use tokio::time::Instant;

/// Time that was not used counts up to this much, which makes up for waking late.
const CREDIT: Duration = Duration::from_millis(200);

pub(super) struct Pace {
    rows_per_second: Option<u64>,
    next: Instant,
}

impl Pace {
    pub(super) fn new(rows_per_second: Option<u64>) -> Self {
        Self { rows_per_second, next: Instant::now() }
    }

    /// No more than a tenth of a second's worth, so that rows flow evenly.
    pub(super) fn limit(&self, rows: u32) -> u32 {
        self.rows_per_second.map_or(rows, |rate| u64::from(rows).min(rate.div_ceil(10)) as u32)
    }

    pub(super) fn allows(&self) -> bool {
        self.next <= Instant::now()
    }

    pub(super) fn spend(&mut self, rows: u64) {
        if let Some(rate) = self.rows_per_second {
            let earliest = Instant::now().checked_sub(CREDIT).unwrap_or(self.next);
            self.next = self.next.max(earliest) + Duration::from_secs_f64(rows as f64 / rate as f64);
        }
    }
}
