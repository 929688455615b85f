//! How many transactions run on the target at once. docs/performance.md describes it for users.
//!
//! `window` turns the ends of transactions into samples, and `controller` a sample into the next limit. Neither reads
//! a clock, so `simulation` runs them against made-up targets. `governor` gives them to the lanes.
//!
//! The limit only delays transactions. No order and no guarantee rests on it.

mod controller;
mod governor;
#[cfg(test)]
mod simulation;
mod window;

pub use changefeed_model::meters::Setback;
pub use governor::Governor;

/// For an error of the server that the same transaction may not meet again.
pub fn setback_of(code: u16) -> Option<Setback> {
    match code {
        // A deadlock, and TiDB's conflicts between optimistic transactions or with a change of schema.
        1213 | 8002 | 8005 | 8022 | 8028 | 9007 => Some(Setback::Deadlock),
        // The second is TiDB's, for a lock that it could not resolve in time.
        1205 | 9004 => Some(Setback::LockWait),
        // Too many connections, threads or transactions, or a user's quota.
        1040 | 1135 | 1203 | 1226 | 1637 => Some(Setback::Busy),
        // TiDB: PD or TiKV timed out, TiKV is busy, a region is unavailable.
        9001..=9003 | 9005 => Some(Setback::Busy),
        _ => None,
    }
}
