//! The readers for the Kafka source, on messages that the properties do not make.

mod canal;
mod conform;
mod debezium;
mod key_only;
mod simple;
mod vectors;

use changefeed_codecs::message_format;
use changefeed_crds::settings::{CanalSettings, CodecSettings, ConnectSettings, DebeziumSettings, Protocol};
use changefeed_model::{MessageReader, Origin, ReadRows, Reading, RowBatch, Unread};

use crate::support::only;

struct Reader(Box<dyn MessageReader>);

impl Reader {
    fn of(protocol: &Protocol) -> Self {
        Self::with(protocol, &CodecSettings::default())
    }

    fn with(protocol: &Protocol, codec: &CodecSettings) -> Self {
        Self(message_format(protocol, codec).reader())
    }

    /// An empty key or value is none.
    fn read(&mut self, key: &str, value: &str) -> Result<Vec<Reading>, Unread> {
        let [key, value] = [key, value].map(|text| Some(text.as_bytes()).filter(|bytes| !bytes.is_empty()));
        self.0.read(key, value, &Origin::Snapshot)
    }

    fn rows(&mut self, key: &str, value: &str) -> ReadRows {
        match only(self.read(key, value).unwrap()) {
            Reading::Rows(rows) => rows,
            other => panic!("not rows: {other:?}"),
        }
    }

    fn refusal(&mut self, key: &str, value: &str) -> String {
        self.read(key, value).unwrap_err().to_string()
    }
}

fn canal_json() -> Protocol {
    Protocol::CanalJson(CanalSettings::default())
}

fn connect(connect: ConnectSettings) -> Protocol {
    let decimal_handling = changefeed_crds::settings::DecimalHandling::Precise;
    Protocol::Debezium(DebeziumSettings { connect: Some(connect), decimal_handling, ..DebeziumSettings::default() })
}

/// Every image, as `id=1 note="a"`, with `|` between them.
fn shown(batch: &RowBatch) -> String {
    let images = batch.rows().flat_map(|row| row.before().into_iter().chain(row.after()));
    let images = images.map(|image| {
        let cells = batch.table().columns.iter().zip(image.values());
        Vec::from_iter(cells.map(|(column, value)| format!("{}={value}", column.name))).join(" ")
    });
    Vec::from_iter(images).join(" | ")
}

/// A canal-json insert of one column `c`, whose value is JSON.
fn canal_insert(kind: &str, value: &str) -> String {
    let types = serde_json::json!({"c": kind});
    format!(r#"{{"database":"shop","table":"orders","type":"INSERT","mysqlType":{types},"data":[{{"c":{value}}}]}}"#)
}
