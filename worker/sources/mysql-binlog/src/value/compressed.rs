//! The values of MariaDB's `COMPRESSED` columns, which are logged as they are stored.
//!
//! The first byte is 0 before plain data. Otherwise it has the method in its high four bits, a bit that
//! says that zlib's wrapper is left out, and the width of the big-endian plain length, which follows.

use miniz_oxide::inflate::TINFLStatus;
use miniz_oxide::inflate::core::inflate_flags::{
    TINFL_FLAG_PARSE_ZLIB_HEADER, TINFL_FLAG_USING_NON_WRAPPING_OUTPUT_BUF,
};
use miniz_oxide::inflate::core::{DecompressorOxide, decompress};

use crate::cursor::{Cursor, big_endian, to_len};
use crate::error::{BinlogError, Result};

const ZLIB: u8 = 8;
const UNWRAPPED: u8 = 8;
/// Deflate can do no better, so a longer claim is refused before any room is made for it.
const BEST_RATIO: usize = 1032;

/// Borrows from `stored` if the server left it plain, and otherwise from `scratch`.
pub(super) fn plain<'a>(stored: &'a [u8], scratch: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    let (header, mut cursor) = match stored {
        [] => return Ok(stored),
        [0, plain @ ..] => return Ok(plain),
        [header, rest @ ..] if header >> 4 == ZLIB => (header, Cursor::new(rest)),
        [header, ..] => {
            return Err(BinlogError::unsupported(format_args!("the compression method {} is unknown", header >> 4)));
        }
    };
    let damaged = || BinlogError::corrupt("a compressed value does not inflate to its length");
    let len = to_len(big_endian(cursor.take((header & 7).into())?));
    let deflated = cursor.rest();
    if len / BEST_RATIO > deflated.len() {
        return Err(damaged());
    }
    scratch.resize(len, 0);
    let wrapper = if header & UNWRAPPED == 0 { TINFL_FLAG_PARSE_ZLIB_HEADER } else { 0 };
    let flags = TINFL_FLAG_USING_NON_WRAPPING_OUTPUT_BUF | wrapper;
    let outcome = decompress(&mut DecompressorOxide::new(), deflated, scratch, 0, flags);
    if outcome == (TINFLStatus::Done, deflated.len(), len) { Ok(scratch) } else { Err(damaged()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_must_inflate_to_exactly_its_length() {
        const STORED_BLOCK: &[u8] = b"\x01\x02\x00\xfd\xffab";
        let inflate = |head: &[u8], data| plain(&[head, data].concat(), &mut Vec::new()).map(<[u8]>::to_vec);
        assert_eq!(inflate(&[0x89, 2], STORED_BLOCK), Ok(b"ab".to_vec()));
        assert!(inflate(&[0x89, 2], &STORED_BLOCK[..6]).is_err());
        for head in [&[0x89, 1][..], &[0x89, 3], &[0x81, 2], &[0x99, 2], &[0x8f, 9, 9, 9, 9, 9, 9, 9]] {
            assert!(inflate(head, STORED_BLOCK).is_err(), "{head:?}");
        }
    }
}
