//! Makes the target's tables ready for rows: it refuses what cannot work, and creates what is missing.

use std::collections::HashMap;
use std::sync::Arc;

use changefeed_model::{Boundary, Fault, Reason, Result, ShownTable, TableDef, Tso};
use changefeed_mysql_client::shape::{Shape, show_create};

use super::books::{Books, Entry};
use super::plan::{self, Attempt};
use super::survey::{Survey, check_replaceable, is_copied_anew, leaves_out};
use super::{Schema, Steward, blocks};
use crate::checkpoint::Lane;
use crate::merge::Members;
use crate::session::{Session, Target};

/// One cause can hold for every table, and status has little room.
const PROBLEMS_TOLD: usize = 3;

impl Steward {
    /// Where the target may be ahead of `at`, it puts the tables off, and also gives the clock that a start must be at.
    pub(super) async fn prepare(
        schema: &Schema,
        tables: &[Arc<TableDef>],
        at: &Boundary,
    ) -> Result<(Self, Option<Tso>)> {
        let (fence, warnings, company) = (schema.fence.clone(), schema.warnings.clone(), schema.company.clone());
        // From here on, no DDL of an earlier run can land.
        let session = &mut fence.connect(Lane::DDL).await?;
        let survey = Survey::take(fence.target.clone(), schema.source.clone(), session).await?;
        survey.check_checkpoint_unread()?;
        let meeting = company.meeting_ahead(&fence.target, session, at).await?;
        let put_off = meeting.or((!at.floors.is_empty()).then_some(at.clock.commit_ts));
        let inherited = schema.inherited.intents.clone();
        let books = Books { inherited, ..Books::read(&fence.target, session, Some(at)).await? };
        left_out(&fence.target, tables).into_iter().for_each(|warning| warnings.add(warning));
        let members = Members::new(fence.clone(), survey.dialect, survey.source.clone());
        members.prepare().await?;

        // The others are judged once the statement that is under way has come again.
        let is_due = |table: &&Arc<TableDef>| survey.delivers(table) && !books.is_unsettled(&table.name);
        let due: Vec<_> = tables.iter().filter(|table| put_off.is_none() && is_due(table)).cloned().collect();
        let is_new = |table: &Arc<TableDef>| !books.tables.contains_key(table.source_name());
        let is_first = match company.is_alone() {
            true => books.tables.is_empty() && books.intent.is_none() && put_off.is_none(),
            false => !due.is_empty() && due.iter().all(is_new),
        };
        let names = tables.iter().map(|table| table.source_name());
        let unfilled = names.filter(|name| is_copied_anew(name, &at.copy)).cloned().collect();
        let mut steward = Self { fence, survey, members, books, unfilled, judged: HashMap::new(), warnings, company };
        let shapes = steward.provide(session, &due).await?;
        let is_routed = due.iter().any(|table| table.name != *table.source_name());
        if is_first && steward.company.is_alone() {
            steward.copy_views(session, is_routed).await?;
        }
        steward.admit(session, &due, shapes).await?;
        if is_first && !steward.company.is_alone() {
            steward.copy_views_if_last(session, at).await?;
        }
        Ok((steward, put_off))
    }

    pub(super) async fn ensure(&mut self, table: &Arc<TableDef>) -> Result<()> {
        if self.judged.get(table.source_name()) == Some(table) || leaves_out(&self.fence.target, &table.name) {
            return Ok(());
        }
        let (session, tables) = (&mut self.fence.connect(Lane::DDL).await?, std::slice::from_ref(table));
        let shapes = self.provide(session, tables).await?;
        self.admit(session, tables, shapes).await
    }

    pub(super) async fn held(&mut self, table: &Arc<TableDef>) -> Result<TableDef> {
        let (session, name) = (&mut self.fence.connect(Lane::DDL).await?, &table.name);
        let mut shown = show_create(session, name).await?;
        if shown.is_none() {
            self.provide(session, std::slice::from_ref(table)).await?;
            shown = show_create(session, name).await?;
        }
        self.survey.dialect.read_target(name, &shown.unwrap_or_default()).map_err(|why| {
            Fault::new(Reason::ErrTargetTable, format!("the definition of the target's {name} cannot be read: {why}"))
        })
    }

    /// Creates the tables that are missing, unless any is refused. Returns the shapes of those that were there.
    async fn provide(&mut self, session: &mut Session, tables: &[Arc<TableDef>]) -> Result<Vec<Option<Shape>>> {
        let (mut shapes, mut missing, mut problems) = (Vec::new(), Vec::new(), Problems::default());
        for table in tables {
            let shown = self.survey.source.table(table.source_name()).await?;
            problems.note(self.survey.check_source(table, shown.as_ref()))?;
            let shape = Shape::read(session, &table.name).await?;
            if shape.is_none() {
                problems.note(check_replaceable(table, &self.books, self.unfilled.contains(table.source_name())))?;
                missing.push((table, shown));
            }
            shapes.push(shape);
        }
        problems.verdict()?;
        for (table, shown) in missing {
            self.create(session, table, shown.as_ref()).await?;
        }
        Ok(shapes)
    }

