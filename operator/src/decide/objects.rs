//! The objects that a feed owns.
//!
//! The worker's manifest is an annotation of its pod, mounted as a file. A pod therefore runs, for its whole life,
//! exactly the spec that its digest stands for. The checkpoint's id must change under a running pod, so it alone
//! is in a ConfigMap.

use changefeed_crds::Changefeed;
use changefeed_crds::resource::ChangefeedSpec;
use kube::Resource;
use kube::api::ObjectMeta;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::feed::{Feed, ValidSpec};
use crate::config::Config;

pub const MANAGER: &str = "changefeed-operator";
pub const MANAGED_BY_LABEL: &str = "app.kubernetes.io/managed-by";
pub const FEED_LABEL: &str = "changefeed.dev/feed";
pub const COMPONENT_LABEL: &str = "app.kubernetes.io/component";
pub const DIGEST_ANNOTATION: &str = "changefeed.dev/digest";
const MANIFEST_ANNOTATION: &str = "changefeed.dev/manifest";

/// The workers' component, and their container's name.
pub const WORKER: &str = "worker";
const CLEANUP: &str = "cleanup";
pub const PORT_NAME: &str = "http";
pub const CHECKPOINT_ID_KEY: &str = "checkpoint-id";

const PORT: u16 = 8080;
const FEED_DIR: &str = "/etc/changefeed/feed";
const MANIFEST_FILE: &str = "changefeed.yaml";
const SECRETS_DIR: &str = "/etc/changefeed/secrets";
const SPILL_DIR: &str = "/var/spill";

/// A worker drains in at most 20 s.
const GRACE_SECONDS: u32 = 30;

/// The name of a feed's Deployment and of its ConfigMap.
pub fn worker_name(feed: &Feed) -> String {
    format!("changefeed-{}", feed.name)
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

pub fn config_map(feed: &Feed) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": metadata(feed, worker_name(feed), WORKER),
        "data": {CHECKPOINT_ID_KEY: feed.checkpoint_id().unwrap_or_default()},
    })
}

/// The Deployment, and the digest that its pods carry.
pub fn deployment(feed: &Feed, spec: &ValidSpec, config: &Config) -> (Value, String) {
    let mut template = worker_template(feed, spec, config);
    // The uid makes a re-created feed replace a worker that it adopts, which remembers the old checkpoint.
    let digest = hex::encode(&Sha256::digest(format!("{}{template}", feed.uid))[..8]);
    template["metadata"]["annotations"][DIGEST_ANNOTATION] = json!(digest);
    let deployment = json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": metadata(feed, worker_name(feed), WORKER),
        "spec": {
            "replicas": 1,
            "strategy": {"type": "Recreate"},
            "revisionHistoryLimit": 0,
            "selector": {"matchLabels": {FEED_LABEL: feed.name, COMPONENT_LABEL: WORKER}},
            "template": template,
        },
    });
    (deployment, digest)
}

pub fn cleanup_job(feed: &Feed, spec: &ValidSpec, config: &Config) -> Value {
    let mut template = pod_template(feed, spec, config, CLEANUP);
    template["spec"]["restartPolicy"] = json!("Never");
    template["spec"]["containers"][0]["args"] = json!(["cleanup", format!("{FEED_DIR}/{MANIFEST_FILE}")]);
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata(feed, cleanup_name(feed), CLEANUP),
        "spec": {"activeDeadlineSeconds": config.cleanup_timeout, "template": template},
    })
}

