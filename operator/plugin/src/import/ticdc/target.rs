//! What is particular to a TiCDC changefeed that writes to MySQL or TiDB.

use changefeed_crds::settings::{IGNORED_TARGET_PARAMETERS, MAX_TARGET_WORKER_COUNT, MAX_TXN_ROWS, TARGET_PARAMETERS};
use serde_json::Value;

use super::adjust::{clamp, targets};
use super::sink_uri::FLAG;
use crate::import::config::{Config, Setting, is_listed};
use crate::import::draft::{Draft, TARGET};
use crate::import::report::Verdict;
use crate::import::uri;

const OPTIONS: &str = "sink.mysql-config";

/// The keys below `sink` that TiCDC reads for this sink.
const READ: &str = "sink.mysql-config.* sink.safe-mode sink.transaction-atomicity sink.dispatchers";

/// Keys that the feed lacks, and what changes if they are true.
const SWITCHES: [(&str, &str); 2] = [
    ("enable-sync-point", "is not implemented; kubectl changefeed diff compares both sides while the feed runs"),
    ("sink.mysql-config.has-vector-type", "the feed does not rewrite VECTOR to LONGTEXT"),
];

/// Moves the login to a Secret, and the parameters over the file's keys, which they always beat.
pub fn apply_uri(address: &str, parameters: &[(String, String)], config: &mut Config, draft: &mut Draft) {
    let flag = Setting::flag(FLAG, "");
    let (address, login) = uri::without_login(address);
    // TiCDC's defaults: the user root, and no password.
    draft.keep_secret(TARGET, "username", "root");
    draft.keep_secret(TARGET, "password", "");
    for (key, value) in login.iter().filter(|(_, value)| !value.is_empty()) {
        draft.keep_secret(TARGET, key, value);
    }
    if login.iter().any(|(key, value)| *key == "password" && !value.is_empty()) {
        draft.note("TiCDC also tries the target's password as base64. If yours is encoded, decode it in the Secret.");
    }

    // In TiCDC no scheme turns TLS on, a path means nothing, and the port is TiDB's for each.
    let (scheme, rest) = address.split_once("://").unwrap_or_default();
    let server = rest.split('/').next().unwrap_or_default();
    let port = if server.ends_with(']') || !server.contains(':') { ":4000" } else { "" };
    draft.carry("sink.uri", format!("{}://{server}{port}", scheme.trim_end_matches("+ssl")), &flag);

    for (index, (name, value)) in parameters.iter().enumerate() {
        let setting = Setting { file: FLAG.to_owned(), ..Setting::flag(name, value) };
        match key_of(name) {
            _ if parameters[..index].iter().any(|(earlier, _)| earlier == name) => {
                draft.invalid(&setting, "appears twice; remove one");
            }
            Some(key) if !value.is_empty() => config.put(&key, setting),
            Some(_) => draft.dropped(&setting, ""),
            None => draft.dropped(&setting, "TiCDC ignores a parameter that it does not know"),
        }
    }
    if scheme.ends_with("+ssl") && config.get(&format!("{OPTIONS}.ssl-ca")).is_none_or(|ca| ca.text().is_empty()) {
        draft.report.add(Verdict::Note, &flag, "without ssl-ca TiCDC uses no TLS; for TLS, put +ssl back in sink.uri");
    }
}

/// The key of the file that a parameter stands for. One that has none gets its own name.
fn key_of(parameter: &str) -> Option<String> {
    let taken = TARGET_PARAMETERS.iter().find(|(name, _)| *name == parameter);
    let ignored = IGNORED_TARGET_PARAMETERS.iter().find(|(name, _)| *name == parameter);
    match (taken, ignored) {
        (Some((_, key)), _) => Some(format!("sink.{key}")),
        (_, Some((name, key))) => Some(format!("{OPTIONS}.{}", key.unwrap_or(name))),
        _ => is_listed("ssl-ca ssl-cert ssl-key has-vector-type", parameter).then(|| format!("{OPTIONS}.{parameter}")),
    }
}

/// Takes out of `config` what needs more than to be carried over.
pub fn translate(config: &mut Config, draft: &mut Draft) {
    for (key, setting) in std::mem::take(config).rest() {
        let option = key.strip_prefix("sink.mysql-config.");
        let only_tunes = IGNORED_TARGET_PARAMETERS.iter().any(|(name, own)| Some(own.unwrap_or(name)) == option);
        match SWITCHES.iter().find(|(switch, _)| *switch == key) {
            Some((_, how)) if is_listed("true t 1", &setting.word()) => draft.differs(&setting, *how),
            Some(_) => draft.dropped(&setting, ""),
            None if only_tunes => draft.dropped(&setting, ""),
            None if key.starts_with("sink.") && !is_listed(READ, &key) => {
                draft.dropped(&setting, "TiCDC does not use it with a MySQL sink");
            }
            None => config.put(&key, setting),
        }
    }
    tls(config, draft);
    delivery(config, draft);
    for (key, most) in [("worker-count", MAX_TARGET_WORKER_COUNT), ("max-txn-row", MAX_TXN_ROWS)] {
        let range = 1..=u64::from(most);
        clamp(config, draft, &format!("{OPTIONS}.{key}"), range, |text| text.parse().ok(), Value::from);
    }
    targets(config, draft);
}

fn tls(config: &mut Config, draft: &mut Draft) {
    let files = ["ca", "cert", "key"].map(|part| (part, config.take_filled(&format!("{OPTIONS}.ssl-{part}"))));
    let is_on = files[0].1.is_some();
    for (credential, path) in files {
        match path {
            Some(path) if is_on => draft.lacks_pem(TARGET, credential, &path),
            Some(path) => draft.dropped(&path, "TLS is off without ssl-ca"),
            None => {}
        }
    }
}

/// Whole transactions, and tables without a key, both take `exactly-once`.
fn delivery(config: &Config, draft: &mut Draft) {
    for (key, value) in [("sink.transaction-atomicity", "table"), ("force-replicate", "true")] {
        if let Some(setting) = config.get(key).filter(|setting| setting.word() == value) {
            draft.set("sink.delivery", "exactly-once");
            draft.report.add(Verdict::Note, setting, "the feed gets delivery exactly-once, which uses one connection");
        }
    }
}
