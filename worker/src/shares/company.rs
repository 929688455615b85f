//! What the other workers' stored records mean for this one. It does no I/O.
//!
//! A record may be old, and within a generation a worker only moves on. So all that is concluded here still holds.

use changefeed_model::{Boundary, Checkpoint, Meeting, Record, Seat, Stage, Standing, Tso, goal_of};
use changefeed_source_mysql::workers_met;

pub struct Company {
    id: String,
    seat: Seat,
    /// The digest of where the feed ends.
    goal: String,
    /// By slot.
    records: Vec<Option<Record>>,
}

/// A worker's part in a meeting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Delivers,
    Follows,
}

/// The end of a wait at a meeting.
#[derive(Debug)]
pub struct Turn {
    pub role: Role,
    /// The sink's state of those that this worker had to wait for.
    pub states: Vec<serde_json::Value>,
    /// Of all others that are concerned.
    pub cursors: Vec<serde_json::Value>,
    /// One of them has finished before the meeting.
    pub has_absentee: bool,
}

/// The workers that something has to wait for.
pub type Awaited = Vec<u32>;

impl Company {
    /// Of the worker that has stored `own`, and knows nothing of the others yet.
    pub(super) fn new(own: &Checkpoint, goal: String) -> Self {
        Self { id: own.id.clone(), seat: own.seat.clone(), goal, records: Vec::new() }
    }

    pub(super) fn with(&self, records: Vec<Option<Record>>) -> Self {
        Self { id: self.id.clone(), seat: self.seat.clone(), goal: self.goal.clone(), records }
    }

    /// Whether this worker should end its run for a hand-over: worker 0 has begun one, or is this one and has one to do.
    pub fn is_dismissed(&self) -> bool {
        if self.seat.share.index == 0 {
            return self
                .others()
                .any(|(_, it)| it.and_then(Record::finished).is_some_and(|it| goal_of(it) != self.goal));
        }
        let Some(Some(head)) = self.records.first() else { return false };
        let Seat { generation, stage, .. } = *head.seat();
        let is_over =
            generation > self.seat.generation || (generation == self.seat.generation && stage == Stage::Closing);
        if head.id() == self.id { is_over } else { head.replaces().contains(&self.id) }
    }

    /// The watermark that holds for all the others. `is_last` leaves out those that have finished.
    pub fn watermark(&self, is_last: bool) -> Tso {
        let counts = |record: &Option<&Record>| !(is_last && record.is_some_and(|it| self.has_finished(it)));
        let records = self.others().map(|(_, record)| record).filter(counts);
        records.map(|record| record.map_or(Tso(0), Record::commit_ts)).min().unwrap_or(Tso(u64::MAX))
    }

    /// Succeeds once a worker that ends at `commit_ts` can send that as its last watermark.
    pub fn has_reached(&self, commit_ts: Tso) -> Result<(), Awaited> {
        self.all(self.others().map(|(index, _)| index), |record| record.commit_ts() >= commit_ts)
    }

    /// Whether no table is left to copy, for a worker that has none at `own`.
    ///
    /// A table changes hands at a meeting, so of one record past it and one before it, neither may list the table. And a
    /// record at rest may be a seed, which does not count what a request or an edit has added to the copy.
    pub fn has_copied(&self, own: &Boundary) -> bool {
        let has_none_left = |record: &Record| record.complete_up_to().is_some() && !record.is_at_rest();
        if self.all(self.others().map(|(index, _)| index), has_none_left).is_err() {
            return false;
        }
        let own = own.cursor.to_json();
        let cursors = self.others().filter_map(|(_, record)| record).map(Record::cursor).chain([&own]);
        let mut met = cursors.flat_map(workers_met).filter(|(index, _)| *index != self.seat.share.index);
        met.all(|(index, before)| self.all([index].into_iter(), |record| record.commit_ts() > before).is_ok())
    }

    /// Succeeds once this worker can go on.
    pub fn turn(&self, meeting: &Meeting) -> Result<Turn, Awaited> {
        let own = self.seat.share.index;
        let others = meeting.workers.iter().copied().filter(|worker| *worker != own);
        let records = others.clone().filter_map(|index| self.record(index));
        let standing = |record: &Record| meeting.place.standing(record.cursor());
        let has_arrived = |record: &Record| standing(record) >= Standing::Arrived;
        let turn = |role, states| {
            let cursors = records.clone().map(|it| it.cursor().clone()).collect();
            Turn { role, states, cursors, has_absentee: !records.clone().all(has_arrived) }
        };
        for &earlier in meeting.workers.iter().take_while(|worker| **worker != own) {
            match self.record(earlier) {
                Some(record) if standing(record) == Standing::Past => {
                    // The records are not read at one moment, and the others' cursors are needed as it saw them.
                    self.all(others.clone(), has_arrived)?;
                    return Ok(turn(Role::Follows, vec![record.sink().clone()]));
                }
                Some(record) if self.has_finished(record) => {}
                _ => return Err(vec![earlier]),
            }
        }
        self.all(others.clone(), has_arrived)?;
        Ok(turn(Role::Delivers, records.clone().map(|record| record.sink().clone()).collect()))
    }

    /// Succeeds if each of those has finished, or has a record that `is_there`.
    fn all(&self, workers: impl Iterator<Item = u32>, is_there: impl Fn(&Record) -> bool) -> Result<(), Awaited> {
        let is_awaited = |index: &u32| !self.record(*index).is_some_and(|it| self.has_finished(it) || is_there(it));
        let awaited = Vec::from_iter(workers.filter(is_awaited));
        if awaited.is_empty() { Ok(()) } else { Err(awaited) }
    }

    /// It sends no more changes.
    fn has_finished(&self, record: &Record) -> bool {
        record.finished().is_some_and(|finished| goal_of(finished) == self.goal)
    }

    fn others(&self) -> impl Iterator<Item = (u32, Option<&Record>)> {
        let others = (0..self.seat.share.layout.workers).filter(|index| *index != self.seat.share.index);
        others.map(|index| (index, self.record(index)))
    }

    /// One of another generation is about other tables, or another pass over the log.
    fn record(&self, index: u32) -> Option<&Record> {
        let record = self.records.get(index as usize)?.as_ref();
        record.filter(|record| record.is_of(&self.id, self.seat.generation))
    }
}
