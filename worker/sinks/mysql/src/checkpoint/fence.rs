//! One run's right to write to the target.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use changefeed_model::{Fault, Reason, Result};
use changefeed_mysql_client::{Done, Side};

use super::tables::{FEEDS, LANES};
use super::{Claim, connections, location};
use crate::session::{Session, Target, of_any_slot};

/// In place of a run's token, where another writer has asked it to start again.
const INTERRUPTED: &str = "interrupted";

/// A writer with a connection and a row of its own, so that writers do not wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lane(pub(super) u32);

impl Lane {
    pub(super) const CHECKPOINT: Self = Self(0);
    pub(crate) const DDL: Self = Self(1);
    pub(crate) const MEMBERS: Self = Self(2);
    /// It has no row.
    pub(super) const CLAIM: Self = Self(9);

    /// `index` is below `worker-count`.
    pub(crate) fn rows(index: usize) -> Self {
        Self(10 + index as u32)
    }

    pub(super) fn all(target: &Target) -> impl Iterator<Item = Self> {
        [Self::CHECKPOINT, Self::DDL, Self::MEMBERS]
            .into_iter()
            .chain((0..target.settings.worker_count).map(Self::rows))
    }
}

#[derive(Clone)]
pub(crate) struct Fence {
    pub(crate) target: Target,
    pub(crate) epoch: u64,
    claim: Arc<Claim>,
    is_interrupted: Arc<AtomicBool>,
}

impl Fence {
    pub(crate) fn new(target: Target, claim: Claim) -> Self {
        Self { target, epoch: claim.epoch, claim: Arc::new(claim), is_interrupted: Arc::default() }
    }

    /// Ends the lane's earlier connection, and waits until it is gone: whatever that has sent is then decided. For
    /// `Lane::DDL` it lets a statement run on, and fails if that takes long.
    ///
    /// Once the run has lost its checkpoint's connection, it always fails.
    pub(crate) async fn connect(&self, lane: Lane) -> Result<Session> {
        let mut session = connections::take(&self.target, lane, Some(self)).await?;
        let anchor = self.anchor();
        let is_anchored = match lane {
            Lane::CHECKPOINT => format!("SELECT GET_LOCK('{anchor}', 0) = 1"),
            _ => format!("SELECT IS_USED_LOCK('{anchor}') IS NOT NULL"),
        };
        let is_anchored = session.one::<Option<bool>>(&is_anchored).await? == Some(true);
        self.confirm(&mut session).await?;
        if !is_anchored {
            return Err(Side::Sink.broken("the one that stores the checkpoint has ended, or leads to another server"));
        }
        if lane != Lane::CHECKPOINT {
            session.set_patience(self.target.settings.read_timeout);
        }
        Ok(session)
    }

    /// `connect` for a claim under which no run has begun, and so no checkpoint is stored.
    pub(crate) async fn connect_outside_run(&self, lane: Lane) -> Result<Session> {
        connections::take(&self.target, lane, Some(self)).await
    }

    /// Every transaction that writes must run this, and pass its outcome to `verify` before it sends COMMIT. It means
    /// the same under any `sql_mode`.
    pub(crate) fn statement(&self, lane: Lane) -> String {
        let (lanes, feed, run) = (self.target.table(LANES), self.target.slot_literal(), &self.claim.run);
        format!("UPDATE {lanes} SET writes = writes + 1 WHERE feed = {feed} AND lane = {} AND run = '{run}'", lane.0)
    }

    /// After an error the transaction must not be committed. The session only serves to find out why.
    pub(crate) async fn verify(&self, session: &mut Session, done: &Done) -> Result<()> {
        if done.affected == 1 { Ok(()) } else { Err(self.explain(session).await) }
    }

    /// `statement` and `verify`.
    pub(crate) async fn prove(&self, session: &mut Session, lane: Lane) -> Result<()> {
        match session.try_execute(&self.statement(lane)).await? {
            Ok(done) => self.verify(session, &done).await,
            Err(refusal) if refusal.is_missing() => Err(self.lost()),
            Err(refusal) => Err(refusal.into()),
        }
    }

    /// Whether it has failed only because another writer has asked for a new run.
    pub(crate) fn is_interrupted(&self) -> bool {
        self.is_interrupted.load(Ordering::Relaxed)
    }

    /// Fails unless it stands at this moment. It locks nothing, and so protects no write.
    pub(super) async fn confirm(&self, session: &mut Session) -> Result<()> {
        match self.holder(session).await? {
            Some((.., run)) if run == self.claim.run.as_bytes() => Ok(()),
            _ => Err(self.explain(session).await),
        }
    }

    pub(super) fn owner(&self) -> &str {
        &self.claim.owner
    }

    pub(super) async fn explain(&self, session: &mut Session) -> Fault {
        // It would hold its locks meanwhile, and may have an old view.
        let holder = async {
            session.execute("ROLLBACK").await?;
            self.holder(session).await
        };
        match holder.await {
            Err(fault) => fault,
            Ok(Some((epoch, ..))) if epoch > self.epoch => {
                Fault::new(Reason::Superseded, format!("another worker has claimed epoch {epoch}"))
            }
            Ok(Some((_, owner, run))) if owner == self.owner().as_bytes() && run == INTERRUPTED.as_bytes() => {
                self.is_interrupted.store(true, Ordering::Relaxed);
                Side::Sink
                    .unavailable("another feed or worker has begun to write to one of this feed's tables")
                    .with_remedy("Nothing: the feed starts again at once, to share the table.")
            }
            Ok(_) => self.lost(),
        }
    }

    pub(super) fn lost(&self) -> Fault {
        Fault::new(Reason::ErrCheckpointLost, format!("{} no longer holds this worker's claim", location(&self.target)))
    }

    /// The epoch, the owner and the run.
    async fn holder(&self, session: &mut Session) -> Result<Option<(u64, Vec<u8>, Vec<u8>)>> {
        let (feeds, lanes, feed) = (self.target.table(FEEDS), self.target.table(LANES), self.target.slot_literal());
        let query = format!(
            "SELECT f.epoch, f.owner, l.run FROM {feeds} f JOIN {lanes} l ON l.feed = f.feed \
             WHERE f.feed = {feed} AND l.lane = {}",
            Lane::CHECKPOINT.0
        );
        match session.try_query(&query).await? {
            Err(refusal) if refusal.is_missing() => Ok(None),
            answer => Ok(session.typed(&query, answer?)?.pop()),
        }
    }

    /// A named lock that the checkpoint's connection holds.
    fn anchor(&self) -> String {
        format!("changefeed-{}", self.claim.run)
    }
}

/// Ends the present run of each of that feed's workers but this one. They then start a new one.
pub(crate) fn interrupt_sql(target: &Target, feed: &str) -> String {
    let (lanes, own) = (target.table(LANES), target.slot_literal());
    format!("UPDATE {lanes} SET run = '{INTERRUPTED}' WHERE {} AND feed <> {own}", of_any_slot(feed))
}
