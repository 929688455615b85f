//! What the stages count for the worker's metrics. A process runs one feed, so there is one set, and it outlives
//! each run of the pipeline.
//!
//! Stages count by batch. Where something must be counted for each message, it goes into plain local numbers first.

mod files;
mod histogram;
mod sorter;
mod stage;
mod target;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

pub use files::{FileMeters, FlushReason};
pub use histogram::{Histogram, Observations};
pub use sorter::SorterMeters;
pub use stage::{Busy, Stage};
pub use target::{Phase, Setback, TargetMeters};

pub static METERS: Meters = Meters::new();

/// The upper bound of the first bucket of sizes, in bytes.
pub const SMALL: u64 = 128;
/// The same for times, in microseconds.
pub const QUICK: u64 = 500;

pub struct Meters {
    pub read: Stage,
    pub transform: Stage,
    pub encode: Stage,
    /// Its rows are not counted here: they are the changes that the sink takes.
    pub send: Stage,
    /// Read, and not yet handed to the sink.
    pub queued_bytes: Meter,
    pub unacknowledged_bytes: Meter,
    pub spilled_bytes: Meter,
    /// Spent waiting because too much was unacknowledged.
    pub sink_wait_nanos: Meter,
    /// The largest message as a share of its topic's limit, in millionths, since this was last taken.
    pub fullest_message: Meter,
    pub message_bytes: Histogram<SMALL>,
    pub batch_bytes: Histogram<SMALL>,
    pub acknowledgement_micros: Histogram<QUICK>,
    pub checkpoint_micros: Histogram<QUICK>,
    pub sorter: SorterMeters,
    pub files: FileMeters,
    pub target: TargetMeters,
}

impl Meters {
    const fn new() -> Self {
        Self {
            read: Stage::new(),
            transform: Stage::new(),
            encode: Stage::new(),
            send: Stage::new(),
            queued_bytes: Meter::new(),
            unacknowledged_bytes: Meter::new(),
            spilled_bytes: Meter::new(),
            sink_wait_nanos: Meter::new(),
            fullest_message: Meter::new(),
            message_bytes: Histogram::new(),
            batch_bytes: Histogram::new(),
            acknowledgement_micros: Histogram::new(),
            checkpoint_micros: Histogram::new(),
            sorter: SorterMeters::new(),
            files: FileMeters::new(),
            target: TargetMeters::new(),
        }
    }
}

/// A number that any thread may change. It orders nothing.
pub struct Meter(AtomicU64);

impl Meter {
    const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    pub fn add(&self, value: u64) {
        self.0.fetch_add(value, Relaxed);
    }

    pub fn add_nanos(&self, time: Duration) {
        self.add(time.as_nanos() as u64);
    }

    pub fn raise_to(&self, value: u64) {
        self.0.fetch_max(value, Relaxed);
    }

    pub fn take(&self) -> u64 {
        self.0.swap(0, Relaxed)
    }
}
