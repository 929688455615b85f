//! Reading and writing a topic's raw records.

use std::fmt;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::{Header, Headers, OwnedHeaders};
use rdkafka::producer::{FutureProducer, FutureRecord};
use rdkafka::{Message, Offset, TopicPartitionList};
use serde_json::Value;

use super::Kafka;
use crate::wait::PATIENCE;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Record {
    pub partition: i32,
    pub offset: i64,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    /// Names and values, in their order.
    pub headers: Vec<(String, Option<Vec<u8>>)>,
}

impl Record {
    /// The key parsed as JSON; null if there is none.
    pub fn key_json(&self) -> Result<Value> {
        parse(self.key.as_deref())
    }

    /// The value parsed as JSON; null for a tombstone.
    pub fn value_json(&self) -> Result<Value> {
        parse(self.value.as_deref())
    }
}

fn parse(bytes: Option<&[u8]>) -> Result<Value> {
    Ok(serde_json::from_slice(bytes.unwrap_or(b"null"))?)
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.partition, self.offset)?;
        for part in [&self.key, &self.value] {
            match part {
                Some(bytes) => write!(f, " {:.300}", String::from_utf8_lossy(bytes))?,
                None => write!(f, " (none)")?,
            }
        }
        for (name, value) in &self.headers {
            write!(f, " {name}={:.300}", String::from_utf8_lossy(value.as_deref().unwrap_or(b"(none)")))?;
        }
        Ok(())
    }
}

impl Kafka {
    /// Writes one uncompressed record to partition 0. Only the broker limits its size.
    pub async fn produce(&self, topic: &str, key: Option<&[u8]>, value: Option<&[u8]>) -> Result<()> {
        let producer: FutureProducer = self.client_config().set("message.max.bytes", "1000000000").create()?;
        let mut record = FutureRecord::to(topic).partition(0);
        (record.key, record.payload) = (key, value);
        let delivery = producer.send(record, PATIENCE).await;
        delivery.map_err(|(error, _)| error)?;
        Ok(())
    }

    /// Writes records in their order, each to its partition and with its headers. Their offsets are ignored.
    pub async fn produce_all(&self, topic: &str, records: &[Record]) -> Result<()> {
        self.produce_dated(topic, records.iter().map(|record| (record, None))).await
    }

    /// The same, each with a timestamp in Unix milliseconds in place of the present.
    pub async fn produce_dated<'a>(
        &self,
        topic: &str,
        records: impl IntoIterator<Item = (&'a Record, Option<i64>)>,
    ) -> Result<()> {
        let producer: FutureProducer = (self.client_config().set("enable.idempotence", "true"))
            .set("message.max.bytes", "1000000000")
            .set("queue.buffering.max.messages", "0")
            .create()?;
        let mut deliveries = Vec::new();
        for (record, timestamp) in records {
            let mut message = FutureRecord::to(topic).partition(record.partition);
            (message.key, message.payload) = (record.key.as_deref(), record.value.as_deref());
            let headers = record.headers.iter().map(|(key, value)| Header { key, value: value.as_deref() });
            (message.headers, message.timestamp) =
                (Some(headers.fold(OwnedHeaders::new(), OwnedHeaders::insert)), timestamp);
            deliveries.push(producer.send_result(message).map_err(|(error, _)| error)?);
        }
        for delivery in deliveries {
            delivery.await?.map_err(|(error, _)| error)?;
        }
        Ok(())
    }

    /// Every committed record of a topic, ordered by partition and offset.
    pub async fn records(&self, topic: &str) -> Result<Vec<Record>> {
        let mut partitions = TopicPartitionList::new();
        for partition in 0..self.partition_count(topic).await? {
            partitions.add_partition_offset(topic, partition.try_into()?, Offset::Beginning)?;
        }
        let consumer: BaseConsumer = self
            .client_config()
            .set("group.id", "changefeed-e2e")
            .set("enable.auto.commit", "false")
            .set("enable.partition.eof", "true")
            .set("fetch.wait.max.ms", "10")
            .set("fetch.queue.backoff.ms", "10")
            .set("max.partition.fetch.bytes", "16777216")
            .set("receive.message.max.bytes", "1000000000")
            .create()?;
        tokio::task::spawn_blocking(move || read_to_end(&consumer, &partitions))
            .await?
            .with_context(|| format!("cannot read {topic}"))
    }
}

fn read_to_end(consumer: &BaseConsumer, partitions: &TopicPartitionList) -> Result<Vec<Record>> {
    consumer.assign(partitions)?;
    let deadline = Instant::now() + PATIENCE;
    let mut at_end = vec![false; partitions.count()];
    let mut records = Vec::new();
    while at_end.contains(&false) {
        ensure!(Instant::now() < deadline, "the topic has no end");
        match consumer.poll(PATIENCE).context("the broker is silent")? {
            Ok(message) => records.push(Record {
                partition: message.partition(),
                offset: message.offset(),
                key: message.key().map(<[u8]>::to_vec),
                value: message.payload().map(<[u8]>::to_vec),
                headers: (message.headers().iter().flat_map(|headers| headers.iter()))
                    .map(|header| (header.key.to_owned(), header.value.map(<[u8]>::to_vec)))
                    .collect(),
            }),
            Err(KafkaError::PartitionEOF(partition)) => at_end[usize::try_from(partition)?] = true,
            Err(error) => return Err(error.into()),
        }
    }
    records.sort_by_key(|record| (record.partition, record.offset));
    Ok(records)
}
