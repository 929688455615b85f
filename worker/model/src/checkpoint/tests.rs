use std::collections::HashMap;
use std::sync::Arc;

use super::record::FORMAT_VERSION;
use super::*;
use crate::{Boundary, Catalog, Column, ColumnType, TableDef, TableEntry, TableName};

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
        let table = TableDef {
            name: name.clone(),
            columns: columns.collect(),
            indexes: vec![],
            charset: "ascii".into(),
            route: None,
        };
        (name, TableEntry::Known(Arc::new(table)))
    };
    Arc::new(Catalog { tables: (0..tables).map(table).collect(), ..Catalog::default() })
}

fn chunked(boundary: &Boundary) -> ChunkedTables {
    let mut tables = ChunkedTables::default();
    tables.update(boundary);
    tables
}

fn holding(catalog: Arc<Catalog>) -> Boundary {
    Boundary { catalog, ..open(RECORD_V1, Some(CHUNK_V1)).unwrap().position.boundary }
}

#[test]
fn requests_and_unknown_tables_open_and_are_written_back() {
    let checkpoint = open(RECORD_V1, Some(CHUNK_V1)).unwrap();
    assert_eq!(checkpoint.position.to_string(), "binlog.000002:158, then 3 rows of binlog.000002:158");

    let chunked = chunked(&checkpoint.position.boundary);
    assert_eq!(chunked.chunks().next().unwrap().bytes, CHUNK_V1.as_bytes());
    let written = Record::new(&checkpoint, &chunked).to_bytes();
    assert_eq!(fixtures::content(&written), fixtures::content(RECORD_V1.as_bytes()));
}

#[test]
fn a_member_that_a_newer_worker_gave_a_definition_is_refused() {
    for member in
        ["\"charset\":\"utf8mb4\"}}", "\"table\":\"odd\"", "\"indexes\"", "\"unsigned\"", "\"width\"", "\"unique\""]
    {
        let chunk = CHUNK_V1.replacen(member, &format!("\"novel\":1,{member}"), 1);
        let record = RECORD_V1.replace(&digest(CHUNK_V1.as_bytes()), &digest(chunk.as_bytes()));
        assert!(open(&record, Some(&chunk)).unwrap_err().message.contains("unknown field `novel`"), "{member}");
    }
}

#[test]
fn a_checkpoint_remembers_only_its_last_holders_and_none_without_a_uid() {
    let mut checkpoint = open(RECORD_V1, Some(CHUNK_V1)).unwrap();
    for uid in (0..10).flat_map(|n| [Some(n.to_string()), None, Some(n.to_string())]) {
        Identity { feed: "shop/orders".to_owned(), uid }.hold(&mut checkpoint);
    }
    assert_eq!(checkpoint.resources, ["2", "3", "4", "5", "6", "7", "8", "9"]);
}

#[test]
fn a_rival_that_has_gone_is_no_longer_warned_of() {
    let rival = Rival { identity: Identity { feed: "a/b".to_owned(), uid: None }, time_millis: 0 };
    assert!(rival.warning(2 * Rival::RENEWAL_MILLIS).is_some() && rival.warning(3 * Rival::RENEWAL_MILLIS).is_none());
}

#[test]
fn what_cannot_be_interpreted_is_refused_whole() {
    let edited = |from: &str, to: &str| open(&RECORD_V1.replace(from, to), Some(CHUNK_V1));
    for (result, cause) in [
        (edited(r#""version":1"#, &format!(r#""version":{}"#, FORMAT_VERSION + 1)), "format version"),
        (edited(r#""version":1"#, r#""version":2"#), "checksum"),
        (edited(r#""sink""#, r#""novel":1,"sink""#), "unknown field `novel`"),
        (edited(r#""of":1"#, r#""of":3"#), "worker 0 of 3 in generation 0"),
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
    let (before, after) = (chunked(&holding(catalog(2000, 3))), chunked(&holding(catalog(2000, 4))));
    let is_new = |chunk: &&Chunk| before.chunks().all(|old| old.id != chunk.id);
    assert!(after.chunks().count() > 10);
    assert_eq!(after.chunks().filter(is_new).count(), 1);
}

#[test]
fn a_definition_larger_than_a_chunk_survives() {
    let original = catalog(5, 9000);
    let chunked = chunked(&holding(original.clone()));
    assert!(chunked.chunks().count() > 2 && chunked.chunks().all(|chunk| chunk.bytes.len() <= 128 << 10));

    let manifest: Vec<_> = chunked.chunks().map(|chunk| chunk.id.clone()).collect();
    let by_id: HashMap<_, _> = chunked.chunks().map(|chunk| (&*chunk.id, &*chunk.bytes)).collect();
    assert_eq!(chunks::join(&manifest, |id| by_id.get(id).copied()).unwrap().0, *original);
}
