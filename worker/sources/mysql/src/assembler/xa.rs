//! Keeps the rows of XA transactions from their prepare to their outcome. `crate::xa` says why that is safe.

use std::collections::BTreeSet;
use std::sync::Arc;

use changefeed_model::{Catalog, Column, Ddl, DdlKind, Events, Fault, Reason, Result, TableName};

use super::open::Open;
use super::savepoints::{Savepoints, unknown_savepoint};
use super::sharing::uncovered;
use super::{Assembler, Need, Query, Tracker, outside_transaction};
use crate::reread::Site;
use crate::spill::{Mark, Spool};
use crate::xa::{Displacement, Prepared, PreparedSet, Xid};

/// How much of a committed transaction is given out at a time.
const REPLAY_BYTES: usize = 1 << 20;
/// What a new version of the cursor's prepared set costs while it is queued.
const SET_VERSION_BYTES: usize = 2 << 10;
/// A transaction that is prepared for longer has probably been forgotten.
const OVERDUE_SECONDS: u64 = 3600;

/// The changes of an XA transaction, while they are read.
pub(super) struct Branch {
    pub(super) rows: Spool,
    /// MariaDB names it only at `XA END`.
    xid: Option<Xid>,
    savepoints: Savepoints<Mark>,
    tables: BTreeSet<TableName>,
    pub(super) has_statements: bool,
}

impl Branch {
    pub(super) fn new(rows: Spool) -> Self {
        Self { rows, xid: None, savepoints: Savepoints::default(), tables: BTreeSet::new(), has_statements: false }
    }

    pub(super) fn note_table(&mut self, name: &TableName) {
        if !self.tables.contains(name) {
            self.tables.insert(name.clone());
        }
    }

    pub(super) fn savepoint(&mut self, name: String) {
        self.savepoints.set(name, self.rows.mark());
    }

    pub(super) fn roll_back(&mut self, savepoint: &str) -> Result<()> {
        match self.savepoints.return_to(savepoint) {
            Some(mark) => self.rows.cut(mark),
            None if self.rows.is_empty() => {}
            None => return Err(unknown_savepoint()),
        }
        Ok(())
    }
}

/// The captured rows of a transaction that this run has seen prepared.
pub(super) struct Waiting {
    rows: Spool,
    first_write_second: Option<u32>,
}

/// An `XA COMMIT` whose rows are not at hand.
pub(crate) struct Wanted {
    /// As the server logs it.
    pub(crate) name: String,
    pub(crate) known: Option<Arc<Prepared>>,
    pub(crate) commit: Site,
}

/// That commit, while the transaction's prepare is read again.
pub(super) struct Suspended {
    commit: Open,
    at: Tracker,
}

