//! Messages that are rejected or lost, and the requests that get a feed past them.

use anyhow::{Result, ensure};
use changefeed_e2e::{Feed, Record, Signal, Worker};
use serde_json::{Value, json};

use super::rig::{FIRST_TSO, Rig, blocked_by, change, fails, handled, message, reports, row, watermark};

/// Adds the request to the feed, and replaces its worker.
async fn ask(feed: &mut Feed, worker: Worker, request: Value) -> Result<Worker> {
    let mut requests = feed.spec["requests"].as_array().cloned().unwrap_or_default();
    requests.push(request);
    feed.spec["requests"] = requests.into();
    worker.stop(Signal::TERM).await?;
    Worker::start(&feed.manifest())
}

#[tokio::test]
async fn a_rejected_message_is_named_and_stays_skipped_while_it_is_read_again() -> Result<()> {
    let rig = Rig::new(1).await?;
    let letters = format!("{}-letters", rig.topic);
    let mut feed = rig.feed_with_watermarks().set("sink.dead-letter-topic", &*letters);
    let mut unknown = change(3);
    unknown["type"] = "MERGE".into();
    let mut half_good = change(4);
    half_good["data"] = json!([{"id": "4"}, {"id": "four"}]);
    // Row 2 waits for a watermark, so each start reads the two bad messages again.
    rig.send(&[row(0, 1), watermark(0, 1), row(0, 2), message(0, &unknown), message(0, &half_good)]).await?;

    let worker = Worker::start(&feed.manifest())?;
    let place = |offset| format!("topic {}, partition 0, offset {offset}: ", rig.topic);
    let first = blocked_by(&worker, "ErrMessageRejected", &(place(3) + "unknown operation")).await?;
    rig.delivers(&feed, &[1]).await?;
    let worker = ask(&mut feed, worker, json!({"token": "a", "skip": {"change": first}})).await?;
    let second = blocked_by(&worker, "ErrMessageRejected", &place(4)).await?;
    let worker = ask(&mut feed, worker, json!({"token": "b", "skip": {"change": second}})).await?;
    ensure!(handled(&worker, "b", "Applied").await?.contains("partition 0, offset 4"));

    worker.stop(Signal::TERM).await?;
    feed.spec["requests"] = json!([]);
    rig.send(&[row(0, 5), watermark(0, 5)]).await?;
    let worker = Worker::start(&feed.manifest())?;
    rig.delivers(&feed, &[1, 2, 5]).await?;
    let worker = ask(&mut feed, worker, json!({"token": "late", "skip": {"change": first}})).await?;
    handled(&worker, "late", "Refused").await?;

    let letters = rig.kafka.records(&letters).await?.iter().map(Record::value_json).collect::<Result<Vec<_>>>()?;
    let named = Vec::from_iter(letters.iter().map(|letter| letter["message"].clone()));
    assert_eq!(named, [3, 4].map(|offset| json!({"topic": rig.topic, "partition": 0, "offset": offset})));
    Ok(())
}

#[tokio::test]
async fn lost_offsets_stall_the_feed_and_a_reset_gives_up_no_others() -> Result<()> {
    let rig = Rig::new(2).await?;
    let mut feed = rig.feed();
    rig.send(&[row(0, 1), row(1, 2)]).await?;
    let worker = Worker::start(&feed.manifest())?;
    rig.delivers(&feed, &[1, 2]).await?;
    worker.stop(Signal::TERM).await?;

    rig.send(&[row(0, 3), row(1, 4), row(1, 5), row(1, 6)]).await?;
    rig.kafka.delete_records(&rig.topic, 1, 3).await?;
    let worker = Worker::start(&feed.manifest())?;
    let report = reports(&worker, "ErrOffsetsLost", "no longer has offsets 1 to 2 of partition 1").await?;
    let worker = ask(&mut feed, worker, json!({"token": "gap", "reset": {"checkpoint": report["resettable"]}})).await?;
    rig.delivers(&feed, &[1, 2, 3, 6]).await?;

    let id = worker.report().await?["position"]["checkpointId"].take();
    let worker = ask(&mut feed, worker, json!({"token": "back", "rewind": {"to": {"offsets": [1, 4]}}})).await?;
    rig.delivers(&feed, &[1, 2, 3, 3, 6]).await?;
    assert_eq!(worker.report().await?["position"]["replaces"], json!([report["resettable"], id]));
    worker.stop(Signal::TERM).await?;

    // Its offsets are all there, and name other messages.
    rig.kafka.delete_topic(&rig.topic).await?;
    rig.kafka.create_topic(&rig.topic, 2, &[]).await?;
    rig.send(&Vec::from_iter((10..20).map(|id| row(id as i32 % 2, id)))).await?;
    fails(&feed, "ErrSourceChanged", "it was made again").await
}

#[tokio::test]
async fn rows_that_are_left_out_count_in_a_transaction_even_without_their_definition() -> Result<()> {
    let rig = Rig::new(1).await?;
    let mut feed = rig.feed().set("source.protocol", "simple").set("filter.rules", json!(["shop.orders"]));
    rig.kafka.create_topic(&feed.topic, 1, &[("max.message.bytes", "20000")]).await?;
    let simple = |kind: &str, at: u64, mut value: Value| {
        (value["version"], value["type"]) = (1.into(), kind.into());
        (value["commitTs"], value["buildTs"]) = ((FIRST_TSO + at).into(), 1.into());
        message(0, &value)
    };
    let bootstrap = |table: &str| {
        let column = |name: &str, kind: &str, charset: &str| {
            let data_type = json!({"mysqlType": kind, "charset": charset, "collate": charset});
            json!({"name": name, "dataType": data_type, "nullable": false, "default": null})
        };
        let columns = [column("id", "int", "binary"), column("note", "text", "utf8mb4")];
        let key = json!({"name": "primary", "unique": true, "primary": true, "nullable": false, "columns": ["id"]});
        let schema =
            json!({"schema": "shop", "table": table, "tableID": 1, "version": 1, "columns": columns, "indexes": [key]});
        simple("BOOTSTRAP", 0, json!({"tableSchema": schema}))
    };
    let insert = |table: &str, id: u64, bytes: usize| {
        let data = json!({"id": id.to_string(), "note": "x".repeat(bytes)});
        simple("INSERT", 2, json!({"database": "shop", "table": table, "tableID": 1, "schemaVersion": 1, "data": data}))
    };
    let watermark = |at| simple("WATERMARK", at, json!({}));
    rig.send(&[bootstrap("orders"), bootstrap("others"), watermark(1)]).await?;
    let others = (1..=3).map(|id| insert("others", id, 1));
    let orders = [(1, 1), (2, 30_000), (3, 1), (4, 1)].map(|(id, bytes)| insert("orders", id, bytes));
    rig.send(&Vec::from_iter(others.chain(orders).chain([watermark(2)]))).await?;

    // The checkpoint comes to lie inside the transaction, and beyond the bootstraps.
    let worker = Worker::start(&feed.manifest())?;
    let large = blocked_by(&worker, "ErrMessageTooLarge", "").await?;
    rig.delivers(&feed, &[1]).await?;
    let worker = ask(&mut feed, worker, json!({"token": "a", "skip": {"change": large}})).await?;
    handled(&worker, "a", "Applied").await?;
    rig.delivers(&feed, &[1, 3, 4]).await
}
