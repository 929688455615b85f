//! The CEL rules. `Settings::resolve` checks each of them again, since a file never meets an API server.
//!
//! A rule about a URI sits on the object that holds it: for a rule on a string, as for a `pattern`,
//! the API server's error quotes the value, and with it any password.

mod credentials;
mod kafka;
mod protocol;
mod requests;
mod source;
mod source_topic;
mod storage;
mod target;
mod workers;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::Serialize;

use crate::resource::MAX_NAME_LENGTH;
use crate::settings::routing::dispatchers::NO_PLACING;
use crate::settings::store;
use crate::settings::syntax::{OBJECT_NAME, PASSWORD_PARAMETER, SIZE};
use crate::settings::target::uri::SCHEMES;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rule {
    rule: String,
    message: String,
    #[serde(skip_serializing_if = "str::is_empty")]
    field_path: String,
}

fn rule(field_path: &str, rule: impl Into<String>, message: impl Into<String>) -> Rule {
    Rule { rule: rule.into(), message: message.into(), field_path: field_path.to_owned() }
}

/// The rules of each field, by its path.
pub(super) fn by_field() -> BTreeMap<&'static str, Vec<Rule>> {
    let name = rule(
        "",
        format!("self.metadata.name.size() <= {MAX_NAME_LENGTH}"),
        format!("metadata.name may have at most {MAX_NAME_LENGTH} characters, since other names are made from it"),
    );
    let priority = rule("", "!self.startsWith('system-')", "the system- classes are reserved for Kubernetes");
    let some_inclusion = rule(
        "",
        "self.exists(rule, !rule.startsWith('!'))",
        "exclusions alone capture nothing; put a rule such as *.* before them",
    );
    let own = vec![
        ("", vec![name]),
        ("spec.filter.rules", vec![some_inclusion]),
        ("spec.pod.priorityClassName", vec![priority]),
    ];
    let mut by_field = BTreeMap::<_, Vec<_>>::new();
    for (path, rules) in [own, source::by_field(), credentials::by_field(), kafka::by_field(), protocol::by_field()]
        .into_iter()
        .flatten()
        .chain(storage::by_field())
        .chain(target::by_field())
        .chain(requests::by_field())
        .chain(source_topic::by_field())
        .chain(workers::by_field())
    {
        by_field.entry(path).or_default().extend(rules);
    }
    by_field
}

/// A field of `self`, with its dashes escaped as CEL needs.
fn select(path: &str) -> String {
    format!("self.{}", path.replace('-', "__dash__"))
}

/// Whether a field is there, and so each that leads to it.
fn is_present(path: &str) -> String {
    let ends = path.match_indices('.').map(|(end, _)| end).chain([path.len()]);
    format!("({})", ends.map(|end| format!("has({})", select(&path[..end]))).collect::<Vec<_>>().join(" && "))
}

/// Whether a field is there and passes `test`, which follows it, as `== true` or `.matches('a')` does.
fn holds(path: &str, test: &str) -> String {
    format!("({} && {})", is_present(path), tested(path, test))
}

fn absent_or(path: &str, test: &str) -> String {
    format!("!{} || {}", is_present(path), tested(path, test))
}

fn tested(path: &str, test: &str) -> String {
    format!("{}{}{test}", select(path), if test.starts_with('.') { "" } else { " " })
}

fn uri_matches(pattern: &str) -> String {
    format!("self.uri.matches(r'{pattern}')")
}

fn is_storage() -> String {
    let schemes: Vec<_> = store::KINDS.into_iter().flat_map(|(schemes, _)| schemes.iter().copied()).collect();
    uri_matches(&format!("^({})://", schemes.join("|")))
}

fn is_target() -> String {
    uri_matches(&format!(r"^({})(\+ssl)?://", SCHEMES.map(|(name, _)| name).join("|")))
}

/// The test that no dispatcher places messages, and its message.
fn only_targets() -> (String, String) {
    let is_unset = |key| format!("(!has(rule.{key}) || rule.{key}.size() == 0)");
    let are_unset = ["topic", "partition", "dispatcher", "index", "columns"].map(is_unset).join(" && ");
    (absent_or("dispatchers", &format!(".all(rule, {are_unset})")), format!("a topic or a partition {NO_PLACING}"))
}

fn names_object(key: &str, kind: &str) -> Rule {
    let is_name = absent_or(key, &format!(".matches(r'{OBJECT_NAME}')"));
    rule(&format!(".{key}"), is_name, format!("must be the name of a {kind}"))
}

/// For a field that is a number of bytes or a quantity.
fn size_within(range: RangeInclusive<u64>) -> String {
    let in_range = |number: &str| format!("{number} >= {} && {number} <= {}", range.start(), range.end());
    let (as_number, as_text) = (in_range("self"), in_range("quantity(self).asApproximateFloat()"));
    format!("type(self) == int ? {as_number} : self.matches(r'{SIZE}') && {as_text}")
}

/// Any `@` counts, since a password may itself hold the `/` or `?` that would end the host.
fn has_credentials(key: &str) -> String {
    format!("{0}.contains('@') || {0}.matches(r'{PASSWORD_PARAMETER}')", select(key))
}

fn has_parameter(name: &str) -> String {
    uri_matches(&format!("[?&]{name}(=|&|$)"))
}

fn parameter_is(name: &str, value: &str) -> String {
    uri_matches(&format!("[?&]{name}={value}(&|$)"))
}

fn parameter_is_absent_or(name: &str, value: &str) -> String {
    format!("!{} || {}", has_parameter(name), parameter_is(name, value))
}
