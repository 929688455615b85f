//! Writes a case as the pipeline and the sink would, and reads it as `tail` would.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use changefeed_codecs::{DecodeError, Decoded, Decoder, Need};
use changefeed_crds::settings::{CodecSettings, Protocol};
use changefeed_model::{
    BinlogOrigin, Ddl, DdlKind, DdlStatement, Encoder, Joining, MessageReader, Messages, Origin, Reading, Result,
    RowBatch, RowBatchBuilder, RowOp, Transaction, Tso, Unread, Upcoming,
};

use super::case::Case;

pub const TRANSACTION: Transaction =
    Transaction { start_ts: Tso(445_644_799_737_856_007), commit_ts: Tso(445_644_800_000_000_001), begin: None };
const NOW: u64 = 1_700_000_000_500;

/// With the registry and the claim store that belong to it.
#[derive(Clone, Debug, Default)]
pub struct Topic {
    pub records: Vec<Record>,
    /// A schema's id is its place.
    pub schemas: Vec<Vec<u8>>,
    pub claims: BTreeMap<String, Vec<u8>>,
}

#[derive(Clone, Debug)]
pub struct Record {
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
}

impl Topic {
    /// The case's changes, its statement, and a watermark. Wherever the feed has stubs, every row is too large.
    pub fn of(protocol: &Protocol, case: &Case) -> Result<Self> {
        let (mut topic, mut out, table) = (Self::default(), Messages::default(), &case.table);
        let encoder = &mut *changefeed_codecs::encoder(protocol, &case.codec, std::slice::from_ref(table));
        topic.register(encoder, Upcoming::Notices)?;
        for change in &case.changes {
            let origin = if change.op == RowOp::Read { Origin::Snapshot } else { binlog() };
            let mut batch = RowBatchBuilder::new(table.clone(), change.op, origin, Bytes::new());
            change.old.iter().chain(&change.new).flatten().for_each(|cell| batch.push(cell.value()));
            let batch = batch.finish();

            topic.register(encoder, Upcoming::Rows(table, batch.origin()))?;
            let rows = encoder.rows(&TRANSACTION, &batch)?;
            encoder.introduce(&batch, NOW, &mut out);
            match rows.shrink(&TRANSACTION, &batch, 0, &mut |message| message.value().is_none(), &mut out)? {
                Some(claims) => topic.claims.extend(claims.into_iter().map(|claim| (claim.name, claim.content.into()))),
                None => rows.encode(&TRANSACTION, &batch, 0..1, NOW, &mut out)?,
            }
        }
        let statement = DdlStatement {
            origin: binlog(),
            database: table.name.schema.clone(),
            sql: case.sql.clone(),
            session: None,
        };
        let ddl = Ddl {
            table: Some(table.clone()),
            previous: Some(table.clone()),
            statement: Some(Arc::new(statement)),
            ..Ddl::new(DdlKind::TableComment, table.name.clone(), case.sql.clone())
        };
        topic.register(encoder, Upcoming::Ddl(&ddl))?;
        encoder.ddl(&TRANSACTION, &ddl, NOW, &mut out)?;
        encoder.watermark(TRANSACTION.commit_ts, NOW, &mut out);
        topic.append(&out);
        Ok(topic)
    }

    /// Only those rows, whole.
    pub fn of_batch(protocol: &Protocol, codec: &CodecSettings, batch: &RowBatch) -> Result<Self> {
        let (mut topic, mut out) = (Self::default(), Messages::default());
        let encoder = &mut *changefeed_codecs::encoder(protocol, codec, &[]);
        topic.register(encoder, Upcoming::Notices)?;
        topic.register(encoder, Upcoming::Rows(batch.table(), batch.origin()))?;
        let rows = encoder.rows(&TRANSACTION, batch)?;
        encoder.introduce(batch, NOW, &mut out);
        rows.encode(&TRANSACTION, batch, 0..batch.len(), NOW, &mut out)?;
        topic.append(&out);
        Ok(topic)
    }

