//! A connection to the source's brokers, under one set of credentials.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use changefeed_crds::settings::KafkaSourceSettings;
use changefeed_kafka_client::{Connector, Context, PolledAdmin, Session, Side, blocking};
use changefeed_model::{Fault, Reason, Result, Share};
use rdkafka::admin::{AdminClient, AdminOptions, ResourceSpecifier};
use rdkafka::bindings::rd_kafka_AclOperation_t as Operation;
use rdkafka::config::FromClientConfigAndContext;
use rdkafka::consumer::BaseConsumer;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

/// They bound a consumer's memory whatever the count of partitions. A larger batch still comes, alone.
const CONSUMER_DEFAULTS: [(&str, &str); 5] = [
    ("fetch.max.bytes", "4194304"),
    ("queued.max.messages.kbytes", "4096"),
    ("receive.message.max.bytes", "2147483647"),
    ("fetch.queue.backoff.ms", "5"),
    // A partition that is read again waits this long for the request that is out.
    ("fetch.wait.max.ms", "100"),
];

#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) settings: Arc<KafkaSourceSettings>,
    pub(crate) connector: Connector,
    pub(crate) session: Arc<Session>,
    admin: Arc<PolledAdmin>,
    /// How many partitions the client knows the leaders of.
    led: Arc<AtomicI32>,
}

pub(crate) struct Shape {
    pub(crate) id: Option<String>,
    pub(crate) partitions: i32,
}

impl Link {
    /// All of its clients get the credentials that `connector` has now.
    pub(crate) fn new(settings: Arc<KafkaSourceSettings>, connector: &Connector) -> Result<Self> {
        settings.client_options.iter().try_for_each(|(name, value)| check_option(name, value))?;
        let connector = connector.pinned()?;
        let admin: AdminClient<Context> = client(&settings, &connector, &config(&settings, &connector, &[]))?;
        let session = admin.inner().context().session.clone();
        Ok(Self { settings, connector, session, admin: Arc::new(PolledAdmin::new(admin)?), led: Arc::default() })
    }

    /// One that joins no group, stores no offset and never moves one by itself. Dropping it blocks the thread.
    pub(crate) fn consumer(&self) -> Result<BaseConsumer<Context>> {
        let mut config = config(&self.settings, &self.connector, &CONSUMER_DEFAULTS);
        config
            // The client insists on a group, although none is joined.
            .set("group.id", &self.settings.client_id)
            .set("enable.auto.commit", "false")
            .set("enable.auto.offset.store", "false")
            .set("enable.partition.eof", "true")
            .set("auto.offset.reset", "error")
            .set("check.crcs", "true");
        client(&self.settings, &self.connector, &config)
    }

    /// Some options contradict each other only in a consumer.
    pub(crate) async fn check_options(&self) -> Result<()> {
        if self.settings.client_options.is_empty() {
            return Ok(());
        }
        let link = self.clone();
        blocking(move || link.consumer().map(drop)).await
    }

    /// Fails unless the topic has every partition that the spec picks, and the feed may read it.
    pub(crate) async fn shape(&self) -> Result<Shape> {
        let led = self.led.clone();
        self.ask(move |settings, admin| {
            let (topic, failed) = (&settings.topic, |code| failure(&settings.topic, code));
            let described = admin.describe(&[topic.as_str()], settings.dial_timeout).map_err(failed)?.pop();
            let described = described.ok_or_else(|| failed(RDKafkaErrorCode::BadMessage))?;
            described.error.map_or(Ok(()), |code| Err(failed(code)))?;
            if described.forbids(Operation::RD_KAFKA_ACL_OPERATION_READ) {
                return Err(failed(RDKafkaErrorCode::TopicAuthorizationFailed));
            }
            let (id, partitions) = (described.id, described.partitions);
            if led.load(Ordering::Relaxed) != partitions
                && let Ok(metadata) = admin.inner().fetch_metadata(Some(topic), settings.dial_timeout)
            {
                led.store(metadata.topics().first().map_or(0, |it| it.partitions().len() as i32), Ordering::Relaxed);
            }
            match settings.partitions.iter().flatten().find(|picked| **picked >= partitions) {
                _ if partitions == 0 => Err(failed(RDKafkaErrorCode::LeaderNotAvailable)),
                Some(picked) => Err(Fault::new(
                    Reason::ErrSourceTopic,
                    format!("source.partitions has {picked}, and topic {topic} has partitions 0 to {}", partitions - 1),
                )),
                None => Ok(Shape { id, partitions }),
            }
        })
        .await
    }

    /// Those that the spec picks and the share owns, in rising order.
    pub(crate) fn partitions(&self, shape: &Shape, share: &Share) -> Vec<i32> {
        let is_picked = |partition: &i32| self.settings.partitions.as_ref().is_none_or(|it| it.contains(partition));
        (0..shape.partitions).filter(is_picked).filter(|partition| share.owns_partition(*partition)).collect()
    }

    /// The oldest offset that each still has.
    pub(crate) async fn beginnings(&self, partitions: &[i32]) -> Result<BTreeMap<i32, i64>> {
        self.every_offset(partitions, Offset::Beginning).await
    }

