//! Resolves `spec.workers` and `spec.worker-pins`, and refuses what cannot be split.

use super::{Delivery, Protocol, SinkSettings, SourceMode, SourceSettings, SpecError, syntax};
use crate::filter::TableFilter;
use crate::resource::{ChangefeedSpec, MAX_PINS, MAX_WORKERS, WorkerPin};

pub(crate) const NOT_SYNCHRONIZED: &str = "must be 1 with source.synchronize-partitions, since each worker reads only \
    some partitions and so cannot order all of them";
pub(crate) const NOT_FROM_KAFKA_TO_TARGET: &str = "must be 1 from Kafka into a database: DDL, and rows that share a \
    unique key, must be applied in one order across all partitions. To apply faster, raise the sink's worker-count";
pub(crate) const NOT_FROM_KAFKA_TO_FILES: &str = "must be 1 from Kafka into storage: a table's files are one sequence, \
    which needs one order across all partitions";
pub(crate) const NOT_WHOLE_IN_TARGET: &str = "must be 1 with exactly-once delivery into a database, which applies each \
    source transaction whole: one transaction can change the tables of several workers";
pub(crate) const NO_TRANSACTION_TOPIC: &str = "must be 1 with sink.debezium.provide-transaction-metadata, which counts \
    the changes of each whole source transaction: one transaction can concern several workers";
pub(crate) const PINS_ONLY_TABLES: &str =
    "works only with a MySQL source; the partitions of a Kafka source are dealt round-robin, so remove it";

const SNAPSHOT_HAS_SEVERAL_ENDS: &str = "with source.mode snapshot, each of spec.workers ends at its own place in the \
    log, so their tables agree only if nothing writes by then. For one place, use snapshot-and-follow and then target-ts";

const WORKERS: &str = "spec.workers";
const PINS: &str = "spec.worker-pins";

/// How the work is shared. Two feeds' workers have the same shares exactly when these are equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkerSettings {
    /// At least 1.
    pub count: u32,
    /// The first that matches a table decides. Each names a worker below `count`; a single worker has none.
    pub pins: Vec<Pin>,
}

impl Default for WorkerSettings {
    fn default() -> Self {
        Self { count: 1, pins: Vec::new() }
    }
}

#[derive(Clone, Debug)]
pub struct Pin {
    /// The patterns as they were written. With `matcher.is_case_sensitive`, they give `matcher` again.
    pub rules: Vec<String>,
    pub matcher: TableFilter,
    pub worker: u32,
}

impl PartialEq for Pin {
    fn eq(&self, other: &Self) -> bool {
        (&self.rules, self.matcher.is_case_sensitive, self.worker)
            == (&other.rules, other.matcher.is_case_sensitive, other.worker)
    }
}

impl Eq for Pin {}

pub(super) fn resolve(
    spec: &ChangefeedSpec,
    source: &SourceSettings,
    is_case_sensitive: bool,
    warnings: &mut Vec<String>,
) -> Result<WorkerSettings, SpecError> {
    let count: u32 = syntax::positive(&spec.workers.unwrap_or(1).to_string(), MAX_WORKERS)
        .map_err(|problem| SpecError::new(WORKERS, format!("{problem}; to stop the feed, set spec.suspend")))?;
    let written = spec.worker_pins.as_deref().unwrap_or_default();
    if source.kafka().is_some() && !written.is_empty() {
        return Err(SpecError::new(PINS, PINS_ONLY_TABLES));
    }
    if written.len() > MAX_PINS {
        return Err(SpecError::new(PINS, format!("may have at most {MAX_PINS} entries")));
    }
    let mut pins = Vec::new();
    for (index, written) in written.iter().enumerate() {
        let pin = pin(&format!("{PINS}[{index}]"), written, is_case_sensitive)?;
        // Not an error, or `kubectl scale` could not lower the count.
        if pin.worker >= count {
            warnings.push(format!("{PINS}[{index}] has no effect until spec.workers is above {}", pin.worker));
        } else if count > 1 {
            pins.push(pin);
        }
    }
    if count > 1 && source.mode() == SourceMode::Snapshot {
        warnings.push(SNAPSHOT_HAS_SEVERAL_ENDS.to_owned());
    }
    Ok(WorkerSettings { count, pins })
}

fn pin(field: &str, written: &WorkerPin, is_case_sensitive: bool) -> Result<Pin, SpecError> {
    let wrong = |key: &str, problem: String| SpecError::new(format!("{field}.{key}"), problem);
    let matcher = TableFilter::parse_with_case(&written.matcher, is_case_sensitive)
        .map_err(|error| wrong("matcher", format!("has `{}`, which {}", error.rule, error.problem)))?;
    if matcher.includes_nothing() {
        return Err(wrong("matcher", "matches no table; write schema.table".to_owned()));
    }
    let worker = u32::try_from(written.worker).ok().filter(|worker| *worker < MAX_WORKERS);
    let worker = worker.ok_or_else(|| wrong("worker", format!("must be from 0 to {}", MAX_WORKERS - 1)))?;
    Ok(Pin { rules: written.matcher.clone(), matcher, worker })
}

/// Fails if the feed promises something that only a single worker can keep.
pub(super) fn check(
    workers: &WorkerSettings,
    source: &SourceSettings,
    sink: &SinkSettings,
    protocol: &Protocol,
) -> Result<(), SpecError> {
    let topic = source.kafka();
    let refusals = [
        (topic.is_some_and(|topic| topic.synchronizes_partitions), NOT_SYNCHRONIZED),
        (topic.is_some() && sink.mysql().is_some(), NOT_FROM_KAFKA_TO_TARGET),
        (topic.is_some() && sink.storage().is_some(), NOT_FROM_KAFKA_TO_FILES),
        (sink.mysql().is_some() && sink.delivery() == Delivery::ExactlyOnce, NOT_WHOLE_IN_TARGET),
        (protocol.connect().is_some_and(|connect| connect.provide_transaction_metadata), NO_TRANSACTION_TOPIC),
    ];
    match refusals.into_iter().find(|(applies, _)| *applies && workers.count > 1) {
        Some((_, why)) => Err(SpecError::new(WORKERS, why)),
        None => Ok(()),
    }
}
