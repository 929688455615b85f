//! A feed of one database, run as the operator runs it: an edit replaces the worker, which is told what status knows.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{
    Feed, Kafka, Mysql, MysqlOptions, Orders, PATIENCE, Signal, Worker, eventually, scratch_dir, unique_name,
};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::OnceCell;

use crate::stored_state::topic::CheckpointTopic;

pub struct Rig<'a> {
    pub mysql: &'a Mysql,
    pub kafka: &'static Kafka,
    pub database: String,
    pub feed: Feed,
    pub requests: Vec<Value>,
    /// The last report that had a position, which stands for the resource's status.
    pub known: Value,
    uid: String,
    worker: Option<Worker>,
    dir: TempDir,
}

/// With GTIDs. Its log is never purged.
pub async fn shared_mysql() -> Result<&'static Mysql> {
    static MYSQL: OnceCell<Mysql> = OnceCell::const_new();
    MYSQL.get_or_try_init(|| Mysql::start_with(MysqlOptions::default().gtids(true))).await
}

/// The end of the log, as a place.
pub async fn file_and_offset(mysql: &Mysql) -> Result<Value> {
    let files = mysql.query("SHOW BINARY LOGS").await?;
    let last = files.last().context("no binlog")?;
    Ok(json!({"file": last[0], "offset": last[1].as_deref().context("no size")?.parse::<u64>()?}))
}

pub async fn purge(mysql: &Mysql) -> Result<()> {
    mysql.exec("FLUSH BINARY LOGS").await?;
    let newest = file_and_offset(mysql).await?["file"].take();
    // The server keeps a file for as long as a connection that has gone seems to read it.
    eventually("the purge", PATIENCE, async || {
        mysql.exec(&format!("PURGE BINARY LOGS TO {newest}")).await?;
        ensure!(mysql.query("SHOW BINARY LOGS").await?.len() == 1);
        Ok(())
    })
    .await
}

impl<'a> Rig<'a> {
    /// The database has the empty table `orders`, and no worker runs yet.
    pub async fn new(mysql: &'a Mysql, delivery: &str) -> Result<Self> {
        let kafka = Kafka::shared().await?;
        let feed = Feed::new("recovery", mysql, kafka).set("sink.delivery", delivery);
        let database = feed.name.replace('-', "_");
        Orders::create(mysql, &database, kafka, &feed.topic).await?;
        let feed =
            feed.set("filter.rules", json!([format!("{database}.*")])).set("sink.debezium.include-start-ts", true);
        let (uid, dir) = (unique_name("uid"), scratch_dir("recovery")?);
        Ok(Self { mysql, kafka, database, feed, requests: Vec::new(), known: Value::Null, uid, worker: None, dir })
    }

    pub fn set(&mut self, path: &str, value: impl Into<Value>) {
        self.feed = self.feed.clone().set(path, value);
    }

    pub async fn exec(&self, sql: &str) -> Result<()> {
        self.mysql.exec(&format!("USE {}; {sql}", self.database)).await
    }

    pub async fn insert(&self, id: i64) -> Result<()> {
        self.exec(&format!("INSERT INTO orders (id) VALUES ({id})")).await
    }

