//! `check`, `tail` and `diff`: commands of the worker, run in a pod that is made for the occasion.
//!
//! The pod reaches what a worker reaches and mounts the same Secrets, but has memory of its own, and needs no worker
//! to be running. Its container only idles. The command runs beside that through `kubectl exec`, whose output no log
//! keeps.

mod check;
mod diff;
mod fixes;
mod model;
mod pod;
mod removal;
mod tail;
mod visit;

pub use check::Check;
pub use diff::Diff;
pub use tail::Tail;

use crate::cluster::Feed;
use crate::failure::{Exit, Failure, Result};

/// The feed as its worker would read it.
fn definition(feed: &Feed) -> Result<changefeed_crds::Changefeed> {
    changefeed_crds::manifest::parse_feed(&feed.object).map_err(|error| {
        Failure::new(Exit::Unfit, format!("ErrInvalidSpec: {error}"))
            .advise("If the spec is right, use the plugin of the operator's version.")
    })
}
