//! A row above the topic's limit blocks the feed, and raising that limit alone frees it.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use changefeed_e2e::condition;
use serde_json::{Value, json};

use super::{Scenario, scenario};

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;
/// The feed's `max-message-bytes`.
const T: usize = 256 * KIB;
/// The topic's `max.message.bytes`.
const K: usize = 512 * KIB;
const RECOVERY: Duration = Duration::from_secs(10);

#[test]
fn raising_the_topics_limit_frees_a_blocked_feed() -> Result<()> {
    scenario("oversized", async |s| {
        let applied = start(s, K).await?;
        let pod = s.pod_name().await?;
        block(s).await?;
        let event = s.wait_for_event("Warning", "ErrMessageTooLarge").await?;
        assert!(event["message"].to_string().contains(s.orders.table()), "{event}");

        stay_blocked(s).await?;
        recover(s, &applied).await?;
        assert_eq!(s.pod_name().await?, pod);
        assert_eq!(s.pod().await?["status"]["containerStatuses"][0]["restartCount"], 0);
        Ok(())
    })
}

#[test]
fn a_pod_that_restarts_while_blocked_recovers_the_same_way() -> Result<()> {
    scenario("oversized-restart", async |s| {
        let applied = start(s, K).await?;
        let epoch = |status: &Value| status["checkpoint"]["epoch"].as_i64();
        block(s).await?;

        s.replace_pod(&[]).await?;
        s.wait_for_status("the new pod to block", |status| {
            epoch(status) > epoch(&applied["status"]) && status["state"] == "Blocked"
        })
        .await?;
        stay_blocked(s).await?;
        recover(s, &applied).await
    })
}

#[test]
fn a_limit_lowered_under_a_running_feed_blocks_it_until_raised() -> Result<()> {
    scenario("oversized-lowered", async |s| {
        let applied = start(s, 2 * MIB).await?;
        set_limit(s, K).await?;
        block(s).await?;
        stay_blocked(s).await?;
        recover(s, &applied).await
    })
}

/// Starts the feed on a topic with this limit, and sees a row between T and K delivered.
async fn start(s: &Scenario, limit: usize) -> Result<Value> {
    s.kafka.create_topic(&s.feed.topic, 1, &[("max.message.bytes", &limit.to_string())]).await?;
    let applied = s.start(&s.feed.clone().set("sink.max-message-bytes", T)).await?;
    assert_eq!(applied["status"]["limits"], limits(s, limit));
    s.orders.insert_sized(&[(1, 300 * KIB)]).await?;
    s.orders.wait_for_exactly(&[1]).await?;
    Ok(applied)
}

/// Blocks the feed on row 3, in the middle of a transaction, with row 4 behind it.
async fn block(s: &Scenario) -> Result<()> {
    s.orders.insert_sized(&[(2, 1), (3, MIB)]).await?;
    s.orders.insert(4).await?;
    let committed = Instant::now();
    let status = s.wait_for_reason("ErrMessageTooLarge").await?["status"].take();
    // A worker that is slow to get here would be as slow to notice a limit raised meanwhile.
    ensure!(committed.elapsed() < RECOVERY, "the feed took {:?} to name the row", committed.elapsed());
    assert_eq!(condition(&status, "Stalled")["status"], "True");

    let [ready, state, .., message] = s.columns().await?;
    assert_eq!([ready, state], ["False", "Blocked"]);
    for part in ["ErrMessageTooLarge", s.orders.table(), &s.feed.topic, &K.to_string()] {
        assert!(message.contains(part), "no {part} in: {message}");
    }
    let remedy = status["lastError"]["remedy"].to_string();
    assert!(remedy.contains("kafka-configs") && remedy.contains("max.message.bytes="), "{remedy}");
    s.orders.wait_for_exactly(&[1, 2]).await
}

/// Has the worker try again with a limit that is still too low. Nothing may overtake or repeat.
async fn stay_blocked(s: &Scenario) -> Result<()> {
    let too_low = 768 * KIB;
    set_limit(s, too_low).await?;
    s.wait_for_status("the new limit", |status| status["limits"] == limits(s, too_low) && status["state"] == "Blocked")
        .await?;
    assert_eq!(s.orders.delivered().await?, [1, 2]);
    Ok(())
}

async fn recover(s: &Scenario, applied: &Value) -> Result<()> {
    let raised = Instant::now();
    set_limit(s, 2 * MIB).await?;
    s.orders.wait_for_exactly(&[1, 2, 3, 4]).await?;
    let delivered = raised.elapsed();
    ensure!(delivered < RECOVERY, "the rows took {delivered:?}");

    let recovered = s.wait_until_ready().await?;
    println!("delivered after {delivered:?}, Ready after {:?}", raised.elapsed());
    for field in ["uid", "generation", "annotations"] {
        assert_eq!(recovered["metadata"][field], applied["metadata"][field]);
    }
    assert_eq!(recovered["status"]["limits"], limits(s, 2 * MIB));
    assert_eq!(s.columns().await?[..2], ["True", "Running"]);

    s.orders.insert(5).await?;
    s.orders.wait_for_exactly(&[1, 2, 3, 4, 5]).await
}

async fn set_limit(s: &Scenario, limit: usize) -> Result<()> {
    s.kafka.set_topic_config(&s.feed.topic, "max.message.bytes", limit).await
}

fn limits(s: &Scenario, limit: usize) -> Value {
    json!({"maxMessageBytes": T, "topics": [{"topic": s.feed.topic, "maxMessageBytes": limit, "source": "Topic"}]})
}
