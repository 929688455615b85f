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

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use changefeed_crds::settings::Delivery;
use changefeed_kafka_client::HearsVerdicts;
use changefeed_model::{Message, Messages, Placement, Result};
use rdkafka::Message as _;
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::producer::{DeliveryResult, Producer, PurgeConfig, ThreadedProducer};
use tokio::time::timeout;

use crate::client::{code_of, undelivered};
use crate::connector::{Connector, Context};
use crate::native::{self, Native, TransactionCall};
use crate::pacer::Pacer;
use crate::size::batch_size;
use crate::topics::Topics;
use crate::transaction;
use crate::window::{Opened, Window};

/// The window has room for a small batch to each partition, since each batch costs a request.
const WINDOW_BYTES: u64 = 8 << 20;
const WINDOW_BYTES_PER_PARTITION: u64 = 32 << 10;
const MOST_WINDOW_BYTES: u64 = 32 << 20;
const PURGE_INTERVAL: Duration = Duration::from_millis(50);
/// Brokers remember a producer for a day by default.
const FORGOTTEN_AFTER_MILLIS: u64 = 600_000;

pub(crate) struct Stream {
    pacer: Pacer,
    native: Native<Verdicts>,
    window: Arc<Window>,
    window_bytes: u64,
    /// By topic and partition.
    lanes: Vec<Vec<Lane>>,
    /// No batch of several messages is larger.
    pub(crate) batch_bytes: u64,
    /// Keeps batches below `batch_bytes` by what is in flight, until this producer can be replaced.
    pub(crate) narrowed_to: Option<u64>,
    connector: Connector,
    /// Set if the producer is transactional.
    transaction: Option<OpenTransaction>,
}

struct OpenTransaction {
    /// The sequence number of its first message.
    first: u64,
    /// The checkpoint's partition in the window. Its topic is the client's first.
    checkpoint_lane: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Address {
    pub(crate) topic: usize,
    pub(crate) partition: i32,
}

/// What this producer has sent to one partition.
#[derive(Clone, Copy, Default)]
struct Lane {
    /// In the window.
    number: u32,
    /// The message that must be acknowledged before the next is sent.
    introduction: Option<u64>,
    last_sent_millis: u64,
}

impl Stream {
    /// `window` must have nothing in flight. Under exactly-once this fences the slot's other producers.
    pub(crate) async fn new(topics: &Topics, window: Arc<Window>) -> Result<Self> {
        let batch_bytes = topics.batch_bytes();
        let connector = &topics.admin.connector;
        let mut config = connector.producer_config();
        config
            .set("enable.gapless.guarantee", "true")
            .set("message.timeout.ms", "0")
            .set("batch.size", batch_bytes.max(1).to_string())
            // The pacer decides.
            .set("linger.ms", "900000");
        let is_transactional = connector.settings.delivery == Delivery::ExactlyOnce;
        if is_transactional {
            transaction::configure(&mut config, connector);
        }
        let producer: ThreadedProducer<Verdicts> = connector.client(&config, window.clone())?;
        native::warm_up(producer.clone());
        let flushed = producer.clone();
        let pacer = Pacer::start(window.clone(), batch_bytes, move |patience| native::flush(&flushed, patience))?;
        let mut stream = Self {
            pacer,
            native: Native::new(producer),
            window,
            window_bytes: WINDOW_BYTES,
            lanes: Vec::new(),
            batch_bytes,
            narrowed_to: None,
            connector: connector.clone(),
            transaction: None,
        };
        if is_transactional {
            let name = connector.settings.checkpoint_topic.as_str();
            stream.native.add_topic(name).map_err(|code| undelivered(name, code))?;
            let checkpoint_lane = stream.window.add_partition(None, name.into());
            stream.transaction = Some(OpenTransaction { first: 0, checkpoint_lane });
        }
        stream.learn(topics)?;
        if is_transactional {
            stream.transact(TransactionCall::Init).await?;
        }
        Ok(stream)
    }

    pub(crate) fn is_transactional(&self) -> bool {
        self.transaction.is_some()
    }

    /// Whether messages wait for a commit, which no other producer could give them.
    pub(crate) fn has_uncommitted(&self) -> bool {
        self.transaction.as_ref().is_some_and(|open| open.first != self.window.read(|state| state.end()))
    }

    /// Makes the call once all is acknowledged, and begins the next transaction.
    pub(crate) async fn transact(&mut self, call: TransactionCall) -> Result<()> {
        self.flush().await?;
        transaction::begin_after(call, &self.native.producer, &self.connector).await?;
        self.transaction.iter_mut().for_each(|next| next.first = self.window.read(|state| state.end()));
        Ok(())
    }

