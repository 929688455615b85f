//! Watched copies of the feeds and of what they own, so that a pass reads nothing from the API server.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::hash::Hash;
use std::sync::Arc;

use changefeed_crds::resource::MAX_WORKERS;
use futures::{Stream, StreamExt};
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::DynamicObject;
use kube::runtime::reflector::store::Writer;
use kube::runtime::reflector::{ObjectRef, Store};
use kube::runtime::watcher::Event;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tracing::warn;

use super::pods::Pods;
use super::{CANNOT_WATCH_FEEDS, feed_resource, feeds_in, watching};
use crate::decide::feed::Feed;
use crate::decide::objects::{self, FEED_LABEL, MANAGED_BY_LABEL, MANAGER};
use crate::decide::observed::{Applied, Member, Observed};
use crate::decide::roll::{self, Pace};

type FeedRef = ObjectRef<DynamicObject>;

/// Of one namespace or of all. Its watches end when it is dropped.
pub struct Cache {
    /// To be read through [`unpack`].
    pub feeds: Store<DynamicObject>,
    config_maps: Store<ConfigMap>,
    deployments: Store<Deployment>,
    jobs: Store<Job>,
    pods: Pods,
    _watches: JoinSet<()>,
}

impl Cache {
    /// Returns once everything is listed. The stream names each feed that changes, or whose objects do.
    pub async fn start(client: &Client, scope: Option<&str>) -> (Self, impl Stream<Item = FeedRef> + use<>) {
        let (touched, mut receiver) = unbounded_channel();
        let mut watches = Watches { client, scope, touched, tasks: JoinSet::new(), listed: Vec::new() };
        let pods = Pods::default();
        watches.owned(|_| {}, pods.writer());
        let (config_maps, jobs) = (watches.store(|_| {}), watches.store(|_| {}));
        // The digest stands for the pod's spec, which is most of a Deployment's size.
        let deployments =
            watches.store(|it: &mut Deployment| it.spec.iter_mut().for_each(|it| it.template.spec = None));
        let feeds = watches.feeds();
        futures::future::join_all(watches.listed).await;
        let cache = Self { feeds, config_maps, deployments, jobs, pods, _watches: watches.tasks };
        (cache, futures::stream::poll_fn(move |context| receiver.poll_recv(context)))
    }

    /// `applied` has the operator's last write to each worker's Deployment.
    pub fn observe(&self, feed: &Feed, applied: &BTreeMap<u32, Applied>) -> Observed {
        let pods = self.pods.of(feed);
        let known = pods.iter().map(|pod| objects::worker_index(&pod.metadata)).chain(applied.keys().copied());
        let highest = known.fold(feed.workers() - 1, u32::max);
        let member = |index| {
            let deployment = owned(&self.deployments, feed, &objects::worker_name(feed, index));
            let pods = pods.iter().filter(|pod| objects::worker_index(&pod.metadata) == index).cloned();
            (index <= highest || deployment.is_some()).then(|| Member {
                deployment,
                pods: pods.collect(),
                applied: applied.get(&index).cloned(),
            })
        };
        Observed {
            config_map: owned(&self.config_maps, feed, &objects::config_map_name(feed)),
            cleanup_job: owned(&self.jobs, feed, &objects::cleanup_name(feed)),
            workers: (0..MAX_WORKERS).map_while(member).collect(),
            pace: Pace::Free,
        }
    }

    /// The feeds whose workers are on trial, as `NAMESPACE/NAME`.
    pub fn on_trial(&self) -> Vec<String> {
        let is_on_trial = |deployment: &Arc<Deployment>| {
            roll::trial(&Member { deployment: Some(deployment.clone()), ..Member::default() }).is_some()
        };
        let feeds = self.deployments.state().into_iter().filter(is_on_trial).filter_map(|it| feed_of(&*it));
        feeds.map(|feed| format!("{}/{}", feed.namespace.unwrap_or_default(), feed.name)).collect()
    }
}

/// As text, a feed takes a tenth of the memory that its tree of maps does.
fn pack(feed: &mut DynamicObject) {
    // `kubectl apply` keeps a second copy of each feed in an annotation.
    feed.metadata.annotations = None;
    feed.data = feed.data.to_string().into();
}

pub fn unpack(feed: &DynamicObject) -> DynamicObject {
    let data = feed.data.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    DynamicObject { types: feed.types.clone(), metadata: feed.metadata.clone(), data }
}

