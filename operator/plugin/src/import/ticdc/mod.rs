//! A TiCDC changefeed. Most of its keys are the feed's too, so this deals with the exceptions.

mod adjust;
mod credentials;
mod sink_uri;
mod storage;
mod target;

use changefeed_crds::definition;
use changefeed_crds::settings::STORAGE_KEYS;
use serde_json::{Value, json};

use super::config::{Config, Setting, is_listed};
use super::draft::{Draft, SOURCE};
use super::input::Input;
use super::report::Verdict;
use super::{Import, usage};
use crate::failure::Result;

/// Keys that change no message, and why.
const DROPPED: &[(&str, &str)] = &[
    (
        "memory-quota changefeed-error-stuck-duration check-gc-safe-point enable-table-monitor mounter.* scheduler.* \
         synced-status.* sync-point-* consistent.* sql-mode integrity.corruption-handle-level ignore-ineligible-table \
         sink.encoder-concurrency sink.enable-kafka-sink-v2 sink.advance-timeout-in-sec \
         sink.kafka-config.kafka-version sink.kafka-config.read-timeout sink.kafka-config.write-timeout \
         sink.kafka-config.sasl-gssapi-* sink.kafka-config.codec-config.output-row-key",
        "",
    ),
    ("enable-sync-point sink.pulsar-config.*", "it is for other sinks"),
    ("filter.ignore-txn-start-ts", "it names transactions of TiDB"),
    ("sink.kafka-config.required-acks", "the feed always waits for all in-sync replicas"),
];

/// Keys that the feed lacks, and the one value with which that makes no difference.
const FIXED: &[(&str, &str)] =
    &[("enable-old-value", "true"), ("bdr-mode", "false"), ("integrity.integrity-check-level", "none")];

pub fn translate(import: &Import, file: Option<&Input>) -> Result<Draft> {
    if import.offsets.is_some() || import.worker.is_some() || import.connector.is_some() || !import.filter.is_empty() {
        return Err(usage("--offsets, --worker, --connector and --filter are for a connector, and this is TiCDC's"));
    }
    let (Some(uri), Some(_)) = (&import.sink_uri, &import.source_uri) else {
        return Err(usage("TiCDC's configuration names neither its sink nor a MySQL server")
            .advise("Give both --sink-uri with the changefeed's URI, and --source-uri mysql://HOST."));
    };
    let mut config = Config::default();
    if let Some(file) = file {
        file.objects.iter().for_each(|table| config.overlay(Config::of(&file.name, table)));
    }
    let uri = sink_uri::SinkUri::parse(uri)?;
    let mut draft = import.draft(uri.name());
    uri.apply(&mut config, &mut draft);
    if uri.is_storage() {
        storage::translate(&mut config, &mut draft);
    } else if uri.is_target() {
        target::translate(&mut config, &mut draft);
    } else {
        credentials::translate(&mut config, &mut draft);
    }

    let force_replicate = config.take("force-replicate");
    for (key, setting) in config.rest() {
        if is_for_storage(&key) && !uri.is_storage() {
            draft.dropped(&setting, "it is for other sinks than Kafka");
        } else if is_listed("sink.mysql-config.* sink.safe-mode", &key) && !uri.is_target() {
            draft.dropped(&setting, "it is for other sinks");
        } else {
            translate_key(&key, &setting, &mut draft);
        }
    }
    judge_keyless_tables(force_replicate, &mut draft);
    judge_case(&mut draft);
    add_defaults(&mut draft, &uri);
    Ok(draft)
}

fn is_for_storage(key: &str) -> bool {
    let below_sink = key.strip_prefix("sink.").and_then(|rest| rest.split('.').next());
    below_sink.is_some_and(|name| STORAGE_KEYS.contains(&name) || name.starts_with("file-index-"))
}

