//! How rows reach a MySQL target: their values, their order, repeats, and those that it refuses.

mod order;
mod refusals;
mod values;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::rig::Rig;

impl Rig<'_> {
    /// Skips the change that the report names.
    async fn skip_blocking_row(&mut self, report: &Value) -> Result<()> {
        let id = report["blockedBy"]["id"].as_str().with_context(|| report.to_string())?;
        self.request(json!({"skip": {"change": id}})).await
    }

    /// The condition for this feed's rows in the checkpoint database.
    fn own_rows(&self) -> Result<String> {
        let resource = self.feed.resource();
        Ok(format!("feed LIKE '%/{}'", resource["metadata"]["name"].as_str().context("no name")?))
    }

    /// Has `changes` applied, and then puts the checkpoint from before them back, as a crash would have left it.
    async fn apply_without_checkpoint(&mut self, changes: &str) -> Result<()> {
        let own = self.own_rows()?;
        self.settle().await?;
        // The definitions are those of the whole source, which other tests change. One statement sees them as a whole.
        let restoring = format!(
            r#"SELECT CONCAT("UPDATE changefeed_meta.feeds SET record = X'", HEX(record), "' WHERE {own}")
               FROM changefeed_meta.feeds WHERE {own} UNION ALL
               SELECT CONCAT("REPLACE INTO changefeed_meta.definitions VALUES (X'", HEX(feed), "', X'", HEX(id), "', X'",
                   HEX(content), "')")
               FROM changefeed_meta.definitions WHERE {own}"#
        );
        let restoring = self.target_rows(&restoring).await?;
        self.exec(changes).await?;
        self.settle().await?;
        self.stop().await?;
        self.exec_on_target(&restoring.join("; ")).await
    }
}
