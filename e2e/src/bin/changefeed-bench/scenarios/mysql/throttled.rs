//! Bulk inserts through a throttle, with the congestion controller and with each of several fixed concurrencies.

use anyhow::{Context, Result, bail};

use super::throttle::Throttle;
use super::{Backlog, Entrant, Timings, apply};
use crate::data::{Dataset, Durability, Seed, Shape, Source, Target};
use crate::options::Options;

const CEILING: u32 = 32;
const CANDIDATES: [u32; 9] = [2, 4, 6, 7, 8, 10, 12, 16, CEILING];
const FINALISTS: usize = 3;
const ROWS_FOR_CANDIDATES: u64 = 40_000;
const ROWS: u64 = 400_000;
/// Small, so that a short run has many transactions, and memory never limits how many of them run at once.
const ROWS_PER_TRANSACTION: u32 = 256;

pub(super) async fn compare(options: &Options, timings: &mut Timings) -> Result<()> {
    let source = Source::empty(Shape::Bulk).await?;
    let target = Target::start(Durability::None, Seed::of(&source).await?).await?;
    let throttle = Throttle::to(target.mysql.address()).await?;
    let run = async |entrant: Entrant, backlog: &Backlog, timings: &mut Timings| {
        let feed = backlog.feed(&target).into_mysql(&throttle.address());
        let feed = match entrant {
            Entrant::Candidate(count) | Entrant::BestFixed(count) => {
                feed.uri_parameter("worker-count", count).uri_parameter("congestion-control", false)
            }
            _ => feed.uri_parameter("worker-count", CEILING),
        };
        let run = apply(&feed.uri_parameter("max-txn-row", ROWS_PER_TRANSACTION), &target, &backlog.contents).await;
        timings.note(entrant, backlog.rows(), &run.with_context(|| format!("running {entrant}"))?);
        anyhow::Ok(())
    };

    let dataset = |rows| Dataset::scaled(Shape::Bulk, rows, options.scale);
    let short = Backlog::new(source.write(dataset(ROWS_FOR_CANDIDATES)).await?).await?;
    for count in CANDIDATES {
        run(Entrant::Candidate(count), &short, timings).await?;
    }
    // One lucky run must not choose a weak rival for the controller.
    let is_candidate = |entrant| matches!(entrant, Entrant::Candidate(_));
    let finalists = timings.ranked(is_candidate);
    for (entrant, _) in (1..options.runs).flat_map(|_| finalists.iter().take(FINALISTS)) {
        run(*entrant, &short, timings).await?;
    }
    drop(short);
    let [(Entrant::Candidate(best), _), ..] = timings.ranked(is_candidate)[..] else {
        bail!("no fixed concurrency was timed");
    };

    let long = Backlog::new(Source::written(dataset(ROWS)).await?).await?;
    for entrant in (0..options.runs).flat_map(|_| [Entrant::BestFixed(best), Entrant::Controller]) {
        run(entrant, &long, timings).await?;
    }
    Ok(())
}
