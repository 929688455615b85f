//! `status`. Codes are plain strings, so that a reader older than the operator can still read it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Whether data is moving, and what to do when it is not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangefeedStatus {
    /// The generation of the spec that this status describes. It is -1 until the operator has seen the feed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,

    /// Ready is true while the checkpoint advances or the feed has caught up. Reconciling is true while work or a
    /// retry is under way. Stalled is true when a person must act. Finished is true, together with Ready, once
    /// everything that the spec asks for is delivered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,

    /// One word for what the feed is doing: Pending, Starting, Running, Retrying, Blocked, Stalled, Standby,
    /// Stopping, Finished, Suspended, Deleting or Unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,

    /// The position stored in the sink, as last reported. With several workers, that of the one furthest behind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<CheckpointStatus>,

    /// How far the checkpoint is behind the source's clock, such as "2m5s". A finished feed has no lag.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lag: Option<String>,

    /// The lag in whole seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lag_seconds: Option<i64>,

    /// How fast changes have been delivered of late.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rates: Option<RatesStatus>,

    /// The row or statement that the feed is stopped at, if a skip request can leave it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<BlockedByStatus>,

    /// The checkpoint that a reset request must name. It is there only while a reset would make the feed go on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resettable: Option<String>,

    /// The latest requests that have been handled, the newest last. One of spec.requests that is not here still waits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<RequestStatus>,

    /// The copy of existing rows that is under way, or else the last one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy: Option<CopyStatus>,

    /// The message sizes in force.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<LimitsStatus>,

    /// A line for each worker of a feed that has several. The rest of the status sums them up.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workers: Vec<WorkerStatus>,

    /// How many workers have a pod, for the scale subresource.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<i32>,

    /// Things to know although data may be moving.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,

    /// The latest error, with its remedy. It stays after the feed recovers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_error: Option<ErrorStatus>,

    /// When the operator last wrote this status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub update_time: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckpointStatus {
    /// Chosen at the feed's first start, and anew by a reset or a rewind in a topic. The feed stalls when the sink holds another id, or none.
    pub id: String,

    /// Rises each time a worker takes the checkpoint over.
    pub epoch: i64,

    /// A GTID set, a binlog file and offset, or the offsets of a Kafka source's partitions.
    pub position: String,

    /// The commit_ts of the last whole transaction. It is text, since many JSON readers would round the number.
    pub commit_ts: String,

    /// Everything that the source committed up to this time is delivered.
    pub time: Time,
}

impl CheckpointStatus {
    /// See `report::Position::known_time`.
    pub fn known_time(&self) -> Option<jiff::Timestamp> {
        Some(self.time.0).filter(|time| time.as_second() > 0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CopyStatus {
    /// Whether every row of this copy is delivered.
    pub complete: bool,

    /// The tables that are copied whole.
    pub tables_done: i64,

    /// All tables of this copy.
    pub tables_total: i64,

    /// The rows copied so far.
    pub rows: i64,

    /// The rows of the whole copy, by the server's statistics, which can be far off.
    pub estimated_rows: i64,

    /// An estimate such as "12m30s". Absent unless rows are being copied and there is a rate to judge by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_left: Option<String>,

    /// The time left in whole seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_left: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LimitsStatus {
    /// The feed's max-message-bytes, at which batches are closed.
    pub max_message_bytes: i64,

    /// The limit of each topic that the feed writes to.
    #[serde(default)]
    pub topics: Vec<TopicLimitStatus>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TopicLimitStatus {
    /// The topic's name.
    pub topic: String,

    /// The largest message that the topic takes.
    pub max_message_bytes: i64,

    /// Where that limit came from: Topic for its max.message.bytes, Broker for the broker's message.max.bytes,
    /// or Fallback for the feed's max-message-bytes when neither could be read.
    pub source: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ErrorStatus {
    /// The error's code, such as ErrMessageTooLarge.
    pub reason: String,

    /// What happened.
    pub message: String,

    /// What to do about it.
    pub remedy: String,

    /// When this error was first seen.
    pub time: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RatesStatus {
    /// Rows and DDL statements.
    pub changes_per_second: i64,

    /// The size of their messages, before compression.
    pub bytes_per_second: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BlockedByStatus {
    /// What a skip request names as its change.
    pub id: String,

    /// Which row or statement that is.
    pub description: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RequestStatus {
    /// The request's token.
    pub token: String,

    /// What it asked for: rewind, reset, skip or resnapshot.
    pub action: String,

    /// Applied, or Refused if it changed nothing. Either is final for this token.
    pub outcome: String,

    /// What was done, such as the gap that was accepted or the row that was left out; or why nothing was.
    pub message: String,

    /// When it was handled.
    pub time: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkerStatus {
    /// The worker's number, from 0.
    pub index: i64,

    /// Its pod, while it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod: Option<String>,

    /// One word, as in status.state.
    pub state: String,

    /// The code of what it is doing, or of what stops it.
    pub reason: String,

    /// The same in a sentence, with the remedy if there is one.
    pub message: String,

    /// Which tables or partitions it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share: Option<String>,

    /// The workers that it waits for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waits_for: Vec<i64>,

    /// Everything of its share that the source committed up to this time is delivered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint_time: Option<Time>,

    /// How far that is behind the source's clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lag_seconds: Option<i64>,

    /// How fast it has delivered rows and DDL statements of late.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes_per_second: Option<i64>,

    /// The row or statement that it is stopped at, if a skip request can leave it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<BlockedByStatus>,
}
