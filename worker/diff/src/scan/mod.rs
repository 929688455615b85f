//! Sums hashes of chunks on the servers, and narrows a chunk whose sums differ down to suspect rows.

mod cutter;
mod listing;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use changefeed_model::Result;
use futures::future::try_join_all;
use futures::{StreamExt, stream};
use tokio::sync::mpsc::Sender;

use self::cutter::Cutter;
use crate::plan::order::Range;
use crate::plan::{Layout, Plan, TARGET};
use crate::server::Cells;
use crate::{Options, Progress};

/// The memory for the keys and hashes of one listing.
const LISTING_BYTES: u64 = 16 << 20;
const MOST_BUCKETS: u64 = 1 << 16;
/// The memory that judging one `Suspects` takes.
const SUSPECTS_BYTES: usize = 2 << 20;

/// Rows of one table that seem to differ.
pub struct Suspects<'a> {
    pub plan: &'a Plan,
    pub layout: &'a Layout,
    /// The canonical values of each key; or without a lookup, the hash of each identity.
    pub keys: Vec<Cells>,
    /// The memory that judging them takes.
    pub weight: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Sum {
    rows: u64,
    hashes: u128,
}

/// Of the target, and of all sources together.
#[derive(Clone, Copy, Default)]
struct Sums([Sum; 2]);

impl Sums {
    fn add(&mut self, side: usize, rows: u64, hashes: Option<u128>) {
        let sum = &mut self.0[usize::from(side != TARGET)];
        *sum = Sum { rows: sum.rows + rows, hashes: sum.hashes.wrapping_add(hashes.unwrap_or_default()) };
    }

    fn differ(self) -> bool {
        self.0[0] != self.0[1]
    }

    fn most_rows(self) -> u64 {
        self.0[0].rows.max(self.0[1].rows)
    }
}

/// A table whose query fails is given up, with the error in its plan.
pub async fn all<'a>(plans: &'a [Plan], options: &Options, progress: &Progress, suspects: Sender<Suspects<'a>>) {
    let scans = plans.iter().filter_map(|plan| Some(Scan::new(plan, plan.layout.as_ref()?, options, &suspects)));
    let scans: Vec<_> = scans.collect();
    progress.tables.fetch_add(scans.len() as u64, Relaxed);
    for side in scans.iter().flat_map(|scan| &scan.layout.sides[1..]) {
        progress.estimated_rows.fetch_add(side.server.estimate_rows(&side.table).await.unwrap_or_default(), Relaxed);
    }
    let chunks = stream::iter(&scans).flat_map(|scan| {
        progress.tables_begun.fetch_add(1, Relaxed);
        let cutter = Cutter::new(scan.layout, 0..scan.layout.sides.len(), Range::default(), options.chunk_rows);
        stream::unfold(cutter, move |mut cutter| async move {
            let next = if scan.plan.may_do_better() { Ok(None) } else { cutter.next().await };
            next.inspect_err(|fault| scan.plan.fail(fault)).ok().flatten().map(|range| ((scan, range), cutter))
        })
    });
    chunks.for_each_concurrent(options.threads, |(scan, range)| scan.examine(range, progress)).await;
}

struct Scan<'a, 's> {
    plan: &'a Plan,
    layout: &'a Layout,
    /// How many rows of a side one listing is meant to hold.
    listed_rows: u64,
    suspects: &'s Sender<Suspects<'a>>,
}

impl<'a, 's> Scan<'a, 's> {
    fn new(plan: &'a Plan, layout: &'a Layout, options: &Options, suspects: &'s Sender<Suspects<'a>>) -> Self {
        let key = layout.pick(&layout.identity).into_iter().filter(|_| layout.has_lookup);
        let widths = key.map(|field| 48 + 4 * field.columns.iter().filter_map(|it| it.max_chars).max().unwrap_or(0));
        let listed_rows = (LISTING_BYTES / (128 + widths.sum::<u64>())).min(options.chunk_rows.saturating_mul(2));
        Self { plan, layout, listed_rows: listed_rows.max(2), suspects }
    }

