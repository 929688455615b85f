//! Makes events of the changes that leave, and keeps the boundary that follows them.

use std::sync::Arc;

use bytes::Bytes;
use changefeed_model::meters::METERS;
use changefeed_model::{
    Boundary, Ddl, DdlKind, Event, Events, Fault, Position, Reason, Result, Transaction, TransactionId, Tso,
    UnfitChange,
};

use super::entry::{self, Entry, Subject};
use super::intake::STATEMENT_WIDTH;
use super::shelf::Shelf;
use super::{Merge, Options};
use crate::cursor::{KafkaCursor, Place, Recent, Sighting};
use crate::events::{Definitions, Typed, join_renames};

/// While only the time moves, a boundary tells of it this often.
const PROGRESS_MILLIS: u64 = 200;

pub(super) struct Change<'a> {
    pub entry: Entry,
    pub record: Vec<u8>,
    pub values_at: usize,
    /// Its transaction's, but for the `number`.
    pub id: &'a TransactionId,
    pub number: u64,
    pub ordinal: u64,
    /// A statement's parts with lower ordinals are delivered, though the catalog has yet to follow it.
    pub delivered_below: u64,
}

pub(super) struct Outlet {
    /// As of the last change. Only a boundary makes it known.
    pub cursor: KafkaCursor,
    definitions: Definitions,
    /// The last one that was given out, and its cursor.
    told: (Boundary, Arc<KafkaCursor>),
    complete_up_to: Tso,
    time_millis: u64,
    /// A position inside the next transaction would be wrong with the last boundary.
    must_be_told: bool,
    /// The last change of the open transaction.
    open: Option<Entry>,
    /// What its statements change, which leaves together. A part that an earlier run has delivered has no ordinal.
    parts: Vec<(Option<u64>, Ddl)>,
    warnings: Vec<String>,
    options: Options,
}

impl Outlet {
    pub(super) fn new(options: &Options, mut cursor: KafkaCursor, start: &Position) -> Self {
        let mut boundary = start.boundary.clone();
        // Partitions that the writer has not used yet will lack the statements that it sends until it does.
        let is_in_use = options.passes_ddl || cursor.partitions.iter().any(|it| it.offset > 0 || it.delivered > Tso(0));
        if !is_in_use || !follows_ddl(options, &cursor) {
            (boundary.catalog, cursor.followed) = Default::default();
        }
        let shared = Arc::new(cursor.clone());
        boundary.cursor = shared.clone();
        Self {
            cursor,
            definitions: Definitions::new(options, boundary.catalog.clone()),
            complete_up_to: boundary.clock.commit_ts,
            time_millis: boundary.time_millis,
            told: (boundary, shared),
            must_be_told: true,
            open: None,
            parts: Vec::new(),
            warnings: Vec::new(),
            options: options.clone(),
        }
    }

    pub(super) fn last_boundary(&self) -> &Boundary {
        &self.told.0
    }

    pub(super) fn add_partition(&mut self, partition: i32, offset: i64) {
        self.cursor.pass_to(partition, offset);
        self.must_be_told = true;
        if !follows_ddl(&self.options, &self.cursor) {
            self.cursor.followed = Recent::default();
            self.definitions = Definitions::new(&self.options, Arc::default());
        }
    }

    pub(super) fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub(super) fn complete_up_to(&mut self, commit_ts: Tso) {
        self.complete_up_to = self.complete_up_to.max(commit_ts);
        self.delivered_until(commit_ts.millis());
    }

    pub(super) fn delivered_until(&mut self, millis: u64) {
        self.time_millis = self.time_millis.max(millis);
    }

    /// Whether a transaction is open that this change is no part of.
    pub(super) fn ends_before(&self, next: &Entry) -> bool {
        let is_ddl = |entry: &Entry| matches!(entry.subject, Subject::Ddl { .. });
        self.open.as_ref().is_some_and(|last| {
            (is_ddl(last), last.commit_ts, last.start_ts) != (is_ddl(next), next.commit_ts, next.start_ts)
                || (self.options.merge != Merge::Watermarks && (is_ddl(last) || last.partition != next.partition))
        })
    }

