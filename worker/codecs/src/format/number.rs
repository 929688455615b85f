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

/// `mantissa` has one digit before its point. Ryu turns to exponents sooner than TiCDC does, but only once
/// no digit is left after the point, or none before it.
fn write_scientific(out: &mut Vec<u8>, mantissa: &str, exponent: i32) {
    let magnitude = exponent.unsigned_abs() as usize;
    if !(-6..21).contains(&exponent) {
        out.extend_from_slice(mantissa.as_bytes());
        out.extend_from_slice(if exponent < 0 { b"e-" } else { b"e+" });
        if magnitude < 10 {
            out.push(b'0');
        }
        return write_integer(out, magnitude);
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
