//! Lets changes leave where no watermark says that a transaction is whole: by time, or as they came.
//!
//! Each partition keeps its order, so its offset says all. A transaction is what follows each other in one partition
//! with one pair of timestamps. The clock stands still, since an earlier `commit_ts` may always follow.

use changefeed_model::{Events, Result, unix_millis};

use super::entry::{Entry, Subject};
use super::intake::STATEMENT_WIDTH;
use super::outlet::Change;
use super::sorter::damaged;
use super::{DRAIN_BYTES, DRAIN_STEPS, Merge, Order};
use crate::cursor::{unmerged_id, unmerged_ordinal};

impl Order {
    pub(super) fn release_unmerged(&mut self, out: &mut Events) -> Result<bool> {
        // A partition may still bring more of the millisecond that it has come to.
        let bound = self.holding_lanes().map(|at| self.reach(at)).min();
        let is_ready =
            |order: &Self| order.waiting.lowest().is_some_and(|key| bound.is_none_or(|bound| key[0] < bound));
        let (most_weight, mut steps, mut named) = (out.weight + DRAIN_BYTES, 0..DRAIN_STEPS, None);
        while is_ready(self) && out.weight < most_weight && steps.next().is_some() {
            let (_, record) = self.waiting.pop()?.ok_or_else(damaged)?;
            let (entry, values_at) = Entry::unpack(&record)?;
            if self.outlet.ends_before(&entry) {
                self.outlet.commit(out);
            }
            let cursor = &self.outlet.cursor;
            let at = cursor.find(entry.partition).map_err(|_| damaged())?;
            named.take_if(|(partition, _)| *partition != entry.partition);
            let (_, id) = named.get_or_insert_with(|| (entry.partition, unmerged_id(&cursor.topic, entry.partition)));
            let (ordinal, number) = (unmerged_ordinal(entry.offset, entry.index), entry.commit_ts.0);
            let delivered_below = unmerged_ordinal(cursor.partitions[at].offset, cursor.partitions[at].index);
            let change = Change { entry, record, values_at, id, number, ordinal, delivered_below };
            self.outlet.give(change, &self.shelf, out)?;

            let width = if matches!(entry.subject, Subject::Ddl { .. }) { STATEMENT_WIDTH } else { 1 };
            let place = &mut self.outlet.cursor.partitions[at];
            (place.offset, place.index) =
                if entry.ends_message { (entry.offset + 1, 0) } else { (entry.offset, entry.index + width) };
            (self.lanes[at].waiting, self.held) = (self.lanes[at].waiting - 1, self.held - 1);
        }
        self.settle();
        self.outlet.delivered_until(self.time_millis());
        self.outlet.commit(out);
        self.outlet.progress(out);
        self.sweep_shelf()?;
        Ok(is_ready(self))
    }

    /// By Kafka's timestamps, up to when every message has left.
    fn time_millis(&self) -> u64 {
        let unread = self.lanes.iter().filter(|lane| !lane.is_at_end).map(|lane| lane.time.0);
        let waiting = self.waiting.lowest().map(|key| if self.options.merge == Merge::Arrival { 0 } else { key[0] });
        unread.chain(waiting).fold(unix_millis(), u64::min)
    }
}
