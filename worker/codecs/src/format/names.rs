//! Names made safe for schemas, by TiCDC's rules.

/// Each character outside `[A-Za-z0-9_]` becomes `_`, and a leading digit gets one in front.
pub fn sanitized(name: &str) -> String {
    let lead = name.starts_with(|c: char| c.is_ascii_digit()).then_some('_');
    lead.into_iter().chain(name.chars().map(word_character)).collect()
}

/// The same, but dots and a leading digit stay.
pub fn sanitized_with_dots(name: &str) -> String {
    name.chars().map(|c| if c == '.' { c } else { word_character(c) }).collect()
}

fn word_character(c: char) -> char {
    if c.is_ascii_alphanumeric() { c } else { '_' }
}
