//! One connection, which applies one batch at a time.
//!
//! A batch is tried whole. If the target objects, the try is taken back and each half is tried in turn, down to the one
//! change that it objects to. So collapsing never causes an error, and all before that change is applied.
//!
//! A connection that is lost ends the run, since the target may have come back without its last commits.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use changefeed_crds::settings::Delivery;
use changefeed_model::meters::METERS;
use changefeed_model::tripwire::{self, Step};
use changefeed_model::{Checkpoint, Fault, Reason, Result};
use changefeed_mysql_client::{Refusal, sql};

use super::marks::Marks;
use super::requests::{request_bytes, send};
use super::verdict::{Halt, Miss, Objection};
use crate::checkpoint::{self, Fence, Keeper};
use crate::congestion::{Governor, Setback};
use crate::rows::{Expect, RowChange, Statement, Writer, collapse};
use crate::session::Session;

/// For how long setbacks are no trouble to report.
const PERSISTENCE: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Less than a proxy or the server would let a connection idle.
const LONGEST_IDLE: Duration = Duration::from_secs(30);

/// What all lanes of a run have in common.
pub struct Run {
    pub fence: Fence,
    pub keeper: Keeper,
    pub governor: Governor,
    /// Known from the first barrier on.
    pub checkpoint_id: OnceLock<String>,
}

impl Run {
    pub fn is_atomic(&self) -> bool {
        self.fence.target.settings.delivery == Delivery::ExactlyOnce
    }

    fn marks(&self) -> Marks<'_> {
        Marks { target: &self.fence.target, checkpoint_id: self.checkpoint_id.get().map_or("", String::as_str) }
    }
}

pub struct Lane {
    pub number: usize,
    run: Arc<Run>,
    session: Option<Session>,
    /// Under exactly-once: its open transaction has changes that the sink has taken.
    holds_changes: bool,
    /// Names the savepoint of each try, so that one which was not set cannot be taken for an earlier one.
    tries: u64,
    /// The target has given harmless warnings, which can be read only right after their statement.
    reads_warnings: bool,
    /// `None` if the next batch is to have a new connection.
    last_used: Option<Instant>,
}

/// What becomes of the changes in a try.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Manner {
    Whole,
    /// For a single change. Rows that the source could not hold beside it are removed first.
    Displacing,
}

pub struct Objected {
    pub index: usize,
    pub objection: Objection,
}

impl Lane {
    pub fn new(number: usize, run: Arc<Run>) -> Self {
        Self { number, run, session: None, holds_changes: false, tries: 0, reads_warnings: false, last_used: None }
    }

    /// Call it before each batch.
    pub async fn connect(&mut self) -> Result<()> {
        if self.holds_changes || self.last_used.is_some_and(|at| at.elapsed() < LONGEST_IDLE) {
            return Ok(());
        }
        self.session = None;
        let session = self.run.fence.connect(checkpoint::Lane::rows(self.number)).await?;
        (self.session, self.last_used) = (Some(session), Some(Instant::now()));
        Ok(())
    }

    /// Applies the changes up to the first that the target objects to. Only under exactly-once they are not committed.
    pub async fn apply(&mut self, changes: &[RowChange]) -> Result<Option<Objected>, Halt> {
        let mut parts = Vec::from([(0, changes)]);
        while let Some((index, part)) = parts.pop() {
            let Some(objection) = self.persist(part, Manner::Whole).await? else { continue };
            if let [change] = part {
                let Some(objection) = self.overcome(change, objection).await? else { continue };
                if matches!(objection, Objection::TooLarge { .. }) {
                    // Only a new session has a new limit.
                    self.last_used = None;
                }
                return Ok(Some(Objected { index, objection }));
            }
            let (early, late) = part.split_at(part.len() / 2);
            parts.extend([(index + early.len(), late), (index, early)]);
        }
        Ok(None)
    }

    /// Under exactly-once: commits the checkpoint together with the changes, if there are any.
    pub async fn commit(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        let Some(session) = self.session.as_mut().filter(|_| self.holds_changes) else {
            return self.run.keeper.store(checkpoint).await;
        };
        self.run.keeper.write(session, checkpoint::Lane::rows(self.number), checkpoint).await??;
        tripwire::pass(Step::EpochProved);
        session.execute("COMMIT").await?;
        tripwire::pass(Step::RowsCommitted);
        self.holds_changes = false;
        Ok(())
    }

    pub async fn roll_back(&mut self) -> Result<()> {
        if std::mem::take(&mut self.holds_changes) {
            self.session()?.execute("ROLLBACK").await?;
        }
        Ok(())
    }

    pub fn session(&mut self) -> Result<&mut Session> {
        self.session.as_mut().ok_or_else(|| Fault::new(Reason::ErrInternal, "a lane has no connection"))
    }

    /// A duplicate may be a row from later in the log, which a repeated change meets.
    async fn overcome(&mut self, change: &RowChange, objection: Objection) -> Result<Option<Objection>, Halt> {
        if !matches!(objection, Objection::Duplicate(_)) {
            return Ok(Some(objection));
        }
        let run = self.run.clone();
        if run.marks().has_passed(self.session()?, change).await? {
            self.persist(&change.removals(), Manner::Whole).await
        } else if change.may_have_rivals() {
            self.persist(std::slice::from_ref(change), Manner::Displacing).await
        } else {
            Ok(Some(objection))
        }
    }

