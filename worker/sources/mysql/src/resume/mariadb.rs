//! The same question for MariaDB, which has no server UUID and no set of what it has executed.
//!
//! A server is known by its `server_id`, which others may share. So a file position is used only if the
//! file is still the same one, and the server finds our own GTID position at that very place.
//!
//! On another server the GTID position is all there is. The server passes over each domain up to our GTID,
//! which is right only if all servers log a domain in the same order. `gtid_strict_mode` enforces that.

use std::sync::Arc;

use changefeed_model::Result;
use changefeed_mysql_binlog::{MariadbGtid, MariadbPosition};

use super::{Fate, changed, fate, purged, replaced};
use crate::control::Control;
use crate::cursor::{BinlogCursor, BinlogFile, Domains};
use crate::errors::broken;
use crate::replication::FIRST_EVENT_OFFSET;

pub(super) async fn verify(
    control: &mut Control,
    cursor: BinlogCursor,
    ours: &MariadbPosition,
) -> Result<BinlogCursor> {
    let logged = control.mariadb_state().await?;
    // A domain that was deleted on the server (`DELETE_DOMAIN_ID`) no longer counts, unless none is left to compare.
    let is_ours = |place: &MariadbPosition| {
        let remaining = ours.gtids().filter(|gtid| logged.iter().any(|last| last.domain == gtid.domain));
        place.gtids().eq(remaining) && place.is_empty() == ours.is_empty()
    };
    let by_file = |file, offset, position| {
        let domains = Some(Domains { position: Arc::new(position), ask_by_gtid: false });
        Ok(BinlogCursor { domains, ..BinlogCursor::in_file(file, offset) })
    };
    let by_gtid = |cursor| {
        Ok(BinlogCursor { domains: Some(Domains { position: Arc::new(ours.clone()), ask_by_gtid: true }), ..cursor })
    };

    let is_identified = cursor.file.created.is_some();
    if cursor.file.server_uuid == control.facts.server_uuid {
        match fate(control, &cursor).await? {
            Fate::Replaced => return Err(replaced(&cursor)),
            Fate::Purged(oldest) => {
                let start = start_of(control, &oldest).await?;
                // Without the file, a domain that has been deleted may have had more than we read.
                if start.is_empty() || !start.gtids().eq(ours.gtids()) {
                    check_none_purged(ours, &start)?;
                    return Err(replaced(&cursor));
                }
                let file = BinlogFile { name: oldest.into(), created: None, ..BinlogFile::clone(&cursor.file) };
                return by_file(Arc::new(file), FIRST_EVENT_OFFSET, start);
            }
            // The server cannot give its GTID position at such an offset, so the file's identity must do.
            Fate::Intact if cursor.offset > u32::MAX.into() && !control.facts.gtids_on => {
                return by_file(cursor.file, cursor.offset, ours.clone());
            }
            Fate::Intact if cursor.offset > u32::MAX.into() => {}
            Fate::Intact => match control.mariadb_position(&cursor.file.name, cursor.offset).await? {
                Some(place) if is_ours(&place) => return by_file(cursor.file, cursor.offset, place),
                // Just after a failover or a start by GTID, we can be further on in some domain than this log
                // is at our place.
                Some(place) if unread(ours, &place).is_empty() && (!place.is_empty() || is_identified) => {}
                _ => return Err(replaced(&cursor)),
            },
        }
    }

    if ours.is_empty() {
        return Err(changed(format!("the position {cursor} has no GTID by which to find it on this server")));
    }
    let unknown = not_logged(ours, &logged);
    if !unknown.is_empty() {
        return Err(changed(format!("the server lacks transactions that the feed has already read: {unknown}")));
    }
    let oldest = control.files().await?.into_iter().next().ok_or_else(|| broken("the server has no binlog"))?.0;
    check_none_purged(ours, &start_of(control, &oldest).await?)?;
    if !control.facts.gtids_on {
        let message = format!("the position {cursor} must be found by its GTIDs, and gtid_strict_mode is OFF");
        return Err(changed(message).with_remedy(format!(
            "Make sure that nothing but replication wrote to this server while it was a replica. Then, on the \
             server: {}.",
            control.facts.setting("gtid_strict_mode", "ON")
        )));
    }
    by_gtid(cursor)
}

/// Those of our GTIDs that are beyond the server's `gtid_binlog_state`, with commas between them.
pub(crate) fn not_logged(ours: &MariadbPosition, logged: &[MariadbGtid]) -> String {
    let has = |gtid: &MariadbGtid| {
        let same_writer = |last: &&MariadbGtid| (last.domain, last.server_id) == (gtid.domain, gtid.server_id);
        logged.iter().find(same_writer).is_some_and(|last| last.sequence >= gtid.sequence)
    };
    ours.gtids().filter(|gtid| !has(gtid)).map(|gtid| gtid.to_string()).collect::<Vec<_>>().join(",")
}

pub(crate) async fn start_of(control: &mut Control, file: &str) -> Result<MariadbPosition> {
    let start = control.mariadb_position(file, FIRST_EVENT_OFFSET).await?;
    start.ok_or_else(|| broken(format!("binlog {file} has just been purged")))
}

fn check_none_purged(ours: &MariadbPosition, start_of_log: &MariadbPosition) -> Result<()> {
    match unread(ours, start_of_log).join(", ") {
        missing if missing.is_empty() => Ok(()),
        missing => Err(purged(format!("the server has purged transactions that the feed has not read: {missing}"))),
    }
}

/// The stretch of each domain in which `place` is ahead of us.
pub(crate) fn unread(ours: &MariadbPosition, place: &MariadbPosition) -> Vec<String> {
    let stretch = |end: MariadbGtid| match ours.last_in(end.domain) {
        Some(read) if read == end || read.sequence > end.sequence => None,
        Some(read) => Some(format!("after {read} up to {end}")),
        None => Some(format!("up to {end}")),
    };
    place.gtids().filter_map(stretch).collect()
}
