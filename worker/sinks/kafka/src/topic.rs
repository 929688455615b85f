//! The feed's data topic: its partitions, and its limit K.

use std::collections::BTreeMap;

use changefeed_crds::report::{LimitSource, TopicLimit};
use changefeed_crds::settings::KafkaSettings;
use changefeed_model::{Fault, Reason, Result, TableName};
use rdkafka::admin::ConfigSource;
use serde::Deserialize;

use crate::admin::Admin;

const DEFAULT_PARTITIONS: i32 = 3;
const MEBIBYTE: u64 = 1 << 20;

pub(crate) struct Topic {
    /// How many partitions the feed writes to, from the first.
    pub(crate) partitions: i32,
    /// How many have been added since the feed chose that number.
    added: i32,
    pub(crate) limit: TopicLimit,
    pub(crate) is_compacted: bool,
}

/// The sink's part of the checkpoint. Another count would move tables to other partitions, where their
/// changes have no order with the earlier ones, so it changes only when the user asks for that.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct State {
    partitions: BTreeMap<String, i32>,
}

impl Topic {
    /// `state` is from the checkpoint, or null.
    pub(crate) async fn open(admin: &Admin, settings: &KafkaSettings, state: &serde_json::Value) -> Result<Self> {
        let name = &settings.topic;
        let state = Option::<State>::deserialize(state).map_err(|error| {
            Fault::new(Reason::ErrCheckpointUnreadable, format!("the checkpoint is not a Kafka sink's: {error}"))
        })?;
        let kept = state.and_then(|state| state.partitions.get(name).copied()).filter(|&count| count > 0);
        let available = match admin.partition_count(name).await? {
            Some(count) => count,
            None => {
                require_auto_create(settings, name, "")?;
                let partitions = settings.partition_num.or(kept).unwrap_or(DEFAULT_PARTITIONS);
                admin.create(name, partitions, settings.replication_factor, &settings.topic_config).await?
            }
        };
        Self::describe(admin, settings, available, kept).await
    }

    /// Fails where `open` would, as far as reading can tell. Returns the warnings.
    pub(crate) async fn check(admin: &Admin, settings: &KafkaSettings) -> Result<Vec<String>> {
        match admin.partition_count(&settings.topic).await? {
            None => require_auto_create(settings, &settings.topic, "").map(|()| Vec::new()),
            Some(available) => Ok(Self::describe(admin, settings, available, None).await?.warnings().collect()),
        }
    }

    async fn describe(admin: &Admin, settings: &KafkaSettings, available: i32, kept: Option<i32>) -> Result<Self> {
        let name = &settings.topic;
        let partitions = settings.partition_num.unwrap_or(kept.unwrap_or(available).min(available));
        if partitions > available {
            let message = format!("partition-num is {partitions}, but topic {name} has only {available}");
            return Err(Fault::new(Reason::ErrTopicConfig, message)
                .with_remedy("Lower partition-num, or add partitions to the topic."));
        }
        let added = if settings.partition_num.is_some() { 0 } else { available - partitions };
        let Reading { limit, is_compacted } = Reading::take(admin, settings).await?;
        Ok(Self { partitions, added, limit, is_compacted })
    }

    pub(crate) fn state(&self) -> serde_json::Value {
        serde_json::json!({ "partitions": { self.name(): self.partitions } })
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        let TopicLimit { topic, max_message_bytes, source } = &self.limit;
        let unread = (*source == LimitSource::Fallback).then(|| {
            format!(
                "The limit of topic {topic} cannot be read, so max-message-bytes ({max_message_bytes}) stands in for \
                 it. Allow the feed DescribeConfigs on the topic."
            )
        });
        let grown = (self.added > 0).then(|| {
            format!(
                "Topic {topic} has gained partitions. The feed keeps to the first {}, so that each table stays in \
                 order. Set partition-num to use more.",
                self.partitions
            )
        });
        let compacted = self.is_compacted.then(|| {
            format!(
                "Topic {topic} is compacted, so Kafka keeps only the last message for each key. DDL and the rows of a \
                 table without a key share one, and with debezium-disable-schema so may rows of different tables."
            )
        });
        unread.into_iter().chain(grown).chain(compacted)
    }

    pub(crate) fn name(&self) -> &str {
        &self.limit.topic
    }

