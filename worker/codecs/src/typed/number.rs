//! Numbers, from any of their spellings. `None` where a digit would be lost.

use std::borrow::Cow;

use changefeed_model::Value;

use super::sent::Sent;
use super::value::Spelling;
use crate::format::{decimal, default};

/// Beyond the range of a double.
const LARGEST_EXPONENT: i32 = 400;
pub const WIDEST_PRECISION: u8 = 65;
/// MySQL's greatest.
pub const WIDE_SCALE: u8 = 30;
/// MariaDB's.
pub const GREATEST_SCALE: u8 = 38;

/// Without an exponent.
fn plain(text: &str) -> Option<Cow<'_, str>> {
    let Some((mantissa, exponent)) = text.split_once(['e', 'E']) else { return Some(text.into()) };
    let exponent = exponent.parse::<i32>().ok().filter(|it| (-LARGEST_EXPONENT..=LARGEST_EXPONENT).contains(it))?;
    let (sign, magnitude) = mantissa.strip_prefix('-').map_or(("", mantissa), |magnitude| ("-", magnitude));
    let (whole, fraction) = magnitude.split_once('.').unwrap_or((magnitude, ""));
    let zeros = "0".repeat(exponent.unsigned_abs() as usize);
    let digits = [&zeros, whole, fraction, &zeros].concat();
    let point = (zeros.len() + whole.len()).checked_add_signed(exponent as isize)?;
    let (whole, fraction) = digits.split_at_checked(point).filter(|_| !whole.is_empty())?;
    Some(format!("{sign}{whole}.{fraction}").into())
}

/// How many digits stand before the point.
fn whole_digits(plain: &str) -> usize {
    plain.trim_start_matches(['-', '+', '0']).bytes().take_while(u8::is_ascii_digit).count()
}

/// The scale nearest to `WIDE_SCALE` at which the widest DECIMAL holds all of these numbers, if there is one.
pub fn wide_scale<'a>(numbers: impl IntoIterator<Item = &'a str>) -> Option<u8> {
    let (mut least, mut most) = (0, usize::from(GREATEST_SCALE));
    for number in numbers {
        let text = plain(number)?;
        least = least.max(text.split_once('.').map_or(0, |(_, fraction)| fraction.trim_end_matches('0').len()));
        most = most.min(usize::from(WIDEST_PRECISION).checked_sub(whole_digits(&text))?);
    }
    (least <= most).then(|| usize::from(WIDE_SCALE).clamp(least, most) as u8)
}

fn spelled<'a>(sent: &'a Sent<'_>, spelling: Spelling) -> Option<Cow<'a, str>> {
    Some(match (sent, spelling) {
        (Sent::Text(_), Spelling::Unscaled(scale)) => {
            decimal::from_unscaled(&Spelling::Base64.bytes(sent)?, scale)?.into()
        }
        (Sent::Text(text) | Sent::Number(text), _) => plain(text)?,
        (Sent::Typed(Value::Decimal(text)), _) => (*text).into(),
        (Sent::Typed(Value::Int(number)), _) => number.to_string().into(),
        (Sent::Typed(Value::UInt(number)), _) => number.to_string().into(),
        (Sent::Typed(Value::Double(number)), _) => number.to_string().into(),
        _ => return None,
    })
}

pub fn integer(sent: &Sent<'_>, spelling: Spelling) -> Option<i128> {
    match *sent {
        Sent::Bool(flag) => Some(flag.into()),
        Sent::Typed(Value::Int(number)) => Some(number.into()),
        Sent::Typed(Value::UInt(number)) => Some(number.into()),
        _ => {
            let text = spelled(sent, spelling)?;
            text.parse().ok().or_else(|| default::with_scale(&text, 0)?.parse().ok())
        }
    }
}

/// Of that many bits.
pub fn unsigned(sent: &Sent<'_>, spelling: Spelling, bits: u32) -> Option<u64> {
    let number = match (sent, spelling) {
        (Sent::Text(_), Spelling::LittleEndian) => {
            let (bytes, mut all) = (Spelling::Base64.bytes(sent)?, [0; 8]);
            all.get_mut(..bytes.len())?.copy_from_slice(&bytes);
            u64::from_le_bytes(all)
        }
        _ => match integer(sent, spelling)? {
            number @ ..0 if spelling == Spelling::Wrapped => i64::try_from(number).ok()?.cast_unsigned(),
            number => number.try_into().ok()?,
        },
    };
    (number.unbounded_shr(bits) == 0).then_some(number)
}

pub fn signed(sent: &Sent<'_>, spelling: Spelling, bits: u32) -> Option<i64> {
    let number = i64::try_from(integer(sent, spelling)?).ok()?;
    matches!(number >> (bits - 1), 0 | -1).then_some(number)
}

pub fn decimal(sent: &Sent<'_>, spelling: Spelling, precision: u8, scale: u8) -> Option<String> {
    let text = default::with_scale(&spelled(sent, spelling)?, scale)?;
    (whole_digits(&text) + usize::from(scale) <= usize::from(precision)).then_some(text)
}

pub fn double(sent: &Sent<'_>) -> Option<f64> {
    let number = match *sent {
        Sent::Typed(Value::Double(number)) => number,
        Sent::Typed(Value::Float(number)) => number.into(),
        Sent::Typed(_) => {
            let text = spelled(sent, Spelling::Plain)?;
            text.parse().ok().filter(|_| has_digits_of_a_double(&text))?
        }
        _ => sent.digits()?.parse().ok()?,
    };
    number.is_finite().then_some(number)
}

fn significant(plain: &str) -> String {
    plain.replace(['-', '.'], "").trim_matches('0').to_owned()
}

/// Whether its nearest double, at its shortest, has the same digits.
pub fn is_shortest_double(text: &str) -> bool {
    let both = plain(text).zip(text.parse::<f64>().ok());
    both.is_some_and(|(plain, double)| significant(&plain) == significant(&double.to_string()))
}

/// Whether a writer may spell a double so: with the shortest digits, or with more that are still the double's own.
fn has_digits_of_a_double(text: &str) -> bool {
    let Some((plain, double)) = plain(text).zip(text.parse::<f64>().ok()) else { return false };
    let digits = significant(&plain);
    let rounded = format!("{double:.*e}", digits.len().clamp(1, 17) - 1);
    is_shortest_double(text) || digits == significant(rounded.split('e').next().unwrap_or_default())
}

/// A float that was read as a double is there widened, or with its own shortest digits.
pub fn float(sent: &Sent<'_>) -> Option<f32> {
    let number = match sent.digits() {
        Some(digits) => digits.parse().ok()?,
        None => {
            let wide = double(sent)?;
            let narrow: f32 = wide.to_string().parse().ok()?;
            let is_same = f64::from(narrow) == wide || ryu::Buffer::new().format(narrow).parse() == Ok(wide);
            is_same.then_some(narrow)?
        }
    };
    f32::is_finite(number).then_some(number)
}
