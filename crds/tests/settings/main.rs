//! From a spec to settings: defaults, the URI's precedence, and errors that name their field.

mod kafka_security;
mod kafka_source;
mod large_messages;
mod protocols;
mod storage;
mod target;
mod workers;

use std::time::Duration;

use changefeed_crds::manifest::parse_feed;
use changefeed_crds::settings::{Compression, DebeziumSettings, KafkaSettings, Protocol, Settings};
use serde_json::{Value, json};

/// Resolves a minimal feed after setting each dotted path below `spec`.
fn resolve(changes: &[(&str, Value)]) -> Result<Settings, String> {
    let mut feed = json!({
        "apiVersion": "changefeed.dev/v1alpha1", "kind": "Changefeed", "metadata": {"name": "orders"},
        "spec": {
            "source": {"uri": "mysql://db", "secret": "cdc", "mode": "follow"},
            "sink": {"uri": "kafka://kafka/orders", "protocol": "debezium"},
        },
    });
    for (path, value) in changes {
        *path.split('.').fold(&mut feed["spec"], |parent, key| &mut parent[key]) = value.clone();
    }
    let feed = parse_feed(&feed).map_err(|error| error.to_string())?;
    Settings::resolve(&feed).map_err(|error| error.to_string())
}

fn query(parameters: &str) -> (&'static str, Value) {
    ("sink.uri", json!(format!("kafka://kafka/orders?{parameters}")))
}

fn kafka(settings: &Settings) -> KafkaSettings {
    settings.sink.kafka().unwrap().clone()
}

fn debezium(settings: &Settings) -> &DebeziumSettings {
    let Protocol::Debezium(debezium) = &settings.protocol else { panic!("{:?}", settings.protocol) };
    debezium
}

#[track_caller]
fn assert_refused(changes: &[(&str, Value)], expected: &str) {
    let error = resolve(changes).expect_err(expected);
    assert!(error.contains(expected), "{error}");
}

#[test]
fn a_minimal_feed_gets_the_defaults() {
    let settings = resolve(&[]).unwrap();
    assert_eq!((settings.source.mysql().unwrap().host.as_str(), settings.source.mysql().unwrap().port), ("db", 3306));
    assert!(settings.filter.matches("any", "table"));
    assert_eq!(debezium(&settings), &DebeziumSettings::default());
    assert_eq!(settings.warnings, [""; 0]);

    let sink = kafka(&settings);
    assert_eq!(sink.brokers, ["kafka:9092"]);
    assert_eq!(sink.checkpoint_topic, "changefeed.default.orders.checkpoint");
    assert_eq!(sink.client_id, "changefeed.default.orders");
    assert_eq!((sink.max_message_bytes, sink.partition_num, sink.replication_factor), (10_485_760, None, None));
    assert_eq!((sink.compression, sink.auto_create_topic), (Compression::None, true));
    assert_eq!(sink.dial_timeout, Duration::from_secs(10));
}

#[test]
fn addresses_may_be_ipv6_and_brokers_may_be_several() {
    let settings =
        resolve(&[("source.uri", json!("mysql://[::1]:3307/")), ("sink.uri", json!("kafka://a:1,[::1],b/t/"))])
            .unwrap();
    assert_eq!((settings.source.mysql().unwrap().host.as_str(), settings.source.mysql().unwrap().port), ("::1", 3307));
    assert_eq!(kafka(&settings).brokers, ["a:1", "[::1]:9092", "b:9092"]);
    assert_eq!(kafka(&settings).topic.as_deref(), Some("t"));
}

#[test]
fn a_flag_in_the_uri_wins_in_both_directions() {
    type Read = fn(&Settings) -> bool;
    let flags: [(&str, &str, Read); 4] = [
        ("debezium-include-start-ts", "sink.debezium.include-start-ts", |s| debezium(s).include_start_ts),
        ("debezium-disable-schema", "sink.debezium-disable-schema", |s| debezium(s).disable_schema),
        ("enable-tidb-extension", "sink.kafka-config.codec-config.enable-tidb-extension", |s| {
            debezium(s).enable_tidb_extension
        }),
        ("auto-create-topic", "sink.kafka-config.auto-create-topic", |s| kafka(s).auto_create_topic),
    ];
    for (parameter, key, read) in flags {
        for (text, wanted) in [("true", true), ("1", true), ("false", false), ("0", false)] {
            assert_eq!(read(&resolve(&[(key, json!(wanted))]).unwrap()), wanted, "{key}");
            let both = resolve(&[(key, json!(!wanted)), query(&format!("{parameter}={text}"))]).unwrap();
            assert_eq!(read(&both), wanted, "{parameter}={text}");
        }
    }
}

