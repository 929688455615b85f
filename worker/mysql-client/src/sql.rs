//! Names and values as SQL, for a session in utf8mb4 and UTC, without `NO_BACKSLASH_ESCAPES`.
//!
//! A quote is doubled and never escaped, so text stays inside its literal under any `sql_mode`.

use std::fmt::Write;

use changefeed_model::{Column, ColumnType, TableName, Value};
use jiff::Timestamp;
use jiff::tz::Offset;

/// Refuses a value that does not fit. Zero dates, impossible dates and a zero in an AUTO_INCREMENT column do fit.
pub const STRICT_MODE: &str = "STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION";
/// Stores an ENUM's empty value too. It changes what does not fit and only warns, so the warnings must be read.
pub const LENIENT_MODE: &str = "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION";

pub fn name(name: &str) -> String {
    written(|out| push_name(out, name))
}

pub fn table(table: &TableName) -> String {
    format!("{}.{}", name(&table.schema), name(&table.table))
}

pub fn text(text: &str) -> String {
    written(|out| push_text(out, text))
}

pub fn bytes(bytes: &[u8]) -> String {
    written(|out| push_bytes(out, bytes))
}

pub fn value(value: Value<'_>, column: &Column) -> String {
    written(|out| push_value(out, value, column))
}

pub fn push_name(out: &mut String, name: &str) {
    out.push('`');
    for character in name.chars() {
        if character == '`' {
            out.push('`');
        }
        out.push(character);
    }
    out.push('`');
}

/// The literal is one line, and has nothing that a command-line client would change.
pub fn push_text(out: &mut String, text: &str) {
    out.reserve(text.len() + 2);
    out.push('\'');
    let mut from = 0;
    for (at, byte) in text.bytes().enumerate() {
        let escape = match byte {
            b'\'' => "''",
            b'\\' => r"\\",
            0 => r"\0",
            b'\n' => r"\n",
            b'\r' => r"\r",
            0x1a => r"\Z",
            _ => continue,
        };
        out.push_str(&text[from..at]);
        out.push_str(escape);
        from = at + 1;
    }
    out.push_str(&text[from..]);
    out.push('\'');
}

/// It means the same under any `sql_mode` and character set.
pub fn push_bytes(out: &mut String, bytes: &[u8]) {
    push_hex(out, &[bytes]);
}

/// A literal that stores `value` in such a column, and that `=` finds it by. JSON alone needs a cast to be compared,
/// and a column of that type: a column of text takes the document as a text.
///
/// [`Value::Absent`] has no literal, and gives a syntax error. A vector is its bytes, where TiDB wants its text.
pub fn push_value(out: &mut String, value: Value<'_>, column: &Column) {
    let labels = match &column.kind {
        ColumnType::Enum { labels } | ColumnType::Set { labels } => &labels[..],
        _ => &[],
    };
    match value {
        Value::Absent => out.push('?'),
        Value::Null => out.push_str("NULL"),
        Value::Int(number) => out.push_str(itoa::Buffer::new().format(number)),
        Value::UInt(number) => out.push_str(itoa::Buffer::new().format(number)),
        // The server reads a double. A float's own shortest digits would be another one, and may be out of range.
        Value::Float(number) => push(out, format_args!("{:e}", f64::from(number))),
        Value::Double(number) => push(out, format_args!("{number:e}")),
        Value::Decimal(digits) if is_decimal(digits) => out.push_str(digits),
        Value::Decimal(text) | Value::Text(text) => push_text(out, text),
        Value::Json(document) => crate::json::push(out, document),
        Value::Bytes(bytes) => push_bytes(out, bytes),
        Value::Enum(position) => match usize::from(position).checked_sub(1).and_then(|at| label(labels, at)) {
            Some(label) => push_text(out, label),
            None => out.push_str(itoa::Buffer::new().format(position)),
        },
        Value::Set(bits) => {
            let chosen = (0..64).filter(|at| bits >> at & 1 == 1);
            let chosen = chosen.map(|at| label(labels, at).filter(|label| !label.is_empty()));
            match chosen.collect::<Option<Vec<_>>>() {
                Some(chosen) => push_text(out, &chosen.join(",")),
                None => out.push_str(itoa::Buffer::new().format(bits)),
            }
        }
        Value::Date(_) | Value::DateTime(_) | Value::Time(_) => push(out, format_args!("'{value}'")),
        Value::Timestamp(0) => out.push_str("'0000-00-00 00:00:00'"),
        Value::Timestamp(micros) => match Timestamp::from_microsecond(micros).map(|at| Offset::UTC.to_datetime(at)) {
            Ok(at) => push(out, format_args!("'{} {:.6}'", at.date(), at.time())),
            Err(_) => out.push_str("'out of range'"),
        },
        Value::Geometry { wkb: [], .. } => push_bytes(out, &[]),
        // The stored form, which no function reads with its axes swapped.
        Value::Geometry { srid, wkb } => push_hex(out, &[&srid.to_le_bytes(), wkb]),
        Value::Vector(vector) => push_bytes(out, vector.0.as_flattened()),
    }
}

