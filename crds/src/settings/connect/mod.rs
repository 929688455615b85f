//! Resolves the keys of `spec.sink.debezium` that belong to the dialect `connect`.

mod flatten;
mod modes;
mod pattern;
pub(crate) mod properties;
mod topics;

use std::time::Duration;

use super::protocol::Kind;
use super::sink_uri::SinkUri;
use super::{DebeziumSettings, SourceMode, SourceSettings, SpecError, StartFrom, syntax};
use crate::resource::{Debezium, Sink, Transform};
pub use flatten::{Fact, Flatten};
pub use modes::{BinaryHandling, DeleteHandling, NameAdjustment, TimePrecision};
pub use pattern::Pattern;
use topics::Router;
pub use topics::{Route, Subject, Topics, table_topic};

/// The keys that the dialect `ticdc` refuses.
pub(crate) const CONNECT_KEYS: [&str; 17] = [
    "topic-prefix",
    "binary-handling-mode",
    "time-precision-mode",
    "boolean-columns",
    "tombstones-on-delete",
    "skipped-operations",
    "include-schema-changes",
    "provide-transaction-metadata",
    "message-key-columns",
    "heartbeat-interval-ms",
    "topic-heartbeat-prefix",
    "key-converter-schemas-enable",
    "replace-null-with-default",
    "extended-headers-enabled",
    "schema-name-adjustment-mode",
    "field-name-adjustment-mode",
    "transforms",
];

pub(crate) const ONLY_IN_CONNECT: &str = "works only with sink.debezium.dialect: connect; set that, or remove it";
pub(crate) const ONLY_IN_TICDC: &str = "works only with sink.debezium.dialect: ticdc; remove it";
const NEEDS_PREFIX: &str = "needs sink.debezium.topic-prefix, without which all messages go to the URI's topic";

/// What only this dialect has. The rest is in `DebeziumSettings`, whose `cluster_id` is the logical name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ConnectSettings {
    /// `None` sends all messages to the URI's topic.
    pub topics: Option<Topics>,
    pub binary_handling: BinaryHandling,
    pub time_precision: TimePrecision,
    /// Each matches `database.table.column`.
    pub boolean_columns: Vec<Pattern>,
    pub tombstones_on_delete: bool,
    pub skipped: Skipped,
    pub include_schema_changes: bool,
    pub provide_transaction_metadata: bool,
    /// Each matches `database.table.column`. A key has the columns of each in turn.
    pub key_columns: Vec<Pattern>,
    pub heartbeat_interval: Option<Duration>,
    pub key_schemas: bool,
    pub replace_null_with_default: bool,
    pub extended_headers: bool,
    pub schema_names: NameAdjustment,
    pub field_names: NameAdjustment,
    pub flatten: Option<Flatten>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Skipped {
    pub inserts: bool,
    pub updates: bool,
    pub deletes: bool,
    pub truncates: bool,
    /// Nobody chose this, so a truncate that is left out deserves a warning.
    pub by_default: bool,
}

fn invalid(key: &str, problem: impl Into<String>) -> SpecError {
    SpecError::new(format!("spec.sink.debezium.{key}"), problem)
}

