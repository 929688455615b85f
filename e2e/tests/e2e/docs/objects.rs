//! YAML: whole objects, fragments of a feed, and the chart's values.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use changefeed_crds::manifest::Manifest;
use changefeed_crds::settings::{Settings, names_target};
use changefeed_crds::{definition, file};
use changefeed_e2e::{Run, product, scratch_dir, tools};
use serde_json::{Value, json};

use crate::operator::dry_run;

pub async fn check(text: &str) -> Result<()> {
    if text.starts_with("# values.yaml") {
        return check_values(&[], text).await;
    }
    for document in file::documents(text)?.iter().map(file::Node::to_value) {
        let keys: Vec<_> = document.as_object().context("a document is not a map")?.keys().collect();
        let are_fields_of = |schema: &Value| keys.iter().all(|key| schema["properties"].get(key).is_some());
        match document["kind"].as_str() {
            Some("Changefeed") => check_feed(document).await?,
            Some("KafkaConnector") => check_import("yaml", &document.to_string()).await?,
            Some(_) => admit(document).await?,
            None if keys.iter().all(|key| ["metadata", "spec", "status"].contains(&key.as_str())) => {
                check_feed(completed(document)).await?;
            }
            None if are_fields_of(&definition::schema()["properties"]["spec"]) => {
                check_feed(completed(json!({"spec": document}))).await?;
            }
            None => bail!("this is neither an object, nor a feed from its top or its spec, nor marked `# values.yaml`"),
        }
    }
    Ok(())
}

/// A whole feed, with the least that `fragment` lacks.
fn completed(mut fragment: Value) -> Value {
    let uri = fragment["spec"]["sink"]["uri"].as_str().unwrap_or_default();
    let needed = match uri {
        _ if names_target(uri) => Some(("spec.sink.secret", "shop-target")),
        _ if uri.contains("protocol=") => None,
        _ => Some(("spec.sink.protocol", "debezium")),
    };
    let defaults = [
        ("apiVersion", "changefeed.dev/v1alpha1"),
        ("kind", "Changefeed"),
        ("metadata.name", "orders"),
        ("spec.source.uri", "mysql://mysql.shop"),
        ("spec.source.secret", "shop-cdc"),
        ("spec.sink.uri", "kafka://kafka/orders"),
    ];
    for (path, value) in defaults.into_iter().chain(needed) {
        let field = path.split('.').fold(&mut fragment, |parent, key| &mut parent[key]);
        if field.is_null() {
            *field = value.into();
        }
    }
    fragment
}

/// Both the worker and the API server must take it, without a warning.
async fn check_feed(mut feed: Value) -> Result<()> {
    if let Some(status) = feed.as_object_mut().and_then(|members| members.remove("status")) {
        fits("status", &status, &definition::schema()["properties"]["status"])?;
    }
    let manifest = Manifest::parse(&feed.to_string())?;
    let warnings = Settings::resolve(&manifest.feed)?.warnings;
    ensure!(warnings.is_empty(), "{warnings:?}");
    admit(feed).await
}

/// The API server ignores the status of a new object, and an excerpt may leave out what is required.
fn fits(path: &str, value: &Value, schema: &Value) -> Result<()> {
    match (value, schema["type"].as_str()) {
        (Value::Object(members), Some("object")) => members
            .iter()
            .try_for_each(|(key, member)| fits(&format!("{path}.{key}"), member, &schema["properties"][key])),
        (Value::Array(items), Some("array")) => items.iter().try_for_each(|item| fits(path, item, &schema["items"])),
        (Value::String(_), Some("string")) | (Value::Bool(_), Some("boolean")) => Ok(()),
        (Value::Number(_), Some("integer" | "number")) => Ok(()),
        _ => bail!("{path} is no field, or has another type"),
    }
}

async fn admit(mut object: Value) -> Result<()> {
    // The reader's namespaces do not exist here.
    object["metadata"].as_object_mut().context("there is no metadata")?.remove("namespace");
    dry_run(&object.to_string()).await.map(drop)
}

pub async fn check_patch(kind: &str, patch: &str) -> Result<()> {
    ensure!(kind != "strategic", "a custom resource needs --type=merge or --type=json");
    let feed = completed(json!({"spec": {"requests": []}}));
    let mut kubectl = tools::command("kubectl")?;
    kubectl.env_clear().args(["patch", "--local", "-f", "-", "-o", "json", "--type", kind, "-p", patch]);
    check_feed(serde_json::from_str(&kubectl.finish(&feed.to_string()).await?.success()?)?).await
}

/// The chart's schema refuses an unknown key.
pub async fn check_values(flags: &[String], file: &str) -> Result<()> {
    let mut helm = tools::command("helm")?;
    helm.env_clear().arg("template").arg(product::checkout().join("charts/changefeed"));
    helm.args(["--kube-version=1.30.0", "--values=-"]).args(flags).finish(file).await?.success().map(drop)
}

/// Another tool's configuration. What `import` makes of it must be a valid feed.
pub async fn check_import(extension: &str, text: &str) -> Result<()> {
    let dir = scratch_dir("import")?;
    let file = dir.path().join(format!("example.{extension}"));
    fs::write(&file, text)?;
    let mut import = Command::new(product::binary(product::PLUGIN)?);
    import.env_clear().arg("import").arg(file);
    if extension == "toml" {
        // TiCDC takes the sink's address apart from the file, and has no source.
        import.args(["--source-uri=mysql://mysql.shop", "--sink-uri=kafka://kafka/orders?protocol=canal-json"]);
    }
    Settings::resolve(&Manifest::parse(&import.run().await?)?.feed)?;
    Ok(())
}
