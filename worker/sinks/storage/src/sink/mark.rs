//! A small object that holds a number which only rises: an index, or `metadata`.

use changefeed_model::{Fault, Reason, Result};
use changefeed_store::Version;

use super::Target;

/// Stale workers stop at their first conflict, so more than a few are somebody else's doing.
const MOST_CONFLICTS: usize = 8;

pub(super) struct Mark {
    path: String,
    parse: fn(&[u8]) -> Option<u64>,
    is_known: bool,
    /// `None` also if the object holds something else.
    value: Option<u64>,
    version: Option<Version>,
}

impl Mark {
    pub(super) fn unread(path: String, parse: fn(&[u8]) -> Option<u64>) -> Self {
        Self { path, parse, is_known: false, value: None, version: None }
    }

    /// If it is there after all, that costs one conflict.
    pub(super) fn absent(path: String, parse: fn(&[u8]) -> Option<u64>) -> Self {
        Self { is_known: true, ..Self::unread(path, parse) }
    }

    pub(super) async fn read(&mut self, target: &Target) -> Result<Option<u64>> {
        let object = target.store.get(&self.path).await?;
        self.value = object.as_ref().and_then(|object| (self.parse)(&object.bytes));
        (self.version, self.is_known) = (object.map(|object| object.version), true);
        Ok(self.value)
    }

    /// Stores `content`, which stands for `value`, unless the object holds as much already.
    pub(super) async fn raise(&mut self, target: &Target, value: u64, content: String) -> Result<()> {
        self.raise_among(1, target, value, content).await
    }

    /// The same for an object that several workers raise.
    pub(super) async fn raise_among(
        &mut self,
        writers: usize,
        target: &Target,
        value: u64,
        content: String,
    ) -> Result<()> {
        for _ in 0..MOST_CONFLICTS * writers {
            if !self.is_known {
                self.read(target).await?;
            }
            if self.value >= Some(value) {
                return Ok(());
            }
            self.is_known = false;
            match target.store.replace(&self.path, content.clone().into(), self.version.as_ref()).await? {
                Some(version) => {
                    (self.value, self.version, self.is_known) = (Some(value), Some(version), true);
                    return Ok(());
                }
                None => target.keeper.confirm().await?,
            }
        }
        let message = format!("another writer keeps changing {}/{}", target.store.uri(), self.path);
        Err(Fault::new(Reason::ErrSinkUnavailable, message).with_remedy("Stop it, or give it a prefix of its own."))
    }
}
