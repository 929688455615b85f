//! Fetches the committed messages of chosen partitions, each once and in order. It joins no group and stores no offset.
//!
//! Why none is missed: each partition is assigned at a number, never at "the end" or "what is stored", and the client
//! may not move it by itself (`Link::consumer`). So an offset that the broker lacks is an error, and so is a batch that
//! is damaged.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use changefeed_kafka_client::{Context, Side, is_harmless};
use changefeed_model::{Fault, Result};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Offset, TopicPartitionList};

use super::arrears::Arrears;
use crate::topic::{Link, MAX_SILENCE, failure};

/// A partition that owes something for this long is being refused, if any client is.
const GRACE: Duration = Duration::from_secs(2);
/// A client repeats a complaint every 30 s for as long as it holds.
const COMPLAINT_LASTS: Duration = Duration::from_secs(35);

/// All of its calls block the thread, and so does dropping it.
pub(super) struct Fetcher {
    consumer: BaseConsumer<Context>,
    link: Link,
    /// For each partition that was added.
    next: BTreeMap<i32, i64>,
    assigned: BTreeSet<i32>,
    /// Those that had nothing more, and have not been asked for since.
    ended: BTreeSet<i32>,
    arrears: Arrears,
    /// When the consumer last failed to connect or lost a connection.
    complained: Option<Instant>,
}

impl Fetcher {
    pub(super) fn new(link: &Link) -> Result<Self> {
        let consumer = link.consumer()?;
        // A client that is not polled gets no token.
        let _ = consumer.poll(Duration::ZERO);
        let (next, assigned, ended, arrears, complained) = Default::default();
        Ok(Self { consumer, link: link.clone(), next, assigned, ended, arrears, complained })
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
            stopping.into_iter().for_each(|partition| self.arrears.settle(partition));
        }
        let is_due = |partition: &i32| !held.contains(partition) && !self.assigned.contains(partition);
        self.assign(self.next.keys().copied().filter(is_due).collect())
    }

    /// Tells it where the brokers say that the partitions end.
    pub(super) fn note_ends(&mut self, ends: &BTreeMap<i32, i64>) {
        for (partition, end) in ends.iter().filter(|(partition, _)| self.assigned.contains(partition)) {
            self.arrears.note_end(*partition, *end, self.next[partition]);
        }
    }

    /// May give `None` before `wait` is over.
    pub(super) fn poll(&mut self, mut wait: Duration) -> Result<Option<BorrowedMessage<'_>>> {
        loop {
            let wait = std::mem::take(&mut wait);
            match self.consumer.poll(wait) {
                None if wait.is_zero() => return Ok(None),
                None => {
                    self.arrears.note_wait(wait);
                    return self.check_arrears().map(|()| None);
                }
                Some(Ok(message)) => {
                    if let Some(next) =
                        self.next.get_mut(&message.partition()).filter(|next| **next <= message.offset())
                    {
                        *next = message.offset() + 1;
                        self.ended.remove(&message.partition());
                        self.arrears.expect_more(message.partition());
                        return Ok(Some(message));
                    }
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => {
                    self.ended.insert(partition);
                    self.arrears.settle(partition);
                }
                Some(Err(error)) if error.rdkafka_error_code() == Some(RDKafkaErrorCode::GroupAuthorizationFailed) => {}
                Some(Err(error)) if is_harmless(&error) => self.complained = Some(Instant::now()),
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

    /// Silence alone is no failure: the consumer may be passing over a large transaction that was aborted.
    fn check_arrears(&self) -> Result<()> {
        let Some((partition, time)) = self.arrears.longest().filter(|(_, time)| *time >= GRACE) else { return Ok(()) };
        let Link { session, settings, .. } = &self.link;
        session.refusal().map_or(Ok(()), Err)?;
        if time >= MAX_SILENCE && self.complained.is_some_and(|at| at.elapsed() < COMPLAINT_LASTS) {
            let silence = format!("cannot read partition {partition} of topic {}: no answer in time", settings.topic);
            return Err(session.explain(Side::Source.unavailable(silence)));
        }
        Ok(())
    }

    fn assign(&mut self, partitions: Vec<i32>) -> Result<()> {
        if !partitions.is_empty() {
            self.consumer.incremental_assign(&self.list(&partitions)?).map_err(|error| fault(&self.link, &error))?;
            partitions.iter().for_each(|partition| self.arrears.expect_more(*partition));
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
