//! DECIMAL: big-endian groups of nine digits in four bytes, counted outward from the point, with a
//! shorter group at either end. The first bit is flipped, and a negative number has every bit
//! flipped, so that values sort as bytes.

use crate::cursor::{Cursor, big_endian};
use crate::error::{BinlogError, Result};

const GROUP_DIGITS: usize = 9;
/// The bytes that a group of so many digits takes.
const GROUP_LEN: [usize; GROUP_DIGITS + 1] = [0, 1, 1, 2, 2, 3, 3, 4, 4, 4];

/// `scale` must not exceed `precision`.
pub(crate) fn stored_len(precision: u8, scale: u8) -> usize {
    let len = |digits: usize| digits / GROUP_DIGITS * GROUP_LEN[GROUP_DIGITS] + GROUP_LEN[digits % GROUP_DIGITS];
    len((precision - scale).into()) + len(scale.into())
}

/// Appends the number in plain notation, with exactly `scale` digits after the point.
pub(super) fn write(bytes: &[u8], precision: u8, scale: u8, out: &mut String) -> Result<()> {
    if precision == 0 || scale > precision || bytes.len() != stored_len(precision, scale) {
        return Err(BinlogError::corrupt("a decimal's size does not fit its precision"));
    }
    let negative = bytes[0] & 0x80 == 0;
    let mut groups = Groups { cursor: Cursor::new(bytes), negative, at_first: true };
    if negative {
        out.push('-');
    }

    let start = out.len();
    let mut left = usize::from(precision - scale);
    while left > 0 {
        let digits = (left - 1) % GROUP_DIGITS + 1;
        left -= digits;
        match groups.next(digits)? {
            group if out.len() > start => push_padded(out, group, digits),
            0 => {}
            group => push_padded(out, group, 0),
        }
    }
    if out.len() == start {
        out.push('0');
    }

    let mut left = usize::from(scale);
    if left > 0 {
        out.push('.');
    }
    while left > 0 {
        let digits = left.min(GROUP_DIGITS);
        left -= digits;
        push_padded(out, groups.next(digits)?, digits);
    }
    Ok(())
}

struct Groups<'a> {
    cursor: Cursor<'a>,
    negative: bool,
    at_first: bool,
}

impl Groups<'_> {
    fn next(&mut self, digits: usize) -> Result<u64> {
        let len = GROUP_LEN[digits];
        let mut group = big_endian(self.cursor.take(len)?);
        if std::mem::take(&mut self.at_first) {
            group ^= 1 << (8 * len - 1);
        }
        if self.negative {
            group ^= (1 << (8 * len)) - 1;
        }
        if group >= 10u64.pow(digits as u32) {
            return Err(BinlogError::corrupt("a decimal has more digits than its precision"));
        }
        Ok(group)
    }
}

fn push_padded(out: &mut String, group: u64, digits: usize) {
    let mut buffer = itoa::Buffer::new();
    let text = buffer.format(group);
    out.push_str(&"000000000"[..digits.saturating_sub(text.len())]);
    out.push_str(text);
}
