//! MySQL's compressed transactions (`binlog_transaction_compression`): one event that holds all the others.
//!
//! No event is dropped unnoticed. The events must add up to exactly the size that the payload states,
//! and the last one, which commits, is given out only once nothing is left over.

use bytes::Bytes;
use zstd_safe::{DCtx, InBuffer, OutBuffer, ResetDirective};

use super::{Dialect, Event, Header, reader};
use crate::cursor::Cursor;
use crate::error::{BinlogError, Result};

/// An event's buffer starts at most this large and grows only as data comes, whatever size it claims.
const FIRST_ALLOCATION: usize = 64 << 10;

/// Everything of a transaction after its GTID event. An [`Inflater`] reads it.
#[derive(Clone, Debug, Default)]
pub struct Payload {
    data: Bytes,
    is_compressed: bool,
    inflated_size: u64,
    end_offset: u32,
}

impl Payload {
    pub(super) fn parse(header: &Header, body: Bytes) -> Result<Self> {
        const END: u64 = 0;
        const SIZE: u64 = 1;
        const ALGORITHM: u64 = 2;
        const INFLATED_SIZE: u64 = 3;
        const ZSTD: u64 = 0;
        const NONE: u64 = 255;

        let mut cursor = Cursor::new(&body);
        let (mut size, mut algorithm, mut inflated_size) = (None, None, None);
        loop {
            let field = match cursor.packed()? {
                END => break,
                SIZE => &mut size,
                ALGORITHM => &mut algorithm,
                INFLATED_SIZE => &mut inflated_size,
                _ => {
                    cursor.packed_bytes()?;
                    continue;
                }
            };
            *field = Some(Cursor::new(cursor.packed_bytes()?).packed()?);
        }
        let data = body.slice_ref(cursor.rest());
        let (is_compressed, inflated_size) = match algorithm {
            Some(ZSTD) => (true, inflated_size),
            Some(NONE) => (false, size),
            _ => return Err(BinlogError::unsupported("a transaction is compressed with an unknown algorithm")),
        };
        match inflated_size {
            Some(inflated_size @ 1..) if size == Some(data.len() as u64) => {
                Ok(Self { data, is_compressed, inflated_size, end_offset: header.end_offset })
            }
            _ => Err(BinlogError::corrupt("a compressed transaction misstates its size")),
        }
    }
}

/// Gives a payload's events one by one. Besides the payload it holds zstd's window, and no event.
#[derive(Default)]
pub struct Inflater {
    /// Made at first use and kept, with its window.
    zstd: Option<DCtx<'static>>,
    /// What is still to be read.
    rest: Payload,
}

impl Inflater {
    pub fn start(&mut self, payload: Payload) {
        self.zstd.take_if(|zstd| zstd.reset(ResetDirective::SessionOnly).is_err());
        self.rest = payload;
    }

    /// `None` after the last event. Each has the payload's own `end_offset`, as it has no other place in the log.
    #[inline]
    pub fn next_event(&mut self) -> Result<Option<(Header, Event)>, BinlogError> {
        if self.rest.inflated_size == 0 {
            return Ok(None);
        }
        let end = self.rest.end_offset;
        self.event().map(Some).map_err(|error| error.within(format_args!("the compressed transaction ending at {end}")))
    }

    fn event(&mut self) -> Result<(Header, Event)> {
        let header = Header { end_offset: self.rest.end_offset, ..Header::parse(&self.take(Header::LEN)?)? };
        let len = (header.size as usize).checked_sub(Header::LEN);
        let body = self.take(len.ok_or_else(|| BinlogError::corrupt("an event is shorter than its header"))?)?;
        if self.rest.inflated_size == 0 {
            if self.fill(&mut [0])? != 0 || !self.rest.data.is_empty() {
                return Err(BinlogError::corrupt("it holds more than it states"));
            }
            self.rest = Payload::default();
        }
        match reader::parse(&header, body.into(), Dialect::Mysql)? {
            Event::FormatDescription
            | Event::Rotate { .. }
            | Event::Heartbeat { .. }
            | Event::Gtid(_)
            | Event::MariadbGtid(_)
            | Event::Compressed(_) => Err(BinlogError::corrupt("it holds an event that is no part of a transaction")),
            event => Ok((header, event)),
        }
    }

