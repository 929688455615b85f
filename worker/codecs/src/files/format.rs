//! What the sink is told of a protocol's files.

use std::sync::Arc;

use changefeed_crds::settings::{CodecSettings, CsvSettings, LineSettings, Protocol};
use changefeed_model::{Described, FileFormat, SchemaFile, TableDef, Tso};

use super::StoredSchema;
use crate::csv;

/// The settings allow files only for `csv` and `canal-json`.
pub fn file_format(protocol: &Protocol, codec: &CodecSettings) -> Arc<dyn FileFormat> {
    let csv = if let Protocol::Csv(settings) = protocol { Some(settings.clone()) } else { None };
    Arc::new(Files { csv, lines: codec.lines.clone().unwrap_or_default() })
}

struct Files {
    csv: Option<CsvSettings>,
    lines: LineSettings,
}

impl FileFormat for Files {
    fn extension(&self) -> &'static str {
        if self.csv.is_some() { "csv" } else { "json" }
    }

    fn header(&self, table: &TableDef) -> Vec<u8> {
        self.csv.as_ref().map(|settings| csv::header(settings, &self.lines.terminator, table)).unwrap_or_default()
    }

    fn schema_file(&self, subject: Described<'_>, version: Tso) -> SchemaFile {
        StoredSchema::of(subject, version, self.lines.output_column_id).file()
    }

    fn describes(&self, content: &[u8], table: &TableDef) -> bool {
        StoredSchema::parse(content).is_ok_and(|schema| schema.describes(table))
    }
}
