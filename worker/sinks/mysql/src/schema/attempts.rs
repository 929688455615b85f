//! Sends a plan's statements under their settings, and decides whether a refusal leaves another way.

use changefeed_model::{Ddl, Result, TableDef};
use changefeed_mysql_client::shape::Shape;
use changefeed_mysql_client::{Refusal, code, sql};

use super::plan::{Attempt, Author};
use super::{Steward, sender};
use crate::session::Session;

/// A column or an index is there already, or gone already.
const OF_PRESENCE: [u16; 7] = [1054, 1060, 1061, 1068, 1091, 1176, 1826];
/// The text uses words, names or ways that the target does not have.
const OF_TEXT: [u16; 14] = [1054, 1064, 1072, 1091, 1115, 1176, 1235, 1273, 1286, 1845, 1846, 3820, 3940, 8200];
/// The target's rows do not allow it, however it is put.
const OF_ROWS: [u16; 9] = [1048, 1062, 1138, 1264, 1265, 1292, 1366, 1406, 3819];

impl Steward {
    /// Runs the steps in turn, up to one that is refused.
    pub(super) async fn run_each(
        &self,
        session: &mut Session,
        subject: &str,
        ddl: Option<&Ddl>,
        steps: &[Attempt],
    ) -> Result<Result<(), Refusal>> {
        for step in steps {
            if let Err(refusal) = self.run_one(session, subject, ddl, step).await? {
                return Ok(Err(refusal));
            }
        }
        Ok(Ok(()))
    }

    /// Tries ways to do one thing until the target takes one. The refusal is that of the first.
    pub(super) async fn run_first(
        &self,
        session: &mut Session,
        subject: &str,
        ddl: Option<&Ddl>,
        attempts: &[Attempt],
    ) -> Result<Result<(), Refusal>> {
        let mut first: Option<Refusal> = None;
        for attempt in attempts {
            let Err(refusal) = self.run_one(session, subject, ddl, attempt).await? else {
                if let Some(first) = first {
                    let how = if attempt.author == Author::Plain { "only what its rows need" } else { "other words" };
                    self.warnings.add(format!("The DDL for {subject} was applied with {how}, after {first}."));
                }
                return Ok(Ok(()));
            };
            if let Some(ddl) = ddl.filter(|_| OF_PRESENCE.contains(&refusal.code))
                && Shape::read(session, &ddl.name).await?.is_some_and(|shape| has_arrived(ddl, &shape))
            {
                self.warnings
                    .add(format!("The target's {subject} already had the columns and indexes that DDL gave it."));
                return Ok(Ok(()));
            }
            let may_differ = match attempt.author {
                Author::Source if self.survey.is_one_release => OF_TEXT.contains(&refusal.code),
                _ => {
                    !refusal.is_denied() && !OF_ROWS.contains(&refusal.code) && !code::DISK_FULL.contains(&refusal.code)
                }
            };
            first.get_or_insert(refusal);
            if !may_differ {
                break;
            }
        }
        Ok(first.map_or(Ok(()), Err))
    }

    async fn run_one(
        &self,
        session: &mut Session,
        subject: &str,
        ddl: Option<&Ddl>,
        attempt: &Attempt,
    ) -> Result<Result<(), Refusal>> {
        let Some(statement) = &attempt.sql else { return Ok(Ok(())) };
        if let Some(ddl) = ddl.filter(|ddl| !ddl.name.table.is_empty()) {
            // A text may rely on it. If the database is missing, so is the table, and the statement will say so.
            let _ = session.try_execute(&format!("USE {}", sql::name(&ddl.name.schema))).await?;
        }
        let undo = self.adopt_settings(session, ddl, attempt.author).await?;
        let outcome = sender::send(&self.fence.target, session, &self.warnings, subject, statement).await?;
        if let Err(refusal) = &outcome {
            tracing::debug!(subject, %refusal, author = ?attempt.author, "the target has refused a statement");
        }
        session.execute(&undo).await?;
        session.reset().await?;
        Ok(outcome)
    }
}

/// Whether the statement only adds, removes or renames columns and indexes, and the target shows all of that.
fn has_arrived(ddl: &Ddl, shape: &Shape) -> bool {
    let Some((previous, table)) = ddl.previous.as_deref().zip(ddl.table.as_deref()) else { return false };
    let columns = |table: &TableDef| Vec::from_iter(table.columns.iter().map(|column| column.name.to_lowercase()));
    let indexes = |table: &TableDef| Vec::from_iter(table.indexes.iter().map(|index| index.name.to_lowercase()));
    let found_columns = Vec::from_iter(shape.columns.iter().map(|column| column.name.to_lowercase()));
    let found_indexes = Vec::from_iter(shape.indexes.iter().map(|index| index.name.to_lowercase()));

    let (old_columns, new_columns) = (columns(previous), columns(table));
    let mut defined = ddl.defined_columns.iter().filter_map(|at| new_columns.get(*at));
    if defined.any(|name| old_columns.contains(name)) || ddl.renamed_from.is_some() {
        return false;
    }
    let mut verdicts = Vec::new();
    for (old, new, found) in
        [(old_columns, new_columns, found_columns), (indexes(previous), indexes(table), found_indexes)]
    {
        let changed = old.iter().chain(&new).filter(|name| old.contains(name) != new.contains(name));
        verdicts.extend(changed.map(|name| found.contains(name) == new.contains(name)));
    }
    !verdicts.is_empty() && verdicts.iter().all(|agrees| *agrees)
}
