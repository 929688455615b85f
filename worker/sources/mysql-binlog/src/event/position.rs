//! The events that say where in the log a stream is.

use super::{Dialect, Event, Header};
use crate::cursor::{Cursor, name};
use crate::error::{BinlogError, Result};

pub(super) fn rotate(body: &[u8]) -> Result<Event> {
    let mut cursor = Cursor::new(body);
    let offset = cursor.uint(8)?;
    Ok(Event::Rotate { file: name(cursor.rest())?.to_owned(), offset })
}

/// Its offset wraps at 4 GiB, which is why there is a second version. MariaDB puts a larger one in the body.
pub(super) fn heartbeat(header: &Header, body: &[u8], dialect: Dialect) -> Result<Event> {
    let mut cursor = Cursor::new(body);
    let offset =
        if header.end_offset == 0 && dialect != Dialect::Mysql { cursor.uint(8)? } else { header.end_offset.into() };
    Ok(Event::Heartbeat { file: name(cursor.rest())?.to_owned(), offset })
}

pub(super) fn heartbeat_v2(body: &[u8]) -> Result<Event> {
    const END: u64 = 0;
    const FILE: u64 = 1;
    const OFFSET: u64 = 2;

    let mut cursor = Cursor::new(body);
    let (mut file, mut offset) = (None, None);
    while !cursor.is_empty() {
        match cursor.packed()? {
            END => break,
            FILE => file = Some(name(cursor.packed_bytes()?)?),
            OFFSET => offset = Some(Cursor::new(cursor.packed_bytes()?).packed()?),
            _ => _ = cursor.packed_bytes()?,
        }
    }
    let (file, offset) = file.zip(offset).ok_or_else(|| BinlogError::corrupt("a heartbeat lacks its position"))?;
    Ok(Event::Heartbeat { file: file.to_owned(), offset })
}
