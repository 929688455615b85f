//! What needs a writer, a store or a broker of its own.

mod databases;
mod security;

use anyhow::{Result, ensure};
use changefeed_e2e::storage::Prefix;
use changefeed_e2e::{Feed, Kafka, Mysql, PATIENCE, Record, SchemaRegistry, Signal, Worker, eventually};
use rdkafka::producer::{FutureProducer, FutureRecord};
use serde_json::{Value, json};

use super::rig::{Rig, blocked_by, change, fails, handled, message, reports, row, watermark};

const LARGE: &str = "kafka-config.large-message-handle";

fn wide(id: u64, bytes: usize) -> Value {
    let mut wide = change(id);
    (wide["mysqlType"]["note"], wide["sqlType"]["note"]) = ("longtext".into(), 2005.into());
    wide["data"][0]["note"] = "x".repeat(bytes).into();
    wide
}

async fn has_value(kafka: &Kafka, topic: &str, what: &str, check: impl Fn(&Value) -> bool) -> Result<()> {
    eventually(what, PATIENCE, async || {
        let records = kafka.records(topic).await?;
        ensure!(records.iter().any(|record| record.value_json().is_ok_and(|value| check(&value))), "{records:?}");
        Ok(())
    })
    .await
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn claims_schemas_and_definitions_are_fetched_and_a_bare_key_is_never_a_row() -> Result<()> {
    let (mysql, kafka, registry) = tokio::try_join!(Mysql::start(), Kafka::shared(), SchemaRegistry::shared())?;
    mysql.exec("CREATE DATABASE d; CREATE TABLE d.t (id INT PRIMARY KEY, note LONGTEXT)").await?;
    let folder = tempfile::tempdir()?;
    let store = json!({"claim-check-storage-uri": format!("file://{}", folder.path().display())});
    let key_only = json!({"large-message-handle-option": "handle-key-only"});
    let writer = |protocol: &str| Feed::new("writer", &mysql, kafka).set("sink.protocol", protocol);
    let small = |protocol, handle: &Value| {
        (writer(protocol).uri_parameter("enable-tidb-extension", true).set(&format!("sink.{LARGE}"), handle.clone()))
            .set("sink.kafka-config.topic-config", json!({"max.message.bytes": 20000}))
    };
    let claims = small("canal-json", &store).set(&format!("sink.{LARGE}.large-message-handle-option"), "claim-check");
    let keys = small("canal-json", &key_only);
    let avro = writer("avro").set("sink.schema-registry", registry.url()).uri_parameter("enable-tidb-extension", true);
    let simple = writer("simple");
    let mut workers = Vec::new();
    for feed in [&claims, &keys, &avro, &simple] {
        workers.push_mut(Worker::start(&feed.manifest())?).wait_until_ready().await?;
    }
    mysql.exec("INSERT d.t VALUES (1, 'small')").await?;

    // It starts behind the bootstrap.
    has_value(kafka, &simple.topic, "the first row", |value| value["type"] == "INSERT").await?;
    let reader = |of: &Feed, protocol| Feed::from_kafka("reader", kafka, &of.topic, protocol);
    let late = reader(&simple, "simple").set("source.start-from", "latest");
    workers.push_mut(Worker::start(&late.manifest())?).wait_until_ready().await?;
    mysql.exec("INSERT d.t VALUES (2, REPEAT('x', 50000))").await?;

    let with_store = reader(&claims, "canal-json").set(&format!("source.{LARGE}"), store);
    let with_store = with_store.set("source.kafka-config.codec-config.enable-tidb-extension", true);
    let with_registry = reader(&avro, "avro").set("source.schema-registry", registry.url());
    for feed in [&with_store, &with_registry] {
        workers.push(Worker::start(&feed.manifest())?);
    }
    for feed in [&late, &with_store, &with_registry] {
        let is_whole = |value: &Value| value["payload"]["after"] == json!({"id": 2, "note": "x".repeat(50000)});
        has_value(kafka, &feed.topic, "the large row", is_whole).await?;
    }

    let without_store = Worker::start(&reader(&claims, "canal-json").manifest())?;
    blocked_by(&without_store, "ErrMessageRejected", "needs the claim").await?;
    let wanting_rows = Worker::start(&reader(&keys, "canal-json").manifest())?;
    blocked_by(&wanting_rows, "ErrIncompleteRow", "only the key of a row of d.t").await?;
    let passing = reader(&keys, "canal-json").set("sink.protocol", "canal-json");
    let passing = passing.uri_parameter("enable-tidb-extension", true).set(&format!("sink.{LARGE}"), key_only);
    workers.push(Worker::start(&passing.manifest())?);
    let is_stub = |value: &Value| value["_tidb"]["onlyHandleKey"] == true && value["data"] == json!([{"id": "2"}]);
    has_value(kafka, &passing.topic, "the stub", is_stub).await
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn an_outage_of_the_sources_brokers_is_reported_and_outlasted() -> Result<()> {
    let (mut own, shared) = tokio::try_join!(Kafka::start(), Kafka::shared())?;
    let topic = Rig::on(&own, 1).await?.topic;
    let sink = Rig { kafka: shared, topic: topic.clone() };
    let feed = sink.feed().set("source.uri", format!("kafka://{}/{topic}", own.address()));
    own.produce_all(&topic, &[row(0, 1)]).await?;
    let worker = Worker::start(&feed.manifest())?;
    sink.delivers(&feed, &[1]).await?;

    own.stop().await?;
    worker.wait_for_reason("ErrSourceUnavailable").await?;
    own.restart().await?;
    own.produce_all(&topic, &[row(0, 2)]).await?;
    sink.delivers(&feed, &[1, 2]).await
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_feed_that_is_behind_is_warned_and_one_that_runs_notices_a_new_topic() -> Result<()> {
    let rig = Rig::new(1).await?;
    let feed = rig.feed();
    let worker = Worker::start(&feed.manifest())?;
    worker.wait_until_ready().await?;
    worker.stop(Signal::TERM).await?;
    rig.kafka.set_topic_config(&rig.topic, "retention.ms", 3_600_000).await?;
    let long_ago = jiff::Timestamp::now().as_millisecond() - 2_400_000;
    rig.kafka.produce_dated(&rig.topic, [(&row(0, 1), Some(long_ago))]).await?;
    let checked = Worker::command("check", &feed.manifest(), &[]).await?.success()?;
    ensure!(checked.contains("less than a day") && checked.contains("may be deleted soon"), "{checked}");

    let worker = Worker::start(&feed.manifest())?;
    rig.delivers(&feed, &[1]).await?;
    rig.kafka.delete_topic(&rig.topic).await?;
    reports(&worker, "ErrSourceTopic", "does not exist").await?;
    rig.kafka.create_topic(&rig.topic, 1, &[]).await?;
    reports(&worker, "ErrSourceChanged", "it was made again").await?;
    fails(&feed, "ErrSourceChanged", "it was made again").await
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn every_kind_of_sink_gets_past_a_skipped_message() -> Result<()> {
    let (target, rig, folder) = (Mysql::start_target().await?, Rig::new(2).await?, tempfile::tempdir()?);
    target.exec("CREATE DATABASE shop; CREATE TABLE shop.orders (id INT PRIMARY KEY)").await?;
    let prefix = Prefix::in_folder(folder.path())?;
    let garbage = Record { partition: 1, value: Some(b"\xff{".to_vec()), ..Record::default() };
    rig.send(&[row(0, 1), row(1, 2), garbage, row(1, 3), watermark(0, 3), watermark(1, 3)]).await?;

    let once = || rig.feed_with_watermarks().set("sink.delivery", "exactly-once");
    let to_files = rig.feed_with_watermarks().into_storage(&prefix, "canal-json");
    let feeds = [once(), once().into_mysql(&target.address()).set("sink.delivery", "exactly-once"), to_files];
    let mut workers = Vec::new();
    for feed in &feeds {
        let worker = Worker::start(&feed.manifest())?;
        let id = blocked_by(&worker, "ErrMessageRejected", "partition 1, offset 1").await?;
        worker.stop(Signal::KILL).await?;
        let skipping = feed.clone().set("requests", json!([{"token": "t", "skip": {"change": id}}]));
        handled(workers.push_mut(Worker::start(&skipping.manifest())?), "t", "Applied").await?;
    }
    rig.delivers(&feeds[0], &[1, 2, 3]).await?;
    eventually("the rows in the table and in the files", PATIENCE, async || {
        let (in_table, in_files) =
            (target.query("TABLE shop.orders").await?, prefix.rows(&feeds[2], "shop", "orders").await?);
        ensure!((in_table.len(), in_files.len()) == (3, 3), "{in_table:?} and {in_files:?}");
        Ok(())
    })
    .await
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_partition_that_is_far_ahead_waits_in_the_topic_and_loses_nothing() -> Result<()> {
    const ROWS: u64 = 6000;
    let rig = Rig::new(2).await?;
    let feed = rig.feed_with_watermarks().set("source.sort-memory", "1Mi").set("source.spill-quota", "16Mi");
    let mut ahead = Vec::new();
    for id in 1..=ROWS {
        ahead.extend([message(0, &wide(id, 5000))].into_iter().chain((id % 100 == 0).then(|| watermark(0, id))));
    }
    rig.send(&[watermark(1, 0)]).await?;
    rig.send(&ahead).await?;
    let worker = Worker::start(&feed.manifest())?;
    let is_half_full = async || {
        let metrics = worker.metrics().await?;
        let spilled =
            metrics.lines().find_map(|line| line.strip_prefix("changefeed_spill_bytes ")?.parse::<f64>().ok());
        ensure!(spilled.is_some_and(|bytes| bytes >= 8e6), "{spilled:?}");
        Ok(())
    };
    worker.wait_until("half of the quota to be used", is_half_full).await?;
    rig.send(&[watermark(1, ROWS / 2)]).await?;
    rig.delivers(&feed, &Vec::from_iter(1..=ROWS / 2)).await?;
    rig.send(&[watermark(1, ROWS)]).await?;
    rig.delivers(&feed, &Vec::from_iter(1..=ROWS)).await?;
    let report = worker.report().await?;
    ensure!(report["lastError"].is_null(), "{report}");
    Ok(())
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn batches_of_any_size_and_compression_are_read() -> Result<()> {
    let rig = Rig::new(2).await?;
    let feed = rig.feed();
    rig.kafka.set_topic_config(&rig.topic, "max.message.bytes", 20_000_000).await?;
    rig.kafka.create_topic(&feed.topic, 1, &[("max.message.bytes", "20000000")]).await?;
    // The first two are larger than one fetch.
    rig.send(&[message(0, &wide(1, 6_000_000)), message(1, &wide(2, 6_000_000))]).await?;
    for (id, codec) in (3..).zip(["gzip", "snappy", "lz4", "zstd"]) {
        let producer: FutureProducer = rig.kafka.client_config().set("compression.codec", codec).create()?;
        let value = wide(id, 10_000).to_string();
        let sent = producer.send(FutureRecord::<str, _>::to(&rig.topic).payload(&value), PATIENCE).await;
        sent.map_err(|(error, _)| error)?;
    }
    let _worker = Worker::start(&feed.manifest())?;
    rig.delivers(&feed, &[1, 2, 3, 4, 5, 6]).await
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn offsets_that_vanish_under_a_running_feed_stall_it() -> Result<()> {
    let rig = Rig::new(1).await?;
    let feed = rig.feed();
    let worker = Worker::start(&feed.manifest())?;
    worker.wait_until_ready().await?;
    worker.signal(Signal::STOP)?;
    worker.wait_until_frozen().await?;
    // A fetch that is out may still bring the first.
    for id in 1..=3 {
        rig.send(&[row(0, id)]).await?;
    }
    rig.kafka.delete_records(&rig.topic, 0, 2).await?;
    worker.signal(Signal::CONT)?;
    reports(&worker, "ErrOffsetsLost", "to 1 of partition 0").await.map(drop)
}
