//! The tables that this worker's agenda speaks for, and how what is known of a table comes into it.

use std::sync::Arc;

use changefeed_model::{Catalog, CopyState, Coverage, Ddl, TableName, Tally};

use super::Agenda;
use crate::share::{Holder, Holding, Legacy};

/// The worker's own tables, but for those of which an earlier owner knows more than this place of the log shows.
#[derive(Clone, Default)]
pub(in crate::copy) struct Scope {
    pub(in crate::copy) holder: Holder,
    /// The floors that the stream has not reached.
    pub(in crate::copy) ahead: Vec<Legacy>,
}

impl Scope {
    #[inline]
    pub(in crate::copy) fn includes(&self, name: &TableName) -> bool {
        self.holder.holds(name) && !self.is_under_a_floor(name)
    }

    #[inline]
    pub(in crate::copy) fn is_under_a_floor(&self, name: &TableName) -> bool {
        self.ahead.iter().any(|legacy| legacy.holder.holds(name))
    }

    /// All workers start from one state, and only the first keeps its figures, so that status can add them up.
    pub(super) fn narrow(&self, stored: &CopyState) -> CopyState {
        let has_others = stored.tables.keys().any(|name| !self.holder.holds(name));
        let tally = if has_others && self.holder.index > 0 { Tally::default() } else { stored.tally };
        let mut state = CopyState { tally, ..CopyState::default() };
        inherit(&mut state, stored, |name| self.includes(name));
        state
    }

    /// About how many of the worker's tables the floors will leave to copy. It is not zero if there may be any, since
    /// the feed must not count as complete until they are whole. A floor's own tally lacks what a request, or an edit of
    /// the mode or the filter, has added since.
    pub(super) fn awaited(&self, catalog: &Catalog, copies: bool, is_captured: impl Fn(&TableName) -> bool) -> u64 {
        if self.ahead.is_empty() {
            return 0;
        }
        let is_left = |name: &&TableName| {
            is_captured(name)
                && self.holder.holds(name)
                && self.is_under_a_floor(name)
                && self.ahead.iter().all(|legacy| legacy.copy.awaits(name, copies) || !legacy.holder.holds(name))
        };
        let is_unfinished =
            |legacy: &Legacy| legacy.copy.tally.tables_left > 0 || (copies && legacy.is_passing_a_table);
        let is_any_unfinished = self.ahead.iter().any(is_unfinished);
        catalog.tables.keys().filter(is_left).count().max(is_any_unfinished.into()) as u64
    }
}

/// Takes what `from` says of the `wanted` tables, in the place of what `state` says of them.
pub(crate) fn inherit(state: &mut CopyState, from: &CopyState, wanted: impl Fn(&TableName) -> bool) {
    for (name, coverage) in from.tables.iter().filter(|(name, _)| wanted(name)) {
        state.tables.insert(name.clone(), *coverage);
        state.begun.retain(|begun| begun.name != *name);
        state.asked.remove(name);
    }
    state.begun.extend(from.begun.iter().filter(|it| from.tables.contains_key(&it.name) && wanted(&it.name)).cloned());
    state.asked.extend(from.asked.iter().filter(|name| wanted(name)).cloned());
}

impl Agenda {
    pub(in crate::copy) fn scope(&self) -> &Scope {
        &self.scope
    }

    /// The stream has reached these floors, where `catalog` holds. No table is being read.
    pub(in crate::copy) fn take_over(&mut self, reached: &[Legacy], catalog: &Catalog, unlisted: Vec<TableName>) {
        let (mut scope, mut state) = (self.scope.clone(), CopyState::clone(&self.state));
        scope.ahead.retain(|ahead| reached.iter().all(|legacy| legacy.number != ahead.number));
        for Legacy { holder, copy, .. } in reached {
            inherit(&mut state, copy, |name| holder.holds(name) && scope.includes(name));
        }
        let wholly_seen = self.wholly_seen.take();
        *self =
            Self { wholly_seen, ..Self::within(scope, self.filter.clone(), self.copies, &state, catalog, unlisted) };
    }

    pub(in crate::copy) fn holding(&self, name: &TableName) -> Holding {
        Holding { name: name.clone(), coverage: self.coverage(name), is_asked: self.state.asked.contains(name) }
    }

    /// Lets in the tables that a change renames and that are not in scope, until the end of its statement. `noted`
    /// gives what another worker held of one. Without that the sink may hold anything, so a copy starts from nothing.
    pub(in crate::copy) fn receive(&mut self, ddl: &Ddl, noted: impl FnOnce(&TableName) -> Option<Holding>) {
        let Some(from) = &ddl.renamed_from else { return };
        if self.admit(from) {
            let unknown = ddl.table.is_some().then_some(Coverage::Stale);
            let (coverage, is_asked) = noted(from).map_or((unknown, false), |it| (it.coverage, it.is_asked));
            coverage.into_iter().for_each(|coverage| self.set_coverage(from, coverage));
            if is_asked {
                Arc::make_mut(&mut self.state).asked.insert(from.clone());
            }
        }
        self.admit(&ddl.name);
    }

    /// Returns whether the table is a new guest.
    fn admit(&mut self, name: &TableName) -> bool {
        let is_new = self.is_captured(name) && !self.scope.includes(name) && !self.guests.contains(name);
        self.guests.extend(is_new.then(|| name.clone()));
        is_new
    }

    pub(super) fn dismiss_guests(&mut self) {
        for name in std::mem::take(&mut self.guests) {
            self.remove(&name);
            Arc::make_mut(&mut self.state).asked.remove(&name);
        }
    }
}
