//! Rows that get a declared definition.

use changefeed_codecs::message_format;
use changefeed_crds::settings::CodecSettings;
use changefeed_model::{Column, ColumnType, LobSize};

use super::{Reader, canal_insert, canal_json, shown};
use crate::support::{INT, VARCHAR, labels, required, table};

fn conformed(kind: &str, value: &str, columns: Vec<Column>) -> Result<String, String> {
    let batch = Reader::of(&canal_json()).rows("", &canal_insert(kind, value)).batch;
    let format = message_format(&canal_json(), &CodecSettings::default());
    format.conform(&batch, &table(columns, Vec::new())).map(|batch| shown(&batch))
}

#[test]
fn columns_are_matched_by_name() {
    let columns = |names: &[&str]| names.iter().map(|name| Column::new(*name, INT)).collect();
    assert_eq!(conformed("int", r#""1""#, columns(&["a", "C"])).unwrap(), "a=(not logged) C=1");
    assert!(conformed("int", r#""1""#, columns(&["a"])).unwrap_err().contains(r#"has the column "c""#));
}

#[test]
fn a_label_is_found_by_its_text_where_the_message_has_that() {
    let column = || vec![Column::new("c", ColumnType::Enum { labels: labels(&["2", "1"]) })];
    assert_eq!(conformed("enum('1','2')", r#""1""#, column()).unwrap(), "c=2");
    assert_eq!(conformed("enum", r#""1""#, column()).unwrap(), "c=1");
}

#[test]
fn json_is_text_in_a_table_of_mariadb() {
    let text = Column::new("c", ColumnType::Text { size: LobSize::Long });
    assert_eq!(conformed("json", r#""[1, 2]""#, vec![text]).unwrap(), r#"c="[1, 2]""#);
}

#[test]
fn nothing_is_rounded_cut_or_reinterpreted() {
    let cases = [
        ("bigint", "2147483648", INT),
        ("decimal", "1.25", ColumnType::Decimal { precision: 5, scale: 1 }),
        ("double", "0.123456789012", ColumnType::Float { digits: None }),
        ("bigint", "9007199254740993", ColumnType::Double { digits: None }),
        ("datetime", "2024-01-01 00:00:00.5", ColumnType::DateTime { fsp: 0 }),
        ("datetime", "2024-01-01 00:00:00", ColumnType::Timestamp { fsp: 0 }),
        ("varchar", "2024-01-01 00:00:00", ColumnType::Timestamp { fsp: 0 }),
        ("int", "19000", ColumnType::Date),
        ("text", "abc", ColumnType::Char { length: 2 }),
        ("text", "YQ==", ColumnType::VarBinary { length: 9 }),
        ("blob", "ÿ", VARCHAR),
        ("enum('b')", "1", ColumnType::Enum { labels: labels(&["a"]) }),
    ];
    for (kind, value, declared) in cases {
        let outcome = conformed(kind, &format!("{value:?}"), vec![Column::new("c", declared)]);
        assert!(outcome.as_ref().is_err_and(|why| why.contains("cannot hold")), "{kind} {value}: {outcome:?}");
    }
    assert!(conformed("int", "null", vec![required(Column::new("c", INT))]).unwrap_err().contains("NOT NULL"));
}
