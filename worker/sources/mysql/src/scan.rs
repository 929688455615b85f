//! A look through the binlog on a connection of its own, which decodes no rows and ends where the log does.
//!
//! Its callers draw conclusions from what they have not seen, so it must not end early. The server's word is not
//! enough for that: it also reports the end after `KILL QUERY`, and before what it has logged and not yet synced.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use changefeed_model::{Result, unix_millis};
use changefeed_mysql_binlog::{Event, Group, Gtid, Header, MariadbGtid};
use changefeed_mysql_client::Connection;
use tokio::time::{Instant, sleep};

use crate::assembler::{Tracker, believed};
use crate::control::Control;
use crate::cursor::{BinlogCursor, BinlogFile, Domains};
use crate::errors::broken;
use crate::place::Place;
use crate::replication::{Binlog, FIRST_EVENT_OFFSET, Next, Until, dump};
use crate::server::{PATIENCE, Server};

const REST_WHEN_SHORT: Duration = Duration::from_millis(100);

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

    fn into_cursor(self, mariadb: bool) -> BinlogCursor {
        // With domains, MariaDB is asked for every event, so that offsets can be counted.
        let domains = mariadb.then(|| Domains { position: Arc::default(), ask_by_gtid: false });
        BinlogCursor { domains, ..BinlogCursor::in_file(self.file, self.offset) }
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
    /// When this server committed it, which MySQL 8 and later log.
    pub(crate) logged_millis: Option<u64>,
    /// It only announces or withdraws an `ALTER TABLE`.
    pub(crate) without_effect: bool,
}

pub(crate) struct Scan {
    server: Server,
    mariadb: bool,
    clock_ahead_millis: i64,
    pub(crate) binlog: Binlog,
    pub(crate) at: Tracker,
    /// Asked by GTID, the server has yet to name the file that it sends.
    is_located: bool,
    /// Where the log ended just before the scan began.
    must_reach: Place,
    /// Where the server last stopped short of that, and since when.
    stopped_short: Option<(Place, Instant)>,
    /// Of the transaction that the last event belongs to, or follows.
    pub(crate) opening: Option<Opening>,
}

impl Scan {
    pub(crate) async fn after(control: &mut Control, cursor: &BinlogCursor) -> Result<Self> {
        let end = control.log_end().await?;
        Ok(Self {
            server: control.server.clone(),
            mariadb: control.facts.session.mariadb,
            clock_ahead_millis: control.clock_ahead_millis,
            binlog: dump(Connection::open(control.server.endpoint()).await?, cursor, Until::EndOfLog).await?,
            at: Tracker::new(&control.facts, cursor.file.clone(), cursor.offset),
            is_located: !cursor.is_by_gtid(),
            must_reach: end.place(),
            stopped_short: None,
            opening: None,
        })
    }

    pub(crate) async fn from(control: &mut Control, spot: Spot) -> Result<Self> {
        let cursor = spot.into_cursor(control.facts.session.mariadb);
        Self::after(control, &cursor).await
    }

    pub(crate) async fn from_top(control: &mut Control, file: &str) -> Result<Self> {
        let top = Spot::new(control, file, FIRST_EVENT_OFFSET);
        Self::from(control, top).await
    }

    /// `None` only after all that the log held when the scan began. If the server stops short of that, the rest is
    /// asked for by file. A rotation and a format description then come again, and so may transactions that the
    /// cursor counts as read.
    pub(crate) async fn next(&mut self) -> Result<Option<(Header, Event)>> {
        loop {
            match self.binlog.next()? {
                Next::Event(header, event) => {
                    self.note(&header, &event);
                    return Ok(Some((header, event)));
                }
                Next::NotYet => self.binlog.wait().await?,
                Next::End if self.is_located && self.spot().place() >= self.must_reach => return Ok(None),
                Next::End => self.ask_for_the_rest().await?,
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

    async fn ask_for_the_rest(&mut self) -> Result<()> {
        let spot = self.spot();
        let earlier = self.stopped_short.filter(|(place, _)| *place == spot.place());
        let (_, since) = *self.stopped_short.insert(earlier.unwrap_or((spot.place(), Instant::now())));
        if !self.is_located || since.elapsed() > PATIENCE {
            return Err(broken("the server stops sending its binlog before the end"));
        }
        tracing::info!(at = %spot, "the server stopped short of its binlog's end");
        sleep(REST_WHEN_SHORT).await;
        let cursor = spot.into_cursor(self.mariadb);
        self.binlog = dump(Connection::open(self.server.endpoint()).await?, &cursor, Until::EndOfLog).await?;
        Ok(())
    }

    fn note(&mut self, header: &Header, event: &Event) {
        self.at.see(header, event, self.opening.is_some());
        match event {
            Event::Rotate { .. } => self.is_located = true,
            // This is how MySQL tells that it has passed over transactions.
            Event::Heartbeat { file, offset } if **file == *self.at.file.name => {
                self.at.offset = self.at.offset.max(*offset);
            }
            _ => {}
        }
        let second = u64::from(header.timestamp) * 1000;
        let (gtid, mariadb_gtid, claimed, logged_millis, without_effect) = match event {
            Event::Gtid(event) => {
                let claimed = event.original_commit_micros.map_or(second, |micros| micros / 1000);
                (event.gtid, None, claimed, event.immediate_commit_micros.map(|micros| micros / 1000), false)
            }
            Event::MariadbGtid(event) => (None, Some(event.gtid), second, None, event.group == Group::UnfinishedAlter),
            _ => return,
        };
        let logged = logged_millis.unwrap_or_else(|| unix_millis().saturating_add_signed(self.clock_ahead_millis));
        let commit_millis = believed(claimed, logged);
        let spot = Spot { offset: self.at.event_start, ..self.spot() };
        self.opening = Some(Opening { spot, gtid, mariadb_gtid, commit_millis, logged_millis, without_effect });
    }
}
