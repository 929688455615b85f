//! Columns of a message without a schema. They have JSON's own types, until DDL says what those stand for.

use changefeed_model::{Column, ColumnType, IntSize, Value};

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
    /// A number whose digits would not come back from a double.
    Decimal,
    Text,
    Nested,
}

impl Class {
    fn of(sent: &Sent<'_>) -> Self {
        match sent {
            Sent::Null | Sent::Typed(Value::Absent) => Self::Null,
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

    /// For a column with all of these values.
    pub fn of_column<'s, 'a: 's>(values: impl Iterator<Item = &'s Sent<'a>> + Clone) -> Self {
        let classes = values.clone().map(Self::of);
        match classes.clone().max().unwrap_or(Self::Null) {
            Self::Unsigned if classes.clone().any(|class| class == Self::Signed) => Self::Decimal,
            Self::Double if values.filter_map(Sent::digits).any(is_beyond_double) => Self::Decimal,
            widest => widest,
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

/// Whether a DECIMAL holds the number, and its nearest double is spelled with other digits.
fn is_beyond_double(digits: &str) -> bool {
    number::wide_scale([digits]).is_some() && !number::is_shortest_double(digits)
}

pub fn is_untyped(column: &Column) -> bool {
    column.comment.as_deref() == Some(MARK)
}
