//! Reads messages back: ours with any options, TiCDC's, and those of Debezium's MySQL connector.

use changefeed_crds::settings::{CodecSettings, ConnectSettings, DebeziumSettings, PayloadCompression};
use changefeed_model::Tso;

use super::document::Document;
use super::{CLAIM, KEY_ONLY};
use crate::decode::{Reader, Result};
use crate::format::compression;
use crate::{Datum, DecodeError, Decoded, DecodedDdl, DecodedOp, DecodedRow, Fields};

/// Reads the message's key, for the messages whose key matters.
type Key<'a> = &'a dyn Fn() -> Result<Option<Document>>;

pub struct DebeziumReader {
    connect: Option<ConnectSettings>,
    compression: PayloadCompression,
}

impl DebeziumReader {
    pub fn new(settings: &DebeziumSettings, codec: &CodecSettings) -> Self {
        Self { connect: settings.connect.clone(), compression: codec.compression }
    }
}

impl Reader for DebeziumReader {
    fn read(&mut self, key: Option<&[u8]>, value: Option<&[u8]>) -> Result<Vec<Decoded>> {
        let parse = |part, bytes: Option<&[u8]>| {
            Document::parse(part, &compression::read(self.compression, bytes.unwrap_or_default())?)
        };
        interpret(self.connect.as_ref(), &|| parse("key", key), parse("value", value)?).map(Vec::from_iter)
    }
}

/// `None` for a tombstone.
pub fn interpret(connect: Option<&ConnectSettings>, key: Key<'_>, value: Option<Document>) -> Result<Option<Decoded>> {
    if let Some(connect) = connect {
        if let Some(notice) = value.as_ref().map(|value| notice(key, &value.payload)).transpose()?.flatten() {
            return Ok(Some(notice));
        }
        // A flattened delete may be nothing but a tombstone.
        if connect.flatten.is_some() {
            return flattened(key, value).map(Some);
        }
    }
    let Some(value) = value else { return Ok(None) };
    let op = match value.payload.get("op") {
        None => return ddl(&value.payload).map(Some),
        Some(op) => op.as_text().ok_or_else(|| DecodeError::malformed("op is not a string"))?,
    };
    let op = match op {
        "c" => DecodedOp::Insert,
        "u" => DecodedOp::Update,
        "d" => DecodedOp::Delete,
        "r" => DecodedOp::Read,
        "t" if connect.is_some() => {
            let source = source(&value.payload)?;
            let (schema, table) = (text(source, "db")?, text(source, "table")?);
            return Ok(Some(Decoded::Truncate { schema, table, commit_ts: commit_ts(source)? }));
        }
        "m" => return Ok(Some(Decoded::Watermark { commit_ts: commit_ts(source(&value.payload)?)? })),
        unknown => return Err(DecodeError::unknown_op(unknown)),
    };
    row(op, key, value).map(Some)
}

/// What the dialect `connect` sends beside rows. Its members tell it from a flattened row.
fn notice(key: Key<'_>, payload: &Fields) -> Result<Option<Decoded>> {
    let names: Vec<_> = payload.0.iter().map(|(name, _)| name.as_str()).collect();
    let integer = |name| payload.get(name).and_then(Datum::as_integer);
    let ts_ms = || integer("ts_ms").ok_or_else(|| DecodeError::malformed("ts_ms is not a time"));
    Ok(Some(match names[..] {
        ["ts_ms"] if key_fields(key)?.get("serverName").is_some() => Decoded::Heartbeat { ts_ms: ts_ms()? },
        ["status", "id", "event_count", "data_collections", "ts_ms"] => Decoded::Transaction {
            status: text(payload, "status")?,
            id: text(payload, "id")?,
            event_count: integer("event_count"),
            ts_ms: ts_ms()?,
        },
        ["source", "ts_ms", "databaseName", "schemaName", "ddl", "tableChanges"] => ddl(payload)?,
        _ => return Ok(None),
    }))
}

fn key_fields(key: Key<'_>) -> Result<Fields> {
    key()?.map_or(Ok(Fields::default()), Document::into_row)
}

