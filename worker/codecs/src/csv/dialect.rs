//! How text becomes a field, and a record fields again.
//!
//! No text is lost, given what the settings refuse. No number holds the quote or the delimiter's first character, and
//! neither does the null text, which is no number either. So a field that is not text ends at the next delimiter.
//! - With a quote, all text is inside quotes and NULL never is.
//! - Without one, a backslash goes before each character at which a reader could find a delimiter, and the null text
//!   starts with an escape that no text gets.

use std::borrow::Cow;

use changefeed_crds::settings::CsvSettings;

use crate::DecodeError;
use crate::decode::Result;
use crate::format::scan::clean_run;

/// Besides letters and digits, all that a decimal, a date, a time or an encoded binary string can hold.
const TAME_PUNCTUATION: &[u8] = b"+-./:= ";

#[derive(Clone)]
pub struct Dialect {
    delimiter: Box<[u8]>,
    quote: Option<u8>,
    null: Box<[u8]>,
    /// The quote, or else the delimiter's first byte.
    special: u8,
    is_tame_clean: bool,
}

pub struct Field<'a> {
    /// `None` is NULL.
    pub text: Option<Cow<'a, [u8]>>,
    pub is_quoted: bool,
}

impl Dialect {
    pub fn new(settings: &CsvSettings) -> Self {
        let special = settings.quote.or(settings.delimiter.bytes().next()).expect("a delimiter is not empty");
        Self {
            delimiter: settings.delimiter.as_bytes().into(),
            quote: settings.quote,
            null: settings.null.as_bytes().into(),
            special,
            is_tame_clean: !TAME_PUNCTUATION.contains(&special),
        }
    }

    #[inline]
    pub fn write_delimiter(&self, out: &mut Vec<u8>) {
        match &*self.delimiter {
            &[byte] => out.push(byte),
            bytes => out.extend_from_slice(bytes),
        }
    }

