//! What a format has lost, kept short enough for a resource's status.

use std::collections::BTreeSet;

/// The first few distinct warnings of one kind. Each kind has its own, so that none crowds out another.
#[derive(Default)]
pub struct Warnings {
    kept: BTreeSet<String>,
    overflowed: bool,
}

impl Warnings {
    const MOST: usize = 8;

    /// Also logs it, so that the log names the columns for which status has no room.
    pub fn raise(&mut self, warning: String) {
        if self.kept.contains(&warning) {
            return;
        }
        tracing::warn!("{warning}");
        if self.kept.len() < Self::MOST {
            self.kept.insert(warning);
        } else {
            self.overflowed = true;
        }
    }

    /// The warnings in order, followed by `more` if some were left out.
    pub fn list(&self, more: &str) -> impl Iterator<Item = String> {
        self.kept.iter().cloned().chain(self.overflowed.then(|| more.to_owned()))
    }
}
