//! A transaction's place, in the terms in which another worker's cursor can be compared with it.

use std::sync::Arc;

use changefeed_mysql_binlog::{Gtid, MariadbGtid};

use crate::cursor::BinlogCursor;
use crate::place::Place;

#[derive(Clone, Debug)]
pub(crate) struct Opening {
    pub(crate) gtid: Option<Gtid>,
    pub(crate) mariadb_gtid: Option<MariadbGtid>,
    /// The server that it is read from, and where it begins in that one's log.
    pub(crate) server: Arc<str>,
    pub(crate) place: Place,
}

impl Opening {
    /// Whether the transaction is known to lie before the cursor.
    pub(crate) fn is_behind(&self, cursor: &BinlogCursor) -> bool {
        if let Some((gtids, gtid)) = cursor.gtids.as_ref().zip(self.gtid) {
            return gtids.contains(gtid);
        }
        match (&cursor.domains, self.mariadb_gtid) {
            (Some(domains), Some(gtid)) if domains.ask_by_gtid || cursor.file.server_uuid != self.server => {
                domains.position.last_in(gtid.domain).is_some_and(|last| last.sequence >= gtid.sequence)
            }
            _ => cursor.file.server_uuid == self.server && self.place < cursor.place(),
        }
    }
}
