//! Each contender in turn drains what was written beforehand.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Debezium, Signal};
use rdkafka::Message;

use super::Bench;
use crate::contenders::ceiling::{Ceiling, Sampler};
use crate::contenders::debezium::{self, Tuning};
use crate::contenders::{Contender, log_end, worker};
use crate::data::Source;
use crate::measure::Tally;
use crate::measure::window::{Figures, watch};
use crate::report::{Results, number};
use crate::topics::Topics;
use crate::workload::Workload;

impl Bench<'_> {
    pub(super) async fn drain(&self, workload: Workload, source: &Source, results: &mut Results) -> Result<()> {
        let mut race = Race::new(self, workload, source).await?;
        let broker_warm_up = if results.is_first_drain() { debezium::WARM_UP_SECONDS } else { 0.0 };
        let mut record = |contender, figures| results.drains.insert((workload, contender), figures);
        let includes = |contender| self.options.includes(contender);
        if [Contender::Worker, Contender::ExactlyOnce, Contender::Ceiling].into_iter().any(includes) {
            // Runs that do not count. They give the sample, and warm the broker's JVM as long as Debezium's.
            race.warm_up(broker_warm_up).await?;
            let ceiling = if includes(Contender::Ceiling) { Some(race.sample().await?) } else { None };
            if includes(Contender::Worker) {
                record(Contender::Worker, race.worker().await?);
            }
            if includes(Contender::ExactlyOnce) {
                record(Contender::ExactlyOnce, race.exactly_once().await?);
            }
            if let Some(ceiling) = ceiling {
                record(Contender::Ceiling, race.ceiling(&ceiling).await?);
            }
        }
        if includes(Contender::Debezium) {
            record(Contender::Debezium, race.debezium().await?);
        }
        race.topics.delete().await
    }

    /// For a scenario without such a race. It does nothing if another has gone before.
    pub(super) async fn warm_up_broker(&self, source: &Source, results: &Results) -> Result<()> {
        if results.is_first_drain() {
            let mut race = Race::new(self, Workload::Bulk, source).await?;
            race.warm_up(debezium::WARM_UP_SECONDS).await?;
            race.topics.delete().await?;
        }
        Ok(())
    }
}

pub(super) struct Race<'a> {
    bench: &'a Bench<'a>,
    workload: Workload,
    source: &'a Source,
    pub topics: Topics<'a>,
}

impl<'a> Race<'a> {
    pub async fn new(bench: &'a Bench<'a>, workload: Workload, source: &'a Source) -> Result<Self> {
        Ok(Self { bench, workload, source, topics: Topics::create(bench.kafka, source.topics()).await? })
    }

    /// Runs the worker at least once, and for at least this long at full scale.
    pub async fn warm_up(&mut self, seconds: f64) -> Result<()> {
        let mut worked = self.run_worker().await?.total_seconds;
        while worked < seconds * self.bench.options.scale {
            worked += self.run_worker().await?.total_seconds;
        }
        Ok(())
    }

    pub async fn worker(&mut self) -> Result<Figures> {
        self.repeat(Contender::Worker, self.source.expected, async |race| race.run_worker().await).await
    }

    /// Commit markers count as messages until the check, so the run goes on until the feed has finished.
    async fn exactly_once(&mut self) -> Result<Figures> {
        self.repeat(Contender::ExactlyOnce, self.source.expected, async |race| {
            race.topics.clear().await?;
            let feed = worker::feed(race.workload, race.source, race.bench.kafka).set("sink.delivery", "exactly-once");
            let feed = if race.workload == Workload::Snapshot { feed } else { worker::ending_now(feed) };
            let worker = worker::start(&feed)?;
            let figures = watch(&worker, race.source, &mut race.topics).await.with_context(|| log_end(&worker))?;
            worker.wait_for_reason("Finished").await?;
            worker.stop(Signal::TERM).await?;
            Ok(figures)
        })
        .await
    }

    async fn ceiling(&mut self, ceiling: &Ceiling) -> Result<Figures> {
        self.repeat(Contender::Ceiling, ceiling.expected, async |race| {
            race.topics.clear().await?;
            let process = ceiling.start(race.bench.kafka)?;
            watch(&process, race.source, &mut race.topics).await.with_context(|| log_end(&process))
        })
        .await
    }