    async fn create(&self, session: &mut Session, table: &TableDef, shown: Option<&ShownTable>) -> Result<()> {
        // Another shard, of this feed or not, may have made it.
        if Shape::read(session, &table.name).await?.is_some() {
            return Ok(());
        }
        self.members.vacate(&table.name).await?;
        let database = plan::missing_database(&self.survey, session, table).await?;
        let attempts = plan::creation(self.survey.dialect, table, None, shown, Reason::ErrTargetTable)?;
        self.fence.prove(session, Lane::DDL).await?;
        let subject = table.name.to_string();
        let mut outcome = self.run_each(session, &subject, None, database.as_slice()).await?;
        if outcome.is_ok() {
            outcome = self.run_first(session, &subject, None, &attempts).await?;
        }
        match outcome {
            Err(refusal) if refusal.is_denied() => Err(refusal.into()),
            Err(refusal) if Shape::read(session, &table.name).await?.is_none() => {
                Err(Fault::new(Reason::ErrTargetTable, format!("the target cannot create {subject}: {refusal}"))
                    .with_remedy("Create a table there that holds the rows, or exclude it in filter.rules."))
            }
            _ => {
                tracing::info!(table = subject, "created a table on the target");
                Ok(())
            }
        }
    }

    /// Has the tables join their targets, judges those, and enters them in the books. `shapes` are the known ones.
    pub(super) async fn admit(
        &mut self,
        session: &mut Session,
        tables: &[Arc<TableDef>],
        shapes: Vec<Option<Shape>>,
    ) -> Result<()> {
        let is_altered = self.join(session, tables).await;
        self.members.release().await?;
        let (is_altered, mut problems) = (is_altered?, Problems::default());
        for (table, shape) in tables.iter().zip(shapes) {
            let shape = match shape.filter(|_| !is_altered) {
                Some(shape) => Some(shape),
                None => Shape::read(session, &table.name).await?,
            };
            problems.note(match shape {
                Some(shape) => self.survey.check_target(session, table, &shape).await,
                None => Err(Fault::new(Reason::ErrTargetTable, format!("the target has no table {}", table.name))),
            })?;
        }
        problems.verdict()?;

        let pairs = tables.iter().map(|table| (table.source_name().clone(), table.name.clone()));
        let filled: Vec<_> = pairs
            .filter(|(source, name)| self.books.tables.get(source) != Some(name) || self.books.parked.contains(source))
            .collect();
        if !filled.is_empty() {
            self.books.enter(&self.fence, session, Entry { filled, ..Entry::default() }).await?;
        }
        for table in tables {
            self.unfilled.remove(table.source_name());
            self.judged.insert(table.source_name().clone(), table.clone());
        }
        Ok(())
    }

    /// Returns whether a shard has brought columns along.
    async fn join(&self, session: &mut Session, tables: &[Arc<TableDef>]) -> Result<bool> {
        let statements = self.members.join(tables).await?;
        for statement in &statements {
            self.fence.prove(session, Lane::DDL).await?;
            let attempt = [Attempt::derived(statement.clone())];
            if let Err(refusal) = self.run_first(session, "a merged table", None, &attempt).await? {
                let message = format!("the target refuses to make room for a new shard ({statement:.200}): {refusal}");
                return Err(Fault::new(Reason::ErrTargetTable, message));
            }
        }
        Ok(!statements.is_empty())
    }
}

/// The warning about the tables that are routed into the checkpoint's database, if there are any.
pub(super) fn left_out(target: &Target, tables: &[Arc<TableDef>]) -> Option<String> {
    let first = tables.iter().find(|table| leaves_out(target, &table.name))?;
    Some(format!(
        "Tables that would go to {}, which holds the checkpoint, are left out: {} is one. Exclude them in filter.rules, \
         or set sink.checkpoint-database.",
        first.name.schema,
        first.source_name()
    ))
}

/// Gathers the refusals of many tables, so that a person learns of several at once.
#[derive(Default)]
struct Problems(Vec<Fault>);

impl Problems {
    /// Fails at once for an error that is no refusal.
    fn note(&mut self, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(fault) if blocks(&fault) => self.0.push(fault),
            outcome => outcome?,
        }
        Ok(())
    }

    fn verdict(self) -> Result<()> {
        let untold = self.0.len().saturating_sub(PROBLEMS_TOLD);
        let joined = |mut all: Fault, next: Fault| {
            if all.remedy() != next.remedy() {
                return all.and(next);
            }
            all.message = format!("{}; {}", all.message, next.message);
            all
        };
        let Some(mut fault) = self.0.into_iter().take(PROBLEMS_TOLD).reduce(joined) else { return Ok(()) };
        if untold > 0 {
            fault.message += &format!("; and {untold} more, which check lists");
        }
        Err(fault)
    }
}
