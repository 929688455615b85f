//! The `Sink`: takes changes, and has lanes apply them.
//!
//! Why nothing is lost. At least once, a checkpoint is stored only after every change before it is committed. Changes
//! behind it may be committed too, and applying those again is harmless: see `rows`. Exactly once, one lane holds all
//! changes since the last checkpoint in the transaction that stores the next. In both, a run that has failed stores
//! nothing more, since it cannot know what the target has kept.
//!
//! Why a stale worker does no harm: no transaction commits without having moved its lane's row under this run's epoch.

mod adoption;
mod alone;
mod lane;
mod lanes;
mod marks;
mod plans;
mod queue;
mod requests;
mod suspects;
mod verdict;

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use changefeed_model::tripwire::{self, Step};
use changefeed_model::{
    Change, Checkpoint, Ddl, DeadLetter, Fault, Message, Messages, Pacing, Position, Reason, Result, Row, RowBatch,
    Sink, SinkStatus, SourceSchema, Storing, TableDef, Transaction, Written,
};
use futures::FutureExt;
use futures::future::BoxFuture;

use self::adoption::Adoptions;
use self::lane::Run;
use self::lanes::Lanes;
pub(crate) use self::marks::{MARKS, Marks};
use self::plans::Plans;
use self::suspects::Suspect;
pub use self::suspects::Suspects;
use crate::checkpoint::{Fence, Keeper};
use crate::congestion::Governor;
use crate::rows::{Plan, RowChange};
use crate::schema::{Inherited, Progress, Schema};

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(1);

pub struct MysqlSink {
    lanes: Arc<Lanes>,
    schema: Schema,
    plans: Plans,
    /// Only if the source is a topic.
    adoptions: Option<Adoptions>,
    is_in_commit_order: bool,
    /// Those that this run has yet to get past.
    suspects: Vec<Suspect>,
    taken: u64,
    /// Only under exactly-once, as is the next.
    committed: u64,
    rolled_back: Option<Instant>,
    offered: Offered,
    /// What the last row that was applied alone has met.
    last_obstacle: Option<Fault>,
    /// It has asked for a new run, whose start prepares the tables that this one had to leave.
    starts_over: bool,
}

/// What became of the last change that was offered.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Offered {
    Taken,
    BlockedRow,
    UnfinishedDdl,
}

impl MysqlSink {
    pub(crate) fn new(
        fence: Fence,
        keeper: Keeper,
        source: Arc<dyn SourceSchema>,
        suspects: Suspects,
        inherited: Inherited,
    ) -> Self {
        let settings = &fence.target.settings;
        let governor = Governor::new(settings.worker_count, settings.congestion_control);
        let format = source.topic_format();
        let trusts_keys = format.is_some() && settings.safe_mode;
        Self {
            adoptions: format.map(|format| Adoptions::new(format, trusts_keys)),
            is_in_commit_order: source.keeps_commit_order(),
            schema: Schema::new(fence.clone(), source, inherited),
            plans: Plans::new(fence.target.clone(), trusts_keys),
            suspects: suspects.all(),
            lanes: Lanes::new(Run { fence, keeper, governor, checkpoint_id: OnceLock::new() }, suspects),
            taken: 0,
            committed: 0,
            rolled_back: None,
            offered: Offered::Taken,
            last_obstacle: None,
            starts_over: false,
        }
    }

    async fn write_rows(
        &mut self,
        change: Change<'_>,
        batch: &RowBatch,
        first: usize,
        of: &Transaction,
    ) -> Result<Written> {
        if self.schema.leaves_out(&batch.table().name) {
            self.taken += change.count() as u64;
            return Ok(Written::All);
        }
        if self.adoptions.is_none() || !batch.table().is_inferred() {
            return self.write_typed(batch, first..first + change.count(), of, |nth| change.describe(nth)).await;
        }
        for nth in 0..change.count() {
            let Some(adoptions) = &mut self.adoptions else { break };
            let part = (batch.len() > 1).then(|| batch.part(first + nth..first + nth + 1));
            let written = match adoptions.adopt(part.as_ref().unwrap_or(batch), &mut self.schema).await? {
                Ok(row) => self.write_typed(&row, 0..1, of, |_| change.describe(nth)).await?,
                Err(fault) => {
                    self.offered = Offered::BlockedRow;
                    Written::Blocked(fault)
                }
            };
            if !matches!(written, Written::All) {
                return Ok(written);
            }
        }
        Ok(Written::All)
    }

