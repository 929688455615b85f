//! Feeds to object storage, in pods.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use changefeed_crds::file;
use changefeed_e2e::storage::Prefix;
use changefeed_e2e::{Cluster, DeployedFeed, Feed, PATIENCE, eventually, http_get, scratch_dir, tools};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::claims::volume_and_claim;
use super::{Scenario, scenario};
use crate::docs::Page;
use crate::operator::monitoring::Monitor;

#[test]
#[ignore = "make acceptance runs it"]
fn the_manuals_feed_to_minio_runs_in_a_pod_and_fills_the_dashboard() -> Result<()> {
    let page = Page::read(Path::new("docs/storage.md"))?;
    let example = page.blocks.iter().find(|block| block.language == "yaml").context("the page has no example")?;
    let mut resource = file::documents(&example.text)?.last().context("it is empty")?.to_value();
    // Nothing can be installed from within the cluster's network.
    for program in ["minio", "prometheus"] {
        tools::path(program)?;
    }
    scenario("bucket", async |s| {
        let since = Timestamp::now();
        let minio = Cluster::start_minio().await?;
        let prefix = minio.prefix("manual")?;
        // Only the places differ from the page. Left as they are, their names would be looked up.
        let spec = &mut resource["spec"];
        let shown = spec["sink"]["uri"].as_str().and_then(|uri| uri.split_once("?endpoint=http://minio:9000"));
        let (_, parameters) = shown.context("the example has another endpoint")?;
        spec["sink"]["uri"] = format!("{}{parameters}", prefix.uri()).into();
        spec["source"]["uri"] = s.mysql.uri().into();
        spec["filter"]["rules"] = s.feed.spec["filter"]["rules"].clone();
        let name = resource["metadata"]["name"].as_str().context("the example has no name")?.to_owned();
        let feed =
            Feed { name, spec: resource["spec"].clone(), sink_credentials: prefix.credentials(), ..s.feed.clone() };

        s.orders.insert(1).await?;
        s.kubectl.apply(&feed.manifest()).await?;
        let deployed = DeployedFeed::new(s.cluster.in_namespace(&feed.namespace), &feed.name);
        deployed.wait_until_ready().await?;
        wait_for_exactly(s, &prefix, &feed, 1).await?;

        let monitor = Monitor::of_cluster(s.cluster, &feed).await?;
        monitor.holds(r#"changefeed_storage_files_total{namespace="bucket", reason="checkpoint"} == 1"#).await?;
        s.orders.insert(2).await?;
        wait_for_exactly(s, &prefix, &feed, 2).await?;
        let data = prefix.list().await?.into_iter().filter(|(path, _)| path.ends_with(".csv"));
        let bytes: u64 = data.map(|(_, size)| size).sum();
        monitor.holds(&format!(r#"changefeed_storage_file_size_bytes_sum{{namespace="bucket"}} == {bytes}"#)).await?;
        monitor.wait_for_panels_of("Storage", since).await?;

        deployed.replace_pod(&[]).await?;
        s.orders.insert(3).await?;
        wait_for_exactly(s, &prefix, &feed, 3).await
    })
}

#[test]
#[ignore = "make acceptance runs it"]
fn a_feed_to_a_volume_stays_ready_through_a_long_interval_and_flushes_when_its_pod_goes() -> Result<()> {
    scenario("volume", async |s| {
        let disk = scratch_dir("volume")?;
        fs::set_permissions(&disk, fs::Permissions::from_mode(0o700))?;
        s.kubectl.apply(&volume_and_claim("change-log", &disk.path().to_string_lossy()).to_string()).await?;
        let sink = json!({
            "uri": "file:///mnt/lake/orders?flush-interval=10m", "volume": "change-log", "protocol": "canal-json",
        });
        let (feed, folder) = (s.feed.clone().set("sink", sink), disk.path().join("orders"));
        s.start(&feed).await?;
        // Only now, or it would make the folder that the worker is to make.
        let prefix = Prefix::in_folder(&folder)?;
        let address = format!("{}:8080", s.pod().await?["status"]["podIP"].as_str().context("no address")?);
        s.orders.insert(1).await?;
        s.orders.insert(2).await?;

        // Longer than a worker may go without a checkpoint, or without a move.
        let began = Instant::now();
        while began.elapsed() < Duration::from_secs(25) {
            let report: Value = serde_json::from_str(&http_get(&address, "/report").await?.body)?;
            ensure!(report["ready"] == true, "{report:#}");
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
        assert_eq!(ids(s, &prefix, &feed).await?, [0_i64; 0]);

        s.replace_pod(&[]).await?;
        wait_for_exactly(s, &prefix, &feed, 2).await?;
        assert_ne!(fs::metadata(folder.join("metadata"))?.uid(), 0);
        s.wait_until_ready().await?;
        s.orders.insert(3).await?;
        s.mysql.exec(&format!("ALTER TABLE {} ADD COLUMN more INT", s.orders.table())).await?;
        wait_for_exactly(s, &prefix, &feed, 3).await
    })
}

async fn ids(s: &Scenario, prefix: &Prefix, feed: &Feed) -> Result<Vec<i64>> {
    let (database, table) = s.orders.table().split_once('.').context("the table has no database")?;
    let rows = prefix.rows(feed, database, table).await?;
    rows.iter().map(|row| Ok(row.text("id").context("no id")?.parse()?)).collect()
}

/// Until the files hold the rows from 1 to `last`, once each.
async fn wait_for_exactly(s: &Scenario, prefix: &Prefix, feed: &Feed, last: i64) -> Result<()> {
    eventually(&format!("{last} rows in the files"), PATIENCE, async || {
        let ids = ids(s, prefix, feed).await?;
        ensure!(ids == Vec::from_iter(1..=last), "{ids:?}");
        Ok(())
    })
    .await
}
