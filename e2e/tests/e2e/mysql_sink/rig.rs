//! A feed of one database into a MySQL target.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Finished, Flavor, Mysql, MysqlOptions, Signal, Worker, unique_name};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::contents;
use crate::differential::workload::needs_a_person;

pub const DELIVERIES: [&str; 2] = ["at-least-once", "exactly-once"];

/// A source and a target for the whole run. Whoever stops a server or changes its globals needs their own.
pub async fn shared_servers() -> Result<(&'static Mysql, &'static Mysql)> {
    static SERVERS: OnceCell<(Mysql, Mysql)> = OnceCell::const_new();
    let (source, target) = SERVERS.get_or_try_init(|| start_servers(Flavor::default(), Flavor::default())).await?;
    Ok((source, target))
}

/// A source, whose user may copy tables without a key, and a target.
pub async fn start_servers(source: Flavor, target: Flavor) -> Result<(Mysql, Mysql)> {
    let options = |flavor| MysqlOptions::default().flavor(flavor).quick();
    let (source, target) =
        tokio::try_join!(Mysql::start_with(options(source)), Mysql::start_target_with(options(target)))?;
    source.exec(&format!("GRANT LOCK TABLES ON *.* TO {}", Mysql::USER)).await?;
    Ok((source, target))
}

/// Waits until the copy is complete, and the checkpoint has passed every commit so far. A feed that stalls or is
/// blocked fails it at once.
pub async fn settle(worker: &Worker, source: &Mysql) -> Result<()> {
    let dates_to_the_second = matches!(source.flavor(), Flavor::MariaDb | Flavor::Mysql57);
    let mut end = None;
    let has_passed = async || {
        let report = worker.report().await?;
        if report["reason"] != "Streaming" {
            end = None;
            ensure!(needs_a_person(&report), "{report}");
            return Ok(Err(report));
        }
        let end = *end.get_or_insert_with(|| Timestamp::now() + SignedDuration::from_secs(dates_to_the_second.into()));
        let time: Timestamp = report["position"]["time"].as_str().context("no position")?.parse()?;
        ensure!(time > end, "{report}");
        Ok(Ok(()))
    };
    let outcome = worker.wait_until("the checkpoint to pass the last commit", has_passed).await?;
    outcome.map_err(|report| anyhow::anyhow!("the feed has stopped: {report}"))
}

/// Fails unless `changefeed-worker diff` finds the sides equal. Returns how many rows it has compared.
pub async fn diff_finds_equal(manifest: &str) -> Result<u64> {
    diff_finds_equal_with(manifest, &[]).await
}

/// The same, with more arguments.
pub async fn diff_finds_equal_with(manifest: &str, arguments: &[&str]) -> Result<u64> {
    let arguments = [&["--json", "--quiet"], arguments].concat();
    let Finished { status, stdout, stderr, .. } = Worker::command("diff", manifest, &arguments).await?;
    let result: Value = serde_json::from_str(&stdout).with_context(|| format!("diff printed {stdout:.900}{stderr}"))?;
    let tables = || result["tables"].as_array().into_iter().flatten();
    let others = Value::from_iter(tables().filter(|table| table["verdict"] != "equal").cloned());
    ensure!(status.success() && result["verdict"] == "equal", "diff ended with {status}: {others} {}", result["error"]);
    Ok(tables().filter_map(|table| table["targetRows"].as_u64()).sum())
}

pub struct Rig<'a> {
    pub source: &'a Mysql,
    pub target: &'a Mysql,
    /// Its name on the source, and unless the feed routes it on the target too.
    pub database: String,
    /// It copies and follows `database`, at least once.
    pub feed: Feed,
    requests: Vec<Value>,
    worker: Option<Worker>,
}

impl Rig<'static> {
    /// Runs `setup` in a new database of the shared source. No worker runs yet, and the target has no such database.
    pub async fn new(setup: &str) -> Result<Self> {
        let (source, target) = shared_servers().await?;
        Self::on(source, target, setup).await
    }
}

impl<'a> Rig<'a> {
    /// The same on other servers.
    pub async fn on(source: &'a Mysql, target: &'a Mysql, setup: &str) -> Result<Self> {
        let database = unique_name("shop").replace('-', "_");
        let feed = Feed::to_mysql("mysql", source, target).set("filter.rules", json!([format!("{database}.*")]));
        source.exec(&format!("CREATE DATABASE {database}")).await?;
        let rig = Self { source, target, database, feed, requests: Vec::new(), worker: None };
        if !setup.is_empty() {
            rig.exec(setup).await?;
        }
        Ok(rig)
    }

    /// For the next worker.
    pub fn set(&mut self, path: &str, value: impl Into<Value>) -> &mut Self {
        self.feed = self.feed.clone().set(path, value);
        self
    }

