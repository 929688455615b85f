//! A worker's slot in a Kafka cluster.

use std::sync::{Arc, Mutex};

use changefeed_crds::settings::{Delivery, KafkaSettings};
use changefeed_model::{Checkpoint, Damaged, Findings, Record, Result, Rival, Sink, Stored};

use crate::admin::Admin;
use crate::awaited::Awaited;
use crate::caution::Caution;
use crate::checkpoint::{self, CheckpointWriter, Log, Peers, Summary};
use crate::client::lock;
use crate::security::Session;
use crate::sink::KafkaSink;
use crate::topic::Topic;
use crate::topics::{State, Topics};
use crate::{dead_letters, transaction};

/// Its methods are those of `Destination`, which `security` puts under a guard.
pub(crate) struct KafkaDestination {
    settings: Arc<KafkaSettings>,
    admin: Admin,
    caution: Caution,
    last_read: Mutex<Summary>,
    /// The producer of the last claim, which saves the sink that follows it from starting another.
    claimant: Mutex<Option<(Arc<Session>, Awaited)>>,
    peers: Peers,
}

impl KafkaDestination {
    pub(crate) fn new(admin: Admin) -> Self {
        let (caution, last_read, claimant, peers) = Default::default();
        Self { settings: admin.connector.settings.clone(), admin, caution, last_read, claimant, peers }
    }

    async fn log(&self) -> Result<Log> {
        match self.admin.partition_count(&self.settings.checkpoint_topic).await? {
            Some(count) if count > self.admin.connector.slot => Log::read(&self.admin).await,
            _ => Ok(Log::default()),
        }
    }

    pub(crate) async fn records(&self, count: u32) -> Result<Vec<Option<Record>>> {
        self.peers.records(&self.admin, count as usize).await
    }

    /// A transaction without a checkpoint in it shows in no reading, and no successor may come to take its id.
    pub(crate) async fn hand_over(&self, stored: Option<&Checkpoint>) -> Result<serde_json::Value> {
        let state = stored.map(|stored| stored.sink.clone()).unwrap_or_default();
        if self.settings.delivery == Delivery::ExactlyOnce {
            self.decide().await?;
        } else if State::is_transactional(&state)?
            && let Err(error) = self.decide().await
        {
            tracing::warn!(%error, "a transaction of the last worker may hold up consumers until it times out");
        }
        Ok(state)
    }

    pub(crate) async fn read(&self) -> Result<Stored> {
        let log = self.log().await?;
        *lock(&self.last_read) = log.summary();
        log.stored()
    }

    pub(crate) async fn read_damaged(&self, feed: &str) -> Result<Option<Damaged>> {
        let log = self.log().await?;
        *lock(&self.last_read) = log.summary();
        Ok(log.damaged(feed))
    }

    pub(crate) async fn check(&self) -> Findings {
        let (settings, admin) = (&self.settings, &self.admin);
        let mut findings = Findings::default();
        let (of_checkpoint, of_data) =
            (checkpoint::check(settings, admin).await, Topic::check_own(admin, settings).await);
        for outcome in [of_checkpoint, of_data, dead_letters::check(admin, settings).await] {
            match outcome {
                Ok(warnings) => findings.warnings.extend(warnings),
                Err(fault) => findings.problems.push(fault),
            }
        }
        findings
    }

    pub(crate) async fn activity(&self) -> Result<u64> {
        self.admin.end_of_slot().await.map(i64::unsigned_abs)
    }

    pub(crate) async fn claim(&self) -> Result<u64> {
        let (session, producer) = (self.admin.connector.session()?, Awaited::new(&self.admin.connector)?);
        let epoch = checkpoint::claim(&self.settings, &self.admin, &producer).await?;
        *lock(&self.claimant) = Some((session, producer));
        Ok(epoch)
    }

    pub(crate) async fn decide(&self) -> Result<()> {
        transaction::end_predecessors(&self.admin.connector).await
    }

    pub(crate) async fn open(&self, epoch: u64, state: &serde_json::Value) -> Result<Box<dyn Sink>> {
        let (settings, admin, log) = (self.settings.clone(), self.admin.clone(), lock(&self.last_read).clone());
        let topics = Topics::open(settings.clone(), admin.clone(), self.caution.clone(), state).await?;
        let session = admin.connector.session()?;
        let claimant = lock(&self.claimant).take().filter(|(made_in, _)| Arc::ptr_eq(made_in, &session));
        let producer = claimant.map_or_else(|| Awaited::new(&admin.connector), |(_, producer)| Ok(producer))?;
        let checkpoints = CheckpointWriter::open(settings.clone(), admin, producer, epoch, log).await?;
        Ok(Box::new(KafkaSink::new(settings, topics, checkpoints).await?))
    }

    pub(crate) async fn announce(&self, rival: &Rival) -> Result<()> {
        if self.log().await?.admits_rivals() { checkpoint::announce(&self.admin, rival).await } else { Ok(()) }
    }

    pub(crate) async fn forget(&self) -> Result<()> {
        // The user names the topic, so make sure that it holds nothing but checkpoints.
        self.log().await?;
        self.admin.delete(&self.settings.checkpoint_topic).await
    }
}