    /// TiCDC's default: a table's rows all go to one partition.
    pub(crate) fn partition_of(&self, table: &TableName) -> i32 {
        let mut hash = crc32fast::Hasher::new();
        hash.update(table.schema.as_bytes());
        hash.update(table.table.as_bytes());
        (hash.finalize() % self.partitions.unsigned_abs()) as i32
    }

    /// `subject` is the row or statement, and `refused` tells the broker's verdict from our own check.
    pub(crate) fn too_large(&self, settings: &KafkaSettings, subject: &str, size: u64, refused: bool) -> Fault {
        let TopicLimit { topic, max_message_bytes: limit, source } = &self.limit;
        let unread = *source == LimitSource::Fallback;
        let verdict = match (unread, refused) {
            (false, false) => format!("topic {topic} takes {limit}"),
            (false, true) => format!("the broker refused it for topic {topic}, which takes {limit}"),
            (true, false) => format!("the limit of topic {topic} cannot be read, so max-message-bytes holds: {limit}"),
            (true, true) => format!("the broker refused it for topic {topic}, whose limit cannot be read"),
        };
        let command = raise_limit_command(settings, topic, size);
        let remedy = if unread && !refused {
            format!(
                "Allow the feed DescribeConfigs on the topic, or raise max-message-bytes. To raise the topic's own limit: {command}"
            )
        } else {
            format!("Raise the topic's limit, and the feed goes on by itself: {command}")
        };
        Fault::new(Reason::ErrMessageTooLarge, format!("{subject} is {size} bytes, and {verdict}")).with_remedy(remedy)
    }
}

/// What the topic's settings say.
pub(crate) struct Reading {
    pub(crate) limit: TopicLimit,
    pub(crate) is_compacted: bool,
}

impl Reading {
    /// A topic without a limit of its own, such as a new one, shows the broker's.
    ///
    /// A topic's own limit may differ from the broker's either way, so when it cannot be read the
    /// broker's is no substitute: T stands in, and the broker has the last word.
    pub(crate) async fn take(admin: &Admin, settings: &KafkaSettings) -> Result<Self> {
        const LIMIT: &str = "max.message.bytes";
        let config = admin.topic_config(&settings.topic).await?;
        let value = |key: &str| config.get(key)?.value.as_deref();
        let (max_message_bytes, source) = match value(LIMIT).and_then(|text| text.parse().ok()) {
            Some(bytes) if config[LIMIT].source == ConfigSource::DynamicTopic => (bytes, LimitSource::Topic),
            Some(bytes) => (bytes, LimitSource::Broker),
            None => (settings.max_message_bytes, LimitSource::Fallback),
        };
        Ok(Self {
            limit: TopicLimit { topic: settings.topic.clone(), max_message_bytes, source },
            is_compacted: value("cleanup.policy").is_some_and(|policy| policy.contains("compact")),
        })
    }
}

/// `options` are what `kafka-topics.sh` needs besides the name.
pub(crate) fn require_auto_create(settings: &KafkaSettings, topic: &str, options: &str) -> Result<()> {
    if settings.auto_create_topic {
        return Ok(());
    }
    let message = format!("topic {topic} does not exist, and auto-create-topic is false");
    let broker = settings.brokers.join(",");
    Err(Fault::new(Reason::ErrTopicConfig, message).with_remedy(format!(
        "Create it: kafka-topics.sh --bootstrap-server {broker} --create --topic {topic}{options}"
    )))
}

pub(crate) fn raise_limit_command(settings: &KafkaSettings, topic: &str, size: u64) -> String {
    alter_command(settings, topic, &format!("max.message.bytes={}", size.next_multiple_of(MEBIBYTE)))
}

pub(crate) fn alter_command(settings: &KafkaSettings, topic: &str, setting: &str) -> String {
    let broker = settings.brokers.join(",");
    format!("kafka-configs.sh --bootstrap-server {broker} --alter --topic {topic} --add-config {setting}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_land_on_the_partitions_that_ticdc_chooses() {
        const HASH_OF_SHOP_ORDERS: u32 = 2_818_657_056;
        for partitions in [1, 7, 16, 1000] {
            let limit = TopicLimit { topic: "t".into(), max_message_bytes: 1, source: LimitSource::Topic };
            let partition = Topic { partitions, added: 0, limit, is_compacted: false }
                .partition_of(&TableName::new("shop", "orders"));
            assert_eq!(partition as u32, HASH_OF_SHOP_ORDERS % partitions as u32);
        }
    }
}
