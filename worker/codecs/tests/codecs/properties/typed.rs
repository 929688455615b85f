//! Compares the typed rows that a topic reads back as with the case that it was written from.

use std::sync::Arc;

use changefeed_codecs::{DecodedOp, message_format};
use changefeed_crds::settings::{
    BigintUnsignedHandling, CodecSettings, DebeziumSettings, DecimalHandling, LargeMessages, Protocol, TimePrecision,
};
use changefeed_model::{Column, ColumnType, Date, DateTime, ReadRows, Reading, RowBatch, RowOp, Value};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;

use super::case::{Case, Change};
use super::cells::Cell;
use super::round_trip::{Tells, key_of, split};
use super::topic::{TRANSACTION, Topic};
use super::variants;

/// Replaces what the protocol's documents say that it does not carry exactly.
pub fn carried(protocol: &Protocol, mut case: Case) -> Case {
    let debezium = match protocol {
        Protocol::Debezium(settings) | Protocol::DebeziumAvro(settings, _) => Some(settings),
        _ => None,
    };
    if debezium.is_some_and(|settings| !settings.output_old_value) {
        case.ensure_key();
    }
    let has_parts = protocol.connect().is_some_and(|connect| connect.time_precision == TimePrecision::Structured);
    let loses_dates = debezium.is_some() && !has_parts;
    let rounds = debezium.is_some_and(|settings| settings.decimal_handling == DecimalHandling::Double);
    let real = |date: Date| match jiff::civil::Date::new(date.year as i16, date.month as i8, date.day as i8) {
        Ok(_) => date,
        Err(_) => Date { year: 1, month: 2, day: 3 },
    };
    let zone = &case.codec.time_zone;
    for cell in case.changes.iter_mut().flat_map(|change| change.old.iter_mut().chain(&mut change.new)).flatten() {
        match cell {
            Cell::Plain(Value::Date(date) | Value::DateTime(DateTime { date, .. })) if loses_dates => {
                *date = real(*date)
            }
            Cell::Plain(Value::Timestamp(micros)) if (*micros == 0 && loses_dates) || is_repeated(*micros, zone) => {
                *micros = 1_000_000;
            }
            Cell::Decimal(text) if rounds => *text = with_digits(text, 15),
            _ => {}
        }
    }
    case
}

fn is_repeated(micros: i64, zone: &TimeZone) -> bool {
    zone.to_ambiguous_timestamp(zone.to_datetime(Timestamp::from_microsecond(micros).unwrap())).is_ambiguous()
}

/// Zeros stand for the digits after the first few that count.
fn with_digits(decimal: &str, most: usize) -> String {
    let mut seen = 0;
    let cut = |c: char| {
        seen += usize::from(c.is_ascii_digit() && (c != '0' || seen > 0));
        if c.is_ascii_digit() && seen > most { '0' } else { c }
    };
    decimal.chars().map(cut).collect()
}

fn read_all(protocol: &Protocol, codec: &CodecSettings, topic: &Topic) -> Result<Vec<Reading>, TestCaseError> {
    let (mut reader, mut readings) = (message_format(protocol, codec).reader(), Vec::new());
    for record in &topic.records {
        readings.extend(topic.read_typed(&mut *reader, record)?);
    }
    readings.retain(|reading| !matches!(reading, Reading::Definition { .. }));
    Ok(readings)
}

/// As text, which tells 0 from -0.
fn values(batch: &RowBatch) -> Vec<String> {
    let images = batch.rows().flat_map(|row| row.before().into_iter().chain(row.after()));
    images.flat_map(|image| image.values()).map(|value| format!("{value:?}")).collect()
}

pub fn check(protocol: &Protocol, case: &Case, topic: &Topic) -> TestCaseResult {
    let (tells, mut readings) = (Tells::of(protocol), read_all(protocol, &case.codec, topic)?.into_iter());
    for change in case.changes.iter().flat_map(|change| split(case, change)) {
        match readings.next() {
            Some(Reading::Rows(rows)) => check_rows(protocol, case, &change, &rows)?,
            other => prop_assert!(false, "{other:?} came for a row"),
        }
    }
    if tells.ddl {
        let Some(Reading::Ddl { ddl, .. }) = readings.next() else { return Err(TestCaseError::fail("no DDL came")) };
        prop_assert_eq!((&ddl.name, &ddl.sql), (&case.table.name, &case.sql));
    }
    if tells.watermark {
        let is_watermark = matches!(readings.next(), Some(Reading::Watermark(ts)) if ts == TRANSACTION.commit_ts);
        prop_assert!(is_watermark);
    }
    prop_assert_eq!(readings.count(), 0);
    Ok(())
}

