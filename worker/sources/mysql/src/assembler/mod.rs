//! Turns binlog events into transactions of the event model. Its only I/O is that of its spools.
//!
//! Every event either has a known effect, is known to concern no captured table, or is an error.

mod ahead;
mod held;
mod open;
mod provenance;
mod query;
mod savepoints;
mod schema;
mod sharing;
mod statement;
mod tables;
mod tracker;
mod xa;

use std::collections::HashMap;
use std::sync::Arc;

use changefeed_crds::filter::TableFilter;
use changefeed_model::{
    Boundary, Catalog, Event as Output, Events, Fault, Partial, Reason, Result, RowBatch, TableName, Transaction,
    TransactionId,
};
use changefeed_mysql_binlog::{Event, Header, QueryEvent, RowsEvent};

pub(crate) use self::ahead::{LookAhead, is_step};
use self::held::Held;
use self::open::Open;
pub(crate) use self::open::believed;
pub(crate) use self::provenance::opens;
pub(crate) use self::query::Query;
pub(crate) use self::sharing::Halt;
use self::sharing::uncovered;
pub(crate) use self::tables::table_name;
use self::tables::{Rows, Tables};
pub(crate) use self::tracker::Tracker;
pub(crate) use self::xa::Wanted;
use self::xa::{Suspended, Waiting};
use crate::cursor::BinlogCursor;
use crate::lookup::{Found, Missing};
use crate::place::Place;
use crate::reread::Site;
use crate::settings::Facts;
use crate::share::{Floors, Holder};
use crate::spill::Spill;
use crate::xa::Xid;

/// What the assembler must be told before, or instead of, the next event.
pub(crate) enum Need {
    Nothing,
    /// These rows wait for something. Answer with `learn`.
    Lookup(Missing, RowsEvent),
    /// If the log ends here, answer with `caught_up`.
    LogEnd {
        file: String,
        offset: u64,
    },
    /// Show the rest of the transaction to this instead. Answer with `foresee`, and then give that rest again.
    LookAhead(LookAhead),
    /// Answer with `recall`, after `take_in` if its prepare had to be searched for.
    Prepare(Wanted),
}

pub(crate) struct Assembler {
    facts: Facts,
    filter: TableFilter,
    holder: Holder,
    floors: Floors,
    meets_at_new_names: bool,
    halt: Option<Halt>,
    /// The statement that a meeting is about, and its second.
    postponed: Option<(QueryEvent, u32)>,
    /// The end of the last whole transaction.
    cursor: BinlogCursor,
    boundary: Boundary,
    /// As of the last event, so ahead of the boundary's inside `CREATE TABLE ... SELECT`.
    catalog: Arc<Catalog>,
    tables: Tables,
    at: Tracker,
    /// The server has named the file that it sends. Until then `at` is the cursor's, which may be another server's.
    is_located: bool,
    /// Set from a GTID event to the end of its transaction.
    open: Option<Open>,
    held: Held,
    spill: Spill,
    waiting: HashMap<Xid, Waiting>,
    suspended: Option<Suspended>,
    /// In which `warn_of_overdue` last looked.
    overdue_minute: u64,
}

impl Assembler {
    pub(crate) fn new(
        facts: Facts,
        filter: TableFilter,
        cursor: BinlogCursor,
        boundary: Boundary,
        spill: Spill,
    ) -> Self {
        Self {
            tables: Tables::new(&facts.session),
            at: Tracker::new(&facts, cursor.file.clone(), cursor.offset),
            facts,
            filter,
            holder: Holder::default(),
            floors: Floors::default(),
            meets_at_new_names: false,
            halt: None,
            postponed: None,
            cursor,
            catalog: boundary.catalog.clone(),
            boundary,
            is_located: false,
            open: None,
            held: Held::default(),
            spill,
            waiting: HashMap::new(),
            suspended: None,
            overdue_minute: 0,
        }
    }

    pub(crate) fn cursor(&self) -> &BinlogCursor {
        &self.cursor
    }

    pub(crate) fn catalog_between_transactions(&self) -> Option<&Arc<Catalog>> {
        self.place().map(|_| &self.catalog)
    }

    /// Replaces that catalog with one that knows more.
    pub(crate) fn redefine(&mut self, catalog: Arc<Catalog>) {
        (self.catalog, self.boundary.catalog) = (catalog.clone(), catalog);
        self.tables.forget_definitions();
    }

    /// Where the last event ended, unless that is inside a transaction, or the server has not yet said where it starts.
    pub(crate) fn place(&self) -> Option<Place> {
        (self.is_located && self.open.is_none()).then(|| Place::new(&self.at.file.name, self.at.offset))
    }

    /// The file and offset of that place.
    pub(crate) fn spot(&self) -> (Arc<str>, u64) {
        (self.at.file.name.clone(), self.at.offset)
    }

