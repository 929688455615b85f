//! The warnings before a server purges its binlog.

use anyhow::{Context, Result};
use changefeed_e2e::{Flavor, Kafka, Mysql, MysqlOptions, Signal, Worker, scratch_dir};
use serde_json::{Value, json};

use super::super::{Rig, assert_says, stop, wait_for_report};
use super::on_each_server;
use super::start::{backdate, here};

const NEAR: &str = "nears the end of the binlog's retention";

async fn wait_for_warning(worker: &Worker, part: &str) -> Result<String> {
    let find = |report: &Value| {
        report["warnings"]
            .as_array()?
            .iter()
            .filter_map(Value::as_str)
            .find(|text| text.contains(part))
            .map(str::to_owned)
    };
    find(&wait_for_report(worker, part, |report| find(report).is_some()).await?).context("no warning")
}

async fn wait_for_no_warning(worker: &Worker) -> Result<Value> {
    wait_for_report(worker, "no warning", |report| report["warnings"].is_null()).await
}

/// Runs the statement that a warning ends with.
async fn follow(mysql: &Mysql, warning: &str) -> Result<()> {
    let remedy = warning.rsplit_once("n the server: ").context("no remedy")?.1;
    mysql.exec(remedy.split(", and the same").next().unwrap_or_default().trim_end_matches('.')).await
}

/// Leaves the feed blocked before a row that seems to be that many hours old.
async fn block_behind(rig: Rig<'static>, hours: u64) -> Result<(Rig<'static>, Worker)> {
    let (start, backdate) = (here(&rig.mysql).await?, backdate(&rig.mysql, hours));
    rig.mysql.exec(&format!("{backdate}; INSERT INTO shop.orders VALUES (1, REPEAT('x', 30000))")).await?;
    let rig = rig.feed(|feed| feed.set("source.start-from", start));
    rig.kafka.create_topic(&rig.feed.topic, 1, &[("max.message.bytes", "20000")]).await?;
    let worker = rig.launch()?;
    worker.wait_for_reason("ErrMessageTooLarge").await?;
    Ok((rig, worker))
}