    /// Adds a record to the checkpoint's topic within the transaction, and returns its offset. Nothing else may be
    /// in flight, so that it is a batch of its own and the last to be acknowledged.
    pub(crate) async fn append_record(&mut self, key: &[u8], value: Option<&[u8]>) -> Result<i64, RDKafkaErrorCode> {
        let mut messages = Messages::default();
        let mut draft = messages.draft();
        let Ok(_) = draft.key::<Infallible>(|out| {
            out.extend_from_slice(key);
            Ok(())
        });
        if let Some(value) = value {
            let Ok(()) = draft.value::<Infallible>(|out| {
                out.extend_from_slice(value);
                Ok(())
            });
        }
        draft.address(None, Placement::All);
        let record = messages.iter().next().expect("it was just added");
        let lane = self.transaction.as_ref().ok_or(RDKafkaErrorCode::NotConfigured)?.checkpoint_lane;
        let failure = || self.window.read(|state| state.failure()).unwrap_or(RDKafkaErrorCode::State);
        {
            let _turn = self.pacer.between_pushes();
            let sequence = self.window.try_open(u64::MAX, lane, batch_size(record), 1).ok_or_else(failure)?.sequence;
            if let Err(code) = self.native.produce(0, self.connector.slot, record, sequence as usize) {
                self.window.decide(sequence, Err(code));
            }
        }
        self.flush().await.map_err(|_| failure())?;
        Ok(self.window.last_offset.load(Ordering::Relaxed))
    }

    /// Gets ready for the topics that have been opened since the last call.
    pub(crate) fn learn(&mut self, topics: &Topics) -> Result<()> {
        for topic in &topics.all()[self.lanes.len()..] {
            self.native.add_topic(topic.name()).map_err(|code| undelivered(topic.name(), code))?;
            let (number, name) = (self.lanes.len(), Arc::<str>::from(topic.name()));
            let lane = |_| Lane { number: self.window.add_partition(Some(number), name.clone()), ..Lane::default() };
            self.lanes.push((0..topic.partitions).map(lane).collect());
            let more = WINDOW_BYTES_PER_PARTITION * u64::from(topic.partitions.unsigned_abs());
            self.window_bytes = MOST_WINDOW_BYTES.min(self.window_bytes + more);
        }
        Ok(())
    }

    /// Queues a message of that `size`, as part of change number `change`.
    pub(crate) async fn send(
        &mut self,
        change: u64,
        Address { topic, partition }: Address,
        message: Message<'_>,
        size: u64,
        now_millis: u64,
    ) -> Result<()> {
        if self.narrowed_to.is_some_and(|most| self.window.read(|state| state.bytes) + size > most) {
            Box::pin(self.flush()).await?;
        }
        let handle = topic + usize::from(self.transaction.is_some());
        let lane = &mut self.lanes[topic][partition.unsigned_abs() as usize];
        if let Some(introduction) = lane.introduction {
            self.pacer.hurry();
            self.window.reach(introduction + 1).await?;
        }
        let (Opened { sequence, is_alone }, queued) = loop {
            {
                let _turn = self.pacer.between_pushes();
                if let Some(opened) = self.window.try_open(change, lane.number, size, self.window_bytes) {
                    let tag = opened.sequence as usize;
                    break (opened, self.native.produce(handle, partition, message, tag));
                }
            }
            self.pacer.hurry();
            self.window.make_room().await?;
        };
        let is_stranger = now_millis.abs_diff(lane.last_sent_millis) > FORGOTTEN_AFTER_MILLIS;
        (lane.introduction, lane.last_sent_millis) = (is_stranger.then_some(sequence), now_millis);
        if is_alone {
            self.pacer.wake();
        }
        if let Err(code) = queued {
            self.window.decide(sequence, Err(code));
            // A producer that has stopped says only that. The cause comes with an earlier verdict.
            Box::pin(self.settle()).await;
            return self.flush().await;
        }
        Ok(())
    }

    /// Waits for the verdicts, and gives up what is overdue.
    pub(crate) async fn settle(&self) {
        if self.flush().await.is_ok() {
            return;
        }
        // A stopped producer puts what the broker turned back into its queue, and never sends it.
        while timeout(PURGE_INTERVAL, self.window.settled()).await.is_err() {
            self.native.producer.purge(PurgeConfig::default().queue().non_blocking());
        }
        self.native.producer.purge(PurgeConfig::default().queue().inflight().non_blocking());
    }

    /// Waits until everything sent is acknowledged.
    pub(crate) async fn flush(&self) -> Result<()> {
        self.pacer.hurry();
        self.window.reach(self.window.read(|state| state.end())).await
    }
}

pub(crate) type Verdicts = Context<Arc<Window>>;

impl HearsVerdicts for Window {
    fn hear_verdict(&self, result: &DeliveryResult<'_>, sequence: usize) {
        if let Ok(stored) = result {
            // The window's lock, taken next, orders it.
            self.last_offset.store(stored.offset(), Ordering::Relaxed);
        }
        self.decide(sequence as u64, result.as_ref().map(|_| ()).map_err(|(error, _)| code_of(error)));
    }
}
