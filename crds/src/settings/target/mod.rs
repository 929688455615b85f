//! Resolves the keys of `spec.sink` that concern a MySQL or TiDB target. What TiCDC would cap is refused.

pub(crate) mod uri;

use std::time::Duration;

use serde_json::json;

use self::uri::{IGNORED_TARGET_PARAMETERS, TargetAddress};
use super::sink_uri::SinkUri;
use super::{CredentialPlaces, Delivery, SourceTls, SpecError, TlsMode, credentials, syntax, tls};
use crate::resource::Sink;

pub const DEFAULT_CHECKPOINT_DATABASE: &str = "changefeed_meta";
pub const MAX_TARGET_WORKER_COUNT: u16 = 1024;
pub const MAX_TXN_ROWS: u16 = 2048;

/// Keys below `spec.sink` that no other sink takes.
pub const TARGET_KEYS: [&str; 4] = ["tls", "checkpoint-database", "safe-mode", "mysql-config"];

/// Those that it takes as other sinks do. It refuses all the rest.
pub(crate) const SHARED_KEYS: [&str; 11] = [
    "uri",
    "secret",
    "credentials",
    "delivery",
    "dispatchers",
    "column-selectors",
    "masks",
    "transaction-atomicity",
    "encoder-concurrency",
    "enable-kafka-sink-v2",
    "advance-timeout-in-sec",
];

/// The refused keys of which there is more to say.
pub(crate) const ADVISED_KEYS: [(&str, &str); 4] = [
    ("protocol", "is not for a MySQL sink, which writes rows and no messages; remove it"),
    ("max-message-bytes", "is not for a MySQL sink, whose limit is the target's max_allowed_packet; remove it"),
    ("checkpoint-topic", "works only with Kafka; a MySQL sink keeps its checkpoint in sink.checkpoint-database"),
    ("time-zone", "is not for a MySQL sink, where a TIMESTAMP arrives as the same instant in every zone; remove it"),
];

/// The servers' own databases, in lower case.
pub(crate) const SYSTEM_DATABASES: [&str; 5] =
    ["information_schema", "metrics_schema", "mysql", "performance_schema", "sys"];

pub(crate) const ONLY_TARGET: &str = "works only with a MySQL sink, and sink.uri names another; remove it";
pub(crate) const NOT_FOR_TARGET: &str = "is for Kafka or storage, and sink.uri names a database; remove it";
pub(crate) const NEEDS_SECRET: &str =
    "is required with a MySQL sink; name a Secret with the target's username and password";
pub(crate) const NOT_A_DATABASE: &str =
    "must be 1 to 64 lower-case letters, digits, `_` and `-`, and not one of the server's own databases";
pub(crate) const WEAKER_THAN_SCHEME: &str =
    "must be required, verify-ca or verify-identity, since the scheme of sink.uri asks for TLS";
pub(crate) const NEEDS_EXACTLY_ONCE: &str =
    "must be none, or table together with delivery exactly-once, which keeps whole transactions together";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TargetSettings {
    /// A name or an address; an IPv6 address has no brackets.
    pub host: String,
    pub port: u16,
    /// The Secret of each credential that names no other.
    pub secret: String,
    pub credentials: CredentialPlaces,
    /// With a scheme that ends in `+ssl`, its mode is set, and is at least `Required`.
    pub tls: SourceTls,
    pub delivery: Delivery,
    /// In lower case, so it is the same database under every `lower_case_table_names`.
    pub checkpoint_database: String,
    /// The most transactions at once. 1 with `ExactlyOnce`.
    pub worker_count: usize,
    /// If false, there are always `worker_count` of them.
    pub congestion_control: bool,
    /// The changes at which a transaction is closed. `ExactlyOnce` closes one only between source transactions.
    pub max_txn_rows: usize,
    /// Whether changes collapse into statements of many rows.
    pub batch_dml: bool,
    /// Whether several statements may travel in one request.
    pub multi_statements: bool,
    /// With a topic as the source, the target's unique keys are taken for the source's.
    pub safe_mode: bool,
    /// For connecting and logging in.
    pub connect_timeout: Duration,
    /// For the answer to a request that changes rows. DDL has no limit.
    pub read_timeout: Duration,
}

impl TargetSettings {
    /// With the default of every option.
    pub fn new(host: impl Into<String>, port: u16, secret: impl Into<String>) -> Self {
        let secret = secret.into();
        Self {
            host: host.into(),
            port,
            credentials: credentials::resolve("spec.sink", Some(&secret), None).unwrap_or_default(),
            secret,
            tls: SourceTls::default(),
            delivery: Delivery::default(),
            checkpoint_database: DEFAULT_CHECKPOINT_DATABASE.to_owned(),
            worker_count: 16,
            congestion_control: true,
            max_txn_rows: MAX_TXN_ROWS.into(),
            batch_dml: true,
            multi_statements: true,
            safe_mode: false,
            connect_timeout: Duration::from_secs(10),
            read_timeout: Duration::from_secs(120),
        }
    }

