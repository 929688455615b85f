//! Puts a statement in other names, and tells which columns it renames.
//!
//! The public functions are for stages that have a statement without its session. Few settings change where a token
//! ends, and a wrong guess at those leaves a quote unclosed or a string in the place of a name, so each is tried in turn.

use changefeed_model::{Ddl, TableName};

use crate::syntax::{Lexer, Mention, column_renames, mentions};
use crate::{Result, Session};

/// A server logs a version comment that it skipped as a plain comment, so all others count.
const ANY_VERSION: u32 = 999_999;

/// The statement with `target`'s answer in the place of each database, table, view and sequence that it names. A
/// database is a name with an empty `table`. `database` is the session's default.
///
/// If any name changes, each is written with its database, so the result means the same in any session. All other text
/// stays as it is.
pub fn with_names(
    sql: &str,
    database: &str,
    mariadb: bool,
    target: impl Fn(&TableName) -> TableName,
) -> Result<String> {
    under_any_mode(database, mariadb, |session| {
        let found = mentions(sql, session)?;
        let renamed: Vec<_> = found.iter().map(|old| Mention { name: target(&old.name), ..old.clone() }).collect();
        Ok(if renamed == found { sql.to_owned() } else { spelled_out(sql, session, &renamed) })
    })
}

/// Each database, table, view and sequence that the statement names, in the order of its text. `None` if that cannot be
/// told.
pub fn named_objects(sql: &str, session: &Session) -> Option<Vec<TableName>> {
    Some(mentions(sql, session).ok()?.into_iter().map(|mention| mention.name).collect())
}

/// Consumers run a change's text in the change's own database. Where that is not the session's, this writes the
/// session's into the names that rely on it. Changes that shared the text still do, since it must be run only once.
///
/// Text in which the names cannot be found stays as it is.
pub(crate) fn qualify(changes: &mut [Ddl], sql: &str, session: &Session) {
    if changes.iter().all(|change| change.is_restated || change.name.schema == session.database) {
        return;
    }
    let Ok(mut found) = mentions(sql, session) else { return };
    found.retain(|mention| mention.relies_on_session);
    let text = spelled_out(sql, session, &found);
    changes.iter_mut().filter(|change| !change.is_restated).for_each(|change| change.sql.clone_from(&text));
}

/// The statement with each mention's full name in the place of its tokens.
fn spelled_out(sql: &str, session: &Session, mentions: &[Mention]) -> String {
    let spans: Vec<_> = Lexer::new(sql, session).spans().collect();
    let (mut text, mut copied) = (String::new(), 0);
    for mention in mentions {
        let start = spans[mention.tokens.start].start;
        text.push_str(&sql[copied..start]);
        text.push_str(&quoted(&mention.name));
        copied = match spans[mention.tokens.clone()].last() {
            Some(last) => last.end,
            None => {
                text.push(' ');
                start
            }
        };
    }
    text + &sql[copied..]
}

/// The old and the new name of each column that the statement renames or defines anew.
pub fn renamed_columns(sql: &str, mariadb: bool) -> Result<Vec<(String, String)>> {
    under_any_mode("", mariadb, |session| column_renames(sql, session))
}

/// The first success, or else the error under the default mode.
fn under_any_mode<T>(database: &str, mariadb: bool, read: impl Fn(&Session) -> Result<T>) -> Result<T> {
    let under = |sql_mode| {
        read(&Session {
            database: database.into(),
            sql_mode,
            server_version: ANY_VERSION,
            mariadb,
            ..Session::default()
        })
    };
    let (quotes, escapes) = (Session::ANSI_QUOTES, Session::NO_BACKSLASH_ESCAPES);
    under(0).or_else(|why| [quotes, escapes, quotes | escapes].into_iter().find_map(|mode| under(mode).ok()).ok_or(why))
}

pub(crate) fn quoted(name: &TableName) -> String {
    let parts = [&name.schema, &name.table].into_iter().filter(|part| !part.is_empty());
    parts.map(|part| format!("`{}`", part.replace('`', "``"))).collect::<Vec<_>>().join(".")
}
