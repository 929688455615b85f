//! More crashes, and other servers.

use anyhow::{Context, Result};
use changefeed_e2e::{Feed, Flavor, Mysql, MysqlOptions, Worker};

use super::crashes::{STATEMENTS, crash_at};
use super::statements::UNDER_SETTINGS;
use crate::binlog::random::{Random, seed};
use crate::differential::churn::{Churn, Evidence, SHELF};
use crate::differential::values::Types;
use crate::differential::workload::Mirror;
use crate::mysql_sink::contents::compare_databases;
use crate::mysql_sink::rig::{DELIVERIES, Rig, settle, start_servers};

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn each_statement_runs_once_wherever_the_worker_dies() -> Result<()> {
    for delivery in DELIVERIES {
        let crash = |step| crash_at(step, delivery, &STATEMENTS);
        tokio::try_join!(crash("intent-written"), crash("ddl-written"))?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn ddl_does_the_same_between_other_servers() -> Result<()> {
    use Flavor::{MariaDb, Mysql57};
    let mysql = Flavor::default();
    for (from, to) in [(MariaDb, mysql), (MariaDb, MariaDb), (mysql, MariaDb), (Mysql57, mysql)] {
        println!("{from:?} to {to:?}");
        let (source, target) = start_servers(from, to).await?;
        let mut rig = Rig::on(&source, &target, "").await?;
        rig.run().await?;
        rig.exec(UNDER_SETTINGS).await?;
        rig.assert_equal().await?;
        assert_eq!(rig.target_rows("SELECT * FROM w").await?, ["1"]);
    }
    Ok(())
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn cascades_come_out_equal_from_a_source_that_logs_them() -> Result<()> {
    let (source, target) = start_servers(Flavor::Mysql9, Flavor::default()).await?;
    let tables = "CREATE TABLE parent (id INT PRIMARY KEY); INSERT INTO parent VALUES (1), (2), (3);
        CREATE TABLE child (id INT PRIMARY KEY, p INT,
            FOREIGN KEY (p) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE SET NULL);
        INSERT INTO child VALUES (1, 1), (2, 2), (3, 3)";
    let mut rig = Rig::on(&source, &target, tables).await?;
    rig.run().await?;
    rig.settle().await?;
    rig.exec("DELETE FROM parent WHERE id = 1; UPDATE parent SET id = 4 WHERE id = 2").await?;
    rig.assert_equal().await?;
    assert_eq!(rig.target_rows("SELECT * FROM child ORDER BY id").await?, ["2 NULL", "3 3"]);
    Ok(())
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_zone_that_the_target_lacks_is_an_offset_unless_the_seasons_matter() -> Result<()> {
    let (source, target) = tokio::try_join!(Mysql::start_with(MysqlOptions::default().quick()), Mysql::start_target())?;
    // One hour ahead of UTC, and two from 2020-03-29 on.
    let zone = "SET sql_log_bin = 0; USE mysql; INSERT INTO time_zone VALUES (9000, 'N');
        INSERT INTO time_zone_name VALUES ('Seasons', 9000);
        INSERT INTO time_zone_transition_type VALUES (9000, 0, 3600, 0, 'W'), (9000, 1, 7200, 1, 'S');
        INSERT INTO time_zone_transition VALUES (9000, 1585443600, 1)";
    source.exec(zone).await?;
    let table = "CREATE TABLE t (id INT PRIMARY KEY, at DATETIME); INSERT INTO t VALUES (1, '2020-01-01 12:00:00')";
    let mut rig = Rig::on(&source, &target, table).await?;
    rig.run().await?;
    rig.settle().await?;
    let in_summer = "SET time_zone = 'Seasons', timestamp = 1593600000; ALTER TABLE t";
    rig.exec(&format!("{in_summer} ADD added DATETIME DEFAULT NOW()")).await?;
    rig.assert_equal().await?;
    rig.exec(&format!("{in_summer} MODIFY at TIMESTAMP NULL")).await?;
    rig.stops_with("ErrDdlRefused", &["time zone Seasons"]).await?;
    target.exec(zone).await?;
    rig.recovers().await?;
    rig.assert_equal().await
}

/// The differential test's DDL alone, so that much more of it fits into the time.
#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_target_follows_random_ddl() -> Result<()> {
    for from in crate::ddl::servers()? {
        let to = if from == Flavor::Mysql9 { from } else { Flavor::default() };
        let (source, target) = start_servers(from, to).await?;
        let feed = Feed::to_mysql("random", &source, &target).set("sink.delivery", "exactly-once");
        let (worker, mut random) = (Worker::start(&feed.manifest())?, Random::seeded());
        worker.wait_until_ready().await?;
        let types = Types::of(&source, &mut random).await?.held_by(from, to);
        let mirror = Mirror::new(to, false);
        let mut churn = Churn::start(&source, Evidence::Shelf(mirror), seed()).await?;
        for _ in 0..10 {
            for _ in 0..30 {
                println!("{};", churn.step(&types, &mut random).await?);
            }
            let context = || format!("from {from} with CHANGEFEED_SEED={}", seed());
            settle(&worker, &source).await.with_context(context)?;
            for database in ["d1", "d2"] {
                compare_databases((&source, database), (&target, database)).await.with_context(context)?;
            }
        }
        compare_databases((&source, SHELF), (&target, SHELF)).await?;
    }
    Ok(())
}