    async fn examine(&self, range: Range, progress: &Progress) {
        let work = async {
            let sums = self.sum(&range).await?;
            let [target, sources] = sums.0;
            progress.rows.fetch_add(sources.rows, Relaxed);
            self.plan.report().source_rows += sources.rows;
            self.plan.report().target_rows += target.rows;
            if !sums.differ() {
                return Ok(());
            }
            if sums.most_rows() <= self.listed_rows || self.layout.order.is_empty() {
                return self.narrow(&range, sums).await;
            }
            let count = self.layout.sides.len();
            let sides = if target.rows > sources.rows { 0..1 } else { 1..count };
            let mut cutter = Cutter::new(self.layout, sides, range, self.listed_rows / count as u64);
            while let Some(part) = cutter.next().await?.filter(|_| !self.plan.may_do_better()) {
                let sums = self.sum(&part).await?;
                if sums.differ() {
                    self.narrow(&part, sums).await?;
                }
            }
            Ok(())
        };
        if let Err(fault) = work.await {
            self.plan.fail(&fault);
        }
    }

    async fn sum(&self, range: &Range) -> Result<Sums> {
        let (layout, mut sums) = (self.layout, Sums::default());
        let ask = async |side: usize| {
            let sql = format!("SELECT {} {}", self.aggregates(side), layout.rows(side, self.within(range, side)));
            layout.sides[side].server.query::<(u64, Option<u128>)>(&sql).await
        };
        for (side, answer) in try_join_all((0..layout.sides.len()).map(ask)).await?.into_iter().enumerate() {
            answer.into_iter().for_each(|(rows, hashes)| sums.add(side, rows, hashes));
        }
        Ok(sums)
    }

    /// A range that is too large to list is dealt into buckets by its rows' identities, in one more scan.
    async fn narrow(&self, range: &Range, sums: Sums) -> Result<()> {
        if sums.most_rows() <= self.listed_rows {
            return self.list(|side| self.within(range, side)).await;
        }
        let (layout, count) = (self.layout, (sums.most_rows() * 64 / self.listed_rows).min(MOST_BUCKETS));
        let bucket =
            |side| format!("CAST(CONV(LEFT({}, 8), 16, 10) AS UNSIGNED) % {count}", layout.identity_hash(side));
        let ask = async |side: usize| {
            let rows = layout.rows(side, self.within(range, side));
            let sql = format!("SELECT {}, {} {rows} GROUP BY 1", bucket(side), self.aggregates(side));
            layout.sides[side].server.query::<(u64, u64, Option<u128>)>(&sql).await
        };
        let mut buckets = BTreeMap::<u64, Sums>::new();
        for (side, answer) in try_join_all((0..layout.sides.len()).map(ask)).await?.into_iter().enumerate() {
            for (number, rows, hashes) in answer {
                buckets.entry(number).or_default().add(side, rows, hashes);
            }
        }
        let mut differing = buckets.into_iter().filter(|(_, sums)| sums.differ()).peekable();
        while differing.peek().is_some() && !self.plan.may_do_better() {
            let (mut numbers, mut rows) = (Vec::new(), 0);
            while let Some((number, sums)) = differing.next_if(|_| rows < self.listed_rows) {
                numbers.push(number.to_string());
                rows += sums.most_rows();
            }
            let in_buckets = |side| vec![format!("{} IN ({})", bucket(side), numbers.join(","))];
            self.list(|side| [self.within(range, side), in_buckets(side)].concat()).await?;
        }
        Ok(())
    }

    async fn list(&self, conditions: impl Fn(usize) -> Vec<String>) -> Result<()> {
        let Self { plan, layout, .. } = *self;
        let mut found = listing::differing(layout, conditions).await?.into_iter().peekable();
        while found.peek().is_some() {
            let (mut keys, mut weight) = (Vec::new(), 0);
            while let Some((key, rows)) = found.next_if(|_| weight < SUSPECTS_BYTES) {
                let length: usize = key.iter().flatten().map(Vec::len).sum();
                weight += 400 + length + rows.min(SUSPECTS_BYTES) * (128 + 8 * layout.fields.len());
                keys.push(key);
            }
            // The judge outlives the scan.
            let _ = self.suspects.send(Suspects { plan, layout, keys, weight }).await;
        }
        Ok(())
    }

    fn aggregates(&self, side: usize) -> String {
        format!("COUNT(*), SUM(CAST(CONV(LEFT({}, 16), 16, 10) AS UNSIGNED))", self.layout.row_hash(side))
    }

    fn within(&self, range: &Range, side: usize) -> Vec<String> {
        range.conditions(&self.layout.pick(&self.layout.order), side)
    }
}
