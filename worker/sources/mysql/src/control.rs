//! The connection for queries: the server's settings, its clock, and where its log ends.

use std::sync::Arc;

use changefeed_model::{Fault, Reason, Result, TableName, unix_millis};
use changefeed_mysql_binlog::GtidSet;
use changefeed_mysql_ddl::Session;
use mysql_async::prelude::{FromRow, Queryable};
use mysql_async::{Conn, OptsBuilder, Row};

use crate::errors::{broken, from_client};
use crate::server::{Server, patiently};

pub(crate) struct Control {
    pub(crate) server: Server,
    connection: Conn,
    pub(crate) facts: Facts,
    /// How far the server's clock is ahead of ours, at the last reading.
    pub(crate) clock_ahead_millis: i64,
}

#[derive(Clone)]
pub(crate) struct Facts {
    pub(crate) server_uuid: Arc<str>,
    pub(crate) gtids_on: bool,
    /// The server's defaults, for what a statement's event does not say.
    pub(crate) session: Session,
}

pub(crate) struct LogEnd {
    pub(crate) file: String,
    pub(crate) offset: u64,
    pub(crate) executed: GtidSet,
    /// Read before the position, so that every commit up to this time lies before it.
    pub(crate) time_millis: u64,
    /// The server leaves some databases out of its log.
    pub(crate) filtered: bool,
}

/// Each setting that decides whether the log holds whole rows, the value that it needs, and how to get that.
const REQUIRED_SETTINGS: [(&str, &str, &str); 3] = [
    ("log_bin", "ON", "start the server without --skip-log-bin"),
    ("binlog_format", "ROW", "SET PERSIST binlog_format = 'ROW'"),
    ("binlog_row_image", "FULL", "SET PERSIST binlog_row_image = 'FULL'"),
];

impl Control {
    /// Fails for a server whose settings leave changes out of the log, naming them all.
    pub(crate) async fn open(server: Server) -> Result<Self> {
        let mut connection = connect(&server).await?;
        let variables: Vec<(String, String)> =
            patiently(async { connection.query("SHOW GLOBAL VARIABLES").await.map_err(from_client) }).await?;
        let variable = |name: &str| variables.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str());

        let (major, minor, patch) = connection.server_version();
        let version = variable("version").unwrap_or_default();
        if major < 8 || version.contains("MariaDB") || version.contains("TiDB") {
            return Err(Fault::new(Reason::ErrSourceSettings, format!("server version {version} is not supported"))
                .with_remedy("Point source.uri at MySQL 8.4."));
        }
        let (problems, fixes): (Vec<_>, Vec<_>) = REQUIRED_SETTINGS
            .iter()
            .filter_map(|(name, good, fix)| {
                variable(name).filter(|value| value != good).map(|value| (format!("{name} is {value}"), *fix))
            })
            .unzip();
        if !problems.is_empty() {
            let message = format!("the binlog would not hold whole rows that can be read: {}", problems.join(", "));
            return Err(Fault::new(Reason::ErrSourceSettings, message)
                .with_remedy(format!("On the server: {}. Then have the writers reconnect.", fixes.join("; "))));
        }

