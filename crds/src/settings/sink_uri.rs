//! The sink URI, and the rule that its parameters beat the spec's keys.
//!
//! No error quotes a value from the URI, which could be a misplaced password.

use std::collections::BTreeMap;

use super::sink::{ONLY_KAFKA, ONLY_STORAGE, STORAGE_KEYS};
use super::target::uri::{self as target, IGNORED_TARGET_PARAMETERS, TARGET_PARAMETERS, TargetAddress, names_target};
use super::target::{ONLY_TARGET, TARGET_KEYS};
use super::{SpecError, StoreAddress, query, store, syntax};
use crate::keys;

const FIELD: &str = "spec.sink.uri";
const DEFAULT_PORT: u16 = 9092;
/// Its name looks like that of a credential.
pub(crate) const TOKEN_URL: &str = "sasl-oauth-token-url=";
pub(crate) const HAS_CREDENTIALS: &str =
    "must not hold a user or a password; put them in the Secret that sink.secret names";
pub(crate) const STORE_HAS_CREDENTIALS: &str =
    "must not hold credentials; put them in the Secret that sink.secret names, or use the pod's workload identity";
pub(crate) const NOT_A_SINK: &str = "must be kafka://host:port/topic, mysql://host:port, tidb://host:port, \
    s3://bucket/prefix, gcs://bucket/prefix, azblob://container/prefix or file:///folder";

/// Every parameter of Kafka and storage, and the key below `spec.sink` that it stands for.
pub const URI_PARAMETERS: &[(&str, &str)] = &[
    ("protocol", "protocol"),
    ("max-message-bytes", "max-message-bytes"),
    ("debezium-disable-schema", "debezium-disable-schema"),
    ("debezium-include-start-ts", "debezium.include-start-ts"),
    ("enable-tidb-extension", "kafka-config.codec-config.enable-tidb-extension"),
    ("max-batch-size", "kafka-config.codec-config.max-batch-size"),
    ("encoding-format", "kafka-config.codec-config.encoding-format"),
    ("avro-decimal-handling-mode", "kafka-config.codec-config.avro-decimal-handling-mode"),
    ("avro-bigint-unsigned-handling-mode", "kafka-config.codec-config.avro-bigint-unsigned-handling-mode"),
    ("avro-include-before-value", "kafka-config.codec-config.avro-include-before-value"),
    ("avro-enable-watermark", "kafka-config.codec-config.avro-enable-watermark"),
    ("output-row-key", "kafka-config.codec-config.output-row-key"),
    ("schema-registry", "schema-registry"),
    ("only-output-updated-columns", "only-output-updated-columns"),
    ("content-compatible", "content-compatible"),
    ("transaction-atomicity", "transaction-atomicity"),
    ("partition-num", "kafka-config.partition-num"),
    ("replication-factor", "kafka-config.replication-factor"),
    ("compression", "kafka-config.compression"),
    ("kafka-client-id", "kafka-config.kafka-client-id"),
    ("auto-create-topic", "kafka-config.auto-create-topic"),
    ("required-acks", "kafka-config.required-acks"),
    ("dial-timeout", "kafka-config.dial-timeout"),
    ("enable-tls", "kafka-config.enable-tls"),
    ("insecure-skip-verify", "kafka-config.insecure-skip-verify"),
    ("sasl-mechanism", "kafka-config.sasl-mechanism"),
    ("sasl-user", "kafka-config.sasl-user"),
    ("sasl-oauth-client-id", "kafka-config.sasl-oauth-client-id"),
    ("sasl-oauth-token-url", "kafka-config.sasl-oauth-token-url"),
    ("sasl-oauth-scopes", "kafka-config.sasl-oauth-scopes"),
    ("sasl-oauth-grant-type", "kafka-config.sasl-oauth-grant-type"),
    ("sasl-oauth-audience", "kafka-config.sasl-oauth-audience"),
    ("worker-count", "cloud-storage-config.worker-count"),
    ("flush-interval", "cloud-storage-config.flush-interval"),
    ("file-size", "cloud-storage-config.file-size"),
    ("spool-disk-quota", "cloud-storage-config.spool-disk-quota"),
    ("spool-base-dir", "cloud-storage-config.spool-base-dir"),
    ("use-table-id-as-path", "cloud-storage-config.use-table-id-as-path"),
];

