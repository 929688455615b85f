//! The results so far, as Markdown and as a chart.

mod chart;
mod scaling;
mod targets;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::contenders::{Contender, Protocol, Sink, Stream};
use crate::measure::window::Figures;
use crate::options::Options;
use crate::scenarios::mysql::Timings;
use crate::scenarios::{Growth, Idle, Latency, Loads, Start};
use crate::workload::{Case, Workload};

/// Medians.
#[derive(Default)]
pub struct Results {
    heading: String,
    pub drains: BTreeMap<(Workload, Contender), Figures>,
    pub protocols: BTreeMap<(Workload, Protocol), Figures>,
    pub sinks: BTreeMap<(Case, Sink), Figures>,
    pub streams: BTreeMap<Stream, Figures>,
    /// By the number of workers.
    pub workers: BTreeMap<usize, Loads>,
    pub latency: Option<Latency>,
    pub debezium_latency: Option<Latency>,
    pub eager_debezium_latency: Option<Latency>,
    pub idle: Option<Idle>,
    pub start: Option<Start>,
    pub growth: Option<Growth>,
    pub mysql: Timings,
    pub failed: Vec<Workload>,
}

impl Results {
    pub fn new(options: &Options) -> Self {
        let cores = std::thread::available_parallelism().map_or(0, usize::from);
        let mut heading = format!("Runs for each median: {}. Scale: {}. Cores: {cores}.", options.runs, options.scale);
        if cfg!(debug_assertions) {
            heading.push_str(" This is a debug build, whose figures mean nothing.");
        }
        Self { heading, ..Self::default() }
    }

    pub fn save(&self, dir: &Path) -> Result<()> {
        fs::write(dir.join("results.md"), self.markdown())?;
        Ok(fs::write(dir.join("performance.svg"), chart::draw(self))?)
    }

    pub fn markdown(&self) -> String {
        let tables = [
            self.drain_table(),
            self.protocol_table(),
            self.sink_table(),
            self.stream_table(),
            self.worker_table(),
            self.mysql_table(),
            self.latency_table(),
            self.growth_table(),
            targets::table(self),
        ];
        let failures: String = self.failed.iter().map(|workload| format!("\nFailed: {workload}.\n")).collect();
        format!("{}\n{}{failures}", self.heading, tables.concat())
    }

    /// Whether the broker is still cold.
    pub fn is_first_drain(&self) -> bool {
        self.drains.is_empty()
            && self.protocols.is_empty()
            && self.sinks.is_empty()
            && self.streams.is_empty()
            && self.workers.is_empty()
    }

    fn drained(&self) -> BTreeSet<Workload> {
        self.drains.keys().map(|&(workload, _)| workload).collect()
    }

    /// A figure of `contender`, divided by that of `other`.
    fn ratio(
        &self,
        workload: Workload,
        [contender, other]: [Contender; 2],
        figure: fn(&Figures) -> f64,
    ) -> Option<f64> {
        let of = |contender| self.drains.get(&(workload, contender)).map(figure);
        Some(of(contender)? / of(other)?)
    }

    fn drain_table(&self) -> String {
        let rows = self.drains.iter().map(|(&(workload, contender), figures)| {
            let cell = |figure: fn(&Figures) -> f64| {
                let ratio = self.ratio(workload, [contender, Contender::Debezium], figure);
                with_ratio(figure(figures), ratio.filter(|_| contender != Contender::Debezium))
            };
            [
                workload.to_string(),
                contender.to_string(),
                cell(|figures| figures.rows_per_second),
                cell(|figures| figures.rows_per_cpu_second),
                // The ceiling's is mostly its sample.
                if contender == Contender::Ceiling { String::new() } else { cell(|figures| figures.peak_mib) },
                format!("{:.1}", figures.window_seconds),
            ]
        });
        table(["Workload", "", "Rows/s (× Debezium)", "Rows per CPU-second", "Peak MiB", "Window, s"], rows)
    }

    /// A protocol's rows per CPU-second, in percent of the baseline's.
    fn percent_of(&self, workload: Workload, [protocol, baseline]: [Protocol; 2]) -> Option<f64> {
        let of = |protocol| self.protocols.get(&(workload, protocol)).map(|figures| figures.rows_per_cpu_second);
        Some(100.0 * of(protocol)? / of(baseline)?)
    }

