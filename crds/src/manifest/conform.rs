//! Checks an object's keys and types against the resource's schema, as the API server would,
//! so that an error can name the field. Ranges and rules are left to `Settings::resolve`.

use serde_json::{Map, Value};

use super::ManifestError;
use crate::settings::connect::properties;
use crate::{definition, keys};

/// Also drops the nulls that the API server would, and converts a number or a boolean that was written as text.
pub(super) fn to_schema(object: &mut Value) -> Result<(), ManifestError> {
    // The API server supplies these three, so the schema does not list them.
    let envelope = ["apiVersion", "kind", "metadata"];
    let members = object.as_object_mut();
    let mut rest = members.map(std::mem::take).unwrap_or_default();
    let envelope: Vec<_> = envelope.iter().filter_map(|key| rest.remove_entry(*key)).collect();
    conform_members(&mut rest, definition::schema(), "")?;
    rest.extend(envelope);
    *object = rest.into();
    Ok(())
}

fn conform(value: &mut Value, schema: &Value, path: &str) -> Result<(), ManifestError> {
    let must_be = |what: &str| ManifestError::field(path, format!("must be {what}"));
    let has_properties = schema.get("properties").is_some();
    match (schema["type"].as_str(), &mut *value) {
        (Some("object"), Value::Object(members)) => conform_members(members, schema, path)?,
        (Some("object"), _) => return Err(must_be("a map of keys to values")),
        (Some("array"), Value::Array(items)) => {
            for (index, item) in items.iter_mut().enumerate() {
                conform(item, &schema["items"], &format!("{path}[{index}]"))?;
            }
        }
        (Some("array"), _) => return Err(must_be("a list")),
        (Some("boolean"), _) => *value = boolean(value).ok_or_else(|| must_be("true or false"))?.into(),
        (Some("integer"), _) => *value = integer(value).ok_or_else(|| must_be("a whole number"))?.into(),
        (Some("string"), Value::String(_)) => {}
        (Some("string"), _) => return Err(must_be("a string; put it in quotes")),
        (None, _) if !has_properties && schema["x-kubernetes-preserve-unknown-fields"] == true => {}
        // What else has no type is a string, or else a map if it has properties, and a number if it has none.
        (_, Value::String(_)) => {}
        (_, Value::Object(members)) if has_properties => conform_members(members, schema, path)?,
        _ if has_properties => return Err(must_be(&format!("a word or a map. {}", description(schema)))),
        (_, Value::Number(number)) if number.is_i64() => {}
        (_, Value::Number(_) | Value::Bool(_)) => *value = integer(value).map_or(value.to_string().into(), Value::from),
        _ => return Err(must_be("a number or a string")),
    }
    match schema["enum"].as_array() {
        Some(choices) if !choices.contains(value) => {
            let names: Vec<_> = choices.iter().filter_map(Value::as_str).collect();
            Err(must_be(&format!("one of: {}", names.join(", "))))
        }
        _ => Ok(()),
    }
}

fn conform_members(members: &mut Map<String, Value>, schema: &Value, path: &str) -> Result<(), ManifestError> {
    let path_of = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
    let known = || schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);

    for (key, member) in members.iter_mut() {
        match schema["properties"].get(key).or(schema.get("additionalProperties")) {
            Some(member_schema) if member.is_null() && member_schema["nullable"] == true => {
                let is_csv = path == "spec.sink.csv";
                let hint = if is_csv { ". In YAML, an empty text and the word NULL need quotes" } else { "" };
                return Err(ManifestError::field(
                    path_of(key),
                    format!("is empty; give it a value, or remove it{hint}"),
                ));
            }
            Some(_) if member.is_null() => {}
            Some(member_schema) => conform(member, member_schema, &path_of(key))?,
            None => {
                let problem = properties::refusal(path, key).unwrap_or_else(|| keys::refusal(key, "key", known()));
                let problem = if path.starts_with("spec.source") { keys::for_source(&problem) } else { problem };
                return Err(ManifestError::field(path_of(key), problem));
            }
        }
    }
    members.retain(|_, member| !member.is_null());

    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    match required.find(|key| !members.contains_key(*key)) {
        Some(key) => {
            let about = description(&schema["properties"][key]);
            Err(ManifestError::field(path_of(key), format!("is required. {about}").trim_end()))
        }
        None => Ok(()),
    }
}

fn description(schema: &Value) -> &str {
    schema["description"].as_str().unwrap_or_default()
}

/// kubectl reads YAML 1.1, in which `yes` and `off` are booleans too.
fn boolean(value: &Value) -> Option<bool> {
    match value.as_str().map(str::to_ascii_lowercase).as_deref() {
        Some("true" | "yes" | "y" | "on") => Some(true),
        Some("false" | "no" | "n" | "off") => Some(false),
        _ => value.as_bool(),
    }
}

/// Helm prints a large number as `1.048576e+07`, and kubectl takes that.
fn integer(value: &Value) -> Option<i64> {
    const EXACT_BELOW: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    let whole = |number: f64| (number.fract() == 0.0 && number.abs() < EXACT_BELOW).then_some(number as i64);
    match value {
        // kubectl would read a leading zero as octal.
        Value::String(text) if text.len() > 1 && text.starts_with('0') => None,
        Value::String(text) => text.replace('_', "").parse().ok(),
        _ => value.as_i64().or_else(|| value.as_f64().and_then(whole)),
    }
}
