//! Dates and times, from text, from counts since 1970, and from their parts. `None` for what MySQL cannot hold.

use changefeed_model::{Date, DateTime, Value};
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{Timestamp, civil};

use super::number;
use super::sent::{Object, Sent};
use super::value::{Misfit, Spelling};
use crate::format::temporal::{self, MICROS_IN_A_DAY, MICROS_IN_A_SECOND};

/// Just beyond the longest TIME.
const TIME_LIMIT: i64 = 839 * 3600 * MICROS_IN_A_SECOND;

pub fn date(sent: &Sent<'_>, spelling: Spelling) -> Option<Date> {
    match sent {
        Sent::Typed(Value::Date(date)) => Some(*date),
        Sent::Text(text) => date_of(text.strip_suffix('Z').unwrap_or(text)),
        Sent::Nested(_) | Sent::Struct(_) => date_of_parts(&sent.object()?),
        _ if spelling == Spelling::Days => temporal::from_micros(count(sent, spelling)?).map(|time| time.date),
        _ => None,
    }
}

pub fn date_time(sent: &Sent<'_>, spelling: Spelling, fsp: u8) -> Option<DateTime> {
    let time = match sent {
        Sent::Typed(Value::DateTime(time)) => *time,
        Sent::Text(text) => date_time_of(text.strip_suffix('Z').unwrap_or(text))?,
        Sent::Nested(_) | Sent::Struct(_) => date_time_of_parts(&sent.object()?)?,
        _ => temporal::from_micros(count(sent, spelling)?)?,
    };
    fits(time.micros.into(), fsp).then_some(time)
}

pub fn duration(sent: &Sent<'_>, spelling: Spelling, fsp: u8) -> Option<i64> {
    let micros = match sent {
        Sent::Typed(Value::Time(micros)) => *micros,
        Sent::Text(text) => match text.strip_prefix('-') {
            Some(magnitude) => -clock_of(magnitude)?,
            None => clock_of(text.strip_suffix('Z').unwrap_or(text))?,
        },
        Sent::Nested(_) | Sent::Struct(_) => {
            let parts = sent.object()?;
            let has_days = ["years", "months", "days"].iter().any(|name| part(&parts, name).is_some_and(|it| it != 0));
            clock_of_parts(&parts, ["hours", "minutes", "seconds"]).filter(|_| !has_days)?
        }
        _ => count(sent, spelling)?,
    };
    (micros.unsigned_abs() < TIME_LIMIT.unsigned_abs() && fits(micros, fsp)).then_some(micros)
}

/// `zone` is that of a wall time that names none.
pub fn timestamp(sent: &Sent<'_>, zone: &TimeZone, fsp: u8) -> Result<i64, Misfit> {
    let micros = match sent {
        Sent::Typed(Value::Timestamp(micros)) => *micros,
        Sent::Text(text) => match (text.strip_suffix('Z'), date_time_of(text)) {
            (Some(utc), _) => instant(date_time_of(utc), &TimeZone::UTC)?,
            (None, wall @ Some(_)) => instant(wall, zone)?,
            (None, None) => {
                let exact = text.parse::<Timestamp>().ok().filter(|it| it.subsec_nanosecond() % 1000 == 0);
                exact.ok_or(Misfit::Foreign)?.as_microsecond()
            }
        },
        _ => {
            let parts = sent.object().ok_or(Misfit::Foreign)?;
            match parts.get("value").and_then(Sent::text) {
                Some(wall) => match parts.get("location").and_then(Sent::text) {
                    // Go's and TiDB's names for the machine's own zone.
                    None | Some("Local" | "System") => instant(date_time_of(wall), zone)?,
                    Some(name) => {
                        let named = DateTimeParser::new().parse_time_zone(name).map_err(|_| Misfit::Foreign)?;
                        instant(date_time_of(wall), &named)?
                    }
                },
                None => match instant(date_time_of_parts(&parts), &TimeZone::UTC)? {
                    0 => 0,
                    wall => wall - part(&parts, "offsetSeconds").ok_or(Misfit::Foreign)? * MICROS_IN_A_SECOND,
                },
            }
        }
    };
    let is_held = micros >= 0 && fits(micros, fsp) && Timestamp::from_microsecond(micros).is_ok();
    is_held.then_some(micros).ok_or(Misfit::Foreign)
}

