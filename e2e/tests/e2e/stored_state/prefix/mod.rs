//! The same for a checkpoint that lies in a bucket or a folder.

mod client;
mod fixtures;
mod lost;
mod refused;
mod shared;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::storage::{Prefix, StoreKind};
use changefeed_e2e::{Feed, Mysql, Worker};
use serde_json::{Value, json};

use super::{ready, shared_mysql};

const HEAD: &str = ".changefeed/checkpoint";
const PROBE: &str = ".changefeed/probe";
const TABLES: &str = ".changefeed/tables/";

type Contents = BTreeMap<String, Vec<u8>>;

/// A database with the table `orders`, and a feed of it that has not started.
struct Case {
    mysql: &'static Mysql,
    prefix: Prefix,
    database: String,
    feed: Feed,
}

impl Case {
    async fn new(kind: StoreKind) -> Result<Self> {
        let (mysql, prefix) = tokio::try_join!(shared_mysql(), Prefix::shared(kind, "stored"))?;
        let feed = Feed::to_storage("stored", mysql, &prefix, "csv");
        let database = feed.name.replace('-', "_");
        mysql.exec(&format!("CREATE DATABASE {database}; CREATE TABLE {database}.orders (id INT PRIMARY KEY)")).await?;
        Ok(Self { mysql, prefix, feed: feed.set("filter.rules", json!([format!("{database}.*")])), database })
    }

    /// A worker that has delivered row 1.
    async fn running(&self, manifest: &str) -> Result<Worker> {
        let worker = ready(manifest).await?;
        self.insert(1).await?;
        self.wait_for_exactly(&worker, &[1]).await?;
        Ok(worker)
    }

    async fn insert(&self, id: i64) -> Result<()> {
        self.mysql.exec(&format!("INSERT INTO {}.orders VALUES ({id})", self.database)).await
    }

    async fn wait_for_exactly(&self, worker: &Worker, expected: &[i64]) -> Result<()> {
        wait_for_exactly(worker, &self.prefix, &self.feed, (&self.database, "orders"), expected).await
    }
}

async fn wait_for_exactly(
    worker: &Worker,
    prefix: &Prefix,
    feed: &Feed,
    (schema, table): (&str, &str),
    expected: &[i64],
) -> Result<()> {
    let are_there = async || {
        let rows = prefix.rows(feed, schema, table).await?;
        let ids = Vec::from_iter(rows.iter().filter_map(|row| row.text("id")?.parse::<i64>().ok()));
        ensure!(ids == expected, "{} has {ids:?}: {}", prefix.kind(), worker.report().await?);
        Ok(())
    };
    worker.wait_until(&format!("the rows {expected:?}"), are_there).await
}

/// The first line and the record.
fn head_of(bytes: &[u8]) -> Result<(Value, Value)> {
    let (first, record) = str::from_utf8(bytes)?.split_once('\n').context("one line")?;
    Ok((serde_json::from_str(first)?, serde_json::from_str(record)?))
}

async fn head(prefix: &Prefix) -> Result<(Value, Value)> {
    head_of(&prefix.get(HEAD).await?.context("no checkpoint")?)
}

/// A new prefix that holds them.
async fn restored(kind: StoreKind, contents: &Contents) -> Result<Prefix> {
    let prefix = Prefix::shared(kind, "restored").await?;
    for (path, content) in contents {
        prefix.put(path, content.clone()).await?;
    }
    Ok(prefix)
}

fn moved(feed: &Feed, prefix: &Prefix) -> Feed {
    feed.clone().set("sink.uri", prefix.uri()).uri_parameter("flush-interval", "200ms")
}

fn with_reset(feed: &Feed, id: &str) -> String {
    feed.clone().set("requests", json!([{"token": "over", "reset": {"checkpoint": id}}])).manifest()
}
