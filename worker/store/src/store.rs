//! The place that a storage sink writes to.
//!
//! No write here is unconditional. One whose answer is lost, or which the client repeats, seems to have met another's
//! object. So after any doubtful outcome the object is read back, and its content decides.

use std::sync::Arc;

use bytes::Bytes;
use changefeed_crds::settings::{StorageSettings, StoreAddress};
use changefeed_model::{Fault, Reason, Result, Secrets};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path;
use uuid::Uuid;

use crate::backend::{Backend, Listing, Object, Outcome, Version};
use crate::bucket::Bucket;
use crate::folder::Folder;
use crate::patience::Uplink;
use crate::{Client, Kind, Payload, Trouble};

/// Holds all below the prefix that is not for loaders.
pub const OWN_FOLDER: &str = ".changefeed";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Created {
    Now,
    /// The name holds these very bytes: from this write, whose answer was lost, or from another writer.
    Same,
    /// It holds others.
    Taken,
}

/// Paths lie below the prefix, and are stored as they are. A segment may not be empty, `.` or `..`, nor hold an
/// ASCII control character.
#[derive(Clone)]
pub struct Store {
    uri: Arc<str>,
    is_folder: bool,
    backend: Arc<dyn Backend>,
    uplink: Uplink,
}

impl Store {
    /// It connects at first use, and again whenever the Secret has changed.
    pub fn new(settings: &StorageSettings, secrets: Arc<dyn Secrets>) -> Self {
        Self::for_writer(settings, secrets, 0)
    }

    /// For one of several that write below the prefix at once. The number tells its half-written files from theirs.
    pub fn for_writer(settings: &StorageSettings, secrets: Arc<dyn Secrets>, writer: u32) -> Self {
        let backend: Arc<dyn Backend> = match &settings.store {
            StoreAddress::Folder { path } => Arc::new(Folder::new(path, writer)),
            address => Arc::new(Bucket(Client::new(address.clone(), settings.secret.clone(), secrets))),
        };
        let is_folder = matches!(settings.store, StoreAddress::Folder { .. });
        Self { uri: settings.uri.as_str().into(), is_folder, backend, uplink: Uplink::default() }
    }

    pub fn uri(&self) -> &str {
        &self.uri
    }

    /// For small objects.
    pub async fn get(&self, path: &str) -> Result<Option<Object>> {
        if_there(self.backend.get(&parse(path)?).await).map_err(self.cannot("read"))
    }

    pub async fn size(&self, path: &str) -> Result<Option<u64>> {
        if_there(self.backend.size(&parse(path)?).await).map_err(self.cannot("read"))
    }

    pub async fn stream(&self, path: &str) -> Result<Option<BoxStream<'static, Result<Bytes>>>> {
        let blocks = if_there(self.backend.stream(&parse(path)?).await).map_err(self.cannot("read"))?;
        Ok(blocks.map(|blocks| blocks.map_err(self.cannot("read")).boxed()))
    }

    /// The prefix itself is `""`. A folder that is missing is empty.
    pub async fn list(&self, folder: &str) -> Result<Listing> {
        let mut listing = self.backend.list(&parse(folder)?).await.map_err(self.cannot("list"))?;
        listing.folders.sort_unstable();
        listing.files.sort_unstable();
        Ok(listing)
    }

    /// The object may be missing.
    pub async fn delete(&self, path: &str) -> Result<()> {
        if_there(self.backend.delete(&parse(path)?).await).map(drop).map_err(self.cannot("delete from"))
    }

    /// Removes a folder of a file system, if it is empty.
    pub async fn prune(&self, folder: &str) -> Result<()> {
        self.backend.prune(&parse(folder)?).await.map_err(self.cannot("delete from"))
    }

    /// Removes the half-written files that a crash of `writer` has left on a file system. Its creations under way fail.
    pub async fn sweep(&self, writer: u32) -> Result<()> {
        self.backend.sweep(writer).await.map_err(self.cannot("write to"))
    }

    /// Stores the object, whole and durably, unless the name is taken. After an error it may yet appear.
    pub async fn create(&self, path: &str, payload: impl Into<Payload>) -> Result<Created> {
        let (path, payload) = (parse(path)?, payload.into());
        let created = async {
            let mut tries = Tries::default();
            loop {
                let doubt = match self.uplink.in_time(payload.len(), self.backend.create(&path, &payload)).await {
                    Ok(()) => return Ok(Created::Now),
                    Err(trouble) => doubtful(trouble)?,
                };
                match if_there(self.backend.stream(&path).await) {
                    Ok(Some(found)) => match payload.equals(found).await? {
                        true => return self.backend.sync(&path).await.map(|()| Created::Same),
                        false => return Ok(Created::Taken),
                    },
                    Ok(None) => tries.allow_another(doubt)?,
                    Err(_) => return Err(doubt),
                }
            }
        };
        created.await.map_err(self.cannot("write to"))
    }

    /// Stores the object if it still is the version that was `read`, or absent for `None`. Gives `None` if it holds
    /// something else by now. MinIO also takes the write if the object has been deleted: to notice that, read it first.
    pub async fn replace(&self, path: &str, bytes: Bytes, read: Option<&Version>) -> Result<Option<Version>> {
        let path = parse(path)?;
        let replaced = async {
            let mut tries = Tries::default();
            loop {
                let doubt = match self.backend.replace(&path, bytes.clone(), read).await {
                    Ok(version) => return Ok(Some(version)),
                    Err(trouble) => doubtful(trouble)?,
                };
                match if_there(self.backend.get(&path).await) {
                    Ok(Some(found)) if found.bytes == bytes => {
                        return self.backend.sync(&path).await.map(|()| Some(found.version));
                    }
                    Ok(found) if found.as_ref().map(|found| &found.version) != read => return Ok(None),
                    Ok(_) => tries.allow_another(doubt)?,
                    Err(_) => return Err(doubt),
                }
            }
        };
        replaced.await.map_err(self.cannot("write to"))
    }

    /// Fails if the feed may not list, or write to its folder. It changes nothing.
    pub async fn check(&self) -> Result<()> {
        self.list(OWN_FOLDER).await?;
        self.backend.check_writable().await.map_err(self.cannot("write to"))
    }

    /// Fails if the store takes a write whose condition does not hold. The object at `scratch` is changed, and stays.
    pub async fn prove_conditions(&self, scratch: &str) -> Result<()> {
        let unique = || Bytes::from(format!("{}\n", Uuid::new_v4()));
        let first = match self.replace(scratch, unique(), None).await? {
            Some(version) => Some(version),
            None => self.get(scratch).await?.map(|found| found.version),
        };
        // Whether this write wins or that of another worker, `first` is past.
        self.replace(scratch, unique(), first.as_ref()).await?;
        let cause = if self.replace(scratch, unique(), first.as_ref()).await?.is_some() {
            "it replaced an object that had changed since it was read"
        } else if self.create(scratch, unique()).await? != Created::Taken {
            "it replaced an object that was to be created only if absent"
        } else {
            return Ok(());
        };
        Err(self.cannot("write safely to")(Trouble::new(Kind::Unsuitable, cause)))
    }

    /// The fault names no object, so that it stays the same from try to try.
    fn cannot(&self, action: &'static str) -> impl Fn(Trouble) -> Fault + Send + use<> {
        let (uri, is_folder) = (self.uri.clone(), self.is_folder);
        move |Trouble { kind, cause }| match kind {
            Kind::Secret(fault) => *fault,
            kind => {
                let (reason, remedy) = advice(&kind, is_folder);
                Fault::new(reason, format!("cannot {action} {uri}: {cause}")).with_remedy(remedy)
            }
        }
    }
}

