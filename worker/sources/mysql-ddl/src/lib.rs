//! Follows MySQL and MariaDB table definitions through the statements in a binlog's query events.
//!
//! A binlog's rows carry no column names, signs or labels by default, so a wrong definition changes
//! values without any error. Hence the contract: **a definition is right, or it is
//! [`Unknown`](changefeed_model::TableEntry::Unknown)**. Three things uphold it.
//!
//! - Every word of a table statement must be understood. Only expressions and partition clauses are
//!   skipped, and neither can define a column or a key.
//! - The server accepted every logged statement. So if one does not fit our definition (it drops a
//!   column that we lack, say), then our definition was wrong, and it is given up.
//! - A definition is replaced whole, after the entire statement has been worked through.
//!
//! ```text
//! text --syntax--> statement --define--> table definition --apply--> catalog and changes
//! ```
//!
//! In a few cases the log misleads, and nothing in the statement shows it. The caller's check of each
//! table map against the definition is the guard for all but the last, though by default
//! MySQL 5.7 and MariaDB put no character sets in their table maps.
//!
//! - `CREATE ... IF NOT EXISTS` is logged even if the object existed, unseen by the catalog.
//! - `CREATE TABLE ... LIKE` a temporary table is logged without the table's character set. Where no table
//!   map would tell, [`Session::used_temporary_table`] gives the table up.
//! - Under statement logging, DDL on a temporary table reads like DDL on the table that it hides.
//!   MariaDB logs `RENAME TABLE` of one under row logging too.
//! - MariaDB does not log `old_mode`. We take `utf8` for `utf8mb3`, as its default does.
//! - Whether the server still counts an index as a foreign key's own, and so may drop it unasked, is
//!   not always shown. That can change the automatic name of a later index, never a column.
//!
//! On MariaDB a sequence is a table like any other, and JSON is LONGTEXT. A table with a `YEAR(2)`, or one
//! that is system-versioned by transaction id, is unknown.
//!
//! The parser is our own because `sqlparser` 0.64 has no `CONVERT TO CHARACTER SET` or `RENAME INDEX`
//! in `ALTER TABLE`, and runs every `/*!50100 version comment */` whatever its version. Nothing here
//! recurses, so no nesting can exhaust the stack.

mod apply;
mod classify;
mod define;
mod displace;
mod elsewhere;
mod rename;
mod session;
mod spelling;
mod syntax;

use changefeed_model::{TableDef, TableName};

pub use apply::{Applied, affected_tables, apply};
pub use classify::{Statement, classify, may_rebuild};
pub use define::charset::{holds_all_of_unicode, max_bytes};
pub use define::{VERSIONED_BY_TRANSACTION, has_doubtful_labels};
pub use displace::{Bearing, bearing, creates_table, displaced_tables};
pub use elsewhere::{Outline, cascades, outline, table_statement, view_statement};
pub use rename::{named_objects, renamed_columns, with_names};
pub use session::Session;
pub use spelling::tokens;
pub use syntax::Token;

/// Why a definition cannot be told.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DdlError(String);

type Result<T, E = DdlError> = std::result::Result<T, E>;

/// Reads the output of `SHOW CREATE TABLE`, taken with an empty `sql_mode` and utf8mb4 results.
///
/// MySQL 5.7 and MariaDB print a binary default as it is, so the output may not be UTF-8. It is safe to
/// put U+FFFD for such bytes.
///
/// It does not show where MariaDB hides a row's start and end, which the definition takes to be last.
///
/// The server cannot print every ENUM and SET label: see [`has_doubtful_labels`].
pub fn parse_create_table(show_create_table: &str, name: &TableName, session: &Session) -> Result<TableDef> {
    let session = Session {
        database: name.schema.clone(),
        sql_mode: 0,
        explicit_defaults_for_timestamp: true,
        ..session.clone()
    };
    match syntax::parse(show_create_table, &session)? {
        syntax::Command::CreateTable { source, .. } => match source? {
            syntax::TableSource::Spec(spec) => {
                define::create_table(name, &syntax::TableSpec { author: syntax::Author::Show, ..spec }, None, &session)
            }
            syntax::TableSource::Like(_) => Err(DdlError("the statement lists no columns".into())),
        },
        _ => Err(DdlError("the statement does not create a table".into())),
    }
}
