//! Dates and times in the formats from before MySQL 5.6, which a table keeps until it is rebuilt.
//!
//! They are little-endian and have no fraction. TIME and DATETIME are their digits read as one number.

use changefeed_model::DateTime;

use super::temporal::{MICROS_PER_SECOND, checked_date, out_of_range};
use crate::cursor::little_endian;
use crate::error::Result;

/// Signed microseconds.
pub(super) fn time(bytes: &[u8]) -> Result<i64> {
    let digits = (little_endian(bytes) << 40).cast_signed() >> 40;
    let (hours, minutes, seconds) = clock(digits.unsigned_abs(), 838)?;
    Ok(digits.signum() * (((hours * 60 + minutes) * 60 + seconds) * MICROS_PER_SECOND).cast_signed())
}

pub(super) fn datetime(bytes: &[u8]) -> Result<DateTime> {
    let digits = little_endian(bytes);
    let (year, month, day) = split(digits / 1_000_000);
    let (hour, minute, second) = clock(digits % 1_000_000, 23)?;
    let date = checked_date(year, month, day)?;
    Ok(DateTime { date, hour: hour as u8, minute: minute as u8, second: second as u8, micros: 0 })
}

/// Microseconds since the Unix epoch.
pub(super) fn timestamp(bytes: &[u8]) -> i64 {
    (little_endian(bytes) * MICROS_PER_SECOND).cast_signed()
}

fn clock(digits: u64, last_hour: u64) -> Result<(u64, u64, u64)> {
    match split(digits) {
        parts @ (hour, ..60, ..60) if hour <= last_hour => Ok(parts),
        _ => Err(out_of_range()),
    }
}

fn split(digits: u64) -> (u64, u64, u64) {
    (digits / 10_000, digits / 100 % 100, digits % 100)
}
