//! A real one-node Kubernetes cluster that runs real pods, in namespaces of its own.

mod dist;
mod feed;
mod network;
mod node;

use std::ffi::OsString;
use std::ops::Deref;
use std::process::Command;
use std::{env, iter};

use anyhow::Result;
pub use dist::Dist;
pub use feed::{DeployedFeed, condition};
use network::{API_ADDRESS, NODE_ADDRESS, Network};
use node::Node;

use crate::api_server::ApiServer;
use crate::command::Run;
use crate::kafka::KafkaOptions;
use crate::kubectl::Kubectl;
use crate::minio::Minio;
use crate::mysql::MysqlOptions;
use crate::process::Process;
use crate::{product, tools};

const REPOSITORY: &str = "localhost/changefeed";
const TAG: &str = "e2e";

/// A running cluster. As a [`Kubectl`] it is its own administrator's client.
///
/// Its network is private: use it, and the servers that its pods need, within [`Cluster::enter`].
/// There is no DNS and no kube-proxy, so pods are given addresses, not names.
pub struct Cluster {
    dist: Dist,
    node: Node,
    _controllers: [Process; 2],
    api_server: ApiServer,
    network: Network,
}

impl Cluster {
    /// The namespace of the chart's release.
    pub const OPERATOR_NAMESPACE: &str = "changefeed-system";

