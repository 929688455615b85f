//! Gives one value its column's type, or refuses it. Nothing is rounded, cut or replaced.

use std::borrow::Cow;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use changefeed_model::{Column, ColumnType as Type, OtherType, RowBatchBuilder, TableName, Value, Vector};
use jiff::tz::TimeZone;

use super::sent::Sent;
use super::{json, number, time};
use crate::open::quoting;

/// How a message writes a column's values, where that does not follow from the type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// Also an ENUM's position and a SET's bits.
    Plain,
    Base64,
    UrlSafeBase64,
    Hex,
    /// Each byte is the character of that number.
    CodePoints,
    /// As Go quotes a string.
    Quoted,
    Labels,
    /// An empty string is JSON's null, as in the log.
    LoggedJson,
    /// A string is the base64 of a decimal's digits, of which so many follow the point.
    Unscaled(u8),
    /// The highest of 64 bits is in the sign.
    Wrapped,
    /// A string is the base64 of a number's bytes.
    LittleEndian,
    /// This and the next three are the units of a time that is a number.
    Days,
    Millis,
    Micros,
    Nanos,
}

impl Spelling {
    pub fn bytes<'a>(self, sent: &'a Sent<'_>) -> Option<Cow<'a, [u8]>> {
        let text = match sent {
            Sent::Bytes(bytes) | Sent::Typed(Value::Bytes(bytes)) => return Some((*bytes).into()),
            _ => sent.text()?,
        };
        let bytes = match self {
            Self::Base64 => STANDARD.decode(text).ok(),
            Self::UrlSafeBase64 => URL_SAFE.decode(text).ok(),
            Self::Hex => hex::decode(text).ok(),
            Self::CodePoints => text.chars().map(|byte| u8::try_from(byte).ok()).collect(),
            Self::Quoted => quoting::read(text),
            _ => None,
        };
        bytes.map(Cow::Owned)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Misfit {
    Foreign,
    Null,
    RepeatedHour,
    SkippedHour,
}

impl Misfit {
    /// The value is not shown, since the feed may have to mask it.
    pub fn explain(self, table: &TableName, column: &Column) -> String {
        let why = match self {
            Self::Foreign => {
                let sign = if column.unsigned { " unsigned" } else { "" };
                format!("a value that its type, {:.64}{sign}, cannot hold as it is", column.kind.base_name())
            }
            Self::Null => "NULL, though it is NOT NULL".to_owned(),
            Self::RepeatedHour => "a time that its zone passes twice when the clocks go back, and the message does \
                                   not say which is meant; have the topic written in UTC"
                .to_owned(),
            Self::SkippedHour => {
                "a time that the source's time-zone does not have; set that to the writer's zone".to_owned()
            }
        };
        format!("column {:.64?} of {:.130?} has {why}", column.name, table.to_string())
    }
}

/// Adds nothing when it fails.
pub fn push(
    out: &mut RowBatchBuilder,
    column: &Column,
    spelling: Spelling,
    sent: &Sent<'_>,
    zone: &TimeZone,
) -> Result<(), Misfit> {
    match (sent, &column.kind) {
        (Sent::Null, _) if !column.nullable => return Err(Misfit::Null),
        (Sent::Null, _) => out.push(Value::Null),
        (Sent::Typed(Value::Absent), _) => out.push(Value::Absent),
        (_, Type::Timestamp { fsp }) => out.push(Value::Timestamp(time::timestamp(sent, zone, *fsp)?)),
        _ => push_present(out, column, spelling, sent).ok_or(Misfit::Foreign)?,
    }
    Ok(())
}

fn push_present(out: &mut RowBatchBuilder, column: &Column, spelling: Spelling, sent: &Sent<'_>) -> Option<()> {
    match column.kind {
        Type::Int { size, .. } => out.push(match [8, 16, 24, 32, 64][size as usize] {
            bits if column.unsigned => Value::UInt(number::unsigned(sent, spelling, bits)?),
            bits => Value::Int(number::signed(sent, spelling, bits)?),
        }),
        Type::Bit { length } => out.push(Value::UInt(number::unsigned(sent, spelling, length.into())?)),
        Type::Year => {
            let year = number::unsigned(sent, spelling, 16).filter(|year| matches!(year, 0 | 1901..=2155))?;
            out.push(Value::UInt(year));
        }
        Type::Float { .. } => out.push(Value::Float(number::float(sent)?)),
        Type::Double { .. } => out.push(Value::Double(number::double(sent)?)),
        Type::Decimal { precision, scale } => {
            out.push(Value::Decimal(&number::decimal(sent, spelling, precision, scale)?));
        }
        Type::Date => out.push(Value::Date(time::date(sent, spelling)?)),
        Type::Time { fsp } => out.push(Value::Time(time::duration(sent, spelling, fsp)?)),
        Type::DateTime { fsp } => out.push(Value::DateTime(time::date_time(sent, spelling, fsp)?)),
        Type::Timestamp { .. } => return None,
        Type::Char { length } | Type::VarChar { length } => push_text(out, spelling, sent, length as usize)?,
        Type::Text { .. } => push_text(out, spelling, sent, usize::MAX)?,
        Type::Binary { length } => {
            // The log leaves out the padding, and so does Canal.
            let mut bytes = spelling.bytes(sent).filter(|bytes| bytes.len() <= length as usize)?;
            if bytes.len() < length as usize {
                bytes.to_mut().resize(length as usize, 0);
            }
            out.push(Value::Bytes(&bytes));
        }
        Type::VarBinary { length } => {
            out.push(Value::Bytes(&spelling.bytes(sent).filter(|bytes| bytes.len() <= length as usize)?));
        }
        Type::Blob { .. } => out.push(Value::Bytes(&spelling.bytes(sent)?)),
        Type::Enum { ref labels } => out.push(Value::Enum(position(labels, spelling, sent)?)),
        Type::Set { ref labels } => out.push(Value::Set(members(labels, spelling, sent)?)),
        Type::Json => out.push(Value::Json(&json::normalized(match sent {
            Sent::Nested(json) | Sent::Typed(Value::Json(json)) => json,
            Sent::Text(text) if text.is_empty() && spelling == Spelling::LoggedJson => "null",
            _ => sent.text()?,
        })?)),
        Type::Other { .. } => match column.kind.other()? {
            OtherType::Spatial => push_geometry(out, spelling, sent)?,
            OtherType::Vector => push_vector(out, sent)?,
            OtherType::Inet4 | OtherType::Inet6 | OtherType::Uuid => push_text(out, spelling, sent, usize::MAX)?,
        },
    }
    Some(())
}

fn push_text(out: &mut RowBatchBuilder, spelling: Spelling, sent: &Sent<'_>, most_characters: usize) -> Option<()> {
    let bytes;
    let text = match (sent, spelling) {
        (Sent::Text(text), Spelling::Plain | Spelling::Labels) => &**text,
        _ => {
            bytes = spelling.bytes(sent)?;
            str::from_utf8(&bytes).ok()?
        }
    };
    (text.len() <= most_characters || text.chars().count() <= most_characters).then(|| out.push(Value::Text(text)))
}

/// The empty string is the mark of an invalid value, unless it is a label.
fn position(labels: &[String], spelling: Spelling, sent: &Sent<'_>) -> Option<u16> {
    let position = match (sent.text(), spelling) {
        (Some(text), Spelling::Labels) => {
            labels.iter().position(|label| label == text).map(|at| at + 1).or(text.is_empty().then_some(0))?
        }
        _ => number::unsigned(sent, spelling, 16)? as usize,
    };
    position.try_into().ok().filter(|_| position <= labels.len())
}

fn members(labels: &[String], spelling: Spelling, sent: &Sent<'_>) -> Option<u64> {
    let bit = |text| 1_u64.checked_shl(labels.iter().position(|label| label == text)?.try_into().ok()?);
    match (sent.text(), spelling) {
        (Some(""), Spelling::Labels) => Some(0),
        (Some(text), Spelling::Labels) => text.split(',').try_fold(0, |bits, text| Some(bits | bit(text)?)),
        _ => number::unsigned(sent, spelling, labels.len().min(64) as u32),
    }
}

/// From Debezium's struct, or from the bytes that MySQL gives.
fn push_geometry(out: &mut RowBatchBuilder, spelling: Spelling, sent: &Sent<'_>) -> Option<()> {
    if let Sent::Typed(value @ Value::Geometry { .. }) = sent {
        out.push(*value);
    } else if let Some(parts) = sent.object() {
        let srid = parts.optional("srid", Sent::integer).ok()?.unwrap_or(0);
        out.push(Value::Geometry { srid, wkb: &Spelling::Base64.bytes(parts.get("wkb")?)? });
    } else {
        let bytes = spelling.bytes(sent)?;
        let (srid, wkb) = if bytes.is_empty() { (&[0; 4], &[][..]) } else { bytes.split_first_chunk()? };
        out.push(Value::Geometry { srid: u32::from_le_bytes(*srid), wkb });
    }
    Some(())
}

fn push_vector(out: &mut RowBatchBuilder, sent: &Sent<'_>) -> Option<()> {
    let items = match sent {
        Sent::Typed(value @ Value::Vector(_)) => {
            out.push(*value);
            return Some(());
        }
        Sent::Text(text) => Sent::Nested(text).list()?,
        _ => sent.list()?,
    };
    let elements = items.iter().map(|item| number::float(item).map(f32::to_le_bytes)).collect::<Option<Vec<_>>>()?;
    out.push(Value::Vector(Vector(&elements)));
    Some(())
}
