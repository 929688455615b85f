//! A feed's prefix in a bucket, or its folder.

use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use changefeed_crds::settings::StorageSettings;
use changefeed_model::{
    Damaged, Destination, Fault, FileFormat, Findings, Reason, Result, Rival, Secrets, Sink, Stored,
};
use changefeed_store::Store;
use uuid::Uuid;

use crate::checkpoint::{Claim, HEAD, Head, Keeper, PROBE, Reading, State, TABLES, highest_epoch, remove_chunks};
use crate::layout::METADATA;
use crate::sink::StorageSink;

/// It connects at first use.
pub fn destination(
    settings: StorageSettings,
    format: Arc<dyn FileFormat>,
    secrets: Arc<dyn Secrets>,
) -> Box<dyn Destination> {
    let store = Store::new(&settings, secrets);
    let last_claim = Mutex::new(Claim { epoch: 0, id: Uuid::new_v4().simple().to_string() });
    Box::new(StorageDestination { settings: Arc::new(settings), store, format, last_claim })
}

struct StorageDestination {
    settings: Arc<StorageSettings>,
    store: Store,
    format: Arc<dyn FileFormat>,
    /// The last that was answered. Before the first, its epoch is 0.
    last_claim: Mutex<Claim>,
}

impl StorageDestination {
    fn last_claim(&self) -> Claim {
        self.last_claim.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

#[async_trait]
impl Destination for StorageDestination {
    async fn read(&self) -> Result<Stored> {
        Reading::of(&self.store).await?.stored(&self.last_claim())
    }

    async fn read_damaged(&self, feed: &str) -> Result<Option<Damaged>> {
        Ok(Reading::of(&self.store).await?.damaged(&self.last_claim(), feed))
    }

    async fn check(&self) -> Findings {
        Findings { problems: Vec::from_iter(self.store.check().await.err()), warnings: Vec::new() }
    }

    /// TiCDC takes no claim and overwrites its indexes, so nothing would keep it and this feed apart.
    async fn check_vacant(&self) -> Result<()> {
        if self.store.size(METADATA).await?.is_none() || self.store.size(PROBE).await?.is_some() {
            return Ok(());
        }
        let message = format!("{} holds the files of another writer, such as TiCDC", self.store.uri());
        Err(Fault::new(Reason::ErrCheckpointTaken, message).with_remedy(
            "Give the feed a prefix of its own in sink.uri. To go on after those files, stop their writer for good, \
             and delete the object named metadata.",
        ))
    }

    async fn activity(&self) -> Result<u64> {
        Ok(Head::read(&self.store).await?.activity())
    }

    async fn claim(&self) -> Result<u64> {
        let store = &self.store;
        // First, since what a crash has left may fill the volume.
        store.sweep().await?;
        store.prove_conditions(PROBE).await?;
        let last = self.last_claim();
        // The head may have been deleted, or damaged.
        let known = highest_epoch(store).await?.max(last.epoch);
        let claim = loop {
            let mut head = Head::read(store).await?;
            let epoch = match head.claim() {
                // An earlier write did land, though no answer said so.
                Some(found) if found.id == last.id && found.epoch > known => break found.clone(),
                found => known.max(found.map_or(0, |found| found.epoch)) + 1,
            };
            let claim = Claim { epoch, ..last.clone() };
            head.set_claim(claim.clone());
            if head.write(store).await? {
                break claim;
            }
        };
        let epoch = claim.epoch;
        *self.last_claim.lock().unwrap_or_else(PoisonError::into_inner) = claim;
        Ok(epoch)
    }

    /// Nothing here is ever undecided.
    async fn decide(&self) -> Result<()> {
        Ok(())
    }

    async fn open(&self, epoch: u64, state: &serde_json::Value) -> Result<Box<dyn Sink>> {
        let claim = Claim { epoch, ..self.last_claim() };
        let (keeper, state) = (Keeper::open(self.store.clone(), claim).await?, State::from_stored(state)?);
        let sink = StorageSink::open(self.settings.clone(), self.store.clone(), self.format.clone(), keeper, state);
        Ok(Box::new(sink.await?))
    }

    async fn announce(&self, rival: &Rival) -> Result<()> {
        loop {
            let mut head = Head::read(&self.store).await?;
            if head.claim().is_none() {
                return Ok(());
            }
            head.note(rival);
            if head.write(&self.store).await? {
                return Ok(());
            }
        }
    }

    /// The probe stays, so that a new feed may go on after the files.
    async fn forget(&self) -> Result<()> {
        self.store.delete(HEAD).await?;
        remove_chunks(&self.store).await?;
        self.store.sweep().await?;
        self.store.prune(TABLES).await
    }

    fn checkpoint_location(&self) -> String {
        format!("{}/{HEAD}", self.store.uri())
    }
}