fn worker_template(feed: &Feed, spec: &ValidSpec, config: &Config) -> Value {
    let secret = &spec.settings.source.secret;
    let mut template = pod_template(feed, spec, config, WORKER);
    let pod = &mut template["spec"];
    pod["terminationGracePeriodSeconds"] = json!(GRACE_SECONDS);
    push(&mut pod["volumes"][0]["projected"]["sources"], json!({"configMap": {"name": worker_name(feed)}}));
    // Optional, so that the worker starts, and says that the Secret is missing.
    let volume = json!({"name": "source-secret", "secret": {"secretName": secret, "optional": true}});
    push(&mut pod["volumes"], volume);
    let size_limit = spill_volume_size(spec.settings.source.spill_quota_bytes);
    push(&mut pod["volumes"], json!({"name": "spill", "emptyDir": {"sizeLimit": size_limit}}));

    let container = &mut pod["containers"][0];
    let mount = json!({"name": "source-secret", "mountPath": format!("{SECRETS_DIR}/{secret}"), "readOnly": true});
    push(&mut container["volumeMounts"], mount);
    push(&mut container["volumeMounts"], json!({"name": "spill", "mountPath": SPILL_DIR}));
    push(&mut container["env"], json!({"name": "TMPDIR", "value": SPILL_DIR}));
    container["args"] = json!([
        "run",
        format!("{FEED_DIR}/{MANIFEST_FILE}"),
        format!("--listen=[::]:{PORT}"),
        format!("--secrets-dir={SECRETS_DIR}"),
        format!("--expect-checkpoint-file={FEED_DIR}/{CHECKPOINT_ID_KEY}"),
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

/// Above the quota, so that the worker names the cause before the kubelet evicts it.
fn spill_volume_size(quota_bytes: u64) -> String {
    let quota = quota_bytes.div_ceil(1 << 20);
    format!("{}Mi", quota + (quota / 8).max(64))
}

/// What the worker and the clean-up share. It meets the `restricted` Pod Security level.
fn pod_template(feed: &Feed, spec: &ValidSpec, config: &Config, component: &str) -> Value {
    let options = spec.written.pod.clone().unwrap_or_default();
    let mut pod_labels = options.labels.unwrap_or_default();
    pod_labels.extend(labels(feed, component).map(|(key, value)| (key.to_owned(), value.to_owned())));
    let mut annotations = options.annotations.unwrap_or_default();
    annotations.insert(MANIFEST_ANNOTATION.to_owned(), manifest(feed, spec));
    let resources = match options.resources {
        Some(resources) => json!(resources),
        None => json!({"requests": {"cpu": "100m", "memory": "128Mi"}}),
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
        "priorityClassName": options.priority_class_name,
        "nodeSelector": options.node_selector,
        "tolerations": options.tolerations,
        "affinity": options.affinity,
        "volumes": [{"name": "feed", "projected": {"sources": [{"downwardAPI": {"items": [manifest_file]}}]}}],
        "containers": [{
            "name": component,
            "image": config.worker_image,
            "imagePullPolicy": config.worker_image_pull_policy,
            "command": ["/usr/local/bin/changefeed-worker"],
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
    let spec = ChangefeedSpec { suspend: None, deletion_policy: None, pod: None, ..spec.written.clone() };
    let mut manifest = Changefeed::new(&feed.name, spec);
    manifest.metadata.namespace = Some(feed.namespace.clone());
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
mod tests {
    use changefeed_crds::manifest::Manifest;

    use super::*;
    use crate::decide::fixtures;

    fn deployment_of(changes: Value) -> (Value, String) {
        let feed = fixtures::feed(changes);
        deployment(&feed, feed.spec.as_ref().unwrap(), &fixtures::config())
    }

    #[test]
    fn only_what_the_pod_depends_on_replaces_it() {
        let (_, original) = deployment_of(json!({}));
        for (changes, replaces) in [
            (json!({"spec": {"sink": {"max-message-bytes": 1000}}}), true),
            (json!({"spec": {"pod": {"labels": {"team": "a"}}}}), true),
            (json!({"spec": {"target-ts": "2026-01-31T12:00:00Z"}}), true),
            (json!({"metadata": {"uid": "re-created"}}), true),
            (json!({"spec": {"deletion-policy": "delete", "suspend": false}}), false),
            (json!({"metadata": {"generation": 9, "labels": {"team": "a"}}}), false),
            (json!({"status": {"checkpoint": fixtures::checkpoint("first")}}), false),
        ] {
            assert_eq!(deployment_of(changes.clone()).1 != original, replaces, "{changes}");
        }
    }

    #[test]
    fn the_worker_can_read_its_manifest() {
        let changes = json!({"spec": {
            "source": {"start-from": {"file": "binlog.000012", "offset": 157}},
            "target-ts": 471_859_200_000_000_001_u64,
        }});
        let (deployment, _) = deployment_of(changes.clone());
        let text = deployment["spec"]["template"]["metadata"]["annotations"][MANIFEST_ANNOTATION].as_str().unwrap();
        let read = Manifest::parse(text).unwrap().feed;
        assert_eq!(read.metadata.namespace.as_deref(), Some("shop"));
        assert_eq!(read.spec, fixtures::feed(changes).spec.unwrap().written);
    }

    #[test]
    fn the_temporary_folder_is_a_volume_that_is_larger_than_the_spill_quota() {
        for (quota, size) in [(Value::Null, "1152Mi"), (json!(1000), "65Mi"), (json!("80Gi"), "92160Mi")] {
            let (deployment, _) = deployment_of(json!({"spec": {"source": {"spill-quota": quota}}}));
            let pod = &deployment["spec"]["template"]["spec"];
            let named = |list: &Value, name| list.as_array().unwrap().iter().find(|it| it["name"] == name).cloned();
            assert_eq!(named(&pod["volumes"], "spill").unwrap()["emptyDir"], json!({"sizeLimit": size}));
            let mount = named(&pod["containers"][0]["volumeMounts"], "spill").unwrap();
            assert_eq!(named(&pod["containers"][0]["env"], "TMPDIR").unwrap()["value"], mount["mountPath"]);
        }
    }

    #[test]
    fn pod_options_reach_the_pod() {
        let options = json!({
            "labels": {"team": "a"},
            "resources": {"limits": {"cpu": 2}},
            "nodeSelector": {"disk": "fast"},
            "tolerations": [{"operator": "Exists"}],
            "affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]}},
            "priorityClassName": "high",
        });
        let (deployment, _) = deployment_of(json!({"spec": {"pod": options}}));
        let template = &deployment["spec"]["template"];
        assert_eq!(template["metadata"]["labels"]["team"], "a");
        assert_eq!(template["spec"]["containers"][0]["resources"], json!({"limits": {"cpu": "2"}}));
        for field in ["nodeSelector", "tolerations", "affinity", "priorityClassName"] {
            assert_eq!(template["spec"][field], options[field], "{field}");
        }
    }

    #[test]
    fn an_object_that_someone_else_made_or_controls_is_not_the_feeds() {
        let feed = fixtures::feed(json!({}));
        for (changes, belongs) in [
            (json!({}), true),
            (json!({"ownerReferences": null}), true),
            (json!({"labels": null}), false),
            (json!({"labels": {FEED_LABEL: "other"}}), false),
            (json!({"ownerReferences": [{"kind": "Rollout", "name": "orders", "controller": true}]}), false),
        ] {
            let object = fixtures::typed(config_map(&feed)["metadata"].take(), changes.clone());
            assert_eq!(belongs_to(&object, &feed), belongs, "{changes}");
        }
    }
}
