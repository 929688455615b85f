//! A database whose rows let an outsider find any loss, and the sessions that keep writing to it.
//!
//! - A row's `version` is 0 if it was there before the feed, 1 when it is inserted or gets a new key, and rises by
//!   one with each update. No key is used twice. The server computes `seal` from the other columns.
//! - Each transaction ends by writing the number of its changes, the journal's apart, to its teller's row.
//! - The sum of all accounts never changes, and each ALTER replaces their column `mark_N` with the next.
//!
//! No writer remembers what it did, so none needs to know whether a commit went through.

mod deeds;

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use changefeed_e2e::{Mysql, PATIENCE, eventually, unique_name};
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, OptsBuilder};
use tokio::sync::{OwnedRwLockWriteGuard, RwLock};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::judge::target::Versions;
use super::judge::{Table, Tables};
use crate::binlog::random::Random;

pub const ACCOUNTS: u64 = 12_000;
const JOURNAL_ROWS: u64 = 200;
/// Seeded ids are this far apart, so that new ones can lie on both sides of wherever the copy is.
const SLOT: u64 = 1 << 32;

pub const MARKER: u64 = 0;
pub const PORTER: u64 = 1;
const WRITERS: [u64; 3] = [2, 3, 4];

/// What a server says when it stops, is read-only or finds a deadlock. Any other refusal is a defect of the writers.
const PASSING_ERRORS: [u16; 8] = [1053, 1180, 1205, 1213, 1290, 1317, 1836, 3101];

pub struct Bank {
    shared: Arc<Shared>,
    pause: RefCell<Option<OwnedRwLockWriteGuard<()>>>,
    _writers: JoinSet<()>,
}

#[derive(Default)]
struct Shared {
    socket: PathBuf,
    database: String,
    /// Writers hold it for reading while they are in a transaction.
    gate: Arc<RwLock<()>>,
    is_hurried: AtomicBool,
    serial: AtomicU64,
    commits: AtomicU64,
    defect: OnceLock<String>,
}

impl Bank {
    /// Makes a new database. Its writers are paused, and must stay so until the feed is first ready.
    pub async fn open(socket: PathBuf, random: &mut Random) -> Result<Self> {
        let database = unique_name("bank").replace('-', "_");
        let shared = Arc::new(Shared { socket, database, ..Shared::default() });
        let mut session = shared.connect_to(None).await?;
        session.query_drop(setup(&shared.database)).await?;
        session.disconnect().await?;
        let pause = RefCell::new(Some(shared.gate.clone().write_owned().await));
        let mut writers = JoinSet::new();
        for teller in WRITERS.map(Some).into_iter().chain([None]) {
            writers.spawn(shared.clone().work(teller, random.fork()));
        }
        Ok(Self { shared, pause, _writers: writers })
    }

    pub fn database(&self) -> &str {
        &self.shared.database
    }

    /// Returns once no writer is in a transaction.
    pub async fn pause(&self) {
        if self.pause.borrow().is_none() {
            let guard = self.shared.gate.clone().write_owned().await;
            self.pause.replace(Some(guard));
        }
    }

    pub fn resume(&self) {
        self.pause.take();
    }

    /// Whether the writers do without their rests.
    pub fn hurry(&self, is_hurried: bool) {
        self.shared.is_hurried.store(is_hurried, Relaxed);
    }

    /// How many transactions the writers have made. Fails if one has met an error that no fault explains.
    pub fn commits(&self) -> Result<u64> {
        self.shared.defect.get().map_or(Ok(self.shared.commits.load(Relaxed)), |defect| Err(anyhow!("{defect}")))
    }

    /// Commits a tiny transaction as soon as the source takes it, and returns what `Judge::covers` knows it by.
    pub async fn mark(&self) -> Result<i64> {
        eventually("the source to take a write", PATIENCE, async || {
            let mut session = self.shared.connect().await?;
            session.query_drop(deeds::signature(MARKER, 0)).await?;
            let version = session.query_first(format!("SELECT version FROM tellers WHERE id = {MARKER}")).await?;
            session.disconnect().await?;
            version.context("the teller is gone")
        })
        .await
    }

    /// Inserts parcels in one transaction.
    pub async fn bulk(&self, rows: u64, bytes_each: u64) -> Result<()> {
        self.run(&format!("BEGIN; {}; COMMIT", self.parcels(rows, bytes_each))).await
    }

    /// The same in an XA transaction, whose rows the worker must keep from its prepare to its commit.
    pub async fn bulk_in_two_phases(&self, rows: u64, bytes_each: u64) -> Result<()> {
        let (xid, work) = (unique_name("bulk"), self.parcels(rows, bytes_each));
        self.run(&format!("XA START '{xid}'; {work}; XA END '{xid}'; XA PREPARE '{xid}'; XA COMMIT '{xid}'")).await
    }

    pub async fn alter(&self) -> Result<()> {
        Ok(deeds::alter(&mut self.shared.connect().await?).await?)
    }

