//! Rows are read by the definition in force where they stand in the log.

use anyhow::Result;
use changefeed_e2e::{Flavor, Kafka, Mysql, MysqlOptions};
use serde_json::json;

use super::{Rig, assert_says, stop, wait_for_report};

#[tokio::test]
async fn a_feed_that_is_behind_follows_column_moves_and_table_swaps() -> Result<()> {
    let rig = Rig::new("behind").await?.feed(|feed| feed.set("filter.rules", json!(["shop.t"])));
    rig.mysql.exec("CREATE TABLE shop.t (id INT PRIMARY KEY, a INT, b INT)").await?;
    stop(rig.ready_worker().await?).await?;
    rig.mysql
        .exec(
            "USE shop; INSERT INTO t VALUES (1, 10, 20); ALTER TABLE t MODIFY b INT AFTER id; INSERT INTO t VALUES (2, 20, 10);
             CREATE TABLE n LIKE t; ALTER TABLE n ADD z TEXT; INSERT INTO n (id, a, b) SELECT id, a, b FROM t",
        )
        .await?;
    let worker = rig.ready_worker().await?;
    let before = [r#"t c {"id":1,"a":10,"b":20}"#, r#"t c {"id":2,"a":10,"b":20}"#];
    rig.wait_for_rows(&before).await?;
    stop(worker).await?;

    rig.mysql
        .exec(
            "USE shop; RENAME TABLE t TO o, n TO t; INSERT INTO t (id, z) VALUES (3, 'z'); DELETE FROM o; DROP TABLE t, o;
             CREATE TABLE t SELECT 'made' AS how",
        )
        .await?;
    let _worker = rig.launch()?;
    rig.wait_for_rows(&[before[0], before[1], r#"t c {"id":3,"a":null,"b":null,"z":"z"}"#, r#"t c {"how":"made"}"#])
        .await
}

#[tokio::test]
async fn a_first_start_during_ddl_gets_the_definitions_of_its_position() -> Result<()> {
    let rig = Rig::new("racing").await?;
    rig.mysql.exec("CREATE TABLE shop.t (id INT AUTO_INCREMENT PRIMARY KEY, a INT, b INT)").await?;
    let worker = rig.launch()?;
    let mut rounds_after_ready = 0;
    while rounds_after_ready < 3 {
        rounds_after_ready += usize::from(worker.is_ready().await.unwrap_or(false));
        for moved in ["b", "a"] {
            let sql =
                format!("USE shop; ALTER TABLE t MODIFY {moved} INT AFTER id; INSERT INTO t (a, b) VALUES (10, 20)");
            rig.mysql.exec(&sql).await?;
        }
    }
    rig.orders().insert(-1).await?;
    let rows = worker
        .wait_until("the last row", async || {
            let rows: Vec<_> = rig.payloads().await?.into_iter().filter(|payload| payload["op"] == "c").collect();
            anyhow::ensure!(rows.last().is_some_and(|row| row["after"]["id"] == -1));
            Ok(rows)
        })
        .await?;
    assert!(rows.len() > 6);
    for row in &rows[..rows.len() - 1] {
        assert_eq!((&row["after"]["a"], &row["after"]["b"]), (&json!(10), &json!(20)));
    }
    Ok(())
}

#[tokio::test]
async fn a_table_that_the_user_cannot_see_stalls_the_feed_until_it_is_granted() -> Result<()> {
    let rig = Rig::new("grants").await?;
    let user = Mysql::USER;
    rig.mysql
        .exec(&format!(
            "CREATE DATABASE hr; CREATE TABLE hr.pay (id INT PRIMARY KEY); REVOKE SELECT ON *.* FROM {user};
             GRANT SELECT ON shop.* TO {user}"
        ))
        .await?;
    let worker = rig.ready_worker().await?;
    rig.mysql.exec("INSERT INTO hr.pay VALUES (7)").await?;
    assert_says(&worker.wait_for_reason("ErrTableDefinition").await?["message"], &["hr.pay", "cannot see"]);
    rig.mysql.exec(&format!("GRANT SELECT ON hr.* TO {user}")).await?;
    rig.wait_for_rows(&[r#"pay c {"id":7}"#]).await
}

#[tokio::test]
async fn a_change_outside_the_log_is_noticed() -> Result<()> {
    let rig = Rig::new("unlogged").await?;
    let worker = rig.ready_worker().await?;
    rig.mysql.exec("SET sql_log_bin = 0; ALTER TABLE shop.orders MODIFY id INT UNSIGNED").await?;
    rig.orders().insert(4_000_000_000).await?;
    assert_says(&worker.wait_for_reason("ErrTableDefinition").await?["message"], &["shop.orders", "id"]);
    assert!(rig.payloads().await?.is_empty());
    Ok(())
}

#[tokio::test]
async fn labels_that_cannot_be_printed_are_read_from_rows_or_stop_the_feed_on_every_server() -> Result<()> {
    for flavor in Flavor::under_test() {
        check_labels(rig_on("labels", flavor).await?).await?;
    }
    Ok(())
}

async fn rig_on(label: &str, flavor: Flavor) -> Result<Rig<'static>> {
    println!("{flavor}");
    Rig::with(label, MysqlOptions::default().flavor(flavor), Kafka::shared().await?).await
}

async fn check_labels(rig: Rig<'_>) -> Result<()> {
    rig.mysql
        .exec(
            "SET NAMES utf8mb4; CREATE TABLE shop.t (id INT PRIMARY KEY, e ENUM('why?', '🙂', '🙃') COLLATE utf8mb4_bin,
             s SET('a', '🍎', '🍐') COLLATE utf8mb4_bin)",
        )
        .await?;
    let worker = rig.ready_worker().await?;
    rig.mysql.exec("SET NAMES utf8mb4; INSERT INTO shop.t VALUES (1, 'why?', 'a'), (2, '🙂', 'a,🍐')").await?;
    let rows = [r#"t c {"id":1,"e":"why?","s":"a"}"#, r#"t c {"id":2,"e":"🙂","s":"a,🍐"}"#];
    rig.wait_for_rows(&rows).await?;

    rig.mysql.exec("BEGIN; INSERT INTO shop.t VALUES (3, 3, ''); DELETE FROM shop.t WHERE id = 3; COMMIT").await?;
    assert_says(&worker.wait_for_reason("ErrTableDefinition").await?["message"], &["shop.t", "label 3 of column e"]);
    rig.mysql.exec("INSERT INTO shop.t VALUES (4, 3, '')").await?;
    let later =
        [r#"t c {"id":3,"e":"🙃","s":""}"#, r#"t d {"id":3,"e":"🙃","s":""}"#, r#"t c {"id":4,"e":"🙃","s":""}"#];
    rig.wait_for_rows(&[&rows[..], &later].concat()).await
}

#[tokio::test]
async fn legacy_text_is_converted_by_tables_that_the_server_gives() -> Result<()> {
    let rig = Rig::new("charsets").await?;
    let _worker = rig.ready_worker().await?;
    rig.mysql
        .exec(
            "USE shop; SET NAMES utf8mb4;
             CREATE TABLE t (id CHAR(2) CHARSET sjis PRIMARY KEY, a TEXT CHARSET gb18030, b VARCHAR(9) CHARSET greek);
             INSERT INTO t VALUES ('表', 'a中ß🙂', 'λ'); ALTER TABLE t DROP a, DROP b, ADD h TEXT CHARSET hebrew FIRST",
        )
        .await?;
    rig.mysql.exec("SET NAMES utf8mb4; INSERT INTO shop.t VALUES ('א', 'ｱ')").await?;
    rig.wait_for_rows(&[r#"t c {"id":"表","a":"a中ß🙂","b":"λ"}"#, r#"t c {"id":"ｱ","h":"א"}"#]).await
}

#[tokio::test]
async fn mariadbs_own_types_arrive_as_text() -> Result<()> {
    const ID: &str = "123e4567-e89b-12d3-a456-426655440000";

    let rig = rig_on("mariadb-types", Flavor::MariaDb).await?;
    let _worker = rig.ready_worker().await?;
    let create = "CREATE TABLE shop.t (id UUID PRIMARY KEY, a INET4, b INET6, j JSON, z TEXT COMPRESSED CHARSET big5)";
    let insert = format!("INSERT INTO shop.t VALUES ('{ID}', '10.0.0.0', '1:0::2', '[1,2]', REPEAT('中', 99))");
    rig.mysql.exec(&format!("SET NAMES utf8mb4; {create}; {insert}")).await?;
    let row = json!({"id": ID, "a": "10.0.0.0", "b": "1::2", "j": "[1,2]", "z": "中".repeat(99)});
    rig.wait_for_rows(&[&format!("t c {row}")]).await
}

#[tokio::test]
async fn unconvertible_text_stops_the_feed_only_while_its_table_is_captured() -> Result<()> {
    let rig = Rig::new("unconvertible").await?;
    let worker = rig.ready_worker().await?;
    // The server stores this code, and has no character for it.
    let create = "CREATE TABLE shop.places (id INT PRIMARY KEY, name TEXT CHARSET gbk)";
    rig.mysql.exec(&format!("{create}; INSERT INTO shop.places VALUES (7, _gbk x'A140')")).await?;
    rig.orders().insert(1).await?;
    let report = worker.wait_for_reason("ErrUnsupportedEvent").await?;
    assert_says(&report["message"], &["shop.places", "column name", "id=7", "not valid gbk"]);
    assert!(rig.orders().delivered().await?.is_empty());
    stop(worker).await?;

    let rig = rig.feed(|feed| feed.set("filter.rules", json!(["shop.*", "!shop.pla*"])));
    let worker = rig.launch()?;
    rig.orders().wait_for_exactly(&[1]).await?;
    wait_for_report(&worker, "no error", |report| report["ready"] == true && report["lastError"].is_null())
        .await
        .map(drop)
}
