//! A checkpoint topic, seen from outside.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use changefeed_e2e::{Kafka, Record};
use serde_json::Value;

/// Offset, key and value, as in the fixtures.
pub type Entry = (i64, String, String);

pub struct CheckpointTopic<'a> {
    pub kafka: &'a Kafka,
    pub name: String,
}

impl CheckpointTopic<'_> {
    pub async fn create(&self, settings: &[(&str, &str)]) -> Result<()> {
        self.kafka.create_topic(&self.name, 1, &[&[("cleanup.policy", "compact")], settings].concat()).await
    }

    /// Creates it with these records, at offsets from 0.
    pub async fn restore(&self, entries: &[Entry]) -> Result<()> {
        self.create(&[]).await?;
        for (_, key, value) in entries {
            self.kafka.produce(&self.name, Some(key.as_bytes()), Some(value.as_bytes())).await?;
        }
        Ok(())
    }

    /// Creates it with a partition for each slot of these records, and each claim at its offset.
    pub async fn restore_slots(&self, entries: &[Entry]) -> Result<()> {
        let mut records = Vec::new();
        for entry @ (offset, key, value) in entries {
            let (times, partition) = (if key.starts_with("claim/") { offset + 1 } else { 1 }, slot_of(entry));
            let (key, value) = (Some(key.clone().into()), Some(value.clone().into()));
            records.extend((0..times).map(|_| Record {
                partition,
                key: key.clone(),
                value: value.clone(),
                ..Record::default()
            }));
        }
        let slots = entries.iter().map(slot_of).max().context("no records")? + 1;
        self.kafka.create_topic(&self.name, slots.try_into()?, &[("cleanup.policy", "compact")]).await?;
        self.kafka.produce_all(&self.name, &records).await
    }

    pub async fn exists(&self) -> Result<bool> {
        Ok(self.kafka.topics().await?.contains(&self.name))
    }

    /// Aborted records and the ends of transactions count too.
    pub async fn end(&self) -> Result<u64> {
        let ends = self.kafka.end_offsets(std::slice::from_ref(&self.name)).await?.read().await?;
        ends[0].context("the topic has no end")
    }

    /// Equal for as long as nothing is written.
    pub async fn content(&self) -> Result<(Vec<Record>, u64)> {
        Ok((self.kafka.records(&self.name).await?, self.end().await?))
    }

    /// Of all records, tombstones included.
    pub async fn keys(&self) -> Result<Vec<String>> {
        self.kafka.records(&self.name).await?.into_iter().map(|record| text(record.key)).collect()
    }

    /// What compaction would leave, in order.
    pub async fn live(&self) -> Result<Vec<Entry>> {
        let records = self.kafka.records(&self.name).await?;
        let latest = BTreeMap::from_iter(records.into_iter().map(|record| (record.key.clone(), record)));
        let live = latest.into_values().filter(|record| record.value.is_some());
        let live = live.map(|record| Ok((record.offset, text(record.key)?, text(record.value)?)));
        let mut live = live.collect::<Result<Vec<_>>>()?;
        live.sort();
        Ok(live)
    }

    /// The record of the highest epoch.
    pub async fn record(&self) -> Result<Value> {
        let records = self.live().await?.into_iter().filter(|(_, key, _)| key.starts_with("checkpoint/"));
        let records: Vec<Value> = records.map(|(.., value)| serde_json::from_str(&value)).collect::<Result<_, _>>()?;
        records.into_iter().max_by_key(|record| record["epoch"].as_u64()).context("no record")
    }
}

pub fn slot_of((_, key, _): &Entry) -> i32 {
    key.split('/').nth(1).and_then(|slot| slot.parse().ok()).unwrap_or(0)
}

fn text(bytes: Option<Vec<u8>>) -> Result<String> {
    Ok(String::from_utf8(bytes.unwrap_or_default())?)
}
