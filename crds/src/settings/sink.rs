//! What every sink has, and which keys belong to one kind of sink alone.

use serde_json::json;

use super::sink_uri::{Address, SinkUri};
use super::target::{self, ONLY_TARGET, SHARED_KEYS, TARGET_KEYS};
use super::{Delivery, KafkaSettings, SpecError, StorageSettings, TargetSettings, kafka, kafka_security, storage};
use crate::resource::Sink;

pub(crate) const NO_ATOMICITY: &str = "must be none, since a transaction can be many messages or files";
pub(crate) const ONLY_STORAGE: &str = "works only with a storage sink, and sink.uri names Kafka; remove it";
pub(crate) const ONLY_KAFKA: &str = "works only with Kafka, and sink.uri names storage; remove it";
pub(crate) const NOT_EXACTLY_ONCE: &str =
    "must be at-least-once with a storage sink, which cannot store files and their checkpoint in one step";

/// Keys below `spec.sink`.
pub const STORAGE_KEYS: [&str; 7] = [
    "volume",
    "csv",
    "terminator",
    "date-separator",
    "file-index-digit",
    "enable-partition-separator",
    "cloud-storage-config",
];

/// Keys below `spec.sink`, and what a storage sink says of them. Those of `kafka-config` are judged one by one.
pub(crate) const KAFKA_KEYS: [(&str, &str); 7] = [
    ("credentials", "works only with Kafka; put the store's credentials in the Secret that sink.secret names"),
    ("checkpoint-topic", "works only with Kafka; a storage sink keeps its checkpoint beside its files, so remove it"),
    ("dead-letter-topic", ONLY_KAFKA),
    ("outboxes", ONLY_KAFKA),
    ("kafka-config.max-message-bytes", "works only with Kafka; set sink.max-message-bytes instead"),
    (
        "kafka-config.output-raw-change-event",
        "works only with Kafka; set sink.cloud-storage-config.output-raw-change-event instead",
    ),
    ("kafka-config.large-message-handle", "works only with Kafka; no row is too large for a file, so remove it"),
];

/// The one key of `kafka-config` that TiCDC reads for every sink.
pub(crate) const SHARED_KAFKA_KEY: &str = "codec-config";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SinkSettings {
    Kafka(KafkaSettings),
    Storage(StorageSettings),
    Mysql(TargetSettings),
}

impl SinkSettings {
    pub fn kafka(&self) -> Option<&KafkaSettings> {
        if let Self::Kafka(kafka) = self { Some(kafka) } else { None }
    }

    pub fn storage(&self) -> Option<&StorageSettings> {
        if let Self::Storage(storage) = self { Some(storage) } else { None }
    }

    pub fn mysql(&self) -> Option<&TargetSettings> {
        if let Self::Mysql(target) = self { Some(target) } else { None }
    }

    pub fn delivery(&self) -> Delivery {
        match self {
            Self::Kafka(kafka) => kafka.delivery,
            Self::Storage(_) => Delivery::AtLeastOnce,
            Self::Mysql(target) => target.delivery,
        }
    }

    /// Those that it takes to reach the checkpoint. One may come twice.
    pub fn secrets(&self) -> Vec<&str> {
        match self {
            Self::Kafka(kafka) => kafka.credentials.secrets().collect(),
            Self::Storage(storage) => Vec::from_iter(storage.secret.as_deref()),
            Self::Mysql(target) => target.credentials.secrets().collect(),
        }
    }

    /// Names the checkpoint within a sentence.
    pub fn checkpoint_place(&self) -> String {
        match self {
            Self::Kafka(kafka) => format!("the checkpoint topic {}", kafka.checkpoint_topic),
            Self::Storage(storage) => format!("the checkpoint under {}", storage.uri),
            Self::Mysql(target) => {
                format!("the checkpoint in the database {} on {}", target.checkpoint_database, target.address())
            }
        }
    }
}

