//! Comparisons beside a feed that runs, lags or has stopped.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use changefeed_e2e::Mysql;
use mysql_async::prelude::Queryable;

use super::{Outcome, numbers};
use crate::mysql_sink::rig::{Rig, shared_servers};

/// Does `work` while a session runs the statements that `next` gives, as fast as a busy application might.
pub async fn while_writing<T>(
    source: &Mysql,
    mut next: impl FnMut(u64) -> String,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let (mut session, is_done) =
        (crate::differential::workload::writing_session(source).await?, AtomicBool::new(false));
    session.query_drop(next(0)).await?;
    let writing = async {
        for step in (1..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
            session.query_drop(next(step)).await?;
            session.query_drop("DO SLEEP(0.01)").await?;
        }
        Ok(())
    };
    let working = async {
        let result = work.await;
        is_done.store(true, Ordering::Relaxed);
        result
    };
    Ok(tokio::try_join!(writing, working)?.1)
}

#[tokio::test]
async fn under_live_writes_only_real_drift_is_reported() -> Result<()> {
    let (source, target) = shared_servers().await?;
    live(source, target).await
}

pub async fn live(source: &Mysql, target: &Mysql) -> Result<()> {
    let rows = format!("INSERT t SELECT n, 0, 'A', NOW(6) FROM {}", numbers(1000));
    let table = "CREATE TABLE t (id INT PRIMARY KEY, hits INT, flag CHAR(1), at TIMESTAMP(6) NULL)";
    let mut rig = Rig::on(source, target, &format!("{table}; {rows}")).await?;
    rig.run().await?;
    rig.settle().await?;
    let (manifest, t) = (rig.manifest(), format!("{}.t", rig.database));

    // Rows 1 to 50 never rest, row 60 goes back and forth, and row 70 comes and goes.
    let write = |step: u64| {
        let (flag, moved) =
            if step.is_multiple_of(2) { ("B", "70 WHERE id = -70") } else { ("A", "-70 WHERE id = 70") };
        format!(
            "UPDATE {t} SET hits = hits + 1, at = NOW(6) WHERE id BETWEEN 1 AND 50; UPDATE {t} SET id = {moved};
            UPDATE {t} SET flag = '{flag}' WHERE id = 60; REPLACE {t} VALUES (2000 + {step}, 0, 'A', NULL)"
        )
    };
    let comparisons = async {
        for _ in 0..3 {
            Outcome::of(&manifest, &["--chunk-rows", "100"]).await?.is("equal")?;
        }
        rig.exec_on_target("UPDATE t SET flag = 'X' WHERE id = 51; DELETE FROM t WHERE id = 500").await?;
        let found = Outcome::of(&manifest, &["--chunk-rows", "100"]).await?.is("different")?;
        assert_eq!(found.rows("t"), ["changed `id` = 51 flag", "missing `id` = 500"]);
        Ok(())
    };
    while_writing(source, write, comparisons).await?;
    rig.settle().await?;
    rig.stop().await?;

    // Row 600 is as a worker would leave it that died between the two updates, and row 700 merely lags.
    rig.exec("UPDATE t SET flag = 'B' WHERE id IN (600, 700); UPDATE t SET flag = 'A' WHERE id = 600").await?;
    rig.exec_on_target("UPDATE t SET flag = 'B' WHERE id = 600").await?;
    let behind = Outcome::of(&manifest, &["--wait", "1"]).await?.is("trouble")?;
    assert_eq!(
        behind.rows("t"),
        ["changed `id` = 51 flag", "missing `id` = 500", "undecided `id` = 600", "undecided `id` = 700"]
    );

    // Neither is a column that the feed is yet to add a difference. Once the feed runs, the comparison ends.
    rig.exec("ALTER TABLE t ADD more INT").await?;
    let waiting = Outcome::of(&manifest, &["--wait", "1"]).await?.is("trouble")?;
    ensure!(waiting.table("t")["error"] == format!("the feed has not yet applied DDL on {t}"), "{}", waiting.0);
    let (found, ()) = tokio::try_join!(Outcome::of(&manifest, &[]), rig.run())?;
    assert_eq!(found.is("different")?.rows("t"), ["changed `id` = 51 flag", "missing `id` = 500"]);
    rig.stop().await
}
