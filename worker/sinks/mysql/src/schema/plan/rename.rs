//! Renames, whose names may lie on either side of the filter.
//!
//! An online schema change fills a copy that is not captured, and one statement then renames the table away and the copy
//! into its place. The source takes the rows to be the same and does not send them again, so the target's table must
//! keep its rows and get the copy's definition.

use std::sync::Arc;

use changefeed_model::{DdlKind, Fault, Reason, Result, TableDef, TableName};
use changefeed_mysql_client::shape::Shape;
use changefeed_mysql_client::sql;
use changefeed_mysql_ddl::outline;

use super::database::{database_statement, missing_database};
use super::table::{creation, derive};
use super::{Attempt, Plan, Planner};
use crate::schema::dialect::{Alteration, Details};
use crate::schema::intent::Swap;

impl Planner<'_> {
    pub(super) async fn rename(
        &mut self,
        from: &TableName,
        previous: &Arc<TableDef>,
        table: &TableDef,
    ) -> Result<Plan> {
        let (ddl, steward) = (self.ddl, self.steward);
        let (survey, to) = (&steward.survey, &table.name);
        // The same statement may have given a table of the feed's an uncaptured name for a moment.
        let is_passing = steward.books.parked.contains(previous.source_name()) && self.was_touched(from);
        let is_ours = survey.delivers(previous) || (is_passing && from != to);
        if !is_ours {
            let swap = self.intent.swaps.iter().rev().find(|swap| swap.table.name == *to).cloned();
            return match swap {
                Some(swap) => self.swap_in(swap, table).await,
                None => self.arrival(table).await,
            };
        }
        let leaves = !survey.delivers(table);
        if (leaves && from == to) || self.is_swapped_for_uncaptured(from, to)? {
            let went_to = Some(to.clone()).filter(|_| !leaves);
            self.intent.swaps.retain(|swap| swap.table.name != *from);
            self.intent.swaps.push(Swap { table: TableDef { route: None, ..TableDef::clone(previous) }, went_to });
            if leaves {
                return Ok(Plan::default());
            }
        }
        let mut plan = match ddl.kind {
            DdlKind::RenameTable if from == to => return Ok(Plan::default()),
            DdlKind::RenameTable => renaming(from, to),
            _ => self.alter(previous, table).await?,
        };
        plan.first.extend(missing_database(survey, self.session, table).await?);
        // An earlier table was left under this name, and the source has dropped it where the feed could not see.
        let is_left_over =
            steward.books.parked.contains(table.source_name()) && steward.books.sources(to).eq([table.source_name()]);
        if leaves && is_left_over {
            plan.first.push(Attempt::derived(format!("DROP TABLE IF EXISTS {}", sql::table(to))));
        }
        self.intent.parks = leaves;
        Ok(plan)
    }

    /// The source has no definition for a view.
    pub(super) async fn rename_undefined(&mut self, from: &TableName) -> Result<Plan> {
        let (to, steward) = (&self.ddl.name, self.steward);
        // With a topic, a table that was made beforehand is the feed's before it has had a row.
        let is_provided = steward.survey.source.topic_format().is_some();
        let is_ours = |shape: &Shape| shape.is_view || is_provided || steward.books.sources(from).next().is_some();
        let Some(shape) = self.shape(from).await?.filter(|shape| is_ours(shape) && from != to) else {
            return Ok(Plan::default());
        };
        let first =
            Vec::from_iter(database_statement(&steward.survey, self.session, &to.schema, &to.schema, None).await?);
        Ok(Plan { first, is_of_view: shape.is_view, ..renaming(from, to) })
    }

    /// Whether an earlier change of this statement was about that name.
    pub(super) fn was_touched(&self, name: &TableName) -> bool {
        self.steward
            .books
            .intent
            .as_ref()
            .is_some_and(|last| last.is_of_same_statement(self.intent) && last.touches(name))
    }

    /// Whether a later step of the statement puts a table that the target does not have in the place of `from`.
    fn is_swapped_for_uncaptured(&self, from: &TableName, to: &TableName) -> Result<bool> {
        let (steward, survey) = (self.steward, &self.steward.survey);
        let Some(statement) = self.ddl.statement.as_ref().filter(|_| self.ddl.is_restated) else { return Ok(false) };
        let reading =
            changefeed_mysql_ddl::Session { database: statement.database.clone(), ..survey.reading(Some(self.ddl)) };
        let steps = outline(&statement.sql, &reading).map_err(|why| self.underivable(why))?.table_renames;
        let is_same = |one: &TableName, other: &TableName| {
            one == other
                || (survey.server.folds_names && one.to_string().to_lowercase() == other.to_string().to_lowercase())
        };
        let is_ours = |name: &TableName| {
            let mut holders = steward.books.tables.iter().filter(|(_, target)| is_same(target, name));
            holders.any(|(source, target)| survey.source.captures(source) || self.was_touched(target))
        };
        Ok(replacement(&steps, from, to, is_same).is_some_and(|name| !is_ours(name)))
    }

    async fn swap_in(&mut self, Swap { table: old, went_to }: Swap, table: &TableDef) -> Result<Plan> {
        let survey = &self.steward.survey;
        let has =
            |table: &TableDef, name: &str| table.columns.iter().any(|it| it.name.to_lowercase() == name.to_lowercase());
        let shape = self.shape(went_to.as_ref().unwrap_or(&table.name)).await?;
        let is_held = |name: &str| shape.as_ref().is_some_and(|shape| shape.column(name).is_some());
        let stored = |table: &TableDef| {
            Vec::from_iter(table.columns.iter().filter(|it| it.generated.is_none()).map(|it| it.name.clone()))
        };
        let dropped = stored(&old).into_iter().find(|name| !has(table, name) && is_held(name));
        if let Some((dropped, added)) = dropped.zip(stored(table).into_iter().find(|name| !is_held(name))) {
            let message = format!(
                "{} was swapped for a table that is not captured, which lacks the column {dropped} and has {added}: it \
                 is not known whether that is a rename",
                table.name
            );
            return Err(Fault::new(Reason::ErrDdlRefused, message)
                .with_remedy("On the target, rename the column, or drop the old one. The feed goes on by itself."));
        }
        if let Some(went_to) = went_to {
            let columns = Vec::from_iter(stored(table).iter().filter(|name| is_held(name)).map(|name| sql::name(name)));
            let (name, columns) = (sql::table(&table.name), columns.join(", "));
            let fill = format!("INSERT INTO {name} ({columns}) SELECT {columns} FROM {}", sql::table(&went_to));
            return Ok(Plan {
                attempts: creation(survey.dialect, table, None, self.shown, Reason::ErrDdlRefused)?,
                last: vec![Attempt::derived(fill)],
                ..Plan::repeatable([format!("DROP TABLE IF EXISTS {name}")])
            });
        }

        let existing = self.existing(&table.name).await?;
        let previous = as_held(old, table, &is_held);
        // No definition has collations, so they are compared with today's.
        let collations = survey.source.collations(table.source_name()).await?;
        let is_recollated = |name: &str| {
            let held = shape.as_ref().and_then(|shape| shape.columns[shape.column(name)?].collation.as_ref());
            let wanted =
                collations.iter().find(|(column, _)| column == name).map(|(_, it)| survey.dialect.collation(it));
            held.zip(wanted).is_some_and(|(held, wanted)| *held != wanted)
        };
        let changed = table
            .columns
            .iter()
            .enumerate()
            .filter(|(_, it)| !previous.columns.contains(it) || is_recollated(&it.name));
        let defined: Vec<_> = changed.map(|(at, _)| at).collect();
        let details = self.shown.map(|shown| Details::of_shown(shown, table)).unwrap_or_default();
        let change = Alteration {
            previous: &previous,
            table,
            renamed: &[],
            defined: &defined,
            existing: &existing,
            details: &details,
        };
        let attempts = derive(self.dialect_for(&table.name).await?, |dialect| dialect.alter(&change))
            .map_err(|why| self.underivable(why))?;
        Ok(Plan { attempts, watched: vec![table.name.clone()], ..Plan::default() })
    }
}

