//! Fetches the committed messages of chosen partitions, each once and in order. It joins no group and stores no offset.
//!
//! Why none is missed: each partition is assigned at a number, never at "the end" or "what is stored", and the client
//! may not move it by itself. So an offset that the broker lacks is an error, and so is a batch that is damaged.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use changefeed_kafka_client::{Context, Side, is_harmless};
use changefeed_model::{Fault, Result};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Offset, TopicPartitionList};

use crate::topic::{Link, failure};

/// They bound the client's memory whatever the count of partitions. A larger batch still comes, alone.
const DEFAULTS: [(&str, &str); 5] = [
    ("fetch.max.bytes", "4194304"),
    ("queued.max.messages.kbytes", "4096"),
    ("receive.message.max.bytes", "2147483647"),
    ("fetch.queue.backoff.ms", "5"),
    // A partition that is read again waits this long for the request that is out.
    ("fetch.wait.max.ms", "100"),
];

/// All of its calls block the thread, and so does dropping it.
pub(super) struct Fetcher {
    consumer: BaseConsumer<Context>,
    link: Link,
    /// For each partition that was added.
    next: BTreeMap<i32, i64>,
    assigned: BTreeSet<i32>,
    /// Those that had nothing more, and have not been asked for since.
    ended: BTreeSet<i32>,
}

impl Fetcher {
    pub(super) fn new(link: &Link) -> Result<Self> {
        let mut config = link.config(&DEFAULTS);
        config
            // The client insists on a group, although none is joined.
            .set("group.id", &link.settings.client_id)
            .set("enable.auto.commit", "false")
            .set("enable.auto.offset.store", "false")
            .set("enable.partition.eof", "true")
            .set("auto.offset.reset", "error")
            .set("check.crcs", "true");
        let consumer: BaseConsumer<Context> = link.connector.client(&config, ())?;
        // A client that is not polled gets no token.
        let _ = consumer.poll(Duration::ZERO);
        let (next, assigned, ended) = Default::default();
        Ok(Self { consumer, link: link.clone(), next, assigned, ended })
    }

    /// Starts to read those partitions at those offsets.
    pub(super) fn add(&mut self, offsets: &BTreeMap<i32, i64>) -> Result<()> {
        // The client by itself would put this off, and not know a new partition. Any trouble shows again in `poll`.
        let _ = self.consumer.fetch_metadata(Some(&self.link.settings.topic), self.link.settings.dial_timeout);
        self.next.extend(offsets);
        self.assign(offsets.keys().copied().collect())
    }

    /// Fetches all but the `held` ones. Those are given up and assigned anew, since a paused partition that has had
    /// no message yet would lose its offset.
    pub(super) fn hold(&mut self, held: &BTreeSet<i32>) -> Result<()> {
        let stopping = Vec::from_iter(self.assigned.intersection(held).copied());
        if !stopping.is_empty() {
            self.consumer.incremental_unassign(&self.list(&stopping)?).map_err(|error| fault(&self.link, &error))?;
            self.assigned.retain(|partition| !held.contains(partition));
        }
        let is_due = |partition: &i32| !held.contains(partition) && !self.assigned.contains(partition);
        self.assign(self.next.keys().copied().filter(is_due).collect())
    }

    /// May give `None` before `wait` is over.
    pub(super) fn poll(&mut self, mut wait: Duration) -> Result<Option<BorrowedMessage<'_>>> {
        loop {
            match self.consumer.poll(std::mem::take(&mut wait)) {
                None => return Ok(None),
                Some(Ok(message)) => {
                    if let Some(next) =
                        self.next.get_mut(&message.partition()).filter(|next| **next <= message.offset())
                    {
                        *next = message.offset() + 1;
                        self.ended.remove(&message.partition());
                        return Ok(Some(message));
                    }
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => _ = self.ended.insert(partition),
                Some(Err(error)) if is_harmless(&error) => {}
                Some(Err(error)) => return Err(fault(&self.link, &error)),
            }
        }
    }

    /// The partitions that have come to their end since the last call, each with its next offset. That lies beyond the
    /// markers of transactions, and beyond what they aborted.
    pub(super) fn take_ends(&mut self) -> Result<Vec<(i32, i64)>> {
        if self.ended.is_empty() {
            return Ok(Vec::new());
        }
        for reached in self.consumer.position().map_err(|error| fault(&self.link, &error))?.elements() {
            if let (Offset::Offset(offset), Some(next)) = (reached.offset(), self.next.get_mut(&reached.partition())) {
                *next = offset.max(*next);
            }
        }
        let ended = std::mem::take(&mut self.ended).into_iter();
        Ok(ended.filter_map(|partition| Some((partition, *self.next.get(&partition)?))).collect())
    }

    fn assign(&mut self, partitions: Vec<i32>) -> Result<()> {
        if !partitions.is_empty() {
            self.consumer.incremental_assign(&self.list(&partitions)?).map_err(|error| fault(&self.link, &error))?;
            self.assigned.extend(partitions);
        }
        Ok(())
    }

    fn list(&self, partitions: &[i32]) -> Result<TopicPartitionList> {
        let mut list = TopicPartitionList::new();
        for partition in partitions {
            list.add_partition_offset(&self.link.settings.topic, *partition, Offset::Offset(self.next[partition]))
                .map_err(|error| fault(&self.link, &error))?;
        }
        Ok(list)
    }
}

fn fault(link: &Link, error: &KafkaError) -> Fault {
    let topic = &link.settings.topic;
    link.session.explain(match error.rdkafka_error_code() {
        // The next start compares the checkpoint with the topic, and names what is missing.
        Some(
            RDKafkaErrorCode::AutoOffsetReset | RDKafkaErrorCode::OffsetOutOfRange | RDKafkaErrorCode::LogTruncation,
        ) => Side::Source.unavailable(format!("topic {topic} no longer has an offset that the feed was about to read")),
        Some(code) => failure(topic, code),
        None => Side::Source.unavailable(format!("cannot read topic {topic}: {error}")),
    })
}
