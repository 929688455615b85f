//! Converts stored text to UTF-8. Bytes that stand for no character are an error, where the server
//! itself would give a question mark.

use std::borrow::Cow;

use encoding_rs::DecoderResult;

use super::Charset;
use super::double_byte::DoubleByte;
use crate::error::Result;

#[derive(Debug)]
pub(super) enum Encoding {
    Utf8,
    Ascii,
    /// UTF-16 without surrogate pairs.
    Ucs2,
    Utf16,
    Utf16Le,
    Utf32,
    /// An extension of ASCII, as the WHATWG's Encoding Standard defines it.
    Web(&'static encoding_rs::Encoding),
    /// The same, where that standard fills unassigned codes with control characters and the server does not.
    WebWithGaps(&'static encoding_rs::Encoding),
    DoubleByte(&'static DoubleByte),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct TextDecoder {
    pub(super) charset: &'static Charset,
    pub(super) encoding: &'static Encoding,
}

impl TextDecoder {
    pub fn decode(self, bytes: &[u8]) -> Result<Cow<'_, str>> {
        if self.is_utf8(bytes) {
            return str::from_utf8(bytes).map(Cow::Borrowed).map_err(|_| self.charset.invalid_text());
        }
        let mut text = String::new();
        self.convert(bytes, &mut text).ok_or_else(|| self.charset.invalid_text())?;
        Ok(text.into())
    }

    /// Borrows from `bytes` where they need no conversion, and otherwise from the empty `scratch`.
    #[inline]
    pub fn decode_with<'a>(self, bytes: &'a [u8], scratch: &'a mut String) -> Result<&'a str> {
        if self.is_utf8(bytes) {
            return str::from_utf8(bytes).map_err(|_| self.charset.invalid_text());
        }
        self.convert(bytes, scratch).ok_or_else(|| self.charset.invalid_text())?;
        Ok(scratch)
    }

    #[inline]
    fn is_utf8(self, bytes: &[u8]) -> bool {
        match self.encoding {
            Encoding::Utf8 => true,
            Encoding::Ascii | Encoding::Web(_) | Encoding::WebWithGaps(_) | Encoding::DoubleByte(_) => bytes.is_ascii(),
            _ => false,
        }
    }

    fn convert(self, bytes: &[u8], out: &mut String) -> Option<()> {
        let mut push = |character: Option<char>| character.map(|character| out.push(character));
        match self.encoding {
            Encoding::Utf8 | Encoding::Ascii => None,
            Encoding::Ucs2 => units(bytes, u16::from_be_bytes)?.try_for_each(|unit| push(char::from_u32(unit.into()))),
            Encoding::Utf16 => char::decode_utf16(units(bytes, u16::from_be_bytes)?).try_for_each(|c| push(c.ok())),
            Encoding::Utf16Le => char::decode_utf16(units(bytes, u16::from_le_bytes)?).try_for_each(|c| push(c.ok())),
            Encoding::Utf32 => units(bytes, u32::from_be_bytes)?.try_for_each(|unit| push(char::from_u32(unit))),
            Encoding::Web(encoding) => convert_web(encoding, bytes, out),
            Encoding::DoubleByte(encoding) => encoding.convert(bytes, out),
            Encoding::WebWithGaps(encoding) => {
                convert_web(encoding, bytes, out).filter(|()| !out.contains(|c| matches!(c, '\u{80}'..='\u{9f}')))
            }
        }
    }
}

fn convert_web(encoding: &'static encoding_rs::Encoding, bytes: &[u8], out: &mut String) -> Option<()> {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    out.reserve(decoder.max_utf8_buffer_length_without_replacement(bytes.len())?);
    let (result, _) = decoder.decode_to_string_without_replacement(bytes, out, true);
    (result == DecoderResult::InputEmpty).then_some(())
}

/// `None` if the last unit is incomplete.
fn units<const N: usize, T>(bytes: &[u8], read: fn([u8; N]) -> T) -> Option<impl Iterator<Item = T>> {
    let (units, rest) = bytes.as_chunks();
    rest.is_empty().then(|| units.iter().copied().map(read))
}

#[cfg(test)]
mod tests {
    use super::super::ALL;

    #[test]
    fn malformed_text_is_never_repaired() {
        let cases: [(&str, &[u8]); 8] = [
            ("ascii", b"caf\xc3\xa9"),
            ("utf8mb4", b"\xed\xa0\x80"),
            ("ucs2", b"\x00a\x00"),
            ("utf16", b"\xd8\x3d\x00a"),
            ("utf16le", b"\x00\xde"),
            ("utf32", b"\x00\x11\x00\x00"),
            ("cp1251", b"\x98"),
            ("euckr", b"a\xb0"),
        ];
        for (name, bytes) in cases {
            let decoder = ALL.iter().find(|charset| charset.name == name).unwrap().decoder().unwrap();
            assert_eq!(decoder.decode(bytes).unwrap_err().to_string(), format!("the text is not valid {name}"));
            assert!(decoder.decode_with(bytes, &mut String::new()).is_err(), "{name}");
        }
    }
}
