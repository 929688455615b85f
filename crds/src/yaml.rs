//! The only module that knows which YAML library is in use.

use serde::Deserialize;
use serde_json::Value;
use serde_yaml::Value as Yaml;

/// Every document of a YAML or JSON text. An error says where the text is wrong, and quotes no value.
pub(crate) fn parse_documents(text: &str) -> Result<Vec<Value>, String> {
    // JSON is nearly YAML, but not its surrogate pairs, nor several objects in a row.
    if text.trim_start().starts_with('{')
        && let Ok(documents) = serde_json::Deserializer::from_str(text).into_iter().collect()
    {
        return Ok(documents);
    }
    let parse = |document| {
        let mut yaml = Yaml::deserialize(document)?;
        yaml.apply_merge()?;
        Ok(to_json(yaml))
    };
    serde_yaml::Deserializer::from_str(text).map(parse).collect::<Result<_, _>>().map_err(describe)
}

pub(crate) fn to_string(value: &Value) -> String {
    serde_yaml::to_string(value).expect("YAML can hold any JSON value")
}

fn to_json(yaml: Yaml) -> Value {
    match yaml {
        Yaml::Null => Value::Null,
        Yaml::Bool(flag) => flag.into(),
        Yaml::Number(number) => serde_json::to_value(number).unwrap_or_default(),
        Yaml::String(text) => text.into(),
        Yaml::Sequence(items) => items.into_iter().map(to_json).collect(),
        Yaml::Mapping(members) => members.into_iter().map(|(key, value)| (to_key(key), to_json(value))).collect(),
        Yaml::Tagged(tagged) => to_json(tagged.value),
    }
}

fn to_key(yaml: Yaml) -> String {
    match to_json(yaml) {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

fn describe(error: serde_yaml::Error) -> String {
    let text = error.to_string();
    // These quote the value, which may be a password. So does a key whose space after the colon is missing.
    let is_run_together = text.split_once("duplicate entry with key").is_some_and(|(_, key)| key.contains(':'));
    let quotes_value = text.contains("invalid type") || text.contains("invalid value") || is_run_together;
    match (quotes_value, error.location()) {
        (false, Some(at)) if !text.contains(" at line ") => format!("{text} at line {}", at.line()),
        (false, _) => text,
        (true, Some(at)) => format!("the value at line {} column {} needs quotes", at.line(), at.column()),
        (true, None) => "a value needs quotes".to_owned(),
    }
}
