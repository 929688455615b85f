//! A look through the binlog on a connection of its own, which decodes no rows and ends where the log does.

use std::fmt;
use std::sync::Arc;

use changefeed_model::{Result, unix_millis};
use changefeed_mysql_binlog::{Event, Group, Gtid, Header, MariadbGtid};

use crate::assembler::Tracker;
use crate::control::Control;
use crate::cursor::{BinlogCursor, BinlogFile, Domains};
use crate::place::Place;
use crate::replication::{Binlog, Connection, Next, Until};

/// As for the feed's clock, a commit time further ahead of the server's than this was forged.
const MAX_CLOCK_LEAD_MILLIS: u64 = 60_000;

/// A place in a file, written as `source.start-from` takes it.
#[derive(Clone)]
pub(crate) struct Spot {
    pub(crate) file: Arc<BinlogFile>,
    pub(crate) offset: u64,
}

impl Spot {
    pub(crate) fn new(control: &Control, file: &str, offset: u64) -> Self {
        let file = BinlogFile { server_uuid: control.facts.server_uuid.clone(), name: file.into(), created: None };
        Self { file: Arc::new(file), offset }
    }

    pub(crate) fn place(&self) -> Place {
        Place::new(&self.file.name, self.offset)
    }
}

impl fmt::Display for Spot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{file: {}, offset: {}}}", self.file.name, self.offset)
    }
}

/// The start of a transaction.
#[derive(Clone)]
pub(crate) struct Opening {
    pub(crate) spot: Spot,
    pub(crate) gtid: Option<Gtid>,
    pub(crate) mariadb_gtid: Option<MariadbGtid>,
    /// The time in its `commit_ts`, unless that was forged.
    pub(crate) commit_millis: Option<u64>,
    /// It only announces or withdraws an `ALTER TABLE`.
    pub(crate) without_effect: bool,
}

pub(crate) struct Scan {
    binlog: Binlog,
    clock_ahead_millis: i64,
    pub(crate) at: Tracker,
    /// Of the transaction that the last event belongs to, or follows.
    pub(crate) opening: Option<Opening>,
}

impl Scan {
    pub(crate) async fn after(control: &Control, cursor: &BinlogCursor) -> Result<Self> {
        Ok(Self {
            binlog: Connection::open(&control.server).await?.dump(cursor, Until::EndOfLog).await?,
            clock_ahead_millis: control.clock_ahead_millis,
            at: Tracker::new(&control.facts, cursor.file.clone(), cursor.offset),
            opening: None,
        })
    }

    pub(crate) async fn from(control: &Control, spot: &Spot) -> Result<Self> {
        // With domains, MariaDB is asked for every event, so that offsets can be counted.
        let domains = control.facts.session.mariadb.then(|| Domains { position: Arc::default(), ask_by_gtid: false });
        Self::after(control, &BinlogCursor { domains, ..BinlogCursor::in_file(spot.file.clone(), spot.offset) }).await
    }

    pub(crate) async fn next(&mut self) -> Result<Option<(Header, Event)>> {
        loop {
            match self.binlog.next()? {
                Next::Event(header, event) => {
                    self.note(&header, &event);
                    return Ok(Some((header, event)));
                }
                Next::NotYet => self.binlog.wait().await?,
                Next::End => return Ok(None),
            }
        }
    }

    pub(crate) async fn next_opening(&mut self) -> Result<Option<Opening>> {
        while let Some((_, event)) = self.next().await? {
            if matches!(event, Event::Gtid(_) | Event::MariadbGtid(_)) {
                return Ok(self.opening.clone());
            }
        }
        Ok(None)
    }

    /// Where the last event ended.
    pub(crate) fn spot(&self) -> Spot {
        Spot { file: self.at.file.clone(), offset: self.at.offset }
    }

    fn note(&mut self, header: &Header, event: &Event) {
        self.at.see(header, event, self.opening.is_some());
        let second = u64::from(header.timestamp) * 1000;
        let (gtid, mariadb_gtid, claimed, logged, without_effect) = match event {
            Event::Gtid(event) => {
                let claimed = event.original_commit_micros.map_or(second, |micros| micros / 1000);
                (event.gtid, None, claimed, event.immediate_commit_micros.map(|micros| micros / 1000), false)
            }
            Event::MariadbGtid(event) => (None, Some(event.gtid), second, None, event.group == Group::UnfinishedAlter),
            _ => return,
        };
        let logged = logged.unwrap_or_else(|| unix_millis().saturating_add_signed(self.clock_ahead_millis));
        let commit_millis = Some(claimed).filter(|&millis| millis <= logged.saturating_add(MAX_CLOCK_LEAD_MILLIS));
        let spot = Spot { offset: self.at.event_start, ..self.spot() };
        self.opening = Some(Opening { spot, gtid, mariadb_gtid, commit_millis, without_effect });
    }
}
