//! A frozen worker holds nothing up, and writes nothing when it wakes.

use anyhow::{Result, ensure};
use changefeed_e2e::{Flavor, Mysql, MysqlOptions, Signal};
use futures::future::try_join_all;

use super::super::{DELIVERIES, ready, stop, wait_for_checkpoints};
use super::Case;
use crate::mysql_sink::rig::{settle, shared_servers};

/// At the first it holds a row of the table, at the second its lane's row too, and at the last the checkpoint's.
const STEPS: [(&str, &str); 3] =
    [("at-least-once", "rows-written"), ("at-least-once", "epoch-proved"), ("exactly-once", "record-written")];

async fn is_overtaken(case: Case<'_>, step: &str) -> Result<()> {
    let manifest = case.rig.manifest();
    let stale = ready(&manifest).await?;
    settle(&stale, case.rig.source).await?;
    stale.arm(&format!("{step} freeze"))?;
    case.rig.exec("UPDATE t SET n = 1").await?;
    let is_frozen = async || {
        ensure!(stale.has_tripped() && std::fs::read_to_string(format!("/proc/{}/stat", stale.id()))?.contains(") T "));
        Ok(())
    };
    stale.wait_until("the worker to freeze", is_frozen).await?;

    case.rig.exec("UPDATE t SET n = 2").await?;
    let successor = ready(&manifest).await?;
    case.wait_for_rows(&successor, &["1 2"]).await?;
    let report = successor.report().await?;
    ensure!(report["lastError"].is_null(), "{step}: {report}");
    stop(successor).await?;
    let before = case.fingerprint().await?;

    stale.signal(Signal::CONT)?;
    assert_eq!(stale.wait_for_reason("Superseded").await?["state"], "Standby");
    assert_eq!(case.rig.target_rows("SELECT id, n FROM t").await?, ["1 2"], "{step}");
    assert_eq!(case.fingerprint().await?, before, "{step}");
    Ok(())
}

async fn is_overtaken_at_each_step(source: &Mysql, target: &Mysql) -> Result<()> {
    let cases = STEPS.map(async |(delivery, step)| is_overtaken(Case::on(source, target, delivery).await?, step).await);
    try_join_all(cases).await.map(drop)
}

#[tokio::test]
async fn a_successor_gets_past_the_open_transaction_of_a_frozen_worker() -> Result<()> {
    let (source, target) = shared_servers().await?;
    is_overtaken_at_each_step(source, target).await
}

/// The claim is made by hand and ends no connection, as that of a successor under another user.
#[tokio::test]
async fn a_worker_whose_connections_stay_open_is_stopped_by_its_token() -> Result<()> {
    try_join_all(DELIVERIES.map(async |delivery| {
        let mut case = Case::new(delivery).await?;
        case.rig.run().await?;
        case.rig.settle().await?;
        case.rig.exec("UPDATE t SET n = 1").await?;
        case.wait_for_rows(case.rig.worker(), &["1 1"]).await?;

        let claim =
            "BEGIN; UPDATE lanes SET run = 'other'; UPDATE feeds SET epoch = epoch + 1, owner = 'other'; COMMIT";
        case.in_meta(claim).await?;
        case.rig.exec("UPDATE t SET n = 2").await?;
        case.rig.worker().wait_for_reason("Superseded").await?;
        assert_eq!(case.rig.target_rows("SELECT id, n FROM t").await?, ["1 1"], "{delivery}");
        Ok(())
    }))
    .await
    .map(drop)
}

mod acceptance {
    use changefeed_e2e::Worker;

    use super::super::super::{assert_says, freeze_at};
    use super::*;

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn every_server_fences_whatever_its_defaults() -> Result<()> {
        let (source, _) = shared_servers().await?;
        for flavor in Flavor::under_test() {
            let target = Mysql::start_target_with(MysqlOptions::default().flavor(flavor).quick()).await?;
            let defaults = "SET GLOBAL binlog_format = STATEMENT, GLOBAL sql_safe_updates = 1, \
                GLOBAL sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'";
            target.exec(defaults).await?;
            let case = Case::on(source, &target, "at-least-once").await?;
            case.rig.command("check", &[]).await?.success()?;
            is_overtaken_at_each_step(source, &target).await?;
        }
        Ok(())
    }

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn a_frozen_worker_of_another_user_is_named_and_fenced() -> Result<()> {
        let case = Case::new("at-least-once").await?;
        let (password, rights) = (Mysql::WRITER_PASSWORD, Mysql::WRITER_RIGHTS);
        case.rig
            .target
            .exec(&format!("CREATE USER heir IDENTIFIED BY '{password}'; GRANT {rights} ON *.* TO heir"))
            .await?;
        let stale = ready(&case.rig.manifest()).await?;
        settle(&stale, case.rig.source).await?;
        freeze_at(&stale, "stored").await?;

        let heirs = case.rig.manifest().replace(&format!("\"{}\"", Mysql::WRITER), "\"heir\"");
        let successor = Worker::start(&heirs)?;
        assert_says(&successor.wait_for_reason("ErrSinkUnavailable").await?["message"], &["under another user"]);
        stale.signal(Signal::CONT)?;
        stale.wait_for_reason("Superseded").await?;
        case.rig.exec("INSERT INTO t (id) VALUES (2)").await?;
        case.wait_for_rows(&successor, &["1 0", "2 0"]).await
    }

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn a_standby_waits_for_an_idle_owner_and_takes_over_after_a_silence() -> Result<()> {
        try_join_all(DELIVERIES.map(async |delivery| {
            let case = Case::new(delivery).await?;
            let standby = ready(&case.rig.manifest()).await?;
            let owner = ready(&case.rig.manifest()).await?;
            standby.wait_for_reason("Superseded").await?;
            let (epoch, began) = (case.record().await?["epoch"].take(), std::time::Instant::now());
            while began.elapsed().as_secs() < 35 {
                wait_for_checkpoints(&owner).await?;
            }
            assert_eq!(case.record().await?["epoch"], epoch);

            owner.signal(Signal::STOP)?;
            case.rig.exec("INSERT INTO t (id) VALUES (2)").await?;
            case.wait_for_rows(&standby, &["1 0", "2 0"]).await
        }))
        .await
        .map(drop)
    }
}
