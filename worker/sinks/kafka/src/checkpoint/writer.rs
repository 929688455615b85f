//! Writes claims and checkpoints.
//!
//! The writer knows which offset its next record should get. Any other means that someone else has
//! written, and then it reads the claims again. So a checkpoint counts as stored only if no successor
//! had claimed before it, and every later successor is bound to read it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use changefeed_crds::settings::KafkaSettings;
use changefeed_model::tripwire::{self, Step};
use changefeed_model::{Checkpoint, ChunkedTables, Fault, Reason, Record, Result};
use futures::future::try_join_all;
use rdkafka::error::RDKafkaErrorCode;
use tokio::time::timeout;

use super::notes::Claim;
use super::{Key, Log, Rivals, Summary, epoch_of_claim, replication};
use crate::admin::{Admin, POLICY};
use crate::awaited::Awaited;
use crate::client::{is_size_refusal, undelivered};
use crate::connector::Connector;
use crate::stream::Stream;
use crate::topic::{alter_command, raise_limit_command, require_auto_create};

/// Small, short-lived segments let compaction keep the topic quick to read at a start.
const TOPIC_CONFIG: [(&str, &str); 6] = [
    ("cleanup.policy", "compact"),
    ("max.message.bytes", "1048576"),
    ("segment.bytes", "16777216"),
    ("segment.ms", "3600000"),
    ("min.compaction.lag.ms", "60000"),
    // Each commit of a transaction leaves a marker for this long.
    ("delete.retention.ms", "600000"),
];

const LOOK_EVERY: Duration = Duration::from_secs(2);
const LOOK_PATIENCE: Duration = Duration::from_secs(1);

/// Fails where `claim` would, as far as reading can tell. Returns the warnings.
pub(crate) async fn check(settings: &KafkaSettings, admin: &Admin) -> Result<Vec<String>> {
    let topic = &settings.checkpoint_topic;
    match admin.partition_count(topic).await? {
        None => require_creation(settings, admin).map(|()| Vec::new()),
        Some(count) if count <= admin.connector.slot && !settings.auto_create_topic => Err(too_few(settings, count)),
        Some(_) => Ok(Vec::from_iter(check_compaction(settings, admin).await?)),
    }
}

/// Creates the topic or the slot's partition if need be, appends a claim, and returns its epoch.
pub(crate) async fn claim(settings: &KafkaSettings, admin: &Admin, producer: &Awaited) -> Result<u64> {
    let (topic, needed) = (&settings.checkpoint_topic, admin.connector.slot + 1);
    let count = admin.partition_count(topic).await?;
    if count.is_none() {
        require_creation(settings, admin)?;
        let config: BTreeMap<_, _> = TOPIC_CONFIG.iter().map(|&(k, v)| (k.to_owned(), v.to_owned())).collect();
        admin.create(std::slice::from_ref(topic), needed, replication::factor(admin).await?, &config).await?;
    } else if let Some(count) = count.filter(|&count| count < needed) {
        if !settings.auto_create_topic {
            return Err(too_few(settings, count));
        }
        admin.grow(topic, needed).await?;
    }
    tokio::try_join!(check_compaction(settings, admin), producer.look_up(topic, settings))?;
    append(&admin.connector, producer, &Key::Claim, Some(&Claim::note(&settings.client_id))).await.map(epoch_of_claim)
}

fn require_creation(settings: &KafkaSettings, admin: &Admin) -> Result<()> {
    let options = format!(" --partitions {} --config cleanup.policy=compact", admin.connector.slot + 1);
    require_auto_create(settings, &settings.checkpoint_topic, &options)
}

fn too_few(settings: &KafkaSettings, count: i32) -> Fault {
    let (topic, broker) = (&settings.checkpoint_topic, settings.brokers.join(","));
    let message = format!("topic {topic} has no partition for worker {count}, and auto-create-topic is false");
    Fault::new(Reason::ErrTopicConfig, message).with_remedy(format!(
        "Give it one for each of spec.workers: kafka-topics.sh --bootstrap-server {broker} --alter --topic {topic} \
         --partitions N"
    ))
}

pub(crate) type SharedWriter = Arc<tokio::sync::Mutex<CheckpointWriter>>;

