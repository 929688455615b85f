use serde_json::json;

use super::{Outcome, Verdict, import, try_import};

fn ticdc(toml: &str, uri: &str) -> Outcome {
    import(&format!("c.toml --source-uri mysql://cdc:hunter2@db --sink-uri {uri}"), &[("c.toml", toml)])
}

#[test]
fn a_changefeed_to_mysql_keeps_its_options_and_its_login_moves_to_a_secret() {
    let toml = "[sink]\nsafe-mode = true\nprotocol = ''\n\
        dispatchers = [{matcher = ['a.*'], target-schema = 'b', partition = 'ts'}]\n\
        column-selectors = [{matcher = ['a.*'], columns = ['id']}]\n[sink.csv]\nquote = '\"'\n\
        [sink.mysql-config]\nworker-count = 4\nenable-batch-dml = true\ntidb-txn-mode = 'pessimistic'\nssl-ca = '/ca.pem'";
    let parameters = "batch-dml-enable=0&max-txn-row=9999&read-timeout=5m&time-zone=UTC&where-clause=v1&typo=1";
    let outcome = ticdc(toml, &format!("mysql+ssl://writer:hunter2%40@new/?{parameters}"));
    let expected = json!({
        "uri": "mysql://new:4000", "secret": "new-target", "credentials": {"ca": {"key": "ca.crt"}}, "safe-mode": true,
        "dispatchers": [{"matcher": ["a.*"], "target-schema": "b"}],
        "mysql-config": {"worker-count": 4, "max-txn-row": 2048, "enable-batch-dml": false, "read-timeout": "5m"},
    });
    assert_eq!(outcome.spec["sink"], expected, "{}", outcome.said());
    assert_eq!(outcome.secrets["new-target"], json!({"username": "writer", "password": "hunter2@"}));
    let dropped = [
        "sink.column-selectors",
        "sink.csv.quote",
        "sink.mysql-config.tidb-txn-mode",
        "sink.protocol",
        "time-zone",
        "typo",
        "where-clause",
    ];
    assert_eq!(outcome.keys(Verdict::Dropped), dropped);
    assert!(outcome.said().contains("under the key ca.crt of the Secret new-target"), "{}", outcome.said());
}

#[test]
fn whole_transactions_and_tables_without_a_key_get_exactly_once() {
    for (toml, parameters) in [("force-replicate = true", ""), ("", "transaction-atomicity=table")] {
        let outcome = ticdc(toml, &format!("tidb://[::1]?{parameters}"));
        let sink = &outcome.spec["sink"];
        assert_eq!([&sink["uri"], &sink["delivery"]], ["tidb://[::1]:4000", "exactly-once"], "{}", outcome.said());
        assert_eq!(outcome.secrets[sink["secret"].as_str().unwrap()], json!({"username": "root", "password": ""}));
    }
    let outcome = ticdc("", "mysql+ssl://new:3306");
    assert_eq!(outcome.spec["sink"], json!({"uri": "mysql://new:3306", "secret": "new-target"}));
    assert!(outcome.said().contains("put +ssl back"), "{}", outcome.said());
}

#[test]
fn what_the_feed_lacks_fails_the_import_and_no_password_is_shown() {
    let outcome = ticdc("enable-sync-point = true", "mysql://root:hunter2@new?has-vector-type=true");
    let expected = vec!["enable-sync-point", "has-vector-type"];
    assert_eq!((outcome.keys(Verdict::Differs), outcome.printed.as_str()), (expected, ""));
    assert_eq!(ticdc("", "mysql://new?timeout=soon").keys(Verdict::Invalid), ["timeout"]);
    assert_eq!(ticdc("", "mysql://root:hunter2").printed, "");
    assert!(try_import("--source-uri mysql://db --sink-uri mysql://root:1?hunter2=a@new", &[]).is_err());
}
