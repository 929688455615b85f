//! TiCDC's protocol `avro`: a row is a flat record in the framing of Confluent's registry, and a delete a tombstone.
//!
//! The format says little, so it refuses what it would lose: two columns under one name, an update or a
//! delete that has neither a key nor an old image, and a number that its type cannot hold.

mod decoder;
mod form;
mod names;
mod schema;
mod table;
mod typed;

use std::convert::Infallible;
use std::sync::Arc;

use changefeed_crds::settings::{AvroSettings, CodecSettings};
use changefeed_model::{Ddl, Draft, Messages, Placement, Result, TableDef};
use jiff::tz::TimeZone;

pub use decoder::AvroReader;
use table::Table;
pub use typed::TypedAvro;

use crate::format::ddl_kind;
use crate::format::json::html_safe::quoted;
use crate::frame::{Format, Stamp};

/// The first bytes of the values that are not Avro. Only `avro-enable-watermark` sends them.
const DDL: u8 = 1;
const WATERMARK: u8 = 2;
const DELETE: u8 = 3;

/// The fields after the columns.
const BEFORE: &str = "_ticdc_before";
const OP: &str = "_tidb_op";
const COMMIT_TS: &str = "_tidb_commit_ts";
const COMMIT_MILLIS: &str = "_tidb_commit_physical_time";

pub struct Avro {
    settings: AvroSettings,
    zone: TimeZone,
}

impl Avro {
    pub fn new(settings: &AvroSettings, codec: &CodecSettings) -> Self {
        Self { settings: settings.clone(), zone: codec.time_zone.clone() }
    }
}

impl Format for Avro {
    type Table = Table;

    const REGISTERS_ROWS: bool = true;

    fn option_for_old_rows(&self) -> Option<&'static str> {
        (!self.settings.include_before_value).then_some("avro-include-before-value")
    }

    fn prepare(&self, table: &Arc<TableDef>) -> Result<Table> {
        Table::new(table, &self.settings, &self.zone)
    }

    fn ddl(&mut self, ddl: &Ddl, stamp: Stamp, out: &mut Messages) -> Result<()> {
        if self.settings.enable_watermark {
            let [query, schema, table] = [&ddl.sql, &ddl.name.schema, &ddl.name.table].map(|text| quoted(text));
            let (code, ts) = (ddl_kind::code(ddl.kind), stamp.commit_ts.0);
            let json =
                format!(r#"{{"query":{query},"type":{code},"schema":{schema},"table":{table},"commitTs":{ts}}}"#);
            let mut message = out.draft();
            write_marked(&mut message, DDL, json.as_bytes());
            message.address(ddl.topic.as_ref(), Placement::All);
        }
        Ok(())
    }

    fn has_watermarks(&self) -> bool {
        self.settings.enable_watermark
    }

    fn watermark(&self, stamp: Stamp, message: &mut Draft<'_>) {
        write_marked(message, WATERMARK, &stamp.commit_ts.0.to_be_bytes());
    }
}

fn write_marked(message: &mut Draft<'_>, mark: u8, content: &[u8]) {
    let Ok(()) = message.value(|out| {
        out.push(mark);
        out.extend_from_slice(content);
        Ok::<(), Infallible>(())
    });
}
