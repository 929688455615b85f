//! A topic of canal-json messages that the test writes, and feeds that read it.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Kafka, PATIENCE, Record, Worker, eventually, unique_name};
use serde_json::{Value, json};

/// In January 2026.
pub const FIRST_TSO: u64 = 1_768_000_000_000 << 18;

pub struct Rig<'a> {
    pub kafka: &'a Kafka,
    pub topic: String,
}

impl<'a> Rig<'a> {
    pub async fn new(partitions: usize) -> Result<Self> {
        Self::on(Kafka::shared().await?, partitions).await
    }

    pub async fn on(kafka: &'a Kafka, partitions: usize) -> Result<Self> {
        let topic = unique_name("stream");
        kafka.create_topic(&topic, partitions, &[]).await?;
        Ok(Self { kafka, topic })
    }

    pub fn feed(&self) -> Feed {
        Feed::from_kafka("reader", self.kafka, &self.topic, "canal-json")
    }

    pub fn feed_with_watermarks(&self) -> Feed {
        self.feed().set("source.kafka-config.codec-config.enable-tidb-extension", true)
    }

    pub async fn send(&self, records: &[Record]) -> Result<()> {
        self.kafka.produce_all(&self.topic, records).await
    }

    /// Waits until the feed has written the rows with these ids, as often as they are listed, and no other.
    pub async fn delivers(&self, feed: &Feed, expected: &[u64]) -> Result<()> {
        eventually(&format!("the rows {expected:?}"), PATIENCE, async || {
            let mut ids = Vec::new();
            for record in self.kafka.records(&feed.topic).await? {
                ids.extend(record.value_json()?["payload"]["after"]["id"].as_u64());
            }
            ids.sort_unstable();
            ensure!(ids == expected, "{} has {ids:?}", feed.topic);
            Ok(())
        })
        .await
    }
}

/// The insert of that row, which commits at a time that rises with it.
pub fn row(partition: i32, id: u64) -> Record {
    message(partition, &change(id))
}

pub fn change(id: u64) -> Value {
    json!({
        "id": 0, "database": "shop", "table": "orders", "pkNames": ["id"], "isDdl": false, "type": "INSERT",
        "es": FIRST_TSO >> 18, "ts": FIRST_TSO >> 18, "sql": "", "sqlType": {"id": 4}, "mysqlType": {"id": "int"},
        "data": [{"id": id.to_string()}], "old": null, "_tidb": {"commitTs": FIRST_TSO + id},
    })
}

/// It covers the rows up to that one.
pub fn watermark(partition: i32, id: u64) -> Record {
    let value = json!({
        "id": 0, "database": "", "table": "", "pkNames": null, "isDdl": false, "type": "TIDB_WATERMARK",
        "es": FIRST_TSO >> 18, "ts": FIRST_TSO >> 18, "sql": "", "sqlType": null, "mysqlType": null,
        "data": null, "old": null, "_tidb": {"watermarkTs": FIRST_TSO + id},
    });
    message(partition, &value)
}

pub fn message(partition: i32, value: &Value) -> Record {
    Record { partition, value: Some(value.to_string().into_bytes()), ..Record::default() }
}

/// Waits for a report with that reason and those words in its message.
pub async fn reports(worker: &Worker, reason: &str, words: &str) -> Result<Value> {
    let has_both = async || {
        let report = worker.report().await?;
        ensure!(report["reason"] == reason && report["message"].to_string().contains(words), "{report}");
        Ok(report)
    };
    worker.wait_until(&format!("{reason} with {words:?}"), has_both).await
}

/// The same, for a feed that is stopped at a message. Returns the id that a skip must name.
pub async fn blocked_by(worker: &Worker, reason: &str, words: &str) -> Result<String> {
    let report = reports(worker, reason, words).await?;
    report["blockedBy"]["id"].as_str().map(str::to_owned).with_context(|| format!("nothing to skip: {report}"))
}

/// Waits for the request's outcome, and returns its message.
pub async fn handled(worker: &Worker, token: &str, outcome: &str) -> Result<String> {
    let has_it = async || {
        let report = worker.report().await?;
        let request = report["requests"].as_array().into_iter().flatten().find(|request| request["token"] == token);
        let request = request.filter(|request| request["outcome"] == outcome).with_context(|| report.to_string())?;
        Ok(request["message"].to_string())
    };
    worker.wait_until(&format!("the request {token} to be {outcome}"), has_it).await
}

/// `check` must print that problem.
pub async fn fails(feed: &Feed, reason: &str, words: &str) -> Result<()> {
    let checked = Worker::command("check", &feed.manifest(), &[]).await?;
    let is_told = checked.stdout.lines().any(|line| line.starts_with(reason) && line.contains(words));
    ensure!(
        is_told && !checked.status.success(),
        "no {reason} with {words:?} in:\n{}{}",
        checked.stdout,
        checked.stderr
    );
    Ok(())
}
