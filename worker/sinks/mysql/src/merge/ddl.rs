//! What a statement means for a target that may have other members.

use changefeed_model::{Column, Ddl, DdlKind, Fault, Reason, Result, TableDef, TableName};
use changefeed_mysql_client::sql;

use super::evolution::{Cause, RECOPY, drift};
use super::filling::{Moment, Step};
use super::members::{Edit, Held, Members};
use super::registry::{self, Member, OWNERS, Roll, TargetId};
use super::share::Share;
use super::sweep::Work;
use crate::schema::dialect::{Details, origins, position};
use crate::session::Session;

#[derive(Debug)]
pub(crate) enum Plan {
    /// No other table is concerned.
    Alone,
    /// Only these are to be run. They follow from the target as it is, so after a crash they are planned again.
    Shared {
        statements: Vec<String>,
        warning: Option<String>,
    },
    Blocked(Fault),
}

impl Plan {
    fn shared(statements: impl IntoIterator<Item = String>) -> Self {
        Self::Shared { statements: statements.into_iter().collect(), warning: None }
    }
}

/// The source's names around a table's statement, where the feed captures them.
struct Subject<'a> {
    before: Option<&'a TableName>,
    after: Option<&'a TableDef>,
    old_target: TargetId,
    target: TargetId,
}

impl Members {
    /// Unless it is blocked, the targets stay marked until `finish` or `release`. It may take long.
    pub(crate) async fn plan(&self, ddl: &Ddl) -> Result<Plan> {
        if !concerns_members(ddl) {
            return Ok(Plan::Alone);
        }
        let mut session = self.session().await?;
        let ids = self.targets(ddl, &mut session).await?;
        let mut edit = match self.edit(&mut session, &ids, |_| true).await? {
            Ok(edit) => edit,
            Err(busy) => return Ok(Plan::Blocked(busy)),
        };
        let planned = match ddl.kind {
            DdlKind::DropDatabase => self.plan_for_database(ddl, &mut session, &edit).await,
            _ => self.plan_for_table(ddl, &mut session, &mut edit).await,
        };
        let plan = match planned {
            Err(fault) if is_verdict(&fault) => {
                session.execute("ROLLBACK").await?;
                self.keep(session);
                return Ok(Plan::Blocked(fault));
            }
            planned => planned?,
        };
        edit.rolls.values_mut().for_each(|roll| roll.changed_by = Some(self.fence.target.slot_key()));
        let rolls = edit.rolls.clone();
        self.commit(&mut session, edit).await?;
        // The statement may drop the column that the values come from, or forbid the NULL that they replace.
        if matches!(&plan, Plan::Shared { statements, .. } if !statements.is_empty()) {
            for roll in rolls.values() {
                match self.fill(ddl, &mut session, roll, Moment::Before).await {
                    Err(fault) if is_verdict(&fault) => return Ok(Plan::Blocked(fault)),
                    filled => filled?,
                }
            }
        }
        self.keep(session);
        Ok(plan)
    }

    /// Once the target has run what was planned. It may be called again, and may take long.
    pub(crate) async fn finish(&self, ddl: &Ddl) -> Result<()> {
        if !concerns_members(ddl) {
            return Ok(());
        }
        let mut session = self.session().await?;
        let ids = self.targets(ddl, &mut session).await?;
        let Edit { rolls, .. } = self.edit(&mut session, &ids, |_| true).await??;
        session.execute("ROLLBACK").await?;
        for roll in rolls.values().filter(|roll| roll.members.len() > 1) {
            self.fill(ddl, &mut session, roll, Moment::After).await?;
            for member in roll.members.iter().filter(|member| self.loses_rows(ddl, member)) {
                if self.held(&mut session, &member.definition.name).await?.is_some() {
                    let share = Share::new(&self.fence.target, roll, member, &member.definition);
                    share.sweep(&self.fence, &mut session, &Work::Remove).await?;
                }
            }
        }

        let mut edit = self.edit(&mut session, &ids, |_| true).await??;
        for roll in edit.rolls.values_mut() {
            roll.changed_by = None;
            if matches!(ddl.kind, DdlKind::DropTable | DdlKind::DropDatabase) {
                roll.members.retain(|member| !self.loses_rows(ddl, member));
            }
            if let Some(name) = roll.members.first().map(|member| member.definition.name.clone())
                && changefeed_mysql_client::shape::show_create(&mut session, &name).await?.is_none()
            {
                roll.members.clear();
            }
        }
        let Subject { before, after, old_target, target } = self.subject(ddl, &session);
        if let (Some(table), Some(roll)) = (after, edit.rolls.get_mut(&target)) {
            if let Some(before) = before.filter(|before| *before != table.source_name() && old_target == target) {
                self.rename(&mut session, roll, before, table.source_name()).await?;
            }
            roll.enrol(self.feed(), table);
        }
        self.commit(&mut session, edit).await?;
        self.keep(session);
        Ok(())
    }

