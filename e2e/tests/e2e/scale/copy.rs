//! Large tables are copied while writers and DDL run, and the slowest write is measured.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use changefeed_e2e::{Feed, Flavor, Kafka, Mysql, MysqlOptions, Worker, eventually};

use super::memory::peak_bytes;
use crate::load::{fill, under_load};

const ROWS: usize = 900_000;
const WRITERS: u64 = 8;
const LONG: Duration = Duration::from_secs(600);

#[tokio::test]
#[ignore = "long"]
async fn busy_tables() -> Result<()> {
    let kafka = Kafka::start().await?;
    for flavor in [Flavor::Mysql84, Flavor::MariaDb] {
        for (kind, key) in [("with a key", "PRIMARY KEY"), ("without a key", "KEY")] {
            let mysql = Mysql::start_with(MysqlOptions::default().flavor(flavor)).await?;
            mysql
                .exec(&format!(
                    "CREATE DATABASE shop; CREATE TABLE shop.t (id INT, v INT, note VARCHAR(200), {key} (id)); \
                     GRANT LOCK TABLES ON shop.* TO {}",
                    Mysql::USER
                ))
                .await?;
            fill(&mysql, "shop.t", ROWS, "n, 0, SHA2(n, 512)").await?;
            let feed = Feed::new("copy", &mysql, &kafka).set("source.mode", "snapshot-and-follow");
            let feed = feed.set("sink.debezium-disable-schema", true).uri_parameter("compression", "lz4");

            // Their transactions overlap, so the table is never free.
            let write = |n| {
                let id = n * 7919 % ROWS as u64;
                format!("BEGIN; UPDATE shop.t SET v = v + 1 WHERE id = {id}; DO SLEEP(0.01); COMMIT")
            };
            let began = Instant::now();
            let (worker, slowest) = under_load(&mysql, WRITERS, write, async {
                let worker = Worker::start(&feed.manifest())?;
                wait_for(&worker, |report| report["copy"]["rows"].as_u64() > Some(0)).await?;
                mysql.exec("ALTER TABLE shop.t COMMENT 'changed'").await?;
                wait_for(&worker, |report| report["reason"] == "Streaming").await.map(|()| worker)
            })
            .await?;
            let (took, peak) = (began.elapsed(), peak_bytes(&worker)? >> 20);
            println!("{flavor}, {ROWS} rows {kind}: {took:.1?}, {peak} MiB, the slowest write {slowest:.2?}");
        }
    }
    Ok(())
}

async fn wait_for(worker: &Worker, holds: impl Fn(&serde_json::Value) -> bool) -> Result<()> {
    eventually("the copy", LONG, async || {
        let report = worker.report().await?;
        ensure!(holds(&report), "{report}");
        Ok(())
    })
    .await
}
