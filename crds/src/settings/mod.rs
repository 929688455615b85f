//! A feed's spec, checked and resolved: defaults filled in, and URI parameters laid over the keys that they beat.

pub(crate) mod codec;
mod condition;
pub(crate) mod connect;
pub(crate) mod credentials;
mod debezium_offset;
mod encoding;
mod filter;
mod formats;
pub(crate) mod kafka;
pub(crate) mod kafka_security;
pub(crate) mod kafka_source;
pub(crate) mod large_messages;
mod pod;
pub(crate) mod position;
pub(crate) mod protocol;
mod query;
pub(crate) mod registry;
pub(crate) mod requests;
pub(crate) mod routing;
pub(crate) mod sink;
pub(crate) mod sink_uri;
pub(crate) mod snapshot;
pub(crate) mod source;
pub(crate) mod storage;
pub(crate) mod store;
pub(crate) mod syntax;
pub(crate) mod target;
pub(crate) mod tls;
pub(crate) mod workers;

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::filter::TableFilter;
use crate::resource::{Changefeed, MAX_NAME_LENGTH};
pub use crate::resource::{Delivery, SourceMode, SourceTls, TlsMode};
pub use connect::{
    BinaryHandling, ConnectSettings, DeleteHandling, Fact, Flatten, NameAdjustment, Pattern, Route, Skipped, Subject,
    TimePrecision, Topics, table_topic,
};
pub use credentials::{CredentialPlaces, SecretPlace};
pub use debezium_offset::DebeziumOffset;
use encoding::Encoding;
pub use filter::{ChangeFilter, EventFilterSettings, IgnoredEvent, Matcher, RowConditionSettings, SqlExpression};
pub use formats::{
    AvroSettings, BigintUnsignedHandling, BinaryEncoding, BootstrapSettings, CanalSettings, ClaimCheckSettings,
    CodecSettings, CsvSettings, DebeziumAvroSettings, DebeziumSettings, DecimalHandling, EncodingFormat, LargeMessages,
    LineSettings, OpenSettings, PayloadCompression, Protocol, RegistrySettings, SimpleSettings, StoreAddress,
};
pub use kafka_security::{KafkaSecurity, OauthSettings, Sasl, SaslMechanism};
pub use kafka_source::{DEFAULT_IDLE_TIMEOUT, DEFAULT_SORT_MEMORY_BYTES, HeaderFilter, KafkaSourceSettings};
use protocol::Kind;
pub use requests::{Action, RequestSettings};
pub use routing::{
    ColumnPatterns, DispatchRule, MaskRule, Masking, NameExpression, OnUpdate, OutboxRule, OutboxTopics, PartitionRule,
    RoutingSettings, SelectorRule, TopicExpression, reserved_topic,
};
pub use sink::{STORAGE_KEYS, SinkSettings};
use sink_uri::SinkUri;
pub use sink_uri::{IGNORED_URI_PARAMETERS, URI_PARAMETERS, names_storage};
pub use source::{SourceSettings, names_kafka};
pub use storage::{
    DateSeparator, Expiry, FILE_INDEX_DIGITS, FILE_SIZES, FLUSH_INTERVALS, MAX_WORKER_COUNT, Schedule, StorageSettings,
};
pub use store::{parameters as store_parameters, refusal as store_parameter_refusal};
pub use syntax::go_duration;
pub use target::uri::{IGNORED_TARGET_PARAMETERS, TARGET_PARAMETERS, names_target};
pub use target::{DEFAULT_CHECKPOINT_DATABASE, MAX_TARGET_WORKER_COUNT, MAX_TXN_ROWS, TARGET_KEYS, TargetSettings};
pub use workers::{Pin, WorkerSettings};

/// T, unless the feed sets `max-message-bytes`.
pub const DEFAULT_MAX_MESSAGE_BYTES: u64 = 10 * 1024 * 1024;

pub const DEFAULT_SPILL_QUOTA_BYTES: u64 = 1 << 30;

/// Everything that a worker needs, apart from credentials.
#[derive(Clone, Debug)]
pub struct Settings {
    pub namespace: String,
    pub name: String,
    pub source: SourceSettings,
    pub workers: WorkerSettings,
    pub filter: TableFilter,
    pub changes: ChangeFilter,
    pub routing: RoutingSettings,
    pub sink: SinkSettings,
    pub protocol: Protocol,
    pub codec: CodecSettings,
    /// Set exactly when messages name their schemas by a registry's ids.
    pub registry: Option<RegistrySettings>,
    /// Set only for a store that is a folder: the sink, or that of claim-check.
    pub volume: Option<Volume>,
    /// A TSO. The feed delivers every transaction whose `commit_ts` is at most this, and is then finished.
    pub target_ts: Option<u64>,
    /// In the order of the spec, handled or not.
    pub requests: Vec<RequestSettings>,
    /// One line for each key that was accepted, and may not do what its author expects.
    pub warnings: Vec<String>,
}

