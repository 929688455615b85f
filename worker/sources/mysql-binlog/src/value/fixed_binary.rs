//! MariaDB's INET4, INET6 and UUID, printed as the server prints them.
//!
//! They are logged as BINARY is, without their trailing zeros.

use std::fmt::Write as _;
use std::net::Ipv4Addr;
use std::ops::Range;

use crate::error::{BinlogError, Result};

pub(super) fn write_inet4(bytes: &[u8], out: &mut String) -> Result<()> {
    _ = write!(out, "{}", Ipv4Addr::from(padded::<4>(bytes)?));
    Ok(())
}

/// Unlike RFC 5952, the server shortens even a single zero group, and keeps the dots of `::1.2.3.4`.
pub(super) fn write_inet6(bytes: &[u8], out: &mut String) -> Result<()> {
    let bytes = padded::<16>(bytes)?;
    let groups: [u16; 8] = std::array::from_fn(|at| u16::from_be_bytes([bytes[2 * at], bytes[2 * at + 1]]));
    let zeros_from = |start: usize| start..start + groups[start..].iter().take_while(|&&group| group == 0).count();
    // Of equal ones, the first.
    let gap = (0..8).rev().map(zeros_from).max_by_key(Range::len).unwrap_or_default();

    if gap == (0..6) || (gap == (0..5) && groups[5] == 0xffff) {
        out.push_str(if gap.end == 6 { "::" } else { "::ffff:" });
        return write_inet4(&bytes[12..], out);
    }
    let join = |groups: &[u16], out: &mut String| {
        for (index, group) in groups.iter().enumerate() {
            _ = write!(out, "{}{group:x}", if index == 0 { "" } else { ":" });
        }
    };
    join(&groups[..gap.start], out);
    out.push_str(if gap.is_empty() { "" } else { "::" });
    join(&groups[gap.end..], out);
    Ok(())
}

pub(super) fn write_uuid(bytes: &[u8], out: &mut String) -> Result<()> {
    for (index, byte) in padded::<16>(bytes)?.into_iter().enumerate() {
        _ = write!(out, "{}{byte:02x}", if matches!(index, 4 | 6 | 8 | 10) { "-" } else { "" });
    }
    Ok(())
}

fn padded<const N: usize>(bytes: &[u8]) -> Result<[u8; N]> {
    let mut whole = [0; N];
    let start =
        whole.get_mut(..bytes.len()).ok_or_else(|| BinlogError::corrupt("the value is longer than its column"))?;
    start.copy_from_slice(bytes);
    Ok(whole)
}
