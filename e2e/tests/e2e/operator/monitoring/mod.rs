//! The chart's dashboard, PodMonitors and alerts, and the metrics that they rest on.

mod chart;
mod dashboard;
mod monitor;
mod scrape;
mod targets;

use anyhow::{Context, Result};
use changefeed_crds::file;
use changefeed_e2e::product;
pub use monitor::Monitor;
use serde_json::Value;

use super::Installation;

const EVERYTHING: &str = "monitoring.podMonitor.enabled=true,monitoring.alerts.enabled=true,\
                          monitoring.dashboard.enabled=true";

/// What `helm template` gives with all of monitoring on.
struct Rendered(Vec<Value>);

impl Rendered {
    async fn with(installation: &Installation, values: &[&str]) -> Result<Self> {
        let mut arguments = vec!["--set=crd.install=false", "--set", EVERYTHING];
        arguments.extend(values.iter().flat_map(|value| ["--set", value]));
        Self::parse(&installation.helm("template", &arguments).await?)
    }

    fn parse(yaml: &str) -> Result<Self> {
        Ok(Self(file::documents(yaml)?.iter().map(file::Node::to_value).collect()))
    }

    fn all(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(move |object| object["kind"] == kind)
    }

    fn first(&self, kind: &str) -> Result<&Value> {
        self.all(kind).next().with_context(|| format!("the chart has no {kind}"))
    }

    /// As in a file of Prometheus'.
    fn rules(&self) -> Result<&Value> {
        Ok(&self.first("PrometheusRule")?["spec"])
    }

    fn alerts(&self) -> Result<&[Value]> {
        Ok(items(&self.rules()?["groups"][0]["rules"]))
    }

    fn dashboard(&self) -> Result<Value> {
        Ok(serde_json::from_str(text(&self.first("ConfigMap")?["data"]["changefeed.json"]))?)
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn read(path: &str) -> Result<String> {
    std::fs::read_to_string(product::checkout().join(path)).with_context(|| format!("cannot read {path}"))
}
