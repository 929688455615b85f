//! Servers and manifests for running the worker by hand, under a profiler.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Result, ensure};
use changefeed_e2e::storage::{Prefix, StoreKind};
use changefeed_e2e::{Feed, SchemaRegistry};
use clap::ValueEnum;

use super::Bench;
use super::storage::Sealed;
use crate::contenders::worker;
use crate::data::Source;
use crate::topics::Topics;
use crate::workload::{Case, Workload};

/// Stands in each manifest for what makes the feed's name new.
const PLACEHOLDER: &str = "FRESH";

impl Bench<'_> {
    /// Returns only if it fails. The servers end with this process.
    pub async fn hold(&self) -> Result<()> {
        let (mut sources, mut topics): (Vec<Source>, _) = (Vec::new(), BTreeSet::new());
        for workload in self.options.workloads() {
            if workload == Workload::Storage {
                for case in self.options.cases() {
                    let source = self.hold_storage(case).await?;
                    topics.extend(source.topics());
                    sources.push(source);
                }
            }
            let Some(dataset) = workload.dataset(self.options.scale) else {
                continue;
            };
            eprintln!("{workload}");
            if sources.last().is_none_or(|source| source.dataset != dataset) {
                sources.push(Source::written(dataset).await?);
            }
            let source = &sources[sources.len() - 1];
            topics.extend(source.topics());
            let name = name_of(workload);
            if workload.compares_protocols() {
                let registry = SchemaRegistry::shared().await?;
                for protocol in self.options.protocols() {
                    let feed = protocol.feed(source, self.kafka, registry);
                    self.write_manifest(&format!("{name}-{}", name_of(protocol)), feed, source)?;
                }
            } else if workload == Workload::KafkaSource {
                for stream in self.options.streams() {
                    let feed = stream.reader(&self.fill(stream, source).await?, self.kafka);
                    self.write_manifest(&format!("{name}-{}", name_of(stream)), feed, source)?;
                }
            } else {
                let feed = worker::feed(workload, source, self.kafka);
                let feed = if workload == Workload::Snapshot { feed } else { worker::ending_now(feed) };
                let feed = if workload == Workload::Workers { feed.set("workers", 4) } else { feed };
                self.write_manifest(&name, feed, source)?;
            }
        }
        ensure!(!sources.is_empty(), "--hold needs a workload that is written beforehand, such as bulk");
        Topics::create(self.kafka, topics.into_iter().collect()).await?;
        println!(
            "\nKafka is at {}. A feed of a new name starts from the beginning, so for each run:\n\n  \
             sed \"s/{PLACEHOLDER}/$(date +%s%N)/\" MANIFEST > feed.yaml\n  \
             changefeed-worker run feed.yaml --listen 127.0.0.1:0\n\n\
             The worker exits after the last row. Before the first it reads the binlog once, looking for DDL.\n\
             Messages pile up in the same topics. Ctrl-C, or killing process {}, removes everything.",
            self.kafka.address(),
            std::process::id()
        );
        std::future::pending().await
    }

    async fn hold_storage(&self, case: Case) -> Result<Source> {
        let Sealed { source, target_ts, .. } =
            Sealed::new(Source::written(case.dataset(self.options.scale)).await?).await?;
        for sink in self.options.sinks() {
            let prefix = Prefix::shared(StoreKind::Minio, PLACEHOLDER).await?;
            let feed = sink.feed(&source, self.kafka, &prefix).set("target-ts", target_ts.as_str());
            self.write_manifest(&format!("storage-{}-{}", name_of(case), name_of(sink)), feed, &source)?;
        }
        Ok(source)
    }

    fn write_manifest(&self, name: &str, mut feed: Feed, source: &Source) -> Result<()> {
        feed.name = format!("bench-{PLACEHOLDER}");
        let file = self.options.out.join(format!("{name}.yaml"));
        fs::write(&file, feed.manifest())?;
        println!("{}: {} rows, from {}", file.display(), source.dataset.rows, source.mysql.address());
        Ok(())
    }
}

/// As the command line has it.
fn name_of(value: impl ValueEnum) -> String {
    value.to_possible_value().map_or_else(String::new, |value| value.get_name().to_owned())
}