    fn take(&mut self, len: usize) -> Result<Vec<u8>> {
        let ends_early = || BinlogError::corrupt("it ends inside an event");
        self.rest.inflated_size = self.rest.inflated_size.checked_sub(len as u64).ok_or_else(ends_early)?;
        let mut bytes = Vec::new();
        while bytes.len() < len {
            let filled = bytes.len();
            let more = (len - filled).min(filled.max(FIRST_ALLOCATION));
            bytes.reserve_exact(more);
            bytes.resize(filled + more, 0);
            if self.fill(&mut bytes[filled..])? < more {
                return Err(ends_early());
            }
        }
        Ok(bytes)
    }

    /// Returns how much it filled, which is all of `buffer` unless the data ends.
    fn fill(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let data = &mut self.rest.data;
        if !self.rest.is_compressed {
            let taken = data.split_to(buffer.len().min(data.len()));
            buffer[..taken.len()].copy_from_slice(&taken);
            return Ok(taken.len());
        }
        let zstd = self.zstd.get_or_insert_with(DCtx::create);
        let (mut input, mut output) = (InBuffer::around(data), OutBuffer::around(buffer));
        while output.pos() < output.capacity() {
            let before = (input.pos(), output.pos());
            zstd.decompress_stream(&mut output, &mut input)
                .map_err(|code| BinlogError::corrupt(zstd_safe::get_error_name(code)))?;
            if before == (input.pos(), output.pos()) {
                break;
            }
        }
        *data = data.slice(input.pos()..);
        Ok(output.pos())
    }
}

#[cfg(test)]
mod tests {
    use super::super::code;
    use super::*;

    fn event(type_code: u8, body_len: usize) -> Vec<u8> {
        let mut event = vec![0; Header::LEN + body_len];
        event[4] = type_code;
        event[9..13].copy_from_slice(&((Header::LEN + body_len) as u32).to_le_bytes());
        event
    }

    fn compress(events: &[u8]) -> Vec<u8> {
        let mut data = vec![0; zstd_safe::compress_bound(events.len())];
        let len = zstd_safe::compress(&mut data[..], events, 3).unwrap();
        data[..len].to_vec()
    }

    /// The types of the events that are given out, and whether an error follows them.
    fn read(inflater: &mut Inflater, data: &[u8], is_compressed: bool, inflated_size: usize) -> (Vec<u8>, bool) {
        let (data, inflated_size) = (Bytes::copy_from_slice(data), inflated_size as u64);
        inflater.start(Payload { data, is_compressed, inflated_size, end_offset: 7 });
        let mut types = Vec::new();
        loop {
            match inflater.next_event() {
                Ok(Some((header, _))) => types.push(header.type_code),
                end => return (types, end.is_err()),
            }
        }
    }

    #[test]
    fn a_damaged_payload_is_an_error_before_its_commit() {
        let events = [event(code::ROWS_QUERY, 300_000), event(code::XID, 8)].concat();
        let (data, size, inflater) = (compress(&events), events.len(), &mut Inflater::default());
        let mut damaged = vec![(data.clone(), size - 1), ([&data[..], b"left over"].concat(), size)];
        damaged.push((compress(&[&events[..], &[0]].concat()), size));
        damaged.extend((0..data.len()).map(|len| (data[..len].to_vec(), size)));
        for (data, size) in damaged {
            let (types, failed) = read(inflater, &data, true, size);
            assert!(failed && !types.contains(&code::XID), "{data:?}");
        }
        assert!(read(inflater, &data, true, size + 1).1);

        let whole = (vec![code::ROWS_QUERY, code::XID], false);
        assert_eq!(read(inflater, &data, true, size), whole);
        assert_eq!(read(inflater, &events, false, size), whole);
    }

    #[test]
    fn an_event_that_would_move_the_position_is_refused() {
        let rotate = event(code::ROTATE, 8);
        assert_eq!(read(&mut Inflater::default(), &compress(&rotate), true, rotate.len()), (vec![], true));
    }
}
