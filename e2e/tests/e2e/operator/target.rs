//! A MySQL sink: what `kubectl apply` says about its keys, and the Secrets that its pods get.

use anyhow::Result;
use serde_json::{Value, json};

use super::admission::{all_are_accepted, all_are_refused};
use super::stand_in::StandIn;
use super::{DEPLOYMENT, FEED, Installation, feed};

/// `keys` are more of `spec.sink`.
fn sink(uri: &str, mut keys: Value) -> (&'static str, Value) {
    keys["uri"] = json!(uri);
    if keys.get("secret").is_none() {
        keys["secret"] = json!("target");
    }
    ("sink", keys)
}

fn uri(uri: &str) -> Value {
    feed(&[sink(uri, json!({}))])
}

fn keys(keys: Value) -> Value {
    feed(&[sink("mysql+ssl://new", keys)])
}

#[tokio::test]
async fn what_the_operator_takes_is_accepted() -> Result<()> {
    all_are_accepted(&[
        uri("mysql://new"),
        uri("tidb+ssl://[::1]:4001/?"),
        uri("mysql://new:3306/?worker-count=1024&max-txn-row=2048&timeout=1ms&read-timeout=59m60s&safe-mode=T&"),
        uri("tidb://new?congestion-control=0&batch-dml-enable=false&multi-stmt-enable=f&transaction-atomicity=none"),
        uri("mysql://new?time-zone=UTC&tidb-txn-mode=pessimistic&cache-prep-stmts=true&enable-ddl-ts=true"),
        feed(&[sink("mysql://new?transaction-atomicity=table", json!({"delivery": "exactly-once"}))]),
        keys(json!({"delivery": "exactly-once", "transaction-atomicity": "table", "checkpoint-database": "cdc-1"})),
        keys(json!({"tls": {"mode": "verify-ca", "server-name": "a.b"}, "credentials": {"ca": {"secret": "ca"}}})),
        keys(json!({"mysql-config": {"worker-count": 1, "timeout": "1.5s", "write-timeout": "2m"}, "safe-mode": true})),
        keys(json!({
            "dispatchers": [{"matcher": ["a.*"], "target-table": "b", "topic": ""}],
            "column-selectors": [{"matcher": ["a.*"], "columns": ["*", "!c"]}],
            "masks": [{"matcher": ["a.*"], "columns": ["d"], "constant": "x"}],
        })),
    ])
    .await
}

#[tokio::test]
async fn what_the_operator_would_refuse_is_refused_at_apply() -> Result<()> {
    let kafka = |path, value| feed(&[(path, value)]);
    all_are_refused(&[
        (uri("mysql://root:hunter2@new"), "the Secret that sink.secret names"),
        (uri("mysql://new?password=hunter2"), "the Secret that sink.secret names"),
        (uri("mysql://new/shop"), "without a database"),
        (uri("tidb://a,b"), "must be mysql://host:port or tidb://host:port"),
        (uri("mysql://new?workers=2"), "it takes: worker-count, congestion-control"),
        (uri("mysql://new?protocol=debezium"), "a MySQL sink does not take"),
        (uri("mysql://new?ssl-ca=/ca.pem"), "put ca.crt, tls.crt and tls.key in the Secret"),
        (uri("mysql://new?worker-count=1025"), "at most 1024"),
        (uri("mysql://new?max-txn-row="), "at most 2048"),
        (uri("mysql://new?timeout=1s&read-timeout=2h"), "read-timeout must be a duration from 1ms to 1h"),
        (uri("mysql://new?safe-mode=yes"), "true or false"),
        (uri("mysql://new?transaction-atomicity=table"), "together with delivery exactly-once"),
        (keys(json!({"transaction-atomicity": "table"})), "together with delivery exactly-once"),
        (keys(json!({"secret": null})), "is required with a MySQL sink"),
        (keys(json!({"protocol": "csv"})), "writes rows and no messages"),
        (keys(json!({"max-message-bytes": 1})), "max_allowed_packet"),
        (keys(json!({"checkpoint-topic": "t"})), "sink.checkpoint-database"),
        (keys(json!({"kafka-config": {}})), "a MySQL sink takes only"),
        (keys(json!({"volume": "v"})), "a MySQL sink takes only"),
        (keys(json!({"dispatchers": [{"matcher": ["a.b"], "topic": "t"}]})), "has only matcher, target-schema"),
        (keys(json!({"checkpoint-database": "Meta"})), "lower-case letters"),
        (keys(json!({"checkpoint-database": "sys"})), "the server's own databases"),
        (keys(json!({"tls": {"mode": "disabled"}})), "asks for TLS"),
        (keys(json!({"tls": {"mode": "required"}, "credentials": {"ca": {}}})), "only with tls.mode verify-ca"),
        (keys(json!({"mysql-config": {"timeout": "10"}})), "must be a duration"),
        (keys(json!({"mysql-config": {"max-txn-row": 0}})), "greater than or equal to 1"),
        (kafka("sink.tls", json!({})), "works only with a MySQL sink"),
        (kafka("sink.safe-mode", json!(true)), "works only with a MySQL sink"),
        (kafka("sink.transaction-atomicity", json!("table")), "must be none"),
    ])
    .await
}

#[tokio::test]
async fn the_checkpoint_database_stays_and_the_clean_up_gets_the_targets_secret() -> Result<()> {
    let namespace = Installation::shared().await?.namespace().await?;
    let spec = |keys| [sink("mysql://127.0.0.1:1", keys), ("deletion-policy", json!("delete"))];
    namespace.apply_feed(&spec(json!({}))).await?;
    namespace.wait_for_reason("WorkerPending").await?;
    let _worker = StandIn::start(&namespace).await?;
    namespace.wait_for_reason("Streaming").await?;
    assert!(namespace.get(&[DEPLOYMENT]).await?["spec"].to_string().contains(r#""secretName":"target""#));

    let error = namespace.apply_feed(&spec(json!({"checkpoint-database": "elsewhere"}))).await.unwrap_err();
    assert!(format!("{error:#}").contains("position is in the present database"), "{error:#}");
    namespace.apply_feed(&spec(json!({"checkpoint-database": "changefeed_meta"}))).await?;

    let uid = namespace.get(&[FEED]).await?["metadata"]["uid"].take();
    namespace.run(&["delete", FEED, "--wait=false"]).await?;
    namespace.run(&["delete", "pods", "--all", "--force"]).await?;
    let job = format!("job/changefeed-cleanup-{}", uid.as_str().unwrap_or_default());
    let job = namespace.wait_for(&job, "to exist", |_| true).await?["spec"].to_string();
    assert!(job.contains(r#""secretName":"target""#) && !job.contains(r#""secretName":"cdc""#), "{job}");
    Ok(())
}
