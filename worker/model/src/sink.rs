//! The contract of a sink, and of the checkpoint that lives in it.
//!
//! Nothing is lost because a stored checkpoint never covers a change that is not safely stored itself:
//! the pipeline gives a checkpoint only as a barrier behind the changes that it covers, and a sink
//! commits it with or after them. Silence is failure; a change counts only once it is acknowledged.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use changefeed_crds::report::Limits;
use futures::future::BoxFuture;

use crate::{
    Checkpoint, Ddl, DeadLetter, Fault, Findings, Message, Messages, Position, Record, Result, Rival, RowBatch,
    TableDef, Transaction,
};

/// Where a feed writes. It lives as long as the process, and opens a `Sink` for each run of the pipeline.
///
/// It stands for one worker's *slot*, which has its own claims, epochs and checkpoint. A sink's constructor gives slot 0.
#[async_trait]
pub trait Destination: Send + Sync {
    /// That worker's slot in the same place. It knows of no claim, even if it has this one's index.
    fn slot(&self, index: u32) -> Box<dyn Destination>;

    /// The last stored record of each of the first `count` slots, without table definitions. It is cheap enough to call
    /// several times a second, and may lag, but never shows a record that could still be taken back. One that cannot be
    /// read is left out, so that a damaged slot stops no other. It may go on reading for as long as `self` lives.
    async fn records(&self, count: u32) -> Result<Vec<Option<Record>>>;

    /// Ends or awaits what the slot's last worker has left under way, and gives what successors in other slots must know.
    /// Call it where `open` could be called, with the checkpoint of that `read`. It may be called again.
    async fn hand_over(&self, stored: Option<&Checkpoint>) -> Result<serde_json::Value>;

    /// The `sink` of every seed, from what `hand_over` has given for all old slots.
    fn seed_state(&self, states: &[serde_json::Value]) -> Result<serde_json::Value>;

    /// Reads the claims and the checkpoint of the highest epoch. It creates and changes nothing.
    async fn read(&self) -> Result<Stored>;

    /// For a checkpoint that `read` has found unusable. `None` unless a new one, stored by `feed`, would put an end to
    /// that. It creates and changes nothing, and may stand in for `read` before `open`.
    async fn read_damaged(&self, feed: &str) -> Result<Option<Damaged>>;

    /// Looks for what would keep `claim` or `open` from working. It creates and changes nothing.
    async fn check(&self) -> Findings;

    /// Looks for what would keep `Sink::prepare` from working with these routed tables. It creates and changes nothing.
    async fn check_tables(&self, _tables: &[Arc<TableDef>], _stored: Option<&Checkpoint>) -> Findings {
        Findings::default()
    }

    /// Before a feed's very first claim: fails if the place holds what another writer has stored. It changes nothing.
    async fn check_vacant(&self) -> Result<()> {
        Ok(())
    }

    /// A cheap reading that changes whenever any worker claims or stores a checkpoint.
    async fn activity(&self) -> Result<u64>;

    /// Takes an epoch above all earlier ones, creating the checkpoint's place if need be.
    /// Whatever an earlier owner stored before this returned, the next `read` sees.
    async fn claim(&self) -> Result<u64>;

    /// Ends the transaction that an earlier run has left open, by its commit if that was asked for already.
    /// Call it only after a `read` that showed the caller to be the owner.
    async fn decide(&self) -> Result<()>;

    /// Call it only after a `read` that showed `epoch` to be the highest, and nothing undecided. `state` is that
    /// checkpoint's `sink`, or null without one.
    async fn open(&self, epoch: u64, state: &serde_json::Value) -> Result<Box<dyn Sink>>;

    /// Leaves a note for the checkpoint's holder, which `read` then lists. It claims nothing.
    async fn announce(&self, rival: &Rival) -> Result<()>;

    /// Removes the checkpoints and the claims of all slots, and leaves the data.
    async fn forget(&self) -> Result<()>;

    /// Names the checkpoint's place, for errors.
    fn checkpoint_location(&self) -> String;
}

#[derive(Debug, Default)]
pub struct Stored {
    /// The highest epoch claimed.
    pub owner: Option<u64>,
    pub checkpoint: Option<Checkpoint>,
    /// A transaction that is still open holds a later checkpoint, so no run may start from this one.
    pub is_undecided: bool,
    pub rivals: Vec<Rival>,
}

pub struct Damaged {
    /// Stands in for the checkpoint's id, and stays the same for as long as the damage does.
    pub name: String,
    /// Has no checkpoint.
    pub rest: Stored,
}

#[derive(Clone, Copy)]
pub enum Change<'a> {
    /// Each row counts as one change.
    Rows {
        batch: &'a RowBatch,
        first: usize,
        count: usize,
    },
    Ddl(&'a Ddl),
    /// A transaction's begin or commit, or a table's introduction, in a format that has messages for them.
    Marker,
}

impl Change<'_> {
    pub fn count(self) -> usize {
        if let Self::Rows { count, .. } = self { count } else { 1 }
    }

    /// Without its first `taken` rows.
    pub fn after(self, taken: usize) -> Self {
        match self {
            Self::Rows { batch, first, count } => Self::Rows { batch, first: first + taken, count: count - taken },
            single => single,
        }
    }

    /// Names one of its changes in an error.
    pub fn describe(self, nth: usize) -> String {
        match self {
            Self::Rows { batch, first, .. } => {
                format!("the row of {} with {}", batch.table().source_name(), batch.row(first + nth).describe_key())
            }
            Self::Ddl(ddl) => format!("the DDL for {}", ddl.subject()),
            Self::Marker => "the message that marks a transaction or describes a table".to_owned(),
        }
    }
}

