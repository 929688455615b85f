//! Reads the claim and the checkpoint. A database or a table that is missing reads as an empty one.

use std::collections::BTreeMap;
use std::sync::Arc;

use changefeed_crds::settings::TargetSettings;
use changefeed_model::{Checkpoint, Damaged, Fault, Reason, Record, Result, Rival, Secrets, Stored};
use changefeed_mysql_client::{FromRow, PATIENCE, Refusal, code};
use tokio::sync::Mutex;

use super::tables::{DEFINITIONS, FEEDS, FORMAT, LANES, RIVALS};
use super::{Claim, location, unreadable};
use crate::session::{Session, Target, of_any_slot};

/// No count gets this far, and counting on from it cannot overflow.
const HIGHEST_EPOCH: u64 = 1 << 53;

/// Reads a feed's checkpoint, any number of times, on one connection. It changes nothing.
pub struct Checkpoints {
    pub(crate) target: Target,
    idle: Arc<Mutex<Option<Session>>>,
}

impl Checkpoints {
    /// `feed` is `namespace/name`. It connects at first use.
    pub fn new(settings: TargetSettings, feed: String, secrets: Arc<dyn Secrets>) -> Self {
        Self { target: Target::new(settings, feed, secrets), idle: Arc::default() }
    }

    /// It shares the connection.
    pub(crate) fn slot(&self, index: u32) -> Self {
        Self { target: self.target.slot(index), idle: self.idle.clone() }
    }

    /// One that cannot be understood is left out.
    pub(crate) async fn records(&self, count: u32) -> Result<Vec<Option<Record>>> {
        let mut session = self.session().await?;
        let records = slots(&self.target, &mut session, "record").await?;
        self.keep(session).await;
        Ok((0..count).map(|index| Record::parse(records.get(&index)?.as_deref()?).ok()).collect())
    }

    pub async fn read(&self) -> Result<Option<Checkpoint>> {
        Reading::of(self).await?.checkpoint
    }

    /// Give it back with `keep`, unless something has failed.
    pub(crate) async fn session(&self) -> Result<Session> {
        let idle = self.idle.lock().await.take();
        if let Some(mut session) = idle
            && session.execute("SELECT 1").await.is_ok()
        {
            return Ok(session);
        }
        let mut session = self.target.connect().await?;
        session.set_patience(PATIENCE);
        session.execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ").await?;
        Ok(session)
    }

    pub(crate) async fn keep(&self, session: Session) {
        *self.idle.lock().await = Some(session);
    }

    /// For when no reading is near, by which time the connection could be dead without a sign.
    pub(crate) async fn disconnect(&self) {
        self.idle.lock().await.take();
    }
}

/// The slot's row of `feeds`.
pub(super) struct Head {
    pub(super) epoch: u64,
    pub(super) owner: Vec<u8>,
    record: Option<Vec<u8>>,
}

impl Head {
    /// Fails for a format that it does not know. `locking` ends the query.
    pub(super) async fn read(
        target: &Target,
        session: &mut Session,
        locking: &str,
    ) -> Result<Result<Option<Self>, Refusal>> {
        let from = format!("FROM {} WHERE feed = {}{locking}", target.table(FEEDS), target.slot_literal());
        let format = match try_rows::<u64>(session, &format!("SELECT format {from}")).await? {
            Err(refusal) if refusal.code == code::UNKNOWN_COLUMN => {
                let message = format!("{} is a table of something else: {refusal}", location(target));
                return Err(Fault::new(Reason::ErrCheckpointTaken, message)
                    .with_remedy("Set sink.checkpoint-database to a database that only feeds use."));
            }
            Err(refusal) => return Ok(Err(refusal)),
            Ok(mut formats) => formats.pop(),
        };
        let Some(format) = format else { return Ok(Ok(None)) };
        if format > FORMAT {
            return Err(unreadable(format!(
                "{} has format {format}, and this worker reads up to {FORMAT}",
                location(target)
            ))
            .with_remedy("Run the version that wrote the checkpoint, or a later one."));
        }
        let row = try_rows(session, &format!("SELECT epoch, owner, record {from}")).await?;
        let head = row.map(|mut rows| rows.pop().map(|(epoch, owner, record)| Self { epoch, owner, record }));
        if matches!(&head, Ok(Some(head)) if head.epoch > HIGHEST_EPOCH) {
            return Err(unreadable(format!("its epoch in {} is out of range", location(target)))
                .with_remedy("Stop the feed's workers, and set the epoch in its row to 1."));
        }
        Ok(head)
    }
}

pub(crate) struct Reading {
    head: Option<Head>,
    rivals: Vec<Rival>,
    checkpoint: Result<Option<Checkpoint>>,
}