    pub(super) fn give(&mut self, change: Change<'_>, shelf: &Shelf, out: &mut Events) -> Result<()> {
        METERS.sorter.released.add(1);
        let (table, op) = match change.entry.subject {
            Subject::Row { table, op } => (table, op),
            Subject::Ddl { digest } => {
                return self.give_statement(&change, digest, shelf.statement(change.entry.commit_ts, digest)?, out);
            }
        };
        self.begin(&change, out);
        let Change { entry, record, values_at, ordinal, .. } = change;
        let values = Bytes::from(record).slice(values_at..);
        let batch = entry::batch(&shelf.table(table)?.definition, op, entry.origin(&self.cursor.topic), &values)?;
        // After a hand-over, the catalog may be ahead of a partition.
        let is_earlier = self.options.merge == Merge::Watermarks && entry.commit_ts < self.cursor.followed.latest();
        let by_catalog = self.options.types_rows && !is_earlier;
        let Typed { batch, fault } = self.definitions.row(batch, entry.is_declared, by_catalog, &mut self.warnings);
        METERS.read.rows.add(1);
        out.weight += batch.weight() + size_of::<Event>();
        out.events.push(match fault {
            None => Event::Rows { first_ordinal: ordinal, batch },
            Some(fault) => UnfitChange::Row { ordinal, batch }.because(fault),
        });
        Ok(())
    }

    fn give_statement(&mut self, change: &Change<'_>, digest: u64, read: &Ddl, out: &mut Events) -> Result<()> {
        let Entry { commit_ts, partition, has_tso, .. } = change.entry;
        let (seen, is_merged) = (Sighting { commit_ts, digest }, self.is_merged());
        // Debezium's own truncate has no TSO, and lies in any one partition.
        let is_everywhere = self.options.is_ddl_everywhere && has_tso;
        // Without a merge, a position inside one copy of a statement would say nothing about the others.
        let is_of_lowest = self.cursor.partitions.first().is_some_and(|lowest| lowest.partition == partition);
        if !is_merged && is_everywhere && !is_of_lowest {
            return Ok(());
        }
        let is_ours = self.options.passes_ddl || !(is_merged || is_everywhere);
        // A time of whole seconds does not tell a repeat from a statement that was run again.
        let is_dated = has_tso || !commit_ts.millis().is_multiple_of(1000);
        // Rows that come again must be emptied again.
        let is_once = is_merged || (is_dated && read.kind != DdlKind::TruncateTable);
        let has = |recent: &Recent| (is_once && recent.has(seen)) || (is_merged && commit_ts < recent.latest());
        let follows = follows_ddl(&self.options, &self.cursor) && !has(&self.cursor.followed);
        let passes = is_ours && !has(&self.cursor.passed);
        if !follows && !passes {
            return Ok(());
        }
        // The boundary before the transaction must not have the statement yet.
        if passes {
            self.begin(change, out);
            self.cursor.passed.note(seen, is_merged);
        }
        if follows {
            self.cursor.followed.note(seen, is_merged);
            self.must_be_told = true;
        }
        let parts = self.definitions.statement(read, change.entry.origin(&self.cursor.topic), follows);
        if parts.len() as u64 >= STATEMENT_WIDTH {
            let message = format!("a statement on {} names {} tables", read.subject(), parts.len());
            return Err(Fault::new(Reason::ErrUnsupportedDdl, message).with_remedy("Rewind the feed to after it."));
        }
        if passes {
            let ordinals = (change.ordinal..).map(|ordinal| (ordinal >= change.delivered_below).then_some(ordinal));
            self.parts.extend(ordinals.zip(parts));
        }
        Ok(())
    }

    fn is_merged(&self) -> bool {
        self.options.merge == Merge::Watermarks
    }

