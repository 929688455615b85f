//! The claim store: a folder or a bucket that takes the messages which are too large for the sink.
//!
//! Why no claim is lost or changed: `put` returns only once the store has confirmed the whole object, which for a
//! folder means synced and renamed into place. A claim's name follows from its content, so writing it again, from
//! this worker or a stale one, changes nothing. Nothing here deletes.

use std::sync::Arc;

use async_trait::async_trait;
use changefeed_crds::settings::{ClaimCheckSettings, StoreAddress};
use changefeed_model::{Claim, ClaimStore, Fault, Findings, Reason, Result, Secrets};
use changefeed_store::{Client, Kind, Trouble, in_time};
use object_store::ObjectStoreExt;
use object_store::path::Path;
use rustix::fs::{Access, access};

/// It connects at first use, and again whenever the Secret has changed.
pub fn store(settings: ClaimCheckSettings, secrets: Arc<dyn Secrets>) -> Arc<dyn ClaimStore> {
    Arc::new(Claims { client: Client::new(settings.store.clone(), settings.secret.clone(), secrets), settings })
}

struct Claims {
    settings: ClaimCheckSettings,
    client: Client,
}

impl Claims {
    async fn read(&self, name: &str) -> Result<Vec<u8>, Trouble> {
        let found = in_time(0, self.client.objects()?.get(&Path::from(name))).await?;
        in_time(found.meta.size, found.bytes()).await.map(Vec::from)
    }

    async fn write(&self, claim: &Claim) -> Result<(), Trouble> {
        let (objects, path) = (self.client.objects()?, Path::from(claim.name.as_str()));
        in_time(claim.content.len() as u64, objects.put(&path, claim.content.clone().into())).await.map(drop)
    }

    /// `action` completes "cannot ...".
    fn fault(&self, action: &str, Trouble { kind, cause }: Trouble) -> Fault {
        let fault = |reason| Fault::new(reason, format!("cannot {action} at {}: {cause}", self.settings.uri));
        match (kind, &self.settings.store) {
            (Kind::Secret(fault), _) => *fault,
            (Kind::NoSuchObject, _) => fault(Reason::ErrClaimStoreAccessDenied).with_remedy(
                "Check claim-check-storage-uri, and that claims are kept for as long as the topic's messages.",
            ),
            (Kind::NotAllowed | Kind::Misconfigured, StoreAddress::Folder { .. }) => {
                fault(Reason::ErrClaimStoreAccessDenied)
                    .with_remedy("Create the folder, and let the worker's user write to it.")
            }
            (Kind::NotAllowed | Kind::Misconfigured | Kind::LoginRefused, _) => {
                fault(Reason::ErrClaimStoreAccessDenied)
            }
            _ => fault(Reason::ErrClaimStoreUnavailable),
        }
    }
}

#[async_trait]
impl ClaimStore for Claims {
    async fn put(&self, claim: &Claim) -> Result<()> {
        self.write(claim).await.map_err(|trouble| self.fault("store a claim", trouble))
    }

    async fn get(&self, name: &str) -> Result<Vec<u8>> {
        self.read(name).await.map_err(|trouble| self.fault(&format!("read the claim {name}"), trouble))
    }

    /// Asks for a claim that cannot exist. Only of a folder can it tell whether the feed may write.
    async fn check(&self) -> Findings {
        let (action, mut findings) = ("use the claim store", Findings::default());
        match self.read("check.json").await {
            Ok(_) | Err(Trouble { kind: Kind::NoSuchObject, .. }) => {
                if let StoreAddress::Folder { path } = &self.settings.store
                    && let Err(error) = access(path, Access::WRITE_OK)
                {
                    findings.problems.push(self.fault(action, Trouble::new(Kind::NotAllowed, error)));
                }
            }
            Err(Trouble { kind: Kind::NotAllowed, .. }) => findings.warnings.push(format!(
                "The claim store at {} does not let the feed read, so whether it may write is not known.",
                self.settings.uri
            )),
            Err(trouble) => findings.problems.push(self.fault(action, trouble)),
        }
        findings
    }
}
