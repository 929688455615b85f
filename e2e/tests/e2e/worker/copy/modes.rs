//! Feeds that end, and copies that are limited by a condition.

use serde_json::json;

use super::*;

async fn run_to_its_end(rig: &Rig<'_>) -> Result<()> {
    let worker = rig.launch()?;
    let status = worker.wait_for_exit().await?;
    ensure!(status.success(), "{status}\n{}", worker.logs());
    Ok(())
}

#[tokio::test]
async fn a_snapshot_finishes_behind_a_watermark_and_stays_finished() -> Result<()> {
    let mut rig = copying("snapshot", MysqlOptions::default()).await?.feed(|feed| {
        feed.set("source.mode", "snapshot")
            .set("filter.rules", ["shop.orders"])
            .uri_parameter("enable-tidb-extension", true)
    });
    rig.mysql.exec("CREATE TABLE shop.items (id INT PRIMARY KEY); INSERT INTO shop.items VALUES (1)").await?;
    fill(&rig.mysql, "shop.orders", 3, "n, ''").await?;
    run_to_its_end(&rig).await?;
    let payloads = rig.payloads().await?;
    let stamps = |op| payloads.iter().filter(move |it| it["op"] == op).map(|it| it["source"]["commit_ts"].as_u64());
    assert_eq!((stamps("r").count(), &payloads.last().unwrap()["op"]), (3, &json!("m")));
    assert!(stamps("r").max() <= stamps("m").max());
    let first_row = payloads.iter().position(|payload| payload["op"] == "r").unwrap();
    assert!(stamps("m").take(first_row).all(|watermark| watermark < stamps("r").min().unwrap()));

    rig.mysql.stop().await?;
    let worker = Worker::start_with(&rig.feed.manifest(), &["--stay-when-finished"])?;
    let report = worker.wait_for_reason("Finished").await?;
    assert_eq!(
        (&report["state"], &report["copy"]["rows"], report.get("lagSeconds")),
        (&json!("Finished"), &json!(3), None)
    );
    stop(worker).await?;
    assert_eq!(rig.payloads().await?.len(), payloads.len());

    rig.mysql.restart().await?;
    let rig = rig.feed(|feed| feed.set("filter.rules", ["shop.*"]));
    run_to_its_end(&rig).await?;
    assert_eq!(Replica::wait_until_equal(&rig, &["orders", "items"]).await?.repeats, 0);
    Ok(())
}

#[tokio::test]
async fn target_ts_ends_a_feed_after_that_very_transaction() -> Result<()> {
    let rig = Rig::new("target").await?;
    let worker = rig.ready_worker().await?;
    let other = changefeed_e2e::Feed::new("target-scout", &rig.mysql, rig.kafka);
    let scout = Worker::start(&other.manifest())?;
    scout.wait_until_ready().await?;
    stop(worker).await?;
    for id in 1..=3 {
        rig.orders().insert(id).await?;
    }
    changefeed_e2e::Orders::existing(&rig.mysql, "shop", rig.kafka, &other.topic).wait_for_exactly(&[1, 2, 3]).await?;
    let stamp = rig.kafka.records(&other.topic).await?[1].value_json()?["payload"]["source"]["commit_ts"].take();

    let rig = rig.feed(|feed| feed.set("target-ts", stamp.clone()));
    run_to_its_end(&rig).await?;
    assert_eq!(rig.orders().delivered().await?, [1, 2]);

    // On an idle server it is the clock that passes the target.
    let now = changefeed_model::Tso::from_millis(changefeed_model::unix_millis() + 500);
    let rig = rig.feed(|feed| feed.set("target-ts", now.0.to_string()));
    run_to_its_end(&rig).await?;
    assert_eq!(rig.orders().delivered().await?, [1, 2, 3]);
    Ok(())
}

#[tokio::test]
async fn a_target_that_passes_during_the_copy_is_no_finish() -> Result<()> {
    let now = changefeed_model::Tso::from_millis(changefeed_model::unix_millis());
    let rig = copying("early-target", MysqlOptions::default()).await?;
    let rig = rig.feed(|feed| feed.set("target-ts", now.0).set("source.snapshot.max-rows-per-second", 1));
    fill(&rig.mysql, "shop.orders", 999, "n, ''").await?;
    rig.launch()?.wait_for_reason("ErrTargetBeforeCopy").await.map(drop)
}

#[tokio::test]
async fn leaving_a_copy_unfinished_raises_a_warning() -> Result<()> {
    let rig = copying("given-up", MysqlOptions::default()).await?;
    fill(&rig.mysql, "shop.orders", 999, "n, ''").await?;
    let worker = Worker::start(&rig.feed.clone().set("source.snapshot.max-rows-per-second", 1).manifest())?;
    worker.wait_for_reason("Copying").await?;
    stop(worker).await?;
    let worker = Worker::start(&rig.feed.clone().set("source.mode", "follow").manifest())?;
    assert_says(&wait_for_copy(&worker).await?["warnings"], &["before the copy was complete"]);
    stop(worker).await?;

    let _worker = rig.launch()?;
    assert_eq!(Replica::wait_until_equal(&rig, &["orders"]).await?.repeats, 0);
    Ok(())
}

#[tokio::test]
async fn a_condition_limits_the_copy_and_not_the_stream() -> Result<()> {
    let rig =
        copying("condition", MysqlOptions::default()).await?.feed(|feed| feed.set("source.snapshot.chunk-rows", 3));
    rig.mysql.exec("CREATE TABLE shop.log (id INT)").await?;
    fill(&rig.mysql, "shop.orders", 30, "n, IF(n % 7, 'no', 'it''s')").await?;
    fill(&rig.mysql, "shop.log", 30, "n").await?;

    let wrong = rig.feed.clone().set("source.snapshot-filter", json!({"shop.ordres": "id > 1", "shop.log": "nid > 1"}));
    let checked = Worker::command("check", &wrong.manifest(), &[]).await?;
    assert!(!checked.status.success());
    assert_says(&checked.stdout.into(), &["shop.ordres matches no captured table", "shop.log: Unknown column 'nid'"]);

    let conditions =
        json!({"shop.orders": "note = 'it''s' OR id = 1", "shop.*": "id < 15 OR id = 30", "shop.log": "id > 14"});
    let rig = rig.feed(|feed| feed.set("source.snapshot-filter", conditions));
    let worker = rig.launch()?;
    wait_for_copy(&worker).await?;
    rig.orders().insert(99).await?;
    rig.orders().wait_for_exactly(&[99]).await?;
    let mut ids: Vec<_> =
        rig.payloads().await?.iter().map(|payload| payload["after"]["id"].as_u64().unwrap()).collect();
    ids.sort_unstable();
    assert_eq!(ids, [1, 7, 14, 30, 99]);
    Ok(())
}
