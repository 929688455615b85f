//! The reader gives what the JSON decoder gives, in both dialects, and refuses the rest.

use std::sync::Arc;

use changefeed_codecs::{DecodeError, Need};
use changefeed_crds::manifest::parse_feed;
use changefeed_crds::settings::{BigintUnsignedHandling, DebeziumSettings, DecimalHandling, Protocol, Settings};
use changefeed_model::{
    BeginEvent, BinlogOrigin, Column, ColumnType, Ddl, DdlKind, DdlStatement, IntSize, Origin, RowOp, TableDef,
    Transaction, TransactionId, Value, Vector,
};
use serde_json::{Value as Json, json};

use super::feed::{Feed, extended, usual};
use crate::support::*;

const ELEMENTS: [[u8; 4]; 20] = [5.61_f32.to_le_bytes(); 20];

/// A table with a key and every type, a row of values, and a row of NULL.
fn every_type() -> (Arc<TableDef>, [Vec<Value<'static>>; 2]) {
    let other = |name: &str| ColumnType::Other { name: name.into() };
    let cells = [
        (ColumnType::Decimal { precision: 9, scale: 3 }, Value::Decimal("-0.050")),
        (int(IntSize::Tiny), Value::Int(-128)),
        (BIGINT, Value::UInt(u64::MAX)),
        (ColumnType::Float { digits: None }, Value::Float(5.61)),
        (ColumnType::Float { digits: Some((7, 2)) }, Value::Float(5.61)),
        (ColumnType::Double { digits: None }, Value::Double(-1e-7)),
        (ColumnType::Bit { length: 1 }, Value::UInt(1)),
        (ColumnType::Bit { length: 9 }, Value::UInt(258)),
        (ColumnType::Year, Value::UInt(2155)),
        (ColumnType::Date, Value::Date(date(18, 2, 28))),
        (ColumnType::Time { fsp: 3 }, Value::Time(3_600_001_000)),
        (ColumnType::DateTime { fsp: 3 }, noonish(date(1969, 12, 31), 1000)),
        (ColumnType::DateTime { fsp: 6 }, noonish(date(2200, 12, 31), 10)),
        (ColumnType::Timestamp { fsp: 2 }, Value::Timestamp(1_500_000)),
        (VARCHAR, Value::Text("\0\"\\🙂")),
        (ColumnType::VarBinary { length: 9 }, Value::Bytes(&[255, 0])),
        (ColumnType::Enum { labels: labels(&["a", "é"]) }, Value::Enum(2)),
        (ColumnType::Set { labels: labels(&["x", "y", "z"]) }, Value::Set(5)),
        (ColumnType::Json, Value::Json(r#"{"a": [1, "\""]}"#)),
        (other("polygon"), Value::Geometry { srid: 4326, wkb: &[1, 2] }),
        (other("geometry"), Value::Geometry { srid: 0, wkb: &[3] }),
        (other("vector"), Value::Vector(Vector(&ELEMENTS))),
    ];
    let columns = cells.iter().enumerate().map(|(at, (kind, _))| Column {
        unsigned: *kind == BIGINT,
        nullable: at > 0,
        ..Column::new(format!("c{at}"), kind.clone())
    });
    let table = table(columns.collect(), vec![unique("PRIMARY", &[0])]);
    let values = cells.map(|(_, value)| value).to_vec();
    let mut nulls = vec![Value::Null; values.len()];
    nulls[0] = values[0];
    (table, [values, nulls])
}

/// One transaction with every kind of message, decoded.
fn story(mut feed: Feed) -> Vec<Json> {
    let begin = Some(BeginEvent { offset: 4, micros: 0, gtid_separator: None });
    let at =
        BinlogOrigin { server_id: 1, file: "b.1".into(), offset: 9, gtid: None, thread: None, micros: 5000, begin };
    let (origin, (table, [values, nulls])) = (Origin::Binlog(at), every_type());
    let id = TransactionId { series: "b.1".into(), number: 4, server: "s".into() };

    feed.encoder.heartbeat(NOW, &mut feed.out);
    feed.encoder.begin(&id, &Transaction { begin, ..TRANSACTION }, NOW, &mut feed.out);
    let update = [&values[..], &nulls].concat();
    for (op, values) in
        [(RowOp::Read, &values), (RowOp::Insert, &values), (RowOp::Update, &update), (RowOp::Delete, &nulls)]
    {
        feed.rows(&batch_from(origin.clone(), &table, op, values)).unwrap();
    }
    for kind in [DdlKind::TruncateTable, DdlKind::AddColumn] {
        let statement =
            DdlStatement { origin: origin.clone(), database: String::new(), sql: "sql".into(), session: None };
        let ddl = Ddl::new(kind, table.name.clone(), "sql".into());
        feed.ddl(&Ddl { table: Some(table.clone()), statement: Some(statement.into()), ..ddl });
    }
    feed.encoder.commit(&TRANSACTION, NOW, &mut feed.out);
    feed.watermark();
    // The text too, which keeps the order of columns and the spelling of numbers.
    feed.decoded().iter().map(|event| json!([json!(event)["type"], serde_json::to_string(event).unwrap()])).collect()
}

fn kinds(story: &[Json]) -> String {
    story.iter().map(|event| event[0].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn ticdcs_dialect_reads_as_its_json_does() {
    for (decimal_handling, bigint_unsigned_handling, output_old_value) in [
        (DecimalHandling::Precise, BigintUnsignedHandling::Wrap, true),
        (DecimalHandling::String, BigintUnsignedHandling::String, false),
        (DecimalHandling::Double, BigintUnsignedHandling::Precise, true),
    ] {
        let settings = DebeziumSettings { decimal_handling, bigint_unsigned_handling, output_old_value, ..extended() };
        let avro = story(Feed::avro(&settings, true));
        assert_eq!(avro, story(Feed::new(Protocol::Debezium(settings))));
        assert_eq!(kinds(&avro), "row row row row ddl ddl watermark");
    }
}

#[test]
fn the_dialect_connect_reads_as_its_json_does() {
    let flatten =
        json!([{"extract-new-record-state": {"add-fields": "op", "delete-tombstone-handling-mode": "tombstone"}}]);
    let enveloped = "heartbeat transaction row row row row truncate ddl transaction";
    for (time, transforms, expected) in [
        ("adaptive_time_microseconds", json!([]), enveloped),
        ("connect", json!([]), enveloped),
        ("structured", json!([]), enveloped),
        ("nanoseconds", flatten, "heartbeat transaction flattened flattened flattened flattened ddl transaction"),
    ] {
        let debezium = json!({
            "dialect": "connect", "topic-prefix": "my-shop", "include-schema-changes": true, "skipped-operations": "none",
            "provide-transaction-metadata": true, "heartbeat-interval-ms": 1000, "time-precision-mode": time,
            "bigint-unsigned-handling-mode": "precise", "schema-name-adjustment-mode": "none", "transforms": transforms,
        });
        let sinks =
            [json!({"protocol": "debezium-avro", "schema-registry": "http://r"}), json!({"protocol": "debezium"})];
        let [avro, json] = sinks.map(|mut sink| {
            (sink["uri"], sink["debezium"]) = (json!("kafka://k"), debezium.clone());
            let feed = json!({
                "apiVersion": "changefeed.dev/v1alpha1", "kind": "Changefeed", "metadata": {"name": "f"},
                "spec": {"source": {"uri": "mysql://db", "secret": "s", "mode": "follow"}, "sink": sink},
            });
            story(Feed::new(Settings::resolve(&parse_feed(&feed).unwrap()).unwrap().protocol))
        });
        assert_eq!(avro, json, "{time}");
        assert_eq!(kinds(&avro), expected);
    }
}

#[test]
fn what_is_not_such_a_message_is_refused() {
    let mut feed = Feed::inserting(&usual(), &keyed(Column::new("c", INT)), &[Value::Int(1), Value::Null]).unwrap();
    let message = feed.out.iter().next().unwrap();
    let [key, value] = [message.key(), message.value()].map(|part| part.unwrap().to_vec());
    for end in 1..value.len() {
        assert!(matches!(feed.decode(Some(&key), Some(&value[..end])), Err(DecodeError::Malformed(_))), "{end}");
    }
    assert_eq!(feed.decode(Some(&key), None), Ok(vec![]));
    assert_eq!(feed.decode(Some(&[0, 0, 0, 1, 0]), Some(&value)), Err(DecodeError::Needs(Need::Schema(256))));

    let record = |kind: Json| json!({"type": "record", "name": "r", "fields": [{"name": "op", "type": kind}]});
    for (framed, why) in [
        (br#"{"op":"c"}"#.to_vec(), "does not start with a zero"),
        ([&value[..], &[0]].concat(), "goes on after its end"),
        (feed.foreign(json!("long"), &[2]), "not a record"),
        (feed.foreign(record(json!("double")), &f64::NAN.to_le_bytes()), "a number that the protocol lacks"),
        (feed.foreign(record(json!("string")), b"\x02x"), "unknown operation"),
        (feed.foreign(record(json!(["null", "r"])), &[2, 2, 0]), "op is not a string"),
        (feed.foreign(record(json!(["null", "r"])), &[2; 100_000]), "nested too deeply"),
    ] {
        let error = feed.decode(Some(&key), Some(&framed)).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}
