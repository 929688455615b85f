//! Runs one change of a DDL statement, once.
//!
//! DDL commits by itself, so no checkpoint can share its transaction. Instead the intent is stored first, with what the
//! tables look like, in a transaction that proves the epoch on the very connection that then sends the statement. A
//! later run ends that connection, or waits for its statement, before it looks at the tables again. So a stale worker's
//! statement never lands late, and tables that still look the same show that it has not run, or may run twice.

use changefeed_model::tripwire::{self, Step};
use changefeed_model::{ColumnDefault, Ddl, DdlKind, Fault, Reason, Result, Tso};

use super::books::Entry;
use super::evidence::Evidence;
use super::intent::{Intent, Stage};
use super::plan::{Plan, Planner};
use super::survey::leaves_out;
use super::{Steward, blocks};
use crate::checkpoint::Lane;
use crate::merge;
use crate::session::Session;

impl Steward {
    pub(super) async fn apply(&mut self, ddl: &Ddl, commit_ts: Tso) -> Result<()> {
        if leaves_out(&self.fence.target, &ddl.name) {
            return Ok(());
        }
        let session = &mut self.fence.connect(Lane::DDL).await?;
        // These look at tables by more than their present names, and other workers may have entered or removed some.
        let looks_around = matches!(ddl.kind, DdlKind::DropDatabase | DdlKind::ExchangePartition);
        if !self.company.is_alone() && (looks_around || ddl.renamed_from.is_some()) {
            self.books.read_tables(&self.fence.target, session).await?;
        }
        if let Some(latest) = Intent::latest(self.books.intent.as_ref(), &self.books.inherited, ddl, commit_ts) {
            self.books.intent = Some(latest.clone());
        }
        let mut intent = Intent::after(self.books.intent.as_ref(), ddl, commit_ts);
        let has_run = match &intent.stage {
            Stage::Due => false,
            Stage::Sent(before) => before.shows_a_change(&self.fence.target, session).await?,
            Stage::Done => true,
        };
        if !has_run && let Err(fault) = self.run(session, ddl, &mut intent).await {
            if blocks(&fault) {
                // Whatever changes the tables now is a person's doing.
                intent.stage = Stage::Due;
                let intent = Some(intent);
                if intent != self.books.intent {
                    self.books.enter(&self.fence, session, Entry { intent, ..Entry::default() }).await?;
                }
                self.members.release().await?;
            }
            return Err(fault);
        }
        if intent.stage != Stage::Done {
            let entry = self.outcome(ddl, intent.parks);
            intent.has_traded |= ddl.kind == DdlKind::ExchangePartition;
            intent.stage = Stage::Done;
            entry.gone.iter().for_each(|name| drop(self.judged.remove(name)));
            self.books.enter(&self.fence, session, Entry { intent: Some(intent), ..entry }).await?;
        }
        self.members.finish(ddl).await?;
        match ddl.table.as_ref().filter(|table| self.survey.delivers(table)) {
            Some(table) => self.admit(session, std::slice::from_ref(table), vec![None]).await,
            None => Ok(()),
        }
    }

    /// The books follow a rename all the same, so that its new name is not made empty.
    pub(super) async fn skip(&mut self, ddl: &Ddl) -> Result<()> {
        self.judged.retain(|_, table| table.name != ddl.name);
        let was_delivered = ddl.previous.as_ref().is_some_and(|previous| self.survey.delivers(previous));
        if ddl.renamed_from.is_some() && was_delivered {
            let (session, entry) = (&mut self.fence.connect(Lane::DDL).await?, self.outcome(ddl, false));
            self.books.enter(&self.fence, session, entry).await?;
        }
        Ok(())
    }