    /// One JVM makes all runs. Its heap grows from one to the next, so its memory is that after the first.
    async fn debezium(&mut self) -> Result<Figures> {
        let jvm = debezium::start(self.bench.kafka).await?;
        let cold = self.run_debezium(&jvm).await?;
        let mut worked = cold.total_seconds;
        while Duration::from_secs_f64(worked) < self.bench.options.scaled_seconds(debezium::WARM_UP_SECONDS) {
            worked += self.run_debezium(&jvm).await?.total_seconds;
        }
        eprintln!("  {:12} warmed up for {worked:.0} s", Contender::Debezium);
        self.repeat(Contender::Debezium, self.source.expected, async |race| {
            Ok(Figures { peak_mib: cold.peak_mib, ..race.run_debezium(&jvm).await? })
        })
        .await
    }

    async fn repeat(
        &mut self,
        contender: Contender,
        expected: Tally,
        mut run: impl AsyncFnMut(&mut Self) -> Result<Figures>,
    ) -> Result<Figures> {
        let mut runs = Vec::new();
        for _ in 0..self.bench.options.runs {
            let figures = run(self).await.with_context(|| format!("running {contender}"))?;
            let bytes = self.check(contender, &expected).await.with_context(|| format!("checking {contender}"))?;
            let [own, broker, mysql] = figures.cores;
            eprintln!(
                "  {contender:12} {:>9} rows/s {:>9} rows/CPU-s {:>6} MiB in {:.1} s; \
                 cores: {own:.2}, broker {broker:.2}, MySQL {mysql:.2}; {} bytes a row",
                number(figures.rows_per_second),
                number(figures.rows_per_cpu_second),
                number(figures.peak_mib),
                figures.window_seconds,
                bytes / expected.rows,
            );
            runs.push(figures);
        }
        Ok(Figures::median(&runs))
    }

    /// Returns the bytes of the run's keys and values.
    pub async fn check(&mut self, contender: Contender, expected: &Tally) -> Result<u64> {
        let (mut bytes, mut last_ids, mut out_of_order) = (0, HashMap::new(), 0);
        let committed = (contender == Contender::ExactlyOnce).then_some(expected.messages());
        let arrived = self.topics.tally(self.workload, committed, |message, change| {
            bytes += (message.key_len() + message.payload_len()) as u64;
            let id = change.map(|change| change.id);
            out_of_order += u64::from(last_ids.insert(message.topic().to_owned(), id) >= Some(id));
        });
        arrived.await?.must_be(expected)?;
        let ids_rise = contender != Contender::Ceiling && !matches!(self.workload, Workload::Oltp | Workload::Snapshot);
        ensure!(!ids_rise || out_of_order == 0, "{out_of_order} rows are out of order");
        Ok(bytes)
    }

    async fn run_worker(&mut self) -> Result<Figures> {
        self.topics.clear().await?;
        let worker = worker::start(&worker::feed(self.workload, self.source, self.bench.kafka))?;
        let figures = watch(&worker, self.source, &mut self.topics).await.with_context(|| log_end(&worker))?;
        worker.stop(Signal::TERM).await?;
        Ok(figures)
    }

    async fn run_debezium(&mut self, jvm: &Debezium) -> Result<Figures> {
        self.topics.clear().await?;
        let connector =
            debezium::connect(jvm, self.workload, Tuning::Throughput, self.source, self.bench.kafka).await?;
        let figures = watch(jvm.process(), self.source, &mut self.topics).await;
        let figures = figures.with_context(|| log_end(jvm.process()))?;
        jvm.stop(&connector).await?;
        jvm.remove(&connector).await?;
        Ok(figures)
    }

    async fn sample(&mut self) -> Result<Ceiling> {
        let mut sampler = Sampler::new(self.topics.names.len());
        self.topics
            .tally(self.workload, None, |message, _| sampler.offer(message))
            .await?
            .must_be(&self.source.expected)?;
        sampler.finish(self.workload, self.source)
    }
}
