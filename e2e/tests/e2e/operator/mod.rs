//! The CRD, the chart and the operator against a real API server. No pod runs here: a test plays the Deployment
//! controller and the kubelet, and a stand-in serves the worker's report.
//!
//! The operator has only the rights that the chart gives it, and each namespace enforces `restricted`.

mod access;
mod admission;
mod argocd;
mod chart;
mod deletion;
pub mod election;
pub mod monitoring;
mod objects;
mod process;
mod protocols;
mod requests;
mod source;
pub mod stand_in;
mod status;
mod stopping;
mod storage;
mod target;
mod topics;
mod workers;

use std::ops::Deref;

pub(crate) use admission::dry_run;
use anyhow::{Context, Result, anyhow, ensure};
use changefeed_e2e::{ApiServer, Kubectl, Operator, PATIENCE, condition, eventually, product, unique_name};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

const CRD: &str = "crd/changefeeds.changefeed.dev";
const LEASE: &str = "lease/changefeed-operator";
const FEED: &str = "cf/orders";
const DEPLOYMENT: &str = "deployment/changefeed-orders";
const CONFIG_MAP: &str = "configmap/changefeed-orders";

/// An API server with the chart installed.
pub struct Installation {
    pub server: ApiServer,
}

impl Installation {
    pub async fn start() -> Result<Self> {
        let installation = Self { server: ApiServer::start().await? };
        installation.helm("install", &[]).await?;
        installation.wait_for_crd().await?;
        Ok(installation)
    }

    /// The one that tests share, and its operator. A test that disturbs either starts its own.
    async fn shared() -> Result<&'static Self> {
        static SHARED: OnceCell<(Installation, Operator)> = OnceCell::const_new();
        let start = async || {
            let installation = Self::start().await?;
            let operator = installation.start_operator(&[]).await?;
            anyhow::Ok((installation, operator))
        };
        Ok(&SHARED.get_or_try_init(start).await?.0)
    }

    async fn helm(&self, verb: &str, arguments: &[&str]) -> Result<String> {
        self.server.helm(&[&[verb, "changefeed", &chart_path()], arguments].concat()).await
    }

    async fn wait_for_crd(&self) -> Result<()> {
        eventually("the CRD to be served", PATIENCE, async || self.server.list(&["changefeeds"]).await.map(drop)).await
    }

    async fn start_operator(&self, arguments: &[&str]) -> Result<Operator> {
        Operator::start(&self.server.as_service_account("default", "changefeed-operator").await?, arguments).await
    }

    /// With the arguments that the chart gives its pods.
    pub async fn start_operator_of_chart(&self) -> Result<Operator> {
        self.start_operator(&Vec::from_iter(self.arguments_of_chart().await?.iter().map(String::as_str))).await
    }

    pub async fn arguments_of_chart(&self) -> Result<Vec<String>> {
        let mut pod = self.server.get(&["deployment/changefeed-operator"]).await?["spec"]["template"]["spec"].take();
        let arguments: Vec<String> = serde_json::from_value(pod["containers"][0]["args"].take())?;
        Ok(arguments.into_iter().filter(|argument| !argument.starts_with("--listen")).collect())
    }

    pub async fn namespace(&self) -> Result<Namespace> {
        let name = unique_name("shop");
        let kubectl = self.server.create_namespace(&name).await?;
        kubectl.run(&["create", "serviceaccount", "default"]).await?;
        Ok(Namespace { name, kubectl })
    }
}

fn chart_path() -> String {
    product::checkout().join("charts/changefeed").display().to_string()
}

/// The feed `orders`, after setting each dotted path below its spec.
pub fn feed(changes: &[(&str, Value)]) -> Value {
    let mut feed = json!({
        "apiVersion": "changefeed.dev/v1alpha1", "kind": "Changefeed", "metadata": {"name": "orders"},
        "spec": {
            "source": {"uri": "mysql://127.0.0.1", "secret": "cdc", "mode": "follow"},
            "sink": {"uri": "kafka://127.0.0.1/orders", "protocol": "debezium"},
        },
    });
    for (path, value) in changes {
        *path.split('.').fold(&mut feed["spec"], |parent, key| &mut parent[key]) = value.clone();
    }
    feed
}

/// A namespace for one test, and for one feed called `orders`.
pub struct Namespace {
    name: String,
    kubectl: Kubectl,
}

impl Namespace {
    pub async fn apply_feed(&self, changes: &[(&str, Value)]) -> Result<()> {
        self.apply(&feed(changes).to_string()).await.map(drop)
    }

    /// Waits until status describes the current spec with this reason, and returns it.
    pub async fn wait_for_reason(&self, reason: &str) -> Result<Value> {
        let feed = self
            .wait_for(FEED, reason, |feed| {
                feed["status"]["observedGeneration"] == feed["metadata"]["generation"]
                    && condition(&feed["status"], "Ready")["reason"] == reason
            })
            .await?;
        Ok(feed["status"].clone())
    }

    async fn wait_for(&self, object: &str, what: &str, holds: impl Fn(&Value) -> bool) -> Result<Value> {
        eventually(&format!("{object}: {what}"), PATIENCE, async || {
            let found = self.get(&[object]).await?;
            ensure!(holds(&found), "{found}");
            Ok(found)
        })
        .await
    }

    /// Returns the Event's message.
    async fn wait_for_event(&self, kind: &str, reason: &str) -> Result<String> {
        let selector = format!("--field-selector=type={kind},reason={reason}");
        eventually(&format!("a {kind} event {reason}"), PATIENCE, async || {
            let events = self.list(&["events", &selector]).await?;
            Ok(events.first().and_then(|event| event["message"].as_str()).context("none yet")?.to_owned())
        })
        .await
    }

    async fn wait_until_gone(&self) -> Result<()> {
        eventually("the feed to be gone", PATIENCE, async || match &self.list(&["changefeeds"]).await?[..] {
            [] => Ok(()),
            [feed, ..] => Err(anyhow!("{feed}")),
        })
        .await
    }

    async fn patch_status(&self, object: &str, status: Value) -> Result<()> {
        let patch = json!({"status": status}).to_string();
        self.run(&["patch", object, "--subresource=status", "--type=merge", "-p", &patch]).await.map(drop)
    }
}

impl Deref for Namespace {
    type Target = Kubectl;

    fn deref(&self) -> &Kubectl {
        &self.kubectl
    }
}

/// The message of a condition that must be true.
#[track_caller]
fn message_of_true<'a>(status: &'a Value, name: &str) -> &'a str {
    let condition = condition(status, name);
    assert_eq!(condition["status"], "True", "{status}");
    condition["message"].as_str().unwrap_or_default()
}
