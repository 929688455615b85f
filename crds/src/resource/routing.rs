//! The keys of `spec.sink` that say where a table's rows go, and with which columns.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Routing {
    /// Topics, partitions and target names. The first rule that matches a table decides its topic and partition, and
    /// the first with a target its name in messages, paths and a MySQL sink. Storage and MySQL take only targets.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1000))]
    pub dispatchers: Option<Vec<Dispatcher>>,

    /// The columns to send. The first selector that matches a table applies.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1000))]
    pub column_selectors: Option<Vec<ColumnSelector>>,

    /// Columns whose values are replaced before they leave the worker. Every mask that matches a table applies, and
    /// the first that names a column decides it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1000))]
    pub masks: Option<Vec<Mask>>,

    /// Tables whose rows are messages already: a row gives the topic, key, headers and payload. The first entry that
    /// matches a table applies. For Kafka.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 100))]
    pub outboxes: Option<Vec<Outbox>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Dispatcher {
    /// The tables, by their names at the source, in the syntax of filter.rules.
    #[schemars(length(min = 1, max = 1000), inner(length(max = 512)))]
    pub matcher: Vec<String>,

    /// A topic's name, which may hold {schema} and then {table}. Defaults to the URI's topic.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 249))]
    pub topic: Option<String>,

    /// What chooses a row's partition: "table", the default; "index-value"; "columns"; or "ts".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub partition: Option<String>,

    /// The old name of partition.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub dispatcher: Option<String>,

    /// The unique index that "index-value" hashes. Defaults to the key that identifies a row.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub index: Option<String>,

    /// The names of the columns that "columns" hashes.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), inner(length(max = 64)))]
    pub columns: Option<Vec<String>>,

    /// The schema's name at the sink, which may hold {schema} and {table}. Defaults to the source's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 256))]
    pub target_schema: Option<String>,

    /// The table's name at the sink, which may hold {schema} and {table}. Defaults to the source's. In a MySQL sink,
    /// tables that get the same name are merged.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 256))]
    pub target_table: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct ColumnSelector {
    /// The tables, by their names at the source, in the syntax of filter.rules.
    #[schemars(length(min = 1, max = 1000), inner(length(max = 512)))]
    pub matcher: Vec<String>,

    /// Patterns such as "*" and "!secret_*". The last that matches a column decides, and a column that none matches
    /// is left out. The primary key or one unique index must stay whole.
    #[schemars(length(min = 1, max = 1000), inner(length(max = 512)))]
    pub columns: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Mask {
    /// The tables, by their names at the source, in the syntax of filter.rules.
    #[schemars(length(min = 1, max = 1000), inner(length(max = 512)))]
    pub matcher: Vec<String>,

    /// Patterns as in column-selectors. Each must match a column of every matched table. A generated column must be
    /// masked too, or be declared harmless as "!name".
    #[schemars(length(min = 1, max = 1000), inner(length(max = 512)))]
    pub columns: Vec<String>,

    /// Lets a pattern match no column of a table, as for a column that is yet to be added. Defaults to false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub optional: Option<bool>,

    /// Replaces each value with its HMAC-SHA-256 in hexadecimal. Set this or constant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<MaskHash>,

    /// Replaces each value with this text. Not for the columns that identify a row.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub constant: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct MaskHash {
    /// The Secret that holds the hash's key, of at least 16 bytes.
    #[schemars(length(max = 253))]
    pub secret: String,

    /// The entry of that Secret. Defaults to "key".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub key: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Outbox {
    /// The tables, by their names at the source, in the syntax of filter.rules.
    #[schemars(length(min = 1, max = 1000), inner(length(max = 512)))]
    pub matcher: Vec<String>,

    /// A topic's name, in which {value} stands for the row's topic-column. Defaults to "outbox.event.{value}".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 249))]
    pub topic: Option<String>,

    /// The column that gives {value}. Defaults to "aggregatetype".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 64))]
    pub topic_column: Option<String>,

    /// The column that gives the message's key, and so its partition. Defaults to "aggregateid".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 64))]
    pub key_column: Option<String>,

    /// The column that gives the message's value. Defaults to "payload".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 64))]
    pub payload_column: Option<String>,

    /// Each header's name, and the column that gives its value. Defaults to {id: id}.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("maxProperties" = 64))]
    pub headers: Option<BTreeMap<String, String>>,

    /// What an update of a row does: "warn", the default, leaves it out with a warning; "skip" leaves it out; "fail"
    /// stops the feed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_update: Option<OnUpdate>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OnUpdate {
    #[default]
    Warn,
    Skip,
    Fail,
}