    /// Inside a transaction, how many of its steps are behind, and the same in ordinals.
    pub(crate) fn reach(&self) -> Option<(u64, Partial)> {
        let open = self.open.as_ref()?;
        Some((open.steps, Partial { transaction: open.id.clone(), ordinal: open.next_ordinal }))
    }

    /// See `Follower::tick`.
    pub(crate) fn tick(&mut self) -> (Transaction, Boundary) {
        let second = self.boundary.clock.commit_ts.millis() / 1000;
        if self.holder.is_whole() {
            return (self.boundary.clock.tick(None, second), self.boundary.clone());
        }
        // It takes no index within the second, so that all workers give the log's transactions the same `start_ts`.
        let stamp = self.boundary.clock.between_transactions();
        self.boundary.clock.commit_ts = stamp.commit_ts;
        (stamp, self.boundary.clone())
    }

    /// See `Follower::adopt`.
    pub(crate) fn adopt(&mut self, found: Found) -> Boundary {
        self.tables.learn(found, &mut self.catalog);
        self.boundary.catalog = self.catalog.clone();
        self.boundary.clone()
    }

    pub(crate) fn accept(&mut self, header: &Header, event: &Event, server_now: u64, out: &mut Events) -> Result<Need> {
        self.at.see(header, event, self.open.is_some());
        if let Some(open) = &mut self.open {
            open.steps += u64::from(is_step(event));
        }
        if matches!(event, Event::TableMap(_) | Event::Xid) {
            self.begin(header.timestamp, out);
        }
        match event {
            Event::Heartbeat { file, offset } if self.open.is_none() => {
                return Ok(Need::LogEnd { file: file.clone(), offset: *offset });
            }
            Event::Rotate { .. } | Event::FormatDescription => {
                self.is_located = true;
                self.follow_file(out);
            }
            Event::Gtid(_) | Event::MariadbGtid(_) if self.open.is_some() => return Err(unfinished_transaction()),
            Event::Gtid(gtid) => {
                self.open = Some(Open::mysql(self.transaction_id(), &self.at, header, gtid, server_now));
                self.look_at_floors();
            }
            Event::MariadbGtid(gtid) => {
                self.open = Some(Open::mariadb(self.transaction_id(), &self.at, header, gtid, server_now, &self.spill));
                self.look_at_floors();
            }
            Event::Query(query) => {
                if let need @ Need::Prepare(_) = self.query(query, header.timestamp, out)? {
                    return Ok(need);
                }
            }
            Event::TableMap(map) => self.tables.map(map, &self.filter, &self.holder)?,
            Event::Rows(rows) => {
                if let Some(missing) = self.rows(rows)? {
                    return Ok(Need::Lookup(missing, rows.clone()));
                }
            }
            Event::Xid | Event::XaPrepare { one_phase: true } => self.end(out)?,
            Event::XaPrepare { one_phase: false } => self.prepare(header.timestamp, out)?,
            Event::Unsupported { what } => {
                return Err(Fault::new(
                    Reason::ErrUnsupportedEvent,
                    format!("the binlog holds {what}, which cannot be read"),
                )
                .with_remedy(
                    "Stop the writer that causes it. To accept a gap and go on from now: \
                     kubectl changefeed rewind NAME --to-latest.",
                ));
            }
            Event::Heartbeat { .. } | Event::Compressed(_) | Event::Ignorable => {}
        }
        if let Some(open) = &self.open {
            let session = &self.facts.session;
            let may_undo = open.has_statements || session.mariadb || session.server_version < 80_000;
            let weight = event.weight(header);
            self.tables.weigh(weight);
            // Only a step is a place from which to go on.
            if self.held.count(weight, may_undo, out) && is_step(event) {
                return Ok(Need::LookAhead(self.held.look_ahead(open.steps)));
            }
        }
        Ok(Need::Nothing)
    }

    /// Answers `Need::LookAhead`. Returns where the transaction begins, and how many of its steps to pass over.
    pub(crate) fn foresee(&mut self, seen: LookAhead) -> Result<(Site, u64)> {
        self.held.foresee(seen.into_undone())?;
        self.open.as_ref().map(|open| (open.site(), open.steps)).ok_or_else(outside_transaction)
    }

    /// Answers `Need::Lookup`, and returns what those rows still wait for.
    pub(crate) fn learn(&mut self, found: Found, rows: &RowsEvent) -> Result<Option<Missing>> {
        self.tables.learn(found, &mut self.catalog);
        self.rows(rows)
    }

    /// The time waits until the floors are passed, since it can end a feed, and they tell whether a copy is left.
    pub(crate) fn caught_up(&mut self, time_millis: u64, out: &mut Events) {
        if !self.floors.is_empty() {
            return;
        }
        self.boundary.time_millis = self.boundary.time_millis.max(time_millis);
        out.events.push(Output::Progress(self.boundary.clone()));
    }

