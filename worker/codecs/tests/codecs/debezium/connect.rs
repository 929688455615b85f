//! The dialect `connect`, where it goes beyond Debezium or departs from it. The rest is compared with the real one.

use std::sync::Arc;

use changefeed_codecs::{DecodeError, Decoded, Decoder};
use changefeed_crds::manifest::parse_feed;
use changefeed_crds::settings::{CodecSettings, Protocol, Settings};
use changefeed_model::{
    BeginEvent, BinlogOrigin, Column, ColumnType, Ddl, DdlKind, DdlStatement, Encoder, IntSize, Messages, Origin,
    Reason, Result, RowBatch, RowOp, TableDef, Transaction, TransactionId, Value,
};
use proptest::prelude::*;
use serde_json::{Value as Json, json};

use crate::support::{
    BIGINT, INT, NOW, TRANSACTION, VARCHAR, batch_from, between, date, keyed, noonish, only, required, sent, unsigned,
    with_default,
};

const BEGIN: BeginEvent = BeginEvent { offset: 4, micros: 0, gtid_separator: None };

fn encoder(protocol: &Protocol) -> Box<dyn Encoder> {
    changefeed_codecs::encoder(protocol, &CodecSettings::default(), &[])
}

fn decode(protocol: &Protocol, key: Option<&[u8]>, value: &[u8]) -> Result<Vec<Decoded>, DecodeError> {
    Decoder::new(protocol, &CodecSettings::default()).decode(key, Some(value))
}

pub fn protocol(mut debezium: Json) -> Protocol {
    debezium["dialect"] = json!("connect");
    let feed = json!({
        "apiVersion": "changefeed.dev/v1alpha1", "kind": "Changefeed", "metadata": {"name": "f"},
        "spec": {
            "source": {"uri": "mysql://db", "secret": "s", "mode": "follow"},
            "sink": {"uri": "kafka://k/t", "protocol": "debezium", "checkpoint-topic": "saved", "debezium": debezium},
        },
    });
    Settings::resolve(&parse_feed(&feed).unwrap()).unwrap().protocol
}

fn origin() -> Origin {
    let file = "b.1".into();
    Origin::Binlog(BinlogOrigin {
        server_id: 1,
        file,
        offset: 9,
        gtid: None,
        thread: None,
        micros: 0,
        begin: Some(BEGIN),
    })
}

fn batch(table: &Arc<TableDef>, op: RowOp, values: &[Value]) -> RowBatch {
    batch_from(origin(), table, op, values)
}

fn add(encoder: &mut dyn Encoder, batch: &RowBatch, out: &mut Messages) -> Result<()> {
    encoder.rows(&TRANSACTION, batch)?.encode(&TRANSACTION, batch, 0..batch.len(), NOW, out)
}

/// The text of one row's value, and the warnings.
fn one(debezium: Json, table: &Arc<TableDef>, values: &[Value]) -> Result<(String, Vec<String>)> {
    let (mut encoder, mut out) = (encoder(&protocol(debezium)), Messages::default());
    add(&mut *encoder, &batch(table, RowOp::Insert, values), &mut out)?;
    Ok((only(sent(&out)).value, encoder.warnings()))
}

