//! Makes the fixtures of a new format version from real feeds: `docs/checkpoint.md` says when.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use changefeed_e2e::{Feed, Flavor, Kafka, Mysql, MysqlOptions, Orders, Signal, Worker, Workers, product, scratch_dir};
use serde_json::{Value, json};

use super::topic::slot_of;
use super::{CheckpointTopic, ready, stop, with_uid};
use crate::kafka_source::rig as stream;

const MYSQL_TABLES: &str = "CREATE TABLE shop.kinds (
    id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY COMMENT 'née', a TINYINT(3) ZEROFILL, b SMALLINT DEFAULT -7,
    c MEDIUMINT, d FLOAT(7,2), e DOUBLE, f DECIMAL(20,4), g BIT(9), h YEAR, i DATE, j TIME(3), k DATETIME(6),
    l TIMESTAMP DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP, m CHAR(2) CHARSET latin1, n VARCHAR(40),
    o TINYTEXT, p BINARY(2) DEFAULT 0xff00, q VARBINARY(9), r BLOB, s LONGBLOB, t ENUM('x', 'y'), u SET('v', 'w'),
    v JSON, w POINT NOT NULL, x INT AS (b + 1) VIRTUAL, y INT AS (b + 2) STORED, z INT DEFAULT (1 + 1), parent INT,
    UNIQUE (n(5) DESC, b), KEY ((c * 2)), FULLTEXT (o), SPATIAL (w), FOREIGN KEY (parent) REFERENCES orders (id))";

const MARIADB_TABLES: &str = "CREATE TABLE shop.stays (id UUID, host INET6, memo TEXT UNIQUE, a DATE, b DATE,
        PERIOD FOR stay (a, b), UNIQUE (id, stay WITHOUT OVERLAPS));
    CREATE TABLE shop.prices (id INT PRIMARY KEY, a TIMESTAMP(6) AS ROW START, b TIMESTAMP(6) AS ROW END,
        PERIOD FOR SYSTEM_TIME (a, b)) WITH SYSTEM VERSIONING";

const UID: &str = "5f0c1b52-8f0e-4a57-9d1c-2a4c7d0b6e11";

pub fn fixtures() -> PathBuf {
    product::checkout().join("worker/model/checkpoints")
}

/// The feed that every fixture belongs to.
pub fn feed(label: &str, mysql: &Mysql, kafka: &Kafka) -> Feed {
    let feed = Feed::new(label, mysql, kafka).set("filter.rules", json!(["shop.orders"]));
    let checkpoints = format!("{}.checkpoint", feed.topic);
    Feed { namespace: "shop".to_owned(), name: "orders".to_owned(), ..feed.set("sink.checkpoint-topic", checkpoints) }
}

/// That feed for two workers, of which the second has the orders.
pub fn shared_feed(label: &str, mysql: &Mysql, kafka: &Kafka) -> Feed {
    let pins = json!([{"matcher": ["shop.orders", "shop.side"], "worker": 1}, {"matcher": ["shop.*"], "worker": 0}]);
    let feed = feed(label, mysql, kafka).set("filter.rules", json!(["shop.orders", "shop.side*"]));
    feed.set("workers", 2).set("worker-pins", pins)
}

pub fn topic<'a>(feed: &Feed, kafka: &'a Kafka) -> CheckpointTopic<'a> {
    CheckpointTopic { kafka, name: format!("{}.checkpoint", feed.topic) }
}