    /// `host:port`, for messages.
    pub fn address(&self) -> String {
        let Self { host, port, .. } = self;
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }
}

pub(super) fn resolve(
    sink: &Sink,
    uri: &SinkUri,
    address: &TargetAddress,
    warnings: &mut Vec<String>,
) -> Result<TargetSettings, SpecError> {
    let secret = sink.secret.as_ref().ok_or_else(|| SpecError::new("spec.sink.secret", NEEDS_SECRET))?;
    let defaults = TargetSettings::new(&address.host, address.port, secret);
    let config = sink.target.mysql_config.clone().unwrap_or_default();
    let delivery = sink.delivery.unwrap_or_default();
    let is_exactly_once = delivery == Delivery::ExactlyOnce;

    uri.setting("transaction-atomicity", sink.transaction_atomicity.as_ref(), |text| match text {
        "" | "none" => Ok(()),
        "table" if is_exactly_once => Ok(()),
        _ => Err(NEEDS_EXACTLY_ONCE.to_owned()),
    })?;
    let safe_mode = uri.setting("safe-mode", sink.target.safe_mode, syntax::boolean)?;
    if safe_mode == Some(false) {
        let field = uri.deciding_field("safe-mode");
        warnings.push(format!("{field} has no effect: every change is written so that a repeat is harmless"));
    }
    let workers =
        uri.setting("worker-count", config.worker_count, |text| syntax::positive(text, MAX_TARGET_WORKER_COUNT))?;
    if is_exactly_once && workers.is_some_and(|count: usize| count > 1) {
        let field = uri.deciding_field("worker-count");
        warnings.push(format!("{field} has no effect with delivery exactly-once, which uses one connection"));
    }
    let usual_workers = if address.is_tidb { 64 } else { defaults.worker_count };
    Ok(TargetSettings {
        credentials: credentials::resolve("spec.sink", Some(secret), sink.credentials.as_ref())?,
        tls: tls(sink, address.is_ssl)?,
        delivery,
        checkpoint_database: checkpoint_database(sink)?,
        worker_count: if is_exactly_once { 1 } else { workers.unwrap_or(usual_workers) },
        congestion_control: uri
            .setting("congestion-control", config.congestion_control, syntax::boolean)?
            .unwrap_or(defaults.congestion_control),
        max_txn_rows: uri
            .setting("max-txn-row", config.max_txn_row, |text| syntax::positive(text, MAX_TXN_ROWS))?
            .unwrap_or(defaults.max_txn_rows),
        batch_dml: uri
            .setting("batch-dml-enable", config.enable_batch_dml, syntax::boolean)?
            .unwrap_or(defaults.batch_dml),
        multi_statements: uri
            .setting("multi-stmt-enable", config.enable_multi_statement, syntax::boolean)?
            .unwrap_or(defaults.multi_statements),
        safe_mode: safe_mode.unwrap_or(defaults.safe_mode),
        connect_timeout: uri
            .setting("timeout", config.timeout.as_ref(), syntax::timeout)?
            .unwrap_or(defaults.connect_timeout),
        read_timeout: uri
            .setting("read-timeout", config.read_timeout.as_ref(), syntax::timeout)?
            .unwrap_or(defaults.read_timeout),
        ..defaults
    })
}

/// What to say of a key or a parameter that is for another kind of sink.
pub(super) fn why_not(name: &str) -> &'static str {
    ADVISED_KEYS.into_iter().find(|(key, _)| *key == name).map_or(NOT_FOR_TARGET, |(_, why)| why)
}

/// Names each key of `mysql-config` that is present, and only tunes TiCDC.
pub(super) fn tuning(sink: &Sink) -> impl Iterator<Item = String> {
    let written = json!(sink.target.mysql_config);
    let keys = IGNORED_TARGET_PARAMETERS.iter().filter_map(|(_, key)| *key);
    keys.filter(move |key| !written[*key].is_null()).map(|key| format!("spec.sink.mysql-config.{key}"))
}

fn tls(sink: &Sink, is_ssl: bool) -> Result<SourceTls, SpecError> {
    let mut tls = tls::resolve("spec.sink", sink.target.tls.as_ref(), sink.credentials.as_ref())?;
    if is_ssl && matches!(tls.mode.get_or_insert(TlsMode::VerifyIdentity), TlsMode::Disabled | TlsMode::Preferred) {
        return Err(SpecError::new("spec.sink.tls.mode", WEAKER_THAN_SCHEME));
    }
    Ok(tls)
}

fn checkpoint_database(sink: &Sink) -> Result<String, SpecError> {
    let name = sink.target.checkpoint_database.as_deref().unwrap_or(DEFAULT_CHECKPOINT_DATABASE);
    if !syntax::is_database_name(name) || SYSTEM_DATABASES.contains(&name) {
        return Err(SpecError::new("spec.sink.checkpoint-database", NOT_A_DATABASE));
    }
    Ok(name.to_owned())
}
