//! A prefix in S3, GCS or Azure. Each of them stores an object whole or not at all, and judges conditions itself.

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{ObjectStoreExt, PutMode, PutPayload, UpdateVersion};

use crate::backend::{Backend, Listing, Object, Outcome, Tag, Version};
use crate::{Client, Payload, in_time, streamed};

/// A larger payload is streamed.
const MOST_BYTES_LOADED: u64 = 1 << 20;
/// A listing takes a request for each 1,000 names, and gets as long as an object of this size.
const LISTING_BYTES: u64 = 45 << 20;

pub struct Bucket(pub Client);

#[async_trait]
impl Backend for Bucket {
    async fn get(&self, path: &Path) -> Outcome<Object> {
        let found = in_time(0, self.0.objects()?.get(path)).await?;
        let version = UpdateVersion { e_tag: found.meta.e_tag.clone(), version: found.meta.version.clone() };
        Ok(Object { bytes: in_time(found.meta.size, found.bytes()).await?, version: Version(Tag::Given(version)) })
    }

    async fn size(&self, path: &Path) -> Outcome<u64> {
        Ok(in_time(0, self.0.objects()?.head(path)).await?.size)
    }

    async fn stream(&self, path: &Path) -> Outcome<BoxStream<'static, Outcome<Bytes>>> {
        let blocks = in_time(0, self.0.objects()?.get(path)).await?.into_stream();
        let timed = stream::try_unfold(blocks, |mut blocks| async move {
            Ok(in_time(0, blocks.try_next()).await?.map(|block| (block, blocks)))
        });
        Ok(timed.boxed())
    }

    async fn list(&self, folder: &Path) -> Outcome<Listing> {
        let found = in_time(LISTING_BYTES, self.0.objects()?.list_with_delimiter(Some(folder))).await?;
        // Some tools store an empty object under a folder's own name.
        let name = |path: &Path| path.filename().filter(|_| path != folder).map(str::to_owned);
        Ok(Listing {
            folders: found.common_prefixes.iter().filter_map(name).collect(),
            files: found.objects.iter().filter_map(|object| name(&object.location)).collect(),
        })
    }

    async fn delete(&self, path: &Path) -> Outcome<()> {
        in_time(0, self.0.objects()?.delete(path)).await
    }

    async fn create(&self, path: &Path, payload: &Payload) -> Outcome<()> {
        let connection = self.0.connection()?;
        match connection.streaming.filter(|_| payload.len() > MOST_BYTES_LOADED) {
            Some(streaming) => streamed::create(&*streaming, path, payload).await?,
            None => {
                let blocks: Vec<Bytes> = payload.stream().try_collect().await?;
                connection.objects.put_opts(path, PutPayload::from_iter(blocks), PutMode::Create.into()).await?
            }
        };
        Ok(())
    }

    async fn replace(&self, path: &Path, bytes: Bytes, read: Option<&Version>) -> Outcome<Version> {
        let mode = match read {
            Some(Version(Tag::Given(version))) => PutMode::Update(version.clone()),
            _ => PutMode::Create,
        };
        let stored = in_time(bytes.len() as u64, self.0.objects()?.put_opts(path, bytes.into(), mode.into())).await?;
        Ok(Version(Tag::Given(stored.into())))
    }
}