    /// Says where in the log an error about its content arose.
    pub(crate) fn locate(&self, mut fault: Fault) -> Fault {
        if let Some(open) = self.open.as_ref().filter(|_| fault.reason != Reason::ErrSourceUnavailable) {
            fault.message = format!("{} (in transaction {})", fault.message, open.id);
        }
        fault
    }

    /// Read by file, the cursor enters each new one at once, so that the old one may be purged. Read by
    /// GTID it must not: the server starts at the top of a file and passes over what we have read.
    fn follow_file(&mut self, out: &mut Events) {
        if !self.cursor.is_by_gtid() && self.open.is_none() && self.cursor.file != self.at.file {
            self.move_cursor();
            out.events.push(Output::Progress(self.boundary.clone()));
        }
    }

    fn move_cursor(&mut self) {
        self.cursor.file = self.at.file.clone();
        self.cursor.offset = self.at.offset;
        self.boundary.cursor = Arc::new(self.cursor.clone());
    }

    /// Of the transaction that the last event opens.
    fn transaction_id(&self) -> TransactionId {
        let (series, number) = match &self.at.provenance.gtid {
            Some(gtid) => (gtid.series.clone(), gtid.number),
            None => (self.at.file.name.clone(), self.at.event_start),
        };
        TransactionId { series, number, server: self.facts.server_uuid.clone() }
    }

    /// Stamps the open transaction at its first statement or table, whose header dates its first write.
    fn begin(&mut self, second: u32, out: &mut Events) {
        if let Some(open) = self.open.as_mut().filter(|open| open.clock.is_none()) {
            let second = *open.first_write_second.get_or_insert(second);
            if self.suspended.is_none() {
                let stamp = open.clock.insert(self.boundary.clock).tick(open.commit_millis, second.into());
                out.events
                    .push(Output::Begin(open.id.clone(), Transaction { begin: self.at.provenance.begin, ..stamp }));
            }
        }
    }

    /// Returns what the rows wait for, if they cannot be decoded yet.
    fn rows(&mut self, event: &RowsEvent) -> Result<Option<Missing>> {
        let open = self.open.as_mut().filter(|open| open.explicit).ok_or_else(outside_transaction)?;
        if let Some(branch) = &mut open.branch
            && let Some(name) = self.tables.name(event.table_id)
        {
            branch.note_table(name);
        }
        // An XA transaction is judged by the floors where it commits.
        let is_covered = |name: &TableName| open.branch.is_none() && self.floors.delivered_of(name) == u64::MAX;
        let is_due = self.floors.is_empty() || !self.tables.name(event.table_id).is_some_and(is_covered);
        if self.tables.put_off(event, is_due) {
            return Ok(None);
        }
        open.next_ordinal += self.tables.count_put_off();
        let mut keep = |index: usize, batch: RowBatch| {
            let (first_ordinal, weight) = (open.next_ordinal + index as u64, batch.weight());
            match &mut open.branch {
                Some(branch) => branch.rows.push(first_ordinal, batch)?,
                None => self.held.push(open.steps, uncovered(&self.floors, first_ordinal, batch), weight),
            }
            Ok::<_, Fault>(())
        };
        let count = match self.tables.rows(event, is_due, &self.catalog, || self.at.origin())? {
            Rows::Waiting(missing) => return Ok(Some(missing)),
            Rows::LeftOut(count) => count,
            Rows::Captured(batch) => {
                let count = batch.len();
                keep(0, batch)?;
                count
            }
            Rows::Sifted(sifted) => {
                sifted.runs.into_iter().try_for_each(|(index, batch)| keep(index, batch))?;
                sifted.logged_rows
            }
        };
        open.next_ordinal += count as u64;
        Ok(None)
    }

    fn commit(&mut self, out: &mut Events) -> Result<()> {
        let open = self.open.take().ok_or_else(outside_transaction)?;
        self.boundary.clock = open.clock.ok_or_else(outside_transaction)?;
        match (&mut self.cursor.gtids, open.gtid) {
            (Some(gtids), Some(gtid)) => gtids.insert(gtid),
            (gtids, _) => *gtids = None,
        }
        if let (Some(domains), Some(gtid)) = (&mut self.cursor.domains, open.mariadb_gtid) {
            Arc::make_mut(&mut domains.position).advance(gtid);
        }
        if let Some(xid) = open.decides {
            self.cursor.prepared.remove(xid);
        }
        self.move_cursor();
        self.boundary.time_millis = self.boundary.time_millis.max(open.logged_millis);
        self.boundary.catalog = self.catalog.clone();
        if let Some(floors) = self.floors.leave() {
            self.boundary.floors = floors;
        }
        self.tables.end_transaction();
        self.held.finish(out);
        out.events.push(Output::Commit(self.boundary.clone()));
        Ok(())
    }
}

fn outside_transaction() -> Fault {
    Fault::new(Reason::ErrBinlogCorrupt, "the binlog has a change outside any transaction")
}

fn unfinished_transaction() -> Fault {
    Fault::new(Reason::ErrBinlogCorrupt, "a transaction begins before the last one has ended")
}
