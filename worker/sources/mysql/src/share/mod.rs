//! One worker's share of the log. Every worker reads all of it and follows all DDL, and decodes only its own tables.
//!
//! Why each change is delivered by exactly one worker, and each table's in order:
//!
//! - A table's owner depends on its name and the layout alone (`owners`).
//! - Ordinals are counted over all rows, so a place inside a transaction means the same to every worker.
//! - A change is left out only if a floor says that the earlier owner of its table has delivered it (`floors`). That is
//!   judged by the place in the log, and an XA transaction's place is that of its commit.
//! - Rows pass from one name to another only through DDL. A statement that ties the tables of several workers together
//!   (`ties`) is a meeting, before which each of them has stored all earlier changes (`meeting`).
//! - What the sink holds of a table is known to its owner alone. That knowledge comes with the table: from a floor when
//!   the stream reaches it, and from the other worker's cursor at a meeting.

mod floors;
mod join;
mod meeting;
mod opening;
mod owners;
mod ties;

use changefeed_model::Clock;

pub(crate) use self::floors::{Floors, Legacy};
pub use self::join::join;
pub use self::meeting::workers_met;
pub(crate) use self::meeting::{Attendance, Call, Holding, Meetings};
pub(crate) use self::opening::Opening;
pub use self::owners::Holder;
pub(crate) use self::ties::{Ties, gives_a_name};

/// The ordinal of DDL that is not to be delivered, and that the copy must see all the same. It never leaves the source.
pub(crate) const PASSED_OVER: u64 = u64::MAX;

/// A clock that is behind neither. Workers' clocks differ at one place by what their copies have stamped.
pub(crate) fn later(one: Clock, other: Clock) -> Clock {
    let second = |clock: Clock| clock.commit_ts.millis() / 1000;
    if second(one) == second(other) {
        return Clock { commit_ts: one.commit_ts.max(other.commit_ts), in_second: one.in_second.max(other.in_second) };
    }
    std::cmp::max_by_key(one, other, |clock| clock.commit_ts)
}

#[cfg(test)]
mod tests;
