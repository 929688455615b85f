//! Schema files, and the checksums in their names.

use std::sync::Arc;

use changefeed_codecs::{DecodedDdl, StoredSchema};
use changefeed_model::{
    Column, ColumnDefault, ColumnType as Type, Ddl, DdlKind, Described, Generated, Index, LobSize, Messages, TableDef,
    TableName, Tso,
};
use serde_json::{Value as Json, json};

use super::Files;
use crate::support::feed::{KEYED, orders};
use crate::support::{INT, NOW, TRANSACTION, VARCHAR, labels, only, required, table, unique, unsigned, with_default};

fn file(subject: Described<'_>) -> (u32, String) {
    let file = Files::canal().format().schema_file(subject, Tso(100));
    (file.checksum, String::from_utf8(file.content).unwrap())
}

fn columns(files: &Files, table: &TableDef) -> Vec<Json> {
    let content = files.format().schema_file(Described::Table(table), Tso(1)).content;
    serde_json::from_slice::<Json>(&content).unwrap()["TableColumns"].as_array().unwrap().clone()
}

fn edited(edit: impl FnOnce(&mut TableDef)) -> Arc<TableDef> {
    let mut table = orders(KEYED);
    edit(Arc::make_mut(&mut table));
    table
}

#[test]
fn a_database_has_the_checksum_that_ticdc_gives_it() {
    let create = Ddl::new(DdlKind::CreateDatabase, TableName::new("schema1", ""), "CREATE DATABASE schema1".into());
    let content = r#"{
    "Table": "",
    "Schema": "schema1",
    "Version": 1,
    "TableVersion": 100,
    "Query": "CREATE DATABASE schema1",
    "Type": 1,
    "TableColumns": null,
    "TableColumnsTotal": 0
}"#;
    assert_eq!(file(Described::Statement(&create)), (3_233_644_819, content.to_owned()));
}

#[test]
fn a_table_has_the_checksum_that_ticdc_gives_it() {
    let table = table(vec![required(Column::new("id", INT))], vec![unique(Index::PRIMARY, &[0])]);
    let content = r#"{
    "Table": "orders",
    "Schema": "shop",
    "Version": 1,
    "TableVersion": 100,
    "Query": "",
    "Type": 0,
    "TableColumns": [
        {
            "ColumnName": "id",
            "ColumnType": "INT",
            "ColumnPrecision": "11",
            "ColumnNullable": "false",
            "ColumnIsPk": "true"
        }
    ],
    "TableColumnsTotal": 1
}"#;
    assert_eq!(file(Described::Table(&table)), (2_517_187_862, content.to_owned()));
    assert_eq!(StoredSchema::parse(content.as_bytes()).unwrap().ddl(), None);
}

#[test]
fn the_checksum_is_of_sorted_columns_with_the_escapes_of_go() {
    let table = table(
        vec![Column::new("a<&>\u{2028}é", Type::Json), with_default(Column::new("B", Type::Year), "1999")],
        vec![],
    );
    let summed = r#"{
    "Table": "orders",
    "Schema": "shop",
    "Version": 0,
    "TableColumns": [
        {
            "ColumnName": "B",
            "ColumnType": "YEAR UNSIGNED",
            "ColumnDefault": "1999",
            "ColumnPrecision": "4"
        },
        {
            "ColumnName": "a\u003c\u0026\u003e\u2028é",
            "ColumnType": "JSON"
        }
    ],
    "TableColumnsTotal": 2
}"#;
    assert_eq!(file(Described::Table(&table)).0, crc32fast::hash(summed.as_bytes()));
}

#[test]
fn each_type_is_listed_as_tidb_has_it() {
    let of = |kind| Column::new("c", kind);
    let now = Column { default: Some(ColumnDefault::CurrentTimestamp), ..of(Type::Timestamp { fsp: 3 }) };
    for (column, name, mut expected) in [
        (unsigned(of(INT)), "INT UNSIGNED", json!({"ColumnPrecision": "10"})),
        (of(Type::Float { digits: None }), "FLOAT", json!({"ColumnPrecision": "12"})),
        (of(Type::Double { digits: Some((9, 2)) }), "DOUBLE", json!({"ColumnPrecision": "9", "ColumnScale": "2"})),
        (of(Type::Decimal { precision: 9, scale: 0 }), "DECIMAL", json!({"ColumnPrecision": "9", "ColumnScale": "0"})),
        (
            with_default(of(Type::Bit { length: 8 }), "65"),
            "BIT UNSIGNED",
            json!({"ColumnPrecision": "8", "ColumnDefault": "A"}),
        ),
        (with_default(of(VARCHAR), ""), "VARCHAR", json!({"ColumnPrecision": "100", "ColumnDefault": ""})),
        (of(Type::Blob { size: LobSize::Regular }), "BLOB", json!({"ColumnPrecision": "65535"})),
        (of(Type::Date), "DATE", json!({})),
        (of(Type::DateTime { fsp: 0 }), "DATETIME", json!({})),
        (now, "TIMESTAMP", json!({"ColumnScale": "3", "ColumnDefault": "CURRENT_TIMESTAMP"})),
        (of(Type::Set { labels: labels(&["a", "b"]) }), "SET", json!({"ColumnElems": ["a", "b"]})),
        (of(Type::Other { name: "point".into() }), "LONGBLOB", json!({"ColumnPrecision": "4294967295"})),
        (of(Type::Other { name: "vector".into() }), "VECTOR", json!({})),
    ] {
        (expected["ColumnName"], expected["ColumnType"]) = ("c".into(), name.into());
        assert_eq!(columns(&Files::canal(), &table(vec![column], vec![])), [expected]);
    }
}