    /// A mark would take a true collision for a repeat, unless changes come in commit order.
    fn render(&self, plan: &Arc<Plan>, row: Row<'_>, of: &Transaction) -> RowChange {
        let mut change = RowChange::new(plan, row, of);
        change.commit_ts.take_if(|_| !self.is_in_commit_order);
        change
    }

    async fn write_typed(
        &mut self,
        batch: &RowBatch,
        rows: Range<usize>,
        of: &Transaction,
        describe: impl Fn(usize) -> String,
    ) -> Result<Written> {
        let mut plan = self.plan_for(batch.table()).await?;
        for (nth, at) in rows.enumerate() {
            let row = batch.row(at);
            let rendered = self.render(&plan, row, of);
            if self.is_suspect(&rendered) {
                if let Some(fault) = Box::pin(self.apply_alone(row, of, &describe(nth))).await? {
                    self.offered = Offered::BlockedRow;
                    return Ok(Written::Blocked(fault));
                }
                self.offered = Offered::Taken;
                plan = self.plan_for(batch.table()).await?;
            } else {
                self.lanes.push(self.taken, rendered);
            }
            self.taken += 1;
        }
        Ok(Written::All)
    }

    async fn plan_for(&mut self, table: &Arc<TableDef>) -> Result<Arc<Plan>> {
        if let Some(plan) = self.plans.known(table) {
            return Ok(plan.clone());
        }
        if self.plans.are_outdated_by(table) {
            self.lanes.reach(self.taken).await?;
            self.plans.clear();
        }
        Box::pin(self.plans.make(table, &mut self.schema)).await
    }

    /// The barrier before it is stored, so no lane is at work and no transaction is open.
    async fn write_ddl(&mut self, ddl: &Ddl, transaction: &Transaction) -> Result<Written> {
        if std::mem::replace(&mut self.offered, Offered::UnfinishedDdl) != Offered::UnfinishedDdl {
            tripwire::pass(Step::BeforeDdl);
        }
        self.plans.clear();
        self.adoptions.iter_mut().for_each(Adoptions::clear);
        Ok(match self.schema.apply(ddl, transaction).await? {
            Progress::Running => Written::Underway,
            Progress::Blocked(fault) => Written::Blocked(fault),
            Progress::Done => {
                (self.taken, self.offered) = (self.taken + 1, Offered::Taken);
                Written::All
            }
        })
    }
}

#[async_trait]
impl Sink for MysqlSink {
    async fn prepare(&mut self, tables: &[Arc<TableDef>], at: &Position) -> Result<()> {
        // With many tables it takes long, and the watch shows other workers that this one lives.
        self.lanes.watched(self.schema.prepare(tables, at)).await
    }

    async fn meet(&mut self, _: &[serde_json::Value]) -> Result<()> {
        self.schema.meet();
        Ok(())
    }

    async fn follow(&mut self, ddl: &Ddl) -> Result<()> {
        self.lanes.reach(self.taken).await?;
        self.plans.clear();
        self.schema.follow(ddl).await
    }

    async fn write(
        &mut self,
        change: Change<'_>,
        transaction: &Transaction,
        _: &Messages,
        _: usize,
    ) -> Result<Written> {
        self.lanes.check()?;
        match change {
            Change::Rows { batch, first, .. } => self.write_rows(change, batch, first, transaction).await,
            Change::Ddl(ddl) => Box::pin(self.write_ddl(ddl, transaction)).await,
            Change::Marker => {
                self.taken += 1;
                Ok(Written::All)
            }
        }
    }

