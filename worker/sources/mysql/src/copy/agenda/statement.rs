//! What a DDL statement means for a table's rows and keys.

use changefeed_model::{Catalog, Ddl, DdlKind, TableName};

use crate::copy::key_order::KeyOrder;

/// Whether it moves rows into its table from a partition, another table or a file.
pub(super) fn brings_rows(ddl: &Ddl) -> bool {
    ddl.kind == DdlKind::ExchangePartition
        || (ddl.kind != DdlKind::CreateTable && has_words(ddl, "import", &["tablespace", "partition"]))
        || has_words(ddl, "convert", &["table", "partition"])
}

/// The server logs `CREATE TABLE IF NOT EXISTS` even if the table was there, full of rows.
pub(super) fn is_conditional(ddl: &Ddl) -> bool {
    has_words(ddl, "not", &["exists"])
}

pub(super) fn old_order(ddl: &Ddl, before: &Catalog) -> Option<KeyOrder> {
    KeyOrder::of(before.known(ddl.renamed_from.as_ref().unwrap_or(&ddl.name))?)
}

/// A collation can change only where a column is defined anew, or the table is converted.
pub(super) fn keeps_key_order(ddl: &Ddl, before: &Catalog) -> bool {
    let Some((old, table)) = old_order(ddl, before).zip(ddl.table.as_ref()) else { return false };
    let is_converted = || ddl.sql.to_ascii_lowercase().contains("convert");
    let may_have_changed =
        |at: &usize| ddl.defined_columns.contains(at) || (table.columns[*at].charset.is_some() && is_converted());
    KeyOrder::of(table).is_some_and(|new| new.is_like(&old)) && !table.handle_key().iter().any(may_have_changed)
}

/// Whether it is named as gh-ost or pt-online-schema-change name their copy of a table.
pub(super) fn is_shadow(copy: &TableName, table: &TableName) -> bool {
    let stem = copy.table.strip_suffix("_gho").or(copy.table.strip_suffix("_new"));
    stem.is_some_and(|stem| {
        stem.starts_with('_') && stem.trim_start_matches('_') == table.table.trim_start_matches('_')
    })
}

/// Whether the statement has `first` right before one of `then`. Comments and strings count too, which
/// errs on the side of a copy.
fn has_words(ddl: &Ddl, first: &str, then: &[&str]) -> bool {
    let words: Vec<_> =
        ddl.sql.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    words
        .windows(2)
        .any(|two| two[0].eq_ignore_ascii_case(first) && then.iter().any(|it| two[1].eq_ignore_ascii_case(it)))
}
