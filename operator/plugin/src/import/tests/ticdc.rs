use serde_json::json;

use super::{Outcome, TOML, Verdict, import, try_import};

fn ticdc(toml: &str, parameters: &str) -> Outcome {
    let uris = format!("--source-uri mysql://cdc:hunter2%40+@db --sink-uri kafka+ssl://kafka:9092/Orders?{parameters}");
    import(&format!("c.toml {uris}"), &[("c.toml", toml)])
}

#[test]
fn the_file_and_the_uri_combine_as_in_ticdc() {
    let outcome = ticdc(TOML, "protocol=canal-json&only-output-updated-columns=false&enable-tidb-extension=1&typo=1");
    let expected = json!({
        "source": {"uri": "mysql://db", "secret": "orders-mysql", "mode": "follow"},
        "filter": {
            "rules": ["shop.*", "!shop.tmp_*"],
            "event-filters": [{"matcher": ["shop.log"], "ignore-event": ["delete"]}],
        },
        "sink": {
            "uri": "kafka://kafka:9092/Orders", "protocol": "canal-json", "only-output-updated-columns": true,
            "dispatchers": [
                {"matcher": ["shop.orders"], "topic": "{schema}_{table}", "partition": "index-value"},
                {"matcher": ["shop.*"], "partition": "table"},
            ],
            "kafka-config": {"partition-num": 6, "compression": "lz4", "codec-config": {"enable-tidb-extension": true}},
        },
    });
    assert_eq!(outcome.spec, expected, "{}", outcome.said());
    assert_eq!(outcome.secrets, json!({"orders-mysql": {"username": "cdc", "password": "hunter2@+"}}));
    assert_eq!(
        outcome.keys(Verdict::Dropped),
        ["memory-quota", "only-output-updated-columns", "sink.csv.delimiter", "typo"]
    );
}

#[test]
fn a_uri_alone_will_do_and_gets_ticdcs_defaults() {
    let outcome =
        import("--source-uri mysql://db --sink-uri kafka://k/t?protocol=debezium&insecure-skip-verify=true", &[]);
    let expected =
        json!({"uri": "kafka://k/t", "protocol": "debezium", "debezium": {"bigint-unsigned-handling-mode": "wrap"}});
    assert_eq!((&outcome.spec["sink"], outcome.keys(Verdict::ToDo).len()), (&expected, 2), "{}", outcome.said());
    let filtered = ticdc("[[filter.event-filters]]\nmatcher = ['a.b']\nignore-event = ['insert']", "protocol=simple");
    assert_eq!(filtered.spec["filter"]["rules"], json!(["*.*"]));
    for arguments in [
        "--source-uri mysql://db --sink-uri kafka://k/t?protocol=simple&sasl-password=a&hunter2",
        "--sink-uri kafka://k/t",
        "--source-uri mysql://db --sink-uri pulsar://root:hunter2@broker",
    ] {
        assert!(try_import(arguments, &[]).is_err(), "{arguments}");
    }
}

#[test]
fn credentials_move_to_secrets() {
    let claims = "[sink.kafka-config.large-message-handle]\nlarge-message-handle-option = 'claim-check'\n\
        claim-check-storage-uri = 's3://b/p?access_key=id&secret-access-key=hunter2+&region=eu-west-1'";
    let outcome =
        ticdc(claims, "protocol=simple&sasl-mechanism=PLAIN&sasl-user=ann&sasl-password=hunter2%26&ca=/ca.pem");
    assert_eq!(
        outcome.secrets["orders-kafka"],
        json!({"username": "ann", "password": "hunter2&"}),
        "{}",
        outcome.said()
    );
    assert_eq!(outcome.secrets["orders-claims"], json!({"access-key": "id", "secret-access-key": "hunter2+"}));
    let handle = &outcome.spec["sink"]["kafka-config"]["large-message-handle"];
    assert_eq!(handle["claim-check-storage-uri"], "s3://b/p?region=eu-west-1");
    assert_eq!(
        (outcome.keys(Verdict::ToDo), &outcome.spec["sink"]["credentials"]),
        (vec!["ca"], &json!({"ca": {"key": "ca.crt"}}))
    );

    let oauth = "[sink.kafka-config]\nsasl-mechanism = 'OAUTHBEARER'\nsasl-oauth-client-id = 'cdc'\n\
        sasl-oauth-client-secret = 'aHVudGVyMg=='\nsasl-oauth-token-url = 'https://id/token'";
    let outcome = ticdc(
        &format!("force-replicate = true\n{oauth}"),
        "protocol=avro&schema-registry=https://ann:hunter2@registry",
    );
    assert_eq!(outcome.secrets["orders-kafka"], json!({"client-secret": "hunter2"}), "{}", outcome.said());
    assert_eq!(outcome.secrets["orders-registry"], json!({"username": "ann", "password": "hunter2"}));
}

#[test]
fn what_would_change_the_messages_fails_the_import() {
    let toml =
        "bdr-mode = true\nsuspend = true\n[integrity]\nintegrity-check-level = 'correctness'\n[sink]\nprotocl = 'x'";
    let outcome = ticdc(toml, "protocol=canal-json&output-row-key=true&sasl-mechanism=gssapi");
    let expected =
        ["bdr-mode", "integrity.integrity-check-level", "output-row-key", "sasl-mechanism", "sink.protocl", "suspend"];
    assert_eq!((outcome.keys(Verdict::Differs), outcome.printed.as_str()), (expected.into(), ""));

    for (toml, protocol, key) in [
        ("force-replicate = false", "simple", "force-replicate"),
        ("", "avro&schema-registry=http://r", "force-replicate"),
        (&format!("case-sensitive = true\n{TOML}"), "simple", "case-sensitive"),
    ] {
        assert_eq!(ticdc(toml, &format!("protocol={protocol}")).keys(Verdict::Differs), [key]);
    }

    let outcome = ticdc(&TOML.replace("topic = \"\"", "topik = \"a\"").replace("= 6", "= 'six'"), "");
    for expected in
        ["c.toml: line 17: sink.dispatchers: the feed's spec.sink.dispatchers[1].topik is unknown", "line 24"]
    {
        assert!(outcome.said().contains(expected) && outcome.printed.is_empty(), "{}", outcome.said());
    }
}
