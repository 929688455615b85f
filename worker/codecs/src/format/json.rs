//! JSON strings, escaped as TiCDC escapes them: only what JSON requires.

use base64::Engine as _;
use base64::engine::general_purpose::{GeneralPurpose, STANDARD};

use super::{labels, spelled};

#[inline]
pub fn write_string(out: &mut Vec<u8>, text: &str) {
    out.reserve(text.len() + 2);
    out.push(b'"');
    write_escaped(out, text);
    out.push(b'"');
}

/// A part of a string, without the quotes.
#[inline]
pub fn write_escaped(out: &mut Vec<u8>, text: &str) {
    let mut rest = text.as_bytes();
    loop {
        let (clean, tail) = rest.split_at(clean_run::<false>(rest));
        out.extend_from_slice(clean);
        let Some((&byte, tail)) = tail.split_first() else { return };
        write_escape(out, byte);
        rest = tail;
    }
}

#[inline]
pub fn write_base64(out: &mut Vec<u8>, bytes: &[u8]) {
    out.push(b'"');
    append_base64(out, bytes, &STANDARD);
    out.push(b'"');
}

/// Without quotes.
#[inline]
pub fn append_base64(out: &mut Vec<u8>, bytes: &[u8], alphabet: &GeneralPurpose) {
    let start = out.len();
    out.resize(start + bytes.len().div_ceil(3) * 4, 0);
    alphabet.encode_slice(bytes, &mut out[start..]).expect("there is room for four characters in every three bytes");
}

/// Without quotes.
pub fn append_hex(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend(bytes.iter().flat_map(|byte| [byte >> 4, byte & 15].map(hex_digit)));
}

/// One string of the parts, with commas between them.
pub fn write_joined<'a>(out: &mut Vec<u8>, parts: impl Iterator<Item = &'a str>, escape: fn(&mut Vec<u8>, &str)) {
    out.push(b'"');
    labels::write_joined(out, parts, escape);
    out.push(b'"');
}

/// `write` appends a member's name and value.
#[inline]
pub fn write_object<T, E>(
    out: &mut Vec<u8>,
    members: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Vec<u8>, T) -> Result<(), E>,
) -> Result<(), E> {
    out.push(b'{');
    for (nth, member) in members.into_iter().enumerate() {
        if nth > 0 {
            out.push(b',');
        }
        write(out, member)?;
    }
    out.push(b'}');
    Ok(())
}

/// A string with its quotes, for text that is prepared once.
pub fn quoted(text: &str) -> String {
    spelled(|out| write_string(out, text))
}

/// How many leading bytes need no escape. Looks at eight at a time. With `ASTRAL`, four-byte characters need one.
#[inline]
fn clean_run<const ASTRAL: bool>(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // Sets the top bit of each byte below `limit`. A borrow can set it wrongly, but only after a true one.
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);

    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let astral = if ASTRAL { below(!word, 0x10) } else { 0 };
        let found = below(word, b' ') | equal(word, b'"') | equal(word, b'\\') | astral;
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    let is_clean = |byte: u8| byte >= b' ' && byte != b'"' && byte != b'\\' && !(ASTRAL && byte >= 0xf0);
    words.len() * 8 + tail.iter().take_while(|&&byte| is_clean(byte)).count()
}

fn hex_digit(nibble: u8) -> u8 {
    b"0123456789abcdef"[usize::from(nibble)]
}

fn write_escape(out: &mut Vec<u8>, byte: u8) {
    match byte {
        b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
        b'\n' => out.extend_from_slice(br"\n"),
        b'\r' => out.extend_from_slice(br"\r"),
        b'\t' => out.extend_from_slice(br"\t"),
        _ => out.extend_from_slice(&[b'\\', b'u', b'0', b'0', hex_digit(byte >> 4), hex_digit(byte & 15)]),
    }
}

/// Strings as Go's JSON libraries escape them by default: also `<`, `>`, `&`, U+2028 and U+2029.
pub mod html_safe {
    use super::{spelled, write_escape};

    #[inline]
    pub fn write_string(out: &mut Vec<u8>, text: &str) {
        out.reserve(text.len() + 2);
        out.push(b'"');
        write_escaped(out, text);
        out.push(b'"');
    }

    #[inline]
    pub fn write_escaped(out: &mut Vec<u8>, text: &str) {
        let mut rest = text.as_bytes();
        loop {
            let (clean, tail) = rest.split_at(clean_run(rest));
            out.extend_from_slice(clean);
            rest = match tail {
                [] => return,
                [0xe2, 0x80, last @ (0xa8 | 0xa9), tail @ ..] => {
                    out.extend_from_slice(if *last == 0xa8 { br"\u2028" } else { br"\u2029" });
                    tail
                }
                [0xe2, tail @ ..] => {
                    out.push(0xe2);
                    tail
                }
                [byte, tail @ ..] => {
                    write_escape(out, *byte);
                    tail
                }
            };
        }
    }

    pub fn quoted(text: &str) -> String {
        spelled(|out| write_string(out, text))
    }

    #[inline]
    fn clean_run(bytes: &[u8]) -> usize {
        crate::format::scan::clean_run(bytes, |byte| {
            (byte < b' ') | (byte | 4 == b'&') | (byte | 2 == b'>') | (byte == b'\\') | (byte == 0xe2)
        })
    }
}

/// Strings as Kafka Connect's JSON library escapes them: in upper case, and characters beyond 16 bits too.
pub mod jackson {
    use super::{clean_run, hex_digit, spelled, write_escape};

    #[inline]
    pub fn write_string(out: &mut Vec<u8>, text: &str) {
        out.reserve(text.len() + 2);
        out.push(b'"');
        write_escaped(out, text);
        out.push(b'"');
    }

    #[inline]
    pub fn write_escaped(out: &mut Vec<u8>, mut text: &str) {
        loop {
            let clean = clean_run::<true>(text.as_bytes());
            out.extend_from_slice(&text.as_bytes()[..clean]);
            let mut rest = text[clean..].chars();
            let Some(character) = rest.next() else { return };
            write_special(out, character);
            text = rest.as_str();
        }
    }

    pub fn quoted(text: &str) -> String {
        spelled(|out| write_string(out, text))
    }

    fn write_special(out: &mut Vec<u8>, character: char) {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => write_escape(out, character as u8),
            '\x08' => out.extend_from_slice(br"\b"),
            '\x0c' => out.extend_from_slice(br"\f"),
            _ => {
                for &unit in &*character.encode_utf16(&mut [0; 2]) {
                    out.extend_from_slice(br"\u");
                    out.extend([12, 8, 4, 0].map(|shift| hex_digit((unit >> shift) as u8 & 15).to_ascii_uppercase()));
                }
            }
        }
    }
}
