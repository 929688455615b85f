//! The manifest of the pod. Like a worker's, it meets the `restricted` Pod Security level.

use changefeed_crds::Changefeed;
use changefeed_crds::settings::{Settings, Volume};
use changefeed_crds::worker_pod::{MANIFEST_ANNOTATION, WORKER_GROUP};
pub use changefeed_crds::worker_pod::{PROGRAM, SECRETS_DIR};
use serde_json::{Value, json};

use crate::cluster::FEED_LABEL;

pub const CONTAINER: &str = "inspect";
pub const MANAGER: &str = "kubectl-changefeed";

const FEEDS_DIR: &str = "/etc/changefeed/feed";

/// Ends a pod that an injected sidecar would keep running for ever.
const LIFETIME_SECONDS: u32 = 24 * 60 * 60;

/// Where the pod has its feed, which is number 0, or one of the others.
pub fn manifest_path(number: usize) -> String {
    format!("{FEEDS_DIR}/{}", file_name(number))
}

fn file_name(number: usize) -> String {
    format!("changefeed{}.yaml", suffix(number))
}

fn suffix(number: usize) -> String {
    if number == 0 { String::new() } else { format!("-{number}") }
}

/// Of the `others`, the pod has only the files and the Secrets.
/// `model` is a [`super::model::Model`]'s. `node` is the worker's, whose volume may attach to only one.
pub fn manifest(
    name: &str,
    (feed, settings): (&Changefeed, &Settings),
    others: &[(&Changefeed, Settings)],
    model: &Value,
    node: Option<&str>,
) -> Value {
    let (options, container) = (json!(feed.spec.pod.clone().unwrap_or_default()), &model["containers"][0]);
    let choose =
        |key: &str, fallback: &Value| if options[key].is_null() { fallback.clone() } else { options[key].clone() };

    // Network policies must take it for a worker. The operator goes by the manager, and does not.
    let mut labels = choose("labels", &json!({}));
    labels["app.kubernetes.io/name"] = json!("changefeed");
    labels["app.kubernetes.io/component"] = json!("worker");
    labels["app.kubernetes.io/managed-by"] = json!(MANAGER);
    labels[FEED_LABEL] = json!(settings.name);
    let mut annotations = choose("annotations", &json!({}));
    let (mut files, mut secrets) = (Vec::new(), Vec::new());
    let others = others.iter().map(|(feed, settings)| (*feed, settings));
    for (number, (feed, settings)) in [(feed, settings)].into_iter().chain(others).enumerate() {
        let annotation = format!("{MANIFEST_ANNOTATION}{}", suffix(number));
        let field = json!({"fieldPath": format!("metadata.annotations['{annotation}']")});
        files.push(json!({"path": file_name(number), "fieldRef": field}));
        annotations[annotation] = json!(json!(feed).to_string());
        let new: Vec<_> = settings.secrets().into_iter().filter(|secret| !secrets.contains(secret)).collect();
        secrets.extend(new);
    }

    let mut volumes = vec![
        (FEEDS_DIR.to_owned(), json!({"downwardAPI": {"items": files}})),
        ("/tmp".to_owned(), json!({"emptyDir": {}})),
    ];
    for secret in secrets {
        volumes.push((format!("{SECRETS_DIR}/{secret}"), json!({"secret": {"secretName": secret, "optional": true}})));
    }
    let mut security = json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
    let mut affinity = choose("affinity", &model["affinity"]);
    if let Some(Volume { name, path }) = &settings.volume {
        volumes.push((path.clone(), json!({"persistentVolumeClaim": {"claimName": name}})));
        (security["fsGroup"], security["fsGroupChangePolicy"]) = (json!(WORKER_GROUP), json!("OnRootMismatch"));
    }
    let mount = |(index, (path, mut volume)): (usize, (String, Value))| {
        volume["name"] = json!(format!("volume-{index}"));
        (json!({"name": volume["name"], "mountPath": path}), volume)
    };
    let (mut mounts, mut volumes): (Vec<_>, Vec<_>) = volumes.into_iter().enumerate().map(mount).unzip();
    if let Some(Volume { name, path }) = settings.source.volume().filter(|it| Some(*it) != settings.volume.as_ref()) {
        // The kubelet cannot set up one claim as two volumes, and the sink's is the last.
        if settings.volume.as_ref().is_none_or(|sinks| sinks.name != *name) {
            volumes
                .push(json!({"name": "source-claims", "persistentVolumeClaim": {"claimName": name, "readOnly": true}}));
        }
        mounts.push(json!({"name": volumes[volumes.len() - 1]["name"], "mountPath": path, "readOnly": true}));
    }
    if let Some(node) = node.filter(|_| settings.volume.is_some() || settings.source.volume().is_some()) {
        let terms = json!([{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}]);
        affinity =
            json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}});
    }

    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": settings.namespace, "labels": labels, "annotations": annotations},
        "spec": {
            "restartPolicy": "Never",
            "activeDeadlineSeconds": LIFETIME_SECONDS,
            "terminationGracePeriodSeconds": 1,
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "securityContext": security,
            "imagePullSecrets": model["imagePullSecrets"],
            "serviceAccountName": options["serviceAccountName"],
            "nodeSelector": choose("nodeSelector", &model["nodeSelector"]),
            "tolerations": choose("tolerations", &model["tolerations"]),
            "affinity": affinity,
            "volumes": volumes,
            "containers": [{
                "name": CONTAINER,
                "image": container["image"],
                "imagePullPolicy": container["imagePullPolicy"],
                "command": [PROGRAM, "idle"],
                "env": [{"name": "RUST_LOG", "value": "error"}],
                "resources": choose("resources", &container["resources"]),
                "terminationMessagePolicy": "FallbackToLogsOnError",
                "securityContext": {
                    "allowPrivilegeEscalation": false,
                    "readOnlyRootFilesystem": true,
                    "capabilities": {"drop": ["ALL"]},
                },
                "volumeMounts": mounts,
            }],
        },
    })
}

