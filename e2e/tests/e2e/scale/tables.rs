//! 10,000 tables under a topic limit of 1 MiB: their copy, a restart, and one DDL statement.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Kafka, Mysql, PATIENCE, Record, Signal, Worker, eventually};

use super::memory::peak_bytes;

const LIMIT_BYTES: usize = 1 << 20;
const TABLES_PER_DATABASE: usize = 500;
const ROWS_PER_TABLE: usize = 3;
const LONG: Duration = Duration::from_secs(3600);
const COLUMNS: &str = "id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, customer INT NOT NULL DEFAULT 0, \
    state ENUM('new', 'paid', 'sent') NOT NULL DEFAULT 'new', total DECIMAL(12,2), title VARCHAR(200), note TEXT, \
    details JSON, weight DOUBLE, created DATETIME(3), changed TIMESTAMP NULL, KEY (customer, created)";

#[tokio::test]
#[ignore = "long"]
async fn many_tables() -> Result<()> {
    let count: usize = std::env::var("CHANGEFEED_SCALE_TABLES")
        .map_or(Ok(10_000), |text| text.parse())
        .context("CHANGEFEED_SCALE_TABLES must be a whole number")?;
    let (mysql, kafka) = tokio::try_join!(Mysql::start(), Kafka::start())?;
    create_tables(&mysql, count).await?;
    let mut feed = Feed::new("tables", &mysql, &kafka).set("sink.debezium-disable-schema", true);
    feed.spec["source"].as_object_mut().context("no source")?.remove("mode");
    let limit = LIMIT_BYTES.to_string();
    kafka.create_topic(&feed.topic, 1, &[("max.message.bytes", &limit)]).await?;
    // Compaction would take away the records that are counted here.
    let settings =
        [("max.message.bytes", &*limit), ("cleanup.policy", "compact"), ("min.compaction.lag.ms", "86400000")];
    kafka.create_topic(&feed.checkpoint_topic(), 1, &settings).await?;

    let began = Instant::now();
    let worker = Worker::start(&feed.manifest())?;
    wait_for(&worker, "readiness", |report| report["ready"] == true).await?;
    let first_start = began.elapsed();
    wait_for(&worker, "the copy", |report| report["copy"]["tablesDone"] == count && report["reason"] == "Streaming")
        .await?;
    let (copy, first_peak) = (began.elapsed(), peak_bytes(&worker)?);
    ensure!(worker.stop(Signal::TERM).await?.success());
    let mut copied = HashSet::new();
    for record in kafka.records(&feed.topic).await? {
        let row = &record.value_json()?["payload"];
        ensure!(copied.insert(format!("{} {} {}", row["source"]["db"], row["source"]["table"], row["after"]["id"])));
    }
    assert_eq!(copied.len(), count * ROWS_PER_TABLE);

    let mut log = Checkpoints { kafka: &kafka, topic: feed.checkpoint_topic(), seen: 0 };
    let during_copy = log.take().await?;
    let began = Instant::now();
    let worker = Worker::start(&feed.manifest())?;
    wait_for(&worker, "readiness", |report| report["ready"] == true).await?;
    let restart = began.elapsed();
    let at_restart = log.take().await?;

    let row = log.after(&mysql, "INSERT INTO shop_0.orders_0 (title) VALUES ('one')").await?;
    assert_eq!(row.chunks, 0, "a checkpoint without DDL wrote definitions");
    let ddl = log.after(&mysql, "ALTER TABLE shop_0.orders_0 ADD extra INT").await?;
    assert!((1..=4).contains(&ddl.chunks), "one statement wrote {} chunks", ddl.chunks);
    log.after(&mysql, "INSERT INTO shop_0.orders_0 (extra) VALUES (7)").await?;
    let last = kafka.records(&feed.topic).await?.pop().context("no record")?.value_json()?;
    assert_eq!(last["payload"]["after"]["extra"], 7);
    assert!(worker.report().await?["lastError"].is_null());

    println!("{count} tables of 10 columns and {ROWS_PER_TABLE} rows");
    println!(
        "ready after {first_start:.1?} at the first start, and {restart:.1?} at a restart; copied after {copy:.1?}"
    );
    println!(
        "peak memory: {} MiB with the copy, {} MiB after the restart",
        first_peak >> 20,
        peak_bytes(&worker)? >> 20
    );
    println!("all definitions: {} bytes in {} chunks", at_restart.chunk_bytes, at_restart.chunks);
    println!("a checkpoint: {} bytes, and no chunk", row.record_bytes);
    println!("one DDL statement: {} bytes in {} chunks, and a checkpoint", ddl.chunk_bytes, ddl.chunks);
    println!("up to the end of the copy: {} bytes in {} chunks", during_copy.chunk_bytes, during_copy.chunks);
    Ok(())
}

