//! The record of field names that a file may start with.

use changefeed_crds::settings::CsvSettings;
use changefeed_model::TableDef;

use super::dialect::Dialect;

/// Of the fields before a row's columns.
pub fn leading_names(settings: &CsvSettings) -> impl Iterator<Item = &'static str> + use<> {
    ["ticdc-meta$operation", "ticdc-meta$table", "ticdc-meta$schema"]
        .into_iter()
        .chain(settings.include_commit_ts.then_some("ticdc-meta$commit-ts"))
        .chain(settings.output_old_value.then_some("ticdc-meta$is-update"))
}

/// Empty unless the settings ask for it.
pub fn header(settings: &CsvSettings, terminator: &str, table: &TableDef) -> Vec<u8> {
    let (dialect, mut out) = (Dialect::new(settings), Vec::new());
    if settings.output_field_header {
        let mut names: Vec<&str> = leading_names(settings).collect();
        names.extend(table.columns.iter().filter(|column| !column.is_virtual()).map(|column| column.name.as_str()));
        for (nth, name) in names.into_iter().enumerate() {
            if nth > 0 {
                dialect.write_delimiter(&mut out);
            }
            dialect.write_name(&mut out, name);
        }
        out.extend_from_slice(terminator.as_bytes());
    }
    out
}
