//! Stores the checkpoints of one run, for as long as its fence stands.

use std::collections::BTreeSet;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use changefeed_model::tripwire::{self, Step};
use changefeed_model::{Checkpoint, ChunkedTables, Fault, Reason, Record, Result, Rival, unix_millis};
use changefeed_mysql_client::code::{DEADLOCK, TIDB_TRY_AGAIN};
use changefeed_mysql_client::{Refusal, Side, sql};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::claim::run_all;
use super::fence::{Fence, Lane};
use super::reading::rivals;
use super::tables::{DEFINITIONS, FEEDS};
use crate::session::Session;

const TRIES: u32 = 5;
const PAUSE: Duration = Duration::from_millis(100);
const READ_RIVALS_EVERY: Duration = Duration::from_secs(5);

/// It has one connection and never another: `checkpoint` says why.
#[derive(Clone)]
pub(crate) struct Keeper(Arc<Shared>);

struct Shared {
    fence: Fence,
    /// The error that has ended it.
    session: Mutex<Result<Session>>,
    written: Mutex<Written>,
    rivals: std::sync::Mutex<(Instant, Vec<Rival>)>,
}

#[derive(Default)]
struct Written {
    tables: ChunkedTables,
    /// A chunk that an earlier run has left may be damaged, so a run's first checkpoint writes all again.
    trusts_chunks: bool,
}

impl Keeper {
    /// Fails unless the fence stands. No other lane can connect before this.
    pub(crate) async fn open(fence: Fence) -> Result<Self> {
        let mut session = fence.connect(Lane::CHECKPOINT).await?;
        let rivals = std::sync::Mutex::new((Instant::now(), rivals(&fence.target, &mut session).await?));
        Ok(Self(Arc::new(Shared { fence, session: Mutex::new(Ok(session)), written: Mutex::default(), rivals })))
    }

    /// In a transaction of its own.
    pub(crate) async fn store(&self, checkpoint: &Checkpoint) -> Result<()> {
        self.commit(Some(checkpoint)).await
    }

    /// Shows other workers that this one lives. It waits for no lock that a lane holds.
    pub(crate) async fn keep_alive(&self) -> Result<()> {
        self.commit(None).await
    }

    /// Within the caller's open transaction, whose fence it proves too. Unless all is well, that must not be committed.
    pub(crate) async fn write(
        &self,
        session: &mut Session,
        lane: Lane,
        checkpoint: &Checkpoint,
    ) -> Result<Result<(), Refusal>> {
        let fence = &self.0.fence;
        match self.write_fenced(session, lane, Some(checkpoint)).await? {
            Err(refusal) if refusal.is_missing() => Err(fence.lost()),
            outcome => Ok(outcome),
        }
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        let rivals = self.0.rivals.lock().unwrap_or_else(PoisonError::into_inner);
        rivals.1.iter().filter_map(|rival| rival.warning(unix_millis())).collect()
    }

    async fn commit(&self, checkpoint: Option<&Checkpoint>) -> Result<()> {
        let mut slot = self.0.session.lock().await;
        // If this is cancelled, the connection goes, and its transaction with it.
        let cancelled = || Side::Sink.broken("a checkpoint was not answered");
        let outcome = match std::mem::replace(&mut *slot, Err(cancelled())) {
            Ok(mut session) => self.commit_on(&mut session, checkpoint).await.map(|()| session),
            ended => ended,
        };
        *slot = outcome;
        slot.as_ref().map(drop).map_err(Fault::clone)
    }

    async fn commit_on(&self, session: &mut Session, checkpoint: Option<&Checkpoint>) -> Result<()> {
        let mut tries = 0;
        loop {
            session.execute("BEGIN").await?;
            let refusal = match self.write_fenced(session, Lane::CHECKPOINT, checkpoint).await? {
                Ok(()) => match session.try_execute("COMMIT").await? {
                    Ok(_) => return Ok(()),
                    Err(refusal) => refusal,
                },
                Err(refusal) => refusal,
            };
            tries += 1;
            if refusal.is_missing() {
                return Err(self.0.fence.lost());
            }
            if tries == TRIES || !(refusal.code == DEADLOCK || TIDB_TRY_AGAIN.contains(&refusal.code)) {
                return Err(refusal.into());
            }
            session.execute("ROLLBACK").await?;
            tokio::time::sleep(PAUSE * tries).await;
        }
    }

