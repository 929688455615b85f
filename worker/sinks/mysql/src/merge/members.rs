//! This feed's tables among the members of their targets.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use changefeed_model::{Fault, Reason, Result, SourceSchema, TableDef, TableName};
use changefeed_mysql_client::shape;

use super::evolution::{Cause, evolve};
use super::registry::{self, Roll, TargetId};
use super::share::Share;
use crate::checkpoint::{Fence, Lane, interrupt_sql};
use crate::schema::dialect::{Alteration, Details, Dialect, position};
use crate::session::Session;

pub(super) const TABLES_PER_TRANSACTION: usize = 200;
/// For another feed's DDL, before the wait is reported.
const PATIENCE: Duration = Duration::from_secs(5);

/// Its methods are called one at a time.
#[derive(Clone)]
pub(crate) struct Members {
    pub(super) fence: Fence,
    pub(super) dialect: Dialect,
    pub(super) source: Arc<dyn SourceSchema>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// A call takes it, and puts it back only if all went well. Dropping it ends its transaction.
    session: Option<Session>,
    /// By target and then by source.
    shares: HashMap<TargetId, HashMap<TableName, Arc<Share>>>,
    ids: HashMap<TableName, TargetId>,
}

/// An open transaction that has locked some targets.
pub(super) struct Edit {
    read: BTreeMap<TargetId, Roll>,
    pub rolls: BTreeMap<TargetId, Roll>,
    /// It removes members whose target has vanished, and whose workers do not know.
    pub evicts: bool,
}

/// A target's table as it is now.
pub(super) struct Held {
    pub table: TableDef,
    shown: String,
}

impl Members {
    pub(crate) fn new(fence: Fence, dialect: Dialect, source: Arc<dyn SourceSchema>) -> Self {
        Self { fence, dialect, source, state: Arc::default() }
    }

    /// `None` for a table that has its target to itself.
    pub(crate) fn share(&self, table: &TableDef) -> Option<Arc<Share>> {
        let state = self.state();
        state.shares.get(state.ids.get(&table.name)?)?.get(table.source_name()).cloned()
    }

    /// Once no statement of an earlier run can be running.
    pub(crate) async fn prepare(&self) -> Result<()> {
        self.release().await
    }

    /// Lets other feeds join and alter the tables that this one has marked.
    pub(crate) async fn release(&self) -> Result<()> {
        let mut session = self.session().await?;
        session.execute("BEGIN").await?;
        session.execute(&registry::unmark_sql(&self.fence.target)).await?;
        self.fence.prove(&mut session, Lane::MEMBERS).await?;
        session.execute("COMMIT").await?;
        self.keep(session);
        Ok(())
    }

    /// Before a missing table is created. Members join only a table that exists, so any that it has are of an earlier one.
    pub(crate) async fn vacate(&self, name: &TableName) -> Result<()> {
        let mut session = self.session().await?;
        let id = TargetId::of(name, &session);
        if !registry::targets_where(&self.fence.target, &mut session, &format!("target = {id}")).await?.is_empty() {
            let mut edit = self.edit(&mut session, &[id], |_| true).await??;
            if shape::show_create(&mut session, name).await?.is_none() {
                edit.rolls.values_mut().for_each(|roll| roll.members.clear());
                edit.evicts = true;
            }
            self.commit(&mut session, edit).await?;
        }
        self.keep(session);
        Ok(())
    }

    /// Makes the tables members of their targets, which must exist. Gives the statements that merged targets need to
    /// take their rows; run those, and then `release`.
    pub(crate) async fn join(&self, tables: &[Arc<TableDef>]) -> Result<Vec<String>> {
        let mut session = self.session().await?;
        let mut by_target = BTreeMap::<_, Vec<&TableDef>>::new();
        for table in tables {
            by_target.entry(TargetId::of(&table.name, &session)).or_default().push(table);
        }
        let (feed, mut statements) = (self.feed(), Vec::new());
        for ids in Vec::from_iter(by_target.keys().copied()).chunks(TABLES_PER_TRANSACTION) {
            let is_joined =
                |roll: &Roll| by_target[&roll.id].iter().any(|it| roll.find(feed, it.source_name()).is_none());
            let mut edit = self.edit(&mut session, ids, is_joined).await??;
            for roll in edit.rolls.values_mut() {
                let own = &by_target[&roll.id];
                own.iter().for_each(|table| _ = roll.enrol(feed, table));
                if roll.members.len() == 1 || self.other_changer(roll).is_some() {
                    continue;
                }
                let Some(held) = self.held(&mut session, &own[0].name).await? else { continue };
                if let Some(statement) = self.statement(&held, roll, &Cause::Start, own, Details::default()).await? {
                    statements.push(statement);
                    roll.changed_by = Some(self.fence.target.slot_key());
                }
            }
            self.commit(&mut session, edit).await?;
        }
        self.keep(session);
        Ok(statements)
    }

