//! JSON's scalars, printed exactly as MySQL prints them.

use std::fmt::Write as _;
use std::iter::repeat_n;

use base64::prelude::{BASE64_STANDARD, Engine};
use changefeed_model::Value;

use super::{Style, kind};
use crate::cursor::{Cursor, to_len};
use crate::error::{BinlogError, Result};
use crate::value::{decimal, finite, temporal};

pub(super) fn write(kind: u8, style: Style, cursor: &mut Cursor<'_>, out: &mut String) -> Result<()> {
    let mut digits = itoa::Buffer::new();
    match kind {
        kind::LITERAL => out.push_str(match cursor.u8()? {
            0 => "null",
            1 => "true",
            2 => "false",
            unknown => return Err(BinlogError::corrupt(format_args!("{unknown} is no JSON literal"))),
        }),
        kind::INT16 => out.push_str(digits.format(cursor.u16()?.cast_signed())),
        kind::UINT16 => out.push_str(digits.format(cursor.u16()?)),
        kind::INT32 => out.push_str(digits.format(cursor.u32()?.cast_signed())),
        kind::UINT32 => out.push_str(digits.format(cursor.u32()?)),
        kind::INT64 => out.push_str(digits.format(cursor.uint(8)?.cast_signed())),
        kind::UINT64 => out.push_str(digits.format(cursor.uint(8)?)),
        kind::DOUBLE => write_double(finite(f64::from_le_bytes(cursor.array()?))?, style, out),
        kind::STRING => write_string(counted(cursor)?, out)?,
        kind::OPAQUE => write_opaque(cursor.u8()?, counted(cursor)?, style, out)?,
        unknown => return Err(BinlogError::corrupt(format_args!("{unknown} is no JSON type"))),
    }
    Ok(())
}

/// Bytes that follow their count, which has seven bits in each byte, the lowest first.
fn counted<'a>(cursor: &mut Cursor<'a>) -> Result<&'a [u8]> {
    let mut len = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = cursor.u8()?;
        len |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return cursor.take(to_len(len));
        }
    }
    Err(BinlogError::corrupt("a JSON length has no end"))
}

pub(super) fn write_string(bytes: &[u8], out: &mut String) -> Result<()> {
    let mut text = str::from_utf8(bytes).map_err(|_| BinlogError::unsupported("a JSON string is not valid UTF-8"))?;
    out.push('"');
    while let Some(at) = text.bytes().position(|byte| matches!(byte, ..b' ' | b'"' | b'\\')) {
        out.push_str(&text[..at]);
        match text.as_bytes()[at] {
            b'"' => out.push_str("\\\""),
            b'\\' => out.push_str("\\\\"),
            0x08 => out.push_str("\\b"),
            0x0c => out.push_str("\\f"),
            b'\n' => out.push_str("\\n"),
            b'\r' => out.push_str("\\r"),
            b'\t' => out.push_str("\\t"),
            control => _ = write!(out, "\\u{control:04x}"),
        }
        text = &text[at + 1..];
    }
    out.push_str(text);
    out.push('"');
    Ok(())
}

/// The shortest digits that give the number back. There is an exponent below 1e-15, and from 1e15
/// unless the number has a fraction.
fn write_double(number: f64, style: Style, out: &mut String) {
    let no_fraction = if style == Style::Mysql5 { "" } else { ".0" };
    if number.is_sign_negative() {
        out.push('-');
    }
    if number == 0.0 {
        return out.extend(["0", no_fraction]);
    }
    let mut buffer = ryu::Buffer::new();
    let text = buffer.format_finite(number.abs());
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let fraction = fraction.trim_end_matches('0');

    // The number is 0.DIGITS times ten to the power of `point`.
    let all = || whole.chars().chain(fraction.chars());
    let leading_zeros = all().take_while(|&digit| digit == '0').count();
    let trailing_zeros = all().rev().take_while(|&digit| digit == '0').count();
    let len = whole.len() + fraction.len() - leading_zeros - trailing_zeros;
    let mut digits = all().skip(leading_zeros).take(len);
    let point = whole.len() as isize - leading_zeros as isize + exponent.parse().unwrap_or(0);

    match point {
        -14..=0 => {
            out.push_str("0.");
            out.extend(repeat_n('0', point.unsigned_abs()).chain(digits));
        }
        1.. if point.unsigned_abs() < len => {
            out.extend(digits.by_ref().take(point.unsigned_abs()));
            out.push('.');
            out.extend(digits);
        }
        1..=15 => {
            out.extend(digits.chain(repeat_n('0', point.unsigned_abs() - len)));
            out.push_str(no_fraction);
        }
        _ => {
            out.extend(digits.next());
            out.extend((len > 1).then_some('.').into_iter().chain(digits));
            out.push('e');
            out.push_str(itoa::Buffer::new().format(point - 1));
        }
    }
}

/// A SQL value that JSON has no type for, under the code of its column type.
fn write_opaque(column_type: u8, bytes: &[u8], style: Style, out: &mut String) -> Result<()> {
    const TIMESTAMP: u8 = 7;
    const DATE: u8 = 10;
    const TIME: u8 = 11;
    const DATETIME: u8 = 12;
    const DECIMAL: u8 = 246;
    const VAR_STRING: u8 = 253;

    let mut cursor = Cursor::new(bytes);
    let mut packed = || cursor.array().map(i64::from_le_bytes);
    // `Value` prints these three as the server does here, with six digits of fraction.
    let value = match column_type {
        DATE => Value::Date(temporal::packed_datetime(packed()?)?.date),
        DATETIME | TIMESTAMP => Value::DateTime(temporal::packed_datetime(packed()?)?),
        TIME => Value::Time(temporal::packed_time(packed()?)?),
        DECIMAL => {
            let [precision, scale] = cursor.array()?;
            return decimal::write(cursor.rest(), precision, scale, out);
        }
        VAR_STRING if style == Style::Mysql8 => return write_string(bytes, out),
        _ => {
            write_base64(column_type, bytes, out);
            return Ok(());
        }
    };
    _ = write!(out, "\"{value}\"");
    Ok(())
}

/// In lines of 76 characters.
fn write_base64(column_type: u8, bytes: &[u8], out: &mut String) {
    _ = write!(out, "\"base64:type{column_type}:");
    for (index, line) in bytes.chunks(76 / 4 * 3).enumerate() {
        if index > 0 {
            out.push_str("\\n");
        }
        BASE64_STANDARD.encode_string(line, out);
    }
    out.push('"');
}
