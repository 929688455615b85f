//! Finds what preparation would refuse, and changes nothing.

use std::collections::HashMap;
use std::sync::Arc;

use changefeed_model::{Checkpoint, Findings, Reason, Result, SourceSchema, TableDef};
use changefeed_mysql_client::shape::Shape;

use super::Inherited;
use super::books::Books;
use super::plan::creation;
use super::survey::{Survey, check_replaceable, is_copied_anew};
use crate::merge::feeds_of_targets;
use crate::session::Target;

pub(crate) async fn check(
    target: &Target,
    source: Arc<dyn SourceSchema>,
    tables: &[Arc<TableDef>],
    stored: Option<&Checkpoint>,
) -> Findings {
    let mut findings = Findings::default();
    if let Err(fault) = examine(target, source, tables, stored, &mut findings).await {
        findings.problems.push(fault);
    }
    findings
}

async fn examine(
    target: &Target,
    source: Arc<dyn SourceSchema>,
    tables: &[Arc<TableDef>],
    stored: Option<&Checkpoint>,
    findings: &mut Findings,
) -> Result<()> {
    let session = &mut target.connect().await?;
    let survey = Survey::take(target.clone(), source, session).await?;
    findings.problems.extend(survey.check_checkpoint_unread().err());
    let at = stored.map(|stored| &stored.position.boundary);
    let inherited = stored.map(|stored| Inherited::parse(&stored.sink)).transpose()?.unwrap_or_default();
    let books = Books { inherited: inherited.intents, ..Books::read(target, session, at).await? };
    // A worker that has come further may have changed the target's tables since.
    let is_behind = at.is_some_and(|at| {
        at.floors.iter().any(|floor| floor.clock.commit_ts > at.clock.commit_ts || floor.partial.is_some())
    });
    findings.warnings.extend(super::prepare::left_out(target, tables));
    let members = feeds_of_targets(session, &target.settings.checkpoint_database).await?;
    let of_others = members.iter().filter(|(_, feed)| **feed != *target.feed).map(|(name, _)| name);
    let mut writers = HashMap::<_, usize>::new();
    of_others.chain(tables.iter().map(|table| &table.name)).for_each(|name| *writers.entry(name).or_default() += 1);
    for table in tables.iter().filter(|table| survey.delivers(table) && !books.is_unsettled(&table.name)) {
        let outcome = async {
            let shown = survey.source.table(table.source_name()).await?;
            survey.check_source(table, shown.as_ref())?;
            let Some(shape) = Shape::read(session, &table.name).await? else {
                at.map_or(Ok(()), |at| {
                    check_replaceable(table, &books, is_copied_anew(table.source_name(), &at.copy))
                })?;
                return creation(survey.dialect, table, None, shown.as_ref(), Reason::ErrTargetTable).map(drop);
            };
            // A shard that joins brings its columns along.
            if writers.get(&table.name).is_some_and(|count| *count > 1) {
                survey.check_kind(session, table, &shape).await
            } else {
                survey.check_target(session, table, &shape).await
            }
        };
        match outcome.await {
            Err(fault) if is_behind && fault.reason == Reason::ErrTargetTable => findings.warnings.push(format!(
                "At the lowest of the workers' checkpoints, {}. That may be the work of one that is further.",
                fault.message
            )),
            Err(fault) if super::blocks(&fault) => findings.problems.push(fault),
            outcome => outcome?,
        }
    }
    Ok(())
}
