//! The other direction: a Kafka source reads what the real Debezium has written, and fills a MySQL target.

use anyhow::{Context, Result, anyhow, ensure};
use changefeed_e2e::{Connector, Debezium, Feed, Flavor, Kafka, Mysql, Signal, Worker};
use mysql_async::prelude::Queryable;
use serde_json::json;

use super::workload;
use crate::differential::workload::needs_a_person;
use crate::mysql_sink::contents::compare_rows;
use crate::mysql_sink::rig::start_servers;

/// Those without DDL after the snapshot.
const STEADY: &[&str] = &["types", "orders_1", "keyless", "uniques", "odd näme$", "done"];

#[derive(Clone, Copy, Debug)]
struct Case {
    has_schemas: bool,
    /// Otherwise the target's tables are made beforehand.
    has_ddl: bool,
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn the_real_debeziums_topic_fills_a_target_that_equals_its_source() -> Result<()> {
    let (flavor, kafka) = (Flavor::default(), Kafka::shared().await?);
    let (debezium, (source, target)) = tokio::try_join!(Debezium::start(kafka), start_servers(flavor, flavor))?;
    source.exec(&workload::setup(flavor)).await?;
    let mut topics = Vec::new();
    for [has_schemas, has_ddl] in [[true, true], [true, false], [false, true], [false, false]] {
        let case = Case { has_schemas, has_ddl };
        let connector = into_one_topic(Connector::new("written", &source, kafka).await?, case);
        kafka.create_topic(&connector.name, 1, &[]).await?;
        debezium.add(&connector).await?;
        topics.push((case, connector));
    }
    for (_, connector) in &topics {
        debezium.wait_until_streaming(connector).await?;
    }
    source.exec(&workload::changes(flavor)).await?;

    let mut failures = Vec::new();
    for (case, connector) in &topics {
        if let Err(error) = fill(case, kafka, &connector.name, &source, &target).await {
            failures.push(format!("{case:?}: {error:#}"));
        }
        target.exec("DROP DATABASE IF EXISTS d; DROP DATABASE IF EXISTS changefeed_meta").await?;
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

/// Heartbeats and transaction records go there too. The tables `extremes` hold what Debezium itself changes.
fn into_one_topic(mut connector: Connector, case: Case) -> Connector {
    for part in ["key", "value"] {
        connector = connector
            .set(&format!("{part}.converter"), "org.apache.kafka.connect.json.JsonConverter")
            .set(&format!("{part}.converter.schemas.enable"), case.has_schemas)
            .set(&format!("{part}.converter.replace.null.with.default"), false);
    }
    let topic = connector.name.clone();
    connector
        .set("database.include.list", "d")
        .set("table.include.list", "d.(?!extremes).*")
        .set("include.schema.changes", case.has_ddl)
        .set("skipped.operations", "none")
        .set("provide.transaction.metadata", true)
        .set("heartbeat.interval.ms", 1000)
        .set("transforms", "all")
        .set("transforms.all.type", "org.apache.kafka.connect.transforms.RegexRouter")
        .set("transforms.all.regex", ".*")
        .set("transforms.all.replacement", topic)
}

async fn fill(case: &Case, kafka: &Kafka, topic: &str, source: &Mysql, target: &Mysql) -> Result<()> {
    let tables = [STEADY, if case.has_ddl { &["later"] } else { &[] }].concat();
    let mut rules = vec!["d.*".to_owned()];
    if !case.has_ddl {
        rules = tables.iter().map(|table| format!("d.`{table}`")).collect();
        target.exec(&workload::setup(target.flavor())).await?;
        target.exec(&String::from_iter(rules.iter().map(|table| format!("TRUNCATE {table};")))).await?;
    }
    let feed = Feed::from_kafka("read", kafka, topic, "debezium")
        .into_mysql(&target.address())
        .set("source.debezium.dialect", "connect")
        .set("filter.rules", json!(rules))
        .set("sink.delivery", "exactly-once");
    let worker = Worker::start(&feed.manifest())?;
    let has_ended = async || {
        let report = worker.report().await?;
        if needs_a_person(&report) {
            return Ok(Err(anyhow!("the feed has stopped: {report}")));
        }
        let last: Option<u8> =
            target.connect().await?.query_first("SELECT 1 FROM d.done WHERE state = 'the end'").await?;
        last.with_context(|| format!("{report}")).map(|_| Ok(()))
    };
    worker.wait_until("the last change to reach the target", has_ended).await??;
    worker.stop(Signal::TERM).await?;
    for table in tables {
        let name = format!("d.{table}");
        ensure!(compare_rows((source, &name), (target, &name)).await? > 0, "{name} is empty");
    }
    Ok(())
}
