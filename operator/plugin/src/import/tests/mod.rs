//! Whole imports, from the command line to the printed objects.

mod debezium;
mod forms;
mod storage;
mod target;
mod ticdc;

use std::path::Path;

use changefeed_crds::manifest::Manifest;
use serde_json::{Value, json};

use super::input::Input;
use super::report::{Report, Verdict};
use super::yaml;
use crate::cli::Command;
use crate::failure::Result;

const JSON: &str = include_str!("shop.json");
const PROPERTIES: &str = include_str!("shop.properties");
const STRIMZI: &str = include_str!("shop.yaml");
const TOML: &str = include_str!("orders.toml");

#[derive(Debug)]
struct Outcome {
    report: Report,
    /// Null if nothing was imported.
    spec: Value,
    secrets: Value,
    printed: String,
}

impl Outcome {
    fn keys(&self, verdict: Verdict) -> Vec<&str> {
        let findings = self.report.findings.iter().filter(|finding| finding.verdict == verdict);
        let mut keys: Vec<_> = findings.map(|finding| finding.key.as_str()).collect();
        keys.sort_unstable();
        keys
    }

    fn said(&self) -> String {
        self.report.lines().join("\n")
    }
}

/// Whatever is printed must read back as a valid feed, and no password may be in anything else.
fn try_import(arguments: &str, files: &[(&str, &[u8])]) -> Result<Outcome> {
    let cli = crate::cli::tests::parse(&format!("import {arguments}")).unwrap();
    let Command::Import(import) = cli.command else { panic!("{arguments}") };
    let open = |path: &Path| Input::read(path, files.iter().find(|(name, _)| path == Path::new(name)).unwrap().1);
    let converted = import.convert(cli.flags.namespace.as_deref(), open);
    let (report, objects) = converted.inspect_err(|failure| assert!(!failure.message.contains("hunter2")))?;
    let mut outcome = Outcome { report, spec: Value::Null, secrets: json!({}), printed: String::new() };
    if let Some(objects) = objects {
        outcome.printed = yaml::documents(&objects);
        assert_eq!(changefeed_crds::yaml::parse_documents(&outcome.printed).unwrap(), objects);
        let manifest = Manifest::parse(&outcome.printed).unwrap();
        manifest.settings().unwrap();
        for (secret, key, value) in manifest.secrets() {
            outcome.secrets[secret][key] = str::from_utf8(value).unwrap().into();
        }
        outcome.spec = json!(manifest.feed.spec);
    }
    assert!(!format!("{}{}", outcome.said(), outcome.spec).contains("hunter2"), "{outcome:#?}");
    Ok(outcome)
}

fn import(arguments: &str, files: &[(&str, &str)]) -> Outcome {
    let files: Vec<_> = files.iter().map(|(name, text)| (*name, text.as_bytes())).collect();
    try_import(arguments, &files).unwrap()
}
