//! Whether every inserted row arrived in canal-json or csv: once, in order and with its values.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::Tally;
use super::tally::Row;

#[derive(Default)]
pub struct Inserts {
    pub tally: Tally,
    /// Of the messages or the files.
    pub bytes: u64,
    last_ids: HashMap<String, u64>,
}

#[derive(Deserialize)]
struct Canal<'a> {
    table: &'a str,
    #[serde(rename = "type")]
    kind: &'a str,
    data: [Row; 1],
}

impl Inserts {
    /// A message, or a file with one on each line.
    pub fn read_canal_json(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes += bytes.len() as u64;
        for line in str::from_utf8(bytes)?.lines() {
            let Canal { table, kind, data: [row] } =
                serde_json::from_str(line).with_context(|| format!("cannot read {line:.500}"))?;
            ensure!(kind == "INSERT", "this is no insert: {line:.500}");
            self.add(table, &row)?;
        }
        Ok(())
    }

    /// No workload has a comma, a quote or a line break in a value.
    pub fn read_csv(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes += bytes.len() as u64;
        for line in str::from_utf8(bytes)?.lines() {
            let mut fields = line.split(',').map(|field| field.trim_matches('"'));
            let [Some("I"), Some(table), Some(_database)] = [(); 3].map(|()| fields.next()) else {
                bail!("this is no insert: {line:.500}");
            };
            self.add(table, &fields.collect())?;
        }
        Ok(())
    }

    fn add(&mut self, table: &str, row: &Row) -> Result<()> {
        let change = row.inserted_into(table)?;
        let last = self.last_ids.insert(table.to_owned(), change.id);
        ensure!(last < Some(change.id), "row {} of {table} is repeated or out of order", change.id);
        self.tally.add(Some(change));
        Ok(())
    }
}

#[test]
fn a_lost_changed_repeated_or_late_insert_is_noticed_in_both_formats() {
    let digest = ["t|1|a", "t|2|b"].iter().map(|row| u64::from(crc32fast::hash(row.as_bytes()))).sum();
    let table = Tally { rows: 2, tombstones: 0, digest };
    let verdicts = |rows: &[(u64, &str)]| {
        let (mut json, mut csv) = (String::new(), String::new());
        for (id, c) in rows {
            json += &format!(r#"{{"table":"t","type":"INSERT","data":[{{"id":"{id}","c":"{c}"}}]}}"#);
            json += "\r\n";
            csv += &format!("\"I\",\"t\",\"bench\",{id},\"{c}\"\r\n");
        }
        let (mut of_json, mut of_csv) = (Inserts::default(), Inserts::default());
        [
            of_json.read_canal_json(json.as_bytes()).is_ok() && of_json.tally == table,
            of_csv.read_csv(csv.as_bytes()).is_ok() && of_csv.tally == table,
        ]
    };
    assert_eq!(verdicts(&[(1, "a"), (2, "b")]), [true; 2]);
    for wrong in [&[(1, "a")][..], &[(1, "a"), (2, "x")], &[(1, "a"), (1, "a"), (2, "b")], &[(2, "b"), (1, "a")]] {
        assert_eq!(verdicts(wrong), [false; 2], "{wrong:?}");
    }
}
