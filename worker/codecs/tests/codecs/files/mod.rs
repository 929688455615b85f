//! The files of a storage sink, through the crate's public functions.

mod canal;
mod csv;
mod decoder;
mod schema;

use std::sync::Arc;

use changefeed_codecs::{DecodeError, FileDecoder, StoredSchema, file_format};
use changefeed_crds::settings::{CanalSettings, CodecSettings, CsvSettings, LineSettings, Protocol};
use changefeed_model::{Described, FileFormat, RowOp, TableDef, Tso, Value};

use crate::support::feed::Feed;
use crate::support::json;

struct Files {
    protocol: Protocol,
    codec: CodecSettings,
}

impl Files {
    fn of(protocol: Protocol) -> Self {
        Self { protocol, codec: CodecSettings { lines: Some(LineSettings::default()), ..CodecSettings::default() } }
    }

    fn csv(change: impl FnOnce(&mut CsvSettings)) -> Self {
        let mut settings = CsvSettings::default();
        change(&mut settings);
        Self::of(Protocol::Csv(settings))
    }

    fn canal() -> Self {
        Self::of(Protocol::CanalJson(CanalSettings { enable_tidb_extension: true, ..CanalSettings::default() }))
    }

    fn with(mut self, change: impl FnOnce(&mut LineSettings)) -> Self {
        change(self.codec.lines.as_mut().unwrap());
        self
    }

    fn raw(mut self) -> Self {
        self.codec.splits_key_changes = false;
        self
    }

    fn feed(&self) -> Feed {
        Feed::of(self.protocol.clone()).with(|codec| *codec = self.codec.clone())
    }

    fn format(&self) -> Arc<dyn FileFormat> {
        file_format(&self.protocol, &self.codec)
    }

    /// An update's values are its old image and then its new one.
    fn lines(&self, table: &Arc<TableDef>, op: RowOp, values: &[Value]) -> String {
        let messages = self.feed().try_row(table, op, values).unwrap();
        assert!(messages.iter().all(|message| message.key.is_none()));
        messages.iter().map(|message| message.text()).collect()
    }

    /// The events, as `tail` prints them.
    fn read(&self, table: &TableDef, file: impl AsRef<[u8]>) -> Result<Vec<String>, DecodeError> {
        let schema = StoredSchema::parse(&self.format().schema_file(Described::Table(table), Tso(1)).content)?;
        let (mut decoder, mut events) = (FileDecoder::new(&self.protocol, &self.codec, &schema)?, Vec::new());
        decoder.push(file.as_ref());
        while let Some(event) = decoder.next_event()? {
            events.push(json(&event));
        }
        decoder.finish().map(|()| events)
    }
}
