//! `spec.source`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Credentials, MAX_PARTITIONS, NumberOrText, SourceTopic};
use crate::settings::syntax::{BINLOG_FILE, GTID_SET};

pub(crate) const MAX_CHUNK_ROWS: i64 = 100_000;
pub(crate) const MAX_PARALLELISM: i64 = 16;

/// With the two below, this leaves room in the 256 KiB of the pod annotation that holds the worker's manifest.
pub(crate) const MAX_GTID_SET_LENGTH: usize = 65_536;
pub(crate) const MAX_CONDITION_LENGTH: usize = 4096;
pub(crate) const MAX_TOTAL_CONDITION_LENGTH: usize = 65_536;
pub(crate) const MAX_CONDITIONS: usize = 100;
pub(crate) const MAX_RULE_LENGTH: usize = 512;
pub(crate) const MAX_FILE_NAME_LENGTH: usize = 255;

/// A binlog's first event follows a magic number of this length.
pub(crate) const FIRST_OFFSET: i64 = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Source {
    /// A server's address, as mysql://host or mysql://host:port, without user, password, database or parameters. Or a
    /// topic, as kafka://host:port[,host:port]/topic, or kafka+ssl://... for TLS, with the parameters of a sink's URI.
    /// The ports default to 3306 and 9092, and an IPv6 address goes in brackets.
    #[schemars(length(max = 2048))]
    pub uri: String,

    /// The name of a Secret in this namespace, with the keys username and password. For TLS it may also hold ca.crt,
    /// and a client certificate as tls.crt and tls.key. MySQL needs it, and a user with SELECT, REPLICATION SLAVE and
    /// REPLICATION CLIENT.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub secret: Option<String>,

    /// Names another Secret or key for single credentials, where another tool chooses those names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credentials: Option<Credentials>,

    /// Whether the connection is encrypted, and what is checked of the server's certificate. For MySQL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tls: Option<SourceTls>,

    /// What to deliver. "snapshot-and-follow", the default, copies the rows that exist and delivers every later
    /// change. "snapshot" ends as Finished once the copy is complete. "follow" delivers changes and copies nothing,
    /// and is the only mode of a Kafka source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<SourceMode>,

    /// Where to start. Either a word, "latest" (the default) or "earliest", or a map: with timestamp, for Kafka with
    /// offsets, or for MySQL with gtid-set, file and offset, or debezium-offset. MySQL needs mode follow. It is read
    /// only at the feed's first start: a feed that has a checkpoint resumes from that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Place>")]
    pub start_from: Option<Start>,

    /// Limits the rows that are copied. Each key is a table pattern as in filter.rules, without !, and its value is
    /// a SQL condition, such as "created >= '2026-01-01'". All that match a table apply. Changes are delivered
    /// whether or not they meet it. A condition may hold no semicolon or comment. Not with mode follow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot_filter: Option<BTreeMap<String, String>>,

    /// How hard a copy works the server. With mode follow, only a resnapshot request makes one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<Snapshot>,

    /// How much of each worker's disk may hold changes that must wait, such as prepared XA transactions or messages
    /// ahead of a watermark. A quantity such as "10Gi", or a number of bytes. The default is 1Gi. A feed that needs
    /// more stalls with ErrSpillFull, and loses nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spill_quota: Option<NumberOrText>,

    #[serde(flatten)]
    pub topic: SourceTopic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SourceMode {
    Snapshot,
    Follow,
    #[default]
    SnapshotAndFollow,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct SourceTls {
    /// As MySQL's --ssl-mode: "disabled", "preferred", "required", "verify-ca" or "verify-identity". The default is
    /// "verify-identity" where there is a CA, a client certificate or a server-name. Otherwise it is plain text,
    /// unless the server demands TLS.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<TlsMode>,

    /// The name that the server's certificate must list, if that is not the host in uri.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub server_name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TlsMode {
    Disabled,
    Preferred,
    Required,
    VerifyCa,
    VerifyIdentity,
}

/// `start-from`. Its schema is that of [`Place`], which the definition widens to take the words too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Start {
    Word(String),
    Place(Place),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Place {
    /// The transactions that count as read already: MySQL's gtid_executed, such as
    /// "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-77", or MariaDB's gtid_binlog_pos, such as "0-1-77".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = MAX_GTID_SET_LENGTH), regex(pattern = GTID_SET))]
    pub gtid_set: Option<String>,

    /// A binlog file as SHOW BINARY LOGS names it, such as "binlog.000012". It needs offset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = MAX_FILE_NAME_LENGTH), regex(pattern = BINLOG_FILE))]
    pub file: Option<String>,

    /// The place in that file at which the first transaction to deliver begins. 4 is the start of the file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = FIRST_OFFSET))]
    pub offset: Option<i64>,

    /// Starts with the transactions committed at this time, or with the Kafka messages that have this timestamp.
    /// Either RFC 3339 text with its zone, such as "2026-01-31T12:00:00Z", or Unix milliseconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timestamp: Option<NumberOrText>,

    /// Goes on where a stopped Debezium connector left off. It is the JSON that Kafka Connect prints for GET
    /// /connectors/NAME/offsets, or the offset in it, as a map or as a string.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub debezium_offset: Option<serde_json::Value>,

    /// The first offset to read in each partition of a Kafka source, in the order of source.partitions. Without that
    /// list, there is one for each partition of the topic, from 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_PARTITIONS), inner(range(min = 0)))]
    pub offsets: Option<Vec<i64>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Snapshot {
    /// The most rows that one query reads. The default is 10000.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = MAX_CHUNK_ROWS))]
    pub chunk_rows: Option<i64>,

    /// How many queries run at once, each on a connection of its own. The default is 4.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = MAX_PARALLELISM))]
    pub parallelism: Option<i64>,

    /// Throttles the copy, over all tables together. Without it there is no limit. Changes are never throttled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub max_rows_per_second: Option<i64>,
}
