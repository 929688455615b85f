//! Every request that changes something in the cluster.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

use changefeed_crds::Changefeed;
use changefeed_crds::resource::ChangefeedStatus;
use jiff::Timestamp;
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{ConfigMap, ObjectReference};
use k8s_openapi::api::events::v1::Event as ApiEvent;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::{DeleteParams, DynamicObject, ObjectMeta, Patch, PatchParams, PostParams, Preconditions};
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tracing::{info, warn};

use super::feed_resource;
use crate::decide::feed::Feed;
use crate::decide::objects::{self, MANAGER};
use crate::decide::observed::Applied;
use crate::decide::plan::Write;
use crate::decide::status::Event;
use crate::decide::verdict::shorten;
use crate::election::Term;
use crate::server::Probes;

/// A new leader writes for every feed. All at once, that would slow a weak API server until the Lease is lost.
const CONCURRENT_WRITES: usize = 8;

/// The API server's limit.
const MAX_NOTE_BYTES: usize = 1024;

#[derive(Debug)]
pub enum WriteError {
    /// Someone else's object has the name. This says which.
    NameTaken(String),
    Api(kube::Error),
}

impl From<kube::Error> for WriteError {
    fn from(error: kube::Error) -> Self {
        Self::Api(error)
    }
}

pub struct Writer {
    client: Client,
    term: Term,
    applies: Semaphore,
    /// For statuses and Events, which must get through while a webhook holds the applies up.
    tellings: Semaphore,
    probes: Arc<Probes>,
}

impl Writer {
    pub fn new(client: Client, term: Term, probes: Arc<Probes>) -> Self {
        let [applies, tellings] = [CONCURRENT_WRITES; 2].map(Semaphore::new);
        Self { client, term, applies, tellings, probes }
    }

    /// Comes right before each request, with no wait in between.
    fn admit(&self, object: &'static str) -> kube::Result<()> {
        if !self.term.holds() {
            return Err(kube::Error::Service("this operator leads no longer".into()));
        }
        self.probes.metrics.count_write(object);
        Ok(())
    }

    /// Carries out one write of a plan, and keeps `applied` in step with it.
    pub async fn write(
        &self,
        feed: &Feed,
        write: &Write,
        applied: &mut BTreeMap<u32, Applied>,
    ) -> Result<(), WriteError> {
        let deployments = Api::<Deployment>::namespaced(self.client.clone(), &feed.namespace);
        match write {
            Write::ConfigMap(wanted) => {
                self.apply::<ConfigMap>(feed, &objects::config_map_name(feed), wanted, "configmap").await?;
            }
            Write::Deployment { index, wanted, version } => {
                let name = objects::worker_name(feed, *index);
                let stored = self.apply::<Deployment>(feed, &name, wanted, "deployment").await?.metadata;
                applied.insert(
                    *index,
                    Applied { version: version.clone(), uid: stored.uid, generation: stored.generation },
                );
            }
            Write::StopWorker(index) => {
                applied.remove(index);
                self.admit("deployment")?;
                // A policy that has come to refuse this Deployment would refuse any other write to it.
                let none = Patch::Merge(json!({"spec": {"replicas": 0}}));
                deployments.patch_scale(&objects::worker_name(feed, *index), &as_manager(), &none).await?;
            }
            Write::RemoveWorker { index, uid } => {
                applied.remove(index);
                self.admit("deployment")?;
                // Another's Deployment may have taken the name since the cache saw ours.
                let ours = DeleteParams::background()
                    .preconditions(Preconditions { uid: uid.clone(), resource_version: None });
                deployments.delete(&objects::worker_name(feed, *index), &ours).await?;
            }
            Write::CleanupJob(wanted) => {
                self.apply::<Job>(feed, &objects::cleanup_name(feed), wanted, "job").await?;
            }
        }
        Ok(())
    }

