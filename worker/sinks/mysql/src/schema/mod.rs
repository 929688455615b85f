//! Keeps the target's tables such that they hold the rows: it prepares them at each start, and follows DDL.
//!
//! Why no row is lost or changed:
//!
//! - No row is written to a table before that has been judged against the row's own definition (`survey`).
//! - A table that the feed has filled is on its books, and is not made again unless a copy will fill it (`prepare`).
//! - DDL is alone between two stored barriers, so only the last statement can come again, and its intent tells whether
//!   it has run (`execution`).
//! - No table is judged or made by a definition that another worker has left behind (`meetings`, `handover`).
//! - Only tables of the feed's own are dropped, and a statement that could lose a column's values on a guess waits for
//!   a person (`plan`).

mod attempts;
mod books;
mod check;
pub(crate) mod dialect;
mod evidence;
mod execution;
mod handover;
mod intent;
mod meetings;
mod plan;
mod prepare;
mod sender;
mod settings;
mod survey;
mod views;
mod warnings;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use changefeed_model::{
    Checkpoint, Ddl, Fault, Position, Reason, Result, SourceSchema, TableDef, TableName, Transaction, Tso,
};
use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};

use self::books::Books;
pub(crate) use self::books::{FILLED, INTENTS};
pub(crate) use self::check::check;
pub(crate) use self::handover::{Inherited, hand_over};
use self::meetings::Company;
use self::survey::Survey;
use self::warnings::Warnings;
use crate::checkpoint::Fence;
use crate::merge::{Members, Share};

/// How long `apply` waits before it lets the pipeline show life.
const MOMENT: Duration = Duration::from_secs(1);
/// A statement that fails late costs the target much, so the rest after it is this many times as long as it took.
const REST_PER_TRY: u32 = 4;
const LONGEST_REST: Duration = Duration::from_secs(60);

pub(crate) enum Progress {
    Done,
    /// It goes on by itself. Offer the same DDL again.
    Running,
    /// Offer the same DDL again, or skip it.
    Blocked(Fault),
}

pub(crate) struct Schema {
    fence: Fence,
    source: Arc<dyn SourceSchema>,
    warnings: Warnings,
    prepared: Option<(Arc<Mutex<Steward>>, Members)>,
    /// At most one. It is given up with the sink, and its intent then tells the next run what to look for.
    running: JoinSet<(Result<()>, Duration)>,
    blocked: Option<Blocked>,
    inherited: Inherited,
    company: Company,
    /// The next DDL is a meeting's.
    is_at_meeting: bool,
    put_off: Option<PutOff>,
}

/// The start has prepared no table, since the target was ahead of its checkpoint.
struct PutOff {
    until: Tso,
    /// By the source's names: those that the feed has never made, and that have had no rows since.
    tables: HashSet<TableName>,
    /// How many barriers in a row have come that far, without floors. All but the last are stored.
    barriers: usize,
}

struct Blocked {
    ddl: Ddl,
    fault: Fault,
    next_try: Instant,
}

/// What preparation and DDL work with.
struct Steward {
    fence: Fence,
    survey: Survey,
    members: Members,
    books: Books,
    /// The tables whose copy was yet to begin at the run's start, for as long as no row can have gone to them.
    unfilled: HashSet<TableName>,
    /// The definitions that the target was found to hold, by the source's names.
    judged: HashMap<TableName, Arc<TableDef>>,
    warnings: Warnings,
    company: Company,
}

impl Schema {
    pub(crate) fn new(fence: Fence, source: Arc<dyn SourceSchema>, inherited: Inherited) -> Self {
        let (warnings, prepared, running, blocked, company, is_at_meeting, put_off) = Default::default();
        Self { fence, source, warnings, prepared, running, blocked, inherited, company, is_at_meeting, put_off }
    }

    /// Call it at each barrier. It gives the sink's part of the checkpoint.
    pub(crate) fn state_at(&mut self, checkpoint: &Checkpoint) -> serde_json::Value {
        let at = &checkpoint.position.boundary;
        self.company = Company { checkpoint_id: checkpoint.id.clone(), workers: checkpoint.seat.share.layout.workers };
        if let Some(put_off) = &mut self.put_off {
            let is_due = at.floors.is_empty() && at.clock.commit_ts >= put_off.until;
            put_off.barriers = if is_due { put_off.barriers + 1 } else { 0 };
        }
        self.inherited.advance_to(at);
        self.inherited.to_state()
    }

    /// Whether a start from the stored checkpoint would prepare tables that this run has put off.
    pub(crate) fn awaits_new_start(&self) -> bool {
        self.put_off.as_ref().is_some_and(|put_off| put_off.barriers > 1 && !put_off.tables.is_empty())
    }

    pub(crate) fn meet(&mut self) {
        self.is_at_meeting = true;
    }

