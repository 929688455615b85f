//! The tasks that run beside a feed: DDL, writers and restarts.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Flavor, Mysql, PATIENCE, Signal, Worker};
use mysql_async::Conn;
use mysql_async::prelude::Queryable;
use serde_json::Value;
use tokio::sync::watch;

use super::churn::{Churn, Evidence, Mark};
use super::oracle::Form;
use super::tables::{self, Table};
use super::values::Types;
use crate::binlog::random::{Random, seed};

pub struct Scale {
    /// Half are there before the feed starts.
    pub rows: usize,
    pub statements: usize,
    pub restarts: usize,
    pub chunk_rows: usize,
    pub copied_per_second: usize,
}

/// A database that the feed writes to.
#[derive(Clone, Copy)]
pub struct Mirror {
    /// It takes no table without a key.
    pub needs_keys: bool,
    pub flavor: Flavor,
}

pub struct Workload<'a> {
    mirror: Option<Mirror>,
    server: &'a Mysql,
    scale: &'a Scale,
    types: &'a Types,
    tables: RefCell<Vec<Table<'a>>>,
    /// Counts of DDL statements, which set the pace of the writers.
    allowed: watch::Sender<usize>,
    done: watch::Sender<usize>,
    written: Cell<usize>,
}

impl<'a> Workload<'a> {
    pub fn new(server: &'a Mysql, scale: &'a Scale, types: &'a Types, random: &mut Random) -> Self {
        Self::deal(server, scale, types, None, random)
    }

    pub fn mirrored(
        server: &'a Mysql,
        scale: &'a Scale,
        types: &'a Types,
        mirror: Mirror,
        random: &mut Random,
    ) -> Self {
        Self::deal(server, scale, types, Some(mirror), random)
    }

    fn deal(
        server: &'a Mysql,
        scale: &'a Scale,
        types: &'a Types,
        mirror: Option<Mirror>,
        random: &mut Random,
    ) -> Self {
        let tables = RefCell::new(tables::deal(types, mirror, random));
        let (allowed, done, written) = Default::default();
        Self { mirror, server, scale, types, tables, allowed, done, written }
    }

    pub async fn fill(&self, random: &mut Random) -> Result<()> {
        let mut session = writing_session(self.server).await?;
        session.query_drop(format!("CREATE DATABASE {} CHARSET utf8mb4", tables::DATABASE)).await?;
        let creations: Vec<_> = self.tables.borrow().iter().map(Table::create).collect();
        for sql in &creations {
            session.query_drop(sql).await.with_context(|| format!("{sql:.900}"))?;
        }
        let mut rows = 0;
        for turn in 0.. {
            let is_first = turn < creations.len();
            if !is_first && rows >= self.scale.rows / 2 {
                break;
            }
            let sql = self.tables.borrow()[turn % creations.len()].insert("INSERT IGNORE", 100, is_first, random);
            session.query_drop(&sql).await.with_context(|| format!("{sql:.900}"))?;
            rows += session.affected_rows() as usize;
        }
        Ok(())
    }

    pub async fn change_definitions(&self, form: Form, random: Random) -> Result<Vec<Mark>> {
        self.churn(Churn::start(self.server, Evidence::Marks(form), seed()).await?, random).await
    }

    pub async fn change_mirrored_definitions(&self, mut random: Random) -> Result<()> {
        let evidence = Evidence::Shelf(self.mirror.context("the workload has no mirror")?);
        self.churn(Churn::start(self.server, evidence, random.bits()).await?, random).await.map(drop)
    }

    async fn churn(&self, mut churn: Churn, mut random: Random) -> Result<Vec<Mark>> {
        let mut session = writing_session(self.server).await?;
        for serial in 1..=self.scale.statements {
            self.allowed.subscribe().wait_for(|allowed| *allowed >= serial).await?;
            // Each of these may rebuild a large table, so they grow rare once the copy is likely to be over.
            if random.one_in(3 + serial as u64 / 20) {
                let at = random.bits() as usize % self.tables.borrow().len();
                let statements = self.tables.borrow_mut()[at].alter(serial, self.types, &mut random);
                for sql in statements {
                    // The test runner shows this history after a failure.
                    println!("{sql:.200};");
                    session.query_drop(&sql).await.with_context(|| format!("{sql:.200}"))?;
                }
            } else {
                println!("{};", churn.step(self.types, &mut random).await?);
            }
            if serial % 25 == 0 && self.server.flavor() != Flavor::Mysql57 {
                let metadata = if serial % 50 == 0 { "DEFAULT" } else { "FULL" };
                session.query_drop(format!("SET GLOBAL binlog_row_metadata = {metadata}")).await?;
            }
            self.done.send_replace(serial);
        }
        Ok(churn.marks)
    }

