//! A storage feed of one database, on a server that these tests share.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::storage::{DataFile, Loaded, Operation, Prefix, StoreKind};
use changefeed_e2e::{Feed, Mysql, Signal, Worker, unique_name};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::differential::workload::{needs_a_person, now_millis};

pub struct Rig {
    pub mysql: &'static Mysql,
    pub prefix: Prefix,
    pub database: String,
    pub feed: Feed,
    /// More objects for the worker's file.
    pub secrets: Vec<Value>,
    requests: Vec<Value>,
    worker: Option<Worker>,
}

/// Waits until `metadata` vouches for everything that has been committed so far.
pub async fn settle(mysql: &Mysql, worker: &Worker, prefix: &Prefix) -> Result<()> {
    let now = now_millis() as u64;
    let has_passed = async || {
        // It moves only with transactions. No feed captures this one.
        mysql.exec("INSERT INTO mysql.ticks VALUES (0)").await?;
        let (stamp, report) = (prefix.checkpoint_ts().await?, worker.report().await?);
        let has_passed = stamp.is_some_and(|stamp| stamp >> 18 > now);
        ensure!(has_passed || needs_a_person(&report), "metadata has {stamp:?}: {report}");
        Ok((has_passed, report))
    };
    let (has_passed, report) = worker.wait_until("metadata to pass the last commit", has_passed).await?;
    ensure!(has_passed, "{report}");
    Ok(())
}

/// Makes the table that [`settle`] needs.
pub async fn prepare(mysql: Mysql) -> Result<Mysql> {
    mysql.exec("CREATE TABLE mysql.ticks (n INT)").await?;
    Ok(mysql)
}

pub fn data_files(loaded: &[Loaded]) -> impl Iterator<Item = &DataFile> {
    loaded.iter().filter_map(|loaded| match loaded {
        Loaded::Data(file) => Some(file),
        Loaded::Schema(_) => None,
    })
}

/// Such as `I t 1` for the insert of the row with that `id`, and `t #11` for a statement with that code.
pub fn outline(loaded: &[Loaded]) -> Vec<String> {
    let describe = |loaded: &Loaded| match loaded {
        Loaded::Schema(file) if file.query.is_empty() => Vec::new(),
        Loaded::Schema(file) => vec![format!("{} #{}", file.table, file.code)],
        Loaded::Data(file) => Vec::from_iter(file.rows.iter().map(|row| {
            let operation = match row.operation {
                Operation::Insert => 'I',
                Operation::Update => 'U',
                Operation::Delete => 'D',
            };
            format!("{operation} {} {}", file.definition.table, row.text("id").unwrap_or("?"))
        })),
    };
    loaded.iter().flat_map(describe).collect()
}

impl Rig {
    /// Runs `setup` in a new database. No worker runs yet.
    pub async fn new(kind: StoreKind, protocol: &str, setup: &str) -> Result<Self> {
        static MYSQL: OnceCell<Mysql> = OnceCell::const_new();
        let mysql = MYSQL.get_or_try_init(async || prepare(Mysql::start().await?).await);
        let (mysql, prefix) = tokio::try_join!(mysql, Prefix::shared(kind, "storage"))?;
        let database = unique_name("shop").replace('-', "_");
        let feed = Feed::to_storage("storage", mysql, &prefix, protocol)
            .set("filter.rules", [format!("{database}.*")].as_slice());
        mysql.exec(&format!("CREATE DATABASE {database}")).await?;
        let rig = Self { mysql, prefix, database, feed, secrets: Vec::new(), requests: Vec::new(), worker: None };
        rig.exec(setup).await?;
        Ok(rig)
    }

    pub fn set(&mut self, path: &str, value: impl Into<Value>) -> &mut Self {
        self.feed = self.feed.clone().set(path, value);
        self
    }

    pub fn uri_parameter(&mut self, name: &str, value: impl std::fmt::Display) -> &mut Self {
        self.feed = self.feed.clone().uri_parameter(name, value);
        self
    }

    pub async fn exec(&self, sql: &str) -> Result<()> {
        self.mysql.exec(&format!("SET NAMES utf8mb4; USE {}; {sql}", self.database)).await
    }

    pub fn worker(&self) -> &Worker {
        self.worker.as_ref().expect("a worker runs")
    }

    pub fn manifest(&self) -> String {
        self.secrets.iter().fold(self.feed.manifest(), |manifest, secret| format!("{manifest}---\n{secret}\n"))
    }

    pub async fn stop(&mut self) -> Result<()> {
        let Some(worker) = self.worker.take() else { return Ok(()) };
        let status = worker.stop(Signal::TERM).await?;
        ensure!(status.success(), "the worker ended with {status}");
        Ok(())
    }

    /// Replaces the worker, and waits until the new one is ready.
    pub async fn run(&mut self) -> Result<()> {
        self.replace_worker().await?.wait_until_ready().await.map(drop)
    }

    /// Replaces the worker by one that has this request, which must be applied.
    pub async fn request(&mut self, mut action: Value) -> Result<()> {
        let token = json!(unique_name("ticket"));
        action["token"] = token.clone();
        self.requests.push(action);
        self.set("requests", self.requests.clone());
        let worker = self.replace_worker().await?;
        let outcome = async || {
            let report = worker.report().await?;
            let found = report["requests"].as_array().into_iter().flatten().find(|it| it["token"] == token).cloned();
            found.with_context(|| report.to_string())
        };
        let outcome = worker.wait_until("the request's outcome", outcome).await?;
        ensure!(outcome["outcome"] == "Applied", "{outcome}");
        Ok(())
    }

    /// What a loader finds once `metadata` has passed the last commit.
    pub async fn settled(&self) -> Result<Vec<Loaded>> {
        settle(self.mysql, self.worker(), &self.prefix).await?;
        self.prefix.load(&self.feed).await
    }

    async fn replace_worker(&mut self) -> Result<&Worker> {
        self.stop().await?;
        let worker = Worker::start(&self.manifest())?;
        Ok(self.worker.insert(worker))
    }
}
