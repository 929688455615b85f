//! The path of an edit, which the server spells out as `$.a."b c"[3][last-1]`.

use std::borrow::Cow;

use super::DEEPEST;
use crate::error::{BinlogError, Result};

#[derive(Debug, PartialEq)]
pub(super) enum Step<'a> {
    Member(Cow<'a, [u8]>),
    Element(Position),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Position {
    FromStart(usize),
    FromEnd(usize),
}

impl Position {
    /// `None` if an array of that length has no such element.
    pub fn within(self, len: usize) -> Option<usize> {
        match self {
            Self::FromStart(index) => (index < len).then_some(index),
            Self::FromEnd(back) => len.checked_sub(back)?.checked_sub(1),
        }
    }

    /// Where an insert goes: past either end means at that end.
    pub fn nearest(self, len: usize) -> usize {
        self.within(len).unwrap_or(if matches!(self, Self::FromStart(_)) { len } else { 0 })
    }
}

/// Replaces the contents of `steps`.
pub(super) fn parse<'a>(path: &'a [u8], steps: &mut Vec<Step<'a>>) -> Result<()> {
    let unreadable = || BinlogError::corrupt("the path of a JSON edit cannot be read");
    steps.clear();
    let mut rest = path.strip_prefix(b"$").ok_or_else(unreadable)?;
    while !rest.is_empty() {
        let (step, after) = step(rest).filter(|_| steps.len() < DEEPEST).ok_or_else(unreadable)?;
        steps.push(step);
        rest = after;
    }
    Ok(())
}

fn step(path: &[u8]) -> Option<(Step<'_>, &[u8])> {
    match path {
        [b'.', b'"', rest @ ..] => quoted(rest).map(|(key, rest)| (Step::Member(key.into()), rest)),
        [b'.', rest @ ..] => {
            let len = rest.iter().position(|byte| b".[".contains(byte)).unwrap_or(rest.len());
            let (key, rest) = rest.split_at(len);
            let is_name = !key.is_empty() && !key.iter().any(|byte| b"*\\\" ".contains(byte));
            is_name.then(|| (Step::Member(key.into()), rest))
        }
        [b'[', rest @ ..] => {
            let (inside, rest) = rest.split_at(rest.iter().position(|&byte| byte == b']')?);
            let inside = str::from_utf8(inside).ok()?;
            let position = match inside.strip_prefix("last") {
                Some("") => Position::FromEnd(0),
                Some(back) => Position::FromEnd(back.strip_prefix('-')?.parse().ok()?),
                None => Position::FromStart(inside.parse().ok()?),
            };
            Some((Step::Element(position), &rest[1..]))
        }
        _ => None,
    }
}

/// Reads up to the closing quote. The server uses `\u` for control characters only.
fn quoted(mut rest: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let mut key = Vec::new();
    loop {
        let (byte, len) = match *rest {
            [b'"', ..] => return Some((key, &rest[1..])),
            [b'\\', b'u', b'0', b'0', high @ b'0'..=b'7', low, ..] => {
                ((high - b'0') << 4 | char::from(low).to_digit(16)? as u8, 6)
            }
            [b'\\', escape, ..] => {
                (b"\"\\/\x08\x0c\n\r\t"[br#""\/bfnrt"#.iter().position(|&known| known == escape)?], 2)
            }
            [byte, ..] => (byte, 1),
            [] => return None,
        };
        key.push(byte);
        rest = &rest[len..];
    }
}
