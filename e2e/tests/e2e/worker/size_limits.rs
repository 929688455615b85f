//! The size rule, judged by the real broker.

use anyhow::Result;
use changefeed_e2e::{AclOperation, AclResource, Kafka, KafkaOptions, MysqlOptions, Signal};
use serde_json::json;

use super::{Rig, assert_says, metric, stop, wait_for_a_checkpoint, wait_for_report};

#[tokio::test]
async fn a_message_of_exactly_k_passes_and_one_byte_more_is_refused_by_our_check() -> Result<()> {
    const K: usize = 100_000;
    let rig = Rig::new("exact").await?;
    rig.kafka.create_topic(&rig.feed.topic, 1, &[("max.message.bytes", &K.to_string())]).await?;
    let worker = rig.ready_worker().await?;
    let orders = rig.orders();
    orders.insert_sized(&[(1, 50_000)]).await?;
    orders.wait_for_exactly(&[1]).await?;

    // The broker alone says how long a value may be beside this key.
    let sample = rig.kafka.records(&rig.feed.topic).await?.remove(0);
    let (key, overhead) = (sample.key.unwrap(), sample.value.unwrap().len() - 50_000);
    let probe = format!("{}-probe", rig.feed.topic);
    rig.kafka.create_topic(&probe, 1, &[("max.message.bytes", &K.to_string())]).await?;
    let longest = K - key.len() - 73;
    rig.kafka.produce(&probe, Some(&key), Some(&vec![0; longest])).await?;
    assert!(rig.kafka.produce(&probe, Some(&key), Some(&vec![0; longest + 1])).await.is_err());

    orders.insert_sized(&[(2, longest - overhead), (3, longest - overhead + 1)]).await?;
    let report = worker.wait_for_reason("ErrMessageTooLarge").await?;
    let topic = &rig.feed.topic;
    assert_eq!(
        report["message"],
        format!("the row of shop.orders with id=3 is {} bytes, and topic {topic} takes {K}", K + 1)
    );
    assert_eq!(orders.delivered().await?, [1, 2]);
    assert!(!worker.logs().contains("ErrBatchRefused"));

    rig.set_limit(K + 1).await?;
    orders.wait_for_exactly(&[1, 2, 3]).await
}

