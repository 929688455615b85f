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
    assert_eq!(read.metadata.uid, Some(fixtures::feed(json!({})).uid));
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

/// A new digest would replace every worker when the operator is upgraded.
#[test]
fn a_feed_with_one_secret_has_only_these_volumes() {
    let (deployment, _) = deployment_of(json!({}));
    let pod = &deployment["spec"]["template"]["spec"];
    assert_eq!(
        pod["volumes"].as_array().unwrap()[1..],
        [
            json!({"name": "source-secret", "secret": {"secretName": "cdc", "optional": true}}),
            json!({"name": "spill", "emptyDir": {"sizeLimit": "1152Mi"}}),
        ]
    );
    assert_eq!(
        pod["containers"][0]["volumeMounts"].as_array().unwrap()[1..],
        [
            json!({"name": "source-secret", "mountPath": "/etc/changefeed/secrets/cdc", "readOnly": true}),
            json!({"name": "spill", "mountPath": "/var/spill"}),
        ]
    );
    assert_eq!(pod["securityContext"], json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}}));
}

fn claim_check(mut keys: Value) -> Value {
    keys["large-message-handle-option"] = json!("claim-check");
    json!({"kafka-config": {"large-message-handle": keys}})
}

/// Each volume of this `kind`, by where it is mounted.
fn mounted(pod: &Value, kind: &str) -> Value {
    let mounts = pod["containers"][0]["volumeMounts"].as_array().unwrap();
    Value::from_iter(mounts.iter().filter_map(|mount| {
        let volume = pod["volumes"].as_array()?.iter().find(|volume| volume["name"] == mount["name"])?;
        Some((mount["mountPath"].as_str()?, volume.get(kind)?.clone()))
    }))
}

#[test]
fn each_secret_in_use_is_mounted_once() {
    let registry = |protocol, secret| json!({"protocol": protocol, "schema-registry": "http://registry", "schema-registry-secret": secret});
    let mask = |table| json!({"matcher": [table], "columns": ["email"], "hash": {"secret": "pepper"}});
    for (sink, secrets) in [
        (registry("avro", "registry.login"), &["cdc", "registry.login"][..]),
        (registry("avro", "cdc"), &["cdc"]),
        (json!({"masks": [mask("shop.a"), mask("shop.b")]}), &["cdc", "pepper"]),
        (registry("simple", "unused"), &["cdc"]),
        (claim_check(json!({"claim-check-storage-uri": "s3://b", "claim-check-secret": "s3"})), &["cdc", "s3"]),
    ] {
        let (deployment, _) = deployment_of(json!({"spec": {"sink": sink}}));
        let pod = &deployment["spec"]["template"]["spec"];
        let expected = |name| (format!("{SECRETS_DIR}/{name}"), json!({"secretName": name, "optional": true}));
        assert_eq!(mounted(pod, "secret"), Value::from_iter(secrets.iter().map(expected)));
        assert_eq!(pod["volumes"].as_array().unwrap().len(), secrets.len() + 2);
    }
}

#[test]
fn the_worker_has_the_credentials_of_both_ends_and_the_clean_up_only_the_sinks() {
    let feed = fixtures::feed(json!({"spec": {
        "source": {"credentials": {"ca": {"secret": "mysql-ca"}}},
        "sink": {"secret": "kafka-user", "credentials": {"ca": {"secret": "kafka-ca"}}},
    }}));
    let (spec, config) = (feed.spec.as_ref().unwrap(), fixtures::config());
    let secrets = |object: Value| {
        let volumes = mounted(&object["spec"]["template"]["spec"], "secret");
        Value::from_iter(volumes.as_object().unwrap().values().map(|volume| volume["secretName"].clone()))
    };
    assert_eq!(secrets(deployment(&feed, spec, &config).0), json!(["cdc", "kafka-ca", "kafka-user", "mysql-ca"]));
    assert_eq!(secrets(cleanup_job(&feed, spec, &config)), json!(["kafka-ca", "kafka-user"]));
}

#[test]
fn a_folder_for_claims_is_a_volume_that_the_worker_can_write() {
    let mut keys = json!({"claim-check-storage-uri": "file:///mnt/shop/claims/"});
    let without = fixtures::feed(json!({"spec": {"sink": claim_check(keys.clone())}}));
    assert!(without.spec.unwrap_err().contains("claim-check-volume is required with a file:// store"));

    keys["claim-check-volume"] = json!("big-rows");
    let (deployment, _) = deployment_of(json!({"spec": {"sink": claim_check(keys)}}));
    let pod = &deployment["spec"]["template"]["spec"];
    assert_eq!(mounted(pod, "persistentVolumeClaim"), json!({"/mnt/shop/claims": {"claimName": "big-rows"}}));
    assert_eq!(pod["securityContext"]["fsGroup"], WORKER_GROUP);
}

