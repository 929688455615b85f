//! A start at the first transaction that was committed at a time or after it.

use changefeed_model::Result;
use jiff::Timestamp;

use super::{Start, files, refused, seek};
use crate::control::Control;
use crate::resume;
use crate::scan::{Opening, Scan};

/// MySQL 5.7 and MariaDB date a transaction by the start of its last statement, which can be long
/// before those ahead of it in the log. So there a file is judged by several.
const WITNESSES: usize = 16;

pub(super) async fn find(control: &mut Control, millis: u64, now_millis: u64) -> Result<Start> {
    if millis > now_millis {
        return Err(refused(format!("{} is in the future, by the server's clock", shown(millis)))
            .with_remedy("Correct the time, or wait: the feed starts once it has come."));
    }
    let session = &control.facts.session;
    let exact = !session.mariadb && session.server_version >= 80_000;
    // Where only the second is logged, all of it may lie after the time.
    let (from, witnesses) = if exact { (millis, 1) } else { (millis - millis % 1000, WITNESSES) };
    let is_wanted = |opening: &Opening| opening.commit_millis.is_some_and(|at| at >= from);
    // A replicated transaction keeps its first commit time, so an old one can follow newer ones. The time at which
    // this server logged it only rises.
    let is_late = |opening: &Opening| is_wanted(opening) || opening.logged_millis.is_some_and(|at| at >= from);

    // Counts the files that begin with earlier transactions. The time in a file's own header would not do:
    // it is that of the statement which filled the file before.
    let files = files(control).await?;
    let (mut earlier, mut later) = (0, files.len());
    while earlier < later {
        let middle = earlier.midpoint(later);
        if begins_earlier(control, &files[middle], witnesses, is_late).await? {
            earlier = middle + 1;
        } else {
            later = middle;
        }
    }
    if earlier == 0 && !begins_earlier(control, &files[0], 1, is_wanted).await? {
        let opened = resume::created(control, &files[0]).await?;
        let earliest = (u64::from(opened) + 1) * 1000;
        if millis < earliest {
            let (time, earliest) = (shown(millis), shown(earliest));
            return Err(refused(format!(
                "{time} is before the server's oldest binlog; the earliest time is {earliest}"
            ))
            .with_remedy("Give that time or a later one, or earliest. The changes before it are not delivered."));
        }
    }
    seek(control, &files[earlier.saturating_sub(1)], is_wanted).await
}

/// Whether the first transactions from the top of the file on exist, and are not wanted.
async fn begins_earlier(
    control: &mut Control,
    file: &str,
    witnesses: usize,
    is_wanted: impl Fn(&Opening) -> bool,
) -> Result<bool> {
    let mut scan = Scan::from_top(control, file).await?;
    let mut seen = 0;
    while seen < witnesses {
        match scan.next_opening().await? {
            Some(opening) if is_wanted(&opening) => return Ok(false),
            Some(opening) => seen += usize::from(opening.commit_millis.is_some()),
            None => break,
        }
    }
    Ok(seen > 0)
}

fn shown(millis: u64) -> Timestamp {
    i64::try_from(millis).ok().and_then(|millis| Timestamp::from_millisecond(millis).ok()).unwrap_or(Timestamp::MAX)
}