    fn congestion(&self) -> Option<BoxFuture<'static, ()>> {
        (!self.lanes.has_room()).then(|| self.lanes.clone().room().boxed())
    }

    async fn skip(&mut self, _: Option<&dyn DeadLetter>) -> Result<()> {
        if std::mem::replace(&mut self.offered, Offered::Taken) == Offered::UnfinishedDdl {
            self.schema.skip().await?;
        }
        self.taken += 1;
        Ok(())
    }

    async fn flush(&mut self) -> Result<()> {
        self.lanes.dispatch(false);
        self.lanes.check()
    }

    fn fits(&mut self, _: Message<'_>) -> bool {
        true
    }

    async fn notify(&mut self, _: &Messages) -> Result<()> {
        Ok(())
    }

    fn taken(&self) -> u64 {
        self.taken
    }

    fn acknowledged(&self) -> u64 {
        if self.is_atomic() {
            self.committed
        } else {
            self.lanes.first_unfinished().unwrap_or(self.taken).min(self.taken)
        }
    }

    fn is_atomic(&self) -> bool {
        self.lanes.run.is_atomic()
    }

    fn pacing(&self) -> Pacing {
        let flush_interval = (!self.is_atomic()).then_some(CHECKPOINT_INTERVAL);
        Pacing { flush_interval, isolates_ddl: true, holds_any_transaction: true }
    }

    async fn barrier(&mut self, mut checkpoint: Checkpoint) -> Result<Storing> {
        checkpoint.sink = self.schema.state_at(&checkpoint);
        let (lanes, taken) = (self.lanes.clone(), self.taken);
        lanes.run.checkpoint_id.get_or_init(|| checkpoint.id.clone());
        if self.is_atomic() {
            let mut lane = lanes.drain().await?;
            tripwire::pass(Step::Acknowledged);
            lanes.watched(lane.commit(&checkpoint)).await?;
            lanes.give_back(lane);
            self.committed = taken;
            return Ok(futures::future::ok(()).boxed());
        }
        Ok(Box::pin(async move {
            if !tripwire::checkpoints_early() {
                lanes.reach(taken).await?;
            }
            tripwire::pass(Step::Acknowledged);
            lanes.run.keeper.store(&checkpoint).await.map_err(|fault| lanes.fail(fault.into()))
        }))
    }

    async fn keep_alive(&mut self, _: Checkpoint) -> Result<()> {
        self.lanes.check()?;
        self.lanes.run.keeper.keep_alive().await.map_err(|fault| self.lanes.fail(fault.into()))
    }

    async fn roll_back(&mut self) -> Result<()> {
        (self.taken, self.rolled_back) = (self.committed, Some(Instant::now()));
        let mut lane = self.lanes.drain().await?;
        self.lanes.watched(lane.roll_back()).await?;
        self.lanes.give_back(lane);
        Ok(())
    }

    async fn settle(&mut self) {
        if self.lanes.reach(self.taken).await.is_err() {
            self.taken = self.acknowledged();
        }
    }

    fn asks_for_new_run(&self) -> bool {
        self.starts_over || self.lanes.has_lesson() || self.lanes.run.fence.is_interrupted()
    }

    async fn refresh(&mut self, _: bool) -> Result<()> {
        self.plans.release_if_idle();
        self.lanes.dispatch(true);
        self.lanes.check()?;
        self.starts_over = self.offered == Offered::Taken && self.schema.awaits_new_start();
        if self.starts_over {
            return Err(Fault::new(Reason::ErrSinkUnavailable, "tables are left to prepare, which a start does"));
        }
        Ok(())
    }

    fn status(&self) -> SinkStatus {
        let applied = self.lanes.applied();
        let warnings = [self.schema.warnings(), self.lanes.run.keeper.warnings()].concat();
        SinkStatus { limits: None, warnings, messages: applied.changes as u64, bytes: applied.bytes as u64 }
    }
}

impl Drop for MysqlSink {
    fn drop(&mut self) {
        self.lanes.fail(Fault::new(Reason::ErrInternal, "the sink has been closed").into());
    }
}