impl Settings {
    /// Fails at the first field that is wrong. A feed without a namespace is in `default`.
    pub fn resolve(feed: &Changefeed) -> Result<Settings, SpecError> {
        let namespace = feed.metadata.namespace.as_deref().unwrap_or("default");
        let name = feed.metadata.name.as_deref().unwrap_or_default();
        check_name("metadata.name", name, MAX_NAME_LENGTH)?;
        check_name("metadata.namespace", namespace, 63)?;

        let spec = &feed.spec;
        let (feed_id, mut warnings) = (format!("changefeed.{namespace}.{name}"), Vec::new());
        let source = source::resolve(&spec.source, filter::is_case_sensitive(spec), &feed_id, &mut warnings)?;
        let target_ts = position::target_ts(spec.target_ts.as_ref(), &source)?;
        let (filter, changes) = filter::resolve(spec)?;
        let uri = SinkUri::parse(&spec.sink.uri)?;
        let kind = (!uri.is_target()).then(|| Kind::resolve(&spec.sink, &uri)).transpose()?;
        let mut sink = sink::resolve(&spec.sink, &uri, &feed_id, &mut warnings)?;
        let Encoding { protocol, codec, registry, volume } = match kind {
            Some(kind) => Encoding::resolve(kind, &spec.sink, &uri, &mut sink, &mut warnings)?,
            None => Encoding::of_target(),
        };
        if let Some(connect) = protocol.connect() {
            connect::check_source(&source, connect)?;
            warnings.extend(connect::warnings(&spec.sink, &uri, connect));
            warnings.extend(connect::offset_warning(&source, connect));
        }
        let dispatchers = spec.sink.routing.dispatchers.as_deref().unwrap_or_default();
        source.kafka().map_or(Ok(()), |kafka| kafka.check_sink(&sink, dispatchers))?;
        let workers = workers::resolve(spec, &source, filter.is_case_sensitive, &mut warnings)?;
        workers::check(&workers, &source, &sink, &protocol)?;
        spec.pod.iter().try_for_each(pod::check)?;
        warnings.extend(position::rounding_warning(spec.target_ts.as_ref()));
        let routing = routing::resolve(spec, &protocol, &sink, &mut warnings)?;
        let requests =
            requests::resolve(spec.requests.as_deref().unwrap_or_default(), &source, filter.is_case_sensitive)?;
        Ok(Settings {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            source,
            workers,
            filter,
            changes,
            routing,
            sink,
            protocol,
            codec,
            registry,
            volume,
            target_ts,
            requests,
            warnings,
        })
    }

    /// Every Secret that the worker reads, once. The source's come first.
    pub fn secrets(&self) -> Vec<&str> {
        let registry = self.registry.as_ref().and_then(|registry| registry.secret.as_deref());
        let store = match &self.codec.large_messages {
            LargeMessages::ClaimCheck(claims) => claims.secret.as_deref(),
            LargeMessages::Block | LargeMessages::HandleKeyOnly => None,
        };
        let mut secrets = Vec::new();
        let ends = self.source.secrets().into_iter().chain(self.sink.secrets());
        for secret in ends.chain(registry).chain(store).chain(self.routing.secrets()) {
            if !secrets.contains(&secret) {
                secrets.push(secret);
            }
        }
        secrets
    }

    /// Refuses what works only outside a pod.
    pub fn check_for_pod(&self) -> Result<(), SpecError> {
        self.source.kafka().map_or(Ok(()), |kafka| kafka.check_for_pod(self.volume.as_ref()))?;
        match &self.sink {
            SinkSettings::Kafka(_) => large_messages::check_for_pod(&self.codec.large_messages, self.volume.as_ref()),
            SinkSettings::Storage(storage) => storage.check_for_pod(self.volume.as_ref()),
            SinkSettings::Mysql(_) => Ok(()),
        }
    }
}

/// What the operator mounts for a store that is a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Volume {
    /// Of a PersistentVolumeClaim.
    pub name: String,
    /// Where it is mounted: under `/mnt/`, at or above the store's folder.
    pub path: String,
}

fn check_name(field: &str, name: &str, max_length: usize) -> Result<(), SpecError> {
    if syntax::is_object_name(name, max_length) {
        return Ok(());
    }
    let problem = format!("must be a Kubernetes name of at most {max_length} lower-case letters, digits and `-`");
    Err(SpecError::new(field, problem))
}

