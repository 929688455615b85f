//! What only MariaDB does.

use anyhow::{Result, ensure};
use changefeed_e2e::{Flavor, Kafka, Mysql, MysqlOptions, PATIENCE, Worker, eventually};
use mysql_async::prelude::Queryable;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::super::{Rig, assert_says, stop};
use super::{log_end, purge_all_but_the_current_log, wait_for_the_next_second};

fn options() -> MysqlOptions {
    MysqlOptions::default().flavor(Flavor::MariaDb)
}

async fn rig(label: &str, options: MysqlOptions) -> Result<Rig<'static>> {
    Rig::with(label, options, Kafka::shared().await?).await
}

#[tokio::test]
async fn its_own_kinds_of_event_are_followed() -> Result<()> {
    let rig = rig("own-events", options().flag("--log-bin-compress").flag("--log-bin-compress-min-len=10")).await?;
    let rig = rig.feed(|feed| feed.set("filter.rules", json!(["shop.*"])));
    let worker = rig.ready_worker().await?;
    rig.mysql
        .exec(
            "USE shop; CREATE TABLE t (id INT PRIMARY KEY, a TEXT); INSERT INTO t VALUES (1, 'long enough'), (2, 'long enough');
             SET binlog_alter_two_phase = ON; ALTER TABLE t ADD b INT DEFAULT 7 AFTER id",
        )
        .await?;
    let failing = "SET binlog_alter_two_phase = ON; ALTER TABLE shop.t CHANGE b never INT UNIQUE";
    assert!(rig.mysql.exec(failing).await.is_err());
    rig.mysql
        .exec(
            "USE shop; SET gtid_domain_id = 4; UPDATE t SET a = 'longer than that' WHERE id = 1; DELETE FROM t WHERE id = 2;
             CREATE DATABASE other; CREATE TABLE other.t (a INT);
             XA START 'x'; INSERT INTO other.t VALUES (1); XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x'",
        )
        .await?;
    let mut session = rig.mysql.connect().await?;
    session.query_drop(&b"USE shop; SET NAMES latin1; CREATE TABLE sent (\n  `\xc3\xa9` INT)"[..]).await?;
    session.query_drop(&b"CREATE OR REPLACE TABLE made SELECT 1 AS \xe9; INSERT INTO sent VALUES (2)"[..]).await?;
    rig.wait_for_rows(&[
        r#"t c {"id":1,"a":"long enough"}"#,
        r#"t c {"id":2,"a":"long enough"}"#,
        r#"t u {"id":1,"b":7,"a":"longer than that"}"#,
        r#"t d {"id":2,"b":7,"a":"long enough"}"#,
        r#"made c {"é":1}"#,
        r#"sent c {"Ã©":2}"#,
    ])
    .await?;
    let log =
        format!("{:?}", rig.mysql.query(&format!("SHOW BINLOG EVENTS IN '{}'", log_end(&rig.mysql).await?.0)).await?);
    let kinds = ["Query_compressed", "Write_rows_compressed", "Update_rows_compressed", "Delete_rows_compressed"];
    assert_says(&json!(log), &[&kinds[..], &["COMMIT ALTER", "ROLLBACK ALTER"]].concat());
    let report = worker.report().await?;
    assert!(report["lastError"].is_null() && !report.to_string().contains("XA"), "{report}");
    Ok(())
}

#[tokio::test]
async fn a_table_that_a_failed_replacement_drops_is_reported_despite_the_rollback() -> Result<()> {
    let rig = rig("replacement", options()).await?;
    let _worker = rig.ready_worker().await?;
    rig.mysql.exec("CREATE TABLE shop.t (id INT PRIMARY KEY)").await?;
    let failing = "CREATE OR REPLACE TABLE shop.t (id INT PRIMARY KEY) SELECT 1 AS id UNION ALL SELECT 1";
    assert!(rig.mysql.exec(failing).await.is_err());
    rig.orders().insert(1).await?;
    rig.orders().wait_for_exactly(&[1]).await?;
    assert_says(&rig.payloads().await?[1]["ddl"], &["DROP TABLE"]);
    Ok(())
}

