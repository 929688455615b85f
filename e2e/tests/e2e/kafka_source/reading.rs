//! Which messages a feed reads.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{PATIENCE, Record, Signal, Worker};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::json;

use super::rig::{Rig, change, fails, row, watermark};

#[tokio::test]
async fn the_start_the_partitions_and_the_headers_choose_the_messages() -> Result<()> {
    let rig = Rig::new(3).await?;
    let now = jiff::Timestamp::now().as_millisecond();
    let from = |region: &str, record| Record { headers: vec![("region".into(), Some(region.into()))], ..record };
    let old = [from("eu-1", row(0, 1)), from("us-1", row(1, 2)), row(2, 3)];
    let recent = [from("us-2", row(0, 4)), from("eu-2", row(1, 5))];
    let dated = old.iter().map(|it| (it, Some(now - 60_000))).chain(recent.iter().map(|it| (it, Some(now - 1000))));
    rig.kafka.produce_dated(&rig.topic, dated).await?;

    let start = |at| rig.feed().set("source.start-from", at);
    let cases: [(_, &[u64]); 4] = [
        (start(json!("latest")), &[6, 7]),
        (start(json!({"timestamp": now - 30_000})), &[4, 5, 6, 7]),
        (start(json!({"offsets": [0, 1]})).set("source.partitions", json!([2, 0])), &[3, 4, 7]),
        (rig.feed().set("source.header-filter", "region ~ '^eu-' or not region"), &[1, 3, 5, 7]),
    ];
    let workers = cases.iter().map(|(feed, _)| Worker::start(&feed.manifest())).collect::<Result<Vec<_>>>()?;
    for worker in &workers {
        worker.wait_until_ready().await?;
    }
    rig.send(&[from("us-3", row(1, 6)), row(2, 7)]).await?;
    for (feed, expected) in &cases {
        rig.delivers(feed, expected).await?;
    }

    let elsewhere = format!("kafka://{}/{}-not", rig.kafka.address(), rig.topic);
    let impatient = rig.feed().set("source.kafka-config.options", json!({"fetch.wait.max.ms": "soon"}));
    let at_odds =
        rig.feed().set("source.kafka-config.options", json!({"fetch.max.bytes": 1000, "message.max.bytes": 2000}));
    for (feed, reason, words) in [
        (start(json!({"offsets": [0, 0]})), "ErrStartPosition", "has 2 entries, and topic"),
        (start(json!({"offsets": [0, 9, 0]})), "ErrStartPosition", "from offsets 0 to 3, and not from 9"),
        (rig.feed().set("source.partitions", json!([3])), "ErrSourceTopic", "has partitions 0 to 2"),
        (rig.feed().set("source.uri", elsewhere), "ErrSourceTopic", "does not exist"),
        (impatient, "ErrInvalidSpec", "options[fetch.wait.max.ms]"),
        (at_odds, "ErrInvalidSpec", "fetch.max.bytes"),
    ] {
        fails(&feed, reason, words).await?;
    }
    let compared = Worker::command("diff", &rig.feed().into_mysql("127.0.0.1:1").manifest(), &[]).await?;
    ensure!(compared.status.code() == Some(2) && compared.stderr.contains("reads a topic"), "{}", compared.stderr);
    Ok(())
}

#[tokio::test]
async fn each_committed_message_takes_effect_once_in_old_partitions_and_new() -> Result<()> {
    let rig = Rig::new(1).await?;
    let feed = rig.feed_with_watermarks().set("sink.delivery", "exactly-once");
    let worker = Worker::start(&feed.manifest())?;
    let producer: BaseProducer = rig.kafka.client_config().set("transactional.id", &rig.topic).create()?;
    producer.init_transactions(PATIENCE)?;
    for (id, commits) in [(1, true), (2, false), (3, true)] {
        producer.begin_transaction()?;
        let value = change(id).to_string();
        producer.send(BaseRecord::<str, _>::to(&rig.topic).partition(0).payload(&value)).map_err(|(error, _)| error)?;
        producer.flush(PATIENCE)?;
        if commits { producer.commit_transaction(PATIENCE)? } else { producer.abort_transaction(PATIENCE)? }
    }
    rig.send(&[watermark(0, 3)]).await?;
    rig.delivers(&feed, &[1, 3]).await?;

    // The old partition's watermark must not pass the row in the new one, which has the lower timestamp.
    rig.kafka.grow_topic(&rig.topic, 2).await?;
    rig.send(&[row(1, 4)]).await?;
    rig.send(&[row(0, 5), watermark(0, 5), watermark(1, 5)]).await?;
    rig.delivers(&feed, &[1, 3, 4, 5]).await?;
    let written = rig.kafka.records(&feed.topic).await?;
    ensure!(written[2].value_json()?["payload"]["after"]["id"] == 4, "{written:?}");

    worker.stop(Signal::KILL).await?;
    rig.kafka.grow_topic(&rig.topic, 3).await?;
    rig.send(&[row(2, 6), watermark(0, 6), watermark(1, 6), watermark(2, 6)]).await?;
    let worker = Worker::start(&feed.manifest())?;
    rig.delivers(&feed, &[1, 3, 4, 5, 6]).await?;
    let position = Worker::command("position", &feed.manifest(), &[]).await?.success()?;
    ensure!(position.contains(&rig.topic), "{position}");

    // It waits for a watermark.
    rig.send(&[row(1, 7)]).await?;
    let is_measured = async || {
        let metrics = worker.metrics().await?;
        ensure!(metrics.contains("changefeed_source_distance_offsets 1.0\n"), "{metrics}");
        Ok(())
    };
    worker.wait_until("the distance", is_measured).await
}

#[tokio::test]
async fn a_row_keeps_its_messages_place_as_its_origin() -> Result<()> {
    let rig = Rig::new(2).await?;
    let feed = rig.feed();
    let connect = json!({"dialect": "connect", "topic-prefix": feed.name});
    let feed = feed.set("sink.uri", format!("kafka://{}", rig.kafka.address())).set("sink.debezium", connect);
    rig.send(&[row(1, 1), row(1, 2), row(1, 3)]).await?;
    let worker = Worker::start(&feed.manifest())?;
    let has_origin = async || {
        let records = rig.kafka.records(&format!("{}.shop.orders", feed.name)).await?;
        let source = records.get(2).context("no third row")?.value_json()?["payload"]["source"].take();
        let origin = json!([source["file"], source["server_id"], source["pos"]]);
        ensure!(origin == json!([rig.topic, 1, 2]), "{source}");
        Ok(())
    };
    worker.wait_until("the third row's origin", has_origin).await
}
