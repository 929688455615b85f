//! The CustomResourceDefinition: the schema derived from the types, plus the rules checked at `kubectl apply`.

pub mod baseline;
mod reference;
mod rules;
mod source;

use std::sync::LazyLock;

use kube::CustomResourceExt;
use serde_json::{Value, json};

use crate::settings::syntax::QUANTITY;
use crate::{Changefeed, yaml};

const SCHEMA: &str = "/spec/versions/0/schema/openAPIV3Schema";

const NOTICE: &str = "# Generated from the Rust types by `cargo run -p changefeed-crds --example crdgen`.\n";

/// Kubernetes documents what lies below these itself, and its text would more than double the definition.
const EMBEDDED_TYPES: [&str; 3] = ["spec.pod.affinity", "spec.pod.tolerations", "status.conditions"];

static DEFINITION: LazyLock<Value> = LazyLock::new(|| {
    let mut definition = json!(Changefeed::crd());
    let schema = definition.pointer_mut(SCHEMA).expect("a derived definition has a schema");
    tidy(schema, "");
    source::refine(field(schema, "spec.source"));
    source::widen_start_from(field(schema, "spec.requests.[].rewind.to"));
    // To YAML, `"null": NULL` and `quote:` are nulls. Dropped, they would give files with the default instead.
    for path in ["spec.sink.csv.null", "spec.sink.csv.quote"] {
        field(schema, path)["nullable"] = json!(true);
    }
    for (path, rules) in rules::by_field() {
        field(schema, path)["x-kubernetes-validations"] = json!(rules);
    }
    // In a Deployment, the API server answers a malformed quantity as if the fault were its own.
    for path in ["spec.pod.resources.requests", "spec.pod.resources.limits"] {
        field(schema, path)["additionalProperties"]["pattern"] = json!(QUANTITY);
    }
    // Until the operator has seen a new feed, tools that follow kstatus must not take it for settled.
    field(schema, "status")["default"] = json!({"observedGeneration": -1});
    definition.sort_all_objects();
    definition
});

/// The OpenAPI schema of a whole `Changefeed`.
pub fn schema() -> &'static Value {
    DEFINITION.pointer(SCHEMA).expect("a derived definition has a schema")
}

/// The definition as `kubectl apply` takes it.
pub fn to_yaml() -> String {
    format!("{NOTICE}{}", yaml::to_string(&DEFINITION))
}

/// Each generated file's path from the repository's root, and its text.
pub fn generated_files() -> [(&'static str, String); 3] {
    // Helm never upgrades what is in a chart's crds/ folder. A template is upgraded, and the annotation keeps
    // `helm uninstall` from deleting it, and every feed with it.
    let mut kept = DEFINITION.clone();
    kept["metadata"]["annotations"] = json!({"helm.sh/resource-policy": "keep"});
    kept.sort_all_objects();
    let template = format!("{{{{- if .Values.crd.install }}}}\n{NOTICE}{}{{{{- end }}}}\n", yaml::to_string(&kept));
    [
        ("crds/changefeed.crd.yaml", to_yaml()),
        ("charts/changefeed/templates/crd.yaml", template),
        ("docs/reference.md", reference::render(schema())),
    ]
}

/// In a path, `*` stands for the values of a map, and `[]` for the items of a list.
fn field<'a>(schema: &'a mut Value, path: &str) -> &'a mut Value {
    path.split('.').filter(|key| !key.is_empty()).fold(schema, |schema, key| match key {
        "*" => &mut schema["additionalProperties"],
        "[]" => &mut schema["items"],
        _ => &mut schema["properties"][key],
    })
}

/// Joins the lines of doc comments, since kubectl wraps text itself, and lets the API server drop nulls.
fn tidy(schema: &mut Value, path: &str) {
    let Some(members) = schema.as_object_mut() else { return };
    members.remove("nullable");
    if let Some(Value::Array(choices)) = members.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if EMBEDDED_TYPES.iter().any(|root| path.starts_with(root) && path != *root) {
        members.remove("description");
    } else if let Some(Value::String(description)) = members.get_mut("description") {
        *description = description.replace('\n', " ");
    }

    for (key, member) in members.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        tidy(member, format!("{path}.{key}").trim_start_matches('.'));
    }
    if let Some(item) = members.get_mut("items") {
        tidy(item, &format!("{path}[]"));
    }
    if let Some(Value::Object(value)) = members.get_mut("additionalProperties") {
        value.remove("description");
    }
}
