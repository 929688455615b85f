//! Places in a source's log.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Catalog, Clock, CopyState, Floor, Tso};

/// A source's own note of where a transaction ended. Its `Display` is for people.
pub trait Cursor: fmt::Display + fmt::Debug + Send + Sync {
    /// What the same kind of source needs to resume here.
    fn to_json(&self) -> serde_json::Value;

    /// Whether a worker that resumed here would read that message of a topic.
    fn awaits_message(&self, _partition: i32, _offset: i64) -> bool {
        false
    }
}

/// The place between two transactions, with everything needed to go on from it. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Boundary {
    pub cursor: Arc<dyn Cursor>,
    pub clock: Clock,
    /// By the source's clock, every commit up to this time lies before this place.
    pub time_millis: u64,
    pub catalog: Arc<Catalog>,
    pub copy: Arc<CopyState>,
    /// What earlier owners have delivered beyond this place. Keep the `Arc` for as long as they stay the same.
    pub floors: Arc<Vec<Floor>>,
}

impl Boundary {
    /// The first one of a feed.
    pub fn new(cursor: Arc<dyn Cursor>, clock: Clock, time_millis: u64, catalog: Catalog) -> Self {
        Self { cursor, clock, time_millis, catalog: Arc::new(catalog), copy: Arc::default(), floors: Arc::default() }
    }

    /// Every row committed up to this timestamp lies before this place, and no later change bears it or a lower one.
    /// There is none while a copy is under way, since the rows still to be copied were committed long ago.
    ///
    /// `time_millis` would not do: a commit may be stamped with an earlier time than a heartbeat before it.
    pub fn complete_up_to(&self) -> Option<Tso> {
        (self.copy.tally.tables_left == 0).then_some(self.clock.commit_ts)
    }
}

/// Identifies a transaction across connections: a GTID's source and number, or a file and offset.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TransactionId {
    pub series: Arc<str>,
    pub number: u64,
    /// The server whose log it was read from. A replica may log fewer of its rows, so ordinals from
    /// one server mean nothing on another.
    pub server: Arc<str>,
}

impl TransactionId {
    /// Begins the `server` of a topic's transaction, which names its partitions. Its ordinals do not count rows.
    pub const PARTITION: &str = "partition";
}

impl fmt::Display for TransactionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.series, self.number)
    }
}

/// How much of a transaction is behind a position.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Partial {
    pub transaction: TransactionId,
    /// The first ordinal that is still to be delivered.
    pub ordinal: u64,
}

impl Partial {
    /// How many of the `count` changes from `first_ordinal` on are behind it.
    pub fn covers(&self, first_ordinal: u64, count: usize) -> usize {
        self.ordinal.saturating_sub(first_ordinal).min(count as u64) as usize
    }
}

/// The last whole transaction, and perhaps a part of the next.
#[derive(Clone, Debug)]
pub struct Position {
    pub boundary: Boundary,
    pub partial: Option<Partial>,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.boundary.cursor)?;
        match &self.partial {
            Some(Partial { transaction, .. }) if transaction.server.starts_with(TransactionId::PARTITION) => {
                write!(f, ", then a part of {transaction}")
            }
            Some(Partial { transaction, ordinal }) => write!(f, ", then {ordinal} rows of {transaction}"),
            None => Ok(()),
        }
    }
}
