//! What a worker cannot understand, it leaves as it is.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::Worker;
use changefeed_e2e::storage::StoreKind;
use futures::future::try_join_all;

use super::super::{assert_says, stop};
use super::{Case, Contents, HEAD, TABLES, moved, restored, wait_for_exactly, with_reset};

type Change = fn(&mut Contents);

/// Each with what the error says.
const NEWER: [(Change, &str); 2] = [
    (|all| edit(all, HEAD, r#"{"format":"#, r#"{"novel":1,"format":9"#), "and this worker reads up to"),
    (|all| edit(all, HEAD, "\n{\"version\":", "\n{\"version\":9"), "format version 9"),
];
const DAMAGES: [(Change, &str); 6] = [
    (|all| edit(all, HEAD, r#""time_millis":1"#, r#""time_millis":2"#), "checksum"),
    (|all| edit(all, HEAD, r#""beat""#, r#""novel":1,"beat""#), "unknown field `novel`"),
    (|all| find(all, HEAD).clear(), "the first line"),
    (|all| cut_after_first_line(find(all, HEAD)), "EOF"),
    (|all| edit(all, TABLES, "name", "nome"), "are damaged"),
    (|all| all.retain(|path, _| !path.starts_with(TABLES)), "are missing"),
];

fn find<'a>(all: &'a mut Contents, start: &str) -> &'a mut Vec<u8> {
    all.iter_mut().find(|(path, _)| path.starts_with(start)).unwrap().1
}

fn edit(all: &mut Contents, start: &str, from: &str, to: &str) {
    let content = find(all, start);
    let text = String::from_utf8_lossy(content);
    assert!(text.contains(from), "{text}");
    *content = text.replacen(from, to, 1).into();
}

fn cut_after_first_line(content: &mut Vec<u8>) {
    content.truncate(content.iter().position(|&byte| byte == b'\n').unwrap() + 1);
}

async fn is_refused(kind: StoreKind, damages: &[(Change, &str)]) -> Result<()> {
    let case = Case::new(kind).await?;
    stop(case.running(&case.feed.manifest()).await?).await?;
    case.insert(2).await?;
    let sound = case.prefix.contents().await?;
    let stalls = async |&(change, cause): &(Change, &str)| {
        let mut contents = sound.clone();
        change(&mut contents);
        let prefix = restored(kind, &contents).await?;
        let feed = moved(&case.feed, &prefix);
        let report = Worker::start(&feed.manifest())?.wait_for_reason("ErrCheckpointUnreadable").await?;
        assert_says(&report["message"], &[cause]);
        assert_eq!(report["state"], "Stalled");
        ensure!(prefix.contents().await? == contents, "{kind}: {cause}");
        Ok((prefix, feed, report, contents))
    };

    for (prefix, feed, report, contents) in try_join_all(NEWER.iter().map(stalls)).await? {
        ensure!(report["resettable"].is_null(), "{report}");
        let id = super::head_of(&sound[HEAD])?.1["id"].as_str().context("no id")?.to_owned();
        let insisting = Worker::start_with(&with_reset(&feed, &id), &["--expect-checkpoint", &id])?;
        assert_says(&insisting.wait_for_reason("ErrCheckpointUnreadable").await?["remedy"], &["or a later one"]);
        let check = Worker::command("check", &feed.manifest(), &[]).await?;
        ensure!(!check.status.success() && check.stdout.contains("ErrCheckpointUnreadable"), "{}", check.stdout);
        ensure!(prefix.contents().await? == contents, "{kind}: {report}");
    }

    let damaged = try_join_all(damages.iter().map(stalls)).await?;
    let workers = try_join_all(damaged.iter().map(async |(_, feed, report, _)| {
        let worker =
            Worker::start(&with_reset(feed, report["resettable"].as_str().with_context(|| report.to_string())?))?;
        assert_eq!(worker.wait_until_ready().await?["requests"][0]["outcome"], "Applied", "{report}");
        anyhow::Ok(worker)
    }))
    .await?;
    case.insert(3).await?;
    for ((prefix, feed, ..), worker) in damaged.iter().zip(workers) {
        wait_for_exactly(&worker, prefix, feed, (&case.database, "orders"), &[1, 3]).await?;
        stop(worker).await?;
        Worker::command("position", &feed.manifest(), &[]).await?.success()?;
    }
    Ok(())
}

#[tokio::test]
async fn a_newer_or_damaged_checkpoint_is_left_as_it_is_and_only_damage_can_be_reset() -> Result<()> {
    tokio::try_join!(is_refused(StoreKind::Folder, &DAMAGES), is_refused(StoreKind::Minio, &DAMAGES[2..3])).map(drop)
}
