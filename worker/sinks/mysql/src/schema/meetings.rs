//! DDL that another worker runs on this one's tables.
//!
//! A start judges the target by the tables as they are at its checkpoint. But a worker whose checkpoint lies right before
//! a meeting may start after the statement has run, and would make a table again that was renamed or dropped.
//!
//! So the worker that delivers first raises a mark, and then waits until no other holds the lock of a start. A start
//! takes that lock first, and then reads the mark. Either it ends before the statement begins, or it finds the mark
//! ahead of its checkpoint, and judges each table only when its rows come.

use std::time::Duration;

use changefeed_model::{Boundary, Ddl, DdlKind, Result, TableName, Tso};
use changefeed_mysql_client::Side;

use super::Steward;
use crate::checkpoint::{Lane, start_lock};
use crate::session::{Session, Target};
use crate::sink::Marks;

const POLL: Duration = Duration::from_millis(50);

/// What the sink knows of the feed's other workers, from its first barrier.
#[derive(Clone, Default)]
pub(crate) struct Company {
    pub(crate) checkpoint_id: String,
    pub(crate) workers: u32,
}

impl Company {
    pub(super) fn is_alone(&self) -> bool {
        self.workers <= 1
    }

    /// The last meeting, if `at` lies before it. If not, none is held for as long as the session lasts.
    pub(super) async fn meeting_ahead(
        &self,
        target: &Target,
        session: &mut Session,
        at: &Boundary,
    ) -> Result<Option<Tso>> {
        if self.is_alone() {
            return Ok(None);
        }
        if session.one::<Option<u8>>(&format!("SELECT GET_LOCK('{}', 2)", start_lock(target))).await? != Some(1) {
            return Err(Side::Sink.unavailable("an earlier connection of this worker is still open on the target"));
        }
        Ok(self.marks(target).last_meeting(session).await?.filter(|last| *last > at.clock.commit_ts))
    }

    fn marks<'a>(&'a self, target: &'a Target) -> Marks<'a> {
        Marks { target, checkpoint_id: &self.checkpoint_id }
    }
}

impl Steward {
    /// For the worker that delivers, before the statement.
    pub(super) async fn open_meeting(&mut self, commit_ts: Tso) -> Result<()> {
        let (target, session) = (&self.fence.target, &mut self.fence.connect(Lane::DDL).await?);
        session.execute("BEGIN").await?;
        session.execute(&self.company.marks(target).raise_meeting(commit_ts)).await?;
        self.fence.prove(session, Lane::DDL).await?;
        session.execute("COMMIT").await?;
        for index in (0..self.company.workers).filter(|&index| index != target.index) {
            let is_starting = format!("SELECT IS_USED_LOCK('{}') IS NOT NULL", start_lock(&target.slot(index)));
            while session.one::<bool>(&is_starting).await? {
                tokio::time::sleep(POLL).await;
            }
        }
        Ok(())
    }

    /// For the others, after it.
    pub(super) async fn follow(&mut self, ddl: &Ddl) -> Result<()> {
        let database =
            (ddl.kind == DdlKind::DropDatabase).then(|| &ddl.renamed_from.as_ref().unwrap_or(&ddl.name).schema);
        let subjects = Vec::from_iter(ddl.previous.iter().chain(&ddl.table).map(|table| table.source_name()));
        let is_concerned = |source: &TableName| database == Some(&source.schema) || subjects.contains(&source);
        self.judged.retain(|source, table| !is_concerned(source) && table.name != ddl.name);
        self.unfilled.retain(|source| !is_concerned(source));
        let target = &self.fence.target;
        self.books.read_tables(target, &mut target.connect().await?).await
    }
}
