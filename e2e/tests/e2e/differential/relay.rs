//! Two feeds in a row: a writer from MySQL into a topic of six partitions, and a reader of that topic.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use changefeed_e2e::{Feed, Kafka, Mysql, SchemaRegistry, Worker};
use rdkafka::consumer::{BaseConsumer, Consumer};
use serde_json::{Value, json};

use super::workload::needs_a_person;
use crate::mysql_sink::rig::diff_finds_equal_with;
use crate::protocols::variant::Variant;

pub const PARTITIONS: usize = 6;

pub struct Relay {
    /// It follows the source, and spreads each table's rows by their keys.
    pub writer: Feed,
}

impl Relay {
    /// The writer gets the options that keep every value, and send all DDL and watermarks that the protocol has.
    pub async fn new(variant: Variant, source: &Mysql, kafka: &Kafka, delivery: &str) -> Result<Self> {
        let mut feed =
            variant.feed(source, kafka).set("sink.delivery", delivery).uri_parameter("partition-num", PARTITIONS);
        if variant.needs_registry() {
            feed = feed.set("sink.schema-registry", SchemaRegistry::shared().await?.url());
        }
        let extended = |feed: Feed| feed.uri_parameter("enable-tidb-extension", true);
        feed = match variant {
            // Only exactly once has tables without a key, which need the old row. The other mode so gets the flat form.
            Variant::Avro => (extended(feed).uri_parameter("avro-enable-watermark", true))
                .uri_parameter("avro-include-before-value", delivery == "exactly-once"),
            Variant::DebeziumAvro => extended(feed).uri_parameter("avro-enable-watermark", true),
            Variant::Debezium => extended(feed),
            Variant::Connect | Variant::ConnectAvro => {
                feed.set("sink.debezium.include-schema-changes", true).set("sink.debezium.skipped-operations", "none")
            }
            _ => feed,
        };
        if !variant.is_connect() {
            feed = feed.set("sink.dispatchers", json!([{"matcher": ["*.*"], "partition": "index-value"}]));
        }
        kafka.create_topic(&feed.topic, PARTITIONS, &[("max.message.bytes", "10000000")]).await?;
        Ok(Self { writer: feed })
    }

    /// Gives `feed` the topic as its source, with the least memory for sorting, so that it spills.
    pub fn read_by(&self, feed: Feed) -> Feed {
        let sink = &self.writer.spec["sink"];
        let uri = sink["uri"].as_str().unwrap_or_default();
        let (topic, query) = uri.split_once('?').unwrap_or((uri, ""));
        let query = Vec::from_iter(query.split('&').filter(|pair| !pair.starts_with("partition-num="))).join("&");
        let uri = if query.is_empty() { topic.to_owned() } else { format!("{topic}?{query}") };
        let source = json!({"uri": uri, "start-from": "earliest", "sort-memory": "1Mi"});
        let keys = [
            "protocol",
            "schema-registry",
            "debezium.dialect",
            "debezium.decimal-handling-mode",
            "debezium.bigint-unsigned-handling-mode",
        ];
        keys.into_iter().fold(feed.set("source", source), |feed, key| {
            match key.split('.').fold(sink, |it, key| &it[key]) {
                Value::Null => feed,
                value => feed.set(&format!("source.{key}"), value.clone()),
            }
        })
    }

    /// Compares the writer's source with the reader's target, while nothing writes. Returns the number of rows.
    pub async fn diff_finds_equal(&self, reader: &Feed) -> Result<u64> {
        let ends = reader.clone().set("source", self.writer.spec["source"].clone());
        diff_finds_equal_with(&ends.manifest(), &["--wait", "0"]).await
    }

    /// Waits until the reader's checkpoint is past all that the topic holds now. A feed that stops fails it at once.
    pub async fn wait_until_read(&self, kafka: &Kafka, reader: &Worker) -> Result<()> {
        let (client, topic) = (kafka.client_config().create::<BaseConsumer>()?, self.writer.topic.clone());
        let end = move |partition| Ok(client.fetch_watermarks(&topic, partition, Duration::from_secs(30))?.1);
        let ends =
            tokio::task::spawn_blocking(|| (0..PARTITIONS as i32).map(end).collect::<Result<Vec<_>>>()).await??;
        let is_read = async || {
            let report = reader.report().await?;
            if needs_a_person(&report) {
                return Ok(Err(anyhow!("the reader has stopped: {report}")));
            }
            let offsets = offsets_in(report["position"]["source"].as_str().context("no position")?);
            let is_past = offsets.len() == PARTITIONS && offsets.iter().zip(&ends).all(|(offset, end)| offset >= end);
            ensure!(is_past, "the partitions end at {ends:?}: {report}");
            Ok(Ok(()))
        };
        reader.wait_until("the reader to pass the topic's end", is_read).await?
    }
}

/// By partition, from such as `orders 0:17 1:4`.
fn offsets_in(position: &str) -> Vec<i64> {
    position.split(' ').filter_map(|pair| pair.split_once(':')?.1.parse().ok()).collect()
}
