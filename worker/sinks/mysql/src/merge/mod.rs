//! Keeps apart the source tables that share a target, whether one feed delivers them or several.
//!
//! Each target table has members, in the order in which they joined (`registry`). With one, nothing here touches its
//! rows. With more, each row that is written gets an entry that names its member, and a row without one is the first's.
//!
//! Why no member changes or removes another's row:
//!
//! - A member writes by removing its own rows and then inserting, never by replacing. It removes a row only while it
//!   holds the row's lock and has read the row's entry after taking it (`share`). Whatever else is in the way, under
//!   any key and collation, makes the server refuse the insert.
//! - A row and its entry are written in one transaction.
//! - The transaction that adds a second member voids the fence of the first one's feed, so nothing that was written as
//!   if the table were that feed's alone commits afterwards. Within one feed, the run plans its rows anew.
//! - A feed marks a table before it runs DDL on it, and nobody joins or alters a table that another feed has marked.
//!   So a TRUNCATE or DROP runs as it is only on a table that has no other member (`ddl`).
//!
//! A feed's workers are to each other what feeds are, but for one thing: a member is its feed's, whichever worker has it.
//!
//! A shard's DDL is turned into what the target lacks as it is now (`evolution`), and into work on that shard's rows
//! (`sweep`). Both can be done again after a crash.

mod ddl;
mod evolution;
mod filling;
mod key;
mod members;
mod registry;
mod share;
mod sweep;
#[cfg(test)]
mod tests;

pub(crate) use ddl::Plan;
pub(crate) use members::Members;
pub use registry::feeds_of_targets;
pub(crate) use registry::{MEMBERS, OWNERS, TARGETS, forget, unmark_sql};
pub(crate) use share::Share;