fn owned<K: Resource<DynamicType = ()> + Clone>(store: &Store<K>, feed: &Feed, name: &str) -> Option<Arc<K>> {
    store.get(&ObjectRef::new(name).within(&feed.namespace)).filter(|object| objects::belongs_to(object.meta(), feed))
}

trait Watched:
    Resource<DynamicType: Clone + Eq + Hash + Send + Sync> + Clone + Debug + DeserializeOwned + Send + Sync + 'static
{
}

impl<K> Watched for K where
    K: Resource<DynamicType: Clone + Eq + Hash + Send + Sync>
        + Clone
        + Debug
        + DeserializeOwned
        + Send
        + Sync
        + 'static
{
}

struct Watches<'a> {
    client: &'a Client,
    scope: Option<&'a str>,
    touched: UnboundedSender<FeedRef>,
    tasks: JoinSet<()>,
    listed: Vec<oneshot::Receiver<()>>,
}

impl Watches<'_> {
    fn feeds(&mut self) -> Store<DynamicObject> {
        let mut writer = Writer::new(feed_resource());
        let (store, listed, touched) = (writer.as_reader(), writer.as_reader(), self.touched.clone());
        let touch = move |feed: &DynamicObject| drop(touched.send(ObjectRef::from_obj_with(feed, feed_resource())));
        let api = feeds_in(self.client, self.scope);
        self.spawn(api, watching::config(), CANNOT_WATCH_FEEDS.to_owned(), pack, move |event| {
            writer.apply_watcher_event(event);
            match event {
                Event::Apply(feed) | Event::Delete(feed) => touch(feed),
                // The store shows a list only once it is whole.
                Event::InitDone => listed.state().iter().for_each(|feed| touch(feed)),
                Event::Init | Event::InitApply(_) => {}
            }
        });
        store
    }

    fn store<K>(&mut self, trim: fn(&mut K)) -> Store<K>
    where
        K: Watched + Resource<DynamicType = (), Scope = NamespaceResourceScope>,
    {
        let mut writer = Writer::default();
        let store = writer.as_reader();
        self.owned(trim, move |event| writer.apply_watcher_event(event));
        store
    }

    /// Watches only what carries the operator's label, however large the cluster is.
    fn owned<K>(&mut self, trim: fn(&mut K), mut keep: impl FnMut(&Event<K>) + Send + 'static)
    where
        K: Watched + Resource<DynamicType = (), Scope = NamespaceResourceScope>,
    {
        let (client, touched) = (self.client.clone(), self.touched.clone());
        let api = self.scope.map_or_else(|| Api::all(client.clone()), |scope| Api::namespaced(client.clone(), scope));
        let ours = watching::config().labels(&format!("{MANAGED_BY_LABEL}={MANAGER}"));
        self.spawn(api, ours, format!("cannot watch {}; trying again", K::plural(&())), trim, move |event| {
            keep(event);
            if let Event::Apply(object) | Event::InitApply(object) | Event::Delete(object) = event
                && let Some(feed) = feed_of(object)
            {
                drop(touched.send(feed));
            }
        });
    }

    fn spawn<K: Watched>(
        &mut self,
        api: Api<K>,
        config: watcher::Config,
        complaint: String,
        trim: fn(&mut K),
        mut keep: impl FnMut(&Event<K>) + Send + 'static,
    ) {
        let (sender, receiver) = oneshot::channel();
        self.listed.push(receiver);
        let mut listed = Some(sender);
        let events = watcher(api, config).backoff(watching::Pauses::default()).modify(move |object| {
            object.meta_mut().managed_fields = None;
            trim(object);
        });
        let mut events = events.boxed();
        self.tasks.spawn(async move {
            while let Some(event) = events.next().await {
                match event {
                    Ok(event) => {
                        keep(&event);
                        if let Some(listed) = listed.take_if(|_| matches!(event, Event::InitDone)) {
                            let _ = listed.send(());
                        }
                    }
                    Err(error) => warn!(%error, "{complaint}"),
                }
            }
        });
    }
}

fn feed_of(object: &impl ResourceExt) -> Option<FeedRef> {
    Some(ObjectRef::new_with(object.labels().get(FEED_LABEL)?, feed_resource()).within(&object.namespace()?))
}
