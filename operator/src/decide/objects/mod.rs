//! The objects that a feed owns.
//!
//! The worker's manifest is an annotation of its pod, mounted as a file. A pod therefore runs, for its whole life,
//! exactly the spec that its digest stands for. The checkpoint's id must change under a running pod, so it is in
//! a ConfigMap, beside what a reset needs of the status.

use std::collections::BTreeMap;

use changefeed_crds::Changefeed;
use changefeed_crds::resource::{ChangefeedSpec, MAX_WORKERS};
use changefeed_crds::settings::Volume;
pub use changefeed_crds::worker_pod::FEED_LABEL;
use changefeed_crds::worker_pod::{MANIFEST_ANNOTATION, PROGRAM, SECRETS_DIR, WORKER_GROUP, WORKER_LABEL};
use kube::Resource;
use kube::api::ObjectMeta;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::feed::{Feed, ValidSpec};
use super::recovery;
use crate::config::Config;

pub const MANAGER: &str = "changefeed-operator";
pub const MANAGED_BY_LABEL: &str = "app.kubernetes.io/managed-by";
pub const COMPONENT_LABEL: &str = "app.kubernetes.io/component";
pub const DIGEST_ANNOTATION: &str = "changefeed.dev/digest";
pub const LAYOUT_ANNOTATION: &str = "changefeed.dev/layout";

/// The workers' component, and their container's name.
pub const WORKER: &str = "worker";
const CLEANUP: &str = "cleanup";
pub const PORT_NAME: &str = "http";
pub const CHECKPOINT_ID_KEY: &str = "checkpoint-id";
const LAST_STATUS_KEY: &str = "last-status";

const PORT: u16 = 8080;
const FEED_DIR: &str = "/etc/changefeed/feed";
const MANIFEST_FILE: &str = "changefeed.yaml";
const SPILL_DIR: &str = "/var/spill";
/// Another name would replace the pods of feeds that have not changed.
const STORE_VOLUME: &str = "claims";

/// A worker drains in at most 20 s.
const GRACE_SECONDS: u32 = 30;

/// The name of a worker's Deployment. The number comes before the feed's name, which may itself end in one.
pub fn worker_name(feed: &Feed, index: u32) -> String {
    if index == 0 { format!("changefeed-{}", feed.name) } else { format!("changefeed{index}-{}", feed.name) }
}

pub fn config_map_name(feed: &Feed) -> String {
    worker_name(feed, 0)
}

/// Made from the uid, so that the Job of an earlier feed of this name never counts as this one's.
pub fn cleanup_name(feed: &Feed) -> String {
    format!("changefeed-cleanup-{}", feed.uid)
}

/// Whether the operator made this object for a feed of this name. That includes one left by an earlier such feed.
pub fn belongs_to(object: &ObjectMeta, feed: &Feed) -> bool {
    let mut controllers = object.owner_references.iter().flatten().filter(|owner| owner.controller == Some(true));
    label(object, MANAGED_BY_LABEL) == Some(MANAGER)
        && label(object, FEED_LABEL) == Some(&feed.name)
        && controllers.all(|owner| owner.kind == Changefeed::kind(&()) && owner.name == feed.name)
}

pub fn label<'a>(object: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    object.labels.as_ref()?.get(key).map(String::as_str)
}

pub fn digest(object: &ObjectMeta) -> Option<&str> {
    object.annotations.as_ref()?.get(DIGEST_ANNOTATION).map(String::as_str)
}

/// The [`ValidSpec::layout`] that a pod was made for.
pub fn layout(pod: &ObjectMeta) -> Option<&str> {
    pod.annotations.as_ref()?.get(LAYOUT_ANNOTATION).map(String::as_str)
}

/// Which of its feed's workers a pod is.
pub fn worker_index(pod: &ObjectMeta) -> u32 {
    label(pod, WORKER_LABEL).and_then(|index| index.parse().ok()).filter(|index| *index < MAX_WORKERS).unwrap_or(0)
}

