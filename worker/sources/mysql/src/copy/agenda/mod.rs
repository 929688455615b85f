//! Which tables are left to copy, and what DDL does to that. It does no I/O.

mod scope;
mod statement;

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::Arc;

use changefeed_crds::filter::TableFilter;
use changefeed_model::{BegunTable, Catalog, CopyState, Coverage, Ddl, DdlKind, Key, KeyRange, TableName, Tally};
use changefeed_mysql_ddl::Bearing;

pub(super) use self::scope::Scope;
pub(crate) use self::scope::inherit;
use self::statement::{is_shadow, keeps_key_order, old_order};

pub(super) struct Agenda {
    filter: TableFilter,
    scope: Scope,
    /// The tables out of scope that the current statement renames, which `state` lists until its end.
    guests: Vec<TableName>,
    /// See `Scope::awaited`.
    awaited: u64,
    /// False in `follow` mode, where only tables that were asked for are copied. The others' coverage is kept up.
    copies: bool,
    state: Arc<CopyState>,
    /// The captured tables that are not whole, each with an estimate of the rows left.
    left: BTreeMap<TableName, u64>,
    /// Holds every one of them that nobody works on, and perhaps other names.
    queue: VecDeque<TableName>,
    /// The captured names that the current statement has renamed away, each with whether it was whole.
    vacated: Vec<(TableName, bool)>,
    /// The only databases in which no table can be hidden from the feed's user, unless none can be anywhere.
    pub(super) wholly_seen: Option<HashSet<String>>,
}

/// What a statement has done to the keys of its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keys {
    Kept,
    Void,
}

impl Agenda {
    #[cfg(test)]
    pub(super) fn new(
        filter: TableFilter,
        copies: bool,
        stored: &CopyState,
        catalog: &Catalog,
        unlisted: Vec<TableName>,
    ) -> Self {
        Self::within(Scope::default(), filter, copies, stored, catalog, unlisted)
    }

    /// `unlisted` are captured tables that the server has and the catalog lacks.
    pub(super) fn within(
        scope: Scope,
        filter: TableFilter,
        copies: bool,
        stored: &CopyState,
        catalog: &Catalog,
        unlisted: Vec<TableName>,
    ) -> Self {
        let mut state = scope.narrow(stored);
        for (name, &coverage) in &state.tables.clone() {
            let is_followed = catalog.tables.contains_key(name) && filter.matches(&name.schema, &name.table);
            if coverage != Coverage::Stale && !is_followed {
                state.tables.insert(name.clone(), Coverage::Stale);
            }
        }
        state.begun.retain(|begun| state.tables.get(&begun.name) == Some(&Coverage::Part));
        let has_work = copies || !state.asked.is_empty();
        state.tally = if has_work { Tally { rows_left: 0, ..state.tally } } else { Tally::default() };

        let begun: Vec<_> = state.begun.iter().map(|begun| begun.name.clone()).collect();
        let awaited = scope.awaited(catalog, copies, |name| filter.matches(&name.schema, &name.table));
        let (state, (guests, left, queue, vacated, wholly_seen)) = (Arc::new(state), Default::default());
        let mut agenda = Self { filter, scope, guests, awaited, copies, state, left, queue, vacated, wholly_seen };
        for name in begun.iter().chain(catalog.tables.keys()).chain(&unlisted) {
            if agenda.is_captured(name) && agenda.coverage(name) != Some(Coverage::Whole) {
                agenda.add(name);
            }
        }
        agenda.recount();
        agenda.end_statement();
        agenda
    }

    /// Whether the table is copied if it is not whole.
    pub(super) fn copies(&self, name: &TableName) -> bool {
        self.copies || self.state.asked.contains(name)
    }

    pub(super) fn state(&self) -> &Arc<CopyState> {
        &self.state
    }

    pub(super) fn coverage(&self, name: &TableName) -> Option<Coverage> {
        self.state.tables.get(name).copied()
    }

    pub(super) fn set_coverage(&mut self, name: &TableName, coverage: Coverage) {
        if self.coverage(name) != Some(coverage) {
            Arc::make_mut(&mut self.state).tables.insert(name.clone(), coverage);
        }
    }

    pub(super) fn left(&self) -> impl Iterator<Item = &TableName> {
        self.left.keys()
    }

    pub(super) fn is_left(&self, name: &TableName) -> bool {
        self.left.contains_key(name)
    }

    pub(super) fn is_done(&self) -> bool {
        self.left.is_empty()
    }

    /// The next table to work on, which may be worked on already.
    pub(super) fn next(&mut self) -> Option<TableName> {
        std::iter::from_fn(|| self.queue.pop_front()).find(|name| self.left.contains_key(name))
    }

