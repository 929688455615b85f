//! The servers of these tests, and their binlogs as the decoder reads them.

use std::ops::Deref;
use std::sync::{Arc, Weak};

use anyhow::{Context, Result};
use bytes::Bytes;
use changefeed_e2e::{Flavor, Mysql, MysqlOptions};
use changefeed_model::{Origin, RowBatch, TableDef, TableName};
use changefeed_mysql_binlog::{
    BinlogError, CodeTable, CodeTables, Event, EventReader, Header, Inflater, RowDecoder, RowsEvent, TableMap,
};
use changefeed_mysql_ddl::{Session, parse_create_table};
use mysql_async::prelude::Queryable;
use tokio::sync::{Mutex, OwnedMutexGuard};

/// Gives each server under test to `check`.
pub async fn on_every_server(check: impl AsyncFn(&Server) -> Result<()>) -> Result<()> {
    for flavor in Flavor::under_test() {
        println!("{flavor}");
        let server =
            if flavor == Flavor::default() { Server::take_turn().await? } else { Server::start(flavor).await? };
        check(&server).await?;
    }
    Ok(())
}

/// A server with an empty log, default settings but for GTIDs, and the empty database `d`.
pub struct Server(OwnedMutexGuard<Mysql>);

impl Server {
    /// One that no other test uses.
    pub async fn start(flavor: Flavor) -> Result<Self> {
        let mysql = Mysql::start_with(MysqlOptions::default().flavor(flavor)).await?;
        mysql.exec("CREATE DATABASE d CHARSET utf8mb4").await?;
        Ok(Self(Arc::new(Mutex::new(mysql)).lock_owned().await))
    }

    /// The shared one.
    pub async fn take_turn() -> Result<Self> {
        // The server stops once no test uses it or waits for it.
        static RUNNING: Mutex<Weak<Mutex<Mysql>>> = Mutex::const_new(Weak::new());

        let mut running = RUNNING.lock().await;
        let mysql = match running.upgrade() {
            Some(mysql) => mysql,
            None => Arc::new(Mutex::new(Mysql::start_with(MysqlOptions::default().gtids(true)).await?)),
        };
        *running = Arc::downgrade(&mysql);
        drop(running);

        let mysql = mysql.lock_owned().await;
        let reset = "SET GLOBAL binlog_row_metadata = DEFAULT, binlog_checksum = DEFAULT;
            SET GLOBAL enforce_gtid_consistency = ON; SET GLOBAL gtid_mode = ON;
            DROP DATABASE IF EXISTS d; CREATE DATABASE d CHARSET utf8mb4; RESET BINARY LOGS AND GTIDS";
        mysql.exec(reset).await?;
        Ok(Self(mysql))
    }

    /// Runs statements in `d`, in a mode that accepts every value that can be stored.
    pub async fn run(&self, sql: &str) -> Result<()> {
        self.exec(&format!("USE d; SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'; {sql}")).await
    }

    /// The first row of a result that has no NULL.
    pub async fn first_row(&self, sql: &str) -> Result<Vec<String>> {
        let row = self.query(sql).await?.into_iter().next().context("no row")?;
        row.into_iter().map(|value| value.context("NULL")).collect()
    }

    pub async fn definition(&self, table: &str) -> Result<Arc<TableDef>> {
        let sql = &self.first_row(&format!("SHOW CREATE TABLE d.{table}")).await?[1];
        let session = match self.flavor() {
            Flavor::MariaDb => Session { mariadb: true, server_version: 101_100, ..Session::default() },
            _ => Session::default(),
        };
        Ok(Arc::new(parse_create_table(sql, &TableName::new("d", table), &session)?))
    }

    /// Asks for them as the source does.
    pub async fn code_tables(&self, table: &TableDef) -> Result<CodeTables> {
        let mut code_tables = CodeTables::default();
        while let Some(charset) = code_tables.missing(table) {
            let mut session = self.connect().await?;
            code_tables.insert(CodeTable::new(charset, &session.query(CodeTable::query(charset)?).await?)?);
            session.disconnect().await?;
        }
        Ok(code_tables)
    }

    /// The events of the newest file, undecoded.
    pub async fn raw_events(&self) -> Result<Vec<Bytes>> {
        let folder = &self.first_row("SELECT @@datadir").await?[0];
        let file = &self.first_row(self.flavor().show_log_status()).await?[0];
        let mut log = Bytes::from(std::fs::read(format!("{folder}/{file}"))?).split_off(b"\xfebin".len());
        let mut events = Vec::new();
        while !log.is_empty() {
            let size = u32::from_le_bytes(log[9..13].try_into()?);
            events.push(log.split_to(size as usize));
        }
        Ok(events)
    }

    pub async fn events(&self) -> Result<Vec<(Header, Event)>> {
        let (mut reader, mut inflater, mut events) = (EventReader::new(false), Inflater::default(), Vec::new());
        for raw in self.raw_events().await? {
            let (header, event) = reader.read(raw)?;
            if let Event::Compressed(payload) = &event {
                inflater.start(payload.clone());
            }
            events.push((header, event));
            while let Some(inflated) = inflater.next_event()? {
                events.push(inflated);
            }
        }
        Ok(events)
    }

    /// One table's rows events, each with the map before it.
    pub async fn changes(&self, table: &str) -> Result<Vec<Change>> {
        let (mut current, mut changes) = (None, Vec::new());
        for (_, event) in self.events().await? {
            match event {
                Event::TableMap(event) => {
                    let map = TableMap::parse(&event)?;
                    if map.name == TableName::new("d", table) {
                        current = Some((event.table_id, map));
                    }
                }
                Event::Rows(rows) => {
                    if let Some((_, map)) = current.as_ref().filter(|(id, _)| *id == rows.table_id) {
                        changes.push(Change { map: map.clone(), rows });
                    }
                }
                _ => {}
            }
        }
        Ok(changes)
    }
}

impl Deref for Server {
    type Target = Mysql;

    fn deref(&self) -> &Mysql {
        &self.0
    }
}

pub struct Change {
    pub map: TableMap,
    pub rows: RowsEvent,
}

impl Change {
    pub fn decode(&self, table: &Arc<TableDef>) -> Result<RowBatch, BinlogError> {
        RowDecoder::new(&self.map, table.clone())?.decode(&self.rows, Origin::Snapshot)
    }

    pub fn count(&self) -> Option<usize> {
        self.map.count_rows(&self.rows)
    }
}
