//! Values as bytes, for rows that wait on disk. Only the process that wrote them reads them, so the form has no
//! version. A reader takes what it reads off the front of `input`, and gives `None` for what was not written so.

use crate::{Date, DateTime, RowOp, Value, Vector};

pub fn put_op(out: &mut Vec<u8>, op: RowOp) {
    out.push(match op {
        RowOp::Insert => 0,
        RowOp::Update => 1,
        RowOp::Delete => 2,
        RowOp::Read => 3,
    });
}

pub fn op(input: &mut &[u8]) -> Option<RowOp> {
    [RowOp::Insert, RowOp::Update, RowOp::Delete, RowOp::Read].get(usize::from(byte(input)?)).copied()
}

pub fn put_value(out: &mut Vec<u8>, value: Value<'_>) {
    match value {
        Value::Absent => out.push(0),
        Value::Null => out.push(1),
        Value::Int(int) => put_tagged(out, 2, fold(int)),
        Value::UInt(int) => put_tagged(out, 3, int),
        Value::Float(float) => put_tagged(out, 4, float.to_bits().into()),
        Value::Double(double) => put_tagged(out, 5, double.to_bits()),
        Value::Decimal(text) => put_bytes(out, 6, text.as_bytes()),
        Value::Text(text) => put_bytes(out, 7, text.as_bytes()),
        Value::Bytes(bytes) => put_bytes(out, 8, bytes),
        Value::Json(text) => put_bytes(out, 9, text.as_bytes()),
        Value::Enum(position) => put_tagged(out, 10, position.into()),
        Value::Set(bits) => put_tagged(out, 11, bits),
        Value::Date(date) => put_date(out, 12, date),
        Value::DateTime(DateTime { date, hour, minute, second, micros }) => {
            put_date(out, 13, date);
            out.extend([hour, minute, second]);
            put_number(out, micros.into());
        }
        Value::Timestamp(micros) => put_tagged(out, 14, fold(micros)),
        Value::Time(micros) => put_tagged(out, 15, fold(micros)),
        Value::Geometry { srid, wkb } => {
            put_bytes(out, 16, wkb);
            put_number(out, srid.into());
        }
        Value::Vector(Vector(elements)) => put_bytes(out, 17, elements.as_flattened()),
    }
}

pub fn value<'a>(input: &mut &'a [u8]) -> Option<Value<'a>> {
    Some(match byte(input)? {
        0 => Value::Absent,
        1 => Value::Null,
        2 => Value::Int(unfold(number(input)?)),
        3 => Value::UInt(number(input)?),
        4 => Value::Float(f32::from_bits(number(input)?.try_into().ok()?)),
        5 => Value::Double(f64::from_bits(number(input)?)),
        6 => Value::Decimal(text(input)?),
        7 => Value::Text(text(input)?),
        8 => Value::Bytes(bytes(input)?),
        9 => Value::Json(text(input)?),
        10 => Value::Enum(number(input)?.try_into().ok()?),
        11 => Value::Set(number(input)?),
        12 => Value::Date(date(input)?),
        13 => Value::DateTime(DateTime {
            date: date(input)?,
            hour: byte(input)?,
            minute: byte(input)?,
            second: byte(input)?,
            micros: number(input)?.try_into().ok()?,
        }),
        14 => Value::Timestamp(unfold(number(input)?)),
        15 => Value::Time(unfold(number(input)?)),
        16 => Value::Geometry { wkb: bytes(input)?, srid: number(input)?.try_into().ok()? },
        17 => Value::Vector(Vector(bytes(input)?.as_chunks().0)),
        _ => return None,
    })
}

/// Seven bits in each byte, lowest first; the top bit says that more follow.
pub fn put_number(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub fn number(input: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let next = byte(input)?;
        number |= u64::from(next & 0x7f) << shift;
        if next < 0x80 {
            return Some(number);
        }
    }
    None
}

/// Moves the sign to the lowest bit, so that a small negative number is short too.
fn fold(int: i64) -> u64 {
    ((int << 1) ^ (int >> 63)).cast_unsigned()
}

fn unfold(number: u64) -> i64 {
    (number >> 1).cast_signed() ^ -(number & 1).cast_signed()
}

pub fn put_tagged(out: &mut Vec<u8>, tag: u8, number: u64) {
    out.push(tag);
    put_number(out, number);
}

pub fn put_bytes(out: &mut Vec<u8>, tag: u8, bytes: &[u8]) {
    put_tagged(out, tag, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

fn put_date(out: &mut Vec<u8>, tag: u8, date: Date) {
    put_tagged(out, tag, date.year.into());
    out.extend([date.month, date.day]);
}

pub fn byte(input: &mut &[u8]) -> Option<u8> {
    input.split_off_first().copied()
}

pub fn bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::try_from(number(input)?).ok()?;
    input.split_off(..length)
}

pub fn text<'a>(input: &mut &'a [u8]) -> Option<&'a str> {
    std::str::from_utf8(bytes(input)?).ok()
}

fn date(input: &mut &[u8]) -> Option<Date> {
    Some(Date { year: number(input)?.try_into().ok()?, month: byte(input)?, day: byte(input)? })
}
