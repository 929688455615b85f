//! For how long the consumer has waited in vain for what it is owed.
//!
//! The lookout has connections of its own, which may outlive a password or a firewall's rule. So only this tells a
//! consumer that cannot connect from one whose partitions are idle.

use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Default)]
pub(super) struct Arrears {
    /// All the time that the consumer has spent waiting. Time in which it was busy or not asked says nothing.
    waited: Duration,
    /// The partitions that owe a message or the news of their end, each with `waited` as it was then.
    owing: BTreeMap<i32, Duration>,
    ends: BTreeMap<i32, i64>,
}

impl Arrears {
    /// The partition was assigned, or has given a message.
    pub(super) fn expect_more(&mut self, partition: i32) {
        self.owing.insert(partition, self.waited);
    }

    /// It has come to its end, or is no longer read.
    pub(super) fn settle(&mut self, partition: i32) {
        self.owing.remove(&partition);
    }

    /// The brokers say that it ends at `end`, and it has been read up to `next`. Only an end that rises is news, since
    /// compaction can leave a gap before it for good.
    pub(super) fn note_end(&mut self, partition: i32, end: i64, next: i64) {
        if self.ends.insert(partition, end).is_some_and(|earlier| earlier < end) && next < end {
            self.owing.entry(partition).or_insert(self.waited);
        }
    }

    pub(super) fn note_wait(&mut self, time: Duration) {
        self.waited += time;
    }

    /// The partition that has owed for longest, and for how long.
    pub(super) fn longest(&self) -> Option<(i32, Duration)> {
        let (partition, since) = self.owing.iter().min_by_key(|(_, since)| **since)?;
        Some((*partition, self.waited - *since))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_partition_owes_until_its_end_and_again_once_that_rises() {
        let mut arrears = Arrears::default();
        [0, 1].into_iter().for_each(|partition| arrears.expect_more(partition));
        arrears.note_wait(SECOND);
        arrears.expect_more(0);
        arrears.note_wait(SECOND);
        assert_eq!(arrears.longest(), Some((1, 2 * SECOND)), "the messages of one do not excuse another");

        [0, 1].into_iter().for_each(|partition| arrears.settle(partition));
        for (end, next) in [(7, 5), (7, 5), (8, 8)] {
            arrears.note_end(0, end, next);
            assert_eq!(arrears.longest(), None);
        }
        for end in [9, 10] {
            arrears.note_end(0, end, 8);
            arrears.note_wait(SECOND);
        }
        assert_eq!(arrears.longest(), Some((0, 2 * SECOND)));
    }
}
