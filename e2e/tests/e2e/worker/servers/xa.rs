//! XA transactions, whose rows are logged before their outcome.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Flavor, Kafka, Mysql, MysqlOptions, PATIENCE, Signal, Worker, eventually};
use serde_json::json;

use super::super::xa::{decide, insert, prepare};
use super::super::{Rig, assert_says, stop, wait_for_report};
use super::{log_end, on_each_server, purge_all_but_the_current_log, value, wait_for_the_next_second};

/// Commits a statement that no feed here captures, and waits for a stored checkpoint after it.
async fn wait_for_the_end(rig: &Rig<'_>, worker: &Worker) -> Result<()> {
    rig.mysql.exec("CREATE DATABASE IF NOT EXISTS mark").await?;
    // MariaDB adds events of its own after a transaction, so its log may end beyond any checkpoint.
    let gtids = if rig.mysql.flavor() == Flavor::MariaDb { "@@gtid_binlog_pos" } else { "@@GLOBAL.gtid_executed" };
    let (gtids, (file, offset)) = (value(&rig.mysql, gtids).await?, log_end(&rig.mysql).await?);
    let end = if gtids.is_empty() { format!("{file}:{offset}") } else { gtids };
    let is_at_end = |report: &serde_json::Value| {
        report["position"]["source"].as_str().and_then(|at| at.split(' ').next()) == Some(&end)
    };
    wait_for_report(worker, &format!("the position {end}"), is_at_end).await.map(drop)
}

