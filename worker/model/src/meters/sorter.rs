//! What the Kafka source's sorter counts. A change is a row or a DDL message.

use super::Meter;

pub struct SorterMeters {
    pub entered: Meter,
    pub released: Meter,
    /// Dropped as repeats, or as delivered before a restart.
    pub repeats: Meter,
    pub waiting: Meter,
    pub memory_bytes: Meter,
    /// Written to runs, by spilling and by merging.
    pub written_bytes: Meter,
    pub runs: Meter,
    /// How far the highest partition's watermark or time is ahead of the lowest.
    pub skew_millis: Meter,
}

impl SorterMeters {
    pub(super) const fn new() -> Self {
        Self {
            entered: Meter::new(),
            released: Meter::new(),
            repeats: Meter::new(),
            waiting: Meter::new(),
            memory_bytes: Meter::new(),
            written_bytes: Meter::new(),
            runs: Meter::new(),
            skew_millis: Meter::new(),
        }
    }
}
