//! Lets transactions leave in commit order, up to the lowest watermark.

use std::time::{Duration, Instant};

use changefeed_model::{Events, Result, TransactionId, Tso, unix_millis};

use super::entry::Entry;
use super::group::{Group, Step};
use super::ordinal::is_spread;
use super::outlet::Change;
use super::{DRAIN_BYTES, DRAIN_STEPS, Order};
use crate::cursor::{Cut, KafkaCursor, merged_id};

/// For this long after the first watermark, a partition that has never held a message is waited for.
pub(super) const UNUSED_AFTER: Duration = Duration::from_secs(10);
/// Changes that wait this long for a watermark raise a warning.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Merging {
    /// The time of the last drain.
    pub now: Option<Instant>,
    /// `UNUSED_AFTER` has passed.
    pub has_waited: bool,
    first_watermark: Option<Instant>,
    /// The partitions that are merged, and the id that their transactions share.
    members: Option<(Vec<i32>, TransactionId)>,
    group: Option<Group>,
    /// The highest that the merge has come to.
    released: Tso,
    /// Since when changes have waited for a watermark above `released`.
    stuck_since: Option<Instant>,
    has_warned_of_idleness: bool,
}

impl Merging {
    /// A rewind keeps the clock, and a hand-over brings partitions that were merged to different points.
    pub(super) fn resuming(cursor: &KafkaCursor, clock: Tso) -> Self {
        let delivered = cursor.partitions.iter().map(|place| place.delivered).filter(|it| *it > Tso(0));
        Self { released: delivered.min().unwrap_or_default().min(clock), ..Self::default() }
    }

    pub(super) fn is_within_transaction(&self) -> bool {
        self.group.is_some()
    }
}

impl Order {
    pub(super) fn release_merged(&mut self, out: &mut Events, now: Instant) -> Result<bool> {
        if (0..self.lanes.len()).any(|at| self.reach(at) > 0) {
            self.merging.has_waited = now - *self.merging.first_watermark.get_or_insert(now) >= UNUSED_AFTER;
        }
        let bound = Tso(self.holding_lanes().map(|at| self.reach(at)).min().unwrap_or(0));
        let (most_weight, mut are_members_known) = (out.weight + DRAIN_BYTES, false);
        for _ in 0..DRAIN_STEPS {
            if out.weight >= most_weight {
                break;
            }
            if self.merging.group.is_none() {
                if !std::mem::replace(&mut are_members_known, true) {
                    self.choose_members();
                }
                match self.waiting.lowest().map(|key| Tso(key[0])).filter(|rank| *rank <= bound && bound > Tso(0)) {
                    Some(rank) => self.open_group(rank),
                    None => {
                        self.pass(bound);
                        self.sweep_shelf()?;
                        self.watch(bound, now);
                        self.outlet.progress(out);
                        return Ok(false);
                    }
                }
            }
            self.step(out)?;
        }
        Ok(true)
    }

    fn choose_members(&mut self) {
        let cursor = &self.outlet.cursor;
        let members = Vec::from_iter(self.holding_lanes().map(|at| cursor.partitions[at].partition));
        if self.merging.members.as_ref().is_none_or(|(known, _)| *known != members) {
            let id = merged_id(&cursor.topic, &members);
            self.merging.members = Some((members, id));
        }
    }

    fn open_group(&mut self, rank: Tso) {
        if rank <= self.merging.released && self.merging.released > Tso(0) {
            self.outlet.warn(
                "A partition that had never held a message, or is new in source.partitions, has brought changes from \
                 before the point that the others were merged to. They are delivered, but out of commit order and below \
                 the feed's watermark: compare the tables."
                    .to_owned(),
            );
        }
        self.merging.group = Some(Group::new(rank, &self.outlet.cursor.cuts));
    }

