//! The connection for queries: the server's settings, its clock, and where its log ends.

use std::sync::Arc;

use changefeed_model::{Catalog, Result, unix_millis};
use changefeed_mysql_binlog::{GtidSet, InvalidGtid, MariadbGtid, MariadbPosition};
pub(crate) use changefeed_mysql_client::sql::{name as quoted, table as quoted_table, text as literal};
use changefeed_mysql_client::{Client, PATIENCE, Refusal};
use mysql_common::Row;
use mysql_common::prelude::{FromRow, FromValue};

use crate::definitions::History;
use crate::errors::{broken, code};
use crate::place::Place;
use crate::server::{Server, patiently};
use crate::settings::{Facts, Variables};

pub(crate) struct Control {
    pub(crate) server: Server,
    connection: Client,
    pub(crate) facts: Facts,
    /// How far the server's clock is ahead of ours, at the last reading.
    pub(crate) clock_ahead_millis: i64,
    /// What scans of this server's log have shown.
    pub(crate) history: Option<History>,
    /// The catalog whose pending tables were last looked up.
    pub(crate) settled: Arc<Catalog>,
}

pub(crate) struct LogEnd {
    pub(crate) file: String,
    pub(crate) offset: u64,
    /// Empty on MariaDB.
    pub(crate) executed: GtidSet,
    /// Read before the position, so that every commit up to this time lies before it.
    pub(crate) time_millis: u64,
    /// The server leaves some databases out of its log.
    pub(crate) filtered: bool,
}

impl LogEnd {
    pub(crate) fn place(&self) -> Place {
        Place::new(&self.file, self.offset)
    }
}

impl Control {
    /// Fails for a server whose settings leave changes out of the log, naming them all.
    pub(crate) async fn open(server: Server) -> Result<Self> {
        let mut connection = connect(&server).await?;
        let facts = variables(&mut connection).await?.facts()?;
        Ok(Self { server, connection, facts, clock_ahead_millis: 0, history: None, settled: Arc::default() })
    }

    /// Says goodbye, so that the server logs no aborted connection.
    pub(crate) async fn close(self) {
        self.connection.close().await;
    }

