//! Where a system-versioned table of MariaDB's keeps a row's start and end, if it does not declare them.
//!
//! A definition has them after all other columns. But dropping declared ones only hides them where they stand, until
//! the table is next altered or rebuilt. No statement shows that, and the log cannot tell them from any other
//! `TIMESTAMP(6) NOT NULL`. Only the protocol's own list of a table's columns has them.

use changefeed_model::{ColumnType, PeriodBound, Result, TableDef, TableEntry};
use changefeed_mysql_client::{Connection, QueryError};

use crate::errors::from_server;
use crate::server::Server;

const NAMES: [&str; 2] = ["row_start", "row_end"];

/// Why the table's rows, as they are logged today, do not fit its definition.
pub(super) async fn misplaced(server: &Server, table: &TableDef) -> Result<Option<String>> {
    if !are_hidden(table) {
        return Ok(None);
    }
    let mut connection = Connection::open(server.endpoint()).await?;
    let stored = match connection.stored_columns(&table.name).await {
        Ok(stored) => stored,
        Err(QueryError::Refused { code, message }) => return Ok(Some(from_server(code, &message).message)),
        Err(QueryError::Failed(fault)) => return Err(fault),
    };
    connection.close().await;
    let why = match NAMES.map(|name| stored.iter().position(|column| column == name.as_bytes())) {
        [Some(start), Some(end)] if start == table.columns.len() && end == start + 1 => return Ok(None),
        [Some(start), Some(end)] if start < end => {
            "its dropped row start and end are hidden among its other columns; exclude it in filter.rules, run ALTER \
             TABLE ... FORCE on it, and include it again"
        }
        _ => "the server does not keep its hidden row start and row end in that order",
    };
    Ok(Some(why.to_owned()))
}

/// Whether the table's maps would look the same if they stood before its last column.
pub(super) fn could_move_unseen(entry: &TableEntry) -> bool {
    let TableEntry::Known(table) = entry else { return false };
    let last = table.columns.last();
    are_hidden(table) && last.is_some_and(|last| last.kind == ColumnType::Timestamp { fsp: 6 } && !last.nullable)
}

fn are_hidden(table: &TableDef) -> bool {
    table.is_system_versioned() && table.columns.iter().all(|column| column.bound != Some(PeriodBound::RowEnd))
}
