//! DDL, watermarks and updates that change a key.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, JsonConverter};
use serde_json::{Value, json};

use super::{Running, payload, servers};

#[tokio::test]
async fn connect_sees_each_statement_and_the_table_after_it() -> Result<()> {
    let (mysql, kafka) = servers("DO 1").await?;
    let feed = Running::start(&Feed::new("ddl", &mysql, kafka).uri_parameter("enable-tidb-extension", true)).await?;
    let (old, new) = (r#""e"."t""#, r#""e"."u""#);
    let statements = [
        ("CREATE DATABASE e", json!(null)),
        ("CREATE TABLE e.t (id INT PRIMARY KEY, a ENUM('x') DEFAULT 'x')", json!(["CREATE", old, ["id", "a"]])),
        ("ALTER TABLE e.t ADD b DECIMAL(5,2) FIRST", json!(["ALTER", old, ["b", "id", "a"]])),
        ("CREATE INDEX i ON e.t (b)", json!(["ALTER", old, ["b", "id", "a"]])),
        ("DROP INDEX i ON e.t", json!(["ALTER", old, ["b", "id", "a"]])),
        ("ALTER TABLE e.t DROP a", json!(["ALTER", old, ["b", "id"]])),
        ("RENAME TABLE e.t TO e.u", json!(["ALTER", format!("{old},{new}"), ["b", "id"]])),
        ("TRUNCATE TABLE e.u", json!(null)),
        ("DROP TABLE e.u", json!(["DROP", new, null])),
        ("DROP DATABASE e", json!(null)),
    ];
    mysql.exec(&statements.each_ref().map(|(sql, _)| *sql).join(";")).await?;

    let seen = JsonConverter::convert(&feed.changes(statements.len()).await?).await?;
    for ((sql, expected), message) in statements.iter().zip(&seen) {
        assert_eq!(message.key, json!({"databaseName": "e"}), "{sql}");
        // The server logs its own spelling of DROP TABLE.
        let logged = message.value["ddl"].as_str().context("no ddl")?;
        assert!(logged == *sql || (sql.starts_with("DROP TABLE") && logged.starts_with("DROP TABLE")), "{logged}");
        let change = message.value["tableChanges"].get(0).map_or(Value::Null, |change| {
            let columns = change["table"]["columns"].as_array();
            let names = columns.map(|columns| Vec::from_iter(columns.iter().map(|column| &column["name"])));
            json!([change["type"], change["id"], names])
        });
        assert_eq!(&change, expected, "{sql}");
    }
    Ok(())
}

#[tokio::test]
async fn key_changes_are_split_in_place_and_a_watermark_follows() -> Result<()> {
    let table = "`1 \"odd\" é`";
    let (mysql, kafka) = servers(&format!(
        "CREATE TABLE {table} (id INT PRIMARY KEY, code INT UNIQUE, `a\\\"b` INT, twice INT AS (id * 2) VIRTUAL);
         INSERT {table} VALUES (1, NULL, 10, DEFAULT), (2, NULL, 20, DEFAULT)"
    ))
    .await?;
    let spec = Feed::new("split", &mysql, kafka).set("sink.debezium.output-old-value", false);
    let feed = Running::start(&spec.uri_parameter("enable-tidb-extension", true)).await?;
    mysql
        .exec(&format!(
            "USE d;
             UPDATE {table} SET id = id + 1 ORDER BY id DESC;
             UPDATE {table} SET code = 7 WHERE id = 2;
             UPDATE {table} SET `a\\\"b` = 21 WHERE id = 3"
        ))
        .await?;

    let last_commit = payload(&feed.changes(7).await?[6])["source"]["commit_ts"].as_u64();
    let covered = async || {
        let records = kafka.records(&feed.topic).await?;
        let last = records.last().map(payload).unwrap_or_default();
        ensure!(last["op"] == "m" && last["source"]["commit_ts"].as_u64() >= last_commit, "{last}");
        Ok(records)
    };
    let records = feed.worker.wait_until("a watermark that covers the last row", covered).await?;

    let (mut story, mut watermark) = (Vec::new(), 0);
    for message in JsonConverter::convert(&records).await? {
        let commit_ts = message.value["source"]["commit_ts"].as_u64().context("Connect sees no commit_ts")?;
        if message.value["op"] == "m" {
            watermark = watermark.max(commit_ts);
        } else {
            assert!(commit_ts > watermark, "{message:?} follows the watermark {watermark}");
            story.push(json!([
                message.key["id"],
                message.value["op"],
                message.value["before"],
                message.value["after"]
            ]));
        }
    }
    let row = |id: i32, code: Option<i32>, other: i32| json!({"id": id, "code": code, "a\\\"b": other});
    let expected = [
        json!([2, "d", row(2, None, 20), null]),
        json!([3, "c", null, row(3, None, 20)]),
        json!([1, "d", row(1, None, 10), null]),
        json!([2, "c", null, row(2, None, 10)]),
        json!([2, "d", row(2, None, 10), null]),
        json!([2, "c", null, row(2, Some(7), 10)]),
        json!([3, "u", null, row(3, None, 21)]),
    ];
    assert_eq!(story, expected);
    Ok(())
}
