//! Reads a topic from its beginning, without joining a consumer group or storing offsets.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use changefeed_crds::settings::KafkaSettings;
use changefeed_kafka_client::is_harmless;
use changefeed_model::{Fault, Reason, Result, Secrets};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::{Message, Offset, TopicPartitionList};

use crate::admin::Admin;
use crate::client::{blocking, fault};
use crate::connector::{Connector, Context};

pub struct Fetched<'a> {
    pub topic: &'a str,
    pub partition: i32,
    pub offset: i64,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
}

/// What `tail` is to show after a message.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Message,
    /// No more of this one.
    Topic,
    Nothing,
}

/// Shows `visit` the `wanted` topics that exist now, each partition in order, up to its end or with `follow` for ever.
/// With `last`, each starts that many offsets before its end. Returns whether there was any.
pub async fn tail(
    settings: KafkaSettings,
    secrets: Arc<dyn Secrets>,
    wanted: impl Fn(&str) -> bool,
    last: Option<u32>,
    follow: bool,
    visit: impl FnMut(Fetched<'_>) -> Next + Send + 'static,
) -> Result<bool> {
    let connector = Connector::new(settings, secrets);
    let from = match last {
        None => Offset::Beginning,
        Some(0) => Offset::End,
        Some(offsets) => Offset::OffsetTail(offsets.into()),
    };
    connector.session()?.guard(show_topics(connector, wanted, from, follow, visit)).await
}

async fn show_topics(
    connector: Connector,
    wanted: impl Fn(&str) -> bool,
    from: Offset,
    follow: bool,
    mut visit: impl FnMut(Fetched<'_>) -> Next + Send + 'static,
) -> Result<bool> {
    let mut topics = Admin::new(&connector).all_partition_counts().await?;
    let KafkaSettings { checkpoint_topic, dead_letter_topic, .. } = &*connector.settings;
    topics.retain(|topic, _| wanted(topic) && topic != checkpoint_topic && Some(topic) != dead_letter_topic.as_ref());
    if topics.is_empty() {
        return Ok(false);
    }
    blocking(move || {
        if follow {
            let mut left_out = HashSet::new();
            read(&connector, &topics, from, true, |record| {
                let topic = record.topic;
                match if left_out.contains(topic) { Next::Message } else { visit(record) } {
                    Next::Message => {}
                    Next::Topic => _ = left_out.insert(topic.to_owned()),
                    Next::Nothing => return ControlFlow::Break(()),
                }
                ControlFlow::Continue(())
            })?;
            return Ok(true);
        }
        // The client does not say of which topic a partition has ended.
        for topic in BTreeMap::from_iter(topics) {
            let mut next = Next::Message;
            read(&connector, &[topic].into(), from, false, |record| {
                next = visit(record);
                if next == Next::Message { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
            if next == Next::Nothing {
                break;
            }
        }
        Ok(true)
    })
    .await
}

/// Blocks the thread. `topics` has their partition counts; without `follow` it must hold just one.
fn read(
    connector: &Connector,
    topics: &HashMap<String, i32>,
    from: Offset,
    follow: bool,
    visit: impl FnMut(Fetched<'_>) -> ControlFlow<()>,
) -> Result<()> {
    let consumer = consumer(connector, follow, Isolation::Committed)?;
    let partitions = topics.iter().flat_map(|(topic, &count)| (0..count).map(move |index| (topic.as_str(), index)));
    drain(connector, consumer, &Vec::from_iter(partitions), from, follow, visit).map(drop)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Isolation {
    Committed,
    Uncommitted,
}

pub(crate) struct Ends {
    /// As it was before the reading. Under `Committed`, it is at the first record of a transaction that is open.
    pub(crate) announced: i64,
    /// Where the reading ended, unless it found nothing.
    pub(crate) reached: Option<i64>,
}

/// Shows `visit` the slot's partition of the checkpoint topic, from that offset to its end. Blocks the thread.
pub(crate) fn read_slot(
    connector: &Connector,
    from: Offset,
    isolation: Isolation,
    visit: impl FnMut(Fetched<'_>) -> ControlFlow<()>,
) -> Result<Ends> {
    let (consumer, patience) = (consumer(connector, false, isolation)?, connector.settings.dial_timeout);
    let topic = connector.settings.checkpoint_topic.as_str();
    let (_, announced) = consumer
        .fetch_metadata(Some(topic), patience)
        .and_then(|_| consumer.fetch_watermarks(topic, connector.slot, patience))
        .map_err(|error| connector.explain(fault(&format!("read topic {topic}"), &error)))?;
    drain(connector, consumer, &[(topic, connector.slot)], from, false, visit)
        .map(|reached| Ends { announced, reached })
}

pub(crate) fn consumer(connector: &Connector, follow: bool, isolation: Isolation) -> Result<BaseConsumer<Context>> {
    let (settings, mut config) = (&connector.settings, connector.config());
    config
        .set("isolation.level", if isolation == Isolation::Committed { "read_committed" } else { "read_uncommitted" })
        // The client insists on a group, although none is joined.
        .set("group.id", &settings.client_id)
        .set("enable.auto.commit", "false")
        .set("enable.partition.eof", "true")
        .set("auto.offset.reset", "earliest")
        .set("check.crcs", "true")
        .set("fetch.wait.max.ms", if follow { "500" } else { "10" })
        .set("fetch.queue.backoff.ms", "10")
        .set("queued.max.messages.kbytes", "16384")
        .set("receive.message.max.bytes", i32::MAX.to_string());
    let consumer: BaseConsumer<Context> = connector.client(&config, ())?;
    // A client that is not polled gets no token.
    let _ = consumer.poll(Duration::ZERO);
    Ok(consumer)
}

/// Returns the position in the first partition.
fn drain(
    connector: &Connector,
    consumer: BaseConsumer<Context>,
    partitions: &[(&str, i32)],
    from: Offset,
    follow: bool,
    mut visit: impl FnMut(Fetched<'_>) -> ControlFlow<()>,
) -> Result<Option<i64>> {
    let first_topic = partitions.first().map(|&(topic, _)| topic);
    let action = format!("read topic {}", first_topic.unwrap_or_default());
    let (settings, failed) = (&connector.settings, |error: KafkaError| fault(&action, &error));
    // The client by itself would put this off for up to a second. Any trouble shows again below.
    if !follow {
        let _ = consumer.fetch_metadata(first_topic, settings.dial_timeout);
    }
    let mut assignment = TopicPartitionList::new();
    let mut unfinished = HashSet::new();
    for &(topic, partition) in partitions {
        assignment.add_partition_offset(topic, partition, from).map_err(failed)?;
        unfinished.insert(partition);
    }
    consumer.assign(&assignment).map_err(failed)?;

    let (mut last_heard, mut last_position) = (Instant::now(), consumer.position().ok());
    while follow || !unfinished.is_empty() {
        match consumer.poll(Duration::from_millis(200)) {
            Some(Ok(message)) => {
                let (topic, partition, offset) = (message.topic(), message.partition(), message.offset());
                if visit(Fetched { topic, partition, offset, key: message.key(), value: message.payload() }).is_break()
                {
                    break;
                }
                last_heard = Instant::now();
            }
            Some(Err(KafkaError::PartitionEOF(partition))) => {
                unfinished.remove(&partition);
            }
            Some(Err(error)) if !is_harmless(&error) => return Err(failed(error)),
            _ if !follow && last_heard.elapsed() > settings.dial_timeout => {
                // The markers of transactions move it, and are no messages.
                let position = consumer.position().map_err(failed)?;
                if last_position.replace(position.clone()) != Some(position) {
                    last_heard = Instant::now();
                    continue;
                }
                let silence = Fault::new(Reason::ErrSinkUnavailable, format!("cannot {action}: no answer in time"));
                return Err(connector.explain(silence));
            }
            _ => {}
        }
    }
    let position = consumer.position().map_err(failed)?.elements().first().map(|partition| partition.offset());
    // Closing takes a tenth of a second.
    tokio::task::spawn_blocking(move || drop(consumer));
    Ok(if let Some(Offset::Offset(offset)) = position { Some(offset) } else { None })
}
