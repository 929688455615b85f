//! Types, values and statements, in the protocol that spells them most plainly.

use std::sync::Arc;

use changefeed_crds::settings::CodecSettings;
use changefeed_model::{ColumnType, DdlKind, Reading, RowOp, Tso, Unread};
use jiff::tz::TimeZone;

use super::{Reader, canal_insert, canal_json, shown};
use crate::support::only;

#[test]
fn a_value_that_its_type_cannot_hold_as_it_is_rejects_the_message() {
    #[rustfmt::skip]
    let misfits = [
        ("tinyint", "128"), ("tinyint unsigned", "-1"), ("int", "1.5"), ("bigint", "9223372036854775808"),
        ("bit(3)", "8"), ("year", "1900"), ("float", "1e39"), ("double", "NaN"), ("decimal(4,2)", "1.234"),
        ("decimal(4,2)", "100.00"), ("decimal", "1e999"), ("date", "2024-13-01"), ("date", "24-1-1"),
        ("time", "839:00:00"), ("time(1)", "00:00:00.12"), ("datetime", "2024-01-01 24:00:00"),
        ("datetime", "2024-01-01 00:00:00.0000001"), ("timestamp", "1969-12-31 23:59:59"), ("char(2)", "abc"),
        ("varbinary(2)", "abc"), ("blob", "€"), ("enum('a')", "2"), ("enum('a')", "a"), ("set('a','b')", "4"),
        ("json", "{"), ("point", "abc"), ("vector", "[1,"),
    ];
    let mut reader = Reader::of(&canal_json());
    for (kind, value) in misfits {
        let refusal = reader.refusal("", &canal_insert(kind, &format!("{value:?}")));
        assert!(refusal.contains(r#"column "c" of "shop.orders" has a value that"#), "{kind} {value}: {refusal}");
    }
    assert!(reader.refusal("", &canal_insert("money", "null")).contains(r#"unknown type "money""#));
}

#[test]
fn values_take_the_form_of_the_model() {
    let cases = [
        ("INT(5) unsigned zerofill", "00012", "12"),
        ("NUMERIC(8, 3)", "-0.5", "-0.500"),
        ("decimal(20,0)", "1.5E+3", "1500"),
        ("NATIONAL CHARACTER VARYING(300)", "é", r#""é""#),
        ("LONG VARBINARY", "é", "0xe9"),
        ("json", "", "null"),
        ("binary(3)", "a", "0x610000"),
        ("time", "-100:00:01.5", "-100:00:01.500000"),
        ("timestamp", "0000-00-00 00:00:00", "FROM_UNIXTIME(0.000000)"),
        (
            "json",
            r#"{"b":[1.0,{}],"aa" : 12345678901234567890123}"#,
            r#"{"aa": 12345678901234567890123, "b": [1.0, {}]}"#,
        ),
    ];
    let mut reader = Reader::of(&canal_json());
    for (kind, value, expected) in cases {
        assert_eq!(shown(&reader.rows("", &canal_insert(kind, &format!("{value:?}"))).batch), format!("c={expected}"));
    }
}

#[test]
fn a_decimal_without_a_size_moves_its_point_only_for_a_number_that_needs_it() {
    let mut reader = Reader::of(&canal_json());
    let mut read = |value: &str| reader.rows("", &canal_insert("decimal", value)).batch;
    let (null, small, large) = (read("null"), read(r#""1.5""#), read(&format!(r#""{}.5""#, "9".repeat(60))));
    assert!(Arc::ptr_eq(null.table(), small.table()) && Arc::ptr_eq(read("null").table(), small.table()));
    assert_eq!(small.table().columns[0].kind, ColumnType::Decimal { precision: 65, scale: 30 });
    assert_eq!(shown(&large), format!("c={}.50000", "9".repeat(60)));
    let fine = format!("0.{}", "1".repeat(38));
    assert_eq!(shown(&read(&format!("{fine:?}"))), format!("c={fine}"));
}

#[test]
fn a_wall_time_that_is_not_one_instant_is_rejected() {
    let codec = CodecSettings { time_zone: TimeZone::get("Europe/Paris").unwrap(), ..CodecSettings::default() };
    let mut reader = Reader::with(&canal_json(), &codec);
    let insert = |time: &str| canal_insert("timestamp", &format!("{time:?}"));
    assert_eq!(shown(&reader.rows("", &insert("2024-10-27 03:00:00")).batch), "c=FROM_UNIXTIME(1729994400.000000)");
    assert!(reader.refusal("", &insert("2024-10-27 02:30:00")).contains("passes twice"));
    assert!(reader.refusal("", &insert("2024-03-31 02:30:00")).contains("does not have"));
}

#[test]
fn several_rows_are_taken_together_or_not_at_all() {
    let update = |types: &str, old: &str, data: &str| {
        let head = r#""database":"s","table":"t","type":"UPDATE","pkNames":["id"],"es":7"#;
        format!(r#"{{{head},"mysqlType":{types},"old":{old},"data":{data}}}"#)
    };
    let (types, data) = (r#"{"id":"int","n":"int"}"#, r#"[{"id":"1","n":"5"},{"id":"2","n":null}]"#);
    let mut reader = Reader::of(&canal_json());
    let rows = reader.rows("", &update(types, r#"[{"n":null},{"id":"3"}]"#, data));
    assert_eq!(shown(&rows.batch), "id=1 n=NULL | id=1 n=5 | id=3 n=NULL | id=2 n=NULL");
    assert_eq!((rows.batch.op(), rows.commit_ts, rows.has_tso), (RowOp::Update, Tso::from_millis(7), false));
    let shuffled = reader.rows("", &update(r#"{"n":"int","id":"int"}"#, "[{},{}]", data));
    assert!(Arc::ptr_eq(shuffled.batch.table(), rows.batch.table()));

    for (old, data, cause) in [
        ("[{}]", data, "a row in old for each"),
        (r#"[{},{"x":"1"}]"#, data, "in only some images"),
        ("[{},{}]", r#"[{"id":"1","n":"5"},{"id":"2"}]"#, "the same columns"),
        ("[{},{}]", r#"[{"id":"1","n":"5"},{"id":null,"n":"5"}]"#, "NOT NULL"),
        ("[{}]", r#"[{"id":"1","id":"2"}]"#, "comes twice"),
        ("[{}]", "[{}]", "no column"),
    ] {
        let refusal = reader.refusal("", &update(types, old, data));
        assert!(refusal.contains(cause), "{refusal}");
    }
    let unknown = reader.read("", &canal_insert("int", "null").replace("INSERT", "MERGE"));
    assert_eq!(unknown.unwrap_err(), Unread::UnknownOp("MERGE".into()));
}

#[test]
fn a_statement_has_the_kind_that_its_first_words_tell() {
    let mut reader = Reader::of(&canal_json());
    let mut read = |sql| reader.read("", &serde_json::json!({"isDdl": true, "sql": sql}).to_string()).unwrap();
    for (sql, kind) in [
        ("/* drop table */ create TABLE `view` (id INT)", DdlKind::CreateTable),
        ("-- a\nDROP SCHEMA s", DdlKind::DropDatabase),
        ("CREATE UNIQUE INDEX i ON t (a)", DdlKind::AddIndex),
        ("CREATE ALGORITHM=MERGE DEFINER=`a`@`%` SQL SECURITY DEFINER VIEW v AS TABLE t", DdlKind::CreateView),
        ("TRUNCATE t", DdlKind::TruncateTable),
        ("ALTER TABLE t DROP INDEX i", DdlKind::AlterTable),
    ] {
        assert!(matches!(only(read(sql)), Reading::Ddl { ddl, .. } if ddl.kind == kind && ddl.sql == sql), "{sql}");
    }
    assert!(read("SET character_set_server=utf8mb4").is_empty() && read("USE `shop`").is_empty());
}

#[test]
fn canals_messages_without_rows_are_passed_over_only_if_they_change_nothing() {
    let mut reader = Reader::of(&canal_json());
    let mut read = |word: &str, sql: &str| {
        reader.read("", &serde_json::json!({"isDdl": false, "type": word, "sql": sql, "data": null}).to_string())
    };
    for (word, sql) in [
        ("QUERY", "INSERT INTO t VALUES (1)"),
        ("QUERY", "CREATE TABLE t SELECT 1"),
        ("XACOMMIT", "XA COMMIT X'61',X'',1"),
    ] {
        assert!(read(word, sql).unwrap().is_empty(), "{sql}");
    }
    let early = only(read("QUERY", "DROP DATABASE s").unwrap());
    assert!(matches!(early, Reading::Ddl { ddl, .. } if ddl.kind == DdlKind::DropDatabase));
    assert_eq!(read("XAROLLBACK", "XA ROLLBACK X'61',X'',1").unwrap_err(), Unread::UnknownOp("XAROLLBACK".into()));
    assert!(read("INSERT", "INSERT INTO t VALUES (1)").unwrap_err().to_string().contains("binlog_format=ROW"));
    let with_rows = reader.read("", &canal_insert("int", "null").replace("INSERT", "QUERY"));
    assert_eq!(with_rows.unwrap_err(), Unread::UnknownOp("QUERY".into()));
}

#[test]
fn a_row_that_cannot_be_typed_is_no_error_in_a_table_that_is_left_out() {
    let mut reader = Reader::of(&canal_json());
    for message in [canal_insert("hologram", r#""1""#), canal_insert("int", r#""many""#)] {
        reader.0.tolerate(Box::new(|name| name.table != "orders"));
        assert!(reader.read("", &message).is_err());
        reader.0.tolerate(Box::new(|name| name.table == "orders"));
        assert!(reader.read("", &message).unwrap().is_empty());
    }
}
