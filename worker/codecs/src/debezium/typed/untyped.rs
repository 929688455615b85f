//! Columns of a message without a schema. They have JSON's own types, until DDL says what those stand for.

use changefeed_model::{Column, ColumnType, IntSize};

use crate::format::default;
use crate::typed::declaration::{self, LONG_TEXT, WIDE_DECIMAL};
use crate::typed::number;
use crate::typed::sent::Sent;

/// Such a column's comment.
const MARK: &str = "sent without a schema";

/// Of two that meet in the images of one row, the later holds the earlier's values, or the row is refused.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Null,
    Flag,
    Signed,
    Unsigned,
    Double,
    /// A number with more digits than a double keeps.
    Decimal,
    Text,
    Nested,
}

impl Class {
    pub fn of(sent: &Sent<'_>) -> Self {
        match sent {
            Sent::Null => Self::Null,
            Sent::Bool(_) => Self::Flag,
            Sent::Number(digits) if digits == "-0" => Self::Double,
            Sent::Number(digits) if digits.parse::<i64>().is_ok() => Self::Signed,
            Sent::Number(digits) if digits.parse::<u64>().is_ok() => Self::Unsigned,
            Sent::Number(digits) if is_beyond_double(digits) => Self::Decimal,
            Sent::Number(_) => Self::Double,
            Sent::Nested(_) => Self::Nested,
            _ => Self::Text,
        }
    }

    /// For a column with values of both classes.
    pub fn and(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Self::Signed, Self::Unsigned) => Self::Decimal,
            (_, wider) => wider,
        }
    }

    pub fn column(self, name: &str) -> Column {
        let kind = match self {
            Self::Flag => ColumnType::Bit { length: 1 },
            Self::Signed | Self::Unsigned => declaration::int(IntSize::Big),
            Self::Double => ColumnType::Double { digits: None },
            Self::Decimal => WIDE_DECIMAL,
            Self::Null | Self::Text => LONG_TEXT,
            Self::Nested => ColumnType::Json,
        };
        Column { unsigned: self == Self::Unsigned, comment: Some(MARK.into()), ..declaration::column(name, kind) }
    }
}

/// Whether a DECIMAL holds the number, and its nearest double is another.
fn is_beyond_double(digits: &str) -> bool {
    let scaled = number::plain(digits).and_then(|text| default::with_scale(&text, 30));
    scaled.is_some_and(|text| number::whole_digits(&text) <= 65) && !number::has_digits_of_a_double(digits)
}

pub fn is_untyped(column: &Column) -> bool {
    column.comment.as_deref() == Some(MARK)
}
