//! Checks that a user's SQL condition stays inside the parentheses that the worker puts around it.
//!
//! One that left them could undo a chunk's bounds, and so lose or repeat rows. The text is split as the server splits
//! it under `sql_mode=''`: `'` and `"` enclose strings, in which a backslash escapes, and backticks enclose names, in
//! which it does not. A doubled quote reads as two quoted texts in a row, which cover the same characters.
//! Whether the condition is valid SQL is for the server to say.

use std::str::Chars;

/// The error is the rest of a sentence about the condition.
pub(super) fn check(sql: &str) -> Result<(), String> {
    if sql.trim().is_empty() {
        return Err("is empty; write a SQL condition, or remove the entry".to_owned());
    }
    if sql.contains('\0') {
        return Err(r"holds a NUL character; inside a string, write \0".to_owned());
    }
    let mut depth = 0_usize;
    let mut rest = sql.chars();
    while let Some(character) = rest.next() {
        match (character, rest.clone().next()) {
            ('\'' | '"' | '`', _) => skip_quoted(&mut rest, character)?,
            ('(', _) => depth += 1,
            (')', _) => depth = depth.checked_sub(1).ok_or("has a `)` that closes nothing")?,
            (';', _) => {
                return Err("has a `;` outside quotes; write one condition, as it would follow WHERE".to_owned());
            }
            ('\\', _) => return Err("has a backslash outside quotes; remove it".to_owned()),
            ('#', _) | ('/', Some('*')) => return Err("has a comment; remove it".to_owned()),
            ('-', Some('-')) => {
                return Err("has a comment; remove it, or put a space between two minus signs".to_owned());
            }
            _ => {}
        }
    }
    if depth > 0 {
        return Err("has a `(` that is never closed".to_owned());
    }
    Ok(())
}

fn skip_quoted(rest: &mut Chars, quote: char) -> Result<(), String> {
    while let Some(character) = rest.next() {
        if character == quote {
            return Ok(());
        }
        if character == '\\' && quote != '`' {
            rest.next();
        }
    }
    Err(format!("has a {quote} that is never closed; in a string, a backslash escapes the next character"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn anything_may_stand_inside_quotes() {
        for sql in [
            "created >= '2026-01-01' AND (a - -1) / 2 * 3 IN (SELECT id\nFROM t)",
            r#"a = ');-- #/*' OR b = "'(" OR `c)'` = 1"#,
            r"a = 'it''s' OR a = 'it\'s)' OR a = '\\'",
            r"`a\` = `b``)`",
            "名前 = '表'",
        ] {
            assert_eq!(check(sql), Ok(()), "{sql}");
        }
    }

    #[test]
    fn what_could_leave_the_parentheses_is_refused() {
        for (sql, expected) in [
            (" \n", "is empty"),
            ("a = '\0'", "NUL"),
            ("a) OR (b", "closes nothing"),
            ("(a)) OR ((b)", "closes nothing"),
            (r"`a\`) OR (`b\`", "closes nothing"),
            (r"a = '\\') OR ('\\'", "closes nothing"),
            ("(a = ')'", "`(` that is never closed"),
            ("a = 'b", "' that is never closed"),
            (r"a = 'b\'", "' that is never closed"),
            (r#"a = "b\""#, "\" that is never closed"),
            ("`a", "` that is never closed"),
            ("a = 1;", "`;`"),
            (r"a = \'b\'", "backslash outside"),
            ("a # b", "comment"),
            ("a --\tb", "comment"),
            ("a --", "comment"),
            ("a /*! OR 1 */", "comment"),
        ] {
            let error = check(sql).expect_err(sql);
            assert!(error.contains(expected), "{sql}: {error}");
        }
    }
}
