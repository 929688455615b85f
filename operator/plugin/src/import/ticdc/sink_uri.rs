//! Lays the parameters of TiCDC's sink URI over its file, as TiCDC does.

use std::collections::BTreeSet;

use changefeed_crds::settings::{
    IGNORED_URI_PARAMETERS, URI_PARAMETERS, names_storage, names_target, store_parameter_refusal, store_parameters,
};

use super::credentials::store_credential;
use super::target;
use crate::failure::Result;
use crate::import::config::{Config, Setting, is_listed};
use crate::import::draft::{Draft, STORAGE};
use crate::import::{uri, usage};

pub const FLAG: &str = "--sink-uri";

pub struct SinkUri {
    /// Without the parameters.
    address: String,
    parameters: Vec<(String, String)>,
}

impl SinkUri {
    pub fn parse(text: &str) -> Result<Self> {
        let (address, parameters) = uri::split_query(text.trim());
        // In TiCDC, the second scheme does not turn TLS on.
        let address = match address.strip_prefix("kafka://").or(address.strip_prefix("kafka+ssl://")) {
            Some(rest) => format!("kafka://{rest}"),
            None if names_storage(address) || names_target(address) => address.to_owned(),
            None => {
                return Err(usage(
                    "--sink-uri must be kafka://, mysql://, tidb://, s3://, gcs://, azblob:// or file://; a \
                     feed has no other sink",
                ));
            }
        };
        if names_target(&address) && text.split_once('?').is_some_and(|(_, query)| query.contains('@')) {
            return Err(usage("--sink-uri has an @ after a ?; in a password, write ? as %3F"));
        }
        // After a mistyped `=` or an `&` in a password, a name holds a part of that password.
        let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        let pairs = text.trim().split_once('?').map_or("", |(_, query)| query).split('&');
        if !pairs
            .filter(|pair| !pair.is_empty())
            .all(|pair| pair.split_once('=').is_some_and(|(name, _)| is_name(name)))
        {
            return Err(usage(
                "--sink-uri has a parameter that is not of the form name=value; in a value, write & as %26",
            ));
        }
        Ok(Self { address, parameters })
    }

    pub fn is_storage(&self) -> bool {
        names_storage(&self.address)
    }

    pub fn is_target(&self) -> bool {
        names_target(&self.address)
    }

    /// The topic, the target's host, the last folder, or else the bucket.
    pub fn name(&self) -> &str {
        // The name is shown, and what comes before an `@` may be a password.
        let place = self.address.rsplit_once('@').or(self.address.split_once("://")).map_or("", |(_, place)| place);
        if self.is_target() {
            return place.split([':', '/']).next().unwrap_or_default();
        }
        let parts = place.split('/').filter(|part| !part.is_empty());
        parts.skip(usize::from(!self.is_storage())).last().unwrap_or_default()
    }

    pub fn apply(&self, config: &mut Config, draft: &mut Draft) {
        if self.is_target() {
            return target::apply_uri(&self.address, &self.parameters, config, draft);
        }
        let of_store = self.address.split_once("://").and_then(|(scheme, _)| store_parameters(scheme));
        let mut kept = form_urlencoded::Serializer::new(String::new());
        let mut seen = BTreeSet::new();
        for (name, value) in &self.parameters {
            let setting = Setting { file: FLAG.to_owned(), ..Setting::flag(name, value) };
            if let Some(known) = of_store {
                // Only a store's own parameters may have `_` for `-`.
                let name = name.replace('_', "-");
                if known.contains(&name.as_str()) {
                    kept.append_pair(&name, value);
                    continue;
                } else if store_credential(draft, STORAGE, &name, value, &setting) {
                    continue;
                } else if name == "encryption-key" {
                    draft.differs(&setting, "is not implemented, so files get the container's default encryption");
                    continue;
                } else if let Some(refusal) = store_parameter_refusal(&name, known) {
                    draft.differs(&setting, refusal);
                    continue;
                }
            }
            let is_zero = value.is_empty() || is_listed("false f 0", &setting.word());
            match key_of(name) {
                _ if !seen.insert(name) => draft.invalid(&setting, "appears twice; remove one"),
                None if IGNORED_URI_PARAMETERS.contains(&name.as_str()) => draft.dropped(&setting, ""),
                None => draft.dropped(&setting, "TiCDC ignores a parameter that it does not know"),
                Some(_) if name == "output-row-key" && !is_zero => draft.differs(&setting, "MySQL has no row keys"),
                Some(key) if is_zero && name != "debezium-include-start-ts" && config.get(&key).is_some() => {
                    draft.dropped(&setting, "in TiCDC, the file's value beats false, 0 and nothing");
                }
                Some(key) => config.put(&key, setting),
            }
        }
        let uri = format!("{}?{}", self.address, kept.finish());
        draft.carry("sink.uri", uri.trim_end_matches('?'), &Setting::flag(FLAG, ""));
    }
}

/// The key of the file that a parameter stands for.
fn key_of(parameter: &str) -> Option<String> {
    match URI_PARAMETERS.iter().find(|(name, _)| *name == parameter) {
        _ if is_listed("max-message-bytes ca cert key sasl-password sasl-gssapi-*", parameter) => {
            Some(format!("sink.kafka-config.{parameter}"))
        }
        // TiCDC reads these from its file only.
        Some(_) if parameter.starts_with("sasl-oauth-") => None,
        known => known.map(|(_, key)| format!("sink.{key}")),
    }
}
