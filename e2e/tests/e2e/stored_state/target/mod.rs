//! The checkpoint in the tables of a MySQL target.

mod fixtures;
mod lost;
mod refused;
mod stale;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Mysql, Worker};
use serde_json::Value;

use crate::mysql_sink::rig::{Rig, shared_servers};

const TABLE: &str = "CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL DEFAULT 0); INSERT INTO t (id) VALUES (1)";

/// A feed of the table `t`, which has row 1, with a checkpoint database of its own.
struct Case<'a> {
    rig: Rig<'a>,
    meta: String,
}

impl Case<'static> {
    async fn new(delivery: &str) -> Result<Self> {
        let (source, target) = shared_servers().await?;
        Self::on(source, target, delivery).await
    }
}

impl<'a> Case<'a> {
    async fn on(source: &'a Mysql, target: &'a Mysql, delivery: &str) -> Result<Self> {
        let mut rig = Rig::on(source, target, TABLE).await?;
        let meta = format!("meta_{}", rig.database);
        rig.set("sink.delivery", delivery).set("sink.checkpoint-database", &*meta);
        Ok(Self { rig, meta })
    }

    async fn in_meta(&self, sql: &str) -> Result<Vec<Vec<Option<String>>>> {
        self.rig.target.query(&format!("SET NAMES utf8mb4; USE {}; {sql}", self.meta)).await
    }

    async fn record(&self) -> Result<Value> {
        let text = self.in_meta("SELECT record FROM feeds").await?.pop().and_then(|mut row| row.pop()?);
        Ok(serde_json::from_str(&text.context("no record")?)?)
    }

    /// It changes with any row of the checkpoint's tables.
    async fn fingerprint(&self) -> Result<Vec<Vec<Option<String>>>> {
        self.in_meta("CHECKSUM TABLE feeds, lanes, definitions").await
    }

    async fn has_meta(&self) -> Result<bool> {
        Ok(!self.rig.target.query(&format!("SHOW DATABASES LIKE '{}'", self.meta)).await?.is_empty())
    }

    /// Each row is such as `1 0`.
    async fn wait_for_rows(&self, worker: &Worker, expected: &[&str]) -> Result<()> {
        let has_them = async || {
            let rows = self.rig.target_rows("SELECT id, n FROM t ORDER BY id").await?;
            ensure!(rows == expected, "{rows:?}");
            Ok(())
        };
        worker.wait_until("the target's rows", has_them).await
    }
}
