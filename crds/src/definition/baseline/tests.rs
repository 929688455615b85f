//! Each case changes the real definition in one place.

use serde_json::{Value, json};

use super::{advance, narrowings, outline};
use crate::definition::{SCHEMA, field};
use crate::yaml;

/// The outline after `keyword` of the field at `path` has become `value`. Null removes it.
fn with(path: &str, keyword: &str, value: Value) -> Value {
    let mut definition = outline();
    let members = field(definition.pointer_mut(SCHEMA).unwrap(), path).as_object_mut().unwrap();
    match value {
        Value::Null => members.remove(keyword),
        value => members.insert(keyword.to_owned(), value),
    };
    assert!(definition != outline(), "{path} has that {keyword} already");
    definition
}

fn without(path: &str, key: &str) -> Value {
    let mut definition = outline();
    field(definition.pointer_mut(SCHEMA).unwrap(), path)["properties"].as_object_mut().unwrap().remove(key).unwrap();
    definition
}

fn replaced(pointer: &str, value: Value) -> Value {
    let mut definition = outline();
    *definition.pointer_mut(pointer).unwrap() = value;
    definition
}

fn without_subresource(name: &str) -> Value {
    let mut definition = outline();
    definition["spec"]["versions"][0]["subresources"].as_object_mut().unwrap().remove(name).unwrap();
    definition
}

const CHUNK_ROWS: &str = "spec.source.snapshot.chunk-rows";
const RULES: &str = "x-kubernetes-validations";

#[test]
fn each_way_to_drop_or_narrow_is_found() {
    for (definition, expected) in [
        (without("spec", "suspend"), "v1alpha1.spec.suspend was removed"),
        (without("status.checkpoint", "epoch"), "status.checkpoint.epoch was removed"),
        (without("spec.sink.dispatchers.[]", "topic"), "spec.sink.dispatchers[].topic was removed"),
        (with("spec.suspend", "type", json!("string")), "spec.suspend changed type from boolean to string"),
        (with("spec.pod.labels.*", "maxLength", json!(9)), "spec.pod.labels[] changed maxLength"),
        (with("spec.source.mode", "enum", json!(["follow", "snapshot-and-follow"])), "lost the value snapshot"),
        (with("spec.source.uri", "enum", json!(["a"])), "spec.source.uri changed enum from none"),
        (with("spec.source.uri", "pattern", json!("^a")), "spec.source.uri changed pattern from none"),
        (with("spec.pod.resources.limits.*", "pattern", json!("^1$")), "limits[] changed pattern"),
        (with("spec.source.uri", "maxLength", json!(2047)), "changed maxLength from 2048 to 2047"),
        (with(CHUNK_ROWS, "minimum", json!(2)), "chunk-rows changed minimum"),
        (with(CHUNK_ROWS, "maximum", json!(99_999)), "chunk-rows changed maximum"),
        (with(CHUNK_ROWS, "exclusiveMinimum", json!(true)), "chunk-rows changed exclusiveMinimum"),
        (with("spec.filter.rules", "maxItems", json!(1)), "spec.filter.rules changed maxItems"),
        (with("spec.filter.rules", "x-kubernetes-list-type", json!("set")), "changed x-kubernetes-list-type"),
        (with("spec.source", "required", json!(["uri", "mode"])), "spec.source requires mode"),
        (with("spec.suspend", "default", json!(true)), "spec.suspend changed default"),
        (with("spec.suspend", RULES, json!([{"rule": "self", "message": "no"}])), "spec.suspend has the new rule"),
        (with("spec.suspend", "x-not-known", json!(1)), "spec.suspend changed x-not-known"),
        (replaced("/spec/scope", json!("Cluster")), "names changed scope"),
        (replaced("/spec/names/shortNames", json!([])), "names shortNames lost cf"),
        (replaced("/spec/versions/0/served", json!(false)), "v1alpha1 is no longer served"),
        (replaced("/spec/versions/0/name", json!("v1")), "v1alpha1 is no longer served"),
        (without_subresource("status"), "v1alpha1 lost the subresource status"),
        (without_subresource("scale"), "v1alpha1 lost the subresource scale"),
    ] {
        let found = narrowings(&outline(), &definition);
        assert!(matches!(&found[..], [one] if one.contains(expected)), "{expected}: {found:?}");
    }
}

#[test]
fn widening_passes_and_the_way_back_does_not() {
    for definition in [
        with("spec.source.uri", "maxLength", json!(2049)),
        with("spec.source.uri", "maxLength", Value::Null),
        with(CHUNK_ROWS, "minimum", json!(0)),
        with("spec.source.mode", "enum", json!(["follow", "snapshot", "snapshot-and-follow", "new"])),
        with("spec.source", "required", json!([])),
        with("spec.sink", RULES, Value::Null),
    ] {
        assert_eq!(narrowings(&outline(), &definition), [""; 0]);
        assert_ne!(narrowings(&definition, &outline()), [""; 0]);
    }
    // With all of its rules and required keys.
    assert_eq!(narrowings(&without("spec", "requests"), &outline()), [""; 0]);
}

#[test]
fn a_rule_is_known_by_its_expression() {
    let ruled = |rule: &str, message: &str| with("spec.suspend", RULES, json!([{"rule": rule, "message": message}]));
    assert_eq!(narrowings(&ruled("self", "a"), &ruled("self", "b")), [""; 0]);
    let (one, other) = (narrowings(&outline(), &ruled("self", "a")), narrowings(&outline(), &ruled("!self", "a")));
    assert!(one.len() == 1 && other.len() == 1 && one != other, "{one:?} {other:?}");
}

#[test]
fn the_baseline_passes_a_narrowing_only_with_its_line_and_a_reason() {
    let wider = yaml::to_string(&with("spec.source.uri", "maxLength", json!(6000)));
    let refusal = advance(&wider, "").unwrap_err();
    let line = refusal.lines().find(|line| line.contains("spec.source.uri")).unwrap();

    assert!(advance(&wider, line).is_err());
    let explained = line.replace(": \"\"", ": no address is that long");
    assert!(advance(&wider, &explained.replace("6000", "7000")).is_err());
    let next = advance(&wider, &explained).unwrap();
    assert_eq!(advance(&next, "").unwrap(), next);
}

#[test]
fn an_emptied_baseline_is_refused() {
    assert!(advance("", "").unwrap_err().contains("holds no definition"));
}
