//! One column: its type code, its flags and its values.

use std::ops::RangeInclusive;

use changefeed_model::{Column, ColumnType, Index, IndexRole, OtherType, Result, Row, RowImage, TableDef, Value};
use jiff::tz::TimeZone;

use super::quoting;
use crate::format::json::{quoted, write_base64, write_string};
use crate::format::number::write_float;
use crate::format::text::{TextForm, bytes_of};
use crate::format::tidb_type;
use crate::losses::{self, Unwritable};

/// The codes of TEXT and BLOB, whose values are in base64.
pub const LOBS: RangeInclusive<u8> = 249..=252;
/// Those of CHAR and VARCHAR, and of their binary kin. Only old versions of TiCDC write 253.
pub const STRINGS: [u8; 3] = [15, 253, 254];

pub const BINARY: u8 = 0x01;
pub const HANDLE_KEY: u8 = 0x02;
pub const GENERATED: u8 = 0x04;
const PRIMARY_KEY: u8 = 0x08;
const UNIQUE_KEY: u8 = 0x10;
const MULTIPLE_KEY: u8 = 0x20;
const NULLABLE: u8 = 0x40;
pub const UNSIGNED: u8 = 0x80;

pub struct Field {
    pub position: usize,
    /// From the name to the value.
    head: String,
    form: TextForm,
    is_lob: bool,
}

impl Field {
    pub fn new(table: &TableDef, position: usize, zone: &TimeZone) -> Result<Self> {
        let column = &table.columns[position];
        let form = TextForm::of(column, zone).ok_or_else(|| losses::unknown_type(table, column))?;
        let (code, flags) = (code(&column.kind), own_flags(column, &form) | key_flags(table, position));
        let handle = if flags & HANDLE_KEY == 0 { "" } else { r#""h":true,"# };
        let head = format!(r#"{}:{{"t":{code},{handle}"f":{flags},"v":"#, quoted(&column.name));
        Ok(Self { position, head, form, is_lob: LOBS.contains(&code) })
    }

    /// Writes the name and the object.
    #[inline]
    pub fn write(&self, out: &mut Vec<u8>, row: Row<'_>, image: RowImage<'_>) -> Result<()> {
        let value = image.get(self.position);
        out.extend_from_slice(self.head.as_bytes());
        self.write_value(out, value).map_err(|why| losses::refusal(row, self.position, value, why))?;
        out.push(b'}');
        Ok(())
    }

    #[inline]
    fn write_value(&self, out: &mut Vec<u8>, value: Value<'_>) -> Result<(), Unwritable> {
        match (&self.form, value) {
            (_, Value::Null) => out.extend_from_slice(b"null"),
            (TextForm::Integer | TextForm::Enum | TextForm::Set, _) => self.form.write(out, value)?,
            (TextForm::Float, Value::Float(number)) if number.is_finite() => write_float(out, number),
            (TextForm::Double, Value::Double(number)) if number.is_finite() => write_float(out, number),
            (TextForm::Text, Value::Text(text)) if self.is_lob => write_base64(out, text.as_bytes()),
            (TextForm::Text, Value::Text(text)) | (TextForm::Json, Value::Json(text)) => write_string(out, text),
            (TextForm::Binary, _) => {
                let bytes = bytes_of(value).ok_or(Unwritable::Foreign)?;
                if self.is_lob { write_base64(out, &bytes) } else { quoting::write(out, &bytes) }
            }
            (form, _) => {
                out.push(b'"');
                form.write(out, value)?;
                out.push(b'"');
            }
        }
        Ok(())
    }
}

/// MySQL's own numbers for its types.
fn code(kind: &ColumnType) -> u8 {
    match kind {
        ColumnType::Int { size, .. } => [1, 2, 9, 3, 8][*size as usize],
        ColumnType::Float { .. } => 4,
        ColumnType::Double { .. } => 5,
        ColumnType::Timestamp { .. } => 7,
        ColumnType::Date => 10,
        ColumnType::Time { .. } => 11,
        ColumnType::DateTime { .. } => 12,
        ColumnType::Year => 13,
        ColumnType::VarChar { .. } | ColumnType::VarBinary { .. } => 15,
        ColumnType::Bit { .. } => 16,
        ColumnType::Json => 245,
        ColumnType::Decimal { .. } => 246,
        ColumnType::Enum { .. } => 247,
        ColumnType::Set { .. } => 248,
        ColumnType::Text { size } | ColumnType::Blob { size } => [249, 252, 250, 251][*size as usize],
        ColumnType::Other { .. } if kind.other() == Some(OtherType::Vector) => 225,
        ColumnType::Other { .. } if kind.other() == Some(OtherType::Spatial) => 251,
        ColumnType::Char { .. } | ColumnType::Binary { .. } | ColumnType::Other { .. } => 254,
    }
}

fn own_flags(column: &Column, form: &TextForm) -> u8 {
    let is_binary = match form {
        TextForm::Text => false,
        TextForm::Enum | TextForm::Set => column.charset.as_deref() == Some("binary"),
        _ => true,
    };
    flag(BINARY, is_binary)
        | flag(GENERATED, column.generated.is_some())
        | flag(NULLABLE, column.nullable)
        | flag(UNSIGNED, tidb_type::is_unsigned(column))
}

fn key_flags(table: &TableDef, position: usize) -> u8 {
    let covers = |index: &&Index| index.detail.role != IndexRole::PerhapsDropped && index.columns.contains(&position);
    let of_index = |index: &Index| {
        let is_primary = index.name == Index::PRIMARY;
        let is_multiple = index.columns.len() > 1 || index.functional || !(index.unique || is_primary);
        flag(PRIMARY_KEY, is_primary) | flag(UNIQUE_KEY, index.unique && !is_primary) | flag(MULTIPLE_KEY, is_multiple)
    };
    let handle = flag(HANDLE_KEY, table.handle_key().contains(&position));
    table.indexes.iter().filter(covers).fold(handle, |flags, index| flags | of_index(index))
}

fn flag(bit: u8, is_set: bool) -> u8 {
    if is_set { bit } else { 0 }
}
