//! Worker pods by their feed. Each feed looks for its own every second, so a scan of all would cost n² a second.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};

use k8s_openapi::api::core::v1::{Container, Pod, PodSpec};
use kube::ResourceExt;
use kube::runtime::watcher::Event;

use crate::decide::feed::Feed;
use crate::decide::objects::{self, COMPONENT_LABEL, DIGEST_ANNOTATION, FEED_LABEL, LAYOUT_ANNOTATION, WORKER};

/// A namespace, and the name of a feed or of a pod.
type Key = (String, String);

#[derive(Default)]
struct Index {
    by_feed: HashMap<Key, Vec<Arc<Pod>>>,
    /// A pod's labels can change, so they cannot tell where it was filed.
    feed_of_pod: HashMap<Key, Key>,
}

impl Index {
    fn remove(&mut self, pod: &Pod) {
        let Some(feed) = self.feed_of_pod.remove(&key(pod, &pod.name_any())) else { return };
        let mut pods = self.by_feed.remove(&feed).unwrap_or_default();
        pods.retain(|other| other.metadata.name != pod.metadata.name);
        if !pods.is_empty() {
            self.by_feed.insert(feed, pods);
        }
    }

    fn put(&mut self, pod: &Pod) {
        self.remove(pod);
        let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
        if let Some(feed) = objects::label(&pod.metadata, FEED_LABEL)
            && objects::label(&pod.metadata, COMPONENT_LABEL) == Some(WORKER)
            && !matches!(phase, Some("Succeeded" | "Failed"))
        {
            self.feed_of_pod.insert(key(pod, &pod.name_any()), key(pod, feed));
            self.by_feed.entry(key(pod, feed)).or_default().push(Arc::new(essentials(pod)));
        }
    }
}

fn key(pod: &Pod, name: &str) -> Key {
    (pod.namespace().unwrap_or_default(), name.to_owned())
}

/// Of the spec only the ports are read, of the annotations the digests, and of a container its state.
fn essentials(pod: &Pod) -> Pod {
    let containers = pod.spec.iter().flat_map(|spec| &spec.containers).filter(|it| it.name == WORKER);
    let containers =
        containers.map(|it| Container { name: it.name.clone(), ports: it.ports.clone(), ..Container::default() });
    let mut spec = PodSpec { containers: containers.collect(), ..PodSpec::default() };
    spec.containers.shrink_to_fit();
    let mut metadata = pod.metadata.clone();
    metadata
        .annotations
        .iter_mut()
        .for_each(|annotations| annotations.retain(|key, _| key == DIGEST_ANNOTATION || key == LAYOUT_ANNOTATION));
    let mut status = pod.status.clone();
    for container in status.iter_mut().flat_map(|status| status.container_statuses.iter_mut().flatten()) {
        (container.volume_mounts, container.resources, container.allocated_resources) = (None, None, None);
    }
    Pod { metadata, spec: Some(spec), status }
}

/// The worker pods that have not finished.
#[derive(Clone, Default)]
pub struct Pods(Arc<RwLock<Index>>);

impl Pods {
    pub fn of(&self, feed: &Feed) -> Vec<Arc<Pod>> {
        let index = self.0.read().unwrap_or_else(PoisonError::into_inner);
        index.by_feed.get(&(feed.namespace.clone(), feed.name.clone())).cloned().unwrap_or_default()
    }

    /// Takes a watch's events. A new list replaces the old one only once it is whole.
    pub fn writer(&self) -> impl FnMut(&Event<Pod>) + use<> {
        let (shared, mut listed) = (self.0.clone(), Index::default());
        move |event| {
            let index = || shared.write().unwrap_or_else(PoisonError::into_inner);
            match event {
                Event::Init => listed = Index::default(),
                Event::InitApply(pod) => listed.put(pod),
                Event::InitDone => *index() = std::mem::take(&mut listed),
                Event::Apply(pod) => index().put(pod),
                Event::Delete(pod) => index().remove(pod),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::decide::{fixtures, worker};

    #[test]
    fn a_pod_counts_while_it_is_listed_unfinished_and_labelled() {
        let pod = |mut changes: serde_json::Value| {
            changes["metadata"]["namespace"] = json!("shop");
            fixtures::pod(changes)
        };
        let (pods, feed) = (Pods::default(), fixtures::feed(json!({})));
        let mut write = pods.writer();
        for (event, count) in [
            (Event::Apply(pod(json!({}))), 1),
            (Event::Apply(pod(json!({}))), 1),
            (Event::Apply(pod(json!({"status": {"phase": "Failed"}}))), 0),
            (Event::Apply(pod(json!({}))), 1),
            (Event::Apply(pod(json!({"metadata": {"labels": {FEED_LABEL: "other"}}}))), 0),
            (Event::Apply(pod(json!({}))), 1),
            (Event::Init, 1),
            (Event::InitDone, 0),
            (Event::InitApply(pod(json!({}))), 0),
            (Event::InitDone, 1),
            (Event::Delete(pod(json!({}))), 0),
        ] {
            write(&event);
            assert_eq!(pods.of(&feed).len(), count, "{event:?}");
            assert!(pods.of(&feed).iter().all(|pod| worker::report_address(pod).is_some()));
        }
    }
}