impl Reading {
    /// A record or definitions that cannot be used are no error yet.
    pub(crate) async fn of(checkpoints: &Checkpoints) -> Result<Self> {
        let (target, mut session) = (&checkpoints.target, checkpoints.session().await?);
        session.execute("BEGIN").await?;
        let head = Head::read(target, &mut session, "").await??;
        let checkpoint = match head.as_ref().and_then(|head| head.record.as_deref()).map(Record::parse) {
            None => Ok(None),
            Some(Err(fault)) => Err(fault),
            Some(Ok(record)) => {
                let chunks = of_slot::<(Vec<u8>, Vec<u8>)>(target, &mut session, "id, content", DEFINITIONS).await?;
                let chunks = BTreeMap::from_iter(chunks);
                record.into_checkpoint(|id| chunks.get(id.as_bytes()).map(Vec::as_slice)).map(Some)
            }
        };
        session.execute("ROLLBACK").await?;
        // A first start may have made their table since the snapshot began, and the server would refuse to read it.
        let rivals = rivals(target, &mut session).await?;
        checkpoints.keep(session).await;
        Ok(Self { head, rivals, checkpoint })
    }

    /// `own` is the reader's last claim. Fails unless all of it can be understood.
    pub(crate) fn stored(self, own: &Claim) -> Result<Stored> {
        let rest = self.without_checkpoint(own);
        Ok(Stored { checkpoint: self.checkpoint?, ..rest })
    }

    pub(crate) fn damaged(&self, own: &Claim, feed: &str) -> Option<Damaged> {
        self.checkpoint.as_ref().err()?;
        let name = Record::name_of_damaged(self.head.as_ref()?.record.as_ref()?, feed)?;
        Some(Damaged { name, rest: self.without_checkpoint(own) })
    }

    fn without_checkpoint(&self, own: &Claim) -> Stored {
        let owner =
            self.head.as_ref().and_then(|head| match (head.owner == own.owner.as_bytes(), head.epoch == own.epoch) {
                // The reader's own, whose answer was lost: there is nobody to stand by for.
                (true, false) => None,
                // Another's of the same epoch is the later one, made after a deletion.
                (false, true) => Some(head.epoch + 1),
                _ => Some(head.epoch),
            });
        let is_undecided = own.has_run && owner == Some(own.epoch);
        Stored { owner, checkpoint: None, is_undecided, rivals: self.rivals.clone() }
    }
}

/// Changes with each claim, and with each transaction of the owner.
pub(crate) async fn activity(checkpoints: &Checkpoints) -> Result<u64> {
    let mut session = checkpoints.session().await?;
    let writes = of_slot::<u64>(&checkpoints.target, &mut session, "writes", LANES).await?;
    checkpoints.keep(session).await;
    Ok(writes.iter().fold(writes.len() as u64, |sum, &writes| sum.wrapping_add(writes)))
}

/// A column of `feeds`, for each slot that has been claimed.
pub(super) async fn slots(
    target: &Target,
    session: &mut Session,
    column: &str,
) -> Result<BTreeMap<u32, Option<Vec<u8>>>> {
    let query = format!("SELECT feed, {column} FROM {} WHERE {}", target.table(FEEDS), of_any_slot(&target.feed));
    let index = |key: &str| match key.strip_prefix(&*target.feed)? {
        "" => Some(0),
        rest => rest.strip_prefix('#')?.parse().ok(),
    };
    let rows = try_rows::<(String, Option<Vec<u8>>)>(session, &query).await??;
    Ok(rows.into_iter().filter_map(|(key, value)| Some((index(&key)?, value))).collect())
}

/// A note that cannot be read tells of nobody.
pub(super) async fn rivals(target: &Target, session: &mut Session) -> Result<Vec<Rival>> {
    let notes = of_slot::<Vec<u8>>(target, session, "note", RIVALS).await?;
    Ok(notes.iter().filter_map(|note| serde_json::from_slice(note).ok()).collect())
}

async fn of_slot<T: FromRow>(target: &Target, session: &mut Session, columns: &str, table: &str) -> Result<Vec<T>> {
    let query = format!("SELECT {columns} FROM {} WHERE feed = {}", target.table(table), target.slot_literal());
    Ok(try_rows(session, &query).await??)
}

async fn try_rows<T: FromRow>(session: &mut Session, query: &str) -> Result<Result<Vec<T>, Refusal>> {
    match session.try_query(query).await? {
        Ok(rows) => session.typed(query, rows).map(Ok),
        Err(refusal) if refusal.is_missing() => Ok(Ok(Vec::new())),
        Err(refusal) => Ok(Err(refusal)),
    }
}
