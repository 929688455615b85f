//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, Subcommand, ValueEnum, value_parser};

use crate::contenders::{Contender, Protocol, Sink, Stream, ceiling};
use crate::workload::{Case, Part, Workload};

/// Measures the worker in $CHANGEFEED_BIN_DIR against Debezium and a bare producer.
#[derive(Parser)]
pub struct Options {
    /// The workloads to run, instead of all
    #[arg(value_delimiter = ',')]
    only: Vec<Workload>,
    /// Who runs them
    #[arg(long, value_delimiter = ',', default_value = "worker,exactly-once,ceiling,debezium")]
    contenders: Vec<Contender>,
    /// The protocols to compare, instead of all
    #[arg(long, value_delimiter = ',')]
    protocols: Vec<Protocol>,
    /// The cases of `storage`, instead of all
    #[arg(long, value_delimiter = ',')]
    cases: Vec<Case>,
    /// The sinks that `storage` compares, instead of all
    #[arg(long, value_delimiter = ',')]
    sinks: Vec<Sink>,
    /// The topics that `kafka-source` reads, instead of all
    #[arg(long, value_delimiter = ',')]
    streams: Vec<Stream>,
    /// The parts of `mysql`, instead of all
    #[arg(long, value_delimiter = ',')]
    parts: Vec<Part>,
    /// How many runs each median is taken of
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u32).range(1..))]
    pub runs: u32,
    /// Multiplies the numbers of rows, and the times of warming up and of watching
    #[arg(long, default_value_t = 1.0, value_parser = scale)]
    pub scale: f64,
    /// Measures nothing: prepares the workloads, writes a manifest for each, and keeps the servers up
    #[arg(long)]
    pub hold: bool,
    /// Where results and manifests go
    #[arg(long, default_value = "target/bench")]
    pub out: PathBuf,
    #[command(subcommand)]
    pub helper: Option<Helper>,
}

/// What runs as a process of its own, so that its CPU time can be told from ours.
#[derive(Subcommand)]
pub enum Helper {
    #[command(hide = true)]
    Ceiling(ceiling::Arguments),
}

impl Options {
    pub fn workloads(&self) -> impl Iterator<Item = Workload> {
        chosen(&self.only)
    }

    pub fn protocols(&self) -> impl Iterator<Item = Protocol> {
        chosen(&self.protocols)
    }

    pub fn cases(&self) -> impl Iterator<Item = Case> {
        chosen(&self.cases)
    }

    pub fn sinks(&self) -> impl Iterator<Item = Sink> {
        chosen(&self.sinks)
    }

    pub fn streams(&self) -> impl Iterator<Item = Stream> {
        chosen(&self.streams)
    }

    pub fn parts(&self) -> impl Iterator<Item = Part> {
        chosen(&self.parts)
    }

    pub fn includes(&self, contender: Contender) -> bool {
        self.contenders.contains(&contender)
    }

    pub fn scaled_seconds(&self, seconds: f64) -> Duration {
        Duration::from_secs_f64((seconds * self.scale).max(1.0))
    }
}

/// All, if none is named.
fn chosen<T: ValueEnum + Copy + PartialEq>(named: &[T]) -> impl Iterator<Item = T> {
    T::value_variants().iter().copied().filter(|each| named.is_empty() || named.contains(each))
}

fn scale(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|scale| (0.001..=100.0).contains(scale)).ok_or("give a number from 0.001 to 100")
}
