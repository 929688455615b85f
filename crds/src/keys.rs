//! What to say about a key or a URI parameter that we do not take.

/// TiCDC's keys and parameters that change what is sent, or how, and so must never be ignored.
/// A trailing `-` stands for a whole family.
const NOT_IMPLEMENTED: &[&str] = &[
    "avro-",
    "ca",
    "case-sensitive",
    "cert",
    "changefeed-error-stuck-duration",
    "cloud-storage-config",
    "column-selectors",
    "consistent",
    "content-compatible",
    "csv",
    "delete-only-output-handle-key-columns",
    "dispatchers",
    "enable-sync-point",
    "enable-tls",
    "encoding-format",
    "event-filters",
    "force-replicate",
    "glue-schema-registry-config",
    "ignore-ineligible-table",
    "ignore-txn-start-ts",
    "insecure-skip-verify",
    "integrity",
    "key",
    "large-message-handle",
    "memory-quota",
    "mysql-config",
    "only-output-updated-columns",
    "open",
    "output-raw-change-event",
    "output-row-key",
    "sasl-",
    "schema-registry",
    "send-all-bootstrap-at-start",
    "send-bootstrap-",
    "transaction-atomicity",
];

/// Names that users of TiCDC look for in another place than ours.
const ELSEWHERE: &[(&str, &str)] = &[("start-ts", "spec.source.start-from"), ("target-ts", "spec.target-ts")];

/// The rest of a sentence that starts with `name`. `noun` is "key" or "parameter".
pub(crate) fn refusal<'a>(name: &str, noun: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let is_ticdc = |entry: &&str| if entry.ends_with('-') { name.starts_with(entry) } else { name == *entry };
    if NOT_IMPLEMENTED.iter().any(is_ticdc) {
        return format!("is a TiCDC {noun} that changefeed does not implement; remove it");
    }
    if let Some((_, ours)) = ELSEWHERE.iter().find(|(theirs, _)| name == *theirs) {
        return format!("is unknown here; use {ours}");
    }
    match nearest(name, known) {
        Some(nearest) => format!("is unknown; the nearest known {noun} is `{nearest}`"),
        None => "is unknown; remove it".to_owned(),
    }
}

fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let likeness = |candidate: &str| strsim::normalized_damerau_levenshtein(&name, &candidate.to_lowercase());
    known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