#[test]
fn every_other_parameter_wins_too() {
    let keys = (
        "sink.kafka-config",
        json!({
            "max-message-bytes": 1, "partition-num": 2, "replication-factor": 3, "compression": "gzip",
            "kafka-client-id": "key", "dial-timeout": "500ms",
        }),
    );
    let summary = |settings: Settings| {
        let sink = kafka(&settings);
        let numbers = (sink.max_message_bytes, sink.partition_num.unwrap(), sink.replication_factor.unwrap());
        format!("{numbers:?} {} {} {:?}", sink.compression.as_str(), sink.client_id, sink.dial_timeout)
    };
    assert_eq!(summary(resolve(std::slice::from_ref(&keys)).unwrap()), "(1, 2, 3) gzip key 500ms");

    let uri = query(
        "max-message-bytes=4&partition-num=5&replication-factor=6&compression=NONE&kafka-client-id=uri\
         &dial-timeout=1m30s&protocol=debezium&required-acks=-1",
    );
    let settings = resolve(&[keys, uri, ("sink.protocol", json!("avro"))]).unwrap();
    assert_eq!(summary(settings), "(4, 5, 6) none uri 90s");
}

#[test]
fn a_bad_value_in_the_uri_does_not_fall_back_to_the_key() {
    for value in ["0", "-1", "", "1MB", "2147483648"] {
        assert_refused(
            &[("sink.max-message-bytes", json!(1000)), query(&format!("max-message-bytes={value}"))],
            "spec.sink.uri parameter `max-message-bytes` must be a positive whole number",
        );
    }
}

#[test]
fn include_start_ts_with_another_protocol_has_its_own_error() {
    let on = || ("sink.debezium.include-start-ts", json!(true));
    assert_refused(&[on(), query("protocol=avro")], "spec.sink.debezium.include-start-ts works only with");
    assert_refused(&[query("protocol=avro&debezium-include-start-ts=true")], "`debezium-include-start-ts` works only");
    resolve(&[on(), query("protocol=simple&debezium-include-start-ts=false")]).unwrap();
}

