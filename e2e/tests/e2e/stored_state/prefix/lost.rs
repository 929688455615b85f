//! A feed that has run before never starts again from now, unless it is told to.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::storage::{Prefix, StoreKind};
use changefeed_e2e::{Signal, Worker};
use futures::future::try_join_all;

use super::super::{checkpoint_id, freeze_at, ready, stop};
use super::{Case, HEAD, PROBE, TABLES, head, moved, with_reset};

async fn own_objects(prefix: &Prefix) -> Result<Vec<String>> {
    Ok(prefix.list().await?.into_keys().filter(|path| path.starts_with(".changefeed/")).collect())
}

async fn is_lost_restored_reset_and_cleaned_up(kind: StoreKind) -> Result<()> {
    let case = Case::new(kind).await?;
    let (prefix, manifest) = (&case.prefix, case.feed.manifest());
    let worker = case.running(&manifest).await?;
    let id = checkpoint_id(&worker).await?;
    let expecting = ["--expect-checkpoint", &id];

    // Right before a write, whose condition MinIO would let pass.
    freeze_at(&worker, "definitions-written").await?;
    let backup = prefix.get(HEAD).await?.context("no checkpoint")?;
    prefix.delete(HEAD).await?;
    worker.signal(Signal::CONT)?;
    worker.wait_for_reason("ErrCheckpointLost").await?;
    assert_eq!(prefix.get(HEAD).await?, None, "{kind}");
    case.insert(2).await?;
    prefix.put(HEAD, backup).await?;
    worker.wait_until_ready().await?;
    // Row 1 comes again if the backup lay before it.
    let has_second = async || {
        let rows = prefix.rows(&case.feed, &case.database, "orders").await?;
        let ids = Vec::from_iter(rows.iter().filter_map(|row| row.text("id")?.parse::<i64>().ok()));
        ensure!(ids.last() == Some(&2), "{ids:?}");
        Ok(ids)
    };
    let mut expected = worker.wait_until("the second row", has_second).await?;
    stop(worker).await?;
    let position = Worker::command("position", &manifest, &[]).await?.success()?;
    assert_eq!(head(prefix).await?.1["source"]["text"], position.trim());

    let elsewhere = Prefix::shared(kind, "elsewhere").await?;
    let stray = Worker::start_with(&moved(&case.feed, &elsewhere).manifest(), &expecting)?;
    stray.wait_for_reason("ErrCheckpointLost").await?;
    assert_eq!(elsewhere.list().await?.len(), 0, "{kind}");

    for path in own_objects(prefix).await? {
        prefix.delete(&path).await?;
    }
    case.insert(3).await?;
    let before = prefix.contents().await?;
    let report = Worker::start_with(&manifest, &expecting)?.wait_for_reason("ErrCheckpointLost").await?;
    assert_eq!((report["state"].as_str(), report["resettable"].as_str()), (Some("Stalled"), Some(&*id)));
    ensure!(prefix.contents().await? == before, "{kind}");

    let worker = Worker::start_with(&with_reset(&case.feed, &id), &expecting)?;
    worker.wait_until_ready().await?;
    case.insert(4).await?;
    expected.push(4);
    case.wait_for_exactly(&worker, &expected).await?;
    assert_ne!(checkpoint_id(&worker).await?, id);
    stop(worker).await?;
    ensure!(own_objects(prefix).await?.iter().any(|path| path.starts_with(TABLES)));

    Worker::command("cleanup", &manifest, &[]).await?.success()?;
    assert_eq!(own_objects(prefix).await?, [PROBE], "{kind}");
    ensure!(!Worker::command("position", &manifest, &[]).await?.status.success());
    let worker = ready(&manifest).await?;
    case.insert(5).await?;
    expected.push(5);
    case.wait_for_exactly(&worker, &expected).await
}

#[tokio::test]
async fn a_loss_stalls_the_feed_until_it_is_undone_or_reset_and_cleanup_leaves_the_data() -> Result<()> {
    try_join_all(StoreKind::ALL.map(is_lost_restored_reset_and_cleaned_up)).await.map(drop)
}

mod acceptance {
    use super::*;

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn a_running_feed_writes_expired_table_definitions_again() -> Result<()> {
        let case = Case::new(StoreKind::Minio).await?;
        let worker = case.running(&case.feed.manifest()).await?;
        let has_chunks = async || {
            ensure!(own_objects(&case.prefix).await?.iter().any(|path| path.starts_with(TABLES)));
            Ok(())
        };
        for path in own_objects(&case.prefix).await?.iter().filter(|path| path.starts_with(TABLES)) {
            case.prefix.delete(path).await?;
        }
        worker.wait_until("the chunks", has_chunks).await?;
        let is_whole = async || Worker::command("position", &case.feed.manifest(), &[]).await?.success();
        worker.wait_until("a whole checkpoint", is_whole).await.map(drop)
    }
}