pub fn config_map(feed: &Feed) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": metadata(feed, config_map_name(feed), WORKER),
        "data": config_data(feed),
    })
}

pub fn config_data(feed: &Feed) -> BTreeMap<String, String> {
    let id = (CHECKPOINT_ID_KEY.to_owned(), feed.checkpoint_id().unwrap_or_default().to_owned());
    [id].into_iter().chain(recovery::last_status(feed).map(|status| (LAST_STATUS_KEY.to_owned(), status))).collect()
}

/// Worker 0's Deployment, and the digest that the pods of all workers carry.
pub fn deployment(feed: &Feed, spec: &ValidSpec, config: &Config) -> (Value, String) {
    let mut template = worker_template(feed, spec, config);
    // The uid makes a re-created feed replace a worker that it adopts, which remembers the old checkpoint.
    let digest = hex::encode(&Sha256::digest(format!("{}{template}", feed.uid))[..8]);
    template["metadata"]["annotations"][DIGEST_ANNOTATION] = json!(digest);
    let mut deployment = json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": metadata(feed, worker_name(feed, 0), WORKER),
        "spec": {
            "replicas": 1,
            "strategy": {"type": "Recreate"},
            "revisionHistoryLimit": 0,
            "selector": {"matchLabels": {FEED_LABEL: feed.name, COMPONENT_LABEL: WORKER}},
            "template": template,
        },
    });
    if spec.workers > 1 {
        deployment["metadata"]["labels"][WORKER_LABEL] = json!("0");
        deployment["spec"]["template"]["metadata"]["labels"][WORKER_LABEL] = json!("0");
    }
    (deployment, digest)
}

/// Any worker's Deployment, made from that of worker 0.
///
/// A selector cannot be changed, so worker 0's keeps matching the pods of the others. Controllers go by owner.
pub fn deployment_of_worker(first: &Value, feed: &Feed, index: u32) -> Value {
    let mut deployment = first.clone();
    if index > 0 {
        deployment["metadata"]["name"] = json!(worker_name(feed, index));
        deployment["metadata"]["labels"][WORKER_LABEL] = json!(index.to_string());
        let spec = &mut deployment["spec"];
        spec["selector"]["matchLabels"][WORKER_LABEL] = json!(index.to_string());
        spec["template"]["metadata"]["labels"][WORKER_LABEL] = json!(index.to_string());
        push(&mut spec["template"]["spec"]["containers"][0]["args"], json!(format!("--worker={index}")));
    }
    deployment
}

pub fn cleanup_job(feed: &Feed, spec: &ValidSpec, config: &Config) -> Value {
    let mut template = pod_template(feed, spec, config, CLEANUP);
    template["spec"]["restartPolicy"] = json!("Never");
    template["spec"]["containers"][0]["args"] =
        json!(["cleanup", format!("{FEED_DIR}/{MANIFEST_FILE}"), format!("--secrets-dir={SECRETS_DIR}")]);
    // It needs only the sink.
    for (index, secret) in spec.sink_secrets.iter().enumerate() {
        mount_secret(&mut template["spec"], &format!("secret-{index}"), secret);
    }
    if let (Some(_), Some(volume)) = (spec.sink.storage(), &spec.volume) {
        mount_store(&mut template["spec"], volume);
    }
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata(feed, cleanup_name(feed), CLEANUP),
        "spec": {"activeDeadlineSeconds": config.cleanup_timeout, "template": template},
    })
}

