//! How the rows of one identity differ.

use super::reading::{Group, Version};

pub enum Difference<'a> {
    Missing(&'a Version),
    Extra(&'a Version),
    Changed { source: &'a Version, target: &'a Version },
}

impl Difference<'_> {
    /// The fields whose values differ in a changed row.
    pub fn fields(&self) -> Vec<usize> {
        let Self::Changed { source, target } = self else { return Vec::new() };
        (0..source.values.len()).filter(|&at| source.values[at] != target.values[at]).collect()
    }
}

/// Each with the number of rows that differ so.
pub fn of(group: &Group) -> Vec<(Difference<'_>, u64)> {
    let surplus = |count: fn(&Version) -> u64| {
        Vec::from_iter(group.versions.values().map(|version| (version, count(version))).filter(|(_, rows)| *rows > 0))
    };
    let mut extra = surplus(|version| version.on_target.saturating_sub(version.on_sources));
    let mut found = Vec::new();
    for (source, mut lacking) in surplus(|version| version.on_sources.saturating_sub(version.on_target)) {
        while let (1.., Some((target, spare))) = (lacking, extra.last_mut()) {
            let rows = lacking.min(*spare);
            found.push((Difference::Changed { source, target }, rows));
            (lacking, *spare) = (lacking - rows, *spare - rows);
            extra.pop_if(|(_, spare)| *spare == 0);
        }
        found.extend((lacking > 0).then_some((Difference::Missing(source), lacking)));
    }
    found.extend(extra.into_iter().map(|(target, rows)| (Difference::Extra(target), rows)));
    found
}