/// Completes `settings` for the dialect that the spec names.
pub(super) fn apply(
    kind: Kind,
    sink: &Sink,
    uri: &SinkUri,
    checkpoint_topic: &str,
    settings: &mut DebeziumSettings,
) -> Result<(), SpecError> {
    let Some(spec) = &sink.debezium else { return Ok(()) };
    if !kind.is_connect() {
        let present = serde_json::json!(spec);
        let stray = CONNECT_KEYS.into_iter().find(|key| present.get(key).is_some());
        return stray.map_or(Ok(()), |key| Err(invalid(key, ONLY_IN_CONNECT)));
    }
    if spec.output_old_value.is_some() {
        return Err(invalid("output-old-value", ONLY_IN_TICDC));
    }
    if settings.enable_tidb_extension {
        return Err(SpecError::new(uri.deciding_field("enable-tidb-extension"), ONLY_IN_TICDC));
    }

    let is_avro = kind == Kind::ConnectAvro;
    let names = if is_avro { NameAdjustment::Avro } else { NameAdjustment::None };
    let (flatten, routers) = transforms(spec, settings.include_start_ts, names)?;
    let topics = topics(spec, routers, checkpoint_topic)?;
    let connect = ConnectSettings {
        binary_handling: spec.binary_handling_mode.unwrap_or_default(),
        time_precision: spec.time_precision_mode.unwrap_or_default(),
        boolean_columns: (spec.boolean_columns.iter().flatten())
            .map(|pattern| Pattern::new(pattern, "i").map_err(|problem| invalid("boolean-columns", problem)))
            .collect::<Result<_, _>>()?,
        tombstones_on_delete: spec.tombstones_on_delete.unwrap_or(true),
        skipped: skipped(spec.skipped_operations.as_deref())?,
        include_schema_changes: spec.include_schema_changes.unwrap_or(topics.is_some()),
        provide_transaction_metadata: spec.provide_transaction_metadata.unwrap_or(false),
        key_columns: key_columns(spec.message_key_columns.as_deref().unwrap_or_default())
            .map_err(|problem| invalid("message-key-columns", problem))?,
        heartbeat_interval: match spec.heartbeat_interval_ms {
            None | Some(0) => None,
            Some(millis) => syntax::positive(&millis.to_string(), i32::MAX)
                .map(|millis| Some(Duration::from_millis(millis)))
                .map_err(|problem| invalid("heartbeat-interval-ms", problem + ", or 0 for no heartbeats"))?,
        },
        key_schemas: is_avro || spec.key_converter_schemas_enable.unwrap_or(!settings.disable_schema),
        replace_null_with_default: spec.replace_null_with_default.unwrap_or(false),
        extended_headers: spec.extended_headers_enabled.unwrap_or(false),
        schema_names: spec.schema_name_adjustment_mode.unwrap_or(names),
        field_names: spec.field_name_adjustment_mode.unwrap_or(names),
        flatten,
        topics,
    };
    if let Some(topics) = &connect.topics {
        let key = if topics.routers.is_empty() { "topic-prefix" } else { "transforms" };
        let subjects = [
            (Subject::SchemaChanges, connect.include_schema_changes),
            (Subject::Transactions, connect.provide_transaction_metadata),
            (Subject::Heartbeats, connect.heartbeat_interval.is_some()),
        ];
        for (subject, _) in subjects.into_iter().filter(|(_, is_sent)| *is_sent) {
            topics.route(subject).map_err(|why| invalid(key, format!("cannot be used: {why}")))?;
        }
        settings.cluster_id.clone_from(&topics.prefix);
    }
    settings.decimal_handling = spec.decimal_handling_mode.unwrap_or(super::DecimalHandling::Precise);
    settings.connect = Some(connect);
    Ok(())
}

/// The copy leaves out a row that the stream has updated, since that update carries it.
pub(super) fn check_source(source: &SourceSettings, connect: &ConnectSettings) -> Result<(), SpecError> {
    if source.mode() == SourceMode::Follow || !connect.skipped.updates {
        return Ok(());
    }
    let problem = "may have u only with source.mode: follow, since a row that is updated during a copy would never \
        be sent; add it, with that mode, once the copy is complete";
    Err(invalid("skipped-operations", problem))
}

/// Another connector's offset fits the log just as well.
pub(super) fn offset_warning(source: &SourceSettings, connect: &ConnectSettings) -> Option<String> {
    let StartFrom::Debezium(offset) = source.start_from() else { return None };
    let (theirs, ours) = (offset.topic_prefix.as_ref()?, &connect.topics.as_ref()?.prefix);
    (theirs != ours).then(|| {
        format!(
            "spec.source.start-from.debezium-offset is that of the connector with the topic.prefix `{theirs:.249}`, \
             and spec.sink.debezium.topic-prefix is `{ours}`"
        )
    })
}

pub(super) fn warnings(sink: &Sink, uri: &SinkUri, connect: &ConnectSettings) -> Vec<String> {
    let replaced =
        [("the topic in spec.sink.uri", uri.topic().is_some()), ("spec.sink.cluster-id", sink.cluster_id.is_some())];
    let replaced = replaced.into_iter().filter(|(_, is_set)| *is_set && connect.topics.is_some());
    let unknown = connect.flatten.iter().flat_map(|flatten| &flatten.unknown);
    replaced
        .map(|(what, _)| format!("{what} is unused, since spec.sink.debezium.topic-prefix is set"))
        .chain(unknown.map(|path| format!("extract-new-record-state cannot add `{path}`, and leaves it out")))
        .collect()
}