/// The parameters that both Kafka and storage take.
pub(crate) const SHARED_PARAMETERS: [&str; 6] = [
    "protocol",
    "max-message-bytes",
    "enable-tidb-extension",
    "only-output-updated-columns",
    "content-compatible",
    "transaction-atomicity",
];

/// The parameters that only a storage sink takes, apart from those of its store.
pub(crate) fn storage_parameters() -> impl Iterator<Item = &'static str> + Clone {
    URI_PARAMETERS.iter().filter(|(_, key)| key.starts_with("cloud-storage-config.")).map(|(name, _)| *name)
}

/// Whether a URI has the scheme of a storage sink, be it valid or not.
pub fn names_storage(uri: &str) -> bool {
    uri.split_once("://").is_some_and(|(scheme, _)| store::parameters(scheme).is_some())
}

/// Parameters that only tune TiCDC's internals.
pub const IGNORED_URI_PARAMETERS: &[&str] = &["kafka-version", "max-retry", "read-timeout", "write-timeout"];

pub(super) struct SinkUri {
    pub address: Address,
    parameters: BTreeMap<String, String>,
}

pub(super) enum Address {
    Kafka { is_ssl: bool, brokers: Vec<String>, topic: Option<String> },
    Storage { location: String, store: StoreAddress },
    Target(TargetAddress),
}

impl SinkUri {
    pub fn parse(uri: &str) -> Result<Self, SpecError> {
        match uri {
            _ if names_storage(uri) => Self::storage(uri),
            _ if names_target(uri) => Self::target(uri),
            _ => Self::kafka(uri),
        }
    }

    fn target(uri: &str) -> Result<Self, SpecError> {
        if syntax::has_credentials(uri) {
            return Err(SpecError::new(FIELD, HAS_CREDENTIALS));
        }
        let (address, parameters) = TargetAddress::parse(uri).map_err(|problem| SpecError::new(FIELD, problem))?;
        Ok(Self { address: Address::Target(address), parameters: query::parse(FIELD, parameters, target::refusal)? })
    }

    fn storage(uri: &str) -> Result<Self, SpecError> {
        if syntax::has_store_credentials(uri) {
            return Err(SpecError::new(FIELD, STORE_HAS_CREDENTIALS));
        }
        let (location, store, parameters) = store::parse_with(FIELD, uri, storage_refusal)?;
        Ok(Self { address: Address::Storage { location, store }, parameters })
    }

    fn kafka(uri: &str) -> Result<Self, SpecError> {
        let invalid = |problem: &str| SpecError::new(FIELD, problem);
        if syntax::has_credentials(&uri.replace(TOKEN_URL, "url=")) {
            return Err(invalid(HAS_CREDENTIALS));
        }
        let secured = uri.strip_prefix("kafka+ssl://");
        let rest = secured.or(uri.strip_prefix("kafka://")).filter(|rest| !rest.contains('#'));
        let rest = rest.ok_or_else(|| invalid(NOT_A_SINK))?;
        let (address, parameters) = rest.split_once('?').unwrap_or((rest, ""));
        let (brokers, topic) = address.split_once('/').unwrap_or((address, ""));

        let broker = |text| syntax::host_and_port(text, DEFAULT_PORT).map(|(host, port)| format!("{host}:{port}"));
        let brokers = brokers.split(',').map(broker).collect::<Result<_, _>>().map_err(|problem| invalid(&problem))?;
        let topic = match topic.trim_matches('/') {
            "" => None,
            topic => Some(syntax::kafka_name(topic).map_err(|rule| invalid(&format!("has a topic that {rule}")))?),
        };
        let address = Address::Kafka { is_ssl: secured.is_some(), brokers, topic };
        Ok(Self { address, parameters: query::parse(FIELD, parameters, kafka_refusal)? })
    }

    pub fn is_target(&self) -> bool {
        matches!(self.address, Address::Target(_))
    }

