//! Looks up, creates and deletes topics.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use changefeed_crds::settings::KafkaSettings;
use changefeed_model::{Fault, Reason, Result};
use rdkafka::admin::{AdminClient, AdminOptions, ConfigEntry, NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::metadata::Metadata;
use tokio::time::{Instant, sleep};

use crate::client::{Context, base_config, blocking, fault, fault_of_code};

/// Asks for the broker's own default.
const BROKER_DEFAULT: i32 = -1;

#[derive(Clone)]
pub(crate) struct Admin {
    client: Arc<AdminClient<Context>>,
    timeout: Duration,
}

/// A topic's settings. Empty when the feed may not read them.
type Config = HashMap<String, ConfigEntry>;

impl Admin {
    pub(crate) fn new(settings: &KafkaSettings) -> Result<Self> {
        let client = base_config(settings)
            .create_with_context(Context::default())
            .map_err(|error| fault("set up the Kafka client", &error))?;
        Ok(Self { client: Arc::new(client), timeout: settings.dial_timeout })
    }

    /// `None` when the topic does not exist.
    pub(crate) async fn partition_count(&self, topic: &str) -> Result<Option<i32>> {
        let action = format!("look up topic {topic}");
        let metadata = self.metadata(topic).await?;
        let found = metadata.topics().first().ok_or_else(|| fault_of_code(&action, RDKafkaErrorCode::BadMessage))?;
        match found.error().map(RDKafkaErrorCode::from) {
            None if !found.partitions().is_empty() => Ok(Some(found.partitions().len() as i32)),
            None | Some(RDKafkaErrorCode::UnknownTopicOrPartition | RDKafkaErrorCode::UnknownTopic) => Ok(None),
            Some(code) => Err(fault_of_code(&action, code)),
        }
    }

    /// Creates the topic unless someone else just has, and returns its partition count once it shows.
    pub(crate) async fn create(
        &self,
        topic: &str,
        partitions: i32,
        replication: Option<i16>,
        config: &BTreeMap<String, String>,
    ) -> Result<i32> {
        let action = format!("create topic {topic}");
        let replication = TopicReplication::Fixed(replication.map_or(BROKER_DEFAULT, i32::from));
        let request = config.iter().fold(NewTopic::new(topic, partitions, replication), |new, (k, v)| new.set(k, v));
        let results = self.client.create_topics([&request], &self.options()).await;
        for result in results.map_err(|error| self.fault(&action, &error))? {
            match result {
                Ok(_) => tracing::info!(topic, partitions, "created topic"),
                Err((_, RDKafkaErrorCode::TopicAlreadyExists)) => {}
                Err((_, code)) => return Err(fault_of_code(&action, code)),
            }
        }
        let deadline = Instant::now() + self.timeout;
        while Instant::now() < deadline {
            if let Some(count) = self.partition_count(topic).await? {
                return Ok(count);
            }
            sleep(Duration::from_millis(50)).await;
        }
        Err(Fault::new(Reason::ErrSinkUnavailable, format!("topic {topic} was created, but does not show yet")))
    }

    pub(crate) async fn delete(&self, topic: &str) -> Result<()> {
        let action = format!("delete topic {topic}");
        let results = self.client.delete_topics(&[topic], &self.options()).await;
        for result in results.map_err(|error| self.fault(&action, &error))? {
            match result {
                Ok(_) | Err((_, RDKafkaErrorCode::UnknownTopicOrPartition)) => {}
                Err((_, code)) => return Err(fault_of_code(&action, code)),
            }
        }
        Ok(())
    }

    pub(crate) async fn topic_config(&self, topic: &str) -> Result<Config> {
        let described = self.client.describe_configs([&ResourceSpecifier::Topic(topic)], &self.options()).await;
        let resources =
            described.map_err(|error| self.fault(&format!("read the settings of topic {topic}"), &error))?;
        let entries = resources.into_iter().flatten().flat_map(|resource| resource.entries);
        Ok(entries.map(|entry| (entry.name.clone(), entry)).collect())
    }

    /// The offset that the next record in the topic's first partition will get.
    pub(crate) async fn end_offset(&self, topic: &str) -> Result<i64> {
        let (admin, topic) = (self.clone(), topic.to_owned());
        blocking(move || {
            let offsets = admin.client.inner().fetch_watermarks(&topic, 0, admin.timeout);
            offsets.map(|(_, end)| end).map_err(|error| admin.fault(&format!("find the end of topic {topic}"), &error))
        })
        .await
    }

    async fn metadata(&self, topic: &str) -> Result<Metadata> {
        let (admin, topic) = (self.clone(), topic.to_owned());
        blocking(move || {
            let metadata = admin.client.inner().fetch_metadata(Some(&topic), admin.timeout);
            metadata.map_err(|error| admin.fault("reach Kafka", &error))
        })
        .await
    }

    fn options(&self) -> AdminOptions {
        AdminOptions::new().request_timeout(Some(self.timeout)).operation_timeout(Some(self.timeout))
    }

    fn fault(&self, action: &str, error: &KafkaError) -> Fault {
        self.client.inner().context().explain(fault(action, error))
    }
}