/// Only its last fields can be a stub's marks. Anywhere else those names are columns.
fn flattened(key: Key<'_>, value: Option<Document>) -> Result<Decoded> {
    let mut row = value.map(Document::into_row).transpose()?;
    let is = |name: &str, mark| name.strip_prefix("__") == Some(mark);
    let (marks, claim) = match row.as_ref().map_or(&[][..], |row| &row.0) {
        [.., (flag, Datum::Bool(true)), (name, location)] if is(flag, KEY_ONLY) && is(name, CLAIM) => {
            (2, claim(Some(location))?)
        }
        [.., (flag, Datum::Bool(true))] if is(flag, KEY_ONLY) => (1, None),
        _ => (0, None),
    };
    if let Some(Fields(fields)) = &mut row {
        fields.truncate(fields.len() - marks);
    }
    Ok(Decoded::Flattened { key: key_fields(key)?, row, key_only: marks > 0, claim })
}

fn claim(location: Option<&Datum>) -> Result<Option<String>> {
    match location {
        None | Some(Datum::Null) => Ok(None),
        Some(Datum::Text(location)) => Ok(Some(location.clone())),
        Some(_) => Err(DecodeError::malformed(format!("{CLAIM} is not a string"))),
    }
}

fn row(op: DecodedOp, key: Key<'_>, mut value: Document) -> Result<Decoded> {
    let (before, after) = (value.take_image("before")?, value.take_image("after")?);
    let (needed, image) = if op == DecodedOp::Delete { ("before", &before) } else { ("after", &after) };
    if image.is_none() {
        return Err(DecodeError::malformed(format!("the row has no {needed} image")));
    }
    let (key, source) = (key_fields(key)?, source(&value.payload)?);
    let (schema, table, commit_ts) = (text(source, "db")?, text(source, "table")?, commit_ts(source)?);
    let start_ts = (source.get("start_ts"))
        .map_or(commit_ts, |datum| usable_start_ts((&schema, &table), datum.as_integer(), datum, commit_ts));
    let claim = claim(value.payload.get(CLAIM))?;
    let key_only = match value.payload.get(KEY_ONLY) {
        None | Some(Datum::Null) => false,
        Some(Datum::Bool(flag)) => *flag,
        Some(_) => return Err(DecodeError::malformed(format!("{KEY_ONLY} is not a boolean"))),
    };
    Ok(Decoded::Row(DecodedRow { op, schema, table, commit_ts, start_ts, key, before, after, key_only, claim }))
}

/// `number` is what was `sent`, if that is an int64.
pub fn usable_start_ts(
    (schema, table): (&str, &str),
    number: Option<i64>,
    sent: &dyn std::fmt::Debug,
    commit_ts: Tso,
) -> Tso {
    if let Some(start_ts @ 1..) = number {
        return Tso(start_ts.cast_unsigned());
    }
    let (start_ts, commit) = (sent, commit_ts.0);
    tracing::error!(schema, table, ?start_ts, commit_ts = commit, "start_ts is not a positive int64; using commit_ts");
    commit_ts
}

fn ddl(payload: &Fields) -> Result<Decoded> {
    // Debezium's engine can hand out its history record instead, as JSON inside a string.
    let record = payload.get("historyRecord").and_then(Datum::as_text).map(|json| Datum::from_json(json.as_bytes()));
    let record =
        record.transpose().map_err(|error| DecodeError::malformed(format!("historyRecord is not JSON: {error}")))?;
    let statement = record.as_ref().and_then(Datum::as_struct).unwrap_or(payload);
    let sql = text(statement, "ddl").map_err(|_| DecodeError::malformed("the value has neither op nor ddl"))?;
    let source = source(payload)?;
    Ok(Decoded::Ddl(DecodedDdl {
        schema: text(source, "db")?,
        table: text(source, "table").unwrap_or_default(),
        commit_ts: commit_ts(source)?,
        sql,
    }))
}

fn source(payload: &Fields) -> Result<&Fields> {
    payload.get("source").and_then(Datum::as_struct).ok_or_else(|| DecodeError::malformed("the value has no source"))
}

/// Debezium writes no `commit_ts`, so there its commit time stands in, with a counter of zero.
fn commit_ts(source: &Fields) -> Result<Tso> {
    let found = match source.get("commit_ts") {
        Some(commit_ts) => commit_ts.as_integer().map(Tso),
        None => (source.get("ts_ms").and_then(Datum::as_integer))
            .filter(|&millis| millis <= Tso(u64::MAX).millis())
            .map(Tso::from_millis),
    };
    found.ok_or_else(|| DecodeError::malformed("the source has no valid commit_ts or ts_ms"))
}

fn text(fields: &Fields, name: &str) -> Result<String> {
    fields.text(name).map(str::to_owned)
}