impl Assembler {
    /// Whether `replay` must be called before the next event.
    pub(crate) fn is_replaying(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.replay.is_some())
    }

    /// Gives out some rows of a committed transaction, and its commit after the last.
    pub(crate) fn replay(&mut self, out: &mut Events) -> Result<()> {
        let Some(rows) = self.open.as_mut().and_then(|open| open.replay.as_mut()) else { return Ok(()) };
        while let Some((first_ordinal, batch)) = rows.pop()? {
            out.weight += batch.weight();
            out.events.push(uncovered(&self.floors, first_ordinal, batch));
            if out.weight > REPLAY_BYTES && !rows.is_empty() {
                return Ok(());
            }
        }
        self.commit(out)
    }

    /// Takes in what a search has found. Returns where to `recall` the wanted transaction from, if that is needed.
    pub(crate) fn take_in(&mut self, wanted: &Wanted, found: &PreparedSet, out: &mut Events) -> Result<Option<Site>> {
        let (wanted_xid, ours) = (Xid::of(&wanted.name), &mut self.cursor.prepared);
        for (xid, found) in found.iter() {
            match ours.get(xid) {
                // With the definitions at hand, DDL was judged more finely than a search can.
                Some(known) if known.site.gtid.is_some() && known.site.gtid == found.site.gtid => {
                    ours.insert(xid, Prepared { site: found.site.clone(), ..Prepared::clone(known) });
                }
                Some(_) if xid != wanted_xid => {}
                _ => ours.insert(xid, found.clone()),
            }
        }
        if found.get(wanted_xid).is_none() {
            out.warnings.push(
                "An XA transaction has committed whose changes the server has not logged, as with sql_log_bin=0. They \
                 are not delivered."
                    .to_owned(),
            );
        }
        let site = self.check_prepared(&wanted.name)?.map(|prepared| prepared.site.clone());
        if site.is_none() {
            self.deliver(Waiting { rows: self.spill.spool(), first_write_second: None }, out)?;
        }
        Ok(site)
    }

    /// The next events are those of the wanted transaction's prepare, and `at` is right after its GTID event.
    pub(crate) fn recall(&mut self, at: Tracker) -> Result<()> {
        let commit = self.open.take().ok_or_else(outside_transaction)?;
        self.open = Some(commit.recalling(Branch::new(self.spill.spool())));
        self.suspended = Some(Suspended { commit, at: std::mem::replace(&mut self.at, at) });
        Ok(())
    }

    /// Names the binlog that must be kept for the oldest overdue transaction. It looks once a minute, by the log's time.
    pub(crate) fn warn_of_overdue(&mut self, out: &mut Events) {
        let now = self.boundary.time_millis / 1000;
        if std::mem::replace(&mut self.overdue_minute, now / 60) == now / 60 {
            return;
        }
        let overdue = (self.cursor.prepared.iter().map(|(_, prepared)| prepared))
            .filter(|prepared| u64::from(prepared.second) + OVERDUE_SECONDS < now && prepared.concerns(&self.filter));
        if let Some(Prepared { site, .. }) = overdue.min_by_key(|prepared| prepared.second) {
            out.warnings.push(format!(
                "The XA transaction that was prepared at {site} has had no outcome for over an hour. If that binlog is \
                 purged before it commits, the feed can stall. XA RECOVER lists it; commit it or roll it back."
            ));
        }
    }

    pub(super) fn xa_statement(&mut self, query: &Query<'_>, second: u32, out: &mut Events) -> Result<Need> {
        let open = self.open.as_mut().ok_or_else(outside_transaction)?;
        let (verb, name) = query.xa();
        let xid = Xid::of(name);
        match (verb, open.branch.is_some()) {
            ("START" | "END", _) => {
                open.branch.get_or_insert_with(|| Branch::new(self.spill.spool())).xid = Some(xid);
                open.explicit = true;
                self.begin(second, out);
            }
            // MySQL 5.7 logs a transaction that was never prepared if it cannot undo all of it.
            ("ROLLBACK", true) => {
                open.branch = None;
                self.end(out)?;
            }
            ("COMMIT", true) => self.end(out)?,
            ("ROLLBACK", false) => {
                open.decides = Some(xid);
                self.waiting.remove(&xid);
                out.weight += SET_VERSION_BYTES;
                self.begin(second, out);
                self.commit(out)?;
            }
            ("COMMIT", false) => {
                (open.decides, open.first_write_second) = (Some(xid), Some(second));
                let commit = open.site();
                let matters = self.check_prepared(name)?.is_some();
                let known = self.cursor.prepared.get(xid).cloned();
                match self.waiting.remove(&xid) {
                    Some(waiting) => self.deliver(waiting, out)?,
                    None if known.is_some() && !matters => {
                        self.deliver(Waiting { rows: self.spill.spool(), first_write_second: None }, out)?;
                    }
                    None => return Ok(Need::Prepare(Wanted { name: name.to_owned(), known, commit })),
                }
            }
            _ => {
                let message = format!("the binlog holds an XA statement that cannot be read: {}", query.excerpt());
                return Err(Fault::new(Reason::ErrUnsupportedEvent, message));
            }
        }
        Ok(Need::Nothing)
    }

    pub(super) fn prepare(&mut self, second: u32, out: &mut Events) -> Result<()> {
        let open = self.open.as_mut().ok_or_else(outside_transaction)?;
        let Some(Branch { rows, xid: Some(xid), tables, has_statements, .. }) = open.branch.take() else {
            return Err(Fault::new(
                Reason::ErrBinlogCorrupt,
                "the binlog prepares a transaction that it has not named",
            ));
        };
        let waiting = Waiting { rows, first_write_second: open.first_write_second };
        if let Some(Suspended { commit, at }) = self.suspended.take() {
            if commit.decides != Some(xid) {
                return Err(another_transaction());
            }
            (self.open, self.at) = (Some(commit), at);
            return self.deliver(waiting, out);
        }
        let (site, tables) = (open.site(), tables.into_iter().collect());
        self.cursor.prepared.insert(xid, Prepared { site, second, tables, has_statements, displaced: Vec::new() });
        self.waiting.insert(xid, waiting);
        out.weight += SET_VERSION_BYTES;
        self.commit(out)
    }

    /// Ends the open transaction. If it is an XA transaction, it has committed in one phase.
    pub(super) fn end(&mut self, out: &mut Events) -> Result<()> {
        if self.suspended.is_some() {
            return Err(another_transaction());
        }
        match self.open.as_mut().and_then(|open| open.branch.take()) {
            Some(Branch { rows, .. }) => self.deliver(Waiting { rows, first_write_second: None }, out),
            None => self.commit(out),
        }
    }

    /// Notes what a statement means for the transactions that are prepared. `before` is the catalog before it.
    pub(super) fn displace(&mut self, query: &Query<'_>, changes: &[Ddl], before: &Catalog) {
        if !self.cursor.prepared.is_empty() && !matches!(changes, [only] if keeps_rows(only, before)) {
            self.cursor.prepared.displace(&Displacement::by(query));
        }
    }

    /// What the cursor knows of a transaction that commits, if that may concern a table whose changes are due.
    fn check_prepared(&self, name: &str) -> Result<Option<&Arc<Prepared>>> {
        let Some(prepared) = self.cursor.prepared.get(Xid::of(name)) else { return Ok(None) };
        let captured: Vec<_> =
            prepared.displaced.iter().filter(|table| self.is_due(table)).map(TableName::to_string).collect();
        if !captured.is_empty() {
            let message = format!(
                "DDL changed {} between the prepare and the commit of XA transaction {name}, so it cannot be told \
                 what has become of its rows",
                captured.join(" and ")
            );
            return Err(Fault::new(Reason::ErrUnsupportedDdl, message));
        }
        Ok(Some(prepared).filter(|it| it.has_statements || it.tables.iter().any(|table| self.is_due(table))))
    }

    /// Makes these the rows of the open transaction.
    fn deliver(&mut self, waiting: Waiting, out: &mut Events) -> Result<()> {
        let open = self.open.as_mut().ok_or_else(outside_transaction)?;
        open.first_write_second = waiting.first_write_second.or(open.first_write_second);
        open.replay = Some(waiting.rows);
        self.begin(0, out);
        self.held.finish(out);
        out.weight += SET_VERSION_BYTES;
        Ok(())
    }
}

/// Whether a row from before this change is the same row of the same table after it.
fn keeps_rows(ddl: &Ddl, before: &Catalog) -> bool {
    use DdlKind::*;
    let (Some(old), Some(new)) = (before.known(&ddl.name), &ddl.table) else { return false };
    let essence = |column: &Column| Column { default: None, comment: None, ..column.clone() };
    let is_of_index = matches!(ddl.kind, AddIndex | DropIndex | RenameIndex | IndexVisibility | DropForeignKey);
    (is_of_index || matches!(ddl.kind, ModifyColumn | SetColumnDefault | TableComment | AutoIncrement))
        && old.columns.iter().map(essence).eq(new.columns.iter().map(essence))
}

fn another_transaction() -> Fault {
    Fault::new(Reason::ErrBinlogCorrupt, "the place of an XA transaction's prepare holds another transaction")
}
