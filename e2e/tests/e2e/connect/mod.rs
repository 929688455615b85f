//! The dialect `connect` against the real Debezium: both read one server, and their messages must be the same bytes
//! on the same partitions, apart from the [`allowances`]. A second feed writes the same as [`avro`].

mod acceptance;
mod allowances;
mod avro;
mod cases;
mod compare;
mod imported;
mod unprefixed;
mod workload;

use anyhow::{Result, ensure};
use changefeed_e2e::{Connector, Debezium, Kafka, Mysql, MysqlOptions, SchemaRegistry, Signal, Worker};
use futures::future::try_join_all;

use cases::{AVRO, Case, REAL};

/// What stands before the names of the topics of our feed that writes JSON.
const JSON: &str = "";

#[tokio::test]
async fn messages_are_the_real_debeziums_on_every_server() -> Result<()> {
    let kafka = Kafka::shared().await?;
    let (debezium, registry) = tokio::try_join!(Debezium::start(kafka), SchemaRegistry::shared())?;
    let servers =
        cases::by_server()?.into_iter().map(|(options, cases)| differences(&debezium, kafka, registry, options, cases));
    let differences = try_join_all(servers).await?.concat();
    ensure!(differences.is_empty(), "{} differences:\n{}", differences.len(), differences.join("\n"));
    Ok(())
}

async fn differences(
    debezium: &Debezium,
    kafka: &Kafka,
    registry: &SchemaRegistry,
    options: MysqlOptions,
    cases: Vec<Case>,
) -> Result<Vec<String>> {
    let mysql = Mysql::start_with(options).await?;
    mysql.exec(&workload::setup(mysql.flavor())).await?;
    let mut pairs = Vec::new();
    for case in &cases {
        let connector = case.connector(Connector::new(case.label, &mysql, kafka).await?);
        debezium.add(&connector).await?;
        let prefix = connector.topic_prefix();
        let feed = case.feed(prefix, &mysql, kafka);
        imported::check(case, &connector, &feed).await?;
        let mut workers = vec![(JSON, Worker::start(&feed.manifest())?)];
        if let Some(feed) = case.avro_feed(prefix, &mysql, kafka, registry) {
            workers.push((AVRO, Worker::start(&feed.manifest())?));
        }
        pairs.push((case, connector, workers));
    }
    // A change during a snapshot may be seen as a copied row by one side, and as a change by the other.
    for (_, connector, _) in &pairs {
        debezium.wait_until_streaming(connector).await?;
    }
    for (_, worker) in pairs.iter().flat_map(|(_, _, workers)| workers) {
        let has_copied = async || {
            let report = worker.report().await?;
            ensure!(
                report["copy"]["tablesTotal"].as_u64() > Some(0)
                    && report["copy"]["tablesDone"] == report["copy"]["tablesTotal"],
                "{report}"
            );
            Ok(())
        };
        worker.wait_until("the copy to end", has_copied).await?;
    }
    mysql.exec(&workload::changes(mysql.flavor())).await?;

    let each = pairs.iter().map(async |(case, connector, workers)| {
        let prefix = connector.topic_prefix();
        let theirs = async || is_complete(kafka, case, prefix, REAL).await;
        debezium.process().wait_until(&format!("Debezium to deliver {prefix}"), theirs).await?;
        // Each side flushes as it stops.
        debezium.stop(connector).await?;

        let (mut found, mut in_avro) = (Vec::new(), Vec::new());
        for (side, worker) in workers {
            let ours =
                async || is_complete(kafka, case, prefix, side).await.map_err(|error| error.context(worker.logs()));
            worker.wait_until(&format!("the worker to deliver {side}{prefix}"), ours).await?;
            worker.stop(Signal::TERM).await?;

            let (mut theirs, mut ours) = (topics(kafka, prefix, REAL).await?, topics(kafka, prefix, side).await?);
            for topics in [&mut theirs, &mut ours] {
                topics.retain(|topic| *side != AVRO || case.has_in_avro(topic));
            }
            if theirs != ours {
                found.push(format!("{side}topics: Debezium has {theirs:?}, and we have {ours:?}"));
            }
            let mut delivered = 0;
            for topic in ours.iter().filter(|topic| theirs.contains(topic)) {
                let theirs = kafka.records(&format!("{REAL}{topic}")).await?;
                let ours = kafka.records(&format!("{side}{topic}")).await?;
                delivered += ours.iter().filter(|record| record.value.is_some()).count();
                match *side {
                    AVRO => in_avro.push(avro::Topic { case, name: topic.clone(), theirs, ours }),
                    _ => found.extend(compare::topic(case, mysql.flavor(), topic, &theirs, &ours)),
                }
            }
            let arguments: Vec<_> = ours.iter().map(|topic| format!("--topic={side}{topic}")).collect();
            let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
            let tail = Worker::command("tail", &std::fs::read_to_string(worker.file())?, &arguments).await?;
            if !tail.status.success() || tail.stdout.lines().count() < delivered {
                found.push(format!("tail misses messages of {side}{prefix}: {}", tail.stderr));
            }
        }
        anyhow::Ok((found, in_avro))
    });
    let (mut found, in_avro): (Vec<_>, Vec<_>) = try_join_all(each).await?.into_iter().unzip();
    found.push(avro::differences(registry, mysql.flavor(), in_avro.into_iter().flatten().collect()).await?);
    Ok(found.concat())
}

/// One side's topics, without what stands before their names.
async fn topics(kafka: &Kafka, prefix: &str, side: &str) -> Result<Vec<String>> {
    let is_own = |topic: &&str| {
        let rest =
            topic.split_once(prefix).filter(|_| !["history.", REAL, AVRO].iter().any(|start| topic.starts_with(start)));
        rest.is_some_and(|(_, rest)| !rest.starts_with(|c: char| c.is_ascii_digit()) && rest != ".checkpoint")
    };
    let all = kafka.topics().await?;
    let own = all.iter().filter_map(|topic| topic.strip_prefix(side)).filter(is_own);
    let mut own: Vec<_> = own.map(str::to_owned).collect();
    own.sort();
    Ok(own)
}

/// Whether the last change has arrived, and the end of its transaction and a heartbeat where those are sent.
async fn is_complete(kafka: &Kafka, case: &Case, prefix: &str, side: &str) -> Result<()> {
    let topics = topics(kafka, prefix, side).await?;
    let signs = [
        ("done", "the end", true),
        ("transaction", "d.done", case.settings["provide-transaction-metadata"] == true),
        ("beat", "", case.settings.get("heartbeat-interval-ms").is_some()),
    ];
    for (name, text, _) in signs.into_iter().filter(|(_, _, is_sent)| *is_sent) {
        let topic =
            topics.iter().find(|topic| topic.contains(name)).ok_or_else(|| anyhow::anyhow!("no topic {name}"))?;
        let records = kafka.records(&format!("{side}{topic}")).await?;
        let mut values = records.iter().filter_map(|record| record.value.as_deref());
        ensure!(values.any(|value| String::from_utf8_lossy(value).contains(text)), "{topic} lacks {text}");
    }
    Ok(())
}
