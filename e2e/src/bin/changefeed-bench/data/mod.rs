//! A MySQL server with a workload in its binlog, and what must come out of it.

mod shape;
mod sysbench;
mod target;

use std::process::Command;

use anyhow::{Context, Result};
use changefeed_e2e::{Mysql, MysqlOptions, Run};
use mysql_async::Conn;
use mysql_async::prelude::Queryable;
use shape::Columns;
pub use shape::Shape;
pub use target::{Contents, Seed, TABLE, Target};

use crate::measure::Tally;

pub const DATABASE: &str = "bench";
/// The same for every contender, since messages hold it.
pub const TOPIC_PREFIX: &str = "shop";

/// The first restores a default that the tests go without. The others keep a workload in memory. The binlog's settings
/// are the defaults.
const SERVER_FLAGS: &[&str] =
    &["--performance-schema=ON", "--innodb-buffer-pool-size=1G", "--innodb-redo-log-capacity=1G"];
const QUICK_FLAGS: &[&str] = &[
    "--sync-binlog=0",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-flush-method=nosync",
    "--innodb-doublewrite=OFF",
    "--innodb-log-writer-threads=OFF",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// MySQL's defaults: each commit syncs the redo log and the binlog.
    Full,
    None,
}

fn server_options(durability: Durability) -> MysqlOptions {
    let quick = QUICK_FLAGS.iter().filter(|_| durability == Durability::None);
    SERVER_FLAGS.iter().chain(quick).fold(MysqlOptions::default(), |options, flag| options.flag(flag))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dataset {
    pub shape: Shape,
    /// Changed rows, a whole number of transactions.
    pub rows: u64,
}

impl Dataset {
    pub fn scaled(shape: Shape, rows: u64, scale: f64) -> Self {
        let each = shape.rows_per_transaction();
        Self { shape, rows: ((rows as f64 * scale) as u64).div_ceil(each).max(1) * each }
    }
}

pub struct Source {
    pub mysql: Mysql,
    pub dataset: Dataset,
    /// The binlog file that begins with the workload, after the tables were created.
    pub first_file: String,
    pub expected: Tally,
    columns: Columns,
}

impl Source {
    /// A server with the tables, and no rows.
    pub async fn empty(shape: Shape) -> Result<Self> {
        let mysql = Mysql::start_with(server_options(Durability::None)).await?;
        mysql.exec(&format!("CREATE DATABASE {DATABASE}; {}", shape::NUMBERS)).await?;
        let columns = shape.columns();
        if shape == Shape::Oltp {
            sysbench::prepare(&mysql).await?;
        } else {
            mysql.exec(&shape.tables().iter().map(|table| columns.create(table)).collect::<Vec<_>>().join(";")).await?;
        }
        let status = mysql.query("FLUSH BINARY LOGS; SHOW BINARY LOG STATUS").await?;
        let first_file = status.first().and_then(|row| row.first()?.clone()).context("there is no binlog")?;
        Ok(Self { mysql, dataset: Dataset { shape, rows: 0 }, first_file, expected: Tally::default(), columns })
    }

    pub async fn written(dataset: Dataset) -> Result<Self> {
        Self::empty(dataset.shape).await?.write(dataset).await
    }

    /// For a source that is [empty](Source::empty), and has the dataset's shape.
    pub async fn write(self, dataset: Dataset) -> Result<Self> {
        let Dataset { shape, rows } = dataset;
        eprintln!("  writing {rows} rows");
        let mut source = Self { dataset, ..self };
        let (before, transactions) = (source.digest().await?, rows / shape.rows_per_transaction());
        let tombstones = if shape == Shape::Oltp {
            sysbench::run(&source.mysql, transactions).await?;
            transactions
        } else {
            let (mut session, each) = (source.session().await?, shape.rows_per_transaction());
            for (number, table) in (0..transactions).zip(shape.tables().iter().cycle()) {
                session.query_drop(source.columns.insert(table, number * each, each)).await?;
            }
            session.disconnect().await?;
            0
        };
        source.expected = Tally { rows, tombstones, digest: source.digest().await?.wrapping_sub(before) };
        // Or the kernel would write it all out during the first run.
        Command::new("sync").run().await?;
        Ok(source)
    }

    /// A session for [`Source::insert`].
    pub async fn session(&self) -> Result<Conn> {
        let mut session = self.mysql.connect().await?;
        if self.dataset.shape == Shape::Large {
            session.query_drop(shape::set_text()).await?;
        }
        Ok(session)
    }

    /// The statement that adds `count` rows to the first table, numbered from `first`.
    pub fn insert(&self, first: u64, count: u64) -> String {
        self.columns.insert(&self.dataset.shape.tables()[0], first, count)
    }

    pub fn topics(&self) -> Vec<String> {
        self.dataset.shape.tables().iter().map(|table| format!("{TOPIC_PREFIX}.{DATABASE}.{table}")).collect()
    }

    /// [`Tally::digest`] of the rows that the tables hold now, as the server computes it.
    pub async fn digest(&self) -> Result<u64> {
        self.sum_over_tables(Columns::digest).await
    }

    /// The same, for formats that give values as SELECT does.
    pub async fn text_digest(&self) -> Result<u64> {
        self.sum_over_tables(Columns::text_digest).await
    }

    /// Commits a row that no feed captures, later than now. A feed that ends now then need not wait for the clock.
    pub async fn commit_elsewhere(&self) -> Result<()> {
        self.mysql.exec("DO SLEEP(1); INSERT INTO aid.numbers VALUES (1000)").await
    }

    async fn sum_over_tables(&self, query: fn(&Columns, &str) -> String) -> Result<u64> {
        let queries: Vec<_> = self.dataset.shape.tables().iter().map(|table| query(&self.columns, table)).collect();
        let sums = self.mysql.query(&queries.join(";")).await?;
        sums.iter().flatten().flatten().map(|sum| Ok(sum.parse::<u64>()?)).sum()
    }
}