    /// The offset after the last committed message of each. An open transaction lies beyond it.
    pub(crate) async fn ends(&self, partitions: &[i32]) -> Result<BTreeMap<i32, i64>> {
        self.every_offset(partitions, Offset::End).await
    }

    /// The first offset with that timestamp or a later one, of each that has one.
    pub(crate) async fn offsets_since(&self, partitions: &[i32], millis: u64) -> Result<BTreeMap<i32, i64>> {
        self.offsets(partitions, Offset::Offset(millis.try_into().unwrap_or(i64::MAX))).await
    }

    /// The topic's settings. Empty if the feed may not read them.
    pub(crate) async fn topic_config(&self) -> Result<HashMap<String, String>> {
        let (topic, options) =
            (&self.settings.topic, AdminOptions::new().request_timeout(Some(self.settings.dial_timeout)));
        let describe = async {
            let described = self.admin.describe_configs([&ResourceSpecifier::Topic(topic)], &options).await;
            described.map_err(|error| {
                Side::Source.unavailable(format!("cannot read the settings of topic {topic}: {error}"))
            })
        };
        let entries = self.session.guard(describe).await?.into_iter().flatten().flat_map(|resource| resource.entries);
        Ok(entries.filter_map(|entry| Some((entry.name, entry.value?))).collect())
    }

    async fn every_offset(&self, partitions: &[i32], at: Offset) -> Result<BTreeMap<i32, i64>> {
        let offsets = self.offsets(partitions, at).await?;
        match offsets.len() == partitions.len() {
            true => Ok(offsets),
            false => Err(failure(&self.settings.topic, RDKafkaErrorCode::LeaderNotAvailable)),
        }
    }

    async fn offsets(&self, partitions: &[i32], at: Offset) -> Result<BTreeMap<i32, i64>> {
        if partitions.is_empty() {
            return Ok(BTreeMap::new());
        }
        let partitions = partitions.to_vec();
        self.ask(move |KafkaSourceSettings { topic, dial_timeout, .. }, admin| {
            let failed =
                |error: KafkaError| failure(topic, error.rdkafka_error_code().unwrap_or(RDKafkaErrorCode::Fail));
            let (mut list, mut offsets) = (TopicPartitionList::new(), BTreeMap::new());
            partitions
                .iter()
                .try_for_each(|partition| list.add_partition_offset(topic, *partition, at))
                .map_err(failed)?;
            admin.find_offsets(&mut list, *dial_timeout).map_err(|code| failure(topic, code))?;
            for found in list.elements() {
                found.error().map_err(failed)?;
                if let Offset::Offset(offset) = found.offset() {
                    offsets.insert(found.partition(), offset);
                }
            }
            Ok(offsets)
        })
        .await
    }

    async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&KafkaSourceSettings, &PolledAdmin) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (settings, admin) = (self.settings.clone(), self.admin.clone());
        self.session.guard(blocking(move || question(&settings, &admin))).await
    }
}

fn client<C>(settings: &KafkaSourceSettings, connector: &Connector, config: &ClientConfig) -> Result<C>
where
    C: FromClientConfigAndContext<Context>,
{
    connector.client(config, ()).map_err(|fault| match fault.reason {
        // Making a client takes no network.
        Reason::ErrSourceUnavailable if !settings.client_options.is_empty() => {
            Fault::new(Reason::ErrInvalidSpec, format!("spec.source.kafka-config.options: {}", fault.message))
        }
        _ => fault,
    })
}

/// The spec's options beat `defaults`. What the guarantees rest on comes last.
fn config(settings: &KafkaSourceSettings, connector: &Connector, defaults: &[(&str, &str)]) -> ClientConfig {
    let mut config = connector.config();
    for (name, value) in defaults {
        config.set(*name, *value);
    }
    for (name, value) in &settings.client_options {
        config.set(name, value);
    }
    config.set("isolation.level", "read_committed");
    config
}

/// librdkafka's own complaint would quote the value.
fn check_option(name: &str, value: &str) -> Result<()> {
    ClientConfig::new().set(name, value).create_native_config().map(drop).map_err(|_| {
        let message = format!("spec.source.kafka-config.options[{name}] has a value that librdkafka does not take");
        Fault::new(Reason::ErrInvalidSpec, message)
    })
}

pub(crate) fn failure(topic: &str, code: RDKafkaErrorCode) -> Fault {
    use RDKafkaErrorCode as Code;
    match code {
        Code::UnknownTopicOrPartition | Code::UnknownTopic => {
            Fault::new(Reason::ErrSourceTopic, format!("topic {topic} does not exist"))
        }
        Code::TopicAuthorizationFailed => {
            Fault::new(Reason::ErrSourceAccessDenied, format!("the feed's user lacks Read on topic {topic}"))
                .with_remedy("Add that ACL, and the feed goes on by itself. It needs no right on any consumer group.")
        }
        Code::BadMessage | Code::BadCompression | Code::InvalidMessage => {
            Side::Source.unavailable(format!("cannot read topic {topic}: {code}")).with_remedy(
                "If it persists, look for a damaged batch with kafka-dump-log.sh, and rewind the feed to offsets \
                 beyond it.",
            )
        }
        _ => Side::Source.unavailable(format!("cannot read topic {topic}: {code}")),
    }
}
