//! What a database and a store do of their own for several workers.

mod acceptance;
mod database;
mod store;

use anyhow::{Result, ensure};
use changefeed_e2e::{Feed, Finished, Worker};
use serde_json::json;

/// The feed with one worker for each list of that database's tables.
fn dealt(feed: &Feed, database: &str, tables: &[&[&str]]) -> Feed {
    let pin = |(worker, tables): (usize, &&[&str])| json!({"matcher": Vec::from_iter(tables.iter().map(|table| format!("{database}.{table}"))), "worker": worker});
    feed.clone().set("workers", tables.len()).set("worker-pins", Vec::from_iter(tables.iter().enumerate().map(pin)))
}

async fn clean_up(feed: &Feed) -> Result<()> {
    let Finished { status, stderr, .. } = Worker::command("cleanup", &feed.manifest(), &[]).await?;
    ensure!(status.success(), "cleanup ended with {status}: {stderr}");
    Ok(())
}
