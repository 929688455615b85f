//! DDL that concerns several workers, and watermarks.

use anyhow::{Result, ensure};
use changefeed_e2e::Signal;
use serde_json::json;

use super::rig::{Rig, Sent, ids, wait_for_words, watermark};

const SWAP: &str = "RENAME TABLE a TO spare, b TO a, spare TO b";

/// Checks that each swap's parts have come once, and in commit order with all rows of its tables.
fn check_swaps(sent: &[Sent], swaps: usize) -> Result<()> {
    let stamps = Vec::from_iter(sent.iter().filter_map(|sent| match sent {
        Sent::Ddl { commit_ts, .. } => Some((*commit_ts, true)),
        Sent::Row { table, commit_ts, .. } if table == "a" || table == "b" => Some((*commit_ts, false)),
        _ => None,
    }));
    ensure!(stamps.iter().filter(|(_, is_ddl)| *is_ddl).count() == 3 * swaps, "{sent:?}");
    for (place, (of_ddl, _)) in stamps.iter().enumerate().filter(|(_, (_, is_ddl))| *is_ddl) {
        let (before, after) = stamps.split_at(place);
        ensure!(before.iter().all(|(at, _)| at <= of_ddl) && after.iter().all(|(at, _)| at >= of_ddl), "{sent:?}");
    }
    Ok(())
}

#[tokio::test]
async fn a_swap_and_the_watermark_wait_for_an_absent_worker_and_a_third_goes_on() -> Result<()> {
    let mut rig = Rig::new(3, "exactly-once").await?;
    let mut workers = rig.start().await?;
    workers[1].stop(Signal::TERM).await?;
    rig.write().await?;
    rig.exec(SWAP).await?;
    rig.write().await?;

    let report = wait_for_words(&workers[0], "WaitingForWorkers", "worker 1").await?;
    assert_eq!((&report["share"]["waitsFor"], &report["ready"]), (&json!([1]), &json!(true)));
    rig.wait_for_row("c", 2).await?;
    let sent = rig.sent().await?;
    assert_eq!((ids(&sent)["a"].as_slice(), ids(&sent).get("b")), (&[1][..], None));
    assert!(sent.iter().all(|it| !matches!(it, Sent::Row { commit_ts, .. } if *commit_ts <= watermark(&sent))));

    workers.replace(1)?;
    rig.check(true).await?;
    check_swaps(&rig.sent().await?, 1)?;
    workers.wait_for_reports("no wait", |report| report["share"]["waitsFor"].is_null()).await
}

mod acceptance {
    use anyhow::Context;
    use changefeed_e2e::{PATIENCE, Workers, eventually};

