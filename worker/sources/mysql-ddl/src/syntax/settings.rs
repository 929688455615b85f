//! MariaDB's `SET STATEMENT variable = value, ... FOR statement`, which is logged whole.

use super::Token;

/// The variables that change what DDL means. The server reads the statement under the session's values
/// and runs it under the statement's, and the log has only one of the two.
const DECISIVE: &[&str] =
    &["sql_mode", "old_mode", "explicit_defaults_for_timestamp", "character_set_server", "collation_server"];

/// Moves `tokens`, which stand after `SET STATEMENT`, to the statement proper. Tells whether a variable
/// on the way changes what DDL means, or gives `None` if no statement follows.
pub fn skip_settings<'a>(tokens: &mut impl Iterator<Item = Token<'a>>) -> Option<bool> {
    let (mut depth, mut decisive) = (0_usize, false);
    loop {
        match tokens.next()? {
            Token::Symbol('(') => depth += 1,
            Token::Symbol(')') => depth = depth.checked_sub(1)?,
            token if depth == 0 && token.is("FOR") => return Some(decisive),
            Token::Name(name) => decisive |= Token::Word(&name).is_any(DECISIVE),
            token => decisive |= token.is_any(DECISIVE),
        }
    }
}