    /// This kind of sink's parameters, and their keys.
    fn keys(&self) -> &'static [(&'static str, &'static str)] {
        if self.is_target() { TARGET_PARAMETERS } else { URI_PARAMETERS }
    }

    pub fn topic(&self) -> Option<&String> {
        if let Address::Kafka { topic, .. } = &self.address { topic.as_ref() } else { None }
    }

    pub fn brokers(&self) -> Option<&[String]> {
        if let Address::Kafka { brokers, .. } = &self.address { Some(brokers) } else { None }
    }

    /// Takes a parameter out, and says whether it was there.
    pub fn remove(&mut self, parameter: &str) -> bool {
        self.parameters.remove(parameter).is_some()
    }

    /// The parameter's value, or else that of the key which it stands for.
    /// The key is checked even when it loses, as the API server checks it.
    pub fn setting<T>(
        &self,
        parameter: &str,
        in_spec: Option<impl ToString>,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, SpecError> {
        let from_spec = in_spec.map(|value| parse(&value.to_string())).transpose();
        let from_spec = from_spec.map_err(|problem| SpecError::new(key_field(self.keys(), parameter), problem))?;
        let from_uri = self.parameter(parameter).map(parse).transpose();
        let from_uri = from_uri.map_err(|problem| SpecError::new(parameter_field(parameter), problem))?;
        Ok(from_uri.or(from_spec))
    }

    pub fn flag(&self, parameter: &str, in_spec: Option<bool>) -> Result<bool, SpecError> {
        Ok(self.setting(parameter, in_spec, syntax::boolean)?.unwrap_or(false))
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.get(name).map(String::as_str)
    }

    /// Names the place that decides this setting.
    pub fn deciding_field(&self, parameter: &str) -> String {
        if self.parameters.contains_key(parameter) {
            parameter_field(parameter)
        } else {
            key_field(self.keys(), parameter)
        }
    }

    /// Names the parameter that stands for this key below `spec.sink`, if it is present.
    pub fn field_for(&self, key: &str) -> Option<String> {
        let (name, _) = self.keys().iter().find(|(_, known)| *known == key)?;
        self.parameter(name).map(|_| parameter_field(name))
    }

    /// Names each parameter that is present and has no effect.
    pub fn ignored_fields(&self) -> impl Iterator<Item = String> {
        let ignored = match self.address {
            Address::Target(_) => IGNORED_TARGET_PARAMETERS.iter().map(|(name, _)| *name).collect(),
            _ => IGNORED_URI_PARAMETERS.to_vec(),
        };
        ignored.into_iter().filter(|name| self.parameter(name).is_some()).map(parameter_field)
    }
}

fn all_parameters() -> impl Iterator<Item = &'static str> + Clone {
    URI_PARAMETERS.iter().map(|(name, _)| *name).chain(IGNORED_URI_PARAMETERS.iter().copied())
}

fn kafka_refusal(name: &str) -> Option<String> {
    refusal(name, all_parameters().filter(|name| !storage_parameters().any(|other| other == *name)), ONLY_STORAGE)
}

/// `of_store` are the parameters of this kind of store, which `name` is not among.
fn storage_refusal(name: &str, of_store: &[&'static str]) -> Option<String> {
    let known = SHARED_PARAMETERS.into_iter().chain(storage_parameters()).chain(of_store.iter().copied());
    store::refusal(name, of_store).or_else(|| refusal(name, known, ONLY_KAFKA))
}

/// Why a parameter is not taken, if it is not. `foreign` is said of those of another kind of sink.
fn refusal(name: &str, known: impl Iterator<Item = &'static str> + Clone, foreign: &str) -> Option<String> {
    if known.clone().any(|known| known == name) {
        return None;
    }
    if all_parameters().any(|other| other == name) {
        return Some(foreign.to_owned());
    }
    if name != "time-zone" && target::parameters().any(|other| other == name) {
        return Some(ONLY_TARGET.to_owned());
    }
    let has_parameter = |path: &String| all_parameters().any(|parameter| key_field(URI_PARAMETERS, parameter) == *path);
    let is_below = |path: &String, keys: &[&str]| path.split('.').nth(2).is_some_and(|key| keys.contains(&key));
    let mut meant = keys::places(name.trim_start_matches("debezium-"));
    meant.retain(|path| path.starts_with("spec.sink.") && !has_parameter(path) && !is_below(path, &TARGET_KEYS));
    if foreign == ONLY_STORAGE {
        meant.retain(|path| !is_below(path, &STORAGE_KEYS));
    }
    Some(if meant.is_empty() {
        keys::refusal(name, "parameter", known)
    } else {
        format!("is unknown; set the key {} instead", meant.join(" or "))
    })
}

fn parameter_field(name: &str) -> String {
    query::field(FIELD, name)
}

fn key_field(keys: &[(&str, &str)], parameter: &str) -> String {
    let key = keys.iter().find(|(name, _)| *name == parameter).map_or(parameter, |(_, key)| key);
    format!("spec.sink.{key}")
}
