//! What all of the sink's clients share: configuration, and the meaning of their errors.

use std::time::Duration;

use changefeed_crds::settings::KafkaSettings;
pub(crate) use changefeed_kafka_client::{blocking, lock};
use changefeed_model::{Fault, Reason};
use rdkafka::ClientConfig;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};

use crate::security::denied;

/// How long a message may go unacknowledged before the pipeline starts again.
pub(crate) const DELIVERY_TIMEOUT: Duration = Duration::from_secs(30);

/// The client's own size check counts wrongly, so it is set out of the way of ours.
pub(crate) const CLIENT_LIMIT_BYTES: u64 = 1_000_000_000;

pub(crate) fn producer_config(mut config: ClientConfig, settings: &KafkaSettings) -> ClientConfig {
    config
        .set("enable.idempotence", "true")
        .set("acks", "all")
        .set("compression.type", settings.compression.as_str())
        .set("message.timeout.ms", DELIVERY_TIMEOUT.as_millis().to_string())
        // A leader that has fallen silent is left for its successor while the messages still have time.
        .set("socket.timeout.ms", (DELIVERY_TIMEOUT / 2).as_millis().to_string())
        .set("message.max.bytes", CLIENT_LIMIT_BYTES.to_string())
        .set("topic.metadata.propagation.max.ms", "5000")
        // A new topic turns its first records away. The pause doubles up to a second.
        .set("retry.backoff.ms", "10")
        // The sink bounds what is in flight itself.
        .set("queue.buffering.max.messages", "0")
        .set("queue.buffering.max.kbytes", "2147483647");
    config
}

/// `action` completes "cannot ...".
pub(crate) fn fault(action: &str, error: &KafkaError) -> Fault {
    match error {
        KafkaError::AdminOp(code) => fault_of_code(action, *code),
        _ => match error.rdkafka_error_code() {
            Some(code) => fault_of_code(action, code),
            None => Fault::new(Reason::ErrSinkUnavailable, format!("cannot {action}: {error}")),
        },
    }
}

pub(crate) fn fault_of_code(action: &str, code: RDKafkaErrorCode) -> Fault {
    use RDKafkaErrorCode as Code;
    if let Some(fault) = denied(action, code) {
        return fault;
    }
    let reason = match code {
        Code::InvalidTopic
        | Code::InvalidConfig
        | Code::InvalidPartitions
        | Code::InvalidReplicationFactor
        | Code::PolicyViolation => Reason::ErrTopicConfig,
        code if is_size_refusal(code) => Reason::ErrBatchRefused,
        _ => Reason::ErrSinkUnavailable,
    };
    let fault = Fault::new(reason, format!("cannot {action}: {code}"));
    match reason {
        Reason::ErrTopicConfig => fault.with_remedy(
            "Correct partition-num, replication-factor or topic-config in the sink, or create the topic yourself.",
        ),
        _ => fault,
    }
}

pub(crate) fn undelivered(topic: &str, code: RDKafkaErrorCode) -> Fault {
    fault_of_code(&format!("write to topic {topic}"), code)
}

pub(crate) fn code_of(error: &KafkaError) -> RDKafkaErrorCode {
    error.rdkafka_error_code().unwrap_or(RDKafkaErrorCode::Unknown)
}

pub(crate) fn is_size_refusal(code: RDKafkaErrorCode) -> bool {
    matches!(code, RDKafkaErrorCode::MessageSizeTooLarge | RDKafkaErrorCode::MessageBatchTooLarge)
}
