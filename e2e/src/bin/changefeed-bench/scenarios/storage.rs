//! Our worker drains the same binlog into Kafka and into MinIO.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::{Context, Result};
use changefeed_e2e::storage::Prefix;
use changefeed_e2e::{Minio, Run, Signal};
use rdkafka::Message;

use super::Bench;
use crate::contenders::{Sink, log_end, worker};
use crate::data::Source;
use crate::measure::window::Figures;
use crate::measure::{Inserts, Tally, whole_run};
use crate::report::{Results, number};
use crate::topics::{Topics, receive};

/// A workload that every run ends at the same place.
pub(super) struct Sealed {
    pub source: Source,
    pub target_ts: String,
    expected: Tally,
}

impl Sealed {
    pub async fn new(source: Source) -> Result<Self> {
        let expected = Tally { digest: source.text_digest().await?, ..source.expected };
        let target_ts = worker::now_as_tso();
        source.commit_elsewhere().await?;
        Ok(Self { source, target_ts, expected })
    }
}

impl Bench<'_> {
    pub(super) async fn storage(&self, results: &mut Results) -> Result<()> {
        for case in self.options.cases() {
            eprintln!("  {case}");
            let source = Source::written(case.dataset(self.options.scale)).await?;
            if self.options.sinks().any(|sink| sink == Sink::Kafka) {
                self.warm_up_broker(&source, results).await?;
            }
            let sealed = Sealed::new(source).await?;
            let mut topics = Topics::create(self.kafka, sealed.source.topics()).await?;
            let mut runs = BTreeMap::<_, Vec<_>>::new();
            // They take turns, so that a drift in the machine's speed falls on all alike.
            for sink in (0..self.options.runs).flat_map(|_| self.options.sinks()) {
                let run = self.run_sink(sink, &sealed, &mut topics).await;
                let runs = runs.entry(sink).or_default();
                runs.push(run.with_context(|| format!("running {sink}"))?);
                results.sinks.insert((case, sink), Figures::median(runs));
            }
            topics.delete().await?;
        }
        Ok(())
    }

    /// Both servers are up and empty in every run, whichever is written to.
    async fn run_sink(&self, sink: Sink, sealed: &Sealed, topics: &mut Topics<'_>) -> Result<Figures> {
        let Sealed { source, target_ts, expected } = sealed;
        let minio = Minio::start().await?;
        let prefix = minio.prefix("bench")?;
        topics.clear().await?;
        // Or this run would wait for the disk to take the last one's messages.
        Command::new("sync").run().await?;

        let worker = worker::start(&sink.feed(source, self.kafka, &prefix).set("target-ts", target_ts.as_str()))?;
        let server = if sink == Sink::Kafka { self.kafka.process() } else { minio.process() };
        let figures = whole_run::watch(&worker, server, source.mysql.process(), expected.rows).await;
        let figures = figures.with_context(|| log_end(&worker))?;
        worker.stop(Signal::TERM).await?;

        let (arrived, pieces) = match sink {
            Sink::Kafka => read_topics(topics).await?,
            Sink::Json => read_files(&prefix, ".json", Inserts::read_canal_json).await?,
            Sink::Csv => read_files(&prefix, ".csv", Inserts::read_csv).await?,
        };
        arrived.tally.must_be(expected)?;
        let [own, server, mysql] = figures.cores;
        eprintln!(
            "  {sink:18} {:>9} rows/s {:>9} rows/CPU-s {:>6} MiB in {:.1} s; \
             cores: {own:.2}, server {server:.2}, MySQL {mysql:.2}; {} bytes a row in {pieces}",
            number(figures.rows_per_second),
            number(figures.rows_per_cpu_second),
            number(figures.peak_mib),
            figures.window_seconds,
            arrived.bytes / expected.rows,
        );
        Ok(figures)
    }
}

/// Also says in how many pieces the rows came.
async fn read_topics(topics: &mut Topics<'_>) -> Result<(Inserts, String)> {
    let (count, consumer, mut inserts) = (topics.count().await?, topics.consumer()?, Inserts::default());
    for _ in 0..count {
        inserts.read_canal_json(receive(&consumer)?.0.payload().context("a message has no value")?)?;
    }
    Ok((inserts, format!("{count} messages")))
}

/// A table has one version here, so the order of its paths is that of a replay.
async fn read_files(
    prefix: &Prefix,
    extension: &str,
    read: fn(&mut Inserts, &[u8]) -> Result<()>,
) -> Result<(Inserts, String)> {
    let is_data = |path: &String| path.contains("/CDC") && path.ends_with(extension);
    let paths: Vec<_> = prefix.list().await?.into_keys().filter(is_data).collect();
    let mut inserts = Inserts::default();
    for path in &paths {
        let content = prefix.get(path).await?.with_context(|| format!("{path} is gone"))?;
        read(&mut inserts, &content).with_context(|| format!("reading {path}"))?;
    }
    Ok((inserts, format!("{} files", paths.len())))
}
