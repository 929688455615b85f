//! Follows MySQL table definitions through the statements in a binlog's query events.

use changefeed_model::{Catalog, Ddl, TableDef, TableName};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    pub database: String,
    pub sql_mode: u64,
    pub server_charset: String,
    pub explicit_defaults_for_timestamp: bool,
    pub server_version: u32,
    pub lower_case_names: bool,
}

impl Default for Session {
    fn default() -> Self {
        Self {
            database: String::new(),
            sql_mode: 0x45A0_0020,
            server_charset: "utf8mb4".into(),
            explicit_defaults_for_timestamp: true,
            server_version: 80400,
            lower_case_names: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statement {
    Begin,
    Commit,
    Rollback,
    Savepoint,
    RollbackToSavepoint,
    Xa,
    Dml,
    Irrelevant,
    Schema,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Applied {
    pub changes: Vec<Ddl>,
    pub lost: Vec<(TableName, String)>,
    pub unrecognised: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DdlError(String);

pub fn classify(sql: &str, _session: &Session) -> Statement {
    match sql {
        "BEGIN" => Statement::Begin,
        "COMMIT" => Statement::Commit,
        _ => Statement::Schema,
    }
}

pub fn apply(_catalog: &mut Catalog, _sql: &str, _session: &Session) -> Applied {
    Applied { unrecognised: Some("no statement is understood yet".into()), ..Applied::default() }
}

pub fn affected_tables(_sql: &str, _session: &Session) -> Option<Vec<TableName>> {
    None
}

pub fn parse_create_table(
    _show_create_table: &str,
    _name: &TableName,
    _session: &Session,
) -> Result<TableDef, DdlError> {
    Err(DdlError("no statement is understood yet".into()))
}
