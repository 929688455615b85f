//! One column of a comparison: how each side hashes it, selects it and takes it back as a literal.
//!
//! A row's hash is of its terms joined by commas. No two different rows give the same text: a column that may be NULL
//! begins with a flag, a string is preceded by its length or is a hash itself, and numbers and times hold no comma.

use std::borrow::Cow;

use changefeed_model::{Column, ColumnType, Generated, Value};
use changefeed_mysql_client::shape::ShapeColumn;
use changefeed_mysql_client::sql;

use crate::json;

/// No UTF-8 has these bytes. This one precedes stored text that would not come back from Unicode as it is.
const AS_STORED: u8 = 0xff;
/// The value that stands for an invalid one in an ENUM, which a label may otherwise look like.
pub const INVALID_LABEL: &[u8] = &[0xfe];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hash {
    Md5,
    Sha2,
}

impl Hash {
    pub fn of(self, text: &str) -> String {
        match self {
            Self::Md5 => format!("MD5({text})"),
            Self::Sha2 => format!("SHA2({text}, 256)"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Exact,
    Float,
    Time,
    Text,
    /// MariaDB's addresses and UUIDs.
    Printed,
    Json,
    Bytes,
}

impl Class {
    pub fn of(column: &ShapeColumn) -> Self {
        match column.data_type.as_str() {
            "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "decimal" | "year" | "bit" => Self::Exact,
            "float" | "double" => Self::Float,
            "date" | "time" | "datetime" | "timestamp" => Self::Time,
            "uuid" | "inet4" | "inet6" => Self::Printed,
            "json" => Self::Json,
            _ if column.charset.as_deref().is_some_and(|charset| charset != "binary") => Self::Text,
            _ => Self::Bytes,
        }
    }
}

pub struct Field {
    /// The column on each side.
    pub columns: Vec<ShapeColumn>,
    classes: Vec<Class>,
    has_one_charset: bool,
    /// Whether -0 differs from 0. MariaDB may store it, but neither shows it nor takes it as a literal.
    has_signed_zero: bool,
    /// Every side has an ENUM.
    pub is_enum: bool,
    /// Some side keeps it as JSON, and so not as it was spelled.
    pub is_json: bool,
    /// A value may be larger than a server lets a function's result be.
    pub is_large: bool,
}

impl Field {
    pub fn new(columns: Vec<ShapeColumn>, has_mariadb: bool) -> Self {
        let classes: Vec<_> = columns.iter().map(Class::of).collect();
        let is_large = |(column, class): (&ShapeColumn, &Class)| match class {
            Class::Text => column.data_type.ends_with("text"),
            Class::Bytes => !["binary", "varbinary", "enum", "set"].contains(&column.data_type.as_str()),
            class => *class == Class::Json,
        };
        Self {
            has_one_charset: columns.iter().all(|column| column.charset == columns[0].charset),
            has_signed_zero: !has_mariadb,
            is_enum: columns.iter().all(|column| column.data_type == "enum"),
            is_json: classes.contains(&Class::Json),
            is_large: columns.iter().zip(&classes).any(is_large),
            classes,
            columns,
        }
    }

    /// At the target.
    pub fn name(&self) -> &str {
        &self.columns[0].name
    }

    pub fn is_generated(&self) -> bool {
        self.columns.iter().any(|column| column.generated.is_some())
    }

    pub fn is_virtual(&self) -> bool {
        self.columns.iter().any(|column| column.generated == Some(Generated::Virtual))
    }

    /// Its part of the text that a row's hash is made of.
    pub fn terms(&self, side: usize, hash: Hash) -> Vec<String> {
        let (column, name) = (&self.columns[side], sql::name(&self.columns[side].name));
        let mut terms = Vec::new();
        if self.columns.iter().any(|column| column.nullable) {
            terms.push(format!("ISNULL({name})"));
        }
        if self.is_enum {
            terms.push(format!("{name} + 0 = 0"));
        }
        let string = match self.classes[side] {
            Class::Float => {
                terms.push(in_binary(&format!("({})", self.select(side, hash))));
                return terms;
            }
            Class::Exact | Class::Time => {
                let widest = self.columns.iter().map(fraction_digits).max().unwrap_or_default();
                let (value, own) = (self.select(side, hash), fraction_digits(column));
                terms.push(match "0".repeat(widest - own) {
                    zeros if zeros.is_empty() => value,
                    zeros => format!("CONCAT({value}, '{}{zeros}')", if own == 0 { "." } else { "" }),
                });
                return terms;
            }
            Class::Text if !self.has_one_charset => format!("CONVERT({name} USING utf8mb4)"),
            Class::Printed => format!("CAST({name} AS CHAR)"),
            Class::Text | Class::Json | Class::Bytes => name,
        };
        if self.is_large {
            terms.push(hash.of(&string));
        } else {
            terms.extend([format!("LENGTH({string})"), format!("CAST({string} AS BINARY)")]);
        }
        terms
    }

    /// An expression that loses nothing of the value. Text comes as UTF-8.
    pub fn select(&self, side: usize, hash: Hash) -> String {
        let (column, name) = (&self.columns[side], sql::name(&self.columns[side].name));
        let unicode = format!("CONVERT({name} USING utf8mb4)");
        match self.classes[side] {
            Class::Exact if column.data_type == "bit" => format!("CAST({name} AS UNSIGNED)"),
            Class::Exact if column.data_type == "year" || column.column_type.contains("zerofill") => {
                format!("{name} + 0")
            }
            // By itself it is printed with six digits, or with the declared ones.
            Class::Float if self.has_signed_zero => format!("{name} * 1e0"),
            Class::Float => format!("{name} + 0e0"),
            Class::Printed => format!("CAST({name} AS CHAR)"),
            // Beside text, a server would take the mark for text too, and refuse it.
            Class::Text if self.is_enum => {
                format!("IF({name} + 0 = 0, {}, CAST({unicode} AS BINARY))", sql::bytes(INVALID_LABEL))
            }
            Class::Bytes if self.is_enum => format!("IF({name} + 0 = 0, {}, {name})", sql::bytes(INVALID_LABEL)),
            Class::Text => match self.legacy_charset() {
                Some(charset) => format!(
                    "IF({} = {}, {unicode}, CONCAT({}, CAST({name} AS BINARY)))",
                    hash.of(&format!("CONVERT({unicode} USING {})", sql::name(charset))),
                    hash.of(&name),
                    sql::bytes(&[AS_STORED])
                ),
                None => unicode,
            },
            _ => name,
        }
    }

    /// One spelling for selected values that are equal, whichever side gave them.
    pub fn canonical<'a>(&self, side: usize, cell: &'a [u8]) -> Cow<'a, [u8]> {
        let respelled = match self.classes[side] {
            Class::Exact | Class::Time => return Cow::Borrowed(without_trailing_zeros(cell)),
            Class::Float if self.has_signed_zero => double(cell).map(|number| format!("{number:e}")),
            Class::Float => double(cell).map(|number| format!("{:e}", number + 0.0)),
            Class::Json => str::from_utf8(cell).ok().and_then(|text| json::canonical(escaped(text).as_bytes())),
            _ if self.is_json => json::canonical(cell),
            _ => None,
        };
        respelled.map_or(Cow::Borrowed(cell), |text| Cow::Owned(text.into_bytes()))
    }

    /// Whether the binlog gives the value in a form that equals this one.
    pub fn is_as_logged(&self, cell: &[u8]) -> bool {
        self.legacy_charset().is_none() || cell.first() != Some(&AS_STORED)
    }

    /// For a value that any side has given. It is a literal whatever the bytes are.
    pub fn literal(&self, side: usize, cell: Option<&[u8]>) -> String {
        let Some(cell) = cell else { return "NULL".to_owned() };
        if self.is_enum && cell == INVALID_LABEL {
            return "0".to_owned();
        }
        if let (Some(charset), [AS_STORED, stored @ ..]) = (self.legacy_charset(), cell) {
            return self.in_charset(side, &sql::bytes(stored), charset);
        }
        let as_value = |value, kind| sql::value(value, &Column::new("", kind));
        match (self.classes[side], str::from_utf8(cell)) {
            (Class::Bytes, _) | (_, Err(_)) => sql::bytes(cell),
            (Class::Exact, Ok(text)) if is_decimal(text) => text.to_owned(),
            (Class::Json, Ok(text)) if self.classes.iter().any(|class| *class != Class::Json) => sql::text(text),
            (Class::Json, Ok(text)) => sql::value(Value::Json(&escaped(text)), &Column::new("", ColumnType::Json)),
            (Class::Float, Ok(text)) => double(cell).map_or_else(
                || sql::text(text),
                |number| as_value(Value::Double(number), ColumnType::Double { digits: None }),
            ),
            (_, Ok(text)) => sql::text(text),
        }
    }

    /// The condition that the column has this value, or one that its collation takes for the same.
    pub fn equals(&self, side: usize, cell: Option<&[u8]>) -> String {
        let (column, name) = (&self.columns[side], sql::name(&self.columns[side].name));
        match (cell, &column.charset) {
            (None, _) => format!("{name} IS NULL"),
            // The server refuses to compare a column with text that its character set lacks.
            (_, Some(charset)) if !self.has_one_charset && charset != "utf8mb4" => {
                format!("{name} = {}", self.in_charset(side, &self.literal(side, cell), charset))
            }
            _ => format!("{name} = {}", self.literal(side, cell)),
        }
    }

    fn in_charset(&self, side: usize, literal: &str, charset: &str) -> String {
        let collation = self.columns[side].collation.as_deref().map(|name| format!(" COLLATE {}", sql::name(name)));
        format!("CONVERT({literal} USING {}){}", sql::name(charset), collation.unwrap_or_default())
    }

    /// The character set of all sides, if it is no UTF-8.
    fn legacy_charset(&self) -> Option<&str> {
        let is_text = self.has_one_charset && self.classes[0] == Class::Text && !self.is_enum;
        self.columns[0].charset.as_deref().filter(|charset| is_text && !charset.starts_with("utf8"))
    }
}

/// A double as a power of two and a whole number, which is exact. As text it would not do: within a string MySQL cuts it
/// to 22 characters, and each server has its own notation.
fn in_binary(double: &str) -> String {
    // Any power nearby will do. The offset keeps round numbers away from where the servers' logarithms might disagree.
    let power = format!("LEAST(FLOOR(LOG2(ABS({double})) + 0.37e0), 1023)");
    let whole = format!("CAST({double} / POW(2, {power}) * {}e0 AS SIGNED)", 1u64 << f64::MANTISSA_DIGITS);
    format!("IF({double} = 0, ATAN2({double}, -1) < 0, CONCAT({whole}, 'p', CAST({power} AS SIGNED)))")
}

/// In the JSON that it prints, MySQL 5.7 forgets to escape U+001F and the line breaks of its own base64.
fn escaped(json: &str) -> String {
    json.replace('\u{1f}', r"\u001f").replace('\n', r"\n")
}

fn fraction_digits(column: &ShapeColumn) -> usize {
    let has_fraction = ["decimal", "time", "datetime", "timestamp"].contains(&column.data_type.as_str());
    let arguments = column.column_type.split(['(', ')']).nth(1).filter(|_| has_fraction);
    arguments.and_then(|arguments| arguments.rsplit(',').next()?.parse::<u8>().ok()).map_or(0, usize::from)
}

fn without_trailing_zeros(mut cell: &[u8]) -> &[u8] {
    if cell.contains(&b'.') {
        while let [rest @ .., b'0'] = cell {
            cell = rest;
        }
        cell = cell.strip_suffix(b".").unwrap_or(cell);
    }
    if cell == b"-0" { b"0" } else { cell }
}

fn double(cell: &[u8]) -> Option<f64> {
    str::from_utf8(cell).ok()?.parse().ok().filter(|number: &f64| number.is_finite())
}

fn is_decimal(text: &str) -> bool {
    let mut parts = text.strip_prefix('-').unwrap_or(text).splitn(2, '.');
    parts.all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()))
}
