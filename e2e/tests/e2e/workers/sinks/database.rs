//! A MySQL target whose tables go from worker to worker.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, PATIENCE, Signal, Worker, Workers, eventually};
use serde_json::Value;

use super::{clean_up, dealt};
use crate::mysql_sink::contents::compare_databases;
use crate::mysql_sink::ddl::crashes::STATEMENTS;
use crate::mysql_sink::rig::{Rig, diff_finds_equal, settle};

pub async fn start(rig: &Rig<'_>, tables: &[&[&str]]) -> Result<(Feed, Workers)> {
    let feed = dealt(&rig.feed, &rig.database, tables);
    let workers = Workers::start(&feed)?;
    settle_all(rig, &workers).await?;
    Ok((feed, workers))
}

pub async fn settle_all(rig: &Rig<'_>, workers: &[Worker]) -> Result<()> {
    futures::future::try_join_all(workers.iter().map(|worker| settle(worker, rig.source))).await.map(drop)
}

pub async fn assert_equal(rig: &Rig<'_>) -> Result<()> {
    compare_databases((rig.source, &rig.database), (rig.target, &rig.database)).await.map(drop)
}

async fn has_database(rig: &Rig<'_>) -> Result<bool> {
    Ok(!rig.target.query(&format!("SHOW DATABASES LIKE '{}'", rig.database)).await?.is_empty())
}

#[tokio::test]
async fn no_worker_runs_a_statement_again_or_judges_a_table_that_another_has_changed() -> Result<()> {
    let rig = Rig::new(
        "CREATE TABLE a (id INT PRIMARY KEY, x INT, y INT); CREATE TABLE b LIKE a; CREATE TABLE c LIKE a;
        CREATE TABLE gone LIKE a; INSERT INTO a VALUES (1, 2, 3); INSERT INTO b VALUES (4, 5, 6);
        INSERT INTO c VALUES (7, 8, 9)",
    )
    .await?;
    let (_, workers) = start(&rig, &[&["c", "gone"], &["b"], &["a"]]).await?;

    // Worker 2 dies within a statement, and worker 0 goes far beyond that place.
    workers[2].arm("ddl-written kill")?;
    rig.exec(&format!("{}; UPDATE a SET x = x + 10; ALTER TABLE c DROP y; DROP TABLE gone", STATEMENTS[0])).await?;
    workers[2].wait_for_exit().await?;
    settle_all(&rig, &workers[..2]).await?;
    workers.stop(Signal::KILL).await?;
    let (feed, mut workers) = start(&rig, &[&["a", "b"], &["c", "gone"]]).await?;
    assert_equal(&rig).await?;

    // A row that a stopped worker has yet to apply is no difference.
    workers[1].stop(Signal::TERM).await?;
    rig.exec("UPDATE c SET x = 100").await?;
    settle_all(&rig, &workers[..1]).await?;
    let printed = Worker::command("diff", &feed.manifest(), &["--json", "--quiet", "--wait", "1"]).await?.stdout;
    let verdict = serde_json::from_str::<Value>(&printed)?["verdict"].clone();
    ensure!(verdict == "trouble" && printed.contains("has not yet applied"), "{printed}");
    workers.replace(1)?;
    assert_eq!(diff_finds_equal(&feed.manifest()).await?, 3);

    // Worker 1 starts from before a statement that has run, and must not make its table again.
    workers[1].arm("meeting-reached kill")?;
    rig.source.exec(&format!("DROP DATABASE {}", rig.database)).await?;
    workers[1].wait_for_exit().await?;
    let is_dropped = async || has_database(&rig).await?.eq(&false).then_some(()).context("it is there");
    eventually("the target to drop the database", PATIENCE, is_dropped).await?;
    workers.replace(1)?;
    settle_all(&rig, &workers).await?;
    assert!(!has_database(&rig).await?);

    workers.stop(Signal::TERM).await?;
    clean_up(&feed).await?;
    for table in ["feeds", "lanes", "definitions", "ddl", "marks", "filled", "members"] {
        let left = format!("SELECT feed FROM changefeed_meta.{table} WHERE feed LIKE '%/{}%'", feed.name);
        assert_eq!(rig.target.query(&left).await?, Vec::<Vec<_>>::new(), "{table}");
    }
    Ok(())
}
