//! JSON strings, escaped as TiCDC escapes them: only what JSON requires.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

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
        let (clean, tail) = rest.split_at(clean_run(rest));
        out.extend_from_slice(clean);
        let Some((&byte, tail)) = tail.split_first() else { return };
        write_escape(out, byte);
        rest = tail;
    }
}

#[inline]
pub fn write_base64(out: &mut Vec<u8>, bytes: &[u8]) {
    out.push(b'"');
    let start = out.len();
    // The fill leaves the closing quote in place.
    out.resize(start + bytes.len().div_ceil(3) * 4 + 1, b'"');
    STANDARD.encode_slice(bytes, &mut out[start..]).expect("there is room for four characters in every three bytes");
}

/// A string with its quotes, for text that is prepared once.
pub fn quoted(text: &str) -> String {
    let mut out = Vec::new();
    write_string(&mut out, text);
    String::from_utf8_lossy(&out).into_owned()
}

/// How many leading bytes need no escape. Looks at eight at a time.
#[inline]
fn clean_run(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // Sets the top bit of each byte below `limit`. A borrow can set it wrongly, but only after a true one.
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);

    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let found = below(word, b' ') | equal(word, b'"') | equal(word, b'\\');
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|&&byte| byte >= b' ' && byte != b'"' && byte != b'\\').count()
}

fn write_escape(out: &mut Vec<u8>, byte: u8) {
    let hex = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
    match byte {
        b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
        b'\n' => out.extend_from_slice(br"\n"),
        b'\r' => out.extend_from_slice(br"\r"),
        b'\t' => out.extend_from_slice(br"\t"),
        _ => out.extend_from_slice(&[b'\\', b'u', b'0', b'0', hex(byte >> 4), hex(byte & 15)]),
    }
}
