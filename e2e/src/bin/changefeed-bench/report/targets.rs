//! The project's targets, each with its figure. One whose figure was not measured is left out.

use super::{Results, number};
use crate::contenders::Contender::{Ceiling, Debezium, ExactlyOnce, Worker};
use crate::contenders::{Protocol, Sink};
use crate::measure::window::Figures;
use crate::scenarios::mysql::Entrant;
use crate::workload::Workload::{Bulk, BulkSchemas, Large, Oltp, Snapshot, Tables, Wide};
use crate::workload::{Case, Part};

/// "Ten times the time and no more memory" is judged with this much room for noise.
const NOISE: f64 = 1.1;

#[derive(Clone, Copy)]
enum Bound {
    AtLeast(f64),
    AtMost(f64),
    Under(f64),
}

pub fn table(results: &Results) -> String {
    let mut rows = Vec::new();
    let mut judge = |what: &str, figure: Option<f64>, bound, unit: &str| {
        let Some(figure) = figure else { return };
        let (words, limit, met) = match bound {
            Bound::AtLeast(limit) => ("at least", limit, figure >= limit),
            Bound::AtMost(limit) => ("at most", limit, figure <= limit),
            Bound::Under(limit) => ("under", limit, figure < limit),
        };
        let verdict = match (figure.is_finite(), met) {
            (false, _) => "too short to tell",
            (true, true) => "met",
            (true, false) => "**missed**",
        };
        rows.push([what.to_owned(), format!("{words} {limit}{unit}"), number(figure) + unit, verdict.to_owned()]);
    };

    let speed: fn(&Figures) -> f64 = |figures| figures.rows_per_second;
    for (workload, least) in [(Bulk, 5.0), (BulkSchemas, 5.0), (Oltp, 5.0), (Wide, 3.0), (Large, 3.0), (Tables, 3.0)] {
        let ratio = results.ratio(workload, [Worker, Debezium], |figures| figures.rows_per_cpu_second);
        judge(&format!("{workload}: rows per CPU-second"), ratio, Bound::AtLeast(least), "× Debezium");
    }
    for (workload, least) in [(Bulk, 3.5), (BulkSchemas, 3.5), (Oltp, 3.5), (Snapshot, 2.5)] {
        let ratio = results.ratio(workload, [Worker, Debezium], speed);
        judge(&format!("{workload}: rows/s"), ratio, Bound::AtLeast(least), "× Debezium");
    }
    for workload in [Bulk, BulkSchemas] {
        let percent = results.ratio(workload, [Worker, Ceiling], speed).map(|ratio| 100.0 * ratio);
        judge(&format!("{workload}: rows/s"), percent, Bound::AtLeast(70.0), "% of the ceiling");
    }
    for workload in results.drained() {
        let ratio = results.ratio(workload, [Worker, Debezium], |figures| figures.peak_mib);
        judge(&format!("{workload}: peak memory"), ratio, Bound::AtMost(0.1), "× Debezium");
    }
    for workload in results.drained() {
        let percent = results.ratio(workload, [ExactlyOnce, Worker], speed).map(|ratio| 100.0 * ratio);
        judge(&format!("{workload}: rows/s, exactly once"), percent, Bound::AtLeast(80.0), "% of the default");
    }
    for &(workload, protocol) in results.protocols.keys().filter(|(_, protocol)| !protocol.is_baseline()) {
        let percent = results.percent_of(workload, [protocol, Protocol::Debezium]);
        judge(&format!("{workload}: {protocol}"), percent, Bound::AtLeast(80.0), "% of debezium");
    }
    for sink in [Sink::Json, Sink::Csv] {
        let ratio = results.ratio_to_kafka(Case::Bulk, sink, speed);
        judge(&format!("{Bulk} to {sink}: rows/s"), ratio, Bound::AtLeast(1.0), "× Kafka");
        let peak = results.sinks.get(&(Case::Tables, sink)).map(|figures| figures.peak_mib);
        judge(&format!("{Tables} to {sink}: peak memory"), peak, Bound::AtMost(256.0), " MiB");
    }
    let percent = results.percent_of_one_worker(4);
    judge(&format!("{Tables}: CPU of the busiest of four workers"), percent, Bound::AtMost(40.0), "% of one alone");
    let ratio = results.mysql.ratio(Entrant::Worker, |other| matches!(other, Entrant::Replica(_)));
    judge(&format!("{}: rows/s", Part::Replica), ratio, Bound::AtLeast(1.0), "× the faster replica");
    let ratio = results.mysql.ratio(Entrant::Controller, |other| matches!(other, Entrant::BestFixed(_)));
    let percent = ratio.map(|ratio| 100.0 * ratio);
    judge(&format!("{}: rows/s", Part::Throttled), percent, Bound::AtLeast(90.0), "% of the best fixed concurrency");
    let ratio = results.mysql.ratio(Entrant::Diff, |other| other == Entrant::Scan).map(f64::recip);
    judge(&format!("{}: the time of diff", Part::Diff), ratio, Bound::AtMost(2.0), "× one scan");
    judge("Idle: memory", results.idle.map(|idle| idle.resident_mib), Bound::Under(25.0), " MiB");
    judge("Idle: CPU", results.idle.map(|idle| idle.percent_of_core), Bound::Under(0.5), "% of a core");

    if let Some(ours) = results.latency {
        // A busy machine may not reach the intended load.
        let what = format!("Latency at {} rows/s: p99", number(ours.rows_per_second));
        let theirs = [results.debezium_latency, results.eager_debezium_latency].into_iter().flatten();
        let ratio = theirs.map(|theirs| ours.p99_millis / theirs.p99_millis).reduce(f64::max);
        judge(&what, ratio, Bound::AtMost(1.0), "× Debezium");
        judge(&what, Some(ours.p99_millis), Bound::Under(20.0), " ms");
    }

    judge("First start to first message", results.start.map(|start| start.first), Bound::Under(1.0), " s");
    judge("Restart to first message", results.start.map(|start| start.again), Bound::Under(1.0), " s");

    let growth = |figure: fn(&Figures) -> f64| results.growth.map(|[(_, few), (_, many)]| figure(&many) / figure(&few));
    judge("Ten times the rows: time", growth(|figures| figures.total_seconds), Bound::AtMost(10.0 * NOISE), "×");
    judge("Ten times the rows: peak memory", growth(|figures| figures.peak_mib), Bound::AtMost(NOISE), "×");
    super::table(["", "Target", "Measured", ""], rows.into_iter())
}
