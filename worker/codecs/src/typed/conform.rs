//! Gives rows with an inferred definition the one that DDL has declared.

use std::sync::Arc;

use changefeed_crds::settings::{BinaryHandling, Protocol};
use changefeed_model::{Column, ColumnType, RowBatch, RowBatchBuilder, TableDef, Value};
use jiff::tz::TimeZone;

use super::declaration::{LONG_TEXT, is_binary};
use super::sent::Sent;
use super::value::{self, Misfit, Spelling};
use crate::debezium::typed::{is_untyped, spelling_of};
use crate::format::labels;
use crate::format::names::sanitized;

pub fn rows(protocol: &Protocol, batch: &RowBatch, declared: &Arc<TableDef>) -> Result<RowBatch, String> {
    if Arc::ptr_eq(batch.table(), declared) {
        return Ok(batch.clone());
    }
    let has_avro_names = matches!(protocol, Protocol::Avro(_)) || protocol.connect().is_some();
    let sources = sources(batch.table(), declared, has_avro_names)?;
    let mut out = RowBatchBuilder::derive(batch, 0, declared.clone(), batch.op());
    out.reserve(batch.len());
    for image in batch.rows().flat_map(|row| row.before().into_iter().chain(row.after())) {
        for (column, source) in declared.columns.iter().zip(&sources) {
            match *source {
                None => out.push(Value::Absent),
                Some(at) => convert(&mut out, protocol, &batch.table().columns[at], column, image.get(at))
                    .map_err(|misfit| misfit.explain(&declared.name, column))?,
            }
        }
    }
    Ok(out.finish())
}

/// For each declared column, the inferred one that has its values.
fn sources(inferred: &TableDef, declared: &TableDef, has_avro_names: bool) -> Result<Vec<Option<usize>>, String> {
    let (mut sources, mut next) = (vec![None; declared.columns.len()], 0);
    for (at, Column { name, .. }) in inferred.columns.iter().enumerate() {
        let only = |is_meant: &dyn Fn(&str) -> bool| {
            let mut found = (0..declared.columns.len()).filter(|&at| is_meant(&declared.columns[at].name));
            found.next().filter(|_| found.next().is_none())
        };
        // Java counts a character beyond 16 bits as two.
        let in_java = |own: &str| sanitized(&own.replace(|c: char| c.len_utf16() == 2, "__"));
        let position = (declared.columns.get(next).filter(|column| column.name == *name).map(|_| next))
            .or_else(|| only(&|own| own == name))
            .or_else(|| only(&|own| own.to_lowercase() == name.to_lowercase()))
            .or_else(|| only(&|own| has_avro_names && (sanitized(own) == *name || in_java(own) == *name)));
        match position {
            Some(position) if sources[position].replace(at).is_none() => next = position + 1,
            _ => {
                let table = declared.name.to_string();
                return Err(format!("the message has the column {name:.64?}, which {table:.130?} does not have here"));
            }
        }
    }
    Ok(sources)
}

/// Whether the writer may have put bytes in that column's strings. Other text is never decoded, whatever it looks like.
fn may_be_bytes(protocol: &Protocol, column: &Column) -> bool {
    let declares_as_strings = match protocol.connect() {
        Some(connect) => connect.binary_handling != BinaryHandling::Bytes,
        None => matches!(protocol, Protocol::Debezium(_)),
    };
    is_untyped(column) || (declares_as_strings && column.kind == LONG_TEXT)
}

fn is_time_or_float(kind: &ColumnType) -> bool {
    use ColumnType::{Date, DateTime, Double, Float, Time, Timestamp};
    matches!(kind, Date | Time { .. } | DateTime { .. } | Timestamp { .. } | Float { .. } | Double { .. })
}

fn convert(
    out: &mut RowBatchBuilder,
    protocol: &Protocol,
    from: &Column,
    to: &Column,
    value: Value<'_>,
) -> Result<(), Misfit> {
    let is_same = from.kind == to.kind && from.unsigned == to.unsigned;
    let sent = match (value, &from.kind) {
        (Value::Null, _) => Sent::Null,
        _ if is_same || value == Value::Absent => {
            out.push(value);
            return Ok(());
        }
        // Every protocol declares these, so the definition cannot be the writer's.
        (Value::Text(_), _) if !is_untyped(from) && is_time_or_float(&to.kind) => return Err(Misfit::Foreign),
        (Value::Text(_), _) if is_binary(&to.kind) && !may_be_bytes(protocol, from) => return Err(Misfit::Foreign),
        (Value::Text(text), _) => Sent::Text(text.into()),
        (Value::Json(json), _) if is_untyped(from) => Sent::Nested(json),
        // MariaDB keeps JSON as text.
        (Value::Json(json), _) if matches!(to.kind, ColumnType::Text { .. }) => Sent::Text(json.into()),
        (Value::Enum(position), ColumnType::Enum { labels }) => {
            Sent::Text(labels::of_enum(labels, position).ok_or(Misfit::Foreign)?.into())
        }
        (Value::Set(bits), ColumnType::Set { labels }) => {
            Sent::Text(Vec::from_iter(labels::of_set(labels, bits).ok_or(Misfit::Foreign)?).join(",").into())
        }
        _ => Sent::Typed(value),
    };
    let spelling = match (&to.kind, protocol) {
        (ColumnType::Enum { .. } | ColumnType::Set { .. }, _) => Spelling::Labels,
        (_, Protocol::Debezium(settings) | Protocol::DebeziumAvro(settings, _)) => {
            spelling_of(settings, to, is_untyped(from))
        }
        _ => Spelling::Plain,
    };
    // Only Debezium leaves a TIMESTAMP as text, and that names its zone.
    value::push(out, to, spelling, &sent, &TimeZone::UTC)
}
