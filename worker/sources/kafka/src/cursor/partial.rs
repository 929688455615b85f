//! The names of transactions, and how a cursor takes in a part of one.
//!
//! After a restart another transaction may come first, or the same one from other partitions. The pipeline would then
//! forget how much it had delivered. So an id and an ordinal say all that is needed to put that in the cursor.

use std::sync::Arc;

use changefeed_model::{Fault, Partial, Reason, Result, TransactionId, Tso};

use super::{Cut, KafkaCursor};

/// Without watermarks, an ordinal is a message's offset, and in this many bits an index within the message.
pub(crate) const INDEX_BITS: u32 = 20;

/// For the changes of those partitions, in rising order, at one `commit_ts`. Set `number` to that.
pub(crate) fn merged_id(topic: &Arc<str>, partitions: &[i32]) -> TransactionId {
    let ranges = partitions.chunk_by(|one, next| one + 1 == *next).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    let server = format!("{}s {}", TransactionId::PARTITION, Vec::from_iter(ranges).join(","));
    TransactionId { series: topic.clone(), number: 0, server: server.into() }
}

/// For changes that follow each other in one partition. Set `number` to their `commit_ts`.
pub(crate) fn unmerged_id(topic: &Arc<str>, partition: i32) -> TransactionId {
    let server = format!("{} {partition}", TransactionId::PARTITION);
    TransactionId { series: topic.clone(), number: 0, server: server.into() }
}

pub(crate) fn unmerged_ordinal(offset: i64, index: u64) -> u64 {
    (offset.cast_unsigned() << INDEX_BITS) + index
}

impl KafkaCursor {
    /// Doing it twice changes nothing.
    pub(super) fn fold(&mut self, partial: &Partial) -> Result<()> {
        self.try_fold(partial).ok_or_else(|| {
            let message = format!("the checkpoint is inside {}, which is not of this topic", partial.transaction);
            Fault::new(Reason::ErrCheckpointUnreadable, message)
        })
    }

    fn try_fold(&mut self, Partial { transaction, ordinal }: &Partial) -> Option<()> {
        let (plural, list) = transaction.server.strip_prefix(TransactionId::PARTITION)?.split_once(' ')?;
        if plural.is_empty() {
            let reached = ((ordinal >> INDEX_BITS).cast_signed(), ordinal % (1 << INDEX_BITS));
            if let Ok(at) = self.find(list.parse().ok()?) {
                let place = &mut self.partitions[at];
                (place.offset, place.index) = reached.max((place.offset, place.index));
            }
            return Some(());
        }
        let mut partitions = Vec::new();
        for range in list.split(',') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let range = first.parse::<i32>().ok()?..=last.parse().ok()?;
            partitions.extend(self.offsets().map(|(partition, _)| partition).filter(|own| range.contains(own)));
        }
        let cut = Cut { commit_ts: Tso(transaction.number), below: *ordinal, partitions };
        if !self.cuts.contains(&cut) {
            self.cuts.push(cut);
        }
        self.drop_passed_cuts();
        Some(())
    }
}
