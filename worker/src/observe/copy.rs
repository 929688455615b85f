//! The copy's progress as people see it, with an estimate of the time left.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use changefeed_crds::report::CopyProgress;
use changefeed_model::Tally;

/// The rate is taken over about this long, so that the estimate follows a change of pace.
const WINDOW: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct CopyGauge {
    tally: Tally,
    /// When each count of rows was first seen, oldest first.
    samples: VecDeque<(Instant, u64)>,
}

impl CopyGauge {
    pub(super) fn note(&mut self, tally: Tally, now: Instant) {
        if tally.rows < self.tally.rows || !self.is_copying() {
            self.samples.clear();
        }
        if self.samples.back().is_none_or(|(_, rows)| *rows != tally.rows) {
            self.samples.push_back((now, tally.rows));
        }
        while self.samples.len() > 2 && now - self.samples[1].0 > WINDOW {
            self.samples.pop_front();
        }
        self.tally = tally;
    }

    pub(super) fn is_copying(&self) -> bool {
        self.tally.tables_left > 0
    }

    /// `None` for a feed that has never had anything to copy.
    pub(super) fn progress(&self, now: Instant) -> Option<CopyProgress> {
        let Tally { tables_done, tables_left, rows, rows_left } = self.tally;
        let (since, rows_then) = self.samples.front().filter(|_| self.tally != Tally::default())?;
        let seconds_per_row = (rows > *rows_then).then(|| (now - *since).as_secs_f64() / (rows - rows_then) as f64);
        Some(CopyProgress {
            tables_done,
            tables_total: tables_done.saturating_add(tables_left),
            rows,
            estimated_rows: rows.saturating_add(rows_left),
            seconds_left: seconds_per_row
                .filter(|_| self.is_copying())
                .map(|each| (each * rows_left as f64).ceil() as u64),
        })
    }
}

pub(super) fn describe(progress: &CopyProgress) -> String {
    let CopyProgress { tables_done, tables_total, rows, estimated_rows, seconds_left } = progress;
    let left = match seconds_left {
        None => String::new(),
        Some(seconds @ ..120) => format!(", about {seconds} s left"),
        Some(seconds @ ..7200) => format!(", about {} min left", seconds / 60),
        Some(seconds) => format!(", about {} h left", seconds / 3600),
    };
    format!("copied {tables_done} of {tables_total} tables, {rows} of about {estimated_rows} rows{left}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_follows_the_recent_rate_and_ignores_an_earlier_run() {
        let (mut gauge, start) = (CopyGauge::default(), Instant::now());
        let mut at = |second, rows| {
            let now = start + Duration::from_secs(second);
            gauge.note(Tally { tables_done: 1, tables_left: 2, rows, rows_left: 6000 }, now);
            describe(&gauge.progress(now).unwrap())
        };
        assert_eq!(at(0, 5000), "copied 1 of 3 tables, 5000 of about 11000 rows");
        assert_eq!(at(10, 6000), "copied 1 of 3 tables, 6000 of about 12000 rows, about 60 s left");
        at(110, 7000);
        assert!(at(210, 8000).ends_with("about 10 min left"));
    }
}