    use super::*;

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn workers_finish_behind_one_last_watermark_and_go_on_when_the_target_is_lifted() -> Result<()> {
        let mut rig = Rig::new(3, "exactly-once").await?;
        rig.start().await?.stop(Signal::TERM).await?;
        rig.write().await?;
        let now = rig.mysql.query("SELECT FLOOR(UNIX_TIMESTAMP(NOW(3)) * 1000) + 1").await?;
        rig.set("target-ts", now[0][0].as_deref().unwrap_or_default().parse::<u64>()? << 18);
        rig.exec("DO SLEEP(0.01)").await?;
        rig.write().await?;

        let early = [rig.start_one(0)?, rig.start_one(2)?];
        wait_for_words(&early[0], "WaitingForWorkers", "worker 1 at the feed's end").await?;
        let late = rig.start_one(1)?;
        for worker in early.iter().chain([&late]) {
            ensure!(worker.wait_for_exit().await?.success());
        }
        let sent = rig.sent().await?;
        assert_eq!(Vec::from_iter(ids(&sent).into_values()), [[1]; 6]);
        assert!(sent.iter().all(|it| !matches!(it, Sent::Row { commit_ts, .. } if *commit_ts > watermark(&sent))));

        rig.feed.spec.as_object_mut().and_then(|spec| spec.remove("target-ts"));
        let _workers = Workers::start(&rig.feed)?;
        rig.check(true).await
    }

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn a_snapshot_by_several_workers_can_be_followed() -> Result<()> {
        let mut rig = Rig::new(3, "exactly-once").await?;
        rig.write().await?;
        rig.set("source.mode", "snapshot");
        for worker in Workers::start(&rig.feed)?.iter() {
            ensure!(worker.wait_for_exit().await?.success());
        }
        assert_eq!(Vec::from_iter(ids(&rig.sent().await?).into_values()), [[1]; 6]);
        rig.write().await?;
        rig.set("source.mode", "snapshot-and-follow");
        let _workers = Workers::start(&rig.feed)?;
        rig.check(true).await
    }

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn a_hand_over_at_the_feeds_end_keeps_the_timestamps_of_a_worker_that_is_behind() -> Result<()> {
        let mut rig = Rig::new(2, "exactly-once").await?;
        let mut workers = rig.start().await?;
        rig.stop_apart(&workers, Signal::TERM).await?;
        let stamp = |sent: &Sent| if let Sent::Row { commit_ts, .. } = sent { Some(*commit_ts) } else { None };
        let last = rig.sent().await?.iter().find_map(stamp).context("no row")?;
        rig.set("target-ts", last);
        let first = rig.start_one(0)?;
        wait_for_words(&first, "WaitingForWorkers", "worker 1 at the feed's end").await?;
        first.stop(Signal::TERM).await?;

        rig.set("workers", 3);
        workers.change_to(&rig.feed, Signal::TERM).await?;
        for worker in workers.iter() {
            ensure!(worker.wait_for_exit().await?.success());
        }
        assert_eq!(Vec::from_iter(rig.sent().await?.iter().filter_map(stamp)), [last; 6]);
        Ok(())
    }

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn a_snapshot_completes_a_table_that_is_renamed_to_a_worker_whose_own_copy_is_done() -> Result<()> {
        let mut rig = Rig::new(2, "at-least-once").await?;
        rig.kafka.create_topic(&rig.feed.topic, 1, &[("max.message.bytes", "50000")]).await?;
        rig.write().await?;
        rig.exec("INSERT INTO b VALUES (2, REPEAT('x', 60000)), (3, '')").await?;
        rig.set("source.mode", "snapshot");
        let workers = Workers::start(&rig.feed)?;
        workers[1].wait_for_reason("ErrMessageTooLarge").await?;
        workers[0].wait_for_reason("Streaming").await?;
        workers[1].stop(Signal::TERM).await?;

        rig.exec("DROP TABLE a; RENAME TABLE b TO a").await?;
        wait_for_words(&workers[0], "WaitingForWorkers", "worker 1").await?;
        rig.kafka.set_topic_config(&rig.feed.topic, "max.message.bytes", "1000000").await?;
        let second = rig.start_one(1)?;
        for worker in [&workers[0], &second] {
            ensure!(worker.wait_for_exit().await?.success());
        }
        let found = ids(&rig.sent().await?);
        assert_eq!(found["a"], [1, 1, 2, 3], "{found:?}");
        Ok(())
    }

    mod tripwires {
        use super::*;

        #[tokio::test]
        #[ignore = "make acceptance runs it"]
        async fn a_swap_comes_once_whoever_dies_at_it_and_whatever_layout_follows() -> Result<()> {
            let mut rig = Rig::new(2, "exactly-once").await?;
            let mut workers = rig.start().await?;
            let cases =
                ["meeting-reached", "meeting-delivered", "stored"].map(|step| [2, 3, 1].map(|count| (step, count)));
            for (swaps, (step, count)) in (1..).zip(cases.into_iter().flatten()) {
                rig.write().await?;
                workers.iter().try_for_each(|worker| worker.arm(&format!("{step} kill")))?;
                rig.exec(SWAP).await?;
                rig.write().await?;
                eventually("a death", PATIENCE, async || {
                    ensure!(workers.iter().any(|worker| worker.has_tripped()));
                    Ok(())
                })
                .await?;
                for count in [count, 2] {
                    rig.set("workers", count);
                    workers.change_to(&rig.feed, Signal::KILL).await?;
                    rig.check(true).await?;
                }
                check_swaps(&rig.sent().await?, swaps)?;
            }
            Ok(())
        }
    }
}
