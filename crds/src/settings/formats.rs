//! What encoders and decoders are told.

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ConnectSettings;
use super::protocol::csv::DEFAULT_NULL;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Protocol {
    Debezium(DebeziumSettings),
    /// In the dialect `ticdc` the two modes are those of the `avro-` keys.
    DebeziumAvro(DebeziumSettings, DebeziumAvroSettings),
    CanalJson(CanalSettings),
    Open(OpenSettings),
    Simple(SimpleSettings),
    Avro(AvroSettings),
    /// Only for a sink of files.
    Csv(CsvSettings),
    /// That of a MySQL sink, which makes its own statements. No codec writes or reads it.
    Sql,
}

impl Protocol {
    /// `None` unless the feed writes Debezium's own dialect.
    pub fn connect(&self) -> Option<&ConnectSettings> {
        match self {
            Self::Debezium(settings) | Self::DebeziumAvro(settings, _) => settings.connect.as_ref(),
            _ => None,
        }
    }
}

/// What the protocols share.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodecSettings {
    /// The zone in which a TIMESTAMP is written as text.
    pub time_zone: TimeZone,
    /// Whether an update that changes a unique key becomes a delete and an insert.
    pub splits_key_changes: bool,
    pub large_messages: LargeMessages,
    pub compression: PayloadCompression,
    /// Set exactly for a sink of files, whose messages are lines.
    pub lines: Option<LineSettings>,
}

impl Default for CodecSettings {
    fn default() -> Self {
        let (large_messages, compression) = Default::default();
        Self { time_zone: TimeZone::UTC, splits_key_changes: true, large_messages, compression, lines: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineSettings {
    /// CR LF, or LF.
    pub terminator: String,
    /// Whether schema files have each column's id.
    pub output_column_id: bool,
}

impl Default for LineSettings {
    fn default() -> Self {
        Self { terminator: "\r\n".to_owned(), output_column_id: false }
    }
}

/// [`CsvSettings::check`] says which combinations a feed can have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CsvSettings {
    /// 1 to 3 bytes.
    pub delimiter: String,
    /// Without one, backslashes escape.
    pub quote: Option<u8>,
    pub null: String,
    pub include_commit_ts: bool,
    pub binary_encoding: BinaryEncoding,
    pub output_old_value: bool,
    pub output_field_header: bool,
}

impl Default for CsvSettings {
    fn default() -> Self {
        Self {
            delimiter: ",".to_owned(),
            quote: Some(b'"'),
            null: DEFAULT_NULL.to_owned(),
            include_commit_ts: false,
            binary_encoding: BinaryEncoding::default(),
            output_old_value: false,
            output_field_header: false,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum BinaryEncoding {
    #[default]
    Base64,
    Hex,
}

/// What becomes of a row's message above K.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum LargeMessages {
    #[default]
    Block,
    HandleKeyOnly,
    ClaimCheck(ClaimCheckSettings),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClaimCheckSettings {
    /// Without parameters and without a final slash. A claim's location is this, a slash, and its name.
    pub uri: String,
    pub store: StoreAddress,
    /// Holds the store's credentials. Without it, the platform's workload identity serves.
    pub secret: Option<String>,
    pub raw_value: bool,
}

/// A prefix has no slash at either end, and may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StoreAddress {
    Folder {
        path: String,
    },
    S3 {
        bucket: String,
        prefix: String,
        endpoint: Option<String>,
        region: Option<String>,
        force_path_style: Option<bool>,
    },
    Gcs {
        bucket: String,
        prefix: String,
    },
    Azure {
        container: String,
        prefix: String,
        account: Option<String>,
        endpoint: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PayloadCompression {
    #[default]
    None,
    Snappy,
    Lz4,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegistrySettings {
    /// `http://` or `https://`, without credentials and without a final slash.
    pub url: String,
    /// May hold `username` and `password`, or `token`; and `ca.crt`, `tls.crt` and `tls.key`.
    pub secret: Option<String>,
    /// Otherwise a schema must be there already.
    pub registers: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CanalSettings {
    pub enable_tidb_extension: bool,
    /// Always set with `content_compatible`.
    pub only_output_updated_columns: bool,
    pub content_compatible: bool,
    pub delete_only_output_handle_key_columns: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpenSettings {
    /// Rows in one message.
    pub max_batch_size: u32,
    pub output_old_value: bool,
    pub only_output_updated_columns: bool,
    pub delete_only_output_handle_key_columns: bool,
}

impl Default for OpenSettings {
    fn default() -> Self {
        Self {
            max_batch_size: 16,
            output_old_value: true,
            only_output_updated_columns: false,
            delete_only_output_handle_key_columns: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SimpleSettings {
    pub encoding: EncodingFormat,
    /// `None` sends no bootstrap before or between a table's rows.
    pub bootstrap: Option<BootstrapSettings>,
    pub send_all_bootstrap_at_start: bool,
}

impl Default for SimpleSettings {
    fn default() -> Self {
        let bootstrap = BootstrapSettings { interval_seconds: 120, rows: 10_000, to_all_partitions: true };
        Self { encoding: EncodingFormat::Json, bootstrap: Some(bootstrap), send_all_bootstrap_at_start: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BootstrapSettings {
    pub interval_seconds: u64,
    pub rows: u64,
    pub to_all_partitions: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EncodingFormat {
    #[default]
    Json,
    Avro,
}

impl EncodingFormat {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Avro => "avro",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AvroSettings {
    /// The start of each record's namespace.
    pub keyspace: String,
    /// The URI's topic, which names the subjects of the tables that have none of their own.
    pub topic: String,
    pub enable_tidb_extension: bool,
    /// `Precise` or `String`.
    pub decimal_handling: DecimalHandling,
    /// `Long`, `Wrap` or `String`.
    pub bigint_unsigned_handling: BigintUnsignedHandling,
    pub include_before_value: bool,
    /// Only with the extension.
    pub enable_watermark: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DebeziumAvroSettings {
    /// As in `AvroSettings`. Empty when all messages name their topic.
    pub topic: String,
    /// Only with the extension.
    pub enable_watermark: bool,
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
    /// `None` in the dialect `ticdc`.
    pub connect: Option<ConnectSettings>,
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
            connect: None,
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