    async fn write_fenced(
        &self,
        session: &mut Session,
        lane: Lane,
        checkpoint: Option<&Checkpoint>,
    ) -> Result<Result<(), Refusal>> {
        let fence = &self.0.fence;
        self.read_rivals(session).await?;
        match session.try_execute(&fence.statement(lane)).await? {
            Ok(done) => fence.verify(session, &done).await?,
            Err(refusal) => return Ok(Err(refusal)),
        }
        let Some(checkpoint) = checkpoint else { return Ok(Ok(())) };
        let checkpoint = Checkpoint { epoch: fence.epoch, ..checkpoint.clone() };
        let written = &mut *self.0.written.lock().await;
        written.tables.update(&checkpoint.position.boundary);
        if let Err(refusal) = self.write_definitions(session, written).await? {
            return Ok(Err(refusal));
        }
        tripwire::pass(Step::DefinitionsWritten);

        let (feeds, feed, owner) = (fence.target.table(FEEDS), fence.target.slot_literal(), fence.owner());
        let record = sql::bytes(&Record::new(&checkpoint, &written.tables).to_bytes());
        let update = format!("UPDATE {feeds} SET record = {record} WHERE feed = {feed} AND owner = '{owner}'");
        check_size(session, &update)?;
        match session.try_execute(&update).await? {
            Ok(done) => fence.verify(session, &done).await?,
            Err(refusal) => return Ok(Err(refusal)),
        }
        tripwire::pass(Step::RecordWritten);
        Ok(Ok(()))
    }

    /// It asks which are there, and so need not know whether an earlier transaction was committed.
    async fn write_definitions(&self, session: &mut Session, written: &mut Written) -> Result<Result<(), Refusal>> {
        let target = &self.0.fence.target;
        let (table, feed) = (target.table(DEFINITIONS), target.slot_literal());
        let listing = format!("SELECT id FROM {table} WHERE feed = {feed}");
        let mut obsolete = match session.try_query(&listing).await? {
            Ok(rows) => BTreeSet::from_iter(session.typed::<Vec<u8>>(&listing, rows)?),
            Err(refusal) => return Ok(Err(refusal)),
        };
        let (mut needed, mut has_changed) = (BTreeSet::new(), false);
        for chunk in written.tables.chunks() {
            if !needed.insert(&chunk.id) || (obsolete.remove(chunk.id.as_bytes()) && written.trusts_chunks) {
                continue;
            }
            let (id, content) = (sql::bytes(chunk.id.as_bytes()), sql::bytes(&chunk.bytes));
            let insert = format!(
                "INSERT INTO {table} (feed, id, content) VALUES ({feed}, {id}, {content}) \
                 ON DUPLICATE KEY UPDATE content = VALUES(content)"
            );
            check_size(session, &insert)?;
            if let Err(refusal) = session.try_execute(&insert).await? {
                return Ok(Err(refusal));
            }
            has_changed = true;
        }
        if has_changed {
            tripwire::pass(Step::NewDefinitionsWritten);
        }
        written.trusts_chunks = true;
        let delete = |id: &Vec<u8>| format!("DELETE FROM {table} WHERE feed = {feed} AND id = {}", sql::bytes(id));
        run_all(session, &Vec::from_iter(obsolete.iter().map(delete))).await
    }

    async fn read_rivals(&self, session: &mut Session) -> Result<()> {
        let known = || self.0.rivals.lock().unwrap_or_else(PoisonError::into_inner);
        if known().0.elapsed() >= READ_RIVALS_EVERY {
            let found = rivals(&self.0.fence.target, session).await?;
            *known() = (Instant::now(), found);
        }
        Ok(())
    }
}

/// The server would hang up, and not always say why.
fn check_size(session: &Session, statement: &str) -> Result<()> {
    let (size, limit) = (statement.len() + 1, session.facts.max_allowed_packet);
    if size < limit {
        return Ok(());
    }
    let message =
        format!("a part of the checkpoint takes {size} bytes, and the target's max_allowed_packet is {limit}");
    Err(Fault::new(Reason::ErrMessageTooLarge, message)
        .with_remedy("Raise max_allowed_packet on the target. The feed goes on by itself."))
}
