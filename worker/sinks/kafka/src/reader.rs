//! Reads a topic from its beginning, without joining a consumer group or storing offsets.

use std::collections::HashSet;
use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use changefeed_crds::settings::KafkaSettings;
use changefeed_model::{Fault, Reason, Result};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{Message, Offset, TopicPartitionList};

use crate::admin::Admin;
use crate::client::{Context, base_config, blocking, fault};

pub struct Fetched<'a> {
    pub partition: i32,
    pub offset: i64,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
}

/// Shows `visit` the feed's data topic, each partition in order, up to its end or with `follow` for ever.
pub async fn tail(
    settings: KafkaSettings,
    follow: bool,
    visit: impl FnMut(Fetched<'_>) -> ControlFlow<()> + Send + 'static,
) -> Result<()> {
    let Some(partitions) = Admin::new(&settings)?.partition_count(&settings.topic).await? else {
        return Err(Fault::new(Reason::ErrTopicConfig, format!("topic {} does not exist", settings.topic))
            .with_remedy("Start the feed first, or correct sink.uri."));
    };
    blocking(move || read(&settings, &settings.topic, 0..partitions, follow, visit)).await
}

/// Blocks the thread.
pub(crate) fn read(
    settings: &KafkaSettings,
    topic: &str,
    partitions: Range<i32>,
    follow: bool,
    mut visit: impl FnMut(Fetched<'_>) -> ControlFlow<()>,
) -> Result<()> {
    let action = format!("read topic {topic}");
    let failed = |error: KafkaError| fault(&action, &error);
    let consumer: BaseConsumer<Context> = base_config(settings)
        // The client insists on a group, although none is joined.
        .set("group.id", &settings.client_id)
        .set("enable.auto.commit", "false")
        .set("enable.partition.eof", "true")
        .set("auto.offset.reset", "earliest")
        .set("check.crcs", "true")
        .set("fetch.wait.max.ms", if follow { "500" } else { "10" })
        .set("fetch.queue.backoff.ms", "10")
        .set("queued.max.messages.kbytes", "16384")
        .set("receive.message.max.bytes", i32::MAX.to_string())
        .create_with_context(Context::default())
        .map_err(failed)?;
    let mut assignment = TopicPartitionList::new();
    for partition in partitions.clone() {
        assignment.add_partition_offset(topic, partition, Offset::Beginning).map_err(failed)?;
    }
    consumer.assign(&assignment).map_err(failed)?;

    let mut unfinished: HashSet<i32> = partitions.collect();
    let mut last_heard = Instant::now();
    while follow || !unfinished.is_empty() {
        match consumer.poll(Duration::from_millis(200)) {
            Some(Ok(message)) => {
                let (partition, offset) = (message.partition(), message.offset());
                if visit(Fetched { partition, offset, key: message.key(), value: message.payload() }).is_break() {
                    break;
                }
                last_heard = Instant::now();
            }
            Some(Err(KafkaError::PartitionEOF(partition))) => {
                unfinished.remove(&partition);
            }
            Some(Err(error)) if !is_harmless(&error) => return Err(failed(error)),
            _ if !follow && last_heard.elapsed() > settings.dial_timeout => {
                let silence = Fault::new(Reason::ErrSinkUnavailable, format!("cannot {action}: no answer in time"));
                return Err(consumer.context().explain(silence));
            }
            _ => {}
        }
    }
    Ok(())
}

/// The client reconnects by itself, and needs no rights on the group.
fn is_harmless(error: &KafkaError) -> bool {
    use RDKafkaErrorCode as Code;
    matches!(
        error.rdkafka_error_code(),
        Some(Code::BrokerTransportFailure | Code::AllBrokersDown | Code::Resolve | Code::GroupAuthorizationFailed)
    )
}
