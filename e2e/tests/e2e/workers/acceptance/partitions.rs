//! The partitions of a Kafka source, dealt to several workers.

use anyhow::{Result, ensure};
use changefeed_e2e::{Feed, PATIENCE, Record, Signal, Workers, eventually};
use serde_json::json;

use crate::kafka_source::rig::{self as stream, Rig, blocked_by, handled};
use crate::workers::rig::{Sent, ids, sent_by, wait_for_words, watermark};

const PARTITIONS: i32 = 4;

fn feed(rig: &Rig<'_>, workers: usize) -> Feed {
    let feed = rig.feed_with_watermarks().set("workers", workers).set("sink.delivery", "exactly-once");
    feed.set("sink.protocol", "canal-json").uri_parameter("enable-tidb-extension", true)
}

/// The rows from `first` on, one in each partition.
fn rows(first: u64) -> Vec<Record> {
    (0..PARTITIONS).zip(first..).map(|(partition, id)| stream::row(partition, id)).collect()
}

fn watermarks(id: u64) -> Vec<Record> {
    (0..PARTITIONS).map(|partition| stream::watermark(partition, id)).collect()
}

fn commit_ts(id: u64) -> u64 {
    stream::change(id)["_tidb"]["commitTs"].as_u64().unwrap_or_default()
}

/// Waits for just these rows, and for the watermark of the row `covered`. None may have come before a row that it covers.
async fn delivers(rig: &Rig<'_>, feed: &Feed, expected: &[u64], covered: u64) -> Result<()> {
    let sent = eventually(&format!("the rows {expected:?}"), PATIENCE, async || {
        let sent = sent_by(rig.kafka, feed).await?;
        let mut found = ids(&sent).remove("orders").unwrap_or_default();
        found.sort_unstable();
        ensure!(found == expected && watermark(&sent) == commit_ts(covered), "{sent:?}");
        Ok(sent)
    })
    .await?;
    for (place, message) in sent.iter().enumerate() {
        ensure!(!matches!(message, Sent::Row { commit_ts, .. } if *commit_ts <= watermark(&sent[..place])), "{sent:?}");
    }
    Ok(())
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_rejected_message_holds_only_its_worker_and_the_watermark_and_moves_with_its_partition() -> Result<()> {
    let rig = Rig::new(PARTITIONS as usize).await?;
    let feed = feed(&rig, 2);
    rig.send(&[rows(1), watermarks(4)].concat()).await?;
    let mut workers = Workers::start(&feed)?;
    delivers(&rig, &feed, &[1, 2, 3, 4], 4).await?;

    rig.send(&[vec![stream::message(3, &json!("no change"))], rows(5), watermarks(8)].concat()).await?;
    let change = blocked_by(&workers[1], "ErrMessageRejected", "partition 3").await?;
    delivers(&rig, &feed, &[1, 2, 3, 4, 5, 7], 4).await?;

    let feed = feed.set("workers", 3);
    workers.change_to(&feed, Signal::KILL).await?;
    assert_eq!(blocked_by(&workers[0], "ErrMessageRejected", "partition 3").await?, change);
    delivers(&rig, &feed, &[1, 2, 3, 4, 5, 6, 7], 4).await?;

    let feed = feed.set("requests", json!([{"token": "past", "skip": {"change": change}}]));
    workers.change_to(&feed, Signal::TERM).await?;
    handled(&workers[0], "past", "Applied").await?;
    delivers(&rig, &feed, &Vec::from_iter(1..=8), 8).await?;

    // A new partition is worker 1's, and then a single worker's.
    rig.kafka.grow_topic(&rig.topic, 5).await?;
    rig.send(&[vec![stream::row(4, 9), stream::watermark(4, 9)], watermarks(9)].concat()).await?;
    delivers(&rig, &feed, &Vec::from_iter(1..=9), 9).await?;
    rig.send(&rows(10)).await?;
    let feed = feed.set("workers", 1);
    workers.change_to(&feed, Signal::KILL).await?;
    rig.send(&[watermarks(13), vec![stream::watermark(4, 13)]].concat()).await?;
    delivers(&rig, &feed, &Vec::from_iter(1..=13), 13).await
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_hand_over_at_the_feeds_end_sends_no_watermark_past_a_worker_that_is_behind() -> Result<()> {
    let rig = Rig::new(PARTITIONS as usize).await?;
    let feed = feed(&rig, 2).set("target-ts", commit_ts(8));
    rig.send(&[rows(1), watermarks(4)].concat()).await?;
    let mut workers = Workers::start(&feed)?;
    delivers(&rig, &feed, &[1, 2, 3, 4], 4).await?;
    workers[1].stop(Signal::TERM).await?;
    rig.send(&[rows(5), rows(9), watermarks(12)].concat()).await?;
    wait_for_words(&workers[0], "WaitingForWorkers", "worker 1 at the feed's end").await?;

    let feed = feed.set("workers", 1);
    workers.change_to(&feed, Signal::TERM).await?;
    ensure!(workers[0].wait_for_exit().await?.success());
    delivers(&rig, &feed, &Vec::from_iter(1..=8), 8).await
}
