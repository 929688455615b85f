//! How much of a column an index covers once that column has changed.
//!
//! The server carries a key part's length over in bytes, and so can make a prefix of what was a whole
//! column. That moves a unique index behind the others, and keeps it from serving a foreign key.

use changefeed_model::{Column, ColumnType};

use super::charset;
use crate::Session;

/// The length at which a prefix is the whole column. `None` for types that cannot have one.
pub fn limit(column: &Column) -> Option<u64> {
    match column.kind {
        ColumnType::Char { length }
        | ColumnType::VarChar { length }
        | ColumnType::Binary { length }
        | ColumnType::VarBinary { length } => Some(length.into()),
        ColumnType::Text { .. } | ColumnType::Blob { .. } => Some(u64::MAX),
        _ => None,
    }
}

pub fn is_geometry(column: &Column) -> bool {
    matches!(&column.kind, ColumnType::Other { name } if !matches!(name.as_str(), "vector" | "inet4" | "inet6" | "uuid"))
}

/// In a plain index, which MySQL 5.7 and MariaDB allow on a geometry's bytes.
pub fn of_geometry(declared: u32, column: &Column) -> u32 {
    const POINT_BYTES: u32 = 25;
    if column.kind.base_name() == "point" { POINT_BYTES } else { declared }
}

/// After MODIFY or CHANGE. As everywhere, 0 stands for the whole column.
pub fn after_redefinition(prefix: u32, old: &Column, new: &Column, session: &Session) -> u32 {
    let characters = |label: &str| label.chars().count() as u64;
    let shown = match &old.kind {
        ColumnType::Enum { .. } | ColumnType::Set { .. } if session.mariadb => None,
        ColumnType::Enum { labels } => labels.iter().map(|label| characters(label)).max(),
        ColumnType::Set { labels } => Some(characters(&labels.join(","))),
        _ if is_geometry(old) => Some(u64::MAX),
        _ => limit(old),
    };
    let bytes = key_bytes(prefix, old);
    let was_partial = shown.is_some_and(|length| length.saturating_mul(width(old)) != bytes);
    // MariaDB compares characters, and MySQL bytes.
    let room = width(if session.mariadb { old } else { new });
    let fits = limit(new).is_some_and(|length| bytes <= length.saturating_mul(room));
    if was_partial && fits { after_replacement(prefix, old) } else { 0 }
}

/// After one statement has dropped `old` and added a column of the same name.
pub fn after_replacement(prefix: u32, old: &Column) -> u32 {
    u32::try_from(key_bytes(prefix, old) / width(old)).unwrap_or(0)
}

fn width(column: &Column) -> u64 {
    column.charset.as_deref().and_then(|name| charset::max_bytes(name).ok()).unwrap_or(1)
}

/// What a key part takes.
pub fn key_bytes(prefix: u32, column: &Column) -> u64 {
    let fraction = |fsp: &u8| u64::from(fsp.div_ceil(2));
    // Nine digits take four bytes, and two of the remainder take one.
    let decimal = |digits: u8| u64::from(digits / 9 * 4 + (digits % 9).div_ceil(2));
    match &column.kind {
        _ if prefix > 0 => u64::from(prefix) * width(column),
        ColumnType::Int { size, .. } => [1, 2, 3, 4, 8][*size as usize],
        ColumnType::Float { .. } => 4,
        ColumnType::Double { .. } => 8,
        ColumnType::Decimal { precision, scale } => decimal(precision.saturating_sub(*scale)) + decimal(*scale),
        ColumnType::Bit { length } => length.div_ceil(8).into(),
        ColumnType::Year => 1,
        ColumnType::Date => 3,
        ColumnType::Time { fsp } => 3 + fraction(fsp),
        ColumnType::Timestamp { fsp } => 4 + fraction(fsp),
        ColumnType::DateTime { fsp } => 5 + fraction(fsp),
        ColumnType::Enum { labels } => 1 + u64::from(labels.len() > 255),
        ColumnType::Set { labels } if labels.len() > 32 => 8,
        ColumnType::Set { labels } => labels.len().div_ceil(8) as u64,
        ColumnType::Other { name } if name == "inet4" => 4,
        ColumnType::Other { name } if name == "inet6" || name == "uuid" => 16,
        _ => limit(column).unwrap_or(0).saturating_mul(width(column)),
    }
}
