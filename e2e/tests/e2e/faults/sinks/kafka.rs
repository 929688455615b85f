//! A topic, which the judge reads as an ordinary `read_committed` consumer.

use std::time::{Duration, Instant};

use anyhow::Result;
use changefeed_e2e::Feed;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use serde_json::json;

use super::Sink;
use crate::faults::audit::{Audit, Bench, Reader};
use crate::faults::fault::Mode;
use crate::faults::judge::{Judge, Unit};

pub const PARTITIONS: usize = 3;
const LOOK_FOR_PARTITIONS: Duration = Duration::from_secs(3);

/// Turns a record's key or value into the JSON of the protocol `debezium`, or gives `None` if it is that. It may block.
pub type Translator = Box<dyn FnMut(&[u8]) -> Result<Option<Vec<u8>>> + Send>;

pub struct Topic {
    brokers: String,
    translator: Translator,
    unit: Unit,
}

impl Topic {
    /// The bootstrap address is the judge's, and the feed's unless its servers change that.
    pub fn at(brokers: String) -> Self {
        Self { brokers, translator: Box::new(|_| Ok(None)), unit: Unit::default() }
    }

    pub fn keeping(self, unit: Unit) -> Self {
        Self { unit, ..self }
    }

    pub fn translated(self, translator: Translator) -> Self {
        Self { translator, ..self }
    }
}

impl Sink for Topic {
    const MODES: &[Mode] = &Mode::ALL;

    fn aim(&self, feed: Feed, mode: Mode) -> Feed {
        let (brokers, topic) = (&self.brokers, &feed.topic);
        let sink = json!({
            "uri": format!("kafka://{brokers}/{topic}?partition-num={PARTITIONS}&enable-tidb-extension=true"),
            "protocol": "debezium",
            "debezium-disable-schema": true,
            "delivery": mode.name(),
            "dispatchers": [{"matcher": feed.spec["filter"]["rules"], "partition": "index-value"}],
        });
        feed.set("sink", sink)
    }

    fn audit(self, feed: &Feed, mode: Mode) -> Result<Audit> {
        // Its own recovery counts against the feed's, so it is quick to give up on a broker and to try again.
        let consumer = ClientConfig::new()
            .set("bootstrap.servers", self.brokers)
            .set("group.id", "judge")
            .set("enable.auto.commit", "false")
            .set("auto.offset.reset", "error")
            .set("isolation.level", "read_committed")
            .set("fetch.wait.max.ms", "200")
            .set("fetch.queue.backoff.ms", "10")
            .set("queued.max.messages.kbytes", "16384")
            .set("socket.timeout.ms", "5000")
            .set("socket.connection.setup.timeout.ms", "5000")
            .set("reconnect.backoff.max.ms", "1000")
            .create()?;
        let (topic, translator) = (feed.topic.clone(), self.translator);
        let reader = TopicReader { consumer, topic, translator, assigned: 0, next_look: Instant::now() };
        Ok(Audit::start(Judge::new(mode, PARTITIONS).keeping(self.unit), reader))
    }
}

struct TopicReader {
    consumer: BaseConsumer,
    topic: String,
    translator: Translator,
    assigned: usize,
    next_look: Instant,
}

impl Reader for TopicReader {
    const REST: Duration = Duration::ZERO;

    fn look(&mut self, bench: &Bench) -> Result<()> {
        if self.assigned < PARTITIONS || Instant::now() >= self.next_look {
            self.assign_new_partitions()?;
            self.next_look = Instant::now() + LOOK_FOR_PARTITIONS;
        }
        // The client mends its own errors. One that lasts shows as a feed that does not recover.
        let Some(Ok(record)) = self.consumer.poll(Duration::from_millis(200)) else { return Ok(()) };
        let mut as_json = |bytes: Option<&[u8]>| match bytes.filter(|bytes| !bytes.is_empty()) {
            Some(bytes) => (self.translator)(bytes).map(|translated| translated.unwrap_or_else(|| bytes.to_vec())),
            None => Ok(Vec::new()),
        };
        let (key, value) = (as_json(record.key())?, as_json(record.payload())?);
        Ok(bench.judge().hear(record.partition().try_into()?, record.offset(), &key, &value)?)
    }
}

impl TopicReader {
    fn assign_new_partitions(&mut self) -> Result<()> {
        let metadata = self.consumer.fetch_metadata(Some(&self.topic), Duration::from_millis(500));
        let count = metadata.map_or(0, |it| it.topics().iter().map(|topic| topic.partitions().len()).sum());
        for partition in self.assigned..count {
            let mut list = TopicPartitionList::new();
            list.add_partition_offset(&self.topic, partition.try_into()?, Offset::Offset(0))?;
            self.consumer.incremental_assign(&list)?;
        }
        self.assigned = count.max(self.assigned);
        Ok(())
    }
}
