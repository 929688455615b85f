//! A statement's tokens, for those who write it anew.

use std::ops::Range;

use crate::Session;
use crate::syntax::{Lexer, Token};

/// Each token and its place in `sql`, up to the first that cannot be read. Comments are left out, but not what a
/// version comment holds for that session's server.
pub fn tokens<'a>(sql: &'a str, session: &'a Session) -> impl Iterator<Item = (Token<'a>, Range<usize>)> {
    Lexer::new(sql, session).zip(Lexer::new(sql, session).spans())
}
