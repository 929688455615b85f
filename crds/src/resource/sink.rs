//! `spec.sink`. No key has a default in the schema: defaults apply after the URI has had its say.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Credentials, Debezium, KafkaConfig, Routing, Storage, Target};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Sink {
    /// For Kafka, the brokers and the topic: kafka://host:port[,host:port]/topic, or kafka+ssl://... for TLS. The port
    /// defaults to 9092. With debezium.topic-prefix, leave the topic out. For storage: s3://bucket/prefix,
    /// gcs://bucket/prefix, azblob://container/prefix or file:///folder, which no other feed may use. For MySQL:
    /// mysql://host:port or tidb://host:port, whose ports default to 3306 and 4000, or with +ssl for TLS. Parameters may
    /// follow, as in ?protocol=debezium&partition-num=6. A parameter always beats the key that it stands for.
    #[schemars(length(max = 2048))]
    pub uri: String,

    /// The name of a Secret in this namespace. For Kafka and MySQL it has username and password, and for TLS ca.crt,
    /// tls.crt and tls.key. MySQL needs it. For storage it has the store's credentials; without it, the pod's workload
    /// identity serves.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub secret: Option<String>,

    /// Names another Secret or key for single credentials, where another tool chooses those names. For Kafka and
    /// MySQL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credentials: Option<Credentials>,

    /// With "at-least-once", the default, a crash can repeat the latest changes. With "exactly-once", changes
    /// and checkpoint commit in one transaction, so a reader of a MySQL target, or a Kafka consumer with
    /// isolation.level=read_committed, sees each change once, and each source transaction whole. A MySQL sink needs
    /// that for tables without a key. Storage refuses it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Delivery>,

    /// The format. For Kafka: "debezium", "debezium-avro", "canal-json", "open-protocol", "simple" or "avro". For
    /// storage: "csv" or "canal-json". Both need it, here or in the URI. A MySQL sink has none.
    // A string, because the API server skips its rules once an enum fails, and they explain more.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub protocol: Option<String>,

    /// For Kafka, the size at which a batch of messages is closed. A larger message is still sent, alone, when the
    /// topic's max.message.bytes allows it. Defaults to 10485760. For storage it is both the largest row and a size at
    /// which a file is closed, and by default no row is too large.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = i32::MAX))]
    pub max_message_bytes: Option<i64>,

    /// The compacted topic that holds the feed's position. Each feed needs its own, apart from the data topic. It is
    /// created unless it exists. Defaults to changefeed.NAMESPACE.NAME.checkpoint. For Kafka.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 249))]
    pub checkpoint_topic: Option<String>,

    /// A topic that gets a JSON record of each change that a request skips. It is created unless it exists. Feeds may
    /// share one, but no feed may write changes to it. For Kafka.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 249))]
    pub dead_letter_topic: Option<String>,

    /// Names the source in messages: it is source.name and source.cluster_id, and the start of each schema's name or
    /// namespace. For the debezium protocols and avro. Defaults to "default".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 128))]
    pub cluster_id: Option<String>,

    /// Leaves the schema out of each key and value, which makes messages much smaller. For the protocol debezium.
    /// Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub debezium_disable_schema: Option<bool>,

    /// Options of the protocols debezium and debezium-avro.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub debezium: Option<Debezium>,

    /// Options of open-protocol.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open: Option<Open>,

    /// The zone in which a TIMESTAMP is written as text and hashed for its partition, and in which files are dated: an
    /// IANA name such as "Asia/Shanghai", or an offset such as "+08:00". It stands for the zone of TiCDC's server.
    /// Defaults to "UTC", which the debezium protocols always write. Not in the dialect connect.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub time_zone: Option<String>,

    /// The http:// or https:// URL of a Confluent-compatible schema registry, without credentials. The protocols avro
    /// and debezium-avro need it, here or in the URI.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub schema_registry: Option<String>,

    /// A Secret with the registry's credentials: username and password, or token. For TLS it may hold ca.crt, tls.crt
    /// and tls.key.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub schema_registry_secret: Option<String>,

    /// Whether the feed registers its schemas. If false, each must be in the registry already. Defaults to true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema_registry_auto_register: Option<bool>,

    /// Limits the old row of an update to the columns that changed. For canal-json and open-protocol. Defaults to
    /// false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only_output_updated_columns: Option<bool>,

    /// Writes canal-json as Canal itself does, which includes only-output-updated-columns. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_compatible: Option<bool>,

    /// Limits a delete to the columns of its key. For canal-json and open-protocol. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delete_only_output_handle_key_columns: Option<bool>,

    /// The protocol simple repeats a table's definition after this time. Defaults to 120. With 0 or less it sends none
    /// before or between rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub send_bootstrap_interval_in_sec: Option<i64>,

    /// The protocol simple repeats a table's definition after this many rows. Defaults to 10000. With 0 or less it
    /// sends none before or between rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub send_bootstrap_in_msg_count: Option<i64>,

    /// Whether the protocol simple sends a table's definition to every partition, or only to the first. Defaults to
    /// true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub send_bootstrap_to_all_partition: Option<bool>,

    /// Whether the protocol simple sends every table's definition when the feed starts. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub send_all_bootstrap_at_start: Option<bool>,

    /// Must be "none": a transaction can be many messages or files. A MySQL sink with "exactly-once" also takes "table".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 16))]
    pub transaction_atomicity: Option<String>,

    #[serde(flatten)]
    pub routing: Routing,

    #[serde(flatten)]
    pub storage: Storage,

    #[serde(flatten)]
    pub target: Target,

    /// Options of the Kafka producer, and of the topics that it creates. Storage takes only its codec-config.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kafka_config: Option<KafkaConfig>,

    /// Has no effect. It tunes TiCDC, and is accepted with a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoder_concurrency: Option<i64>,

    /// Has no effect. It tunes TiCDC, and is accepted with a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enable_kafka_sink_v2: Option<bool>,

    /// Has no effect. It tunes TiCDC, and is accepted with a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advance_timeout_in_sec: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Delivery {
    #[default]
    AtLeastOnce,
    ExactlyOnce,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Open {
    /// Whether an update carries the row as it was before. Defaults to true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_old_value: Option<bool>,
}
