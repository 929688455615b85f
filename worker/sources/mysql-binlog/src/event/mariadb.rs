//! What only MariaDB writes: its GTID event, and the compressed part of an event (`log_bin_compress`).

use std::io::Read;

use bytes::Bytes;
use flate2::bufread::ZlibDecoder;

use super::Header;
use crate::cursor::{Cursor, big_endian};
use crate::error::{BinlogError, Result};
use crate::gtid::MariadbGtid;

/// The server's own limit for a statement or an event is 1 GiB.
const MAX_INFLATED_BYTES: u64 = (1 << 30) + (1 << 20);

/// Opens a group of events, and stands in for `BEGIN` or `XA START`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MariadbGtidEvent {
    pub gtid: MariadbGtid,
    pub group: Group,
}

/// What follows a GTID event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// Events up to a commit or a rollback.
    Transaction,
    /// The changes of an XA transaction, up to its prepare.
    Xa,
    /// One statement, and no commit.
    Statement,
    /// One `ALTER TABLE` that has only begun, or has failed (`binlog_alter_two_phase`). It changes nothing:
    /// one that succeeds is logged again as a `Statement`.
    UnfinishedAlter,
}

impl MariadbGtidEvent {
    pub(super) fn parse(header: &Header, body: &[u8]) -> Result<Self> {
        const STANDALONE: u8 = 0x01;
        const HAS_COMMIT_ID: u8 = 0x02;
        const PREPARED_XA: u8 = 0x40;
        const COMPLETED_XA: u8 = 0x80;
        const START_ALTER: u8 = 0x02;
        const ROLLBACK_ALTER: u8 = 0x08;

        let mut cursor = Cursor::new(body);
        let (sequence, domain, flags) = (cursor.uint(8)?, cursor.u32()?, cursor.u8()?);
        if flags & HAS_COMMIT_ID != 0 {
            cursor.take(8)?;
        }
        if flags & (PREPARED_XA | COMPLETED_XA) != 0 {
            let (_format, global_len, branch_len) = (cursor.u32()?, cursor.u8()?, cursor.u8()?);
            cursor.take(usize::from(global_len) + usize::from(branch_len))?;
        }
        let more_flags = cursor.rest().first().copied().unwrap_or(0);
        let group = match (flags & STANDALONE != 0, flags & PREPARED_XA != 0) {
            (true, _) if more_flags & (START_ALTER | ROLLBACK_ALTER) != 0 => Group::UnfinishedAlter,
            (true, _) => Group::Statement,
            (false, true) => Group::Xa,
            (false, false) => Group::Transaction,
        };
        Ok(Self { gtid: MariadbGtid { domain, server_id: header.server_id, sequence }, group })
    }
}

/// Returns `plain` followed by what `compressed` holds. Memory grows as data comes, whatever size it claims.
pub(super) fn inflate(plain: &[u8], compressed: &[u8]) -> Result<Bytes> {
    const ZLIB: u8 = 0x80;
    const WIDTH_BITS: u8 = 0x07;

    let mut cursor = Cursor::new(compressed);
    let first = cursor.u8()?;
    if first & !WIDTH_BITS != ZLIB {
        return Err(BinlogError::unsupported("the event is compressed with an unknown algorithm"));
    }
    let size = big_endian(cursor.take((first & WIDTH_BITS).into())?);
    let (mut zlib, mut bytes) = (ZlibDecoder::new(cursor.rest()), plain.to_vec());
    let limit = size.min(MAX_INFLATED_BYTES) + 1;
    let inflated = zlib.by_ref().take(limit).read_to_end(&mut bytes).map_err(BinlogError::corrupt)?;
    if inflated as u64 != size || !zlib.get_ref().is_empty() {
        return Err(BinlogError::corrupt("a compressed event misstates its size"));
    }
    bytes.shrink_to_fit();
    Ok(bytes.into())
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::bufread::ZlibEncoder;

    use super::*;

    #[test]
    fn damaged_compressed_data_is_an_error() {
        let (text, mut data) = (b"row ".repeat(75), vec![0x82, 1, 44]);
        ZlibEncoder::new(&text[..], Compression::default()).read_to_end(&mut data).unwrap();
        assert_eq!(inflate(b"<", &data).unwrap(), [b"<", &text[..]].concat());
        assert!(inflate(b"", &[&data[..], &[0]].concat()).is_err());
        for at in 0..data.len() {
            assert!(inflate(b"", &data[..at]).is_err(), "cut at {at}");
            let mut changed = data.clone();
            changed[at] ^= 1;
            assert!(inflate(b"", &changed).ok().is_none_or(|bytes| bytes == text), "changed at {at}");
        }
    }
}
