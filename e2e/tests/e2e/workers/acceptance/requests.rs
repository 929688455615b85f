//! `spec.requests` with several workers, and the loss of one's checkpoint.

use anyhow::{Context, Result};
use changefeed_e2e::{Record, Signal, Worker, Workers};
use serde_json::{Value, json};

use crate::recovery::rig::file_and_offset;
use crate::workers::rig::{Rig, Sent, TABLES, ids, wait_for_words};

fn outcome<'a>(report: &'a Value, token: &str) -> &'a Value {
    let mut requests = report["requests"].as_array().into_iter().flatten();
    requests.find(|request| request["token"] == token).map_or(&Value::Null, |request| &request["outcome"])
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_blocked_worker_stops_no_other_and_its_skip_outlasts_a_hand_over() -> Result<()> {
    let mut rig = Rig::new(2, "at-least-once").await?;
    rig.kafka.create_topic(&rig.feed.topic, 1, &[("max.message.bytes", "50000")]).await?;
    let mut workers = rig.start().await?;
    rig.exec("INSERT INTO b VALUES (1000, REPEAT('x', 60000))").await?;
    rig.write().await?;
    workers[1].wait_for_reason("ErrMessageTooLarge").await?;
    rig.wait_for_row("a", 1).await?;

    // The row moves to worker 0, and blocks under the same id.
    let change = workers[1].report().await?["blockedBy"]["id"].take();
    rig.set("workers", 1);
    workers.change_to(&rig.feed, Signal::TERM).await?;
    assert_eq!(workers[0].wait_for_reason("ErrMessageTooLarge").await?["blockedBy"]["id"], change);
    rig.set("workers", 2);
    workers.change_to(&rig.feed, Signal::TERM).await?;
    workers[1].wait_for_reason("ErrMessageTooLarge").await?;

    rig.set("requests", json!([{"token": "large", "skip": {"change": change}}]));
    workers.change_to(&rig.feed, Signal::TERM).await?;
    rig.check(true).await?;
    assert_eq!(outcome(&workers[1].report().await?, "large"), "Applied");
    rig.set("workers", 3);
    workers.change_to(&rig.feed, Signal::TERM).await?;
    workers.wait_for_reports("the skip", |report| outcome(report, "large") == "Applied").await?;
    rig.check(true).await
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_resnapshot_copies_each_table_once_from_workers_that_stood_apart() -> Result<()> {
    let mut rig = Rig::new(3, "exactly-once").await?;
    let mut workers = rig.start().await?;
    rig.check(true).await?;
    workers[1].stop(Signal::KILL).await?;
    rig.exec("CREATE TABLE later (id INT PRIMARY KEY); DROP TABLE later").await?;
    let tables = ["a", "b"].map(|table| format!("{}.{table}", rig.database));
    rig.set("requests", json!([{"token": "again", "resnapshot": {"tables": tables}}]));
    workers.change_to(&rig.feed, Signal::TERM).await?;
    let is_done = |report: &Value| outcome(report, "again") == "Applied" && report["reason"] == "Streaming";
    workers.wait_for_reports("the copy", is_done).await?;
    let found = ids(&rig.settle().await?);
    assert_eq!([&found["a"][..], &found["b"], &found["c"]], [&[1, 1, 2][..], &[1, 1, 2], &[1, 2]]);
    Ok(())
}

/// Worker 0 passes a rename of its table without a key, which worker 1 has not come to. Returns the place before it.
async fn rename_ahead_of_a_worker(rig: &mut Rig) -> Result<(Workers, Value)> {
    rig.set("worker-pins", json!([{"matcher": [format!("{}.loose*", rig.database)], "worker": 0}]));
    rig.set("source.mode", "snapshot-and-follow");
    rig.exec("CREATE TABLE loose1 (id INT); INSERT loose1 VALUES (7)").await?;
    let workers = rig.start().await?;
    rig.wait_for_row("loose1", 7).await?;
    rig.settle().await?;
    let place = file_and_offset(rig.mysql).await?;
    workers[1].stop(Signal::TERM).await?;
    rig.exec("RENAME TABLE loose1 TO loose2; INSERT loose2 VALUES (8)").await?;
    rig.wait_for_row("loose2", 8).await?;
    Ok((workers, place))
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_resnapshot_and_a_rewind_know_of_a_rename_that_only_one_worker_has_passed() -> Result<()> {
    for rewinds in [false, true] {
        let mut rig = Rig::new(2, "exactly-once").await?;
        let (mut workers, place) = rename_ahead_of_a_worker(&mut rig).await?;
        let request = match rewinds {
            true => json!({"token": "again", "rewind": {"to": place}}),
            false => json!({"token": "again", "resnapshot": {"tables": [format!("{}.loose2", rig.database)]}}),
        };
        rig.set("requests", json!([request]));
        workers.change_to(&rig.feed, Signal::TERM).await?;
        rig.wait_for_row("loose2", 7).await?;

        // Whatever was sent before, the last copy begins with a truncate.
        let sent = rig.settle().await?;
        let is_truncate = |sent: &Sent| matches!(sent, Sent::Ddl { sql, .. } if sql.starts_with("TRUNCATE"));
        let truncate = sent.iter().rposition(is_truncate).with_context(|| format!("no truncate in {sent:?}"))?;
        assert_eq!(ids(&sent[truncate..])["loose2"], [7, 8], "{request}");
    }
    Ok(())
}

/// Removes the records of one worker, and leaves its claim.
async fn lose_checkpoint(rig: &Rig, index: usize) -> Result<()> {
    let (topic, prefix) = (rig.feed.checkpoint_topic(), format!("checkpoint/{index}/"));
    let mut records = rig.kafka.records(&topic).await?;
    records.retain(|record| record.key.as_ref().is_some_and(|key| key.starts_with(prefix.as_bytes())));
    let tombstones = Vec::from_iter(records.into_iter().map(|record| Record { value: None, ..record }));
    rig.kafka.produce_all(&topic, &tombstones).await
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_lost_checkpoint_of_any_worker_is_never_passed_over_and_a_reset_moves_all() -> Result<()> {
    for lost in [1, 0] {
        let mut rig = Rig::new(2, "exactly-once").await?;
        let mut workers = rig.start().await?;
        rig.check(true).await?;
        let id = workers[0].report().await?["position"]["checkpointId"].take();
        workers.stop(Signal::TERM).await?;
        lose_checkpoint(&rig, lost).await?;
        let place = file_and_offset(rig.mysql).await?;
        rig.write().await?;

        workers.change_to(&rig.feed, Signal::TERM).await?;
        assert_eq!(workers[lost].wait_for_reason("ErrCheckpointLost").await?["resettable"], id);
        rig.set("workers", 3);
        workers.change_to(&rig.feed, Signal::TERM).await?;
        assert_eq!(workers[0].wait_for_reason("ErrCheckpointLost").await?["resettable"], id);
        let position = Worker::command("position", &rig.feed.manifest(), &[]).await?;
        assert!(!position.status.success(), "{}", position.stdout);

        let requests =
            json!([{"token": "lost", "reset": {"checkpoint": id}}, {"token": "back", "rewind": {"to": place}}]);
        rig.set("requests", requests);
        workers.change_to(&rig.feed, Signal::TERM).await?;
        for report in workers.wait_until_ready().await? {
            assert_eq!(report["position"]["replaces"].as_array().context("no reset")?, std::slice::from_ref(&id));
        }
        // Worker 0 may have sent its part of the second row before the reset.
        rig.check(false).await?;
    }
    Ok(())
}

mod tripwires {
    use super::*;

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn a_rewind_moves_every_worker_once_in_whatever_order_they_are_replaced() -> Result<()> {
        let mut rig = Rig::new(2, "exactly-once").await?;
        let workers = rig.start().await?;
        rig.write().await?;
        let place = file_and_offset(rig.mysql).await?;
        rig.check(true).await?;

        rig.set("requests", json!([{"token": "back", "rewind": {"to": place}}]));
        workers[1].stop(Signal::TERM).await?;
        let second = rig.start_one(1)?;
        wait_for_words(&second, "HandingOver", "handle the request back").await?;
        workers[0].stop(Signal::TERM).await?;
        rig.trip(0, "handover-stored kill").await?;
        let first = rig.start_one(0)?;
        assert_eq!(Vec::from_iter(ids(&rig.settle().await?).into_values()), [[1, 2, 2, 3]; TABLES.len()]);
        for worker in [first, second] {
            assert_eq!(outcome(&worker.report().await?, "back"), "Applied");
        }
        Ok(())
    }
}
