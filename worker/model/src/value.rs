//! Column values.

use std::fmt;

/// One column of one row. Text and bytes borrow from the row's batch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// The source did not log this column, which says nothing about what it holds.
    Absent,
    Null,
    /// A signed integer column.
    Int(i64),
    /// An unsigned integer column, BIT, or YEAR (0 for the year 0000).
    UInt(u64),
    Float(f32),
    Double(f64),
    /// Plain notation with exactly the column's scale: `-0.50`.
    Decimal(&'a str),
    Text(&'a str),
    /// BINARY comes padded to its length.
    Bytes(&'a [u8]),
    /// TiDB's text form: a space after `:` and `,`, and object keys in bytewise order.
    Json(&'a str),
    /// The label's position from 1. Zero is the empty value that stands for an invalid one.
    Enum(u16),
    /// Bit n is set when label n is.
    Set(u64),
    Date(Date),
    /// Wall time in no zone.
    DateTime(DateTime),
    /// Microseconds since the Unix epoch. Zero is the zero timestamp, as the epoch itself cannot be stored.
    Timestamp(i64),
    /// Signed microseconds, up to 838:59:59 either way.
    Time(i64),
    /// Well-known binary as it is stored, so x is the longitude. It is empty in a NOT NULL column that was
    /// never given a value. An `srid` of 0 is the plane without units.
    Geometry {
        srid: u32,
        wkb: &'a [u8],
    },
    Vector(Vector<'a>),
}

/// 32-bit floats, little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vector<'a>(pub &'a [[u8; 4]]);

impl Vector<'_> {
    pub fn elements(self) -> impl Iterator<Item = f32> {
        self.0.iter().copied().map(f32::from_le_bytes)
    }
}

/// TiDB's text form: `[1.5,-2]`, each number with the shortest digits that give it back and no exponent.
impl fmt::Display for Vector<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[")?;
        for (index, element) in self.elements().enumerate() {
            write!(f, "{}{element}", if index == 0 { "" } else { "," })?;
        }
        f.write_str("]")
    }
}

/// A date as stored, which may have zero parts or a day that its month lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Date {
    pub year: u16,
    pub month: u8,
    pub day: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DateTime {
    pub date: Date,
    pub hour: u8,
    pub minute: u8,
    pub second: u8,
    pub micros: u32,
}

/// For people, in errors. Protocols have their own forms.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => f.write_str("(not logged)"),
            Self::Null => f.write_str("NULL"),
            Self::Int(number) => number.fmt(f),
            Self::UInt(number) | Self::Set(number) => number.fmt(f),
            Self::Enum(position) => position.fmt(f),
            Self::Float(number) => number.fmt(f),
            Self::Double(number) => number.fmt(f),
            Self::Decimal(text) | Self::Json(text) => f.write_str(text),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Bytes(bytes) => write!(f, "0x{}", hex::encode(bytes)),
            Self::Geometry { srid, wkb } => write!(f, "SRID={srid};0x{}", hex::encode(wkb)),
            Self::Vector(vector) => vector.fmt(f),
            Self::Date(date) => date.fmt(f),
            Self::DateTime(DateTime { date, hour, minute, second, micros }) => {
                write!(f, "{date} {hour:02}:{minute:02}:{second:02}.{micros:06}")
            }
            Self::Timestamp(micros) => write!(f, "FROM_UNIXTIME({}.{:06})", micros / 1_000_000, micros % 1_000_000),
            Self::Time(micros) => {
                let sign = if *micros < 0 { "-" } else { "" };
                let (seconds, fraction) = (micros.unsigned_abs() / 1_000_000, micros.unsigned_abs() % 1_000_000);
                write!(f, "{sign}{:02}:{:02}:{:02}.{fraction:06}", seconds / 3600, seconds / 60 % 60, seconds % 60)
            }
        }
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04}-{:02}-{:02}", self.year, self.month, self.day)
    }
}
