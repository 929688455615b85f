//! Finds the version that a table's rows belong to: that of its latest schema file, or else a new one.

use changefeed_model::tripwire::{self, Step};
use changefeed_model::{Described, Result, TableDef, TableName, Tso};
use changefeed_store::Created;

use super::Target;
use crate::layout;

/// Also tells whether this call has begun it.
pub(super) async fn for_rows(target: &Target, table: &TableDef) -> Result<(Tso, bool)> {
    let stored = stored(target, &table.name).await?;
    if let [earlier @ .., (latest, checksum)] = &stored[..]
        // With two schema files, a loader could go by either.
        && earlier.last().is_none_or(|(before, _)| before < latest)
        && target.choices.takes_rows(&table.name, *latest).await
        && let Some(file) = target.store.get(&layout::schema_path(&table.name, *latest, *checksum)).await?
        && target.format.describes(&file.bytes, table)
    {
        return Ok((*latest, false));
    }
    let version = target.choices.version_for_rows(&table.name, stored.last().map(|(latest, _)| *latest)).await?;
    let is_new = create(target, &table.name, Described::Table(table), version).await?;
    tripwire::pass(Step::SchemaWritten);
    target.choices.note_begun(&table.name).await;
    Ok((version, is_new))
}

/// The versions and checksums of its schema files, the latest last.
pub(super) async fn stored(target: &Target, subject: &TableName) -> Result<Vec<(Tso, u32)>> {
    let names = target.store.list(&layout::schema_folder(subject)).await?.files;
    let mut stored: Vec<_> = names.iter().filter_map(|name| layout::parse_schema_name(name)).collect();
    stored.sort_unstable();
    Ok(stored)
}

/// Returns false if the file was there. A version is given out for one purpose, so such a file says the same.
pub(super) async fn create(target: &Target, subject: &TableName, about: Described<'_>, version: Tso) -> Result<bool> {
    let file = target.format.schema_file(about, version);
    let created = target.store.create(&layout::schema_path(subject, version, file.checksum), file.content).await?;
    let is_new = matches!(created, Created::Now);
    if !is_new {
        target.keeper.confirm().await?;
    }
    Ok(is_new)
}
