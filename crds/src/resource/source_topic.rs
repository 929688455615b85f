//! The keys of `spec.source` that only a Kafka source has. Those that a sink has too are named and placed as there.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Dialect, NumberOrText};
use crate::settings::{
    BigintUnsignedHandling, BinaryHandling, DecimalHandling, EncodingFormat, PayloadCompression, TimePrecision,
};

pub(crate) const MAX_PARTITIONS: usize = 4096;
pub(crate) const MAX_HEADER_FILTER_LENGTH: usize = 4096;
pub(crate) const MAX_CLIENT_OPTIONS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct SourceTopic {
    /// The format of a Kafka topic's messages: "debezium", "debezium-avro", "canal-json", "open-protocol", "simple" or
    /// "avro". Kafka needs it, here or in the URI.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub protocol: Option<String>,

    /// The partitions to read. Without it, all that the topic has or gets. For Kafka.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_PARTITIONS), inner(range(min = 0, max = i32::MAX)))]
    pub partitions: Option<Vec<i64>>,

    /// Reads only the messages whose headers meet this, such as "region ~ '^eu-' and not replayed". NAME ~ 'REGEX'
    /// holds if the expression is found in a header of that name, and NAME alone if there is such a header. They
    /// combine with and, or, not and parentheses. For Kafka.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_HEADER_FILTER_LENGTH))]
    pub header_filter: Option<String>,

    /// Whether every partition gets watermarks, by which they are merged into commit order. Defaults to true with
    /// open-protocol and simple, with enable-tidb-extension in canal-json and debezium, and with avro-enable-watermark
    /// in the Avro protocols. For Kafka.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watermarks: Option<bool>,

    /// Orders the messages of all partitions by their Kafka timestamps, where there are no watermarks. Defaults to
    /// false, which keeps only each partition's own order. It needs a single worker. For Kafka.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub synchronize_partitions: Option<bool>,

    /// With synchronize-partitions, the longest that a partition without messages holds up the others, from "1ms" to
    /// "1h". Defaults to "5s".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32))]
    pub idle_timeout: Option<String>,

    /// How much memory may hold messages that wait for their turn, before they go to disk. A quantity of at least 1Mi,
    /// or a number of bytes. Defaults to 64Mi. For Kafka.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sort_memory: Option<NumberOrText>,

    /// The zone in which the topic's writer wrote a TIMESTAMP as text: an IANA name such as "Asia/Shanghai", or an
    /// offset such as "+08:00". For TiCDC it is the zone of its server. Defaults to "UTC". Not in the dialect connect.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub time_zone: Option<String>,

    /// The http:// or https:// URL of the schema registry, without credentials. The protocols avro and debezium-avro
    /// need it, here or in the URI.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub schema_registry: Option<String>,

    /// A Secret with the registry's credentials: username and password, or token. For TLS it may hold ca.crt, tls.crt
    /// and tls.key.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub schema_registry_secret: Option<String>,

    /// Whether the writer left the schema out of each key and value. For the protocol debezium. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub debezium_disable_schema: Option<bool>,

    /// Whether the writer limited the old row of an update to the columns that changed. For canal-json and
    /// open-protocol. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only_output_updated_columns: Option<bool>,

    /// Whether canal-json is written as Canal itself writes it. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_compatible: Option<bool>,

    /// How the protocols debezium and debezium-avro were written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub debezium: Option<SourceDebezium>,

    /// Options of the Kafka consumer, and more of what the writer was told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kafka_config: Option<ConsumerConfig>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct SourceDebezium {
    /// "ticdc", the default, for what TiCDC writes. "connect" for what Debezium's own MySQL connector writes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialect: Option<Dialect>,

    /// The writer's mode for DECIMAL, with the default that the sink's key has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decimal_handling_mode: Option<DecimalHandling>,

    /// The writer's mode for BIGINT UNSIGNED. Defaults to "long".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bigint_unsigned_handling_mode: Option<BigintUnsignedHandling>,

    /// The writer's mode for binary columns, in the dialect connect. Defaults to "bytes".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binary_handling_mode: Option<BinaryHandling>,

    /// The writer's mode for times, in the dialect connect. Defaults to "adaptive_time_microseconds".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_precision_mode: Option<TimePrecision>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct ConsumerConfig {
    /// The client id that brokers see, in quotas and logs. Defaults to changefeed.NAMESPACE.NAME.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 249))]
    pub kafka_client_id: Option<String>,

    /// How long to wait for a connection to a broker, from "1ms" to "1h". Defaults to "10s".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32))]
    pub dial_timeout: Option<String>,

    #[serde(flatten)]
    pub security: super::KafkaSecurityConfig,

    /// Further properties of librdkafka, such as client.rack or fetch.max.bytes, as numbers or strings; "true" and
    /// "false" need quotes. Those that could break a guarantee, and those of security, are refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("maxProperties" = MAX_CLIENT_OPTIONS))]
    pub options: Option<BTreeMap<String, NumberOrText>>,

    /// The writer's options that TiCDC's protocols share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub codec_config: Option<SourceCodecConfig>,

    /// How the writer compressed its messages, and where it stored the large ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub large_message_handle: Option<SourceLargeMessages>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct SourceCodecConfig {
    /// Whether messages have TiCDC's extensions, with which canal-json and debezium have watermarks. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enable_tidb_extension: Option<bool>,

    /// How the protocol simple was written. Defaults to "json".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding_format: Option<EncodingFormat>,

    /// The writer's mode for DECIMAL in avro and debezium-avro. Defaults to "precise".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["precise", "string"]))]
    pub avro_decimal_handling_mode: Option<String>,

    /// The writer's mode for BIGINT UNSIGNED in avro and debezium-avro. Defaults to "long".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["long", "wrap", "string"]))]
    pub avro_bigint_unsigned_handling_mode: Option<String>,

    /// Whether updates and deletes of the protocol avro have the old row. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub avro_include_before_value: Option<bool>,

    /// Whether avro and debezium-avro have DDL and watermarks, which needs the extension. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub avro_enable_watermark: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct SourceLargeMessages {
    /// How the writer compressed every message, apart from Kafka's own compression. Defaults to "none".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub large_message_handle_compression: Option<PayloadCompression>,

    /// The store from which claim checks are fetched: s3://bucket/prefix, gcs://bucket/prefix,
    /// azblob://container/prefix or file:///folder. It holds no credentials.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub claim_check_storage_uri: Option<String>,

    /// Whether the writer stored a message's value as it is, without its key. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim_check_raw_value: Option<bool>,

    /// A Secret with the store's credentials. Without it, the pod's workload identity serves.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub claim_check_secret: Option<String>,

    /// A PersistentVolumeClaim to mount, read-only, at the path of a file:// store, which must lie under /mnt/. In
    /// Kubernetes, such a store needs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub claim_check_volume: Option<String>,
}
