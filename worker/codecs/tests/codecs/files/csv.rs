//! The bytes of `csv`.

use changefeed_crds::settings::BinaryEncoding;
use changefeed_model::{Column, ColumnType as Type, Generated, Reason, RowOp, Value, Vector};

use super::Files;
use crate::support::feed::{KEYED, OLD, UPDATE, orders};
use crate::support::{BIGINT, INT, TRANSACTION, VARCHAR, batch, date, keyed, labels, noonish, only, table, unsigned};

const MOVE: [Value; 6] = [OLD[0], OLD[1], OLD[2], Value::Int(2), OLD[1], OLD[2]];

fn plain() -> Files {
    Files::csv(|_| {})
}

fn unquoted(delimiter: &str) -> Files {
    Files::csv(|csv| (csv.quote, csv.delimiter) = (None, delimiter.into()))
}

/// Of a table's only column.
fn field(files: &Files, column: Column, value: Value<'_>) -> String {
    let table = table(vec![column], vec![]);
    let [line, of_null] = [value, Value::Null].map(|value| files.lines(&table, RowOp::Insert, &[value]));
    line.strip_prefix(of_null.strip_suffix("\\N\r\n").unwrap()).unwrap().strip_suffix("\r\n").unwrap().to_owned()
}

/// Records of `orders`, from their operations and what follows the names.
fn records(parts: &[(&str, &str)]) -> String {
    parts.iter().map(|(operation, rest)| format!("\"{operation}\",\"orders\",\"shop\",{rest}\r\n")).collect()
}