    /// Tries until the target takes the changes, or objects.
    async fn persist(&mut self, changes: &[RowChange], manner: Manner) -> Result<Option<Objection>, Halt> {
        let (began, mut pause, mut singly) = (Instant::now(), FIRST_PAUSE, false);
        loop {
            let flight = self.run.governor.begin();
            let outcome = self.try_once(changes, manner, singly).await;
            self.last_used = Some(Instant::now());
            match outcome {
                Ok(bytes) => {
                    flight.committed(changes.len() as u64, bytes as u64);
                    return Ok(None);
                }
                Err(Miss::Halt(halt)) => {
                    if self.session.as_ref().is_some_and(|session| !session.is_usable()) {
                        flight.failed(Setback::Connection);
                    }
                    return Err(halt);
                }
                Err(Miss::Objection(Objection::Overflow(words))) if self.holds_changes => {
                    return Err(overflow(&words).into());
                }
                Err(Miss::Objection(objection)) => {
                    self.take_back().await?.map_err(Fault::from)?;
                    return Ok(Some(objection));
                }
                Err(Miss::UnreadWarning) => {
                    self.take_back().await?.map_err(Fault::from)?;
                    singly = true;
                }
                Err(Miss::Setback(setback, refusal)) => {
                    flight.failed(setback);
                    // A deadlock takes the savepoint with it, and the changes before that.
                    if self.take_back().await?.is_err() || began.elapsed() >= PERSISTENCE {
                        return Err(unrelenting(setback, &refusal, changes).into());
                    }
                    tokio::time::sleep(pause).await;
                    pause = LONGEST_PAUSE.min(pause * 2);
                }
            }
        }
    }

    /// Returns the size of the SQL.
    async fn try_once(&mut self, changes: &[RowChange], manner: Manner, singly: bool) -> Result<usize, Miss> {
        let run = self.run.clone();
        let (fence, settings) = (&run.fence, &run.fence.target.settings);
        let singly = singly || self.reads_warnings || !settings.multi_statements;
        self.tries += 1;
        let start =
            Statement::plain(if self.holds_changes { format!("SAVEPOINT s{}", self.tries) } else { "BEGIN".into() });
        let lane = checkpoint::Lane::rows(self.number);
        let session = self.session()?;

        let nets = collapse(changes);
        let mut writer = Writer::new(settings.batch_dml, request_bytes(session));
        writer.statements.push(start);
        let shared = Vec::from_iter(nets.iter().filter_map(|net| Some((net.plan.share.as_ref()?, net))));
        if !shared.is_empty() {
            send(session, fence, &std::mem::take(&mut writer.statements), singly).await?;
        }
        for net in &nets {
            let rivals = if manner == Manner::Displacing { net.rivals() } else { Vec::new() };
            if let Some(share) = &net.plan.share {
                // These run at once, so all members' rows are removed before any is written.
                share.clear(session, &Vec::from_iter(net.removed_keys().chain(net.written_keys()))).await??;
                for rival in &rivals {
                    share.clear_where(session, rival).await??;
                }
            } else {
                writer.remove(net);
                rivals.iter().for_each(|rival| writer.remove_where(net.plan, rival));
            }
            writer.write(net);
        }
        if !run.is_atomic() {
            writer.statements.extend(run.marks().raise(changes));
            writer.statements.push(Statement { sql: fence.statement(lane), expect: Expect::Epoch });
        }
        let (bytes, has_warned) = send(session, fence, &writer.statements, singly).await?;
        for (share, net) in &shared {
            share.own(session, &Vec::from_iter(net.written_keys())).await??;
        }
        if run.is_atomic() {
            tripwire::pass(Step::RowsWritten);
        } else {
            tripwire::pass(Step::EpochProved);
            session.try_execute("COMMIT").await??;
            tripwire::pass(Step::RowsCommitted);
        }

        self.holds_changes = run.is_atomic();
        self.reads_warnings |= has_warned;
        let rows: usize = nets.iter().map(|net| net.removed.len() + net.written.len()).sum();
        METERS.target.collapsed.add(changes.len().saturating_sub(rows) as u64);
        Ok(bytes)
    }

    /// Undoes the last try.
    async fn take_back(&mut self) -> Result<Result<(), Refusal>> {
        let undo =
            if self.holds_changes { format!("ROLLBACK TO SAVEPOINT s{}", self.tries) } else { "ROLLBACK".into() };
        let session = self.session()?;
        let undone = session.try_execute(&undo).await?;
        session.execute(&Writer::set_mode(sql::STRICT_MODE)).await?;
        Ok(undone.map(drop))
    }
}

/// No one row is to blame, so none is offered to be skipped.
fn overflow(words: &str) -> Fault {
    Fault::new(Reason::ErrMessageTooLarge, format!("a transaction is too large for the target: {words}")).with_remedy(
        "Raise max_binlog_cache_size on the target, or TiDB's txn-total-size-limit. Or pass the transaction with \
         sink.delivery: at-least-once.",
    )
}

fn unrelenting(setback: Setback, refusal: &Refusal, changes: &[RowChange]) -> Fault {
    let mut tables = Vec::from_iter(changes.iter().map(|change| &change.plan.table.name));
    tables.sort();
    tables.dedup();
    let named = Vec::from_iter(tables.iter().take(3).map(ToString::to_string)).join(", ");
    let more = if tables.len() > 3 { " and others" } else { "" };
    let fault = Fault::new(Reason::ErrSinkUnavailable, format!("rows for {named}{more} do not get through: {refusal}"));
    fault.with_remedy(match setback {
        Setback::Deadlock | Setback::LockWait => {
            "End the session on the target that holds locks on the feed's tables. The feed keeps trying."
        }
        Setback::Busy | Setback::Connection => "Relieve the target, or lower worker-count. The feed keeps trying.",
    })
}
