//! The dialect `connect` in Avro, its stubs, and its batches after filters and routing.
//!
//! An end-to-end test compares every type and mode with a real converter.

mod messages;
mod routed;
mod schemas;
mod stubs;

use std::sync::Arc;

use changefeed_crds::manifest::parse_feed;
use changefeed_crds::settings::{CodecSettings, Protocol, Settings};
use changefeed_model::{
    BeginEvent, BinlogOrigin, Ddl, DdlKind, DdlStatement, Encoder, Messages, Origin, Result, RowBatch, RowOp, TableDef,
    Transaction, TransactionId, Upcoming, Value,
};
use serde_json::{Value as Json, json};

use crate::support::registry::Registry;
use crate::support::{NOW, TRANSACTION, batch_from};

const BEGIN: BeginEvent = BeginEvent { offset: 4, micros: 0, gtid_separator: None };

/// An encoder, treated as the pipeline treats it.
struct Feed {
    protocol: Protocol,
    encoder: Box<dyn Encoder>,
    registry: Registry,
    out: Messages,
}

impl Feed {
    fn avro(debezium: Json) -> Self {
        Self::new(json!({"protocol": "debezium-avro", "schema-registry": "http://r"}), debezium, &Default::default())
    }

    fn json(debezium: Json, codec: &CodecSettings) -> Self {
        Self::new(json!({"protocol": "debezium"}), debezium, codec)
    }

    fn new(mut sink: Json, mut debezium: Json, codec: &CodecSettings) -> Self {
        (debezium["dialect"], debezium["topic-prefix"]) = (json!("connect"), json!("p"));
        (sink["uri"], sink["debezium"]) = (json!("kafka://k"), debezium);
        let feed = json!({
            "apiVersion": "changefeed.dev/v1alpha1", "kind": "Changefeed", "metadata": {"name": "f"},
            "spec": {"source": {"uri": "mysql://db", "secret": "s", "mode": "follow"}, "sink": sink},
        });
        let protocol = Settings::resolve(&parse_feed(&feed).unwrap()).unwrap().protocol;
        let encoder = changefeed_codecs::encoder(&protocol, codec, &[]);
        Self { protocol, encoder, registry: Registry::default(), out: Messages::default() }
    }

    fn register(&mut self, of: Upcoming<'_>) -> Result<()> {
        self.registry.register(&mut *self.encoder, of).map(drop)
    }

    fn begin(&mut self) {
        self.register(Upcoming::Notices).unwrap();
        let id = TransactionId { series: "b.1".into(), number: 4, server: "s".into() };
        self.encoder.begin(&id, &Transaction { begin: Some(BEGIN), ..TRANSACTION }, NOW, &mut self.out);
    }

    fn rows(&mut self, batch: &RowBatch) -> Result<()> {
        self.register(Upcoming::Rows(batch.table(), batch.origin()))?;
        self.encoder.rows(&TRANSACTION, batch)?.encode(&TRANSACTION, batch, 0..batch.len(), NOW, &mut self.out)
    }

    fn ddl(&mut self, kind: DdlKind, table: &Arc<TableDef>) {
        let statement = Some(Arc::new(DdlStatement {
            origin: origin(),
            database: String::new(),
            sql: "sql".into(),
            session: None,
        }));
        let ddl = Ddl { table: Some(table.clone()), statement, ..Ddl::new(kind, table.name.clone(), "sql".into()) };
        self.register(Upcoming::Ddl(&ddl)).unwrap();
        self.encoder.ddl(&TRANSACTION, &ddl, NOW, &mut self.out).unwrap();
    }

    fn commit(&mut self) {
        self.encoder.commit(&TRANSACTION, NOW, &mut self.out);
    }

    fn subjects(&self) -> Vec<&str> {
        self.registry.subjects()
    }

    /// Each message's key and value without their schemas. Null stands for no bytes too.
    fn payloads(&self) -> Vec<[Json; 2]> {
        let each = self.out.iter().map(|message| [message.key(), message.value()]);
        each.map(|parts| parts.map(|part| part.map_or(Json::Null, |bytes| self.payload(bytes)))).collect()
    }

    fn payload(&self, bytes: &[u8]) -> Json {
        match bytes {
            [0, ..] => self.registry.payload(bytes),
            json => serde_json::from_slice::<Json>(json).unwrap()["payload"].take(),
        }
    }
}

fn origin() -> Origin {
    let (file, begin) = ("b.1".into(), Some(BEGIN));
    Origin::Binlog(BinlogOrigin { server_id: 1, file, offset: 9, gtid: None, thread: Some(3), micros: 5000, begin })
}

/// An update's values are its old image and then its new one.
fn batch(table: &Arc<TableDef>, op: RowOp, values: &[Value]) -> RowBatch {
    batch_from(origin(), table, op, values)
}

fn flattening(keys: Json) -> Json {
    json!({"transforms": [{"extract-new-record-state": keys}]})
}
