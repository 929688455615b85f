//! The checkpoint, in a folder of its own beside the data.
//!
//! | Object | Holds |
//! |---|---|
//! | `checkpoint` | the head: a line with the owner's claim, and a line with the record |
//! | `tables/<epoch>-<id>` | a chunk of table definitions |
//! | `probe` | nothing of meaning. It tests the store's conditions, and marks the prefix as one that a feed has used |
//! | `workers/<index>/` | the same three, for each worker but the first |
//!
//! Why a stale worker cannot move it: claim and record are one object, which is only ever replaced on condition that
//! it is still the version just read, and a worker stores a record only over its own claim. A claim keeps the record
//! that it finds, so a successor reads whatever was stored before it. Chunks are written before the record that names
//! them. A worker removes only those of its own epoch and of lower ones, and only once its own record is stored.

mod handover;
mod head;
mod keeper;
mod reading;
mod slot;
pub(crate) mod state;
mod tables;

pub(crate) use head::{Claim, Head};
pub(crate) use keeper::Keeper;
pub(crate) use reading::Reading;
pub(crate) use slot::Slot;
pub(crate) use state::State;
pub(crate) use tables::highest_epoch;

use changefeed_model::{Fault, Reason, Result};

impl State {
    /// Null stands for a feed that has stored none.
    pub(crate) fn from_stored(sink: &serde_json::Value) -> Result<Self> {
        let state = serde_json::from_value::<Option<Self>>(sink.clone());
        state.map(Option::unwrap_or_default).map_err(|error| unreadable(format!("its sink's state: {error}")))
    }
}

fn unreadable(cause: impl std::fmt::Display) -> Fault {
    Fault::new(Reason::ErrCheckpointUnreadable, format!("the checkpoint cannot be used: {cause}"))
}
