//! Creating topics, and which partition gets what.

use anyhow::{Result, ensure};
use changefeed_e2e::{PATIENCE, eventually};
use serde_json::json;

use super::{Rig, assert_says};

#[tokio::test]
async fn a_new_topic_has_the_settings_given_and_tables_keep_to_their_partitions() -> Result<()> {
    let rig = Rig::new("partitions").await?.feed(|feed| {
        feed.uri_parameter("partition-num", 7)
            .set("sink.kafka-config.topic-config", json!({"retention.ms": "123456789"}))
    });
    let _worker = rig.ready_worker().await?;
    let (topic, checkpoints) = (&rig.feed.topic, rig.feed.checkpoint_topic());
    assert_eq!((rig.kafka.partition_count(topic).await?, rig.kafka.partition_count(&checkpoints).await?), (7, 1));
    assert_eq!(rig.kafka.topic_config(topic).await?["retention.ms"], "123456789");
    assert_eq!(rig.kafka.topic_config(&checkpoints).await?["cleanup.policy"], "compact");

    rig.mysql.exec("INSERT INTO shop.orders (id) VALUES (1), (2); TRUNCATE shop.orders").await?;
    let home = (2_818_657_056_u32 % 7) as i32;
    let expected: Vec<_> = (0..7)
        .flat_map(|at| [(at, true), (at, true), (at, false)].into_iter().skip(if at == home { 0 } else { 2 }))
        .collect();
    eventually("rows on one partition and DDL on all", PATIENCE, async || {
        let records = rig.kafka.records(topic).await?;
        let found: Vec<_> =
            records.iter().map(|at| (at.partition, at.value_json().unwrap()["payload"]["op"] == "c")).collect();
        ensure!(found == expected, "{found:?}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn each_wrong_topic_is_named_until_the_user_has_made_it_right() -> Result<()> {
    let rig = Rig::new("own-topics").await?;
    let (topic, checkpoints) = (rig.feed.topic.clone(), format!("{}-state", rig.feed.topic));
    let rig =
        rig.feed(|feed| feed.uri_parameter("auto-create-topic", false).set("sink.checkpoint-topic", &*checkpoints));
    let worker = rig.launch()?;
    let wait_for = async |part: &str| {
        let report =
            super::wait_for_report(&worker, part, |report| report["message"].to_string().contains(part)).await?;
        assert_eq!((&report["reason"], &report["state"]), (&json!("ErrTopicConfig"), &json!("Stalled")));
        anyhow::Ok(report)
    };
    assert_says(&wait_for(&format!("{checkpoints} does not exist")).await?["remedy"], &["cleanup.policy=compact"]);
    rig.kafka.create_topic(&checkpoints, 3, &[]).await?;
    wait_for("cleanup.policy=delete").await?;
    rig.kafka.set_topic_config(&checkpoints, "cleanup.policy", "compact").await?;
    wait_for(&format!("{topic} does not exist")).await?;
    rig.kafka.create_topic(&topic, 1, &[]).await?;
    worker.wait_until_ready().await?;
    drop(worker);

    let rig = rig.feed(|feed| feed.uri_parameter("partition-num", 2));
    assert_says(&rig.launch()?.wait_for_reason("ErrTopicConfig").await?["message"], &["partition-num is 2"]);
    let uri = format!("kafka://{}/{topic}-replicated?replication-factor=3", rig.kafka.address());
    let rig = rig.feed(|feed| feed.set("sink.uri", uri));
    assert_says(&rig.launch()?.wait_for_reason("ErrTopicConfig").await?["message"], &["replication factor"]);
    Ok(())
}

#[tokio::test]
async fn a_table_keeps_its_partition_when_the_topic_gains_some() -> Result<()> {
    let rig = Rig::new("grown").await?;
    rig.kafka.create_topic(&rig.feed.topic, 7, &[("cleanup.policy", "compact")]).await?;
    // To the feed, leaving partition-num out is the same as six being added.
    super::stop(rig.ready_worker().await?).await?;
    let uri = format!("kafka://{}/{}", rig.kafka.address(), rig.feed.topic);
    let rig = rig.feed(|feed| feed.set("sink.uri", uri));
    let worker = rig.launch()?;
    assert_says(&worker.wait_until_ready().await?["warnings"], &["keeps to the first 1", "is compacted"]);
    rig.orders().insert(1).await?;
    rig.orders().wait_for_exactly(&[1]).await?;
    assert_eq!(rig.kafka.records(&rig.feed.topic).await?[0].partition, 0);
    Ok(())
}
