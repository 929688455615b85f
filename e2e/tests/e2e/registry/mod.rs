//! The Avro protocols against a real schema registry.

mod access;
mod schemas;
mod values;

use std::process::Command;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Kafka, Mysql, PATIENCE, Run, SchemaRegistry, Worker, eventually};
use serde_json::Value;

/// A server with the table `shop.items`, and a feed of it in the protocol `avro` that has not started.
struct Rig {
    mysql: Mysql,
    kafka: &'static Kafka,
    registry: &'static SchemaRegistry,
    feed: Feed,
}

impl Rig {
    async fn new(label: &str) -> Result<Self> {
        let (mysql, kafka, registry) = tokio::try_join!(Mysql::start(), Kafka::shared(), SchemaRegistry::shared())?;
        mysql.exec("CREATE DATABASE shop; CREATE TABLE shop.items (id INT PRIMARY KEY)").await?;
        let feed =
            Feed::new(label, &mysql, kafka).set("sink.protocol", "avro").set("sink.schema-registry", registry.url());
        Ok(Self { mysql, kafka, registry, feed })
    }

    fn set(self, path: &str, value: impl Into<Value>) -> Self {
        Self { feed: self.feed.set(path, value), ..self }
    }

    fn subject(&self, part: &str) -> String {
        format!("{}-{part}", self.feed.topic)
    }

    async fn ready_worker(&self) -> Result<Worker> {
        let worker = Worker::start(&self.feed.manifest())?;
        worker.wait_until_ready().await?;
        Ok(worker)
    }

    /// Whether `check` passes, and what it prints.
    async fn check(&self) -> Result<(bool, String)> {
        let finished = Worker::command("check", &self.feed.manifest(), &[]).await?;
        Ok((finished.status.success(), finished.stdout))
    }

    async fn own_subjects(&self) -> Result<usize> {
        let subjects = self.registry.subjects().await?;
        Ok(["key", "value"].iter().filter(|part| subjects.contains(&self.subject(part))).count())
    }

    async fn record_count(&self) -> Result<usize> {
        Ok(self.kafka.records(&self.feed.topic).await?.len())
    }
}

/// Waits until `tail` prints exactly the items with these ids.
async fn wait_for_ids(worker: &Worker, expected: &[u64]) -> Result<()> {
    let delivered = async || {
        let items = worker.tail().await?.into_iter().filter(|event| event["table"] == "items");
        let ids: Vec<_> = items.filter_map(|event| event["key"]["id"].as_u64()).collect();
        ensure!(ids == expected, "{ids:?}");
        Ok(())
    };
    worker.wait_until("the rows", delivered).await
}

/// Waits for a report that holds those words.
async fn wait_for_words(worker: &Worker, reason: &str, words: &str) -> Result<Value> {
    let reported = async || {
        let report = worker.report().await?;
        ensure!(
            report["reason"] == reason && format!("{} {}", report["message"], report["remedy"]).contains(words),
            "{report}"
        );
        Ok(report)
    };
    worker.wait_until(words, reported).await
}

/// Runs the command that ends a remedy, as a person would paste it.
async fn follow(remedy: &str) -> Result<()> {
    let command = &remedy[remedy.find("curl ").with_context(|| format!("no command in {remedy}"))?..];
    let paste = async || {
        let answer = Command::new("sh").args(["-c", command]).env("no_proxy", "*").run().await?;
        ensure!(!SchemaRegistry::has_collided(&answer), "{answer}");
        Ok(answer)
    };
    let answer = eventually("the registry to take the remedy", PATIENCE, paste).await?;
    ensure!(!answer.contains("error_code"), "{answer}");
    Ok(())
}