#[test]
fn a_password_in_a_uri_is_refused_and_never_quoted() {
    for (key, uri) in [
        ("source.uri", "mysql://root:hunter2@db"),
        ("source.uri", "mysql://root:a/b?hunter2@db"),
        ("source.uri", "mysql://root:hunter2"),
        ("source.uri", "mysql://db?password=hunter2"),
        ("sink.uri", "kafka://me:hunter2@kafka/t"),
        ("sink.uri", "kafka://kafka/t?sasl-password=hunter2"),
        ("sink.uri", "kafka://kafka/t?sasl-p%61ssword=hunter2"),
        ("sink.uri", "kafka://kafka/t?sasl-password:hunter2"),
        ("sink.uri", "kafka://kafka/t?compression=hunter2"),
    ] {
        let error = resolve(&[(key, json!(uri))]).unwrap_err();
        assert!(error.starts_with(&format!("spec.{key} ")) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn what_is_unknown_or_not_implemented_says_which() {
    assert_refused(&[query("partition-number=3")], "the nearest known parameter is `partition-num`");
    assert_refused(&[query("include-start-ts=true")], "the nearest known parameter is `debezium-include-start-ts`");
    assert_refused(&[query("output-old-value=false")], "set the key spec.sink.debezium.output-old-value");
    assert_refused(&[query("integrity=true")], "`integrity` is a TiCDC parameter that changefeed does not implement");
    assert_refused(&[("sink.maxMessageBytes", json!(1))], "the nearest known key is `max-message-bytes`");
    assert_refused(&[("pod.node-selector", json!({}))], "the nearest known key is `nodeSelector`");
    assert_refused(&[("sink.integrity", json!({}))], "spec.sink.integrity is a TiCDC key");
    assert_refused(&[("sink.large-message-handle", json!({}))], "use spec.sink.kafka-config.large-message-handle");
    assert_refused(&[query("time-zone=UTC")], "set the key spec.sink.time-zone");
}

#[test]
fn keys_that_only_tune_ticdc_give_a_warning_each() {
    let settings = resolve(&[query("kafka-version=2.4.0"), ("sink.encoder-concurrency", json!(8))]).unwrap();
    assert_eq!(
        settings.warnings,
        [
            "spec.sink.encoder-concurrency only tunes TiCDC, and has no effect",
            "spec.sink.uri parameter `kafka-version` only tunes TiCDC, and has no effect",
        ]
    );
}

#[test]
fn each_wrong_field_is_named() {
    for (key, value) in [
        ("source.uri", json!("postgres://db")),
        ("source.uri", json!("mysql://db/shop")),
        ("source.uri", json!("mysql://db:0")),
        ("source.secret", json!("../other")),
        ("source.mode", json!("copy")),
        ("filter.rules", json!(["shop"])),
        ("filter.rules", json!(["!shop.tmp"])),
        ("filter.rules", json!([])),
        ("filter.rules", json!("shop.*")),
        ("sink.uri", json!("kafka://kafka")),
        ("sink.uri", json!("kafka://a,/t")),
        ("sink.uri", json!("kafka://kafka/a/b")),
        ("sink.uri", json!("kafka://kafka/t?compression=lz4&compression=zstd")),
        ("sink.protocol", Value::Null),
        ("sink.cluster-id", json!("")),
        ("sink.checkpoint-topic", json!("orders")),
        ("sink.dead-letter-topic", json!("orders")),
        ("sink.dead-letter-topic", json!("changefeed.default.orders.checkpoint")),
        ("sink.dead-letter-topic", json!("a b")),
        ("sink.max-message-bytes", json!(0)),
        ("sink.max-message-bytes", json!(1.5)),
        ("sink.kafka-config.max-message-bytes", json!(-1)),
        ("sink.kafka-config.replication-factor", json!(40_000)),
        ("sink.kafka-config.required-acks", json!(1)),
        ("sink.kafka-config.dial-timeout", json!("10")),
        ("sink.kafka-config.dial-timeout", json!("0s")),
        ("sink.kafka-config.kafka-client-id", json!("a b")),
        ("pod.priorityClassName", json!("system-node-critical")),
    ] {
        let error = resolve(&[(key, value.clone())]).expect_err(&format!("{key}: {value}"));
        assert!(error.starts_with(&format!("spec.{key}")), "{error}");
    }
    let sizes = [("sink.max-message-bytes", json!(1)), ("sink.kafka-config.max-message-bytes", json!(2))];
    assert_refused(&sizes, "set only one of them");
}

#[test]
fn case_sensitive_governs_the_snapshot_filter() {
    let matches = |is_sensitive| {
        let (mode, filter) = (("source.mode", json!("snapshot")), ("source.snapshot-filter", json!({"shop.a": "1"})));
        let settings = resolve(&[mode, filter, ("case-sensitive", json!(is_sensitive))]).unwrap();
        settings.source.snapshot_conditions()[0].matcher.matches("shop", "A")
    };
    assert!(matches(false) && !matches(true));
}

#[test]
fn pod_metadata_may_not_steer_anything() {
    for key in [
        "changefeed.dev/feed",
        "app.kubernetes.io/name",
        "pod-template-hash",
        "container.apparmor.security.beta.kubernetes.io/worker",
        "Sidecar.Istio.IO/proxyImage",
        "k8s.v1.cni.cncf.io/networks",
        "io.kubernetes.cri-o.Devices",
    ] {
        assert_refused(&[("pod.labels", json!({key: "x"}))], &format!("spec.pod.labels[{key}] is reserved"));
        assert_refused(&[("pod.annotations", json!({key: "x"}))], &format!("spec.pod.annotations[{key}] is reserved"));
    }
    let harmless =
        json!({"team": "a", "prometheus.io/port": "1", "sidecar.istio.io/inject": "false", "myk8s.io/a": ""});
    resolve(&[("pod.labels", harmless.clone()), ("pod.annotations", harmless)]).unwrap();
}
