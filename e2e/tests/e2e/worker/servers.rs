//! What must hold on every kind of server, with GTIDs and without.

mod definitions;
mod failover;
mod mariadb;
mod past;
mod relay;
mod retention;
mod start;
mod undone;
mod xa;

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Flavor, Kafka, Mysql, MysqlOptions, PATIENCE, Signal, eventually};
use futures::future::try_join_all;
use serde_json::json;

use super::{Rig, assert_says, stop, wait_for_metric, wait_for_report};

/// Runs `scenario` on a new server of each kind, and tells it whether GTIDs are on. It mostly waits, so four run at once.
async fn on_each_server(
    label: &str,
    gtids: &[bool],
    scenario: impl AsyncFn(Rig<'static>, bool) -> Result<()>,
) -> Result<()> {
    let kafka = Kafka::shared().await?;
    let run = async |&(flavor, gtids): &(Flavor, bool)| {
        let name = format!("{flavor} with GTIDs {}", if gtids { "on" } else { "off" });
        println!("Starting {name}");
        let options = MysqlOptions::default().flavor(flavor).gtids(gtids);
        scenario(Rig::with(label, options, kafka).await?, gtids).await.context(name)
    };
    let cases: Vec<_> =
        Flavor::under_test().into_iter().flat_map(|flavor| gtids.iter().map(move |&on| (flavor, on))).collect();
    for together in cases.chunks(4) {
        try_join_all(together.iter().map(&run)).await?;
    }
    Ok(())
}

/// The file and the offset.
async fn log_end(mysql: &Mysql) -> Result<(String, String)> {
    let status = mysql.query(mysql.flavor().show_log_status()).await?.remove(0);
    status[0].clone().zip(status[1].clone()).context("the log has no end")
}

async fn value(mysql: &Mysql, expression: &str) -> Result<String> {
    mysql.query(&format!("SELECT {expression}")).await?.remove(0).remove(0).context("NULL")
}

async fn purge_all_but_the_current_log(mysql: &Mysql) -> Result<()> {
    eventually("the purge", PATIENCE, async || {
        mysql.exec(&format!("PURGE BINARY LOGS TO '{}'", log_end(mysql).await?.0)).await?;
        ensure!(mysql.query("SHOW BINARY LOGS").await?.len() == 1, "a reader still holds a file");
        Ok(())
    })
    .await
}

/// A file is known by the second in which it was opened.
pub(super) async fn wait_for_the_next_second(mysql: &Mysql) -> Result<()> {
    let second = value(mysql, "UNIX_TIMESTAMP()").await?;
    eventually("the next second", PATIENCE, async || {
        ensure!(value(mysql, "UNIX_TIMESTAMP()").await? != second);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn each_flavor_is_the_server_that_it_names() -> Result<()> {
    for flavor in Flavor::under_test() {
        let mysql = Mysql::start_with(MysqlOptions::default().flavor(flavor)).await.context(flavor)?;
        let version = match flavor {
            Flavor::Mysql57 => "5.7.%",
            Flavor::Mysql80 => "8.0.%",
            Flavor::Mysql84 => "8.4.%",
            Flavor::Mysql9 => "9.%",
            Flavor::MariaDb => "%MariaDB%",
        };
        let sql = format!(
            "SELECT user FROM mysql.user WHERE repl_slave_priv = 'Y' AND super_priv = 'N' \
             AND @@version LIKE '{version}' AND @@log_bin AND @@binlog_format = 'ROW'"
        );
        assert_eq!(mysql.query(&sql).await?, [[Some(Mysql::USER.to_owned())]], "{flavor}");
    }
    Ok(())
}

#[tokio::test]
async fn rows_and_ddl_are_followed_across_a_restart_of_the_server() -> Result<()> {
    on_each_server("follow", &[false, true], async |mut rig, _| {
        let worker = rig.ready_worker().await?;
        rig.mysql
            .exec(
                "USE shop; CREATE TABLE t (id INT PRIMARY KEY, a INT, b VARCHAR(9)); INSERT INTO t VALUES (1, 10, 'é');
                 ALTER TABLE t MODIFY b VARCHAR(9) AFTER id; BEGIN; UPDATE t SET a = 11; INSERT INTO orders VALUES (1, 'n');
                 COMMIT; SET GLOBAL binlog_checksum = NONE; RENAME TABLE t TO u",
            )
            .await?;
        let mut rows =
            vec![r#"t c {"id":1,"a":10,"b":"é"}"#, r#"t u {"id":1,"a":11,"b":"é"}"#, r#"orders c {"id":1,"note":"n"}"#];
        rig.wait_for_rows(&rows).await?;

        // Only heartbeats can move the checkpoint's time now.
        let now: f64 = value(&rig.mysql, "UNIX_TIMESTAMP(NOW(3))").await?.parse()?;
        wait_for_metric(&worker, "changefeed_checkpoint_timestamp_seconds", now).await?;
        assert_eq!(worker.report().await?["lastError"], json!(null));
        stop(worker).await?;

        rig.mysql.exec("DELETE FROM shop.u").await?;
        rig.mysql.restart().await?;
        rig.mysql.exec("USE shop; ALTER TABLE u DROP a; INSERT INTO u VALUES (2, 'z')").await?;
        let _worker = rig.launch()?;
        rows.extend([r#"u d {"id":1,"a":11,"b":"é"}"#, r#"u c {"id":2,"b":"z"}"#]);
        rig.wait_for_rows(&rows).await?;
        check_implicit_timestamps(&rig).await
    })
    .await
}

/// Whether a bare TIMESTAMP may be NULL depends on a setting that each kind of server logs in its own way.
async fn check_implicit_timestamps(rig: &Rig<'_>) -> Result<()> {
    let flavor = rig.mysql.flavor();
    // The pinned MySQL 5.7 has it off, and a session cannot change that.
    let switches: &[&str] = if flavor == Flavor::Mysql57 { &["OFF"] } else { &["OFF", "ON"] };
    for (id, &switch) in (2..).zip(switches) {
        let set = format!("SET explicit_defaults_for_timestamp = {switch};");
        let set = if flavor == Flavor::Mysql57 { "" } else { &set };
        let create = format!("CREATE TABLE stamped_{id} (t TIMESTAMP, id INT PRIMARY KEY)");
        rig.mysql.exec(&format!("USE shop; {set} {create}; INSERT INTO stamped_{id} (id) VALUES ({id})")).await?;
        let row = eventually("the row", PATIENCE, async || {
            let last = rig.kafka.records(&rig.feed.topic).await?.pop().context("no record")?.value_json()?;
            ensure!(last["payload"]["source"]["table"] == format!("stamped_{id}") && last["payload"]["op"] == "c");
            Ok(last)
        })
        .await?;
        let column = &row["schema"]["fields"][0]["fields"][0];
        assert_eq!((&column["field"], &column["optional"]), (&json!("t"), &json!(switch == "ON")));
    }
    Ok(())
}

#[tokio::test]
async fn under_load_a_stop_repeats_nothing_and_a_kill_loses_nothing() -> Result<()> {
    on_each_server("restarts", &[false, true], async |rig, _| {
        let rig = rig.feed(|feed| feed.set("sink.debezium-disable-schema", true));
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
        let mut stamps = HashMap::new();
        for row in rig.payloads().await? {
            let stamp = &row["source"]["commit_ts"];
            assert_eq!(stamps.entry(row["after"]["id"].to_string()).or_insert(stamp.clone()), stamp);
        }
        Ok(())
    })
    .await
}

#[tokio::test]
async fn idle_tables_survive_a_purge_and_unread_changes_do_not_vanish_in_one() -> Result<()> {
    on_each_server("purged", &[false, true], async |rig, gtids| {
        let rig = rig.feed(|feed| feed.set("filter.rules", json!(["shop.orders"])));
        let (orders, mariadb) = (rig.orders(), rig.mysql.flavor() == Flavor::MariaDb);
        let worker = rig.ready_worker().await?;
        rig.mysql.exec("CREATE TABLE shop.other (a INT); INSERT INTO shop.other VALUES (1); FLUSH BINARY LOGS").await?;
        let file = log_end(&rig.mysql).await?.0;
        let end = if gtids && !mariadb { value(&rig.mysql, "@@GLOBAL.gtid_executed").await? } else { file.clone() };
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
        let missing = match (mariadb, gtids) {
            (true, _) => "after 0-1-5 up to 0-1-6".to_owned(),
            (false, true) => format!("{}:6", value(&rig.mysql, "@@server_uuid").await?),
            (false, false) => format!("from {file}:"),
        };
        assert_says(&report["message"], &[&missing]);
        assert_says(&report["remedy"], &["Point source.uri", "keep it longer", "expire_logs_"]);
        assert_eq!(orders.delivered().await?, [1]);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn undone_rows_are_not_sent_even_beside_a_table_without_transactions() -> Result<()> {
    on_each_server("savepoints", &[false], async |rig, _| {
        let _worker = rig.ready_worker().await?;
        rig.mysql
            .exec(
                "USE shop; CREATE TABLE plain (id INT) ENGINE = MyISAM;
                 BEGIN; INSERT INTO orders (id) VALUES (1); SAVEPOINT `Outer oné`; INSERT INTO orders (id) VALUES (2); SAVEPOINT b;
                 INSERT INTO plain VALUES (-1); INSERT INTO orders (id) VALUES (3); ROLLBACK TO `outer ONE`;
                 INSERT INTO orders (id) VALUES (4); COMMIT;
                 BEGIN; SAVEPOINT first; INSERT INTO orders (id) VALUES (5); INSERT INTO plain VALUES (-2); ROLLBACK TO first;
                 INSERT INTO orders (id) VALUES (6); COMMIT;
                 BEGIN; INSERT INTO orders (id) VALUES (7); INSERT INTO plain VALUES (-3); ROLLBACK;
                 INSERT INTO orders (id) VALUES (8)",
            )
            .await?;
        rig.orders().wait_for_exactly(&[-1, 1, 4, -2, 6, -3, 8]).await
    })
    .await
}

#[tokio::test]
async fn timestamps_date_the_commit_and_the_first_write_however_late_they_are_read() -> Result<()> {
    on_each_server("times", &[false], async |rig, _| {
        let rig = rig.feed(|feed| feed.set("sink.debezium.include-start-ts", true));
        stop(rig.ready_worker().await?).await?;
        let second = async || anyhow::Ok(value(&rig.mysql, "UNIX_TIMESTAMP()").await?.parse::<u64>()?);
        wait_for_the_next_second(&rig.mysql).await?;
        let before = second().await?;
        rig.mysql
            .exec(
                "USE shop; BEGIN; INSERT INTO orders (id) VALUES (1); DO SLEEP(1); COMMIT;
                   SET TIMESTAMP = 2100000000; INSERT INTO orders (id) VALUES (2)",
            )
            .await?;
        let after = second().await?;
        wait_for_the_next_second(&rig.mysql).await?;

        let _worker = rig.launch()?;
        rig.orders().wait_for_exactly(&[1, 2]).await?;
        let rows = rig.payloads().await?;
        let [start, commit, forged] = [(0, "start_ts"), (0, "commit_ts"), (1, "commit_ts")]
            .map(|(row, name)| (rows[row]["source"][name].as_u64().unwrap() >> 18) / 1000);
        let times = [before, start, commit, forged, after];
        assert!(times.is_sorted() && start < commit, "{times:?}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_replica_that_does_not_log_what_it_applies_raises_a_warning() -> Result<()> {
    for flavor in Flavor::under_test() {
        let options = MysqlOptions::default().flavor(flavor).flag("--log-slave-updates=OFF");
        let rig = Rig::with("unlogged", options, Kafka::shared().await?).await.context(flavor)?;
        let become_replica = match flavor {
            Flavor::MariaDb => "SET GLOBAL gtid_slave_pos = '7-7-1'",
            Flavor::Mysql57 => "CHANGE MASTER TO MASTER_HOST = '127.0.0.1'",
            _ => "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1'",
        };
        rig.mysql.exec(become_replica).await?;
        let warns = |report: &serde_json::Value| report["warnings"].to_string().contains("log_slave_updates");
        wait_for_report(&rig.launch()?, "the warning", warns).await.context(flavor)?;
    }
    Ok(())
}
