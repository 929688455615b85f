//! A table's schema as a definition: `describe`, backwards.

use std::collections::{HashMap, HashSet};

use changefeed_model::{Column, ColumnDefault, ColumnType, Index, TableDef};

use super::schema::{ColumnSchema, DataType, DefaultValue, IndexSchema, TableSchema};
use crate::typed::declaration::{self, CHARSET};
use crate::typed::{Result, malformed, shape};

/// `None` for a view, and for a table of which only the name is told.
pub fn of(schema: &TableSchema) -> Result<Option<TableDef>> {
    let columns = schema.columns.iter().map(column).collect::<Result<Vec<_>>>()?;
    let positions: HashMap<_, _> = columns.iter().map(|column| column.name.as_str()).zip(0..).collect();
    if positions.len() < columns.len() {
        return Err(malformed("a table's schema has a column twice"));
    }
    // One over an expression names a hidden column, and is left out.
    let index = |index: &IndexSchema| {
        let columns = index.columns.iter().map(|name| positions.get(name.as_str()).copied());
        let columns = columns.collect::<Option<Vec<_>>>().filter(|columns| !columns.is_empty())?;
        let is_sound = HashSet::<&usize>::from_iter(&columns).len() == columns.len();
        let name = if index.primary { Index::PRIMARY } else { &index.name };
        is_sound.then(|| shape::index(name, columns, index.unique || index.primary))
    };
    let mut indexes: Vec<_> = schema.indexes.iter().filter_map(index).collect();
    indexes.sort_by_key(|index| index.name != Index::PRIMARY);
    let table = TableDef { name: schema.name(), columns, indexes, charset: CHARSET.into(), route: None };
    Ok(Some(table).filter(|table| !table.columns.is_empty()))
}

fn column(ColumnSchema { name, data_type, nullable, default }: &ColumnSchema) -> Result<Column> {
    let unknown = || malformed(format!("column {name:.64?} has the unknown type {:.64?}", data_type.mysql_type));
    let plain = declaration::column(name, kind(data_type).ok_or_else(unknown)?);
    let is_number = matches!(
        plain.kind,
        ColumnType::Int { .. } | ColumnType::Float { .. } | ColumnType::Double { .. } | ColumnType::Decimal { .. }
    );
    let default = match (default, &plain.kind) {
        (Some(DefaultValue::Bits(bits)), _) => Some(ColumnDefault::Literal(bits.to_string())),
        (None, _) | (_, ColumnType::Bit { .. }) => None,
        (Some(DefaultValue::Text(text)), ColumnType::DateTime { .. } | ColumnType::Timestamp { .. })
            if text.starts_with("CURRENT_TIMESTAMP") =>
        {
            Some(ColumnDefault::CurrentTimestamp)
        }
        (Some(DefaultValue::Text(text)), _) => Some(ColumnDefault::Literal(text.clone())),
    };
    let charset = match data_type.charset.as_str() {
        "utf8" => "utf8mb3",
        name if !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric()) => name,
        _ => CHARSET,
    };
    Ok(Column {
        nullable: *nullable,
        unsigned: is_number && data_type.unsigned,
        zerofill: is_number && data_type.zerofill,
        charset: plain.charset.is_some().then(|| charset.to_owned()),
        default,
        ..plain
    })
}

fn kind(&DataType { ref mysql_type, length, decimal, ref elements, .. }: &DataType) -> Option<ColumnType> {
    // In Avro, only the length tells the fraction digits of a TIME or a DATETIME.
    let fsp = |whole: i64| match length.saturating_sub(whole) {
        _ if decimal > 0 => decimal,
        0 => 0,
        more => more.saturating_sub(1),
    };
    let numbers = match mysql_type.as_str() {
        "enum" => return Some(ColumnType::Enum { labels: elements.clone() }),
        "set" => return Some(ColumnType::Set { labels: elements.clone() }),
        "decimal" => vec![length, decimal],
        "time" => vec![fsp(10)],
        "datetime" | "timestamp" => vec![fsp(19)],
        "bit" | "char" | "varchar" | "binary" | "varbinary" => vec![length],
        "tinyint" if length == 1 => vec![length],
        _ => Vec::new(),
    };
    declaration::kind(mysql_type, &numbers)
}
