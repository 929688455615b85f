//! A worker's slot in a feed's prefix in a bucket, or in its folder.

use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use changefeed_crds::settings::StorageSettings;
use changefeed_model::{
    Checkpoint, Damaged, Destination, Fault, FileFormat, Findings, Reason, Record, Result, Rival, Secrets, Sink, Stored,
};
use changefeed_store::Store;
use uuid::Uuid;

use crate::checkpoint::{Claim, Head, Keeper, Reading, Slot, State, highest_epoch};
use crate::layout::METADATA;
use crate::sink::StorageSink;

/// It connects at first use.
pub fn destination(
    settings: StorageSettings,
    format: Arc<dyn FileFormat>,
    secrets: Arc<dyn Secrets>,
) -> Box<dyn Destination> {
    of_slot(Arc::new(settings), format, secrets, 0)
}

fn of_slot(
    settings: Arc<StorageSettings>,
    format: Arc<dyn FileFormat>,
    secrets: Arc<dyn Secrets>,
    index: u32,
) -> Box<dyn Destination> {
    let slot = Slot { store: Store::for_writer(&settings, secrets.clone(), index), index };
    let last_claim = Mutex::new(Claim { epoch: 0, id: Uuid::new_v4().simple().to_string() });
    Box::new(StorageDestination { settings, secrets, slot, format, last_claim })
}

struct StorageDestination {
    settings: Arc<StorageSettings>,
    secrets: Arc<dyn Secrets>,
    slot: Slot,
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
    fn slot(&self, index: u32) -> Box<dyn Destination> {
        of_slot(self.settings.clone(), self.format.clone(), self.secrets.clone(), index)
    }

    async fn records(&self, count: u32) -> Result<Vec<Option<Record>>> {
        self.slot.records(0..count).await
    }

    /// Each choice is stored before it is used, so the record has all.
    async fn hand_over(&self, stored: Option<&Checkpoint>) -> Result<serde_json::Value> {
        Ok(stored.map(|stored| stored.sink.clone()).unwrap_or_default())
    }

    fn seed_state(&self, states: &[serde_json::Value]) -> Result<serde_json::Value> {
        let states = states.iter().map(State::from_stored).collect::<Result<_>>()?;
        Ok(serde_json::to_value(State::seed(states)).expect("the state has only string keys"))
    }

    async fn read(&self) -> Result<Stored> {
        Reading::of(&self.slot).await?.stored(&self.last_claim())
    }

    async fn read_damaged(&self, feed: &str) -> Result<Option<Damaged>> {
        Ok(Reading::of(&self.slot).await?.damaged(&self.last_claim(), feed))
    }

    async fn check(&self) -> Findings {
        Findings { problems: Vec::from_iter(self.slot.store.check().await.err()), warnings: Vec::new() }
    }

    /// TiCDC takes no claim and overwrites its indexes, so nothing would keep it and this feed apart.
    async fn check_vacant(&self) -> Result<()> {
        let store = &self.slot.store;
        if store.size(METADATA).await?.is_none() || store.size(&self.slot.sibling(0).probe()).await?.is_some() {
            return Ok(());
        }
        let message = format!("{} holds the files of another writer, such as TiCDC", store.uri());
        Err(Fault::new(Reason::ErrCheckpointTaken, message).with_remedy(
            "Give the feed a prefix of its own in sink.uri. To go on after those files, stop their writer for good, \
             and delete the object named metadata.",
        ))
    }

    async fn activity(&self) -> Result<u64> {
        Ok(Head::read(&self.slot).await?.activity())
    }

    async fn claim(&self) -> Result<u64> {
        let slot = &self.slot;
        // First, since what a crash has left may fill the volume.
        slot.store.sweep(slot.index).await?;
        slot.store.prove_conditions(&slot.probe()).await?;
        let last = self.last_claim();
        // The head may have been deleted, or damaged.
        let known = highest_epoch(slot).await?.max(last.epoch);
        let claim = loop {
            let mut head = Head::read(slot).await?;
            let epoch = match head.claim() {
                // An earlier write did land, though no answer said so.
                Some(found) if found.id == last.id && found.epoch > known => break found.clone(),
                found => known.max(found.map_or(0, |found| found.epoch)) + 1,
            };
            let claim = Claim { epoch, ..last.clone() };
            head.set_claim(claim.clone());
            if head.write(slot).await? {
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
        let (keeper, state) = (Keeper::open(self.slot.clone(), claim).await?, State::from_stored(state)?);
        let sink =
            StorageSink::open(self.settings.clone(), self.slot.store.clone(), self.format.clone(), keeper, state);
        Ok(Box::new(sink.await?))
    }

    async fn announce(&self, rival: &Rival) -> Result<()> {
        loop {
            let mut head = Head::read(&self.slot).await?;
            if head.claim().is_none() {
                return Ok(());
            }
            head.note(rival);
            if head.write(&self.slot).await? {
                return Ok(());
            }
        }
    }

    async fn forget(&self) -> Result<()> {
        self.slot.forget_all().await
    }

    fn checkpoint_location(&self) -> String {
        self.slot.location()
    }
}
