//! The value that a column's default stands for.
//!
//! A default is spelled as its statement had it. Where the server would round it, or could read it in
//! more than one way, there is no answer: a missing default is better than a wrong one.

use changefeed_model::{Column, ColumnDefault, ColumnType, Date, DateTime, Value};

use super::temporal::MICROS_IN_A_SECOND;

/// A `Value` that owns its text.
pub enum Constant {
    Plain(Value<'static>),
    Decimal(String),
    Text(String),
    Bytes(Vec<u8>),
}

impl Constant {
    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Plain(value) => *value,
            Self::Decimal(text) => Value::Decimal(text),
            Self::Text(text) => Value::Text(text),
            Self::Bytes(bytes) => Value::Bytes(bytes),
        }
    }
}

/// What a row holds in this column when its INSERT leaves the column out, if that is always the same.
pub fn constant(column: &Column) -> Option<Constant> {
    match (column.default.as_ref()?, &column.kind) {
        (ColumnDefault::Bytes(bytes), kind) => binary(kind, bytes),
        (ColumnDefault::Literal(text), kind) => match kind {
            ColumnType::Binary { .. } | ColumnType::VarBinary { .. } | ColumnType::Blob { .. } => {
                binary(kind, text.as_bytes())
            }
            ColumnType::Char { .. } => Some(Constant::Text(text.trim_end_matches(' ').to_owned())),
            ColumnType::VarChar { length } => Some(Constant::Text(text.chars().take(*length as usize).collect())),
            ColumnType::Text { .. } => Some(Constant::Text(text.clone())),
            ColumnType::Decimal { scale, .. } => with_scale(text.trim(), *scale).map(Constant::Decimal),
            _ => plain(column, text).map(Constant::Plain),
        },
        (ColumnDefault::CurrentTimestamp | ColumnDefault::Expression, _) => None,
    }
}

fn binary(kind: &ColumnType, bytes: &[u8]) -> Option<Constant> {
    let mut bytes = bytes.to_vec();
    match kind {
        ColumnType::Binary { length } => bytes.resize(*length as usize, 0),
        ColumnType::VarBinary { .. } | ColumnType::Blob { .. } => {}
        _ => return None,
    }
    Some(Constant::Bytes(bytes))
}

fn plain(column: &Column, literal: &str) -> Option<Value<'static>> {
    let text = literal.trim();
    Some(match &column.kind {
        ColumnType::Int { .. } if !column.unsigned => Value::Int(with_scale(text, 0)?.parse().ok()?),
        ColumnType::Int { .. } | ColumnType::Bit { .. } => Value::UInt(with_scale(text, 0)?.parse().ok()?),
        ColumnType::Float { digits } => Value::Float(float(text, *digits)? as f32),
        ColumnType::Double { digits } => Value::Double(float(text, *digits)?),
        ColumnType::Year => Value::UInt(year(text)?),
        ColumnType::Date => Value::Date(date(text)?),
        ColumnType::DateTime { fsp } => Value::DateTime(date_time(text, *fsp)?),
        ColumnType::Time { fsp } => Value::Time(match text.strip_prefix('-') {
            Some(magnitude) => -micros_of_clock(magnitude, *fsp)?,
            None => micros_of_clock(text, *fsp)?,
        }),
        ColumnType::Enum { labels } => Value::Enum((label(labels, literal)? + 1).try_into().ok()?),
        ColumnType::Set { .. } if literal.is_empty() => Value::Set(0),
        ColumnType::Set { labels } => Value::Set(
            literal.split(',').try_fold(0, |bits, text| Some(bits | 1u64.checked_shl(label(labels, text)? as u32)?))?,
        ),
        // Among these is TIMESTAMP, whose literal is in the unknown time zone of the client that wrote it.
        _ => return None,
    })
}

/// Plain notation with exactly that scale, unless a digit would be lost.
pub fn with_scale(text: &str, scale: u8) -> Option<String> {
    let magnitude = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (whole, fraction) = magnitude.split_once('.').unwrap_or((magnitude, ""));
    let digits = [whole, fraction].concat();
    let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
    let scale = usize::from(scale);
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) || fraction.len() > scale {
        return None;
    }
    let sign = if text.starts_with('-') && !(whole.is_empty() && fraction.is_empty()) { "-" } else { "" };
    let point = if scale > 0 { "." } else { "" };
    Some(format!("{sign}{whole:0>1}{point}{fraction:0<scale$}"))
}

fn float(text: &str, digits: Option<(u8, u8)>) -> Option<f64> {
    match digits {
        Some((_, scale)) => with_scale(text, scale)?.parse().ok(),
        None => text.parse().ok(),
    }
}

fn year(text: &str) -> Option<u64> {
    match text.parse().ok()? {
        // The number 0 is the year 0000, but the string '0' is 2000.
        0 => (text == "0000").then_some(0),
        short @ 1..70 => Some(2000 + short),
        short @ 70..100 => Some(1900 + short),
        year => Some(year),
    }
}

fn date(text: &str) -> Option<Date> {
    let (year, rest) = text.split_once('-').filter(|(year, _)| year.len() == 4)?;
    let (month, day) = rest.split_once('-')?;
    Some(Date { year: year.parse().ok()?, month: month.parse().ok()?, day: day.parse().ok()? })
}

fn date_time(text: &str, fsp: u8) -> Option<DateTime> {
    let (day, clock) = text.split_once([' ', 'T']).unwrap_or((text, "0:0:0"));
    let time = super::temporal::from_micros(micros_of_clock(clock, fsp)?)?;
    Some(DateTime { date: date(day)?, ..time })
}

/// Reads `h:m:s[.fraction]`.
fn micros_of_clock(text: &str, fsp: u8) -> Option<i64> {
    let (clock, fraction) = text.split_once('.').unwrap_or((text, ""));
    let fraction = Some(fraction.trim_end_matches('0')).filter(|digits| digits.len() <= usize::from(fsp.min(6)))?;
    let parts: Vec<i64> =
        clock.split(':').map(|part| part.parse::<u16>().ok().map(i64::from)).collect::<Option<_>>()?;
    let [hours, minutes, seconds] = parts[..] else { return None };
    let micros: u32 = format!("{fraction:0<6}").parse().ok()?;
    Some(((hours * 60 + minutes) * 60 + seconds) * MICROS_IN_A_SECOND + i64::from(micros))
}

/// The server accepted the default, so without an exact match the column's collation ignores case.
fn label(labels: &[String], text: &str) -> Option<usize> {
    let text = text.trim_end_matches(' ');
    let exact = labels.iter().position(|label| label == text);
    exact.or_else(|| labels.iter().position(|label| label.eq_ignore_ascii_case(text)))
}
