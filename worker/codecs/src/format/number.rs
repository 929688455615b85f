//! Integers and floating-point numbers as text.

#[inline]
pub fn write_integer(out: &mut Vec<u8>, number: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

/// The shortest digits that read back as the same number at its own width, laid out as TiCDC's JSON has
/// them: `5`, `0.000001`, and below that or from 1e21 on `1e-07`, `1.5e+21`. The number must be finite.
#[inline]
pub fn write_float(out: &mut Vec<u8>, number: impl ryu::Float) {
    let mut buffer = ryu::Buffer::new();
    let text = buffer.format_finite(number);
    match text.bytes().position(|byte| byte == b'e') {
        None => out.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes()),
        Some(at) => write_scientific(out, &text[..at], text[at + 1..].parse().unwrap_or(0)),
    }
}

/// The same digits, never with an exponent. The number must be finite.
#[inline]
pub fn write_plain_float(out: &mut Vec<u8>, number: impl ryu::Float + std::fmt::Display) {
    let mut buffer = ryu::Buffer::new();
    let text = buffer.format_finite(number);
    if text.contains('e') {
        _ = std::io::Write::write_fmt(out, format_args!("{number}"));
    } else {
        out.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
    }
}

/// `mantissa` has one digit before its point. Ryu turns to exponents sooner than TiCDC does, but only once
/// no digit is left after the point, or none before it.
fn write_scientific(out: &mut Vec<u8>, mantissa: &str, exponent: i32) {
    let magnitude = exponent.unsigned_abs() as usize;
    if !(-6..21).contains(&exponent) {
        out.extend_from_slice(mantissa.as_bytes());
        return write_exponent(out, exponent);
    }
    if mantissa.starts_with('-') {
        out.push(b'-');
    }
    let digits = mantissa.bytes().filter(u8::is_ascii_digit);
    let zeros = std::iter::repeat(b'0');
    if exponent < 0 {
        out.extend_from_slice(b"0.");
        out.extend(zeros.take(magnitude - 1).chain(digits));
    } else {
        out.extend(digits.chain(zeros).take(magnitude + 1));
    }
}

/// The same digits as Java lays them out: `5.0`, `0.001`, and below that or from ten million on `9.9E-4`, `1.0E7`.
/// The number must be finite.
pub fn write_java_float(out: &mut Vec<u8>, number: impl ryu::Float + Into<f64>) {
    let mut buffer = ryu::Buffer::new();
    let (text, magnitude) = (buffer.format_finite(number), number.into().abs());
    if magnitude == 0.0 || (1e-3..1e7).contains(&magnitude) {
        return out.extend_from_slice(text.as_bytes());
    }
    let unsigned = text.trim_start_matches('-');
    let (digits, exponent) = significant(unsigned);
    // Java takes the nearest two digits, which only among the very smallest numbers are not the one and a zero.
    if digits.len() == 1 && exponent <= if size_of_val(&number) == 4 { -44 } else { -323 } {
        return out.extend_from_slice(format!("{:.1E}", number.into()).as_bytes());
    }
    let mut digits = digits.trim_end_matches(['0', '.']).bytes().filter(u8::is_ascii_digit);
    out.extend_from_slice(&text.as_bytes()[..text.len() - unsigned.len()]);
    out.extend(digits.next().into_iter().chain([b'.', digits.next().unwrap_or(b'0')]).chain(digits));
    out.push(b'E');
    write_integer(out, exponent);
}

/// The same digits as Go prints them: `5`, `0.0001`, and below that or from a million on `1e-05`, `1.5e+06`.
/// The number must be finite.
#[inline]
pub fn write_go_float(out: &mut Vec<u8>, number: impl ryu::Float + Into<f64>) {
    let mut buffer = ryu::Buffer::new();
    let (text, magnitude) = (buffer.format_finite(number), number.into().abs());
    // Near the lower bound only the digits tell: the FLOAT 0.0001 is a little less than that.
    if magnitude != 0.0 && !(1e-3..1e6).contains(&magnitude) {
        let unsigned = text.trim_start_matches('-');
        let (digits, exponent) = significant(unsigned);
        if !(-4..6).contains(&exponent) {
            let (first, rest) = digits.trim_end_matches(['0', '.']).split_at(1);
            out.extend_from_slice(&text.as_bytes()[..text.len() - unsigned.len()]);
            out.extend(first.bytes().chain((!rest.is_empty()).then_some(b'.')));
            out.extend(rest.bytes().filter(u8::is_ascii_digit));
            return write_exponent(out, exponent);
        }
    }
    out.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
}

/// Of Ryu's text for a number above zero: the mantissa from its first digit that is not 0, and that digit's power of ten.
fn significant(unsigned: &str) -> (&str, i32) {
    let (mantissa, exponent) = unsigned.split_once('e').unwrap_or((unsigned, "0"));
    let digits = mantissa.trim_start_matches(['0', '.']);
    let zeros = mantissa[..mantissa.len() - digits.len()].matches('0').count();
    (digits, exponent.parse().unwrap_or(0) + mantissa.find('.').unwrap_or(mantissa.len()) as i32 - zeros as i32 - 1)
}

/// With its sign, and at least two digits.
fn write_exponent(out: &mut Vec<u8>, exponent: i32) {
    out.extend_from_slice(if exponent < 0 { b"e-" } else { b"e+" });
    if exponent.abs() < 10 {
        out.push(b'0');
    }
    write_integer(out, exponent.unsigned_abs());
}
