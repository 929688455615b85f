//! Reorders the server's JSON text, whose keys are sorted by length, into the bytewise order of a value.
//!
//! Scalars are copied as they are, since the binlog's are printed as the server prints them. The text is
//! read once into a flat list of its values, and written once from that.

use std::ops::Range;

use super::unexpected;
use crate::error::Result;
use crate::value::JSON_DEEPEST;

/// MySQL 5.7 forgets to escape U+001F, and the line breaks of its own base64.
const UNESCAPED: [char; 2] = ['\u{1f}', '\n'];

#[derive(Debug, Default)]
pub(super) struct Sorter {
    /// Each value, followed by those within it.
    nodes: Vec<Node>,
    /// A stack, with the members of every container that is being written.
    members: Vec<usize>,
    out: String,
}

#[derive(Debug)]
struct Node {
    /// Within the text, quotes included. Empty outside an object.
    key: Range<usize>,
    value: Range<usize>,
    /// The index of the first node that is not within this one.
    end: usize,
}

impl Sorter {
    pub fn shrink(&mut self) {
        const KEPT: usize = 1 << 10;
        self.nodes.clear();
        self.nodes.shrink_to(KEPT);
        self.members.shrink_to(KEPT);
        self.out.clear();
        self.out.shrink_to(16 * KEPT);
    }

    pub fn sorted<'a>(&'a mut self, cell: &'a [u8]) -> Result<&'a str> {
        let text = str::from_utf8(cell).map_err(|_| unexpected("JSON in valid UTF-8"))?;
        if !text.contains('{') && !text.contains(UNESCAPED) && !text.is_empty() {
            return Ok(text);
        }
        self.nodes.clear();
        self.out.clear();
        self.read(cell, 0..0, 0, 0).filter(|&end| end == cell.len()).ok_or_else(|| unexpected("JSON"))?;
        self.write(text, 0);
        if self.out.contains(UNESCAPED) {
            self.out = self.out.replace('\u{1f}', r"\u001f").replace('\n', r"\n");
        }
        Ok(&self.out)
    }

    /// Returns where the value that begins at `start` ends.
    fn read(&mut self, text: &[u8], key: Range<usize>, start: usize, depth: usize) -> Option<usize> {
        let index = self.nodes.len();
        self.nodes.push(Node { key, value: start..start, end: 0 });
        let skip = |at: usize, expected: &[u8]| text[at..].starts_with(expected).then_some(at + expected.len());
        let end = match *text.get(start).filter(|_| depth <= JSON_DEEPEST)? {
            b'"' => string_end(text, start)?,
            open @ (b'[' | b'{') => {
                let close = if open == b'[' { b"]" } else { b"}" };
                let mut at = start + 1;
                while skip(at, close).is_none() {
                    if at > start + 1 {
                        at = skip(at, b", ")?;
                    }
                    let mut key = at..at;
                    if open == b'{' {
                        key.end = string_end(text, at)?;
                        at = skip(key.end, b": ")?;
                    }
                    at = self.read(text, key, at, depth + 1)?;
                }
                at + 1
            }
            _ => {
                let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
                Some(start + text[start..].iter().take_while(in_word).count()).filter(|&end| end > start)?
            }
        };
        (self.nodes[index].value.end, self.nodes[index].end) = (end, self.nodes.len());
        Some(end)
    }

    fn write(&mut self, text: &str, index: usize) {
        let Node { ref value, end, .. } = self.nodes[index];
        let value = &text[value.clone()];
        if end == index + 1 {
            return self.out.push_str(value);
        }
        let first = self.members.len();
        let mut member = index + 1;
        while member < end {
            self.members.push(member);
            member = self.nodes[member].end;
        }
        let is_object = value.starts_with('{');
        if is_object {
            let key = |member: &usize| unescaped(&text.as_bytes()[self.nodes[*member].key.clone()]);
            self.members[first..].sort_unstable_by(|a, b| key(a).cmp(key(b)));
        }

        self.out.push(if is_object { '{' } else { '[' });
        for position in first..self.members.len() {
            let member = self.members[position];
            if position > first {
                self.out.push_str(", ");
            }
            if is_object {
                self.out.push_str(&text[self.nodes[member].key.clone()]);
                self.out.push_str(": ");
            }
            self.write(text, member);
        }
        self.out.push(if is_object { '}' } else { ']' });
        self.members.truncate(first);
    }
}

/// Past the closing quote of the string that opens at `start`.
fn string_end(text: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    text.get(start).filter(|&&byte| byte == b'"')?;
    loop {
        at += text.get(at..)?.iter().position(|byte| matches!(byte, b'"' | b'\\'))?;
        if text[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// The bytes of a quoted string. The server writes `\u` only for control characters.
fn unescaped(quoted: &[u8]) -> impl Iterator<Item = u8> {
    let mut bytes = quoted[1..quoted.len() - 1].iter().copied();
    std::iter::from_fn(move || match bytes.next()? {
        b'\\' => Some(match bytes.next()? {
            b'b' => 0x08,
            b'f' => 0x0c,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'u' => {
                bytes.by_ref().take(4).fold(0, |code, hex| code << 4 | char::from(hex).to_digit(16).unwrap_or(0) as u8)
            }
            itself => itself,
        }),
        byte => Some(byte),
    })
}