#[test]
fn a_storage_feed_has_room_for_its_spool_and_its_clean_up_reaches_the_store() {
    let config = Config { allowed_service_accounts: vec!["lake-writer".to_owned()], ..fixtures::config() };
    let pods = |sink: Value| {
        let changes = json!({"spec": {"sink": sink, "pod": {"serviceAccountName": "lake-writer"}}});
        let feed = Feed::read(&fixtures::object(changes), &config);
        let spec = feed.spec.as_ref().map_err(String::clone)?;
        let objects = [deployment(&feed, spec, &config).0, cleanup_job(&feed, spec, &config)];
        Ok::<_, String>(objects.map(|mut object| object["spec"]["template"]["spec"].take()))
    };

    let [worker, cleanup] = pods(json!({"uri": "s3://b?protocol=csv&spool-disk-quota=7Gi", "secret": "s3"})).unwrap();
    assert_eq!(mounted(&worker, "emptyDir"), json!({SPILL_DIR: {"sizeLimit": "9216Mi"}}));
    let secret = json!({"secretName": "s3", "optional": true});
    assert_eq!(mounted(&worker, "secret")[format!("{SECRETS_DIR}/s3")], secret);
    assert_eq!(mounted(&cleanup, "secret"), json!({format!("{SECRETS_DIR}/s3"): secret}));
    assert_eq!([&worker["serviceAccountName"], &cleanup["serviceAccountName"]], ["lake-writer"; 2]);

    for pod in pods(json!({"uri": "file:///mnt/lake/shop?protocol=csv", "volume": "lake"})).unwrap() {
        assert_eq!(mounted(&pod, "persistentVolumeClaim"), json!({"/mnt/lake": {"claimName": "lake"}}));
        assert_eq!(pod["securityContext"]["fsGroup"], WORKER_GROUP);
    }
    let refusal = pods(json!({"uri": "file:///mnt/lake?protocol=csv"})).unwrap_err();
    assert!(refusal.starts_with("spec.sink.volume is required"), "{refusal}");
}

#[test]
fn each_worker_has_its_number_and_all_prefer_nodes_of_their_own() {
    let feed = fixtures::feed(json!({"spec": {"workers": 3}}));
    let (first, _) = deployment(&feed, feed.spec.as_ref().unwrap(), &fixtures::config());
    assert_eq!(first["spec"]["selector"], deployment_of(json!({})).0["spec"]["selector"]);
    for (index, name, last) in
        [(0, "changefeed-orders", "--stay-when-finished"), (2, "changefeed2-orders", "--worker=2")]
    {
        let deployment = deployment_of_worker(&first, &feed, index);
        let (template, pod) = (&deployment["spec"]["template"], &deployment["spec"]["template"]["spec"]);
        assert_eq!(deployment["metadata"]["name"], name);
        assert_eq!(worker_index(&fixtures::typed(template["metadata"].clone(), json!({}))), index);
        assert_eq!(pod["containers"][0]["args"].as_array().unwrap().last().unwrap(), last);
        assert_eq!(pod["topologySpreadConstraints"][0]["whenUnsatisfiable"], "ScheduleAnyway");
    }
}

#[test]
fn a_kafka_source_mounts_only_what_it_names_and_cannot_write_its_claims() {
    let pod = |keys: Value, sink: Value| {
        let config = json!({"large-message-handle": keys});
        let source = json!({"uri": "kafka://tidb/changes?protocol=simple", "secret": null, "kafka-config": config});
        deployment_of(json!({"spec": {"source": source, "sink": sink}})).0["spec"]["template"]["spec"].take()
    };
    assert_eq!(mounted(&pod(json!({}), json!({})), "secret"), json!({}));
    let claims = |path: &str| json!({"claim-check-storage-uri": format!("file://{path}"), "claim-check-volume": "big"});
    let reading = pod(claims("/mnt/in"), json!({}));
    assert_eq!(mounted(&reading, "persistentVolumeClaim"), json!({"/mnt/in": {"claimName": "big", "readOnly": true}}));

    let both = pod(claims("/mnt/in"), claim_check(claims("/mnt/out")));
    assert_eq!(mounted(&both, "persistentVolumeClaim").as_object().unwrap().len(), 2);
    assert_eq!(both["volumes"].to_string().matches("claimName").count(), 1);
}
