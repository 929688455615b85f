//! What each code of a legacy character set means, as the server itself converts it.
//!
//! Published tables differ from the server's in a few codes of nearly every set, so none is used.

use std::fmt;
use std::ops::RangeInclusive;

use super::Charset;
use crate::error::{BinlogError, Result};

/// The values that each byte of a code may have.
type Shape = &'static [RangeInclusive<u8>];

const ONE_BYTE: Shape = &[0..=0xff];
const TWO_BYTES: Shape = &[0x80..=0xff, 0..=0xff];
/// Of ujis and eucjpms.
const THREE_BYTES: Shape = &[0x8f..=0x8f, 0x80..=0xff, 0x80..=0xff];
/// Of gb18030, for the rest of the first plane.
const FOUR_BYTES: Shape = &[0x81..=0x84, 0x30..=0x39, 0x81..=0xfe, 0x30..=0x39];
/// Of gb18030, which counts through the other planes in order. These million codes need no table.
const OTHER_PLANES: Shape = &[0x90..=0xe3, 0x30..=0x39, 0x81..=0xfe, 0x30..=0x39];

pub struct CodeTable {
    pub(super) charset: &'static Charset,
    /// For each shape of code, the character at each `rank`.
    characters: Vec<(Shape, Vec<Option<char>>)>,
    extends_ascii: bool,
}

impl CodeTable {
    /// A statement for any MySQL or MariaDB server. Each row has a code and its UTF-8 form, in hexadecimal.
    pub fn query(charset: &str) -> Result<String, BinlogError> {
        let charset = Charset::named(charset)?;
        let codes = |shape: &Shape| {
            let byte = |(at, range): (usize, &RangeInclusive<u8>)| {
                let numbers: Vec<_> = range.clone().map(|number| format!("SELECT {number} AS n")).collect();
                (format!("b{at}.n"), format!("({}) b{at}", numbers.join(" UNION ALL ")))
            };
            let (bytes, tables): (Vec<_>, Vec<_>) = shape.iter().enumerate().map(byte).unzip();
            format!("SELECT CHAR({}) AS code FROM {}", bytes.join(", "), tables.join(", "))
        };
        let codes = shapes(charset).iter().map(codes).collect::<Vec<_>>().join(" UNION ALL ");
        let text = format!("CONVERT(code USING {})", charset.name);
        // Servers cut, replace or reject bytes that are not well formed. The limit overrides `sql_select_limit`.
        Ok(format!(
            "SELECT HEX(code), HEX(CONVERT({text} USING utf8mb4)) FROM ({codes}) codes \
             WHERE HEX({text}) = HEX(code) AND CHAR_LENGTH({text}) = 1 LIMIT 1000000"
        ))
    }

    /// `answer` is the result of [`CodeTable::query`].
    pub fn new(charset: &str, answer: &[(String, String)]) -> Result<Self, BinlogError> {
        let charset = Charset::named(charset)?;
        let room = |&shape: &Shape| (shape, vec![None; shape.iter().map(ExactSizeIterator::len).product()]);
        let mut table = Self { charset, characters: shapes(charset).iter().map(room).collect(), extends_ascii: false };
        for (code, text) in answer {
            table.insert(code, text).ok_or_else(|| {
                let name = charset.name;
                BinlogError::unsupported(format_args!("the server converts the {name} code {code} to {text:?}"))
            })?;
        }
        table.extends_ascii = (0..0x80).all(|byte| table.first(&[byte]) == Some((byte.into(), 1)));
        Ok(table)
    }

    fn insert(&mut self, code: &str, text: &str) -> Option<()> {
        let (code, text) = (hex::decode(code).ok()?, String::from_utf8(hex::decode(text).ok()?).ok()?);
        // These are the server's ways to say that it does not know a code. Only gb18030 has one for U+FFFD.
        let character = match text.as_str() {
            "" => return Some(()),
            "?" if code != b"?" => return Some(()),
            "\u{fffd}" if !self.has_other_planes() => return Some(()),
            character => character.parse().ok()?,
        };
        let (shape, characters) = self.characters.iter_mut().find(|(shape, _)| shape.len() == code.len())?;
        characters[rank(shape, &code)?] = Some(character);
        Some(())
    }

    /// Borrows from `bytes` where they need no conversion, and otherwise from the empty `scratch`.
    #[inline]
    pub(crate) fn decode_with<'a>(&self, mut bytes: &'a [u8], scratch: &'a mut String) -> Result<&'a str> {
        if self.extends_ascii && bytes.is_ascii() {
            return str::from_utf8(bytes).map_err(|_| self.charset.invalid_text());
        }
        while !bytes.is_empty() {
            let (character, len) = self.first(bytes).ok_or_else(|| self.charset.invalid_text())?;
            scratch.push(character);
            bytes = &bytes[len..];
        }
        Ok(scratch)
    }

    /// The first character and the length of its code. No code is the start of another.
    #[inline]
    fn first(&self, bytes: &[u8]) -> Option<(char, usize)> {
        let listed = |(shape, characters): &(Shape, Vec<_>)| Some((characters[rank(shape, bytes)?]?, shape.len()));
        self.characters.iter().find_map(listed).or_else(|| {
            let rank = rank(OTHER_PLANES, bytes).filter(|_| self.has_other_planes())?;
            Some((char::from_u32(0x1_0000 + rank as u32)?, OTHER_PLANES.len()))
        })
    }

    fn has_other_planes(&self) -> bool {
        self.charset.name == "gb18030"
    }
}

impl fmt::Debug for CodeTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CodeTable({})", self.charset.name)
    }
}

fn shapes(charset: &Charset) -> &'static [Shape] {
    match charset.widest {
        1 => &[ONE_BYTE],
        2 => &[ONE_BYTE, TWO_BYTES],
        3 => &[ONE_BYTE, TWO_BYTES, THREE_BYTES],
        _ => &[ONE_BYTE, TWO_BYTES, FOUR_BYTES],
    }
}

/// The place of the code at the start of `bytes` among all codes of that shape, if it is one.
#[inline]
fn rank(shape: Shape, bytes: &[u8]) -> Option<usize> {
    shape.iter().zip(bytes.get(..shape.len())?).try_fold(0, |rank, (range, byte)| {
        range.contains(byte).then(|| rank * range.len() + usize::from(byte - range.start()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(answer: &[(&str, &str)]) -> Result<CodeTable> {
        CodeTable::new("gb18030", &Vec::from_iter(answer.iter().map(|&(code, text)| (code.into(), text.into()))))
    }

    #[test]
    fn a_code_that_is_cut_short_or_unlisted_is_an_error() {
        let table = table(&[("61", "61"), ("B0A1", "E5958A"), ("B0A2", "3F")]).unwrap();
        assert_eq!(table.decode_with(b"a\xb0\xa1\x90\x30\x81\x30", &mut String::new()), Ok("a啊\u{10000}"));
        for bytes in [&b"b"[..], b"a\xb0", b"\xb0\xa2", b"\x90\x30\x81", b"\xe3\x32\x9a\x36", b"\x85\x30\x81\x30"] {
            assert!(table.decode_with(bytes, &mut String::new()).is_err(), "{bytes:?}");
        }
    }

    #[test]
    fn an_answer_that_makes_no_sense_is_refused() {
        for row in [("", "61"), ("61", "6162"), ("61", "FF"), ("6161", "61"), ("8F8080", "61"), ("x", "61")] {
            assert!(table(&[row]).is_err(), "{row:?}");
        }
    }
}
