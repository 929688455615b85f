//! The protocol `simple`, as JSON or as bare Avro. A row carries no types: it names a version of its table's schema,
//! which DDL and bootstrap messages describe.

mod avro;
mod bootstrap;
mod definition;
mod describe;
mod held;
mod json;
mod message;
mod reader;
mod rows;
mod schema;
mod typed;
mod values;

use std::sync::Arc;

use changefeed_crds::settings::{CodecSettings, SimpleSettings};
use changefeed_model::{Ddl, DdlKind, Draft, Messages, Placement, Result, RowBatch, TableDef};
use jiff::tz::TimeZone;

use self::bootstrap::Bootstraps;
use self::message::{Notice, Wire};
pub use self::reader::SimpleReader;
use self::rows::Layout;
use crate::format::ddl_kind;
use crate::frame::{Format, Stamp};
pub use typed::TypedSimple;

pub struct Simple {
    wire: Wire,
    zone: TimeZone,
    bootstraps: Bootstraps,
}

impl Simple {
    pub fn new(settings: &SimpleSettings, codec: &CodecSettings, tables: &[Arc<TableDef>]) -> Self {
        let wire = Wire::of(settings, codec);
        Self { wire, zone: codec.time_zone.clone(), bootstraps: Bootstraps::new(wire, settings, tables) }
    }
}

impl Format for Simple {
    type Table = Layout;

    fn prepare(&self, table: &Arc<TableDef>) -> Result<Layout> {
        Layout::of(table, self.wire, &self.zone)
    }

    fn ddl(&mut self, ddl: &Ddl, stamp: Stamp, out: &mut Messages) -> Result<()> {
        self.bootstraps.before_ddl(ddl, stamp, out);
        // Consumers learn only from `tableSchema` what a statement is about, and in which database to run it.
        let table = match (&ddl.table, &ddl.previous) {
            (Some(table), _) => Some(describe::table(table)),
            (None, Some(dropped)) if ddl.kind == DdlKind::DropTable => Some(describe::table(dropped)),
            (None, _) => (!ddl.name.table.is_empty()).then(|| describe::name_only(&ddl.name)),
        };
        let previous = ddl.previous.as_deref().map(describe::table);
        let notice = Notice::Ddl {
            word: ddl_kind::word(ddl.kind),
            sql: &ddl.sql,
            commit_ts: stamp.commit_ts,
            table: table.as_ref(),
            previous: previous.as_ref(),
        };
        let mut message = out.draft();
        self.wire.write(notice, stamp.now_millis, &mut message);
        message.address(ddl.topic.as_ref(), Placement::All);
        Ok(())
    }

    fn has_watermarks(&self) -> bool {
        true
    }

    fn watermark(&self, stamp: Stamp, message: &mut Draft<'_>) {
        self.bootstraps.note_delivered(stamp.commit_ts);
        self.wire.write(Notice::Watermark(stamp.commit_ts), stamp.now_millis, message);
    }

    fn introduce(&mut self, batch: &RowBatch, now_millis: u64, out: &mut Messages) {
        self.bootstraps.before_rows(batch, now_millis, out);
    }

    fn heartbeat(&mut self, now_millis: u64, out: &mut Messages) {
        self.bootstraps.by_the_clock(now_millis, out);
    }
}
