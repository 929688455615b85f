//! What is known of the transaction being read.

use changefeed_model::{Clock, TransactionId};
use changefeed_mysql_binlog::{Gtid, GtidEvent, Header};

/// A commit time further ahead of the server's clock than this was forged, and is ignored.
const MAX_CLOCK_LEAD_MILLIS: u64 = 60_000;

pub(super) struct Open {
    pub(super) id: TransactionId,
    pub(super) gtid: Option<Gtid>,
    /// When it was first committed, unless that cannot be believed.
    pub(super) commit_millis: Option<u64>,
    /// When this server committed it, which on a replica is later.
    pub(super) logged_millis: u64,
    /// The clock after it, from its first statement on.
    pub(super) clock: Option<Clock>,
    /// It began with BEGIN or XA START, so its first statement does not end it.
    pub(super) explicit: bool,
    /// The name of an XA transaction.
    pub(super) xid: Option<String>,
    pub(super) next_ordinal: u64,
}

impl Open {
    pub(super) fn new(id: TransactionId, header: &Header, event: &GtidEvent, server_now: u64) -> Self {
        // The server takes the immediate time from its own clock, so a replay judges the same way.
        let logged_millis = event.immediate_commit_micros.map_or(server_now, |micros| server_now.min(micros / 1000));
        let claimed = event.original_commit_micros.map_or(u64::from(header.timestamp) * 1000, |micros| micros / 1000);
        Self {
            id,
            gtid: event.gtid,
            commit_millis: Some(claimed).filter(|&millis| millis <= logged_millis + MAX_CLOCK_LEAD_MILLIS),
            logged_millis,
            clock: None,
            explicit: false,
            xid: None,
            next_ordinal: 0,
        }
    }
}