/// A label means the same in a table that has them in another order. One that is there twice needs its number.
fn label(labels: &[String], at: usize) -> Option<&str> {
    labels.get(at).filter(|label| !labels[..at].contains(label)).map(String::as_str)
}

fn is_decimal(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    !whole.is_empty() && whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit())
}

fn push_hex(out: &mut String, parts: &[&[u8]]) {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    out.reserve(parts.iter().map(|part| part.len() * 2).sum::<usize>() + 3);
    out.push_str("X'");
    for &byte in parts.iter().copied().flatten() {
        out.push(DIGITS[usize::from(byte >> 4)].into());
        out.push(DIGITS[usize::from(byte & 15)].into());
    }
    out.push('\'');
}

fn push(out: &mut String, text: std::fmt::Arguments<'_>) {
    out.write_fmt(text).expect("a string takes any text");
}

fn written(write: impl FnOnce(&mut String)) -> String {
    let mut out = String::new();
    write(&mut out);
    out
}

#[cfg(test)]
mod tests {
    use changefeed_model::Date;

    use super::*;

    #[test]
    fn names_and_text_stay_inside_their_quotes() {
        assert_eq!(table(&TableName::new("a`.`b", "é;--")), "`a``.``b`.`é;--`");
        assert_eq!(text("é\\'; DROP TABLE t; -- \0\r\n\x1a"), r"'é\\''; DROP TABLE t; -- \0\r\n\Z'");
    }

    #[test]
    fn each_value_has_an_exact_literal() {
        let labels = ["2", "it's", "", "2"].map(String::from).to_vec();
        let column = Column::new("c", ColumnType::Set { labels });
        for (given, expected) in [
            (Value::Int(i64::MIN), "-9223372036854775808"),
            (Value::UInt(u64::MAX), "18446744073709551615"),
            (Value::Float(0.1), "1.0000000149011612e-1"),
            (Value::Float(f32::MAX), "3.4028234663852886e38"),
            (Value::Double(-0.0), "-0e0"),
            (Value::Decimal("-0.50"), "-0.50"),
            (Value::Decimal("1--1"), "'1--1'"),
            (Value::Bytes(b""), "X''"),
            (Value::Bytes(b"\0'\xff"), "X'0027ff'"),
            (Value::Enum(0), "0"),
            (Value::Enum(1), "'2'"),
            (Value::Enum(3), "''"),
            (Value::Enum(4), "4"),
            (Value::Set(0), "''"),
            (Value::Set(0b11), "'2,it''s'"),
            (Value::Set(0b101), "5"),
            (Value::Date(Date { year: 2024, month: 2, day: 31 }), "'2024-02-31'"),
            (Value::Time(-1), "'-00:00:00.000001'"),
            (Value::Timestamp(0), "'0000-00-00 00:00:00'"),
            (Value::Timestamp(1_000_000), "'1970-01-01 00:00:01.000000'"),
            (Value::Timestamp(2_147_483_647_999_999), "'2038-01-19 03:14:07.999999'"),
            (Value::Geometry { srid: 4326, wkb: &[1] }, "X'e610000001'"),
        ] {
            assert_eq!(value(given, &column), expected, "{given:?}");
        }
    }
}
