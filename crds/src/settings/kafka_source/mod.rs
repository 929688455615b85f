//! Resolves `spec.source` where it names a Kafka topic.

mod header_filter;
pub(crate) mod options;
pub(crate) mod writer;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use super::{
    CodecSettings, CredentialPlaces, KafkaSecurity, LargeMessages, Protocol, RegistrySettings, SinkSettings, SpecError,
    StartFrom, Volume, large_messages, position, source, syntax,
};
use crate::resource::{Dispatcher, MAX_PARTITIONS, Source};
pub use header_filter::HeaderFilter;
use writer::Writer;

pub const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(5);
pub const DEFAULT_SORT_MEMORY_BYTES: u64 = 64 << 20;
pub(crate) const SORT_MEMORY_SIZES: RangeInclusive<u64> = 1 << 20..=syntax::MAX_SIZE;

pub(crate) const NOT_SORT_MEMORY: &str = "must be a size of at least 1Mi, such as 256Mi";
const NO_WATERMARKS_IN_CONNECT: &str = "cannot be true in the dialect connect, which has no watermarks";
const ORDERED_BY_WATERMARKS: &str = "cannot be used where the topic has watermarks, which give commit \
    order; remove it, or set source.watermarks: false";
pub(crate) const ONLY_SYNCHRONIZED: &str = "works only with source.synchronize-partitions: true";
pub(crate) const NEEDS_VOLUME: &str =
    "is required with a file:// store; name the PersistentVolumeClaim that holds the writer's claims";
const VOLUMES_OVERLAP: &str = "would be mounted at, above or below the sink's volume; give each a folder of its own";
const OWN_TOPIC: &str = "names the topic that the feed reads, which would feed it its own messages";

#[derive(Clone, Debug)]
pub struct KafkaSourceSettings {
    /// Each is `host:port`; an IPv6 address keeps its brackets.
    pub brokers: Vec<String>,
    pub topic: String,
    pub credentials: CredentialPlaces,
    pub security: KafkaSecurity,
    pub client_id: String,
    pub dial_timeout: Duration,
    /// Properties of librdkafka. None of them is a secret, or one on which a guarantee rests.
    pub client_options: BTreeMap<String, String>,

    /// What the writer was told, as far as a reader must know it. Never `Csv` or `Sql`.
    pub protocol: Protocol,
    /// Its `large_messages` is `ClaimCheck` exactly when the spec names a store of claims.
    pub codec: CodecSettings,
    /// Set exactly when messages name their schemas by a registry's ids. It never registers.
    pub registry: Option<RegistrySettings>,
    /// Set only for claims in a folder.
    pub volume: Option<Volume>,

    /// `Latest`, `Earliest`, `Timestamp` or `Offsets`.
    pub start_from: StartFrom,
    /// Distinct, and in the order of the spec. `None` is all, those added later too.
    pub partitions: Option<Vec<i32>>,
    pub header_filter: Option<HeaderFilter>,

    /// Whether every partition gets watermarks, so that rows are to wait for them.
    pub has_watermarks: bool,
    /// Orders by Kafka's timestamps. Never together with `has_watermarks`.
    pub synchronizes_partitions: bool,
    /// The longest that a partition without messages holds up the others, when they are synchronized.
    pub idle_timeout: Duration,
    /// What the sorter may hold before it spills.
    pub sort_memory_bytes: u64,
    /// The disk that may hold what must wait.
    pub spill_quota_bytes: u64,
}

impl KafkaSourceSettings {
    /// One may come twice.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        let registry = self.registry.as_ref().and_then(|registry| registry.secret.as_deref());
        let store = match &self.codec.large_messages {
            LargeMessages::ClaimCheck(claims) => claims.secret.as_deref(),
            LargeMessages::Block | LargeMessages::HandleKeyOnly => None,
        };
        self.credentials.secrets().chain(registry).chain(store)
    }

    /// Refuses claims in a folder that cannot be mounted beside `other`, the sink's volume.
    pub(super) fn check_for_pod(&self, other: Option<&Volume>) -> Result<(), SpecError> {
        let wrong = |problem| Err(invalid("kafka-config.large-message-handle.claim-check-volume", problem));
        match (&self.volume, other) {
            (None, _) if large_messages::check_for_pod(&self.codec.large_messages, None).is_err() => {
                wrong(NEEDS_VOLUME)
            }
            (Some(own), Some(other)) if own != other && is_nested(&own.path, &other.path) => wrong(VOLUMES_OVERLAP),
            _ => Ok(()),
        }
    }

    /// Refuses a sink that plainly writes where this reads. Other names for the same brokers go unnoticed.
    pub(super) fn check_sink(&self, sink: &SinkSettings, rules: &[Dispatcher]) -> Result<(), SpecError> {
        let Some(sink) = sink.kafka().filter(|sink| sink.brokers.iter().any(|it| self.brokers.contains(it))) else {
            return Ok(());
        };
        let written = [
            ("uri", sink.topic.as_ref()),
            ("checkpoint-topic", Some(&sink.checkpoint_topic)),
            ("dead-letter-topic", sink.dead_letter_topic.as_ref()),
        ];
        let routed = (0..).zip(rules).map(|(index, rule)| (format!("dispatchers[{index}].topic"), rule.topic.as_ref()));
        let mut written = written.into_iter().map(|(key, topic)| (key.to_owned(), topic)).chain(routed);
        match written.find(|(_, topic)| *topic == Some(&self.topic)) {
            Some((key, _)) => Err(SpecError::new(format!("spec.sink.{key}"), OWN_TOPIC)),
            None => Ok(()),
        }
    }
}

