//! Changes who may write: takes the feed, begins another run, or gives the feed up.

use std::time::Duration;

use changefeed_model::{Result, Rival};
use changefeed_mysql_client::{Refusal, Side, sql};
use tokio::time::Instant;
use uuid::Uuid;

use super::fence::{Fence, Lane};
use super::reading::{Head, slots};
use super::tables::{self, FEEDS, FORMAT, LANES, RIVALS};
use super::{connections, location};
use crate::session::{Session, Target};

/// A live writer holds its row for a moment. One that holds it for longer is ended.
const BRIEF_WAITS: &str = "SET innodb_lock_wait_timeout = 1";
const WAIT_FOR_ROWS: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone, Debug)]
pub(crate) struct Claim {
    /// 0 before the first.
    pub(crate) epoch: u64,
    /// Stands for this process.
    pub(super) owner: String,
    pub(super) run: String,
    /// A sink has been opened under that token, so a COMMIT may still be on its way.
    pub(crate) has_run: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    NewEpoch,
    NewRun,
}

impl Claim {
    pub(crate) fn none() -> Self {
        Self { epoch: 0, owner: token(), run: token(), has_run: false }
    }

    /// Takes an epoch above all earlier ones, and keeps the record that it finds.
    pub(crate) async fn next_epoch(&self, target: &Target) -> Result<Self> {
        self.advance(target, Step::NewEpoch).await
    }

    /// Fences this process's earlier runs. If another has claimed meanwhile, it changes nothing.
    pub(crate) async fn next_run(&self, target: &Target) -> Result<Self> {
        self.advance(target, Step::NewRun).await
    }

    async fn advance(&self, target: &Target, step: Step) -> Result<Self> {
        let mut session = connections::take(target, Lane::CLAIM, None).await?;
        let head = Head::read(target, &mut session, "").await??;
        if step == Step::NewRun && !self.is(head.as_ref()) {
            return Ok(self.clone());
        }
        tables::create_missing(target, &mut session).await?;
        session.execute(BRIEF_WAITS).await?;
        let began = Instant::now();
        let claim = loop {
            match self.try_advance(target, &mut session, step).await? {
                Ok(Some(claim)) => break claim,
                Ok(None) => return Ok(self.clone()),
                Err(refusal) => make_way(target, &mut session, refusal, began).await?,
            }
        };
        // One that has not come to its fence yet holds rows of the tables, and one for DDL may be about to send it.
        connections::end_all(target, &mut session, Some(&Fence::new(target.clone(), claim.clone()))).await?;
        Ok(claim)
    }

