//! One prefix that several workers fill.

use anyhow::{Context, Result};
use changefeed_e2e::storage::StoreKind;
use changefeed_e2e::{PATIENCE, Signal, Workers, eventually};

use super::{clean_up, dealt};
use crate::storage::rig::{Rig, outline, settle};

#[tokio::test]
async fn a_loader_finds_each_row_under_its_table_and_metadata_waits_for_every_worker() -> Result<()> {
    let rig = Rig::new(StoreKind::Minio, "csv", "CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b LIKE a").await?;
    let feed = dealt(&rig.feed, &rig.database, &[&["a"], &["b"], &["spare"]]);
    let mut workers = Workers::start(&feed)?;
    workers.wait_until_ready().await?;
    rig.exec("INSERT INTO a VALUES (1); INSERT INTO b VALUES (2); RENAME TABLE b TO spare, a TO b, spare TO a").await?;
    settle(rig.mysql, &workers[0], &rig.prefix).await?;

    // Worker 0 dies after it has stored DDL, and worker 1 goes on without it.
    workers[0].arm("ddl-written kill")?;
    rig.exec("INSERT INTO a VALUES (3); TRUNCATE a; INSERT INTO a VALUES (4)").await?;
    workers[0].wait_for_exit().await?;
    rig.exec("INSERT INTO b VALUES (5)").await?;
    let is_stored = async || {
        let rows = rig.prefix.rows(&feed, &rig.database, "b").await?;
        rows.iter().find(|row| row.text("id") == Some("5")).and_then(|row| row.commit_ts).context("it is not stored")
    };
    let stamp = eventually("the other worker's row", PATIENCE, is_stored).await?;
    crate::mysql_sink::rig::settle(&workers[1], rig.mysql).await?;
    assert!(rig.prefix.checkpoint_ts().await?.context("no metadata")? < stamp);

    let feed = dealt(&rig.feed, &rig.database, &[&["b"], &["a"]]);
    workers.change_to(&feed, Signal::KILL).await?;
    let again =
        format!("DROP DATABASE {0}; CREATE DATABASE {0}; USE {0}; CREATE TABLE a (id INT PRIMARY KEY)", rig.database);
    rig.exec(&format!("INSERT INTO b VALUES (6); {again}; INSERT INTO a VALUES (7)")).await?;
    settle(rig.mysql, &workers[0], &rig.prefix).await?;
    let expected = [
        "I a 1",
        "I b 2",
        "spare #14",
        "b #14",
        "I b 5",
        "I b 6",
        "a #14",
        "I a 3",
        "a #11",
        "I a 4",
        " #2",
        " #1",
        "a #3",
        "I a 7",
    ];
    assert_eq!(outline(&rig.prefix.load(&feed).await?), expected);

    workers.stop(Signal::TERM).await?;
    clean_up(&feed).await?;
    let left = Vec::from_iter(rig.prefix.list().await?.into_keys().filter(|path| path.starts_with(".changefeed/")));
    assert_eq!(left, [".changefeed/probe"]);
    Ok(())
}
