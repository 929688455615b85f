//! The two forms of a checkpoint's `finished`. Each names a *goal*: a digest of the settings that say where a feed ends.

const ENDING: &str = "-ending";

/// Of one of several workers that has delivered all up to `goal`, and has yet to send its last watermark.
pub fn ending(goal: &str) -> String {
    format!("{goal}{ENDING}")
}

/// The goal up to which its worker has delivered all, and after which it sends no change.
pub fn goal_of(finished: &str) -> &str {
    finished.strip_suffix(ENDING).unwrap_or(finished)
}
