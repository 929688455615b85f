//! Whether every row arrived, with its values, exactly once.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::workload::Workload;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub rows: u64,
    pub tombstones: u64,
    /// The checksums of all after-images, less those of all before-images. Whatever the order, that is the sum over
    /// the tables' rows at the end less the sum at the start, which the server computes by itself.
    pub digest: u64,
}

impl Tally {
    pub fn messages(&self) -> u64 {
        self.rows + self.tombstones
    }

    /// `None` is a tombstone.
    pub fn add(&mut self, change: Option<Change>) {
        match change {
            Some(change) => (self.rows, self.digest) = (self.rows + 1, self.digest.wrapping_add(change.digest)),
            None => self.tombstones += 1,
        }
    }

    pub fn must_be(&self, expected: &Self) -> Result<()> {
        ensure!(self == expected, "the sink holds {self:?}, and should hold {expected:?}");
        Ok(())
    }
}

/// What one message says.
#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub id: u64,
    digest: u64,
}

impl Change {
    /// Fails unless the message has the workload's form and its row's key. Gives `None` for a tombstone.
    pub fn read(workload: Workload, topic: &str, key: Option<&[u8]>, value: Option<&[u8]>) -> Result<Option<Self>> {
        let Key { id } = payload(workload, key.context("a message has no key")?)?;
        let Some(value) = value else { return Ok(None) };
        let Envelope { op, before, after } = payload(workload, value)?;
        match (workload == Workload::Snapshot, op, &before, &after) {
            (true, "r", None, Some(_))
            | (false, "c", None, Some(_))
            | (false, "u", Some(_), Some(_))
            | (false, "d", Some(_), None) => {}
            _ => bail!("row {id} has an unexpected op, {op}, or the wrong images for it"),
        }
        let table = topic.rsplit('.').next().unwrap_or(topic);
        let checksum = |row: Option<Row>| row.map_or(Ok(0), |row| row.checksum(table, id));
        Ok(Some(Self { id, digest: checksum(after)?.wrapping_sub(checksum(before)?) }))
    }
}

fn payload<'a, T: Deserialize<'a>>(workload: Workload, json: &'a [u8]) -> Result<T> {
    #[derive(Deserialize)]
    struct WithSchema<T> {
        #[serde(rename = "schema")]
        _schema: IgnoredAny,
        payload: T,
    }
    let text = str::from_utf8(json)?;
    let parsed = if workload.has_schemas() {
        serde_json::from_str(text).map(|whole: WithSchema<T>| whole.payload)
    } else {
        serde_json::from_str(text)
    };
    parsed.with_context(|| format!("cannot read {text:.500}"))
}

#[derive(Deserialize)]
struct Key {
    id: u64,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    op: &'a str,
    before: Option<Row>,
    after: Option<Row>,
}

/// Each value after a bar, without its quotes. No workload has a character that JSON escapes.
pub(super) struct Row(String);

impl Row {
    /// The first value is the id.
    pub fn inserted_into(&self, table: &str) -> Result<Change> {
        let id = self.0.split('|').nth(1).and_then(|id| id.parse().ok());
        let id = id.with_context(|| format!("the row {:.100} has no id", self.0))?;
        Ok(Change { id, digest: self.checksum(table, id)? })
    }

    fn checksum(&self, table: &str, id: u64) -> Result<u64> {
        ensure!(self.0.starts_with(&format!("|{id}|")), "the key {id} came with the row {:.100}", self.0);
        let mut crc = crc32fast::Hasher::new();
        crc.update(table.as_bytes());
        crc.update(self.0.as_bytes());
        Ok(crc.finalize().into())
    }
}

impl<'a> FromIterator<&'a str> for Row {
    fn from_iter<I: IntoIterator<Item = &'a str>>(values: I) -> Self {
        Self(values.into_iter().flat_map(|value| ["|", value]).collect())
    }
}

impl<'de> Deserialize<'de> for Row {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(String::with_capacity(256)))
    }
}

impl<'de> Visitor<'de> for Row {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a row")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((IgnoredAny, value)) = map.next_entry::<_, &RawValue>()? {
            self.0.extend(["|", value.get().trim_matches('"')]);
        }
        Ok(self)
    }
}

#[test]
fn only_the_whole_history_with_its_values_adds_up_to_the_table() {
    let tally = |values: &[&str]| {
        values.iter().try_fold(Tally::default(), |mut tally, value| {
            tally.add(Change::read(Workload::Oltp, "shop.bench.t", Some(br#"{"id":7}"#), Some(value.as_bytes()))?);
            anyhow::Ok(tally)
        })
    };
    let insert = r#"{"before":null,"after":{"id":7,"c":"old"},"op":"c"}"#;
    let update = r#"{"before":{"id":7,"c":"old"},"after":{"id":7,"c":"new"},"op":"u"}"#;
    let table = Tally { rows: 2, tombstones: 0, digest: crc32fast::hash(b"t|7|new").into() };
    assert_eq!(tally(&[insert, update]).unwrap(), table);
    assert_ne!(tally(&[insert, insert]).unwrap(), table);
    assert_ne!(tally(&[&insert.replace("old", "odd"), update]).unwrap(), table);
    assert!(tally(&[&insert.replace('7', "8")]).is_err());
}
