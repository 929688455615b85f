//! `spec.source` where it names a topic.

use changefeed_crds::definition;
use changefeed_crds::resource::SourceTopic;
use changefeed_crds::settings::{KafkaSourceSettings, LargeMessages, SaslMechanism, SourceMode, StartFrom};

use super::*;

/// A source with these parameters and keys.
fn topic(parameters: &str, mut keys: Value) -> (&'static str, Value) {
    keys["uri"] = json!(format!("kafka://a,b:9093/changes?{parameters}"));
    ("source", keys)
}

fn simple(keys: Value) -> (&'static str, Value) {
    topic("protocol=simple", keys)
}

fn source(change: (&str, Value)) -> KafkaSourceSettings {
    resolve(&[change]).unwrap().source.kafka().unwrap().clone()
}

fn claims(keys: Value) -> Value {
    json!({"kafka-config": {"large-message-handle": keys}})
}

#[test]
fn a_topic_needs_only_its_protocol() {
    let settings = resolve(&[simple(json!({}))]).unwrap();
    assert_eq!((settings.source.mode(), settings.source.start_from()), (SourceMode::Follow, &StartFrom::Latest));
    assert_eq!((settings.secrets().len(), settings.warnings.len()), (0, 0));
    let source = settings.source.kafka().unwrap();
    assert_eq!((source.brokers.join(" "), source.topic.as_str()), ("a:9092 b:9093".to_owned(), "changes"));
    assert_eq!((source.sort_memory_bytes, source.idle_timeout), (64 << 20, Duration::from_secs(5)));
}

#[test]
fn a_writers_uri_gives_a_reader_the_same_protocol() {
    let registry = "schema-registry=http://registry";
    for (parameters, has_watermarks) in [
        ("protocol=open-protocol".to_owned(), true),
        ("protocol=simple&encoding-format=avro".to_owned(), true),
        ("protocol=canal-json&content-compatible=true".to_owned(), false),
        ("protocol=canal-json&enable-tidb-extension=true".to_owned(), true),
        ("protocol=debezium&debezium-disable-schema=true".to_owned(), false),
        ("protocol=debezium&enable-tidb-extension=true".to_owned(), true),
        (format!("protocol=avro&{registry}&enable-tidb-extension=true&avro-decimal-handling-mode=string"), false),
        (format!("protocol=debezium-avro&{registry}&enable-tidb-extension=true&avro-enable-watermark=true"), true),
    ] {
        let (_, mut keys) = topic(&parameters, json!({}));
        let writer = resolve(&[("sink.uri", keys["uri"].take())]).unwrap();
        let reader = source(topic(&parameters, json!({})));
        assert_eq!((reader.protocol, reader.codec), (writer.protocol, writer.codec), "{parameters}");
        assert_eq!(reader.registry.map(|it| it.registers), writer.registry.map(|_| false), "{parameters}");
        assert_eq!(reader.has_watermarks, has_watermarks, "{parameters}");
    }
    let warnings = resolve(&[topic("protocol=simple&partition-num=6&required-acks=1", json!({}))]).unwrap().warnings;
    assert_eq!(warnings.len(), 2);
    assert_eq!(warnings[0], "spec.source.uri parameter `partition-num` is for the topic's writer, and has no effect");
}

#[test]
fn every_shared_key_is_one_that_a_sink_has() {
    fn compare(source: &Value, sink: &Value, path: &str, own: &mut Vec<String>) {
        for (key, member) in source["properties"].as_object().into_iter().flatten() {
            match sink["properties"].get(key) {
                Some(theirs) => compare(member, theirs, &format!("{path}{key}."), own),
                None => own.push(format!("{path}{key}")),
            }
        }
    }
    let (of_topic, mut own) = (json!(schemars::schema_for!(SourceTopic)), Vec::new());
    let spec = &definition::schema()["properties"]["spec"]["properties"];
    compare(&spec["source"], &spec["sink"], "", &mut own);
    own.retain(|path| of_topic["properties"].get(path.split('.').next().unwrap()).is_some());
    let expected =
        "header-filter idle-timeout kafka-config.options partitions sort-memory synchronize-partitions watermarks";
    assert_eq!(own.join(" "), expected);

    for key in of_topic["properties"].as_object().unwrap().keys() {
        let rules = spec["source"]["x-kubernetes-validations"].as_array().unwrap();
        let is_refused = |rule: &Value| {
            rule["fieldPath"] == format!(".{key}") && rule["message"].to_string().contains("only with a Kafka source")
        };
        assert!(rules.iter().any(is_refused), "the API server takes {key} with a MySQL source");
    }
}

