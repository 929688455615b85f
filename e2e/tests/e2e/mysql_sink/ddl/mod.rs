//! The target's tables: how they are prepared, and how they follow DDL.

mod acceptance;
pub mod crashes;
mod preparation;
mod refusals;
mod statements;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::contents::compare_rows;
use super::rig::Rig;

impl Rig<'_> {
    /// Captures the database but for the tables that match `pattern`.
    fn excluding(&mut self, pattern: &str) -> &mut Self {
        let rules = json!([format!("{}.*", self.database), format!("!{}.{pattern}", self.database)]);
        self.set("filter.rules", rules)
    }

    async fn assert_same_rows(&self, table: &str) -> Result<usize> {
        let name = format!("{}.{table}", self.database);
        compare_rows((self.source, &name), (self.target, &name)).await
    }

    async fn tables_on_target(&self) -> Result<String> {
        Ok(self.target_rows("SHOW TABLES").await?.join(" "))
    }

    async fn warns_of(&self, words: &str) -> Result<()> {
        let warns = async || {
            let report = self.worker().report().await?;
            ensure!(report["warnings"].to_string().contains(words), "{report}");
            Ok(())
        };
        self.worker().wait_until(words, warns).await
    }

    async fn skip_statement(&mut self, reason: &str, words: &[&str]) -> Result<()> {
        let report = self.stops_with(reason, words).await?;
        let id = report["blockedBy"]["id"].as_str().with_context(|| report.to_string())?;
        self.request(json!({"skip": {"change": id}})).await
    }
}
