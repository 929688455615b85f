//! Warnings of what a consumer cannot learn from the messages, and so may get wrong.

use std::collections::HashSet;

use changefeed_crds::settings::CodecSettings;
use changefeed_model::{Ddl, DdlKind, TableDef};

use crate::warnings::Warnings;

#[derive(Default)]
pub struct Cautions {
    /// See `Format::option_for_old_rows`.
    option_for_old_rows: Option<&'static str>,
    old_rows: Warnings,
    subjects: Warnings,
    removals: Warnings,
    column_ids: Warnings,
}

impl Cautions {
    pub fn new(option_for_old_rows: Option<&'static str>, codec: &CodecSettings) -> Self {
        let cautions = Self { option_for_old_rows, ..Self::default() };
        if let Some(option) = option_for_old_rows.filter(|_| !codec.splits_key_changes) {
            cautions.old_rows.raise(format!(
                "With output-raw-change-event, an update that changes a key leaves the row under its old key as well. \
                 Set {option} to true to send the old row."
            ));
        }
        cautions
    }

    pub fn check_key(&self, table: &TableDef) {
        if let Some(option) = self.option_for_old_rows.filter(|_| table.handle_key().is_empty()) {
            self.old_rows.raise(format!(
                "Table {} has no primary key or NOT NULL unique key, so only the old row can say which row an update \
                 replaces. Set {option} to true to send it.",
                table.source_name()
            ));
        }
    }

    /// A registry may accept both tables' schemas, and a reader with one of them finds defaults in the other's rows.
    pub fn shares_subjects(&self, table: &TableDef) {
        let topic = table.topic().map_or_else(|| "the topic of sink.uri".to_owned(), |topic| format!("topic {topic}"));
        self.subjects.raise(format!(
            "Several tables go to {topic}, so a consumer with one table's schema may misread another's rows. \
             Give each table a topic of its own in sink.dispatchers."
        ));
    }

    /// For a statement that gets no message.
    pub fn left_out(&self, ddl: &Ddl) {
        use DdlKind::{DropPartition, ExchangePartition, TruncatePartition, TruncateTable};
        if matches!(ddl.kind, TruncateTable | TruncatePartition | DropPartition | ExchangePartition) {
            self.removals.raise(format!(
                "Table {} lost rows through DDL or is copied again, and consumers were not told to remove rows. \
                 Set enable-tidb-extension and avro-enable-watermark to send DDL.",
                ddl.table.as_ref().map_or(&ddl.name, |table| table.source_name())
            ));
        }
    }

    /// A column's id in a schema file is made from its name.
    pub fn check_column_ids(&self, ddl: &Ddl) {
        let (Some(old), Some(new)) = (&ddl.previous, &ddl.table) else { return };
        let [old_names, new_names] = [old, new]
            .map(|table| table.columns.iter().map(|column| column.name.to_lowercase()).collect::<HashSet<_>>());
        if !old_names.is_subset(&new_names) && !new_names.is_subset(&old_names) {
            self.column_ids.raise(format!(
                "A column of {} was renamed or replaced. A renamed column has a new ColumnId, \
                 so a loader that goes by ids drops it and adds an empty one. Have the loader run the file's Query.",
                new.source_name()
            ));
        }
    }

    pub fn list(&self) -> impl Iterator<Item = String> {
        let kinds = [
            (&self.old_rows, "More tables have no key and no old rows; the worker's log names them."),
            (&self.subjects, "More topics hold several tables; the worker's log names them."),
            (&self.removals, "More tables lost rows through DDL; the worker's log names them."),
            (&self.column_ids, "More tables had columns renamed or replaced; the worker's log names them."),
        ];
        kinds.into_iter().flat_map(|(warnings, more)| warnings.list(more))
    }
}
