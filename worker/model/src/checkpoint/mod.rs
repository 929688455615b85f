//! What a worker stores so that it, or its successor, can go on. Every sink stores the same two things:
//! a small `Record`, and the `Chunk`s of what is known of each table, which the record's manifest names.
//!
//! A sink writes chunks before the record that names them, and removes them only after a record that
//! does not. So the newest record is always whole, and one that is not is refused rather than used.

mod chunks;
mod finish;
mod handled;
mod identity;
mod record;
mod seat;
mod skipped;

use std::collections::BTreeMap;

pub use chunks::{Chunk, ChunkedTables};
pub use finish::{ending, goal_of};
pub use handled::Handled;
pub use identity::{Identity, Rival};
pub use record::Record;
pub use seat::{Seat, Stage};
use sha2::{Digest, Sha256};
pub use skipped::{Skipped, Within};

use crate::{Fault, Position, Reason, Result};

#[derive(Clone, Debug)]
pub struct Checkpoint {
    /// Chosen at a feed's first start and carried on until a reset, so that a loss can be noticed.
    pub id: String,
    /// The ids that the last few resets gave up, the newest last.
    pub replaces: Vec<String>,
    /// The feed that it belongs to, as `namespace/name`.
    pub feed: String,
    /// The uids of the last few resources that have held it, the present one last.
    pub resources: Vec<String>,
    /// The epoch of the worker that stores it.
    pub epoch: u64,
    pub seat: Seat,
    pub position: Position,
    /// What the spec asked for without a token, by its kind.
    pub requests: BTreeMap<String, String>,
    /// The entries of `spec.requests` that have had their effect on it.
    pub handled: Handled,
    /// Skipped changes that a run from this position can meet again.
    pub skipped: Vec<Skipped>,
    /// The sink's own state, where it has any.
    pub sink: serde_json::Value,
    /// Set once the feed has finished, to a digest of the settings that say where it ends. See `ending`.
    pub finished: Option<String>,
    /// Its writer sends nothing more before it has stored another, so a successor need not wait for it.
    pub at_rest: bool,
}

impl Checkpoint {
    /// The checkpoint of a feed that has none yet.
    pub fn first(id: String, feed: String, epoch: u64, position: Position) -> Self {
        Self {
            id,
            replaces: Vec::new(),
            feed,
            resources: Vec::new(),
            epoch,
            seat: Seat::default(),
            position,
            requests: BTreeMap::new(),
            handled: Handled::default(),
            skipped: Vec::new(),
            sink: serde_json::Value::Null,
            finished: None,
            at_rest: false,
        }
    }

    /// Fails if another feed stored it. That feed has passed over rows that this one needs.
    pub fn check_feed(&self, feed: &str, location: &str) -> Result<()> {
        if self.feed == feed {
            return Ok(());
        }
        Err(Fault::new(
            Reason::ErrCheckpointTaken,
            format!("{location} holds the checkpoint of the feed {}", self.feed),
        ))
    }
}

fn unreadable(cause: impl std::fmt::Display) -> Fault {
    Fault::new(Reason::ErrCheckpointUnreadable, format!("the checkpoint cannot be used: {cause}"))
}

/// Half of a SHA-256, in hex.
fn digest(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..16])
}

#[cfg(test)]
mod fixtures;
#[cfg(test)]
mod tests;
