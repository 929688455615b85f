//! What earlier owners have delivered, and how far the stream has come towards each of them.
//!
//! A floor is *reached* at the first transaction that lies beyond it, or at the end of the log. It stays in the
//! boundary until that transaction commits, since it may cover a part of it.

use std::sync::Arc;

use changefeed_model::{Clock, CopyState, Coverage, Floor, Result, TableName, TransactionId};

use super::{Attendance, Holder, Opening};
use crate::control::{Control, LogEnd};
use crate::cursor::BinlogCursor;
use crate::resume;

/// What an earlier owner leaves to the copy.
#[derive(Clone)]
pub(crate) struct Legacy {
    /// Tells it from the others of this run.
    pub(crate) number: usize,
    pub(crate) holder: Holder,
    pub(crate) copy: Arc<CopyState>,
    pub(crate) clock: Clock,
    /// It may have given an incomplete table to a worker that stopped before it took it. No floor's copy counts that.
    pub(crate) is_passing_a_table: bool,
}

#[derive(Default)]
pub(crate) struct Floors(Vec<Tracked>);

struct Tracked {
    floor: Floor,
    cursor: BinlogCursor,
    legacy: Legacy,
    is_reached: bool,
    /// It covers the open transaction's changes below this ordinal.
    covers_below: u64,
}

impl Floors {
    pub(crate) fn new(floors: &[Floor]) -> Result<Self> {
        let track = |(number, floor): (usize, &Floor)| {
            let (holder, cursor) = (Holder::of(&floor.share)?, BinlogCursor::from_json(floor.cursor.to_json())?);
            let is_passing_a_table = cursor.meetings.iter().any(|note| is_between_workers(note, floor, floors));
            let legacy = Legacy { number, holder, copy: floor.copy.clone(), clock: floor.clock, is_passing_a_table };
            Ok(Tracked { floor: floor.clone(), cursor, legacy, is_reached: false, covers_below: 0 })
        };
        floors.iter().enumerate().map(track).collect::<Result<_>>().map(Self)
    }

    /// Fails unless this server's log leads to each floor that lies beyond `start`. On one that was restored or has
    /// lost transactions, a floor would cover other changes than its worker delivered.
    pub(crate) async fn verify(&mut self, control: &mut Control, end: &LogEnd, start: &BinlogCursor) -> Result<()> {
        for Tracked { cursor, .. } in &mut self.0 {
            let placed = match start.has_reached(cursor) {
                true => start.clone(),
                false => resume::verify(control, end, cursor.clone()).await?,
            };
            *cursor = BinlogCursor { meetings: cursor.meetings.clone(), ..placed };
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn legacies(&self) -> Vec<Legacy> {
        self.0.iter().map(|tracked| tracked.legacy.clone()).collect()
    }

    /// The earlier owners may have stopped in the middle of a meeting.
    pub(crate) fn attendances(&self) -> Vec<Attendance> {
        self.0.iter().flat_map(|tracked| tracked.cursor.meetings.iter().cloned()).collect()
    }

    /// Turns to the transaction that follows `cursor`. Returns the floors that are reached with that, oldest first.
    pub(crate) fn enter(&mut self, id: &TransactionId, opening: &Opening, cursor: &BinlogCursor) -> Vec<Legacy> {
        let mut reached = Vec::new();
        for tracked in &mut self.0 {
            if opening.is_behind(&tracked.cursor) {
                tracked.covers_below = u64::MAX;
                continue;
            }
            // Ordinals from another server mean nothing here, and the identity names the server.
            let partial = tracked.floor.partial.as_ref().filter(|partial| partial.transaction == *id);
            tracked.covers_below = partial.map_or(0, |partial| partial.ordinal);
            // A server that has taken over may log the transactions of several writers in another order.
            if !tracked.cursor.is_by_gtid() || cursor.has_reached(&tracked.cursor) {
                tracked.is_reached = true;
                reached.push(tracked.legacy.clone());
            }
        }
        reached
    }

    /// The first ordinal of the open transaction that no earlier owner for whom `is_concerned` holds has delivered.
    #[inline]
    pub(crate) fn delivered(&self, is_concerned: impl Fn(&Holder) -> bool) -> u64 {
        let raise = |highest: u64, tracked: &Tracked| match tracked.covers_below {
            below if below > highest && is_concerned(&tracked.legacy.holder) => below,
            _ => highest,
        };
        self.0.iter().fold(0, raise)
    }

    #[inline]
    pub(crate) fn delivered_of(&self, name: &TableName) -> u64 {
        self.delivered(|holder| holder.holds(name))
    }

    /// Ends the open transaction. Returns the floors that are left, if they are fewer now.
    #[inline]
    pub(crate) fn leave(&mut self) -> Option<Arc<Vec<Floor>>> {
        let before = self.0.len();
        self.0.retain(|tracked| !tracked.is_reached);
        (self.0.len() < before).then(|| Arc::new(self.0.iter().map(|tracked| tracked.floor.clone()).collect()))
    }
}

/// Whether `giver` came to that meeting with an incomplete table and is past it, while one of the others is not.
fn is_between_workers(note: &Attendance, giver: &Floor, floors: &[Floor]) -> bool {
    let is_past = |floor: &Floor| floor.clock.commit_ts > note.clock.commit_ts;
    let was_met = |floor: &Floor| floor.share.layout == giver.share.layout && note.readers.contains(&floor.share.index);
    note.tables.iter().any(|table| table.coverage != Some(Coverage::Whole))
        && is_past(giver)
        && floors.iter().any(|floor| was_met(floor) && !is_past(floor))
}
