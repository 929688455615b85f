//! The hashes of TiCDC's partitioners.

use changefeed_model::Value::{self, Int, Null, Text};
use changefeed_model::{
    Column, ColumnType, Index, KafkaOrigin, Origin, Partitioner, Placement, Route, RowOp, TableName,
};

use super::{messages, messages_of, routed};
use crate::support::{INT, TRANSACTION, VARCHAR, batch_from, encoder, labels, required, table, unique, without_schema};

/// The table is `shop.orders` in payloads. Its columns are `a INT PRIMARY KEY`, and `b`.
fn places(source: (&str, &str), b: ColumnType, by: Partitioner, op: RowOp, values: &[Value]) -> Vec<Placement> {
    let columns = vec![required(Column::new("a", INT)), Column::new("b", b)];
    let route = Route { source: TableName::new(source.0, source.1), topic: None, partitioner: by, outbox: None };
    let table = routed(&table(columns, vec![unique(Index::PRIMARY, &[0])]), route);
    let sent = messages(&mut *encoder(&without_schema()), &table, op, values).unwrap();
    sent.iter().map(|message| message.placement()).collect()
}

#[test]
fn the_hashes_are_ticdcs_and_of_the_sources_names() {
    for (source, by, expected) in [
        (("test", "t1"), Partitioner::Columns(vec![0]), Placement::Hash(1_636_506_354)),
        (("test", "t2"), Partitioner::Columns(vec![0, 1]), Placement::Hash(1_765_247_205)),
        (("test", "t2"), Partitioner::Columns(vec![1, 0]), Placement::Hash(1_765_247_205)),
        (("shop", "orders"), Partitioner::Table, Placement::Hash(2_818_657_056)),
        (("shop", "orders"), Partitioner::Columns(vec![]), Placement::Hash(2_818_657_056)),
        (("test", "t1"), Partitioner::CommitTs, Placement::Time(TRANSACTION.commit_ts.0)),
    ] {
        assert_eq!(places(source, INT, by, RowOp::Insert, &[Int(11), Int(22)]), [expected]);
    }
}

#[test]
fn a_value_is_hashed_as_its_text_and_null_not_at_all() {
    for (kind, value, text) in [
        (VARCHAR, Text("\"é\""), Some("\"é\"")),
        (ColumnType::Enum { labels: labels(&["x", "y"]) }, Value::Enum(2), Some("2")),
        (ColumnType::Set { labels: labels(&["x", "y"]) }, Value::Set(3), Some("3")),
        (ColumnType::Double { digits: None }, Value::Double(1e21), Some("1000000000000000000000")),
        (ColumnType::Decimal { precision: 5, scale: 2 }, Value::Decimal("-1.50"), Some("-1.50")),
        (INT, Null, None),
    ] {
        let expected = crc32fast::hash(b"st") ^ text.map_or(0, |text| crc32fast::hash(format!("b{text}").as_bytes()));
        let found = places(("s", "t"), kind, Partitioner::Columns(vec![1]), RowOp::Insert, &[Int(1), value]);
        assert_eq!(found, [Placement::Hash(expected)], "{value:?}");
    }
}

#[test]
fn each_half_of_a_key_change_goes_where_its_key_does() {
    let by_key = |op, values: &[Value]| places(("test", "t1"), INT, Partitioner::Columns(vec![0]), op, values);
    let halves = [by_key(RowOp::Delete, &[Int(11), Null]), by_key(RowOp::Insert, &[Int(12), Null])];
    assert_ne!(halves[0], halves[1]);
    assert_eq!(by_key(RowOp::Update, &[Int(11), Null, Int(12), Null]), halves.concat());
}

#[test]
fn a_topics_row_keeps_its_partition_whatever_scale_its_key_is_read_with() {
    let place = |scale, text| {
        let columns = vec![required(Column::new("a", ColumnType::Decimal { precision: 65, scale }))];
        let partitioner = Partitioner::Columns(vec![0]);
        let route = Route { source: TableName::new("s", "t"), topic: None, partitioner, outbox: None };
        let table = routed(&table(columns, vec![unique(Index::PRIMARY, &[0])]), route);
        let origin =
            KafkaOrigin { topic: "t".into(), partition: 0, offset: 0, timestamp_millis: None, is_key_only: false };
        let batch = batch_from(Origin::Kafka(origin), &table, RowOp::Insert, &[Value::Decimal(text)]);
        let sent = messages_of(&mut *encoder(&without_schema()), &batch).unwrap();
        Vec::from_iter(sent.iter().map(|message| message.placement()))
    };
    assert_eq!([place(0, "10"), place(1, "1.5")], [place(4, "10.0000"), place(4, "1.5000")]);
    assert_ne!(place(0, "10"), place(0, "1"));
}
