//! What to say about a key or a URI parameter that we do not take.

use serde_json::Value;

use crate::definition;
use crate::settings::kafka_security::{NO_AWS_IAM, NO_GSSAPI};

/// TiCDC's keys and parameters that change what is sent, or how, and so must never be ignored.
const NOT_IMPLEMENTED: &[&str] = &[
    "changefeed-error-stuck-duration",
    "consistent",
    "enable-sync-point",
    "force-replicate",
    "glue-schema-registry-config",
    "has-vector-type",
    "ignore-ineligible-table",
    "integrity",
    "memory-quota",
];

/// TiCDC's keys and parameters that hold a credential or name its file, and the key in a Secret that takes their place.
const IN_A_SECRET: &[(&str, &str)] = &[
    ("ca", "ca.crt"),
    ("cert", "tls.crt"),
    ("key", "tls.key"),
    ("ssl-ca", "ca.crt"),
    ("ssl-cert", "tls.crt"),
    ("ssl-key", "tls.key"),
    ("sasl-password", "password"),
    ("sasl-oauth-client-secret", "client-secret"),
];

/// Names that users of TiCDC look for in another place than ours.
const ELSEWHERE: &[(&str, &str)] = &[("start-ts", "spec.source.start-from"), ("target-ts", "spec.target-ts")];

/// The rest of a sentence that starts with `name`. `noun` is "key" or "parameter".
pub(crate) fn refusal<'a>(name: &str, noun: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    if let Some((_, key)) = IN_A_SECRET.iter().find(|(theirs, _)| name == *theirs) {
        let sink = if name.starts_with("ssl-") { "MySQL" } else { "Kafka" };
        return format!(
            "is not taken, since credentials come only from Secrets; for {sink}, put it under the key {key} in the \
             Secret that sink.secret names"
        );
    }
    for (family, refusal) in [("sasl-gssapi-", NO_GSSAPI), ("sasl-aws-", NO_AWS_IAM)] {
        if name.starts_with(family) {
            return refusal.to_owned();
        }
    }
    if NOT_IMPLEMENTED.contains(&name) {
        return format!("is a TiCDC {noun} that changefeed does not implement; remove it");
    }
    if let Some((_, ours)) = ELSEWHERE.iter().find(|(theirs, _)| name == *theirs) {
        return format!("is unknown here; use {ours}");
    }
    let places = places(name);
    if noun == "key" && !places.is_empty() {
        return format!("is unknown here; use {}", places.join(" or "));
    }
    match nearest(name, known) {
        Some(nearest) => format!("is unknown; the nearest known {noun} is `{nearest}`"),
        None => "is unknown; remove it".to_owned(),
    }
}

/// The paths of the spec's keys of this name. A name of one word, such as `secret`, says too little to be looked up.
pub(crate) fn places(name: &str) -> Vec<String> {
    fn search(schema: &Value, path: &str, name: &str, found: &mut Vec<String>) {
        for (key, member) in schema["properties"].as_object().into_iter().flatten() {
            let path = format!("{path}.{key}");
            search(member, &path, name, found);
            found.extend((key == name).then_some(path));
        }
    }
    let mut found = Vec::new();
    if name.contains('-') {
        search(&definition::schema()["properties"]["spec"], "spec", name, &mut found);
    }
    // Whoever misplaces a key of a sink is not helped by the Kafka source's copy of it.
    if found.iter().any(|path| path.starts_with("spec.sink.")) {
        found.retain(|path| !path.starts_with("spec.source."));
    }
    found
}

/// A refusal of a key below `spec.source`, which names the source's keys where it has those of the sink.
pub(crate) fn for_source(refusal: &str) -> String {
    let is_key = |path: &str| {
        path.split('.').try_fold(definition::schema(), |schema, key| schema["properties"].get(key)).is_some()
    };
    let words = refusal.split(' ').map(|word| {
        let own = word.replacen("sink.", "source.", 1);
        if own != word && is_key(&format!("spec.{}", own.trim_start_matches("spec."))) { own } else { word.to_owned() }
    });
    words.collect::<Vec<_>>().join(" ")
}

fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let likeness = |candidate: &str| strsim::normalized_damerau_levenshtein(&name, &candidate.to_lowercase());
    known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