    pub(super) fn put_back(&mut self, name: TableName) {
        self.queue.push_front(name);
    }

    /// Notes a captured table that is not whole.
    pub(super) fn add(&mut self, name: &TableName) {
        if self.copies(name) && !self.left.contains_key(name) && self.scope.includes(name) {
            if self.state.tally.tables_left == 0 {
                Arc::make_mut(&mut self.state).tally = Tally::default();
            }
            self.left.insert(name.clone(), 0);
            self.queue.push_back(name.clone());
            self.recount();
        }
    }

    /// `rows` is an estimate for the whole table.
    pub(super) fn expect_rows(&mut self, name: &TableName, rows: u64) {
        let rows = rows.saturating_sub(self.begun(name).map_or(0, |begun| begun.rows));
        if let Some(left) = self.left.get_mut(name) {
            let tally = &mut Arc::make_mut(&mut self.state).tally;
            tally.rows_left = tally.rows_left.saturating_sub(std::mem::replace(left, rows)).saturating_add(rows);
        }
    }

    pub(super) fn count_rows(&mut self, name: &TableName, rows: u64) {
        let CopyState { begun, tally, .. } = Arc::make_mut(&mut self.state);
        begun
            .iter_mut()
            .filter(|begun| begun.name == *name)
            .for_each(|begun| begun.rows = begun.rows.saturating_add(rows));
        tally.rows = tally.rows.saturating_add(rows);
        if let Some(left) = self.left.get_mut(name) {
            tally.rows_left = tally.rows_left.saturating_sub(rows.min(*left));
            *left = left.saturating_sub(rows);
        }
    }

    pub(super) fn begun(&self, name: &TableName) -> Option<&BegunTable> {
        self.state.begun.iter().find(|begun| begun.name == *name)
    }

    /// The rows that no range holds must be ones that the stream delivers.
    pub(super) fn begin(&mut self, name: &TableName, ranges: Vec<KeyRange>) {
        if ranges.is_empty() {
            return self.complete(name);
        }
        Arc::make_mut(&mut self.state).begun.push(BegunTable { name: name.clone(), rows: 0, ranges });
    }

    /// The range that ends at `up_to` has been copied as far as `reached`, or to its end.
    pub(super) fn advance(&mut self, name: &TableName, up_to: &Key, reached: Option<Key>) {
        advance(Arc::make_mut(&mut self.state), name, up_to, reached);
        if self.begun(name).is_some_and(|begun| begun.ranges.is_empty()) {
            self.complete(name);
        }
    }

    pub(super) fn complete(&mut self, name: &TableName) {
        self.set_coverage(name, Coverage::Whole);
        self.forget_ranges(name);
        if self.withdraw(name).is_some() {
            let CopyState { asked, tally, .. } = Arc::make_mut(&mut self.state);
            asked.remove(name);
            tally.tables_done = tally.tables_done.saturating_add(1);
        }
    }

    pub(super) fn forget_ranges(&mut self, name: &TableName) {
        if self.begun(name).is_some() {
            Arc::make_mut(&mut self.state).begun.retain(|begun| begun.name != *name);
        }
    }

    /// `before` is the catalog before the statement.
    pub(super) fn follow(&mut self, ddl: &Ddl, bearing: Bearing, before: &Catalog, warnings: &mut Vec<String>) -> Keys {
        let mut keys = Keys::Kept;
        if let Some(from) = &ddl.renamed_from {
            keys = self.rename(from, ddl, warnings);
        }
        let is_ours = |name| self.is_captured(name) && (self.scope.includes(name) || self.guests.contains(name));
        match ddl.kind {
            _ if !ddl.name.table.is_empty() && !is_ours(&ddl.name) => return Keys::Void,
            DdlKind::RenameTable | DdlKind::CreateDatabase | DdlKind::AlterDatabase => return keys,
            DdlKind::CreateView | DdlKind::DropView => return keys,
            DdlKind::DropDatabase => {
                let all = self.state.tables.keys().chain(self.left.keys());
                let doomed: Vec<_> = all.filter(|name| name.schema == ddl.name.schema).cloned().collect();
                doomed.iter().for_each(|name| self.remove(name));
            }
            DdlKind::DropTable => self.remove(&ddl.name),
            _ if bearing.moves_rows => self.start_over(&ddl.name, warnings),
            DdlKind::CreateTable if bearing.is_conditional && self.may_be_hidden(&ddl.name) => self.add(&ddl.name),
            // The table is empty here, so the stream has all its rows.
            DdlKind::CreateTable | DdlKind::TruncateTable => self.complete(&ddl.name),
            _ if keeps_key_order(ddl, bearing, before) => return keys,
            _ => {
                self.forget_ranges(&ddl.name);
                // A run that crashed may have sent rows by the old key, and the checkpoint would not say so.
                if self.is_left(&ddl.name) && self.coverage(&ddl.name).is_none() && old_order(ddl, before).is_some() {
                    self.set_coverage(&ddl.name, Coverage::Part);
                }
            }
        }
        Keys::Void
    }