#[test]
fn a_virtual_column_is_not_listed() {
    let table = edited(|table| table.columns[1].generated = Some(Generated::Virtual));
    let names: Vec<_> = columns(&Files::canal(), &table).iter().map(|column| column["ColumnName"].clone()).collect();
    assert_eq!(names, ["id", "total"]);
}

#[test]
fn a_column_keeps_its_id_until_it_is_renamed_and_that_is_warned_of() {
    let files = Files::canal().with(|lines| lines.output_column_id = true);
    let ids = |table: &TableDef| Vec::from_iter(columns(&files, table).iter().map(|column| column["ColumnId"].clone()));
    let (all, narrowed) = (ids(&orders(KEYED)), edited(|table| _ = table.columns.remove(1)));
    assert!(all[0] != all[1] && all[1] != all[2] && all[0].as_str().unwrap().parse::<i64>().is_ok(), "{all:?}");
    assert_eq!(ids(&narrowed), [all[0].clone(), all[2].clone()]);

    let warnings = |files: &Files, table: &Arc<TableDef>| {
        let bare = Ddl::new(DdlKind::AlterTable, table.name.clone(), "ALTER".into());
        let (ddl, mut encoder) =
            (Ddl { previous: Some(orders(KEYED)), table: Some(table.clone()), ..bare }, files.feed().encoder());
        encoder.ddl(&TRANSACTION, &ddl, NOW, &mut Messages::default()).unwrap();
        encoder.warnings()
    };
    let renamed = edited(|table| table.columns[1].name = "remark".into());
    assert!(only(warnings(&files, &renamed)).starts_with("A column of shop.orders was renamed"));
    assert_eq!((warnings(&files, &narrowed), warnings(&Files::canal(), &renamed)), (vec![], vec![]));
}

#[test]
fn a_file_describes_a_table_whose_rows_it_reads_rightly() {
    let (format, (checksum, content)) = (Files::canal().format(), file(Described::Table(&orders(KEYED))));
    let describes = |edit: fn(&mut TableDef)| format.describes(content.as_bytes(), &edited(edit));
    assert!(describes(|_| {}));
    assert!(describes(|table| table.columns[2].default = Some(ColumnDefault::Literal("1".into()))));
    assert!(describes(|table| table
        .columns
        .push(Column { generated: Some(Generated::Virtual), ..Column::new("v", INT) })));

    assert_eq!(file(Described::Table(&edited(|table| table.columns.swap(1, 2)))).0, checksum);
    assert!(!describes(|table| table.columns.swap(1, 2)));
    assert!(!describes(|table| table.columns.truncate(2)));
    assert!(!describes(|table| table.columns[1].kind = Type::VarBinary { length: 9 }));
    assert!(!describes(|table| table.columns[1].kind = VARCHAR));
    assert!(!describes(|table| table.indexes.clear()));
    assert!(!format.describes(b"{", &orders(KEYED)));
}

#[test]
fn a_drop_lists_the_old_columns_and_describes_no_rows() {
    let (table, sql) = (orders(KEYED), "DROP TABLE `orders` /* <&> */".to_owned());
    let drop = Ddl { previous: Some(table.clone()), ..Ddl::new(DdlKind::DropTable, table.name.clone(), sql.clone()) };
    let (checksum, content) = file(Described::Statement(&drop));
    assert_eq!(checksum, file(Described::Table(&table)).0);
    assert!(!Files::canal().format().describes(content.as_bytes(), &table));
    let expected = DecodedDdl { schema: "shop".into(), table: "orders".into(), commit_ts: Tso(100), sql };
    assert_eq!(StoredSchema::parse(content.as_bytes()).unwrap().ddl(), Some(expected));
}

#[test]
fn a_file_of_another_format_is_refused() {
    let (_, content) = file(Described::Table(&orders(KEYED)));
    for (from, to, expected) in [
        (r#""Version": 1"#, r#""Version": 2"#, "its Version is 2"),
        (r#"Total": 3"#, r#"Total": 4"#, "TableColumnsTotal is not"),
        ("Query", "Question", "missing field `Query`"),
    ] {
        let error = StoredSchema::parse(content.replace(from, to).as_bytes()).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
