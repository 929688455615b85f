//! What only Debezium's messages have.

use changefeed_codecs::message_format;
use changefeed_crds::settings::{
    BinaryHandling, CodecSettings, ConnectSettings, DebeziumSettings, Protocol, TimePrecision,
};
use changefeed_model::{Column, ColumnType, DdlKind, LobSize, Reading, RowOp, Tso, Unread, Value};
use serde_json::json;

use super::{Reader, connect, shown};
use crate::support::feed::{Feed, KEYED, UPDATE, orders};
use crate::support::{VARCHAR, date, keyed, noonish, only, table};

fn envelope(op: &str, more_source: &str, after: &str) -> String {
    format!(r#"{{"op":"{op}","after":{after},"source":{{"db":"s","table":"t`","ts_ms":9{more_source}}}}}"#)
}

#[test]
fn timestamps_are_the_writers_own_or_fall_back() {
    let mut reader = Reader::of(&Protocol::Debezium(DebeziumSettings::default()));
    for (source, expected) in [
        (r#","commit_ts":20,"start_ts":10"#, (Tso(20), Tso(10), true)),
        (r#","commit_ts":20,"start_ts":-1"#, (Tso(20), Tso(20), true)),
        (r#","commit_ts":20,"start_ts":"10""#, (Tso(20), Tso(20), true)),
        ("", (Tso::from_millis(9), Tso::from_millis(9), false)),
    ] {
        let rows = reader.rows("", &envelope("c", source, r#"{"a":1}"#));
        assert_eq!((rows.commit_ts, rows.start_ts, rows.has_tso), expected, "{source}");
    }
}

#[test]
fn an_update_without_its_old_row_is_an_insert_only_where_a_key_says_what_it_replaces() {
    let protocol = Protocol::Debezium(DebeziumSettings { output_old_value: false, ..DebeziumSettings::default() });
    let [keyed, keyless] =
        [KEYED, None].map(|key| Feed::of(protocol.clone()).row(&orders(key), RowOp::Update, &UPDATE));
    let [key, no_key] = [&keyed, &keyless].map(|sent| str::from_utf8(sent.key.as_ref().unwrap()).unwrap());
    let mut reader = Reader::of(&protocol);
    let batch = reader.rows(key, keyed.text()).batch;
    assert_eq!((batch.op(), &*shown(&batch)), (RowOp::Insert, "id=1 note=NULL total=5"));
    assert!(reader.refusal(no_key, keyless.text()).contains("neither its old row nor a key"));
}

#[test]
fn what_is_no_row_is_told_apart() {
    let mut reader = Reader::of(&connect(ConnectSettings::default()));
    let transaction = r#"{"status":"END","id":"1","event_count":1,"data_collections":[],"ts_ms":1}"#;
    for (key, value) in [(r#"{"id":1}"#, ""), (r#"{"serverName":"s"}"#, r#"{"ts_ms":1}"#), ("", transaction)] {
        assert!(reader.read(key, value).unwrap().is_empty(), "{value}");
    }
    let Reading::Ddl { ddl, commit_ts, millis } = only(reader.read("", &envelope("t", "", "null")).unwrap()) else {
        panic!("a truncate is DDL");
    };
    assert_eq!((ddl.kind, &*ddl.sql), (DdlKind::TruncateTable, "TRUNCATE TABLE `s`.`t```"));
    assert_eq!((commit_ts, millis), (None, Some(9)));
    for op in ["m", "x"] {
        assert_eq!(reader.read("", &envelope(op, "", "null")).unwrap_err(), Unread::UnknownOp(op.into()));
    }
    assert!(reader.refusal("", r#"{"id":1}"#).contains("flattened cannot be read"));
}

#[test]
fn without_a_schema_a_number_keeps_its_digits_and_a_key_with_null_is_none() {
    let mut reader = Reader::of(&connect(ConnectSettings::default()));
    let row = r#"{"a":0.1,"b":1234567890.1234567891,"c":18446744073709551615,"d":null}"#;
    let batch = reader.rows(r#"{"d":null}"#, &envelope("c", "", row)).batch;
    assert_eq!(shown(&batch), format!("a=0.1 b=1234567890.1234567891{} c={} d=NULL", "0".repeat(20), u64::MAX));
    assert!(batch.table().handle_key().is_empty());
}

#[test]
fn every_mode_of_time_and_binary_reads_back_with_and_without_a_schema() {
    use TimePrecision::*;
    let kinds = [
        (ColumnType::Date, Value::Date(date(1969, 7, 20))),
        (ColumnType::Time { fsp: 3 }, Value::Time(45_296_789_000)),
        (ColumnType::DateTime { fsp: 3 }, noonish(date(1969, 7, 20), 120_000)),
        (ColumnType::DateTime { fsp: 6 }, noonish(date(2024, 2, 29), 123_000)),
        (ColumnType::Timestamp { fsp: 2 }, Value::Timestamp(1_700_000_000_250_000)),
        (ColumnType::VarBinary { length: 9 }, Value::Bytes(b"\xfb\xff")),
        (ColumnType::Decimal { precision: 9, scale: 2 }, Value::Decimal("-12.50")),
    ];
    let columns = kinds.iter().enumerate().map(|(at, (kind, _))| Column::new(format!("c{at}"), kind.clone()));
    let (table, values) = (table(columns.collect(), Vec::new()), kinds.map(|(_, value)| value));
    let binaries = [BinaryHandling::Bytes, BinaryHandling::Base64, BinaryHandling::Base64UrlSafe, BinaryHandling::Hex];
    let times = [AdaptiveTimeMicroseconds, Connect, Isostring, Microseconds, Nanoseconds, Structured];
    for (time_precision, binary_handling) in times.into_iter().zip(binaries.into_iter().cycle()) {
        for disable_schema in [false, true] {
            let modes = ConnectSettings { time_precision, binary_handling, ..ConnectSettings::default() };
            let Protocol::Debezium(settings) = connect(modes) else { unreachable!() };
            let protocol = Protocol::Debezium(DebeziumSettings { disable_schema, ..settings });
            let sent = Feed::of(protocol.clone()).row(&table, RowOp::Insert, &values);
            let batch = Reader::of(&protocol).rows("", sent.text()).batch;
            let batch = message_format(&protocol, &CodecSettings::default()).conform(&batch, &table).unwrap();
            assert_eq!(Vec::from_iter(batch.row(0).latest().values()), values, "{}", sent.text());
        }
    }
}

#[test]
fn without_a_schema_no_number_is_taken_for_a_double_that_has_other_digits() {
    let protocol = connect(ConnectSettings::default());
    let declared = table(vec![Column::new("c", ColumnType::Decimal { precision: 40, scale: 17 })], Vec::new());
    for (old, new, expected) in [
        ("0.1", "0.10000000000000001", "c=0.10000000000000000 | c=0.10000000000000001"),
        ("9007199254740993", "1.5", "c=9007199254740993.00000000000000000 | c=1.50000000000000000"),
    ] {
        let update = envelope("u", "", &format!(r#"{{"c":{new}}},"before":{{"c":{old}}}"#));
        let batch = Reader::of(&protocol).rows("", &update).batch;
        let batch = message_format(&protocol, &CodecSettings::default()).conform(&batch, &declared).unwrap();
        assert_eq!(shown(&batch), expected);
    }
}

#[test]
fn a_float_that_was_declared_with_a_doubles_bits_is_a_double() {
    let mut reader = Reader::of(&connect(ConnectSettings::default()));
    for (bits, expected) in [("53", Value::Double(0.123_456_789_012)), ("4", Value::Float(0.123_456_79))] {
        let parameters = json!({"__debezium.source.column.type": "FLOAT", "__debezium.source.column.length": bits});
        let after = json!({"field": "after", "fields": [{"field": "c", "type": "double", "parameters": parameters}]});
        let payload = envelope("c", "", r#"{"c":0.123456789012}"#);
        let rows = reader.rows("", &format!(r#"{{"schema":{{"fields":[{after}]}},"payload":{payload}}}"#));
        assert_eq!(rows.batch.row(0).latest().get(0), expected);
    }
}

#[test]
fn the_placeholder_of_a_value_that_was_not_logged_is_no_value_unless_we_sent_it() {
    const PLACEHOLDER: &str = "__debezium_unavailable_value";
    let blob = ColumnType::Blob { size: LobSize::Regular };
    let table = table(vec![Column::new("t", VARCHAR), Column::new("b", blob)], Vec::new());
    let values = [Value::Text(PLACEHOLDER), Value::Bytes(PLACEHOLDER.as_bytes())];
    for binary_handling in [BinaryHandling::Bytes, BinaryHandling::Base64UrlSafe, BinaryHandling::Hex] {
        let protocol = connect(ConnectSettings { binary_handling, ..ConnectSettings::default() });
        let ours = Feed::of(protocol.clone()).row(&table, RowOp::Insert, &values);
        let debeziums = ours.text().replace(".changefeed", ".Final");
        for (message, expected) in [(ours.text(), values), (&debeziums, [Value::Absent; 2])] {
            let batch = Reader::of(&protocol).rows("", message).batch;
            let batch = message_format(&protocol, &CodecSettings::default()).conform(&batch, &table).unwrap();
            assert_eq!(Vec::from_iter(batch.row(0).latest().values()), expected, "{message}");
        }
    }
}

#[test]
fn a_string_is_decoded_as_bytes_only_where_the_writer_may_have_meant_that() {
    let bytes = keyed(Column::new("c", ColumnType::VarBinary { length: 9 }));
    let ticdc =
        |enable_tidb_extension| Protocol::Debezium(DebeziumSettings { enable_tidb_extension, ..Default::default() });
    for (protocol, is_decoded) in [(ticdc(false), true), (ticdc(true), false), (connect(Default::default()), false)] {
        let values = [Value::Int(1), Value::Text("YQ==")];
        let sent = Feed::of(protocol.clone()).row(&keyed(Column::new("c", VARCHAR)), RowOp::Insert, &values);
        let batch = Reader::of(&protocol).rows("", sent.text()).batch;
        let conformed = message_format(&protocol, &CodecSettings::default()).conform(&batch, &bytes);
        assert_eq!(conformed.ok().map(|batch| shown(&batch)).as_deref(), is_decoded.then_some("id=1 c=0x61"));
    }
}
