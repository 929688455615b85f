//! Whether every row arrived in any protocol, judged by what `changefeed-worker tail` prints.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Tally;

/// The rows of one partition, from a table of sysbench's shape.
pub struct Decoded {
    /// Of each row's message, in order.
    offsets: Vec<u64>,
    /// Of each new row, in order.
    ids: Vec<u64>,
    /// As in [`Tally`].
    digest: u64,
    has_only_inserts: bool,
}

#[derive(Deserialize)]
struct Line<'a> {
    offset: u64,
    #[serde(rename = "type")]
    kind: &'a str,
    op: Option<&'a str>,
    table: Option<&'a str>,
    before: Option<Row<'a>>,
    after: Option<Row<'a>>,
}

/// A protocol without old rows may give the key alone.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Row<'a> {
    id: u64,
    k: i64,
    c: &'a str,
    pad: &'a str,
}

impl Decoded {
    pub fn read(printed: &str) -> Result<Self> {
        let mut decoded = Self { offsets: Vec::new(), ids: Vec::new(), digest: 0, has_only_inserts: true };
        for text in printed.lines() {
            let line: Line = serde_json::from_str(text).with_context(|| format!("cannot read {text:.500}"))?;
            let ("row", Some(table)) = (line.kind, line.table) else { continue };
            let checksum = |row: Option<Row>| {
                let text = row.map(|Row { id, k, c, pad }| format!("{table}|{id}|{k}|{c}|{pad}"));
                text.map_or(0, |text| u64::from(crc32fast::hash(text.as_bytes())))
            };
            decoded.offsets.push(line.offset);
            decoded.ids.extend(line.after.as_ref().map(|row| row.id));
            decoded.digest = decoded.digest.wrapping_add(checksum(line.after)).wrapping_sub(checksum(line.before));
            decoded.has_only_inserts &= line.op == Some("insert");
        }
        Ok(decoded)
    }

    /// Without the old rows, updates and deletes can only be counted.
    pub fn must_be(&self, expected: &Tally, has_old_rows: bool) -> Result<()> {
        let rows = self.offsets.len() as u64;
        ensure!(rows == expected.rows, "the topic holds {rows} rows, and should hold {}", expected.rows);
        let can_add_up = has_old_rows || self.has_only_inserts;
        ensure!(!can_add_up || self.digest == expected.digest, "the rows' values do not add up to the table");
        Ok(())
    }

    /// For inserts whose ids count from 0, that many to a transaction.
    pub fn must_be_in_commit_order(&self, rows_per_transaction: u64) -> Result<()> {
        let is_sorted = self.ids.is_sorted_by_key(|id| id / rows_per_transaction);
        ensure!(is_sorted, "a row follows one of a later transaction");
        Ok(())
    }

    /// The part of all rows that so many of the first messages hold.
    pub fn share(&self, messages: u64) -> f64 {
        self.offsets.partition_point(|offset| *offset < messages) as f64 / self.offsets.len() as f64
    }
}

#[test]
fn rows_are_counted_and_not_their_messages() {
    let row = |offset, id| {
        let after = serde_json::json!({"id": id, "k": 5, "c": "c", "pad": "p"});
        format!(r#"{{"offset":{offset},"type":"row","op":"insert","table":"t","after":{after}}}"#)
    };
    let lines =
        [r#"{"offset":0,"type":"bootstrap","table":"t"}"#.to_owned(), row(1, 1), row(1, 2), row(1, 3), row(2, 4)];
    let digest = (1..=4).map(|id| u64::from(crc32fast::hash(format!("t|{id}|5|c|p").as_bytes()))).sum();
    let table = Tally { rows: 4, tombstones: 0, digest };

    let decoded = Decoded::read(&lines.join("\n")).unwrap();
    decoded.must_be(&table, false).unwrap();
    assert_eq!([1, 2, 3].map(|messages| decoded.share(messages)), [0.0, 0.75, 1.0]);
    let swapped = Decoded::read(&[row(1, 3), row(2, 2)].join("\n")).unwrap();
    assert!(swapped.must_be_in_commit_order(2).is_ok() && swapped.must_be_in_commit_order(3).is_err());
    assert!(Decoded::read(&lines[..4].join("\n")).unwrap().must_be(&table, false).is_err());
    assert!(Decoded::read(&lines.join("\n").replace(":5", ":6")).unwrap().must_be(&table, false).is_err());
}
