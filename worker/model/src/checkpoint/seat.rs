//! Which worker a checkpoint is of, and how far the hand-over that began its generation has come.

use serde::{Deserialize, Serialize};

use crate::{Layout, Pin, Share};

/// Far above what a feed may have. It bounds the work that a damaged record can ask for.
const MOST_WORKERS: u32 = 1024;

/// The default is that of a feed which has only ever had one worker.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "StoredSeat", into = "StoredSeat")]
pub struct Seat {
    pub share: Share,
    /// Counts the hand-overs. Only checkpoints of one generation say anything about each other.
    pub generation: u64,
    pub stage: Stage,
}

/// Slot 0's holds for the whole feed. All other slots are always `Running`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    #[default]
    Running,
    /// Worker 0 is gathering this generation's checkpoints, so no worker may start from one.
    Closing,
    /// This checkpoint is every worker's seed, and none has run from it.
    Seeding,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredSeat {
    index: u32,
    of: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pins: Vec<Pin>,
    #[serde(default, skip_serializing_if = "is_default")]
    is_case_sensitive: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    partitions: Vec<i32>,
    #[serde(default, skip_serializing_if = "is_default")]
    generation: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    stage: Stage,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl From<Seat> for StoredSeat {
    fn from(Seat { share: Share { index, layout }, generation, stage }: Seat) -> Self {
        let Layout { workers, pins, is_case_sensitive, partitions } = layout;
        Self { index, of: workers, pins, is_case_sensitive, partitions, generation, stage }
    }
}

impl TryFrom<StoredSeat> for Seat {
    type Error = String;

    fn try_from(stored: StoredSeat) -> Result<Self, String> {
        let StoredSeat { index, of, pins, is_case_sensitive, partitions, generation, stage } = stored;
        let share = Share { index, layout: Layout { workers: of, pins, is_case_sensitive, partitions } };
        if !is_possible(&share) || (of > 1 && generation == 0) {
            return Err(format!("it is of {share} in generation {generation}, which cannot be"));
        }
        Ok(Self { share, generation, stage })
    }
}

pub(super) fn is_possible(Share { index, layout }: &Share) -> bool {
    *index < layout.workers
        && layout.workers <= MOST_WORKERS
        && layout.pins.iter().all(|pin| pin.worker < layout.workers)
}
