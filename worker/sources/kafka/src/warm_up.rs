//! Keeps a run from seeming to move while it only reads again what the last one did.
//!
//! A boundary tells the pipeline that the feed is under way, and so ready. One that is stopped at a message would
//! otherwise be ready for a moment at each try.

use std::collections::BTreeSet;
use std::sync::Arc;

use changefeed_model::{Boundary, Cursor, Event};

pub(crate) struct WarmUp {
    start: Arc<dyn Cursor>,
    /// The partitions that have not been read to their end yet. Empty once the run is under way.
    unread: BTreeSet<i32>,
    withheld: Option<Boundary>,
}

impl WarmUp {
    pub(crate) fn new(start: &Boundary, partitions: impl IntoIterator<Item = i32>) -> Self {
        Self { start: start.cursor.clone(), unread: partitions.into_iter().collect(), withheld: None }
    }

    pub(crate) fn note_end(&mut self, partition: i32) {
        self.unread.remove(&partition);
    }

    /// Of the events from `first` on, withholds those that only tell the time, until there is another or the run has
    /// caught up.
    pub(crate) fn sift(&mut self, events: &mut Vec<Event>, first: usize) {
        let stays = |event: &Event| matches!(event, Event::Progress(to) if Arc::ptr_eq(&to.cursor, &self.start));
        if self.unread.is_empty() || !events[first..].iter().all(stays) {
            self.unread.clear();
            events.splice(first..first, self.withheld.take().map(Event::Progress));
        } else if let Some(Event::Progress(last)) = events.split_off(first).pop() {
            self.withheld = Some(last);
        }
    }
}