fn renaming(from: &TableName, to: &TableName) -> Plan {
    let statement = format!("RENAME TABLE {} TO {}", sql::table(from), sql::table(to));
    Plan { attempts: vec![Attempt::derived(statement)], watched: vec![from.clone()], ..Plan::default() }
}

/// `old`, after what a person has done to the target's table: the columns of `new` that it has got take the places of
/// those that it has lost.
fn as_held(mut old: TableDef, new: &TableDef, is_held: &impl Fn(&str) -> bool) -> TableDef {
    let known: Vec<_> = old.columns.iter().map(|column| column.name.to_lowercase()).collect();
    let mut gained =
        new.columns.iter().filter(|column| is_held(&column.name) && !known.contains(&column.name.to_lowercase()));
    for column in old.columns.iter_mut().filter(|column| !is_held(&column.name)) {
        if let Some(successor) = gained.next() {
            column.name.clone_from(&successor.name);
        }
    }
    old.columns.extend(gained.cloned());
    let kept: Vec<_> = (0..old.columns.len()).filter(|at| is_held(&old.columns[*at].name)).collect();
    old.columns.retain(|column| is_held(&column.name));
    for index in &mut old.indexes {
        index.columns = index.columns.iter().filter_map(|at| kept.binary_search(at).ok()).collect();
    }
    old.indexes.retain(|index| index.functional || !index.columns.is_empty());
    old
}

/// The table that later steps rename to `from`, by the name that it has before the step from `from` to `to`.
fn replacement<'a>(
    steps: &'a [(TableName, TableName)],
    from: &TableName,
    to: &TableName,
    is_same: impl Fn(&TableName, &TableName) -> bool,
) -> Option<&'a TableName> {
    let steps = &steps[steps.iter().position(|(old, new)| is_same(old, from) && is_same(new, to))?..];
    let arrival = 1 + steps[1..].iter().position(|(_, new)| is_same(new, from))?;
    let back =
        |name: &'a TableName, (old, new): &'a (TableName, TableName)| if is_same(new, name) { old } else { name };
    Some(steps[..arrival].iter().rev().fold(&steps[arrival].0, back))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_that_takes_a_name_is_traced_through_the_statement() {
        let taker = |steps: &str| {
            let name = |table: &str| TableName::new("d", table);
            let steps: Vec<_> = steps.split(' ').map(|step| (name(&step[..1]), name(&step[1..]))).collect();
            replacement(&steps, &steps[0].0, &steps[0].1, |one, other| one == other).map(|name| name.table.clone())
        };
        assert_eq!(taker("to gt").as_deref(), Some("g"));
        assert_eq!(taker("to gx xt").as_deref(), Some("g"));
        assert_eq!(taker("to ot").as_deref(), Some("t"));
        assert_eq!(taker("to ab"), None);
    }
}
