//! One, two and four workers drain the same binlog of 1,000 tables.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use changefeed_e2e::{Feed, Signal, Worker};
use futures::future::try_join_all;

use super::Bench;
use super::drain::Race;
use crate::contenders::{Contender, log_end, worker};
use crate::data::Source;
use crate::measure::{median, usage, whole_run};
use crate::report::{Results, number};
use crate::workload::Workload;

const COUNTS: [usize; 3] = [1, 2, 4];

/// What each worker of a feed has used, by its index.
#[derive(Clone)]
pub struct Loads {
    /// From its first row to its last checkpoint.
    pub cpu_seconds: Vec<f64>,
    /// From the start of its process.
    pub cpu_seconds_with_start: Vec<f64>,
    pub peak_mib: Vec<f64>,
    /// Of the whole feed.
    pub rows_per_second: f64,
    /// MySQL's, which sends its log to each of them.
    pub server_cpu_seconds: f64,
}

impl Loads {
    pub fn busiest(&self) -> f64 {
        self.cpu_seconds.iter().copied().fold(0.0, f64::max)
    }

    /// Each figure's own median.
    fn median(runs: &[Self]) -> Self {
        let each = |figures: fn(&Self) -> &Vec<f64>| {
            let workers = runs.first().map_or(0, |run| figures(run).len());
            (0..workers).map(|index| median(runs.iter().map(|run| figures(run)[index]))).collect()
        };
        Self {
            cpu_seconds: each(|run| &run.cpu_seconds),
            cpu_seconds_with_start: each(|run| &run.cpu_seconds_with_start),
            peak_mib: each(|run| &run.peak_mib),
            rows_per_second: median(runs.iter().map(|run| run.rows_per_second)),
            server_cpu_seconds: median(runs.iter().map(|run| run.server_cpu_seconds)),
        }
    }
}

impl Bench<'_> {
    pub(super) async fn workers(&self, source: &Source, results: &mut Results) -> Result<()> {
        self.warm_up_broker(source, results).await?;
        let target_ts = worker::now_as_tso();
        source.commit_elsewhere().await?;
        let (mut race, mut runs) = (Race::new(self, Workload::Tables, source).await?, BTreeMap::<_, Vec<_>>::new());
        // They take turns, so that a drift in the machine's speed falls on all alike.
        for count in (0..self.options.runs).flat_map(|_| COUNTS) {
            race.topics.clear().await?;
            let feed = worker::feed(Workload::Tables, source, self.kafka);
            let feed = feed.set("target-ts", target_ts.as_str()).set("workers", count);
            let loads = self.run_workers(&feed, source).await.with_context(|| format!("running {count} workers"))?;
            race.check(Contender::Worker, &source.expected)
                .await
                .with_context(|| format!("checking {count} workers"))?;
            eprintln!(
                "  {count} of them: {:>9} rows/s; CPU-s: {:.2?}, with the start {:.2?}, MySQL {:.2}",
                number(loads.rows_per_second),
                loads.cpu_seconds,
                loads.cpu_seconds_with_start,
                loads.server_cpu_seconds,
            );
            let runs = runs.entry(count).or_default();
            runs.push(loads);
            results.workers.insert(count, Loads::median(runs));
        }
        race.topics.delete().await
    }

    async fn run_workers(&self, feed: &Feed, source: &Source) -> Result<Loads> {
        let (mysql, rows, manifest) = (source.mysql.process(), source.expected.rows, feed.manifest());
        let server_before = usage::cpu_seconds(mysql)?;
        let start =
            |index: usize| Worker::start_with(&manifest, &["--stay-when-finished", "--worker", &index.to_string()]);
        let workers = (0..feed.workers()).map(start).collect::<Result<Vec<_>>>()?;
        let watch = async |worker: &Worker| {
            let figures = whole_run::watch(worker, self.kafka.process(), mysql, rows).await;
            anyhow::Ok((figures.with_context(|| log_end(worker))?, usage::cpu_seconds(worker)?))
        };
        let (figures, cpu_seconds_with_start): (Vec<_>, _) =
            try_join_all(workers.iter().map(watch)).await?.into_iter().unzip();
        let server_cpu_seconds = usage::cpu_seconds(mysql)? - server_before;
        for worker in &workers {
            worker.stop(Signal::TERM).await?;
        }
        let first_row = figures.iter().map(|run| run.total_seconds - run.window_seconds).fold(f64::MAX, f64::min);
        let last_checkpoint = figures.iter().map(|run| run.total_seconds).fold(0.0, f64::max);
        Ok(Loads {
            cpu_seconds: figures.iter().map(|run| run.cores[0] * run.window_seconds).collect(),
            cpu_seconds_with_start,
            peak_mib: figures.iter().map(|run| run.peak_mib).collect(),
            rows_per_second: rows as f64 / (last_checkpoint - first_row),
            server_cpu_seconds,
        })
    }
}