    /// The server refuses some statements, for a deadlock or because DDL came first.
    pub async fn write(&self, mut random: Random) -> Result<()> {
        let (mut session, mut progress) = (writing_session(self.server).await?, self.done.subscribe());
        let Scale { rows, statements, .. } = *self.scale;
        let mut refusals = 0;
        while self.written.get() < rows / 2 {
            let due = self.written.get() * statements / (rows / 2);
            progress.wait_for(|done| *done >= due).await?;
            session.query_drop("BEGIN").await?;
            let mut changed = 0;
            for _ in 0..random.within(1..=3) {
                let size = *random.pick(&[1, 1, 3, 20]);
                let sql = random.pick(&self.tables.borrow()).write(size, &mut random);
                let Some(count) = attempt(&mut session, &sql).await? else {
                    refusals += 1;
                    ensure!(refusals < 100 + rows / 50, "the server refuses too much, such as {sql:.300}");
                    changed = 0;
                    break;
                };
                // REPLACE counts a row twice.
                changed += if sql.starts_with("REPLACE") { count.min(size) / 2 } else { count };
            }
            let commits = changed > 0 && !random.one_in(10);
            session.query_drop(if commits { "COMMIT" } else { "ROLLBACK" }).await?;
            self.written.set(self.written.get() + if commits { changed } else { 0 });
        }
        Ok(())
    }

    /// Ends workers with the `signals` in turn. Returns the last worker, and the time of each kill.
    pub async fn restart(
        &self,
        mut worker: Worker,
        feed: &Feed,
        signals: &[Signal],
        mut random: Random,
    ) -> Result<(Worker, Vec<i64>)> {
        let mut kills = Vec::new();
        let stretch = self.scale.statements / self.scale.restarts;
        for number in 0..self.scale.restarts {
            let due = number * stretch + random.within(1..=stretch as u64) as usize;
            let report = self.keep_pace(&worker, due).await?;
            let signal = signals[number % signals.len()];
            println!("-- {signal:?} at {}", report["copy"]);
            let status = worker.stop(signal).await?;
            if signal == Signal::KILL {
                kills.push(now_millis());
            } else {
                ensure!(status.success(), "the worker ended with {status}");
            }
            worker = Worker::start(&feed.manifest())?;
        }
        self.keep_pace(&worker, self.scale.statements).await?;
        Ok((worker, kills))
    }

    /// Lets statements run up to the one that is `due`, but not far ahead of the copy, so that the two always meet.
    async fn keep_pace(&self, worker: &Worker, due: usize) -> Result<Value> {
        let Scale { rows, statements, .. } = *self.scale;
        let mut deadline = (0, Instant::now() + PATIENCE);
        loop {
            let report = worker.wait_until("a report", async || worker.report().await).await?;
            let done = *self.done.borrow();
            if done > deadline.0 {
                deadline = (done, Instant::now() + PATIENCE);
            }
            ensure!(!needs_a_person(&report) && Instant::now() < deadline.1, "after {done} statements: {report}");
            if report["ready"] == true {
                if done >= due {
                    return Ok(report);
                }
                let copied = report["copy"]["rows"].as_u64().filter(|_| report["reason"] == "Copying");
                let pace = copied.map_or(statements, |copied| 5 + copied as usize * statements * 3 / 2 / rows);
                // Some run while the worker is down.
                self.allowed.send_replace(pace.min(due + 5).max(done));
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}

pub fn needs_a_person(report: &Value) -> bool {
    report["state"] == "Stalled" || report["state"] == "Blocked"
}

pub fn now_millis() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// It accepts every value that can be stored.
pub async fn writing_session(server: &Mysql) -> Result<Conn> {
    let mut session = server.connect().await?;
    session.query_drop("SET NAMES utf8mb4, sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'").await?;
    session.query_drop("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED").await?;
    Ok(session)
}

/// The rows that it changed, or `None` if the server refused it.
pub async fn attempt(session: &mut Conn, sql: &str) -> Result<Option<usize>> {
    match session.query_drop(sql).await {
        Ok(()) => Ok(Some(session.affected_rows() as usize)),
        Err(mysql_async::Error::Server(_)) => Ok(None),
        Err(error) => Err(error).with_context(|| format!("{sql:.200}")),
    }
}