    async fn plan_for_table(&self, ddl: &Ddl, session: &mut Session, edit: &mut Edit) -> Result<Plan> {
        let Subject { before, after, old_target, target } = self.subject(ddl, session);
        let names = [before, after.map(TableDef::source_name)];
        let is_known = ddl.previous.is_some() || ddl.table.is_some();
        let is_subject = |member: &Member, roll: &Roll| {
            member.feed == self.feed()
                && if is_known { names.contains(&Some(&member.source)) } else { roll.members.len() == 1 }
        };
        // The side of a rename that is not captured has no rows in any target.
        let sides = [(old_target, before.is_some() || !is_known), (target, after.is_some() || !is_known)];
        let rolls = sides.iter().filter(|(_, counts)| *counts).filter_map(|(id, _)| edit.rolls.get(id));
        let found = rolls.filter_map(|roll| Some((roll, roll.members.iter().find(|it| !is_subject(it, roll))?))).next();
        let Some((roll, other)) = found else { return Ok(Plan::Alone) };
        let (mut roll, other) = (roll.clone(), other.clone());
        let Some(held) = self.held(session, &other.definition.name).await? else {
            edit.rolls.entry(roll.id).and_modify(|roll| roll.members.clear());
            edit.evicts = true;
            return Ok(Plan::Alone);
        };

        let source = names.into_iter().flatten().next().unwrap_or(&ddl.name).clone();
        let own = Member { number: 0, feed: self.feed().to_owned(), source, definition: held.table.clone() };
        let refuse = |why: &str| Err(drift(&held.table, &own, &other, why).with_remedy(RECOPY));
        match (ddl.kind, after) {
            _ if !is_known => refuse("the statement is about a table whose definition is not known"),
            _ if before.is_some() && after.is_some() && old_target != target => {
                refuse("a rename would move the rows of one of them to another target")
            }
            (DdlKind::DropPartition | DdlKind::TruncatePartition, _) => {
                refuse("the target cannot tell which of the rows were in that partition")
            }
            (DdlKind::DropTable, _) => Ok(Plan::shared(self.leave(ddl, &held, &roll).await?)),
            // Its rows stay, since an online-change tool puts the same rows back under the name.
            (_, None) => Ok(Plan::shared(None)),
            (_, Some(table)) => {
                let stored = roll.clone();
                let step =
                    self.step(ddl, &stored).map_err(|why| drift(&held.table, &own, &other, why).with_remedy(RECOPY))?;
                roll.members.retain(|member| !is_subject(member, &stored) || member.source == *table.source_name());
                let number = roll.enrol(self.feed(), table);
                let member = Member { number, source: table.source_name().clone(), ..own };
                let cause = step.as_ref().map_or(Cause::Start, |step| Cause::Altered(&member, step));
                let statement = self.statement(&held, &roll, &cause, &[table], Details::of_ddl(ddl)).await?;
                let was_member = stored.find(self.feed(), table.source_name()).is_some();
                Ok(Plan::Shared {
                    statements: Vec::from_iter(statement),
                    warning: warning(ddl, step.as_ref(), was_member),
                })
            }
        }
    }

