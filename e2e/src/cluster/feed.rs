//! A `Changefeed` in the cluster, as a user sees it through kubectl.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::kubectl::Kubectl;
use crate::wait::{PATIENCE, eventually};

/// The only feed of its namespace.
pub struct DeployedFeed {
    pub kubectl: Kubectl,
    /// `cf/<name>`
    pub object: String,
}

impl DeployedFeed {
    pub fn new(kubectl: Kubectl, name: &str) -> Self {
        Self { kubectl, object: format!("cf/{name}") }
    }

    pub async fn resource(&self) -> Result<Value> {
        self.kubectl.get(&[&self.object]).await
    }

    /// Waits for a status that describes the current spec and passes `check`. Returns the resource.
    pub async fn wait_for_status(&self, what: &str, check: impl Fn(&Value) -> bool) -> Result<Value> {
        eventually(what, PATIENCE, async || {
            let resource = self.resource().await?;
            let status = &resource["status"];
            ensure!(status["observedGeneration"] == resource["metadata"]["generation"] && check(status), "{status:#}");
            Ok(resource)
        })
        .await
    }

    pub async fn wait_until_ready(&self) -> Result<Value> {
        self.wait_for_status("the feed to be Ready", |status| condition(status, "Ready")["status"] == "True").await
    }

    /// Waits until the feed is not Ready for a reason such as `ErrMessageTooLarge`.
    pub async fn wait_for_reason(&self, reason: &str) -> Result<Value> {
        self.wait_for_status(&format!("the feed to show {reason}"), |status| {
            let ready = condition(status, "Ready");
            ready["status"] == "False" && ready["reason"] == reason
        })
        .await
    }

    /// The worker's pod. Fails unless the namespace has exactly one.
    pub async fn pod(&self) -> Result<Value> {
        match <[Value; 1]>::try_from(self.kubectl.list(&["pods"]).await?) {
            Ok([pod]) => Ok(pod),
            Err(pods) => bail!("there are {} pods", pods.len()),
        }
    }

    pub async fn pod_name(&self) -> Result<String> {
        Ok(self.pod().await?["metadata"]["name"].as_str().context("no name")?.to_owned())
    }

    /// Deletes the worker's pod, with more arguments for kubectl, and waits until another runs.
    pub async fn replace_pod(&self, arguments: &[&str]) -> Result<()> {
        let old = self.pod_name().await?;
        self.kubectl.run(&[&["delete", "pod", &old], arguments].concat()).await?;
        eventually("a new pod to run", PATIENCE, async || {
            let pod = self.pod().await?;
            ensure!(pod["metadata"]["name"] != old && pod["status"]["phase"] == "Running", "{}", pod["status"]);
            Ok(())
        })
        .await
    }
}

/// The condition of type `kind` in a status, or null.
pub fn condition<'a>(status: &'a Value, kind: &str) -> &'a Value {
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}
