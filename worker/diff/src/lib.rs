//! Compares the tables of one or more feeds with their MySQL target. It only reads.
//!
//! ```text
//! survey --Plan--> scan --Suspects--> judge --> Report, Fixes
//! ```
//!
//! Why no difference is missed: the chunks cover all rows of every side, and a chunk passes only on equal counts and
//! equal sums of a hash whose input no two different rows share (`plan::field`). A sum keeps repeated rows.
//!
//! Why none is made up: a hash only raises suspicion. Rows are judged by their values, and only when the binlog shows
//! that the feed had nothing left to do for them (`judge`).

mod feed;
mod fix;
mod json;
mod judge;
mod plan;
mod report;
mod scan;
mod server;
mod slots;
mod spool;
mod survey;

use std::collections::BTreeSet;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use changefeed_crds::filter::TableFilter;
use changefeed_model::Result;
use tokio::sync::mpsc;

pub use self::feed::Feed;
pub use self::fix::Fixes;
use self::judge::Judge;
pub use self::report::{Kind, RowReport, TableReport, Verdict, one_line};
use self::survey::Survey;

/// A table whose comparison fails starts over, since DDL or a lost connection may have been the cause.
const ATTEMPTS: usize = 3;
const QUEUED_SUSPECTS: usize = 8;

#[derive(Clone, Debug)]
pub struct Options {
    /// Takes the targets whose own name matches, or that of one of their sources. `None` takes all.
    pub tables: Option<TableFilter>,
    pub structure_only: bool,
    /// How many chunks are compared at once. At least 1.
    pub threads: usize,
    /// At least 1.
    pub chunk_rows: u64,
    /// How many of a table's differing rows the report names.
    pub listed_rows: usize,
    /// For a feed to pass a row that differs. Zero says that nothing writes to either side.
    pub wait: Duration,
}

/// How far a comparison has come.
#[derive(Debug, Default)]
pub struct Progress {
    pub tables: AtomicU64,
    pub tables_begun: AtomicU64,
    /// Of the sources.
    pub rows: AtomicU64,
    pub estimated_rows: AtomicU64,
    /// Rows that seem to differ, and are being looked at again.
    pub suspects: AtomicU64,
    pub differences: AtomicU64,
}

/// Gives a report for each target table, in the order of their names. All feeds must have the same target server.
pub async fn compare(
    feeds: &[Feed],
    options: &Options,
    fixes: Option<&Fixes>,
    progress: &Progress,
) -> Result<Vec<TableReport>> {
    let mut survey = Survey::open(feeds, options).await?;
    let (mut reports, mut failed) = (Vec::new(), BTreeSet::new());
    for attempt in 1..=ATTEMPTS {
        let plans = survey.plans(std::mem::take(&mut failed)).await?;
        if !options.structure_only {
            let (sender, receiver) = mpsc::channel(QUEUED_SUSPECTS);
            let judge = Judge::new(feeds, options, fixes, progress);
            tokio::join!(scan::all(&plans, options, progress, sender), judge.run(receiver));
            survey.fail_outdated(&plans).await?;
        }
        for plan in plans {
            if let Some(fixes) = fixes.filter(|_| plan.may_do_better()) {
                fixes.withdraw(&plan);
            }
            if plan.may_do_better() && attempt < ATTEMPTS {
                failed.insert(plan.target.clone());
            } else {
                reports.push(plan.into_report());
            }
        }
        if failed.is_empty() {
            break;
        }
        tokio::time::sleep(Duration::from_millis(300)).await;
    }
    survey.close().await;
    reports.sort_by(|one, other| one.target.cmp(&other.target));
    Ok(reports)
}