fn instant(wall: Option<DateTime>, zone: &TimeZone) -> Result<i64, Misfit> {
    let wall = wall.ok_or(Misfit::Foreign)?;
    if wall == DateTime::default() {
        return Ok(0);
    }
    let micros = temporal::micros_since_epoch(wall).ok_or(Misfit::Foreign)?;
    let DateTime { date: Date { year, month, day }, hour, minute, second, .. } = wall;
    let civil = civil::DateTime::new(year as i16, month as i8, day as i8, hour as i8, minute as i8, second as i8, 0);
    match zone.to_ambiguous_timestamp(civil.map_err(|_| Misfit::Foreign)?).offset() {
        AmbiguousOffset::Unambiguous { offset } => Ok(micros - i64::from(offset.seconds()) * MICROS_IN_A_SECOND),
        AmbiguousOffset::Fold { .. } => Err(Misfit::RepeatedHour),
        AmbiguousOffset::Gap { .. } => Err(Misfit::SkippedHour),
    }
}

fn fits(micros: i64, fsp: u8) -> bool {
    micros % 10_i64.pow(6 - u32::from(fsp.min(6))) == 0
}

/// In microseconds.
fn count(sent: &Sent<'_>, spelling: Spelling) -> Option<i64> {
    let count = i64::try_from(number::integer(sent, spelling)?).ok()?;
    match spelling {
        Spelling::Days => count.checked_mul(MICROS_IN_A_DAY),
        Spelling::Millis => count.checked_mul(1000),
        Spelling::Micros => Some(count),
        Spelling::Nanos => (count % 1000 == 0).then_some(count / 1000),
        _ => None,
    }
}

fn digits(text: &str, lengths: std::ops::RangeInclusive<usize>) -> Option<i64> {
    let is_plain = lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit());
    text.parse().ok().filter(|_| is_plain)
}

fn new_date(year: i64, month: i64, day: i64) -> Option<Date> {
    let is_held = (0..=9999).contains(&year) && (0..=12).contains(&month) && (0..=31).contains(&day);
    is_held.then_some(Date { year: year as u16, month: month as u8, day: day as u8 })
}

fn at(date: Date, micros: i64) -> Option<DateTime> {
    let time = temporal::from_micros(micros).filter(|_| (0..MICROS_IN_A_DAY).contains(&micros))?;
    Some(DateTime { date, ..time })
}

fn date_of(text: &str) -> Option<Date> {
    let (year, rest) = text.split_once('-')?;
    let (month, day) = rest.split_once('-')?;
    new_date(digits(year, 4..=4)?, digits(month, 2..=2)?, digits(day, 2..=2)?)
}

fn date_time_of(text: &str) -> Option<DateTime> {
    let (date, clock) = text.split_once([' ', 'T'])?;
    at(date_of(date)?, clock_of(clock)?)
}

/// `hh:mm:ss[.fraction]`, in microseconds.
fn clock_of(text: &str) -> Option<i64> {
    let (clock, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let (hours, rest) = clock.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':')?;
    let [minutes, seconds] = [minutes, seconds].map(|part| digits(part, 2..=2).filter(|part| *part < 60));
    let nanos = digits(fraction, 1..=9)? * 10_i64.pow(9 - fraction.len() as u32);
    let seconds = (digits(hours, 2..=3)? * 60 + minutes?) * 60 + seconds?;
    (nanos % 1000 == 0).then_some(seconds * MICROS_IN_A_SECOND + nanos / 1000)
}

fn part(parts: &Object<'_>, name: &str) -> Option<i64> {
    parts.get(name)?.integer::<i32>().map(i64::from)
}

fn date_of_parts(parts: &Object<'_>) -> Option<Date> {
    new_date(part(parts, "year")?, part(parts, "month")?, part(parts, "day")?)
}

fn date_time_of_parts(parts: &Object<'_>) -> Option<DateTime> {
    at(date_of_parts(parts)?, clock_of_parts(parts, ["hour", "minute", "second"])?)
}

fn clock_of_parts(parts: &Object<'_>, names: [&str; 3]) -> Option<i64> {
    let [hours, minutes, seconds] = names.map(|name| part(parts, name));
    let nanos = part(parts, "nanos").filter(|nanos| nanos % 1000 == 0)?;
    ((hours? * 60 + minutes?) * 60 + seconds?).checked_mul(MICROS_IN_A_SECOND)?.checked_add(nanos / 1000)
}