    async fn plan_for_database(&self, ddl: &Ddl, session: &mut Session, edit: &Edit) -> Result<Plan> {
        let members = || edit.rolls.values().flat_map(|roll| &roll.members);
        let is_mirrored =
            |member: &Member| self.loses_rows(ddl, member) && member.definition.name.schema == ddl.name.schema;
        if members().all(is_mirrored) && (ddl.renamed_from.is_none() || members().next().is_some()) {
            return Ok(Plan::Alone);
        }
        let mut statements = Vec::new();
        for roll in edit.rolls.values() {
            let Some(own) = roll.members.iter().find(|member| self.loses_rows(ddl, member)) else { continue };
            if roll.members.iter().all(|member| self.loses_rows(ddl, member)) {
                statements.push(format!("DROP TABLE IF EXISTS {}", sql::table(&own.definition.name)));
            } else if let Some(held) = self.held(session, &own.definition.name).await? {
                statements.extend(self.leave(ddl, &held, roll).await?);
            }
        }
        Ok(Plan::shared(statements))
    }

    async fn leave(&self, ddl: &Ddl, held: &Held, roll: &Roll) -> Result<Option<String>> {
        let (gone, members): (Vec<_>, Vec<_>) =
            roll.members.iter().cloned().partition(|member| self.loses_rows(ddl, member));
        self.statement(held, &Roll { members, ..roll.clone() }, &Cause::Left(&gone), &[], Details::default()).await
    }

    /// `None` where the table is new to its target.
    fn step<'a>(&self, ddl: &'a Ddl, roll: &'a Roll) -> Result<Option<Step<'a>>, String> {
        let Some(table) = ddl.table.as_deref().filter(|_| ddl.kind != DdlKind::CreateTable) else { return Ok(None) };
        if let Some(previous) = ddl.previous.as_deref().filter(|previous| self.source.captures(previous.source_name()))
        {
            return Ok(Some(Step { previous, table, origins: origins(ddl, previous, table)? }));
        }
        let Some(Member { definition: previous, .. }) = roll.find(self.feed(), table.source_name()) else {
            return Ok(None);
        };
        let origins: Vec<_> = table.columns.iter().map(|column| position(previous, &column.name)).collect();
        if origins.contains(&None) && origins.iter().flatten().count() < previous.columns.len() {
            return Err("a swap adds and removes columns, and does not say whether they were renamed".into());
        }
        Ok(Some(Step { previous, table, origins }))
    }

    async fn fill(&self, ddl: &Ddl, session: &mut Session, roll: &Roll, moment: Moment) -> Result<()> {
        let Ok(Some(step)) = self.step(ddl, roll) else { return Ok(()) };
        let member =
            [step.previous, step.table].into_iter().find_map(|table| roll.find(self.feed(), table.source_name()));
        let Some(member) = member.filter(|_| step.additions().next().is_some() || step.renames().next().is_some())
        else {
            return Ok(());
        };
        let Some(held) = self.held(session, &step.table.name).await? else { return Ok(()) };
        let others = || roll.members.iter().filter(|other| other.number != member.number);
        let is_last = |old: &Column| others().all(|other| position(&other.definition, &old.name).is_none());
        let is_cramped = |new: &Column| step.lacks_room(new, &held.table, self.dialect);
        if moment == Moment::Before
            && let Some((old, new)) = step.renames().find(|(old, new)| is_last(old) && is_cramped(new))
            && let Some(other) = others().next()
        {
            let why = format!("its column {} cannot take the values of {}, which is to go", new.name, old.name);
            return Err(drift(&held.table, member, other, why).with_remedy("Widen that column on the target."));
        }
        let Some(work) = step.filling(ddl, &held.table, moment, self.dialect, session).await? else { return Ok(()) };
        Share::new(&self.fence.target, roll, member, step.table).sweep(&self.fence, session, &work).await
    }

