//! Warns of table patterns that match no table.

use std::sync::Arc;

use changefeed_crds::filter::{Rule, TableFilter};
use changefeed_crds::settings::Settings;
use changefeed_model::{Catalog, TableName};

use crate::some_of;

/// Follows a catalog as it changes.
pub struct UnmatchedRules {
    captured: TableFilter,
    patterns: Vec<Pattern>,
    seen: Option<Arc<Catalog>>,
}

struct Pattern {
    /// The path of its list. `None` for `filter.rules`.
    matcher: Option<String>,
    rule: Rule,
    /// A table that it matches. While that exists, no other need be looked for.
    witness: Option<TableName>,
}

impl UnmatchedRules {
    pub fn new(settings: &Settings) -> Self {
        let matchers = settings.changes.matchers().chain(settings.routing.matchers());
        let lists = [(None, &settings.filter)].into_iter().chain(matchers.map(|it| (Some(&it.field), &it.tables)));
        let patterns = lists.flat_map(|(matcher, tables)| {
            tables.inclusions().map(move |rule| Pattern {
                matcher: matcher.cloned(),
                rule: rule.clone(),
                witness: None,
            })
        });
        // A topic names a table only when that changes.
        let patterns = patterns.filter(|_| settings.source.mysql().is_some());
        Self { captured: settings.filter.clone(), patterns: patterns.collect(), seen: None }
    }

    /// The warnings that hold for this catalog. `None` if it is the one last seen.
    pub fn follow(&mut self, catalog: &Arc<Catalog>) -> Option<Vec<String>> {
        let earlier = self.seen.replace(catalog.clone());
        if earlier.as_ref().is_some_and(|earlier| Arc::ptr_eq(earlier, catalog)) {
            return None;
        }
        // A pattern that had no witness can only find one among the tables that are new.
        let mut new_tables = None;
        for pattern in &mut self.patterns {
            let fits = |name: &&TableName| {
                pattern.rule.fits(&name.schema, &name.table) && self.captured.matches(&name.schema, &name.table)
            };
            pattern.witness = match (&pattern.witness, &earlier) {
                (Some(witness), _) if catalog.tables.contains_key(witness) => continue,
                (None, Some(earlier)) => {
                    let added = || catalog.tables.keys().filter(|name| !earlier.tables.contains_key(*name)).collect();
                    let new_tables: &Vec<_> = new_tables.get_or_insert_with(added);
                    new_tables.iter().copied().find(fits).cloned()
                }
                _ => catalog.tables.keys().find(fits).cloned(),
            };
        }
        Some(self.warnings())
    }

    fn warnings(&self) -> Vec<String> {
        let unmatched = self.patterns.iter().filter(|pattern| pattern.witness.is_none());
        let warnings = unmatched.map(|Pattern { matcher, rule, .. }| {
            let list = matcher.as_deref().unwrap_or("spec.filter.rules");
            format!("{list}[{}] ({}) matches no captured table.", rule.index, rule.text)
        });
        some_of(warnings, "patterns that match no captured table")
    }
}
