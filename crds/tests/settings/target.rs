//! A MySQL or TiDB sink.

use std::time::Duration;

use changefeed_crds::settings::{Delivery, Protocol, Settings, TargetSettings, TlsMode};
use serde_json::{Value, json};

use super::{assert_refused, query, resolve};

/// `keys` are more of `spec.sink`.
fn sink(uri: &str, mut keys: Value) -> [(&'static str, Value); 1] {
    keys["uri"] = json!(uri);
    if keys.get("secret").is_none() {
        keys["secret"] = json!("target");
    }
    [("sink", keys)]
}

fn settings(uri: &str, keys: Value) -> Settings {
    resolve(&sink(uri, keys)).unwrap()
}

fn target(uri: &str, keys: Value) -> TargetSettings {
    settings(uri, keys).sink.mysql().unwrap().clone()
}

#[test]
fn a_minimal_sink_gets_the_defaults_of_its_scheme() {
    let settings = settings("mysql://new", json!({}));
    assert_eq!(settings.sink.mysql(), Some(&TargetSettings::new("new", 3306, "target")));
    assert_eq!((&settings.protocol, settings.codec.splits_key_changes), (&Protocol::Sql, false));
    assert_eq!((settings.secrets(), settings.check_for_pod()), (vec!["cdc", "target"], Ok(())));
    assert_eq!(settings.warnings, [""; 0]);

    for (uri, address, workers, mode) in [
        ("tidb://new/", "new:4000", 64, None),
        ("tidb+ssl://[::1]?", "[::1]:4000", 64, Some(TlsMode::VerifyIdentity)),
        ("mysql+ssl://10.0.0.1:3307/?", "10.0.0.1:3307", 16, Some(TlsMode::VerifyIdentity)),
    ] {
        let target = target(uri, json!({}));
        assert_eq!((target.address().as_str(), target.worker_count, target.tls.mode), (address, workers, mode));
    }
    assert_eq!(target("mysql+ssl://new", json!({"tls": {"mode": "required"}})).tls.mode, Some(TlsMode::Required));
}

#[test]
fn every_key_has_its_effect_and_its_parameter_beats_it() {
    let keys = json!({
        "checkpoint-database": "cdc", "credentials": {"ca": {"secret": "authority"}},
        "mysql-config": {
            "worker-count": 3, "congestion-control": false, "max-txn-row": 5, "enable-batch-dml": false,
            "enable-multi-statement": false, "timeout": "1s", "read-timeout": "2s",
        },
    });
    let options = |it: TargetSettings| {
        let flags = [it.congestion_control, it.batch_dml, it.multi_statements];
        (flags, it.worker_count, it.max_txn_rows, [it.connect_timeout, it.read_timeout].map(|time| time.as_secs()))
    };
    assert_eq!(options(target("mysql://new", keys.clone())), ([false; 3], 3, 5, [1, 2]));
    let uri = "mysql://new?congestion-control=1&batch-dml-enable=true&multi-stmt-enable=t\
               &worker-count=1024&max-txn-row=2048&timeout=1m&read-timeout=1h";
    assert_eq!(options(target(uri, keys.clone())), ([true; 3], 1024, 2048, [60, 3600]));

    let settings = settings("mysql://new", keys);
    assert_eq!(settings.secrets(), ["cdc", "target", "authority"]);
    assert_eq!(settings.sink.checkpoint_place(), "the checkpoint in the database cdc on new:3306");
}

#[test]
fn exactly_once_has_one_connection_and_keeps_transactions_whole() {
    let settings =
        settings("tidb://new?worker-count=8&transaction-atomicity=table", json!({"delivery": "exactly-once"}));
    assert_eq!((settings.sink.delivery(), settings.sink.mysql().unwrap().worker_count), (Delivery::ExactlyOnce, 1));
    assert!(matches!(&settings.warnings[..], [one] if one.contains("`worker-count` has no effect")));
}

#[test]
fn what_only_tunes_ticdc_is_accepted_with_a_warning() {
    let keys = json!({"encoder-concurrency": 2, "mysql-config": {"tidb-txn-mode": "optimistic", "time-zone": "UTC"}});
    let settings = settings("mysql://new?cache-prep-stmts=false&write-timeout=1m&read-timeout=1m", keys);
    let fields = settings.warnings.iter().map(|it| it.strip_suffix(" only tunes TiCDC, and has no effect").unwrap());
    let expected = [
        "spec.sink.encoder-concurrency",
        "spec.sink.mysql-config.tidb-txn-mode",
        "spec.sink.mysql-config.time-zone",
        "spec.sink.uri parameter `cache-prep-stmts`",
        "spec.sink.uri parameter `write-timeout`",
    ];
    assert_eq!(fields.collect::<Vec<_>>(), expected);
    assert_eq!(settings.sink.mysql().unwrap().read_timeout, Duration::from_secs(60));

    let warnings = |uri| self::settings(uri, json!({"safe-mode": false})).warnings;
    assert!(matches!(&warnings("mysql://new")[..], [one] if one.starts_with("spec.sink.safe-mode has no effect")));
    assert_eq!(warnings("mysql://new?safe-mode=true"), [""; 0]);
}

#[test]
fn a_wrong_uri_is_refused_without_being_quoted() {
    for (uri, expected) in [
        ("mysql://root:hunter2@new", "the Secret that sink.secret names"),
        ("mysql://new?password=hunter2", "the Secret that sink.secret names"),
        ("mysql://root:hunter2", "invalid port"),
        ("mysql://new/hunter2", "set target-schema in sink.dispatchers"),
        ("mysql://new#hunter2", "must be mysql://host:port"),
        ("mysql://a,b", "invalid host"),
        ("mysql://", "invalid host"),
        ("mysql+tls://new", "mysql://host:port, tidb://host:port"),
        ("mysql://new?workers-count=2", "the nearest known parameter is `worker-count`"),
        ("mysql://new?worker-count=1025", "`worker-count` must be a positive whole number, at most 1024"),
        ("mysql://new?max-txn-row=0", "at most 2048"),
        ("mysql://new?timeout=hunter2", "must be a duration"),
        ("mysql://new?safe-mode=yes", "must be true or false"),
        ("mysql://new?safe-mode=true&safe-mode=true", "appears twice"),
        ("mysql://new?protocol=debezium", "writes rows and no messages"),
        ("mysql://new?partition-num=3", "is for Kafka or storage"),
        ("mysql://new?delivery=exactly-once", "set the key spec.sink.delivery"),
        ("mysql://new?ssl-ca=/hunter2.pem", "under the key ca.crt"),
        ("mysql://new?has-vector-type=true", "does not implement"),
        ("mysql://new?transaction-atomicity=table", "together with delivery exactly-once"),
    ] {
        let error = resolve(&sink(uri, json!({}))).expect_err(uri);
        assert!(error.contains(expected) && !error.contains("hunter2"), "{uri}: {error}");
    }
}

#[test]
fn a_wrong_key_is_refused_by_name() {
    for (keys, expected) in [
        (json!({"secret": null}), "spec.sink.secret is required"),
        (json!({"secret": "No"}), "spec.sink.secret must be the name of a Secret"),
        (json!({"protocol": "debezium"}), "spec.sink.protocol is not for a MySQL sink"),
        (json!({"max-message-bytes": 1}), "max_allowed_packet"),
        (json!({"checkpoint-topic": "t"}), "sink.checkpoint-database"),
        (json!({"dead-letter-topic": "t"}), "spec.sink.dead-letter-topic is for Kafka or storage"),
        (json!({"volume": "v"}), "spec.sink.volume is for Kafka or storage"),
        (json!({"outboxes": [{"matcher": ["a.b"]}]}), "spec.sink.outboxes is for Kafka or storage"),
        (json!({"dispatchers": [{"matcher": ["a.b"], "topic": "t"}]}), "dispatchers[0].topic works only with Kafka"),
        (json!({"checkpoint-database": "a`b"}), "spec.sink.checkpoint-database must be 1 to 64"),
        (json!({"checkpoint-database": "mysql"}), "the server's own databases"),
        (json!({"mysql-config": {"worker-count": 0}}), "spec.sink.mysql-config.worker-count must be a positive"),
        (json!({"mysql-config": {"ssl-key": "/k"}}), "under the key tls.key"),
        (json!({"tls": {"mode": "preferred"}}), "spec.sink.tls.mode must be required"),
        (json!({"tls": {"mode": "required"}, "credentials": {"ca": {}}}), "spec.sink.credentials.ca is used only"),
    ] {
        assert_refused(&sink("mysql+ssl://new", keys), expected);
    }
}

#[test]
fn other_sinks_refuse_its_keys() {
    let keys = [
        ("tls", json!({})),
        ("checkpoint-database", json!("a")),
        ("safe-mode", json!(false)),
        ("mysql-config", json!({})),
    ];
    for (key, value) in keys {
        for uri in ["kafka://kafka/orders?protocol=canal-json", "s3://lake/orders?protocol=csv"] {
            assert_refused(&sink(uri, json!({key: value})), &format!("spec.sink.{key} works only with a MySQL sink"));
        }
    }
    assert_refused(&[query("safe-mode=true")], "`safe-mode` works only with a MySQL sink");
}
