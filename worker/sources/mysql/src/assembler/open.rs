//! What is known of the transaction being read.

use changefeed_model::{Clock, TransactionId};
use changefeed_mysql_binlog::{Group, Gtid, GtidEvent, Header, MariadbGtid, MariadbGtidEvent};

/// A commit time further ahead of the server's clock than this was forged, and is ignored.
const MAX_CLOCK_LEAD_MILLIS: u64 = 60_000;

pub(super) struct Open {
    pub(super) id: TransactionId,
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
    /// Set in an XA transaction. Its name comes with `XA END`.
    pub(super) xid: Option<String>,
    pub(super) next_ordinal: u64,
}

impl Open {
    pub(super) fn mysql(id: TransactionId, header: &Header, event: &GtidEvent, server_now: u64) -> Self {
        let mut open = Self { gtid: event.gtid, ..Self::dated_by(id, header, server_now) };
        if let Some(immediate) = event.immediate_commit_micros {
            // The server takes the immediate time from its own clock, so a replay judges the same way.
            open.logged_millis = server_now.min(immediate / 1000);
            let claimed = event.original_commit_micros.map_or(millis(header), |micros| micros / 1000);
            open.commit_millis = believed(claimed, open.logged_millis);
        }
        open
    }

    pub(super) fn mariadb(id: TransactionId, header: &Header, event: &MariadbGtidEvent, server_now: u64) -> Self {
        Self {
            mariadb_gtid: Some(event.gtid),
            explicit: matches!(event.group, Group::Transaction | Group::Xa),
            without_effect: event.group == Group::UnfinishedAlter,
            xid: (event.group == Group::Xa).then(String::new),
            ..Self::dated_by(id, header, server_now)
        }
    }

    /// MySQL 5.7 and MariaDB log no commit time. But they make the GTID event at the commit, so its header
    /// has the same second as the commit event's, and nothing need wait for that one.
    fn dated_by(id: TransactionId, header: &Header, server_now: u64) -> Self {
        let commit_millis = believed(millis(header), server_now);
        Self {
            id,
            gtid: None,
            mariadb_gtid: None,
            commit_millis,
            logged_millis: commit_millis.filter(|&millis| millis <= server_now).unwrap_or(0),
            clock: None,
            explicit: false,
            without_effect: false,
            xid: None,
            next_ordinal: 0,
        }
    }
}

fn millis(header: &Header) -> u64 {
    u64::from(header.timestamp) * 1000
}

fn believed(claimed_millis: u64, server_millis: u64) -> Option<u64> {
    Some(claimed_millis).filter(|&millis| millis <= server_millis + MAX_CLOCK_LEAD_MILLIS)
}
