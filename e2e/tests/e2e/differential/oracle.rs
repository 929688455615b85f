//! What a table's messages must say, worked out from `information_schema` and SELECT alone.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use jiff::civil::{Date, DateTime};
use mysql_async::Conn;
use mysql_async::prelude::Queryable;
use serde_json::{Value, json};

use crate::binlog::oracle::delivered_json;

/// Each value that is not null as text, by its column's name.
pub type Row = BTreeMap<String, String>;

/// How values are spelled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Debezium,
    /// As the server prints them, but with bytes in hexadecimal, BIT as a number, and floats as Rust prints them.
    Printed,
}

/// `None` for null. Equal numbers get one spelling.
pub fn text_of(value: Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(format!("'{text}")),
        Value::Number(number) if number.is_f64() => number.as_f64().map(|number| number.to_string()),
        Value::Object(members) => Some(format!("{:?}", BTreeMap::from_iter(members))),
        other => Some(other.to_string()),
    }
}

pub struct Column {
    pub name: String,
    /// In lower case, without its length.
    pub kind: String,
    pub generated: bool,
    unsigned: bool,
    nullable: bool,
    /// Of a BIT, or the digits of a fraction.
    precision: usize,
}

/// All but virtual ones, which are in no message. `table` is `schema.name`.
pub async fn columns(session: &mut Conn, table: &str) -> Result<Vec<Column>> {
    let (schema, table) = table.split_once('.').context("no schema")?;
    let query = format!(
        "SELECT column_name, data_type, extra LIKE '%STORED%', column_type LIKE '%unsigned%', is_nullable = 'YES',
            COALESCE(datetime_precision, numeric_precision, 0)
        FROM information_schema.columns WHERE table_schema = '{schema}' AND table_name = '{table}'
            AND extra NOT LIKE '%VIRTUAL%' ORDER BY ordinal_position"
    );
    let column = |(name, kind, generated, unsigned, nullable, precision)| Column {
        name,
        kind,
        generated,
        unsigned,
        nullable,
        precision,
    };
    Ok(session.query_map(query, column).await?)
}

/// Sorted. The session must be in utf8mb4 and UTC.
pub async fn rows(session: &mut Conn, table: &str, columns: &[Column], form: Form) -> Result<Vec<Row>> {
    let expressions: String = columns.iter().map(|column| format!("{}, ", column.expression(form))).collect();
    let mut rows = Vec::new();
    for cells in session.query::<mysql_async::Row, _>(format!("SELECT {expressions}0 FROM {table}")).await? {
        let mut row = Row::new();
        for (column, cell) in columns.iter().zip(cells.unwrap()) {
            let mysql_async::Value::Bytes(cell) = cell else { continue };
            let value =
                column.value(String::from_utf8(cell)?, form).with_context(|| format!("{table}.{}", column.name))?;
            row.extend(text_of(value).map(|text| (column.name.clone(), text)));
        }
        rows.push(row);
    }
    rows.sort();
    Ok(rows)
}

impl Column {
    pub fn is_spatial(&self) -> bool {
        ["geom", "point", "linestring", "polygon"].iter().any(|word| self.kind.contains(word))
    }

    fn is_binary(&self) -> bool {
        self.kind.ends_with("binary") || self.kind.ends_with("blob")
    }

    fn expression(&self, form: Form) -> String {
        let name = format!("`{}`", self.name);
        match self.kind.as_str() {
            _ if form == Form::Printed && (self.is_spatial() || self.is_binary()) => format!("HEX({name})"),
            "bit" if form == Form::Printed => format!("{name} + 0"),
            _ if self.is_spatial() => {
                format!("CONCAT(HEX(REVERSE(LEFT({name}, 4))), ' ', TO_BASE64(SUBSTRING({name}, 5)))")
            }
            _ if self.is_binary() => format!("TO_BASE64({name})"),
            "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "decimal" | "year" => format!("{name} + 0"),
            "float" | "double" => format!("{name} * 1e0"),
            "bit" if self.precision == 1 => format!("{name} + 0"),
            "bit" => {
                format!("TO_BASE64(REVERSE(UNHEX(LPAD(HEX({name} + 0), {}, '0'))))", 2 * self.precision.div_ceil(8))
            }
            "vector" => format!("HEX({name})"),
            _ => name,
        }
    }

    fn value(&self, text: String, form: Form) -> Result<Value> {
        let epoch = DateTime::from(Date::constant(1970, 1, 1));
        // A date that no calendar has.
        let otherwise = |epoch: Value| if self.nullable { Value::Null } else { epoch };
        let since_epoch = |unit_micros: i128| match text.parse::<DateTime>() {
            Ok(at) => json!((at.duration_since(epoch).as_micros() / unit_micros) as i64),
            Err(_) => otherwise(json!(0)),
        };
        Ok(match self.kind.as_str() {
            "float" if form == Form::Printed => (text.parse::<f64>()? as f32).to_string().into(),
            "double" if form == Form::Printed => text.parse::<f64>()?.to_string().into(),
            kind if form == Form::Printed && !["json", "vector"].contains(&kind) => text.into(),
            _ if self.is_spatial() => {
                let (srid, wkb) = text.split_once(' ').context("no SRID")?;
                let srid = u32::from_str_radix(&format!("0{srid}"), 16)?;
                json!({"srid": (srid != 0).then_some(srid), "wkb": wkb.replace('\n', "")})
            }
            _ if self.is_binary() => text.replace('\n', "").into(),
            "bigint" if self.unsigned => text.into(),
            "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "year" => text.parse::<i64>()?.into(),
            "float" => serde_json::to_string(&(text.parse::<f64>()? as f32))?.parse()?,
            "double" => text.parse::<f64>()?.into(),
            "bit" if self.precision == 1 => (text == "1").into(),
            "json" => delivered_json(&text)?.into(),
            "date" => since_epoch(86_400_000_000),
            "datetime" => since_epoch(if self.precision > 3 { 1 } else { 1000 }),
            "timestamp" if text.starts_with("0000") => otherwise("1970-01-01T00:00:00Z".into()),
            "timestamp" => format!("{}Z", text.replace(' ', "T")).into(),
            "time" => {
                let (clock, fraction) = text.split_once('.').unwrap_or((&text, ""));
                let mut parts = clock.trim_start_matches('-').split(':');
                let seconds = parts.try_fold(0, |sum, part| part.parse().map(|part: i64| sum * 60 + part))?;
                let micros = seconds * 1_000_000 + format!("{fraction:0<6}").parse::<i64>()?;
                (if text.starts_with('-') { -micros } else { micros }).into()
            }
            "vector" => {
                let bytes = hex::decode(text)?;
                let numbers = bytes.as_chunks().0.iter().map(|number| f32::from_le_bytes(*number).to_string());
                format!("[{}]", numbers.collect::<Vec<_>>().join(",")).into()
            }
            _ => text.into(),
        })
    }
}
