//! A MySQL server that a workload of one table is applied to, again and again.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Mysql, Run};

use super::{DATABASE, Durability, Source, server_options};

/// Of sysbench's shape.
pub const TABLE: &str = "bench.sbtest1";
const ROWS_PER_INSERT: usize = 2000;

/// The statements that make the table as it was before a workload. The default makes nothing.
#[derive(Default)]
pub struct Seed(String);

impl Seed {
    /// Take it before the workload is written.
    pub async fn of(source: &Source) -> Result<Self> {
        let shown = source.mysql.query(&format!("SHOW CREATE TABLE {TABLE}")).await?;
        let create = shown.first().and_then(|row| row.get(1)?.clone()).context("there is no table")?;
        let tuples = format!("SELECT CONCAT('(', CONCAT_WS(',', id, k, QUOTE(c), QUOTE(pad)), ')') FROM {TABLE}");
        let tuples: Vec<_> = source.mysql.query(&tuples).await?.into_iter().flatten().flatten().collect();
        let inserts =
            tuples.chunks(ROWS_PER_INSERT).map(|rows| format!("INSERT INTO {TABLE} VALUES {};", rows.join(",")));
        Ok(Self(format!("CREATE DATABASE {DATABASE}; USE {DATABASE}; {create}; {}", inserts.collect::<String>())))
    }
}

/// The table's count of rows and their checksum, as a server computes them.
#[derive(Debug, PartialEq, Eq)]
pub struct Contents(Vec<Vec<Option<String>>>);

impl Contents {
    /// One full scan, on one connection.
    pub async fn of(mysql: &Mysql) -> Result<Self> {
        let digest = "CAST(CONV(LEFT(MD5(CONCAT_WS(',', id, k, c, pad)), 15), 16, 10) AS UNSIGNED)";
        mysql.query(&format!("SELECT COUNT(*), SUM({digest}) FROM {TABLE}")).await.map(Self)
    }
}

pub struct Target {
    pub mysql: Mysql,
    seed: Seed,
}

impl Target {
    pub async fn start(durability: Durability, seed: Seed) -> Result<Self> {
        let mysql = Mysql::start_target_with(server_options(durability)).await?;
        // A replica also gets the commit that ends a workload.
        mysql.exec("CREATE DATABASE aid; CREATE TABLE aid.numbers (n INT PRIMARY KEY)").await?;
        Ok(Self { mysql, seed })
    }

    /// Leaves the seed, and no trace of an earlier feed or replica.
    pub async fn reset(&self) -> Result<()> {
        let sql = format!(
            "STOP REPLICA; RESET REPLICA ALL; DELETE FROM aid.numbers; DROP DATABASE IF EXISTS changefeed_meta; \
             DROP DATABASE IF EXISTS {DATABASE}; SET sql_log_bin = 0; {} RESET BINARY LOGS AND GTIDS",
            self.seed.0
        );
        self.mysql.exec(&sql).await?;
        // Or the next run would wait for the disk to take all this.
        Command::new("sync").run().await.map(drop)
    }

    pub async fn must_hold(&self, expected: &Contents) -> Result<()> {
        let found = Contents::of(&self.mysql).await?;
        ensure!(found == *expected, "the target has {found:?}, and the source {expected:?}");
        Ok(())
    }
}
