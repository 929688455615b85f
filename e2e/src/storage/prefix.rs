//! One feed's place in a store.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use anyhow::{Context, Result};
use futures::TryStreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::path::Path as Key;
use object_store::{ClientOptions, ObjectStore, ObjectStoreExt, RetryConfig};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::{Azurite, Loaded, Loader, Row};
use crate::feed::{Feed, unique_name};
use crate::janitor::scratch_dir;
use crate::minio::Minio;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreKind {
    Minio,
    Azurite,
    Folder,
}

impl StoreKind {
    pub const ALL: [Self; 3] = [Self::Minio, Self::Azurite, Self::Folder];
}

impl fmt::Display for StoreKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// Paths are those below the prefix, exactly as the store has them.
#[derive(Clone, Debug)]
pub struct Prefix(Place);

#[derive(Clone, Debug)]
enum Place {
    Folder(PathBuf),
    Server { kind: StoreKind, address: String, name: String, client: Arc<dyn ObjectStore> },
}

impl Prefix {
    /// A new empty prefix in a store that all tests of this process share.
    pub async fn shared(kind: StoreKind, label: &str) -> Result<Self> {
        static MINIO: OnceCell<Minio> = OnceCell::const_new();
        static AZURITE: OnceCell<Azurite> = OnceCell::const_new();
        match kind {
            StoreKind::Minio => MINIO.get_or_try_init(Minio::start).await?.prefix(label),
            StoreKind::Azurite => AZURITE.get_or_try_init(Azurite::start).await?.prefix(label),
            StoreKind::Folder => Self::in_folder(scratch_dir(label)?.keep().join("prefix")),
        }
    }

    /// Creates the folder if it is missing.
    pub fn in_folder(folder: impl AsRef<Path>) -> Result<Self> {
        fs::create_dir_all(&folder)?;
        Ok(Self(Place::Folder(folder.as_ref().to_owned())))
    }

    pub(crate) fn in_minio(address: String, label: &str) -> Result<Self> {
        let builder = AmazonS3Builder::new()
            .with_endpoint(format!("http://{address}"))
            .with_bucket_name(Minio::BUCKET)
            .with_access_key_id(Minio::USER)
            .with_secret_access_key(Minio::PASSWORD);
        let client = Arc::new(builder.with_client_options(client_options()).with_retry(no_retry()).build()?);
        Ok(Self(Place::Server { kind: StoreKind::Minio, address, name: unique_name(label), client }))
    }

    pub(crate) fn in_azurite(address: String, label: &str) -> Result<Self> {
        let builder = MicrosoftAzureBuilder::new()
            .with_endpoint(format!("http://{address}/{}", Azurite::ACCOUNT))
            .with_account(Azurite::ACCOUNT)
            .with_container_name(Azurite::CONTAINER)
            .with_access_key(Azurite::KEY);
        let client = Arc::new(builder.with_client_options(client_options()).with_retry(no_retry()).build()?);
        Ok(Self(Place::Server { kind: StoreKind::Azurite, address, name: unique_name(label), client }))
    }

    pub fn kind(&self) -> StoreKind {
        match &self.0 {
            Place::Folder(_) => StoreKind::Folder,
            Place::Server { kind, .. } => *kind,
        }
    }

    /// The server's `host:port`.
    pub fn address(&self) -> Option<String> {
        match &self.0 {
            Place::Folder(_) => None,
            Place::Server { address, .. } => Some(address.clone()),
        }
    }

    pub fn folder(&self) -> Option<&Path> {
        match &self.0 {
            Place::Folder(folder) => Some(folder),
            Place::Server { .. } => None,
        }
    }

    /// For `sink.uri`.
    pub fn uri(&self) -> String {
        self.uri_through(&self.address().unwrap_or_default())
    }

    /// The same, for a worker that reaches the server at another `host:port`.
    pub fn uri_through(&self, address: &str) -> String {
        match &self.0 {
            Place::Folder(folder) => format!("file://{}", folder.display()),
            Place::Server { kind: StoreKind::Azurite, name, .. } => format!(
                "azblob://{}/{name}?account-name={1}&endpoint=http://{address}/{1}",
                Azurite::CONTAINER,
                Azurite::ACCOUNT
            ),
            Place::Server { name, .. } => format!("s3://{}/{name}?endpoint=http://{address}", Minio::BUCKET),
        }
    }