/// How records reach the topic.
pub(crate) enum Route<'a> {
    Direct,
    /// Within the open transaction of a stream that has nothing in flight.
    Transaction(&'a mut Stream),
}

pub(crate) struct CheckpointWriter {
    settings: Arc<KafkaSettings>,
    admin: Admin,
    producer: Awaited,
    epoch: u64,
    log: Summary,
    /// Keys of epochs that nobody has claimed, as in a topic that was made again. Their record would beat this one's.
    strays: BTreeSet<Key>,
    tables: ChunkedTables,
    pub(crate) warning: Option<String>,
    /// Once this worker is found not to be the owner, it writes nothing more.
    fenced: Result<()>,
    /// The open transaction has records in the topic, so its end will take an offset too.
    awaits_marker: bool,
    last_look: Instant,
    pub(crate) rivals: Rivals,
}

impl CheckpointWriter {
    pub(crate) async fn open(
        settings: Arc<KafkaSettings>,
        admin: Admin,
        producer: Awaited,
        epoch: u64,
        log: Summary,
    ) -> Result<Self> {
        let (warning, ()) = tokio::try_join!(
            check_compaction(&settings, &admin),
            producer.look_up(&settings.checkpoint_topic, &settings)
        )?;
        let tables = ChunkedTables::default();
        let (fenced, awaits_marker, last_look, rivals) = (Ok(()), false, Instant::now(), Rivals::default());
        rivals.set(&log.rivals);
        let strays = log.keys.iter().filter(|key| key.epoch() > Some(epoch)).cloned().collect();
        Ok(Self {
            settings,
            admin,
            producer,
            epoch,
            log,
            strays,
            tables,
            warning,
            fenced,
            awaits_marker,
            last_look,
            rivals,
        })
    }

    pub(crate) fn producer(&self) -> &Awaited {
        &self.producer
    }

    pub(crate) async fn store(&mut self, checkpoint: &Checkpoint, mut route: Route<'_>) -> Result<()> {
        self.look_at_topic().await?;
        let mut tables = std::mem::take(&mut self.tables);
        tables.update(&checkpoint.position.boundary);
        let epoch = self.epoch;
        let chunks: BTreeMap<Key, &[u8]> =
            tables.chunks().map(|chunk| (Key::Chunk { epoch, id: chunk.id.clone() }, &*chunk.bytes)).collect();
        let missing = chunks.iter().filter(|(key, _)| !self.log.keys.contains(key));
        let missing = Vec::from_iter(missing.map(|(key, bytes)| (key.clone(), Some(*bytes))));
        if !missing.is_empty() {
            self.write(&mut route, missing).await?;
            tripwire::pass(Step::NewDefinitionsWritten);
        }
        tripwire::pass(Step::DefinitionsWritten);

        let record = Record::new(checkpoint, &tables).to_bytes();
        self.write(&mut route, vec![(Key::Record { epoch }, Some(&record))]).await?;
        tripwire::pass(Step::RecordWritten);

        let needed: BTreeSet<Key> = chunks.into_keys().chain([Key::Record { epoch }]).collect();
        let obsolete = self.log.keys.difference(&needed).filter(|key| key.epoch() <= Some(epoch));
        self.write(&mut route, self.strays.iter().chain(obsolete).map(|key| (key.clone(), None)).collect()).await?;
        self.strays.clear();
        self.tables = tables;
        Ok(())
    }

    pub(crate) fn note_end_of_transaction(&mut self) {
        self.log.end += i64::from(std::mem::take(&mut self.awaits_marker));
    }

    /// Fails unless this worker's claim is still the latest.
    pub(crate) async fn confirm_ownership(&mut self) -> Result<()> {
        self.fenced.clone()?;
        if self.admin.end_of_slot().await? == self.log.end {
            return Ok(());
        }
        self.read_claims().await
    }

    /// Notices what the offsets of its own records cannot show, or only too late: that retention has removed the
    /// claim, and the chunks behind it, or that the topic is a new one. Without an answer, the write goes ahead.
    async fn look_at_topic(&mut self) -> Result<()> {
        if self.last_look.elapsed() < LOOK_EVERY || self.fenced.is_err() {
            return Ok(());
        }
        let offsets = timeout(LOOK_PATIENCE, self.admin.offsets_of_slot()).await;
        self.last_look = Instant::now();
        match offsets {
            Ok(Ok((start, end))) if epoch_of_claim(start) > self.epoch || end != self.log.end => {
                self.read_claims().await
            }
            _ => Ok(()),
        }
    }

