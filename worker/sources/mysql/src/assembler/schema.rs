//! Decides what a statement in the log means for the captured tables.

use std::collections::BTreeSet;

use changefeed_crds::filter::TableFilter;
use changefeed_model::{Catalog, Ddl, DdlKind, Fault, Reason, Result, TableEntry, TableName};
use changefeed_mysql_ddl::{Applied, VERSIONED_BY_TRANSACTION};

use super::Query;
use crate::definitions::apply;
use crate::managed::is_housekeeping;

/// What a statement has done, unfiltered.
pub(super) struct Followed {
    pub(super) changes: Vec<Ddl>,
    /// Set if a captured table is lost: the error, and a change for each lost table, the captured ones first.
    pub(super) failure: Option<(Fault, Vec<Ddl>)>,
}

/// Applies DDL to the catalog. A table that cannot be followed becomes unknown, so if the feed ever passes the
/// statement, the table's next rows have its definition read again.
pub(super) fn follow(query: &Query<'_>, catalog: &mut Catalog, filter: &TableFilter) -> Followed {
    let Applied { changes, mut lost, unrecognised } = match &query.doubt {
        None => apply(catalog, &query.sql, &query.session),
        Some(doubt) => Applied { unrecognised: Some(doubt.clone()), ..Applied::default() },
    };
    if let Some(why) = unrecognised {
        tracing::warn!(statement = query.excerpt(), why, "a statement was not understood");
        let mentions = query.mentions();
        // A name that did not survive conversion could be any that is not ASCII.
        let garbled = query.sql.contains(char::REPLACEMENT_CHARACTER);
        for name in catalog.tables.clone().keys() {
            if mentions(&name.table) || (garbled && !name.table.is_ascii()) {
                catalog.tables.insert(name.clone(), TableEntry::Unknown { why: why.clone() });
                lost.push((name.clone(), why.clone()));
            }
        }
    }
    let is_captured = |name: &TableName| filter.matches(&name.schema, &name.table);
    lost.sort_by_key(|(name, _)| !is_captured(name));
    let failure = lost.first().filter(|(name, _)| is_captured(name)).map(|(name, why)| {
        let mut message = format!("cannot follow {name} through \"{}\": {why}", query.excerpt());
        let changed = changes.iter().flat_map(|ddl| ddl.renamed_from.iter().chain([&ddl.name]));
        let all = changed.chain(lost.iter().map(|(name, _)| name));
        let others = BTreeSet::from_iter(all.filter(|other| *other != name && is_captured(other)));
        if let Some(first) = others.first() {
            let more = if others.len() > 1 { format!(" and {} more", others.len() - 1) } else { String::new() };
            message += &format!("; the statement also changes {first}{more}, and is held back or skipped whole");
        }
        let altered = |(name, _): &(TableName, _)| Ddl::new(DdlKind::AlterTable, name.clone(), query.sql.to_string());
        (Fault::new(Reason::ErrUnsupportedDdl, message), lost.iter().map(altered).collect())
    });
    Followed { changes, failure }
}

pub(super) fn is_captured(ddl: &Ddl, filter: &TableFilter) -> bool {
    ddl.is_captured_by(filter)
}

/// A change that was logged as a statement has no rows to deliver. Through views, triggers and functions
/// it can reach tables that it does not name, so it passes only if it keeps clear of every database with
/// captured tables, and then with a warning, which is returned. A provider's housekeeping needs none.
pub(super) fn pass_statement(query: &Query<'_>, catalog: &Catalog, filter: &TableFilter) -> Result<Option<String>> {
    if query.doubt.is_none() && is_housekeeping(&query.sql, &query.session.database) {
        return Ok(None);
    }
    let mentions = query.mentions();
    let current = &query.session.database;
    let databases = catalog.databases.keys().filter(|name| mentions(name));
    match databases.chain([current]).find(|name| !name.is_empty() && filter.matches_schema(name)) {
        None => Ok(Some(
            "The binlog holds changes as statements, outside the captured databases. What their triggers write to \
             captured tables is not delivered."
                .to_owned(),
        )),
        Some(database) => {
            let has_no_rows =
                |entry: &TableEntry| matches!(entry, TableEntry::Unknown { why } if why == VERSIONED_BY_TRANSACTION);
            let cure = match catalog.tables.iter().find(|(name, entry)| has_no_rows(entry) && mentions(&name.table)) {
                Some((name, _)) => format!("Version {name} by TIMESTAMP(6): {VERSIONED_BY_TRANSACTION}"),
                None => "Stop the writer from setting binlog_format".to_owned(),
            };
            let message = format!("a change that may touch database {database} was logged as a statement, not as rows");
            Err(Fault::new(Reason::ErrUnsupportedEvent, message).with_remedy(format!(
                "{cure}. To pass the statement without its rows, exclude that database in filter.rules for a moment; \
                 its changes in between are not delivered."
            )))
        }
    }
}