    async fn try_advance(
        &self,
        target: &Target,
        session: &mut Session,
        step: Step,
    ) -> Result<Result<Option<Self>, Refusal>> {
        session.execute("BEGIN").await?;
        let head = match Head::read(target, session, " FOR UPDATE").await? {
            Ok(head) => head,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let epoch = match step {
            Step::NewEpoch => head.as_ref().map_or(0, |head| head.epoch).max(self.epoch) + 1,
            Step::NewRun if self.is(head.as_ref()) => self.epoch,
            Step::NewRun => return Ok(Ok(None)),
        };
        let (feeds, lanes, feed) = (target.table(FEEDS), target.table(LANES), target.slot_literal());
        let (owner, run) = (&self.owner, token());
        let rows = Vec::from_iter(Lane::all(target).map(|lane| format!("({feed}, {}, '{run}', 0)", lane.0))).join(", ");
        let statements = [
            match head {
                Some(_) => format!(
                    "UPDATE {feeds} SET format = {FORMAT}, epoch = {epoch}, owner = '{owner}' WHERE feed = {feed}"
                ),
                None => format!(
                    "INSERT INTO {feeds} (feed, format, epoch, owner) VALUES ({feed}, {FORMAT}, {epoch}, '{owner}')"
                ),
            },
            // A predecessor may have had more lanes.
            format!("UPDATE {lanes} SET run = '{run}', writes = writes + 1 WHERE feed = {feed}"),
            format!(
                "INSERT INTO {lanes} (feed, lane, run, writes) VALUES {rows} ON DUPLICATE KEY UPDATE run = '{run}'"
            ),
            "COMMIT".to_owned(),
        ];
        Ok(run_all(session, &statements)
            .await?
            .map(|()| Some(Self { epoch, owner: owner.clone(), run, has_run: false })))
    }

    fn is(&self, head: Option<&Head>) -> bool {
        head.is_some_and(|head| head.epoch == self.epoch && head.owner == self.owner.as_bytes())
    }
}

/// Deletes the feed's rows, which fences any worker that still runs. The tables stay, for other feeds.
pub(crate) async fn forget(target: &Target) -> Result<()> {
    let slots = slots(target, &mut target.connect().await?, "NULL").await?;
    // The rows that all workers share go with slot 0.
    for index in slots.into_keys().filter(|&index| index > 0).chain([0]) {
        forget_slot(&target.slot(index)).await?;
    }
    Ok(())
}

async fn forget_slot(target: &Target) -> Result<()> {
    let mut session = connections::take(target, Lane::CLAIM, None).await?;
    let mut statements = vec!["BEGIN".to_owned()];
    for table in tables::ALL.iter().filter(|table| table.is_forgotten) {
        if table.exists(target, &mut session).await? {
            statements.push(format!("DELETE FROM {} WHERE feed = {}", target.table(table.name), target.slot_literal()));
        }
    }
    if statements.len() == 1 {
        return Ok(());
    }
    statements.push("COMMIT".to_owned());
    session.execute(BRIEF_WAITS).await?;
    let began = Instant::now();
    while let Err(refusal) = run_all(&mut session, &statements).await? {
        make_way(target, &mut session, refusal, began).await?;
    }
    session.reset().await?;
    crate::merge::forget(target, &mut session).await
}

pub(crate) async fn announce(target: &Target, session: &mut Session, rival: &Rival) -> Result<()> {
    let uid = sql::text(rival.identity.uid.as_deref().unwrap_or_default());
    let note = sql::text(&serde_json::to_string(rival).expect("a note has only string keys"));
    let (rivals, feed) = (target.table(RIVALS), target.slot_literal());
    session.execute(&format!("REPLACE INTO {rivals} (feed, uid, note) VALUES ({feed}, {uid}, {note})")).await.map(drop)
}

/// After a transaction that was refused: succeeds if it is worth another try.
async fn make_way(target: &Target, session: &mut Session, refusal: Refusal, began: Instant) -> Result<()> {
    use changefeed_mysql_client::code::{DEADLOCK, LOCK_WAIT_TIMEOUT, TIDB_TRY_AGAIN};
    session.execute("ROLLBACK").await?;
    let is_late = began.elapsed() > WAIT_FOR_ROWS;
    match refusal.code {
        LOCK_WAIT_TIMEOUT if is_late => {
            let message = format!("another session keeps this feed's rows beside {} locked", location(target));
            let remedy = "End that session on the target. information_schema.INNODB_TRX lists open transactions.";
            return Err(Side::Sink.unavailable(message).with_remedy(remedy));
        }
        LOCK_WAIT_TIMEOUT => connections::end_all(target, session, None).await?,
        code if !is_late && (code == DEADLOCK || TIDB_TRY_AGAIN.contains(&code)) => tokio::time::sleep(PAUSE).await,
        _ => return Err(refusal.into()),
    }
    Ok(())
}

/// Stops at the first that is refused.
pub(super) async fn run_all(session: &mut Session, statements: &[String]) -> Result<Result<(), Refusal>> {
    for statement in statements {
        if let Err(refusal) = session.try_execute(statement).await? {
            return Ok(Err(refusal));
        }
    }
    Ok(Ok(()))
}

fn token() -> String {
    Uuid::new_v4().simple().to_string()
}
