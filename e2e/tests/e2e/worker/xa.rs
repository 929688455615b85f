//! XA transactions that are large or many, and the room that they wait in. `servers::xa` has their outcomes.

use std::process::Command;

use anyhow::{Result, ensure};
use changefeed_e2e::{
    Flavor, Kafka, Mysql, MysqlOptions, PATIENCE, Run, Signal, Worker, eventually, scratch_dir, skip,
};
use serde_json::{Value, json};

use super::{Rig, assert_says, stop, wait_for_report};

pub(super) fn insert(id: i64) -> String {
    format!("INSERT INTO shop.orders (id) VALUES ({id})")
}

/// Leaves a transaction prepared, and waits until the server has seen its client go.
pub(super) async fn prepare(mysql: &Mysql, name: &str, work: &str) -> Result<()> {
    let sql = format!("XA START '{name}'; {work}; XA END '{name}'; XA PREPARE '{name}'");
    let session = mysql.query(&format!("SELECT CONNECTION_ID(); {sql}")).await?.remove(0).remove(0).unwrap_or_default();
    eventually("the session to end", PATIENCE, async || {
        ensure!(
            mysql
                .query(&format!("SELECT 1 FROM information_schema.processlist WHERE id = {session}"))
                .await?
                .is_empty()
        );
        Ok(())
    })
    .await
}

pub(super) async fn decide(mysql: &Mysql, verb: &str, name: &str) -> Result<()> {
    eventually(&format!("XA {verb} '{name}'"), PATIENCE, async || mysql.exec(&format!("XA {verb} '{name}'")).await)
        .await
}

/// Inserts the rows 1 to 60, of 200 kB each: more than spools keep in memory.
const BULK: &str = "INSERT INTO shop.orders WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 60) \
                    SELECT i, REPEAT(CHAR(48 + i), 200000) FROM n";

async fn wait_for_bulk_after_row_0(rig: &Rig<'_>) -> Result<()> {
    rig.orders().wait_for_exactly(&Vec::from_iter(0..=60)).await?;
    for (id, row) in (0..).zip(rig.payloads().await?).skip(1) {
        ensure!(row["after"]["note"] == char::from(48 + id).to_string().repeat(200_000), "row {id} has changed");
    }
    Ok(())
}

#[tokio::test]
async fn a_full_quota_stalls_the_feed_until_it_is_raised() -> Result<()> {
    let rig = Rig::new("quota").await?.feed(|feed| feed.set("source.spill-quota", "1Mi"));
    let worker = rig.ready_worker().await?;
    prepare(&rig.mysql, "bulk", BULK).await?;
    rig.orders().insert(0).await?;
    decide(&rig.mysql, "COMMIT", "bulk").await?;
    let report = worker.wait_for_reason("ErrSpillFull").await?;
    assert_says(&report, &["Stalled", "1048576 bytes", "source.spill-quota"]);
    stop(worker).await?;

    let rig = rig.feed(|feed| feed.set("source.spill-quota", "16Mi"));
    let _worker = rig.launch()?;
    wait_for_bulk_after_row_0(&rig).await
}

#[tokio::test]
async fn a_full_disk_stalls_the_feed_until_it_has_room() -> Result<()> {
    let folder = scratch_dir("spill")?;
    let folder = folder.path().to_str().unwrap();
    let mount = r#"mount -t tmpfs -o size=1m spill "$0" && TMPDIR="$0" exec "$@""#;
    let on_small_disk = ["unshare", "--mount", "sh", "-c", mount, folder];
    if let Err(error) = Command::new(on_small_disk[0]).args(&on_small_disk[1..]).arg("true").run().await {
        return skip(&format!("it needs a mount namespace of its own: {error}"));
    }
    let rig = Rig::new("disk").await?;
    let worker = Worker::start_under(&on_small_disk, &rig.feed.manifest())?;
    worker.wait_until_ready().await?;
    prepare(&rig.mysql, "bulk", BULK).await?;
    rig.orders().insert(0).await?;
    decide(&rig.mysql, "COMMIT", "bulk").await?;
    assert_says(&worker.wait_for_reason("ErrSpillFull").await?, &[folder, "No space left", "TMPDIR"]);

    let enter = ["--mount", "--target", &worker.id().to_string()];
    Command::new("nsenter").args(enter).args(["mount", "-o", "remount,size=32m", folder]).run().await?;
    wait_for_bulk_after_row_0(&rig).await
}

