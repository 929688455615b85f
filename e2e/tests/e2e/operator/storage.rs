//! A storage sink: what `kubectl apply` says about its keys, and the pods that it gets.

use anyhow::Result;
use serde_json::{Value, json};

use super::admission::{all_are_accepted, all_are_refused};
use super::{DEPLOYMENT, FEED, Installation, feed};

/// `keys` are more of `spec.sink`.
fn sink(uri: &str, mut keys: Value) -> (&'static str, Value) {
    keys["uri"] = json!(uri);
    if keys.get("protocol").is_none() {
        keys["protocol"] = json!("csv");
    }
    ("sink", keys)
}

fn uri(uri: &str) -> Value {
    feed(&[sink(uri, json!({}))])
}

fn keys(keys: Value) -> Value {
    feed(&[sink("s3://b/p", keys)])
}

fn options(options: Value) -> Value {
    keys(json!({"cloud-storage-config": options}))
}

fn csv(csv: Value) -> Value {
    keys(json!({"csv": csv}))
}

#[tokio::test]
async fn what_the_operator_takes_is_accepted() -> Result<()> {
    let feeds = [
        uri("s3://b"),
        uri("s3://b.c/a/.b/é/?endpoint=http%3A%2F%2Fminio%3A9000&region=r&force_path_style=T&worker-count=512"),
        uri("gs://b/p?flush-interval=100ms&file-size=1024&spool-disk-quota=1Gi&use-table-id-as-path=false&"),
        uri("azure://c/p?account-name=a&endpoint=https://a.example/x&flush_interval=9m60s&file-size=512Mi"),
        uri("gcs://b/secret-tokens?protocol=Canal-JSON&enable-tidb-extension=true&max-message-bytes=1"),
        feed(&[sink("file:///mnt/lake/a.b/?flush-interval=1s", json!({"volume": "lake"}))]),
        keys(
            json!({"terminator": "\r\n", "date-separator": "none", "file-index-digit": 6, "delivery": "at-least-once"}),
        ),
        keys(json!({"protocol": "canal-json", "kafka-config": {"codec-config": {"enable-tidb-extension": true}}})),
        keys(json!({"dispatchers": [{"matcher": ["a.*"], "target-schema": "b", "topic": "", "columns": []}]})),
        options(json!({"flush-interval": "10m", "file-size": 536_870_912, "spool-disk-quota": "1.5Gi"})),
        options(json!({"file-expiration-days": 1, "file-cleanup-cron-spec": "5/30 1,03 4-6/2 ? Jan-mar SUN"})),
        options(json!({"file-expiration-days": 0, "file-cleanup-cron-spec": "@daily", "flush-concurrency": 2})),
        csv(json!({"delimiter": "\t", "quote": ""})),
        csv(json!({"delimiter": "|+|", "quote": "'", "null": ""})),
        csv(json!({"delimiter": "€", "null": "NULL", "binary-encoding-method": "hex"})),
    ];
    all_are_accepted(&feeds).await
}