    pub fn checkpoints(&self) -> CheckpointTopic<'static> {
        CheckpointTopic { kafka: self.kafka, name: self.feed.checkpoint_topic() }
    }

    pub fn worker(&self) -> &Worker {
        self.worker.as_ref().expect("a worker runs")
    }

    pub fn checkpoint_id(&self) -> String {
        self.known["position"]["checkpointId"].as_str().unwrap_or_default().to_owned()
    }

    pub fn manifest(&self) -> String {
        let mut resource = self.feed.clone().set("requests", self.requests.clone()).resource();
        resource["metadata"]["uid"] = json!(self.uid);
        format!("---\n{:#}\n---\n{resource:#}\n", self.feed.secret())
    }

    pub async fn stop(&mut self) -> Result<()> {
        let Some(worker) = self.worker.take() else { return Ok(()) };
        self.note(worker.report().await?);
        ensure!(worker.stop(Signal::TERM).await?.success());
        Ok(())
    }

    /// Replaces the worker, without waiting for the new one.
    pub async fn restart(&mut self) -> Result<&Worker> {
        self.stop().await?;
        let worker = self.launch(&self.dir.path().join("unarmed"))?;
        Ok(self.worker.insert(worker))
    }

    /// The same, and returns the report once the new one is ready.
    pub async fn run(&mut self) -> Result<Value> {
        let report = self.restart().await?.wait_until_ready().await?;
        self.note(report.clone());
        Ok(report)
    }

    /// Runs a worker that is killed when it first comes to that step of a checkpoint. Status learns nothing from it.
    pub async fn crash_at(&mut self, step: &str) -> Result<()> {
        self.stop().await?;
        let tripwire = self.dir.path().join("tripwire");
        fs::write(&tripwire, format!("{step} kill"))?;
        let exit = self.launch(&tripwire)?.wait_for_exit().await?;
        ensure!(!tripwire.exists(), "the worker ended with {exit} before the step {step}");
        Ok(())
    }

    /// As when the resource is deleted and applied again.
    pub async fn create_again(&mut self) -> Result<()> {
        self.stop().await?;
        (self.uid, self.known) = (unique_name("uid"), Value::Null);
        Ok(())
    }

    /// Adds the action to the spec, and returns its token.
    pub fn add(&mut self, mut action: Value) -> String {
        let token = unique_name("ticket");
        action["token"] = json!(token);
        self.requests.push(action);
        token
    }

    /// Adds the action, replaces the worker, and returns what came of it.
    pub async fn request(&mut self, action: Value) -> Result<Value> {
        let token = self.add(action);
        self.restart().await?;
        self.outcome(&token).await
    }

    pub async fn outcome(&mut self, token: &str) -> Result<Value> {
        let worker = self.worker();
        let handled = async || {
            let report = worker.report().await?;
            let found = report["requests"].as_array().into_iter().flatten().find(|it| it["token"] == token).cloned();
            Ok((found.with_context(|| report.to_string())?, report))
        };
        let (handled, report) = worker.wait_until(&format!("the request {token}"), handled).await?;
        self.note(report);
        Ok(handled)
    }

    /// The payloads of the rows and the DDL in the topic.
    pub async fn payloads(&self) -> Result<Vec<Value>> {
        let records = self.kafka.records(&self.feed.topic).await?.into_iter().filter(|record| record.value.is_some());
        let payloads = records.map(|record| Ok(record.value_json()?["payload"].take())).collect::<Result<Vec<_>>>()?;
        Ok(payloads.into_iter().filter(|payload| payload["op"] != "m").collect())
    }

    /// Such as `c1` for the insert of row 1 of `orders`, `r2:other` for a copied row, and DDL's first word.
    pub async fn changes(&self) -> Result<Vec<String>> {
        let describe = |payload: &Value| {
            let Some(op) = payload["op"].as_str() else {
                return payload["ddl"].as_str().and_then(|sql| sql.split(' ').next()).unwrap_or("?").to_owned();
            };
            let id = &payload[if op == "d" { "before" } else { "after" }]["id"];
            let table = payload["source"]["table"].as_str().filter(|table| *table != "orders");
            format!("{op}{id}{}", table.map(|table| format!(":{table}")).unwrap_or_default())
        };
        Ok(self.payloads().await?.iter().map(describe).collect())
    }

    /// Waits until the topic holds these changes and no others.
    pub async fn expect(&self, changes: &str) -> Result<()> {
        let holds = async || {
            let found = self.changes().await?.join(" ");
            ensure!(found == changes, "{found}");
            Ok(())
        };
        self.worker().wait_until(changes, holds).await
    }

    /// For a topic in which each transaction has one row.
    pub async fn assert_timestamps_rise(&self) -> Result<()> {
        let rows = self.payloads().await?.into_iter().filter(|payload| payload["op"] == "c");
        let stamps = rows.map(|row| row["source"]["start_ts"].as_u64().zip(row["source"]["commit_ts"].as_u64()));
        let (mut starts, commits): (Vec<_>, Vec<_>) =
            stamps.collect::<Option<_>>().context("a row lacks a timestamp")?;
        assert!(commits.len() > 1 && commits.is_sorted_by(|a, b| a < b), "{commits:?}");
        starts.sort();
        assert!(starts.is_sorted_by(|a, b| a < b), "{starts:?}");
        Ok(())
    }

    fn note(&mut self, report: Value) {
        if report["position"].is_object() {
            self.known = report;
        }
    }

    fn launch(&self, tripwire: &Path) -> Result<Worker> {
        let (id, status) = (self.dir.path().join("id"), self.dir.path().join("status"));
        fs::write(&id, self.checkpoint_id())?;
        let checkpoint = self.known["position"].as_object().map(|at| {
            let commit_ts = at["commitTs"].to_string();
            json!({"id": at["checkpointId"], "epoch": at["epoch"], "position": at["source"], "commitTs": commit_ts, "time": at["time"]})
        });
        let requests = self.known["requests"].as_array().cloned().unwrap_or_default();
        fs::write(&status, json!({"checkpoint": checkpoint, "requests": requests}).to_string())?;
        let flags =
            [format!("--expect-checkpoint-file={}", id.display()), format!("--last-status-file={}", status.display())];
        Worker::start_armed(&self.manifest(), &[&flags[0], &flags[1], "--stay-when-finished"], tripwire)
    }
}