fn check_rows(protocol: &Protocol, case: &Case, change: &Change, rows: &ReadRows) -> TestCaseResult {
    let (tells, table, key) = (Tells::of(protocol), &case.table, key_of(case));
    let op = match change.op {
        RowOp::Read if tells.read != DecodedOp::Read => RowOp::Insert,
        RowOp::Update if !tells.old_image => RowOp::Insert,
        op => op,
    };
    let is_key_only = case.codec.large_messages == LargeMessages::HandleKeyOnly && !key.is_empty();
    prop_assert_eq!((rows.batch.op(), rows.is_key_only), (op, is_key_only));
    prop_assert_eq!(rows.commit_ts, tells.commit_ts.unwrap_or(rows.commit_ts));
    prop_assert_eq!(rows.has_tso, rows.commit_ts == TRANSACTION.commit_ts);
    let inferred = rows.batch.table();
    prop_assert_eq!(&inferred.name.table, &(tells.table_name)(&table.name.table));
    let has_key = tells.unique_key || is_key_only || table.primary_key().is_some();
    prop_assert_eq!(inferred.handle_key(), if has_key { key } else { &[] }, "the key's columns come first");

    let is_whole = !is_key_only && (op != RowOp::Delete || tells.whole_deleted_row);
    let images = change.old.iter().filter(|_| op != RowOp::Insert).chain(&change.new);
    let sent = |(at, cell): (usize, &'_ Cell)| -> String {
        format!("{:?}", if is_whole || key.contains(&at) { cell.value() } else { Value::Absent })
    };
    let expected: Vec<_> = images.flat_map(|image| image.iter().enumerate()).map(sent).collect();
    let conformed = message_format(protocol, &case.codec).conform(&rows.batch, table).map_err(TestCaseError::fail)?;
    prop_assert!(Arc::ptr_eq(conformed.table(), table));
    prop_assert_eq!(values(&conformed), expected);

    if is_whole && is_self_describing(protocol) {
        let latest = change.new.as_ref().or(change.old.as_ref()).unwrap();
        for (column, cell) in table.columns.iter().zip(latest) {
            let at = inferred.columns.iter().position(|it| it.name == (tells.column_name)(&column.name)).unwrap();
            let value = rows.batch.row(0).latest().get(at);
            let is_same = means_the_same(column, cell.value(), &inferred.columns[at], value);
            prop_assert!(is_same, "{cell:?} of {column:?} is {value:?} of {:?}", inferred.columns[at]);
        }
    }
    passes_on(&rows.batch)
}

/// Without these, TiCDC's `debezium` has values whose meaning only DDL tells.
fn is_self_describing(protocol: &Protocol) -> bool {
    match protocol {
        Protocol::Debezium(it) => it.connect.is_some() || (it.enable_tidb_extension && !it.disable_schema),
        _ => true,
    }
}

/// Whether MySQL, given the one value for that column, stores the other.
fn means_the_same(column: &Column, original: Value<'_>, inferred: &Column, value: Value<'_>) -> bool {
    let trimmed = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    let labels = |column: &Column, value| match (&column.kind, value) {
        (ColumnType::Enum { .. }, Value::Enum(0)) => Some(String::new()),
        (ColumnType::Enum { labels }, Value::Enum(at)) => Some(labels[usize::from(at) - 1].clone()),
        (ColumnType::Set { labels }, Value::Set(bits)) => {
            Some(Vec::from_iter((0..64).filter(|at| bits >> at & 1 == 1).map(|at| &*labels[at])).join(","))
        }
        (_, Value::Text(text)) => Some(text.to_owned()),
        _ => None,
    };
    match (original, value) {
        (Value::Enum(_) | Value::Set(_), Value::UInt(number)) => original.to_string() == number.to_string(),
        (Value::Enum(_) | Value::Set(_), _) => labels(column, original) == labels(inferred, value),
        (Value::UInt(number), Value::Int(_) | Value::Decimal(_)) => number.to_string() == value.to_string(),
        (Value::Decimal(original), Value::Decimal(text) | Value::Text(text)) => trimmed(original) == trimmed(text),
        (Value::Decimal(original), Value::Double(number)) => trimmed(original) == number.to_string(),
        (Value::Float(original), Value::Double(number)) => number.to_string().parse() == Ok(original),
        (Value::Geometry { srid, wkb }, Value::Bytes(bytes)) => [&srid.to_le_bytes(), wkb].concat() == bytes,
        _ => format!("{original:?}") == format!("{value:?}"),
    }
}

/// One of each protocol, in modes that carry every value.
fn exact_protocols() -> [Protocol; 6] {
    let exact = |mut settings: DebeziumSettings| {
        settings.connect.iter_mut().for_each(|connect| connect.time_precision = TimePrecision::Structured);
        let bigint_unsigned_handling = BigintUnsignedHandling::Precise;
        DebeziumSettings { decimal_handling: DecimalHandling::Precise, bigint_unsigned_handling, ..settings }
    };
    let (Some(Protocol::Debezium(json)), Some(Protocol::DebeziumAvro(binary, avro))) =
        (variants::debezium().pop(), variants::debezium_avro().pop())
    else {
        unreachable!("each list ends with the dialect connect");
    };
    let [canal, open, simple, plain_avro] =
        [variants::canal_json, variants::open_protocol, variants::simple, variants::avro].map(|all| all().remove(0));
    [canal, open, simple, plain_avro, Protocol::Debezium(exact(json)), Protocol::DebeziumAvro(exact(binary), avro)]
}

/// An inferred table is one that an encoder takes, and its rows come back from that as they were. The table's random
/// name and the operation choose the encoder.
fn passes_on(batch: &RowBatch) -> TestCaseResult {
    let protocols = exact_protocols();
    let protocol = &protocols[(batch.table().name.table.len() + batch.op() as usize) % protocols.len()];
    let codec = CodecSettings { splits_key_changes: protocol.connect().is_some(), ..CodecSettings::default() };
    let (format, mut again) = (message_format(protocol, &codec), Vec::new());
    for reading in read_all(protocol, &codec, &Topic::of_batch(protocol, &codec, batch)?)? {
        let Reading::Rows(rows) = reading else { return Err(TestCaseError::fail(format!("{reading:?}"))) };
        let conformed = format.conform(&rows.batch, batch.table());
        again.extend(values(&conformed.map_err(|why| TestCaseError::fail(format!("{why}, from {protocol:?}")))?));
    }
    prop_assert_eq!(again, values(batch), "from {:?}", protocol);
    Ok(())
}
