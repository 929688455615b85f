//! Resolves `spec.source`.

use serde_json::json;

use super::{
    DEFAULT_SPILL_QUOTA_BYTES, KafkaSourceSettings, MysqlSettings, SnapshotCondition, SourceMode, SpecError, StartFrom,
    Volume, credentials, kafka_source, position, snapshot, syntax, tls,
};
use crate::resource::Source;

const DEFAULT_PORT: u16 = 3306;

pub(crate) const NOT_A_SOURCE: &str = "must be mysql://host, mysql://host:port or kafka://host:port/topic";
pub(crate) const NEEDS_SECRET: &str = "is required with a MySQL source; name a Secret with username and password";
pub(crate) const ONLY_KAFKA: &str = "works only with a Kafka source, and source.uri names MySQL; remove it";
pub(crate) const ONLY_FOLLOW: &str = "must be follow with a Kafka source, which has no rows to copy; to read the whole \
    topic, set start-from: earliest";
const NO_COPY: &str = "works only with a MySQL source, since a topic has no rows to copy; remove it";

/// Keys below `spec.source` that MySQL refuses.
pub(crate) const KAFKA_KEYS: [&str; 15] = [
    "protocol",
    "partitions",
    "header-filter",
    "watermarks",
    "synchronize-partitions",
    "idle-timeout",
    "sort-memory",
    "time-zone",
    "schema-registry",
    "schema-registry-secret",
    "debezium-disable-schema",
    "only-output-updated-columns",
    "content-compatible",
    "debezium",
    "kafka-config",
];

/// Keys below `spec.source`, and what a Kafka source says of them.
pub(crate) const MYSQL_KEYS: [(&str, &str); 3] = [
    ("tls", "works only with a MySQL source; for Kafka, use kafka+ssl:// or source.kafka-config.enable-tls"),
    ("snapshot", NO_COPY),
    ("snapshot-filter", NO_COPY),
];

#[derive(Clone, Debug)]
pub enum SourceSettings {
    Mysql(Box<MysqlSettings>),
    Kafka(Box<KafkaSourceSettings>),
}

impl SourceSettings {
    pub fn mysql(&self) -> Option<&MysqlSettings> {
        if let Self::Mysql(mysql) = self { Some(mysql) } else { None }
    }

    pub fn kafka(&self) -> Option<&KafkaSourceSettings> {
        if let Self::Kafka(kafka) = self { Some(kafka) } else { None }
    }

    pub fn mode(&self) -> SourceMode {
        self.mysql().map_or(SourceMode::Follow, |mysql| mysql.mode)
    }

    pub fn start_from(&self) -> &StartFrom {
        match self {
            Self::Mysql(mysql) => &mysql.start_from,
            Self::Kafka(kafka) => &kafka.start_from,
        }
    }

    pub fn spill_quota_bytes(&self) -> u64 {
        match self {
            Self::Mysql(mysql) => mysql.spill_quota_bytes,
            Self::Kafka(kafka) => kafka.spill_quota_bytes,
        }
    }

    pub fn snapshot_conditions(&self) -> &[SnapshotCondition] {
        self.mysql().map_or(&[], |mysql| &mysql.snapshot.conditions)
    }

    /// Holds the claims that the source fetches.
    pub fn volume(&self) -> Option<&Volume> {
        self.kafka()?.volume.as_ref()
    }

    /// One may come twice.
    pub fn secrets(&self) -> Vec<&str> {
        match self {
            Self::Mysql(mysql) => [mysql.secret.as_str()].into_iter().chain(mysql.credentials.secrets()).collect(),
            Self::Kafka(kafka) => kafka.secrets().collect(),
        }
    }
}

/// Whether a URI has the scheme of Kafka, be it valid or not.
pub fn names_kafka(uri: &str) -> bool {
    uri.starts_with("kafka://") || uri.starts_with("kafka+ssl://")
}

/// `feed_id` is the stem of the names that the spec leaves open.
pub(super) fn resolve(
    source: &Source,
    is_case_sensitive: bool,
    feed_id: &str,
    warnings: &mut Vec<String>,
) -> Result<SourceSettings, SpecError> {
    if !names_kafka(&source.uri) {
        return Ok(SourceSettings::Mysql(Box::new(mysql(source, is_case_sensitive)?)));
    }
    let written = json!(source);
    if let Some((key, problem)) = MYSQL_KEYS.into_iter().find(|(key, _)| written.get(key).is_some()) {
        return Err(SpecError::new(format!("spec.source.{key}"), problem));
    }
    if source.mode.is_some_and(|mode| mode != SourceMode::Follow) {
        return Err(SpecError::new("spec.source.mode", ONLY_FOLLOW));
    }
    Ok(SourceSettings::Kafka(Box::new(kafka_source::resolve(source, feed_id, warnings)?)))
}

fn mysql(source: &Source, is_case_sensitive: bool) -> Result<MysqlSettings, SpecError> {
    let (host, port) = address(&source.uri).map_err(|problem| SpecError::new("spec.source.uri", problem))?;
    if let Some(key) = json!(source.topic).as_object().and_then(|keys| keys.keys().next()) {
        return Err(SpecError::new(format!("spec.source.{key}"), ONLY_KAFKA));
    }
    Ok(MysqlSettings {
        host: host.trim_matches(['[', ']']).to_owned(),
        port,
        secret: source.secret.clone().ok_or_else(|| SpecError::new("spec.source.secret", NEEDS_SECRET))?,
        credentials: credentials::resolve("spec.source", source.secret.as_ref(), source.credentials.as_ref())?,
        tls: tls::resolve("spec.source", source.tls.as_ref(), source.credentials.as_ref())?,
        mode: source.mode.unwrap_or_default(),
        start_from: position::start_from(source)?,
        snapshot: snapshot::resolve(source, is_case_sensitive)?,
        spill_quota_bytes: spill_quota(source)?,
    })
}

pub(super) fn spill_quota(source: &Source) -> Result<u64, SpecError> {
    let Some(written) = &source.spill_quota else { return Ok(DEFAULT_SPILL_QUOTA_BYTES) };
    syntax::size(&written.to_string()).ok_or_else(|| SpecError::new("spec.source.spill-quota", syntax::NOT_A_SIZE))
}

fn address(uri: &str) -> Result<(&str, u16), String> {
    if syntax::has_credentials(uri) {
        return Err("must not hold a user or a password; put them in the Secret that source.secret names".to_owned());
    }
    let rest = uri.strip_prefix("mysql://").ok_or(NOT_A_SOURCE)?;
    let address = rest.strip_suffix('/').unwrap_or(rest);
    if address.contains('?') {
        return Err("takes no parameters; remove the `?` and what follows it".to_owned());
    }
    if address.contains('/') {
        return Err("names no database; choose tables in spec.filter.rules".to_owned());
    }
    syntax::host_and_port(address, DEFAULT_PORT)
}
