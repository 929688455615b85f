//! What `kubectl apply` takes and refuses, and what `kubectl explain` says.

use std::fs;

use anyhow::{Result, ensure};
use changefeed_crds::manifest::parse_feed;
use changefeed_crds::settings::Settings;
use changefeed_e2e::{PATIENCE, eventually, product};
use serde_json::{Value, json};

use super::{Installation, feed};

pub(super) type Changes = Vec<(&'static str, Value)>;

pub(crate) async fn dry_run(manifest: &str) -> Result<String> {
    let server = &Installation::shared().await?.server;
    server.run_with_input(&["apply", "--dry-run=server", "-o", "json", "-f", "-"], manifest).await
}

pub(super) async fn refusal(feed: Value) -> String {
    dry_run(&feed.to_string()).await.expect_err(&feed.to_string()).to_string()
}

fn operator_takes(feed: &Value) -> bool {
    parse_feed(feed).is_ok_and(|feed| Settings::resolve(&feed).is_ok_and(|settings| settings.check_for_pod().is_ok()))
}

/// One run of kubectl takes them all, and names each in its errors.
fn list(feeds: impl IntoIterator<Item = Value>) -> Value {
    let named = |(index, mut feed): (usize, Value)| {
        feed["metadata"]["name"] = json!(format!("feed-{index}"));
        feed
    };
    json!({"apiVersion": "v1", "kind": "List", "items": Value::from_iter(feeds.into_iter().enumerate().map(named))})
}

/// By both the API server and the operator.
pub(super) async fn all_are_accepted(feeds: &[Value]) -> Result<()> {
    feeds.iter().for_each(|feed| assert!(operator_takes(feed), "{feed}"));
    dry_run(&list(feeds.iter().cloned()).to_string()).await.map(drop)
}

/// By both. The API server says the words beside each, and no password.
pub(super) async fn all_are_refused(cases: &[(Value, &str)]) -> Result<()> {
    let (server, feeds) = (&Installation::shared().await?.server, list(cases.iter().map(|(feed, _)| feed.clone())));
    let errors = server.finish(&["apply", "--dry-run=server", "-f", "-"], &feeds.to_string()).await?.stderr;
    assert!(!errors.contains("hunter2") && !errors.contains("evaluating rule"), "{errors}");
    for (index, (feed, expected)) in cases.iter().enumerate() {
        let own = errors.split("Error from server").find(|error| error.contains(&format!("\"feed-{index}\"")));
        assert!(own.is_some_and(|error| error.contains(expected)), "{}: {own:?}", feed["spec"]["sink"]);
        assert!(!operator_takes(feed), "{feed}");
    }
    Ok(())
}

pub(super) fn set(path: &'static str, value: impl Into<Value>) -> Changes {
    vec![(path, value.into())]
}

pub(super) fn query(parameters: &str) -> Changes {
    set("sink.uri", format!("kafka://kafka/orders?{parameters}"))
}

#[tokio::test]
async fn every_example_is_accepted() -> Result<()> {
    let paths = fs::read_dir(product::checkout().join("crds/examples"))?.map(|entry| entry.unwrap().path());
    let examples: Vec<_> = paths.filter(|path| path.extension().is_some_and(|it| it == "yaml")).collect();
    assert!(!examples.is_empty());
    for path in examples {
        dry_run(&fs::read_to_string(path)?).await?;
    }
    Ok(())
}

#[tokio::test]
async fn valid_feeds_are_accepted() -> Result<()> {
    for changes in [
        set("source.uri", "mysql://[::1]:3307"),
        set("sink.uri", "kafka://a:1,[::1]:2/t.x_y/?max-message-bytes=1&required-acks=-1&max-retry=0"),
        [set("sink.protocol", Value::Null), query("protocol=Debezium&debezium-include-start-ts=true")].concat(),
        [set("sink.protocol", "avro"), set("sink.debezium.include-start-ts", true), query("protocol=debezium")]
            .concat(),
        set("sink.uri", "kafka://kafka/secret-tokens?kafka-client-id=password-service"),
        set("sink.uri", "kafka+ssl://kafka/orders"),
        [set("sink.secret", "kafka"), set("sink.kafka-config.sasl-mechanism", "SCRAM-sha-512")].concat(),
        [set("sink.secret", "kafka"), query("sasl-mechanism=oauthbearer&sasl-oauth-token-url=https://id/token")]
            .concat(),
        set("sink.checkpoint-topic", "order"),
        set("sink.kafka-config", json!({"dial-timeout": "1m0.5s", "required-acks": -1, "kafka-version": "2.4.0"})),
        [set("sink.max-message-bytes", 5), set("sink.kafka-config.max-message-bytes", 5)].concat(),
        set("pod.resources.limits", json!({"cpu": "0.5", "memory": "1.5Gi", "ephemeral-storage": 1000})),
        set("filter.rules", json!(["!a.b", "a.*"])),
    ] {
        dry_run(&feed(&changes).to_string()).await?;
    }
    Ok(())
}

#[tokio::test]
async fn what_can_be_known_at_apply_is_refused_there() {
    for (changes, expected) in [
        (set("sink.max-message-bytes", 0), "spec.sink.max-message-bytes: Invalid value: 0"),
        (set("sink.kafka-config.partition-num", -1), "spec.sink.kafka-config.partition-num: Invalid value: -1"),
        (query("max-message-bytes=0"), "max-message-bytes must be a positive whole number"),
        (query("compression=lz4&max-message-bytes=-5"), "max-message-bytes must be a positive whole number"),
        (query("replication-factor="), "replication-factor must be a positive whole number"),
        (query("required-acks=1"), "required-acks must be -1"),
        (set("sink.kafka-config.required-acks", 0), "must be -1"),
        (set("sink.kafka-config.dial-timeout", "0s"), "must be a positive duration"),
        (set("sink.kafka-config.kafka-client-id", "a b"), "spec.sink.kafka-config.kafka-client-id"),
        ([set("sink.max-message-bytes", 5), set("sink.kafka-config.max-message-bytes", 6)].concat(), "only one"),
        (set("sink.protocol", Value::Null), "is required, here or in the URI"),
        (query("protocol=json"), "must be one of: debezium, debezium-avro, canal-json"),
        (set("sink.uri", "kafka://kafka:9092"), "must be kafka://host:port/topic"),
        (set("sink.debezium.topic-prefix", "shop"), "works only with sink.debezium.dialect: connect"),
        (set("sink.debezium", json!({"dialect": "connect", "output-old-value": true})), "dialect: ticdc"),
        (set("sink.checkpoint-topic", "orders"), "must differ from the data topic"),
        (set("sink.dead-letter-topic", "orders"), "must differ from every data topic"),
        (set("sink.kafka-config.sasl-mechanism", "GSSAPI"), "asks for GSSAPI (Kerberos)"),
        (query("sasl-mechanism=AWS_MSK_IAM"), "sasl-mechanism asks for AWS IAM"),
        (query("sasl-mechanism=scram"), "sasl-mechanism must be one of: plain"),
        (query("sasl-mechanism=plain"), "sasl-mechanism needs a Secret"),
        (query("ca=/ca.pem"), "put ca.crt, tls.crt and tls.key in the Secret"),
        (set("sink.kafka-config.sasl-oauth-token-url", "https://a:b@id/"), "must be https://host/path"),
        (set("sink.kafka-config.sasl-oauth-grant-type", "password"), "must be client_credentials"),
        (set("sink.pulsar-config", json!({})), "unknown field \"spec.sink.pulsar-config\""),
        (set("source.uri", "mysql://db/shop"), "without a database or parameters"),
        (set("source.secret", "../other"), "must be the name of a Secret"),
        (set("source.mode", "copy"), r#"supported values: "snapshot", "follow", "snapshot-and-follow""#),
        (set("filter.rules", json!(["!shop.tmp"])), "exclusions alone capture nothing"),
        (set("pod.priorityClassName", "system-node-critical"), "reserved for Kubernetes"),
        (set("pod.resources.limits.memory", "1GB"), "spec.pod.resources.limits.memory: Invalid value"),
        (set("pod.hostNetwork", true), "unknown field \"spec.pod.hostNetwork\""),
    ] {
        let error = refusal(feed(&changes)).await;
        assert!(error.contains(expected), "{changes:?}: {error}");
    }

    let mut long = feed(&[]);
    long["metadata"]["name"] = json!("n".repeat(53));
    assert!(refusal(long).await.contains("at most 52 characters"));
}

#[tokio::test]
async fn include_start_ts_with_another_protocol_has_its_own_message() {
    let (on, avro) = (set("sink.debezium.include-start-ts", true), set("sink.protocol", "avro"));
    for (changes, is_blamed) in [
        ([on.clone(), avro.clone()].concat(), true),
        ([on.clone(), query("protocol=avro")].concat(), true),
        ([avro.clone(), query("debezium-include-start-ts=true")].concat(), true),
        ([on, avro.clone(), query("debezium-include-start-ts=false")].concat(), false),
        (avro, false),
    ] {
        let error = refusal(feed(&changes)).await;
        assert_eq!(error.contains("works only with the protocol debezium"), is_blamed, "{changes:?}: {error}");
    }
}

#[tokio::test]
async fn a_password_in_a_uri_is_refused_and_not_repeated() {
    for changes in [
        set("source.uri", "mysql://root:hunter2@db"),
        set("source.uri", "mysql://db?password=hunter2"),
        set("sink.uri", "kafka://me:a/b?hunter2@kafka/orders"),
        query("sasl-user=me&sasl-password=hunter2"),
        query("sasl-oauth-client-secret=hunter2"),
    ] {
        let error = refusal(feed(&changes)).await;
        assert!(error.contains("must not hold a user or a password") && !error.contains("hunter2"), "{error}");
    }
}

#[tokio::test]
async fn a_feed_that_the_operator_has_not_seen_does_not_look_settled() -> Result<()> {
    let installation = Installation::start().await?;
    installation.server.apply(&feed(&[]).to_string()).await?;
    assert_eq!(installation.server.get(&[super::FEED]).await?["status"], json!({"observedGeneration": -1}));
    Ok(())
}

#[tokio::test]
async fn kubectl_explains_the_fields() -> Result<()> {
    let server = &Installation::shared().await?.server;
    // The API server publishes a new schema a moment after it serves the resource.
    eventually("the schema to be published", PATIENCE, async || {
        let text = server.run(&["explain", "cf.spec.sink.debezium"]).await?;
        ensure!(text.contains("include-start-ts\t<boolean>") && text.contains("Adds source.start_ts"), "{text}");
        let text = server.run(&["explain", "cf.spec.source.start-from"]).await?;
        ensure!(text.contains(r#""earliest""#) && text.contains("gtid-set\t<string>"), "{text}");
        Ok(())
    })
    .await
}
