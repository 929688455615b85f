//! Resolves the keys of `spec.sink` that concern Kafka itself.

use std::time::Duration;

use super::sink_uri::SinkUri;
use super::{
    Compression, DEFAULT_MAX_MESSAGE_BYTES, KafkaSettings, SpecError, credentials, kafka_security, reserved_topic,
    syntax,
};
use crate::resource::{KafkaConfig, Sink};

const DEFAULT_DIAL_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) const ONLY_ALL_ACKS: &str =
    "must be -1; with fewer acknowledgements Kafka can lose a change that the feed has passed";

/// `feed_id` is the stem of the names that the spec leaves open.
pub(super) fn resolve(
    sink: &Sink,
    uri: &SinkUri,
    brokers: &[String],
    feed_id: &str,
) -> Result<KafkaSettings, SpecError> {
    let config = sink.kafka_config.clone().unwrap_or_default();
    uri.setting("required-acks", config.required_acks, all_acks)?;
    let topic = match (sink.debezium.as_ref().and_then(|debezium| debezium.topic_prefix.as_ref()), uri.topic()) {
        (Some(_), _) => None,
        (None, Some(topic)) => Some(topic.clone()),
        (None, None) => return Err(SpecError::new("spec.sink.uri", "names no topic; write kafka://host:port/topic")),
    };
    let mut credentials = credentials::resolve("spec.sink", sink.secret.as_ref(), sink.credentials.as_ref())?;
    let checkpoint_topic = checkpoint_topic(sink, uri, feed_id)?;
    Ok(KafkaSettings {
        brokers: brokers.to_vec(),
        topic,
        dead_letter_topic: dead_letter_topic(sink, uri, &checkpoint_topic)?,
        checkpoint_topic,
        security: kafka_security::resolve(&config.security, uri, &mut credentials)?,
        credentials,
        delivery: sink.delivery.unwrap_or_default(),
        max_message_bytes: max_message_bytes(sink, &config, uri)?,
        partition_num: uri.setting("partition-num", config.partition_num, |text| syntax::positive(text, i32::MAX))?,
        replication_factor: uri
            .setting("replication-factor", config.replication_factor, |text| syntax::positive(text, i16::MAX))?,
        compression: uri
            .setting("compression", config.compression.map(Compression::as_str), compression)?
            .unwrap_or_default(),
        client_id: uri
            .setting("kafka-client-id", config.kafka_client_id, syntax::kafka_name)?
            .unwrap_or_else(|| feed_id.to_owned()),
        auto_create_topic: uri.setting("auto-create-topic", config.auto_create_topic, syntax::boolean)?.unwrap_or(true),
        dial_timeout: uri
            .setting("dial-timeout", config.dial_timeout, syntax::timeout)?
            .unwrap_or(DEFAULT_DIAL_TIMEOUT),
        stubs: Default::default(),
        topic_config: config.topic_config.into_iter().flatten().map(|(key, value)| (key, value.to_string())).collect(),
    })
}

fn checkpoint_topic(sink: &Sink, uri: &SinkUri, feed_id: &str) -> Result<String, SpecError> {
    let invalid = |problem| SpecError::new("spec.sink.checkpoint-topic", problem);
    let topic = match &sink.checkpoint_topic {
        Some(topic) => syntax::kafka_name(topic).map_err(invalid)?,
        None => format!("{feed_id}.checkpoint"),
    };
    if uri.topic().is_some_and(|data| syntax::is_same_topic(&topic, data)) {
        return Err(invalid("must differ from the data topic".to_owned()));
    }
    Ok(topic)
}

fn dead_letter_topic(sink: &Sink, uri: &SinkUri, checkpoint_topic: &str) -> Result<Option<String>, SpecError> {
    let invalid = |problem| SpecError::new("spec.sink.dead-letter-topic", problem);
    let Some(topic) = &sink.dead_letter_topic else { return Ok(None) };
    let topic = syntax::kafka_name(topic).map_err(invalid)?;
    if let Some(purpose) = reserved_topic(&topic, checkpoint_topic) {
        return Err(invalid(format!("is {purpose}; choose another")));
    }
    let prefix = sink.debezium.as_ref().and_then(|debezium| debezium.topic_prefix.as_ref());
    let dispatched = sink.routing.dispatchers.iter().flatten().filter_map(|rule| rule.topic.as_ref());
    if uri.topic().into_iter().chain(prefix).chain(dispatched).any(|data| syntax::is_same_topic(&topic, data)) {
        return Err(invalid("must differ from every data topic".to_owned()));
    }
    Ok(Some(topic))
}

fn max_message_bytes(sink: &Sink, config: &KafkaConfig, uri: &SinkUri) -> Result<u64, SpecError> {
    let size = |text: &str| syntax::positive(text, i32::MAX);
    if let Some(nested) = config.max_message_bytes {
        let invalid = |problem| SpecError::new("spec.sink.kafka-config.max-message-bytes", problem);
        size(&nested.to_string()).map_err(invalid)?;
        if sink.max_message_bytes.is_some_and(|outer| outer != nested) {
            return Err(invalid("differs from spec.sink.max-message-bytes; set only one of them".to_owned()));
        }
    }
    let in_spec = sink.max_message_bytes.or(config.max_message_bytes);
    Ok(uri.setting("max-message-bytes", in_spec, size)?.unwrap_or(DEFAULT_MAX_MESSAGE_BYTES))
}

fn all_acks(text: &str) -> Result<(), String> {
    match text {
        "-1" => Ok(()),
        _ => Err(ONLY_ALL_ACKS.to_owned()),
    }
}

fn compression(text: &str) -> Result<Compression, String> {
    let known = Compression::ALL.into_iter().find(|known| known.as_str().eq_ignore_ascii_case(text));
    known.ok_or_else(|| format!("must be one of: {}", Compression::ALL.map(Compression::as_str).join(", ")))
}
