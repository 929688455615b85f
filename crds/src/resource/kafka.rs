//! `spec.sink.kafka-config`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::NumberOrText;
use crate::settings::{Compression, EncodingFormat, PayloadCompression};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct KafkaConfig {
    /// How many partitions to write to, and to give a new topic. Defaults to all that the topic has at the feed's first
    /// start, or 3 for a new topic.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = i32::MAX))]
    pub partition_num: Option<i64>,

    /// The replication factor of the topics that the feed creates. Defaults to the broker's. Without it, the checkpoint
    /// topic gets at least three copies, or one on each broker if there are fewer.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = i16::MAX))]
    pub replication_factor: Option<i64>,

    /// The same as sink.max-message-bytes, in the place where TiCDC has it. If both are set they must agree.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = i32::MAX))]
    pub max_message_bytes: Option<i64>,

    /// How batches are compressed. Defaults to "none".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compression: Option<Compression>,

    /// The client id that brokers see, in quotas and logs: letters, digits, dots, dashes and underscores. Defaults to
    /// changefeed.NAMESPACE.NAME.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 249))]
    pub kafka_client_id: Option<String>,

    /// Whether the feed creates a topic that is missing. Defaults to true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto_create_topic: Option<bool>,

    /// Must be -1, for all in-sync replicas. With fewer, the checkpoint could pass a message that Kafka then loses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required_acks: Option<i64>,

    /// How long to wait for a connection to a broker, from "1ms" to "1h", such as "500ms" or "1m30s". Defaults to
    /// "10s".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32))]
    pub dial_timeout: Option<String>,

    #[serde(flatten)]
    pub security: KafkaSecurityConfig,

    /// Kafka's settings for the data topic, such as retention.ms or max.message.bytes, as numbers or strings. They are
    /// used when the feed creates the topic, and never change one that exists.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("maxProperties" = 64))]
    pub topic_config: Option<BTreeMap<String, NumberOrText>>,

    /// Options that TiCDC's protocols share. The dialect connect uses none of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub codec_config: Option<CodecConfig>,

    /// Sends an update that changes a unique key as an update, not as a delete and an insert. Defaults to false. Not in
    /// the dialect connect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_raw_change_event: Option<bool>,

    /// What to do with a row whose message is larger than its topic allows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub large_message_handle: Option<LargeMessageHandle>,

    /// Refused: AWS Glue is not implemented. Set sink.schema-registry to a Confluent-compatible registry.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
    pub glue_schema_registry_config: Option<serde_json::Value>,

    /// Has no effect, since the version is negotiated. It is accepted with a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kafka_version: Option<String>,

    /// Has no effect. It tunes TiCDC, and is accepted with a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_timeout: Option<String>,

    /// Has no effect. It tunes TiCDC, and is accepted with a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_timeout: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct KafkaSecurityConfig {
    /// Whether to connect over TLS. Defaults to true with kafka+ssl://, a CA or a client certificate. Without a CA, the
    /// public ones are trusted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enable_tls: Option<bool>,

    /// Uses TLS without checking the brokers' certificates, which lets anyone pose as a broker. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub insecure_skip_verify: Option<bool>,

    /// How to log in: plain, scram-sha-256, scram-sha-512 or oauthbearer, in any case. The password or client secret
    /// comes from the secret beside uri, which it needs. Without it there is no login. GSSAPI and AWS IAM are refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32))]
    pub sasl_mechanism: Option<String>,

    /// The user to log in as, with PLAIN and SCRAM. Defaults to the username in the secret beside uri.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub sasl_user: Option<String>,

    /// OAuth's client id. Defaults to the username or client-id in the secret beside uri.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub sasl_oauth_client_id: Option<String>,

    /// The endpoint that issues tokens, without parameters. Required with oauthbearer.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub sasl_oauth_token_url: Option<String>,

    /// The scopes to ask the token endpoint for.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32))]
    pub sasl_oauth_scopes: Option<Vec<String>>,

    /// Must be client_credentials, which is the default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub sasl_oauth_grant_type: Option<String>,

    /// The audience to ask the token endpoint for.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub sasl_oauth_audience: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct CodecConfig {
    /// Adds TiCDC's extensions, such as commit timestamps and each column's tidb_type, and in canal-json and debezium
    /// sends watermarks. For canal-json, avro and the debezium protocols. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enable_tidb_extension: Option<bool>,

    /// The most rows in one message of open-protocol. Defaults to 16.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = i32::MAX))]
    pub max_batch_size: Option<i64>,

    /// How the protocol simple is written. Defaults to "json".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding_format: Option<EncodingFormat>,

    /// How avro and debezium-avro write DECIMAL: "precise", the default, is Avro's decimal; "string" is the exact
    /// digits.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["precise", "string"]))]
    pub avro_decimal_handling_mode: Option<String>,

    /// How avro and debezium-avro write BIGINT UNSIGNED: "long", the default, stops the feed at a value above 2^63-1;
    /// "wrap" turns such a value negative; "string" is the exact digits.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["long", "wrap", "string"]))]
    pub avro_bigint_unsigned_handling_mode: Option<String>,

    /// Adds the old row to the updates and deletes of the protocol avro. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub avro_include_before_value: Option<bool>,

    /// With the extension, avro and debezium-avro also send DDL and watermarks, which ordinary Avro consumers do not
    /// expect. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub avro_enable_watermark: Option<bool>,

    /// Must be false: it asks for TiKV's row keys, which MySQL does not have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_row_key: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct LargeMessageHandle {
    /// With "none", the default, such a row blocks the feed. "handle-key-only" sends only its key. "claim-check" stores
    /// the message, and sends its key and where it is stored. Not with avro and debezium-avro; canal-json needs the
    /// extension.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub large_message_handle_option: Option<LargeMessageOption>,

    /// Compresses every message, large or not, in a way that consumers must undo themselves. Defaults to "none". No
    /// effect with avro and debezium-avro. Not in the dialect connect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub large_message_handle_compression: Option<PayloadCompression>,

    /// Where claim-check stores messages: s3://bucket/prefix, gcs://bucket/prefix, azblob://container/prefix or
    /// file:///folder. It holds no credentials. Required with claim-check.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub claim_check_storage_uri: Option<String>,

    /// Stores a message's value as it is, without its key and without JSON around it. Defaults to false. Not with
    /// open-protocol.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim_check_raw_value: Option<bool>,

    /// A Secret with the store's credentials. Without it, the pod's workload identity serves.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub claim_check_secret: Option<String>,

    /// A PersistentVolumeClaim to mount at the path of a file:// store, which must lie under /mnt/. In Kubernetes, such
    /// a store needs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub claim_check_volume: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum LargeMessageOption {
    #[default]
    None,
    HandleKeyOnly,
    ClaimCheck,
}
