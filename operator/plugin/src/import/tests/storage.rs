use serde_json::json;

use super::{Outcome, Verdict, import};

const LAKE: &str = include_str!("lake.toml");

fn ticdc(toml: &str, uri: &str) -> Outcome {
    import(&format!("c.toml --source-uri mysql://cdc:hunter2@db --sink-uri {uri}"), &[("c.toml", toml)])
}

#[test]
fn a_changefeed_to_a_bucket_keeps_its_files_and_its_keys_move_to_a_secret() {
    let uri = "s3://lake/cdc/Shop/?endpoint=http://minio:9000&access_key=id&secret-access-key=hunter2+/&flush-interval=2s\
               &force_path_style=true&worker-count=0&max-message-bytes=1000&partition-num=3&typo=1";
    let outcome = ticdc(LAKE, uri);
    let expected = json!({
        "uri": "s3://lake/cdc/Shop/?endpoint=http%3A%2F%2Fminio%3A9000&force-path-style=true",
        "secret": "shop-storage", "protocol": "csv", "terminator": "\n", "date-separator": "day", "file-index-digit": 8,
        "dispatchers": [{"matcher": ["shop.*"], "target-schema": "lake"}],
        "csv": {"delimiter": "\t", "quote": "\"", "null": "", "include-commit-ts": true, "binary-encoding-method": "hex"},
        "cloud-storage-config": {
            "worker-count": 4, "flush-interval": "2s", "file-size": 134_217_728,
            "file-expiration-days": 30, "file-cleanup-cron-spec": "0 30 3 * * *",
        },
    });
    assert_eq!(outcome.spec["sink"], expected, "{}", outcome.said());
    assert_eq!(outcome.secrets["shop-storage"], json!({"access-key": "id", "secret-access-key": "hunter2+/"}));
    let dropped = [
        "max-message-bytes",
        "partition-num",
        "sink.cloud-storage-config.flush-concurrency",
        "sink.enable-partition-separator",
        "typo",
        "worker-count",
    ];
    assert_eq!(outcome.keys(Verdict::Dropped), dropped);
    assert!(outcome.said().contains("give sink.uri a new prefix") && outcome.said().contains("partitioned table"));
}

#[test]
fn what_ticdc_clamps_or_ignores_is_clamped_or_left_out() {
    let toml = "[sink]\ndate-separator = 'month'\nfile-index-digit = 3\n[sink.csv]\nquote = ''\n\
        [sink.cloud-storage-config]\nfile-expiration-days = 7\nspool-base-dir = '/data'\nworker-count = 9999";
    let parameters = "enable-tidb-extension=true&flush-interval=1h&file-size=10&use-table-id-as-path=false";
    let outcome = ticdc(toml, &format!("gcs://lake?protocol=canal-json&{parameters}"));
    let expected = json!({
        "uri": "gcs://lake", "protocol": "canal-json", "date-separator": "month",
        "kafka-config": {"codec-config": {"enable-tidb-extension": true}},
        "cloud-storage-config": {"worker-count": 512, "flush-interval": "600s", "file-size": 1024},
    });
    assert_eq!(outcome.spec["sink"], expected, "{}", outcome.said());
    assert!(outcome.said().contains("workload identity"), "{}", outcome.said());

    let outcome = ticdc(toml, "file:///data/cdc?protocol=csv");
    assert_eq!(outcome.spec["sink"]["csv"], json!({"quote": ""}), "{}", outcome.said());
    assert!(outcome.said().contains("PersistentVolumeClaim in sink.volume"), "{}", outcome.said());
}

#[test]
fn what_would_change_the_files_fails_the_import() {
    let parameters = "protocol=csv&use-table-id-as-path=true&transaction-atomicity=table&sse=aws:kms&role-arn=r";
    let outcome = ticdc("[scheduler]\nenable-table-across-nodes = true", &format!("s3://lake/cdc?{parameters}"));
    let expected =
        ["role-arn", "scheduler.enable-table-across-nodes", "sse", "transaction-atomicity", "use-table-id-as-path"];
    assert_eq!((outcome.keys(Verdict::Differs), outcome.printed.as_str()), (expected.into(), ""));

    let outcome = ticdc("", "azblob://lake/cdc?protocol=csv&encryption-key=hunter2");
    assert_eq!((outcome.keys(Verdict::Differs), outcome.printed.as_str()), (vec!["encryption-key"], ""));
    assert_eq!(ticdc("", "s3://id:hunter2@lake?protocol=csv").printed, "");

    let outcome = ticdc(&LAKE.replace("quote = '\"'", "quote = ''"), "s3://lake/cdc");
    assert!(outcome.said().contains("line 21: sink.csv.null: the feed's"), "{}", outcome.said());
    assert_eq!((outcome.keys(Verdict::Invalid), outcome.printed.as_str()), (vec!["sink.csv.null"], ""));
}