fn only_orders(rig: Rig<'_>) -> Rig<'_> {
    rig.feed(|feed| feed.set("filter.rules", json!(["shop.orders"])).set("sink.debezium.include-start-ts", true))
}

#[tokio::test]
async fn rows_come_at_the_commit_whatever_lies_between_it_and_the_prepare() -> Result<()> {
    on_each_server("xa", &[false, true], async |rig, gtids| {
        let rig = only_orders(rig);
        rig.mysql
            .exec("CREATE TABLE shop.other LIKE shop.orders; CREATE TABLE shop.plain (a INT) ENGINE = MyISAM")
            .await?;
        // Before the feed exists. The name "old" is used three times.
        for (id, verb) in [(-1, "COMMIT"), (-2, "ROLLBACK")] {
            prepare(&rig.mysql, "old", &insert(id)).await?;
            rig.mysql.exec("FLUSH BINARY LOGS").await?;
            decide(&rig.mysql, verb, "old").await?;
        }
        for (name, id) in [("old", 20), ("older", 21), ("oldest", -3)] {
            prepare(&rig.mysql, name, &insert(id)).await?;
            rig.mysql.exec("FLUSH BINARY LOGS").await?;
        }

        let worker = rig.ready_worker().await?;
        let mut expected = outcomes_in_one_run(&rig, gtids).await.context("in one run")?;
        decide(&rig.mysql, "ROLLBACK", "oldest").await?;
        decide(&rig.mysql, "COMMIT", "old").await?;
        decide(&rig.mysql, "COMMIT", "older").await?;
        expected.extend([20, 21]);
        rig.orders().wait_for_exactly(&expected).await?;
        assert_eq!(worker.logs().matches("searching for the prepare").count(), 4, "one search finds them all");

        let (rig, worker) = across_restarts(rig, worker, &mut expected).await.context("across restarts")?;
        after_a_purge(rig, worker, &mut expected).await.context("after a purge")
    })
    .await
}

async fn outcomes_in_one_run(rig: &Rig<'_>, gtids: bool) -> Result<Vec<i64>> {
    // This makes MariaDB log the undone row.
    let lasting = if rig.mysql.flavor() == Flavor::MariaDb { "INSERT INTO shop.plain VALUES (1);" } else { "" };
    let undone = format!("SAVEPOINT s; {}; {lasting} ROLLBACK TO s", insert(-4));
    prepare(&rig.mysql, "a", &insert(-5)).await?;
    prepare(&rig.mysql, "b", &format!("{}; {undone}; {}", insert(3), insert(4))).await?;
    wait_for_the_next_second(&rig.mysql).await?;
    rig.orders().insert(1).await?;
    rig.mysql
        .exec(&format!(
            "XA START 'c', 'branch', 7; {}; XA END 'c', 'branch', 7; XA COMMIT 'c', 'branch', 7 ONE PHASE",
            insert(2)
        ))
        .await?;
    rig.orders().wait_for_exactly(&[1, 2]).await?;
    decide(&rig.mysql, "COMMIT", "b").await?;
    decide(&rig.mysql, "ROLLBACK", "a").await?;
    if matches!((rig.mysql.flavor(), gtids), (Flavor::Mysql57, false) | (Flavor::MariaDb, _)) {
        // They log this one's row, although it is never prepared.
        let work = format!("{}; DROP TEMPORARY TABLE shop.x", insert(-6));
        let sql = format!("CREATE TEMPORARY TABLE shop.x (a INT); XA START 'd'; {work}; XA END 'd'; XA ROLLBACK 'd'");
        rig.mysql.exec(&sql).await?;
    }
    rig.orders().insert(5).await?;
    rig.orders().wait_for_exactly(&[1, 2, 3, 4, 5]).await?;

    let rows = rig.payloads().await?;
    let stamps = |name: &str| rows.iter().map(|row| row["source"][name].as_u64().unwrap()).collect::<Vec<_>>();
    let (start, commit) = (stamps("start_ts"), stamps("commit_ts"));
    assert!(commit[1] < commit[2] && commit[2] == commit[3] && commit[3] < commit[4], "{commit:?}");
    assert!(start[2] == start[3] && start[2] < start[0], "{start:?}");
    Ok(vec![1, 2, 3, 4, 5])
}

async fn across_restarts<'a>(rig: Rig<'a>, mut worker: Worker, expected: &mut Vec<i64>) -> Result<(Rig<'a>, Worker)> {
    for (signal, id) in [(Signal::TERM, 30), (Signal::KILL, 40)] {
        prepare(&rig.mysql, "kept", &format!("INSERT INTO shop.other (id) VALUES ({id}); {}", insert(id + 1))).await?;
        prepare(&rig.mysql, "dropped", &insert(-id)).await?;
        rig.orders().insert(id).await?;
        wait_for_the_end(&rig, &worker).await?;
        worker.stop(signal).await?;
        rig.mysql.exec("FLUSH BINARY LOGS; CREATE TABLE IF NOT EXISTS shop.orders (a INT)").await?;
        worker = rig.ready_worker().await?;
        decide(&rig.mysql, "ROLLBACK", "dropped").await?;
        decide(&rig.mysql, "COMMIT", "kept").await?;
        expected.extend([id, id + 1]);
        rig.orders().wait_for_exactly(expected).await?;
        assert!(!worker.logs().contains("searching"), "the checkpoint says where it is");
    }

    // The filter at the commit counts, also over a restart of the server.
    prepare(&rig.mysql, "edit", &format!("INSERT INTO shop.other (id) VALUES (50); {}", insert(-50))).await?;
    wait_for_the_end(&rig, &worker).await?;
    stop(worker).await?;
    let mut rig = rig.feed(|feed| feed.set("filter.rules", json!(["shop.other"])));
    rig.mysql.restart().await?;
    decide(&rig.mysql, "COMMIT", "edit").await?;
    let worker = rig.ready_worker().await?;
    expected.push(50);
    rig.orders().wait_for_exactly(expected).await?;
    wait_for_the_end(&rig, &worker).await?;
    stop(worker).await?;
    let rig = only_orders(rig);
    let worker = rig.ready_worker().await?;
    Ok((rig, worker))
}

