//! `make bench`: our worker, Debezium and a bare producer on the same servers. docs/performance.md has the method.

mod contenders;
mod data;
mod measure;
mod options;
mod report;
mod scenarios;
mod topics;
mod workload;

use std::fs;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use changefeed_e2e::{Kafka, KafkaOptions, keep_logs_quiet};
use clap::Parser;
use options::{Helper, Options};
use report::Results;
use scenarios::Bench;
use workload::Workload;

/// What `kafka-server-start.sh` uses, with more heap, and regions in which a batch of 1 MB is an ordinary object.
const BROKER_JVM: &[&str] =
    &["-Xms2g", "-Xmx2g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:G1HeapRegionSize=16m"];

fn main() -> ExitCode {
    keep_logs_quiet();
    let options = Options::parse();
    let outcome = match &options.helper {
        Some(Helper::Ceiling(ceiling)) => ceiling.produce(),
        None => run(&options),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("The benchmark failed: {error:#}");
            ExitCode::FAILURE
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn run(options: &Options) -> Result<()> {
    fs::create_dir_all(&options.out)?;
    if options.hold {
        return Bench { kafka: &start_broker().await?, options }.hold().await;
    }

    let needs_broker = options.workloads().any(|workload| workload != Workload::Mysql);
    let mut kafka = if needs_broker { Some(start_broker().await?) } else { None };
    let (mut results, mut source) = (Results::new(options), None);
    for workload in options.workloads() {
        eprintln!("\n{workload}");
        let began = Instant::now();
        if workload == Workload::Mysql {
            // It comes last, and has servers of its own.
            (kafka, source) = (None, None);
        }
        let outcome = match &kafka {
            Some(kafka) => Bench { kafka, options }.run(workload, &mut source, &mut results).await,
            None => scenarios::mysql::run(options, &mut results.mysql).await,
        };
        if let Err(error) = outcome {
            eprintln!("  failed: {error:#}");
            results.failed.push(workload);
        }
        eprintln!("  took {:.0} s", began.elapsed().as_secs_f64());
        results.save(&options.out)?;
    }
    println!("\n{}", results.markdown());
    eprintln!("This and a chart are in {}.", options.out.display());
    ensure!(results.failed.is_empty(), "not every workload finished; the reasons are above");
    Ok(())
}

async fn start_broker() -> Result<Kafka> {
    Kafka::start_with(KafkaOptions::default().jvm_flags(BROKER_JVM).property("log.segment.delete.delay.ms", 0)).await
}
