//! Going on from what a worker of each format version stored.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Kafka, Mysql, MysqlOptions, Orders, Workers};
use serde_json::Value;

use super::topic::Entry;
use super::{capture, checkpoint_id, ready, stop, with_uid};

fn load(fixture: &Path) -> Result<Vec<Entry>> {
    Ok(serde_json::from_slice(&fs::read(fixture)?)?)
}

/// As if from a backup taken at the record's GTIDs, so that the fixture's bytes are used as they are.
async fn restore_source(mysql: &Mysql, record: &Value) -> Result<()> {
    let gtids = record["source"]["state"]["gtids"].as_str().context("no GTIDs")?;
    mysql.exec(&format!("RESET BINARY LOGS AND GTIDS; SET GLOBAL gtid_purged = '{gtids}'")).await
}

#[tokio::test]
async fn a_worker_resumes_from_the_fixture_of_each_version() -> Result<()> {
    let (mysql, kafka) = (Mysql::start_with(MysqlOptions::default().gtids(true)).await?, Kafka::shared().await?);
    Orders::create(&mysql, "shop", kafka, "").await?;
    let versions: Vec<_> = fs::read_dir(capture::fixtures())?.collect::<Result<_, _>>()?;
    ensure!(versions.len() >= 2);
    for (row, version) in (2..).zip(&versions) {
        let feed = capture::feed("upgrade", &mysql, kafka);
        let (topic, orders) = (capture::topic(&feed, kafka), Orders::existing(&mysql, "shop", kafka, &feed.topic));
        topic.restore(&load(&version.path().join("gtid.json"))?).await?;
        let stored = topic.record().await?;
        restore_source(&mysql, &stored).await?;
        // A feed that started anew would miss it.
        orders.insert(row).await?;

        let worker = ready(&with_uid(&feed, "restored")).await?;
        orders.wait_for_exactly(&[row]).await?;
        assert_eq!(checkpoint_id(&worker).await?, stored["id"]);
        stop(worker).await?;
        let rewritten = topic.record().await?;
        assert_eq!((&rewritten["version"], &rewritten["id"]), (&versions.len().into(), &stored["id"]));
    }

    let of_several = versions.iter().map(|version| version.path().join("workers.json")).filter(|file| file.exists());
    let of_several = Vec::from_iter(of_several);
    ensure!(!of_several.is_empty());
    for (row, fixture) in (100..).zip(of_several) {
        let feed = capture::shared_feed("upgrade", &mysql, kafka);
        let (topic, orders) = (capture::topic(&feed, kafka), Orders::existing(&mysql, "shop", kafka, &feed.topic));
        topic.restore_slots(&load(&fixture)?).await?;
        let stored = topic.record().await?;
        restore_source(&mysql, &stored).await?;
        orders.insert(row).await?;

        let workers = Workers::start(&feed)?;
        for report in workers.wait_until_ready().await? {
            assert_eq!(report["position"]["checkpointId"], stored["id"]);
        }
        orders.wait_for_exactly(&[row]).await?;
    }
    Ok(())
}
