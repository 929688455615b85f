//! Prometheus metrics. Counters count as things happen; gauges are read off the report at each scrape.

use std::fs;

use changefeed_crds::process_metrics::{DESCRIPTORS, FILES, Process};
use changefeed_crds::reason::Retry;
use changefeed_crds::report::{Report, State};
use changefeed_model::{Change, Reason, RowOp};
use jiff::Timestamp;
use prometheus_client::encoding::text::encode_eof;
use prometheus_client::encoding::text::encode_registry;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use super::stages;
use super::trends::{Figures, Totals};

const PREFIX: &str = "changefeed";

/// In the order of `Metrics::changes`.
const KINDS: [&str; 5] = ["insert", "update", "delete", "read", "ddl"];

type Labelled<M> = Family<[(&'static str, String); 1], M>;

pub(super) struct Metrics {
    registry: Registry,
    started: Timestamp,
    changes: [Counter; KINDS.len()],
    errors: Labelled<Counter>,
    pub(super) messages: Counter,
    pub(super) bytes: Counter,
    pub(super) checkpoints: Counter,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix(PREFIX);
        let mut counter = |name: &str, help: &str| {
            let counter = Counter::default();
            registry.register(name, help, counter.clone());
            counter
        };
        let messages = counter("sink_messages", "Messages that the sink has acknowledged");
        let bytes = counter("sink_bytes", "Their size, before compression");
        let checkpoints = counter("checkpoints", "Checkpoints stored");
        let (by_kind, errors) = (Labelled::<Counter>::default(), Labelled::<Counter>::default());
        // Prometheus sees no increase in a series that begins at 1.
        for reason in Reason::ALL.iter().filter(|reason| reason.retry() != Retry::NotNeeded) {
            errors.get_or_create_owned(&[("reason", reason.to_string())]);
        }
        let changes = KINDS.map(|kind| by_kind.get_or_create_owned(&[("kind", kind.to_owned())]));
        registry.register("changes", "Rows and DDL statements handed to the sink", by_kind);
        registry.register("errors", "Errors that stopped or blocked the pipeline", errors.clone());
        Self { registry, started: Timestamp::now(), changes, errors, messages, bytes, checkpoints }
    }
}

impl Metrics {
    pub(super) fn count(&self, change: Change<'_>, count: u64) {
        let kind = match change {
            Change::Rows { batch, .. } => match batch.op() {
                RowOp::Insert => 0,
                RowOp::Update => 1,
                RowOp::Delete => 2,
                RowOp::Read => 3,
            },
            Change::Ddl(_) => 4,
            Change::Marker => return,
        };
        self.changes[kind].inc_by(count);
    }

    pub(super) fn totals(&self) -> Totals {
        Totals { changes: self.changes.iter().map(|count| count.get()).sum(), bytes: self.bytes.get() }
    }

    pub(super) fn error(&self, reason: Reason) {
        self.errors.get_or_create(&[("reason", reason.to_string())]).inc();
    }

    pub(super) fn render(&self, report: &Report, figures: &Figures) -> String {
        let process = Process {
            program: "worker",
            started: self.started,
            files: FILES.map(|path| fs::read_to_string(path).unwrap_or_default()),
            descriptors: fs::read_dir(DESCRIPTORS).ok().map(Iterator::count),
        };
        let (mut text, mut current) = (process.encode(), gauges(report));
        let [rows @ .., _ddl] = &self.changes;
        stages::register(&mut current, figures, rows.iter().map(|count| count.get()).sum());
        encode_registry(&mut text, &current)
            .and_then(|()| encode_registry(&mut text, &self.registry))
            .and_then(|()| encode_eof(&mut text))
            .expect("a string takes any text");
        text
    }
}

/// What is not known yet is left out, rather than shown as zero.
fn gauges(report: &Report) -> Registry {
    let mut registry = Registry::with_prefix(PREFIX);
    let (position, limits) = (report.position.as_ref(), report.limits.as_ref());
    let copy = report.copy.as_ref();
    for (name, help, value) in [
        ("ready", "1 while the checkpoint advances or the feed has caught up", Some(f64::from(report.ready))),
        ("lag_seconds", "How far the checkpoint is behind the source's clock", report.lag_seconds),
        (
            "checkpoint_timestamp_seconds",
            "The time up to which all is delivered",
            position.and_then(|at| at.known_time()).map(|time| time.as_millisecond() as f64 / 1e3),
        ),
        ("epoch", "The epoch of the stored checkpoint", position.map(|at| at.epoch as f64)),
        ("max_message_bytes", "T, the feed's max-message-bytes", limits.map(|limits| limits.max_message_bytes as f64)),
        ("copy_tables", "Tables in the latest copy", copy.map(|copy| copy.tables_total as f64)),
        ("copy_tables_done", "How many of them are complete", copy.map(|copy| copy.tables_done as f64)),
        ("copy_rows", "Rows that it has read", copy.map(|copy| copy.rows as f64)),
        ("copy_estimated_rows", "An estimate of all its rows", copy.map(|copy| copy.estimated_rows as f64)),
        ("copy_seconds_left", "An estimate", copy.and_then(|copy| copy.seconds_left).map(|seconds| seconds as f64)),
        ("warnings", "How many warnings the report holds", Some(report.warnings.len() as f64)),
    ] {
        if let Some(value) = value {
            registry.register(name, help, ConstGauge::new(value));
        }
    }

    let states = Labelled::<Gauge>::default();
    for state in State::ALL {
        states.get_or_create(&[("state", state.to_string())]).set((*state == report.state).into());
    }
    registry.register("state", "1 for the worker's current state", states);
    let topics = Labelled::<Gauge>::default();
    for limit in limits.iter().flat_map(|limits| &limits.topics) {
        topics.get_or_create(&[("topic", limit.topic.clone())]).set(limit.max_message_bytes.cast_signed());
    }
    registry.register("topic_max_message_bytes", "K, the largest message that a topic takes", topics);
    registry
}
