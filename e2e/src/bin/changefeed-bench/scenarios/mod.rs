//! How each workload is run.

mod drain;
mod hold;
mod kafka_source;
mod latency;
pub mod mysql;
mod protocols;
mod storage;
mod worker_alone;
mod workers;

use anyhow::Result;
use changefeed_e2e::Kafka;
pub use latency::Latency;
pub use worker_alone::{Growth, Idle, Start};
pub use workers::Loads;

use crate::contenders::Contender;
use crate::data::Source;
use crate::options::Options;
use crate::report::Results;
use crate::workload::Workload;

pub struct Bench<'a> {
    pub kafka: &'a Kafka,
    pub options: &'a Options,
}

impl Bench<'_> {
    /// `kept` is the last workload's source. It serves again if it can, and is stopped otherwise.
    pub async fn run(&self, workload: Workload, kept: &mut Option<Source>, results: &mut Results) -> Result<()> {
        if workload.is_for_worker_alone() && !self.options.includes(Contender::Worker) {
            eprintln!("  is for the worker alone");
            return Ok(());
        }
        let dataset = workload.dataset(self.options.scale);
        let same = kept.take().filter(|source| Some(source.dataset) == dataset);
        if let Some(dataset) = dataset {
            let source = match same {
                Some(source) => source,
                None => Source::written(dataset).await?,
            };
            let source = kept.insert(source);
            return match workload {
                Workload::KafkaSource => self.kafka_source(source, results).await,
                Workload::Workers => self.workers(source, results).await,
                _ if workload.compares_protocols() => self.protocols(workload, source, results).await,
                _ => self.drain(workload, source, results).await,
            };
        }
        match workload {
            Workload::Storage => self.storage(results).await?,
            Workload::Latency => self.latencies(results).await?,
            Workload::Idle => results.idle = Some(self.idle().await?),
            Workload::Start => results.start = Some(self.start().await?),
            _ => results.growth = Some(self.growth().await?),
        }
        Ok(())
    }
}