    /// Why this machine cannot run a cluster, if it cannot.
    pub fn obstacle() -> Option<&'static str> {
        let works = |program, arguments: &[&str]| {
            let outcome = Command::new(program).args(arguments).run_blocking();
            outcome.is_ok()
        };
        let hidden_from_node =
            |path: &std::path::Path| ["/run", "/var/lib", "/var/log"].iter().any(|folder| path.starts_with(folder));
        // Only cgroup v2 has this file.
        let lacks_controllers = std::fs::read_to_string("/sys/fs/cgroup/cgroup.subtree_control").is_ok_and(|enabled| {
            ["cpu", "memory", "pids"].iter().any(|name| !enabled.split_whitespace().any(|it| it == *name))
        });
        if !cfg!(target_os = "linux") {
            Some("the cluster needs Linux")
        } else if !rustix::process::geteuid().is_root() {
            Some("the cluster needs root")
        } else if !works("unshare", &["--net", "--mount", "--cgroup", "true"]) {
            Some("the cluster needs to create namespaces, which root may not do here")
        } else if lacks_controllers {
            Some("the cluster needs the cgroup controllers cpu, memory and pids, which are not handed down here")
        } else if !works("apt-get", &["--version"]) {
            Some("the cluster needs apt-get, to fetch containerd")
        } else if hidden_from_node(product::checkout())
            || hidden_from_node(&env::temp_dir())
            || tools::cache_dir().is_ok_and(|cache| hidden_from_node(&cache))
        {
            Some("the checkout, the cache and TMPDIR must be outside /run, /var/lib and /var/log")
        } else {
            None
        }
    }

    /// Starts a cluster and waits until it can run pods. Its node has the image of a fresh [`Dist`], and its
    /// kubectl the plugin. Call this outside any async runtime.
    pub fn start() -> Result<Self> {
        install_before_leaving_the_network()?;
        let network = Network::create()?;
        let (dist, node, controllers, api_server) = network.enter(async || {
            let api_server = ApiServer::start_on(API_ADDRESS, Some(443)).await?;
            let controllers = api_server.start_controllers()?;
            let node = Node::start(&api_server).await?;
            let dist = Dist::make(node.command("sh")?, &format!("{REPOSITORY}:{TAG}")).await?;
            node.import(&dist.image).await?;
            dist.unpack_plugin(&api_server.plugin_dir()).await?;
            Ok((dist, node, controllers, api_server))
        })?;
        Ok(Self { dist, node, _controllers: controllers, api_server, network })
    }

    /// Runs `work` within the cluster's network, and blocks until it ends.
    pub fn enter<T: Send>(&self, work: impl AsyncFnOnce() -> Result<T> + Send) -> Result<T> {
        self.network.enter(work)
    }

    /// To end it and to start it again.
    pub fn api_server(&self) -> &ApiServer {
        &self.api_server
    }

    /// Options for a MySQL that pods can reach.
    pub fn mysql_options() -> MysqlOptions {
        MysqlOptions { host: NODE_ADDRESS, ..MysqlOptions::default() }
    }

    /// Options for a Kafka that pods can reach.
    pub fn kafka_options() -> KafkaOptions {
        KafkaOptions { host: NODE_ADDRESS, ..KafkaOptions::default() }
    }

    /// Starts a MinIO that pods can reach.
    pub async fn start_minio() -> Result<Minio> {
        Minio::start_on(NODE_ADDRESS).await
    }

    pub fn dist(&self) -> &Dist {
        &self.dist
    }

    /// Installs the packaged chart in a `restricted` namespace. Returns what Helm printed, once the operator is ready.
    pub async fn install_chart(&self) -> Result<String> {
        self.install_chart_with(&[]).await
    }

    /// The same with more arguments for Helm, such as `--set`.
    pub async fn install_chart_with(&self, arguments: &[&str]) -> Result<String> {
        self.create_namespace(Self::OPERATOR_NAMESPACE).await?;
        self.release("install", arguments).await
    }

    /// Upgrades the installed chart to the same image under another tag, and waits for the new operator.
    pub async fn upgrade_chart(&self, tag: &str) -> Result<String> {
        self.tag_image(tag).await?;
        self.upgrade_chart_with(&["--set-string", &format!("image.tag={tag}")]).await
    }

    pub async fn upgrade_chart_with(&self, arguments: &[&str]) -> Result<String> {
        self.release("upgrade", arguments).await
    }

    pub async fn uninstall_chart(&self) -> Result<String> {
        self.in_namespace(Self::OPERATOR_NAMESPACE).helm(&["uninstall", "changefeed", "--wait", "--timeout=2m"]).await
    }

    /// Applies the plain manifest, and waits until the operator is ready.
    pub async fn install_manifest(&self) -> Result<()> {
        self.without_namespace()?.args(["apply", "-f"]).arg(&self.dist.manifest).run().await?;
        let operator = self.in_namespace(Self::OPERATOR_NAMESPACE);
        let rollout = operator.run(&["rollout", "status", "deployment/changefeed-operator", "--timeout=2m"]).await;
        self.explained(rollout).await.map(drop)
    }

    /// Gives the product's image one more tag on the node.
    pub async fn tag_image(&self, tag: &str) -> Result<()> {
        self.node.tag(&format!("{REPOSITORY}:{TAG}"), &format!("{REPOSITORY}:{tag}")).await
    }

    /// Sends a signal such as `SIGKILL` to the process of a pod, which kubelet then finds dead. Deleting the pod,
    /// even by force, would let it drain.
    pub async fn signal_pod(&self, pod: &serde_json::Value, signal: &str) -> Result<()> {
        let id = pod["status"]["containerStatuses"][0]["containerID"].as_str().unwrap_or_default();
        let container = id.strip_prefix("containerd://").ok_or_else(|| anyhow::anyhow!("the pod has no container"))?;
        self.node.signal(container, signal).await
    }

    async fn release(&self, verb: &str, arguments: &[&str]) -> Result<String> {
        let release = [verb, "changefeed", &self.dist.chart.to_string_lossy(), "--wait", "--timeout=2m"];
        let operator = self.in_namespace(Self::OPERATOR_NAMESPACE);
        self.explained(operator.helm(&[&release, arguments].concat()).await).await
    }

    async fn explained(&self, outcome: Result<String>) -> Result<String> {
        match outcome {
            Ok(output) => Ok(output),
            Err(error) => Err(error.context(self.in_namespace(Self::OPERATOR_NAMESPACE).describe_namespace().await)),
        }
    }
}

impl Deref for Cluster {
    type Target = Kubectl;

    fn deref(&self) -> &Kubectl {
        &self.api_server
    }
}

/// Nothing can be downloaded from within the private network.
fn install_before_leaving_the_network() -> Result<()> {
    for program in ["kubectl", "kube-apiserver", "mysqld"] {
        tools::path(program)?;
    }
    tools::java_with_kafka()?;
    product::binary(product::PLUGIN)?;
    product::binary("changefeed-operator")?;
    product::binary("changefeed-worker").map(drop)
}

/// A `PATH` on which the node's programs come first.
fn search_path() -> Result<OsString> {
    let system = ["/usr/sbin", "/usr/bin", "/sbin", "/bin"].map(Into::into);
    let folders = iter::once(tools::NODE.prefix()?.join("bin")).chain(tools::debian_bin_dirs()?).chain(system);
    Ok(env::join_paths(folders)?)
}
