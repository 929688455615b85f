//! Each statement is one schema file, between the rows before it and those after it.

use anyhow::Result;
use changefeed_e2e::storage::{Loaded, StoreKind};

use super::rig::{Rig, outline};
use super::tail::outline_of_tail;

#[tokio::test]
async fn swapped_dropped_and_recreated_tables_replay_in_the_order_of_the_log() -> Result<()> {
    let tables = "CREATE TABLE a (id INT PRIMARY KEY, x INT, y INT); CREATE TABLE z (id INT PRIMARY KEY)";
    let mut rig = Rig::new(StoreKind::Minio, "csv", tables).await?;
    rig.run().await?;
    rig.exec(&format!(
        "INSERT INTO a VALUES (1, 10, 20); INSERT INTO z VALUES (2);
        RENAME TABLE z TO spare, a TO z, spare TO a; INSERT INTO z VALUES (3, 10, 20);
        ALTER TABLE z MODIFY y INT AFTER id; INSERT INTO z (id, x, y) VALUES (4, 10, 20);
        DROP TABLE a; CREATE TABLE a (id INT PRIMARY KEY); INSERT INTO a VALUES (5); TRUNCATE a;
        DROP DATABASE {0}; CREATE DATABASE {0}; CREATE TABLE {0}.a (id INT PRIMARY KEY); INSERT INTO {0}.a VALUES (6)",
        rig.database
    ))
    .await?;

    let loaded = rig.settled().await?;
    // A version's rows all come before any later version, so row 3 precedes the last part of the swap.
    let expected = [
        "I a 1",
        "I z 2",
        "spare #14",
        "z #14",
        "I z 3",
        "a #14",
        "z #12",
        "I z 4",
        "a #4",
        "a #3",
        "I a 5",
        "a #11",
        " #2",
        " #1",
        "a #3",
        "I a 6",
    ];
    assert_eq!(outline(&loaded), expected);
    let without_code = |line: &str| line.split_inclusive('#').next().unwrap_or_default().to_owned();
    assert_eq!(outline_of_tail(&rig, &[]).await?, expected.map(without_code));

    // Moving a column keeps the checksum, and CSV has only the order to go by.
    let moved = rig.prefix.rows(&rig.feed, &rig.database, "z").await?;
    assert!(moved[1..].iter().all(|row| (row.text("x"), row.text("y")) == (Some("10"), Some("20"))), "{moved:?}");
    let is_the_move =
        |loaded: &Loaded| matches!(loaded, Loaded::Schema(file) if file.query == "ALTER TABLE z MODIFY y INT AFTER id");
    assert!(loaded.iter().any(is_the_move));
    Ok(())
}
