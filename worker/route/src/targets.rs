//! The target of every captured table, for a worker that sees the rows of only some. Without it, two workers that each
//! had one source of a target would write over each other, and neither would know.

use std::collections::{BTreeSet, HashMap};

use changefeed_model::TableName;

use crate::rules::Rules;

#[derive(Default)]
pub struct Targets {
    by_source: HashMap<TableName, TableName>,
    sources: HashMap<TableName, BTreeSet<TableName>>,
}

impl Targets {
    pub fn add(&mut self, source: &TableName, rules: &Rules) {
        if rules.captures(source) && rules.outbox(source).is_none() {
            let target = rules.target(source);
            self.sources.entry(target.clone()).or_default().insert(source.clone());
            self.by_source.insert(source.clone(), target);
        }
    }

    pub fn remove(&mut self, source: &TableName) {
        let Some(target) = self.by_source.remove(source) else { return };
        if self.sources.get_mut(&target).is_some_and(|sources| sources.remove(source) && sources.is_empty()) {
            self.sources.remove(&target);
        }
    }

    /// Another source of that target.
    pub fn rival(&self, source: &TableName, target: &TableName) -> Option<&TableName> {
        self.sources.get(target)?.iter().find(|other| *other != source)
    }

    /// Each target, with a source of it.
    pub fn iter(&self) -> impl Iterator<Item = (&TableName, &TableName)> {
        self.by_source.iter().map(|(source, target)| (target, source))
    }
}
