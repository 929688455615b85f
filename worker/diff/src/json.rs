//! One spelling for JSON documents that mean the same. Numbers keep all their digits.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use serde_json::value::RawValue;

/// Servers store no deeper document as JSON.
const DEEPEST: usize = 128;

/// `None` unless it is JSON.
pub fn canonical(text: &[u8]) -> Option<String> {
    let mut out = String::with_capacity(text.len());
    write(serde_json::from_slice(text).ok()?, DEEPEST, &mut out)?;
    Some(out)
}

fn write(value: &RawValue, levels: usize, out: &mut String) -> Option<()> {
    let text = value.get();
    match text.as_bytes().first()? {
        b'{' => {
            out.push('{');
            for (key, member) in serde_json::from_str::<BTreeMap<String, &RawValue>>(text).ok()? {
                write!(out, "{key:?}:").ok()?;
                write(member, levels.checked_sub(1)?, out)?;
            }
            out.push('}');
        }
        b'[' => {
            out.push('[');
            for element in serde_json::from_str::<Vec<&RawValue>>(text).ok()? {
                write(element, levels.checked_sub(1)?, out)?;
            }
            out.push(']');
        }
        b'"' => write!(out, "{:?}", serde_json::from_str::<String>(text).ok()?).ok()?,
        b'-' | b'0'..=b'9' => write_number(text, out)?,
        _ => out.push_str(text),
    }
    out.push(',');
    Some(())
}

fn write_number(text: &str, out: &mut String) -> Option<()> {
    let (sign, text) = text.split_at(usize::from(text.starts_with('-')));
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let significant = digits.trim_end_matches('0');
    let exponent = i128::from(exponent.parse::<i64>().ok()?) + whole.len() as i128 - significant.len() as i128;
    match significant.trim_start_matches('0') {
        "" => write!(out, "{sign}0").ok(),
        significant => write!(out, "{sign}{significant}e{exponent}").ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn are_equal(one: &str, other: &str) -> bool {
        canonical(one.as_bytes()).unwrap() == canonical(other.as_bytes()).unwrap()
    }

    #[test]
    fn spelling_does_not_count() {
        assert!(are_equal(r#" {"b":1,  "a": [1.50, "\u00e9"]}"#, r#"{"a": [15e-1, "é"], "b": 1.0}"#));
        assert!(are_equal("[100, 0.001, 0.0]", "[1E+2, 1e-3, 0]"));
    }

    #[test]
    fn every_digit_and_every_boundary_does() {
        for (one, other) in [
            ("9007199254740993", "9007199254740992"),
            ("123456789012.12345678900", "123456789012.12346"),
            ("10", "1"),
            ("-0.0", "0.0"),
            ("1", r#""1""#),
            ("[[1], 2]", "[[1, 2]]"),
            (r#"["a", "b"]"#, r#"["a\",\"b"]"#),
            (r#"{"a": null}"#, "{}"),
        ] {
            assert!(!are_equal(one, other), "{one} and {other}");
        }
    }

    #[test]
    fn other_text_has_no_canonical_form() {
        for text in [String::new(), "{".into(), "1e99999999999999999999".into(), "[".repeat(999) + &"]".repeat(999)] {
            assert_eq!(canonical(text.as_bytes()), None);
        }
    }
}
