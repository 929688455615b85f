//! Reads the binlog's primitives from a slice. Every read is checked against the slice's end.

use crate::error::{BinlogError, Result};

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        let (taken, rest) = self.0.split_at_checked(len).ok_or_else(ends_early)?;
        self.0 = rest;
        Ok(taken)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (taken, rest) = self.0.split_first_chunk().ok_or_else(ends_early)?;
        self.0 = rest;
        Ok(*taken)
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    /// A little-endian number of up to eight bytes.
    #[inline]
    pub fn uint(&mut self, width: usize) -> Result<u64> {
        self.take(width).map(little_endian)
    }

    /// Bytes that follow their count, which is `width` bytes wide.
    #[inline]
    pub fn prefixed(&mut self, width: usize) -> Result<&'a [u8]> {
        let len = self.uint(width)?;
        self.take(to_len(len))
    }

    /// The client protocol's length-encoded integer.
    pub fn packed(&mut self) -> Result<u64> {
        match self.u8()? {
            small @ 0..=250 => Ok(small.into()),
            252 => self.uint(2),
            253 => self.uint(3),
            254 => self.uint(8),
            marker => Err(BinlogError::corrupt(format_args!("no packed integer starts with {marker}"))),
        }
    }

    /// Bytes that follow their packed count.
    pub fn packed_bytes(&mut self) -> Result<&'a [u8]> {
        let len = self.packed()?;
        self.take(to_len(len))
    }

    pub fn until_nul(&mut self) -> Result<&'a [u8]> {
        let len = self.0.iter().position(|&byte| byte == 0).ok_or_else(ends_early)?;
        Ok(&self.take(len + 1)?[..len])
    }
}

/// A count from the log as a length. One that memory cannot hold stays too large for any slice.
#[inline]
pub(crate) fn to_len(count: u64) -> usize {
    usize::try_from(count).unwrap_or(usize::MAX)
}

#[inline]
pub(crate) fn little_endian(bytes: &[u8]) -> u64 {
    match *bytes {
        [a] => a.into(),
        [a, b] => u16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        _ => bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)),
    }
}

#[inline]
pub(crate) fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Bit `index`, counted from the lowest bit of the first byte. Bits past the end are clear.
#[inline]
pub(crate) fn bit(bitmap: &[u8], index: usize) -> bool {
    bitmap.get(index / 8).is_some_and(|byte| byte >> (index % 8) & 1 == 1)
}

/// The server logs the names of files, databases, tables and columns in UTF-8.
pub(crate) fn name(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| BinlogError::corrupt("a name is not UTF-8"))
}

#[cold]
fn ends_early() -> BinlogError {
    BinlogError::corrupt("the data ends early")
}
