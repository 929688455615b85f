//! A JSON document as SQL that gives the same document.
//!
//! The server's own parser would change some numbers: it makes a double of every DECIMAL, and misses the last digit of
//! some doubles. A document that has such a number is put together by functions, from SQL's literals, which are exact.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use crate::sql::push_text;

/// A double is read exactly from this many digits, if it has no exponent.
const EXACT_DIGITS: usize = 15;
/// Of a DECIMAL. A longer number is a double.
const MOST_DIGITS: usize = 65;
/// As MySQL 5.7 prints that double. A parser makes the integer 0 of it.
const NEGATIVE_ZERO: &str = "-0";

pub(crate) fn push(out: &mut String, document: &str) {
    let start = out.len();
    if survives_parsing(document) || push_built(out, document.trim()).is_none() {
        out.truncate(start);
        push_text(out, document);
    }
}

/// `None` if it is no JSON, which the server is left to say.
fn push_built(out: &mut String, value: &str) -> Option<()> {
    let mut separator = "";
    if survives_parsing(value) {
        out.push_str("CAST(");
        push_text(out, value);
        out.push_str(" AS JSON");
    } else if value.starts_with('[') {
        out.push_str("JSON_ARRAY(");
        for element in serde_json::from_str::<Vec<&RawValue>>(value).ok()? {
            out.push_str(std::mem::replace(&mut separator, ","));
            push_built(out, element.get())?;
        }
    } else if value.starts_with('{') {
        out.push_str("JSON_OBJECT(");
        for (key, member) in serde_json::from_str::<BTreeMap<String, &RawValue>>(value).ok()? {
            out.push_str(std::mem::replace(&mut separator, ","));
            push_text(out, &key);
            out.push(',');
            push_built(out, member.get())?;
        }
    } else {
        let number = serde_json::from_str::<f64>(value).ok()?;
        let is_double = value.contains(['e', 'E'])
            || value == NEGATIVE_ZERO
            || is_printed_double(value)
            || digits(value) > MOST_DIGITS;
        out.push_str(&if is_double { format!("CAST({number:e} AS JSON") } else { format!("CAST({value} AS JSON") });
    }
    out.push(')');
    Some(())
}

fn survives_parsing(json: &str) -> bool {
    let (bytes, mut at, mut is_in_text) = (json.as_bytes(), 0, false);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' => is_in_text = !is_in_text,
            b'\\' => at += 1,
            b'-' | b'0'..=b'9' if !is_in_text => {
                let length = bytes[at..].iter().take_while(|byte| b"0123456789+-.eE".contains(byte)).count();
                let number = &json[at..at + length];
                let is_integer = number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok();
                if number == NEGATIVE_ZERO
                    || !(is_integer || digits(number) <= EXACT_DIGITS && is_printed_double(number))
                {
                    return false;
                }
                at += length - 1;
            }
            _ => {}
        }
        at += 1;
    }
    true
}

/// Whether the server prints some double so, without an exponent. A DECIMAL that looks the same is equal to it.
fn is_printed_double(text: &str) -> bool {
    let Ok(number) = text.parse::<f64>() else { return false };
    if number.fract() == 0.0 {
        number.abs() < 1e15 && text == format!("{number:.1}")
    } else {
        number.abs() >= 1e-15 && text == number.to_string()
    }
}

fn digits(number: &str) -> usize {
    number.bytes().filter(u8::is_ascii_digit).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_document_with_a_number_that_parsing_would_change_is_built() {
        let plain = r#"{"a": [1, -0.0, 2.5, 18446744073709551615, true], "1.10": "\"1.10"}"#;
        for (document, expected) in [
            (plain, crate::sql::text(plain).as_str()),
            ("-0", "CAST(-0e0 AS JSON)"),
            ("1.10", "CAST(1.10 AS JSON)"),
            ("18446744073709551616", "CAST(18446744073709551616 AS JSON)"),
            ("0.30000000000000004", "CAST(3.0000000000000004e-1 AS JSON)"),
            ("[1e300, [null]]", "JSON_ARRAY(CAST(1e300 AS JSON),CAST('[null]' AS JSON))"),
            (r#"{"it's\n": -1.00}"#, r"JSON_OBJECT('it''s\n',CAST(-1.00 AS JSON))"),
            ("[1.10, 1); DROP", "'[1.10, 1); DROP'"),
            ("1--1", "'1--1'"),
        ] {
            let mut sql = String::new();
            push(&mut sql, document);
            assert_eq!(sql, expected);
        }
    }
}
