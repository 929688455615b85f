//! A table of numbered rows, and which of them have reached a topic.

use std::cell::Cell;
use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mysql_async::prelude::Queryable;
use tokio::time::MissedTickBehavior;

use crate::kafka::Kafka;
use crate::mysql::Mysql;
use crate::wait::{PATIENCE, eventually};

/// The table `<database>.orders`, whose feed writes the Debezium protocol to `topic`.
pub struct Orders<'a> {
    mysql: &'a Mysql,
    kafka: &'a Kafka,
    table: String,
    topic: String,
}

impl<'a> Orders<'a> {
    /// Creates the database and the table, with the columns `id` and `note`.
    pub async fn create(mysql: &'a Mysql, database: &str, kafka: &'a Kafka, topic: &str) -> Result<Self> {
        let columns = "id INT PRIMARY KEY, note MEDIUMTEXT";
        mysql.exec(&format!("CREATE DATABASE {database}; CREATE TABLE {database}.orders ({columns})")).await?;
        Ok(Self::existing(mysql, database, kafka, topic))
    }

    /// The table that [`Orders::create`] made.
    pub fn existing(mysql: &'a Mysql, database: &str, kafka: &'a Kafka, topic: &str) -> Self {
        Self { mysql, kafka, table: format!("{database}.orders"), topic: topic.to_owned() }
    }

    /// `<database>.orders`
    pub fn table(&self) -> &str {
        &self.table
    }

    /// Commits one small row.
    pub async fn insert(&self, id: i64) -> Result<()> {
        self.insert_sized(&[(id, 1)]).await
    }

    /// Commits rows together, each given as its id and the bytes in its note.
    pub async fn insert_sized(&self, rows: &[(i64, usize)]) -> Result<()> {
        self.mysql.exec(&self.insert_statement(rows)).await
    }

    /// The ids of the inserts in the topic, in order and with any repeats.
    pub async fn delivered(&self) -> Result<Vec<i64>> {
        let mut ids = Vec::new();
        for record in self.kafka.records(&self.topic).await? {
            let change = &record.value_json()?["payload"];
            if change["op"] == "c" {
                ids.push(change["after"]["id"].as_i64().with_context(|| format!("no id in {record:?}"))?);
            }
        }
        Ok(ids)
    }

    /// Waits until the topic holds these inserts and no others, once each and in this order.
    pub async fn wait_for_exactly(&self, ids: &[i64]) -> Result<()> {
        eventually(&format!("the rows {ids:?}"), PATIENCE, async || {
            let delivered = self.delivered().await?;
            ensure!(delivered == ids, "{delivered:?}");
            Ok(())
        })
        .await
    }

    /// Waits until the topic holds a row that is committed after this call. For use under load.
    pub async fn wait_for_flow(&self) -> Result<()> {
        let newest = self.newest().await?;
        eventually(&format!("a row after {newest}"), PATIENCE, async || {
            let last = self.delivered().await?.into_iter().max();
            ensure!(last > Some(newest), "the last is {last:?}");
            Ok(())
        })
        .await
    }

    /// Commits about 250 rows a second, numbered on from the table's last, while `work` runs.
    /// Then checks that the rows arrive, all and in order, with only repeats besides.
    pub async fn lose_nothing_during(&self, work: impl Future<Output = Result<()>>) -> Result<Tally> {
        let (first, finished) = (self.newest().await? + 1, Cell::new(false));
        let work = async {
            work.await?;
            finished.set(true);
            Ok(())
        };
        let (end, ()) = tokio::try_join!(self.write_until(first, &finished), work)?;

        let delivered = eventually("the last row", PATIENCE, async || {
            let mut delivered = self.delivered().await?;
            delivered.retain(|id| *id >= first);
            ensure!(delivered.contains(&(end - 1)), "{:?}, not {}", delivered.last(), end - 1);
            Ok(delivered)
        })
        .await?;
        let mut seen = HashSet::new();
        for (id, expected) in delivered.iter().filter(|id| seen.insert(**id)).zip(first..) {
            ensure!(*id == expected, "row {id} came where {expected} was due");
        }
        Ok(Tally { rows: seen.len(), repeats: delivered.len() - seen.len() })
    }

    /// Returns the first id that it did not write.
    async fn write_until(&self, mut next: i64, finished: &Cell<bool>) -> Result<i64> {
        const BATCH: i64 = 5;
        let mut session = self.mysql.connect().await?;
        let mut pace = tokio::time::interval(Duration::from_millis(20));
        pace.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            let rows: Vec<_> = (next..next + BATCH).map(|id| (id, 100)).collect();
            session.query_drop(self.insert_statement(&rows)).await?;
            next += BATCH;
            if finished.get() {
                return Ok(next);
            }
            pace.tick().await;
        }
    }

    async fn newest(&self) -> Result<i64> {
        let rows = self.mysql.query(&format!("SELECT MAX(id) FROM {}", self.table)).await?;
        Ok(rows[0][0].as_deref().unwrap_or("0").parse()?)
    }

    fn insert_statement(&self, rows: &[(i64, usize)]) -> String {
        let values: Vec<_> = rows.iter().map(|(id, bytes)| format!("({id}, REPEAT('x', {bytes}))")).collect();
        format!("INSERT INTO {} (id, note) VALUES {}", self.table, values.join(", "))
    }
}

/// What [`Orders::lose_nothing_during`] found in the topic.
#[derive(Debug)]
pub struct Tally {
    pub rows: usize,
    pub repeats: usize,
}
