//! A feed with several workers, and what `kubectl apply` says of them and of a Kafka source.

use anyhow::{Result, ensure};
use changefeed_e2e::{PATIENCE, eventually};
use serde_json::{Value, json};

use super::admission::{all_are_accepted, all_are_refused};
use super::stand_in::StandIn;
use super::{FEED, Installation, Namespace, feed, message_of_true};

const DEPLOYMENTS: [&str; 3] = ["changefeed-orders", "changefeed1-orders", "changefeed2-orders"];

/// Waits until the feed's Deployments are these many, each with this many replicas.
async fn wait_for_deployments(namespace: &Namespace, count: usize, replicas: u32) -> Result<()> {
    let expected = Value::from_iter(DEPLOYMENTS[..count].iter().map(|name| (*name, replicas)));
    eventually(&format!("the Deployments {expected}"), PATIENCE, async || {
        let all = namespace.list(&["deployments"]).await?;
        let found =
            all.iter().map(|it| (it["metadata"]["name"].as_str().unwrap_or(""), it["spec"]["replicas"].clone()));
        let found = Value::from_iter(found);
        ensure!(found == expected, "{found}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn kubectl_scale_stops_all_workers_first_and_status_sums_them_up() -> Result<()> {
    let namespace = Installation::shared().await?.namespace().await?;
    let scale = async |count: u32| namespace.run(&["scale", FEED, &format!("--replicas={count}")]).await;
    namespace.apply_feed(&[]).await?;
    let single = StandIn::start(&namespace).await?;
    namespace.wait_for_reason("Streaming").await?;
    let refusal = scale(0).await.unwrap_err().to_string();
    assert!(refusal.contains("spec.workers"), "{refusal}");

    scale(3).await?;
    let status = namespace.wait_for_reason("Rescaling").await?;
    assert!(message_of_true(&status, "Reconciling").contains("waiting for worker 0 to stop"), "{status}");
    wait_for_deployments(&namespace, 1, 0).await?;
    namespace.run(&["delete", &single.pod]).await?;
    wait_for_deployments(&namespace, 3, 1).await?;

    let mut workers = Vec::new();
    for name in DEPLOYMENTS {
        workers.push(StandIn::start_of(&namespace, &format!("deployment/{name}")).await?);
    }
    namespace.wait_for_reason("Streaming").await?;
    let stored = namespace.get(&[FEED, "--subresource=scale"]).await?;
    assert_eq!([&stored["spec"]["replicas"], &stored["status"]["replicas"]], [3, 3]);
    workers[2].change_report(|report| {
        (report["state"], report["reason"]) = (json!("Blocked"), json!("ErrMessageTooLarge"));
        (report["ready"], report["message"]) = (json!(false), json!("too big"));
        report["position"]["time"] = json!("2026-01-01T00:00:00Z");
        report["share"] = json!({"worker": 2, "workers": 3, "description": "7 tables"});
    });
    let status = namespace.wait_for_reason("ErrMessageTooLarge").await?;
    assert!(message_of_true(&status, "Stalled").starts_with("ErrMessageTooLarge: worker 2: too big"), "{status}");
    assert_eq!([&status["checkpoint"]["time"], &status["workers"][2]["share"]], ["2026-01-01T00:00:00Z", "7 tables"]);
    assert_eq!([0, 1, 2].map(|index| &status["workers"][index]["state"]), ["Running", "Running", "Blocked"]);

    scale(2).await?;
    wait_for_deployments(&namespace, 3, 0).await?;
    namespace.run(&["delete", &workers[0].pod, &workers[1].pod]).await?;
    namespace.wait_for_reason("Rescaling").await?;
    wait_for_deployments(&namespace, 3, 0).await?;
    namespace.run(&["delete", &workers[2].pod]).await?;
    wait_for_deployments(&namespace, 2, 1).await?;
    assert_eq!(namespace.wait_for_reason("WorkerPending").await?["checkpoint"]["id"], "first");

    namespace.patch(FEED, &json!({"spec": {"suspend": true}})).await?;
    wait_for_deployments(&namespace, 2, 0).await
}

fn from_kafka(mut keys: Value, others: &[(&str, Value)]) -> Value {
    if keys["uri"].is_null() {
        keys["uri"] = json!("kafka://a,b/changes?protocol=debezium");
    }
    feed(&[&[("source", keys)], others].concat())
}

#[tokio::test]
async fn the_api_server_and_the_operator_agree_on_topics_and_workers() -> Result<()> {
    let (two, none) = (("workers", json!(2)), json!({}));
    let config = |keys: Value| from_kafka(json!({"kafka-config": keys}), &[]);
    let claims = |keys: Value| config(json!({"large-message-handle": keys}));
    let pins = ("worker-pins", json!([{"matcher": ["shop.a"], "worker": 1}]));
    let oauth = "kafka+ssl://a/t?protocol=simple&sasl-mechanism=oauthbearer&sasl-oauth-token-url=https://idp/token";
    let rewind = ("requests", json!([{"token": "t", "rewind": {"to": {"offsets": [1, 2]}}}]));
    all_are_accepted(&[
        from_kafka(json!({"partitions": [3, 1], "start-from": {"offsets": [0, 9]}}), &[two.clone(), rewind]),
        from_kafka(json!({"start-from": "earliest", "header-filter": "a ~ 'b'", "sort-memory": "1Gi"}), &[]),
        from_kafka(json!({"synchronize-partitions": true, "idle-timeout": "1s", "mode": "follow"}), &[]),
        from_kafka(json!({"uri": oauth, "secret": "reader"}), &[]),
        from_kafka(json!({"uri": "kafka://a/t", "protocol": "avro", "schema-registry": "http://r"}), &[]),
        config(json!({"options": {"client.rack": "a", "fetch.max.bytes": 1000}})),
        claims(json!({"claim-check-storage-uri": "file:///mnt/claims", "claim-check-volume": "claims"})),
        feed(&[two.clone(), pins.clone(), ("sink.delivery", json!("exactly-once"))]),
    ])
    .await?;

    let database = |delivery| ("sink", json!({"uri": "mysql://new", "secret": "target", "delivery": delivery}));
    let files = ("sink", json!({"uri": "s3://lake/shop?protocol=csv"}));
    let metadata = ("sink.debezium", json!({"dialect": "connect", "provide-transaction-metadata": true}));
    let resnapshot = ("requests", json!([{"token": "t", "resnapshot": {"tables": ["*.*"]}}]));
    all_are_refused(&[
        (feed(&[("source", json!({"uri": "mysql://db"}))]), "is required with a MySQL source"),
        (feed(&[("source.protocol", json!("simple"))]), "works only with a Kafka source"),
        (from_kafka(json!({"uri": "kafka://a?protocol=simple"}), &[]), "must be kafka://host:port/topic"),
        (from_kafka(json!({"uri": "kafka://a/t?protocol=simple&sasl-password=hunter2"}), &[]), "source.secret"),
        (from_kafka(json!({"uri": "kafka://a/t"}), &[]), "is required with a Kafka source"),
        (from_kafka(json!({"uri": "kafka://a/t?protocol=avro"}), &[]), "spec.source.schema-registry"),
        (from_kafka(json!({"mode": "snapshot"}), &[]), "must be follow"),
        (from_kafka(json!({"snapshot": {"parallelism": 1}}), &[]), "no rows to copy"),
        (from_kafka(json!({"start-from": {"offsets": [-1]}}), &[]), "spec.source.start-from.offsets"),
        (from_kafka(json!({"idle-timeout": "1s"}), &[]), "only with source.synchronize-partitions"),
        (from_kafka(json!({"sort-memory": 1000}), &[]), "at least 1Mi"),
        (config(json!({"sasl-mechanism": "plain"})), "name it in source.secret"),
        (config(json!({"options": {"sasl.password": "hunter2"}})), "has a property that cannot be set"),
        (claims(json!({"claim-check-storage-uri": "file:///mnt/claims"})), "holds the writer's claims"),
        (from_kafka(none.clone(), &[pins]), "dealt round-robin"),
        (from_kafka(none.clone(), &[resnapshot]), "to read the topic again, rewind"),
        (from_kafka(json!({"synchronize-partitions": true}), std::slice::from_ref(&two)), "cannot order all"),
        (from_kafka(none.clone(), &[two.clone(), database("at-least-once")]), "from Kafka into a database"),
        (from_kafka(none, &[two.clone(), files]), "from Kafka into storage"),
        (feed(&[two.clone(), database("exactly-once")]), "applies each source transaction whole"),
        (feed(&[two, metadata]), "provide-transaction-metadata"),
        (feed(&[("workers", json!(33))]), "spec.workers"),
    ])
    .await
}
