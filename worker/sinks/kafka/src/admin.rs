//! Looks up, creates and deletes topics.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use changefeed_model::{Fault, Reason, Result};
use rdkafka::admin::{
    AdminOptions, ConfigEntry, NewPartitions, NewTopic, OwnedResourceSpecifier, ResourceSpecifier, TopicReplication,
};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use tokio::time::{Instant, sleep};

use crate::client::{blocking, fault, fault_of_code, lock};
use crate::connector::Connector;
use crate::security::PolledAdmin;

/// Asks for the broker's own default.
pub(crate) const BROKER_DEFAULT: i32 = -1;
/// Beyond this many topics, one request for all that the cluster has is quicker than one for each.
const MAX_SINGLE_LOOKUPS: usize = 50;
const TOPICS_PER_REQUEST: usize = 100;

pub(crate) const LIMIT: &str = "max.message.bytes";
pub(crate) const POLICY: &str = "cleanup.policy";

#[derive(Clone)]
pub(crate) struct Admin {
    pub(crate) connector: Connector,
    client: Arc<Mutex<Option<Arc<PolledAdmin>>>>,
    timeout: Duration,
}

/// Those of a topic's settings that matter here. Empty when the feed may not read them.
type Config = HashMap<String, ConfigEntry>;

impl Admin {
    pub(crate) fn new(connector: &Connector) -> Self {
        Self { connector: connector.clone(), client: Arc::default(), timeout: connector.settings.dial_timeout }
    }

    /// Made anew for each session.
    pub(crate) fn client(&self) -> Result<Arc<PolledAdmin>> {
        let (session, mut kept) = (self.connector.session()?, lock(&self.client));
        if let Some(client) = kept.as_ref().filter(|client| Arc::ptr_eq(&client.inner().context().session, &session)) {
            return Ok(client.clone());
        }
        // The end of a topic is then past any transaction that is open.
        let client = self.connector.client(self.connector.config().set("isolation.level", "read_uncommitted"), ())?;
        Ok(kept.insert(Arc::new(PolledAdmin::new(client)?)).clone())
    }

    /// `None` when the topic does not exist.
    pub(crate) async fn partition_count(&self, topic: &str) -> Result<Option<i32>> {
        Ok(self.partition_counts(&[topic.to_owned()]).await?.remove(topic))
    }

    /// Of those that exist.
    pub(crate) async fn partition_counts(&self, topics: &[String]) -> Result<HashMap<String, i32>> {
        let (admin, topics) = (self.clone(), HashSet::<String>::from_iter(topics.iter().cloned()));
        blocking(move || {
            let mut counts = HashMap::new();
            if topics.len() > MAX_SINGLE_LOOKUPS {
                admin.look_up(None, |name| topics.contains(name), &mut counts)?;
            } else {
                topics.iter().try_for_each(|topic| admin.look_up(Some(topic), |_| true, &mut counts))?;
            }
            Ok(counts)
        })
        .await
    }

    /// Of all topics that the feed may see.
    pub(crate) async fn all_partition_counts(&self) -> Result<HashMap<String, i32>> {
        let (admin, mut counts) = (self.clone(), HashMap::new());
        blocking(move || admin.look_up(None, |_| true, &mut counts).map(|()| counts)).await
    }

    /// Creates the topics unless someone else just has, and waits until they show.
    pub(crate) async fn create(
        &self,
        topics: &[String],
        partitions: i32,
        replication: Option<i16>,
        config: &BTreeMap<String, String>,
    ) -> Result<()> {
        let request = |topic| {
            let replication = TopicReplication::Fixed(replication.map_or(BROKER_DEFAULT, i32::from));
            config.iter().fold(NewTopic::new(topic, partitions, replication), |new, (k, v)| new.set(k, v))
        };
        for some in topics.chunks(TOPICS_PER_REQUEST) {
            let requests: Vec<_> = some.iter().map(|topic| request(topic.as_str())).collect();
            let results = self.client()?.create_topics(&requests, &self.options()).await;
            for result in results.map_err(|error| self.fault(&format!("create topic {}", some[0]), &error))? {
                match result {
                    Ok(topic) => tracing::info!(topic, "created topic"),
                    Err((_, RDKafkaErrorCode::TopicAlreadyExists)) => {}
                    Err((topic, code)) => return Err(fault_of_code(&format!("create topic {topic}"), code)),
                }
            }
            self.wait_until_shown(some, 1).await?;
        }
        Ok(())
    }

    /// Gives the topic that many partitions unless someone else just has, and waits until they show.
    pub(crate) async fn grow(&self, topic: &str, partitions: i32) -> Result<()> {
        let (action, request) =
            (format!("add a partition to topic {topic}"), NewPartitions::new(topic, partitions as usize));
        let results = self.client()?.create_partitions([&request], &self.options()).await;
        for result in results.map_err(|error| self.fault(&action, &error))? {
            match result {
                Ok(_) | Err((_, RDKafkaErrorCode::InvalidPartitions)) => {}
                Err((_, code)) => return Err(fault_of_code(&action, code)),
            }
        }
        self.wait_until_shown(&[topic.to_owned()], partitions).await
    }

