//! What only Debezium's messages have.

use changefeed_codecs::message_format;
use changefeed_crds::settings::{
    BinaryHandling, CodecSettings, ConnectSettings, DebeziumSettings, DeleteHandling, Fact, Flatten, Protocol,
    TimePrecision,
};
use changefeed_model::{Column, ColumnType, DdlKind, Reading, RowOp, Tso, Unread, Value};

use super::{Reader, connect, shown};
use crate::support::feed::Feed;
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
    assert!(reader.refusal("", r#"{"id":1}"#).contains("source is missing"));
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
fn a_flattened_row_is_read_by_its_schemas_name_or_by_added_fields() {
    let flat = |deletes, fields: &[(&str, Fact)]| {
        let fields = fields.iter().map(|(name, fact)| ((*name).to_owned(), *fact)).collect();
        let flatten = Some(Flatten { deletes, fields, ..Flatten::default() });
        connect(ConnectSettings { flatten, key_schemas: true, ..ConnectSettings::default() })
    };
    let (protocol, table) = (flat(DeleteHandling::Tombstone, &[]), keyed(Column::new("day", ColumnType::Date)));
    let sent = Feed::of(protocol.clone()).row(&table, RowOp::Insert, &[Value::Int(1), Value::Date(date(2024, 1, 2))]);
    let (key, mut reader) = (str::from_utf8(sent.key.as_ref().unwrap()).unwrap(), Reader::of(&protocol));
    let (row, delete) = (reader.rows(key, sent.text()), reader.rows(key, ""));
    assert_eq!((shown(&row.batch), row.is_upsert), ("id=1 day=2024-01-02".to_owned(), true));
    assert_eq!((shown(&delete.batch), delete.batch.op()), ("id=1".to_owned(), RowOp::Delete));
    assert_eq!([&row.batch.table().name, &delete.batch.table().name], [&table.name; 2]);
    assert!(reader.refusal("", r#"{"id":1}"#).contains("names no table"));

    let fields = [("__db", Fact::Database), ("__table", Fact::Table)];
    let mut reader = Reader::of(&flat(DeleteHandling::RewriteWithTombstone, &fields));
    let delete = reader.rows(r#"{"id":1}"#, r#"{"id":1,"__deleted":"true","__db":"s","__table":"t"}"#).batch;
    assert_eq!((shown(&delete), delete.op()), ("id=1".to_owned(), RowOp::Delete));
    assert_eq!(delete.table().name.to_string(), "s.t");
    assert!(reader.read(r#"{"id":1}"#, "").unwrap().is_empty());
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
