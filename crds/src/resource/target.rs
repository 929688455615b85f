//! The keys of `spec.sink` that only a MySQL or TiDB target has.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SourceTls;
use crate::settings::{MAX_TARGET_WORKER_COUNT, MAX_TXN_ROWS};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Target {
    /// Whether the connection is encrypted, and what is checked of the server's certificate. With a scheme that ends in
    /// +ssl the mode defaults to "verify-identity", and is at least "required". For MySQL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tls: Option<SourceTls>,

    /// The target's database that holds the feed's position. It is created unless it exists. Feeds may share one, and
    /// must if they write to one table. Defaults to "changefeed_meta". For MySQL.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub checkpoint_database: Option<String>,

    /// With a Kafka source, true says that the target's unique keys are the source's, so a row replaces those that hold
    /// one of its unique values. Otherwise it has no effect, since a repeat is always harmless. False is accepted with
    /// a warning. For MySQL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub safe_mode: Option<bool>,

    /// Options of the connections to a MySQL or TiDB target.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mysql_config: Option<MysqlConfig>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct MysqlConfig {
    /// The most transactions at once, each on a connection of its own. The feed uses as many of them as make it faster.
    /// Defaults to 16, and with a tidb scheme to 64. With "exactly-once" there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = MAX_TARGET_WORKER_COUNT))]
    pub worker_count: Option<i64>,

    /// Whether the number of transactions at once follows the target's speed. If false it is always worker-count.
    /// Defaults to true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub congestion_control: Option<bool>,

    /// The number of changes at which a transaction of the target is closed. With "exactly-once" a source transaction
    /// is never cut. Defaults to 2048.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = MAX_TXN_ROWS))]
    pub max_txn_row: Option<i64>,

    /// Whether a transaction's changes collapse into statements of many rows. Defaults to true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enable_batch_dml: Option<bool>,

    /// Whether several statements travel in one request, which some proxies refuse. Defaults to true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enable_multi_statement: Option<bool>,

    /// How long to wait for a connection and its login. Defaults to "10s".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub timeout: Option<String>,

    /// How long to wait for the answer to a statement that changes rows. DDL has no limit. Defaults to "2m".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub read_timeout: Option<String>,

    /// Has no effect, and is accepted with a warning. A TIMESTAMP arrives as the same instant in every zone.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub time_zone: Option<String>,

    /// Has no effect. It tunes TiCDC, and is accepted with a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_multi_update_row: Option<i64>,

    /// Has no effect. It tunes TiCDC, and is accepted with a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_multi_update_row_size: Option<i64>,

    /// Has no effect. It tunes TiCDC, and is accepted with a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enable_cache_prepared_statement: Option<bool>,

    /// Has no effect. It tunes TiCDC, and is accepted with a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub write_timeout: Option<String>,

    /// Has no effect. It tunes TiCDC, and is accepted with a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub async_ddl_timeout: Option<String>,

    /// Has no effect. It tunes TiCDC, and is accepted with a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub tidb_txn_mode: Option<String>,
}
