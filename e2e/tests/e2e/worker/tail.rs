//! Which topics `tail` reads.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use changefeed_e2e::{Feed, Kafka, Mysql, Worker, unique_name};
use serde_json::json;

#[tokio::test]
async fn a_broad_expression_leads_only_to_the_feeds_own_topics() -> Result<()> {
    let ((mysql, kafka), db) = (tokio::try_join!(Mysql::start(), Kafka::shared())?, unique_name("shop"));
    let tables = ["plain", "größe", "dropped", "theirs"];
    let create = tables.map(|table| format!("CREATE TABLE {table} (id INT PRIMARY KEY)")).join("; ");
    let outbox = "CREATE TABLE outbox (id INT PRIMARY KEY, aggregatetype TEXT, aggregateid INT, payload TEXT)";
    mysql.exec(&format!("SET NAMES utf8mb4; CREATE DATABASE `{db}`; USE `{db}`; {create}; {outbox}")).await?;
    let feed = |rules: &[&str]| {
        (Feed::new("tailed", &mysql, kafka).set("sink.protocol", "canal-json").set("filter.rules", rules))
            .set("sink.dispatchers", json!([{"matcher": ["*.*"], "topic": "{schema}.{table}"}]))
            .set("sink.outboxes", json!([{"matcher": ["*.outbox"], "topic": format!("{db}.{{value}}")}]))
            .manifest()
    };
    let (ours, theirs) = (Worker::start(&feed(&["*.*", "!*.theirs"]))?, Worker::start(&feed(&["*.theirs"]))?);
    tokio::try_join!(ours.wait_until_ready(), theirs.wait_until_ready())?;
    let insert = tables.map(|table| format!("INSERT INTO {table} VALUES (1)")).join("; ");
    let event = "INSERT INTO outbox VALUES (1, 'event', 1, 'raw')";
    mysql.exec(&format!("SET NAMES utf8mb4; USE `{db}`; {event}; {insert}; DROP TABLE dropped")).await?;

    for (worker, expected) in [(&theirs, &tables[3..]), (&ours, &tables[..3])] {
        let shown = async || {
            let events = worker.tail().await?;
            let seen: BTreeSet<_> = events.iter().filter_map(|event| event["table"].as_str()).collect();
            ensure!(seen == expected.iter().copied().collect(), "{seen:?}");
            Ok(())
        };
        worker.wait_until("the feed's own tables", shown).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_feed_to_a_database_is_sent_to_diff() -> Result<()> {
    let server = json!({"uri": "mysql://127.0.0.1:1", "secret": "absent"});
    let feed = json!({
        "apiVersion": "changefeed.dev/v1alpha1", "kind": "Changefeed", "metadata": {"name": "shop"},
        "spec": {"source": server, "sink": server},
    });
    let refused = Worker::command("tail", &feed.to_string(), &[]).await?;
    assert!(!refused.status.success() && refused.stderr.contains("changefeed-worker diff FILE"), "{}", refused.stderr);
    Ok(())
}
