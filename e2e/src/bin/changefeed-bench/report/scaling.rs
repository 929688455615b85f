//! The tables of the Kafka source and of several workers.

use super::{Results, number, table};

impl Results {
    pub(super) fn stream_table(&self) -> String {
        let rows = self.streams.iter().map(|(stream, figures)| {
            let figures =
                [figures.rows_per_second, figures.rows_per_cpu_second, figures.peak_mib, figures.total_seconds];
            let [speed, per_cpu, peak, seconds] = figures.map(number);
            [stream.to_string(), speed, per_cpu, peak, seconds]
        });
        table(["Kafka source", "Rows/s", "Rows per CPU-second", "Peak MiB", "Seconds"], rows)
    }

    /// The CPU of the busiest of that many workers, in percent of what one alone uses.
    pub(super) fn percent_of_one_worker(&self, count: usize) -> Option<f64> {
        Some(100.0 * self.workers.get(&count)?.busiest() / self.workers.get(&1)?.busiest())
    }

    pub(super) fn worker_table(&self) -> String {
        let list = |figures: &[f64]| figures.iter().copied().map(number).collect::<Vec<_>>().join(", ");
        let rows = self.workers.iter().map(|(count, loads)| {
            [
                count.to_string(),
                list(&loads.cpu_seconds),
                self.percent_of_one_worker(*count).map(|percent| number(percent) + "%").unwrap_or_default(),
                list(&loads.cpu_seconds_with_start),
                list(&loads.peak_mib),
                number(loads.server_cpu_seconds),
                number(loads.rows_per_second),
            ]
        });
        let header = [
            "Workers",
            "CPU-seconds of each",
            "Busiest, of one alone",
            "With the start",
            "Peak MiB",
            "MySQL's",
            "Rows/s",
        ];
        table(header, rows)
    }
}