/// Checks a field that names another object, of the `kind` Secret for example.
fn reference(field: &str, kind: &str, name: Option<&String>) -> Result<Option<String>, SpecError> {
    match name {
        Some(name) if !syntax::is_object_name(name, 253) => {
            Err(SpecError::new(field, format!("must be the name of a {kind}")))
        }
        _ => Ok(name.cloned()),
    }
}

/// A field that cannot be accepted. It never quotes a URI.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field} {problem}")]
pub struct SpecError {
    /// Its path, such as `spec.sink.uri`.
    pub field: String,
    /// The rest of the sentence.
    pub problem: String,
}

impl SpecError {
    pub fn new(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { field: field.into(), problem: problem.into() }
    }
}

#[derive(Clone, Debug)]
pub struct MysqlSettings {
    /// A name or an address; an IPv6 address has no brackets.
    pub host: String,
    pub port: u16,
    /// The Secret of each credential that names no other.
    pub secret: String,
    pub credentials: CredentialPlaces,
    pub tls: SourceTls,
    pub mode: SourceMode,
    /// Always `Latest` in a mode that copies.
    pub start_from: StartFrom,
    pub snapshot: SnapshotSettings,
    /// The disk that may hold what must wait.
    pub spill_quota_bytes: u64,
}

/// Where a feed that has no checkpoint starts to read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum StartFrom {
    #[default]
    Latest,
    Earliest,
    /// The transactions already read, in MySQL's or MariaDB's notation. Only its length and characters are checked.
    GtidSet(String),
    FileOffset {
        file: String,
        offset: u64,
    },
    Timestamp {
        millis: u64,
    },
    Debezium(DebeziumOffset),
    /// For a Kafka source: distinct partitions, each with the first offset to read there.
    Offsets(Vec<(i32, i64)>),
}

#[derive(Clone, Debug)]
pub struct SnapshotSettings {
    pub chunk_rows: u32,
    pub parallelism: usize,
    /// For all tables together. At least 1.
    pub max_rows_per_second: Option<u64>,
    /// All that match a table apply.
    pub conditions: Vec<SnapshotCondition>,
}

impl Default for SnapshotSettings {
    fn default() -> Self {
        Self { chunk_rows: 10_000, parallelism: 4, max_rows_per_second: None, conditions: Vec::new() }
    }
}

/// One entry of `source.snapshot-filter`.
#[derive(Clone, Debug)]
pub struct SnapshotCondition {
    /// The pattern as it was written.
    pub tables: String,
    pub matcher: TableFilter,
    /// Under `sql_mode=''` it cannot leave the parentheses that it is put in.
    pub sql: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KafkaSettings {
    /// Each is `host:port`; an IPv6 address keeps its brackets.
    pub brokers: Vec<String>,
    /// For the messages that name no topic. `None` when all of them do.
    pub topic: Option<String>,
    pub checkpoint_topic: String,
    pub dead_letter_topic: Option<String>,
    pub credentials: CredentialPlaces,
    pub security: KafkaSecurity,
    pub delivery: Delivery,
    /// T.
    pub max_message_bytes: u64,
    pub partition_num: Option<i32>,
    pub replication_factor: Option<i16>,
    pub compression: Compression,
    pub client_id: String,
    pub auto_create_topic: bool,
    pub dial_timeout: Duration,
    /// Settings for the data topic, used only to create it.
    pub topic_config: BTreeMap<String, String>,
    pub stubs: Stubs,
}

/// What a row that blocks the sink can be offered again as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stubs {
    #[default]
    NotInProtocol,
    Off,
    KeyOnly,
    Claims,
}

impl Stubs {
    fn of(large_messages: &LargeMessages, has_registry: bool) -> Self {
        match large_messages {
            LargeMessages::Block if has_registry => Self::NotInProtocol,
            LargeMessages::Block => Self::Off,
            LargeMessages::HandleKeyOnly => Self::KeyOnly,
            LargeMessages::ClaimCheck(_) => Self::Claims,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Compression {
    #[default]
    None,
    Gzip,
    Snappy,
    Lz4,
    Zstd,
}

impl Compression {
    pub const ALL: [Self; 5] = [Self::None, Self::Gzip, Self::Snappy, Self::Lz4, Self::Zstd];

    /// The name that both the spec and Kafka use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Gzip => "gzip",
            Self::Snappy => "snappy",
            Self::Lz4 => "lz4",
            Self::Zstd => "zstd",
        }
    }
}