fn worker_template(feed: &Feed, spec: &ValidSpec, config: &Config) -> Value {
    let mut template = pod_template(feed, spec, config, WORKER);
    if let Some(layout) = &spec.layout {
        template["metadata"]["annotations"][LAYOUT_ANNOTATION] = json!(layout);
        // Only a preference, so that a cluster with fewer nodes than workers still runs them all.
        template["spec"]["topologySpreadConstraints"] = json!([{
            "maxSkew": 1,
            "topologyKey": "kubernetes.io/hostname",
            "whenUnsatisfiable": "ScheduleAnyway",
            "labelSelector": {"matchLabels": {FEED_LABEL: feed.name, COMPONENT_LABEL: WORKER}},
        }]);
    }
    let pod = &mut template["spec"];
    pod["terminationGracePeriodSeconds"] = json!(GRACE_SECONDS);
    push(&mut pod["volumes"][0]["projected"]["sources"], json!({"configMap": {"name": config_map_name(feed)}}));
    mount_volumes(pod, spec);

    let container = &mut pod["containers"][0];
    push(&mut container["env"], json!({"name": "TMPDIR", "value": SPILL_DIR}));
    container["args"] = json!([
        "run",
        format!("{FEED_DIR}/{MANIFEST_FILE}"),
        format!("--listen=[::]:{PORT}"),
        format!("--secrets-dir={SECRETS_DIR}"),
        format!("--expect-checkpoint-file={FEED_DIR}/{CHECKPOINT_ID_KEY}"),
        format!("--last-status-file={FEED_DIR}/{LAST_STATUS_KEY}"),
        // A Deployment would start a worker that exits again and again.
        "--stay-when-finished",
    ]);
    container["ports"] = json!([{"name": PORT_NAME, "containerPort": PORT, "protocol": "TCP"}]);
    container["livenessProbe"] =
        json!({"httpGet": {"path": "/healthz", "port": PORT_NAME}, "timeoutSeconds": 5, "failureThreshold": 6});
    container["readinessProbe"] =
        json!({"httpGet": {"path": "/readyz", "port": PORT_NAME}, "timeoutSeconds": 5, "periodSeconds": 5});
    template
}

fn mount_volumes(pod: &mut Value, spec: &ValidSpec) {
    for (index, secret) in spec.secrets.iter().enumerate() {
        // A Secret's own name may be too long for a volume, or have dots.
        let name = if index == 0 { "source-secret".to_owned() } else { format!("secret-{index}") };
        mount_secret(pod, &name, secret);
    }
    let size_limit = spill_volume_size(spec.disk_quota_bytes);
    mount(pod, "spill", json!({"emptyDir": {"sizeLimit": size_limit}}), json!({"mountPath": SPILL_DIR}));
    spec.volume.iter().for_each(|volume| mount_store(pod, volume));
    if let Some(Volume { name, path }) = spec.source_volume.as_ref().filter(|it| Some(*it) != spec.volume.as_ref()) {
        let mut place = json!({"mountPath": path, "readOnly": true});
        if spec.volume.as_ref().is_some_and(|sinks| sinks.name == *name) {
            // The kubelet cannot set up one claim as two volumes.
            place["name"] = json!(STORE_VOLUME);
            push(&mut pod["containers"][0]["volumeMounts"], place);
        } else {
            mount(pod, "source-claims", json!({"persistentVolumeClaim": {"claimName": name, "readOnly": true}}), place);
        }
    }
}

fn mount_store(pod: &mut Value, Volume { name, path }: &Volume) {
    mount(pod, STORE_VOLUME, json!({"persistentVolumeClaim": {"claimName": name}}), json!({"mountPath": path}));
    // A new volume belongs to root. The policy spares later starts a walk through every file.
    pod["securityContext"]["fsGroup"] = json!(WORKER_GROUP);
    pod["securityContext"]["fsGroupChangePolicy"] = json!("OnRootMismatch");
}

/// Optional, so that the worker starts, and says that the Secret is missing.
fn mount_secret(pod: &mut Value, name: &str, secret: &str) {
    let volume = json!({"secret": {"secretName": secret, "optional": true}});
    mount(pod, name, volume, json!({"mountPath": format!("{SECRETS_DIR}/{secret}"), "readOnly": true}));
}

fn mount(pod: &mut Value, name: &str, mut volume: Value, mut mount: Value) {
    (volume["name"], mount["name"]) = (json!(name), json!(name));
    push(&mut pod["volumes"], volume);
    push(&mut pod["containers"][0]["volumeMounts"], mount);
}

