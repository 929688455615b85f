//! Which worker a checkpoint is of, and how far the hand-over that began its generation has come.

use serde::{Deserialize, Serialize};

use crate::{Layout, Pin, Share};

/// Far above what a feed may have. It bounds the work that a damaged record can ask for.
const MOST_SLOTS: u32 = 1024;

/// The default is that of a feed which has only ever had one worker.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "StoredSeat", into = "StoredSeat")]
pub struct Seat {
    pub share: Share,
    /// Counts the hand-overs. Only checkpoints of one generation say anything about each other.
    pub generation: u64,
    /// Only in slot 0, until a hand-over is done: this checkpoint is every worker's seed, and none has run from it.
    pub is_seeding: bool,
    /// The most workers that the feed has had. Slots beyond the layout's hold what their last workers left.
    pub slots: u32,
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
    seeding: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    slots: u32,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl From<Seat> for StoredSeat {
    fn from(Seat { share: Share { index, layout }, generation, is_seeding, slots }: Seat) -> Self {
        let Layout { workers, pins, is_case_sensitive, partitions } = layout;
        Self { index, of: workers, pins, is_case_sensitive, partitions, generation, seeding: is_seeding, slots }
    }
}

impl TryFrom<StoredSeat> for Seat {
    type Error = String;

    fn try_from(stored: StoredSeat) -> Result<Self, String> {
        let StoredSeat { index, of, pins, is_case_sensitive, partitions, generation, seeding, slots } = stored;
        let share = Share { index, layout: Layout { workers: of, pins, is_case_sensitive, partitions } };
        if !is_possible(&share) || slots > MOST_SLOTS || (of > 1 && generation == 0) {
            return Err(format!("it is of {share} in generation {generation}, which cannot be"));
        }
        Ok(Self { share, generation, is_seeding: seeding, slots })
    }
}

pub(super) fn is_possible(Share { index, layout }: &Share) -> bool {
    *index < layout.workers && layout.workers <= MOST_SLOTS && layout.pins.iter().all(|pin| pin.worker < layout.workers)
}