    /// The ALTER, if any, after which the target serves the members of `roll`. `own` are the tables whose details the
    /// source may be asked for.
    pub(super) async fn statement(
        &self,
        held: &Held,
        roll: &Roll,
        cause: &Cause<'_>,
        own: &[&TableDef],
        mut details: Details,
    ) -> Result<Option<String>> {
        let mut wanted = evolve(&held.table, &roll.members, cause, self.dialect)?;
        if wanted.table == held.table {
            return Ok(None);
        }
        for table in own.iter().filter(|table| wanted.defined.iter().any(|name| position(table, name).is_some())) {
            if let Some(shown) = self.source.table(table.source_name()).await? {
                details.complete_with(Details::of_shown(&shown, table));
            }
        }
        // It tells whether columns are masked.
        wanted.table.route = own.first().and_then(|table| table.route.clone());
        let defined: Vec<_> = wanted.defined.iter().filter_map(|name| position(&wanted.table, name)).collect();
        let alteration = Alteration {
            previous: &held.table,
            table: &wanted.table,
            renamed: &wanted.renamed,
            defined: &defined,
            existing: &held.shown,
            details: &details.of_parts(),
        };
        self.dialect.alter(&alteration).map_err(|why| cannot_merge(&held.table.name, why))
    }

    pub(super) async fn held(&self, session: &mut Session, name: &TableName) -> Result<Option<Held>> {
        let Some(shown) = shape::show_create(session, name).await? else { return Ok(None) };
        let table = self.dialect.read_target(name, &shown).map_err(|why| cannot_merge(name, why))?;
        Ok(Some(Held { table, shown }))
    }

    /// Begins a transaction. The inner error tells that another feed still runs DDL on a target that `minds` it.
    pub(super) async fn edit(
        &self,
        session: &mut Session,
        ids: &[TargetId],
        minds: impl Fn(&Roll) -> bool,
    ) -> Result<Result<Edit>> {
        let began = Instant::now();
        loop {
            session.execute("BEGIN").await?;
            let read = registry::lock(&self.fence.target, session, ids).await?;
            let busy =
                read.values().filter(|roll| minds(roll)).find_map(|roll| Some((roll, self.other_changer(roll)?)));
            let Some((roll, feed)) = busy else { return Ok(Ok(Edit { rolls: read.clone(), read, evicts: false })) };
            session.execute("ROLLBACK").await?;
            if began.elapsed() > PATIENCE {
                let name =
                    roll.members.first().map_or("a table".to_owned(), |member| member.definition.name.to_string());
                let changer = match feed.rsplit_once('#') {
                    Some((feed, index)) => format!("worker {index} of the feed {feed}"),
                    None => format!("the feed {feed}"),
                };
                let fault = Fault::new(Reason::ErrTargetTable, format!("{changer} is running DDL on {name}"));
                return Ok(Err(fault.with_remedy(
                    "This feed goes on by itself once that has ended. If that feed is stopped, start it or clean it up.",
                )));
            }
            tokio::time::sleep(PATIENCE / 50).await;
        }
    }

    pub(super) async fn commit(&self, session: &mut Session, Edit { read, rolls, evicts }: Edit) -> Result<()> {
        let target = &self.fence.target;
        registry::store(target, session, &read, &rolls).await?;
        let mut interrupted = BTreeSet::new();
        for (old, roll) in read.values().zip(rolls.values()) {
            let is_left = |number| roll.members.iter().all(|member| member.number != number);
            let is_joined = old.members.len() == 1 && roll.members.len() > 1;
            for member in &old.members {
                // The feed's own DDL removes a member only with the knowledge of its worker.
                if is_joined || (is_left(member.number) && (evicts || member.feed != self.feed())) {
                    interrupted.insert(&member.feed);
                }
            }
        }
        for feed in interrupted {
            session.execute(&interrupt_sql(target, feed)).await?;
        }
        self.fence.prove(session, Lane::MEMBERS).await?;
        session.execute("COMMIT").await?;

        for roll in rolls.values() {
            self.remember(roll);
            if roll.members.is_empty() && roll.changed_by.is_none() {
                registry::discard_entries(target, session, roll.id, roll.last_member).await?;
            }
        }
        Ok(())
    }

    fn remember(&self, roll: &Roll) {
        let mut state = self.state();
        state.shares.remove(&roll.id);
        for member in roll.members.iter().filter(|member| roll.members.len() > 1 && member.feed == self.feed()) {
            let share = Arc::new(Share::new(&self.fence.target, roll, member, &member.definition));
            state.ids.insert(member.definition.name.clone(), roll.id);
            state.shares.entry(roll.id).or_default().insert(member.source.clone(), share);
        }
    }

    fn other_changer<'a>(&self, roll: &'a Roll) -> Option<&'a str> {
        roll.changed_by.as_deref().filter(|slot| *slot != self.fence.target.slot_key())
    }

    pub(super) fn feed(&self) -> &str {
        &self.fence.target.feed
    }

    pub(super) async fn session(&self) -> Result<Session> {
        let kept = self.state().session.take();
        match kept {
            Some(session) => Ok(session),
            None => self.fence.connect(Lane::MEMBERS).await,
        }
    }

    pub(super) fn keep(&self, session: Session) {
        self.state().session = Some(session);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn cannot_merge(name: &TableName, why: String) -> Fault {
    Fault::new(Reason::ErrTargetTable, format!("{name} cannot be fitted to the tables that are merged into it: {why}"))
}
