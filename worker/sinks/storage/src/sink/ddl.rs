//! Stores a DDL as one schema file, however often it comes.

use changefeed_model::tripwire::{self, Step};
use changefeed_model::{Ddl, Described, Result, TableName, Tso};

use super::{Target, versions};

pub(super) async fn store(target: &Target, ddl: &Ddl, commit_ts: Tso) -> Result<()> {
    let stored = versions::stored(target, &ddl.name).await?;
    let chosen = target.choices.version_for_ddl(ddl, commit_ts, stored.last().map(|(latest, _)| *latest)).await?;
    // EXCHANGE PARTITION comes for both of its tables, and running it twice would undo it.
    let about =
        if chosen.repeats_text { ddl.table.as_deref().map(Described::Table) } else { Some(Described::Statement(ddl)) };
    if let Some(about) = about.filter(|_| stored.iter().all(|(version, _)| *version != chosen.version)) {
        versions::create(target, &ddl.name, about, chosen.version).await?;
        tripwire::pass(Step::DdlWritten);
    }
    target.choices.note_ddl_stored(ddl, &chosen, about.is_some()).await;
    Ok(())
}

/// Whether that table's next rows may belong to another version.
pub(super) fn concerns(ddl: &Ddl, table: &TableName) -> bool {
    includes(&ddl.name, table) || ddl.renamed_from.as_ref() == Some(table)
}

pub(super) fn includes(subject: &TableName, table: &TableName) -> bool {
    subject.schema == table.schema && (subject.table.is_empty() || subject.table == table.table)
}