    fn begin(&mut self, Change { entry, id, number, .. }: &Change<'_>, out: &mut Events) {
        if self.open.replace(*entry).is_none() {
            if self.must_be_told {
                let boundary = self.boundary(out);
                out.events.push(Event::Progress(boundary));
            }
            let transaction = Transaction { start_ts: entry.start_ts, commit_ts: entry.commit_ts, begin: None };
            out.events.push(Event::Begin(TransactionId { number: *number, ..TransactionId::clone(id) }, transaction));
        }
    }

    /// Ends the open transaction, if there is one.
    pub(super) fn commit(&mut self, out: &mut Events) {
        if self.open.take().is_none() {
            return;
        }
        if self.options.applies_ddl {
            join_renames(self.parts.iter_mut().map(|(_, ddl)| ddl).collect());
        }
        let is_unordered = is_unordered(&self.options, &self.cursor);
        for (ordinal, ddl) in self.parts.drain(..) {
            let Some(ordinal) = ordinal.filter(|_| self.definitions.captures(&ddl)) else { continue };
            out.weight += ddl.sql.len() + size_of::<Ddl>();
            out.events.push(match misplaced(&ddl).filter(|_| is_unordered && self.options.applies_ddl) {
                None => Event::Ddl { ordinal, ddl: Box::new(ddl) },
                Some(fault) => UnfitChange::Ddl(Box::new(ddl)).because(fault),
            });
        }
        let boundary = self.boundary(out);
        out.events.push(Event::Commit(boundary));
    }

    /// Tells of what has moved without a transaction. None may be open.
    pub(super) fn progress(&mut self, out: &mut Events) {
        let (last, cursor) = &self.told;
        let has_moved = **cursor != self.cursor || last.clock.commit_ts != self.complete_up_to;
        if self.must_be_told || has_moved || self.time_millis >= last.time_millis + PROGRESS_MILLIS {
            let boundary = self.boundary(out);
            out.events.push(Event::Progress(boundary));
        }
        out.warnings.append(&mut self.warnings);
    }

    fn boundary(&mut self, out: &mut Events) -> Boundary {
        let (boundary, cursor) = &mut self.told;
        if **cursor != self.cursor {
            *cursor = Arc::new(self.cursor.clone());
            boundary.cursor = cursor.clone();
            out.weight += size_of::<KafkaCursor>() + cursor.partitions.len() * size_of::<Place>();
        }
        (boundary.clock.commit_ts, boundary.time_millis) = (self.complete_up_to, self.time_millis);
        boundary.catalog = self.definitions.catalog().clone();
        self.must_be_told = false;
        out.warnings.append(&mut self.warnings);
        out.weight += 2 * size_of::<Event>();
        boundary.clone()
    }
}

fn is_unordered(options: &Options, cursor: &KafkaCursor) -> bool {
    options.merge == Merge::Arrival && cursor.partitions.len() > 1
}

/// Whether a definition from DDL is sure to be the one in force for each row that it would be given to.
fn follows_ddl(options: &Options, cursor: &KafkaCursor) -> bool {
    // Without watermarks, nothing tells a partition that changes hands how far ahead of it the catalog is.
    let is_comparable = options.merge == Merge::Watermarks || options.passes_ddl;
    // A row may pass the statement that changes its table. Where DDL is applied, such a statement stops the feed.
    options.sees_all_ddl && is_comparable && (options.applies_ddl || !is_unordered(options, cursor))
}

/// The error for DDL that harms rows if it comes at the wrong place among them.
fn misplaced(ddl: &Ddl) -> Option<Fault> {
    use DdlKind::*;
    let is_harmless = matches!(ddl.kind, CreateDatabase | AlterDatabase | CreateTable | CreateView | DropView);
    (!is_harmless).then(|| {
        let message = format!("nothing tells which rows of the other partitions precede the DDL for {}", ddl.subject());
        Fault::new(Reason::ErrUnsupportedDdl, message).with_remedy(
            "Have the topic's writer send watermarks, or set source.synchronize-partitions. Later rows may have been \
             delivered already, so rewind to before the statement.",
        )
    })
}
