//! MariaDB's sequences. To the log each is a table of one row, which is written whenever values are reserved.

use changefeed_model::TableDef;

use super::cursor::Cursor;
use super::{TableOptions, TableSource, Token, table};
use crate::Result;

const COLUMNS: &str = "(
    next_not_cached_value BIGINT(21) NOT NULL,
    minimum_value BIGINT(21) NOT NULL,
    maximum_value BIGINT(21) NOT NULL,
    start_value BIGINT(21) NOT NULL COMMENT 'start value when sequences is created or value if RESTART is used',
    increment BIGINT(21) NOT NULL COMMENT 'increment value',
    cache_size BIGINT(21) UNSIGNED NOT NULL,
    cycle_option TINYINT(1) UNSIGNED NOT NULL
        COMMENT '0 if no cycles are allowed, 1 if the sequence should begin a new cycle when maximum_value is passed',
    cycle_count BIGINT(21) NOT NULL COMMENT 'How many cycles have been done'
)";

const WORDS: &[&str] = &[
    "INCREMENT",
    "BY",
    "START",
    "RESTART",
    "WITH",
    "NO",
    "MINVALUE",
    "NOMINVALUE",
    "MAXVALUE",
    "NOMAXVALUE",
    "CACHE",
    "NOCACHE",
    "CYCLE",
    "NOCYCLE",
];

/// All that follows the name in CREATE SEQUENCE.
pub fn source(cursor: &mut Cursor<'_>) -> Result<TableSource> {
    let mut source = table::source(&mut Cursor::new(COLUMNS, cursor.session), "")?;
    if let TableSource::Spec(spec) = &mut source {
        spec.options = options(cursor)?;
    }
    Ok(source)
}

/// All that follows the name in CREATE or ALTER SEQUENCE. `AS type`, which changes the columns, is not accepted.
pub fn options(cursor: &mut Cursor<'_>) -> Result<TableOptions> {
    let sets_values = |token: &Token<'_>| {
        (token.is_any(WORDS) || matches!(token, Token::Number(_) | Token::Symbol('=' | '+' | '-' | ','))).then_some(())
    };
    let mut options = TableOptions::default();
    while cursor.peek().is_some() {
        if cursor.take(sets_values).is_none() && table::option(cursor, &mut options)?.is_none() {
            return Err(cursor.expected("an option of a sequence"));
        }
    }
    Ok(options)
}

/// The server fixes a sequence's columns, so a table with others is none.
pub fn may_be_sequence(table: &TableDef) -> bool {
    table.columns.first().is_some_and(|first| first.name.eq_ignore_ascii_case("next_not_cached_value"))
}