    async fn write(&mut self, route: &mut Route<'_>, records: Vec<(Key, Option<&[u8]>)>) -> Result<()> {
        self.fenced.clone()?;
        let (settings, connector, mut offsets) = (&self.settings, &self.admin.connector, Vec::new());
        match route {
            Route::Direct => {
                let appends = records.iter().map(|(key, value)| append(connector, &self.producer, key, *value));
                offsets = try_join_all(appends).await?;
            }
            Route::Transaction(stream) => {
                for (key, value) in &records {
                    self.awaits_marker = true;
                    let offset = stream.append_record(key.text(connector.slot).as_bytes(), *value).await;
                    offsets.push(offset.map_err(|code| not_appended(settings, *value, code))?);
                }
            }
        }
        for (key, value) in records {
            match value {
                Some(_) => self.log.keys.insert(key),
                None => self.log.keys.remove(&key),
            };
        }
        let expected = self.log.end..self.log.end + offsets.len() as i64;
        if !offsets.iter().all(|offset| expected.contains(offset)) {
            return self.read_claims().await;
        }
        self.log.end = expected.end;
        Ok(())
    }

    async fn read_claims(&mut self) -> Result<()> {
        let log = Log::read(&self.admin).await?;
        let mut found = log.summary();
        if log.is_undecided {
            // The reading lacks what this worker's own transaction has written and removed.
            let is_own = |key: &Key| key.epoch() == Some(self.epoch);
            found.keys.retain(|key| !is_own(key));
            found.keys.extend(self.log.keys.iter().filter(|key| is_own(key)).cloned());
        }
        // A topic that was made again gives out the same epochs.
        let is_same_claim = found.claim == self.log.claim;
        self.rivals.set(&found.rivals);
        self.log = found;
        self.fenced = match log.owner {
            Some(owner) if owner == self.epoch && is_same_claim => Ok(()),
            Some(owner) if owner > self.epoch => {
                Err(Fault::new(Reason::Superseded, format!("another worker has claimed epoch {owner}")))
            }
            _ => {
                let message = format!("{} no longer holds this worker's claim", self.admin.connector.slot_location());
                Err(Fault::new(Reason::ErrCheckpointLost, message))
            }
        };
        self.fenced.clone()
    }
}

async fn append(connector: &Connector, producer: &Awaited, key: &Key, value: Option<&[u8]>) -> Result<i64> {
    let (settings, slot) = (&connector.settings, connector.slot);
    let sent = producer.send(&settings.checkpoint_topic, slot, key.text(slot).as_bytes(), value).await;
    sent.map_err(|code| not_appended(settings, value, code))
}

fn not_appended(settings: &KafkaSettings, value: Option<&[u8]>, code: RDKafkaErrorCode) -> Fault {
    let topic = &settings.checkpoint_topic;
    if !is_size_refusal(code) {
        return undelivered(topic, code);
    }
    let size = value.unwrap_or_default().len() as u64;
    Fault::new(Reason::ErrTopicConfig, format!("topic {topic} refused a checkpoint record of {size} bytes"))
        .with_remedy(format!("Raise its limit: {}", raise_limit_command(settings, topic, size)))
}

/// Fails for a topic whose retention would delete the checkpoint in time, and warns if that is unknown.
async fn check_compaction(settings: &KafkaSettings, admin: &Admin) -> Result<Option<String>> {
    let topic = &settings.checkpoint_topic;
    let config = admin.topic_configs(std::slice::from_ref(topic)).await?.remove(topic).unwrap_or_default();
    match config.get(POLICY).and_then(|entry| entry.value.as_deref()) {
        None => Ok(Some(format!(
            "The settings of topic {topic} cannot be read. Make sure that its cleanup.policy is compact."
        ))),
        Some("compact") => Ok(None),
        Some(policy) => Err(Fault::new(
            Reason::ErrTopicConfig,
            format!("checkpoint topic {topic} has cleanup.policy={policy}, which would delete the checkpoint in time"),
        )
        .with_remedy(format!("Make it compacted: {}", alter_command(settings, topic, "cleanup.policy=compact")))),
    }
}
