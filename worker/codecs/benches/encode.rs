//! Encoding alone: from a batch of inserts to its messages.

use std::hint::black_box;
use std::sync::Arc;

use bytes::Bytes;
use changefeed_crds::manifest::parse_feed;
use changefeed_crds::settings::Settings;
use changefeed_model::{
    BinlogOrigin, Column, ColumnType, Date, DateTime, Encoder, Index, IntSize, LobSize, Messages, Origin, RowBatch,
    RowBatchBuilder, RowOp, TableDef, TableName, Transaction, Tso, Value,
};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use serde_json::json;

const NOW_MILLIS: u64 = 1_700_000_000_000;
const TRANSACTION: Transaction =
    Transaction { start_ts: Tso(NOW_MILLIS << 18), commit_ts: Tso((NOW_MILLIS << 18) + 1), begin: None };
const INT: (ColumnType, Value) = (ColumnType::Int { size: IntSize::Regular, width: None }, Value::Int(500_000));

fn wide_column(number: usize) -> (ColumnType, Value<'static>) {
    let time = DateTime { date: Date { year: 2024, month: 2, day: 29 }, hour: 12, minute: 34, second: 56, micros: 0 };
    match number % 5 {
        0 => INT,
        1 => (ColumnType::Int { size: IntSize::Big, width: None }, Value::Int(500_000_000_000)),
        2 => (ColumnType::VarChar { length: 32 }, Value::Text("83868641912-28773972837")),
        3 => (ColumnType::Decimal { precision: 12, scale: 2 }, Value::Decimal("12345678.90")),
        _ => (ColumnType::DateTime { fsp: 0 }, Value::DateTime(time)),
    }
}

/// The first column is the key.
fn batch(row: &[(ColumnType, Value<'_>)], rows: usize) -> RowBatch {
    let columns = row.iter().enumerate().map(|(number, (kind, value))| Column {
        nullable: number > 0,
        charset: matches!(value, Value::Text(_)).then(|| "utf8mb4".into()),
        ..Column::new(format!("column_{number}"), kind.clone())
    });
    let key = Index {
        name: Index::PRIMARY.into(),
        columns: vec![0],
        unique: true,
        functional: false,
        detail: Default::default(),
    };
    let name = TableName::new("bench", "sbtest1");
    let table =
        TableDef { name, columns: columns.collect(), indexes: vec![key], charset: "utf8mb4".into(), route: None };
    let origin = Origin::Binlog(BinlogOrigin {
        server_id: 1,
        file: "binlog.000002".into(),
        offset: 100_000_000,
        gtid: None,
        thread: Some(12),
        micros: NOW_MILLIS * 1000,
        begin: None,
    });
    let mut batch = RowBatchBuilder::new(Arc::new(table), RowOp::Insert, origin, Bytes::new());
    row.iter().cycle().take(row.len() * rows).for_each(|&(_, value)| batch.push(value));
    batch.finish()
}

fn debezium(dialect: &str, schemas: bool) -> Box<dyn Encoder> {
    let mut sink = json!({
        "uri": "kafka://kafka/shop", "protocol": "debezium",
        "debezium-disable-schema": !schemas, "debezium": {"dialect": dialect},
    });
    if dialect == "connect" {
        sink["debezium"]["topic-prefix"] = json!("shop");
    }
    encoder_of(&sink)
}

fn encoder_of(sink: &serde_json::Value) -> Box<dyn Encoder> {
    let feed = json!({
        "apiVersion": "changefeed.dev/v1alpha1", "kind": "Changefeed", "metadata": {"name": "bench"},
        "spec": {"source": {"uri": "mysql://mysql", "secret": "cdc"}, "sink": sink},
    });
    let settings = Settings::resolve(&parse_feed(&feed).unwrap()).unwrap();
    changefeed_codecs::encoder(&settings.protocol, &settings.codec, &[])
}

fn encode(criterion: &mut Criterion) {
    let digits = "83868641912-".repeat(10_000);
    let text = |kind, length| (kind, Value::Text(&digits[..length]));
    let fixed_text = |length: u32| text(ColumnType::Char { length }, length as usize - 1);
    // As many rows as one event of the binlog holds.
    let batches = [
        ("sysbench", batch(&[INT, INT, fixed_text(120), fixed_text(60)], 42)),
        ("wide", batch(&(0..200).map(wide_column).collect::<Vec<_>>(), 4)),
        ("large", batch(&[INT, text(ColumnType::Text { size: LobSize::Medium }, 100 << 10)], 1)),
    ];
    let of_files = |protocol: &str| encoder_of(&json!({"uri": "s3://bench/shop", "protocol": protocol}));
    let encoders = [
        ("ticdc", debezium("ticdc", false)),
        ("ticdc-schemas", debezium("ticdc", true)),
        ("connect", debezium("connect", false)),
        ("connect-schemas", debezium("connect", true)),
        ("csv", of_files("csv")),
        ("canal-json", of_files("canal-json")),
    ];
    for (format, mut encoder) in encoders {
        let mut group = criterion.benchmark_group(format!("encode/{format}"));
        for (name, batch) in &batches {
            let mut out = Messages::default();
            let mut encode = || {
                out.clear();
                let rows = encoder.rows(&TRANSACTION, black_box(batch)).unwrap();
                rows.encode(&TRANSACTION, batch, 0..batch.len(), NOW_MILLIS, &mut out).unwrap();
                black_box(&out).iter().len()
            };
            assert_eq!(encode(), batch.len());
            group.throughput(Throughput::Elements(batch.len() as u64));
            group.bench_function(*name, |bencher| bencher.iter(&mut encode));
        }
    }
}

criterion_group!(benches, encode);
criterion_main!(benches);
