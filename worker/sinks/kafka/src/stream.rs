//! The producer that keeps many messages in flight.
//!
//! No message overtakes a failed one within its partition. The gapless guarantee stops the producer at
//! the first failure, and the broker refuses what was already on its way because a sequence number is
//! missing. It can tell that only once it knows this producer on that partition. So the first message
//! to a partition, and the first after a pause in which the broker may have forgotten, is acknowledged
//! before another follows it.
//!
//! The guarantee does not cover time-outs: the client would drop the oldest messages and send the rest.
//! So no message times out here. The window keeps the time, and then all are given up together.

use std::sync::Arc;
use std::time::Duration;

use changefeed_crds::settings::KafkaSettings;
use changefeed_model::{Fault, Message, Result};
use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseRecord, DeliveryResult, Producer, ProducerContext, PurgeConfig, ThreadedProducer};
use tokio::time::timeout;

use crate::client::{Context, code_of, fault, fault_of_code, producer_config};
use crate::window::Window;

const MAX_BYTES_IN_FLIGHT: u64 = 16 << 20;
const LINGER: Duration = Duration::from_millis(5);
const PURGE_INTERVAL: Duration = Duration::from_millis(50);
const FORGOTTEN_AFTER_MILLIS: u64 = 60_000;

pub(crate) struct Stream {
    producer: ThreadedProducer<Verdicts>,
    window: Arc<Window>,
    topic: String,
    lanes: Vec<Lane>,
    /// No batch of several messages is larger.
    pub(crate) batch_bytes: u64,
}

/// What this producer has sent to one partition.
#[derive(Clone, Copy, Default)]
struct Lane {
    /// The message that must be acknowledged before the next is sent.
    introduction: Option<u64>,
    last_sent_millis: u64,
}

impl Stream {
    /// `window` must have nothing in flight.
    pub(crate) fn new(
        settings: &KafkaSettings,
        partitions: i32,
        batch_bytes: u64,
        window: Arc<Window>,
    ) -> Result<Self> {
        let producer = producer_config(settings)
            .set("enable.gapless.guarantee", "true")
            .set("message.timeout.ms", "0")
            .set("batch.size", batch_bytes.max(1).to_string())
            .set("linger.ms", LINGER.as_millis().to_string())
            .create_with_context(Verdicts { window: window.clone(), context: Context::default() })
            .map_err(|error| fault("set up the Kafka producer", &error))?;
        let lanes = vec![Lane::default(); partitions.unsigned_abs() as usize];
        Ok(Self { producer, window, topic: settings.topic.clone(), lanes, batch_bytes })
    }

    /// Queues a message of that `size`, as part of change number `change`.
    pub(crate) async fn send(
        &mut self,
        change: u64,
        partition: i32,
        message: Message<'_>,
        size: u64,
        now_millis: u64,
    ) -> Result<()> {
        let lane = self.lanes[partition.unsigned_abs() as usize];
        if let Some(introduction) = lane.introduction {
            let acknowledged = self.window.wait(|state| state.acknowledged > introduction).await;
            acknowledged.map_err(|code| undelivered(&self.topic, code))?;
        }
        let sequence = loop {
            if let Some(sequence) = self.window.try_open(change, size, MAX_BYTES_IN_FLIGHT) {
                break sequence;
            }
            // Waiting for a good deal of room spares a wake-up for each message.
            let room = self.window.wait(|state| state.failure.is_none() && state.bytes <= MAX_BYTES_IN_FLIGHT * 3 / 4);
            room.await.map_err(|code| undelivered(&self.topic, code))?;
        };
        let is_stranger = now_millis.abs_diff(lane.last_sent_millis) > FORGOTTEN_AFTER_MILLIS;
        self.lanes[partition.unsigned_abs() as usize] =
            Lane { introduction: is_stranger.then_some(sequence), last_sent_millis: now_millis };

        let record = BaseRecord::with_opaque_to(&self.topic, sequence as usize)
            .partition(partition)
            .key(message.key)
            .payload(message.value);
        if let Err((error, _)) = self.producer.send(record) {
            self.window.decide(sequence, Err(code_of(&error)));
            // A producer that has stopped says only that. The cause comes with an earlier verdict.
            self.settle().await;
            return Err(undelivered(&self.topic, self.window.read(|state| state.failure).unwrap_or(code_of(&error))));
        }
        Ok(())
    }

    /// Waits for the verdicts, and gives up what is overdue.
    pub(crate) async fn settle(&self) {
        if self.window.wait(|state| state.acknowledged == state.end()).await.is_ok() {
            return;
        }
        // A stopped producer puts what the broker turned back into its queue, and never sends it.
        while timeout(PURGE_INTERVAL, self.window.settled()).await.is_err() {
            self.producer.purge(PurgeConfig::default().queue().non_blocking());
        }
        self.producer.purge(PurgeConfig::default().queue().inflight().non_blocking());
    }

    /// Waits until everything sent is acknowledged.
    pub(crate) async fn flush(&self) -> Result<()> {
        let empty = self.window.wait(|state| state.acknowledged == state.end()).await;
        empty.map_err(|code| undelivered(&self.topic, code))
    }
}

pub(crate) fn undelivered(topic: &str, code: RDKafkaErrorCode) -> Fault {
    fault_of_code(&format!("write to topic {topic}"), code)
}

struct Verdicts {
    window: Arc<Window>,
    context: Context,
}

impl ClientContext for Verdicts {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.context.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.context.error(error, reason);
    }
}

impl ProducerContext for Verdicts {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, sequence: usize) {
        self.window.decide(sequence as u64, result.as_ref().map(|_| ()).map_err(|(error, _)| code_of(error)));
    }
}
