//! Table definitions for a feed that starts before some DDL.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Flavor, PATIENCE, Worker, eventually};
use serde_json::{Value, json};

use super::super::{Rig, assert_says, stop, wait_for_report};
use super::on_each_server;
use super::relay::Relay;
use super::start::{feed_from, here, refusal};

/// The keys and the images of the first `count` rows.
async fn rows_of(rig: &Rig<'_>, feed: &Feed, count: usize) -> Result<Vec<(Value, Value)>> {
    eventually("the rows", PATIENCE, async || {
        let mut rows = Vec::new();
        for record in rig.kafka.records(&feed.topic).await? {
            let mut change = record.value_json()?["payload"].take();
            if change["op"] == "c" {
                rows.push((record.key_json()?["payload"].take(), change["after"].take()));
            }
        }
        ensure!(rows.len() == count, "{rows:?}");
        Ok(rows)
    })
    .await
}

#[tokio::test]
async fn what_the_log_proves_is_used_and_ddl_on_a_quiet_table_stalls_nothing() -> Result<()> {
    on_each_server("past", &[false, true], async |rig, _| {
        rig.mysql
            .exec(
                "USE shop; CREATE TABLE moved (id INT PRIMARY KEY, a INT, b INT); CREATE TABLE quiet LIKE moved;
                 CREATE TABLE x (id INT PRIMARY KEY, x INT); CREATE TABLE y (id INT PRIMARY KEY, y INT);
                 CREATE TABLE again (old INT); CREATE TABLE dumped (id INT, kept INT);
                 CREATE DATABASE gone; CREATE TABLE gone.t (old INT); CREATE DATABASE legacy CHARSET latin2",
            )
            .await?;
        let start = here(&rig.mysql).await?;
        rig.mysql
            .exec(
                "USE shop; SET NAMES utf8mb4; INSERT INTO orders VALUES (1, 'n'); CREATE DATABASE IF NOT EXISTS shop;
                 CREATE TABLE IF NOT EXISTS dumped (other INT, names INT); INSERT INTO dumped VALUES (1, 2);
                 ALTER TABLE moved MODIFY b INT AFTER id; CREATE TABLE twin LIKE moved; ALTER TABLE moved ADD c INT;
                 INSERT INTO moved (id, a, b) VALUES (1, 10, 20); INSERT INTO twin (id, a, b) VALUES (1, 10, 20);
                 ALTER TABLE quiet DROP a; ALTER TABLE quiet RENAME still;
                 RENAME TABLE x TO z, y TO x, z TO y; INSERT INTO x VALUES (1, 2);
                 DROP TABLE again; CREATE TABLE again (new INT); INSERT INTO again VALUES (1); ALTER TABLE again CHANGE new newer INT;
                 DROP DATABASE gone; CREATE DATABASE gone CHARSET greek; CREATE TABLE IF NOT EXISTS gone.t (new CHAR(1));
                 INSERT INTO gone.t VALUES ('λ'); DROP DATABASE gone;
                 CREATE TABLE legacy.early (t CHAR(1)); INSERT INTO legacy.early VALUES ('ł'); ALTER DATABASE legacy CHARSET greek;
                 CREATE TABLE legacy.late (t CHAR(1)); INSERT INTO legacy.late VALUES ('λ'); DROP TABLE legacy.late",
            )
            .await?;
        let rig = rig.feed(|feed| feed.set("source.start-from", start));
        let worker = rig.launch()?;
        let mut rows = vec![
            r#"orders c {"id":1,"note":"n"}"#,
            r#"dumped c {"id":1,"kept":2}"#,
            r#"moved c {"id":1,"a":10,"b":20,"c":null}"#,
            r#"twin c {"id":1,"a":10,"b":20}"#,
            r#"x c {"id":1,"y":2}"#,
            r#"again c {"new":1}"#,
            r#"t c {"new":"λ"}"#,
            r#"early c {"t":"ł"}"#,
            r#"late c {"t":"λ"}"#,
        ];
        rig.wait_for_rows(&rows).await?;
        let payloads = rig.payloads().await?;
        for (text, kind) in [("DROP a", "ALTER"), ("RENAME still", "ALTER"), ("twin LIKE", "CREATE"), (".early", "CREATE")] {
            let ddl = payloads.iter().find(|payload| payload["ddl"].to_string().contains(text)).context(text)?;
            assert_eq!(ddl["tableChanges"][0]["type"], kind, "{ddl}");
        }

        // By now the table that had no rows is known too, which the next DDL must not undo.
        let now = jiff::Timestamp::now();
        let is_past = |time: &Value| time.as_str().and_then(|time| time.parse().ok()) > Some(now);
        let report = wait_for_report(&worker, "a heartbeat", |report| is_past(&report["position"]["time"])).await?;
        assert_eq!(report["lastError"], json!(null));
        rig.orders().insert(2).await?;
        rows.push(r#"orders c {"id":2,"note":"x"}"#);
        rig.wait_for_rows(&rows).await?;
        stop(worker).await?;
        rig.mysql.exec("USE shop; INSERT INTO still VALUES (1, 20); ALTER TABLE still CHANGE b c INT").await?;
        let _worker = rig.launch()?;
        rows.push(r#"still c {"id":1,"b":20}"#);
        rig.wait_for_rows(&rows).await
    })
    .await
}

#[tokio::test]
async fn rows_before_ddl_refuse_the_start_and_the_place_that_is_named_works() -> Result<()> {
    on_each_server("exposed", &[false], async |rig, _| {
        rig.mysql.exec("CREATE TABLE shop.t (id INT PRIMARY KEY, a INT, b INT)").await?;
        let start = here(&rig.mysql).await?;
        rig.mysql.exec("USE shop; CREATE TABLE made (a INT); INSERT INTO t VALUES (1, 10, 20)").await?;
        // A start after the row of `t` would not see the CREATE that this one needs.
        rig.mysql.exec("INSERT INTO shop.made VALUES (1)").await?;
        let earliest = here(&rig.mysql).await?;
        rig.orders().insert(1).await?;
        let statement = here(&rig.mysql).await?;
        rig.mysql
            .exec("USE shop; ALTER TABLE t MODIFY b INT AFTER id; DROP TABLE made; INSERT INTO t VALUES (2, 20, 10)")
            .await?;

        let shown = |at: &Value| format!("{{file: {}, offset: {}}}", at["file"].as_str().unwrap(), at["offset"]);
        let (at, works) = (format!("at {}", shown(&statement)), format!("works is {}", shown(&earliest)));
        let rig = rig.feed(|feed| feed.set("source.start-from", start.clone()));
        let worker = rig.launch()?;
        let report = worker.wait_for_reason("ErrTableDefinition").await?;
        for told in [&report["message"], &refusal(&rig.feed).await?] {
            assert_says(told, &["rows of shop.t", "MODIFY b", &at, &works]);
        }
        stop(worker).await?;

        let others = feed_from(&rig, start).set("filter.rules", json!(["shop.*", "!shop.t"]));
        assert!(Worker::command("check", &others.manifest(), &[]).await?.status.success());
        let rig = rig.feed(|feed| feed.set("source.start-from", earliest));
        let _worker = rig.launch()?;
        rig.wait_for_rows(&[r#"orders c {"id":1,"note":"x"}"#, r#"t c {"id":2,"a":10,"b":20}"#]).await
    })
    .await
}

/// The server answers `KILL QUERY` as if its log had ended. Believing it would swap the row's two values.
#[tokio::test]
async fn a_scan_that_is_killed_still_finds_the_ddl_ahead() -> Result<()> {
    on_each_server("killed-scan", &[false], async |rig, _| {
        rig.mysql.exec("USE shop; CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT)").await?;
        let start = here(&rig.mysql).await?;
        // More than the relay lets pass and the sockets hold.
        let bulk: String =
            (0..24).map(|id| format!("INSERT INTO orders VALUES ({id}, REPEAT('x', 1000000));")).collect();
        let script = format!("USE shop; INSERT INTO t VALUES (1, 10, 20); {bulk} ALTER TABLE t MODIFY b INT AFTER id");
        rig.mysql.exec(&script).await?;

        let relay = Relay::to(&rig.mysql).await?;
        let held = relay.hold_a_long_answer();
        let kill = async {
            held.await?;
            let readers = "SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'";
            let mut killed = 0;
            for id in rig.mysql.query(readers).await?.into_iter().flatten().flatten() {
                // An earlier reader may have ended meanwhile.
                killed += usize::from(rig.mysql.exec(&format!("KILL QUERY {id}")).await.is_ok());
            }
            ensure!(killed > 0, "the scan had ended");
            relay.release();
            Ok(())
        };
        let feed = feed_from(&rig, start).set("source.uri", &*relay.uri);
        let (printed, ()) = tokio::try_join!(refusal(&feed), kill)?;
        assert_says(&printed, &["rows of shop.t", "MODIFY b"]);
        Ok(())
    })
    .await
}

/// A feed that was running all along is the judge.
#[tokio::test]
async fn full_row_metadata_gives_the_same_keys_and_values_as_the_definition() -> Result<()> {
    on_each_server("metadata", &[false], async |rig, _| {
        if rig.mysql.flavor() == Flavor::Mysql57 {
            return Ok(());
        }
        rig.mysql
            .exec(
                "SET GLOBAL binlog_row_metadata = FULL; USE shop; SET NAMES utf8mb4;
                 CREATE TABLE t (y YEAR, u INT UNSIGNED NOT NULL, s TINYINT, d DECIMAL(9,2) UNSIGNED, f FLOAT, bits BIT(9), p POINT,
                     c CHAR(3) CHARSET koi8r NOT NULL, v VARCHAR(300) CHARSET utf16, x TEXT CHARSET sjis, b BINARY(3), vb VARBINARY(5),
                     l BLOB, e ENUM('é', 'b') CHARSET latin1, st SET('x', 'ü'), j JSON, dt DATETIME(6), ts TIMESTAMP(2) NULL,
                     tm TIME(1), day DATE, PRIMARY KEY (c, u));
                 CREATE TABLE computed (id INT PRIMARY KEY, twice INT AS (id * 2) VIRTUAL)",
            )
            .await?;
        let _judge = rig.ready_worker().await?;
        let start = here(&rig.mysql).await?;
        rig.mysql
            .exec(
                "USE shop; SET NAMES utf8mb4;
                 INSERT INTO t VALUES (1999, 4000000000, -1, 1.5, 0.1, 257, POINT(1, 2), 'ж', '🙂', '表', x'AB', x'AB00', x'FF', 'é',
                     'x,ü', '[1, 2]', '2024-02-29 01:02:03.000004', '2024-02-29 01:02:03.45', '-300:10:20.5', '2024-02-29');
                 ALTER TABLE t MODIFY u BIGINT NOT NULL FIRST, MODIFY e ENUM('b', 'é'); INSERT INTO t (u, c, e) VALUES (-1, 'a', 'é');
                 ALTER TABLE t CHANGE e other ENUM('é', 'b'); INSERT INTO t (u, c, other) VALUES (2, 'a', 'b')",
            )
            .await?;
        let late = feed_from(&rig, start.clone());
        let _worker = Worker::start(&late.manifest())?;
        assert_eq!(rows_of(&rig, &late, 3).await?, rows_of(&rig, &rig.feed, 3).await?);

        rig.mysql.exec("USE shop; INSERT INTO computed (id) VALUES (1); ALTER TABLE computed ADD a INT").await?;
        assert_says(&refusal(&feed_from(&rig, start)).await?, &["shop.computed", "virtual columns"]);
        if rig.mysql.flavor() == Flavor::MariaDb {
            rig.mysql.exec("CREATE TABLE shop.ids (id UUID)").await?;
            let start = here(&rig.mysql).await?;
            rig.mysql.exec("USE shop; INSERT INTO ids VALUES (UUID()); DROP TABLE ids").await?;
            assert_says(&refusal(&feed_from(&rig, start)).await?, &["shop.ids", "BINARY from UUID"]);
        }
        Ok(())
    })
    .await
}