    /// A name that was asked for stays so until here, since one statement can rename another table to it.
    pub(super) fn end_statement(&mut self) {
        self.vacated.clear();
        self.dismiss_guests();
        if self.state.asked.len() > self.left.len() {
            let asked = self.state.asked.iter().filter(|name| self.left.contains_key(name)).cloned().collect();
            Arc::make_mut(&mut self.state).asked = asked;
        }
    }

    /// Has the table truncated and copied, whatever the sink holds of it.
    fn start_over(&mut self, name: &TableName, warnings: &mut Vec<String>) {
        self.forget_ranges(name);
        self.set_coverage(name, Coverage::Stale);
        self.add(name);
        if !self.copies(name) {
            warnings.push(format!("DDL has moved rows into {name}. The binlog lacks them, so they are not delivered."));
        }
    }

    /// Whether a table that the catalog lacks may exist all the same.
    fn may_be_hidden(&self, name: &TableName) -> bool {
        self.is_left(name) || self.wholly_seen.as_ref().is_some_and(|databases| !databases.contains(&name.schema))
    }

    fn rename(&mut self, from: &TableName, ddl: &Ddl, warnings: &mut Vec<String>) -> Keys {
        let (to, was_captured) = (&ddl.name, self.is_captured(from));
        let (coverage, begun, rows) = (self.coverage(from), self.begun(from).cloned(), self.left.get(from).copied());
        let replaced = self.vacated.iter().rev().find(|(name, _)| name == to).map(|(_, whole)| *whole);
        if was_captured {
            self.vacated.push((from.clone(), coverage == Some(Coverage::Whole)));
        }
        let is_view = ddl.table.is_none() && rows.is_none() && coverage.is_none();
        if is_view || !self.is_captured(to) {
            self.remove(from);
            return Keys::Void;
        }

        let coverage = match (was_captured, replaced, coverage) {
            // A consumer may go by the name alone, and under that name rows are still missing.
            (true, Some(false), Some(Coverage::Whole)) => Some(Coverage::Part),
            (true, _, coverage) => coverage,
            // An online schema change has put a copy in the table's place.
            (false, Some(true), _) => {
                warnings.extend((!is_shadow(from, to)).then(|| {
                    format!("{to} was swapped for {from}, which is not captured. Its rows are taken to be the same.")
                }));
                Some(Coverage::Whole)
            }
            (false, _, _) => Some(Coverage::Stale),
        };
        self.remove(to);
        if self.state.asked.contains(from) {
            Arc::make_mut(&mut self.state).asked.insert(to.clone());
        }
        coverage.into_iter().for_each(|coverage| self.set_coverage(to, coverage));
        if coverage != Some(Coverage::Whole) {
            self.add(to);
            self.expect_rows(to, rows.unwrap_or(0));
        }
        self.remove(from);
        Arc::make_mut(&mut self.state).begun.extend(begun.map(|begun| BegunTable { name: to.clone(), ..begun }));
        if rows.is_some() { Keys::Kept } else { Keys::Void }
    }

    fn remove(&mut self, name: &TableName) {
        if self.coverage(name).is_some() {
            Arc::make_mut(&mut self.state).tables.remove(name);
        }
        self.forget_ranges(name);
        self.withdraw(name);
    }

    fn withdraw(&mut self, name: &TableName) -> Option<()> {
        self.expect_rows(name, 0);
        self.left.remove(name).map(|_| self.recount())
    }

    fn recount(&mut self) {
        Arc::make_mut(&mut self.state).tally.tables_left = self.left.len() as u64 + self.awaited;
    }

    fn is_captured(&self, name: &TableName) -> bool {
        self.filter.matches(&name.schema, &name.table)
    }
}

/// See `Agenda::advance`.
pub(super) fn advance(state: &mut CopyState, name: &TableName, up_to: &Key, reached: Option<Key>) {
    let Some(begun) = state.begun.iter_mut().find(|begun| begun.name == *name) else { return };
    let Some(at) = begun.ranges.iter().position(|range| range.up_to == *up_to) else { return };
    match reached {
        Some(key) => begun.ranges[at].after = Some(key),
        None => drop(begun.ranges.remove(at)),
    }
}

#[cfg(test)]
mod tests;