/// `feed_id` is the stem of the names that the spec leaves open.
pub(super) fn resolve(
    sink: &Sink,
    uri: &SinkUri,
    feed_id: &str,
    warnings: &mut Vec<String>,
) -> Result<SinkSettings, SpecError> {
    if let Some((key, problem)) = foreign_key(sink, &uri.address) {
        return Err(SpecError::new(format!("spec.sink.{key}"), problem));
    }
    if !uri.is_target() {
        uri.setting("transaction-atomicity", sink.transaction_atomicity.as_ref(), no_atomicity)?;
    }
    warnings.extend(tuning(sink, uri).map(|field| format!("{field} only tunes TiCDC, and has no effect")));
    Ok(match &uri.address {
        Address::Kafka { brokers, .. } => {
            let kafka = kafka::resolve(sink, uri, brokers, feed_id)?;
            warnings.extend(kafka_security::warnings(&kafka.security));
            SinkSettings::Kafka(kafka)
        }
        Address::Storage { location, store } => {
            SinkSettings::Storage(storage::resolve(sink, uri, StorageSettings::new(location, store.clone()), warnings)?)
        }
        Address::Target(address) => SinkSettings::Mysql(target::resolve(sink, uri, address, warnings)?),
    })
}

/// The first key that is for another kind of sink, and what to say of it.
fn foreign_key(sink: &Sink, address: &Address) -> Option<(String, &'static str)> {
    let written = json!(sink);
    let is_set = |key: &str| !key.split('.').fold(&written, |parent, name| &parent[name]).is_null();
    match address {
        Address::Target(_) => {
            let is_taken = |key: &str| SHARED_KEYS.contains(&key) || TARGET_KEYS.contains(&key);
            let key = written.as_object()?.keys().find(|key| !is_taken(key))?;
            Some((key.clone(), target::why_not(key)))
        }
        _ if TARGET_KEYS.into_iter().any(is_set) => {
            TARGET_KEYS.into_iter().find(|key| is_set(key)).map(|key| (key.into(), ONLY_TARGET))
        }
        Address::Kafka { .. } => STORAGE_KEYS.into_iter().find(|key| is_set(key)).map(|key| (key.into(), ONLY_STORAGE)),
        Address::Storage { .. } if sink.delivery == Some(Delivery::ExactlyOnce) => {
            Some(("delivery".to_owned(), NOT_EXACTLY_ONCE))
        }
        Address::Storage { .. } => {
            let named = KAFKA_KEYS.into_iter().find(|(key, _)| is_set(key)).map(|(key, why)| (key.to_owned(), why));
            named.or_else(|| {
                let key = written["kafka-config"].as_object()?.keys().find(|key| *key != SHARED_KAFKA_KEY)?;
                Some((format!("kafka-config.{key}"), ONLY_KAFKA))
            })
        }
    }
}

fn no_atomicity(text: &str) -> Result<(), String> {
    if matches!(text, "none" | "") { Ok(()) } else { Err(NO_ATOMICITY.to_owned()) }
}

/// Names each key and parameter that is present, and only tunes TiCDC.
fn tuning(sink: &Sink, uri: &SinkUri) -> impl Iterator<Item = String> {
    let kafka = sink.kafka_config.clone().unwrap_or_default();
    let storage = sink.storage.cloud_storage_config.clone().unwrap_or_default();
    let keys = [
        ("encoder-concurrency", sink.encoder_concurrency.is_some()),
        ("enable-kafka-sink-v2", sink.enable_kafka_sink_v2.is_some()),
        ("advance-timeout-in-sec", sink.advance_timeout_in_sec.is_some()),
        ("kafka-config.kafka-version", kafka.kafka_version.is_some()),
        ("kafka-config.read-timeout", kafka.read_timeout.is_some()),
        ("kafka-config.write-timeout", kafka.write_timeout.is_some()),
        ("cloud-storage-config.flush-concurrency", storage.flush_concurrency.is_some()),
    ];
    keys.into_iter()
        .filter(|(_, is_set)| *is_set)
        .map(|(key, _)| format!("spec.sink.{key}"))
        .chain(target::tuning(sink))
        .chain(uri.ignored_fields())
}
