//! How rows reach a MySQL target: their values, their order, repeats, and those that it refuses.

mod order;
mod refusals;
mod values;

use anyhow::{Context, Result};
use changefeed_e2e::Signal;
use serde_json::{Value, json};

use super::rig::Rig;

impl Rig<'_> {
    /// Skips the change that the report names.
    async fn skip_blocking_row(&mut self, report: &Value) -> Result<()> {
        let id = report["blockedBy"]["id"].as_str().with_context(|| report.to_string())?;
        self.request(json!({"skip": {"change": id}})).await
    }

    /// Has `changes` applied, and then puts the checkpoint from before them back, as a crash would have left it.
    async fn apply_without_checkpoint(&mut self, changes: &str) -> Result<()> {
        let resource = self.feed.resource();
        let name = resource["metadata"]["name"].as_str().context("no name")?;
        let own = format!("feed LIKE '%/{name}'");
        self.settle().await?;
        let saved = self.target_rows(&format!("SELECT HEX(record) FROM changefeed_meta.feeds WHERE {own}")).await?;
        self.exec(changes).await?;
        self.settle().await?;
        self.take_worker().stop(Signal::TERM).await?;
        let record = saved.first().context("no checkpoint")?;
        self.exec_on_target(&format!("UPDATE changefeed_meta.feeds SET record = X'{record}' WHERE {own}")).await
    }
}
