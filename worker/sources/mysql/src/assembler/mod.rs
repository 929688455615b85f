//! Turns binlog events into transactions of the event model. It does no I/O.
//!
//! Every event either has a known effect, is known to concern no captured table, or is an error.

mod held;
mod open;
mod query;
mod schema;
mod tables;

use std::collections::HashSet;
use std::sync::Arc;

use changefeed_crds::filter::TableFilter;
use changefeed_model::{Boundary, Catalog, Event as Output, Events, Fault, Origin, Reason, Result, TransactionId};
use changefeed_mysql_binlog::{Event, Gtid, GtidEvent, GtidSource, Header, MariadbGtidEvent, QueryEvent, RowsEvent};
use changefeed_mysql_ddl::Statement;

use self::held::Held;
use self::open::Open;
pub(crate) use self::query::Query;
use self::tables::{Rows, Tables};
use crate::cursor::{BinlogCursor, BinlogFile};
use crate::lookup::{Found, Missing};
use crate::place::Place;
use crate::settings::Facts;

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
}

pub(crate) struct Assembler {
    facts: Facts,
    filter: TableFilter,
    /// The end of the last whole transaction.
    cursor: BinlogCursor,
    boundary: Boundary,
    /// As of the last event, so ahead of the boundary's inside `CREATE TABLE ... SELECT`.
    catalog: Arc<Catalog>,
    tables: Tables,
    /// Where the last event ended.
    file: Arc<BinlogFile>,
    offset: u64,
    /// Where it began. For the events in a compressed transaction, these two are those of the whole.
    event_start: u64,
    /// Set from a GTID event to the end of its transaction.
    open: Option<Open>,
    held: Held,
    /// The text of the last GTID's source, which seldom changes.
    series: Option<(GtidSource, Arc<str>)>,
    /// XA transactions that were prepared in sight, and changed no captured table.
    prepared: HashSet<String>,
}

impl Assembler {
    pub(crate) fn new(facts: Facts, filter: TableFilter, cursor: BinlogCursor, boundary: Boundary) -> Self {
        Self {
            tables: Tables::new(facts.session.lower_case_names),
            facts,
            filter,
            file: cursor.file.clone(),
            offset: cursor.offset,
            event_start: cursor.offset,
            cursor,
            catalog: boundary.catalog.clone(),
            boundary,
            open: None,
            held: Held::default(),
            series: None,
            prepared: HashSet::new(),
        }
    }

    pub(crate) fn cursor(&self) -> &BinlogCursor {
        &self.cursor
    }

    /// Where the last event ended, unless that is inside a transaction.
    pub(crate) fn place(&self) -> Option<Place> {
        self.open.is_none().then(|| Place::new(&self.file.name, self.offset))
    }

    pub(crate) fn accept(&mut self, header: &Header, event: &Event, server_now: u64, out: &mut Events) -> Result<Need> {
        match event {
            Event::Heartbeat { file, offset } if self.open.is_none() => {
                return Ok(Need::LogEnd { file: file.clone(), offset: *offset });
            }
            Event::Heartbeat { .. } => return Ok(Need::Nothing),
            Event::Rotate { file, offset } => self.rotate(file, *offset, out),
            Event::FormatDescription => self.identify_file(header.timestamp, out),
            _ => self.advance(header),
        }
        if matches!(event, Event::Query(_) | Event::TableMap(_) | Event::Xid) {
            self.begin(header, out);
        }
        match event {
            Event::Gtid(_) | Event::MariadbGtid(_) if self.open.is_some() => {
                return Err(Fault::new(Reason::ErrBinlogCorrupt, "a transaction begins before the last one has ended"));
            }
            Event::Gtid(gtid) => self.open_mysql(header, gtid, server_now),
            Event::MariadbGtid(gtid) => self.open_mariadb(header, gtid, server_now),
            Event::Query(query) => self.query(query, out)?,
            Event::TableMap(map) => self.tables.map(map, &self.filter)?,
            Event::Rows(rows) => {
                if let Some(missing) = self.rows(header, rows)? {
                    return Ok(Need::Lookup(missing, rows.clone()));
                }
            }
            Event::Xid => self.commit(out)?,
            Event::XaPrepare { one_phase } => {
                self.prepared.extend(self.open.as_mut().and_then(|open| open.xid.take()).filter(|_| !one_phase));
                self.commit(out)?;
            }
            Event::Unsupported { what } => {
                return Err(Fault::new(
                    Reason::ErrUnsupportedEvent,
                    format!("the binlog holds {what}, which cannot be read"),
                )
                .with_remedy(
                    "Stop the writer that causes it. To accept a gap and go on from now, delete the feed with \
                     deletion-policy: delete and create it again.",
                ));
            }
            Event::Heartbeat { .. }
            | Event::Rotate { .. }
            | Event::FormatDescription
            | Event::Compressed(_)
            | Event::Ignorable => {}
        }
        if self.open.is_some() {
            self.held.count(event.weight(header), out);
        }
        Ok(Need::Nothing)
    }

