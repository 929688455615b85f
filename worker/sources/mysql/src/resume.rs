//! Whether a server holds everything after a stored cursor. If not, the feed stops; it never jumps ahead.

use changefeed_model::{Fault, Reason, Result};

use crate::control::{Control, LogEnd};
use crate::cursor::BinlogCursor;

/// Returns the cursor to ask for, which has lost its GTIDs if the server has turned them off.
pub(crate) async fn verify(control: &mut Control, end: &LogEnd, mut cursor: BinlogCursor) -> Result<BinlogCursor> {
    let changed = |message| Err(Fault::new(Reason::ErrSourceChanged, message));
    let purged = |message| Err(Fault::new(Reason::ErrBinlogPurged, message));

    if let Some(ours) = cursor.gtids.as_ref().filter(|_| control.facts.gtids_on).map(|gtids| gtids.to_set()) {
        let unknown = ours.difference(&end.executed);
        if !unknown.is_empty() {
            return changed(format!("the server lacks transactions that the feed has already read: {unknown}"));
        }
        let missing = control.purged().await?.difference(&ours);
        if !missing.is_empty() {
            return purged(format!("the server has purged transactions that the feed has not read: {missing}"));
        }
        // Every server's executed set contains an empty one.
        if !ours.is_empty() || cursor.file.server_uuid == control.facts.server_uuid {
            return Ok(cursor);
        }
    }

    cursor.gtids = None;
    let (file, server_uuid) = (&cursor.file, &control.facts.server_uuid);
    if file.server_uuid != *server_uuid {
        return changed(format!(
            "the position {cursor} belongs to server {}, and this is {server_uuid}",
            file.server_uuid
        ));
    }
    let files = control.files().await?;
    let oldest = files.first().map_or("", |(name, _)| name);
    match files.iter().find(|(name, _)| **name == *file.name) {
        Some((_, size)) if *size >= cursor.offset => Ok(cursor),
        None if file_number(&file.name) < file_number(oldest) => purged(format!(
            "the server has purged its binlog from {cursor} up to {oldest}, which the feed has not read"
        )),
        _ => Err(log_was_replaced(&cursor)),
    }
}

pub(crate) fn log_was_replaced(cursor: &BinlogCursor) -> Fault {
    Fault::new(
        Reason::ErrSourceChanged,
        format!("the server's binlog was reset or replaced since the feed read {cursor}"),
    )
}

fn file_number(name: &str) -> Option<u64> {
    name.rsplit('.').next()?.parse().ok()
}