fn translate_key(key: &str, setting: &Setting, draft: &mut Draft) {
    let schema = key.split('.').fold(&definition::schema()["properties"]["spec"], |map, key| &map["properties"][key]);
    let mut value = setting.node.to_value();
    if value == "" || value == json!([]) {
        return;
    }
    if let Some((_, why)) = DROPPED.iter().find(|(keys, _)| is_listed(keys, key)) {
        return draft.dropped(setting, why);
    }
    match (key, FIXED.iter().find(|(fixed, _)| *fixed == key)) {
        (_, Some((_, same))) if setting.word() == *same => return draft.dropped(setting, ""),
        (_, Some((_, same))) => return draft.differs(setting, format!("the feed always works as with {same}")),
        _ if key.contains("glue-schema-registry-config.") => {
            return draft.differs(setting, "AWS Glue is not implemented");
        }
        _ if schema.is_null() || !is_listed("case-sensitive filter.* sink.*", key) => {
            return draft.differs(setting, "is not known to import");
        }
        ("sink.kafka-config.compression", _) => match setting.word() {
            word if is_listed("none gzip snappy lz4 zstd", &word) => value = word.into(),
            _ => return draft.dropped(setting, "TiCDC does not know this compression, and uses none"),
        },
        ("sink.dispatchers", _) => {
            value.as_array_mut().into_iter().flatten().for_each(|rule| drop_unknown_partitioner(rule, setting, draft));
        }
        _ => {}
    }
    // Entries of lists, as tools print them, have every key, and an empty value where it is not set.
    for entry in value.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
        entry.retain(|_, member| *member != "" && *member != json!([]));
    }
    // In a URI, Go takes these too.
    match (schema["type"].as_str(), setting.word().as_str()) {
        (Some("boolean"), "1" | "t") => value = true.into(),
        (Some("boolean"), "0" | "f") => value = false.into(),
        _ => {}
    }
    draft.set(key, value);
    draft.origins.insert(key.to_owned(), setting.clone());
}

fn drop_unknown_partitioner(rule: &mut Value, setting: &Setting, draft: &mut Draft) {
    for word in ["partition", "dispatcher"] {
        let Some(name) = rule.get_mut(word).filter(|name| *name != "") else { continue };
        if name
            .as_str()
            .is_some_and(|name| !is_listed("default table index-value rowid columns ts", &name.to_lowercase()))
        {
            draft.note(format!("In {}, TiCDC takes the unknown {word} {name} for \"table\".", setting.key));
            *name = "table".into();
        }
    }
}

/// Import cannot see whether there is such a table. So it fails where leaving them out was chosen, or one would stop
/// the feed.
fn judge_keyless_tables(force_replicate: Option<Setting>, draft: &mut Draft) {
    let how = "the feed captures tables without a key, which TiCDC left out; exclude any such in filter.rules";
    let is_avro =
        draft.get("sink.protocol").as_str().is_some_and(|name| is_listed("avro flat-avro", &name.to_lowercase()));
    match (draft.flag(force_replicate.clone()), force_replicate) {
        (Some(false), Some(setting)) => draft.differs(&setting, how),
        (_, None) if is_avro => draft.differs(&Setting::flag("force-replicate", ""), how),
        (_, None) => draft.report.add(Verdict::Note, &Setting::flag("force-replicate", ""), how),
        _ => {}
    }
}

fn judge_case(draft: &mut Draft) {
    let has_matchers = ["sink.dispatchers", "sink.column-selectors"].iter().any(|key| !draft.get(key).is_null());
    let setting =
        draft.origins.get("case-sensitive").filter(|setting| has_matchers && setting.word() == "true").cloned();
    if let Some(setting) = setting {
        let how = "the feed applies it to the matchers of dispatchers and column selectors too, and TiCDC does not";
        draft.differs(&setting, how);
    }
}

/// Where TiCDC's defaults are not the feed's.
fn add_defaults(draft: &mut Draft, uri: &sink_uri::SinkUri) {
    draft.set("source.mode", "follow");
    draft.note("Like TiCDC, the feed copies no rows. It starts at the binlog's end unless you add source.start-from.");
    if !draft.get("filter").is_null() && draft.get("filter.rules").is_null() {
        draft.set("filter.rules", json!(["*.*"]));
    }
    let protocol = draft.get("sink.protocol").as_str().unwrap_or_default().to_lowercase();
    let bigint = match protocol.as_str() {
        "debezium" => Some("sink.debezium.bigint-unsigned-handling-mode"),
        "avro" | "flat-avro" => Some("sink.kafka-config.codec-config.avro-bigint-unsigned-handling-mode"),
        _ => None,
    };
    if let Some(key) = bigint.filter(|key| draft.get(key).as_str().is_none_or(|mode| mode == "long")) {
        draft.set(key, "wrap");
    }
    if protocol.starts_with("debezium") {
        draft.note("NULL stays null, where TiCDC writes the column's default.");
    } else if uri.is_storage() {
        draft.note("Folders are dated, and a TIMESTAMP is written, in UTC. If TiCDC's server has another zone, add sink.time-zone.");
    } else if !uri.is_target() {
        draft.note("A TIMESTAMP is written in UTC. If TiCDC's server has another zone, add sink.time-zone.");
    }
    for key in ["username", "password"] {
        if !draft.has_secret(SOURCE, key) {
            draft.lacks(SOURCE, key, &Setting::flag("", ""), &format!("the {key} for MySQL"));
        }
    }
}
