//! More ways for a MySQL target's tables to change hands.

use anyhow::{Context, Result};
use changefeed_e2e::{Mysql, PATIENCE, Signal, Worker, eventually};
use serde_json::json;

use super::database::{assert_equal, settle_all, start};
use crate::mysql_sink::ddl::crashes::{STATEMENTS, TABLES};
use crate::mysql_sink::rig::{Rig, diff_finds_equal};

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn shards_of_one_table_keep_their_rows_on_whichever_worker() -> Result<()> {
    let mut rig = Rig::new("CREATE TABLE s1 (id INT PRIMARY KEY, x INT); INSERT INTO s1 VALUES (1, 1), (2, 1)").await?;
    let route = json!([{"matcher": [format!("{}.s*", rig.database)], "target-table": "merged"}]);
    rig.set("sink.dispatchers", route);
    let (_, workers) = start(&rig, &[&["s1"], &["s2"]]).await?;
    rig.exec("CREATE TABLE s2 (id INT PRIMARY KEY, x INT); INSERT INTO s2 VALUES (3, 2), (4, 2)").await?;
    settle_all(&rig, &workers).await?;

    // Worker 0 had the table to itself, and would have replaced the other's row.
    rig.exec("INSERT INTO s1 VALUES (3, 1)").await?;
    workers[0].wait_for_reason("ErrKeyCollision").await?;
    rig.exec("DELETE FROM s2 WHERE id = 3; ALTER TABLE s2 ADD y INT DEFAULT 7; ALTER TABLE s1 ADD y INT DEFAULT 7")
        .await?;
    workers[0].wait_until_ready().await?;
    settle_all(&rig, &workers).await?;

    workers.stop(Signal::KILL).await?;
    rig.exec("TRUNCATE s1; INSERT INTO s1 VALUES (5, 1, 0); UPDATE s2 SET x = 20").await?;
    let (feed, _workers) = start(&rig, &[&["s2"], &["none"], &["s1"]]).await?;
    assert_eq!(rig.target_rows("SELECT * FROM merged ORDER BY id").await?, ["4 20 7", "5 1 0"]);
    assert_eq!(diff_finds_equal(&feed.manifest()).await?, 2);
    Ok(())
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn views_and_tables_without_rows_are_made_whoever_has_them() -> Result<()> {
    let mut rig = Rig::new(
        "CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b LIKE a; CREATE TABLE late LIKE a;
        CREATE VIEW ab AS SELECT id FROM a UNION SELECT id FROM b; INSERT INTO a VALUES (1); INSERT INTO b VALUES (2)",
    )
    .await?;
    rig.source.exec(&format!("GRANT SHOW VIEW ON {}.* TO {}", rig.database, Mysql::USER)).await?;
    let (all, late) = (format!("{}.*", rig.database), format!("!{}.late", rig.database));
    rig.set("filter.rules", json!([all, late]));
    let (_, workers) = start(&rig, &[&["a"], &["b"]]).await?;
    assert_eq!(rig.target_rows("SELECT * FROM ab ORDER BY id").await?, ["1", "2"]);

    // The next workers start with floors, and so put off making the table that is new to them.
    workers[1].stop(Signal::KILL).await?;
    rig.exec("INSERT INTO a VALUES (3)").await?;
    settle_all(&rig, &workers[..1]).await?;
    workers.stop(Signal::KILL).await?;
    rig.set("filter.rules", json!([all]));
    let _running = start(&rig, &[&["b"], &["a"], &["late"]]).await?;
    eventually("the empty table", PATIENCE, async || rig.target_rows("SELECT * FROM late").await).await.map(drop)
}

mod tripwires {
    use super::*;

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn each_statement_runs_once_across_a_crash_and_a_hand_over() -> Result<()> {
        let layouts: [&[&[&str]]; 3] =
            [&[&["a", "c"], &["b"], &["parts", "spare"]], &[&["b", "parts"], &["a", "spare", "c"]], &[&["*"]]];
        for step in ["intent-written", "ddl-written"] {
            let mut rig = Rig::new("").await?;
            // No copy must make up for a mistake.
            rig.set("source.mode", "follow");
            let (_, mut workers) = start(&rig, layouts[0]).await?;
            rig.exec(TABLES).await?;
            settle_all(&rig, &workers).await?;
            let turns = [1, 0, 1, 2, 0].map(|turn| layouts[turn]);
            for (statement, layout) in STATEMENTS.into_iter().zip(turns) {
                workers.iter().try_for_each(|worker| worker.arm(&format!("{step} kill")))?;
                rig.exec(&format!("{statement}; UPDATE b SET x = x + 10; UPDATE a SET y = y + 100")).await?;
                let has_tripped = async || workers.iter().any(Worker::has_tripped).then_some(()).context("none has");
                eventually(step, PATIENCE, has_tripped).await?;
                workers.stop(Signal::KILL).await?;
                (_, workers) = start(&rig, layout).await?;
                assert_equal(&rig).await.with_context(|| format!("{statement}, after a crash at {step}"))?;
            }
        }
        Ok(())
    }
}
