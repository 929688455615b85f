//! Topics and their settings. Each change has reached the broker by the time it returns.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use rdkafka::admin::{AdminClient, AdminOptions, NewPartitions, NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::{Offset, TopicPartitionList};

use super::Kafka;
use super::wire::Request;
use crate::wait::{PATIENCE, eventually};

const INCREMENTAL_ALTER_CONFIGS: i16 = 44;
const BROKER_DEFAULT: i32 = -1;

pub(super) struct Metadata {
    pub has_broker: bool,
    /// How many partitions of each topic have a leader.
    pub partitions: BTreeMap<String, usize>,
}

impl Kafka {
    /// Creates a topic, with settings such as `("max.message.bytes", "524288")`.
    pub async fn create_topic(&self, topic: &str, partitions: usize, settings: &[(&str, &str)]) -> Result<()> {
        self.create_replicated_topic(topic, partitions, BROKER_DEFAULT, settings).await
    }

    pub async fn create_replicated_topic(
        &self,
        topic: &str,
        partitions: usize,
        copies: i32,
        settings: &[(&str, &str)],
    ) -> Result<()> {
        let mut new = NewTopic::new(topic, partitions.try_into()?, TopicReplication::Fixed(copies));
        new.config = settings.to_vec();
        let admin = self.admin()?;
        for result in admin.create_topics([&new], &AdminOptions::new()).await? {
            result.map_err(|(_, code)| anyhow!("cannot create {topic}: {code}"))?;
        }
        self.wait_for_leaders(topic, partitions).await
    }

    /// Raises a topic's number of partitions to `partitions`.
    pub async fn grow_topic(&self, topic: &str, partitions: usize) -> Result<()> {
        let admin = self.admin()?;
        for result in admin.create_partitions([&NewPartitions::new(topic, partitions)], &AdminOptions::new()).await? {
            result.map_err(|(_, code)| anyhow!("cannot add partitions to {topic}: {code}"))?;
        }
        self.wait_for_leaders(topic, partitions).await
    }

    async fn wait_for_leaders(&self, topic: &str, partitions: usize) -> Result<()> {
        eventually(&format!("{topic} to have leaders"), PATIENCE, async || {
            let led = self.partition_count(topic).await?;
            ensure!(led == partitions, "{led} partitions have one");
            Ok(())
        })
        .await
    }

    /// Deletes a partition's records below that offset, as retention does.
    pub async fn delete_records(&self, topic: &str, partition: i32, below: i64) -> Result<()> {
        let mut offsets = TopicPartitionList::new();
        offsets.add_partition_offset(topic, partition, Offset::Offset(below))?;
        let oldest = self.admin()?.delete_records(&offsets, &AdminOptions::new()).await?;
        Ok(oldest.elements().iter().try_for_each(|partition| partition.error())?)
    }

    pub async fn delete_topic(&self, topic: &str) -> Result<()> {
        let admin = self.admin()?;
        for result in admin.delete_topics(&[topic], &AdminOptions::new()).await? {
            result.map_err(|(_, code)| anyhow!("cannot delete {topic}: {code}"))?;
        }
        eventually(&format!("{topic} to be gone"), PATIENCE, async || {
            let listed = self.metadata().await?.partitions.contains_key(topic);
            ensure!(!listed, "it is still listed, or a client created it again");
            Ok(())
        })
        .await
    }

    pub async fn topics(&self) -> Result<Vec<String>> {
        Ok(self.metadata().await?.partitions.into_keys().collect())
    }

    pub async fn partition_count(&self, topic: &str) -> Result<usize> {
        let count = self.metadata().await?.partitions.remove(topic);
        count.with_context(|| format!("there is no topic {topic}"))
    }

    /// Every setting of a topic, defaults included.
    pub async fn topic_config(&self, topic: &str) -> Result<BTreeMap<String, String>> {
        let admin = self.admin()?;
        let resource = ResourceSpecifier::Topic(topic);
        let mut results = admin.describe_configs([&resource], &AdminOptions::new()).await?;
        let entries = results.pop().context("no result")??.entries;
        // The client library drops the broker's error and leaves an empty list.
        ensure!(!entries.is_empty(), "{topic} is missing, or access denied");
        Ok(entries.into_iter().filter_map(|entry| Some((entry.name, entry.value?))).collect())
    }

    /// Changes one setting of a topic and no other, as `kafka-configs.sh --alter` does.
    pub async fn set_topic_config(&self, topic: &str, name: &str, value: impl ToString) -> Result<()> {
        const TOPIC: u8 = 2;
        const SET: u8 = 0;
        const VALIDATE_ONLY: bool = false;
        let value = value.to_string();
        Request::new(INCREMENTAL_ALTER_CONFIGS, 0)
            .array_of(1)
            .int8(TOPIC)
            .string(topic)
            .array_of(1)
            .string(name)
            .int8(SET)
            .string(&value)
            .int8(VALIDATE_ONLY.into())
            .send(&self.address())
            .await?
            .only_result()
            .with_context(|| format!("cannot set {name} of {topic}"))?;
        eventually(&format!("{name} to be {value}"), PATIENCE, async || {
            // Where the test has denied DescribeConfigs there is no way to tell.
            if let Ok(settings) = self.topic_config(topic).await {
                let seen = settings.get(name);
                ensure!(seen == Some(&value), "{seen:?}");
            }
            Ok(())
        })
        .await
    }

    pub(super) async fn metadata(&self) -> Result<Metadata> {
        let admin = self.admin()?;
        tokio::task::spawn_blocking(move || {
            // Asking for one topic by name could create it.
            let all = admin.inner().fetch_metadata(None, Duration::from_secs(30))?;
            let partitions = all.topics().iter().map(|topic| {
                let led = topic.partitions().iter().filter(|p| p.leader() >= 0);
                (topic.name().to_owned(), led.count())
            });
            Ok(Metadata { has_broker: !all.brokers().is_empty(), partitions: partitions.collect() })
        })
        .await?
    }

    fn admin(&self) -> Result<AdminClient<DefaultClientContext>> {
        Ok(self.client_config().create()?)
    }
}