#[cfg(test)]
mod tests {
    use changefeed_crds::manifest::parse_feed;

    use super::*;
    use crate::cluster::{items, text};
    use crate::fixtures::feed;

    #[test]
    fn the_pod_follows_the_present_spec_and_shares_the_workers_volume() {
        let handle = json!({
            "large-message-handle-option": "claim-check",
            "claim-check-storage-uri": "file:///mnt/claims",
            "claim-check-volume": "big-rows",
        });
        let feed = feed(json!({"spec": {
            "sink": {"protocol": "simple", "kafka-config": {"large-message-handle": handle}},
            "pod": {"labels": {"team": "shop"}, "nodeSelector": {"pool": "new"}},
        }}));
        let feed = parse_feed(&feed.object).unwrap();
        let model =
            json!({"nodeSelector": {"pool": "old"}, "tolerations": [{"key": "cdc"}], "containers": [{"image": "i"}]});
        let pod = manifest("p", (&feed, &Settings::resolve(&feed).unwrap()), &[], &model, Some("node-7"));

        let spec = &pod["spec"];
        assert_eq!([&spec["nodeSelector"], &spec["tolerations"]], [&json!({"pool": "new"}), &model["tolerations"]]);
        assert_eq!(pod["metadata"]["labels"]["team"], "shop");
        assert!(spec["affinity"].to_string().contains("node-7"));
        let paths: Vec<_> =
            items(&spec["containers"][0]["volumeMounts"]).iter().map(|it| text(&it["mountPath"])).collect();
        assert_eq!(paths, ["/etc/changefeed/feed", "/tmp", "/etc/changefeed/secrets/shop-cdc", "/mnt/claims"]);
    }

    #[test]
    fn the_pod_has_the_file_and_the_secrets_of_each_feed_that_is_compared() {
        let [east, west] = ["east", "west"].map(|name| {
            let sink = json!({"uri": "mysql://new", "secret": "target", "protocol": null});
            parse_feed(&feed(json!({"spec": {"source": {"secret": name}, "sink": sink}})).object).unwrap()
        });
        let others = [(&west, Settings::resolve(&west).unwrap())];
        let pod = manifest("p", (&east, &Settings::resolve(&east).unwrap()), &others, &json!({}), None);

        let volumes = items(&pod["spec"]["volumes"]);
        let secrets: Vec<_> = volumes.iter().filter_map(|volume| volume["secret"]["secretName"].as_str()).collect();
        assert_eq!(secrets, ["east", "target", "west"]);
        for (number, feed) in [&east, &west].into_iter().enumerate() {
            let file = &volumes[0]["downwardAPI"]["items"][number];
            let annotation = text(&file["fieldRef"]["fieldPath"]).split('\'').nth(1).unwrap();
            assert_eq!(pod["metadata"]["annotations"][annotation], json!(feed).to_string());
            assert!(manifest_path(number).ends_with(text(&file["path"])));
        }
    }

    #[test]
    fn the_pod_reads_the_claims_of_a_kafka_source() {
        let handle = json!({"claim-check-storage-uri": "file:///mnt/in", "claim-check-volume": "big-rows"});
        let source = json!({"uri": "kafka://a/t?protocol=simple", "kafka-config": {"large-message-handle": handle}});
        let feed = parse_feed(&feed(json!({"spec": {"source": source}})).object).unwrap();
        let pod = manifest("p", (&feed, &Settings::resolve(&feed).unwrap()), &[], &json!({}), None);
        let mount = items(&pod["spec"]["containers"][0]["volumeMounts"]).last().unwrap();
        assert_eq!(*mount, json!({"name": "source-claims", "mountPath": "/mnt/in", "readOnly": true}));
    }

    #[test]
    fn the_pod_reaches_a_storage_sink_as_its_worker_does() {
        for (sink, path) in [
            (json!({"uri": "file:///mnt/lake/orders?protocol=csv", "volume": "lake"}), "/mnt/lake"),
            (json!({"uri": "s3://lake/orders?protocol=csv", "secret": "s3"}), "/etc/changefeed/secrets/s3"),
        ] {
            let feed = parse_feed(&feed(json!({"spec": {"sink": sink}})).object).unwrap();
            let pod = manifest("p", (&feed, &Settings::resolve(&feed).unwrap()), &[], &json!({}), None);
            assert_eq!(items(&pod["spec"]["containers"][0]["volumeMounts"]).last().unwrap()["mountPath"], path);
        }
    }
}
