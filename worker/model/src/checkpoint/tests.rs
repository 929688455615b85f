use std::collections::HashMap;
use std::sync::Arc;

use super::*;
use crate::{Catalog, Column, ColumnType, TableDef, TableEntry, TableName};

/// As format version 1 stored them. Every later version must go on reading these.
const RECORD_V1: &str = r#"{"version":1,"id":"c0ffee","feed":"shop/orders","epoch":7,"share":{"index":0,"of":1},"clock":{"commit_ts":445644800000000001,"in_second":1},"time_millis":1700000000000,"source":{"text":"binlog.000002:158","state":{"offset":158}},"partial":{"transaction":{"series":"binlog.000002","number":158,"server":"u"},"ordinal":3},"requests":{"rewind":"a"},"sink":null,"tables":["8ee9dece28c89382f333c92a59efd68d"]}"#;
const CHUNK_V1: &str = concat!(
    r#"{"database":{"name":"shop","definition":{"charset":"utf8mb4"}}}"#,
    "\n",
    r#"{"unknown":{"name":{"schema":"shop","table":"odd"},"why":"unread DDL"}}"#,
    "\n",
    r#"{"table":{"name":{"schema":"shop","table":"orders"},"columns":[{"name":"id","type":{"int":{"size":"big","width":null}},"unsigned":true},{"name":"note","type":{"varchar":{"length":9}},"nullable":true,"charset":"latin1","default":{"literal":"x"}}],"indexes":[{"name":"PRIMARY","columns":[0],"unique":true}],"charset":"utf8mb4"}}"#,
    "\n",
);

fn open(record: &str, chunk: Option<&str>) -> Result<Checkpoint> {
    Record::parse(record.as_bytes())?.into_checkpoint(|_| chunk.map(str::as_bytes))
}

fn catalog(tables: usize, columns_of_first: usize) -> Arc<Catalog> {
    let table = |n: usize| {
        let name = TableName::new("shop", format!("t{n}"));
        let columns =
            (0..if n == 0 { columns_of_first } else { 3 }).map(|c| Column::new(format!("c{c}"), ColumnType::Json));
        let table =
            TableDef { name: name.clone(), columns: columns.collect(), indexes: vec![], charset: "ascii".into() };
        (name, TableEntry::Known(Arc::new(table)))
    };
    Arc::new(Catalog { tables: (0..tables).map(table).collect(), ..Catalog::default() })
}

#[test]
fn version_1_opens_and_is_written_back_unchanged() {
    let checkpoint = open(RECORD_V1, Some(CHUNK_V1)).unwrap();
    assert_eq!(checkpoint.position.to_string(), "binlog.000002:158, then 3 rows of binlog.000002:158");

    let chunked = ChunkedCatalog::new(&checkpoint.position.boundary.catalog);
    assert_eq!(chunked.chunks()[0].bytes, CHUNK_V1.as_bytes());
    assert_eq!(Record::new(&checkpoint, &chunked).to_bytes(), RECORD_V1.as_bytes());
}

#[test]
fn what_cannot_be_interpreted_is_refused_whole() {
    let edited = |from, to| open(&RECORD_V1.replace(from, to), Some(CHUNK_V1));
    for (result, cause) in [
        (edited(r#""version":1"#, r#""version":2"#), "format version 2"),
        (edited(r#""sink""#, r#""novel":1,"sink""#), "unknown field `novel`"),
        (edited(r#""of":1"#, r#""of":3"#), "one of 3 workers"),
        (edited("445644800000000001", "18446744073709551615"), "clock is out of range"),
        (open(&RECORD_V1[..90], Some(CHUNK_V1)), "EOF"),
        (open(RECORD_V1, None), "are missing"),
        (open(RECORD_V1, Some(&CHUNK_V1.replace("latin1", "latin2"))), "are damaged"),
    ] {
        let fault = result.unwrap_err();
        assert_eq!(fault.reason, Reason::ErrCheckpointUnreadable);
        assert!(fault.message.contains(cause), "{fault}");
    }
}

#[test]
fn a_change_to_one_table_leaves_the_other_chunks_as_they_are() {
    let (before, after) = (ChunkedCatalog::new(&catalog(2000, 3)), ChunkedCatalog::new(&catalog(2000, 4)));
    let is_new = |chunk: &&Chunk| before.chunks().iter().all(|old| old.id != chunk.id);
    assert!(after.chunks().len() > 10);
    assert_eq!(after.chunks().iter().filter(is_new).count(), 1);
}

#[test]
fn a_definition_larger_than_a_chunk_survives() {
    let original = catalog(5, 9000);
    let chunked = ChunkedCatalog::new(&original);
    assert!(chunked.chunks().len() > 2 && chunked.chunks().iter().all(|chunk| chunk.bytes.len() <= 128 << 10));

    let manifest: Vec<_> = chunked.chunks().iter().map(|chunk| chunk.id.clone()).collect();
    let by_id: HashMap<_, _> = chunked.chunks().iter().map(|chunk| (&*chunk.id, &*chunk.bytes)).collect();
    assert_eq!(chunks::join(&manifest, |id| by_id.get(id).copied()).unwrap(), *original);
}