    #[inline]
    pub fn write_null(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.null);
    }

    #[inline]
    pub fn write_text(&self, out: &mut Vec<u8>, text: &[u8]) {
        out.reserve(text.len() + 2);
        match self.quote {
            Some(quote) => write_quoted(out, text, quote),
            None => self.write_escaped(out, text),
        }
    }

    /// Makes a text field of what `write` appends, which must be letters, digits and `TAME_PUNCTUATION`. With the usual
    /// options, that needs no second look.
    #[inline]
    pub fn write_tame<T>(&self, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        self.write_in_place(out, self.is_tame_clean, write)
    }

    /// The same for any text.
    #[inline]
    pub fn write_built<T>(&self, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        self.write_in_place(out, false, write)
    }

    /// Without quotes, as TiCDC writes a header, unless the name could not be read back then.
    pub fn write_name(&self, out: &mut Vec<u8>, name: &str) {
        let name = name.as_bytes();
        let is_bare = |at| !b"\r\n".contains(&name[at]) && name[at] != self.special && !self.delimits(&name[at..]);
        if self.quote.is_some() && *name != *self.null && (0..name.len()).all(is_bare) {
            out.extend_from_slice(name);
        } else {
            self.write_text(out, name);
        }
    }

    #[inline]
    fn write_in_place<T>(&self, out: &mut Vec<u8>, is_clean: bool, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let field = out.len();
        self.quote.into_iter().for_each(|quote| out.push(quote));
        let start = out.len();
        let outcome = write(out);
        if is_clean || self.unescaped_run(&out[start..]) == out.len() - start {
            self.quote.into_iter().for_each(|quote| out.push(quote));
        } else {
            let text = out.split_off(start);
            out.truncate(field);
            self.write_text(out, &text);
        }
        outcome
    }

    #[inline]
    fn unescaped_run(&self, text: &[u8]) -> usize {
        let special = self.special;
        clean_run(text, |byte| (byte == special) | (byte == b'\\') | (byte == b'\n') | (byte == b'\r'))
    }

    fn write_escaped(&self, out: &mut Vec<u8>, mut text: &[u8]) {
        loop {
            let (clean, rest) = text.split_at(self.unescaped_run(text));
            out.extend_from_slice(clean);
            let Some(&byte) = rest.first() else { return };
            let mut length = 1;
            match byte {
                b'\n' => out.extend_from_slice(br"\n"),
                b'\r' => out.extend_from_slice(br"\r"),
                b'\\' => out.extend_from_slice(br"\\"),
                _ if self.delimits(rest) => {
                    length = rest.len().min(self.delimiter.len());
                    for &byte in &rest[..length] {
                        // Not inside a character, so that the file stays UTF-8.
                        let starts_character = byte & 0xc0 != 0x80;
                        out.extend(starts_character.then_some(b'\\').into_iter().chain([byte]));
                    }
                }
                _ => out.push(byte),
            }
            text = &rest[length..];
        }
    }

    /// Whether a reader would find a delimiter at the start of a field's `rest`. It may reach into the one that
    /// follows the field: `|` before `||`.
    fn delimits(&self, rest: &[u8]) -> bool {
        rest.iter().chain(&self.delimiter).zip(&self.delimiter).all(|(found, wanted)| found == wanted)
    }

    /// `record` is without its terminator.
    pub fn split<'a>(&self, mut record: &'a [u8]) -> Result<Vec<Field<'a>>> {
        let mut fields = Vec::new();
        loop {
            let (field, rest) = match self.quote {
                Some(quote) if record.first() == Some(&quote) => {
                    let (text, rest) = read_quoted(&record[1..], quote)?;
                    (Field { text: Some(text), is_quoted: true }, rest)
                }
                _ => self.read_bare(record)?,
            };
            fields.push(field);
            if rest.is_empty() {
                return Ok(fields);
            }
            let next = rest.strip_prefix(&*self.delimiter);
            record = next.ok_or_else(|| DecodeError::malformed("no delimiter follows a closing quote"))?;
        }
    }

    fn read_bare<'a>(&self, record: &'a [u8]) -> Result<(Field<'a>, &'a [u8])> {
        let (mut text, mut rest) = (Vec::new(), record);
        while !rest.starts_with(&self.delimiter) {
            let (byte, tail) = match (rest, self.quote) {
                ([], _) => break,
                ([b'\\'], None) => return Err(DecodeError::malformed("a record ends in a backslash")),
                ([b'\\', b'n', tail @ ..], None) => (b'\n', tail),
                ([b'\\', b'r', tail @ ..], None) => (b'\r', tail),
                ([byte, ..], Some(quote)) if *byte == quote => {
                    return Err(DecodeError::malformed("a field has a quote, and does not start with one"));
                }
                ([b'\\', byte, tail @ ..], None) | ([byte, tail @ ..], _) => (*byte, tail),
            };
            text.push(byte);
            rest = tail;
        }
        let is_null = record[..record.len() - rest.len()] == *self.null;
        Ok((Field { text: (!is_null).then_some(text.into()), is_quoted: false }, rest))
    }
}

#[inline]
fn write_quoted(out: &mut Vec<u8>, mut text: &[u8], quote: u8) {
    out.push(quote);
    loop {
        let (clean, rest) = text.split_at(clean_run(text, |byte| byte == quote));
        out.extend_from_slice(clean);
        let [_, rest @ ..] = rest else { return out.push(quote) };
        out.extend_from_slice(&[quote; 2]);
        text = rest;
    }
}

/// `record` starts after the opening quote.
fn read_quoted(mut record: &[u8], quote: u8) -> Result<(Cow<'_, [u8]>, &[u8])> {
    let mut text = Vec::new();
    loop {
        let (clean, rest) = record.split_at(clean_run(record, |byte| byte == quote));
        match rest {
            [] => return Err(DecodeError::malformed("a quote is not closed")),
            [_, next, rest @ ..] if *next == quote => {
                text.extend_from_slice(&record[..=clean.len()]);
                record = rest;
            }
            [_, rest @ ..] if text.is_empty() => return Ok((clean.into(), rest)),
            [_, rest @ ..] => {
                text.extend_from_slice(clean);
                return Ok((text.into(), rest));
            }
        }
    }
}
