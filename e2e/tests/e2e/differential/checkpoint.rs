//! Reads a feed's stored checkpoint.

use std::collections::HashMap;

use anyhow::{Context, Result};
use changefeed_e2e::{Feed, Kafka};
use changefeed_model::{Boundary, Record};

/// That of the highest epoch.
pub async fn stored(kafka: &Kafka, feed: &Feed) -> Result<Boundary> {
    let mut latest = HashMap::new();
    for record in kafka.records(&feed.checkpoint_topic()).await? {
        latest.insert(String::from_utf8(record.key.context("no key")?)?, record.value);
    }
    let value = |key: String| latest.get(&key)?.as_deref();
    let epochs = latest.keys().filter_map(|key| key.strip_prefix("checkpoint/0/")?.parse::<u64>().ok());
    let epoch = epochs.max().context("nothing is stored")?;
    let record = Record::parse(value(format!("checkpoint/0/{epoch}")).context("it was removed")?)?;
    Ok(record.into_checkpoint(|id| value(format!("tables/0/{epoch}/{id}")))?.position.boundary)
}
