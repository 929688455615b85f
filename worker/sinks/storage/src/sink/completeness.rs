//! How far the whole feed has come: `metadata`, and the time from which files expire.
//!
//! Each worker reads the others' checkpoints after it has stored its own. So of two that store at once, at least one
//! sees both, and the last worker to finish leaves the final `metadata`.
//!
//! The lowest checkpoint counts only once it is past every worker's copy. Copied rows bear the time of their reading,
//! so a loader that stopped at an earlier time would have a part of a table.

use std::collections::BTreeMap;

use changefeed_model::tripwire::{self, Step};
use changefeed_model::{Boundary, Checkpoint, Record, Result, Tso, goal_of};

use super::Target;
use super::expiry::Horizon;
use super::mark::Mark;
use crate::checkpoint::State;
use crate::layout;

pub(super) struct Completeness {
    metadata: Mark,
    horizon: Horizon,
    /// By index, for those whose last record that was read is of this generation, and has no copy under way.
    others: BTreeMap<u32, Reached>,
}

#[derive(Clone, Copy)]
pub(super) struct Reached {
    commit_ts: Tso,
    pub(super) time_millis: u64,
    /// See `State::copied_until`.
    copied_until: Option<Tso>,
}

impl Completeness {
    pub(super) fn new(horizon: Horizon) -> Self {
        let metadata = Mark::unread(layout::METADATA.to_owned(), |stored| Some(layout::parse_metadata(stored)?.0));
        Self { metadata, horizon, others: BTreeMap::new() }
    }

    /// Call it once the checkpoint is stored, with the `copied_until` of its state.
    pub(super) async fn follow(
        &mut self,
        target: &Target,
        stored: &Checkpoint,
        copied_until: Option<Tso>,
    ) -> Result<()> {
        let reached = match Reached::of(&stored.position.boundary) {
            Some(own) => self.reached_by_all(target, stored, Reached { copied_until, ..own }).await?,
            None => None,
        };
        self.horizon.follow(reached);
        let Some(Reached { commit_ts, .. }) = reached else { return Ok(()) };
        let writers = stored.seat.share.layout.workers as usize;
        self.metadata.raise_among(writers, target, commit_ts.0, layout::metadata(commit_ts)).await?;
        tripwire::pass(Step::MetadataWritten);
        Ok(())
    }

    async fn reached_by_all(&mut self, target: &Target, stored: &Checkpoint, own: Reached) -> Result<Option<Reached>> {
        let share = &stored.seat.share;
        // Only worker 0 deletes expired files. One that is known to be far enough need not be read again.
        let minds_time = share.index == 0 && target.settings.expiry.is_some();
        let is_ahead =
            |it: &Reached| it.commit_ts >= own.commit_ts && !(minds_time && it.time_millis < own.time_millis);
        let others = || (0..share.layout.workers).filter(|&index| index != share.index);
        let due = Vec::from_iter(others().filter(|index| !self.others.get(index).is_some_and(is_ahead)));
        let records = target.keeper.slot().records(due.iter().copied()).await?;
        for (index, record) in due.into_iter().zip(records) {
            match record.and_then(|record| Reached::of_peer(&record, stored, own)) {
                Some(reached) => self.others.insert(index, reached),
                None => self.others.remove(&index),
            };
        }
        let all = others().try_fold(own, |all, index| Some(all.and(*self.others.get(&index)?)));
        Ok(all.filter(|all| all.copied_until <= Some(all.commit_ts)))
    }
}

impl Reached {
    /// `None` during a copy.
    pub(super) fn of(boundary: &Boundary) -> Option<Self> {
        Some(Self { commit_ts: boundary.complete_up_to()?, time_millis: boundary.time_millis, copied_until: None })
    }

    /// As the worker sees it that has stored `stored`, and reached `own`.
    fn of_peer(record: &Record, stored: &Checkpoint, own: Self) -> Option<Self> {
        if !record.is_of(&stored.id, stored.seat.generation) {
            return None;
        }
        let copied_until = State::from_stored(record.sink()).ok()?.copied_until;
        // Workers that only copy end at different times, and once all have, no row is left to come.
        if stored.finished.is_some() && record.finished().map(goal_of) == stored.finished.as_deref().map(goal_of) {
            return Some(Self { copied_until, ..own });
        }
        Some(Self { commit_ts: record.complete_up_to()?, time_millis: record.time_millis(), copied_until })
    }

    /// What holds for both.
    fn and(self, other: Self) -> Self {
        Self {
            commit_ts: self.commit_ts.min(other.commit_ts),
            time_millis: self.time_millis.min(other.time_millis),
            copied_until: self.copied_until.max(other.copied_until),
        }
    }
}
