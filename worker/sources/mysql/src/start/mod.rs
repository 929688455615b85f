//! Where a feed without a checkpoint begins, or one that is moved goes on.
//!
//! Why there is no gap: a start that the log cannot serve whole is refused, never moved. So is one
//! after which some captured rows could not be decoded. No checkpoint exists yet at that point, so an
//! edit of `source.start-from` is all that it takes to go on.

mod debezium;
mod gtids;
mod offset;
mod time;

use std::fmt::Display;
use std::sync::Arc;

use changefeed_crds::filter::TableFilter;
use changefeed_crds::settings::StartFrom;
use changefeed_model::{Boundary, Clock, Fault, Partial, Position, Reason, Result};

use crate::control::Control;
use crate::cursor::{BinlogCursor, Domains, Gtids};
use crate::definitions;
use crate::errors::broken;
use crate::replication::FIRST_EVENT_OFFSET;
use crate::scan::{Opening, Scan, Spot};
use crate::server::Server;

/// A place between two transactions.
struct Start {
    cursor: BinlogCursor,
    /// `None` at the end of the log.
    next: Option<Opening>,
}

/// Where a run begins.
pub(crate) struct Beginning {
    pub(crate) cursor: BinlogCursor,
    pub(crate) boundary: Boundary,
    /// See `Source::inherited`.
    pub(crate) inherited: Option<Partial>,
    pub(crate) warnings: Vec<String>,
}

impl Beginning {
    pub(crate) fn at(cursor: BinlogCursor, boundary: Boundary) -> Self {
        Self { cursor, boundary, inherited: None, warnings: Vec::new() }
    }
}

/// A place that a feed can be moved to. Its clock is that of a first start there.
#[derive(Clone)]
pub struct Located {
    pub position: Position,
    /// By the server's clock.
    pub now_millis: u64,
}

/// Fails where a first start would, but for what the definitions in `saved` make readable.
pub async fn locate(server: Server, filter: &TableFilter, to: &StartFrom, saved: Option<&Boundary>) -> Result<Located> {
    let mut control = Control::open(server).await?;
    let Beginning { boundary, inherited, warnings, .. } = find(&mut control, filter, to.clone(), saved).await?;
    warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    let now_millis = control.log_end().await?.time_millis;
    Ok(Located { position: Position { boundary, partial: inherited }, now_millis })
}

pub(crate) async fn first(control: &mut Control, filter: &TableFilter) -> Result<Beginning> {
    let from = control.server.settings.start_from.clone();
    find(control, filter, from, None).await
}

async fn find(
    control: &mut Control,
    filter: &TableFilter,
    from: StartFrom,
    saved: Option<&Boundary>,
) -> Result<Beginning> {
    let (mut inside, mut warnings) = (None, Vec::new());
    let now_millis = control.log_end().await?.time_millis;
    let Start { cursor, next } = match from {
        StartFrom::Latest => {
            let (cursor, time_millis, catalog) = definitions::at_end_of_log(control).await?;
            let boundary =
                Boundary::new(Arc::new(cursor.clone()), Clock::starting_at(time_millis), time_millis, catalog);
            return Ok(Beginning::at(cursor, boundary));
        }
        StartFrom::Earliest => {
            let oldest = files(control).await?.swap_remove(0);
            seek(control, &oldest, |_| true).await?
        }
        StartFrom::GtidSet(text) => gtids::find(control, &text).await?,
        StartFrom::FileOffset { file, offset } => offset::find(control, &file, offset).await?,
        StartFrom::Timestamp { millis } => time::find(control, millis, now_millis).await?,
        StartFrom::Offsets(_) => {
            return Err(Fault::new(Reason::ErrStartPosition, "source.start-from: a binlog has no partitions"));
        }
        StartFrom::Debezium(offset) => {
            let handover = debezium::find(control, &offset).await?;
            inside = handover.inside;
            warnings.extend(handover.warning.map(str::to_owned));
            handover.start
        }
    };
    let catalog = definitions::in_the_past(control, &cursor, filter, saved).await?;

    // The clock never runs backwards, so it must not start after the first transaction.
    let opened = cursor.file.created.map(|second| u64::from(second) * 1000);
    let millis = next.and_then(|next| next.commit_millis.or(opened)).map_or(now_millis, |at| at.min(now_millis));
    let boundary =
        Boundary::new(Arc::new(cursor.clone()), Clock::starting_at(millis), millis.saturating_sub(1), catalog);
    let inherited = match inside {
        Some(inside) => Some(debezium::partial(control, filter, (&cursor, &boundary), inside).await?),
        None => None,
    };
    Ok(Beginning { cursor, boundary, inherited, warnings })
}

/// The place before the first transaction from the top of `file` on that is `wanted`, with its GTIDs.
async fn seek(control: &mut Control, file: &str, wanted: impl Fn(&Opening) -> bool) -> Result<Start> {
    let (mut gtids, mut position) = (None, None);
    if control.facts.session.mariadb {
        let at_top = control.mariadb_position(file, FIRST_EVENT_OFFSET).await?;
        position = Some(at_top.ok_or_else(|| broken(format!("binlog {file} has just been purged")))?);
    } else if control.facts.gtids_on {
        gtids = Some(control.gtids_before(file).await?);
    }

    let mut scan = Scan::from_top(control, file).await?;
    let mut file_without_gtids = None;
    let next = loop {
        let Some(opening) = scan.next_opening().await? else { break None };
        if opening.gtid.is_none() {
            file_without_gtids = Some(opening.spot.file.name.clone());
        }
        if wanted(&opening) {
            break Some(opening);
        }
        if let (Some(gtids), Some(gtid)) = (&mut gtids, opening.gtid) {
            gtids.insert(gtid);
        }
        if let (Some(position), Some(gtid)) = (&mut position, opening.mariadb_gtid) {
            position.advance(gtid);
        }
    };
    let Spot { file, offset } = next.as_ref().map_or(scan.spot(), |next| next.spot.clone());
    // Asked by GTIDs, the server sends from the top of the file, and fails at a transaction that has none.
    let gtids = gtids.filter(|_| file_without_gtids.as_ref() != Some(&file.name)).map(Gtids::new);
    let domains = position.map(|position| Domains { position: Arc::new(position), ask_by_gtid: false });
    Ok(Start { cursor: BinlogCursor { gtids, domains, ..BinlogCursor::in_file(file, offset) }, next })
}

/// Oldest first, and never empty.
async fn files(control: &mut Control) -> Result<Vec<String>> {
    let names: Vec<_> = control.files().await?.into_iter().map(|(name, _)| name).collect();
    if names.is_empty() { Err(broken("the server has no binlog")) } else { Ok(names) }
}

fn refused(problem: impl Display) -> Fault {
    Fault::new(Reason::ErrStartPosition, format!("source.start-from: {problem}"))
}