#[tokio::test]
async fn what_the_operator_would_refuse_is_refused_at_apply() -> Result<()> {
    let folder = |uri| feed(&[sink(uri, json!({"volume": "lake"}))]);
    let kafka = |path, value| feed(&[(path, value)]);
    let cases = [
        (uri("noop://"), "must be kafka://host:port/topic, mysql://host:port, tidb://host:port, s3://bucket/prefix"),
        (uri("s3:///p"), "must name a bucket and a prefix"),
        (uri("s3://b/a/../c"), "must name a bucket and a prefix"),
        (uri("s3://b/a//c"), "must name a bucket and a prefix"),
        (uri("s3://me:hunter2@b"), "the Secret that sink.secret names"),
        (uri("s3://b?access-key=hunter2"), "the Secret that sink.secret names"),
        (uri("azblob://c?sas-token=hunter2"), "the Secret that sink.secret names"),
        (uri("s3://b?flush-intervall=5s"), "s3:// does not take; it takes: endpoint, region"),
        (uri("s3://b?region=r&partition-num=3"), "s3:// does not take"),
        (uri("gs://b?region=r"), "gcs:// does not take"),
        (uri("s3://b?sse=aws:kms"), "default encryption"),
        (uri("s3://b?endpoint=minio:9000"), "endpoint must be http://host:port"),
        (uri("s3://b?force-path-style=yes"), "must be true or false"),
        (uri("s3://b?flush-interval=5"), "flush-interval must be a duration from 100ms to 10m"),
        (uri("s3://b?flush-interval=99ms"), "flush-interval must be a duration"),
        (uri("s3://b?file-size=1Gi"), "file-size must be a size from 1Ki to 512Mi"),
        (uri("s3://b?spool-disk-quota=0"), "spool-disk-quota must be a size"),
        (uri("s3://b?worker-count=513"), "at most 512"),
        (uri("s3://b?spool-base-dir=/data"), "works only outside Kubernetes"),
        (uri("s3://b?use-table-id-as-path=1"), "which MySQL does not have"),
        (uri("s3://b?protocol=debezium"), "must be csv or canal-json"),
        (uri("file:///mnt/lake"), "would otherwise vanish with the pod"),
        (folder("file:///mnt/../usr/local/bin"), "a folder under /mnt/"),
        (folder("s3://b"), "a folder under /mnt/"),
        (keys(json!({"protocol": null})), "must be csv or canal-json"),
        (keys(json!({"delivery": "exactly-once"})), "must be at-least-once"),
        (keys(json!({"checkpoint-topic": "t"})), "keeps its checkpoint beside its files"),
        (keys(json!({"dead-letter-topic": "t"})), "works only with Kafka"),
        (keys(json!({"outboxes": [{"matcher": ["a.b"]}]})), "works only with Kafka"),
        (keys(json!({"kafka-config": {"partition-num": 3}})), "apart from codec-config"),
        (keys(json!({"kafka-config": {"large-message-handle": {}}})), "no row is too large"),
        (keys(json!({"dispatchers": [{"matcher": ["a.b"], "partition": "ts"}]})), "has only matcher, target-schema"),
        (keys(json!({"terminator": r"\n"})), "in YAML, write it in double quotes"),
        (keys(json!({"file-index-digit": 21})), "less than or equal to 20"),
        (keys(json!({"date-separator": "hour"})), "supported values"),
        (keys(json!({"date-separator": "year", "cloud-storage-config": {"file-expiration-days": 1}})), "separator day"),
        (options(json!({"flush-interval": "1h"})), "must be a duration from 100ms to 10m"),
        (options(json!({"file-size": "64MB"})), "must be a size from 1Ki to 512Mi"),
        (options(json!({"spool-base-dir": "/data"})), "works only outside Kubernetes"),
        (options(json!({"use-table-id-as-path": true})), "which MySQL does not have"),
        (options(json!({"file-cleanup-cron-spec": "0 2 * * *"})), "must be six fields"),
        (options(json!({"file-cleanup-cron-spec": "0 0 24 * * *"})), "must be six fields"),
        (csv(json!({"delimiter": r"\t"})), "write a tab as"),
        (csv(json!({"delimiter": ""})), "must be 1 to 3 bytes"),
        (csv(json!({"delimiter": "§§"})), "must be 1 to 3 bytes"),
        (csv(json!({"delimiter": "\""})), "must not hold the quote"),
        (csv(json!({"quote": "«"})), "one ASCII character"),
        (csv(json!({"quote": "", "null": "NULL"})), "must be an escape"),
        (csv(json!({"null": "0"})), "must not be a number"),
        (csv(json!({"null": "a,b"})), "must not be a number"),
        (kafka("sink.csv", json!({})), "works only with a storage sink"),
        (kafka("sink.uri", json!("kafka://k/t?file-size=1Mi")), "works only with a storage sink"),
    ];
    all_are_refused(&cases).await
}

#[tokio::test]
async fn a_null_text_that_lacks_its_quotes_does_not_become_the_default() -> Result<()> {
    let namespace = Installation::shared().await?.namespace().await?;
    // A client-side apply drops nulls before it sends anything.
    let feed = csv(json!({"null": null})).to_string();
    namespace.run_with_input(&["apply", "--server-side", "-f", "-"], &feed).await?;
    namespace.wait_for(FEED, "to refuse it", |feed| feed["status"].to_string().contains("NULL need quotes")).await?;
    Ok(())
}

#[tokio::test]
async fn the_worker_and_the_clean_up_get_the_volume_in_restricted_pods() -> Result<()> {
    let namespace = Installation::shared().await?.namespace().await?;
    let folder = sink("file:///mnt/lake/shop", json!({"volume": "lake"}));
    namespace.apply_feed(&[folder, ("deletion-policy", json!("delete"))]).await?;
    namespace.wait_for_reason("WorkerPending").await?;
    let worker = namespace.get(&[DEPLOYMENT]).await?;
    let uid = namespace.get(&[FEED]).await?["metadata"]["uid"].take();
    namespace.run(&["delete", FEED, "--wait=false"]).await?;
    let job = format!("job/changefeed-cleanup-{}", uid.as_str().unwrap_or_default());

    for mut owner in [worker, namespace.wait_for(&job, "to exist", |_| true).await?] {
        let mut pod = owner["spec"]["template"].take();
        (pod["apiVersion"], pod["kind"], pod["metadata"]["name"]) = (json!("v1"), json!("Pod"), json!("pod"));
        namespace.run_with_input(&["create", "--dry-run=server", "-f", "-"], &pod.to_string()).await?;
        assert_eq!(pod["spec"]["securityContext"]["fsGroup"], 65532);
        let text = pod["spec"].to_string();
        assert!(text.contains(r#""claimName":"lake""#) && text.contains(r#""mountPath":"/mnt/lake""#), "{text}");
    }
    let deleting = "deleting the checkpoint under file:///mnt/lake/shop";
    namespace.wait_for(FEED, "to name its checkpoint", |feed| feed["status"].to_string().contains(deleting)).await?;
    Ok(())
}
