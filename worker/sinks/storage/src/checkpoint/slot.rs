//! Where one worker's objects lie.

use changefeed_model::{Record, Result};
use changefeed_store::{OWN_FOLDER, Store};
use futures::future::try_join_all;

use super::{Head, tables};

const WORKERS: &str = ".changefeed/workers";

#[derive(Clone)]
pub(crate) struct Slot {
    pub(crate) store: Store,
    pub(crate) index: u32,
}

impl Slot {
    /// Another worker's, reached through this one's connection.
    pub(crate) fn sibling(&self, index: u32) -> Self {
        Self { store: self.store.clone(), index }
    }

    pub(crate) fn head(&self) -> String {
        format!("{}/checkpoint", self.folder())
    }

    pub(crate) fn probe(&self) -> String {
        format!("{}/probe", self.folder())
    }

    pub(super) fn tables(&self) -> String {
        format!("{}/tables", self.folder())
    }

    pub(crate) fn location(&self) -> String {
        format!("{}/{}", self.store.uri(), self.head())
    }

    /// The stored records of those slots. One that cannot be understood is left out.
    pub(crate) async fn records(&self, indexes: impl Iterator<Item = u32>) -> Result<Vec<Option<Record>>> {
        let read = |slot: Self| async move {
            let head = Head::read(&slot).await?;
            Ok(head.check().ok().and_then(|()| Record::parse(head.record()?).ok()))
        };
        let reads = Vec::from_iter(indexes.map(|index| read(self.sibling(index))));
        try_join_all(reads).await
    }

    /// Slot 0 goes last. Its probe stays, so that a new feed may go on after the files.
    pub(crate) async fn forget_all(&self) -> Result<()> {
        let (store, names) = (&self.store, self.store.list(WORKERS).await?.folders);
        let mut indexes = Vec::from_iter(names.iter().filter_map(|name| name.parse::<u32>().ok()));
        indexes.retain(|&index| index > 0);
        for index in indexes.into_iter().chain([0]) {
            let slot = self.sibling(index);
            store.delete(&slot.head()).await?;
            tables::remove_all(&slot).await?;
            store.sweep(index).await?;
            store.prune(&slot.tables()).await?;
            if index > 0 {
                store.delete(&slot.probe()).await?;
                store.prune(&slot.folder()).await?;
            }
        }
        store.prune(WORKERS).await
    }

    fn folder(&self) -> String {
        if self.index == 0 { OWN_FOLDER.to_owned() } else { format!("{WORKERS}/{}", self.index) }
    }
}