    pub fn uri_parameter(&mut self, name: &str, value: impl std::fmt::Display) -> &mut Self {
        self.feed = self.feed.clone().uri_parameter(name, value);
        self
    }

    /// Runs statements in the source's database.
    pub async fn exec(&self, sql: &str) -> Result<()> {
        self.source.exec(&format!("SET NAMES utf8mb4; USE {}; {sql}", self.database)).await
    }

    /// Runs statements in the target's database, which is made if need be.
    pub async fn exec_on_target(&self, sql: &str) -> Result<()> {
        self.target
            .exec(&format!("SET NAMES utf8mb4; CREATE DATABASE IF NOT EXISTS {0}; USE {0}; {sql}", self.database))
            .await
    }

    /// The rows of a query in the target's database, each such as `1 a NULL`.
    pub async fn target_rows(&self, sql: &str) -> Result<Vec<String>> {
        let rows = self.target.query(&format!("SET NAMES utf8mb4; USE {}; {sql}", self.database)).await?;
        let line =
            |row: Vec<Option<String>>| Vec::from_iter(row.iter().map(|it| it.as_deref().unwrap_or("NULL"))).join(" ");
        Ok(rows.into_iter().map(line).collect())
    }

    pub fn manifest(&self) -> String {
        self.feed.manifest()
    }

    pub fn worker(&self) -> &Worker {
        self.worker.as_ref().expect("a worker runs")
    }

    /// Hands the worker over, for it to stay beside the next.
    pub fn take_worker(&mut self) -> Worker {
        self.worker.take().expect("a worker runs")
    }

    /// Sends SIGTERM, on which the worker must end well. One that has ended already is only forgotten.
    pub async fn stop(&mut self) -> Result<()> {
        let Some(worker) = self.worker.take() else { return Ok(()) };
        if worker.exit_status()?.is_none() {
            let status = worker.stop(Signal::TERM).await?;
            ensure!(status.success(), "the worker ended with {status}");
        }
        Ok(())
    }

    /// Replaces the worker, without waiting for the new one.
    pub async fn start(&mut self) -> Result<&Worker> {
        self.stop().await?;
        let worker = Worker::start(&self.manifest())?;
        Ok(self.worker.insert(worker))
    }

    /// Replaces the worker, and waits until the new one is ready. A feed that stalls or is blocked fails it at once.
    pub async fn run(&mut self) -> Result<()> {
        let worker = self.start().await?;
        let is_decided = async || {
            let report = worker.report().await?;
            ensure!(report["ready"] == true || needs_a_person(&report), "{report}");
            Ok(report)
        };
        let report = worker.wait_until("the worker to be ready", is_decided).await?;
        ensure!(report["ready"] == true, "the feed has stopped: {report}");
        Ok(())
    }

    /// Replaces the worker by one that has this request, such as `{"skip": {..}}`, which must be applied.
    pub async fn request(&mut self, mut action: Value) -> Result<()> {
        let token = json!(unique_name("ticket"));
        action["token"] = token.clone();
        self.requests.push(action);
        self.set("requests", self.requests.clone());
        let worker = self.start().await?;
        let outcome = async || {
            let report = worker.report().await?;
            let found = report["requests"].as_array().into_iter().flatten().find(|it| it["token"] == token).cloned();
            found.with_context(|| report.to_string())
        };
        let outcome = worker.wait_until("the request's outcome", outcome).await?;
        ensure!(outcome["outcome"] == "Applied", "{outcome}");
        Ok(())
    }

    /// Waits for a report with that reason, whose message must have each of `words`.
    pub async fn stops_with(&self, reason: &str, words: &[&str]) -> Result<Value> {
        let report = self.worker().wait_for_reason(reason).await?;
        let message = report["message"].as_str().unwrap_or_default();
        ensure!(words.iter().all(|word| message.contains(word)), "not all of {words:?} are in {report}");
        Ok(report)
    }

    /// See [`settle`].
    pub async fn settle(&self) -> Result<()> {
        settle(self.worker(), self.source).await
    }

    /// Waits for a feed that has stopped to go on by itself, and settles it.
    pub async fn recovers(&self) -> Result<()> {
        self.worker().wait_until_ready().await?;
        self.settle().await
    }

    /// Settles the feed. The database must then have the same tables, columns, keys and rows on both servers.
    pub async fn assert_equal(&self) -> Result<()> {
        self.settle().await?;
        contents::compare_databases((self.source, &self.database), (self.target, &self.database)).await.map(drop)
    }

    /// Runs `changefeed-worker SUBCOMMAND FILE ARGUMENTS`.
    pub async fn command(&self, subcommand: &str, arguments: &[&str]) -> Result<Finished> {
        Worker::command(subcommand, &self.manifest(), arguments).await
    }
}
