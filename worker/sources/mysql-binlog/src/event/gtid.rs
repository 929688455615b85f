//! The event that opens a transaction, in its fixed layout and in the tagged one of MySQL 8.3.

use crate::cursor::{Cursor, name, to_len};
use crate::error::{BinlogError, Result};
use crate::gtid::{Gtid, GtidSource};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GtidEvent {
    /// `None` while GTIDs are off.
    pub gtid: Option<Gtid>,
    /// Unix microseconds of the commit on the server that first ran it. `None` if that was before 8.0.
    pub original_commit_micros: Option<u64>,
    /// The same on the server that wrote this log.
    pub immediate_commit_micros: Option<u64>,
}

impl GtidEvent {
    pub(super) fn parse(body: &[u8], anonymous: bool) -> Result<Self> {
        const LOGICAL_CLOCK_LEN: usize = 1 + 8 + 8;
        const TIME_LEN: usize = 7;
        const ORIGINAL_FOLLOWS: u64 = 1 << 55;

        let mut cursor = Cursor::new(body);
        let _flags = cursor.u8()?;
        let (source, number) = (GtidSource::untagged(cursor.array()?), cursor.uint(8)?);
        let gtid = if anonymous { None } else { Some(checked_gtid(source, number)?) };
        if cursor.rest().len() < LOGICAL_CLOCK_LEN + TIME_LEN {
            return Ok(Self::new(gtid, 0, 0));
        }
        cursor.take(LOGICAL_CLOCK_LEN)?;
        let immediate = cursor.uint(TIME_LEN)?;
        let original = if immediate & ORIGINAL_FOLLOWS == 0 { immediate } else { cursor.uint(TIME_LEN)? };
        Ok(Self::new(gtid, original, immediate & !ORIGINAL_FOLLOWS))
    }

    /// The fields are numbered, come in rising order, and may be left out.
    pub(super) fn parse_tagged(body: &[u8]) -> Result<Self> {
        const UUID: u64 = 1;
        const NUMBER: u64 = 2;
        const TAG: u64 = 3;
        const IMMEDIATE_COMMIT: u64 = 6;
        const ORIGINAL_COMMIT: u64 = 7;
        const LAST_KNOWN_FIELD: u64 = 11;

        let mut cursor = Cursor::new(body);
        let (version, _size, last_vital_field) = (varint(&mut cursor)?, varint(&mut cursor)?, varint(&mut cursor)?);
        if version != 1 || last_vital_field > LAST_KNOWN_FIELD {
            return Err(BinlogError::unsupported("the tagged GTID event has a newer format than MySQL 8.4's"));
        }
        let (mut uuid, mut number, mut tag, mut immediate, mut original) = (None, 0, "", 0, None);
        while !cursor.is_empty() {
            match varint(&mut cursor)? {
                UUID => uuid = Some(varint_uuid(&mut cursor)?),
                // It is signed, with the sign in the lowest bit. A negative one ends up out of range.
                NUMBER => number = varint(&mut cursor)?.rotate_right(1),
                TAG => {
                    let len = varint(&mut cursor)?;
                    tag = name(cursor.take(to_len(len))?)?;
                }
                IMMEDIATE_COMMIT => immediate = varint(&mut cursor)?,
                ORIGINAL_COMMIT => original = Some(varint(&mut cursor)?),
                ..ORIGINAL_COMMIT => _ = varint(&mut cursor)?,
                _ => break,
            }
        }
        let mut source = GtidSource::untagged(uuid.ok_or_else(|| BinlogError::corrupt("a GTID lacks its UUID"))?);
        if !tag.is_empty() {
            source = source.with_tag(tag).map_err(BinlogError::corrupt)?;
        }
        Ok(Self::new(Some(checked_gtid(source, number)?), original.unwrap_or(immediate), immediate))
    }

    /// A time of zero is the server's way to say that it is unknown.
    fn new(gtid: Option<Gtid>, original: u64, immediate: u64) -> Self {
        let known = |micros| (micros != 0).then_some(micros);
        Self { gtid, original_commit_micros: known(original), immediate_commit_micros: known(immediate) }
    }
}

fn checked_gtid(source: GtidSource, number: u64) -> Result<Gtid> {
    Gtid::new(source, number).ok_or_else(|| BinlogError::corrupt(format_args!("{number} is no transaction number")))
}

/// The first byte's trailing ones count the bytes that follow it.
fn varint(cursor: &mut Cursor<'_>) -> Result<u64> {
    let first = cursor.u8()?;
    let more = first.trailing_ones();
    let high = cursor.uint(more as usize)?;
    Ok(if more == 8 { high } else { (high << 8 | u64::from(first)) >> (more + 1) })
}

fn varint_uuid(cursor: &mut Cursor<'_>) -> Result<[u8; 16]> {
    let mut uuid = [0; 16];
    for byte in &mut uuid {
        *byte = varint(cursor)?.try_into().map_err(|_| BinlogError::corrupt("a UUID's byte is above 255"))?;
    }
    Ok(uuid)
}