#[tokio::test]
async fn a_feed_blocks_and_resumes_inside_a_commit() -> Result<()> {
    let rig = Rig::new("xa-blocked").await?.feed(|feed| feed.set("filter.rules", json!(["shop.orders"])));
    rig.mysql.exec("CREATE TABLE shop.other (a INT)").await?;
    let worker = rig.ready_worker().await?;
    let large = "INSERT INTO shop.orders VALUES (61, NULL), (62, REPEAT('x', 2000000)), (63, NULL)";
    rig.mysql.exec("SET GLOBAL binlog_transaction_compression = ON").await?;
    prepare(&rig.mysql, "bulk", &format!("INSERT INTO shop.other VALUES (1), (2); {BULK}; {large}")).await?;
    decide(&rig.mysql, "COMMIT", "bulk").await?;
    assert_says(&worker.wait_for_reason("ErrMessageTooLarge").await?["position"]["source"], &["then 63 rows"]);
    worker.stop(Signal::KILL).await?;

    rig.set_limit(3_000_000).await?;
    let _worker = rig.launch()?;
    rig.orders().insert(64).await?;
    rig.orders().wait_for_exactly(&Vec::from_iter(1..=64)).await?;
    // The rows that were read again have the first ones' timestamps, and their own place in the log.
    let sources: Vec<_> = rig.payloads().await?.into_iter().map(|mut row| row["source"].take()).collect();
    for name in ["commit_ts", "file", "pos"] {
        assert_eq!(sources[60][name], sources[62][name], "{name}");
    }
    Ok(())
}

#[tokio::test]
async fn hundreds_wait_at_once_and_outlast_a_restart() -> Result<()> {
    const COUNT: i64 = 300;
    let options = MysqlOptions::default().flag("--sync-binlog=0").flag("--innodb-flush-log-at-trx-commit=0");
    let rig = Rig::with("xa-many", options, Kafka::shared().await?).await?;
    let worker = rig.ready_worker().await?;
    let xid = |id| format!("'{id:064}', '{id:064}'");
    let prepares = (1..=COUNT).map(|id| format!("XA START {0}; {1}; XA END {0}; XA PREPARE {0};", xid(id), insert(id)));
    rig.mysql.exec(&(prepares.collect::<String>() + &insert(0))).await?;
    rig.orders().wait_for_exactly(&[0]).await?;
    stop(worker).await?;
    let records = rig.kafka.records(&rig.feed.checkpoint_topic()).await?;
    let sizes: Vec<_> = records.iter().filter_map(|record| Some(record.value.as_ref()?.len())).collect();
    assert!((10_000..25_000).contains(sizes.iter().max().unwrap()), "{sizes:?}");

    let _worker = rig.ready_worker().await?;
    rig.mysql.exec(&(1..=COUNT).rev().map(|id| format!("XA COMMIT {};", xid(id))).collect::<String>()).await?;
    rig.orders().wait_for_exactly(&Vec::from_iter([0].into_iter().chain((1..=COUNT).rev()))).await
}

#[tokio::test]
async fn a_prepare_that_is_overdue_or_was_never_logged_raises_a_warning() -> Result<()> {
    let rig = Rig::with("xa-unlogged", MysqlOptions::default().flavor(Flavor::MariaDb), Kafka::shared().await?).await?;
    let worker = rig.ready_worker().await?;
    rig.mysql.exec(&format!("SET sql_log_bin = 0; XA START 'a'; {}; XA END 'a'; XA PREPARE 'a'", insert(-1))).await?;
    decide(&rig.mysql, "COMMIT", "a").await?;
    rig.orders().insert(1).await?;
    rig.orders().wait_for_exactly(&[1]).await?;
    let warns_of = |text| move |report: &Value| report["warnings"].to_string().contains(text);
    wait_for_report(&worker, "the warning", warns_of("sql_log_bin")).await?;

    prepare(&rig.mysql, "b", &format!("SET TIMESTAMP = UNIX_TIMESTAMP() - 4000; {}", insert(-2))).await?;
    rig.orders().insert(2).await?;
    rig.orders().wait_for_exactly(&[1, 2]).await?;
    stop(worker).await?;
    let report = wait_for_report(&rig.launch()?, "the warning", warns_of("over an hour")).await?;
    assert_says(&report["warnings"], &["binlog.000001:"]);
    Ok(())
}

#[tokio::test]
async fn a_prepare_that_a_restored_server_has_inherited_is_not_taken_for_an_unlogged_one() -> Result<()> {
    let rig = Rig::with("xa-restored", MysqlOptions::default().gtids(true), Kafka::shared().await?).await?;
    prepare(&rig.mysql, "inherited", &insert(1)).await?;
    let restore = "SET @all = @@GLOBAL.gtid_executed; RESET BINARY LOGS AND GTIDS; SET GLOBAL gtid_purged = @all";
    rig.mysql.exec(restore).await?;
    let worker = rig.ready_worker().await?;
    decide(&rig.mysql, "COMMIT", "inherited").await?;
    assert_says(&worker.wait_for_reason("ErrBinlogPurged").await?["message"], &[&hex::encode("inherited")]);
    stop(worker).await
}
