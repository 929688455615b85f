//! What is particular to a TiCDC changefeed that writes files.

use std::time::Duration;

use changefeed_crds::settings::{FILE_INDEX_DIGITS, FILE_SIZES, FLUSH_INTERVALS, MAX_WORKER_COUNT, go_duration};
use serde_json::{Value, json};

use super::adjust::{clamp, targets};
use crate::import::config::{Config, Setting, is_listed};
use crate::import::draft::Draft;
use crate::import::report::Verdict;

const OPTIONS: &str = "sink.cloud-storage-config";
const EXTENSION: &str = "sink.kafka-config.codec-config.enable-tidb-extension";

/// Keys that change no file, and why. The first entry that lists a key counts.
const DROPPED: &[(&str, &str)] = &[
    ("sink.kafka-config.max-message-bytes", "TiCDC does not limit a row in a file, and the feed would"),
    (
        "sink.kafka-config.* sink.schema-registry sink.debezium* sink.open.* sink.send-*",
        "it is for Kafka and its protocols",
    ),
    ("sink.cloud-storage-config.spool-base-dir", "the operator gives the worker a volume for its spool"),
    ("sink.cloud-storage-config.flush-concurrency sink.csv.output-handle-key sink.enable-partition-separator", ""),
];

/// Keys that the feed lacks, the one value with which that makes no difference, and what else changes.
const FIXED: &[(&str, &str, &str)] = &[
    ("sink.cloud-storage-config.use-table-id-as-path", "false f 0", "MySQL has no table ids, so paths have names"),
    ("scheduler.enable-table-across-nodes", "false", "the names of files have no dispatcher's id"),
    ("sink.transaction-atomicity", "none", "a transaction's rows may be in several files"),
];

/// Takes out of `config` what needs more than to be carried over.
pub fn translate(config: &mut Config, draft: &mut Draft) {
    let has_partitions = config.get("sink.enable-partition-separator").is_none_or(|setting| setting.word() != "false");
    let is_csv = config.get("sink.protocol").is_some_and(|setting| setting.word() == "csv");
    for (key, setting) in std::mem::take(config).rest() {
        let dropped = DROPPED.iter().find(|(keys, _)| is_listed(keys, &key) && key != EXTENSION);
        match (dropped, FIXED.iter().find(|(fixed, ..)| *fixed == key)) {
            (Some((_, why)), _) => draft.dropped(&setting, why),
            (_, Some((_, same, _))) if setting.word().is_empty() || is_listed(same, &setting.word()) => {
                draft.dropped(&setting, "");
            }
            (_, Some((.., how))) => draft.differs(&setting, *how),
            _ if key.starts_with("sink.csv.") && !is_csv => draft.dropped(&setting, "the protocol is not csv"),
            // Unlike other keys, these two mean something when they are empty.
            _ if is_listed("sink.csv.quote sink.csv.null", &key) => {
                draft.carry(&key, setting.node.to_value(), &setting)
            }
            _ => config.put(&key, setting),
        }
    }
    dates(config, draft);
    ranges(config, draft);
    targets(config, draft);
    if has_partitions {
        draft.note("A partitioned table's files share one folder, where TiCDC has one for each partition.");
    }
    advise_on_the_place(draft);
}

fn dates(config: &mut Config, draft: &mut Draft) {
    let Some(separator) = config.take_filled("sink.date-separator") else { return };
    draft.carry("sink.date-separator", separator.word(), &separator);
    let expiry = ["file-expiration-days", "file-cleanup-cron-spec"].into_iter().filter(|_| separator.word() != "day");
    for setting in expiry.filter_map(|key| config.take(&format!("{OPTIONS}.{key}"))) {
        draft.dropped(&setting, "TiCDC deletes files only with the date-separator day");
    }
}

fn ranges(config: &mut Config, draft: &mut Draft) {
    let key = |name| format!("{OPTIONS}.{name}");
    clamp(config, draft, &key("worker-count"), 1..=u64::from(MAX_WORKER_COUNT), |text| text.parse().ok(), Value::from);
    clamp(config, draft, &key("file-size"), FILE_SIZES, |text| text.parse().ok(), Value::from);
    let write = |interval: Duration| json!(format!("{}s", interval.as_secs_f64()));
    clamp(config, draft, &key("flush-interval"), FLUSH_INTERVALS, go_duration, write);

    const DIGITS: &str = "sink.file-index-digit";
    let is_ignored = |digits: i64| !usize::try_from(digits).is_ok_and(|digits| FILE_INDEX_DIGITS.contains(&digits));
    if config.get(DIGITS).is_some_and(|setting| setting.text().parse().is_ok_and(is_ignored)) {
        config.take(DIGITS).inspect(|setting| draft.dropped(setting, "TiCDC takes only 6 to 20, and otherwise 20"));
    }
}

fn advise_on_the_place(draft: &mut Draft) {
    let uri = Setting::flag(super::sink_uri::FLAG, "");
    let advice = "if TiCDC has written there, give sink.uri a new prefix, or stop TiCDC and delete its file metadata";
    draft.report.add(Verdict::ToDo, &uri, advice);
    if draft.get("sink.uri").as_str().is_some_and(|uri| uri.starts_with("file:")) {
        draft.report.add(Verdict::ToDo, &uri, "name a PersistentVolumeClaim in sink.volume, and a folder under /mnt/");
    } else if draft.get("sink.secret").is_null() {
        let advice = "it has no credentials, so add sink.secret, or pod.serviceAccountName for a workload identity";
        draft.report.add(Verdict::ToDo, &uri, advice);
    }
}
