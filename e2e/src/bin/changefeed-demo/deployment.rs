//! The two places where the demo's feed can run.

use anyhow::{Context, Result};
use changefeed_e2e::{DeployedFeed, Kubectl, Signal, Worker};
use serde_json::{Value, json};

use crate::screen;

pub trait Deployment {
    /// Waits until the feed is ready, and shows its status.
    async fn show_ready(&self) -> Result<()>;

    /// Waits until the feed stops for `reason`, and shows its status. Returns the remedy.
    async fn show_error(&self, reason: &str) -> Result<String>;

    /// Takes the worker away, and waits until another runs.
    async fn replace_worker(&mut self) -> Result<()>;
}

pub struct InCluster(DeployedFeed);

impl InCluster {
    pub async fn apply(kubectl: Kubectl, manifest: &str) -> Result<Self> {
        screen::command("kubectl apply -f orders.yaml");
        screen::output(&kubectl.apply(manifest).await?);
        Ok(Self(DeployedFeed::new(kubectl, "orders")))
    }
}

impl Deployment for InCluster {
    async fn show_ready(&self) -> Result<()> {
        self.0.wait_until_ready().await?;
        screen::kubectl(&self.0.kubectl, &["get", "cf"]).await
    }

    async fn show_error(&self, reason: &str) -> Result<String> {
        let resource = self.0.wait_for_reason(reason).await?;
        screen::kubectl(&self.0.kubectl, &["get", "cf"]).await?;
        remedy(&resource["status"]["lastError"])
    }

    async fn replace_worker(&mut self) -> Result<()> {
        screen::command(&format!("kubectl delete pod {}", self.0.pod_name().await?));
        self.0.replace_pod(&[]).await?;
        screen::kubectl(&self.0.kubectl, &["get", "pods"]).await
    }
}

pub struct OnThisMachine {
    worker: Worker,
    manifest: String,
}

impl OnThisMachine {
    pub fn run(manifest: &str) -> Result<Self> {
        screen::command("changefeed-worker run orders.yaml &");
        Ok(Self { worker: Worker::start(manifest)?, manifest: manifest.to_owned() })
    }

    fn show(&self, report: &Value) {
        screen::command(&format!("curl -s {}/report | jq '{{message, ready, reason, state}}'", self.worker.address()));
        let [message, ready, reason, state] = ["message", "ready", "reason", "state"].map(|member| &report[member]);
        screen::output(&format!("{:#}", json!({"message": message, "ready": ready, "reason": reason, "state": state})));
    }
}

impl Deployment for OnThisMachine {
    async fn show_ready(&self) -> Result<()> {
        self.show(&self.worker.wait_until_ready().await?);
        Ok(())
    }

    async fn show_error(&self, reason: &str) -> Result<String> {
        let report = self.worker.wait_for_reason(reason).await?;
        self.show(&report);
        remedy(&report)
    }

    async fn replace_worker(&mut self) -> Result<()> {
        screen::command(&format!("kill -9 {}", self.worker.id()));
        self.worker.stop(Signal::KILL).await?;
        *self = Self::run(&self.manifest)?;
        Ok(())
    }
}

fn remedy(error: &Value) -> Result<String> {
    Ok(error["remedy"].as_str().context("the error has no remedy")?.to_owned())
}
