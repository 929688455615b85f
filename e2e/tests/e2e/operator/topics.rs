//! What `kubectl apply` says of a Kafka source, and of the feeds that cannot have several workers.

use anyhow::Result;
use serde_json::{Value, json};

use super::admission::{all_are_accepted, all_are_refused};
use super::feed;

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
        config(json!({"options": {"client.rack": "a", "fetch.max.bytes": 1000, "session.timeout.ms": 9000}})),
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
