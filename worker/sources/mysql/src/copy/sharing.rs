//! What the copy does where the stream halts for other workers: it takes over their tables, or tells of its own.

use changefeed_model::{Event, Events};
use tokio::sync::oneshot;

use super::Copier;
use crate::assembler::Halt;
use crate::follower::Follower;
use crate::share::{Attendance, Legacy};

impl Copier {
    /// If the stream has come to a meeting, returns where the others' notes will arrive. Answer with `leave_meeting`.
    pub(crate) fn attend(
        &mut self,
        follower: &mut Follower,
        out: &mut Events,
    ) -> Option<oneshot::Receiver<Vec<Attendance>>> {
        match follower.assembler().take_halt()? {
            Halt::Floors(reached) => {
                self.take_over(&reached, out);
                None
            }
            Halt::Meeting(call) => {
                let tables = call.tables.iter().map(|name| self.books.agenda.holding(name)).collect();
                self.books.of_stream = follower.assembler().arrive(&call, tables);
                let (meeting, notes) = call.convene();
                out.events.extend([Event::Progress(self.books.boundary()), Event::Meeting(Box::new(meeting))]);
                Some(notes)
            }
        }
    }

    pub(crate) fn leave_meeting(&mut self, follower: &mut Follower, others: Vec<Attendance>) {
        follower.assembler().leave_meeting(&others);
        self.notes.retain(|_| !follower.assembler().floors().is_empty());
        self.notes.extend(others);
    }

    /// Call it where the log ended at the start, which is beyond every floor.
    pub(super) fn pass_floors(&mut self, follower: &mut Follower, out: &mut Events) {
        if !follower.assembler().floors().is_empty() {
            let (reached, boundary) = follower.assembler().pass_floors();
            self.books.of_stream = boundary;
            self.take_over(&reached, out);
        }
    }

    fn take_over(&mut self, reached: &[Legacy], out: &mut Events) {
        self.books.agenda.take_over(reached, &self.books.of_stream.catalog, self.unlisted.clone());
        out.events.push(Event::Progress(self.books.boundary()));
    }
}
