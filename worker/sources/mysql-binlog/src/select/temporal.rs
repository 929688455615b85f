//! Dates and times as the server prints them: `2024-02-29 23:59:59.50` and `-838:59:59`.

use changefeed_model::{Date, DateTime};

use super::unexpected;
use crate::error::Result;

const MICROS_PER_SECOND: i64 = 1_000_000;

pub(super) fn date(cell: &[u8]) -> Result<Date> {
    parse_date(cell).ok_or_else(|| unexpected("a date"))
}

pub(super) fn datetime(cell: &[u8]) -> Result<DateTime> {
    parse_datetime(cell).ok_or_else(|| unexpected("a date and time"))
}

/// Signed microseconds.
pub(super) fn time(cell: &[u8]) -> Result<i64> {
    let (sign, clock) = cell.strip_prefix(b"-").map_or((1, cell), |clock| (-1, clock));
    let (hours, minute, second, micros) = parse_clock(clock, 838).ok_or_else(|| unexpected("a time"))?;
    Ok(sign * duration(hours.into(), minute, second, micros))
}

/// Microseconds since the Unix epoch, from a time in UTC.
pub(super) fn timestamp(cell: &[u8]) -> Result<i64> {
    let DateTime { date, hour, minute, second, micros } = datetime(cell)?;
    let days = match date {
        Date { year: 0, month: 0, day: 0 } => 0,
        Date { year: 1970.., month: 1.., day: 1.. } => days_since_epoch(date),
        _ => return Err(unexpected("a TIMESTAMP")),
    };
    Ok(duration(days * 24 + i64::from(hour), minute, second, micros))
}

fn duration(hours: i64, minute: u8, second: u8, micros: u32) -> i64 {
    ((hours * 60 + i64::from(minute)) * 60 + i64::from(second)) * MICROS_PER_SECOND + i64::from(micros)
}

/// Counts years from March, so that a leap day is the last of its year.
fn days_since_epoch(Date { year, month, day }: Date) -> i64 {
    const EPOCH: i64 = 719_468;
    let year = i64::from(year) - i64::from(month < 3);
    let month = (i64::from(month) + 9) % 12;
    year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + i64::from(day) - 1 - EPOCH
}

fn parse_date(text: &[u8]) -> Option<Date> {
    let [y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1] = *text else { return None };
    let year = number(&[y0, y1, y2, y3], 9999)? as u16;
    Some(Date { year, month: number(&[m0, m1], 12)? as u8, day: number(&[d0, d1], 31)? as u8 })
}

fn parse_datetime(text: &[u8]) -> Option<DateTime> {
    let (date, clock) = text.split_at_checked(10)?;
    let (hour, minute, second, micros) = parse_clock(clock.strip_prefix(b" ")?, 23)?;
    Some(DateTime { date: parse_date(date)?, hour: hour as u8, minute, second, micros })
}

fn parse_clock(text: &[u8], last_hour: u32) -> Option<(u32, u8, u8, u32)> {
    let (hours, rest) = text.split_at(text.iter().position(|&byte| byte == b':')?);
    let [b':', m0, m1, b':', s0, s1, ref fraction @ ..] = *rest else { return None };
    let micros = match fraction {
        [] => 0,
        [b'.', digits @ ..] => number(digits, u32::MAX)? * 10u32.pow(6 - digits.len() as u32),
        _ => return None,
    };
    Some((number(hours, last_hour)?, number(&[m0, m1], 59)? as u8, number(&[s0, s1], 59)? as u8, micros))
}

/// Of one to six digits.
fn number(digits: &[u8], most: u32) -> Option<u32> {
    if !(1..=6).contains(&digits.len()) || !digits.iter().all(u8::is_ascii_digit) {
        return None;
    }
    Some(digits.iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0'))).filter(|&number| number <= most)
}
