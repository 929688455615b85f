//! `resnapshot`, which has tables count as partly copied. The copy does the rest.

use std::collections::BTreeSet;
use std::sync::Arc;

use changefeed_crds::filter::TableFilter;
use changefeed_model::{Boundary, Checkpoint, Coverage, Fault, Reason, Result, TableName, Tso, Within, unix_millis};
use changefeed_source_mysql::is_copied_by_key;

use super::{Verdict, applied, refused};
use crate::feed::Feed;

const NAMES_TOLD: usize = 10;

pub(super) fn apply(feed: &Feed, tables: &TableFilter, checkpoint: &mut Checkpoint) -> Verdict {
    if feed.settings.target_ts.is_some_and(|target| Tso(target).millis() <= unix_millis()) {
        return refused("target-ts has passed, so a copy could not complete; raise or remove it first");
    }
    if skips_updates(feed) {
        return refused(
            "sink.debezium.skipped-operations has u, so a row that is updated during the copy would never be sent; \
             take it out until the copy is complete",
        );
    }
    let is_named = |name: &TableName| tables.matches(&name.schema, &name.table);
    if let Some(name) =
        captured(feed, checkpoint).find(|name| is_named(name) && would_lose_rows(feed, checkpoint, name))
    {
        return refused(format!(
            "{name} has no key, so it would be truncated, and source.snapshot-filter would leave out rows that the \
             stream has delivered; take its condition out first"
        ));
    }
    let names = mark(feed, is_named, checkpoint);
    if names.is_empty() {
        return refused("no captured table matches, at the feed's position");
    }
    checkpoint.finished = None;
    let told: Vec<_> = names.iter().take(NAMES_TOLD).map(TableName::to_string).collect();
    let more = Some(names.len() - told.len()).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
    applied(format!("began a new copy of {}{}", told.join(", "), more.unwrap_or_default()))
}

/// Has the captured tables that are `wanted` copied from their start, and returns them. The sink is taken to hold
/// rows of each, so that one without a key is truncated first.
pub(super) fn mark(feed: &Feed, wanted: impl Fn(&TableName) -> bool, checkpoint: &mut Checkpoint) -> Vec<TableName> {
    let names: Vec<_> = captured(feed, checkpoint).filter(|name| wanted(name)).cloned().collect();
    let Boundary { copy, floors, .. } = &mut checkpoint.position.boundary;
    // A table's new owner goes on with the copy as its floor has it.
    for copy in Arc::make_mut(floors).iter_mut().map(|floor| &mut floor.copy).chain([copy]).map(Arc::make_mut) {
        for name in &names {
            if copy.tables.get(name) != Some(&Coverage::Stale) {
                copy.tables.insert(name.clone(), Coverage::Part);
            }
            copy.begun.retain(|begun| begun.name != *name);
            copy.asked.insert(name.clone());
        }
    }
    // A skip held for the copy that it was made in.
    checkpoint.skipped.retain(|skipped| !matches!(&skipped.within, Within::Copy(table) if names.contains(table)));
    names
}

/// Fails for a spec under which a copy that a request has begun would lose rows. Other copies cannot have such a spec.
pub fn check_copy(feed: &Feed, at: &Boundary) -> Result<()> {
    let Some(name) = at.copy.asked.get_min().filter(|_| skips_updates(feed)) else { return Ok(()) };
    let message = format!(
        "sink.debezium.skipped-operations has u while {name} is being copied, so a row that is updated meanwhile \
         would never be sent"
    );
    Err(Fault::new(Reason::ErrInvalidSpec, message).with_remedy("Take u out until status.copy.complete is true."))
}

fn skips_updates(feed: &Feed) -> bool {
    feed.connect_settings().is_some_and(|connect| connect.skipped.updates)
}

/// The catalog is that of the worker that was furthest behind. The others may have made or renamed tables since.
fn captured<'a>(feed: &'a Feed, checkpoint: &'a Checkpoint) -> impl Iterator<Item = &'a TableName> {
    let Boundary { catalog, floors, .. } = &checkpoint.position.boundary;
    let later = floors.iter().flat_map(|floor| &floor.copy.tables).filter(|(_, it)| **it != Coverage::Stale);
    let names = BTreeSet::from_iter(catalog.tables.keys().chain(later.map(|(name, _)| name)));
    names.into_iter().filter(|name| feed.settings.filter.matches(&name.schema, &name.table))
}

fn would_lose_rows(feed: &Feed, checkpoint: &Checkpoint, name: &TableName) -> bool {
    let mut conditions = feed.settings.source.snapshot_conditions().iter();
    let catalog = &checkpoint.position.boundary.catalog;
    conditions.any(|condition| condition.matcher.matches(&name.schema, &name.table))
        && (!catalog.tables.contains_key(name) || catalog.known(name).is_some_and(|table| !is_copied_by_key(table)))
}