    /// Creates nothing. Returns the error that creating it would meet.
    pub(crate) async fn rehearse_creation(&self, topic: &str) -> Result<Option<RDKafkaErrorCode>> {
        let request = NewTopic::new(topic, BROKER_DEFAULT, TopicReplication::Fixed(BROKER_DEFAULT));
        let results = self.client()?.create_topics([&request], &self.options().validate_only(true)).await;
        let results = results.map_err(|error| self.fault(&format!("create topic {topic}"), &error))?;
        Ok(results.into_iter().find_map(|result| Some(result.err()?.1)))
    }

    async fn wait_until_shown(&self, topics: &[String], partitions: i32) -> Result<()> {
        let (deadline, mut pause) = (Instant::now() + self.timeout, Duration::from_millis(5));
        loop {
            let shown = self.partition_counts(topics).await?;
            let is_awaited = |topic: &&String| shown.get(*topic).is_none_or(|&count| count < partitions);
            let Some(topic) = topics.iter().find(is_awaited) else { return Ok(()) };
            if Instant::now() > deadline {
                let message = format!("topic {topic} was created, but does not show yet");
                return Err(Fault::new(Reason::ErrSinkUnavailable, message));
            }
            sleep(pause).await;
            pause = Duration::from_millis(200).min(pause * 2);
        }
    }

    pub(crate) async fn delete(&self, topic: &str) -> Result<()> {
        let action = format!("delete topic {topic}");
        let results = self.client()?.delete_topics(&[topic], &self.options()).await;
        for result in results.map_err(|error| self.fault(&action, &error))? {
            match result {
                Ok(_) | Err((_, RDKafkaErrorCode::UnknownTopicOrPartition)) => {}
                Err((_, code)) => return Err(fault_of_code(&action, code)),
            }
        }
        Ok(())
    }

    pub(crate) async fn topic_configs(&self, topics: &[String]) -> Result<HashMap<String, Config>> {
        let mut configs = HashMap::new();
        for some in topics.chunks(TOPICS_PER_REQUEST) {
            let wanted: Vec<_> = some.iter().map(|topic| ResourceSpecifier::Topic(topic)).collect();
            let described = self.client()?.describe_configs(&wanted, &self.options()).await;
            let failed = |error| self.fault(&format!("read the settings of topic {}", some[0]), &error);
            for resource in described.map_err(failed)?.into_iter().flatten() {
                let OwnedResourceSpecifier::Topic(topic) = resource.specifier else { continue };
                let entries = resource.entries.into_iter().filter(|entry| [LIMIT, POLICY].contains(&&*entry.name));
                configs.insert(topic, entries.map(|entry| (entry.name.clone(), entry)).collect());
            }
        }
        Ok(configs)
    }

    /// As the first broker has it. `None` if it cannot be read.
    pub(crate) async fn broker_setting(&self, name: &str) -> Option<String> {
        let admin = self.clone();
        let first_broker = move || {
            let metadata = admin.client()?.inner().fetch_metadata(None, admin.timeout).ok();
            Ok(metadata.and_then(|metadata| Some(metadata.brokers().first()?.id())))
        };
        let broker = ResourceSpecifier::Broker(blocking(first_broker).await.ok()??);
        let described = self.client().ok()?.describe_configs([&broker], &self.options()).await.ok()?.pop()?.ok()?;
        described.entries.into_iter().find(|entry| entry.name == name)?.value
    }

    /// The offset that the next record in the slot's partition will get.
    pub(crate) async fn end_of_slot(&self) -> Result<i64> {
        self.offsets_of_slot().await.map(|(_, end)| end)
    }

    /// Where the slot's partition begins, and where it ends.
    pub(crate) async fn offsets_of_slot(&self) -> Result<(i64, i64)> {
        let (admin, topic) = (self.clone(), self.connector.settings.checkpoint_topic.clone());
        blocking(move || {
            let offsets = admin.client()?.inner().fetch_watermarks(&topic, admin.connector.slot, admin.timeout);
            offsets.map_err(|error| admin.fault(&format!("find the end of topic {topic}"), &error))
        })
        .await
    }

    /// Asks for one topic or for all, and notes the partition counts of the `wanted` ones. Blocks the thread.
    fn look_up(
        &self,
        topic: Option<&str>,
        wanted: impl Fn(&str) -> bool,
        counts: &mut HashMap<String, i32>,
    ) -> Result<()> {
        let metadata = self.client()?.inner().fetch_metadata(topic, self.timeout);
        let metadata = metadata.map_err(|error| self.fault("reach Kafka", &error))?;
        if let (Some(topic), []) = (topic, metadata.topics()) {
            return Err(fault_of_code(&format!("look up topic {topic}"), RDKafkaErrorCode::BadMessage));
        }
        for found in metadata.topics().iter().filter(|found| wanted(found.name())) {
            match found.error().map(RDKafkaErrorCode::from) {
                None if !found.partitions().is_empty() => {
                    counts.insert(found.name().to_owned(), found.partitions().len() as i32);
                }
                None | Some(RDKafkaErrorCode::UnknownTopicOrPartition | RDKafkaErrorCode::UnknownTopic) => {}
                Some(code) => return Err(fault_of_code(&format!("look up topic {}", found.name()), code)),
            }
        }
        Ok(())
    }

    fn options(&self) -> AdminOptions {
        AdminOptions::new().request_timeout(Some(self.timeout)).operation_timeout(Some(self.timeout))
    }

    fn fault(&self, action: &str, error: &KafkaError) -> Fault {
        self.connector.explain(fault(action, error))
    }
}
