//! What a bucket and a folder each do in their own way.

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use object_store::UpdateVersion;
use object_store::path::Path;

use crate::{Payload, Trouble};

pub type Outcome<T> = Result<T, Trouble>;

pub struct Object {
    pub bytes: Bytes,
    pub version: Version,
}

/// Tells an object from what it held before, unless that was the same bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version(pub(crate) Tag);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Tag {
    Given(UpdateVersion),
    /// A file's times and inode number may come again, so only this will do.
    Content(Bytes),
}

/// The bare names on one level, sorted.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Listing {
    pub folders: Vec<String>,
    pub files: Vec<String>,
}

/// A missing object is `Kind::NoSuchObject`, and a condition that does not hold is `Kind::Conflict`.
#[async_trait]
pub trait Backend: Send + Sync {
    async fn get(&self, path: &Path) -> Outcome<Object>;

    async fn size(&self, path: &Path) -> Outcome<u64>;

    async fn stream(&self, path: &Path) -> Outcome<BoxStream<'static, Outcome<Bytes>>>;

    /// In any order.
    async fn list(&self, folder: &Path) -> Outcome<Listing>;

    async fn delete(&self, path: &Path) -> Outcome<()>;

    /// Of all these, it alone leaves keeping the time to its caller.
    async fn create(&self, path: &Path, payload: &Payload) -> Outcome<()>;

    async fn replace(&self, path: &Path, bytes: Bytes, read: Option<&Version>) -> Outcome<Version>;

    /// Makes sure of an object that a write of unknown outcome has left.
    async fn sync(&self, _path: &Path) -> Outcome<()> {
        Ok(())
    }

    async fn prune(&self, _folder: &Path) -> Outcome<()> {
        Ok(())
    }

    async fn sweep(&self, _writer: u32) -> Outcome<()> {
        Ok(())
    }

    /// As far as that can be told without writing.
    async fn check_writable(&self) -> Outcome<()> {
        Ok(())
    }
}
