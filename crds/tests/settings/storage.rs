//! A sink of files.

use std::time::Duration;

use changefeed_crds::settings::{
    BinaryEncoding, CsvSettings, DateSeparator, Expiry, LineSettings, Protocol, Schedule, Settings, StorageSettings,
    StoreAddress, Volume,
};
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::{assert_refused, query, resolve};

/// `keys` are more of `spec.sink`.
fn sink(uri: &str, keys: Value) -> [(&'static str, Value); 1] {
    let mut sink = json!({"uri": uri, "protocol": "csv"});
    keys.as_object().unwrap().iter().for_each(|(key, value)| sink[key] = value.clone());
    [("sink", sink)]
}

fn settings(uri: &str, keys: Value) -> Settings {
    resolve(&sink(uri, keys)).unwrap()
}

fn storage(uri: &str, keys: Value) -> StorageSettings {
    settings(uri, keys).sink.storage().unwrap().clone()
}

fn options(keys: Value) -> Value {
    json!({"cloud-storage-config": keys})
}

#[test]
fn a_minimal_sink_gets_ticdcs_defaults() {
    let settings = settings("gs://lake/a/b/", json!({}));
    let expected = StorageSettings {
        uri: "gs://lake/a/b".into(),
        store: StoreAddress::Gcs { bucket: "lake".into(), prefix: "a/b".into() },
        secret: None,
        max_message_bytes: None,
        worker_count: 16,
        flush_interval: Duration::from_secs(5),
        file_size: 67_108_864,
        spool_quota_bytes: 10_737_418_240,
        spool_dir: None,
        date_separator: DateSeparator::Day,
        time_zone: TimeZone::UTC,
        file_index_digits: 20,
        expiry: None,
    };
    assert_eq!(settings.sink.storage(), Some(&expected));
    let Protocol::Csv(csv) = &settings.protocol else { panic!("{:?}", settings.protocol) };
    assert_eq!((csv.delimiter.as_str(), csv.quote, csv.null.as_str()), (",", Some(b'"'), r"\N"));
    assert_eq!(settings.codec.lines, Some(LineSettings { terminator: "\r\n".into(), output_column_id: false }));
    assert_eq!((settings.secrets(), settings.warnings.len()), (vec!["cdc"], 0));
    assert_eq!(resolve(&[]).unwrap().codec.lines, None);
}

#[test]
fn every_key_arrives() {
    let settings = settings(
        "s3://lake",
        json!({
            "secret": "lake", "terminator": "\n", "date-separator": "day", "file-index-digit": 6, "time-zone": "+08:00",
            "csv": {
                "delimiter": "|+|", "quote": "'", "null": "", "include-commit-ts": true,
                "binary-encoding-method": "hex", "output-old-value": true, "output-field-header": true,
            },
            "cloud-storage-config": {
                "file-expiration-days": 7, "file-cleanup-cron-spec": "@weekly",
                "output-column-id": true, "output-raw-change-event": true,
            },
            "dispatchers": [{"matcher": ["a.*"], "target-schema": "b", "topic": "", "columns": []}],
        }),
    );
    let csv = CsvSettings {
        delimiter: "|+|".into(),
        quote: Some(b'\''),
        null: String::new(),
        include_commit_ts: true,
        binary_encoding: BinaryEncoding::Hex,
        output_old_value: true,
        output_field_header: true,
    };
    assert_eq!(settings.protocol, Protocol::Csv(csv));
    assert_eq!(settings.codec.lines, Some(LineSettings { terminator: "\n".into(), output_column_id: true }));
    assert!(!settings.codec.splits_key_changes && settings.routing.dispatchers[0].has_target());
    let storage = settings.sink.storage().unwrap();
    assert_eq!(storage.expiry, Some(Expiry { days: 7, schedule: Schedule::parse("0 0 0 * * sun").unwrap() }));
    assert_eq!((storage.file_index_digits, &storage.time_zone), (6, &TimeZone::fixed(jiff::tz::offset(8))));
    assert_eq!((settings.secrets(), settings.warnings.len()), (vec!["cdc", "lake"], 0));
}

#[test]
fn the_uri_wins_and_keeps_no_parameter() {
    let mut keys = options(json!({
        "worker-count": 1, "flush-interval": "100ms", "file-size": "1Ki", "spool-disk-quota": 5, "spool-base-dir": "/a",
        "use-table-id-as-path": false,
    }));
    keys["max-message-bytes"] = json!(7);
    let summary = |it: StorageSettings| {
        let sizes = (it.worker_count, it.file_size, it.spool_quota_bytes, it.max_message_bytes.unwrap());
        format!("{} {sizes:?} {:?} {}", it.uri, it.flush_interval, it.spool_dir.unwrap())
    };
    assert_eq!(summary(storage("azblob://c/p", keys.clone())), "azblob://c/p (1, 1024, 5, 7) 100ms /a");

    keys["cloud-storage-config"]["use-table-id-as-path"] = json!(true);
    let uri = "azblob://c/p?worker-count=512&flush_interval=10m&file-size=536870912&spool-disk-quota=1Gi\
               &spool-base-dir=/b&max-message-bytes=8&use-table-id-as-path=0&account_name=me";
    assert_eq!(summary(storage(uri, keys)), "azblob://c/p (512, 536870912, 1073741824, 8) 600s /b");

    let canal = settings("s3://b?protocol=Canal-JSON&enable-tidb-extension=1", json!({}));
    assert!(matches!(canal.protocol, Protocol::CanalJson(it) if it.enable_tidb_extension));
    assert!(canal.codec.lines.is_some() && canal.warnings.is_empty());
}

#[test]
fn a_wrong_uri_is_refused_without_being_repeated() {
    for (uri, expected) in [
        ("noop://", "must be kafka://host:port/topic, mysql://host:port, tidb://host:port, s3://bucket/prefix"),
        ("s3://b/../x", "has a prefix with `//`, `.` or `..`"),
        ("file://data", "with three slashes"),
        ("s3://me:hunter2@b", "the Secret that sink.secret names"),
        ("s3://b?access_key=hunter2", "the Secret that sink.secret names"),
        ("s3://b?flush-interval=5", "`flush-interval` must be a duration from 100ms to 10m"),
        ("s3://b?flush-interval=", "`flush-interval` must be a duration"),
        ("s3://b?file-size=64MB", "`file-size` must be a size from 1Ki to 512Mi"),
        ("s3://b?worker-count=513", "at most 512"),
        ("s3://b?spool-base-dir=spool", "must be an absolute folder"),
        ("s3://b?use-table-id-as-path=true", "which MySQL does not have"),
        ("s3://b?transaction-atomicity=table", "must be none"),
        ("s3://b?protocol=debezium", "must be csv or canal-json"),
        ("s3://b?partition-num=3", "`partition-num` works only with Kafka"),
        ("s3://b?flush-intervall=5s", "the nearest known parameter is `flush-interval`"),
        ("s3://b?regoin=r", "the nearest known parameter is `region`"),
        ("s3://b?date-separator=day", "set the key spec.sink.date-separator"),
        ("s3://b?sse=aws:kms", "default encryption"),
        ("s3://b?role-arn=hunter2", "pod.serviceAccountName"),
        ("azblob://c?region=r", "takes only: account-name, endpoint"),
    ] {
        let error = resolve(&sink(uri, json!({}))).unwrap_err();
        assert!(error.contains(expected) && !error.contains("hunter2"), "{uri}: {error}");
    }
}

#[test]
fn a_wrong_key_is_refused_by_name() {
    let dispatcher = |key: &str, value: Value| json!({"dispatchers": [{"matcher": ["a.b"], key: value}]});
    let monthly = json!({"date-separator": "month", "cloud-storage-config": {"file-expiration-days": 1}});
    for (keys, expected) in [
        (json!({"protocol": null}), "protocol must be csv or canal-json"),
        (json!({"delivery": "exactly-once"}), "delivery must be at-least-once"),
        (json!({"checkpoint-topic": "t"}), "checkpoint-topic works only with Kafka"),
        (json!({"dead-letter-topic": "t"}), "dead-letter-topic works only with Kafka"),
        (json!({"outboxes": [{"matcher": ["a.b"]}]}), "outboxes works only with Kafka"),
        (json!({"credentials": {"ca": {"secret": "ca"}}}), "credentials works only with Kafka"),
        (json!({"kafka-config": {"compression": "lz4"}}), "kafka-config.compression works only with Kafka"),
        (
            json!({"kafka-config": {"max-message-bytes": 9}}),
            "kafka-config.max-message-bytes works only with Kafka; set",
        ),
        (json!({"debezium": {"dialect": "connect"}}), "debezium.dialect works only with the protocols debezium"),
        (dispatcher("topic", json!("t")), "dispatchers[0].topic works only with Kafka"),
        (dispatcher("partition", json!("ts")), "dispatchers[0].partition works only with Kafka"),
        (dispatcher("columns", json!(["id"])), "dispatchers[0].columns works only with Kafka"),
        (json!({"terminator": r"\n"}), "terminator must be \"\\r\\n\" or \"\\n\"; in YAML, write it in double quotes"),
        (json!({"file-index-digit": 5}), "file-index-digit must be from 6 to 20"),
        (options(json!({"flush-interval": "11m"})), "cloud-storage-config.flush-interval must be a duration"),
        (options(json!({"file-size": 1023})), "cloud-storage-config.file-size must be a size"),
        (options(json!({"spool-disk-quota": 0})), "cloud-storage-config.spool-disk-quota must be a size"),
        (options(json!({"file-expiration-days": -1})), "cloud-storage-config.file-expiration-days must be from 0"),
        (options(json!({"file-cleanup-cron-spec": "0 2 * * *"})), "cloud-storage-config.file-cleanup-cron-spec must"),
        (monthly, "cloud-storage-config.file-expiration-days needs the date-separator day"),
    ] {
        assert_refused(&sink("s3://b", keys), &format!("spec.sink.{expected}"));
    }
    for (key, value) in [("csv", json!({})), ("terminator", json!("\n")), ("volume", json!("lake"))] {
        assert_refused(&[(&format!("sink.{key}"), value)], &format!("spec.sink.{key} works only with a storage sink"));
    }
    assert_refused(&[query("flush-interval=5s")], "`flush-interval` works only with a storage sink");
}

#[test]
fn csv_options_under_which_two_rows_could_look_alike_are_refused() {
    for (csv, key) in [
        (json!({"delimiter": ""}), "delimiter"),
        (json!({"delimiter": "§§"}), "delimiter"),
        (json!({"delimiter": r"\t"}), "delimiter"),
        (json!({"delimiter": "."}), "delimiter"),
        (json!({"delimiter": ",\n"}), "delimiter"),
        (json!({"delimiter": "|'", "quote": "'"}), "delimiter"),
        (json!({"quote": "''"}), "quote"),
        (json!({"quote": "«"}), "quote"),
        (json!({"quote": "1"}), "quote"),
        (json!({"quote": "\\"}), "null"),
        (json!({"null": "-1"}), "null"),
        (json!({"null": "a,b"}), "null"),
        (json!({"null": "\"\""}), "null"),
        (json!({"quote": "", "null": "NULL"}), "null"),
        (json!({"quote": "", "null": r"\n"}), "null"),
    ] {
        assert_refused(&sink("s3://b", json!({"csv": csv})), &format!("spec.sink.csv.{key} must"));
    }
    for key in ["null", "quote"] {
        assert_refused(&sink("s3://b", json!({"csv": {key: null}})), "an empty text and the word NULL need quotes");
    }
    for csv in [json!({"delimiter": "\t", "quote": ""}), json!({"delimiter": "€", "null": "NULL"})] {
        assert!(resolve(&sink("s3://b", json!({"csv": csv}))).is_ok(), "{csv}");
    }
}

#[test]
fn keys_without_an_effect_give_warnings() {
    let mut keys = options(json!({"flush-concurrency": 4, "file-cleanup-cron-spec": "@daily"}));
    (keys["secret"], keys["enable-partition-separator"]) = (json!("unused"), json!(true));
    keys["csv"] = json!({"output-handle-key": true});
    let settings = settings("file:///data?protocol=canal-json", keys);
    let fields: Vec<_> = settings.warnings.iter().filter_map(|line| line.split(' ').next()).collect();
    let expected = [
        "cloud-storage-config.flush-concurrency",
        "enable-partition-separator",
        "secret",
        "cloud-storage-config.file-cleanup-cron-spec",
        "csv.output-handle-key",
        "csv",
    ];
    assert_eq!(fields, expected.map(|key| format!("spec.sink.{key}")));
    assert_eq!(settings.secrets(), ["cdc"]);
}

#[test]
fn in_a_pod_a_folder_lies_within_a_volume() {
    let volume = || json!({"volume": "big"});
    for uri in ["file:///mnt/lake", "file:///mnt/lake/shop/orders/?flush-interval=1s"] {
        let settings = settings(uri, volume());
        assert_eq!(settings.volume, Some(Volume { name: "big".into(), path: "/mnt/lake".into() }));
        assert_eq!(settings.check_for_pod(), Ok(()));
    }
    for uri in ["file:///mnt", "file:///usr/local/bin", "file:///mnt/../etc", "file:///mnt/a/../../etc", "s3://b"] {
        assert_refused(&sink(uri, volume()), "spec.sink.volume needs a sink.uri such as file:///mnt/lake/orders");
    }
    let in_pod = |uri| settings(uri, json!({})).check_for_pod().unwrap_err().field;
    assert_eq!(in_pod("file:///data"), "spec.sink.volume");
    assert_eq!(in_pod("s3://b?spool-base-dir=/data"), "spec.sink.cloud-storage-config.spool-base-dir");
}

#[test]
fn a_schedule_gives_the_next_time_in_the_zone() {
    // 31 January 2026 is a Saturday. New York's clocks change on 8 March and 1 November.
    for (text, now, expected) in [
        ("0 0 2 * * *", "2026-01-31T01:59:59.9-05:00", "2026-01-31T02:00:00-05:00"),
        ("0 0 2 * * *", "2026-01-31T02:00:00-05:00", "2026-02-01T02:00:00-05:00"),
        ("*/20 * * * * *", "2026-01-31T23:59:41-05:00", "2026-02-01T00:00:00-05:00"),
        ("5/30 1,3 4-6/2 ? * ?", "2026-01-31T04:03:35-05:00", "2026-01-31T06:01:05-05:00"),
        ("0 0 0 * * 0", "2026-01-31T12:00:00-05:00", "2026-02-01T00:00:00-05:00"),
        ("0 0 0 15 * Tue-WED", "2026-01-31T12:00:00-05:00", "2026-02-03T00:00:00-05:00"),
        ("0 0 0 29 feb *", "2026-01-31T12:00:00-05:00", "2028-02-29T00:00:00-05:00"),
        ("@monthly", "2026-02-01T00:00:00-05:00", "2026-03-01T00:00:00-05:00"),
        ("0 0 2 * * *", "2026-03-08T00:00:00-05:00", "2026-03-08T03:00:00-04:00"),
        ("0 30 1 * * *", "2026-11-01T01:10:00-05:00", "2026-11-02T01:30:00-05:00"),
    ] {
        let [now, expected] = [now, expected].map(|time| format!("{time}[America/New_York]").parse().unwrap());
        assert_eq!(Schedule::parse(text).unwrap().next_after(&now), Some(expected), "{text} after {now}");
    }
    for (text, expected) in [
        ("0 2 * * *", "must be six fields"),
        ("@every 1h", "must be six fields"),
        ("0 0 24 * * *", "has `24` for the hour"),
        ("0 0 0 * * 7", "has `7` for the day of the week"),
        ("*/0 0 0 * * *", "for the second"),
        ("0 9-3 0 * * *", "for the minute"),
        ("0 0 0 30 2 *", "names a day that none of its months has"),
    ] {
        assert!(Schedule::parse(text).unwrap_err().contains(expected), "{text}");
    }
}
