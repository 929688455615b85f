//! What the rig must know of a kind of sink. The writers, the judge and the faults of the worker serve them all.

mod kafka;
mod mysql;
mod storage;

use anyhow::Result;
use changefeed_e2e::Feed;

pub use self::kafka::{PARTITIONS, Topic, Translator};
pub use self::mysql::Target;
pub use self::storage::Files;
use super::audit::Audit;
use super::fault::Mode;

/// The place that one feed writes to.
pub trait Sink {
    /// The kinds of delivery that it has.
    const MODES: &[Mode];

    /// Fills in `spec.sink`, and its Secret.
    fn aim(&self, feed: Feed, mode: Mode) -> Feed;

    /// Starts to read what that feed writes.
    fn audit(self, feed: &Feed, mode: Mode) -> Result<Audit>;
}