    /// For DDL that another worker has run. No row may be in flight.
    pub(crate) async fn follow(&mut self, ddl: &Ddl) -> Result<()> {
        self.is_at_meeting = false;
        self.steward()?.lock().await.follow(ddl).await
    }

    /// Call it after the first barrier, with the routed tables at the stored position.
    pub(crate) async fn prepare(&mut self, tables: &[Arc<TableDef>], at: &Position) -> Result<()> {
        let (steward, until) = Steward::prepare(self, tables, &at.boundary).await?;
        let names = tables.iter().filter(|table| steward.survey.delivers(table)).map(|table| table.source_name());
        let unmade = names.filter(|name| !steward.books.tables.contains_key(name));
        self.put_off = until.map(|until| PutOff { until, tables: unmade.cloned().collect(), barriers: 0 });
        let members = steward.members.clone();
        self.prepared = Some((Arc::new(Mutex::new(steward)), members));
        Ok(())
    }

    /// Call it before the first rows of each definition. It asks nothing about one that it has judged.
    pub(crate) async fn ensure(&mut self, table: &Arc<TableDef>) -> Result<()> {
        self.put_off.iter_mut().for_each(|put_off| _ = put_off.tables.remove(table.source_name()));
        self.steward()?.lock().await.ensure(table).await
    }

    /// The target's table for rows of that definition, which makes it if it is missing.
    pub(crate) async fn held(&mut self, table: &Arc<TableDef>) -> Result<TableDef> {
        self.steward()?.lock().await.held(table).await
    }

    /// No row may be in flight, and a barrier must be stored before and after.
    pub(crate) async fn apply(&mut self, ddl: &Ddl, transaction: &Transaction) -> Result<Progress> {
        self.blocked.take_if(|blocked| blocked.ddl != *ddl);
        if self.running.is_empty() {
            if let Some(blocked) = self.blocked.as_ref().filter(|blocked| Instant::now() < blocked.next_try) {
                return Ok(Progress::Blocked(blocked.fault.clone()));
            }
            let (steward, ddl, commit_ts) = (self.steward()?.clone(), ddl.clone(), transaction.commit_ts);
            let opens_meeting = std::mem::take(&mut self.is_at_meeting);
            self.running.spawn(async move {
                let (began, mut steward) = (Instant::now(), steward.lock().await);
                let applied = async {
                    if opens_meeting {
                        steward.open_meeting(commit_ts).await?;
                    }
                    steward.apply(&ddl, commit_ts).await
                };
                (applied.await, began.elapsed())
            });
        }
        let (outcome, took) = match timeout(MOMENT, self.running.join_next()).await {
            Ok(Some(Ok(finished))) => finished,
            Ok(_) => return Err(Fault::new(Reason::ErrInternal, "the task that runs DDL has panicked")),
            Err(_) => return Ok(Progress::Running),
        };
        self.blocked = None;
        match outcome {
            Ok(()) => Ok(Progress::Done),
            Err(fault) if blocks(&fault) => {
                let next_try = Instant::now() + (took * REST_PER_TRY).min(LONGEST_REST);
                self.blocked = Some(Blocked { ddl: ddl.clone(), fault: fault.clone(), next_try });
                Ok(Progress::Blocked(fault))
            }
            Err(fault) => Err(fault),
        }
    }

    /// Passes the DDL that is blocked, if any.
    pub(crate) async fn skip(&mut self) -> Result<()> {
        match self.blocked.take() {
            Some(blocked) => self.steward()?.lock().await.skip(&blocked.ddl).await,
            None => Ok(()),
        }
    }

    /// The name and the collation of each text column, as the source has them today. `None` if it does not tell.
    pub(crate) async fn source_collations(&mut self, table: &TableDef) -> Option<Vec<(String, String)>> {
        self.source.collations(table.source_name()).await.ok().filter(|collations| !collations.is_empty())
    }

    /// Call it after `ensure`. `None` for a table that has its target to itself.
    pub(crate) fn share(&self, table: &TableDef) -> Option<Arc<Share>> {
        self.prepared.as_ref()?.1.share(table)
    }

    /// Whether the table is routed into the checkpoint's database, where its rows must not go.
    pub(crate) fn leaves_out(&self, name: &TableName) -> bool {
        survey::leaves_out(&self.fence.target, name)
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        self.warnings.list()
    }

    fn steward(&self) -> Result<&Arc<Mutex<Steward>>> {
        let steward = self.prepared.as_ref().map(|(steward, _)| steward);
        steward.ok_or_else(|| Fault::new(Reason::ErrInternal, "the target has not been prepared"))
    }
}

/// Whether the fault is about the statement or its table, and not about the run.
fn blocks(fault: &Fault) -> bool {
    use Reason::*;
    matches!(
        fault.reason,
        ErrDdlRefused | ErrTargetTable | ErrKeylessTable | ErrForeignKeyCascade | ErrShardDrift | ErrKeyCollision
    )
}
