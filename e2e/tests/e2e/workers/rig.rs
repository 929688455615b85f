//! A feed of a few tables to a topic of one partition, which so shows the order of all that the workers send.

use std::collections::{BTreeMap, HashSet};
use std::fs;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Kafka, Mysql, PATIENCE, Signal, Worker, Workers, eventually, scratch_dir};
use serde_json::{Value, json};

use crate::recovery::rig::shared_mysql;

/// The first three are pinned to the workers of their index, where there are such.
pub const TABLES: [&str; 6] = ["a", "b", "c", "x", "y", "z"];

pub struct Rig {
    pub mysql: &'static Mysql,
    pub kafka: &'static Kafka,
    pub database: String,
    pub feed: Feed,
    /// Every table has the rows from 1 to this.
    pub rows: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Sent {
    Row { table: String, id: u64, commit_ts: u64 },
    Ddl { sql: String, commit_ts: u64 },
    Watermark(u64),
}

impl Rig {
    pub async fn new(workers: usize, delivery: &str) -> Result<Self> {
        let (mysql, kafka) = (shared_mysql().await?, Kafka::shared().await?);
        let feed = Feed::new("workers", mysql, kafka);
        let database = feed.name.replace('-', "_");
        let tables = TABLES.map(|table| format!("CREATE TABLE {table} (id INT PRIMARY KEY, note MEDIUMTEXT)"));
        mysql.exec(&format!("CREATE DATABASE {database}; USE {database}; {}", tables.join("; "))).await?;
        let pin = |(table, worker)| json!({"matcher": [format!("{database}.{table}")], "worker": worker});
        let feed = (feed.set("filter.rules", json!([format!("{database}.*")])))
            .set("workers", workers)
            .set("worker-pins", Vec::from([("a", 0), ("b", 1), ("c", 2), ("spare", 0)].map(pin)))
            .set("sink.protocol", "canal-json")
            .set("sink.delivery", delivery)
            .uri_parameter("enable-tidb-extension", true);
        Ok(Self { mysql, kafka, database, feed, rows: 0 })
    }

    pub fn set(&mut self, path: &str, value: impl Into<Value>) {
        self.feed = self.feed.clone().set(path, value);
    }

    pub async fn exec(&self, sql: &str) -> Result<()> {
        self.mysql.exec(&format!("USE {}; {sql}", self.database)).await
    }

    /// Commits the next row of every table in one transaction.
    pub async fn write(&mut self) -> Result<()> {
        self.rows += 1;
        let inserts = TABLES.map(|table| format!("INSERT INTO {table} (id) VALUES ({})", self.rows));
        self.exec(&format!("BEGIN; {}; COMMIT", inserts.join("; "))).await
    }

    pub async fn start(&self) -> Result<Workers> {
        let workers = Workers::start(&self.feed)?;
        workers.wait_until_ready().await?;
        Ok(workers)
    }

    pub fn start_one(&self, index: usize) -> Result<Worker> {
        Worker::start_as(index, &self.feed.manifest())
    }

    /// Starts a worker with an order such as `slot-seeded kill`, and returns it once it has obeyed.
    pub async fn trip(&self, index: usize, order: &str) -> Result<Worker> {
        let dir = scratch_dir("tripwire")?;
        let file = dir.path().join("order");
        fs::write(&file, order)?;
        let worker = Worker::start_armed(&self.feed.manifest(), &["--worker", &index.to_string()], &file)?;
        let has_obeyed = async || {
            ensure!(!file.exists() && (worker.exit_status()?.is_some() || worker.is_frozen()?), "{}", worker.logs());
            Ok(())
        };
        eventually(order, PATIENCE, has_obeyed).await?;
        Ok(worker)
    }

    /// Ends worker 1 a row before the others, and writes one more.
    pub async fn stop_apart(&mut self, workers: &Workers, signal: Signal) -> Result<()> {
        if let Some(second) = workers.get(1) {
            second.stop(signal).await?;
        }
        self.write().await?;
        self.wait_for_row("a", self.rows).await?;
        workers.stop(signal).await?;
        self.write().await
    }

    pub async fn sent(&self) -> Result<Vec<Sent>> {
        sent_by(self.kafka, &self.feed).await
    }

