//! The URI of a MySQL or TiDB target, and TiCDC's parameters for it.

use crate::keys;
use crate::settings::sink_uri::{self, URI_PARAMETERS};
use crate::settings::syntax;

/// Each may end in `+ssl`. With its default port.
pub(crate) const SCHEMES: [(&str, u16); 2] = [("mysql", 3306), ("tidb", 4000)];

pub(crate) const NOT_A_SERVER: &str = "must be mysql://host:port or tidb://host:port, without a database; to rename \
    one, set target-schema in sink.dispatchers";

/// Every parameter that has an effect, and the key below `spec.sink` that it stands for.
pub const TARGET_PARAMETERS: &[(&str, &str)] = &[
    ("worker-count", "mysql-config.worker-count"),
    ("congestion-control", "mysql-config.congestion-control"),
    ("max-txn-row", "mysql-config.max-txn-row"),
    ("batch-dml-enable", "mysql-config.enable-batch-dml"),
    ("multi-stmt-enable", "mysql-config.enable-multi-statement"),
    ("timeout", "mysql-config.timeout"),
    ("read-timeout", "mysql-config.read-timeout"),
    ("safe-mode", "safe-mode"),
    ("transaction-atomicity", "transaction-atomicity"),
];

/// Parameters that only tune TiCDC's internals, and the key of `mysql-config` that each has, if it has one.
pub const IGNORED_TARGET_PARAMETERS: &[(&str, Option<&str>)] = &[
    ("max-multi-update-row", Some("max-multi-update-row")),
    ("max-multi-update-row-size", Some("max-multi-update-row-size")),
    ("cache-prep-stmts", Some("enable-cache-prepared-statement")),
    ("write-timeout", Some("write-timeout")),
    ("async-ddl-timeout", Some("async-ddl-timeout")),
    ("tidb-txn-mode", Some("tidb-txn-mode")),
    ("time-zone", Some("time-zone")),
    ("enable-ddl-ts", None),
    ("where-clause", None),
];

pub(crate) struct TargetAddress {
    /// An IPv6 address has no brackets.
    pub host: String,
    pub port: u16,
    pub is_ssl: bool,
    pub is_tidb: bool,
}

impl TargetAddress {
    /// Also returns what follows the `?`.
    pub fn parse(uri: &str) -> Result<(Self, &str), String> {
        let (scheme, rest) = uri.split_once("://").filter(|_| !uri.contains('#')).ok_or(NOT_A_SERVER)?;
        let (name, default_port) = kind(scheme).ok_or(NOT_A_SERVER)?;
        let (address, parameters) = rest.split_once('?').unwrap_or((rest, ""));
        let address = Some(address.strip_suffix('/').unwrap_or(address)).filter(|address| !address.contains('/'));
        let (host, port) = syntax::host_and_port(address.ok_or(NOT_A_SERVER)?, default_port)?;
        let host = host.trim_matches(['[', ']']).to_owned();
        Ok((Self { host, port, is_ssl: scheme != name, is_tidb: name == "tidb" }, parameters))
    }
}

fn kind(scheme: &str) -> Option<(&'static str, u16)> {
    SCHEMES.into_iter().find(|(name, _)| *name == scheme.strip_suffix("+ssl").unwrap_or(scheme))
}

/// Whether a URI has the scheme of a MySQL sink, be it valid or not.
pub fn names_target(uri: &str) -> bool {
    uri.split_once("://").is_some_and(|(scheme, _)| kind(scheme).is_some())
}

/// All that are taken, with or without a warning.
pub(crate) fn parameters() -> impl Iterator<Item = &'static str> + Clone {
    TARGET_PARAMETERS.iter().map(|(name, _)| *name).chain(IGNORED_TARGET_PARAMETERS.iter().map(|(name, _)| *name))
}

/// Why a parameter is not taken, if it is not.
pub(crate) fn refusal(name: &str) -> Option<String> {
    if parameters().any(|known| known == name) {
        return None;
    }
    let key = ["checkpoint-database", "delivery"].into_iter().find(|key| *key == name);
    Some(match key {
        Some(key) => format!("is unknown; set the key spec.sink.{key} instead"),
        None if URI_PARAMETERS.iter().any(|(other, _)| *other == name) => super::why_not(name).to_owned(),
        None if sink_uri::IGNORED_URI_PARAMETERS.contains(&name) => super::NOT_FOR_TARGET.to_owned(),
        None => keys::refusal(name, "parameter", parameters()),
    })
}
