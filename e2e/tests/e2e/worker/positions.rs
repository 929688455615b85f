//! Resuming, with GTIDs and without.

use anyhow::{Result, ensure};
use changefeed_e2e::{Feed, Kafka, Mysql, MysqlOptions, PATIENCE, Signal, Worker, eventually};
use serde_json::json;

use super::{Rig, assert_says, stop, wait_for_report};

async fn rig(label: &str, gtids: bool) -> Result<Rig<'static>> {
    Rig::with(label, MysqlOptions::default().gtids(gtids), Kafka::shared().await?).await
}

async fn purge_all_but_the_current_log(mysql: &Mysql) -> Result<()> {
    eventually("the purge", PATIENCE, async || {
        let current = mysql.query("SHOW BINARY LOG STATUS").await?.remove(0).remove(0).unwrap();
        mysql.exec(&format!("PURGE BINARY LOGS TO '{current}'")).await?;
        ensure!(mysql.query("SHOW BINARY LOGS").await?.len() == 1, "a reader still holds a file");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn under_load_a_stop_repeats_nothing_and_a_kill_loses_nothing() -> Result<()> {
    for gtids in [false, true] {
        let rig = rig("restarts", gtids).await?;
        let orders = rig.orders();
        let mut worker = rig.ready_worker().await?;
        for signal in [Signal::TERM, Signal::KILL] {
            let restarts = async {
                for _ in 0..2 {
                    orders.wait_for_flow().await?;
                    rig.mysql.exec("FLUSH BINARY LOGS").await?;
                    assert_eq!(worker.stop(signal).await?.success(), signal == Signal::TERM);
                    worker = rig.launch()?;
                }
                Ok(())
            };
            let tally = orders.lose_nothing_during(restarts).await?;
            assert!(signal == Signal::KILL || tally.repeats == 0, "{tally:?}");
        }

        // A replay has the same timestamps.
        let mut stamps = std::collections::HashMap::new();
        for row in rig.payloads().await? {
            let stamp = &row["source"]["commit_ts"];
            assert_eq!(stamps.entry(row["after"]["id"].to_string()).or_insert(stamp.clone()), stamp);
        }
    }
    Ok(())
}

#[tokio::test]
async fn idle_tables_survive_a_purge_and_unread_changes_do_not_vanish_in_one() -> Result<()> {
    for gtids in [false, true] {
        let rig = rig("purged", gtids).await?.feed(|feed| feed.set("filter.rules", json!(["shop.orders"])));
        let orders = rig.orders();
        let worker = rig.ready_worker().await?;
        rig.mysql.exec("CREATE TABLE shop.other (a INT); INSERT INTO shop.other VALUES (1); FLUSH BINARY LOGS").await?;
        let end = rig.mysql.query("SHOW BINARY LOG STATUS").await?.remove(0).remove(if gtids { 4 } else { 0 }).unwrap();
        wait_for_report(&worker, "the end of the log", |report| {
            report["position"]["source"].to_string().contains(&end)
        })
        .await?;
        stop(worker).await?;
        purge_all_but_the_current_log(&rig.mysql).await?;
        orders.insert(1).await?;
        let worker = rig.ready_worker().await?;
        orders.wait_for_exactly(&[1]).await?;

        stop(worker).await?;
        orders.insert(2).await?;
        rig.mysql.exec("FLUSH BINARY LOGS").await?;
        purge_all_but_the_current_log(&rig.mysql).await?;
        orders.insert(3).await?;
        let report = rig.launch()?.wait_for_reason("ErrBinlogPurged").await?;
        assert_eq!(report["state"], "Stalled");
        assert_eq!(orders.delivered().await?, [1]);
    }
    Ok(())
}

#[tokio::test]
async fn a_reset_log_is_noticed_even_when_it_has_grown_back() -> Result<()> {
    for (gtids, skipped_files) in [(false, 0), (true, 0), (true, 5)] {
        let rig = rig("reset", gtids).await?;
        let orders = rig.orders();
        let worker = rig.ready_worker().await?;
        orders.insert(1).await?;
        orders.wait_for_exactly(&[1]).await?;
        stop(worker).await?;

        let files = rig.mysql.query("SHOW BINARY LOGS").await?.len() + skipped_files;
        // A file is known by the second in which it was opened.
        let second = rig.mysql.query("SELECT UNIX_TIMESTAMP()").await?;
        eventually("the next second", PATIENCE, async || {
            ensure!(rig.mysql.query("SELECT UNIX_TIMESTAMP()").await? != second);
            Ok(())
        })
        .await?;
        rig.mysql.exec(&format!("RESET BINARY LOGS AND GTIDS TO {files}")).await?;
        for id in 2..10 {
            orders.insert_sized(&[(id, 1000)]).await?;
        }
        assert_says(&rig.launch()?.wait_for_reason("ErrSourceChanged").await?["message"], &["reset or replaced"]);
    }
    Ok(())
}

#[tokio::test]
async fn with_gtids_a_replica_takes_over_and_without_them_it_is_refused() -> Result<()> {
    for gtids in [true, false] {
        let rig = rig("failover", gtids).await?;
        let replica = Mysql::start_with(MysqlOptions::default().gtids(gtids).flag("--server-id=2")).await?;
        let address = rig.mysql.address();
        let (host, port) = address.split_once(':').unwrap();
        let (user, password, automatic) = (Mysql::USER, Mysql::PASSWORD, u8::from(gtids));
        let replicate = format!(
            "FLUSH BINARY LOGS; CHANGE REPLICATION SOURCE TO SOURCE_HOST = '{host}', SOURCE_PORT = {port}, SOURCE_USER = '{user}', \
             SOURCE_PASSWORD = '{password}', GET_SOURCE_PUBLIC_KEY = 1, SOURCE_AUTO_POSITION = {automatic}; START REPLICA"
        );
        replica.exec(&replicate).await?;

        // The replica, the feed and a second feed all read at once, and none unseats another.
        let orders = rig.orders();
        let neighbour = Worker::start(&Feed::new("neighbour", &rig.mysql, rig.kafka).manifest())?;
        let worker = rig.ready_worker().await?;
        neighbour.wait_until_ready().await?;
        orders.insert(1).await?;
        orders.wait_for_exactly(&[1]).await?;
        assert_eq!(rig.mysql.query("SHOW REPLICAS").await?.len(), 1);
        assert_eq!(
            (&worker.report().await?["lastError"], &neighbour.report().await?["lastError"]),
            (&json!(null), &json!(null))
        );
        stop(worker).await?;
        let tag = if gtids { "SET gtid_next = 'AUTOMATIC:batch';" } else { "" };
        rig.mysql.exec(&format!("{tag} INSERT INTO shop.orders (id) VALUES (2)")).await?;
        eventually("the replica to catch up", PATIENCE, async || {
            ensure!(replica.query("SELECT id FROM shop.orders").await?.len() == 2);
            Ok(())
        })
        .await?;
        replica.exec("STOP REPLICA; INSERT INTO shop.orders (id) VALUES (3)").await?;

        let promoted = rig.feed.clone().set("source.uri", replica.uri()).manifest();
        let worker = Worker::start(&promoted)?;
        if !gtids {
            worker.wait_for_reason("ErrSourceChanged").await?;
            continue;
        }
        orders.wait_for_exactly(&[1, 2, 3]).await?;
        stop(worker).await?;
        replica.exec("INSERT INTO shop.orders (id) VALUES (4)").await?;
        let worker = Worker::start(&promoted)?;
        orders.wait_for_exactly(&[1, 2, 3, 4]).await?;
        stop(worker).await?;
        assert_says(&rig.launch()?.wait_for_reason("ErrSourceChanged").await?["message"], &["lacks transactions"]);
    }
    Ok(())
}