#[test]
fn a_record_is_the_operation_the_table_the_schema_and_the_row() {
    let lines = |op, values: &[Value]| plain().lines(&orders(KEYED), op, values);
    assert_eq!(lines(RowOp::Insert, &OLD), "\"I\",\"orders\",\"shop\",1,\"a\",5\r\n");
    assert_eq!(lines(RowOp::Read, &OLD), lines(RowOp::Insert, &OLD));
    assert_eq!(lines(RowOp::Delete, &OLD), records(&[("D", r#"1,"a",5"#)]));
    assert_eq!(lines(RowOp::Update, &UPDATE), records(&[("U", r"1,\N,5")]));
    assert_eq!((plain().format().extension(), plain().format().header(&orders(KEYED))), ("csv", vec![]));
}

#[test]
fn old_values_make_two_records_in_one_message() {
    let files = Files::csv(|csv| (csv.include_commit_ts, csv.output_old_value) = (true, true));
    assert_eq!(
        files.feed().row(&orders(KEYED), RowOp::Update, &UPDATE).text(),
        records(&[("D", r#"445644800000000001,true,1,"a",5"#), ("I", r"445644800000000001,true,1,\N,5")])
    );
    let insert = files.lines(&orders(KEYED), RowOp::Insert, &OLD);
    assert_eq!(insert, records(&[("I", r#"445644800000000001,false,1,"a",5"#)]));
}

#[test]
fn an_update_that_its_new_row_cannot_replay_is_a_delete_and_an_insert() {
    let moved = records(&[("D", r#"1,"a",5"#), ("I", r#"2,"a",5"#)]);
    assert_eq!(plain().lines(&orders(KEYED), RowOp::Update, &MOVE), moved);
    assert_eq!(plain().lines(&orders(Some("unique")), RowOp::Update, &MOVE), moved);
    assert_eq!(plain().lines(&orders(None), RowOp::Update, &MOVE), moved);

    let with_old = || Files::csv(|csv| csv.output_old_value = true);
    let marked = |mark| records(&[("D", &format!(r#"{mark},1,"a",5"#)), ("I", &format!(r#"{mark},2,"a",5"#))]);
    assert_eq!(with_old().lines(&orders(KEYED), RowOp::Update, &MOVE), marked(false));
    assert_eq!(with_old().raw().lines(&orders(KEYED), RowOp::Update, &MOVE), marked(true));
}

#[test]
fn only_raw_updates_without_old_values_are_warned_of() {
    let warnings = |files: Files| {
        let mut encoder = files.feed().encoder();
        encoder.rows(&TRANSACTION, &batch(&orders(None), RowOp::Update, &UPDATE)).unwrap();
        encoder.warnings()
    };
    assert_eq!(plain().raw().lines(&orders(KEYED), RowOp::Update, &MOVE), records(&[("U", r#"2,"a",5"#)]));
    let raised = warnings(plain().raw());
    assert!(raised.len() == 2 && raised.iter().all(|text| text.contains("sink.csv.output-old-value")), "{raised:?}");
    assert_eq!(warnings(plain()), [""; 0]);
    assert_eq!(warnings(Files::csv(|csv| csv.output_old_value = true).raw()), [""; 0]);
}

#[test]
fn numbers_are_bare_and_all_else_is_quoted() {
    let vector = [1.5f32, -2.0].map(f32::to_le_bytes);
    let other = |name: &str| Type::Other { name: name.into() };
    for (kind, value, expected) in [
        (INT, Value::Int(-7), "-7"),
        (Type::Year, Value::UInt(2024), "2024"),
        (Type::Bit { length: 9 }, Value::UInt(257), "257"),
        (Type::Decimal { precision: 5, scale: 2 }, Value::Decimal("-0.50"), r#""-0.50""#),
        (VARCHAR, Value::Text("a,\"b\"\r\n\\"), "\"a,\"\"b\"\"\r\n\\\""),
        (VARCHAR, Value::Text(""), r#""""#),
        (VARCHAR, Value::Text(r"\N"), r#""\N""#),
        (VARCHAR, Value::Null, r"\N"),
        (Type::VarBinary { length: 9 }, Value::Bytes(b"\xff\xfe"), r#""//4=""#),
        (Type::Json, Value::Json(r#"{"a": 1}"#), r#""{""a"": 1}""#),
        (Type::Enum { labels: labels(&["a", "b\""]) }, Value::Enum(2), r#""b""""#),
        (Type::Set { labels: labels(&["a", "b", "c\""]) }, Value::Set(5), r#""a,c""""#),
        (Type::Date, Value::Date(date(0, 0, 0)), r#""0000-00-00""#),
        (Type::DateTime { fsp: 3 }, noonish(date(2024, 2, 29), 120_000), r#""2024-02-29 12:34:56.120""#),
        (Type::Timestamp { fsp: 0 }, Value::Timestamp(1_700_000_000_000_000), r#""2023-11-14 22:13:20""#),
        (Type::Time { fsp: 0 }, Value::Time(-3_020_399_000_000), r#""-838:59:59""#),
        (other("vector"), Value::Vector(Vector(&vector)), r#""[1.5,-2]""#),
        (other("point"), Value::Geometry { srid: 1, wkb: b"\x01\x01" }, r#""AQAAAAEB""#),
    ] {
        assert_eq!(field(&plain(), Column::new("c", kind), value), expected);
    }
    assert_eq!(field(&plain(), unsigned(Column::new("c", BIGINT)), Value::UInt(u64::MAX)), "18446744073709551615");
    let hex = Files::csv(|csv| csv.binary_encoding = BinaryEncoding::Hex);
    assert_eq!(field(&hex, Column::new("c", Type::Binary { length: 2 }), Value::Bytes(b"\xff\x0a")), r#""ff0a""#);
}

#[test]
fn floats_are_as_go_prints_them() {
    for text in [
        "0",
        "-0",
        "5",
        "3.14",
        "0.001",
        "0.0001",
        "0.00012",
        "9.9e-05",
        "-1e-05",
        "999999",
        "123456.7",
        "1e+06",
        "1.5e+06",
        "-1.234567e+06",
        "1.000001e+06",
        "1e+15",
        "1.2e+21",
        "1e-45",
    ] {
        let (float, double) = (Value::Float(text.parse().unwrap()), Value::Double(text.parse().unwrap()));
        assert_eq!(field(&plain(), Column::new("c", Type::Float { digits: None }), float), text);
        assert_eq!(field(&plain(), Column::new("c", Type::Double { digits: None }), double), text);
    }
}

#[test]
fn without_a_quote_backslashes_escape() {
    for (delimiter, text, expected) in [
        (",", "a\"b,c\r\n\\", r#"a"b\,c\r\n\\"#),
        (",", r"\N", r"\\N"),
        (",", "", ""),
        ("***", "abc***d**e", r"abc\*\*\*d**e"),
        // The end of these and the delimiter after them would look like an earlier delimiter.
        ("||", "a|||", r"a\|\|\|"),
        ("|@|", "a|@", r"a\|\@"),
        ("|@", "a|", "a|"),
        ("¦", "a¦§", r"a\¦§"),
    ] {
        assert_eq!(field(&unquoted(delimiter), Column::new("c", VARCHAR), Value::Text(text)), expected);
    }
    assert_eq!(field(&unquoted(":"), Column::new("c", Type::Time { fsp: 0 }), Value::Time(0)), r"00\:00\:00");
}

#[test]
fn a_header_names_the_carried_columns_and_quotes_only_what_it_must() {
    let files =
        Files::csv(|csv| (csv.output_field_header, csv.include_commit_ts, csv.output_old_value) = (true, true, true));
    let computed = |name, how| Column { generated: Some(how), ..Column::new(name, INT) };
    let columns = vec![computed("v", Generated::Virtual), computed("s t", Generated::Stored), Column::new("a,\"", INT)];
    let table = table(columns, vec![]);
    assert_eq!(
        String::from_utf8(files.format().header(&table)).unwrap(),
        "ticdc-meta$operation,ticdc-meta$table,ticdc-meta$schema,ticdc-meta$commit-ts,ticdc-meta$is-update,s t,\"a,\"\"\"\r\n"
    );
    let values = [Value::Absent, Value::Int(2), Value::Int(3)];
    assert_eq!(plain().lines(&table, RowOp::Insert, &values), records(&[("I", "2,3")]));
}

#[test]
fn a_value_that_cannot_be_written_stops_the_feed_and_names_its_column() {
    for (kind, value, reason) in [
        (VARCHAR, Value::Absent, Reason::ErrUnsupportedEvent),
        (INT, Value::Text("1,2"), Reason::ErrTableDefinition),
        (Type::Double { digits: None }, Value::Double(f64::NAN), Reason::ErrTableDefinition),
        (Type::Enum { labels: labels(&["a"]) }, Value::Enum(2), Reason::ErrTableDefinition),
        (Type::Set { labels: labels(&["a"]) }, Value::Set(2), Reason::ErrTableDefinition),
    ] {
        let outcome = plain().feed().try_row(&keyed(Column::new("odd", kind)), RowOp::Insert, &[Value::Int(1), value]);
        let fault = only(Vec::from_iter(outcome.err()));
        assert!(fault.reason == reason && fault.message.contains("column odd of shop.orders"), "{fault}");
    }
}
