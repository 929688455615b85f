//! Transactions: large ones, compressed ones, their timestamps, and the kinds that cannot be read.

use anyhow::Result;
use changefeed_e2e::{Flavor, Kafka, MysqlOptions, Worker};
use serde_json::json;

use super::{Rig, assert_says, stop, wait_for_metric};

#[tokio::test]
async fn a_transaction_that_is_cut_in_the_middle_arrives_whole() -> Result<()> {
    const ROWS: i64 = 20_000;
    let rig = Rig::new("cut").await?.feed(|feed| feed.set("sink.debezium-disable-schema", true));
    let worker = rig.ready_worker().await?;
    // The oversized row holds the feed while most of the transaction is still on the server.
    rig.mysql
        .exec(&format!(
            "SET cte_max_recursion_depth = {ROWS}; INSERT INTO shop.orders WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL \
             SELECT i + 1 FROM n WHERE i < {ROWS}) SELECT i, REPEAT('x', IF(i = 100, 2000000, 4000)) FROM n"
        ))
        .await?;
    worker.wait_for_reason("ErrMessageTooLarge").await?;
    let dump = "SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%' ORDER BY id DESC";
    rig.mysql.exec(&format!("KILL {}", rig.mysql.query(dump).await?[0][0].as_ref().unwrap())).await?;
    rig.set_limit(3_000_000).await?;

    wait_for_metric(&worker, "changefeed_sink_messages_total", ROWS as f64).await?;
    assert_eq!(worker.report().await?["lastError"]["reason"], "ErrSourceUnavailable");
    assert!(rig.orders().delivered().await?.into_iter().eq(1..=ROWS));
    Ok(())
}

#[tokio::test]
async fn a_row_longer_than_a_protocol_packet_arrives() -> Result<()> {
    let rig = Rig::new("packet").await?.feed(|feed| feed.uri_parameter("compression", "zstd"));
    rig.mysql.exec("ALTER TABLE shop.orders MODIFY note LONGTEXT").await?;
    let _worker = rig.ready_worker().await?;
    rig.orders().insert_sized(&[(1, 17_000_000), (2, 1)]).await?;
    rig.orders().wait_for_exactly(&[1, 2]).await?;
    assert_eq!(rig.payloads().await?[0]["after"]["note"].as_str().map(str::len), Some(17_000_000));
    Ok(())
}