    async fn run(&mut self, session: &mut Session, ddl: &Ddl, intent: &mut Intent) -> Result<()> {
        let plan = self.plan(session, ddl, intent).await?;
        let before = Evidence::take(&self.fence.target, session, &plan.watched, plan.rows_of.as_ref()).await?;
        intent.stage = Stage::Sent(before);
        self.books.enter(&self.fence, session, Entry { intent: Some(intent.clone()), ..Entry::default() }).await?;
        tripwire::pass(Step::IntentWritten);

        let subject = ddl.subject();
        let mut outcome = self.run_each(session, &subject, Some(ddl), &plan.first).await?;
        if outcome.is_ok() {
            outcome = self.run_first(session, &subject, Some(ddl), &plan.attempts).await?;
        }
        if outcome.is_ok() {
            outcome = self.run_each(session, &subject, Some(ddl), &plan.last).await?;
        }
        tripwire::pass(Step::DdlWritten);
        match outcome {
            Ok(()) => tracing::info!(kind = ?ddl.kind, subject, "applied DDL"),
            Err(refusal) if plan.is_of_view => self.lacks_view(subject, refusal),
            Err(refusal) => {
                return Err(Fault::new(
                    Reason::ErrDdlRefused,
                    format!("the target refuses the DDL for {subject}: {refusal}"),
                ));
            }
        }
        self.warn_of_computed_values(ddl);
        Ok(())
    }

    async fn plan(&self, session: &mut Session, ddl: &Ddl, intent: &mut Intent) -> Result<Plan> {
        let (survey, mut shown) = (&self.survey, None);
        if let Some(table) = ddl.table.as_ref().filter(|table| survey.delivers(table)) {
            shown = survey.source.table(table.source_name()).await?;
            let arrives = ddl.renamed_from.is_some() && !ddl.previous.as_ref().is_some_and(|it| survey.delivers(it));
            survey.check_source(table, shown.as_ref().filter(|_| arrives))?;
            survey.check_cascades(table.source_name(), &ddl.sql, Some(ddl))?;
        }
        match self.members.plan(ddl).await? {
            merge::Plan::Alone => Planner { steward: self, session, ddl, shown: shown.as_ref(), intent }.plan().await,
            merge::Plan::Shared { statements, warning } => {
                warning.into_iter().for_each(|warning| self.warnings.add(warning));
                match ddl.kind {
                    DdlKind::ExchangePartition => self.warn_of_no_exchange(ddl),
                    DdlKind::DropDatabase if ddl.renamed_from.is_none() => self.warnings.add(format!(
                        "The source has dropped {}. The target keeps it, since a table there is not this feed's alone.",
                        ddl.name.schema
                    )),
                    _ => {}
                }
                Ok(Plan::repeatable(statements))
            }
            merge::Plan::Blocked(fault) => Err(fault),
        }
    }

    /// What the change means for the books.
    fn outcome(&self, ddl: &Ddl, parks: bool) -> Entry {
        let previous = ddl.previous.iter().map(|previous| previous.source_name());
        let gone = match ddl.kind {
            DdlKind::DropDatabase => {
                let database = &ddl.renamed_from.as_ref().unwrap_or(&ddl.name).schema;
                self.books.tables.keys().filter(|name| name.schema == *database).cloned().collect()
            }
            DdlKind::DropTable if ddl.previous.is_none() => self.books.sources(&ddl.name).cloned().collect(),
            _ if ddl.kind == DdlKind::DropTable || ddl.renamed_from.is_some() => previous.cloned().collect(),
            _ => Vec::new(),
        };
        let kept = ddl.table.iter().filter(|table| parks || self.survey.delivers(table));
        Entry {
            intent: None,
            gone,
            parks,
            filled: kept.map(|table| (table.source_name().clone(), table.name.clone())).collect(),
        }
    }

    pub(super) fn warn_of_no_exchange(&self, ddl: &Ddl) {
        self.warnings.add(format!(
            "DDL has moved rows between {} and another table, which the target cannot do alike. Unless the feed copies \
             the table again, the target keeps its rows as they were.",
            ddl.name
        ));
    }

    /// Each server fills such a column by itself, and no log has the values.
    fn warn_of_computed_values(&self, ddl: &Ddl) {
        let Some((previous, table)) = ddl.previous.as_ref().zip(ddl.table.as_ref()) else { return };
        let added = table.columns.iter().filter(|column| previous.columns.iter().all(|old| old.name != column.name));
        for column in added.filter(|column| column.auto_increment || column.default == Some(ColumnDefault::Expression))
        {
            self.warnings.add(format!(
                "The target has computed the new column {} of {} for its existing rows. Compare them with kubectl \
                 changefeed diff.",
                column.name, table.name
            ));
        }
    }
}
