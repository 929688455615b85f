//! Figures that take more than a counter: recent rates and peaks, and what is asked of the source now and then.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use changefeed_crds::report::Rates;
use changefeed_crds::settings::Settings;
use changefeed_model::Cursor;
use changefeed_model::meters::METERS;

use crate::feed::Distance;

const SAMPLE_PERIOD: Duration = Duration::from_secs(1);
const RATE_WINDOW: Duration = Duration::from_secs(10);
/// The longest that Prometheus can leave between scrapes without losing the series.
const SCRAPE_WINDOW: Duration = Duration::from_secs(300);

/// What a scrape shows.
#[derive(Clone, Copy, Default)]
pub struct Figures {
    pub(super) spill_quota_bytes: u64,
    /// Only for a Kafka source.
    pub(super) sort_memory_bytes: Option<u64>,
    /// Only for a feed to object storage.
    pub(super) storage: Option<StorageFigures>,
    /// Only for a feed to a database: the most transactions at once.
    pub(super) target_ceiling: Option<usize>,
    /// `None` if the server keeps its log for ever, or does not say.
    pub(super) retention: Option<Duration>,
    /// How much of it is left for the checkpoint.
    pub(super) retention_left: Option<Duration>,
    pub distance: Option<Distance>,
    /// The largest recent message, as a share of its topic's limit.
    pub(super) fullest_message: f64,
}

#[derive(Clone, Copy)]
pub(super) struct StorageFigures {
    pub(super) flush_interval: Duration,
    pub(super) spool_quota_bytes: u64,
}

#[derive(Default)]
pub struct Trends {
    pub figures: Figures,
    /// Of the stored checkpoint.
    pub(super) cursor: Option<Arc<dyn Cursor>>,
    scraped: Option<Instant>,
    /// Oldest first.
    totals: VecDeque<(Instant, Totals)>,
    /// Oldest and largest first, in millionths of the limit.
    peaks: VecDeque<(Instant, u64)>,
}

#[derive(Clone, Copy)]
pub(super) struct Totals {
    pub(super) changes: u64,
    pub(super) bytes: u64,
}

impl Trends {
    pub fn note_settings(&mut self, settings: &Settings) {
        self.figures.spill_quota_bytes = settings.source.spill_quota_bytes();
        self.figures.sort_memory_bytes = settings.source.kafka().map(|source| source.sort_memory_bytes);
        self.figures.target_ceiling = settings.sink.mysql().map(|target| target.worker_count);
        self.figures.storage = settings.sink.storage().map(|storage| StorageFigures {
            flush_interval: storage.flush_interval,
            spool_quota_bytes: storage.spool_quota_bytes,
        });
    }

    /// `behind` is the age of the checkpoint, if a purge would harm it.
    pub fn note_retention(&mut self, retention: Option<Duration>, behind: Option<Duration>) {
        self.figures.retention = retention;
        self.figures.retention_left = retention.zip(behind).map(|(retention, behind)| retention.saturating_sub(behind));
    }

    pub(super) fn scrape(&mut self) -> Figures {
        self.scraped = Some(Instant::now());
        self.figures
    }

    pub fn cursor(&self) -> Option<Arc<dyn Cursor>> {
        self.cursor.clone()
    }

    pub fn cursor_if_scraped(&self) -> Option<Arc<dyn Cursor>> {
        self.cursor.clone().filter(|_| self.scraped.is_some_and(|at| at.elapsed() < SCRAPE_WINDOW))
    }

    /// Call it about once a second, or more often. There are no rates within the first second.
    pub(super) fn sample(&mut self, totals: Totals, now: Instant) -> Option<Rates> {
        self.note_peak(METERS.fullest_message.take(), now);
        if self.totals.back().is_none_or(|(at, _)| now - *at >= SAMPLE_PERIOD) {
            self.totals.push_back((now, totals));
        }
        while self.totals.get(1).is_some_and(|(at, _)| now - *at >= RATE_WINDOW) {
            self.totals.pop_front();
        }
        let (since, then) = self.totals.front().filter(|(at, _)| now - *at >= SAMPLE_PERIOD)?;
        let rate = |total: u64, before| total.saturating_sub(before) as f64 / (now - *since).as_secs_f64();
        Some(Rates {
            changes_per_second: rate(totals.changes, then.changes),
            bytes_per_second: rate(totals.bytes, then.bytes),
        })
    }

    fn note_peak(&mut self, millionths: u64, now: Instant) {
        self.peaks.retain(|(at, peak)| now - *at < SCRAPE_WINDOW && *peak > millionths);
        self.peaks.push_back((now, millionths));
        self.figures.fullest_message = self.peaks[0].1 as f64 / 1e6;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_cover_the_last_ten_seconds() {
        let (mut trends, start) = (Trends::default(), Instant::now());
        let rates = (0..=30).map(|second: u64| {
            let changes = 100 * second.min(15);
            trends.sample(Totals { changes, bytes: 3 * changes }, start + Duration::from_secs(second))
        });
        let rates: Vec<_> = rates.map(|rates| rates.map(|it| (it.changes_per_second, it.bytes_per_second))).collect();
        assert_eq!(rates[0], None);
        assert_eq!([1, 15, 20, 25].map(|at| rates[at].unwrap()), [(100., 300.), (100., 300.), (50., 150.), (0., 0.)]);
    }

    #[test]
    fn a_peak_gives_way_to_the_next_after_five_minutes() {
        let (mut trends, start) = (Trends::default(), Instant::now());
        let seen = [(0, 900_000), (100, 500_000), (299, 0), (300, 0), (400, 1000)].map(|(second, millionths)| {
            trends.note_peak(millionths, start + Duration::from_secs(second));
            trends.figures.fullest_message
        });
        assert_eq!(seen, [0.9, 0.9, 0.9, 0.5, 0.001]);
    }
}
