//! Timestamps in TiDB's form, and the clock that derives them for a log that has none.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::Transaction;

const COUNTER_BITS: u32 = 18;

/// Unix milliseconds shifted left by 18 bits, plus a counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Tso(pub u64);

impl Tso {
    /// Of a `start_ts`, the second in which its transaction committed: see `Clock`.
    pub fn commit_second(self) -> u64 {
        self.millis() / 1000 + self.millis() % 1000
    }

    /// The timestamp of that millisecond with a counter of zero.
    pub fn from_millis(millis: u64) -> Self {
        Self(millis << COUNTER_BITS)
    }

    pub fn millis(self) -> u64 {
        self.0 >> COUNTER_BITS
    }
}

/// This machine's time.
pub fn unix_millis() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64)
}

/// Numbers every transaction of a log. It is part of the checkpoint, so a replay gives the same values.
///
/// `start_ts` is unique because its millisecond holds the duration, which with its second gives back the
/// commit's second, and its counter holds the transaction's index within that second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Clock {
    /// Of the last transaction.
    pub commit_ts: Tso,
    /// How many transactions have a `commit_ts` in that same second.
    pub in_second: u64,
}

impl Clock {
    pub fn starting_at(millis: u64) -> Self {
        Self { commit_ts: Tso::from_millis(millis), in_second: 0 }
    }

    /// This clock, set forward to that millisecond if it is behind it.
    #[must_use]
    pub fn not_before(self, millis: u64) -> Self {
        let commit_ts = self.commit_ts.max(Tso::from_millis(millis));
        let is_same_second = commit_ts.millis() / 1000 == self.commit_ts.millis() / 1000;
        Self { commit_ts, in_second: if is_same_second { self.in_second } else { 0 } }
    }

    /// Stamps the next transaction. Without a `commit_millis` to believe, it just follows the last one.
    pub fn tick(&mut self, commit_millis: Option<u64>, first_write_second: u64) -> Transaction {
        let last_second = self.commit_ts.millis() / 1000;
        let mut earliest = commit_millis.unwrap_or(0);
        if self.in_second == 1 << COUNTER_BITS {
            earliest = earliest.max((last_second + 1) * 1000);
        }
        // A counter of zero is never used, which leaves room below for `start_ts`.
        let next = Tso(self.commit_ts.0 + 1);
        let commit_ts = next.max(Tso(Tso::from_millis(earliest.max(next.millis())).0 + 1));

        let second = commit_ts.millis() / 1000;
        let index = if second == last_second { self.in_second } else { 0 };
        let duration = second.saturating_sub(first_write_second).min(999);
        *self = Self { commit_ts, in_second: index + 1 };
        let start_ts = Tso(Tso::from_millis((second - duration) * 1000 + duration).0 + index);
        Transaction { start_ts, commit_ts, begin: None }
    }

    /// Stamps copied rows without moving, so that a replay numbers the log's transactions the same way.
    /// The counter of its `start_ts` is the last one, which a transaction's all but never reaches.
    pub fn between_transactions(self) -> Transaction {
        let start_ts = Tso(Tso::from_millis(self.commit_ts.millis()).0.saturating_sub(1));
        Transaction { start_ts, commit_ts: Tso(self.commit_ts.0 + 1), begin: None }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    const SECOND: u64 = 1_700_000_000;

    #[test]
    fn timestamps_follow_the_documented_formulas() {
        let mut clock = Clock::starting_at(SECOND * 1000);
        let millis = (SECOND + 5) * 1000 + 250;
        let first = clock.tick(Some(millis), SECOND + 5);
        assert_eq!((first.start_ts.0, first.commit_ts.0), (((SECOND + 5) * 1000) << 18, (millis << 18) + 1));

        let long = clock.tick(Some(millis), SECOND + 2);
        assert_eq!([first, long].map(|it| it.start_ts.commit_second()), [SECOND + 5; 2]);
        assert_eq!((long.start_ts.0, long.commit_ts.0), ((((SECOND + 2) * 1000 + 3) << 18) + 1, (millis << 18) + 2));
    }

    #[test]
    fn timestamps_stay_unique_and_ordered_when_time_stalls_or_runs_backwards() {
        let mut clock = Clock::starting_at(SECOND * 1000 + 999);
        let mut starts = HashSet::new();
        for n in 0..600_000_u64 {
            let previous = clock.commit_ts;
            let commit_millis = [None, Some(1), Some(SECOND * 1000)][n as usize % 3];
            let first_write = [0, SECOND, SECOND + 1, SECOND + 9][n as usize % 4];
            let stamped = clock.tick(commit_millis, first_write);
            assert!(previous < stamped.commit_ts && Tso(0) < stamped.start_ts && stamped.start_ts < stamped.commit_ts);
            assert!(starts.insert(stamped.start_ts.0), "transaction {n} repeats a start_ts");
        }
    }
}
