//! A batch as bytes. Only the process that wrote them reads them, so the form has no version.

use std::sync::Arc;

use bytes::{Buf, BufMut, Bytes};
use changefeed_model::packed::{self, byte, number, put_bytes, put_number, put_tagged, put_value, text, value};
use changefeed_model::{BeginEvent, BinlogOrigin, GtidName, Origin, RowBatch, RowBatchBuilder, RowOp, TableDef};

/// The body's length and its checksum.
pub(super) const FRAME_BYTES: usize = 12;

pub(super) fn encode(first_ordinal: u64, table: usize, batch: &RowBatch) -> Vec<u8> {
    let mut out = vec![0; FRAME_BYTES];
    for number in [first_ordinal, table as u64, batch.len() as u64] {
        put_number(&mut out, number);
    }
    packed::put_op(&mut out, batch.op());
    put_origin(&mut out, batch.origin());
    for image in batch.rows().flat_map(|row| [row.before(), row.after()]).flatten() {
        image.values().for_each(|value| put_value(&mut out, value));
    }
    let (mut frame, body) = out.split_at_mut(FRAME_BYTES);
    frame.put_u64_le(body.len() as u64);
    frame.put_u32_le(crc32fast::hash(body));
    out
}

pub(super) fn body_length(mut frame: &[u8]) -> Option<usize> {
    frame.try_get_u64_le().ok()?.try_into().ok()
}

/// The values borrow from `body`. `None` if it is not what was written.
pub(super) fn decode(
    frame: &[u8],
    body: Bytes,
    tables: &[Arc<TableDef>],
    names: &mut Names,
) -> Option<(u64, RowBatch)> {
    if *frame.last_chunk()? != crc32fast::hash(&body).to_le_bytes() {
        return None;
    }
    let input = &mut &body[..];
    let (first_ordinal, table, rows) = (number(input)?, tables.get(number(input)? as usize)?, number(input)? as usize);
    let op = packed::op(input)?;
    let origin = origin(input, names)?;
    let mut batch = RowBatchBuilder::new(table.clone(), op, origin, body.clone());
    batch.reserve(rows);
    for _ in 0..rows * table.columns.len() * if op == RowOp::Update { 2 } else { 1 } {
        batch.push(value(input)?);
    }
    input.is_empty().then(|| (first_ordinal, batch.finish()))
}

/// The file and the GTID series of the last record, which the next one most likely shares.
pub(super) type Names = [Arc<str>; 2];

/// Only changes from the log wait in a spool.
fn put_origin(out: &mut Vec<u8>, origin: &Origin) {
    let Origin::Binlog(BinlogOrigin { server_id, file, offset, gtid, thread, micros, begin }) = origin else {
        return out.push(0);
    };
    put_bytes(out, 1, file.as_bytes());
    let thread = thread.map_or(0, |thread| u64::from(thread) + 1);
    [(*server_id).into(), *offset, thread, *micros].into_iter().for_each(|number| put_number(out, number));
    match gtid {
        Some(GtidName { series, separator, number }) => {
            put_bytes(out, *separator as u8, series.as_bytes());
            put_number(out, *number);
        }
        None => out.push(0),
    }
    match begin {
        Some(begin) => {
            put_tagged(out, 1, begin.offset);
            put_number(out, begin.micros);
        }
        None => out.push(0),
    }
}

fn origin(input: &mut &[u8], [file, series]: &mut Names) -> Option<Origin> {
    let shared = |last: &mut Arc<str>, text: &str| {
        if **last != *text {
            *last = text.into();
        }
        last.clone()
    };
    if byte(input)? == 0 {
        return Some(Origin::Snapshot);
    }
    let (file, server_id, offset) = (shared(file, text(input)?), number(input)?.try_into().ok()?, number(input)?);
    let (thread, micros) = (number(input)?.checked_sub(1).map(|thread| thread as u32), number(input)?);
    let gtid = match byte(input)? {
        0 => None,
        mark => Some(GtidName { series: shared(series, text(input)?), separator: mark.into(), number: number(input)? }),
    };
    let gtid_separator = gtid.as_ref().map(|gtid| gtid.separator);
    let begin = match byte(input)? {
        0 => None,
        _ => Some(BeginEvent { offset: number(input)?, micros: number(input)?, gtid_separator }),
    };
    Some(Origin::Binlog(BinlogOrigin { server_id, file, offset, gtid, thread, micros, begin }))
}
