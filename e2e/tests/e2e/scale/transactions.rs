//! One transaction of 2 GiB through a worker that has 256 MiB, into a broker that stands still for a while.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Flavor, Kafka, Mysql, MysqlOptions, Orders, PATIENCE, Signal, Worker};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::{Message, Offset, TopicPartitionList};

use super::memory::{Cgroup, peak_bytes};

const MEMORY_BYTES: u64 = 256 << 20;
const NOTE_BYTES: usize = 1024;
/// Less than the time after which the worker gives up on a broker, and repeats rows.
const PAUSE: Duration = Duration::from_secs(8);

#[tokio::test]
#[ignore = "long"]
async fn a_huge_transaction() -> Result<()> {
    run(Flavor::Mysql84, false).await
}

/// There it is read twice.
#[tokio::test]
#[ignore = "long"]
async fn a_huge_transaction_on_mariadb() -> Result<()> {
    run(Flavor::MariaDb, false).await
}

#[tokio::test]
#[ignore = "long"]
async fn a_huge_xa_transaction() -> Result<()> {
    run(Flavor::Mysql84, true).await
}

async fn run(flavor: Flavor, xa: bool) -> Result<()> {
    let mebibytes: u64 = std::env::var("CHANGEFEED_SCALE_MIB")
        .map_or(Ok(2048), |text| text.parse())
        .context("CHANGEFEED_SCALE_MIB must be a whole number")?;
    let rows = mebibytes * 1024;
    let redo =
        if flavor == Flavor::MariaDb { "--innodb-log-file-size=512M" } else { "--innodb-redo-log-capacity=512M" };
    let options = MysqlOptions::default().flavor(flavor).gtids(true).flag(redo).flag("--innodb-buffer-pool-size=512M");
    let (mysql, kafka) = tokio::try_join!(Mysql::start_with(options), Kafka::start())?;
    let feed = Feed::new("huge", &mysql, &kafka)
        .set("filter.rules", ["shop.orders"])
        .set("sink.debezium-disable-schema", true)
        .set("source.spill-quota", if xa { format!("{}Mi", 2 * mebibytes) } else { "1Mi".to_owned() });
    Orders::create(&mysql, "shop", &kafka, &feed.topic).await?;
    let numbers: Vec<_> = (0..1024).map(|n| format!("({n})")).collect();
    mysql
        .exec(&format!("CREATE TABLE shop.n (i INT PRIMARY KEY); INSERT INTO shop.n VALUES {}", numbers.join(",")))
        .await?;

    let cgroup = Cgroup::new(MEMORY_BYTES);
    let (worker, limit) = match &cgroup {
        Ok(cgroup) => (cgroup.start(&feed.manifest())?, "in a cgroup".to_owned()),
        Err(error) => (Worker::start(&feed.manifest())?, format!("without a cgroup ({error})")),
    };
    worker.wait_until_ready().await?;

    let inserts: String = (0..rows)
        .step_by(1024)
        .map(|first| {
            format!("INSERT INTO orders SELECT {first} + i, LPAD({first} + i, {NOTE_BYTES}, 'x') FROM n ORDER BY i;")
        })
        .collect();
    let (begin, end) = if xa { ("XA START 'x'", "XA END 'x'; XA PREPARE 'x'") } else { ("BEGIN", "COMMIT") };
    mysql.exec(&format!("USE shop; {begin}; {inserts} {end}")).await?;
    let logged = Instant::now();
    if xa {
        mysql.exec("XA COMMIT 'x'").await?;
    }
    wait_for_messages(&worker, rows / 10).await?;
    kafka.process().signal(Signal::STOP)?;
    tokio::time::sleep(PAUSE).await;
    kafka.process().signal(Signal::CONT)?;
    wait_for_messages(&worker, rows).await?;

    let (seconds, peak) = ((logged.elapsed() - PAUSE).as_secs_f64(), peak_bytes(&worker)?);
    println!(
        "{flavor}{}: {mebibytes} MiB in {rows} rows took {seconds:.1} s besides the pause, and at most {} MiB, {limit}",
        if xa { ", XA" } else { "" },
        peak >> 20
    );
    ensure!(peak < MEMORY_BYTES, "the worker took {peak} bytes");
    check_topic(&kafka, &feed.topic, rows)
}

/// Patient for as long as the count rises.
async fn wait_for_messages(worker: &Worker, wanted: u64) -> Result<()> {
    let mut seen = 0;
    while seen < wanted {
        let more = async || {
            let metrics = worker.metrics().await?;
            let count = metrics.lines().find_map(|line| line.strip_prefix("changefeed_sink_messages_total "));
            let count: u64 = count.context("no count of messages")?.parse()?;
            ensure!(count >= wanted.min(seen + 10_000), "{count} messages, and {}", worker.report().await?);
            Ok(count)
        };
        seen = worker.wait_until("more messages", more).await?;
    }
    Ok(())
}

/// Each row once, whole and in order. It keeps one record at a time, and parses none, which would take minutes.
fn check_topic(kafka: &Kafka, topic: &str, rows: u64) -> Result<()> {
    let mut config = kafka.client_config();
    config.set("group.id", "changefeed-e2e").set("enable.auto.commit", "false").set("enable.partition.eof", "true");
    let consumer: BaseConsumer = config.set("fetch.queue.backoff.ms", "10").create()?;
    let mut partitions = TopicPartitionList::new();
    partitions.add_partition_offset(topic, 0, Offset::Beginning)?;
    consumer.assign(&partitions)?;
    let (padding, mut next) = ("x".repeat(NOTE_BYTES), 0);
    loop {
        let message = match consumer.poll(PATIENCE).context("the broker is silent")? {
            Err(KafkaError::PartitionEOF(_)) => break,
            message => message?,
        };
        let (value, id) = (str::from_utf8(message.payload().unwrap_or_default())?, next.to_string());
        let image = value.rsplit_once(r#""after":"#).map_or("", |(_, image)| image);
        let expected = format!(r#"{{"id":{id},"note":"{}{id}"}}"#, &padding[id.len()..]);
        ensure!(image.starts_with(&expected), "row {next} was due, and this came: {value}");
        next += 1;
    }
    ensure!(next == rows, "{next} of {rows} rows have arrived");
    Ok(())
}
