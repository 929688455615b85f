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

#[cfg(test)]
mod tests {
    use changefeed_model::{Catalog, Clock};

    use super::*;
    use crate::cursor::KafkaCursor;

    fn at(offset: i64) -> Boundary {
        Boundary::new(
            Arc::new(KafkaCursor::new("t", None, [(0, offset)])),
            Clock::starting_at(0),
            0,
            Catalog::default(),
        )
    }

    /// The times of the boundaries that pass.
    fn sifted(warm_up: &mut WarmUp, boundary: Option<(&Boundary, u64)>) -> Vec<u64> {
        let progress = |(to, time_millis): (&Boundary, u64)| Event::Progress(Boundary { time_millis, ..to.clone() });
        let mut events = Vec::from_iter(boundary.map(progress));
        warm_up.sift(&mut events, 0);
        events.iter().filter_map(|it| if let Event::Progress(to) = it { Some(to.time_millis) } else { None }).collect()
    }

    #[test]
    fn the_last_boundary_is_withheld_until_the_cursor_moves_or_every_partition_has_ended() {
        let start = at(5);
        let mut moving = WarmUp::new(&start, [0, 1]);
        let steps = [Some((&start, 1)), Some((&start, 2)), None, Some((&at(6), 3)), Some((&start, 4))];
        assert_eq!(steps.map(|step| sifted(&mut moving, step)), [vec![], vec![], vec![], vec![2, 3], vec![4]]);

        let mut idle = WarmUp::new(&start, [0, 1]);
        idle.note_end(1);
        assert!(sifted(&mut idle, Some((&start, 1))).is_empty());
        idle.note_end(0);
        assert_eq!(sifted(&mut idle, None), [1]);
    }
}
