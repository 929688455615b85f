//! What a worker cannot understand, it leaves as it is.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::Worker;
use serde_json::json;

use super::super::assert_says;
use super::Case;

const TABLES: [&str; 2] = ["feeds", "definitions"];

/// Each with what the error says, and whether a reset may end it.
const CHANGES: [(&str, &str, bool); 6] = [
    ("UPDATE feeds SET format = 9", "has format 9", false),
    (r#"UPDATE feeds SET record = REPLACE(record, '{"version":', '{"version":9')"#, "format version 9", false),
    (r#"UPDATE feeds SET record = REPLACE(record, '"time_millis":1', '"time_millis":2')"#, "checksum", true),
    ("UPDATE feeds SET record = ''", "EOF", true),
    ("DELETE FROM definitions", "are missing", true),
    ("UPDATE definitions SET content = REPLACE(content, 'name', 'nome')", "are damaged", true),
];

#[tokio::test]
async fn a_newer_or_damaged_checkpoint_is_left_as_it_is_and_only_damage_can_be_reset() -> Result<()> {
    let mut case = Case::new("at-least-once").await?;
    case.rig.run().await?;
    case.rig.settle().await?;
    case.rig.stop().await?;
    let each_table = |sql: &str| TABLES.map(|table| sql.replace('?', table)).concat();
    case.in_meta(&(each_table("CREATE TABLE sound_? LIKE ?; INSERT INTO sound_? SELECT * FROM ?;") + "DO 1")).await?;

    let mut last = json!(null);
    for (change, cause, is_damage) in CHANGES {
        case.in_meta(&(each_table("DELETE FROM ?; INSERT INTO ? SELECT * FROM sound_?;") + change)).await?;
        let before = case.fingerprint().await?;
        last = Worker::start(&case.rig.manifest())?.wait_for_reason("ErrCheckpointUnreadable").await?;
        assert_says(&last["message"], &[cause]);
        ensure!(last["state"] == "Stalled" && last["resettable"].is_string() == is_damage, "{last}");
        assert_eq!(case.fingerprint().await?, before, "{cause}");
    }

    // The damaged chunks have the ids that the new checkpoint needs.
    let damaged = last["resettable"].as_str().context("not resettable")?;
    case.rig.request(json!({"reset": {"checkpoint": damaged}})).await?;
    case.rig.recovers().await?;
    case.rig.exec("INSERT INTO t (id) VALUES (2)").await?;
    case.rig.assert_equal().await?;
    case.rig.stop().await?;
    case.rig.command("position", &[]).await?.success().map(drop)
}

#[tokio::test]
async fn a_table_of_something_else_is_not_taken_for_the_checkpoint() -> Result<()> {
    let mut case = Case::new("at-least-once").await?;
    case.rig.target.exec(&format!("CREATE DATABASE {0}; CREATE TABLE {0}.feeds (url TEXT)", case.meta)).await?;
    case.rig.start().await?;
    let report = case.rig.stops_with("ErrCheckpointTaken", &["a table of something else"]).await?;
    assert_says(&report["remedy"], &["sink.checkpoint-database"]);
    assert_eq!(case.in_meta("SHOW TABLES").await?.len(), 1);
    Ok(())
}
