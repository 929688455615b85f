//! A feed's spec, checked and resolved: defaults filled in, and URI parameters laid over the keys that they beat.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::filter::TableFilter;

/// T, unless the feed sets `max-message-bytes`.
pub const DEFAULT_MAX_MESSAGE_BYTES: u64 = 10 * 1024 * 1024;

/// Everything that a worker needs, apart from credentials.
#[derive(Clone, Debug)]
pub struct Settings {
    pub namespace: String,
    pub name: String,
    pub source: MysqlSettings,
    pub filter: TableFilter,
    pub sink: KafkaSettings,
    pub protocol: Protocol,
    /// One line for each key that was accepted and has no effect.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MysqlSettings {
    /// A name or an address; an IPv6 address has no brackets.
    pub host: String,
    pub port: u16,
    /// The Secret that holds `username` and `password`.
    pub secret: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KafkaSettings {
    /// Each is `host:port`; an IPv6 address keeps its brackets.
    pub brokers: Vec<String>,
    pub topic: String,
    pub checkpoint_topic: String,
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
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Protocol {
    Debezium(DebeziumSettings),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DebeziumSettings {
    pub cluster_id: String,
    pub include_start_ts: bool,
    pub enable_tidb_extension: bool,
    pub disable_schema: bool,
    pub output_old_value: bool,
    pub decimal_handling: DecimalHandling,
    pub bigint_unsigned_handling: BigintUnsignedHandling,
}

impl Default for DebeziumSettings {
    fn default() -> Self {
        Self {
            cluster_id: "default".to_owned(),
            include_start_ts: false,
            enable_tidb_extension: false,
            disable_schema: false,
            output_old_value: true,
            decimal_handling: DecimalHandling::default(),
            bigint_unsigned_handling: BigintUnsignedHandling::default(),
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DecimalHandling {
    #[default]
    Double,
    Precise,
    String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum BigintUnsignedHandling {
    #[default]
    Long,
    Wrap,
    Precise,
    String,
}
