//! Source tables, of one feed or several, that share a target.

mod acceptance;
mod feeds;
mod shards;

use anyhow::{Context, Result};
use changefeed_e2e::{PATIENCE, eventually};
use serde_json::{Value, json};

use super::rig::Rig;

impl Rig<'_> {
    /// Routes the tables `s*`, also those of a second database whose name ends in `_eu`, to `all` in `database`.
    fn merge_into(&mut self, database: &str) -> &mut Self {
        let tables = json!(["", "_eu"].map(|suffix| format!("{}{suffix}.s*", self.database)));
        self.set("filter.rules", tables.clone());
        self.set("sink.dispatchers", json!([{"matcher": tables, "target-schema": database, "target-table": "all"}]))
    }

    async fn merged(&self, columns: &str) -> Result<Vec<String>> {
        self.settle().await?;
        self.target_rows(&format!("SELECT {columns} FROM `all` ORDER BY id")).await
    }

    /// Such as `id int NO`.
    async fn merged_columns(&self) -> Result<Vec<String>> {
        self.settle().await?;
        self.target_rows(
            "SELECT COLUMN_NAME, DATA_TYPE, IS_NULLABLE FROM information_schema.COLUMNS \
             WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 'all' ORDER BY ORDINAL_POSITION",
        )
        .await
    }

    async fn skip_blocker(&mut self, report: &Value) -> Result<()> {
        let id = report["blockedBy"]["id"].as_str().with_context(|| report.to_string())?;
        self.request(json!({"skip": {"change": id}})).await
    }

    /// Kills the worker at that step of applying `sql`, and starts another.
    async fn crash_at(&mut self, step: &str, sql: &str) -> Result<()> {
        self.settle().await?;
        self.worker().arm(&format!("{step} kill"))?;
        self.exec(sql).await?;
        self.dies().await?;
        self.run().await
    }

    async fn dies(&self) -> Result<()> {
        let has_died = async || self.worker().exit_status()?.map(drop).context("it still runs");
        eventually("the worker to die", PATIENCE, has_died).await
    }
}
