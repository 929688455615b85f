//! Values that other feeds change without an error. Each is written once before the feed starts and once after,
//! and the copy and the stream must both give exactly what is expected.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Flavor, Kafka, Mysql, MysqlOptions, Worker, product, scratch_dir};
use serde_json::{Value, json};

use super::{lossless_feed, wait_until_caught_up};

struct Case {
    table: &'static str,
    /// Besides `id`, which is invisible.
    columns: &'static str,
    /// Writes the row with the id `@id`.
    write: &'static str,
    expected: Value,
}

fn cases(flavor: Flavor) -> Vec<Case> {
    let case = |table, columns, write, expected| Case { table, columns, write, expected };
    let mut cases = vec![
        case(
            "sign",
            "a INT, b INT UNSIGNED",
            "INSERT sign SET id = @id, b = 4000000000",
            json!({"a": null, "b": 4_000_000_000u32}),
        ),
        case(
            "span",
            "a TIME, b TIME",
            "INSERT span SET id = @id, a = '-300:10:20', b = '838:59:59'",
            json!({"a": -1_080_620_000_000i64, "b": 3_020_399_000_000i64}),
        ),
        case(
            "zero",
            "a DATE, b DATETIME, c TIMESTAMP NULL,
            d DATE NOT NULL, e DATETIME NOT NULL, f TIMESTAMP NOT NULL DEFAULT 0",
            "INSERT zero SET id = @id, a = 0, b = 0, c = 0, d = 0, e = 0, f = 0",
            json!({"a": null, "b": null, "c": null, "d": 0, "e": 0, "f": "1970-01-01T00:00:00Z"}),
        ),
        // Both instants are 01:30 in the worker's zone. The server's is +09:00.
        case(
            "zone",
            "a TIMESTAMP NULL, b TIMESTAMP NULL, wall DATETIME",
            "INSERT zone SET id = @id, a = '2024-11-03 15:30', b = '2024-11-03 16:30', wall = '2024-11-03 01:30'",
            json!({"a": "2024-11-03T06:30:00Z", "b": "2024-11-03T07:30:00Z", "wall": 1_730_597_400_000i64}),
        ),
        case(
            "label",
            "e ENUM('red', 'blue'), s SET('x', 'y')",
            "INSERT label SET id = @id, e = 'blue', s = 'x,y'",
            json!({"e": "blue", "s": "x,y"}),
        ),
        case(
            "padding",
            "a BINARY(4), b VARBINARY(4)",
            "INSERT padding SET id = @id, a = x'AB000000', b = x'AB'",
            json!({"a": "qwAAAA==", "b": "qw=="}),
        ),
    ];
    if flavor != Flavor::Mysql57 {
        cases.push(case(
            "hidden",
            "a INT, h INT INVISIBLE",
            "INSERT hidden SET id = @id, a = 1, h = 2",
            json!({"a": 1, "h": 2}),
        ));
    }
    if flavor != Flavor::MariaDb {
        cases.push(case(
            "document",
            "j JSON",
            "INSERT document SET id = @id, j = JSON_OBJECT('p', CAST(19.90 AS DECIMAL(6,2)), 'd', DATE'2024-02-29')",
            json!({"j": r#"{"d": "2024-02-29", "p": 19.90}"#}),
        ));
    }
    if !matches!(flavor, Flavor::Mysql57 | Flavor::MariaDb) {
        cases.push(case(
            "edit",
            "edited JSON, replaced JSON, last INT",
            "INSERT edit SET id = @id, edited = JSON_OBJECT('aa', 1, 'b', REPEAT('x', 40)), replaced = '[1]', last = 6;
            SET binlog_row_value_options = PARTIAL_JSON;
            UPDATE edit SET edited = JSON_SET(edited, '$.aa', 2), replaced = '[2]', last = 7 WHERE id = @id",
            json!({"edited": format!(r#"{{"aa": 2, "b": "{}"}}"#, "x".repeat(40)), "replaced": "[2]", "last": 7}),
        ));
    }
    if flavor == Flavor::Mysql9 {
        let write = "INSERT embedding SET id = @id, v = STRING_TO_VECTOR('[1.5,-2]')";
        cases.push(case("embedding", "v VECTOR(2)", write, json!({"v": "[1.5,-2]"})));
    }
    cases
}

#[tokio::test]
async fn the_copy_and_the_stream_give_the_same_exact_values_on_every_server() -> Result<()> {
    for flavor in crate::ddl::servers()? {
        check(flavor).await.with_context(|| format!("on {flavor}"))?;
    }
    Ok(())
}

async fn check(flavor: Flavor) -> Result<()> {
    let options = MysqlOptions::default().flavor(flavor).flag("--default-time-zone=+09:00");
    let (server, kafka) = tokio::try_join!(Mysql::start_with(options), Kafka::shared())?;
    let run = async |sql: &str| server.exec(&format!("USE d; SET sql_mode = ''; {sql}")).await;
    let cases = cases(flavor);
    let writes: String = cases.iter().map(|case| format!("{};", case.write)).collect();

    server.exec("CREATE DATABASE d").await?;
    let invisible = if flavor == Flavor::Mysql57 { "" } else { "INVISIBLE" };
    for Case { table, columns, .. } in &cases {
        run(&format!("CREATE TABLE {table} (id INT DEFAULT 0 {invisible} PRIMARY KEY, {columns})")).await?;
    }
    run("CREATE TABLE token (k BINARY(4) PRIMARY KEY, n INT)").await?;
    run(&format!("SET @id = 1; {writes} INSERT token VALUES (x'AB000000', 1)")).await?;

    // Chicago's rules, spelled out so that they need no zone database.
    let dir = scratch_dir("chicago")?;
    let (program, binary) = (dir.path().join("worker"), product::binary("changefeed-worker")?);
    fs::write(&program, format!("#!/bin/sh\nTZ=CST6CDT,M3.2.0,M11.1.0 exec '{}' \"$@\"\n", binary.display()))?;
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755))?;
    let feed = lossless_feed(&server, kafka, "snapshot-and-follow");
    let worker = Worker::start_program(&program, &feed.manifest(), &[])?;
    wait_until_caught_up(&worker, kafka, &feed).await?;
    run(&format!("SET @id = 2; {writes} UPDATE token SET n = 2")).await?;
    wait_until_caught_up(&worker, kafka, &feed).await?;

    let mut messages = Vec::new();
    for record in kafka.records(&feed.topic).await? {
        messages.push((record.key_json()?["payload"].take(), record.value_json()?["payload"].take()));
    }
    let latest = |table: &str, key: &Value, copied: bool| {
        let is_it = |(its_key, value): &&(Value, Value)| {
            its_key == key && value["source"]["table"] == table && (value["op"] == "r") == copied
        };
        messages.iter().rfind(is_it).map(|(_, value)| &value["after"])
    };
    for Case { table, mut expected, .. } in cases {
        for id in [1, 2] {
            expected["id"] = id.into();
            assert_eq!(latest(table, &json!({"id": id}), id == 1), Some(&expected), "{table} on {flavor}");
        }
    }
    for n in [1, 2] {
        assert_eq!(latest("token", &json!({"k": "qwAAAA=="}), n == 1), Some(&json!({"k": "qwAAAA==", "n": n})));
    }

    // An absent column must not pass for NULL.
    run("SET binlog_row_image = MINIMAL; INSERT sign SET id = 3, b = 4000000000").await?;
    let report = worker.wait_for_reason("ErrUnsupportedEvent").await?;
    ensure!(report.to_string().contains("binlog_row_image"), "{report}");
    assert_eq!(kafka.records(&feed.topic).await?.len(), messages.len());
    Ok(())
}