fn advice(kind: &Kind, is_folder: bool) -> (Reason, &'static str) {
    match kind {
        Kind::NotAllowed | Kind::Misconfigured if is_folder => (
            Reason::ErrSinkAccessDenied,
            "Make sink.uri name a folder that the worker's user may read and write, on a volume that is not read-only.",
        ),
        Kind::NotAllowed => {
            (Reason::ErrSinkAccessDenied, "Let the feed list, read, write and delete the objects below its prefix.")
        }
        Kind::Misconfigured => (
            Reason::ErrSinkAccessDenied,
            "Create the bucket, or correct its name, region and endpoint in sink.uri, or the keys in sink.secret.",
        ),
        Kind::LoginRefused => (
            Reason::ErrSinkLoginFailed,
            "Correct the keys in sink.secret, or without one the pod's workload identity. The feed goes on by itself.",
        ),
        Kind::Untrusted => {
            (Reason::ErrSinkUntrusted, "Put the CA that signed the store's certificate under ca.crt in sink.secret.")
        }
        Kind::HostMismatch => {
            (Reason::ErrSinkHostMismatch, "Use a name from the store's certificate as the endpoint in sink.uri.")
        }
        Kind::Unsuitable if is_folder => {
            (Reason::ErrInvalidSpec, "Use one volume that has hard links, such as a disk or NFS, for all of sink.uri.")
        }
        Kind::Unsuitable => (
            Reason::ErrInvalidSpec,
            "Upgrade the store, or use one that honours If-Match and If-None-Match on PUT, as must any proxy before it.",
        ),
        Kind::Full => (Reason::ErrSinkFull, "Make room in the store, or raise its quota. The feed goes on by itself."),
        _ if is_folder => (Reason::ErrSinkUnavailable, "Check the volume that sink.uri lies on."),
        _ => (Reason::ErrSinkUnavailable, "Check that the store is up, and can be reached from the worker."),
    }
}

/// Passes on a failure after which the object is worth a look. A store that is silent would only be so again.
fn doubtful(trouble: Trouble) -> Outcome<Trouble> {
    if matches!(trouble.kind, Kind::Conflict | Kind::NoSuchObject | Kind::Unavailable) {
        Ok(trouble)
    } else {
        Err(trouble)
    }
}

/// The client does not repeat a conditional write whose connection broke, as an idle one does when the store closes it.
#[derive(Default)]
struct Tries(u8);

impl Tries {
    const MOST: u8 = 3;

    /// For a write that has had no effect, though the store answers.
    fn allow_another(&mut self, failure: Trouble) -> Outcome<()> {
        self.0 += 1;
        if matches!(failure.kind, Kind::Unavailable) && self.0 < Self::MOST { Ok(()) } else { Err(failure) }
    }
}

fn if_there<T>(outcome: Outcome<T>) -> Outcome<Option<T>> {
    match outcome {
        Err(Trouble { kind: Kind::NoSuchObject, .. }) => Ok(None),
        other => other.map(Some),
    }
}

/// `Path::from` would encode it.
fn parse(path: &str) -> Result<Path> {
    Path::parse(path).map_err(|_| Fault::new(Reason::ErrInternal, format!("{path:?} is no path in a store")))
}
