//! Two feeds that would share a checkpoint are both told so.

use anyhow::{Result, ensure};
use changefeed_e2e::{Feed, Orders, PATIENCE, Signal, Worker, eventually};
use futures::future::try_join_all;
use serde_json::json;

use super::{Case, DELIVERIES, assert_says, checkpoint_id, freeze_at, ready, stop, with_uid};

/// A feed of the same table that is set to use the case's checkpoint, and has a topic of its own for its rows.
fn intruder(case: &Case, namespace: &str, name: &str) -> Feed {
    let topic = format!("{}-{namespace}-{name}", case.feed.topic);
    let feed = (case.feed.clone())
        .set("sink.checkpoint-topic", case.feed.checkpoint_topic())
        .set("sink.uri", format!("kafka://{}/{topic}?partition-num=1", case.kafka.address()));
    Feed { namespace: namespace.to_owned(), name: name.to_owned(), topic, ..feed }
}

pub async fn wait_for_warning(holder: &Worker, about: &str) -> Result<()> {
    let is_warned = async || {
        let warnings = holder.report().await?["warnings"].to_string();
        ensure!(warnings.contains(&format!("{about}, is set to use this feed's checkpoint")), "{warnings}");
        Ok(())
    };
    holder.wait_until("the holder's warning", is_warned).await
}

async fn assert_cannot_delete(manifest: &str) -> Result<()> {
    let cleanup = Worker::command("cleanup", manifest, &[]).await?;
    ensure!(
        !cleanup.status.success() && cleanup.stderr.contains("its own sink.checkpoint-topic"),
        "{}",
        cleanup.stderr
    );
    Ok(())
}

#[tokio::test]
async fn a_later_feed_of_another_name_or_namespace_neither_takes_nor_deletes_it() -> Result<()> {
    try_join_all(DELIVERIES.map(async |delivery| {
        let case = Case::new("shared").await?.set("sink.delivery", delivery);
        let holder = case.running(&case.feed.manifest()).await?;
        for other in [intruder(&case, "default", "copy"), intruder(&case, "staging", &case.feed.name)] {
            let report = Worker::start(&other.manifest())?.wait_for_reason("ErrCheckpointTaken").await?;
            assert_says(&report["message"], &[&format!("default/{}", case.feed.name)]);
            assert_cannot_delete(&other.manifest()).await?;
            wait_for_warning(&holder, &format!("{}/{}", other.namespace, other.name)).await?;
            assert!(!case.kafka.topics().await?.contains(&other.topic));
        }
        case.orders().insert(2).await?;
        case.orders().wait_for_exactly(&[1, 2]).await?;
        assert_eq!(holder.report().await?["lastError"], json!(null));
        anyhow::Ok(())
    }))
    .await
    .map(drop)
}

/// With `is_overtaken`, the first has claimed and is about to store its record when the second starts.
async fn start_together(delivery: &str, is_overtaken: bool, are_namesakes: bool) -> Result<()> {
    let case = Case::new("together").await?.set("sink.delivery", delivery);
    let feeds = [case.feed.clone(), intruder(&case, "default", if are_namesakes { &case.feed.name } else { "twin" })];
    let uids = ["east", "west"];
    let first = Worker::start(&with_uid(&feeds[0], uids[0]))?;
    if is_overtaken {
        freeze_at(&first, "definitions-written").await?;
    }
    let workers = [first, Worker::start(&with_uid(&feeds[1], uids[1]))?];
    if is_overtaken {
        workers[1].wait_until_ready().await?;
        workers[0].signal(Signal::CONT)?;
    }

    let winner = eventually("one to run and one to be told", PATIENCE, async || {
        let reports = [workers[0].report().await?, workers[1].report().await?];
        let has_won = |&n: &usize| reports[n]["ready"] == true && reports[1 - n]["reason"] == "ErrCheckpointTaken";
        (0..2).find(has_won).ok_or_else(|| anyhow::anyhow!("{reports:?}"))
    })
    .await?;
    wait_for_warning(&workers[winner], &format!("default/{} (uid {})", feeds[1 - winner].name, uids[1 - winner]))
        .await?;
    let orders = Orders::existing(case.mysql, &case.database(), case.kafka, &feeds[winner].topic);
    orders.insert(1).await?;
    orders.wait_for_exactly(&[1]).await
}

#[tokio::test]
async fn of_two_that_start_at_once_one_runs_and_both_are_told() -> Result<()> {
    let ways = [(false, false), (true, false), (true, true)];
    let cases = DELIVERIES.map(|delivery| {
        ways.map(|(is_overtaken, are_namesakes)| start_together(delivery, is_overtaken, are_namesakes))
    });
    try_join_all(cases.into_iter().flatten()).await.map(drop)
}

#[tokio::test]
async fn a_namesake_in_another_cluster_is_turned_away_for_good() -> Result<()> {
    try_join_all(DELIVERIES.map(async |delivery| {
        let case = Case::new("namesake").await?.set("sink.delivery", delivery);
        let twin = intruder(&case, "default", &case.feed.name);
        let (ours, theirs) = (with_uid(&case.feed, "east"), with_uid(&twin, "west"));
        let holder = case.running(&ours).await?;
        assert_cannot_delete(&theirs).await?;

        let report = Worker::start(&theirs)?.wait_for_reason("ErrCheckpointTaken").await?;
        assert_says(&report["message"], &["uid east"]);
        assert_eq!(report["position"], json!(null), "the operator would hold it to that checkpoint");
        wait_for_warning(&holder, "(uid west)").await?;
        assert_eq!(holder.report().await?["lastError"], json!(null));

        // Not even while the holder is suspended.
        stop(holder).await?;
        case.orders().insert(2).await?;
        Worker::start(&theirs)?.wait_for_reason("ErrCheckpointTaken").await?;
        assert_cannot_delete(&theirs).await?;
        assert!(!case.kafka.topics().await?.contains(&twin.topic));
        let _holder = ready(&ours).await?;
        case.orders().wait_for_exactly(&[1, 2]).await
    }))
    .await
    .map(drop)
}

#[tokio::test]
async fn a_resource_created_again_resumes_and_the_earlier_one_cannot_come_back() -> Result<()> {
    let case = Case::new("recreated").await?;
    let [first, second, third] = ["first", "second", "third"].map(|uid| with_uid(&case.feed, uid));
    let earlier = case.running(&first).await?;
    let id = checkpoint_id(&earlier).await?;

    // Its pod can be up before the earlier one has stopped.
    let later = Worker::start(&second)?;
    later.wait_for_reason("Superseded").await?;
    stop(earlier).await?;
    case.orders().insert(2).await?;
    case.orders().wait_for_exactly(&[1, 2]).await?;
    assert_eq!(checkpoint_id(&later).await?, id);

    assert_says(&Worker::start(&first)?.wait_for_reason("ErrCheckpointTaken").await?["message"], &["uid second"]);
    wait_for_warning(&later, "(uid first)").await?;

    // Or the earlier one has crashed.
    later.stop(Signal::KILL).await?;
    assert_eq!(checkpoint_id(&ready(&third).await?).await?, id);
    Ok(())
}