    fn register(&mut self, encoder: &mut dyn Encoder, upcoming: Upcoming<'_>) -> Result<()> {
        for schema in encoder.schemas(upcoming)? {
            schema.id.get_or_init(|| {
                self.schemas.push(schema.text.clone().into_bytes());
                self.schemas.len() as u32 - 1
            });
        }
        Ok(())
    }

    fn append(&mut self, out: &Messages) {
        let mut room = 0;
        for message in out.iter() {
            let (key, value) = (message.key(), message.value());
            match (message.joining(), self.records.last_mut()) {
                (Some(Joining { key_header_bytes, .. }), Some(Record { key: Some(keys), value: Some(values) }))
                    if room > 0 =>
                {
                    keys.extend(&key.unwrap()[key_header_bytes.into()..]);
                    values.extend(value.unwrap());
                    room -= 1;
                }
                (joining, _) => {
                    self.records.push(Record { key: key.map(<[u8]>::to_vec), value: value.map(<[u8]>::to_vec) });
                    room = joining.map_or(0, |joining| joining.most - 1);
                }
            }
        }
    }

    /// Fails with `Needs` for what the topic lacks.
    pub fn read(&self, decoder: &mut Decoder, record: &Record) -> Result<Vec<Decoded>, DecodeError> {
        let mut supplied = Vec::new();
        loop {
            let need = match decoder.decode(record.key.as_deref(), record.value.as_deref()) {
                Err(DecodeError::Needs(need)) => need,
                outcome => return outcome,
            };
            assert!(!supplied.contains(&need), "it asks again for {need}");
            let content = match &need {
                Need::Schema(id) => self.schemas.get(*id as usize),
                Need::Claim(name) => self.claims.get(name),
            };
            decoder.supply(need.clone(), content.ok_or_else(|| DecodeError::Needs(need.clone()))?.clone())?;
            supplied.push(need);
        }
    }

    /// As the Kafka source would. Fails with `Needs` for what the topic lacks.
    pub fn read_typed(&self, reader: &mut dyn MessageReader, record: &Record) -> Result<Vec<Reading>, Unread> {
        let mut supplied = Vec::new();
        loop {
            let need = match reader.read(record.key.as_deref(), record.value.as_deref(), &binlog()) {
                Err(Unread::Needs(need)) => need,
                outcome => return outcome,
            };
            assert!(!supplied.contains(&need), "it asks again for {need}");
            let content = match &need {
                changefeed_model::Need::Schema(id) => self.schemas.get(*id as usize),
                changefeed_model::Need::Claim(name) => self.claims.get(name),
                changefeed_model::Need::Definition { .. } => None,
            };
            reader.supply(need.clone(), content.ok_or_else(|| Unread::Needs(need.clone()))?.clone())?;
            supplied.push(need);
        }
    }

    /// Whatever a record holds, it is refused, or read as rows that an encoder writes or refuses. Gives those.
    pub fn read_typed_or_refuse(&self, reader: &mut dyn MessageReader, record: &Record) -> Option<Vec<RowBatch>> {
        let readings = self.read_typed(reader, record).ok()?.into_iter();
        let batches = Vec::from_iter(readings.filter_map(|reading| match reading {
            Reading::Rows(rows) => Some(rows.batch),
            _ => None,
        }));
        for batch in &batches {
            assert!(!batch.is_empty());
            _ = Self::of_batch(&Protocol::Debezium(Default::default()), &CodecSettings::default(), batch);
        }
        Some(batches)
    }

    /// Whatever a record holds, it is refused, or read as what `tail` can print on one line.
    pub fn read_or_refuse(&self, decoder: &mut Decoder, record: &Record) -> Option<Vec<Decoded>> {
        let events = self.read(decoder, record).ok()?;
        let printed = serde_json::to_string(&events).unwrap_or_else(|error| panic!("{error}: {events:?}"));
        assert!(!printed.contains('\n'), "{printed}");
        Some(events)
    }
}

fn binlog() -> Origin {
    let micros = TRANSACTION.commit_ts.millis() * 1000;
    let (gtid, thread, begin) = Default::default();
    Origin::Binlog(BinlogOrigin { server_id: 1, file: "log.000001".into(), offset: 4, gtid, thread, micros, begin })
}
