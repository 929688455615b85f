//! Dates and times, in the formats of MySQL 5.6 and later.
//!
//! All but DATE are big-endian: the whole seconds, then a byte for every two digits of the fraction.
//! Inside JSON the same fields come "packed": one signed number with microseconds in its low 24 bits.

use changefeed_model::{Date, DateTime};

use crate::cursor::{big_endian, little_endian};
use crate::error::{BinlogError, Result};

/// The bytes before the fraction.
pub(crate) const TIME_LEN: usize = 3;
pub(crate) const DATETIME_LEN: usize = 5;
pub(crate) const TIMESTAMP_LEN: usize = 4;

pub(super) const MICROS_PER_SECOND: u64 = 1_000_000;
const PACKED_FRACTION_BITS: u32 = 24;

pub(crate) fn fraction_len(fsp: u8) -> usize {
    fsp.div_ceil(2).into()
}

pub(super) fn date(bytes: &[u8]) -> Result<Date> {
    let fields = little_endian(bytes);
    checked_date(fields >> 9, fields >> 5 & 15, fields & 31)
}

/// Signed microseconds. Seconds and fraction form one number, offset so that its sign bit is flipped.
pub(super) fn time(bytes: &[u8]) -> Result<i64> {
    let number = big_endian(bytes).cast_signed() - (1 << (8 * bytes.len() - 1));
    let (fields, micros) = split_fraction(number.unsigned_abs(), bytes.len() - TIME_LEN);
    Ok(number.signum() * checked_duration(fields, micros)?)
}

pub(super) fn datetime(bytes: &[u8]) -> Result<DateTime> {
    let (fields, micros) = split_fraction(big_endian(bytes), bytes.len() - DATETIME_LEN);
    // With the sign bit clear, the year comes out too large.
    checked_datetime(fields ^ 1 << (8 * DATETIME_LEN - 1), micros)
}

/// Microseconds since the Unix epoch.
pub(super) fn timestamp(bytes: &[u8]) -> Result<i64> {
    match split_fraction(big_endian(bytes), bytes.len() - TIMESTAMP_LEN) {
        (seconds, micros @ ..MICROS_PER_SECOND) => Ok((seconds * MICROS_PER_SECOND + micros).cast_signed()),
        _ => Err(out_of_range()),
    }
}

pub(super) fn packed_time(packed: i64) -> Result<i64> {
    let (fields, micros) = split_packed(packed.unsigned_abs());
    Ok(packed.signum() * checked_duration(fields, micros)?)
}

pub(super) fn packed_datetime(packed: i64) -> Result<DateTime> {
    let (fields, micros) = split_packed(packed.cast_unsigned());
    checked_datetime(fields, micros)
}

fn split_fraction(number: u64, fraction_len: usize) -> (u64, u64) {
    const MICROS_PER_UNIT: [u64; 4] = [0, 10_000, 100, 1];
    let bits = 8 * fraction_len;
    (number >> bits, (number & ((1 << bits) - 1)) * MICROS_PER_UNIT[fraction_len])
}

fn split_packed(number: u64) -> (u64, u64) {
    (number >> PACKED_FRACTION_BITS, number & ((1 << PACKED_FRACTION_BITS) - 1))
}

pub(super) fn checked_date(year: u64, month: u64, day: u64) -> Result<Date> {
    if year > 9999 || month > 12 || day > 31 {
        return Err(out_of_range());
    }
    Ok(Date { year: year as u16, month: month as u8, day: day as u8 })
}

fn checked_datetime(fields: u64, micros: u64) -> Result<DateTime> {
    let months = fields >> 22;
    let date = checked_date(months / 13, months % 13, fields >> 17 & 31)?;
    let (hour, minute, second) = checked_clock(fields & 0x1_ffff, micros, 23)?;
    Ok(DateTime { date, hour: hour as u8, minute: minute as u8, second: second as u8, micros: micros as u32 })
}

fn checked_duration(fields: u64, micros: u64) -> Result<i64> {
    let (hours, minutes, seconds) = checked_clock(fields, micros, 838)?;
    Ok((((hours * 60 + minutes) * 60 + seconds) * MICROS_PER_SECOND + micros).cast_signed())
}

fn checked_clock(fields: u64, micros: u64, last_hour: u64) -> Result<(u64, u64, u64)> {
    let (hour, minute, second) = (fields >> 12, fields >> 6 & 63, fields & 63);
    if hour > last_hour || minute > 59 || second > 59 || micros >= MICROS_PER_SECOND {
        return Err(out_of_range());
    }
    Ok((hour, minute, second))
}

#[cold]
pub(super) fn out_of_range() -> BinlogError {
    BinlogError::corrupt("a part of a date or time is out of range")
}