    /// Asks the API server who owns the name, since the cache holds only what has our label.
    async fn apply<K>(&self, feed: &Feed, name: &str, wanted: &Value, label: &'static str) -> Result<K, WriteError>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + DeserializeOwned,
    {
        let _turn = self.applies.acquire().await;
        let api = Api::<K>::namespaced(self.client.clone(), &feed.namespace);
        let parameters = match api.get_metadata_opt(name).await? {
            Some(stored) if objects::belongs_to(&stored.metadata, feed) => as_manager().force(),
            Some(_) => return Err(WriteError::NameTaken(format!("{} {name}", K::kind(&())))),
            // Without force, this fails if someone else has just created it.
            None => as_manager(),
        };
        self.admit(label)?;
        Ok(api.patch(name, &parameters, &Patch::Apply(wanted)).await?)
    }

    /// Like [`Self::status`], this fails with a conflict if the feed has changed since it was read.
    pub async fn finalizers(&self, feed: &Feed, finalizers: Vec<String>) -> kube::Result<()> {
        self.admit("finalizer")?;
        let patch = json!({"metadata": {"resourceVersion": feed.resource_version, "finalizers": finalizers}});
        self.feeds(feed).patch(&feed.name, &as_manager(), &Patch::Merge(patch)).await.map(drop)
    }

    /// Replaces the status whole, so that nothing that another writer left in it stays.
    pub async fn status(&self, feed: &Feed, status: &ChangefeedStatus) -> kube::Result<()> {
        let _turn = self.tellings.acquire().await;
        self.admit("status")?;
        let mut object = DynamicObject::new(&feed.name, &feed_resource()).data(json!({"status": status}));
        object.metadata.resource_version = Some(feed.resource_version.clone());
        self.feeds(feed).replace_status(&feed.name, &PostParams::default(), &object).await.map(drop)
    }

    /// Logs the event and publishes it. A failure to publish fails nothing else.
    pub async fn event(&self, feed: &Feed, event: &Event) {
        if event.is_warning {
            warn!(%feed, reason = event.reason, "{}", event.note);
        } else {
            info!(%feed, reason = event.reason, "{}", event.note);
        }
        let mut outcome = self.publish(&feed.namespace, feed.reference(), event).await;
        // A terminating namespace takes no Event. One about the Namespace itself is kept in `default`.
        if event.is_warning && outcome.as_ref().is_err_and(is_namespace_terminating) {
            let namespace = ObjectReference {
                api_version: Some("v1".to_owned()),
                kind: Some("Namespace".to_owned()),
                name: Some(feed.namespace.clone()),
                ..ObjectReference::default()
            };
            let note = format!("{} {feed}: {}", Changefeed::kind(&()), event.note);
            outcome = self.publish("default", namespace, &Event { note, ..event.clone() }).await;
        }
        if let Err(error) = outcome
            && !is_namespace_terminating(&error)
        {
            warn!(%feed, %error, "cannot publish an event");
        }
    }

    // kube's own recorder folds an event into an earlier one of the same reason, and keeps the earlier note.
    async fn publish(&self, namespace: &str, regarding: ObjectReference, event: &Event) -> kube::Result<()> {
        let _turn = self.tellings.acquire().await;
        self.admit("event")?;
        let now = Timestamp::now();
        let name = format!("{}.{:x}", regarding.name.as_deref().unwrap_or(MANAGER), now.as_nanosecond());
        let event = ApiEvent {
            metadata: ObjectMeta { name: Some(name), ..ObjectMeta::default() },
            event_time: Some(MicroTime(now)),
            type_: Some(if event.is_warning { "Warning" } else { "Normal" }.to_owned()),
            reason: Some(event.reason.to_owned()),
            note: Some(shorten(&event.note, MAX_NOTE_BYTES)),
            action: Some("Reconcile".to_owned()),
            regarding: Some(regarding),
            reporting_controller: Some(MANAGER.to_owned()),
            reporting_instance: Some(MANAGER.to_owned()),
            ..ApiEvent::default()
        };
        Api::namespaced(self.client.clone(), namespace).create(&PostParams::default(), &event).await.map(drop)
    }

    fn feeds(&self, feed: &Feed) -> Api<DynamicObject> {
        Api::namespaced_with(self.client.clone(), &feed.namespace, &feed_resource())
    }
}

fn as_manager() -> PatchParams {
    PatchParams::apply(MANAGER)
}

pub fn is_namespace_terminating(error: &kube::Error) -> bool {
    let kube::Error::Api(status) = error else { return false };
    status.details.iter().flat_map(|details| &details.causes).any(|cause| cause.reason == "NamespaceTerminating")
}
