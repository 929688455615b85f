//! What the sink must decide alone when its source is a topic: whose the unique keys are, and whether DDL has run.

use anyhow::{Result, ensure};
use changefeed_e2e::{Feed, Mysql, Record, Signal, Worker, unique_name};
use serde_json::{Value, json};

use super::rig::{DELIVERIES, shared_servers};
use crate::kafka_source::rig::{Rig, change, message, reports, watermark};

/// A table `t` that was made beforehand, and a topic of canal-json in which row `id` has partition `id - 1`.
struct Replica {
    topic: Rig<'static>,
    target: &'static Mysql,
    database: String,
}

impl Replica {
    async fn new(columns: &str) -> Result<Self> {
        let ((_, target), topic) = tokio::try_join!(shared_servers(), Rig::new(2))?;
        let database = unique_name("shop").replace('-', "_");
        target.exec(&format!("CREATE DATABASE {database}; CREATE TABLE {database}.t ({columns})")).await?;
        Ok(Self { topic, target, database })
    }

    fn feed(&self) -> Feed {
        self.topic.feed_with_watermarks().into_mysql(&self.target.address())
    }

    fn value(&self, time: u64, kind: &str) -> Value {
        let mut value = change(time);
        (value["database"], value["table"], value["type"]) = (json!(self.database), json!("t"), json!(kind));
        value
    }

    /// An insert, or with an `old` value an update.
    fn row(&self, time: u64, id: i32, old: Option<u32>, new: u32) -> Record {
        let mut value = self.value(time, if old.is_some() { "UPDATE" } else { "INSERT" });
        (value["sqlType"]["u"], value["mysqlType"]["u"]) = (json!(4), json!("int"));
        let image = |u: u32| json!([{"id": id.to_string(), "u": u.to_string()}]);
        (value["old"], value["data"]) = (old.map_or(Value::Null, image), image(new));
        message(id - 1, &value)
    }

    fn ddl(&self, time: u64, kind: &str, sql: &str) -> Record {
        let mut value = self.value(time, kind);
        (value["isDdl"], value["sql"]) = (json!(true), json!(sql));
        ["pkNames", "sqlType", "mysqlType", "data"].into_iter().for_each(|member| value[member] = Value::Null);
        message(0, &value)
    }

    async fn send_up_to(&self, time: u64, records: &[Record]) -> Result<()> {
        self.topic.send(&[records, &[watermark(0, time), watermark(1, time)]].concat()).await
    }

    async fn holds(&self, worker: &Worker, expected: &[&str]) -> Result<()> {
        let has_them = async || {
            let rows = self.target.query(&format!("SELECT * FROM {}.t ORDER BY id", self.database)).await?;
            let lines = Vec::from_iter(rows.iter().map(|row| Vec::from_iter(row.iter().flatten().cloned()).join(" ")));
            ensure!(lines == expected, "{lines:?}: {}", worker.report().await?);
            Ok(())
        };
        worker.wait_until(&format!("the rows {expected:?}"), has_them).await
    }
}

#[tokio::test]
async fn a_row_makes_way_for_another_only_in_safe_mode() -> Result<()> {
    for delivery in DELIVERIES {
        let replica = Replica::new("id INT PRIMARY KEY, u INT UNIQUE").await?;
        let feed = replica.feed().set("sink.delivery", delivery).uri_parameter("max-txn-row", 1);
        let worker = Worker::start(&feed.manifest())?;
        replica.send_up_to(1, &[replica.row(1, 1, None, 10), replica.row(1, 2, None, 20)]).await?;
        replica.holds(&worker, &["1 10", "2 20"]).await?;

        // The source has changed row 2 first, which the topic does not show.
        replica.send_up_to(2, &[replica.row(2, 2, Some(20), 30), replica.row(2, 1, Some(10), 20)]).await?;
        let report = reports(&worker, "ErrKeyCollision", "id=1").await?;
        ensure!(report["remedy"].to_string().contains("safe-mode"), "{report}");
        replica.holds(&worker, &["1 10", "2 20"]).await?;

        worker.stop(Signal::TERM).await?;
        let worker = Worker::start(&feed.set("sink.safe-mode", true).manifest())?;
        replica.holds(&worker, &["1 20", "2 30"]).await?;
    }
    Ok(())
}

/// TiCDC's watermark reaches a statement's `commit_ts` before the statement is sent.
#[tokio::test]
async fn a_statement_behind_its_own_watermark_runs_once_across_a_kill() -> Result<()> {
    let replica = Replica::new("id INT PRIMARY KEY, u INT").await?;
    let manifest = replica.feed().manifest();
    let worker = Worker::start(&manifest)?;
    replica.send_up_to(2, &[replica.row(1, 1, None, 10)]).await?;
    replica.holds(&worker, &["1 10"]).await?;

    worker.arm("ddl-written kill")?;
    replica.send_up_to(3, &[replica.ddl(2, "ALTER", "ALTER TABLE t ADD more INT DEFAULT 7")]).await?;
    worker.wait_for_exit().await?;
    let worker = Worker::start(&manifest)?;
    replica.send_up_to(4, &[replica.row(4, 2, None, 20)]).await?;
    replica.holds(&worker, &["1 10 7", "2 20 7"]).await
}
