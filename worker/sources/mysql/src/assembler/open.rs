//! What is known of the transaction being read.

use std::sync::Arc;

use changefeed_model::{Clock, TransactionId};
use changefeed_mysql_binlog::{Group, Gtid, GtidEvent, Header, MariadbGtid, MariadbGtidEvent};

use super::Tracker;
use super::xa::Branch;
use crate::cursor::BinlogFile;
use crate::place::Place;
use crate::reread::Site;
use crate::share::Opening;
use crate::spill::{Spill, Spool};
use crate::xa::Xid;

/// A commit time further ahead of the server's clock than this was forged, and is ignored.
const MAX_CLOCK_LEAD_MILLIS: u64 = 60_000;

pub(super) struct Open {
    pub(super) id: TransactionId,
    /// Where its GTID event begins.
    start: (Arc<BinlogFile>, u64),
    pub(super) gtid: Option<Gtid>,
    pub(super) mariadb_gtid: Option<MariadbGtid>,
    /// When it was first committed, unless that cannot be believed.
    pub(super) commit_millis: Option<u64>,
    /// A time at which this server had committed nothing that follows it in the log. Zero if none is known.
    pub(super) logged_millis: u64,
    /// The clock after it, from its first statement on.
    pub(super) clock: Option<Clock>,
    /// It began with BEGIN or XA START, so its first statement does not end it.
    pub(super) explicit: bool,
    /// Its statement only announces or withdraws an `ALTER TABLE`.
    pub(super) without_effect: bool,
    /// It has logged a statement among its rows, after which any server may log a rollback.
    pub(super) has_statements: bool,
    pub(super) first_write_second: Option<u32>,
    /// Set in an XA transaction, whose rows go there.
    pub(super) branch: Option<Branch>,
    /// The prepared transaction that it commits or rolls back.
    pub(super) decides: Option<Xid>,
    /// It has committed, and these rows are still to be given out.
    pub(super) replay: Option<Spool>,
    pub(super) steps: u64,
    pub(super) next_ordinal: u64,
}

impl Open {
    pub(super) fn mysql(id: TransactionId, at: &Tracker, header: &Header, event: &GtidEvent, server_now: u64) -> Self {
        let mut open = Self { gtid: event.gtid, ..Self::dated_by(id, at, header, server_now) };
        if let Some(immediate) = event.immediate_commit_micros {
            // The server takes the immediate time from its own clock, so a replay judges the same way.
            open.logged_millis = server_now.min(immediate / 1000);
            let claimed = event.original_commit_micros.map_or(millis(header), |micros| micros / 1000);
            open.commit_millis = believed(claimed, open.logged_millis);
        }
        open
    }

    pub(super) fn mariadb(
        id: TransactionId,
        at: &Tracker,
        header: &Header,
        event: &MariadbGtidEvent,
        server_now: u64,
        spill: &Spill,
    ) -> Self {
        Self {
            mariadb_gtid: Some(event.gtid),
            explicit: matches!(event.group, Group::Transaction | Group::Xa),
            without_effect: event.group == Group::UnfinishedAlter,
            branch: (event.group == Group::Xa).then(|| Branch::new(spill.spool())),
            ..Self::dated_by(id, at, header, server_now)
        }
    }

    /// Stands in for this `XA COMMIT` while its prepare is read again. It is never stamped or committed.
    pub(super) fn recalling(&self, branch: Branch) -> Self {
        Self { explicit: true, branch: Some(branch), ..Self::new(self.id.clone(), self.start.clone()) }
    }

    pub(super) fn site(&self) -> Site {
        let has_gtid = self.gtid.is_some() || self.mariadb_gtid.is_some();
        let (file, offset) = self.start.clone();
        Site { file, offset, gtid: has_gtid.then(|| (self.id.series.clone(), self.id.number)) }
    }

    pub(super) fn opening(&self) -> Opening {
        let (server, place) = (self.id.server.clone(), Place::new(&self.start.0.name, self.start.1));
        Opening { gtid: self.gtid, mariadb_gtid: self.mariadb_gtid, server, place }
    }

    /// MySQL 5.7 and MariaDB log no commit time. But they make the GTID event at the commit, so its header
    /// has the same second as the commit event's, and nothing need wait for that one.
    fn dated_by(id: TransactionId, at: &Tracker, header: &Header, server_now: u64) -> Self {
        let commit_millis = believed(millis(header), server_now);
        let logged_millis = commit_millis.filter(|&millis| millis <= server_now).unwrap_or(0);
        Self { commit_millis, logged_millis, ..Self::new(id, (at.file.clone(), at.event_start)) }
    }

    fn new(id: TransactionId, start: (Arc<BinlogFile>, u64)) -> Self {
        Self {
            id,
            start,
            gtid: None,
            mariadb_gtid: None,
            commit_millis: None,
            logged_millis: 0,
            clock: None,
            explicit: false,
            without_effect: false,
            has_statements: false,
            first_write_second: None,
            branch: None,
            decides: None,
            replay: None,
            steps: 0,
            next_ordinal: 0,
        }
    }
}

fn millis(header: &Header) -> u64 {
    u64::from(header.timestamp) * 1000
}

/// A claimed commit time, unless it was forged.
pub(crate) fn believed(claimed_millis: u64, server_millis: u64) -> Option<u64> {
    Some(claimed_millis).filter(|&millis| millis <= server_millis.saturating_add(MAX_CLOCK_LEAD_MILLIS))
}
