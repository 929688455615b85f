//! The text of ENUM and SET values. `None` means that the column has no such label.

/// Position zero, MySQL's mark for an invalid value, is the empty string.
#[inline]
pub fn of_enum(labels: &[String], position: u16) -> Option<&str> {
    match position.checked_sub(1) {
        None => Some(""),
        Some(index) => labels.get(usize::from(index)).map(String::as_str),
    }
}

#[inline]
pub fn of_set(labels: &[String], bits: u64) -> Option<impl Iterator<Item = &str>> {
    let used = labels.get(..(u64::BITS - bits.leading_zeros()) as usize)?;
    Some(used.iter().enumerate().filter(move |(bit, _)| bits >> bit & 1 == 1).map(|(_, label)| label.as_str()))
}
