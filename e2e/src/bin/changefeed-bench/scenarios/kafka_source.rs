//! Our worker drains a topic that it has filled beforehand into another.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Context, Result};
use changefeed_e2e::{Signal, Worker};

use super::Bench;
use crate::contenders::{Stream, log_end, worker};
use crate::data::Source;
use crate::measure::window::{End, Figures, trace};
use crate::measure::{Decoded, usage, whole_run};
use crate::report::{Results, number};
use crate::topics::Topics;

impl Bench<'_> {
    pub(super) async fn kafka_source(&self, source: &Source, results: &mut Results) -> Result<()> {
        self.warm_up_broker(source, results).await?;
        let mut filled = Vec::new();
        for stream in self.options.streams() {
            filled.push((stream, self.fill(stream, source).await.with_context(|| format!("writing {stream}"))?));
        }
        let mut runs = BTreeMap::<_, Vec<_>>::new();
        // They take turns, so that a drift in the machine's speed falls on all alike.
        for (stream, topic) in (0..self.options.runs).flat_map(|_| &filled) {
            let run = self.run_stream(*stream, topic, source).await;
            let runs = runs.entry(stream).or_default();
            runs.push(run.with_context(|| format!("reading {stream}"))?);
            results.streams.insert(*stream, Figures::median(runs));
        }
        Topics::create(self.kafka, filled.into_iter().map(|(_, topic)| topic).collect()).await?.delete().await
    }

    /// Returns the topic.
    pub(super) async fn fill(&self, stream: Stream, source: &Source) -> Result<String> {
        let feed = stream.writer(source, self.kafka);
        let writer = worker::start(&feed)?;
        let has_finished = async || Ok(writer.report().await.is_ok_and(|report| report["reason"] == "Finished"));
        whole_run::poll(&writer, "its end", whole_run::PAUSE, has_finished).await.with_context(|| log_end(&writer))?;
        writer.stop(Signal::TERM).await?;
        Ok(feed.topic)
    }

    /// A sorter reads long before it gives anything out, so the run counts from the start of the process.
    async fn run_stream(&self, stream: Stream, topic: &str, source: &Source) -> Result<Figures> {
        let (feed, rows) = (stream.reader(topic, self.kafka), source.expected.rows);
        let mut topics = Topics::create(self.kafka, vec![feed.topic.clone()]).await?;
        let (began, broker_before) = (Instant::now(), usage::cpu_seconds(self.kafka.process())?);
        let worker = worker::start(&feed)?;
        trace(&worker, source, &mut topics, End::AtMessages(rows)).await.with_context(|| log_end(&worker))?;
        let (seconds, own) = (began.elapsed().as_secs_f64(), usage::cpu_seconds(&worker)?);
        let broker = usage::cpu_seconds(self.kafka.process())? - broker_before;
        let figures = Figures {
            rows_per_second: rows as f64 / seconds,
            rows_per_cpu_second: rows as f64 / own,
            peak_mib: usage::peak_mib(&worker)?,
            window_seconds: seconds,
            total_seconds: seconds,
            cores: [own / seconds, broker / seconds, 0.0],
        };
        worker.stop(Signal::TERM).await?;

        let decoded = Decoded::read(&Worker::command("tail", &feed.manifest(), &[]).await?.success()?)?;
        decoded.must_be(&source.expected, true)?;
        if stream.has_watermarks() {
            decoded.must_be_in_commit_order(source.dataset.shape.rows_per_transaction())?;
        }
        eprintln!(
            "  {stream:26} {:>9} rows/s {:>9} rows/CPU-s {:>6} MiB in {seconds:.1} s; cores: {:.2}, broker {:.2}",
            number(figures.rows_per_second),
            number(figures.rows_per_cpu_second),
            number(figures.peak_mib),
            figures.cores[0],
            figures.cores[1],
        );
        topics.delete().await?;
        Ok(figures)
    }
}