fn is_nested(one: &str, other: &str) -> bool {
    Path::new(one).starts_with(other) || Path::new(other).starts_with(one)
}

fn invalid(key: &str, problem: impl Into<String>) -> SpecError {
    SpecError::new(format!("spec.source.{key}"), problem)
}

/// `feed_id` is the stem of the names that the spec leaves open.
pub(super) fn resolve(
    source: &Source,
    feed_id: &str,
    warnings: &mut Vec<String>,
) -> Result<KafkaSourceSettings, SpecError> {
    let Writer { kafka, topic, encoding } = Writer::resolve(source, feed_id, warnings)?;
    let spec = &source.topic;
    let partitions = spec.partitions.as_deref().map(partitions).transpose()?;
    let start = source.start_from.as_ref();
    let start = start.map(|written| position::start_in_topic("spec.source.start-from", written, partitions.as_deref()));

    let has_watermarks = spec.watermarks.unwrap_or_else(|| sends_watermarks(&encoding.protocol));
    if has_watermarks && encoding.protocol.connect().is_some() {
        return Err(invalid("watermarks", NO_WATERMARKS_IN_CONNECT));
    }
    let synchronizes_partitions = spec.synchronize_partitions.unwrap_or(false);
    if synchronizes_partitions && has_watermarks {
        return Err(invalid("synchronize-partitions", ORDERED_BY_WATERMARKS));
    }
    let idle_timeout = match &spec.idle_timeout {
        None => DEFAULT_IDLE_TIMEOUT,
        Some(_) if !synchronizes_partitions => return Err(invalid("idle-timeout", ONLY_SYNCHRONIZED)),
        Some(text) => syntax::timeout(text).map_err(|problem| invalid("idle-timeout", problem))?,
    };
    let sort_memory_bytes = match &spec.sort_memory {
        None => DEFAULT_SORT_MEMORY_BYTES,
        Some(size) => syntax::size(&size.to_string())
            .filter(|bytes| SORT_MEMORY_SIZES.contains(bytes))
            .ok_or_else(|| invalid("sort-memory", NOT_SORT_MEMORY))?,
    };
    let client_options = spec.kafka_config.as_ref().and_then(|config| config.options.as_ref());
    let header_filter = spec.header_filter.as_deref().map(HeaderFilter::parse).transpose();

    Ok(KafkaSourceSettings {
        brokers: kafka.brokers,
        topic,
        credentials: kafka.credentials,
        security: kafka.security,
        client_id: kafka.client_id,
        dial_timeout: kafka.dial_timeout,
        client_options: options::resolve(client_options, warnings)?,
        protocol: encoding.protocol,
        codec: encoding.codec,
        registry: encoding.registry,
        volume: encoding.volume,
        start_from: start.transpose()?.unwrap_or_default(),
        partitions,
        header_filter: header_filter.map_err(|problem| invalid("header-filter", problem))?,
        has_watermarks,
        synchronizes_partitions,
        idle_timeout,
        sort_memory_bytes,
        spill_quota_bytes: source::spill_quota(source)?,
    })
}

fn sends_watermarks(protocol: &Protocol) -> bool {
    match protocol {
        Protocol::Open(_) | Protocol::Simple(_) => true,
        Protocol::CanalJson(canal) => canal.enable_tidb_extension,
        Protocol::Debezium(debezium) => debezium.enable_tidb_extension,
        Protocol::DebeziumAvro(debezium, avro) => debezium.connect.is_none() && avro.enable_watermark,
        Protocol::Avro(avro) => avro.enable_watermark,
        Protocol::Csv(_) | Protocol::Sql => false,
    }
}

fn partitions(written: &[i64]) -> Result<Vec<i32>, SpecError> {
    if !(1..=MAX_PARTITIONS).contains(&written.len()) {
        return Err(invalid("partitions", format!("must have 1 to {MAX_PARTITIONS} entries; for all, remove it")));
    }
    let partition = |(index, number): (usize, &i64)| match i32::try_from(*number) {
        Ok(partition) if written[..index].contains(number) => {
            Err(invalid("partitions", format!("has {partition} twice; remove one")))
        }
        Ok(partition) if partition >= 0 => Ok(partition),
        _ => Err(invalid("partitions", format!("has {number}, and a partition's number is from 0 to {}", i32::MAX))),
    };
    written.iter().enumerate().map(partition).collect()
}
