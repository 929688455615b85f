//! Finds the next byte that needs an escape.

/// How many leading bytes are not special. Whole blocks are judged without a branch, which the compiler turns into
/// vector instructions as long as `is_special` has none either.
#[inline]
pub fn clean_run(bytes: &[u8], is_special: impl Fn(u8) -> bool) -> usize {
    let is_clean = |block: &&[u8; 16]| !block.iter().fold(false, |found, &byte| found | is_special(byte));
    let skipped = bytes.as_chunks().0.iter().take_while(is_clean).count() * 16;
    skipped + bytes[skipped..].iter().take_while(|&&byte| !is_special(byte)).count()
}