#[tokio::test]
async fn a_raw_default_is_harmless_and_a_copy_of_a_temporary_table_is_not_guessed() -> Result<()> {
    let rig = rig("definitions", options()).await?;
    rig.mysql.exec("CREATE TABLE shop.raw (id INT PRIMARY KEY, b BINARY(1) DEFAULT x'ff')").await?;
    let worker = rig.ready_worker().await?;
    rig.mysql.exec("INSERT INTO shop.raw (id) VALUES (1)").await?;
    rig.wait_for_rows(&[r#"raw c {"id":1,"b":"/w=="}"#]).await?;

    // The log gives the copy's columns without their character set.
    rig.mysql
        .exec("USE shop; CREATE TEMPORARY TABLE model (t TEXT) CHARSET koi8r; CREATE TABLE copy LIKE model")
        .await?;
    assert_says(&worker.wait_for_reason("ErrUnsupportedDdl").await?["message"], &["shop.copy"]);
    Ok(())
}

#[tokio::test]
async fn more_undone_rows_than_can_be_held_are_dropped_too() -> Result<()> {
    let rig = rig("undone", options()).await?.feed(|feed| feed.set("filter.rules", json!(["shop.orders"])));
    let worker = rig.ready_worker().await?;
    rig.mysql
        .exec(
            "USE shop; CREATE TABLE plain (a INT) ENGINE = MyISAM; BEGIN; INSERT INTO orders (id) VALUES (0); SAVEPOINT a;
             INSERT INTO orders SELECT seq, REPEAT('x', 500000) FROM seq_1_to_20; INSERT INTO plain VALUES (1);
             ROLLBACK TO a; COMMIT",
        )
        .await?;
    rig.orders().insert(21).await?;
    rig.orders().wait_for_exactly(&[0, 21]).await?;
    assert_eq!(worker.report().await?["lastError"], json!(null));
    Ok(())
}

#[tokio::test]
async fn a_replica_takes_over_by_gtid_in_every_domain() -> Result<()> {
    let rig = rig("failover", options()).await?;
    let replica = Mysql::start_with(options().flag("--server-id=2")).await?;
    let address = rig.mysql.address();
    let (host, port) = address.split_once(':').unwrap();
    let (user, password) = (Mysql::USER, Mysql::PASSWORD);
    let insert = |domain, id| format!("SET gtid_domain_id = {domain}; INSERT INTO shop.orders (id) VALUES ({id});");
    let orders = rig.orders();
    let worker = rig.ready_worker().await?;
    rig.mysql.exec(&[insert(0, 1), insert(5, 2)].concat()).await?;
    orders.wait_for_exactly(&[1, 2]).await?;
    stop(worker).await?;

    let promoted = rig.feed.clone().set("source.uri", replica.uri()).manifest();
    let worker = Worker::start(&promoted)?;
    assert_says(&worker.wait_for_reason("ErrSourceChanged").await?["message"], &["lacks transactions", "5-1-1"]);
    stop(worker).await?;

    // The replica's own domain comes first in its log, before all that the feed has read.
    replica
        .exec(&format!(
            "SET sql_log_bin = 0; CREATE DATABASE early; CREATE TABLE early.orders (id INT PRIMARY KEY); SET sql_log_bin = 1;
             SET gtid_domain_id = 9; INSERT INTO early.orders VALUES (3); FLUSH BINARY LOGS;
             CHANGE MASTER TO MASTER_HOST = '{host}', MASTER_PORT = {port}, MASTER_USER = '{user}',
                 MASTER_PASSWORD = '{password}', MASTER_USE_GTID = slave_pos; START SLAVE"
        ))
        .await?;
    let replicated = async |rows| {
        eventually("the replica to catch up", PATIENCE, async || {
            ensure!(replica.query("SELECT id FROM shop.orders").await?.len() == rows);
            Ok(())
        })
        .await
    };
    replicated(2).await?;
    let worker = Worker::start(&promoted)?;
    assert_says(&worker.wait_for_reason("ErrSourceChanged").await?["message"], &["gtid_strict_mode"]);
    stop(worker).await?;
    replica.exec("SET GLOBAL gtid_strict_mode = ON").await?;
    let worker = Worker::start(&promoted)?;
    orders.wait_for_exactly(&[1, 2, 3]).await?;
    stop(worker).await?;

    // Its file position now lies before rows that were read on the first server, and must not be used.
    rig.mysql.exec(&insert(0, 4)).await?;
    replicated(3).await?;
    replica.exec(&format!("STOP SLAVE; {}", insert(5, 5))).await?;
    let worker = Worker::start(&promoted)?;
    orders.wait_for_exactly(&[1, 2, 3, 4, 5]).await?;
    stop(worker).await?;

    // From here on its file position will do.
    replica.exec(&format!("SET GLOBAL gtid_strict_mode = OFF; {}", insert(0, 6))).await?;
    let worker = Worker::start(&promoted)?;
    orders.wait_for_exactly(&[1, 2, 3, 4, 5, 6]).await?;
    stop(worker).await?;
    assert_says(&rig.launch()?.wait_for_reason("ErrSourceChanged").await?["message"], &["lacks transactions"]);
    Ok(())
}

#[tokio::test]
async fn deleting_a_domain_does_not_hide_its_purged_transactions() -> Result<()> {
    let rig = rig("domain", options().gtids(true)).await?;
    let worker = rig.ready_worker().await?;
    let insert = |id| format!("SET gtid_domain_id = 5; INSERT INTO shop.orders (id) VALUES ({id})");
    rig.mysql.exec(&insert(1)).await?;
    rig.orders().wait_for_exactly(&[1]).await?;
    stop(worker).await?;

    rig.mysql.exec(&insert(2)).await?;
    for flush in ["FLUSH BINARY LOGS", "FLUSH BINARY LOGS DELETE_DOMAIN_ID = (5)"] {
        rig.mysql.exec(flush).await?;
        purge_all_but_the_current_log(&rig.mysql).await?;
    }
    rig.launch()?.wait_for_reason("ErrSourceChanged").await.map(drop)
}

#[tokio::test]
async fn a_purge_of_only_what_was_read_is_survived_and_a_reset_is_not() -> Result<()> {
    let rig = rig("reset", options().gtids(true)).await?;
    let orders = rig.orders();
    let worker = rig.ready_worker().await?;
    orders.insert(1).await?;
    orders.wait_for_exactly(&[1]).await?;
    stop(worker).await?;
    rig.mysql.exec("FLUSH BINARY LOGS").await?;
    purge_all_but_the_current_log(&rig.mysql).await?;
    orders.insert(2).await?;
    let worker = rig.ready_worker().await?;
    orders.wait_for_exactly(&[1, 2]).await?;
    stop(worker).await?;

    // The same GTIDs come again, in a file of the same name and in a later one.
    wait_for_the_next_second(&rig.mysql).await?;
    for file in [2, 7] {
        let reset = format!("RESET MASTER TO {file}");
        eventually("the reset, once no reader is left", PATIENCE, async || rig.mysql.exec(&reset).await).await?;
        for id in 0..9 {
            orders.insert_sized(&[(file * 10 + id, 1000)]).await?;
        }
        let worker = rig.launch()?;
        assert_says(&worker.wait_for_reason("ErrSourceChanged").await?["message"], &["reset or replaced"]);
        stop(worker).await?;
    }
    Ok(())
}

/// Relays a connection, and clears the end position of the events inside transactions, as MariaDB 11.4 does.
async fn relay_without_end_positions(client: TcpStream, server: String) -> Result<()> {
    const INSIDE_TRANSACTIONS: [u8; 6] = [16, 19, 23, 24, 25, 160];

    let (mut from_client, mut to_client) = client.into_split();
    let (mut from_server, mut to_server) = TcpStream::connect(server).await?.into_split();
    tokio::spawn(async move { tokio::io::copy(&mut from_client, &mut to_server).await });
    loop {
        let frame = from_server.read_u32_le().await?;
        let mut packet = vec![0; frame as usize & 0xff_ffff];
        from_server.read_exact(&mut packet).await?;
        let is_event =
            packet.len() >= 20 && packet[0] == 0 && packet[10..14] == (packet.len() as u32 - 1).to_le_bytes();
        if is_event && INSIDE_TRANSACTIONS.contains(&packet[5]) {
            packet[14..18].fill(0);
        }
        to_client.write_all(&[&frame.to_le_bytes()[..], &packet].concat()).await?;
    }
}

#[tokio::test]
async fn events_without_an_end_position_are_delivered_and_counted() -> Result<()> {
    let rig = rig("no-ends", options().flag("--binlog-checksum=NONE")).await?;
    let (relay, server) = (TcpListener::bind("127.0.0.1:0").await?, rig.mysql.address());
    let uri = format!("mysql://{}", relay.local_addr()?);
    let rig = rig.feed(|feed| feed.set("source.uri", uri));
    tokio::spawn(async move {
        while let Ok((client, _)) = relay.accept().await {
            tokio::spawn(relay_without_end_positions(client, server.clone()));
        }
    });

    let orders = rig.orders();
    let worker = rig.ready_worker().await?;
    orders.insert(1).await?;
    orders.insert(2).await?;
    orders.wait_for_exactly(&[1, 2]).await?;
    stop(worker).await?;
    let worker = rig.ready_worker().await?;
    let (file, offset) = log_end(&rig.mysql).await?;
    assert_eq!(worker.report().await?["position"]["source"], format!("0-1-4 at {file}:{offset}"));
    orders.insert(3).await?;
    orders.insert(4).await?;
    orders.wait_for_exactly(&[1, 2, 3, 4]).await
}
