//! Applies changes to MySQL, MariaDB or TiDB.
//!
//! | Module | Job |
//! |---|---|
//! | `destination`, `checkpoint` | the claim, the fence and the checkpoint, in tables of the target |
//! | `session` | connections with fixed settings |
//! | `rows`, `sink` | turn changes into statements; run those in order, or in parallel |
//! | `schema` | makes the target's tables ready, and runs DDL once |
//! | `merge` | keeps apart the source tables that share a target |
//! | `congestion` | chooses how many transactions run at once |

mod checkpoint;
mod congestion;
mod destination;
mod merge;
mod rows;
mod schema;
mod session;
mod sink;

pub use checkpoint::Checkpoints;
pub use destination::destination;
pub use merge::feeds_of_targets;
pub use rows::encoder;