    /// Answers `Need::Lookup`, and returns what those rows still wait for.
    pub(crate) fn learn(&mut self, found: Found, header: &Header, rows: &RowsEvent) -> Result<Option<Missing>> {
        self.tables.learn(found, &mut self.catalog);
        self.rows(header, rows)
    }

    pub(crate) fn caught_up(&mut self, time_millis: u64, out: &mut Events) {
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

    /// An event's header has only the low 32 bits of its end, and inside a transaction MariaDB 11.4 has none.
    fn advance(&mut self, header: &Header) {
        let step = match header.end_offset {
            0 if self.open.is_some() && self.facts.session.mariadb => header.size,
            0 => 0,
            end => end.wrapping_sub(self.offset as u32),
        };
        if step != 0 {
            self.offset += u64::from(step);
            self.event_start = self.offset.saturating_sub(header.size.into());
        }
    }

    fn rotate(&mut self, name: &str, offset: u64, out: &mut Events) {
        if *self.file.name != *name || self.file.server_uuid != self.facts.server_uuid {
            self.file =
                Arc::new(BinlogFile { server_uuid: self.facts.server_uuid.clone(), name: name.into(), created: None });
        }
        self.offset = offset;
        self.follow_file(out);
    }

    fn identify_file(&mut self, created: u32, out: &mut Events) {
        self.file = Arc::new(BinlogFile { created: Some(created), ..BinlogFile::clone(&self.file) });
        self.follow_file(out);
    }

    /// Read by file, the cursor enters each new one at once, so that the old one may be purged. Read by
    /// GTID it must not: the server starts at the top of a file and passes over what we have read.
    fn follow_file(&mut self, out: &mut Events) {
        if !self.cursor.is_by_gtid() && self.open.is_none() && self.cursor.file != self.file {
            self.move_cursor();
            out.events.push(Output::Progress(self.boundary.clone()));
        }
    }

    fn move_cursor(&mut self) {
        self.cursor.file = self.file.clone();
        self.cursor.offset = self.offset;
        self.boundary.cursor = Arc::new(self.cursor.clone());
    }

    fn open_mysql(&mut self, header: &Header, event: &GtidEvent, server_now: u64) {
        let (series, number) = match event.gtid {
            Some(Gtid { source, number }) => {
                let known = self.series.take().filter(|(known, _)| *known == source);
                let (_, series) = self.series.insert(known.unwrap_or_else(|| (source, source.to_string().into())));
                (series.clone(), number)
            }
            None => (self.file.name.clone(), self.event_start),
        };
        let id = TransactionId { series, number, server: self.facts.server_uuid.clone() };
        self.open = Some(Open::mysql(id, header, event, server_now));
    }

    fn open_mariadb(&mut self, header: &Header, event: &MariadbGtidEvent, server_now: u64) {
        let series = format!("{}-{}", event.gtid.domain, event.gtid.server_id).into();
        let id = TransactionId { series, number: event.gtid.sequence, server: self.facts.server_uuid.clone() };
        self.open = Some(Open::mariadb(id, header, event, server_now));
    }

    /// Stamps the open transaction at its first statement or table, whose header dates its first write.
    fn begin(&mut self, header: &Header, out: &mut Events) {
        if let Some(open) = self.open.as_mut().filter(|open| open.clock.is_none()) {
            let transaction = open.clock.insert(self.boundary.clock).tick(open.commit_millis, header.timestamp.into());
            out.events.push(Output::Begin(open.id.clone(), transaction));
        }
    }

    fn query(&mut self, event: &QueryEvent, out: &mut Events) -> Result<()> {
        let open = self.open.as_mut().ok_or_else(outside_transaction)?;
        if event.sql == b"BEGIN"[..] {
            open.explicit = true;
            return Ok(());
        }
        let query = Query::new(event, &self.facts);
        match query.statement {
            Statement::Begin => open.explicit = true,
            Statement::Commit => open.explicit = false,
            Statement::Rollback => {
                self.held.roll_back(None)?;
                open.explicit = false;
            }
            Statement::Savepoint => self.held.savepoint(query.savepoint()),
            Statement::RollbackToSavepoint => self.held.roll_back(Some(&query.savepoint()))?,
            Statement::Xa => match query.xa() {
                ("START" | "END", xid) => (open.explicit, open.xid) = (true, Some(xid.to_owned())),
                (verb, xid) => {
                    if !self.prepared.remove(xid) && verb == "COMMIT" {
                        out.warnings.push(
                            "An XA transaction that was prepared before this worker started has committed. If that \
                             was before the feed's first start, its rows are not delivered."
                                .to_owned(),
                        );
                    }
                }
            },
            Statement::Dml => out.warnings.push(schema::pass_statement(&query, &self.catalog, &self.filter)?),
            Statement::Irrelevant => {}
            Statement::Schema if open.without_effect => {}
            Statement::Schema => {
                self.tables.forget_definitions();
                for ddl in schema::follow(&query, Arc::make_mut(&mut self.catalog), &self.filter)? {
                    if schema::is_captured(&ddl, &self.filter) {
                        let weight = ddl.sql.len();
                        self.held.push(Output::Ddl { ordinal: open.next_ordinal, ddl: Box::new(ddl) }, weight);
                    }
                    open.next_ordinal += 1;
                }
            }
        }
        if open.explicit { Ok(()) } else { self.commit(out) }
    }

    /// Returns what the rows wait for, if they cannot be decoded yet.
    fn rows(&mut self, header: &Header, event: &RowsEvent) -> Result<Option<Missing>> {
        let open = self.open.as_mut().filter(|open| open.explicit).ok_or_else(outside_transaction)?;
        let offset = self.event_start;
        let origin = || Origin::Binlog { server_id: header.server_id, file: self.file.name.clone(), offset };
        match self.tables.rows(event, &self.catalog, origin)? {
            Rows::Waiting(missing) => return Ok(Some(missing)),
            Rows::Uncaptured(count) => open.next_ordinal += count as u64,
            Rows::Captured(batch) if open.xid.is_some() => {
                let message = format!("an XA transaction changes {}, and XA cannot be read yet", batch.table().name);
                return Err(Fault::new(Reason::ErrUnsupportedEvent, message));
            }
            Rows::Captured(batch) => {
                let (first_ordinal, weight) = (open.next_ordinal, batch.weight());
                open.next_ordinal += batch.len() as u64;
                self.held.push(Output::Rows { first_ordinal, batch }, weight);
            }
        }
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
        self.move_cursor();
        self.boundary.time_millis = self.boundary.time_millis.max(open.logged_millis);
        self.boundary.catalog = self.catalog.clone();
        self.tables.end_transaction();
        self.held.commit(Output::Commit(self.boundary.clone()), out);
        Ok(())
    }
}

fn outside_transaction() -> Fault {
    Fault::new(Reason::ErrBinlogCorrupt, "the binlog has a change outside any transaction")
}
