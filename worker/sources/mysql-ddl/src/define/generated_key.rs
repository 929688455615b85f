//! The primary key that `sql_generate_invisible_primary_key` adds.
//!
//! The server keeps its column first: another that is placed FIRST comes second. It goes by looks, so
//! this holds for any invisible `my_row_id` key of an unpartitioned InnoDB table. A definition records
//! none of those three, but only whether they certainly held. If not, FIRST gives the table up.

use changefeed_model::{ColumnType, Index, IndexRole, IntSize, TableDef};

use super::same_name;
use crate::syntax::{Alteration, Author, ColumnEdit, TableOptions, TableSpec};
use crate::{DdlError, Result, Session};

pub const COLUMN: &str = "my_row_id";

/// Whether the server has such keys at all.
pub fn exists(session: &Session) -> bool {
    session.is_mysql_since(80030)
}

/// The table's primary key, if it has the right column.
fn candidate(table: &TableDef) -> Option<&Index> {
    let first = table.columns.first()?;
    let fits = same_name(&first.name, COLUMN)
        && matches!(first.kind, ColumnType::Int { size: IntSize::Big, .. })
        && first.unsigned
        && first.auto_increment;
    table.primary_key().filter(|key| fits && key.columns == [0])
}

fn rules_out(options: &TableOptions) -> bool {
    options.partitioned || options.engine.as_ref().is_some_and(|engine| !engine.eq_ignore_ascii_case("InnoDB"))
}

/// Marks the primary key of a new table if it certainly counts as generated.
pub fn mark(table: &mut TableDef, spec: &TableSpec) {
    // The log leaves the default engine out, but shows such a key only where the server made or copied one.
    let engine_known = spec.options.engine.is_some() || spec.author == Author::Log;
    let invisible = spec.columns.first().is_some_and(|first| first.invisible);
    if candidate(table).is_some() && invisible && engine_known && !rules_out(&spec.options) {
        let keys = table.indexes.iter_mut().filter(|index| index.name == Index::PRIMARY);
        keys.for_each(|key| key.detail.role = IndexRole::GeneratedPrimary);
    }
}

/// Whether the key may no longer count as generated after `alteration`.
pub fn may_end(alteration: &Alteration) -> bool {
    let redefined = alteration.defined_columns.iter().filter_map(|change| change.replaces.as_ref());
    let toggled = alteration.edited_columns.iter().filter(|(_, edit)| matches!(edit, ColumnEdit::Visibility));
    let mut touched = redefined
        .chain(toggled.map(|(column, _)| &column.name))
        .chain(alteration.dropped_columns.iter().map(|column| &column.name));
    rules_out(&alteration.options) || touched.any(|name| same_name(name, COLUMN))
}

/// Whether the server moves the first column of `old` back to the front, after `alteration` displaced it.
pub fn stays_first(old: &TableDef, alteration: &Alteration) -> Result<bool> {
    match candidate(old) {
        None => Ok(false),
        Some(key) if key.detail.role == IndexRole::GeneratedPrimary && !may_end(alteration) => Ok(true),
        Some(_) => Err(DdlError(format!("it is not certain whether the server keeps `{COLUMN}` first"))),
    }
}
