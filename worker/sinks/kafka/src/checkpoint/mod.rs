//! The checkpoint, in a compacted topic. Each worker's slot is the partition of its index, since in a shared one a
//! worker's open transaction would hide the others' records.
//!
//! | Key | Value |
//! |---|---|
//! | `claim/0` | a note for people; the record's offset plus one is the claimant's epoch |
//! | `checkpoint/0/<epoch>` | the checkpoint record |
//! | `tables/0/<epoch>/<id>` | a chunk of table definitions |
//! | `rival/0/<feed>/<uid>` | the note of a feed that was turned away |
//!
//! The `0` is the worker's index. Every key that a worker writes, claims and notes aside, holds its own epoch, and
//! it removes only keys of that epoch or, once its own record is stored, of lower ones and of ones that had no
//! claim. The record of the highest epoch wins. So a stale worker can neither move the checkpoint nor take a chunk
//! from under it.

mod log;
mod notes;
mod peers;
mod replication;
mod writer;

pub(crate) use log::{Log, Summary};
pub(crate) use notes::{Rivals, announce};
pub(crate) use peers::Peers;
pub(crate) use writer::{CheckpointWriter, Route, SharedWriter, check, claim};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Claim,
    Record { epoch: u64 },
    Chunk { epoch: u64, id: String },
    Rival { name: String },
}

impl Key {
    fn parse(bytes: &[u8], slot: i32) -> Option<Self> {
        let parts: Vec<&str> = std::str::from_utf8(bytes).ok()?.split('/').collect();
        let key = match parts[..] {
            ["claim", _] => Self::Claim,
            ["checkpoint", _, epoch] => Self::Record { epoch: epoch.parse().ok()? },
            ["tables", _, epoch, id] => Self::Chunk { epoch: epoch.parse().ok()?, id: id.to_owned() },
            ["rival", _, ref name @ ..] => Self::Rival { name: name.join("/") },
            _ => return None,
        };
        // Compaction tells 7 from 07, so a reader must too.
        (key.text(slot).as_bytes() == bytes).then_some(key)
    }

    fn text(&self, slot: i32) -> String {
        match self {
            Self::Claim => format!("claim/{slot}"),
            Self::Record { epoch } => format!("checkpoint/{slot}/{epoch}"),
            Self::Chunk { epoch, id } => format!("tables/{slot}/{epoch}/{id}"),
            Self::Rival { name } => format!("rival/{slot}/{name}"),
        }
    }

    fn epoch(&self) -> Option<u64> {
        match self {
            Self::Claim | Self::Rival { .. } => None,
            Self::Record { epoch } | Self::Chunk { epoch, .. } => Some(*epoch),
        }
    }
}

fn epoch_of_claim(offset: i64) -> u64 {
    offset.unsigned_abs() + 1
}
