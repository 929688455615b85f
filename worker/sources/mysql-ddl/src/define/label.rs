//! The labels of ENUM and SET columns.
//!
//! A row in the log holds only a label's number, so a wrong label here is a wrong value downstream.
//! The server does not always keep a label as written: it stores `?` for a character that the column
//! cannot hold, and CONVERT TO keeps a label's bytes while changing what they mean. So a label is
//! accepted only where it certainly comes through unchanged.

use changefeed_model::{Column, ColumnType};

use super::charset::{self, BINARY};
use crate::syntax::{Author, Literal};
use crate::{DdlError, Result, Session};

/// Whether a column that [`parse_create_table`](crate::parse_create_table) read may have other labels than it shows.
///
/// `SHOW CREATE TABLE` and `information_schema` print `?` for each character beyond U+FFFF, so any `?`
/// in a column that can hold those may stand for one. The true label shows only in a row that has it,
/// and in a table map under `binlog_row_metadata=FULL`. Labels that [`apply`](crate::apply) read are exact.
pub fn has_doubtful_labels(column: &Column) -> bool {
    let (ColumnType::Enum { labels } | ColumnType::Set { labels }) = &column.kind else { return false };
    column.charset.as_deref().is_some_and(|charset| labels.iter().any(|label| may_hide_characters(label, charset)))
}

fn may_hide_characters(label: &str, charset: &str) -> bool {
    charset::holds_all_of_unicode(charset) && label.contains('?')
}

/// The label that the server keeps for `written`.
pub fn resolve(written: &Literal, charset: &str, author: Author, session: &Session) -> Result<String> {
    let label = match written {
        Literal::Text(text) if author == Author::Show => Some(text.clone()),
        Literal::Text(text) => {
            // The server escapes what it prints even in a mode that does not read escapes.
            let misread = text.contains('\\') && session.has_mode(Session::NO_BACKSLASH_ESCAPES);
            if matches!(author, Author::Log | Author::Dump) && (misread || may_hide_characters(text, charset)) {
                return Err(DdlError(format!("the log may not show the label '{text:.64}' as it is")));
            }
            // U+FFFD is what remains of bytes that could not be decoded.
            let intact = text.chars().all(|c| c != char::REPLACEMENT_CHARACTER && charset::holds(charset, c));
            intact.then(|| text.clone())
        }
        Literal::Bytes(bytes) => charset::decode(bytes, charset),
        _ => None,
    };
    // MySQL 5.7 ends a label at a NUL.
    let label = label.filter(|label| !label.contains('\0') || session.mariadb || session.is_mysql_since(80000));
    let label = label.ok_or_else(|| DdlError(format!("it is not certain how {charset} stores one of the labels")))?;
    Ok(if charset == BINARY { label } else { label.trim_end_matches(' ').into() })
}

/// Fails unless the bytes of `labels` in `from` spell the same in `to`.
pub fn check_conversion(labels: &[String], from: &str, to: &str) -> Result<()> {
    let survives = |label: &String| {
        let ascii = label.is_ascii() && charset::extends_ascii(from) && charset::extends_ascii(to);
        let utf8 = charset::is_utf8(from)
            && (to == BINARY || (charset::is_utf8(to) && label.chars().all(|c| charset::holds(to, c))));
        // After the conversion nothing would mark a hidden character as doubtful.
        (ascii || utf8) && !may_hide_characters(label, from)
    };
    if from == to || labels.iter().all(survives) {
        return Ok(());
    }
    Err(DdlError(format!("converting from {from} to {to} may garble the labels")))
}
