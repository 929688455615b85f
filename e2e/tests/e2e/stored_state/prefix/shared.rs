//! A prefix has one writer.

use anyhow::{Result, ensure};
use changefeed_e2e::storage::StoreKind;
use changefeed_e2e::{Feed, Signal, Worker};
use futures::future::try_join_all;
use serde_json::json;

use super::super::shared::wait_for_warning;
use super::super::{assert_says, checkpoint_id, freeze_at, ready, stop, wait_for_checkpoints, with_uid};
use super::{Case, HEAD, head};

#[tokio::test]
async fn another_feed_is_turned_away_and_a_resource_created_again_resumes() -> Result<()> {
    try_join_all(StoreKind::ALL.map(async |kind| {
        let case = Case::new(kind).await?;
        let [first, second] = ["first", "second"].map(|uid| with_uid(&case.feed, uid));
        let holder = case.running(&first).await?;
        let id = checkpoint_id(&holder).await?;

        let other = Feed { name: "other".to_owned(), ..case.feed.clone() }.manifest();
        let rival = Worker::start(&other)?;
        assert_says(&rival.wait_for_reason("ErrCheckpointTaken").await?["message"], &[&case.feed.name, HEAD]);
        for command in ["cleanup", "position", "check"] {
            let refused = Worker::command(command, &other, &[]).await?;
            let told = refused.stdout + &refused.stderr;
            ensure!(!refused.status.success() && told.contains("holds the checkpoint of the feed"), "{told}");
        }
        Worker::command("check", &first, &[]).await?.success()?;
        wait_for_warning(&holder, "default/other").await?;
        assert_eq!(holder.report().await?["lastError"], json!(null), "{kind}");

        let later = Worker::start(&second)?;
        later.wait_for_reason("Superseded").await?;
        stop(holder).await?;
        case.insert(2).await?;
        case.wait_for_exactly(&later, &[1, 2]).await?;
        assert_eq!(checkpoint_id(&later).await?, id);
        assert_says(&Worker::start(&first)?.wait_for_reason("ErrCheckpointTaken").await?["message"], &["uid second"]);
        wait_for_warning(&later, "(uid first)").await
    }))
    .await
    .map(drop)
}

#[tokio::test]
async fn a_prefix_with_another_writers_files_is_refused_until_that_is_stopped() -> Result<()> {
    let case = Case::new(StoreKind::Minio).await?;
    let manifest = case.feed.manifest();
    Worker::command("check", &manifest, &[]).await?.success()?;
    case.prefix.put("metadata", r#"{"checkpoint-ts":433305438660591626}"#).await?;

    assert!(Worker::command("check", &manifest, &[]).await?.stdout.contains("such as TiCDC"));
    let worker = Worker::start(&manifest)?;
    assert_says(&worker.wait_for_reason("ErrCheckpointTaken").await?["remedy"], &["delete the object named metadata"]);
    assert_eq!(Vec::from_iter(case.prefix.list().await?.into_keys()), ["metadata"]);

    case.prefix.delete("metadata").await?;
    worker.wait_until_ready().await?;
    case.insert(1).await?;
    case.wait_for_exactly(&worker, &[1]).await
}

/// On a folder, `file-staged` lies between a write's comparison and its rename.
#[tokio::test]
async fn a_stale_worker_that_wakes_within_a_checkpoint_moves_nothing() -> Result<()> {
    let steps = StoreKind::ALL.map(|kind| (kind, "definitions-written"));
    try_join_all(steps.into_iter().chain([(StoreKind::Folder, "file-staged")]).map(async |(kind, step)| {
        let case = Case::new(kind).await?;
        let manifest = case.feed.manifest();
        let stale = ready(&manifest).await?;
        freeze_at(&stale, step).await?;
        let successor = ready(&manifest).await?;
        stop(successor).await?;
        let before = head(&case.prefix).await?;

        stale.signal(Signal::CONT)?;
        assert_eq!(stale.wait_for_reason("Superseded").await?["state"], "Standby");
        assert_eq!(head(&case.prefix).await?, before, "{kind}, {step}");
        stale.stop(Signal::KILL).await?;
        case.insert(1).await?;
        case.wait_for_exactly(&ready(&manifest).await?, &[1]).await
    }))
    .await
    .map(drop)
}

mod acceptance {
    use super::*;

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn a_standby_waits_out_a_long_flush_interval_and_takes_over_after_a_silence() -> Result<()> {
        try_join_all(StoreKind::ALL.map(async |kind| {
            let case = Case::new(kind).await?;
            let standby = ready(&case.feed.manifest()).await?;
            let owner = ready(&case.feed.clone().uri_parameter("flush-interval", "40s").manifest()).await?;
            standby.wait_for_reason("Superseded").await?;
            let claim = head(&case.prefix).await?.0["claim"].take();
            for id in 1..=2 {
                case.insert(id).await?;
                case.wait_for_exactly(&owner, &Vec::from_iter(1..=id)).await?;
            }
            assert_eq!(head(&case.prefix).await?.0["claim"], claim, "{kind}");

            stop(owner).await?;
            case.insert(3).await?;
            case.wait_for_exactly(&standby, &[1, 2, 3]).await
        }))
        .await
        .map(drop)
    }

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn a_namesake_in_another_cluster_is_turned_away_for_good() -> Result<()> {
        let case = Case::new(StoreKind::Minio).await?;
        let [ours, theirs] = ["east", "west"].map(|uid| with_uid(&case.feed, uid));
        let holder = case.running(&ours).await?;
        ensure!(Worker::command("cleanup", &theirs, &[]).await?.stderr.contains("another feed is writing"));
        assert_says(&Worker::start(&theirs)?.wait_for_reason("ErrCheckpointTaken").await?["message"], &["uid east"]);
        wait_for_warning(&holder, "(uid west)").await?;
        wait_for_checkpoints(&holder).await?;
        assert_eq!(holder.report().await?["lastError"], json!(null));

        // Not even while the holder is suspended.
        stop(holder).await?;
        Worker::start(&theirs)?.wait_for_reason("ErrCheckpointTaken").await.map(drop)
    }
}