#[test]
fn offsets_pair_up_with_partitions_in_a_start_and_in_a_rewind() {
    let start = |keys| source(simple(keys)).start_from;
    assert_eq!(start(json!({"start-from": {"offsets": [7, 0]}})), StartFrom::Offsets(vec![(0, 7), (1, 0)]));
    let picked = json!({"partitions": [5, 2], "start-from": {"offsets": [7, 0]}});
    assert_eq!(start(picked.clone()), StartFrom::Offsets(vec![(5, 7), (2, 0)]));
    let at = json!({"start-from": {"timestamp": 1_800_000_000_000_u64}});
    assert_eq!(start(at), StartFrom::Timestamp { millis: 1_800_000_000_000 });

    let rewind = |offsets: Value| ("requests", json!([{"token": "t", "rewind": {"to": {"offsets": offsets}}}]));
    assert!(resolve(&[simple(picked.clone()), rewind(json!([1, 2]))]).is_ok());
    assert_refused(
        &[simple(picked), rewind(json!([1]))],
        "rewind.to.offsets has 1 entries and source.partitions has 2",
    );
    assert_refused(&[rewind(json!([1]))], "rewind.to.offsets works only with a Kafka source");
}

#[test]
fn security_and_claims_are_set_as_for_a_sink() {
    let mut keys = claims(json!({"claim-check-storage-uri": "s3://claims", "claim-check-secret": "s3"}));
    (keys["secret"], keys["kafka-config"]["sasl-mechanism"]) = (json!("reader"), json!("plain"));
    keys["kafka-config"]["options"] = json!({"client.rack": "a", "fetch.max.bytes": 1000});
    let settings = resolve(&[topic("protocol=simple&sasl-mechanism=scram-sha-512", keys)]).unwrap();
    assert_eq!(settings.secrets(), ["reader", "s3"]);
    let source = settings.source.kafka().unwrap();
    assert_eq!(source.security.sasl.as_ref().unwrap().mechanism, SaslMechanism::ScramSha512);
    assert!(matches!(source.codec.large_messages, LargeMessages::ClaimCheck(_)));
    assert_eq!(source.client_options["fetch.max.bytes"], "1000");

    let in_pod = |keys, sink| {
        let settings = resolve(&[simple(claims(keys)), ("sink", sink)]).unwrap();
        settings.check_for_pod().map_err(|error| error.to_string())
    };
    let files = json!({"uri": "file:///mnt/lake/shop?protocol=csv", "volume": "lake"});
    let folder = |uri| json!({"claim-check-storage-uri": uri, "claim-check-volume": "claims"});
    assert_eq!(in_pod(folder("file:///mnt/lakeside"), files.clone()), Ok(()));
    assert!(in_pod(folder("file:///mnt/lake/claims"), files.clone()).unwrap_err().contains("the sink's volume"));
    assert!(in_pod(json!({"claim-check-storage-uri": "file:///mnt/a"}), files).unwrap_err().contains("is required"));
}