    fn step(&mut self, out: &mut Events) -> Result<()> {
        let Merging { group: Some(group), members: Some((members, id)), .. } = &mut self.merging else {
            return Ok(());
        };
        let step = group.step(&mut self.waiting, &mut self.benches, &self.shelf)?;
        let rank = group.rank;
        match step {
            Step::Worked => {}
            Step::Change { ordinal, record } => {
                let (entry, values_at) = Entry::unpack(&record)?;
                if self.outlet.ends_before(&entry) {
                    // Copied rows and DDL may share a `commit_ts` with a transaction, and keep their own `start_ts`.
                    let cut = Cut { commit_ts: rank, below: ordinal, partitions: members.clone() };
                    self.outlet.cursor.cuts.retain(|known| !is_within(known, &cut));
                    self.outlet.cursor.cuts.push(cut);
                    self.outlet.commit(out);
                }
                // Only the owner of the lowest partition has passed DDL on.
                let cuts = group.cuts.iter().filter(|cut| cut.partitions.first() == members.first());
                let delivered_below = cuts.map(|cut| cut.below).max().unwrap_or(0);
                let change = Change { entry, record, values_at, id, number: rank.0, ordinal, delivered_below };
                self.outlet.give(change, &self.shelf, out)?;
            }
            Step::Done => {
                for table in group.replaced_early() {
                    self.outlet.warn(format!(
                        "{table} was replaced at the commit_ts of rows that were copied from the old table. They are \
                         delivered into the new one: have the topic's writer copy it again."
                    ));
                }
                if self.options.applies_ddl && group.has_unlinked_rows() {
                    self.outlet.warn(
                        "A transaction over several partitions has deletes with only their key, beside rows that name no \
                         key. Under safe-mode, a value that passes between rows of a second unique key can then cost a \
                         row: have the topic's writer send whole rows in deletes, or give the table a primary key."
                            .to_owned(),
                    );
                }
                self.held -= group.gathered;
                self.merging.group = None;
                self.pass(rank);
                self.outlet.commit(out);
            }
        }
        Ok(())
    }

    /// All that the members have up to there has left.
    fn pass(&mut self, rank: Tso) {
        let members = self.merging.members.as_ref().map_or(&[][..], |(members, _)| members);
        let is_everyone = members.len() == self.lanes.len();
        for place in &mut self.outlet.cursor.partitions {
            if is_everyone || members.binary_search(&place.partition).is_ok() {
                place.delivered = place.delivered.max(rank);
            }
        }
        if rank > self.merging.released {
            (self.merging.released, self.merging.stuck_since) = (rank, None);
        }
        self.outlet.complete_up_to(rank);
        self.settle();
    }

    fn watch(&mut self, bound: Tso, now: Instant) {
        if self.lanes.is_empty() {
            // Its clock must stand still, since it may yet get a new partition. But it is behind in nothing.
            self.outlet.delivered_until(unix_millis());
            if !std::mem::replace(&mut self.merging.has_warned_of_idleness, true) {
                self.outlet.warn(
                    "A worker has no partition, and so holds back the feed's own watermarks. Lower spec.workers to \
                     the number of partitions."
                        .to_owned(),
                );
            }
        }
        let since = (self.held > 0).then(|| self.merging.stuck_since.unwrap_or(now));
        self.merging.stuck_since = since;
        if since.is_some_and(|since| now - since >= PATIENCE) {
            self.merging.stuck_since = Some(now);
            let lowest = self.holding_lanes().filter(|at| self.reach(*at) == bound.0).take(8);
            let named = Vec::from_iter(lowest.map(|at| self.outlet.cursor.partitions[at].partition.to_string()));
            self.outlet.warn(format!(
                "Changes have waited over a minute for a watermark in partition {}. See that the topic's writer runs, and \
                 that it sends watermarks there. Leave a partition that it does not use out of source.partitions. If it \
                 sends none at all, set source.watermarks to false.",
                named.join(", ")
            ));
        }
    }
}

fn is_within(cut: &Cut, other: &Cut) -> bool {
    (cut.commit_ts, &cut.partitions, is_spread(cut.below))
        == (other.commit_ts, &other.partitions, is_spread(other.below))
        && cut.below <= other.below
}
