//! What a worker does with the checkpoint that it finds.

mod capture;
mod cleanup;
mod lost;
mod prefix;
mod refused;
mod shared;
mod stale;
mod target;
pub mod topic;
mod upgrade;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Kafka, KafkaOptions, Mysql, Orders, Signal, Worker};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use self::topic::CheckpointTopic;

const DELIVERIES: [&str; 2] = ["at-least-once", "exactly-once"];

/// A database with the table `orders`, and a feed of it that has not started.
struct Case {
    mysql: &'static Mysql,
    kafka: &'static Kafka,
    feed: Feed,
}

impl Case {
    async fn new(label: &str) -> Result<Self> {
        Self::on(Kafka::shared().await?, label).await
    }

    async fn on(kafka: &'static Kafka, label: &str) -> Result<Self> {
        let mysql = shared_mysql().await?;
        let case = Self { mysql, kafka, feed: Feed::new(label, mysql, kafka) };
        let database = case.database();
        Orders::create(mysql, &database, kafka, &case.feed.topic).await?;
        Ok(case.set("filter.rules", json!([format!("{database}.*")])))
    }

    fn set(self, path: &str, value: impl Into<Value>) -> Self {
        Self { feed: self.feed.set(path, value), ..self }
    }

    fn database(&self) -> String {
        self.feed.name.replace('-', "_")
    }

    fn orders(&self) -> Orders<'_> {
        Orders::existing(self.mysql, &self.database(), self.kafka, &self.feed.topic)
    }

    fn topic(&self) -> CheckpointTopic<'static> {
        CheckpointTopic { kafka: self.kafka, name: self.feed.checkpoint_topic() }
    }

    fn launch(&self) -> Result<Worker> {
        Worker::start(&self.feed.manifest())
    }

    /// A worker that has delivered row 1.
    async fn running(&self, manifest: &str) -> Result<Worker> {
        let worker = ready(manifest).await?;
        self.orders().insert(1).await?;
        self.orders().wait_for_exactly(&[1]).await?;
        Ok(worker)
    }
}

async fn shared_mysql() -> Result<&'static Mysql> {
    static MYSQL: OnceCell<Mysql> = OnceCell::const_new();
    MYSQL.get_or_try_init(Mysql::start).await
}

/// A second cluster, which compacts and applies retention without delay.
async fn eager_kafka() -> Result<&'static Kafka> {
    static KAFKA: OnceCell<Kafka> = OnceCell::const_new();
    let options = KafkaOptions::default()
        .property("log.cleaner.backoff.ms", 200)
        .property("log.retention.check.interval.ms", 200)
        .property("log.initial.task.delay.ms", 0);
    KAFKA.get_or_try_init(|| Kafka::start_with(options)).await
}

/// The manifest as the operator gives it to the worker of one resource.
fn with_uid(feed: &Feed, uid: &str) -> String {
    let mut resource = feed.resource();
    resource["metadata"]["uid"] = json!(uid);
    [Some(feed.secret()), feed.sink_secret(), Some(resource)]
        .iter()
        .flatten()
        .map(|it| format!("---\n{it:#}\n"))
        .collect()
}

async fn ready(manifest: &str) -> Result<Worker> {
    let worker = Worker::start(manifest)?;
    worker.wait_until_ready().await?;
    Ok(worker)
}

async fn stop(worker: Worker) -> Result<()> {
    let status = worker.stop(Signal::TERM).await?;
    ensure!(status.success(), "the worker ended with {status}");
    Ok(())
}

async fn checkpoint_id(worker: &Worker) -> Result<String> {
    Ok(worker.report().await?["position"]["checkpointId"].as_str().context("no checkpoint")?.to_owned())
}

/// Stops the worker when it next comes to that step of a checkpoint.
pub async fn freeze_at(worker: &Worker, step: &str) -> Result<()> {
    worker.arm(&format!("{step} freeze"))?;
    let is_frozen = async || {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", worker.id())).ok();
        ensure!(worker.has_tripped() && stat.is_none_or(|stat| stat.contains(") T ")));
        Ok(())
    };
    worker.wait_until("the worker to freeze", is_frozen).await
}

/// Waits for two more checkpoints, so that one was begun after the call.
pub async fn wait_for_checkpoints(worker: &Worker) -> Result<()> {
    let count = async || {
        let metrics = worker.metrics().await?;
        let count = metrics.lines().find_map(|line| line.strip_prefix("changefeed_checkpoints_total "));
        anyhow::Ok(count.context("no count")?.parse::<u64>()?)
    };
    let before = count().await?;
    let has_stored = async || {
        ensure!(count().await? >= before + 2);
        Ok(())
    };
    worker.wait_until("two checkpoints", has_stored).await
}

#[track_caller]
fn assert_says(text: &Value, parts: &[&str]) {
    for part in parts {
        assert!(text.to_string().contains(part), "{part:?} is not in {text}");
    }
}
