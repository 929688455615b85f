//! Which protocols each key is for, and what becomes of it with another.
//!
//! What TiCDC ignores gives a warning, so that its configurations carry over. But a key is refused where its author
//! would get values in another form than the key asks for, and could have that form through another key.

use serde_json::{Value, json};

use super::Kind::{self, Avro, CanalJson, Connect, ConnectAvro, Csv, Debezium, DebeziumAvro, Open, Simple};
use crate::resource::Sink;
use crate::settings::SpecError;
use crate::settings::sink_uri::SinkUri;

const WITH_REGISTRY: &[Kind] = &[Avro, DebeziumAvro, ConnectAvro];

/// Keys below `spec.sink`, and the protocols on which they have an effect.
const SCOPES: &[(&str, &[Kind])] = &[
    ("cluster-id", &[Debezium, DebeziumAvro, Connect, ConnectAvro, Avro]),
    ("debezium-disable-schema", &[Debezium, Connect]),
    ("debezium.output-old-value", &[Debezium, DebeziumAvro]),
    ("debezium.key-converter-schemas-enable", &[Connect]),
    ("open.output-old-value", &[Open]),
    ("csv", &[Csv]),
    ("schema-registry", WITH_REGISTRY),
    ("schema-registry-secret", WITH_REGISTRY),
    ("schema-registry-auto-register", WITH_REGISTRY),
    ("only-output-updated-columns", &[CanalJson, Open]),
    ("content-compatible", &[CanalJson]),
    ("delete-only-output-handle-key-columns", &[CanalJson, Open]),
    ("send-bootstrap-interval-in-sec", &[Simple]),
    ("send-bootstrap-in-msg-count", &[Simple]),
    ("send-bootstrap-to-all-partition", &[Simple]),
    ("send-all-bootstrap-at-start", &[Simple]),
    // The dialect connect refuses these two unless they are off.
    (
        "kafka-config.codec-config.enable-tidb-extension",
        &[Debezium, DebeziumAvro, Connect, ConnectAvro, CanalJson, Avro],
    ),
    (
        "kafka-config.large-message-handle.large-message-handle-compression",
        &[Debezium, Connect, ConnectAvro, CanalJson, Open, Simple],
    ),
    ("kafka-config.codec-config.max-batch-size", &[Open]),
    ("kafka-config.codec-config.encoding-format", &[Simple]),
    (AVRO_DECIMAL, &[Avro, DebeziumAvro]),
    (AVRO_BIGINT, &[Avro, DebeziumAvro]),
    ("kafka-config.codec-config.avro-include-before-value", &[Avro]),
    ("kafka-config.codec-config.avro-enable-watermark", &[Avro, DebeziumAvro]),
];

const AVRO_DECIMAL: &str = "kafka-config.codec-config.avro-decimal-handling-mode";
const AVRO_BIGINT: &str = "kafka-config.codec-config.avro-bigint-unsigned-handling-mode";

/// Each mode's key for the protocols of TiCDC that use a registry, and for the other debezium protocols.
const MODES: [(&str, &str); 2] =
    [(AVRO_DECIMAL, "debezium.decimal-handling-mode"), (AVRO_BIGINT, "debezium.bigint-unsigned-handling-mode")];

pub(super) fn check(kind: Kind, sink: &Sink, uri: &SinkUri, warnings: &mut Vec<String>) -> Result<(), SpecError> {
    let written = json!(sink);
    let no_effect = format!("has no effect with the protocol {}", kind.name());
    for (avro, debezium) in MODES {
        let (wrong, remedy) = match kind {
            Debezium | Connect => continue,
            ConnectAvro => (avro, format!("set spec.sink.{debezium} instead")),
            Avro | DebeziumAvro => (debezium, format!("set spec.sink.{avro} instead")),
            CanalJson | Open | Simple | Csv => (debezium, "remove it".to_owned()),
        };
        if let Some(field) = field(wrong, &written, uri) {
            return Err(SpecError::new(field, format!("{no_effect}; {remedy}")));
        }
    }
    let unused = SCOPES.iter().filter(|(_, kinds)| !kinds.contains(&kind));
    warnings.extend(unused.filter_map(|(key, _)| Some(format!("{} {no_effect}", field(key, &written, uri)?))));
    Ok(())
}

/// Names the place that sets this key, if one does.
fn field(key: &str, written: &Value, uri: &SinkUri) -> Option<String> {
    let in_spec = key.split('.').fold(written, |parent, name| &parent[name]);
    uri.field_for(key).or_else(|| (!in_spec.is_null()).then(|| format!("spec.sink.{key}")))
}
