//! What a run of changes comes to, for each table: the rows that are gone, and the last state of the others.
//!
//! Removing all of the first and then writing all of the second gives the same table as the changes would in turn. The
//! states do not collide with each other: for a value to pass from one row to another, the first must change.

use std::collections::HashMap;
use std::sync::Arc;

use super::change::{NewRow, OldRow, RowChange};
use super::plan::{Plan, Style};

pub struct Net<'a> {
    pub plan: &'a Plan,
    pub removed: Vec<&'a OldRow>,
    /// In the order of their first changes.
    pub written: Vec<&'a NewRow>,
}

impl Net<'_> {
    /// Conditions for the rows that the source could not hold beside those to be written.
    pub fn rivals(&self) -> Vec<String> {
        let rivals = self.written.iter().flat_map(|new| new.rivals.iter().map(move |rival| (rival, new)));
        rivals.map(|(rival, new)| format!("{rival} AND NOT ({})", self.plan.with_key(&new.key))).collect()
    }

    pub fn removed_keys(&self) -> impl Iterator<Item = &[String]> {
        self.removed.iter().map(|old| &old.key[..])
    }

    pub fn written_keys(&self) -> impl Iterator<Item = &[String]> {
        self.written.iter().map(|new| &new.key[..])
    }
}

pub fn collapse(changes: &[RowChange]) -> Vec<Net<'_>> {
    let (mut tables, mut places) = (Vec::<Vec<&RowChange>>::new(), HashMap::new());
    for change in changes {
        let at = *places.entry(Arc::as_ptr(&change.plan)).or_insert(tables.len());
        tables.resize_with(tables.len().max(at + 1), Vec::new);
        tables[at].push(change);
    }
    tables.iter().map(|it| if it[0].plan.style == Style::Keyless { without_key(it) } else { by_key(it) }).collect()
}

fn by_key<'a>(changes: &[&'a RowChange]) -> Net<'a> {
    enum Fate<'a> {
        Removed(&'a OldRow),
        Written(&'a NewRow),
    }
    let (mut fates, mut places) = (Vec::with_capacity(changes.len()), HashMap::with_capacity(changes.len()));
    for change in changes {
        let old = change.old.iter().map(|old| (&old.key, Fate::Removed(old)));
        for (key, fate) in old.chain(change.new.iter().map(|new| (&new.key, Fate::Written(new)))) {
            match *places.entry(key).or_insert(fates.len()) {
                at if at < fates.len() => fates[at] = fate,
                _ => fates.push(fate),
            }
        }
    }
    let mut net = Net { plan: &changes[0].plan, removed: Vec::new(), written: Vec::new() };
    for fate in fates {
        match fate {
            Fate::Removed(old) => net.removed.push(old),
            Fate::Written(new) => net.written.push(new),
        }
    }
    net
}

/// Equal rows are told apart only by their number, so a removal cancels one earlier write of the same values.
fn without_key<'a>(changes: &[&'a RowChange]) -> Net<'a> {
    let (mut removed, mut written) = (Vec::new(), Vec::new());
    let mut places: HashMap<&str, Vec<usize>> = HashMap::new();
    for change in changes {
        if let Some(old) = &change.old {
            match places.get_mut(&*old.key[0]).and_then(Vec::pop) {
                Some(at) => written[at] = None,
                None => removed.push(old),
            }
        }
        if let Some(new) = &change.new {
            places.entry(&new.values).or_default().push(written.len());
            written.push(Some(new));
        }
    }
    Net { plan: &changes[0].plan, removed, written: written.into_iter().flatten().collect() }
}
