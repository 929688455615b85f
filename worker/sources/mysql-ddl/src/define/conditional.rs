//! MariaDB's `IF [NOT] EXISTS` and `OR REPLACE` in the clauses of an ALTER TABLE.
//!
//! The server judges each against the table as it was, before any clause has run. So `DROP a, ADD IF NOT
//! EXISTS a INT` only drops.

use changefeed_model::{Index, IndexRole, TableDef};

use super::same_name;
use crate::syntax::{Alteration, IfPresent, KeySpec, Subject};
use crate::{DdlError, Result};

/// The clauses that take effect on `old`.
pub fn settle(old: &TableDef, alteration: &Alteration) -> Result<Alteration> {
    let has_column = |name: &str| old.columns.iter().any(|column| same_name(&column.name, name));
    let has_index = |name: &str| old.indexes.iter().any(|index| same_name(&index.name, name));

    let mut settled = alteration.clone();
    settle_drops(&mut settled.dropped_columns, has_column);
    settle_drops(&mut settled.dropped_keys, has_index);
    settled.edited_columns.retain(|(subject, _)| !subject.if_exists || has_column(&subject.name));
    settled.renamed_keys.retain(|(subject, _)| !subject.if_exists || has_index(&subject.name));

    let mut defined: Vec<String> = Vec::new();
    settled.defined_columns.retain(|change| {
        let name = &change.spec.column.name;
        let applies = match &change.replaces {
            _ if !change.conditional => true,
            Some(old_name) => has_column(old_name),
            None => !has_column(name) && !defined.iter().any(|earlier| same_name(earlier, name)),
        };
        // Additions are judged first, so a change that is then left out still takes its name.
        if applies || change.replaces.is_some() {
            defined.push(name.clone());
        }
        applies
    });

    for mut key in std::mem::take(&mut settled.added_keys) {
        let name = judged_name(&key).to_owned();
        let repeats = |earlier: &KeySpec| same_sort(earlier, &key) && same_name(judged_name(earlier), &name);
        let holder = old.indexes.iter().find(|index| same_name(&index.name, &name));
        // A plain DROP beside it proves that the index was there.
        let proven = alteration.dropped_keys.iter().any(|drop| !drop.if_exists && same_name(&drop.name, &name));
        match key.if_present {
            IfPresent::Skip if settled.added_keys.iter().any(repeats) => continue,
            // This one is judged by the names of foreign keys, which a definition lacks.
            IfPresent::Skip if key.role == IndexRole::Implicit && (key.name.is_none() || holder.is_none()) => {
                key.role = IndexRole::PerhapsDropped;
            }
            IfPresent::Skip
                if !proven && holder.is_some_and(|index| index.detail.role == IndexRole::PerhapsDropped) =>
            {
                if key.unique {
                    return Err(DdlError(format!("a new unique index depends on whether the server dropped `{name}`")));
                }
                (key.name, key.role) = (Some(name), IndexRole::PerhapsDropped);
            }
            IfPresent::Skip if holder.is_some() => continue,
            IfPresent::Replace if has_index(&name) => settled.dropped_keys.push(Subject { name, if_exists: false }),
            _ => {}
        }
        settled.added_keys.push(key);
    }
    Ok(settled)
}

fn settle_drops(drops: &mut Vec<Subject>, exists: impl Fn(&str) -> bool) {
    for drop in std::mem::take(drops) {
        let repeated = drops.iter().any(|earlier| same_name(&earlier.name, &drop.name));
        if !drop.if_exists || (exists(&drop.name) && !repeated) {
            drops.push(drop);
        }
    }
}

/// An unnamed key goes by its first column.
fn judged_name(key: &KeySpec) -> &str {
    key.name.as_deref().or(key.parts.first().map(|part| part.column.as_str())).unwrap_or_default()
}

fn same_sort(a: &KeySpec, b: &KeySpec) -> bool {
    let sort = |key: &KeySpec| {
        let search = matches!(key.role, IndexRole::FullText | IndexRole::Spatial).then_some(key.role);
        (key.unique, key.name.as_deref() == Some(Index::PRIMARY), search)
    };
    sort(a) == sort(b)
}
