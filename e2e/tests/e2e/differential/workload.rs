//! The tasks that run beside a feed: DDL, writers and restarts.

use std::cell::{Cell, RefCell};
use std::slice;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Flavor, Mysql, PATIENCE, Signal, Worker, Workers};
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
    /// Only changes whose keys have the same bytes reach it in their order.
    pub is_ordered_by_key: bool,
}

impl Mirror {
    pub fn new(flavor: Flavor, needs_keys: bool) -> Self {
        Self { needs_keys, flavor, is_ordered_by_key: false }
    }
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
    refusals: Cell<usize>,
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
        let (allowed, done, written, refusals) = Default::default();
        Self { mirror, server, scale, types, tables, allowed, done, written, refusals }
    }

    /// Makes the tables, empty, on any server.
    pub async fn create_on(&self, server: &Mysql) -> Result<()> {
        let mut session = writing_session(server).await?;
        session.query_drop(format!("CREATE DATABASE {} CHARSET utf8mb4", tables::DATABASE)).await?;
        let creations: Vec<_> = self.tables.borrow().iter().map(Table::create).collect();
        for sql in &creations {
            session.query_drop(sql).await.with_context(|| format!("{sql:.900}"))?;
        }
        Ok(())
    }

    pub async fn fill(&self, random: &mut Random) -> Result<()> {
        self.create_on(self.server).await?;
        self.stock(random).await
    }

    /// Gives the tables their first rows.
    pub async fn stock(&self, random: &mut Random) -> Result<()> {
        let (mut session, count) = (writing_session(self.server).await?, self.tables.borrow().len());
        let mut rows = 0;
        for turn in 0.. {
            let is_first = turn < count;
            if !is_first && rows >= self.scale.rows / 2 {
                break;
            }
            let sql = self.tables.borrow()[turn % count].insert("INSERT IGNORE", 100, is_first, random);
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
                self.alter(&mut session, serial, &mut random, async || Ok(())).await?;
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

    /// Changes one of the tables that keep their rows. `serial` differs in each call. `rest` follows each statement.
    pub async fn alter(
        &self,
        session: &mut Conn,
        serial: usize,
        random: &mut Random,
        rest: impl AsyncFn() -> Result<()>,
    ) -> Result<()> {
        let at = random.bits() as usize % self.tables.borrow().len();
        let statements = self.tables.borrow_mut()[at].alter(serial, self.types, random);
        for sql in statements {
            // The test runner shows this history after a failure.
            println!("{sql:.200};");
            session.query_drop(&sql).await.with_context(|| format!("{sql:.200}"))?;
            rest().await?;
        }
        Ok(())
    }

    pub async fn write(&self, mut random: Random) -> Result<()> {
        let (mut session, mut progress) = (writing_session(self.server).await?, self.done.subscribe());
        let Scale { rows, statements, .. } = *self.scale;
        while self.written.get() < rows / 2 {
            let due = self.written.get() * statements / (rows / 2);
            progress.wait_for(|done| *done >= due).await?;
            let changed = self.transact(&mut session, &mut random).await?;
            self.written.set(self.written.get() + changed);
        }
        Ok(())
    }

    /// Returns how many rows it has changed. The server refuses some, for a deadlock or because DDL came first.
    pub async fn transact(&self, session: &mut Conn, random: &mut Random) -> Result<usize> {
        session.query_drop("BEGIN").await?;
        let mut changed = 0;
        for _ in 0..random.within(1..=3) {
            let size = *random.pick(&[1, 1, 3, 20]);
            let sql = random.pick(&self.tables.borrow()).write(size, random);
            let Some(count) = attempt(session, &sql).await? else {
                self.refusals.set(self.refusals.get() + 1);
                let is_usual = self.refusals.get() < 200 + self.scale.rows / 25;
                ensure!(is_usual, "the server refuses too much, such as {sql:.300}");
                changed = 0;
                break;
            };
            // REPLACE counts a row twice.
            changed += if sql.starts_with("REPLACE") { count.min(size) / 2 } else { count };
        }
        let commits = changed > 0 && !random.one_in(10);
        session.query_drop(if commits { "COMMIT" } else { "ROLLBACK" }).await?;
        Ok(if commits { changed } else { 0 })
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
            let report = self.keep_pace(slice::from_ref(&worker), due).await?.remove(0);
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
        self.keep_pace(slice::from_ref(&worker), self.scale.statements).await?;
        Ok((worker, kills))
    }

    /// Gives the feed each of these numbers of workers in turn, after SIGKILL or SIGTERM. Between two changes one
    /// worker is killed.
    pub async fn rescale(
        &self,
        workers: &mut Workers,
        feed: &Feed,
        counts: &[usize],
        mut random: Random,
    ) -> Result<()> {
        let stretch = self.scale.statements / counts.len();
        for (number, &count) in counts.iter().enumerate() {
            let due = number * stretch + random.within(1..=stretch as u64 / 2) as usize;
            self.keep_pace(workers, due).await?;
            let signal = *random.pick(&[Signal::KILL, Signal::TERM]);
            println!("-- {signal:?} for all, and {count} workers");
            workers.change_to(&feed.clone().set("workers", count), signal).await?;

            self.keep_pace(workers, due + stretch / 2).await?;
            let victim = random.bits() as usize % count;
            println!("-- SIGKILL for worker {victim}");
            workers.restart(victim, Signal::KILL).await?;
        }
        self.keep_pace(workers, self.scale.statements).await.map(drop)
    }

    /// Lets statements run up to the one that is `due`, but not far ahead of the copy, so that the two always meet.
    async fn keep_pace(&self, workers: &[Worker], due: usize) -> Result<Vec<Value>> {
        let Scale { rows, statements, .. } = *self.scale;
        let mut deadline = (0, Instant::now() + PATIENCE);
        loop {
            let mut reports = Vec::new();
            for worker in workers {
                reports.push(worker.wait_until("a report", async || worker.report().await).await?);
            }
            let done = *self.done.borrow();
            if done > deadline.0 {
                deadline = (done, Instant::now() + PATIENCE);
            }
            let is_well = !reports.iter().any(needs_a_person) && Instant::now() < deadline.1;
            ensure!(is_well, "after {done} statements: {}", Value::from(reports));
            if reports.iter().all(|report| report["ready"] == true) {
                if done >= due {
                    return Ok(reports);
                }
                let is_copying = reports.iter().any(|report| report["reason"] == "Copying");
                let copied = reports.iter().filter_map(|report| report["copy"]["rows"].as_u64());
                let copied = copied.reduce(|sum, rows| sum + rows).filter(|_| is_copying);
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
