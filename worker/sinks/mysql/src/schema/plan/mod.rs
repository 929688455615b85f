//! Decides which statements make the target follow a change, from the change and from the target as it is.

mod database;
mod rename;
mod table;
mod undefined;

use changefeed_model::{Ddl, DdlKind, Fault, Reason, Result, ShownTable, TableName};
use changefeed_mysql_client::shape::{Shape, show_create};
use changefeed_mysql_client::sql;
use changefeed_mysql_ddl::view_statement;

pub(super) use self::database::{database_statement, missing_database};
pub(super) use self::table::creation;
use super::Steward;
use super::intent::Intent;
use super::survey::check_replaceable;
use crate::session::Session;

/// After a crash it is made and run again, unless the evidence shows that one of its `attempts` has run.
#[derive(Default)]
pub(super) struct Plan {
    /// Each may run twice.
    pub(super) first: Vec<Attempt>,
    /// Ways to do the one thing that may not, the best first.
    pub(super) attempts: Vec<Attempt>,
    /// A plan with these watches nothing, and its `first` undoes the rest.
    pub(super) last: Vec<Attempt>,
    /// The tables whose definitions are the evidence.
    pub(super) watched: Vec<TableName>,
    /// The one whose rows are too.
    pub(super) rows_of: Option<TableName>,
    /// A refusal is then only a warning.
    pub(super) is_of_view: bool,
}

#[derive(Clone, PartialEq)]
pub(super) struct Attempt {
    /// `None` if this way leaves nothing to do.
    pub(super) sql: Option<String>,
    pub(super) author: Author,
}

/// Whose words a statement has, which decides the settings that it is read under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Author {
    Source,
    Sink,
    /// The sink's, with only what rows need.
    Plain,
}

impl Attempt {
    pub(super) fn derived(sql: String) -> Self {
        Self { sql: Some(sql), author: Author::Sink }
    }

    fn logged(sql: String) -> Self {
        Self { sql: Some(sql), author: Author::Source }
    }
}

impl Plan {
    pub(super) fn repeatable(statements: impl IntoIterator<Item = String>) -> Self {
        Self { first: statements.into_iter().map(Attempt::derived).collect(), ..Self::default() }
    }
}

pub(super) struct Planner<'a> {
    pub(super) steward: &'a Steward,
    pub(super) session: &'a mut Session,
    pub(super) ddl: &'a Ddl,
    /// `ddl.table` as the source has it today.
    pub(super) shown: Option<&'a ShownTable>,
    pub(super) intent: &'a mut Intent,
}

impl Planner<'_> {
    pub(super) async fn plan(mut self) -> Result<Plan> {
        let (ddl, name) = (self.ddl, sql::table(&self.ddl.name));
        // It is the source's own database or view, on which the statement has run already.
        if ddl.table.is_none() && self.steward.survey.reads_back(&ddl.name) {
            return Ok(Plan::default());
        }
        match (ddl.kind, &ddl.table) {
            (DdlKind::CreateDatabase | DdlKind::AlterDatabase, _) => self.define_database().await,
            (DdlKind::DropDatabase, _) => self.drop_database().await,
            (DdlKind::CreateView, _) => self.define_view().await,
            (DdlKind::DropView, _) => {
                Ok(Plan { is_of_view: true, ..Plan::repeatable([format!("DROP VIEW IF EXISTS {name}")]) })
            }
            (DdlKind::DropTable, _) => Ok(Plan::repeatable([format!("DROP TABLE IF EXISTS {name}")])),
            (DdlKind::TruncateTable, table) => match (self.shape(&ddl.name).await?, table) {
                (Some(_), _) => Ok(Plan::repeatable([format!("TRUNCATE TABLE {name}")])),
                (None, Some(table)) => self.arrival(table).await,
                (None, None) => Ok(Plan::default()),
            },
            (DdlKind::CreateTable, Some(table)) => self.create(table).await,
            (_, None) if self.steward.survey.source.topic_format().is_some() => self.by_text().await,
            (_, table) if self.has_lost_table().await? => match table {
                Some(table) if self.steward.survey.delivers(table) => self.arrival(table).await,
                _ => Ok(Plan::default()),
            },
            _ => match (&ddl.renamed_from, ddl.previous.as_ref().zip(ddl.table.as_ref())) {
                (Some(from), Some((previous, table))) => self.rename(from, previous, table).await,
                (Some(from), None) => self.rename_undefined(from).await,
                (None, Some((previous, table))) => self.alter(previous, table).await,
                (None, None) => Err(self.underivable("the table's definition is not known")),
            },
        }
    }

    async fn define_view(&mut self) -> Result<Plan> {
        let (survey, database) = (&self.steward.survey, &self.ddl.name.schema);
        let text = view_statement(&self.ddl.sql, &survey.reading(Some(self.ddl)));
        Ok(Plan {
            first: Vec::from_iter(database_statement(survey, self.session, database, database, None).await?),
            attempts: Vec::from_iter(text.map(|text| Attempt::logged(survey.dialect.translate(&text)))),
            is_of_view: true,
            ..Plan::default()
        })
    }

    /// Whether the table to change is gone from the target, and a copy will fill a new one. Fails if none will.
    async fn has_lost_table(&mut self) -> Result<bool> {
        let steward = self.steward;
        match self.ddl.previous.as_ref().filter(|previous| steward.survey.delivers(previous)) {
            Some(previous) if show_create(self.session, &previous.name).await?.is_none() => {
                check_replaceable(previous, &steward.books, steward.unfilled.contains(previous.source_name()))
                    .map(|()| true)
            }
            _ => Ok(false),
        }
    }

    async fn shape(&mut self, name: &TableName) -> Result<Option<Shape>> {
        Shape::read(self.session, name).await
    }

    fn underivable(&self, why: impl std::fmt::Display) -> Fault {
        Fault::new(
            Reason::ErrDdlRefused,
            format!("the DDL for {} cannot be put for the target: {why}", self.ddl.subject()),
        )
        .with_remedy("Make the same change on the target, and then skip the statement: kubectl changefeed skip NAME.")
    }
}
