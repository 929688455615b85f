//! The copy's connections.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use changefeed_mysql_binlog::select_cells;
use changefeed_mysql_client::{Connection, Rows};

use super::trouble::Trouble;
use crate::errors::broken;
use crate::place::Place;
use crate::replication::UNREAD_SECONDS;
use crate::server::{PATIENCE, Server};
use crate::settings::Facts;

/// Undoes whatever the server's own defaults could do to a result: cut it short, time it out, change its
/// text, or sort it by only the start of a long key.
const SETUP: &str = "SET NAMES utf8mb4, character_set_results = binary, time_zone = '+00:00', \
    sql_mode = 'ALLOW_INVALID_DATES', autocommit = 1, completion_type = 0, sql_auto_is_null = 0, \
    sql_select_limit = 18446744073709551615, max_join_size = 18446744073709551615, sql_big_selects = 1, \
    max_sort_length = 65536, sort_buffer_size = 4194304, lock_wait_timeout = 1";
/// How long the server keeps an idle session that holds nothing.
pub(super) const IDLE_SECONDS: u64 = 604_800;

/// Opens sessions, and keeps those that are given back.
pub(super) struct Pool {
    server: Server,
    pub(super) facts: Facts,
    idle: Mutex<Vec<Session>>,
}

impl Pool {
    pub(super) fn new(server: Server, facts: Facts) -> Arc<Self> {
        Arc::new(Self { server, facts, idle: Mutex::default() })
    }

    pub(super) async fn take(&self) -> Result<Session, Trouble> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        match idle {
            Some(session) => Ok(session),
            None => self.open().await,
        }
    }

    /// Only for a session that has no result pending, and no transaction, lock or setting of its own.
    pub(super) fn give_back(&self, session: Session) {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(session);
    }

    /// `Session::ask`, in any session.
    pub(super) async fn ask(&self, sql: &str) -> Result<Answer, Trouble> {
        let mut session = self.take().await?;
        let answer = session.ask(sql).await?;
        self.give_back(session);
        Ok(answer)
    }

    pub(super) fn close_idle(&self) {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }

    /// The start of a SELECT whose result must not come from a query cache.
    pub(super) fn select(&self) -> &'static str {
        let session = &self.facts.session;
        if session.mariadb || session.server_version < 80_000 { "SELECT SQL_NO_CACHE" } else { "SELECT" }
    }

    async fn open(&self) -> Result<Session, Trouble> {
        let mut session = Session { connection: Connection::open(self.server.endpoint()).await?, id: 0 };
        let (time_limit, identity) = match self.facts.session.mariadb {
            true => ("max_statement_time", "CONCAT('mariadb-', @@GLOBAL.server_id)"),
            false => ("max_execution_time", "@@GLOBAL.server_uuid"),
        };
        let limits = format!("{time_limit} = 0, wait_timeout = {IDLE_SECONDS}, net_write_timeout = {UNREAD_SECONDS}");
        session.ask(&format!("{SETUP}, {limits}")).await?;
        if self.facts.session.mariadb {
            // A global value would show system-versioned tables as they once were.
            session.ask("SET system_versioning_asof = DEFAULT").await?;
        }
        session.ask("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY").await?;
        let about = session.ask(&format!("SELECT CONNECTION_ID(), {identity}")).await?;
        if about.text(0, 1) != &*self.facts.server_uuid {
            return Err(broken("another server answers at this address than the one whose binlog is read").into());
        }
        session.id = about.number(0, 0)?;
        Ok(session)
    }
}

pub(super) struct Session {
    connection: Connection,
    /// As `KILL` takes it.
    pub(super) id: u64,
}

impl Session {
    pub(super) async fn rows(&mut self, sql: &str, patience: Duration) -> Result<Rows<'_>, Trouble> {
        Ok(self.connection.query(sql, patience).await?)
    }

    /// For statements with a short result, or none.
    pub(super) async fn ask(&mut self, sql: &str) -> Result<Answer, Trouble> {
        let (mut rows, mut answer) = (self.rows(sql, PATIENCE).await?, Vec::new());
        while let Some(row) = rows.next().await? {
            let cells = select_cells(&row).map(|cell| cell.map(|cell| cell.unwrap_or_default().to_vec()));
            answer.push(cells.collect::<Result<_, _>>()?);
        }
        Ok(Answer(answer))
    }
}

/// Rows of cells, with NULL as an empty one.
pub(super) struct Answer(pub(super) Vec<Vec<Vec<u8>>>);

impl Answer {
    /// Empty for a cell that is missing.
    pub(super) fn text(&self, row: usize, column: usize) -> &str {
        let cell = self.0.get(row).and_then(|row| row.get(column));
        cell.and_then(|cell| str::from_utf8(cell).ok()).unwrap_or_default()
    }

    pub(super) fn number(&self, row: usize, column: usize) -> Result<u64, Trouble> {
        Ok(self.text(row, column).parse().map_err(|_| broken("the server's answer lacks a number"))?)
    }

    /// From the cells with a binlog's name and an offset.
    pub(super) fn place(&self, file: (usize, usize), offset: (usize, usize)) -> Result<Place, Trouble> {
        Ok(Place::new(self.text(file.0, file.1), self.number(offset.0, offset.1)?))
    }
}
