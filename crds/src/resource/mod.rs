//! The resource as users write it. Doc comments on fields become the text of `kubectl explain`.

mod credentials;
mod debezium;
mod filter;
mod kafka;
mod pod;
mod requests;
mod routing;
mod scalar;
mod sink;
pub(crate) mod source;
mod source_topic;
mod status;
mod storage;
mod target;
mod workers;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use credentials::{Credentials, SecretKey};
pub use debezium::{ByLogicalTableRouter, Debezium, Dialect, ExtractNewRecordState, RegexRouter, Transform};
pub(crate) use filter::MAX_EXPRESSION_LENGTH;
pub use filter::{EventFilter, Filter, IgnoredEvent, RowCondition};
pub use kafka::{CodecConfig, KafkaConfig, KafkaSecurityConfig, LargeMessageHandle, LargeMessageOption};
pub use pod::{PodOptions, Resources};
pub use requests::{MAX_REQUESTS, MAX_TOKEN_LENGTH, Request, Reset, Resnapshot, Rewind, Skip};
pub use routing::{ColumnSelector, Dispatcher, Mask, MaskHash, OnUpdate, Outbox, Routing};
pub use scalar::NumberOrText;
pub use sink::{Delivery, Open, Sink};
pub use source::{Place, Snapshot, Source, SourceMode, SourceTls, Start, TlsMode};
pub use source_topic::{ConsumerConfig, SourceCodecConfig, SourceDebezium, SourceLargeMessages, SourceTopic};
pub(crate) use source_topic::{MAX_CLIENT_OPTIONS, MAX_HEADER_FILTER_LENGTH, MAX_PARTITIONS};
pub use status::{
    BlockedByStatus, ChangefeedStatus, CheckpointStatus, CopyStatus, ErrorStatus, LimitsStatus, RatesStatus,
    RequestStatus, TopicLimitStatus, WorkerStatus,
};
pub use storage::{CloudStorageConfig, Csv, Storage};
pub use target::{MysqlConfig, Target};
pub(crate) use workers::MAX_PINS;
pub use workers::{MAX_WORKERS, WorkerPin};

/// Keeps `changefeed-NAME`, the name of what the operator creates, within the 63 characters of a DNS label.
pub const MAX_NAME_LENGTH: usize = 52;

/// What to capture, and where to send it.
#[expect(clippy::duplicated_attributes, reason = "each printer column has a type of its own")]
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "changefeed.dev",
    version = "v1alpha1",
    kind = "Changefeed",
    shortname = "cf",
    namespaced,
    status = "ChangefeedStatus",
    derive = "PartialEq",
    doc = "A Changefeed delivers the changes of a MySQL database or a Kafka topic to Kafka, files, MySQL or TiDB.",
    scale(spec_replicas_path = ".spec.workers", status_replicas_path = ".status.replicas"),
    printcolumn(name = "Ready", type_ = "string", json_path = r#".status.conditions[?(@.type=="Ready")].status"#),
    printcolumn(name = "State", type_ = "string", json_path = ".status.state"),
    printcolumn(name = "Lag", type_ = "string", json_path = ".status.lag"),
    printcolumn(name = "Checkpoint", type_ = "string", json_path = ".status.checkpoint.time"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = r#".status.conditions[?(@.type=="Ready")].message"#)
)]
#[serde(rename_all = "kebab-case")]
pub struct ChangefeedSpec {
    /// The database or the Kafka topic to read.
    pub source: Source,

    /// Which tables to capture. Without it, all tables outside the system schemas.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filter: Option<Filter>,

    /// The same as filter.case-sensitive, in the place where TiCDC has it. If both are set they must agree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case_sensitive: Option<bool>,

    /// Where the changes go, and in which format. The keys are those of TiCDC's sink configuration.
    pub sink: Sink,

    /// Ends the feed: it delivers every transaction whose commit_ts is at most this, and is then Finished. Raising or
    /// removing it makes the feed go on. Either a TSO, best in quotes since many tools round so large a number, or
    /// an RFC 3339 time such as "2026-01-31T12:00:00Z", whose whole millisecond is included. 0 means none.
    /// Not with source.mode snapshot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_ts: Option<NumberOrText>,

    /// How many pods share the work: the tables of a MySQL source, or the partitions of a Kafka source. kubectl scale
    /// sets it. A change stops all workers for a moment, and loses nothing. Defaults to 1.
    // The schema has no default. An older operator would meet the key in every feed, and stop them all as invalid.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = MAX_WORKERS))]
    pub workers: Option<i64>,

    /// Gives tables of a MySQL source to chosen workers. The first entry that matches a table decides, and other tables
    /// go by a hash of their names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = MAX_PINS))]
    pub worker_pins: Option<Vec<WorkerPin>>,

    /// Stops the workers and keeps the checkpoint. Set it back to false to resume without a gap, which works for as
    /// long as the source keeps its binlog or its messages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suspend: Option<bool>,

    /// One-off requests, handled in order: rewind, reset, skip or resnapshot. Each is applied once, so it may stay
    /// here, or be removed once status.requests lists its token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = MAX_REQUESTS))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["token"]))]
    pub requests: Option<Vec<Request>>,

    /// What happens to the checkpoint when this resource is deleted. With "retain", the default, it stays, and a feed
    /// created again under the same name resumes. With "delete" it is removed. Topics, files and tables of data
    /// always stay.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deletion_policy: Option<DeletionPolicy>,

    /// Resources, scheduling and metadata of each worker's pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pod: Option<PodOptions>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DeletionPolicy {
    #[default]
    Retain,
    Delete,
}
