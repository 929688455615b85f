//! A statement in the log, with the session that it ran in.

use std::borrow::Cow;

use changefeed_mysql_binlog::QueryEvent;
use changefeed_mysql_ddl::{Session, Statement, classify};

use crate::errors::code;
use crate::settings::Facts;

pub(crate) struct Query<'a> {
    pub(crate) sql: Cow<'a, str>,
    pub(crate) session: Session,
    pub(crate) statement: Statement,
    /// Why `sql` cannot be taken at its word, although it still shows what kind of statement it is.
    pub(crate) doubt: Option<String>,
}

impl<'a> Query<'a> {
    pub(crate) fn new(event: &'a QueryEvent, facts: &Facts) -> Self {
        let defaults = &facts.session;
        let (sql, doubt) = match event.text() {
            // A DROP that also names missing tables has still dropped the others.
            Ok(sql) if event.error_code == code::UNKNOWN_TABLE => (sql, None),
            Ok(sql) => {
                (sql, (event.error_code != 0).then(|| format!("it failed part-way, with error {}", event.error_code)))
            }
            Err(error) => (String::from_utf8_lossy(&event.sql), Some(error.to_string())),
        };
        let session = Session {
            database: String::from_utf8_lossy(&event.database).into_owned(),
            sql_mode: event.sql_mode(),
            server_charset: event.server_charset().unwrap_or(&defaults.server_charset).to_owned(),
            explicit_defaults_for_timestamp: event
                .explicit_defaults_for_timestamp()
                .unwrap_or(facts.explicit_defaults_for_timestamp),
            used_temporary_table: event.used_temporary_table,
            ..*defaults
        };
        Self { statement: classify(&sql, &session), sql, session, doubt }
    }

    /// The name in `SAVEPOINT name` or `ROLLBACK TO name`, which the server writes in just that form.
    pub(super) fn savepoint(&self) -> String {
        let quoted = self.sql.strip_prefix("SAVEPOINT ").or(self.sql.strip_prefix("ROLLBACK TO ")).unwrap_or(&self.sql);
        quoted.trim_matches(['`', '"']).to_lowercase()
    }

    /// The verb and the transaction's name in `XA VERB name`, which the server writes in just that form.
    pub(crate) fn xa(&self) -> (&str, &str) {
        self.sql.strip_prefix("XA ").and_then(|rest| rest.split_once(' ')).unwrap_or_default()
    }

    /// Tells whether the statement has a name as a word of its own, in any case.
    pub(crate) fn mentions(&self) -> impl Fn(&str) -> bool + use<> {
        let sql = self.sql.to_lowercase().replace("``", "`").replace("\"\"", "\"");
        let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
        move |name| {
            let name = name.to_lowercase();
            sql.match_indices(&name)
                .any(|(at, _)| !sql[..at].ends_with(is_word) && !sql[at + name.len()..].starts_with(is_word))
        }
    }

    /// The statement's start, for an error. It stops before any string, which could be private.
    pub(crate) fn excerpt(&self) -> String {
        let before_strings = self.sql.split(['\'', '"']).next().unwrap_or_default();
        let start = &before_strings[..before_strings.floor_char_boundary(120)];
        let cut = if start.len() < self.sql.len() { "..." } else { "" };
        format!("{}{cut}", start.split_whitespace().collect::<Vec<_>>().join(" "))
    }
}
