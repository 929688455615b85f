//! What a worker notes in its cursor when it comes to a meeting, for the others to read from its checkpoint.
//!
//! Only the note shows that a worker has arrived. One that is merely at the same place may still be copying a table of
//! the statement. The note outlasts the meeting until each of the others has come to a later one, and so has no more use
//! for it.

use std::sync::{Arc, Mutex, PoisonError};

use changefeed_model::{Clock, Coverage, Meeting, MeetingPlace, Standing, TableName, Tso};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::oneshot;

use super::Opening;
use crate::cursor::BinlogCursor;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Attendance {
    /// As `TransactionId` shows it, so the same on every server.
    pub(crate) transaction: String,
    /// The workers that may still need this note.
    pub(crate) readers: Vec<u32>,
    /// Right before the transaction: the worker's own, and once it has met the others, the highest of them all.
    pub(crate) clock: Clock,
    /// Its tables that the statement may rename.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) tables: Vec<Holding>,
}

/// What the sink holds of a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Holding {
    pub(crate) name: TableName,
    pub(crate) coverage: Option<Coverage>,
    /// See `CopyState::asked`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_asked: bool,
}

/// A cursor's notes, oldest first. There is at most one for each other worker, and one for the meeting at hand.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Meetings(Arc<[Attendance]>);

impl Meetings {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Attendance> {
        self.0.iter()
    }

    pub(crate) fn arrive(&mut self, note: Attendance) {
        let earlier: Vec<_> = self.iter().filter(|it| it.transaction != note.transaction).cloned().collect();
        self.0 = earlier.into_iter().chain([note]).collect();
    }

    /// The meeting at hand is over, so those who came to it are past all earlier ones. All go on from `clock`.
    pub(crate) fn leave(&mut self, clock: Clock) {
        let mut notes = self.0.to_vec();
        if let Some((last, earlier)) = notes.split_last_mut() {
            last.clock = clock;
            earlier.iter_mut().for_each(|note| note.readers.retain(|reader| !last.readers.contains(reader)));
        }
        self.0 = notes.into_iter().filter(|note| !note.readers.is_empty()).collect();
    }
}

/// The workers that the owner of a stored cursor has met. Each has the `commit_ts` above which its own checkpoint is past
/// that meeting too, and so lists the tables that it got there.
pub fn workers_met(cursor: &Value) -> Vec<(u32, Tso)> {
    let notes = Meetings::deserialize(&cursor["meetings"]).unwrap_or_default();
    notes.iter().flat_map(|note| note.readers.iter().map(|reader| (*reader, note.clock.commit_ts))).collect()
}

/// The stream has stopped before a statement for which workers must meet.
pub(crate) struct Call {
    pub(crate) transaction: String,
    pub(crate) opening: Opening,
    pub(crate) workers: Vec<u32>,
    pub(crate) subject: String,
    /// This worker's tables that the statement may rename.
    pub(crate) tables: Vec<TableName>,
}

impl Call {
    /// The event for the pipeline, and where the others' notes come once it has met them.
    pub(crate) fn convene(self) -> (Meeting, oneshot::Receiver<Vec<Attendance>>) {
        let Self { transaction, opening, workers, subject, .. } = self;
        let (sender, receiver) = oneshot::channel();
        let place = Arc::new(Venue { transaction, opening, notes: Mutex::new(Some(sender)) });
        (Meeting { workers, subject, place }, receiver)
    }
}

#[derive(Debug)]
struct Venue {
    transaction: String,
    opening: Opening,
    notes: Mutex<Option<oneshot::Sender<Vec<Attendance>>>>,
}

impl Venue {
    fn note_in(&self, cursor: &BinlogCursor) -> Option<Attendance> {
        cursor.meetings.iter().find(|note| note.transaction == self.transaction).cloned()
    }
}

impl MeetingPlace for Venue {
    fn standing(&self, cursor: &Value) -> Standing {
        match BinlogCursor::from_json(cursor.clone()) {
            Ok(cursor) if self.opening.is_behind(&cursor) => Standing::Past,
            Ok(cursor) if self.note_in(&cursor).is_some() => Standing::Arrived,
            _ => Standing::Behind,
        }
    }

    fn met(&self, cursors: &[Value]) {
        let readable = cursors.iter().filter_map(|cursor| BinlogCursor::from_json(cursor.clone()).ok());
        let notes = readable.filter_map(|cursor| self.note_in(&cursor)).collect();
        if let Some(sender) = self.notes.lock().unwrap_or_else(PoisonError::into_inner).take() {
            // The source is gone if its run is ending.
            let _ = sender.send(notes);
        }
    }
}
