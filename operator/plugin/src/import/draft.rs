//! The feed as far as it has been translated.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use changefeed_crds::resource::MAX_NAME_LENGTH;
use regex::Regex;
use serde_json::{Value, json};

use super::config::Setting;
use super::report::{Report, Verdict};

/// One of the feed's Secrets.
#[derive(Clone, Copy)]
pub struct Store {
    /// Follows the feed's name in its own.
    suffix: &'static str,
    /// The key of the spec that names it.
    field: &'static str,
    /// The key of the spec that can point to other Secrets.
    credentials: Option<&'static str>,
}

pub const SOURCE: Store = Store { suffix: "mysql", field: "source.secret", credentials: Some("source.credentials") };
pub const SINK: Store = Store { suffix: "kafka", field: "sink.secret", credentials: Some("sink.credentials") };
pub const STORAGE: Store = Store { suffix: "storage", field: "sink.secret", credentials: None };
pub const TARGET: Store = Store { suffix: "target", field: "sink.secret", credentials: Some("sink.credentials") };
pub const REGISTRY: Store = Store { suffix: "registry", field: "sink.schema-registry-secret", credentials: None };
pub const CLAIMS: Store =
    Store { suffix: "claims", field: "sink.kafka-config.large-message-handle.claim-check-secret", credentials: None };

/// What Kafka Connect has a config provider fill in: `${provider:path:key}` or `${provider:key}`.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{[^}:]+:[^}]*\}").expect("it is a constant"));

pub fn has_placeholder(text: &str) -> bool {
    PLACEHOLDER.is_match(text)
}

pub struct Draft {
    pub name: String,
    pub namespace: Option<String>,
    pub spec: Value,
    /// By the Secret's name, and then the key.
    pub secrets: BTreeMap<String, BTreeMap<String, String>>,
    /// Keys of the spec, and the settings to blame if they are refused.
    pub origins: BTreeMap<String, Setting>,
    pub report: Report,
}

impl Draft {
    pub fn new(name: String) -> Self {
        let (secrets, origins, report) = Default::default();
        Self { name, namespace: None, spec: json!({}), secrets, origins, report }
    }

    pub fn get(&self, path: &str) -> &Value {
        path.split('.').fold(&self.spec, |parent, key| &parent[key])
    }

    /// `path` is below `spec`. A number or a boolean may be given as text.
    pub fn set(&mut self, path: &str, value: impl Into<Value>) {
        let field = path.split('.').fold(&mut self.spec, |parent, key| {
            if !parent.is_object() {
                *parent = json!({});
            }
            &mut parent[key]
        });
        *field = value.into();
    }

    pub fn carry(&mut self, path: &str, value: impl Into<Value>, from: &Setting) {
        if self.blame(path, from) {
            self.set(path, value);
        }
    }

    /// Makes `from` the origin of `path`. False if its value is not known.
    pub fn blame(&mut self, path: &str, from: &Setting) -> bool {
        let is_known = !has_placeholder(&from.raw());
        match is_known {
            true => drop(self.origins.insert(path.to_owned(), from.clone())),
            false => self.invalid(from, ""),
        }
        is_known
    }

    /// Kafka Connect takes these two words in any case, and no others.
    pub fn flag(&mut self, setting: Option<Setting>) -> Option<bool> {
        let setting = setting?;
        setting.word().parse().inspect_err(|_| self.invalid(&setting, "must be true or false")).ok()
    }

    pub fn dropped(&mut self, setting: &Setting, why: &str) {
        self.report.add(Verdict::Dropped, setting, why);
    }

    pub fn differs(&mut self, setting: &Setting, how: impl Into<String>) {
        self.report.add(Verdict::Differs, setting, how);
    }

    pub fn invalid(&mut self, setting: &Setting, problem: impl Into<String>) {
        let problem = match has_placeholder(&setting.raw()) {
            true => "is filled in by a config provider, which import cannot ask; write the value itself".to_owned(),
            false => problem.into(),
        };
        self.report.add(Verdict::Invalid, setting, problem);
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.report.remark(Verdict::Note, text);
    }

    /// Names the Secret in the spec, and returns its name.
    fn open(&mut self, store: Store) -> String {
        let name = format!("{}-{}", self.name, store.suffix);
        self.set(store.field, name.as_str());
        name
    }

    pub fn keep_secret(&mut self, store: Store, key: &str, value: &str) {
        let name = self.open(store);
        self.secrets.entry(name).or_default().insert(key.to_owned(), value.to_owned());
    }

    pub fn has_secret(&self, store: Store, key: &str) -> bool {
        let secret = self.get(store.field).as_str().and_then(|name| self.secrets.get(name));
        secret.is_some_and(|values| values.contains_key(key))
    }

    /// Asks the user to put `what` into the Secret.
    pub fn lacks(&mut self, store: Store, key: &str, from: &Setting, what: &str) {
        let name = self.open(store);
        self.report.add(Verdict::ToDo, from, format!("put {what} under the key {key} of the Secret {name}"));
    }

    /// The same for a part of TLS, without which the feed then does not connect.
    pub fn lacks_pem(&mut self, store: Store, credential: &str, from: &Setting) {
        let (key, what) = match credential {
            "ca" => ("ca.crt", "the certificate authorities, in PEM,"),
            "cert" => ("tls.crt", "the client's certificate, in PEM,"),
            _ => ("tls.key", "the client's private key, in PEM and not encrypted,"),
        };
        self.lacks(store, key, from, what);
        store.credentials.into_iter().for_each(|path| self.set(&format!("{path}.{credential}.key"), key));
    }

    /// Points a credential to a Secret that exists already.
    pub fn refer(&mut self, store: Store, credential: &str, secret: &str, key: &str, from: &Setting) {
        let Some(path) = store.credentials.map(|path| format!("{path}.{credential}")) else { return };
        self.set(&path, json!({"secret": secret, "key": key}));
        self.report.add(Verdict::Note, from, format!("the feed reads the Secret {secret}, in its own namespace"));
    }

    /// A `username` or a `password`, which may be a config provider's placeholder.
    pub fn credential(&mut self, store: Store, key: &str, value: &str, from: &Setting) {
        let in_kubernetes = value.strip_prefix("${secrets:").and_then(|rest| rest.strip_suffix('}')?.split_once(':'));
        match in_kubernetes.filter(|(_, entry)| store.credentials.is_some() && !entry.contains(['}', ':'])) {
            Some((path, entry)) => self.refer(store, key, path.rsplit('/').next().unwrap_or(path), entry, from),
            None if has_placeholder(value) => self.lacks(store, key, from, "what the config provider gives"),
            None => self.keep_secret(store, key, value),
        }
    }
}

/// The nearest name that a feed may have.
pub fn feed_name(theirs: &str) -> String {
    let words = theirs.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    name.truncate(MAX_NAME_LENGTH);
    if name.is_empty() { "imported".to_owned() } else { name.trim_end_matches('-').to_owned() }
}
