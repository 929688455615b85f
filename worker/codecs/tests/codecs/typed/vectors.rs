//! Messages that TiCDC, Debezium and Canal wrote.

use changefeed_crds::settings::{ConnectSettings, OpenSettings, Protocol};
use changefeed_model::{DdlKind, Origin, Reading, RowBatch, RowOp};

use super::{Reader, canal_json, connect, shown};
use crate::support::{only, vector};

fn text(path: &str) -> Option<String> {
    vector(path).map(|bytes| String::from_utf8(bytes).unwrap())
}

/// Some files open with a licence comment.
fn lines(path: &str) -> Option<Vec<String>> {
    Some(text(path)?.lines().filter(|line| line.starts_with('{')).map(str::to_owned).collect())
}

fn batches(protocol: &Protocol, lines: &[String]) -> Vec<RowBatch> {
    let mut reader = Reader::of(protocol);
    let readings = lines.iter().flat_map(|line| reader.read("", line).unwrap());
    readings.filter_map(|reading| if let Reading::Rows(rows) = reading { Some(rows.batch) } else { None }).collect()
}

/// Each is a column, its type's name, and its value in the first row.
fn assert_has(batch: &RowBatch, expected: &[&str]) {
    let cells = batch.table().columns.iter().zip(batch.row(0).latest().values());
    let cells =
        Vec::from_iter(cells.map(|(column, value)| format!("{} {} {value}", column.name, column.kind.base_name())));
    for cell in expected {
        assert!(cells.iter().any(|it| it == cell), "{cell} is not among {cells:#?}");
    }
}

const POINT: &str = "_point point SRID=0;0x0101000000000000000000f03f000000000000f03f";