    /// Under both names it is one member, with the lower number, since the first one has rows without entries.
    async fn rename(&self, session: &mut Session, roll: &mut Roll, from: &TableName, to: &TableName) -> Result<()> {
        let mut numbers: Vec<_> =
            [from, to].iter().filter_map(|name| Some(roll.find(self.feed(), name)?.number)).collect();
        numbers.sort_unstable();
        if let [kept, ended] = numbers[..] {
            let (owners, id) = (self.fence.target.table(OWNERS.name), roll.id);
            session
                .execute(&format!("UPDATE {owners} SET number = {kept} WHERE target = {id} AND number = {ended}"))
                .await?;
            roll.members.retain(|member| member.number != ended);
        }
        roll.members
            .iter_mut()
            .filter(|member| numbers.contains(&member.number))
            .for_each(|member| member.source = to.clone());
        Ok(())
    }

    fn loses_rows(&self, ddl: &Ddl, member: &Member) -> bool {
        let is_subject =
            || ddl.table.as_ref().or(ddl.previous.as_ref()).is_some_and(|it| *it.source_name() == member.source);
        member.feed == self.feed()
            && match ddl.kind {
                // A table that is no longer captured may be in use on the target.
                DdlKind::DropDatabase => {
                    member.source.schema == source_database(ddl) && self.source.captures(&member.source)
                }
                DdlKind::DropTable | DdlKind::TruncateTable => is_subject(),
                _ => false,
            }
    }

    fn subject<'a>(&self, ddl: &'a Ddl, session: &Session) -> Subject<'a> {
        let captured = |table: &&TableDef| self.source.captures(table.source_name());
        Subject {
            before: ddl.previous.as_deref().filter(captured).map(TableDef::source_name),
            after: ddl.table.as_deref().filter(captured),
            old_target: TargetId::of(ddl.renamed_from.as_ref().unwrap_or(&ddl.name), session),
            target: TargetId::of(&ddl.name, session),
        }
    }

    async fn targets(&self, ddl: &Ddl, session: &mut Session) -> Result<Vec<TargetId>> {
        if ddl.kind != DdlKind::DropDatabase {
            let Subject { old_target, target, .. } = self.subject(ddl, session);
            return Ok(vec![old_target, target]);
        }
        let (feed, source, database) =
            (self.fence.target.feed_literal(), sql::text(source_database(ddl)), sql::text(&ddl.name.schema));
        let is_in_it = match session.facts.lower_case_table_names {
            0 => format!("target_schema = {database}"),
            _ => format!("LOWER(target_schema) = LOWER({database})"),
        };
        registry::targets_where(
            &self.fence.target,
            session,
            &format!("{is_in_it} OR feed = {feed} AND source_schema = {source}"),
        )
        .await
    }
}

/// Where a member's rows in the target may differ from the source's afterwards.
fn warning(ddl: &Ddl, step: Option<&Step<'_>>, was_member: bool) -> Option<String> {
    let (source, target) = (ddl.table.as_ref()?.source_name(), &ddl.name);
    if ddl.kind == DdlKind::CreateTable && was_member && !ddl.is_announcement() {
        return Some(format!("The source has created {source} again. {target} keeps any rows of the earlier table."));
    }
    let column = &step?.narrowed().next()?.name;
    Some(format!(
        "{source} has narrowed its column {column}. Values that this has changed stay as they were in {target}, until \
         all tables that are merged into it follow. Compare them with kubectl changefeed diff."
    ))
}

fn concerns_members(ddl: &Ddl) -> bool {
    !matches!(ddl.kind, DdlKind::CreateDatabase | DdlKind::AlterDatabase | DdlKind::CreateView | DdlKind::DropView)
}

/// Whether it is about the statement, so that a request can skip that.
fn is_verdict(fault: &Fault) -> bool {
    matches!(fault.reason, Reason::ErrShardDrift | Reason::ErrTargetTable | Reason::ErrDdlRefused)
}

fn source_database(ddl: &Ddl) -> &str {
    &ddl.renamed_from.as_ref().unwrap_or(&ddl.name).schema
}
