//! A Secret's values, kept out of every error and of `Debug`.

use std::collections::BTreeMap;
use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

#[derive(Clone)]
pub(super) struct Secret(BTreeMap<String, Vec<u8>>);

impl Secret {
    /// As in Kubernetes, `stringData` beats `data`.
    pub(super) fn parse(object: &Value) -> Result<Self, String> {
        let mut values = BTreeMap::new();
        for (key, text) in section(object, "data")? {
            let bytes = BASE64_STANDARD
                .decode(text.replace(['\r', '\n'], ""))
                .map_err(|_| format!("data.{key} is not base64; plain text belongs under stringData"))?;
            values.insert(key.to_owned(), bytes);
        }
        for (key, text) in section(object, "stringData")? {
            values.insert(key.to_owned(), text.into());
        }
        Ok(Self(values))
    }

    pub(super) fn value(&self, key: &str) -> Option<&[u8]> {
        self.0.get(key).map(Vec::as_slice)
    }
}

fn section<'a>(object: &'a Value, name: &str) -> Result<Vec<(&'a str, &'a str)>, String> {
    let entry = |(key, value): (&'a String, &'a Value)| match value {
        // In `{password:abc}`, with its space forgotten, the key holds the value.
        _ if !key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) => {
            Err(format!("a key of {name} has characters other than letters, digits, `-`, `_` and `.`"))
        }
        Value::String(text) => Ok((key.as_str(), text.as_str())),
        // YAML has already changed 007 or 1e3, and made nothing of !text or &text, so the text cannot be had back.
        _ => Err(format!("{name}.{key} must be a string; put it in quotes")),
    };
    match &object[name] {
        Value::Null => Ok(Vec::new()),
        Value::Object(members) => members.iter().map(entry).collect(),
        _ => Err(format!("{name} must be a map of keys to values")),
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