    pub async fn wait_for_row(&self, table: &str, id: u64) -> Result<()> {
        eventually(&format!("row {id} of {table}"), PATIENCE, async || {
            let ids = ids(&self.sent().await?);
            ensure!(ids.get(table).is_some_and(|ids| ids.contains(&id)), "{ids:?}");
            Ok(())
        })
        .await
    }

    /// Writes one more row, and returns the topic once a watermark has passed that in every table. So all workers have
    /// stored it, and nothing earlier is still to come. No watermark may have come before a change that it covers.
    pub async fn settle(&mut self) -> Result<Vec<Sent>> {
        self.write().await?;
        let sent = eventually("a watermark behind the last rows", PATIENCE, async || {
            let sent = self.sent().await?;
            let last = Vec::from_iter(sent.iter().filter_map(|sent| match sent {
                Sent::Row { id, commit_ts, .. } if *id == self.rows => Some(*commit_ts),
                _ => None,
            }));
            ensure!(last.len() >= TABLES.len() && last.iter().all(|at| *at <= watermark(&sent)), "{:?}", ids(&sent));
            Ok(sent)
        })
        .await?;
        let (mut seen, mut highest) = (HashSet::new(), 0);
        for message in &sent {
            match message {
                Sent::Watermark(watermark) => highest = highest.max(*watermark),
                Sent::Row { commit_ts, .. } | Sent::Ddl { commit_ts, .. } => {
                    let is_new = seen.insert(format!("{message:?}"));
                    ensure!(!is_new || *commit_ts > highest, "{message:?} follows the watermark {highest}");
                }
            }
        }
        Ok(sent)
    }

    /// Settles, and checks that each table's rows have come in order, and if `is_exact` only once.
    pub async fn check(&mut self, is_exact: bool) -> Result<()> {
        let mut found = ids(&self.settle().await?);
        for ids in found.values_mut().filter(|_| !is_exact) {
            let mut seen = HashSet::new();
            ids.retain(|id| seen.insert(*id));
        }
        let expected = BTreeMap::from(TABLES.map(|table| (table.to_owned(), Vec::from_iter(1..=self.rows))));
        ensure!(found == expected, "{found:?}, where each table has {} rows", self.rows);
        Ok(())
    }
}

/// By a feed of canal-json with TiDB's extension.
pub async fn sent_by(kafka: &Kafka, feed: &Feed) -> Result<Vec<Sent>> {
    let read = |value: Value| {
        let (stamps, text) = (&value["_tidb"], |text: &Value| text.as_str().map(str::to_owned));
        Some(match stamps["commitTs"].as_u64() {
            None => Sent::Watermark(stamps["watermarkTs"].as_u64()?),
            Some(commit_ts) if value["isDdl"] == true => Sent::Ddl { sql: text(&value["sql"])?, commit_ts },
            Some(commit_ts) => {
                Sent::Row { table: text(&value["table"])?, id: text(&value["data"][0]["id"])?.parse().ok()?, commit_ts }
            }
        })
    };
    let records = kafka.records(&feed.topic).await?;
    records.iter().map(|record| read(record.value_json()?).with_context(|| format!("{record:?}"))).collect()
}

/// By table, in the topic's order.
pub fn ids(sent: &[Sent]) -> BTreeMap<String, Vec<u64>> {
    let mut ids = BTreeMap::<_, Vec<_>>::new();
    for sent in sent {
        if let Sent::Row { table, id, .. } = sent {
            ids.entry(table.clone()).or_default().push(*id);
        }
    }
    ids
}

/// The highest.
pub fn watermark(sent: &[Sent]) -> u64 {
    sent.iter().map(|sent| if let Sent::Watermark(at) = sent { *at } else { 0 }).max().unwrap_or(0)
}

/// Waits for a report that has the reason, and a message with those words.
pub async fn wait_for_words(worker: &Worker, reason: &str, words: &str) -> Result<Value> {
    let says = async || {
        let report = worker.report().await?;
        ensure!(report["reason"] == reason && report["message"].to_string().contains(words), "{report}");
        Ok(report)
    };
    worker.wait_until(words, says).await
}