    /// The inner error is the server's answer to the statement, for a caller that expects some.
    pub(crate) async fn try_query<T: FromRow>(&mut self, sql: &str) -> Result<Result<Vec<T>, Refusal>> {
        let answer = match patiently(async { Ok(self.connection.try_query(sql).await) }).await? {
            // The server closes a connection that has had nothing to ask during a long backlog.
            Err(_) | Ok(Err(Refusal { code: code::IDLE_TOO_LONG, .. })) => {
                self.reconnect().await?;
                patiently(self.connection.try_query(sql)).await?
            }
            Ok(answer) => answer,
        };
        match answer {
            Ok(rows) => self.connection.typed(sql, rows).map(Ok),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    pub(crate) async fn query<T: FromRow>(&mut self, sql: &str) -> Result<Vec<T>> {
        Ok(self.try_query(sql).await??)
    }

    pub(crate) async fn log_end(&mut self) -> Result<LogEnd> {
        let time_millis: u64 = self.one("SELECT CAST(UNIX_TIMESTAMP(NOW(3)) * 1000 AS UNSIGNED)").await?;
        self.clock_ahead_millis = time_millis.wrapping_sub(unix_millis()).cast_signed();
        let status: Row = self.one(self.facts.show_log_status()).await?;
        let text = |index| column::<String>(&status, index);
        let executed = if self.facts.session.mariadb { GtidSet::default() } else { gtids(text(4)?.parse())? };
        let filtered = !(text(2)?.is_empty() && text(3)?.is_empty());
        Ok(LogEnd { file: text(0)?, offset: column(&status, 1)?, executed, time_millis, filtered })
    }

    pub(crate) async fn purged(&mut self) -> Result<GtidSet> {
        gtids(self.one::<String>("SELECT @@GLOBAL.gtid_purged").await?.parse())
    }

    /// All that MySQL had executed when it opened that file.
    pub(crate) async fn gtids_before(&mut self, file: &str) -> Result<GtidSet> {
        // The file does not list what the server was told to count as purged. Read first, so that a purge
        // of the file itself is an error below.
        let purged = self.purged().await?;
        let sql = format!("SHOW BINLOG EVENTS IN {} LIMIT 1, 1", literal(file));
        let event: Row = self.one(&sql).await?;
        if column::<String>(&event, 2)? != "Previous_gtids" {
            return Err(broken(format!("binlog {file} does not list the GTIDs before it")));
        }
        gtids(format!("{purged},{}", column::<String>(&event, 5)?).parse())
    }

    /// Whether it is a replica, or has been one.
    pub(crate) async fn replicates(&mut self) -> Result<bool> {
        let sql = match (self.facts.session.mariadb, self.facts.session.server_version) {
            // Its own statement needs another privilege.
            (true, _) => "SELECT 1 FROM DUAL WHERE @@GLOBAL.gtid_slave_pos <> ''",
            (false, 80022..) => "SHOW REPLICA STATUS",
            (false, _) => "SHOW SLAVE STATUS",
        };
        Ok(!self.query::<Row>(sql).await?.is_empty())
    }

    /// The last GTID that MariaDB has logged for each domain and writing server.
    pub(crate) async fn mariadb_state(&mut self) -> Result<Vec<MariadbGtid>> {
        gtids(MariadbGtid::parse_list(&self.one::<String>("SELECT @@GLOBAL.gtid_binlog_state").await?))
    }

    /// MariaDB's GTID position at a place in its log, for which it reads the file up to there.
    /// `None` unless an event begins at that place, or the file ends.
    pub(crate) async fn mariadb_position(&mut self, file: &str, offset: u64) -> Result<Option<MariadbPosition>> {
        let sql = format!("SELECT BINLOG_GTID_POS({}, {offset})", literal(file));
        self.one::<Option<String>>(&sql).await?.map(|text| gtids(text.parse())).transpose()
    }

    /// The name and size of each binlog file, oldest first.
    pub(crate) async fn files(&mut self) -> Result<Vec<(String, u64)>> {
        let files: Vec<Row> = self.query("SHOW BINARY LOGS").await?;
        files.iter().map(|file| Ok((column(file, 0)?, column(file, 1)?))).collect()
    }

    async fn one<T: FromRow>(&mut self, sql: &str) -> Result<T> {
        self.query(sql).await?.pop().ok_or_else(|| broken(format!("{sql} gave no row")))
    }

    async fn reconnect(&mut self) -> Result<()> {
        let mut connection = connect(&self.server).await?;
        if variables(&mut connection).await?.identity() != *self.facts.server_uuid {
            return Err(broken("another server now answers at this address"));
        }
        self.connection = connection;
        Ok(())
    }
}

async fn connect(server: &Server) -> Result<Client> {
    let mut connection = Client::open(server.endpoint()).await?;
    // Longer than `try_query` waits, which does not connect again to a server that is silent.
    connection.set_patience(PATIENCE * 2);
    Ok(connection)
}

async fn variables(connection: &mut Client) -> Result<Variables> {
    let rows: Vec<Row> = patiently(connection.query("SHOW GLOBAL VARIABLES")).await?;
    Ok(Variables(rows.into_iter().filter_map(|row| FromRow::from_row_opt(row).ok()).collect()))
}

/// For the statements whose number of columns depends on the server.
fn column<T: FromValue>(row: &Row, index: usize) -> Result<T> {
    row.get_opt(index).and_then(Result::ok).ok_or_else(|| broken("the server's account of its binlog cannot be read"))
}

fn gtids<T>(parsed: Result<T, InvalidGtid>) -> Result<T> {
    parsed.map_err(|error| broken(format!("the server's GTIDs cannot be read: {error}")))
}