async fn create_tables(mysql: &Mysql, count: usize) -> Result<()> {
    mysql.exec("SET GLOBAL innodb_flush_log_at_trx_commit = 0, GLOBAL innodb_file_per_table = OFF").await?;
    let rows = ["('a')"; ROWS_PER_TABLE].join(", ");
    for (database, first) in (0..count).step_by(TABLES_PER_DATABASE).enumerate() {
        let mut sql = format!("SET sql_log_bin = 0; CREATE DATABASE shop_{database}; USE shop_{database}");
        for n in first..count.min(first + TABLES_PER_DATABASE) {
            sql += &format!("; CREATE TABLE orders_{n} ({COLUMNS}); INSERT INTO orders_{n} (title) VALUES {rows}");
        }
        mysql.exec(&sql).await?;
    }
    Ok(())
}

async fn wait_for(worker: &Worker, what: &str, holds: impl Fn(&serde_json::Value) -> bool) -> Result<()> {
    let report = eventually(what, LONG, async || {
        let report = worker.report().await?;
        ensure!(holds(&report) || !report["lastError"].is_null(), "{report}");
        Ok(report)
    });
    let report = report.await?;
    ensure!(report["lastError"].is_null(), "{report}");
    Ok(())
}

struct Checkpoints<'a> {
    kafka: &'a Kafka,
    topic: String,
    seen: usize,
}

struct Written {
    chunks: usize,
    chunk_bytes: usize,
    /// Of the largest checkpoint record.
    record_bytes: usize,
}

impl Checkpoints<'_> {
    /// What has been written since the last call.
    async fn take(&mut self) -> Result<Written> {
        let records = self.kafka.records(&self.topic).await?.split_off(self.seen);
        self.seen += records.len();
        let sizes = |prefix| records.iter().filter_map(move |record| Some(value_of(record, prefix)?.len()));
        let record_bytes = sizes("checkpoint/").max().unwrap_or(0);
        Ok(Written { chunks: sizes("tables/").count(), chunk_bytes: sizes("tables/").sum(), record_bytes })
    }

    /// Runs a statement, and waits for a checkpoint behind it.
    async fn after(&mut self, mysql: &Mysql, sql: &str) -> Result<Written> {
        mysql.exec(sql).await?;
        let end = mysql.query(mysql.flavor().show_log_status()).await?.remove(0).remove(1).context("no offset")?;
        let end: u64 = end.parse()?;
        eventually("a checkpoint", PATIENCE, async || {
            let records = self.kafka.records(&self.topic).await?;
            let last = records.iter().rfind(|record| value_of(record, "checkpoint/").is_some()).context("none")?;
            ensure!(last.value_json()?["source"]["state"]["offset"] == end, "{last:?}");
            Ok(())
        })
        .await?;
        self.take().await
    }
}

fn value_of<'a>(record: &'a Record, key_prefix: &str) -> Option<&'a [u8]> {
    record.value.as_deref().filter(|_| record.key.as_ref().is_some_and(|key| key.starts_with(key_prefix.as_bytes())))
}