    fn protocol_table(&self) -> String {
        let rows = self.protocols.iter().map(|(&(workload, protocol), figures)| {
            let percent = |baseline| self.percent_of(workload, [protocol, baseline]).map(|it| number(it) + "%");
            [
                workload.to_string(),
                protocol.to_string(),
                number(figures.rows_per_second),
                number(figures.rows_per_cpu_second),
                percent(Protocol::Debezium).unwrap_or_default(),
                percent(Protocol::DebeziumWithoutSchemas).unwrap_or_default(),
                number(figures.peak_mib),
                format!("{:.1}", figures.window_seconds),
            ]
        });
        let (per_cpu, bare) = ("Rows per CPU-second", "Of it without schemas");
        table(["Workload", "", "Rows/s", per_cpu, "Of debezium", bare, "Peak MiB", "Window, s"], rows)
    }

    /// A figure of `sink`, divided by that of the Kafka sink.
    fn ratio_to_kafka(&self, case: Case, sink: Sink, figure: fn(&Figures) -> f64) -> Option<f64> {
        let of = |sink| self.sinks.get(&(case, sink)).map(figure);
        Some(of(sink)? / of(Sink::Kafka)?)
    }

    fn sink_table(&self) -> String {
        let rows = self.sinks.iter().map(|(&(case, sink), figures)| {
            let cell = |figure: fn(&Figures) -> f64| {
                with_ratio(figure(figures), self.ratio_to_kafka(case, sink, figure).filter(|_| sink != Sink::Kafka))
            };
            [
                case.to_string(),
                sink.to_string(),
                cell(|figures| figures.rows_per_second),
                cell(|figures| figures.rows_per_cpu_second),
                number(figures.peak_mib),
                format!("{:.1}", figures.window_seconds),
            ]
        });
        table(["Case", "Sink", "Rows/s (× Kafka)", "Rows per CPU-second", "Peak MiB", "Window, s"], rows)
    }

    fn mysql_table(&self) -> String {
        let rows = self.mysql.medians().map(|(entrant, rows, seconds)| {
            [entrant.part().to_string(), entrant.to_string(), number(rows), number(seconds), number(rows / seconds)]
        });
        table(["Part", "", "Rows", "Seconds", "Rows/s"], rows)
    }

    fn latency_table(&self) -> String {
        let latencies = [
            ("Debezium", self.debezium_latency),
            ("Debezium without waits", self.eager_debezium_latency),
            ("changefeed", self.latency),
        ];
        let rows = latencies.into_iter().filter_map(|(name, latency)| {
            let Latency { p50_millis, p99_millis, rows_per_second } = latency?;
            Some([name.to_owned(), number(p50_millis), number(p99_millis), number(rows_per_second)])
        });
        table(["Commit to consumer", "p50, ms", "p99, ms", "Rows/s"], rows)
    }

    fn growth_table(&self) -> String {
        let rows = self.growth.iter().flatten();
        let rows = rows.map(|(rows, figures)| [*rows as f64, figures.total_seconds, figures.peak_mib].map(number));
        table(["Rows through changefeed", "Seconds", "Peak MiB"], rows)
    }
}

fn with_ratio(figure: f64, ratio: Option<f64>) -> String {
    number(figure) + &ratio.map_or(String::new(), |ratio| format!(" ({}×)", number(ratio)))
}

/// Nothing, if there are no rows. Columns line up, so that it reads in a terminal too.
fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut lines: Vec<_> = [header.map(str::to_owned)].into_iter().chain(rows).collect();
    if lines.len() == 1 {
        return String::new();
    }
    let widths: [usize; N] =
        std::array::from_fn(|column| lines.iter().map(|line| line[column].chars().count()).fold(3, usize::max));
    lines.insert(1, widths.map(|width| "-".repeat(width)));
    let lines = lines.iter().map(|line| {
        let cells: String = line.iter().zip(widths).map(|(cell, width)| format!("| {cell:width$} ")).collect();
        format!("{cells}|\n")
    });
    format!("\n{}", lines.collect::<String>())
}

/// Three significant digits, and commas between thousands.
pub fn number(value: f64) -> String {
    if !value.is_normal() {
        return value.to_string();
    }
    let spare_digits = value.log10().floor() as i32 - 2;
    if spare_digits < 0 {
        return format!("{value:.*}", spare_digits.unsigned_abs().min(3) as usize);
    }
    let step = 10_f64.powi(spare_digits);
    let mut digits = format!("{:.0}", (value / step).round() * step);
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    digits
}

#[test]
fn numbers_have_three_significant_digits() {
    let numbers = [0.0, 0.0512, 3.456, 45.67, 999.0, 1234.0, 1_235_678.0].map(number);
    assert_eq!(numbers, ["0", "0.051", "3.46", "45.7", "999", "1,230", "1,240,000"]);
}
