//! A feed that has run before never starts again from now, unless it is told to.

use anyhow::Result;
use changefeed_e2e::{Feed, Worker};
use serde_json::json;

use super::super::shared::wait_for_warning;
use super::super::{assert_says, checkpoint_id, ready, stop, with_uid};
use super::Case;

#[tokio::test]
async fn a_loss_stalls_the_feed_until_it_is_undone_or_reset_and_cleanup_leaves_the_data() -> Result<()> {
    let mut case = Case::new("at-least-once").await?;
    case.rig.command("check", &[]).await?.success()?;
    case.rig.command("cleanup", &[]).await?.success()?;
    assert!(!case.has_meta().await?);

    case.rig.run().await?;
    case.rig.settle().await?;
    let id = checkpoint_id(case.rig.worker()).await?;
    case.in_meta("UPDATE feeds SET feed = CONCAT('moved-', feed)").await?;
    case.rig.worker().wait_for_reason("ErrCheckpointLost").await?;
    case.rig.exec("INSERT INTO t (id) VALUES (2)").await?;
    case.in_meta("UPDATE feeds SET feed = SUBSTRING(feed, 7)").await?;
    case.wait_for_rows(case.rig.worker(), &["1 0", "2 0"]).await?;
    case.rig.stop().await?;
    let position = case.rig.command("position", &[]).await?.success()?;
    assert_eq!(case.record().await?["source"]["text"], position.trim());

    case.in_meta(&format!("DROP DATABASE {}", case.meta)).await?;
    let expecting = ["--expect-checkpoint", &id];
    let report = Worker::start_with(&case.rig.manifest(), &expecting)?.wait_for_reason("ErrCheckpointLost").await?;
    assert_eq!((report["state"].as_str(), report["resettable"].as_str()), (Some("Stalled"), Some(&*id)));
    assert!(!case.has_meta().await?);

    let reset = case.rig.feed.clone().set("requests", json!([{"token": "once", "reset": {"checkpoint": id}}]));
    let worker = Worker::start_with(&reset.manifest(), &expecting)?;
    worker.wait_until_ready().await?;
    case.rig.exec("INSERT INTO t (id) VALUES (3)").await?;
    case.wait_for_rows(&worker, &["1 0", "2 0", "3 0"]).await?;
    assert_ne!(checkpoint_id(&worker).await?, id);
    stop(worker).await?;

    // Another feed's rows stay.
    case.in_meta("INSERT INTO feeds VALUES ('other/feed', 1, 1, '', NULL)").await?;
    case.rig.command("cleanup", &[]).await?.success()?;
    let left =
        case.in_meta("SELECT feed FROM feeds UNION SELECT feed FROM lanes UNION SELECT feed FROM definitions").await?;
    assert_eq!(left, [[Some("other/feed".to_owned())]]);
    assert_eq!(case.rig.target_rows("SELECT COUNT(*) FROM t").await?, ["3"]);
    Ok(())
}

#[tokio::test]
async fn a_resource_created_again_resumes_and_the_earlier_one_is_turned_away() -> Result<()> {
    let case = Case::new("exactly-once").await?;
    let [first, second] = ["first", "it's second"].map(|uid| with_uid(&case.rig.feed, uid));
    let holder = ready(&second).await?;
    let id = checkpoint_id(&holder).await?;
    stop(holder).await?;

    let later = ready(&first).await?;
    assert_eq!(checkpoint_id(&later).await?, id);
    let report = Worker::start(&second)?.wait_for_reason("ErrCheckpointTaken").await?;
    assert_says(&report["message"], &["uid first", &case.meta]);
    wait_for_warning(&later, "(uid it's second)").await?;

    // A feed of another name has a checkpoint of its own there.
    let other = Feed { name: "other".to_owned(), ..case.rig.feed.clone() };
    let other = other.set("filter.rules", json!(["none.*"]));
    assert_ne!(checkpoint_id(&ready(&other.manifest()).await?).await?, id);
    assert_eq!(later.report().await?["lastError"], json!(null));
    Ok(())
}
