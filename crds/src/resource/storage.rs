//! The keys of `spec.sink` that only a sink of files has.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::NumberOrText;
use crate::settings::{BinaryEncoding, DateSeparator};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Storage {
    /// The PersistentVolumeClaim of a file:// sink, which needs one in Kubernetes. For file:///mnt/lake/orders it is
    /// mounted at /mnt/lake, so the files go into its folder orders, and feeds can share it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub volume: Option<String>,

    /// Options of the protocol csv.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub csv: Option<Csv>,

    /// What ends each line of a file: "\r\n", the default, or "\n". In YAML it needs double quotes. For storage.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 16))]
    pub terminator: Option<String>,

    /// How often a table's files begin a new folder, by the worker's clock in time-zone. Defaults to "day". For
    /// storage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date_separator: Option<DateSeparator>,

    /// The digits of the number in a data file's name. Defaults to 20. For storage.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 6, max = 20))]
    pub file_index_digit: Option<i64>,

    /// Has no effect: a partitioned table is written as one, with no folder for each partition. True is accepted with
    /// a warning. For storage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enable_partition_separator: Option<bool>,

    /// When files are written, and for how long they are kept. For storage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cloud_storage_config: Option<CloudStorageConfig>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct CloudStorageConfig {
    /// How many files are uploaded at once. Defaults to 16.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 512))]
    pub worker_count: Option<i64>,

    /// How often each table's changes become a file, and the checkpoint moves: from "100ms" to "10m". Defaults to
    /// "5s".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32))]
    pub flush_interval: Option<String>,

    /// The size at which a file is written before flush-interval is over, in bytes or as a quantity from 1Ki to 512Mi.
    /// The last row may take a file beyond it. Defaults to 64Mi.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_size: Option<NumberOrText>,

    /// The disk that may hold changes which wait for their upload and do not fit in memory, in bytes or as a quantity.
    /// When it is full, the feed reads no faster than it uploads. Defaults to 10Gi.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spool_disk_quota: Option<NumberOrText>,

    /// The absolute folder of that spool, for a worker that runs outside Kubernetes. Defaults to TMPDIR. Refused in
    /// Kubernetes, where the operator gives the worker a volume for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub spool_base_dir: Option<String>,

    /// Deletes the data files whose folder's date is more than this many days before the checkpoint, whether or not
    /// anything has loaded them. Needs the date-separator "day". Defaults to 0, which keeps all.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 36500))]
    pub file_expiration_days: Option<i64>,

    /// When expired files are deleted, in time-zone: second, minute, hour, day of the month, month and day of the
    /// week, as in cron. Defaults to "0 0 2 * * *".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 256))]
    pub file_cleanup_cron_spec: Option<String>,

    /// Adds each column's ColumnId to schema files. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_column_id: Option<bool>,

    /// Writes an update that changes a unique key as an update, not as a delete and an insert. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_raw_change_event: Option<bool>,

    /// Must be false: it asks for TiKV's table ids, which MySQL does not have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub use_table_id_as_path: Option<bool>,

    /// Has no effect. It tunes TiCDC, and is accepted with a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flush_concurrency: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Csv {
    /// What stands between fields: 1 to 3 bytes, none of them a letter, a digit, a backslash, a line break or the
    /// quote, and the first not ".", "+" or "-". Defaults to ",".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 16))]
    pub delimiter: Option<String>,

    /// The ASCII character around text, which is doubled within it. Defaults to the double quote. With "", text is
    /// escaped by backslashes instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 16))]
    pub quote: Option<String>,

    /// What stands for NULL, without quotes. Defaults to \N. If quote is "", it must be such an escape. In YAML, put
    /// this key's name in quotes, and a value such as 'NULL' too.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub null: Option<String>,

    /// Adds each change's commit_ts after its schema's name. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub include_commit_ts: Option<bool>,

    /// How binary values are written. Defaults to "base64".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binary_encoding_method: Option<BinaryEncoding>,

    /// Writes an update as a D record of the old row and an I record of the new, and adds a field that says whether a
    /// record comes from an update. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_old_value: Option<bool>,

    /// Begins each file with a line of the fields' names. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_field_header: Option<bool>,

    /// Has no effect, as in TiCDC. True is accepted with a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_handle_key: Option<bool>,
}