async fn after_a_purge(rig: Rig<'_>, worker: Worker, expected: &mut Vec<i64>) -> Result<()> {
    for (name, id) in [("live", 60), ("dropped", -60), ("lost", -61)] {
        prepare(&rig.mysql, name, &insert(id)).await?;
    }
    prepare(&rig.mysql, "elsewhere", "INSERT INTO shop.other (id) VALUES (-62)").await?;
    rig.mysql.exec("FLUSH BINARY LOGS").await?;
    wait_for_the_end(&rig, &worker).await?;
    purge_all_but_the_current_log(&rig.mysql).await?;
    decide(&rig.mysql, "COMMIT", "live").await?;
    expected.push(60);
    rig.orders().wait_for_exactly(expected).await?;
    stop(worker).await?;

    // Another feed, which starts after the prepare and never learns what it changed.
    let newcomer = rig.feed.clone().set("sink.checkpoint-topic", format!("{}-new", rig.feed.topic));
    let newcomer = Worker::start(&newcomer.set("filter.rules", json!(["none.*"])).manifest())?;
    newcomer.wait_until_ready().await?;
    decide(&rig.mysql, "ROLLBACK", "dropped").await?;
    decide(&rig.mysql, "COMMIT", "elsewhere").await?;
    rig.orders().insert(61).await?;
    decide(&rig.mysql, "COMMIT", "lost").await?;
    rig.orders().insert(-63).await?;
    assert_says(&newcomer.wait_for_reason("ErrBinlogPurged").await?["message"], &[&hex::encode("elsewhere")]);
    let worker = rig.launch()?;
    let report = worker.wait_for_reason("ErrBinlogPurged").await?;
    assert_says(&report["message"], &[&format!("X'{}'", hex::encode("lost")), "shop.orders"]);
    expected.push(61);
    rig.orders().wait_for_exactly(expected).await
}

/// The log starts late, so a commit whose prepare the feed missed would stall it.
#[tokio::test]
async fn a_transaction_that_is_left_with_no_rows_or_undoes_its_first_ones_stalls_nothing() -> Result<()> {
    on_each_server("xa-empty", &[false], async |rig, _| {
        let rig = only_orders(rig);
        rig.mysql.exec("CREATE TABLE shop.plain (a INT) ENGINE = MyISAM; FLUSH BINARY LOGS").await?;
        purge_all_but_the_current_log(&rig.mysql).await?;
        let worker = rig.ready_worker().await?;
        let lasting = "INSERT INTO shop.plain VALUES (1)";
        for work in [
            "DO 1".to_owned(),
            "SELECT * FROM shop.orders FOR UPDATE".to_owned(),
            "UPDATE shop.orders SET id = id".to_owned(),
            lasting.to_owned(),
            format!("SAVEPOINT s; {}; ROLLBACK TO s", insert(-1)),
            format!("SAVEPOINT s; {}; {lasting}; ROLLBACK TO s; {}", insert(-2), insert(1)),
            insert(2),
        ] {
            let sql = format!("XA START 'a'; {work}; XA END 'a'; XA PREPARE 'a'; XA COMMIT 'a'");
            rig.mysql.exec(&sql).await.context(work)?;
        }
        wait_for_the_end(&rig, &worker).await?;
        rig.orders().wait_for_exactly(&[1, 2]).await
    })
    .await
}

