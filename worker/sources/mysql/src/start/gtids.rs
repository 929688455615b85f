//! A start after a set of GTIDs, which count as read.

use std::sync::Arc;

use changefeed_model::Result;
use changefeed_mysql_binlog::{GtidSet, MariadbPosition};

use super::{Start, files, refused};
use crate::control::Control;
use crate::cursor::{BinlogCursor, Domains, Gtids};
use crate::resume::{self, mariadb};
use crate::scan::{Scan, Spot};

const ADD_THEM: &str = "Add them to the set, or start from earliest. Their changes are not delivered.";

pub(super) async fn find(control: &mut Control, text: &str) -> Result<Start> {
    if control.facts.session.mariadb { on_mariadb(control, text).await } else { on_mysql(control, text).await }
}

async fn on_mysql(control: &mut Control, text: &str) -> Result<Start> {
    let read: GtidSet =
        text.parse().map_err(|error| refused(format!("{error}; MySQL's GTID sets look like UUID:1-77")))?;
    if !control.facts.gtids_on {
        return Err(refused("a GTID set needs gtid_mode=ON").with_remedy("Give a file and offset, or a time."));
    }
    let unknown = read.difference(&control.log_end().await?.executed);
    if !unknown.is_empty() {
        return Err(refused(format!("the server has not executed {unknown}")));
    }
    let missing = control.purged().await?.difference(&read);
    if !missing.is_empty() {
        return Err(refused(format!("the server has purged transactions that are not in the set: {missing}"))
            .with_remedy(ADD_THEM));
    }
    first_unread(control, Some(Gtids::new(read)), None).await
}

async fn on_mariadb(control: &mut Control, text: &str) -> Result<Start> {
    let read: MariadbPosition =
        text.parse().map_err(|error| refused(format!("{error}; MariaDB's positions look like 0-1-77")))?;
    let unknown = mariadb::not_logged(&read, &control.mariadb_state().await?);
    if !unknown.is_empty() {
        return Err(refused(format!("the server has not logged {unknown}")));
    }
    let oldest = files(control).await?.swap_remove(0);
    let missing = mariadb::unread(&read, &mariadb::start_of(control, &oldest).await?).join(", ");
    if !missing.is_empty() {
        return Err(refused(format!("the server has purged transactions after that position: {missing}"))
            .with_remedy("Give a later position, or start from earliest. The changes before it are not delivered."));
    }
    let position = Arc::new(read);
    let mut start =
        first_unread(control, None, Some(Domains { position: position.clone(), ask_by_gtid: true })).await?;
    if control.mariadb_position(&start.cursor.file.name, start.cursor.offset).await?.as_ref() == Some(&position) {
        start.cursor.domains = Some(Domains { position, ask_by_gtid: false });
    } else if !control.facts.gtids_on {
        return Err(refused(format!(
            "{position} is no single place in this server's log, and gtid_strict_mode is OFF"
        ))
        .with_remedy("Give a value of @@gtid_binlog_pos, with all its domains, or turn gtid_strict_mode on."));
    }
    Ok(start)
}

/// The file and offset are those of the first transaction that the server sends, by which a later start
/// tells whether the log is still the same.
async fn first_unread(control: &mut Control, gtids: Option<Gtids>, domains: Option<Domains>) -> Result<Start> {
    let end = control.log_end().await?;
    let end = Spot::new(control, &end.file, end.offset);
    let mut cursor = BinlogCursor { gtids, domains, ..BinlogCursor::in_file(end.file, end.offset) };
    let next = Scan::after(control, &cursor).await?.next_opening().await?;
    match &next {
        Some(next) => (cursor.file, cursor.offset) = (next.spot.file.clone(), next.spot.offset),
        None => {
            let created = resume::created(control, &cursor.file.name).await?;
            Arc::make_mut(&mut cursor.file).created = Some(created);
        }
    }
    Ok(Start { cursor, next })
}