#[tokio::test]
#[ignore = "writes fixtures"]
async fn write_missing_fixtures() -> Result<()> {
    let kafka = Kafka::shared().await?;
    let server = async |options| {
        let mysql = Mysql::start_with(options).await?;
        Orders::create(&mysql, "shop", kafka, "").await?;
        anyhow::Ok(mysql)
    };
    let deliver = async |mysql: &Mysql, feed: &Feed, before: &str, id| {
        let (worker, orders) =
            (ready(&with_uid(feed, UID)).await?, Orders::existing(mysql, "shop", kafka, &feed.topic));
        mysql.exec(before).await?;
        orders.insert(id).await?;
        orders.wait_for_exactly(&[id]).await?;
        stop(worker).await
    };
    let block = async |mysql: &Mysql, feed: &Feed, rows: &[(i64, usize)]| {
        kafka.create_topic(&feed.topic, 1, &[("max.message.bytes", "50000")]).await?;
        let orders = Orders::existing(mysql, "shop", kafka, &feed.topic);
        let follower =
            if feed.spec["source"]["mode"] == "follow" { Some(ready(&feed.manifest()).await?) } else { None };
        orders.insert_sized(rows).await?;
        let worker = follower.map_or_else(|| Worker::start(&feed.manifest()), Ok)?;
        worker.wait_for_reason("ErrMessageTooLarge").await?;
        stop(worker).await
    };

    let mysql = server(MysqlOptions::default().gtids(true)).await?;
    let gtid = feed("gtid", &mysql, kafka);
    deliver(&mysql, &gtid, "DO 1", 1).await?;
    save("gtid", &gtid, kafka).await?;

    let source = json!({"uri": format!("kafka://{}/{}", kafka.address(), gtid.topic), "protocol": "debezium", "start-from": "earliest"});
    let relay = feed("kafka-source", &mysql, kafka).set("source", source);
    let worker = ready(&relay.manifest()).await?;
    Orders::existing(&mysql, "shop", kafka, &relay.topic).wait_for_exactly(&[1]).await?;
    stop(worker).await?;
    save("kafka-source", &relay, kafka).await?;

    capture_merging(&mysql, kafka).await?;

    let shared = shared_feed("workers", &mysql, kafka);
    let (workers, orders) = (Workers::start(&shared)?, Orders::existing(&mysql, "shop", kafka, &shared.topic));
    workers.wait_until_ready().await?;
    mysql
        .exec("USE shop; CREATE TABLE side (id INT PRIMARY KEY); RENAME TABLE side TO side_2; DROP TABLE side_2")
        .await?;
    orders.insert(10).await?;
    orders.wait_for_exactly(&[10]).await?;
    let executed = mysql.query("SELECT @@gtid_executed").await?.swap_remove(0).swap_remove(0).unwrap_or_default();
    let has_all = |report: &Value| report["position"]["source"].to_string().contains(&executed);
    workers.wait_for_reports("the last row", has_all).await?;
    workers.stop(Signal::TERM).await?;
    save("workers", &shared, kafka).await?;

    let cut = feed("mid-transaction", &mysql, kafka);
    block(&mysql, &cut, &[(2, 1), (3, 1), (4, 60_000)]).await?;
    save("mid-transaction", &cut, kafka).await?;

    let skipping = feed("skip", &mysql, kafka);
    block(&mysql, &skipping, &[(20, 60_000), (21, 60_000)]).await?;
    skip_one(&skipping, Vec::new()).await?;
    save("skip", &skipping, kafka).await?;

    // The rows above block the copy that this one is asked for.
    let reset = feed("reset", &mysql, kafka);
    kafka.create_topic(&reset.topic, 1, &[("max.message.bytes", "50000")]).await?;
    let requests = vec![
        json!({"token": "refused", "rewind": {"to": {"file": "other.000001", "offset": 4}}}),
        json!({"token": "lost", "reset": {"checkpoint": "gone"}}),
        json!({"token": "again", "resnapshot": {"tables": ["shop.orders"]}}),
    ];
    let manifest = reset.clone().set("requests", requests.clone()).manifest();
    let worker = Worker::start_with(&manifest, &["--expect-checkpoint", "gone"])?;
    worker.wait_for_reason("ErrMessageTooLarge").await?;
    stop(worker).await?;
    skip_one(&reset, requests).await?;
    save("requests", &reset, kafka).await?;

    let xa = feed("xa", &mysql, kafka).set("sink.delivery", "exactly-once");
    let prepare = "XA START 'a'; INSERT INTO shop.orders (id) VALUES (5); XA END 'a'; XA PREPARE 'a'";
    deliver(&mysql, &xa, prepare, 6).await?;
    save("xa", &xa, kafka).await?;

    let mysql = server(MysqlOptions::default()).await?;
    let copy = feed("copy", &mysql, kafka).set("source.mode", "snapshot-and-follow");
    block(&mysql, &copy, &[(1, 1), (2, 1), (3, 60_000), (4, 1)]).await?;
    save("copy", &copy, kafka).await?;

    // The rows above block the copy of worker 1.
    let spread = shared_feed("hand-over", &mysql, kafka).set("source.mode", "snapshot-and-follow");
    kafka.create_topic(&spread.topic, 1, &[("max.message.bytes", "50000")]).await?;
    let workers = Workers::start(&spread)?;
    workers[0].wait_until_ready().await?;
    workers[1].wait_for_reason("ErrMessageTooLarge").await?;
    workers.stop(Signal::TERM).await?;
    let dir = scratch_dir("tripwire")?;
    fs::write(dir.path().join("order"), "handover-stored kill")?;
    let wider = spread.set("workers", 3);
    Worker::start_armed(&wider.manifest(), &[], &dir.path().join("order"))?.wait_for_exit().await?;
    save("hand-over", &wider, kafka).await?;

    let finished = feed("finished", &mysql, kafka).set("source.mode", "snapshot");
    Worker::start(&finished.manifest())?.wait_for_exit().await?;
    save("finished", &finished, kafka).await?;

    let file = feed("file-and-offset", &mysql, kafka);
    mysql.exec(&format!("USE shop; {MYSQL_TABLES}")).await?;
    deliver(&mysql, &file, "DO 1", 5).await?;
    let rival = Feed { name: "rival".to_owned(), ..file.clone() };
    Worker::start(&rival.manifest())?.wait_for_reason("ErrCheckpointTaken").await?;
    save("file-and-offset", &file, kafka).await?;

    let mariadb = server(MysqlOptions::default().flavor(Flavor::MariaDb).gtids(true)).await?;
    let domains = feed("mariadb", &mariadb, kafka);
    deliver(&mariadb, &domains, MARIADB_TABLES, 1).await?;
    save("mariadb", &domains, kafka).await
}