#[test]
fn a_mistake_names_the_sources_own_key_and_no_password() {
    let option = |name: &str| simple(json!({"kafka-config": {"options": {name: "hunter2"}}}));
    let store = claims(json!({"claim-check-storage-uri": "s3://claims"}));
    for (change, expected) in [
        (("source", json!({"uri": "postgres://db"})), "or kafka://host:port/topic"),
        (("source.secret", Value::Null), "spec.source.secret is required with a MySQL source"),
        (("source.partitions", json!([0])), "spec.source.partitions works only with a Kafka source"),
        (("source.start-from", json!({"offsets": [0]})), "offsets works only with a Kafka source"),
        (("source", json!({"uri": "kafka://a?protocol=simple"})), "spec.source.uri must be kafka://host:port/topic"),
        (("source", json!({"uri": "kafka://u:hunter2@a/t"})), "the Secret that source.secret names"),
        (topic("", json!({})), "spec.source.protocol is required"),
        (topic("protocol=csv", json!({})), "spec.source.uri parameter `protocol`"),
        (topic("protocol=avro", json!({})), "spec.source.schema-registry is required"),
        (topic("protocol=avro&schema-registry=http://r", store.clone()), "claim-check-storage-uri cannot be used with"),
        (topic("protocol=canal-json", store), "claim-check-storage-uri needs enable-tidb-extension"),
        (topic("protocol=simple&sasl-mechanism=plain", json!({})), "name it in source.secret"),
        (topic("protocol=simple&protocl=1", json!({})), "the nearest known parameter is `protocol`"),
        (topic("protocol=simple&sort-memory=1Gi", json!({})), "set the key spec.source.sort-memory instead"),
        (simple(json!({"sasl-mechanism": "plain"})), "use spec.source.kafka-config.sasl-mechanism"),
        (simple(json!({"kafka-config": {"sasl-password": "hunter2"}})), "the Secret that source.secret names"),
        (simple(json!({"mode": "snapshot"})), "spec.source.mode must be follow"),
        (simple(json!({"tls": {"mode": "required"}})), "use kafka+ssl://"),
        (simple(json!({"start-from": {"gtid-set": "0-1-7"}})), "{offsets: [NUMBER, ...]}"),
        (simple(json!({"start-from": {"offsets": [-2]}})), "never negative"),
        (simple(json!({"partitions": [1, 1]})), "has 1 twice"),
        (simple(json!({"partitions": [-1]})), "has -1"),
        (simple(json!({"header-filter": null})), "spec.source.header-filter is empty"),
        (simple(json!({"partitions": null})), "spec.source.partitions is empty"),
        (simple(json!({"partitions": []})), "for all, remove it"),
        (simple(json!({"header-filter": "a = 'b'"})), "spec.source.header-filter needs"),
        (simple(json!({"synchronize-partitions": true})), "where the topic has watermarks"),
        (simple(json!({"idle-timeout": "1s"})), "only with source.synchronize-partitions"),
        (simple(json!({"sort-memory": "1Ki"})), "at least 1Mi"),
        (
            topic("protocol=debezium", json!({"debezium": {"dialect": "connect"}, "watermarks": true})),
            "has no watermarks",
        ),
        (option("isolation.level"), "only committed messages are read"),
        (option("group.id"), "joins no group"),
        (option("ssl.key.password"), "credentials belong in source.secret"),
        (option("plugin.library.paths"), "load other code"),
        (option("debug"), "its own log"),
        (option("client.rak"), "the nearest known option is `client.rack`"),
    ] {
        let error = resolve(&[change]).expect_err(expected);
        assert!(error.contains(expected) && !error.contains("hunter2") && !error.contains("sink."), "{error}");
    }
    let resnapshot = ("requests", json!([{"token": "t", "resnapshot": {"tables": ["*.*"]}}]));
    assert_refused(&[simple(json!({})), resnapshot], "to read the topic again, rewind");
    assert_refused(&[simple(json!({})), ("sink.uri", json!("kafka://a/changes"))], "the topic that the feed reads");
    let routed =
        json!({"uri": "kafka://a/out?protocol=simple", "dispatchers": [{"matcher": ["*.*"], "topic": "changes"}]});
    assert_refused(&[simple(json!({})), ("sink", routed)], "dispatchers[0].topic names the topic that the feed reads");
}

#[test]
fn an_option_of_consumer_groups_is_left_out_with_a_warning() {
    let options = json!({"session.timeout.ms": 45000, "socket.keepalive.enable": true});
    let settings = resolve(&[simple(json!({"kafka-config": {"options": options}}))]).unwrap();
    assert_eq!(json!(settings.source.kafka().unwrap().client_options), json!({"socket.keepalive.enable": "true"}));
    let expected = "spec.source.kafka-config.options[session.timeout.ms] has no effect: the feed joins no group";
    assert_eq!(settings.warnings, [expected]);
}

#[test]
fn a_target_needs_watermarks_and_may_lie_before_the_first_message_was_sent() {
    let (start, target) = (json!({"start-from": {"timestamp": "2026-01-31T12:00:00Z"}}), json!("2026-01-31T11:00:00Z"));
    assert!(resolve(&[simple(start), ("target-ts", target.clone())]).unwrap().target_ts.is_some());
    assert_refused(&[topic("protocol=debezium", json!({})), ("target-ts", target)], "needs a topic with watermarks");
}
