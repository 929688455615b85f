//! Where one of several workers waits for the others: at DDL that they share, and at the feed's end.
//!
//! Why shared DDL keeps its place: each worker that it concerns stores a checkpoint right before it. One delivers it
//! once it has read all of those, and the rest go on once they have read its checkpoint past it. So every earlier
//! change to its tables is stored before it, no later one is sent before it, and no restart goes back across it.
//!
//! Why they cannot wait for each other: all come to their meetings in the order of the log, so the earliest one that
//! is open lacks only workers that are on their way to it.

use std::sync::Arc;

use changefeed_model::{Meeting, Tso, ending, tripwire};
use tokio::time::{Instant, timeout};

use super::{End, Pipeline, TICK};
use crate::shares::{Company, Peers, Role};

/// The meeting that the present transaction is.
#[derive(Clone, Copy)]
pub(super) struct Attendance {
    role: Role,
    /// This worker could not follow a part of what another has passed.
    is_out_of_step: bool,
}

impl Pipeline<'_> {
    pub(super) fn company(&self) -> Option<Arc<Company>> {
        self.peers.as_ref().map(Peers::company)
    }

    /// The highest that holds for the other workers.
    pub(super) fn others_watermark(&self) -> Tso {
        self.company().map_or(Tso(u64::MAX), |company| company.watermark(self.is_finishing))
    }

    pub(super) async fn attend_meeting(&mut self, meeting: &Meeting) -> Result<(), End> {
        self.store_now().await?;
        tripwire::pass(tripwire::Step::MeetingReached);
        let at = format!("at {}", meeting.subject);
        let Some(turn) = self.wait_for_others(&at, |company| company.turn(meeting)).await? else { return Ok(()) };
        // A feed that goes on later would deliver the absentee's earlier changes after the statement.
        if turn.role == Role::Delivers && turn.has_absentee && self.ledger.boundary().complete_up_to().is_some() {
            return self.come_to_end().await;
        }
        self.collect_barrier().await?;
        self.sink.meet(&turn.states).await?;
        self.attendance = Some(Attendance { role: turn.role, is_out_of_step: false });
        meeting.place.met(&turn.cursors);
        Ok(())
    }

    /// Whether another worker has delivered the DDL of the present transaction.
    pub(super) fn only_follows(&self) -> bool {
        self.attendance.is_some_and(|attendance| attendance.role == Role::Follows)
    }

    /// In the place of DDL that fails here, and that its deliverer has sent or skipped.
    pub(super) fn fall_out_of_step(&mut self) {
        self.attendance.iter_mut().for_each(|attendance| attendance.is_out_of_step = true);
    }

    /// Call it once the ledger is past the meeting's transaction.
    pub(super) async fn leave_meeting(&mut self, attendance: Attendance) -> Result<(), End> {
        if attendance.role == Role::Delivers {
            tripwire::pass(tripwire::Step::MeetingDelivered);
        }
        self.store_now().await?;
        if attendance.is_out_of_step { Err(End::StartAgain) } else { Ok(()) }
    }

    /// Ends the run. A finished worker sends nothing more, so it stays until its last watermark holds for all.
    pub(super) async fn come_to_end(&mut self) -> Result<(), End> {
        if self.peers.is_some() {
            self.book.finish();
            self.store_now().await?;
            // So that none waits for this one at a meeting, while this one waits for it here.
            self.stored.checkpoint.finished = Some(ending(&self.goal.digest));
            self.store_now().await?;
            let last = self.stored.checkpoint.position.boundary.clock.commit_ts;
            self.wait_for_others("at the feed's end", |company| company.has_reached(last)).await?;
            self.is_finishing = true;
        }
        Err(End::Finished)
    }

    /// Waits while checkpoints go on and a stop is heeded. A single worker gets `None`.
    async fn wait_for_others<T>(
        &mut self,
        at: &str,
        judge: impl Fn(&Company) -> Result<T, Vec<u32>>,
    ) -> Result<Option<T>, End> {
        let began = Instant::now();
        self.under_way = true;
        while let Some(peers) = &mut self.peers {
            match judge(&peers.company()) {
                Ok(outcome) => {
                    self.status.goes_on();
                    return Ok(Some(outcome));
                }
                Err(awaited) => self.status.waits_for_workers(awaited, at, began.elapsed()),
            }
            let _ = timeout(TICK, peers.news(began.elapsed())).await;
            self.upkeep_if_due().await?;
        }
        Ok(None)
    }
}