#[tokio::test]
async fn a_blocked_feed_is_warned_until_the_remedy_is_followed() -> Result<()> {
    on_each_server("retention", &[false], async |rig, _| {
        let one_day = match rig.mysql.flavor() {
            Flavor::Mysql57 | Flavor::MariaDb => "expire_logs_days = 1",
            Flavor::Mysql80 => "binlog_expire_logs_seconds = 0; SET GLOBAL expire_logs_days = 1",
            Flavor::Mysql84 | Flavor::Mysql9 => "binlog_expire_logs_seconds = 86400",
        };
        rig.mysql.exec(&format!("SET GLOBAL {one_day}")).await?;
        let (rig, worker) = block_behind(rig, 21).await?;
        let warning = wait_for_warning(&worker, NEAR).await?;
        assert_says(&json!(warning), &["of 1 day", "in less than 4 hours"]);
        assert_says(&json!(Worker::command("check", &rig.feed.manifest(), &[]).await?.stdout), &[&warning]);
        follow(&rig.mysql, &warning).await?;
        assert_eq!(wait_for_no_warning(&worker).await?["state"], "Blocked");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_short_retention_is_told_at_the_start_and_runs_out_while_the_sink_is_down() -> Result<()> {
    let kafka = Kafka::start().await?;
    let rig = Rig::with("short", MysqlOptions::default().flag("--binlog-expire-logs-seconds=12"), &kafka).await?;
    let worker = rig.ready_worker().await?;
    wait_for_warning(&worker, "for only 12 seconds").await?;
    kafka.process().signal(Signal::STOP)?;
    rig.orders().insert(1).await?;
    wait_for_warning(&worker, NEAR).await?;
    kafka.process().signal(Signal::CONT)?;
    wait_for_report(&worker, "the warning to end", |report| !report["warnings"].to_string().contains(NEAR)).await?;
    rig.mysql.exec("SET GLOBAL binlog_expire_logs_auto_purge = OFF").await?;
    wait_for_no_warning(&worker).await.map(drop)
}

/// A stand-in for what Amazon adds to a server.
const RDS: &str = "
    USE mysql; SET sql_log_bin = 0;
    CREATE TABLE rds_configuration (name VARCHAR(100) PRIMARY KEY, value VARCHAR(100), description VARCHAR(300));
    INSERT INTO rds_configuration VALUES ('source delay', '0', ''), ('binlog retention hours', NULL, '');
    CREATE PROCEDURE rds_show_configuration() SELECT name, value, description FROM rds_configuration;
    CREATE PROCEDURE rds_set_configuration(wanted VARCHAR(30), hours INT) UPDATE rds_configuration SET value = hours WHERE name = wanted;
    CREATE TABLE rds_heartbeat2 (id INT PRIMARY KEY, value BIGINT);
    CREATE TABLE rds_sysinfo (name VARCHAR(25), value VARCHAR(50)); CREATE TABLE rds_monitor (value INT)";

const HOUSEKEEPING: &str = "
    INSERT INTO mysql.rds_heartbeat2(id, value) values (1,1798188000000) ON DUPLICATE KEY UPDATE value = 1798188000000;
    INSERT INTO mysql.rds_sysinfo(name, value) values ('innodb_txn_key','Fri Dec 25 08:00:00 UTC 2026');
    DELETE FROM mysql.rds_sysinfo where name = 'innodb_txn_key'; INSERT INTO mysql.rds_monitor VALUES (1);
    DELETE FROM mysql.rds_monitor; UPDATE mysql.innodb_table_stats SET n_rows = n_rows + 1 WHERE database_name = 'shop';
    FLUSH LOGS; FLUSH RELAY LOGS; FLUSH TABLES";

#[tokio::test]
async fn rds_and_aurora_get_their_own_remedies_and_keep_house_unnoticed() -> Result<()> {
    let root = scratch_dir("rds")?;
    let installed_as = |name: &str| {
        let base = root.path().join("rdsdbbin").join(name);
        std::fs::create_dir_all(&base)?;
        anyhow::Ok(MysqlOptions::default().flag(&format!("--basedir={}", base.display())))
    };
    let rig = Rig::with("rds", installed_as("mysql-8.4.2.R1")?, Kafka::shared().await?).await?;
    let user = Mysql::USER;
    rig.mysql.exec(&format!("{RDS}; REVOKE SELECT ON *.* FROM {user}; GRANT SELECT ON shop.* TO {user}")).await?;
    let (mut rig, worker) = block_behind(rig, 100).await?;
    follow(&rig.mysql, &wait_for_warning(&worker, "GRANT EXECUTE").await?).await?;
    let warning = wait_for_warning(&worker, "as soon as it can").await?;
    assert_says(&json!(warning), &["CALL mysql.rds_set_configuration('binlog retention hours', 168)"]);
    follow(&rig.mysql, &warning).await?;
    assert_says(&json!(wait_for_warning(&worker, NEAR).await?), &["of 7 days", "in less than 3 days"]);
    rig.set_limit(1 << 20).await?;

    for session in ["binlog_format = STATEMENT", "binlog_format = STATEMENT; USE shop", "binlog_format = ROW"] {
        rig.mysql.exec(&format!("SET {session}; {HOUSEKEEPING}")).await?;
    }
    rig.orders().insert(2).await?;
    rig.orders().wait_for_exactly(&[1, 2]).await?;
    assert_eq!(wait_for_no_warning(&worker).await?["lastError"]["reason"], "ErrMessageTooLarge");
    stop(worker).await?;

    let check = async |rig: &Rig<'_>| {
        let printed = Worker::command("check", &rig.feed.manifest(), &[]).await?.stdout;
        assert!(!printed.contains("SET GLOBAL") && !printed.contains("SET PERSIST"), "{printed}");
        anyhow::Ok(json!(printed))
    };
    // SELECT on the table does as well as the procedure.
    let revoke = format!("REVOKE EXECUTE ON PROCEDURE mysql.rds_show_configuration FROM {user}");
    let shorten = "CALL mysql.rds_set_configuration('binlog retention hours', 2)";
    rig.mysql
        .exec(&format!("{revoke}; GRANT SELECT ON *.* TO {user}; {shorten}; RESET BINARY LOGS AND GTIDS TO 99"))
        .await?;
    assert_says(&check(&rig).await?, &["for only 2 hours", "ErrBinlogPurged", "from now on: CALL mysql.rds_set_"]);
    for (name, remedies) in [
        ("mysql-8.4.2.R1", ["automated backups", "binlog_row_image to 'FULL' in the instance's DB parameter group"]),
        (
            "oscar-8.0.mysql_aurora.3.08.0",
            ["writer endpoint", "binlog_row_image to 'FULL' in the DB cluster parameter"],
        ),
    ] {
        rig.mysql.restart_with(installed_as(name)?.flag("--skip-log-bin").flag("--binlog-row-image=MINIMAL")).await?;
        assert_says(&check(&rig).await?, &remedies);
    }
    Ok(())
}