    /// The writers must be paused.
    pub async fn tables(&self) -> Result<Tables> {
        let mut session = self.shared.connect().await?;
        let mut tables = Tables { mark: deeds::current_mark(&mut session).await?, ..Tables::default() };
        for table in Table::ALL {
            let sql = format!("SELECT id, version, amount, seal FROM {}", table.name());
            for (id, version, amount, seal) in session.query::<(i64, i64, i64, i64), _>(sql).await? {
                tables.rows.insert((table, id), (version, seal));
                tables.total += if table == Table::Accounts { amount } else { 0 };
            }
        }
        session.disconnect().await?;
        Ok(tables)
    }

    fn parcels(&self, rows: u64, bytes_each: u64) -> String {
        let first = self.shared.serial.fetch_add(rows, Relaxed);
        let values = format!("{first} + i, 1, 0, REPEAT(CHAR(97 + i % 26), {bytes_each})");
        format!("{}; {}", series("parcels", rows, &values), deeds::signature(PORTER, rows))
    }

    async fn run(&self, statements: &str) -> Result<()> {
        let mut session = self.shared.connect().await?;
        for statement in statements.split("; ") {
            session.query_drop(statement).await?;
        }
        Ok(session.disconnect().await?)
    }
}

/// The versions of the rows that change most: the tellers, the first accounts and the last parcels.
pub async fn sample(socket: PathBuf, database: String) -> Result<Versions> {
    let mut session = Shared { socket, database, ..Shared::default() }.connect().await?;
    let busiest = [
        (Table::Accounts, format!("AND id < 1000 * {SLOT}")),
        (Table::Parcels, "ORDER BY id DESC LIMIT 200".to_owned()),
        (Table::Tellers, String::new()),
    ];
    let mut versions = Versions::new();
    for (table, rows) in busiest {
        let sql = format!("SELECT id, version FROM {} WHERE version > 0 {rows}", table.name());
        versions.extend(session.query_map(sql, |(id, version): (i64, i64)| ((table, id), version)).await?);
    }
    session.disconnect().await?;
    Ok(versions)
}

impl Shared {
    async fn connect(&self) -> mysql_async::Result<Conn> {
        self.connect_to(Some(&self.database)).await
    }

    async fn connect_to(&self, database: Option<&str>) -> mysql_async::Result<Conn> {
        let settings = vec![
            "SET /*!80000 cte_max_recursion_depth */ /*M! max_recursive_iterations */ = 10000000",
            "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
        ];
        let options = OptsBuilder::default().user(Some("root")).socket(self.socket.to_str());
        Conn::new(options.db_name(database).init(settings)).await
    }

    /// Makes that teller's transactions, or without one the ALTERs.
    async fn work(self: Arc<Self>, teller: Option<u64>, mut random: Random) {
        let mut kept = None;
        loop {
            let rest = match teller {
                Some(_) if kept.is_some() && self.is_hurried.load(Relaxed) => 0..=1,
                Some(_) => 20..=400,
                None => 1000..=5000,
            };
            sleep(Duration::from_millis(random.within(rest))).await;
            let _inside = self.gate.read().await;
            let deed = async {
                let mut session = match kept.take() {
                    Some(session) => session,
                    None => self.connect().await?,
                };
                match teller {
                    Some(teller) => deeds::transact(&mut session, teller, &self.serial, &mut random).await?,
                    None => deeds::alter(&mut session).await?,
                }
                Ok(session)
            };
            match deed.await {
                Ok(session) => {
                    kept = Some(session);
                    self.commits.fetch_add(1, Relaxed);
                }
                Err(mysql_async::Error::Server(error)) if !PASSING_ERRORS.contains(&error.code) => {
                    let _ = self.defect.set(format!("the source refused a writer: {error}"));
                }
                Err(_) => {}
            }
        }
    }
}

/// Writers leave the odd accounts alone, so only the copy can deliver those.
fn setup(database: &str) -> String {
    let columns = "id BIGINT NOT NULL, version BIGINT NOT NULL, amount BIGINT NOT NULL, note MEDIUMTEXT NOT NULL, \
                   seal BIGINT AS (CRC32(CONCAT_WS(':', id, version, amount, note))) STORED";
    [
        format!("GRANT LOCK TABLES ON *.* TO {}", Mysql::USER),
        format!("CREATE DATABASE {database}; USE {database}"),
        format!("CREATE TABLE accounts ({columns}, mark_0 INT NOT NULL DEFAULT 0, PRIMARY KEY (id))"),
        format!("CREATE TABLE journal ({columns})"),
        format!("CREATE TABLE parcels ({columns}, PRIMARY KEY (id))"),
        format!("CREATE TABLE tellers ({columns}, PRIMARY KEY (id))"),
        series("accounts", ACCOUNTS, &format!("i * {SLOT} + i % 2, 0, 1000, CONCAT('seeded ', i)")),
        series("journal", JOURNAL_ROWS, "-1 - i, 0, 0, ''"),
        series("tellers", 2 + WRITERS.len() as u64, "i, 0, 0, ''"),
    ]
    .join("; ")
}

/// Inserts `values` for each `i` from 0 up to `rows`.
fn series(table: &str, rows: u64, values: &str) -> String {
    format!(
        "INSERT INTO {table} (id, version, amount, note) WITH RECURSIVE \
         n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {rows}) SELECT {values} FROM n"
    )
}