/// Above the quota, so that the worker names the cause before the kubelet evicts it.
fn spill_volume_size(quota_bytes: u64) -> String {
    let quota = quota_bytes.div_ceil(1 << 20);
    format!("{}Mi", quota + (quota / 8).max(64))
}

/// What the worker and the clean-up share. It meets the `restricted` Pod Security level.
fn pod_template(feed: &Feed, spec: &ValidSpec, config: &Config, component: &str) -> Value {
    let (options, defaults) = (spec.written.pod.clone().unwrap_or_default(), config.worker_pod_defaults.clone());
    let mut pod_labels = options.labels.unwrap_or_default();
    pod_labels.extend(labels(feed, component).map(|(key, value)| (key.to_owned(), value.to_owned())));
    let mut annotations = options.annotations.unwrap_or_default();
    annotations.insert(MANIFEST_ANNOTATION.to_owned(), manifest(feed, spec));
    let resources = match options.resources.or(defaults.resources) {
        Some(resources) => json!(resources),
        None => json!({"requests": {"cpu": "50m", "memory": "128Mi"}}),
    };
    let pull_secrets: Vec<_> = config.worker_image_pull_secrets.iter().map(|name| json!({"name": name})).collect();
    let manifest_file = json!({
        "path": MANIFEST_FILE,
        "fieldRef": {"fieldPath": format!("metadata.annotations['{MANIFEST_ANNOTATION}']")},
    });

    let mut pod = json!({
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        "imagePullSecrets": pull_secrets,
        "serviceAccountName": options.service_account_name,
        "priorityClassName": options.priority_class_name.or(defaults.priority_class_name).filter(|name| !name.is_empty()),
        "nodeSelector": options.node_selector.or(defaults.node_selector),
        "tolerations": options.tolerations.or(defaults.tolerations),
        "affinity": options.affinity.or(defaults.affinity),
        "volumes": [{"name": "feed", "projected": {"sources": [{"downwardAPI": {"items": [manifest_file]}}]}}],
        "containers": [{
            "name": component,
            "image": config.worker_image,
            "imagePullPolicy": config.worker_image_pull_policy,
            "command": [PROGRAM],
            "env": [{"name": "RUST_LOG", "value": config.worker_log_level}],
            "resources": resources,
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": {"drop": ["ALL"]},
            },
            "volumeMounts": [{"name": "feed", "mountPath": FEED_DIR, "readOnly": true}],
        }],
    });
    if let Some(fields) = pod.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    json!({"metadata": {"labels": pod_labels, "annotations": annotations}, "spec": pod})
}

/// Leaves out what only the operator reads, so that changing it replaces no pod.
fn manifest(feed: &Feed, spec: &ValidSpec) -> String {
    let workers = spec.written.workers.filter(|count| *count != 1);
    let spec = ChangefeedSpec { workers, suspend: None, deletion_policy: None, pod: None, ..spec.written.clone() };
    let mut manifest = Changefeed::new(&feed.name, spec);
    (manifest.metadata.namespace, manifest.metadata.uid) = (Some(feed.namespace.clone()), Some(feed.uid.clone()));
    json!(manifest).to_string()
}

fn metadata(feed: &Feed, name: String, component: &str) -> Value {
    json!({
        "name": name,
        "namespace": feed.namespace,
        "labels": Value::from_iter(labels(feed, component)),
        "ownerReferences": [{
            "apiVersion": Changefeed::api_version(&()),
            "kind": Changefeed::kind(&()),
            "name": feed.name,
            "uid": feed.uid,
            "controller": true,
            "blockOwnerDeletion": true,
        }],
    })
}

fn labels<'a>(feed: &'a Feed, component: &'a str) -> [(&'a str, &'a str); 4] {
    [
        ("app.kubernetes.io/name", "changefeed"),
        (COMPONENT_LABEL, component),
        (MANAGED_BY_LABEL, MANAGER),
        (FEED_LABEL, &feed.name),
    ]
}

fn push(list: &mut Value, item: Value) {
    if let Value::Array(items) = list {
        items.push(item);
    }
}

#[cfg(test)]
mod tests;
