//! The entries of `mysqlType`, written and read.

use changefeed_model::{Column, ColumnType};

use crate::decode::Result;
use crate::format::tidb_type::{self, Family};
use crate::{Datum, DecodeError};

/// With `is_full`, the type has its lengths or labels.
pub fn declare(column: &Column, is_full: bool) -> String {
    let name = tidb_type::name(&column.kind);
    let parameters = is_full.then(|| parameters(column)).flatten().map(|list| format!("({list})")).unwrap_or_default();
    let has_attributes = !matches!(column.kind, ColumnType::Bit { .. } | ColumnType::Year);
    let unsigned = if has_attributes && column.unsigned { " unsigned" } else { "" };
    let zerofill = if has_attributes && column.zerofill { " zerofill" } else { "" };
    [name, &parameters, unsigned, zerofill].concat()
}

fn parameters(column: &Column) -> Option<String> {
    use ColumnType as T;
    Some(match &column.kind {
        T::Float { digits: Some((precision, scale @ 1..)) }
        | T::Double { digits: Some((precision, scale @ 1..)) }
        | T::Decimal { precision, scale } => format!("{precision},{scale}"),
        T::Time { fsp: fsp @ 1.. } | T::DateTime { fsp: fsp @ 1.. } | T::Timestamp { fsp: fsp @ 1.. } => {
            fsp.to_string()
        }
        T::Enum { labels } | T::Set { labels } => Vec::from_iter(labels.iter().map(|label| quote(label))).join(","),
        kind => match tidb_type::name(kind) {
            "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "bit" | "year" | "char" | "varchar"
            | "binary" | "varbinary" => tidb_type::length(column).to_string(),
            _ => return None,
        },
    })
}

/// As `SHOW CREATE TABLE` does it.
fn quote(label: &str) -> String {
    let escapes = [('\\', r"\\"), ('\'', "''"), ('\0', r"\0"), ('\n', r"\n"), ('\r', r"\r")];
    format!("'{}'", escapes.iter().fold(label.to_owned(), |label, (plain, escape)| label.replace(*plain, escape)))
}

/// `list` is what follows the opening parenthesis.
pub fn unquote_all(list: &str) -> Option<Vec<String>> {
    let (mut labels, mut rest) = (Vec::new(), list.chars().peekable());
    loop {
        rest.find(|next| *next != ' ').filter(|next| *next == '\'')?;
        let mut label = String::new();
        loop {
            label.push(match rest.next()? {
                '\'' if rest.next_if_eq(&'\'').is_none() => break,
                '\\' => match rest.next_if(|next| r"0nr\".contains(*next)) {
                    Some('0') => '\0',
                    Some('n') => '\n',
                    Some('r') => '\r',
                    _ => '\\',
                },
                plain => plain,
            });
        }
        labels.push(label);
        match rest.find(|next| *next != ' ')? {
            ',' => {}
            ')' => return Some(labels),
            _ => return None,
        }
    }
}

/// What a column's strings stand for.
pub enum Meaning {
    Integer,
    Float,
    Bytes,
    Enum(Vec<String>),
    Set(Vec<String>),
    Text,
}

impl Meaning {
    /// Canal's own declarations are as the user wrote them: in any case, and with any of a type's names.
    pub fn of(declaration: &str) -> Self {
        let (name, rest) = declaration.split_once(['(', ' ']).unwrap_or((declaration, ""));
        let labels = || unquote_all(rest.trim_start_matches([' ', '(']));
        let family = match name.to_ascii_lowercase().as_str() {
            "integer" | "serial" | "bool" | "boolean" => Some(Family::Integer),
            "real" => Some(Family::Double),
            name => Family::of(name).or_else(|| Family::of(tidb_type::name(&ColumnType::Other { name: name.into() }))),
        };
        match family {
            Some(Family::Integer) => Self::Integer,
            Some(Family::Float | Family::Double) => Self::Float,
            Some(Family::Enum) => labels().map_or(Self::Integer, Self::Enum),
            Some(Family::Set) => labels().map_or(Self::Integer, Self::Set),
            Some(Family::Binary) => Self::Bytes,
            Some(Family::Decimal | Family::Timestamp | Family::Text) | None => Self::Text,
        }
    }

    /// The most by which a value can be longer than its string.
    pub fn growth(&self) -> usize {
        match self {
            Self::Enum(labels) => labels.iter().map(String::len).max().unwrap_or(0),
            Self::Set(labels) => labels.iter().map(|label| label.len() + 1).sum(),
            _ => 0,
        }
    }

    pub fn read(&self, column: &str, text: String) -> Result<Datum> {
        let datum = match self {
            Self::Text => Some(Datum::Text(text)),
            Self::Integer => text.parse::<i128>().ok().map(|number| Datum::Number(number.to_string())),
            Self::Float => text.parse::<serde_json::Number>().is_ok().then_some(Datum::Number(text)),
            Self::Bytes => text.chars().map(|byte| u8::try_from(byte).ok()).collect::<Option<_>>().map(Datum::Bytes),
            Self::Enum(all) => text.parse().ok().and_then(|position| Datum::of_enum(all, position)),
            Self::Set(all) => text.parse().ok().and_then(|bits| Datum::of_set(all, bits)),
        };
        datum.ok_or_else(|| DecodeError::malformed(format!("the value of {column:.64} does not suit its mysqlType")))
    }
}