    /// The `stringData` of a Secret, if the store needs one.
    pub fn credentials(&self) -> Option<Value> {
        match self.kind() {
            StoreKind::Minio => Some(Minio::credentials()),
            StoreKind::Azurite => Some(Azurite::credentials()),
            StoreKind::Folder => None,
        }
    }

    /// Every path, with its size.
    pub async fn list(&self) -> Result<BTreeMap<String, u64>> {
        let mut sizes = BTreeMap::new();
        match &self.0 {
            Place::Folder(folder) => walk(folder, "", &mut sizes)?,
            Place::Server { name, client, .. } => {
                let (mut objects, start) = (client.list(Some(&Key::parse(name)?)), format!("{name}/"));
                while let Some(object) = objects.try_next().await? {
                    let path = object.location.as_ref().strip_prefix(&start).context("outside the prefix")?;
                    sizes.insert(path.to_owned(), object.size);
                }
            }
        }
        Ok(sizes)
    }

    pub async fn get(&self, path: &str) -> Result<Option<Vec<u8>>> {
        match &self.0 {
            Place::Folder(folder) => Ok(unless_gone(fs::read(folder.join(path)))?),
            Place::Server { name, client, .. } => match client.get(&key(name, path)?).await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                object => Ok(Some(object?.bytes().await?.into())),
            },
        }
    }

    pub async fn put(&self, path: &str, content: impl Into<Vec<u8>>) -> Result<()> {
        match &self.0 {
            Place::Folder(folder) => {
                let file = folder.join(path);
                fs::create_dir_all(file.parent().context("no folder")?)?;
                fs::write(file, content.into())?;
            }
            Place::Server { name, client, .. } => _ = client.put(&key(name, path)?, content.into().into()).await?,
        }
        Ok(())
    }

    pub async fn delete(&self, path: &str) -> Result<()> {
        match &self.0 {
            Place::Folder(folder) => Ok(fs::remove_file(folder.join(path))?),
            Place::Server { name, client, .. } => Ok(client.delete(&key(name, path)?).await?),
        }
    }

    /// Every path, with its content.
    pub async fn contents(&self) -> Result<BTreeMap<String, Vec<u8>>> {
        let mut contents = BTreeMap::new();
        for path in self.list().await?.into_keys() {
            contents.extend(self.get(&path).await?.map(|content| (path, content)));
        }
        Ok(contents)
    }

    /// What `metadata` says.
    pub async fn checkpoint_ts(&self) -> Result<Option<u64>> {
        let Some(content) = self.get("metadata").await? else { return Ok(None) };
        let metadata: Value = serde_json::from_slice(&content)?;
        Ok(Some(metadata["checkpoint-ts"].as_u64().with_context(|| format!("metadata is {metadata}"))?))
    }

    /// All that a loader finds now, in replay order.
    pub async fn load(&self, feed: &Feed) -> Result<Vec<Loaded>> {
        Loader::new(self, feed).poll().await
    }

    /// One table's rows, in replay order.
    pub async fn rows(&self, feed: &Feed, schema: &str, table: &str) -> Result<Vec<Row>> {
        let rows_of = |loaded| match loaded {
            Loaded::Data(file) if file.definition.schema == schema && file.definition.table == table => file.rows,
            _ => Vec::new(),
        };
        Ok(self.load(feed).await?.into_iter().flat_map(rows_of).collect())
    }
}

fn key(prefix: &str, path: &str) -> Result<Key> {
    Ok(Key::parse(format!("{prefix}/{path}"))?)
}

fn client_options() -> ClientOptions {
    // It fails only if that has been done.
    #[expect(deprecated, reason = "ring is the provider that the product has")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A kept connection would belong to the runtime that opened it.
    ClientOptions::new().with_allow_http(true).with_timeout_disabled().with_pool_max_idle_per_host(0)
}

fn no_retry() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

fn walk(folder: &Path, start: &str, sizes: &mut BTreeMap<String, u64>) -> Result<()> {
    for entry in unless_gone(fs::read_dir(folder))?.into_iter().flatten() {
        let entry = entry?;
        let path = format!("{start}{}", entry.file_name().display());
        match unless_gone(entry.metadata())? {
            Some(found) if found.is_dir() => walk(&entry.path(), &format!("{path}/"), sizes)?,
            found => sizes.extend(found.map(|found| (path, found.len()))),
        }
    }
    Ok(())
}

fn unless_gone<T>(outcome: std::io::Result<T>) -> std::io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}
