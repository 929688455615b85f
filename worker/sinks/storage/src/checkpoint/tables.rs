//! The chunks of table definitions, an object each.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use changefeed_model::{Fault, Reason, Result};
use changefeed_store::{Created, Store};
use futures::{StreamExt, TryStreamExt, stream};

use super::head::HIGHEST_COUNT;

pub(crate) const TABLES: &str = ".changefeed/tables";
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

    fn path(&self) -> String {
        format!("{TABLES}/{}-{}", self.epoch, self.id)
    }
}

pub(super) async fn list(store: &Store) -> Result<BTreeSet<ChunkName>> {
    Ok(store.list(TABLES).await?.files.iter().filter_map(|name| ChunkName::parse(name)).collect())
}

/// Of any chunk, or 0.
pub(crate) async fn highest_epoch(store: &Store) -> Result<u64> {
    Ok(list(store).await?.last().map_or(0, |name| name.epoch))
}

/// By id. Those that are missing are left out.
pub(super) async fn read(store: &Store, epoch: u64, ids: &[String]) -> Result<BTreeMap<String, Bytes>> {
    let ids = Vec::from_iter(ids.iter().filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit())).cloned());
    let reads = stream::iter(ids).map(|id| async move {
        let name = ChunkName { epoch, id };
        Ok(store.get(&name.path()).await?.map(|found| (name.id, found.bytes)))
    });
    let found: Result<Vec<_>> = reads.buffer_unordered(AT_ONCE).try_collect().await;
    Ok(found?.into_iter().flatten().collect())
}

pub(super) async fn write(store: &Store, chunks: Vec<(ChunkName, Bytes)>) -> Result<()> {
    let writes = stream::iter(chunks).map(|(name, bytes)| async move {
        let path = name.path();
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

pub(super) async fn remove(store: &Store, names: Vec<ChunkName>) -> Result<()> {
    let removals = stream::iter(names).map(|name| async move { store.delete(&name.path()).await });
    removals.buffer_unordered(AT_ONCE).try_collect().await
}

pub(crate) async fn remove_chunks(store: &Store) -> Result<()> {
    remove(store, Vec::from_iter(list(store).await?)).await
}