        let facts = Facts {
            server_uuid: variable("server_uuid").unwrap_or_default().into(),
            gtids_on: variable("gtid_mode") == Some("ON"),
            session: Session {
                sql_mode: 0,
                server_charset: variable("character_set_server").unwrap_or_default().to_owned(),
                server_version: u32::from(major) * 10_000 + u32::from(minor) * 100 + u32::from(patch),
                lower_case_names: variable("lower_case_table_names") != Some("0"),
                ..Session::default()
            },
        };
        Ok(Self { server, connection, facts, clock_ahead_millis: 0 })
    }

    /// The inner error is the server's answer to the statement, for a caller that expects some.
    pub(crate) async fn try_query<T: FromRow>(
        &mut self,
        sql: &str,
    ) -> Result<Result<Vec<T>, mysql_async::ServerError>> {
        let mut rows = patiently(async { Ok(self.connection.query::<Row, _>(sql).await) }).await?;
        if matches!(&rows, Err(error) if error.is_fatal() || is_idle_timeout(error)) {
            // The server closes a connection that has had nothing to ask during a long backlog.
            self.reconnect().await?;
            rows = patiently(async { Ok(self.connection.query(sql).await) }).await?;
        }
        match rows {
            Ok(rows) => {
                let typed: Result<Vec<T>, _> = rows.into_iter().map(T::from_row_opt).collect();
                typed.map(Ok).map_err(|_| broken(format!("the answer to {sql} cannot be read")))
            }
            Err(mysql_async::Error::Server(error)) => Ok(Err(error)),
            Err(error) => Err(from_client(error)),
        }
    }

    pub(crate) async fn query<T: FromRow>(&mut self, sql: &str) -> Result<Vec<T>> {
        self.try_query(sql).await?.map_err(|error| from_client(error.into()))
    }

    pub(crate) async fn log_end(&mut self) -> Result<LogEnd> {
        let time_millis: u64 = self.one("SELECT CAST(UNIX_TIMESTAMP(NOW(3)) * 1000 AS UNSIGNED)").await?;
        self.clock_ahead_millis = time_millis.wrapping_sub(unix_millis()).cast_signed();
        let renamed = self.facts.session.server_version >= 80200;
        let sql = if renamed { "SHOW BINARY LOG STATUS" } else { "SHOW MASTER STATUS" };
        let (file, offset, only, ignored, executed): (String, u64, String, String, String) = self.one(sql).await?;
        let filtered = !(only.is_empty() && ignored.is_empty());
        Ok(LogEnd { file, offset, executed: parse_gtids(&executed)?, time_millis, filtered })
    }

    pub(crate) async fn purged(&mut self) -> Result<GtidSet> {
        parse_gtids(&self.one::<String>("SELECT @@GLOBAL.gtid_purged").await?)
    }

    /// The name and size of each binlog file, oldest first.
    pub(crate) async fn files(&mut self) -> Result<Vec<(String, u64)>> {
        let files: Vec<(String, u64, String)> = self.query("SHOW BINARY LOGS").await?;
        Ok(files.into_iter().map(|(name, size, _encrypted)| (name, size)).collect())
    }

    async fn one<T: FromRow>(&mut self, sql: &str) -> Result<T> {
        self.query(sql).await?.pop().ok_or_else(|| broken(format!("{sql} gave no row")))
    }

    async fn reconnect(&mut self) -> Result<()> {
        self.connection = connect(&self.server).await?;
        let asked = self.connection.query_first::<String, _>("SELECT @@server_uuid");
        if patiently(async { asked.await.map_err(from_client) }).await?.as_deref() != Some(&*self.facts.server_uuid) {
            return Err(broken("another server now answers at this address"));
        }
        Ok(())
    }
}

pub(crate) fn quoted(identifier: &str) -> String {
    format!("`{}`", identifier.replace('`', "``"))
}

pub(crate) fn quoted_table(name: &TableName) -> String {
    format!("{}.{}", quoted(&name.schema), quoted(&name.table))
}

pub(crate) async fn connect(server: &Server) -> Result<Conn> {
    let options = OptsBuilder::default()
        .ip_or_hostname(&*server.settings.host)
        .tcp_port(server.settings.port)
        .user(Some(&server.credentials.username))
        .pass(Some(&server.credentials.password))
        .prefer_socket(false)
        // The server's own modes would change how definitions are spelled.
        .init(vec!["SET NAMES utf8mb4, sql_mode = '', time_zone = '+00:00', sql_quote_show_create = ON"]);
    patiently(async { Conn::new(options).await.map_err(from_client) }).await
}

fn is_idle_timeout(error: &mysql_async::Error) -> bool {
    const CLIENT_INTERACTION_TIMEOUT: u16 = 4031;
    matches!(error, mysql_async::Error::Server(error) if error.code == CLIENT_INTERACTION_TIMEOUT)
}

fn parse_gtids(text: &str) -> Result<GtidSet> {
    text.parse().map_err(|error| broken(format!("the server's GTID set cannot be read: {error}")))
}
