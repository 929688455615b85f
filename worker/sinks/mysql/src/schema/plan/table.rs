//! `CREATE` and `ALTER TABLE`: in the source's words where those mean the same on the target, and else derived.

use std::sync::Arc;

use changefeed_model::{
    Catalog, DatabaseDef, Ddl, DdlKind, Fault, Reason, Result, ShownTable, TableDef, TableEntry, TableName,
};
use changefeed_mysql_client::shape::show_create;
use changefeed_mysql_client::sql;
use changefeed_mysql_ddl::{Outline, outline, table_statement};

use super::database::missing_database;
use super::{Attempt, Author, Plan, Planner};
use crate::merge::feeds_of_targets;
use crate::schema::dialect::{Details, Dialect, has_masks};

/// The ways to create a table from its definition. `ddl` is the statement that made it, if that is at hand.
pub(in crate::schema) fn creation(
    dialect: Dialect,
    table: &TableDef,
    ddl: Option<&Ddl>,
    shown: Option<&ShownTable>,
    reason: Reason,
) -> Result<Vec<Attempt>> {
    let today = shown.map(|shown| Details::of_shown(shown, table)).unwrap_or_default();
    let details = match ddl {
        Some(ddl) => Details::of_ddl(ddl).or(today),
        None => today,
    };
    derive(dialect, |dialect| dialect.create(table, &details).map(Some)).map_err(|why| {
        Fault::new(reason, format!("{} cannot be created on the target: {why}", table.name))
            .with_remedy("Create a table there that holds the rows, or exclude it in filter.rules.")
    })
}

/// In full, and then with only what rows need.
pub(super) fn derive(
    dialect: Dialect,
    write: impl Fn(Dialect) -> Result<Option<String>, String>,
) -> Result<Vec<Attempt>, String> {
    let full = write(dialect)?;
    let plain = write(dialect.plain()).ok().filter(|plain| *plain != full);
    let plain = plain.map(|sql| Attempt { sql, author: Author::Plain });
    Ok([Attempt { sql: full, author: Author::Sink }].into_iter().chain(plain).collect())
}

