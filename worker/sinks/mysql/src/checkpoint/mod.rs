//! The checkpoint, in tables of the target (`tables`), and the fence that keeps other writers out.
//!
//! Why nothing stale is ever committed:
//!
//! - Each run of the pipeline has a random token. A claim, and each later run of the same worker, puts a new one in all
//!   of the slot's rows of `lanes`, in one transaction (`claim`).
//! - Every transaction that writes updates its lane's row where that has its own token, and commits only if one
//!   matched (`fence`). The row's lock orders the two: the transaction ends before the token changes, or never commits.
//! - The checkpoint is read after the token has changed, so every earlier COMMIT is decided by then, answered or not.
//! - A record and its definitions are written in one transaction (`keeper`), and read in one view (`reading`).
//!
//! Why a target that forgets commits, in a crash or a failover, loses no row: a run lasts only as long as the one
//! connection that stores its checkpoints, and each other connection must find that one on its server. So no checkpoint
//! covers what an earlier life of the server has acknowledged, and the next run reads what the target really holds.
//!
//! A frozen writer keeps its locks, and could still send DDL. `connections` finds and ends its connections.

mod claim;
mod connections;
mod fence;
mod keeper;
mod reading;
mod rights;
pub(crate) mod tables;

use changefeed_model::{Fault, Reason};
pub(crate) use claim::{Claim, announce, forget};
pub(crate) use connections::start_lock;
pub(crate) use fence::{Fence, Lane, interrupt_sql};
pub(crate) use keeper::Keeper;
pub use reading::Checkpoints;
pub(crate) use reading::{Reading, activity};
pub(crate) use rights::{check, with_all_rights};

use crate::session::Target;

pub(crate) fn location(target: &Target) -> String {
    let table = format!("{}.{} on {}", target.settings.checkpoint_database, tables::FEEDS, target.endpoint.address());
    if target.index == 0 { table } else { format!("worker {}'s row of {table}", target.index) }
}

fn unreadable(cause: impl std::fmt::Display) -> Fault {
    Fault::new(Reason::ErrCheckpointUnreadable, format!("the checkpoint cannot be used: {cause}"))
}
