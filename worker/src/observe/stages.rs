//! The metrics of the pipeline, spill, the source and the sink, read off their meters at each scrape.

use std::fmt;
use std::sync::atomic::AtomicU64;

use changefeed_model::meters::{FlushReason, Histogram, METERS, Phase, Setback};
use prometheus_client::encoding::{EncodeMetric, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use super::trends::{Figures, StorageFigures};
use crate::feed::Distance;

type Labelled<M> = Family<[(&'static str, &'static str); 1], M>;

pub(super) fn register(registry: &mut Registry, figures: &Figures, sent_rows: u64) {
    let (rows, busy) = (Labelled::<Counter>::default(), Labelled::<Counter<f64, AtomicU64>>::default());
    let meters = &METERS;
    for (name, stage, given_out) in [
        ("read", &meters.read, meters.read.rows.get()),
        ("transform", &meters.transform, meters.transform.rows.get()),
        ("encode", &meters.encode, meters.encode.rows.get()),
        ("send", &meters.send, sent_rows),
    ] {
        rows.get_or_create(&[("stage", name)]).inc_by(given_out);
        busy.get_or_create(&[("stage", name)]).inc_by(stage.busy_nanos.get() as f64 / 1e9);
    }
    registry.register("stage_rows", "Rows that each stage has given out", rows);
    registry.register("stage_busy_seconds", "Time for which each stage has worked", busy);
    let waited = ConstCounter::new(meters.sink_wait_nanos.get() as f64 / 1e9);
    registry.register("sink_wait_seconds", "Time spent waiting because too much was unacknowledged", waited);

    let bytes = |bytes: u64| Some(bytes as f64);
    let (distance_bytes, distance_offsets) = match figures.distance {
        Some(Distance::Bytes(count)) => (bytes(count), None),
        Some(Distance::Offsets(count)) => (None, Some(count as f64)),
        None => (None, None),
    };
    for (name, help, value) in [
        ("queue_bytes", "Read from the source, and not yet handed to the sink", bytes(meters.queued_bytes.get())),
        ("sink_unacknowledged_bytes", "Sent, and not yet acknowledged", bytes(meters.unacknowledged_bytes.get())),
        ("spill_bytes", "Rows that wait on disk", bytes(meters.spilled_bytes.get())),
        ("spill_quota_bytes", "The feed's spill-quota", bytes(figures.spill_quota_bytes)),
        ("source_distance_bytes", "Binlog beyond the checkpoint", distance_bytes),
        ("source_distance_offsets", "Offsets of the topic beyond the checkpoint", distance_offsets),
        (
            "source_retention_seconds",
            "How long the source's log is kept",
            figures.retention.map(|time| time.as_secs_f64()),
        ),
        (
            "source_retention_left_seconds",
            "Time until undelivered changes may be purged",
            figures.retention_left.map(|time| time.as_secs_f64()),
        ),
        (
            "sink_largest_message_ratio",
            "The largest message of the last five minutes, as a share of K",
            Some(figures.fullest_message),
        ),
    ] {
        if let Some(value) = value {
            registry.register(name, help, ConstGauge::new(value));
        }
    }

    for (name, help, histogram) in [
        ("sink_batch_size_bytes", "Encoded rows handed to the sink at once", Reading::of(&meters.batch_bytes, 1.0)),
        ("sink_checkpoint_seconds", "Time to store a checkpoint", Reading::of(&meters.checkpoint_micros, 1e6)),
    ] {
        registry.register(name, help, histogram);
    }
    if let Some(memory_bytes) = figures.sort_memory_bytes {
        register_sorter(registry.sub_registry_with_prefix("sorter"), memory_bytes);
    }
    match (figures.storage, figures.target_ceiling) {
        (Some(storage), _) => register_files(registry.sub_registry_with_prefix("storage"), storage),
        (_, Some(ceiling)) => register_target(registry.sub_registry_with_prefix("target"), ceiling),
        _ => register_messages(registry),
    }
}

fn register_sorter(registry: &mut Registry, memory_bytes: u64) {
    let (sorter, changes) = (&METERS.sorter, Labelled::<Counter>::default());
    for (step, count) in [("entered", &sorter.entered), ("released", &sorter.released), ("repeated", &sorter.repeats)] {
        changes.get_or_create(&[("step", step)]).inc_by(count.get());
    }
    registry.register("changes", "Rows and DDL messages, by what became of them", changes);
    registry.register("written_bytes", "Written to sorted runs", ConstCounter::new(sorter.written_bytes.get()));
    for (name, help, value) in [
        ("waiting_changes", "Rows and DDL messages that wait", sorter.waiting.get() as f64),
        ("memory_bytes", "What waits in memory", sorter.memory_bytes.get() as f64),
        ("memory_limit_bytes", "The feed's sort-memory", memory_bytes as f64),
        ("runs", "Sorted runs on disk", sorter.runs.get() as f64),
        (
            "skew_seconds",
            "From the partition that is furthest behind to the first",
            sorter.skew_millis.get() as f64 / 1e3,
        ),
    ] {
        registry.register(name, help, ConstGauge::new(value));
    }
}

fn register_messages(registry: &mut Registry) {
    registry.register("sink_message_size_bytes", "Acknowledged messages", Reading::of(&METERS.message_bytes, 1.0));
    registry.register(
        "sink_acknowledgement_seconds",
        "From queueing a message to its acknowledgement, for a sample",
        Reading::of(&METERS.acknowledgement_micros, 1e6),
    );
}

fn register_files(registry: &mut Registry, storage: StorageFigures) {
    let (files, stored) = (&METERS.files, Labelled::<Counter>::default());
    for reason in FlushReason::ALL {
        stored.get_or_create(&[("reason", reason.name())]).inc_by(files.stored(reason));
    }
    registry.register("files", "Data files stored, by why they were closed", stored);
    registry.register("expired_files", "Data files deleted for their age", ConstCounter::new(files.expired.get()));
    registry.register("file_size_bytes", "Data files stored", Reading::of(&files.bytes, 1.0));
    registry.register("upload_seconds", "Time to store a data file", Reading::of(&files.upload_micros, 1e6));
    for (name, help, value) in [
        ("buffered_bytes", "Lines that wait in memory", files.buffered_bytes.get() as f64),
        ("spool_bytes", "Lines that wait on disk", files.spooled_bytes.get() as f64),
        ("spool_quota_bytes", "The feed's spool-disk-quota", storage.spool_quota_bytes as f64),
        ("flush_interval_seconds", "The feed's flush-interval", storage.flush_interval.as_secs_f64()),
    ] {
        registry.register(name, help, ConstGauge::new(value));
    }
}

fn register_target(registry: &mut Registry, ceiling: usize) {
    let (target, retries) = (&METERS.target, Labelled::<Counter>::default());
    for setback in Setback::ALL {
        retries.get_or_create(&[("cause", setback.name())]).inc_by(target.setbacks(setback));
    }
    registry.register("retries", "Attempts at a transaction that failed for a passing cause", retries);
    for (name, help, count) in [
        ("collapsed_changes", "Changes folded into another of the same row", target.collapsed.get()),
        ("conflicts", "Changes that waited for another transaction with one of their keys", target.conflicts.get()),
        ("ddl_statements", "DDL statements run", target.ddl_micros.buckets().map(|(_, count)| count).sum()),
    ] {
        registry.register(name, help, ConstCounter::new(count));
    }
    for (name, help, seconds) in [
        ("busy_seconds", "The summed time of all attempts at transactions", target.busy_nanos.get() as f64 / 1e9),
        ("ddl_seconds", "The summed time of DDL statements", target.ddl_micros.sum() as f64 / 1e6),
    ] {
        registry.register(name, help, ConstCounter::new(seconds));
    }
    registry.register("transaction_seconds", "Committed transactions", Reading::of(&target.transaction_micros, 1e6));

    registry.register("concurrency_ceiling", "The feed's worker-count", ConstGauge::new(ceiling as f64));
    if let limit @ 1.. = target.concurrency_limit.get() {
        registry.register("concurrency_limit", "How many transactions may run at once", ConstGauge::new(limit as f64));
        let phases = Labelled::<Gauge>::default();
        for phase in Phase::ALL {
            phases.get_or_create(&[("phase", phase.name())]).set(target.is_in(phase).into());
        }
        registry.register("congestion_phase", "1 for what the congestion controller is doing", phases);
    }
}

/// A histogram at one moment.
#[derive(Debug)]
struct Reading {
    sum: f64,
    buckets: Vec<(f64, u64)>,
}

impl Reading {
    /// `per_unit` of the histogram's own units make one of the metric's.
    fn of<const FIRST: u64>(histogram: &Histogram<FIRST>, per_unit: f64) -> Self {
        let scaled = |value: u64| value as f64 / per_unit;
        let buckets = histogram.buckets().map(|(bound, count)| (bound.map_or(f64::INFINITY, scaled), count));
        Self { sum: scaled(histogram.sum()), buckets: buckets.collect() }
    }
}

impl EncodeMetric for Reading {
    fn encode(&self, mut encoder: MetricEncoder) -> fmt::Result {
        let count = self.buckets.iter().map(|(_, count)| count).sum();
        encoder.encode_histogram::<NoLabelSet>(self.sum, count, &self.buckets, None)
    }

    fn metric_type(&self) -> MetricType {
        MetricType::Histogram
    }
}
