//! The keys that a Kafka source shares with the sink that wrote its topic.
//!
//! They have the sink's names, places and URI parameters, so that they can be copied from it. They are resolved as that
//! sink too, which keeps the two ends from ever reading one key differently.

use serde_json::{Value, json};

use crate::resource::{Sink, Source};
use crate::settings::encoding::Encoding;
use crate::settings::protocol::Kind;
use crate::settings::sink_uri::{IGNORED_URI_PARAMETERS, SinkUri};
use crate::settings::{KafkaSettings, SinkSettings, SpecError, kafka, kafka_security, query};

pub(crate) const NOT_A_TOPIC: &str = "must be kafka://host:port/topic";

/// Parameters that a writer's URI may have, and that mean nothing to a reader.
const WRITER_PARAMETERS: [&str; 10] = [
    "max-message-bytes",
    "max-batch-size",
    "debezium-include-start-ts",
    "output-row-key",
    "transaction-atomicity",
    "partition-num",
    "replication-factor",
    "compression",
    "auto-create-topic",
    "required-acks",
];

/// Keys that only a source has, and that no parameter stands for.
const OWN_KEYS: [&str; 7] = [
    "start-from",
    "partitions",
    "header-filter",
    "watermarks",
    "synchronize-partitions",
    "idle-timeout",
    "sort-memory",
];

pub(super) struct Writer {
    pub kafka: KafkaSettings,
    pub topic: String,
    pub encoding: Encoding,
}

impl Writer {
    pub fn resolve(source: &Source, feed_id: &str, warnings: &mut Vec<String>) -> Result<Self, SpecError> {
        let mut own = Vec::new();
        let query = source.uri.split_once('?').map_or("", |(_, query)| query);
        if let Some(key) = OWN_KEYS.iter().find(|key| query.split('&').any(|it| it.split('=').next() == Some(key))) {
            let problem = format!("is unknown; set the key spec.source.{key} instead");
            return Err(SpecError::new(query::field("spec.source.uri", key), problem));
        }
        let writer = Self::of_sink(&as_sink(source)?, feed_id, &mut own)
            .map_err(|error| SpecError::new(for_source(&error.field), for_source(&error.problem)))?;
        warnings.extend(own.iter().map(|warning| for_source(warning)));
        Ok(writer)
    }

    fn of_sink(sink: &Sink, feed_id: &str, warnings: &mut Vec<String>) -> Result<Self, SpecError> {
        let not_a_topic = || SpecError::new("spec.sink.uri", NOT_A_TOPIC);
        if sink.uri.contains('#') {
            return Err(not_a_topic());
        }
        let mut uri = SinkUri::parse(&sink.uri)?;
        for name in WRITER_PARAMETERS.iter().chain(IGNORED_URI_PARAMETERS) {
            if uri.remove(name) {
                warnings.push(format!("spec.sink.uri parameter `{name}` is for the topic's writer, and has no effect"));
            }
        }
        let (brokers, topic) = uri.brokers().zip(uri.topic()).ok_or_else(not_a_topic)?;
        let kind = Kind::resolve(sink, &uri)?;
        let kafka = kafka::resolve(sink, &uri, brokers, feed_id)?;
        warnings.extend(kafka_security::warnings(&kafka.security).iter().map(|it| format!("in spec.sink, {it}")));
        let mut encoding = Encoding::resolve(kind, sink, &uri, &mut SinkSettings::Kafka(kafka.clone()), warnings)?;
        encoding.registry.iter_mut().for_each(|registry| registry.registers = false);
        Ok(Self { kafka, topic: topic.clone(), encoding })
    }
}

/// The keys that only a source has are left out, since a sink knows none of them.
fn as_sink(source: &Source) -> Result<Sink, SpecError> {
    let mut written = json!(source);
    // A reader needs no option to fetch claims: it does wherever it has a store.
    if let Some(Value::Object(handle)) = written.pointer_mut("/kafka-config/large-message-handle")
        && handle.contains_key("claim-check-storage-uri")
    {
        handle.insert("large-message-handle-option".to_owned(), json!("claim-check"));
    }
    serde_json::from_value(written).map_err(|error| SpecError::new("spec.source", format!("cannot be read: {error}")))
}

/// What is said of a sink's key, said of the source's.
pub(crate) fn for_source(text: &str) -> String {
    let text = text.replace("spec.sink", "spec.source").replace(" sink.", " source.");
    // A source has no such option: its store stands for it.
    text.replace("large-message-handle-option: claim-check", "claim-check-storage-uri")
        .replace("large-message-handle-option", "claim-check-storage-uri")
        .replace("must be none with the protocols", "cannot be used with the protocols")
}
