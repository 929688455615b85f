//! The files that must agree with the types: generated definitions, examples and the reference.

use std::fs;
use std::path::{Path, PathBuf};

use changefeed_crds::definition::{self, baseline};
use changefeed_crds::manifest::Manifest;
use changefeed_crds::settings::{
    IGNORED_TARGET_PARAMETERS, IGNORED_URI_PARAMETERS, Settings, TARGET_PARAMETERS, URI_PARAMETERS,
};
use serde_json::Value;

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn read(path: &str) -> String {
    fs::read_to_string(in_repository(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// Each field below `schema`, by its path. Kubernetes' own types count as one field.
fn fields<'a>(schema: &'a Value, prefix: &str) -> Vec<(String, &'a Value)> {
    let mut found = Vec::new();
    for (key, field) in schema["properties"].as_object().into_iter().flatten() {
        found.push((format!("{prefix}{key}"), field));
        if !["affinity", "tolerations", "conditions"].contains(&key.as_str()) {
            found.extend(fields(field.get("items").unwrap_or(field), &format!("{prefix}{key}.")));
        }
    }
    found
}

#[test]
fn the_generated_files_match_the_types() {
    for (path, text) in definition::generated_files() {
        assert!(read(path) == text, "{path} is out of date; run: cargo run -p changefeed-crds --example crdgen");
    }
}

#[test]
fn the_definition_keeps_what_it_has_promised() {
    let promised = read(baseline::BASELINE);
    let next = baseline::advance(&promised, &read(baseline::ACCEPTED)).unwrap_or_else(|refusal| panic!("{refusal}"));
    assert!(next == promised, "{} lacks what is new; run: make crd", baseline::BASELINE);
}

#[test]
fn every_example_is_valid() {
    let paths = fs::read_dir(in_repository("crds/examples")).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.filter(|path| path.extension().is_some_and(|extension| extension == "yaml"));
    let examples: Vec<_> = files.map(|path| fs::read_to_string(path).unwrap()).collect();

    assert!(examples.len() >= 4);
    for text in examples {
        let manifest = Manifest::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        let settings = Settings::resolve(&manifest.feed).unwrap_or_else(|error| panic!("{error}\n{text}"));
        assert_eq!(settings.warnings, [""; 0], "{text}");
    }
}

#[test]
fn every_field_explains_itself() {
    for (path, field) in fields(definition::schema(), "") {
        assert!(field["description"].is_string(), "{path} has no doc comment");
    }
}

#[test]
fn the_reference_lists_every_key_and_parameter() {
    let reference = read("docs/reference.md");
    for root in ["spec", "status"] {
        for (path, _) in fields(&definition::schema()["properties"][root], "") {
            let key = path.rsplit('.').next().unwrap();
            assert!(reference.contains(&format!("\n| `{key}` | ")), "docs/reference.md lacks {path}");
        }
    }
    let page = read("docs/resource.md");
    let ignored = IGNORED_TARGET_PARAMETERS.iter().map(|(name, _)| name).chain(IGNORED_URI_PARAMETERS);
    for name in URI_PARAMETERS.iter().chain(TARGET_PARAMETERS).map(|(name, _)| name).chain(ignored) {
        let is_listed = page.contains(&format!("`{name}`"));
        assert!(is_listed, "docs/resource.md lacks {name}");
    }
}
