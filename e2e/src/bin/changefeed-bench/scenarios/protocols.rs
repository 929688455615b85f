//! Our worker drains what was written beforehand in each protocol.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use changefeed_e2e::{SchemaRegistry, Signal, Worker};

use super::Bench;
use crate::contenders::{Protocol, log_end, worker};
use crate::data::Source;
use crate::measure::Decoded;
use crate::measure::window::{End, Figures, trace};
use crate::report::{Results, number};
use crate::topics::Topics;
use crate::workload::Workload;

impl Bench<'_> {
    pub(super) async fn protocols(&self, workload: Workload, source: &Source, results: &mut Results) -> Result<()> {
        self.warm_up_broker(source, results).await?;
        let registry = SchemaRegistry::start().await?;
        let mut runs = BTreeMap::<_, Vec<_>>::new();
        // They take turns, so that a drift in the machine's speed falls on all alike.
        for protocol in (0..self.options.runs).flat_map(|_| self.options.protocols()) {
            let run = self.run_protocol(protocol, source, &registry).await;
            let runs = runs.entry(protocol).or_default();
            runs.push(run.with_context(|| format!("running {protocol}"))?);
            results.protocols.insert((workload, protocol), Figures::median(runs));
        }
        Ok(())
    }

    async fn run_protocol(&self, protocol: Protocol, source: &Source, registry: &SchemaRegistry) -> Result<Figures> {
        let feed = protocol.feed(source, self.kafka, registry);
        let mut topics = Topics::create(self.kafka, vec![feed.topic.clone()]).await?;
        let worker = worker::start(&feed)?;
        let trace = trace(&worker, source, &mut topics, End::WhenFinished(&worker)).await;
        let trace = trace.with_context(|| log_end(&worker))?;
        worker.stop(Signal::TERM).await?;

        let decoded = Decoded::read(&Worker::command("tail", &feed.manifest(), &[]).await?.success()?)?;
        decoded.must_be(&source.expected, protocol.has_old_rows())?;
        let figures = trace.figures(source.expected.rows, |messages| decoded.share(messages))?;
        eprintln!(
            "  {protocol:20} {:>9} rows/s {:>9} rows/CPU-s {:>6} MiB in {:.1} s; {} messages",
            number(figures.rows_per_second),
            number(figures.rows_per_cpu_second),
            number(figures.peak_mib),
            figures.window_seconds,
            topics.count().await?,
        );
        topics.delete().await?;
        Ok(figures)
    }
}