fn written(debezium: Json, column: Column, value: Value) -> Result<String> {
    let (text, _) = one(debezium, &keyed(column), &[Value::Int(1), value])?;
    Ok(between(&text, r#"{"id":1,"c":"#, r#"},"source":{"#).to_owned())
}

fn ddl(kind: DdlKind, table: &Arc<TableDef>) -> Ddl {
    let statement =
        Some(Arc::new(DdlStatement { origin: origin(), database: String::new(), sql: "sql".into(), session: None }));
    let (name, table) = (table.name.clone(), Some(table.clone()));
    Ddl { table, statement, ..Ddl::new(kind, name, "sql".into()) }
}

#[test]
fn a_statement_is_sent_as_logged_unless_it_was_restated() {
    let table = keyed(Column::new("c", INT));
    for (is_restated, sent) in [(false, "sql"), (true, "other")] {
        let (mut encoder, mut out) = (encoder(&protocol(json!({"include-schema-changes": true}))), Messages::default());
        let ddl = Ddl { sql: "other".into(), is_restated, ..ddl(DdlKind::RenameTable, &table) };
        encoder.ddl(&TRANSACTION, &ddl, NOW, &mut out).unwrap();
        let value = String::from_utf8_lossy(out.iter().next().unwrap().value().unwrap()).into_owned();
        assert_eq!(between(&value, r#""ddl":""#, "\""), sent);
    }
}

#[test]
fn without_a_prefix_all_goes_to_the_feeds_topic_and_is_read_back() {
    let settings = json!({
        "include-start-ts": true, "include-schema-changes": true, "provide-transaction-metadata": true,
        "heartbeat-interval-ms": 1000, "skipped-operations": "none",
    });
    let mut flattening = settings.clone();
    flattening["transforms"] = json!([{"extract-new-record-state": {"add-fields": "start_ts"}}]);
    for (settings, rows) in [(settings, &["row", "row", "truncate"][..]), (flattening, &["flattened", "flattened"])] {
        let (protocol, table) = (protocol(settings), keyed(Column::new("op", VARCHAR)));
        let (mut encoder, mut out) = (encoder(&protocol), Messages::default());
        let id = TransactionId { series: "b.1".into(), number: 4, server: "s".into() };
        [0, 999].into_iter().for_each(|later| encoder.heartbeat(NOW + later, &mut out));
        encoder.begin(&id, &Transaction { begin: Some(BEGIN), ..TRANSACTION }, NOW, &mut out);
        for op in [RowOp::Insert, RowOp::Delete] {
            add(&mut *encoder, &batch(&table, op, &[Value::Int(1), Value::Text("x")]), &mut out).unwrap();
        }
        for kind in [DdlKind::TruncateTable, DdlKind::AddColumn] {
            encoder.ddl(&TRANSACTION, &ddl(kind, &table), NOW, &mut out).unwrap();
        }
        encoder.commit(&TRANSACTION, NOW, &mut out);

        assert!(out.topics().is_empty());
        let row = String::from_utf8_lossy(out.iter().nth(2).unwrap().value().unwrap());
        assert!(row.contains(r#""name":"default.shop.orders.Value""#) && row.contains(r#"start_ts"}"#), "{row}");
        assert!(row.contains(&format!(r#"start_ts":{}}}"#, TRANSACTION.start_ts.0)), "{row}");
        let events = out.iter().flat_map(|m| decode(&protocol, m.key(), m.value().unwrap_or_default()).unwrap());
        let kinds: Vec<_> = events.map(|event| json!(event)["type"].take()).collect();
        assert_eq!(kinds, [&["heartbeat", "transaction"], rows, &["ddl", "transaction"]].concat());
    }
}

#[test]
fn a_batch_gives_the_same_messages_in_any_pieces() {
    let mut encoder = encoder(&protocol(json!({"provide-transaction-metadata": true})));
    let id = TransactionId { series: "b.1".into(), number: 4, server: "s".into() };
    encoder.begin(&id, &Transaction { begin: Some(BEGIN), ..TRANSACTION }, NOW, &mut Messages::default());
    let ids = [1, 2, 3, 3, 4, 5, 6, 6].map(|id| [Value::Int(id), Value::Null]);
    let batch = batch(&keyed(Column::new("c", INT)), RowOp::Update, ids.as_flattened());
    let rows = encoder.rows(&TRANSACTION, &batch).unwrap();
    let values = |cut| {
        let mut out = Messages::default();
        [0..cut, cut..4].into_iter().for_each(|piece| rows.encode(&TRANSACTION, &batch, piece, NOW, &mut out).unwrap());
        out.iter().map(|message| message.value().map(<[u8]>::to_vec)).collect::<Vec<_>>()
    };
    assert!((1..4).all(|cut| values(cut) == values(0)));
    assert!(String::from_utf8_lossy(values(3)[7].as_ref().unwrap()).contains(r#""row":3,"#));
    assert!(String::from_utf8_lossy(values(3)[7].as_ref().unwrap()).contains(r#""total_order":6,"#));
}

#[test]
fn a_truncate_that_nobody_chose_to_skip_raises_a_warning() {
    for (settings, warning) in [
        (json!({}), Some("Set sink.debezium.skipped-operations to none")),
        (json!({"skipped-operations": "t"}), None),
        (json!({"skipped-operations": "none", "transforms": [{"extract-new-record-state": {}}]}), Some("flattened")),
    ] {
        let (mut encoder, mut out) = (encoder(&protocol(settings)), Messages::default());
        encoder.ddl(&TRANSACTION, &ddl(DdlKind::TruncateTable, &keyed(Column::new("c", INT))), NOW, &mut out).unwrap();
        let warnings = encoder.warnings();
        assert_eq!((out.iter().len(), warnings.len()), (0, warning.iter().len()));
        assert!(warning.is_none_or(|text| warnings[0].contains(text) && warnings[0].contains("shop.orders")));
    }
}

#[test]
fn what_a_mode_cannot_carry_stops_the_feed_and_names_the_setting() {
    let (column, mode) = (|kind| Column::new("c", kind), |mode| json!({"time-precision-mode": mode}));
    let flag = column(ColumnType::Int { size: IntSize::Tiny, width: Some(1) });
    for (settings, column, value, key) in [
        (json!({}), unsigned(column(BIGINT)), Value::UInt(1 << 63), "bigint-unsigned-handling-mode"),
        (json!({"boolean-columns": [".*"]}), flag, Value::Int(2), "boolean-columns"),
        (mode("connect"), column(ColumnType::Time { fsp: 0 }), Value::Time(-1_000_000), "time-precision-mode"),
        (mode("isostring"), column(ColumnType::Time { fsp: 0 }), Value::Time(86_400_000_000), "time-precision-mode"),
        (
            mode("nanoseconds"),
            column(ColumnType::DateTime { fsp: 0 }),
            noonish(date(2263, 1, 1), 0),
            "time-precision-mode",
        ),
        (
            json!({"time-precision-mode": "connect", "message-key-columns": "shop.orders:c"}),
            column(ColumnType::DateTime { fsp: 6 }),
            noonish(date(2024, 1, 1), 1),
            "time-precision-mode",
        ),
    ] {
        let fault = written(settings, column, value).unwrap_err();
        assert!(fault.reason == Reason::ErrValueOutOfRange && fault.remedy().contains(key), "{fault}");
    }
}

#[test]
fn a_value_changes_only_by_choice_or_with_a_warning() {
    let defaulted = || with_default(Column::new("c", INT), "5");
    assert_eq!(written(json!({}), defaulted(), Value::Null).unwrap(), "null");
    assert_eq!(written(json!({"replace-null-with-default": true}), defaulted(), Value::Null).unwrap(), "5");

    let zero_date = required(with_default(Column::new("c", ColumnType::Date), "1970-01-02"));
    for (settings, column, value, warning) in [
        (json!({}), zero_date, Value::Date(date(0, 0, 0)), "It was sent as the column's default"),
        (
            json!({"time-precision-mode": "connect"}),
            Column::new("c", ColumnType::Time { fsp: 4 }),
            Value::Null,
            "is cut",
        ),
    ] {
        let (_, warnings) = one(settings, &keyed(column), &[Value::Int(1), value]).unwrap();
        assert!(only(warnings).contains(warning));
    }
}

#[test]
fn names_that_clash_stop_the_feed() {
    let router = json!({"regex-router": {"regex": r"p\.shop\..*", "replacement": "saved"}});
    let flatten = json!({"extract-new-record-state": {"add-fields": "op", "add-fields-prefix": ""}});
    for (settings, expected) in [
        (json!({"topic-prefix": "p", "transforms": [router]}), "which is the feed's checkpoint topic"),
        (json!({"transforms": [flatten]}), "two fields named op"),
    ] {
        let fault = one(settings, &keyed(Column::new("op", INT)), &[Value::Int(1), Value::Null]).unwrap_err();
        assert!(fault.reason == Reason::ErrInvalidSpec && fault.message.contains(expected), "{fault}");
    }
}

#[test]
fn the_smallest_floats_have_javas_digits() {
    let double = written(json!({}), Column::new("c", ColumnType::Double { digits: None }), Value::Double(5e-324));
    let float = written(json!({}), Column::new("c", ColumnType::Float { digits: None }), Value::Float(-1e-45));
    assert_eq!([double.unwrap(), float.unwrap()], ["4.9E-324", "-1.4E-45"]);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn doubles_and_text_read_back_unchanged(digits in -99_999..99_999, exponent in -25..25, text: String) {
        let number: f64 = format!("{digits}e{exponent}").parse().unwrap();
        let column = Column::new("c", ColumnType::Double { digits: None });
        let json = written(json!({}), column, Value::Double(number)).unwrap();
        prop_assert_eq!(serde_json::from_str::<f64>(&json).unwrap(), number);
        let json = written(json!({}), Column::new("c", VARCHAR), Value::Text(&text)).unwrap();
        prop_assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
    }
}