#[tokio::test]
async fn a_transaction_that_was_prepared_before_a_failover_is_found_on_the_replica() -> Result<()> {
    on_each_server("xa-failover", &[true], async |rig, _| {
        let (flavor, rig) = (rig.mysql.flavor(), only_orders(rig));
        let replica =
            Mysql::start_with(MysqlOptions::default().flavor(flavor).gtids(true).flag("--server-id=2")).await?;
        let address = rig.mysql.address();
        let (host, port) = address.split_once(':').context("no port")?;
        let (user, password) = (Mysql::USER, Mysql::PASSWORD);
        let from = format!(
            "MASTER_HOST = '{host}', MASTER_PORT = {port}, MASTER_USER = '{user}', MASTER_PASSWORD = '{password}'"
        );
        let (change, replica_word) = match flavor {
            Flavor::MariaDb => (format!("MASTER TO {from}, MASTER_USE_GTID = slave_pos"), "SLAVE"),
            Flavor::Mysql57 => (format!("MASTER TO {from}, MASTER_AUTO_POSITION = 1"), "SLAVE"),
            _ => {
                let from = from.replace("MASTER", "SOURCE");
                (
                    format!("REPLICATION SOURCE TO {from}, SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1"),
                    "REPLICA",
                )
            }
        };
        replica.exec(&format!("FLUSH BINARY LOGS; CHANGE {change}; START {replica_word}")).await?;

        let worker = rig.ready_worker().await?;
        for (name, id) in [("a", 3), ("b", 2), ("c", -1)] {
            prepare(&rig.mysql, name, &insert(id)).await?;
        }
        rig.orders().insert(1).await?;
        rig.orders().wait_for_exactly(&[1]).await?;
        stop(worker).await?;
        eventually("the replica to catch up", PATIENCE, async || {
            ensure!(replica.query("SELECT id FROM shop.orders").await?.len() == 1);
            Ok(())
        })
        .await?;
        replica.exec(&format!("STOP {replica_word}; FLUSH BINARY LOGS")).await?;

        let promoted = rig.feed.clone().set("source.uri", replica.uri()).manifest();
        let worker = Worker::start(&promoted)?;
        decide(&replica, "COMMIT", "b").await?;
        rig.orders().wait_for_exactly(&[1, 2]).await?;
        stop(worker).await?;
        decide(&replica, "ROLLBACK", "c").await?;
        decide(&replica, "COMMIT", "a").await?;
        let worker = Worker::start(&promoted)?;
        rig.orders().wait_for_exactly(&[1, 2, 3]).await?;
        assert!(!worker.logs().contains("searching"), "the first search has placed them all on this server");
        Ok(())
    })
    .await
}

/// MySQL 8 and later make all DDL on the table wait.
#[tokio::test]
async fn ddl_between_prepare_and_commit_passes_only_if_it_leaves_the_rows_alone() -> Result<()> {
    for flavor in Flavor::under_test().into_iter().filter(|flavor| matches!(flavor, Flavor::Mysql57 | Flavor::MariaDb))
    {
        let options = MysqlOptions::default().flavor(flavor);
        let rig = only_orders(Rig::with("xa-ddl", options, Kafka::shared().await?).await?);
        rig.mysql.exec("ALTER TABLE shop.orders ADD n INT").await?;
        prepare(&rig.mysql, "unseen", &insert(-1)).await?;
        let worker = rig.ready_worker().await?;
        prepare(&rig.mysql, "a", &insert(1)).await?;
        rig.mysql.exec("ALTER TABLE shop.orders MODIFY n INT DEFAULT 4").await?;
        wait_for_the_end(&rig, &worker).await?;
        stop(worker).await?;
        decide(&rig.mysql, "COMMIT", "a").await?;
        let worker = rig.launch()?;
        rig.wait_for_rows(&[r#"orders c {"id":1,"note":null,"n":null}"#]).await?;

        // Of one that the feed has not seen prepared, it cannot judge even that.
        let mut stopped_by = "unseen";
        if flavor == Flavor::Mysql57 {
            decide(&rig.mysql, "ROLLBACK", "unseen").await?;
            rig.mysql.exec("CREATE TABLE shop.ghost LIKE shop.orders").await?;
            prepare(&rig.mysql, "swapped", "INSERT INTO shop.ghost (id) VALUES (2)").await?;
            rig.mysql.exec("USE shop; RENAME TABLE orders TO old, ghost TO orders").await?;
            stopped_by = "swapped";
        }
        decide(&rig.mysql, "COMMIT", stopped_by).await?;
        let report = worker.wait_for_reason("ErrUnsupportedDdl").await?;
        assert_says(&report["message"], &["shop.orders", &hex::encode(stopped_by)]);

        stop(worker).await?;
        let rig = rig.feed(|feed| feed.set("filter.rules", json!(["shop.none"])));
        wait_for_the_end(&rig, &rig.launch()?).await?;
    }
    Ok(())
}
