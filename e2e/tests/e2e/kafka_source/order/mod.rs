//! Merging a topic's partitions, and what each kind of sink makes of the result.

mod acceptance;
mod sinks;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Kafka, PATIENCE, Record, Worker, eventually};
use serde_json::json;

use super::rig::{Rig, change, message, row, watermark};

/// The insert of that row with a text, in the transaction of the row `with`.
fn noted(partition: i32, id: u64, with: u64, note: &str) -> Record {
    let mut value = change(with);
    value["data"] = json!([{"id": id.to_string(), "note": note}]);
    (value["sqlType"]["note"], value["mysqlType"]["note"]) = (json!(2005), json!("text"));
    message(partition, &value)
}

async fn metric(worker: &Worker, name: &str) -> Result<f64> {
    let metrics = worker.metrics().await?;
    let value = metrics.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    Ok(value.with_context(|| format!("no {name}"))?.parse()?)
}

async fn metric_reaches(worker: &Worker, name: &str, expected: u64) -> Result<()> {
    let is_reached = async || {
        let value = metric(worker, name).await?;
        ensure!(value == expected as f64, "it is {value}: {}", worker.report().await?);
        Ok(())
    };
    worker.wait_until(&format!("{name} to be {expected}"), is_reached).await
}

async fn delivered_ids(kafka: &Kafka, feed: &Feed, count: usize) -> Result<Vec<u64>> {
    eventually(&format!("{count} rows"), PATIENCE, async || {
        let records = kafka.records(&feed.topic).await?;
        let id = |record: &Record| record.value_json().ok()?["payload"]["after"]["id"].as_u64();
        let ids = Vec::from_iter(records.iter().filter_map(id));
        ensure!(ids.len() >= count, "there are {}", ids.len());
        Ok(ids)
    })
    .await
}

#[tokio::test]
async fn rows_that_were_spilled_take_effect_once_and_in_commit_order_across_kills() -> Result<()> {
    const ROWS: u64 = 600;
    let rig = Rig::new(3).await?;
    let feed = rig.feed_with_watermarks().set("source.sort-memory", "1Mi").set("sink.delivery", "exactly-once");
    let note = "x".repeat(4000);
    // Each partition has its rows in falling order, and some again behind a watermark.
    let half =
        |ids: std::ops::RangeInclusive<u64>| Vec::from_iter(ids.rev().map(|id| noted((id % 3) as i32, id, id, &note)));
    let watermarks = |id| Vec::from_iter((0..3).map(|partition| watermark(partition, id)));

    let worker = Worker::start(&feed.manifest())?;
    worker.wait_until_ready().await?;
    worker.arm("sorter-spilled kill")?;
    rig.send(&half(1..=ROWS)).await?;
    worker.wait_for_exit().await?;

    let worker = Worker::start(&feed.manifest())?;
    metric_reaches(&worker, "changefeed_sorter_waiting_changes", ROWS).await?;
    assert!(metric(&worker, "changefeed_spill_bytes").await? > 1e6);
    rig.send(&watermarks(ROWS / 2)).await?;
    assert_eq!(delivered_ids(rig.kafka, &feed, 300).await?, Vec::from_iter(1..=ROWS / 2));
    worker.arm("sorter-released kill")?;
    rig.send(&[half(1..=9), watermarks(ROWS)].concat()).await?;
    worker.wait_for_exit().await?;

    let worker = Worker::start(&feed.manifest())?;
    assert_eq!(delivered_ids(rig.kafka, &feed, 600).await?, Vec::from_iter(1..=ROWS));
    metric_reaches(&worker, "changefeed_spill_bytes", 0).await
}

#[tokio::test]
async fn without_watermarks_timestamps_order_the_partitions_and_an_idle_one_holds_up_nothing_for_long() -> Result<()> {
    const ROWS: u64 = 200;
    let rig = Rig::new(3).await?;
    let feed = rig.feed().set("source.synchronize-partitions", true).set("source.idle-timeout", "300ms");
    // Partition 2 stays empty. The rows' own times fall, so only Kafka's give this order.
    let (began, expected) = (changefeed_model::unix_millis().cast_signed() - 60_000, Vec::from_iter((1..=ROWS).rev()));
    let records = Vec::from_iter(expected.iter().map(|id| row(i32::from(id % 3 == 0), *id)));
    rig.kafka.produce_dated(&rig.topic, records.iter().zip((began..).map(Some))).await?;

    let _worker = Worker::start(&feed.manifest())?;
    assert_eq!(delivered_ids(rig.kafka, &feed, expected.len()).await?, expected);
    rig.send(&[row(1, 777)]).await?;
    assert_eq!(delivered_ids(rig.kafka, &feed, expected.len() + 1).await?[expected.len()..], [777]);
    Ok(())
}
