//! What a sink that keeps tables of its own must know about the source, beyond the definitions that rows carry.

use std::sync::Arc;

use async_trait::async_trait;

use crate::{MessageFormat, Result, TableDef, TableName};

/// All names are the source's. The answers are as of now, and not of the feed's position.
#[async_trait]
pub trait SourceSchema: Send + Sync {
    async fn server(&self) -> Result<SourceServer>;

    /// `None` for one that is gone, or that the feed's user may not see.
    async fn table(&self, name: &TableName) -> Result<Option<ShownTable>>;

    /// `None` for one that is gone, or that the feed's user may not see.
    async fn database(&self, name: &str) -> Result<Option<ShownDatabase>>;

    /// The name and the collation of each of the table's text columns.
    async fn collations(&self, name: &TableName) -> Result<Vec<(String, String)>>;

    /// How many seconds a time zone of the source's is ahead of UTC at that Unix second. `None` for an unknown zone.
    async fn zone_offset(&self, zone: &str, second: u64) -> Result<Option<i64>>;

    /// Those that the filter captures.
    async fn views(&self) -> Result<Vec<ShownView>>;

    /// Whether the filter captures that table. An empty `table` asks about the database.
    fn captures(&self, name: &TableName) -> bool;

    /// Set if the source is a topic, with no server to ask. A definition may then be inferred, and DDL may lack one.
    fn topic_format(&self) -> Option<Arc<dyn MessageFormat>> {
        None
    }

    /// Whether changes come in the order of their `commit_ts`.
    fn keeps_commit_order(&self) -> bool {
        true
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceServer {
    /// Its `server_uuid`. MariaDB has none, and gets `mariadb-<server_id>`.
    pub identity: String,
    pub host_name: String,
    pub port: u16,
    pub is_mariadb: bool,
    /// As in version comments: 8.4.2 is 80402, and MariaDB's 10.11.6 is 101106.
    pub version: u32,
    /// It takes names of databases and tables in any case.
    pub folds_names: bool,
    /// Its log has the rows that a foreign key's action changes.
    pub logs_cascades: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ShownTable {
    /// `SHOW CREATE TABLE`, under an empty `sql_mode` and in UTC.
    pub sql: String,
    /// What `sql` defines, if it can be read. It tells whether DDL has changed the table since the feed's position.
    pub definition: Option<TableDef>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShownDatabase {
    pub charset: String,
    pub collation: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShownView {
    pub name: TableName,
    /// `SHOW CREATE VIEW`, with every name in full. `None` if the feed's user may not see it.
    pub sql: Option<String>,
}

/// The settings that a logged statement ran under, which decide what it means and what it puts in existing rows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DdlSession {
    /// The bits as the source's kind of server numbers them.
    pub sql_mode: u64,
    /// When it began, in Unix microseconds.
    pub micros: u64,
    /// Logged only if the statement used it.
    pub time_zone: Option<String>,
    /// This and the next two are ids of collations, as the source numbers them.
    pub connection_collation: Option<u16>,
    pub server_collation: Option<u16>,
    pub utf8mb4_collation: Option<u16>,
    pub explicit_defaults_for_timestamp: bool,
    /// `auto_increment_increment` and `auto_increment_offset`, unless both are 1.
    pub auto_increment: Option<(u16, u16)>,
}
