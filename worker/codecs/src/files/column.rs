//! A column's entry in a schema file.

use changefeed_model::{Column, ColumnDefault, ColumnType, OtherType, TableDef};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::format::tidb_type::{self, Family};

const UNSIGNED: &str = " UNSIGNED";

/// The members' order counts for the checksum.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedColumn {
    #[serde(rename = "ColumnId", skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    #[serde(rename = "ColumnName")]
    pub name: String,
    #[serde(rename = "ColumnType")]
    pub kind: String,
    #[serde(rename = "ColumnDefault", skip_serializing_if = "Option::is_none")]
    default: Option<serde_json::Value>,
    #[serde(rename = "ColumnPrecision", skip_serializing_if = "Option::is_none")]
    precision: Option<String>,
    #[serde(rename = "ColumnScale", skip_serializing_if = "Option::is_none")]
    scale: Option<String>,
    #[serde(rename = "ColumnNullable", skip_serializing_if = "Option::is_none")]
    nullable: Option<String>,
    #[serde(rename = "ColumnIsPk", skip_serializing_if = "Option::is_none")]
    primary: Option<String>,
    #[serde(rename = "ColumnElems", default, skip_serializing_if = "Vec::is_empty")]
    labels: Vec<String>,
}

impl ListedColumn {
    /// Those that rows carry. TiCDC lists virtual ones too, with no mark, and then no reader can match a CSV record's
    /// fields to columns.
    pub fn all(table: &TableDef, with_ids: bool) -> Vec<Self> {
        let key = table.primary_key().map_or(&[][..], |index| &index.columns);
        let carried = table.columns.iter().enumerate().filter(|(_, column)| !column.is_virtual());
        carried.map(|(position, column)| Self::of(column, key.contains(&position), with_ids)).collect()
    }

    fn of(column: &Column, is_key: bool, with_id: bool) -> Self {
        use ColumnType as T;
        let has_precision = match &column.kind {
            T::Date | T::Time { .. } | T::DateTime { .. } | T::Timestamp { .. } => false,
            T::Enum { .. } | T::Set { .. } | T::Json => false,
            kind @ T::Other { .. } => kind.other().is_some_and(|other| other != OtherType::Vector),
            _ => true,
        };
        let scale = match column.kind {
            T::Decimal { scale, .. }
            | T::Float { digits: Some((_, scale @ 1..)) }
            | T::Double { digits: Some((_, scale @ 1..)) } => Some(scale),
            T::Time { fsp: fsp @ 1.. } | T::DateTime { fsp: fsp @ 1.. } | T::Timestamp { fsp: fsp @ 1.. } => Some(fsp),
            _ => None,
        };
        let sign = if tidb_type::is_unsigned(column) { UNSIGNED } else { "" };
        Self {
            id: with_id.then(|| id(column).to_string()),
            name: column.name.clone(),
            kind: tidb_type::name(&column.kind).to_ascii_uppercase() + sign,
            default: default(column).map(Into::into),
            precision: has_precision.then(|| tidb_type::length(column).to_string()),
            scale: scale.map(|scale| scale.to_string()),
            nullable: (!column.nullable).then(|| "false".to_owned()),
            primary: is_key.then(|| "true".to_owned()),
            labels: if let T::Enum { labels } | T::Set { labels } = &column.kind { labels.clone() } else { Vec::new() },
        }
    }

    pub fn is_key(&self) -> bool {
        self.primary.as_deref() == Some("true")
    }

    pub fn family(&self) -> Option<Family> {
        Family::of(&self.kind.trim_end_matches(UNSIGNED).to_ascii_lowercase())
    }

    /// Without what says nothing about a row. A default's spelling also depends on where the definition was read.
    pub fn essence(&self) -> Self {
        Self { id: None, default: None, ..self.clone() }
    }
}

/// MySQL gives columns no ids. Positions would pass from one column to another when one is dropped, and a loader would
/// take that for a rename. So this is a digest of the name, from 2^52 to below 2^53.
fn id(column: &Column) -> u64 {
    let hash = Sha256::digest(column.name.to_lowercase());
    hash[..8].iter().fold(0, |number, &byte| number << 8 | u64::from(byte)) >> 11 | 1 << 52
}

/// As TiDB keeps it: text, which for BIT is the value's bytes. `None` also for one that text cannot carry.
fn default(column: &Column) -> Option<String> {
    match (column.default.as_ref()?, &column.kind) {
        (ColumnDefault::Literal(number), ColumnType::Bit { .. }) => {
            let number: u64 = number.parse().ok()?;
            let zeros = (number.leading_zeros() / 8).min(7) as usize;
            String::from_utf8(number.to_be_bytes()[zeros..].into()).ok()
        }
        (ColumnDefault::Literal(text), _) => Some(text.clone()),
        (ColumnDefault::Bytes(bytes), _) => String::from_utf8(bytes.clone()).ok(),
        (ColumnDefault::CurrentTimestamp, _) => Some("CURRENT_TIMESTAMP".to_owned()),
        (ColumnDefault::Expression, _) => None,
    }
}