/// The rest of a barrier.
pub type Storing = BoxFuture<'static, Result<()>>;

#[must_use]
pub enum Written {
    All,
    /// The next change cannot be stored as things stand; `Sink::taken` tells how many before it were
    /// taken. No other change may be written until that one has been offered again, perhaps as a stub, and taken, or skipped.
    Blocked(Fault),
    /// The next change takes long, and nothing is wrong. Offer it again: the sink has waited a moment already.
    Underway,
}

/// When a sink wants its barriers. The default is about one a second, wherever that falls.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pacing {
    /// Set by a sink that gathers changes, and for which each barrier that covers some has a cost. Those barriers
    /// then come this far apart, unless something needs one sooner, with `keep_alive` every 5 s in between.
    /// Not for an atomic sink.
    pub flush_interval: Option<Duration>,
    /// Each DDL is alone between two stored barriers, so that no replay of rows crosses it.
    pub isolates_ddl: bool,
    /// For an atomic sink: it can hold a source transaction open whatever its size or age, so only DDL cuts one.
    pub holds_any_transaction: bool,
}

/// Takes changes in commit order, and keeps that order for each table.
///
/// After an error, only `settle`, and then `flush`, `roll_back` and `barrier`, may be called. No method may be
/// cancelled unless the sink is then dropped.
#[async_trait]
pub trait Sink: Send {
    /// Makes ready for the routed tables, as they are at the stored position. Call it once, before any change.
    async fn prepare(&mut self, _tables: &[Arc<TableDef>], _at: &Position) -> Result<()> {
        Ok(())
    }

    /// At a meeting, takes in the `sink` of the others' stored records: the worker that delivers right before it does,
    /// and each of the others once that one's checkpoint is past it. All that was taken must be behind a stored barrier.
    async fn meet(&mut self, _states: &[serde_json::Value]) -> Result<()> {
        Ok(())
    }

    /// After `meet`, for each DDL that another worker has delivered. It counts as no change.
    async fn follow(&mut self, _ddl: &Ddl) -> Result<()> {
        Ok(())
    }

    /// Takes changes, which is not yet storing them. In `messages` they are those from index `first` on.
    /// It waits while too many bytes are unacknowledged. For a copy, `transaction` is its stamp.
    async fn write(
        &mut self,
        change: Change<'_>,
        transaction: &Transaction,
        messages: &Messages,
        first: usize,
    ) -> Result<Written>;

    /// For a sink whose `write` never waits for room: ask before each. What it gives is done once there is room again,
    /// or the sink has failed. Any method but `write` may be called meanwhile.
    fn congestion(&self) -> Option<BoxFuture<'static, ()>> {
        None
    }

    /// Takes the next change, blocked or not, without sending it. If the feed has a place for dead letters, the
    /// change counts as stored only once `letter` is.
    async fn skip(&mut self, letter: Option<&dyn DeadLetter>) -> Result<()>;

    /// Sends what it has kept back in the hope of more. Call it when no further change is at hand, and before a barrier.
    /// A sink with a `flush_interval` goes on gathering.
    async fn flush(&mut self) -> Result<()>;

    /// Whether a message of the change that is blocked, or one in its place, is within its limit.
    fn fits(&mut self, message: Message<'_>) -> bool;

    /// Sends watermarks and heartbeats, which count as no change and may pass a blocked one.
    async fn notify(&mut self, messages: &Messages) -> Result<()>;

    /// How many changes this sink has taken. Only `settle` and `roll_back` lower it.
    fn taken(&self) -> u64;

    /// How many of them, from the first and without a gap, are safely stored.
    fn acknowledged(&self) -> u64;

    /// Whether all that lies between two barriers becomes visible with the second, or never.
    fn is_atomic(&self) -> bool;

    /// It never changes.
    fn pacing(&self) -> Pacing;

    /// Stores the checkpoint with or after every change taken so far, adding the sink's own state. It is stored once
    /// the `Storing` is done, and an atomic sink's is done at once. Writing may go on meanwhile, but there is one
    /// barrier at a time. Once a higher epoch has been claimed, it and every later one fail.
    async fn barrier(&mut self, checkpoint: Checkpoint) -> Result<Storing>;

    /// For a sink that is atomic or has a `flush_interval`: shows other workers that this one lives, while a barrier
    /// must wait or takes long. It stores no change, and fails once a higher epoch has been claimed.
    /// A barrier under way may overtake `last_stored`, which must then not take its place.
    async fn keep_alive(&mut self, last_stored: Checkpoint) -> Result<()>;

    /// For an atomic sink: takes back all since the last barrier, so that `taken` equals `acknowledged`.
    async fn roll_back(&mut self) -> Result<()>;

    /// Waits for the verdict on everything in flight, and forgets the changes from the first failed one
    /// on, so that `taken` counts only what a barrier can cover. No change may follow.
    ///
    /// A sink with a `flush_interval` first sends all that it has gathered. If any of it fails, it may forget
    /// more, back to its last stored barrier. Once it has forgotten anything, it gets no further barrier.
    async fn settle(&mut self);

    /// Whether its error says no more than that a new run must go over the same changes. That one is `Blocked` at a
    /// change which this sink took before it could know better.
    fn asks_for_new_run(&self) -> bool {
        false
    }

    /// Call it several times a second. It keeps the limits current, and waits for them only when blocked.
    async fn refresh(&mut self, is_blocked: bool) -> Result<()>;

    fn status(&self) -> SinkStatus;
}

#[derive(Clone, Debug, Default)]
pub struct SinkStatus {
    pub limits: Option<Limits>,
    pub warnings: Vec<String>,
    /// Acknowledged since this sink was opened.
    pub messages: u64,
    pub bytes: u64,
}