/// Feeds from topics with watermarks, each blocked behind a change that it has skipped.
async fn capture_merging(mysql: &Mysql, kafka: &Kafka) -> Result<()> {
    let mut create = stream::change(1);
    (create["isDdl"], create["type"], create["data"]) = (true.into(), "CREATE".into(), Value::Null);
    create["sql"] = "CREATE TABLE orders (id INT PRIMARY KEY)".into();
    let unknown = || stream::message(0, &json!("no change"));
    let (first, waiting) = (stream::row(0, 2), stream::row(0, 3));
    let rejected = vec![stream::message(0, &create), first, stream::watermark(0, 2), waiting, unknown(), unknown()];

    let sized = |id: u64, bytes| {
        let mut change = stream::change(1);
        change["data"] = json!([{"id": id.to_string(), "note": "x".repeat(bytes)}]);
        (change["sqlType"]["note"], change["mysqlType"]["note"]) = (2005.into(), "text".into());
        stream::message(0, &change)
    };
    let cut = vec![sized(1, 1), sized(2, 60_000), sized(3, 60_000), stream::watermark(0, 1)];

    for (name, messages) in [("kafka-skip", rejected), ("kafka-mid-transaction", cut)] {
        let source = stream::Rig::on(kafka, 1).await?;
        source.send(&messages).await?;
        let feed = feed(name, mysql, kafka).set("source", source.feed_with_watermarks().spec["source"].take());
        kafka.create_topic(&feed.topic, 1, &[("max.message.bytes", "50000")]).await?;
        skip_one(&feed, Vec::new()).await?;
        save(name, &feed, kafka).await?;
    }
    Ok(())
}

/// Skips the row that the feed is blocked at, and leaves it blocked at a later one.
async fn skip_one(feed: &Feed, mut requests: Vec<Value>) -> Result<()> {
    let blocked_at = async |requests: &[Value], passed: &Value| {
        let worker = Worker::start(&feed.clone().set("requests", requests).manifest())?;
        let change = async || {
            let id = worker.report().await?["blockedBy"]["id"].take();
            ensure!(id.is_string() && id != *passed, "{id}");
            Ok(id)
        };
        let id = worker.wait_until("a blocked row", change).await?;
        stop(worker).await.map(|()| id)
    };
    let first = blocked_at(&requests, &Value::Null).await?;
    requests.push(json!({"token": "large", "skip": {"change": first}}));
    blocked_at(&requests, &first).await.map(drop)
}

async fn save(name: &str, feed: &Feed, kafka: &Kafka) -> Result<()> {
    let topic = topic(feed, kafka);
    let folder = fixtures().join(format!("v{}", topic.record().await?["version"]));
    let file = folder.join(format!("{name}.json"));
    if !file.exists() {
        let mut entries = topic.live().await?;
        entries.sort_by_key(slot_of);
        let lines: Vec<_> = entries.iter().map(|entry| json!(entry).to_string()).collect();
        fs::create_dir_all(folder)?;
        fs::write(file, format!("[\n{}\n]\n", lines.join(",\n")))?;
    }
    Ok(())
}
