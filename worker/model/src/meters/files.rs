//! What a sink that writes files counts.

use std::time::Duration;

use super::{Histogram, Meter, QUICK};

/// The upper bound of the first bucket of files' sizes, in bytes. The last bound is then the largest `file-size`.
const SMALL_FILE: u64 = 4 << 10;

/// Why a data file was closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlushReason {
    /// It had reached `file-size` or `max-message-bytes`.
    Size,
    /// A checkpoint was to cover it: at `flush-interval`, around DDL, or at a stop.
    Barrier,
    /// Memory or the spool had no more room.
    Room,
    /// The table's next rows belong to another version.
    Version,
}

impl FlushReason {
    pub const ALL: [Self; 4] = [Self::Size, Self::Barrier, Self::Room, Self::Version];

    pub fn name(self) -> &'static str {
        match self {
            Self::Size => "size",
            Self::Barrier => "checkpoint",
            Self::Room => "room",
            Self::Version => "version",
        }
    }
}

pub struct FileMeters {
    stored: [Meter; FlushReason::ALL.len()],
    pub bytes: Histogram<SMALL_FILE>,
    pub upload_micros: Histogram<QUICK>,
    /// Data files that expiry has deleted.
    pub expired: Meter,
    /// Lines that wait in memory, and on disk. A sink that is dropped leaves both at zero.
    pub buffered_bytes: Meter,
    pub spooled_bytes: Meter,
}

impl FileMeters {
    pub(super) const fn new() -> Self {
        Self {
            stored: [const { Meter::new() }; FlushReason::ALL.len()],
            bytes: Histogram::new(),
            upload_micros: Histogram::new(),
            expired: Meter::new(),
            buffered_bytes: Meter::new(),
            spooled_bytes: Meter::new(),
        }
    }

    /// Counts a data file once it is stored. `took` leaves out its wait for a turn.
    pub fn note_stored(&self, reason: FlushReason, bytes: u64, took: Duration) {
        self.stored[reason as usize].add(1);
        self.bytes.observe(bytes);
        self.upload_micros.observe_time(took);
    }

    pub fn stored(&self, reason: FlushReason) -> u64 {
        self.stored[reason as usize].get()
    }
}
