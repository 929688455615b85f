//! The chunks of table definitions, an object each.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use changefeed_model::{Fault, Reason, Result};
use changefeed_store::Created;
use futures::{StreamExt, TryStreamExt, stream};

use super::Slot;
use super::head::HIGHEST_COUNT;

const AT_ONCE: usize = 8;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ChunkName {
    pub(super) epoch: u64,
    pub(super) id: String,
}

impl ChunkName {
    fn parse(name: &str) -> Option<Self> {
        let (epoch, id) = name.split_once('-')?;
        Some(Self { epoch: epoch.parse().ok().filter(|&epoch| epoch <= HIGHEST_COUNT)?, id: id.to_owned() })
    }

    fn path(&self, slot: &Slot) -> String {
        format!("{}/{}-{}", slot.tables(), self.epoch, self.id)
    }
}

pub(super) async fn list(slot: &Slot) -> Result<BTreeSet<ChunkName>> {
    Ok(slot.store.list(&slot.tables()).await?.files.iter().filter_map(|name| ChunkName::parse(name)).collect())
}

/// Of any chunk, or 0.
pub(crate) async fn highest_epoch(slot: &Slot) -> Result<u64> {
    Ok(list(slot).await?.last().map_or(0, |name| name.epoch))
}

/// By id. Those that are missing are left out.
pub(super) async fn read(slot: &Slot, epoch: u64, ids: &[String]) -> Result<BTreeMap<String, Bytes>> {
    let ids = Vec::from_iter(ids.iter().filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit())).cloned());
    let reads = stream::iter(ids).map(|id| async move {
        let name = ChunkName { epoch, id };
        Ok(slot.store.get(&name.path(slot)).await?.map(|found| (name.id, found.bytes)))
    });
    let found: Result<Vec<_>> = reads.buffer_unordered(AT_ONCE).try_collect().await;
    Ok(found?.into_iter().flatten().collect())
}

pub(super) async fn write(slot: &Slot, chunks: Vec<(ChunkName, Bytes)>) -> Result<()> {
    let writes = stream::iter(chunks).map(|(name, bytes)| async move {
        let (store, path) = (&slot.store, name.path(slot));
        if store.create(&path, bytes.clone()).await? != Created::Taken {
            return Ok(());
        }
        // The name follows from the content, so what it holds is damaged.
        store.delete(&path).await?;
        match store.create(&path, bytes).await? {
            Created::Taken => Err(Fault::new(Reason::ErrSinkUnavailable, format!("something else writes to {path}"))),
            _ => Ok(()),
        }
    });
    writes.buffer_unordered(AT_ONCE).try_collect().await
}

pub(super) async fn remove(slot: &Slot, names: Vec<ChunkName>) -> Result<()> {
    let removals = stream::iter(names).map(|name| async move { slot.store.delete(&name.path(slot)).await });
    removals.buffer_unordered(AT_ONCE).try_collect().await
}

pub(super) async fn remove_all(slot: &Slot) -> Result<()> {
    remove(slot, Vec::from_iter(list(slot).await?)).await
}
