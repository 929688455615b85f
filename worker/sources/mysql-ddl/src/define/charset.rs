//! The server's character sets.

use crate::{DdlError, Result};

pub const BINARY: &str = "binary";

/// By the most bytes that a character takes, from one to four.
const BY_WIDTH: [&[&str]; 4] = [
    &[
        "armscii8", "ascii", BINARY, "cp1250", "cp1251", "cp1256", "cp1257", "cp850", "cp852", "cp866", "dec8",
        "geostd8", "greek", "hebrew", "hp8", "keybcs2", "koi8r", "koi8u", "latin1", "latin2", "latin5", "latin7",
        "macce", "macroman", "swe7", "tis620",
    ],
    &["big5", "cp932", "euckr", "gb2312", "gbk", "sjis", "ucs2"],
    &["eucjpms", "ujis", "utf8mb3"],
    &["gb18030", "utf16", "utf16le", "utf32", "utf8mb4"],
];

/// The server's own spelling of a character set's name.
pub fn named(name: &str) -> Result<String> {
    let name = if name.eq_ignore_ascii_case("utf8") { "utf8mb3".into() } else { name.to_ascii_lowercase() };
    max_bytes(&name)?;
    Ok(name)
}

/// `None` for a collation that goes with whichever character set applies, as MariaDB's `uca1400_ai_ci` does.
pub fn of_collation(collation: &str) -> Result<Option<String>> {
    let stem = collation.split_once('_').map_or(collation, |(stem, _)| stem);
    if stem.eq_ignore_ascii_case("uca1400") || collation.eq_ignore_ascii_case("DEFAULT") {
        return Ok(None);
    }
    named(stem).map(Some)
}

/// The most bytes that one character takes.
pub fn max_bytes(charset: &str) -> Result<u64> {
    let width = (1..).zip(BY_WIDTH).find(|(_, names)| names.contains(&charset));
    width.map(|(bytes, _)| bytes).ok_or_else(|| DdlError(format!("the character set {charset:.64} is not known")))
}

pub fn is_utf8(charset: &str) -> bool {
    matches!(charset, "utf8mb3" | "utf8mb4")
}

/// Whether ASCII text has the same bytes in it.
pub fn extends_ascii(charset: &str) -> bool {
    !matches!(charset, "ucs2" | "utf16" | "utf16le" | "utf32" | "swe7")
}

/// Whether it holds characters beyond U+FFFF.
pub fn holds_all_of_unicode(charset: &str) -> bool {
    matches!(charset, "utf8mb4" | "utf16" | "utf16le" | "utf32" | "gb18030")
}

/// Whether `c` certainly comes back unchanged from a column in `charset`.
pub fn holds(charset: &str, c: char) -> bool {
    let encodes = |encoding: &'static encoding_rs::Encoding| {
        let mut buffer = [0; 4];
        let text = &*c.encode_utf8(&mut buffer);
        let (bytes, _, unmappable) = encoding.encode(text);
        !unmappable && encoding.decode_without_bom_handling(&bytes).0 == text
    };
    // The server's tables and the web's differ in control codes, and for East Asia in signs and rare letters.
    let printable = !c.is_control();
    let everyday = matches!(c, 'ぁ'..='ん' | 'ァ'..='ヶ' | '一'..='龥' | '가'..='힣');
    match charset {
        "swe7" => c.is_ascii_alphanumeric() || c == ' ',
        _ if c.is_ascii() || holds_all_of_unicode(charset) => true,
        "utf8mb3" | "ucs2" => c <= '\u{ffff}',
        "latin1" => encodes(encoding_rs::WINDOWS_1252),
        "latin2" => printable && encodes(encoding_rs::ISO_8859_2),
        "cp1250" => printable && encodes(encoding_rs::WINDOWS_1250),
        "cp1251" => printable && encodes(encoding_rs::WINDOWS_1251),
        "cp1257" => printable && encodes(encoding_rs::WINDOWS_1257),
        "cp866" => c.is_alphabetic() && encodes(encoding_rs::IBM866),
        "koi8r" => printable && encodes(encoding_rs::KOI8_R),
        "gbk" => everyday && encodes(encoding_rs::GBK),
        "euckr" => everyday && encodes(encoding_rs::EUC_KR),
        "cp932" => everyday && encodes(encoding_rs::SHIFT_JIS),
        _ => false,
    }
}

/// The text that `bytes` spell in `charset`, where that is certain.
pub fn decode(bytes: &[u8], charset: &str) -> Option<String> {
    if charset == "latin1" {
        Some(encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned())
    } else if is_utf8(charset) || charset == BINARY || (bytes.is_ascii() && extends_ascii(charset)) {
        String::from_utf8(bytes.into()).ok()
    } else {
        None
    }
}