#[test]
fn canal_json_of_canal_and_ticdc() {
    let Some(all_types) = lines("canal-json/canal-all-types.txt") else { return };
    let expected = [
        "_serial bigint 40000000000",
        "_real double 1.000001",
        "_fixed decimal 123456789876543212345678987654321.110",
        "_datetime_p2 datetime 2023-03-24 14:30:05.120000",
        "_bin binary 0x62797465730000000000",
        "_set set 3",
        POINT,
    ];
    assert_has(&only(batches(&canal_json(), &all_types)), &expected);
    for (file, last_op, key) in [
        ("canal-products.txt", RowOp::Delete, &[0][..]),
        ("canal-demo.txt", RowOp::Delete, &[]),
        ("canal-no-key.txt", RowOp::Insert, &[]),
        ("ticdc-insert.json", RowOp::Insert, &[0]),
        ("ticdc-update.json", RowOp::Update, &[0]),
    ] {
        let last = batches(&canal_json(), &lines(&format!("canal-json/{file}")).unwrap()).pop().unwrap();
        assert_eq!((last.op(), last.table().handle_key()), (last_op, key), "{file}");
    }
    let update = &batches(&canal_json(), &lines("canal-json/canal-products.txt").unwrap())[1];
    let image = |weight| format!(r#"id=1101 name="scooter" description="Small 2-wheel scooter" weight="{weight}""#);
    assert_eq!(shown(update), [image("3.14"), image("4.56")].join(" | "));
    let create =
        only(Reader::of(&canal_json()).read("", &text("canal-json/ticdc-create-table.json").unwrap()).unwrap());
    assert!(
        matches!(create, Reading::Ddl { ddl, commit_ts: None, millis: Some(_) } if ddl.kind == DdlKind::CreateTable)
    );
}

#[test]
fn debeziums_own() {
    let Some(old) = lines("debezium/all-types-1.9.txt") else { return };
    let protocol = connect(ConnectSettings::default());
    let shared = ["_timestamp0 timestamp FROM_UNIXTIME(1679555400.000000)", "_enum enum 1", "_set set 3", POINT];
    let batch = only(batches(&protocol, &old));
    assert_has(&batch, &shared);
    assert_has(&batch, &["_bit bit 1991", "_numeric decimal 12345.110", "_date date 2023-03-23"]);

    let mut reader = Reader::of(&protocol);
    let keyed = lines("debezium/all-types-keyed-2.4.txt").unwrap();
    let keyed = Vec::from_iter(keyed.chunks(2).map(|pair| reader.rows(&pair[0], &pair[1]).batch));
    assert_has(&keyed[0], &["_fixed decimal 123456789876543212345678987654321.110", "_bool tinyint 0", POINT]);
    assert_eq!((keyed[0].table(), keyed[0].table().handle_key()), (keyed[1].table(), &[0][..]));

    let [key, value] = ["key", "value"].map(|part| text(&format!("debezium/datatype.{part}.json")).unwrap());
    let expected = ["col_d_1000 date 1000-01-01", "col_t_neg time -12:34:56.123456", "col_enum_invalid enum 0"];
    assert_has(&reader.rows(&key, &value).batch, &expected);

    let bare = batches(&protocol, &lines("debezium/products-no-schema.txt").unwrap());
    assert_eq!(bare.len(), 16);
    assert_eq!(
        shown(&bare[0]),
        r#"id=101 name="scooter" description="Small 2-wheel scooter" weight=3.140000104904175"#
    );
    let change = text("debezium/schema-change-1.6.txt").unwrap();
    let change = only(reader.read("", &change[change.find('{').unwrap()..]).unwrap());
    assert!(matches!(change, Reading::Ddl { ddl, .. } if ddl.kind == DdlKind::AlterTable));
}

#[test]
fn open_protocol_of_old_versions() {
    let mut reader = Reader::of(&Protocol::Open(OpenSettings::default()));
    let mut read = |name: &str| {
        let [key, value] = ["key", "value"].map(|part| vector(&format!("open-protocol/{name}.{part}.bin")));
        Some(reader.0.read(Some(&key?), Some(&value?), &Origin::Snapshot))
    };
    let Some(ddls) = read("ddls") else { return };
    let kinds = ddls
        .unwrap()
        .into_iter()
        .filter_map(|it| if let Reading::Ddl { ddl, .. } = it { Some(ddl.kind) } else { None });
    use DdlKind::{CreateDatabase, CreateTable, DropDatabase};
    assert_eq!(Vec::from_iter(kinds), [CreateDatabase, DropDatabase, CreateDatabase, CreateTable]);
    assert!(matches!(only(read("watermark").unwrap().unwrap()), Reading::Watermark(_)));
    // Its TINYINT column holds words.
    assert!(read("rows").unwrap().unwrap_err().to_string().contains("cannot hold"));
}

#[test]
fn open_protocol_with_each_type_code() {
    let Some(row) = text("open-protocol/all-types-row.json") else { return };
    let mut row: serde_json::Value = serde_json::from_str(&row).unwrap();
    // No column of TiDB has the codes of NULL and GEOMETRY.
    row["u"].as_object_mut().unwrap().retain(|_, column| !column["v"].is_null());
    let framed = |json: &str| [&(json.len() as u64).to_be_bytes(), json.as_bytes()].concat();
    let key = [&1_u64.to_be_bytes()[..], &framed(r#"{"ts":1,"scm":"s","tbl":"t","t":1}"#)].concat();
    let mut reader = Reader::of(&Protocol::Open(OpenSettings::default()));
    let readings = reader.0.read(Some(&key), Some(&framed(&row.to_string())), &Origin::Snapshot);
    let Reading::Rows(rows) = only(readings.unwrap()) else { panic!("it is a row") };
    let expected = [
        "c4 float 153.123",
        "c7 timestamp FROM_UNIXTIME(126113400.000000)",
        "c14 date 2000-01-01",
        "c16 bit 81",
        r#"c17 json {"key1": "value1"}"#,
        r#"c21 tinytext "测试text""#,
    ];
    assert_has(&rows.batch, &expected);
}