fn topics(spec: &Debezium, routers: Vec<Router>, checkpoint_topic: &str) -> Result<Option<Topics>, SpecError> {
    let Some(prefix) = &spec.topic_prefix else {
        return spec
            .topic_heartbeat_prefix
            .as_ref()
            .map_or(Ok(None), |_| Err(invalid("topic-heartbeat-prefix", NEEDS_PREFIX)));
    };
    let name = |key, name| syntax::kafka_name(name).map_err(|problem| invalid(key, problem));
    let heartbeat_prefix = spec.topic_heartbeat_prefix.as_deref().unwrap_or("__debezium-heartbeat");
    Ok(Some(Topics {
        prefix: name("topic-prefix", prefix)?,
        heartbeat_prefix: name("topic-heartbeat-prefix", heartbeat_prefix)?,
        routers,
        checkpoint_topic: checkpoint_topic.to_owned(),
    }))
}

fn transforms(
    spec: &Debezium,
    has_start_ts: bool,
    names: NameAdjustment,
) -> Result<(Option<Flatten>, Vec<Router>), SpecError> {
    let (mut flatten, mut routers) = (None, Vec::new());
    for (index, transform) in spec.transforms.iter().flatten().enumerate() {
        let place = format!("transforms[{index}]");
        let within = |kind: &str, (key, problem): (&str, String)| invalid(&format!("{place}.{kind}.{key}"), problem);
        let Transform { extract_new_record_state, regex_router, by_logical_table_router } = transform;
        match (extract_new_record_state, regex_router, by_logical_table_router) {
            (Some(_), None, None) if flatten.is_some() => return Err(invalid(&place, "flattens again; remove it")),
            (Some(extract), None, None) => {
                let resolved = flatten::resolve(extract, has_start_ts);
                flatten = Some(resolved.map_err(|error| within("extract-new-record-state", error))?);
            }
            (None, Some(router), None) => {
                routers.push(Router::plain(router, flatten.is_none()).map_err(|error| within("regex-router", error))?);
            }
            (None, None, Some(router)) => {
                let resolved = Router::logical(router, flatten.is_none(), names);
                routers.push(resolved.map_err(|error| within("by-logical-table-router", error))?);
            }
            _ => {
                let kinds = "extract-new-record-state, regex-router or by-logical-table-router";
                return Err(invalid(&place, format!("must have exactly one of {kinds}; write {{}} for the defaults")));
            }
        }
        if !routers.is_empty() && spec.topic_prefix.is_none() {
            return Err(invalid(&place, NEEDS_PREFIX));
        }
    }
    Ok((flatten, routers))
}

fn skipped(list: Option<&str>) -> Result<Skipped, SpecError> {
    let mut skipped = Skipped { by_default: list.is_none(), ..Skipped::default() };
    for operation in Some(list.unwrap_or("t")).filter(|list| *list != "none").into_iter().flat_map(|l| l.split(',')) {
        *match operation.trim() {
            "c" => &mut skipped.inserts,
            "u" => &mut skipped.updates,
            "d" => &mut skipped.deletes,
            "t" => &mut skipped.truncates,
            _ => return Err(invalid("skipped-operations", "must be none, or any of c, u, d and t, joined by commas")),
        } = true;
    }
    Ok(skipped)
}

fn key_columns(text: &str) -> Result<Vec<Pattern>, String> {
    let mut patterns = Vec::new();
    for entry in text.split(';').map(str::trim).filter(|entry| !entry.is_empty()) {
        let parts = entry.split_once(':').filter(|(table, columns)| {
            !table.is_empty() && columns.split(',').all(|column| !column.trim().is_empty() && !column.contains(':'))
        });
        let (table, columns) = parts.ok_or_else(|| format!("has `{entry}`; write database.table:column,column"))?;
        for column in columns.split(',') {
            patterns.push(Pattern::new(&format!("{table}.{}", column.trim()), "i")?);
        }
    }
    Ok(patterns)
}