#[tokio::test]
async fn compression_changes_no_message_on_every_server_that_has_it() -> Result<()> {
    let has_it = |flavor: &Flavor| !matches!(flavor, Flavor::Mysql57 | Flavor::MariaDb);
    for flavor in Flavor::under_test().into_iter().filter(has_it) {
        let options = MysqlOptions::default().flavor(flavor).flag("--binlog-transaction-compression=ON");
        let rig = Rig::with("compressed", options, Kafka::shared().await?).await?;
        let worker = rig.ready_worker().await?;
        for switch in ["OFF", "ON"] {
            let sql = format!(
                "USE shop; SET binlog_transaction_compression = {switch};
                 BEGIN; INSERT INTO orders VALUES (1, REPEAT('é', 500)), (2, NULL); UPDATE orders SET note = 'b';
                 COMMIT; CREATE TABLE copy SELECT id FROM orders; DELETE FROM orders; DROP TABLE copy"
            );
            rig.mysql.exec(&sql).await?;
        }
        rig.orders().insert_sized(&[(3, 1000)]).await?;
        rig.orders().wait_for_exactly(&[1, 2, 1, 2, 1, 2, 1, 2, 3]).await?;
        let mut rows = rig.payloads().await?;
        rows.retain(|row| row["op"].is_string());
        rows.pop();
        let changes: Vec<_> =
            rows.iter().map(|row| [&row["source"]["table"], &row["op"], &row["before"], &row["after"]]).collect();
        assert_eq!(changes[..8], changes[8..], "{flavor}");

        // The position is the end of the compressed event, and a feed goes on from there.
        stop(worker).await?;
        let end = rig.mysql.query(flavor.show_log_status()).await?.remove(0);
        let (file, offset) = (end[0].as_ref().unwrap(), end[1].as_ref().unwrap());
        let log = rig.mysql.query(&format!("SHOW BINLOG EVENTS IN '{file}'")).await?;
        let payloads = log.iter().filter(|event| event[2].as_deref() == Some("Transaction_payload"));
        assert!(payloads.count() >= 3, "{flavor}: {log:?}");
        let worker = rig.ready_worker().await?;
        assert_eq!(worker.report().await?["position"]["source"], format!("{file}:{offset}"));
        rig.orders().insert(4).await?;
        rig.orders().wait_for_exactly(&[1, 2, 1, 2, 1, 2, 1, 2, 3, 4]).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_compressed_transaction_streams_and_is_resumed_in_its_middle() -> Result<()> {
    const MIB: usize = 1 << 20;
    let rig = Rig::new("inflated").await?.feed(|feed| feed.set("filter.rules", json!(["shop.orders"])));
    rig.mysql.exec("CREATE TABLE shop.bulk (note MEDIUMTEXT)").await?;
    let worker = rig.ready_worker().await?;
    rig.mysql
        .exec(&format!(
            "USE shop; SET binlog_transaction_compression = ON; BEGIN; INSERT INTO orders (id) VALUES (1);
             INSERT INTO bulk WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 150)
                 SELECT REPEAT('x', {MIB}) FROM n;
             INSERT INTO orders VALUES (2, NULL), (3, REPEAT('x', 2 * {MIB})), (4, NULL); COMMIT"
        ))
        .await?;
    let report = worker.wait_for_reason("ErrMessageTooLarge").await?;
    assert_says(&report["position"]["source"], &["then 152 rows"]);
    if cfg!(target_os = "linux") {
        let status = std::fs::read_to_string(format!("/proc/{}/status", worker.id()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
        assert!(peak.unwrap().parse::<usize>()? * 1024 < 100 * MIB, "{peak:?} KiB");
    }
    stop(worker).await?;
    rig.set_limit(3 * MIB).await?;
    let _worker = rig.ready_worker().await?;
    rig.orders().wait_for_exactly(&[1, 2, 3, 4]).await
}

#[tokio::test]
async fn start_ts_dates_the_first_write_and_a_forged_time_is_ignored() -> Result<()> {
    let rig = Rig::new("clock").await?.feed(|feed| feed.set("sink.debezium.include-start-ts", true));
    let _worker = rig.ready_worker().await?;
    rig.mysql
        .exec(
            "USE shop; BEGIN; INSERT INTO orders (id) VALUES (1); DO SLEEP(2); INSERT INTO orders (id) VALUES (2); COMMIT;
             SET TIMESTAMP = 2000000000; SET original_commit_timestamp = 2000000000000000; INSERT INTO orders (id) VALUES (3)",
        )
        .await?;
    rig.orders().wait_for_exactly(&[1, 2, 3]).await?;
    let stamps: Vec<_> = rig
        .payloads()
        .await?
        .iter()
        .map(|row| ["start_ts", "commit_ts"].map(|name| row["source"][name].as_u64().unwrap()))
        .collect();
    let ([start, commit], [forged_start, forged_commit]) = (stamps[0], stamps[2]);
    assert_eq!(stamps[0], stamps[1]);
    assert!((commit >> 18) / 1000 - (start >> 18) / 1000 >= 2, "{stamps:?}");
    assert!(forged_commit == commit + 1 && start < forged_start && forged_start < forged_commit, "{stamps:?}");
    Ok(())
}

#[tokio::test]
async fn what_cannot_be_read_stops_the_feed_instead_of_being_skipped() -> Result<()> {
    let write = "UPDATE orders SET note = 'n'";
    let rig = Rig::new("unreadable").await?;
    rig.orders().insert(1).await?;
    for (case, (sql, cause)) in [
        (format!("SET binlog_row_image = MINIMAL; {write}"), "binlog_row_image"),
        (format!("SET binlog_format = STATEMENT; {write}"), "logged as a statement"),
    ]
    .into_iter()
    .enumerate()
    {
        rig.mysql.exec("UPDATE shop.orders SET note = NULL").await?;
        let feed = rig.feed.clone().set("sink.checkpoint-topic", format!("{}-{case}", rig.feed.topic));
        let worker = Worker::start(&feed.manifest())?;
        worker.wait_until_ready().await?;
        rig.mysql.exec(&format!("USE shop; {sql}")).await?;
        assert_says(&worker.wait_for_reason("ErrUnsupportedEvent").await?, &[cause]);
    }
    assert!(rig.payloads().await?.is_empty());
    Ok(())
}

#[tokio::test]
async fn the_same_kinds_pass_where_nothing_is_captured() -> Result<()> {
    let rig = Rig::new("elsewhere").await?.feed(|feed| feed.set("filter.rules", json!(["shop.*"])));
    let worker = rig.ready_worker().await?;
    rig.mysql
        .exec(
            "CREATE DATABASE other; USE other; CREATE TABLE t (id INT PRIMARY KEY, a INT); SET binlog_row_image = MINIMAL;
             XA START 'x'; INSERT INTO t (id) VALUES (1); XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x';
             XA START 'y'; INSERT INTO t (id) VALUES (2); XA END 'y'; XA COMMIT 'y' ONE PHASE;
             SET binlog_format = STATEMENT; UPDATE t SET a = RAND(); CREATE USER someone IDENTIFIED BY 'orders'; ANALYZE TABLE shop.orders",
        )
        .await?;
    rig.orders().insert(1).await?;
    rig.orders().wait_for_exactly(&[1]).await?;
    let report = worker.report().await?;
    assert_eq!(
        (&report["lastError"], report["warnings"].as_array().map(Vec::len)),
        (&json!(null), Some(1)),
        "{report}"
    );
    assert_says(&report["warnings"], &["as statements"]);
    Ok(())
}
