//! How a feed's work is dealt to its workers, and what a worker must know of the others.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Boundary, Clock, CopyState, Cursor, Partial, Position};

/// All the settings that decide which worker owns what. Every feed of one worker has the default.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    #[serde(rename = "of")]
    pub workers: u32,
    /// The first that matches a table decides.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pins: Vec<Pin>,
    /// Whether the pins tell upper from lower case.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_case_sensitive: bool,
    /// The partitions that a Kafka source has picked, in the order in which they are dealt. Empty for all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub partitions: Vec<i32>,
}

impl Default for Layout {
    fn default() -> Self {
        Self { workers: 1, pins: Vec::new(), is_case_sensitive: false, partitions: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// Rules as in `filter.rules`.
    pub tables: Vec<String>,
    pub worker: u32,
}

/// One worker's part of a layout. The default is the whole feed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Share {
    pub index: u32,
    pub layout: Layout,
}

impl Share {
    pub fn is_whole(&self) -> bool {
        self.layout.workers == 1
    }

    /// Partitions are dealt in turn. A topic's new partition moves no other.
    pub fn owns_partition(&self, partition: i32) -> bool {
        let Layout { workers, partitions, .. } = &self.layout;
        let turn = match partitions.is_empty() {
            true => usize::try_from(partition).ok(),
            false => partitions.iter().position(|picked| *picked == partition),
        };
        turn.is_some_and(|turn| turn % *workers as usize == self.index as usize)
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "worker {} of {}", self.index, self.layout.workers)
    }
}

/// How far an earlier owner came: all that `share` owns is delivered up to `cursor`, and `partial` of what follows.
///
/// A source leaves out a change that any floor covers, and drops a floor from its boundaries once it is beyond it.
#[derive(Clone, Debug)]
pub struct Floor {
    pub share: Share,
    pub cursor: Arc<dyn Cursor>,
    pub clock: Clock,
    pub partial: Option<Partial>,
    /// What the sink held at `cursor`, under the names that the tables had there.
    pub copy: Arc<CopyState>,
}

/// Where one worker of a layout that is given up has stopped.
#[derive(Clone, Debug)]
pub struct Part {
    pub share: Share,
    pub position: Position,
}

impl Part {
    /// The floors that successors need: those that the parts had not passed yet, once each, and then one for each part.
    /// So of two floors at one place, the later in the list has the newer copy state.
    pub fn floors(parts: &[Self]) -> Vec<Floor> {
        let mut floors: Vec<Floor> = Vec::new();
        for floor in parts.iter().flat_map(|part| part.position.boundary.floors.iter()) {
            if !floors.iter().any(|known| known.is_same(floor)) {
                floors.push(floor.clone());
            }
        }
        floors.extend(parts.iter().map(|Self { share, position: Position { boundary, partial } }| {
            let Boundary { cursor, clock, copy, .. } = boundary.clone();
            Floor { share: share.clone(), cursor, clock, partial: partial.clone(), copy }
        }));
        floors
    }
}

impl Floor {
    fn is_same(&self, other: &Self) -> bool {
        (&self.share, &self.partial, &self.copy) == (&other.share, &other.partial, &other.copy)
            && self.cursor.to_json() == other.cursor.to_json()
    }
}

/// The next transaction has DDL that concerns several workers. Each of them gets this event and the same `Ddl`s.
///
/// One delivers those, once the stored checkpoints of the others are here. The others go on once its checkpoint is
/// past them. So the DDL follows all earlier changes to its tables, and precedes all later ones.
#[derive(Clone, Debug)]
pub struct Meeting {
    /// Those concerned, in the same order for each. The first one delivers, or the next if that one has finished.
    pub workers: Vec<u32>,
    /// Names the DDL in status.
    pub subject: String,
    /// Says how a worker's stored cursor stands to the transaction.
    pub place: Arc<dyn MeetingPlace>,
}

pub trait MeetingPlace: fmt::Debug + Send + Sync {
    /// `cursor` is another worker's, as `Cursor::to_json` gave it.
    fn standing(&self, cursor: &serde_json::Value) -> Standing;

    /// Ends this worker's wait, with the stored cursors of the others. The source gives nothing more until then.
    fn met(&self, _cursors: &[serde_json::Value]) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// Some transaction before it is still to come, or nothing can be told.
    Behind,
    /// All transactions before it are behind the cursor.
    Arrived,
    Past,
}
