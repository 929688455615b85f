//! Applies a suspect row by itself, so that the target's answer is known before the sink takes it.

use std::time::Duration;

use changefeed_model::{Fault, Reason, Result, Row, Transaction};

use super::adoption::Adoptions;
use super::lane::{Lane, Objected};
use super::suspects::Suspect;
use super::verdict::{Halt, Objection};
use super::{MysqlSink, Offered};
use crate::rows::RowChange;

/// After a roll-back a row is tried without the start of its transaction, which may change the answer either way. So
/// the whole transaction is tried again no sooner than the first of these, and no later than the second.
const RESEND_AFTER: [Duration; 2] = [Duration::from_secs(3), Duration::from_secs(60)];

const COLLISION_BEHIND_A_TOPIC: &str = "If the topic's database has that key too, with the same collation, set \
    sink.safe-mode to true: the other row then makes way, and comes back with its own change. If not, drop the \
    target's key or give it the source's columns and collation.";

impl MysqlSink {
    pub(super) fn is_suspect(&self, change: &RowChange) -> bool {
        let is_listed = |change| self.suspects.iter().any(|suspect| suspect.covers(change));
        self.offered == Offered::BlockedRow || (!self.suspects.is_empty() && is_listed(Suspect::of(change)))
    }

    /// Returns what blocks it, if anything. `description` names it.
    pub(super) async fn apply_alone(
        &mut self,
        row: Row<'_>,
        of: &Transaction,
        description: &str,
    ) -> Result<Option<Fault>> {
        let mut lane = self.lanes.drain().await?;
        // The remedy is mostly to alter the table.
        self.adoptions.iter_mut().for_each(Adoptions::clear);
        let plan = match self.plans.make(row.table(), &mut self.schema).await {
            Ok(plan) => plan,
            Err(fault) => {
                self.lanes.give_back(lane);
                return Err(fault);
            }
        };
        let change = self.render(&plan, row, of);
        let obstacle = self.lanes.watched(obstacle(&mut lane, &change, row, description)).await?;
        let obstacle = obstacle.map(|fault| match fault.reason {
            Reason::ErrKeyCollision if self.adoptions.is_some() && plan.share.is_none() => {
                fault.with_remedy(COLLISION_BEHIND_A_TOPIC)
            }
            _ => fault,
        });
        let Some(waited) = self.rolled_back.map(|at| at.elapsed()) else {
            self.lanes.give_back(lane);
            if obstacle.is_none() {
                self.lanes.count_applied(&change);
                self.suspects.retain(|suspect| !suspect.is_cleared_by(Suspect::of(&change)));
            }
            self.last_obstacle.clone_from(&obstacle);
            return Ok(obstacle);
        };
        self.lanes.watched(lane.roll_back()).await?;
        self.lanes.give_back(lane);
        // To take it now only makes the pipeline start a new run.
        let is_time = waited >= RESEND_AFTER[usize::from(obstacle.is_some())];
        let unknown = || Fault::new(Reason::ErrRowRefused, format!("the target has refused {description}"));
        Ok((!is_time).then(|| self.last_obstacle.clone().unwrap_or_else(unknown)))
    }
}

async fn obstacle(lane: &mut Lane, change: &RowChange, row: Row<'_>, description: &str) -> Result<Option<Fault>, Halt> {
    lane.connect().await?;
    let Some(Objected { objection, .. }) = lane.apply(std::slice::from_ref(change)).await? else { return Ok(None) };
    let plan = &change.plan;
    if let (Objection::Duplicate(_), Some(share)) = (&objection, &plan.share) {
        let named = share.collision(lane.session()?, &plan.in_the_way_of(row.latest()), description).await?;
        if let Ok(Some(fault)) = named {
            return Ok(Some(fault));
        }
    }
    Ok(Some(objection.fault(description, &format!("the target's table {}", plan.table.name))))
}