impl Planner<'_> {
    pub(super) async fn create(&mut self, table: &Arc<TableDef>) -> Result<Plan> {
        if self.is_there(&table.name).await? {
            return Ok(Plan::default());
        }
        let (ddl, survey) = (self.ddl, &self.steward.survey);
        let outline = self.outline()?;
        let original = outline.like.as_ref().and_then(|name| self.steward.judged.values().find(|it| it.name == *name));
        let existing = match original {
            Some(original) => show_create(self.session, &original.name).await?,
            None => None,
        };
        let derived = match &existing {
            Some(existing) => derive(survey.dialect, |dialect| dialect.create_like(table, existing).map(Some))
                .map_err(|why| self.underivable(why)),
            None => creation(survey.dialect, table, Some(ddl), self.shown, Reason::ErrDdlRefused),
        };
        let mut attempts = Vec::new();
        if !outline.converts_partition && self.text_serves(&outline, original, table) {
            let defaults = if outline.like.is_some() { None } else { self.table_defaults(table).await? };
            attempts.push(Attempt::logged(table_statement(&ddl.sql, &survey.reading(Some(ddl)), defaults.as_deref())));
        }
        attempts.extend(if attempts.is_empty() { derived? } else { derived.unwrap_or_default() });
        let first = Vec::from_iter(missing_database(survey, self.session, table).await?);
        Ok(Plan { first, attempts, watched: vec![table.name.clone()], ..Plan::default() })
    }

    /// For a table that comes under the filter without a `CREATE`. The source copies its rows, unless it only follows.
    pub(super) async fn arrival(&mut self, table: &TableDef) -> Result<Plan> {
        if self.shape(&table.name).await?.is_some() {
            return Ok(Plan::default());
        }
        let survey = &self.steward.survey;
        Ok(Plan {
            first: Vec::from_iter(missing_database(survey, self.session, table).await?),
            attempts: creation(survey.dialect, table, None, self.shown, Reason::ErrDdlRefused)?,
            ..Plan::default()
        })
    }

    /// It may rename the table too.
    pub(super) async fn alter(&mut self, previous: &Arc<TableDef>, table: &TableDef) -> Result<Plan> {
        let (ddl, survey) = (self.ddl, &self.steward.survey);
        let outline = self.outline()?;
        if outline.handles_files {
            return Ok(Plan::default());
        }
        let existing = self.existing(&previous.name).await?;
        if ddl.kind == DdlKind::ExchangePartition {
            return self.trade(outline).await;
        }
        let text = Attempt::logged(table_statement(&ddl.sql, &survey.reading(Some(ddl)), None));
        let attempts = match ddl.kind {
            // These remove rows, which no definition tells.
            DdlKind::DropPartition | DdlKind::TruncatePartition => {
                vec![Attempt { sql: text.sql.map(|sql| survey.dialect.translate(&sql)), ..text }]
            }
            DdlKind::AddPartition | DdlKind::ReorganizePartition | DdlKind::RemovePartitioning
                if !existing.contains("PARTITION BY") =>
            {
                Vec::new()
            }
            _ => {
                let dialect = self.dialect_for(&previous.name).await?;
                let derived = derive(dialect, |dialect| dialect.alter_ddl(ddl, &existing, self.shown));
                match self.text_serves(&outline, Some(previous), table) {
                    true => [text].into_iter().chain(derived.unwrap_or_default()).collect(),
                    false => derived.map_err(|why| self.underivable(why))?,
                }
            }
        };
        let names = |table: &TableDef| Vec::from_iter(table.columns.iter().map(|column| column.name.to_lowercase()));
        let renames = outline.column_renames.iter().any(|(old, new)| old.to_lowercase() != new.to_lowercase());
        let (mut before, mut after) = (names(previous), names(table));
        before.sort();
        after.sort();
        // Columns that trade their names can leave the definition as it was.
        let rows_of = (renames && before == after && previous.name == table.name).then(|| table.name.clone());
        Ok(Plan { attempts, watched: vec![previous.name.clone()], rows_of, ..Plan::default() })
    }

    /// Moves rows between a partition and a table, if the feed has both targets to itself.
    async fn trade(&mut self, outline: Outline) -> Result<Plan> {
        let (ddl, steward) = (self.ddl, self.steward);
        if self.intent.has_traded {
            return Ok(Plan::default());
        }
        let members = feeds_of_targets(self.session, &steward.fence.target.settings.checkpoint_database).await?;
        let is_ours = |name: &TableName| {
            steward.books.sources(name).any(|source| steward.survey.source.captures(source))
                && members.iter().filter(|(target, _)| target == name).count() <= 1
        };
        let is_unknown_there = outline.converts_partition && steward.survey.dialect.is_foreign();
        if is_unknown_there || outline.trades_between.is_empty() || !outline.trades_between.iter().all(is_ours) {
            steward.warn_of_no_exchange(ddl);
            return Ok(Plan::default());
        }
        self.intent.touch(outline.trades_between.iter().cloned());
        Ok(Plan {
            attempts: vec![Attempt::logged(steward.survey.dialect.translate(&ddl.sql))],
            rows_of: outline.trades_between.last().filter(|_| !outline.converts_partition).cloned(),
            watched: outline.trades_between,
            ..Plan::default()
        })
    }

    /// Whether the target reads the text as the source did, and the text leads from the one routed definition to the
    /// other. It does not where selectors or masks have reshaped the table, or it relies on a table that is not there.
    fn text_serves(&self, outline: &Outline, from: Option<&Arc<TableDef>>, to: &TableDef) -> bool {
        let survey = &self.steward.survey;
        if survey.dialect.is_foreign() || outline.is_of_sequence || has_masks(to) {
            return false;
        }
        let mut catalog = Catalog::default();
        catalog.databases.insert(to.name.schema.clone(), DatabaseDef { charset: to.charset.clone() });
        catalog.tables.extend(from.map(|table| (table.name.clone(), TableEntry::Known(table.clone()))));
        changefeed_mysql_ddl::apply(&mut catalog, &self.ddl.sql, &survey.reading(Some(self.ddl)));
        let keys =
            |table: &TableDef| Vec::from_iter(table.indexes.iter().map(|it| (it.name.clone(), it.columns.clone())));
        catalog.known(&to.name).is_some_and(|result| result.columns == to.columns && keys(result) == keys(to))
    }

    fn outline(&self) -> Result<Outline> {
        outline(&self.ddl.sql, &self.steward.survey.reading(Some(self.ddl))).map_err(|why| self.underivable(why))
    }

    /// The target's `SHOW CREATE TABLE`.
    pub(super) async fn existing(&mut self, name: &TableName) -> Result<String> {
        show_create(self.session, name).await?.ok_or_else(|| {
            Fault::new(Reason::ErrDdlRefused, format!("the target's {name} is gone, so DDL cannot change it"))
        })
    }

    /// A table without rows can take more.
    pub(super) async fn dialect_for(&mut self, name: &TableName) -> Result<Dialect> {
        let dialect = self.steward.survey.dialect;
        Ok(if self.has_rows(name).await? { dialect } else { dialect.on_empty_table() })
    }

    async fn has_rows(&mut self, name: &TableName) -> Result<bool> {
        Ok(!self.session.query::<u8>(&format!("SELECT 1 FROM {} LIMIT 1", sql::table(name))).await?.is_empty())
    }

    /// A person may have made a new table beforehand, with a layout of their own.
    async fn is_there(&mut self, name: &TableName) -> Result<bool> {
        let Some(shape) = self.shape(name).await? else { return Ok(false) };
        if !shape.is_view && self.has_rows(name).await? {
            self.steward.warnings.add(format!("The source has created {name}, which already had rows on the target."));
        }
        Ok(true)
    }
}
