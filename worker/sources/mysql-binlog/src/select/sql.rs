//! The SQL that selects a column without loss, and that compares it with a value selected before.

use changefeed_model::{Column, ColumnType, OtherType, TableDef, Value};

use super::{cell, temporal};
use crate::charset::Charset;
use crate::error::{BinlogError, Result};

/// The expression whose result [`SelectDecoder`](super::SelectDecoder) expects for this column.
pub fn select_expression(column: &Column) -> String {
    let name = format!("`{}`", column.name.replace('`', "``"));
    match column.kind {
        // By itself it is printed with six digits, or with the declared ones.
        ColumnType::Float { .. } | ColumnType::Double { .. } => format!("{name} * 1e0"),
        ColumnType::Bit { .. } | ColumnType::Enum { .. } | ColumnType::Set { .. } => {
            format!("CAST({name} AS UNSIGNED)")
        }
        _ => name,
    }
}

/// Whether [`key_literal`] works for such a column.
///
/// A definition has no collations, so the caller must rule out one more: on MariaDB, a CHAR column with a NO PAD
/// collation is indexed with its padding and compared without. ENUM and SET are exact, but never read as a range.
pub fn is_orderable(column: &Column) -> bool {
    match column.kind {
        // An index holds only a prefix of these, and a sort compares no more than `max_sort_length` bytes.
        ColumnType::Json | ColumnType::Text { .. } | ColumnType::Blob { .. } => false,
        // The server compares a SET with a number as a double.
        ColumnType::Set { ref labels } => labels.len() <= f64::MANTISSA_DIGITS as usize,
        ColumnType::Other { .. } => {
            matches!(column.kind.other(), Some(OtherType::Inet4 | OtherType::Inet6 | OtherType::Uuid))
        }
        _ => true,
    }
}

/// A literal for a cell that [`select_expression`] gave, which compares with the column as an index on it is ordered.
///
/// The cell may be any bytes: it is parsed or written in hex, so the result is never more than a literal.
pub fn key_literal(table: &TableDef, column: &Column, cell: &[u8]) -> Result<String, BinlogError> {
    literal(table, column, cell).map_err(|error| error.within(format_args!("{}, column {}", table.name, column.name)))
}

fn literal(table: &TableDef, column: &Column, cell: &[u8]) -> Result<String> {
    use ColumnType as T;
    if !is_orderable(column) {
        return Err(BinlogError::unsupported(format_args!("a key of type {} has no order", column.kind.base_name())));
    }
    Ok(match column.kind {
        T::Int { .. } if !column.unsigned => cell::integer::<i64>(cell)?.to_string(),
        T::Int { .. } | T::Bit { .. } | T::Year | T::Enum { .. } | T::Set { .. } => {
            cell::integer::<u64>(cell)?.to_string()
        }
        T::Float { .. } | T::Double { .. } => format!("{:e}", cell::double(cell)?),
        T::Decimal { scale, .. } => cell::decimal(cell, scale)?.to_owned(),
        T::Date => format!("'{}'", temporal::date(cell)?),
        T::Time { .. } => format!("'{}'", Value::Time(temporal::time(cell)?)),
        T::DateTime { .. } | T::Timestamp { .. } => format!("'{}'", Value::DateTime(temporal::datetime(cell)?)),
        T::Other { .. } => format!("'{}'", cell::printed(cell)?),
        // The column's collation wins over a literal's.
        _ => format!("_{} X'{}'", Charset::of_column(table, column)?.name, hex::encode(cell)),
    })
}