#[tokio::test]
async fn a_block_inside_a_transaction_survives_a_kill_and_the_remedy_frees_it() -> Result<()> {
    let rig = Rig::new("blocked")
        .await?
        .feed(|feed| feed.set("sink.kafka-config.topic-config", json!({"max.message.bytes": "50000"})));
    let worker = rig.ready_worker().await?;
    let orders = rig.orders();
    orders.insert_sized(&[(1, 10), (2, 10), (3, 2_000_000), (4, 10)]).await?;
    let report = worker.wait_for_reason("ErrMessageTooLarge").await?;
    assert_eq!((&report["state"], worker.is_ready().await?), (&json!("Blocked"), false));
    assert_says(&report["position"]["source"], &["then 2 rows of"]);

    worker.stop(Signal::KILL).await?;
    let worker = rig.launch()?;
    let report = worker.wait_for_reason("ErrMessageTooLarge").await?;
    wait_for_a_checkpoint(&worker).await?;
    assert_eq!(orders.delivered().await?, [1, 2]);
    assert!(!worker.logs().contains(r#""streaming""#), "it was never ready");

    let (_, arguments) = report["remedy"].as_str().unwrap().split_once("kafka-configs.sh ").unwrap();
    Kafka::configs_tool(&arguments.split(' ').collect::<Vec<_>>()).await?;
    orders.wait_for_exactly(&[1, 2, 3, 4]).await?;
    let report = worker.wait_until_ready().await?;
    assert_eq!(report["lastError"]["reason"], "ErrMessageTooLarge");
    assert_eq!(report["limits"]["topics"][0]["maxMessageBytes"], 2 << 20);
    Ok(())
}

#[tokio::test]
async fn a_block_outlasts_the_servers_patience() -> Result<()> {
    let rig = Rig::new("long-block").await?;
    let worker = rig.ready_worker().await?;
    let orders = rig.orders();
    orders.insert_sized(&[(1, 2_000_000)]).await?;
    for id in 2..=80 {
        orders.insert_sized(&[(id, 500_000)]).await?;
    }
    worker.wait_for_reason("ErrMessageTooLarge").await?;
    // The server would do this itself after ten minutes.
    let dumps = || rig.mysql.query("SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'");
    let held = dumps().await?;
    assert_eq!(held.len(), 1);
    rig.mysql.exec(&format!("KILL {}", held[0][0].as_deref().unwrap())).await?;
    worker
        .wait_until("the server to drop the connection", async || {
            anyhow::ensure!(dumps().await?.is_empty());
            Ok(())
        })
        .await?;
    rig.set_limit(3_000_000).await?;
    orders.wait_for_exactly(&(1..=80).collect::<Vec<_>>()).await
}

#[tokio::test]
async fn nothing_overtakes_a_row_that_the_broker_refuses_after_k_is_lowered() -> Result<()> {
    let rig = Rig::new("lowered").await?;
    let orders = rig.orders();
    let mut expected = Vec::new();
    // First as a new producer's first message, which the broker does not guard, and then in mid-stream.
    let worker = rig.ready_worker().await?;
    for (first, before) in [(1, 0), (101, 3)] {
        if before > 0 {
            orders.insert(first - 1).await?;
            expected.push(first - 1);
            orders.wait_for_exactly(&expected).await?;
        }
        rig.set_limit(20_000).await?;
        let rows: Vec<_> =
            (first..first + 50).map(|id| (id, if id == first + before { 200_000 } else { 10 })).collect();
        orders.insert_sized(&rows).await?;
        let report = worker.wait_for_reason("ErrMessageTooLarge").await?;
        assert_says(&report["message"], &[&format!("id={}", first + before), "takes 20000"]);
        expected.extend(first..first + before);
        assert_eq!(orders.delivered().await?, expected);

        rig.set_limit(1_000_000).await?;
        expected.extend(first + before..first + 50);
        orders.wait_for_exactly(&expected).await?;
    }
    Ok(())
}

#[tokio::test]
async fn with_compression_the_broker_decides() -> Result<()> {
    let rig = Rig::new("compressed").await?.feed(|feed| feed.uri_parameter("compression", "zstd"));
    rig.kafka.create_topic(&rig.feed.topic, 1, &[("max.message.bytes", "20000")]).await?;
    let worker = rig.ready_worker().await?;
    let orders = rig.orders();
    orders.insert_sized(&[(1, 10), (2, 200_000), (3, 10)]).await?;
    orders.wait_for_exactly(&[1, 2, 3]).await?;

    // A key update is two messages. The delete fits, and must not be sent at each try of the insert.
    rig.mysql
        .exec(
            "SET group_concat_max_len = 1000000; UPDATE shop.orders SET id = 4, note = (WITH RECURSIVE n(i) AS \
             (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 999) SELECT GROUP_CONCAT(SHA2(i, 512)) FROM n) WHERE id = 3",
        )
        .await?;
    orders.insert(5).await?;
    let report = worker.wait_for_reason("ErrMessageTooLarge").await?;
    assert_says(&report["message"], &["id=4", "the broker refused it"]);
    rig.set_limit(25_000).await?;
    wait_for_report(&worker, "the new limit", |report| report["message"].to_string().contains("25000")).await?;
    assert_eq!(orders.delivered().await?, [1, 2, 3]);

    rig.set_limit(100_000).await?;
    orders.wait_for_exactly(&[1, 2, 3, 4, 5]).await?;
    assert_eq!(rig.payloads().await?.iter().filter(|row| row["op"] == "d").count(), 1);
    Ok(())
}

#[tokio::test]
async fn a_missing_topic_takes_the_brokers_limit_and_an_unreadable_one_takes_t() -> Result<()> {
    let kafka = Kafka::start_with(KafkaOptions::default().authorizer().property("message.max.bytes", 200_000)).await?;
    let rig = Rig::with("denied", MysqlOptions::default(), &kafka)
        .await?
        .feed(|feed| feed.set("sink.max-message-bytes", 500_000));
    let (topic, orders) = (&rig.feed.topic, rig.orders());
    let limits = |k: usize, source| json!({"maxMessageBytes": 500_000, "topics": [{"topic": topic, "maxMessageBytes": k, "source": source}]});
    let worker = rig.launch()?;
    let report = worker.wait_until_ready().await?;
    assert_eq!((&report["limits"], &report["warnings"]), (&limits(200_000, "Broker"), &json!(null)));
    stop(worker).await?;

    // The real limit is below a default batch, and below T.
    rig.set_limit(30_000).await?;
    kafka.deny(AclResource::Topic(topic), AclOperation::DescribeConfigs).await?;
    let worker = rig.launch()?;
    let report = worker.wait_until_ready().await?;
    assert_eq!(report["limits"], limits(500_000, "Fallback"));
    assert_says(&report["warnings"], &["cannot be read", "DescribeConfigs"]);

    let mut rows: Vec<_> = (100..300).map(|id| (id, 10)).collect();
    rows.extend([(300, 100_000), (301, 600_000), (302, 10)]);
    orders.insert_sized(&rows).await?;
    let report = worker.wait_for_reason("ErrMessageTooLarge").await?;
    assert_says(&report["message"], &["id=300", "the broker refused it", "cannot be read"]);
    assert!(metric(&worker, r#"changefeed_errors_total{reason="ErrBatchRefused"}"#).await? >= 1.0);
    wait_for_a_checkpoint(&worker).await?;
    assert_eq!(orders.delivered().await?, (100..300).collect::<Vec<_>>());

    let (broker, raise) = (kafka.address(), "max.message.bytes=1000000");
    Kafka::configs_tool(&["--bootstrap-server", &broker, "--alter", "--topic", topic, "--add-config", raise]).await?;
    let report =
        wait_for_report(&worker, "T to block", |report| report["message"].to_string().contains("id=301")).await?;
    assert_says(&report["message"], &["max-message-bytes holds: 500000"]);

    kafka.allow(AclResource::Topic(topic), AclOperation::DescribeConfigs).await?;
    orders.wait_for_exactly(&(100..=302).collect::<Vec<_>>()).await?;
    let report = worker.wait_until_ready().await?;
    assert_eq!((&report["limits"], &report["warnings"]), (&limits(1_000_000, "Topic"), &json!(null)));
    Ok(())
}
