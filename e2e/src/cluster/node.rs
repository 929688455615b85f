//! The node: containerd and kubelet, and the images that they run.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::network::NODE_ADDRESS;
use super::search_path;
use crate::command::Run;
use crate::janitor::scratch_dir;
use crate::kubectl::Kubectl;
use crate::process::Process;
use crate::{product, tools};

const CONFIGURATION: [(&str, &str); 3] = [
    ("containerd.toml", include_str!("containerd.toml")),
    ("kubelet.yaml", include_str!("kubelet.yaml")),
    ("pods.conflist", include_str!("pods.conflist")),
];

const PAUSE_DOCKERFILE: &str = r#"FROM scratch
COPY rootfs/ /
USER 65535:65535
ENTRYPOINT ["/usr/local/bin/sleep", "infinity"]
"#;

pub(super) struct Node {
    process: Process,
    dir: TempDir,
}

impl Node {
    /// Starts the node, and waits until it can run pods.
    pub async fn start(admin: &Kubectl) -> Result<Self> {
        let dir = scratch_dir("node")?;
        let cni_plugins = tools::NODE.prefix()?.join("lib/cni");
        for (name, template) in CONFIGURATION {
            let text = template
                .replace("@DIR@", &dir.path().to_string_lossy())
                .replace("@CNI_PLUGINS@", &cni_plugins.to_string_lossy());
            fs::write(dir.path().join(name), text)?;
        }
        let mut script = Command::new("bash");
        admin.confine(&mut script);
        script
            .arg(product::checkout().join("e2e/src/cluster/node.sh"))
            .env("PATH", search_path()?)
            .env("NODE_ADDRESS", NODE_ADDRESS.to_string());
        let node = Self { process: Process::spawn("kubelet", &mut script, dir.path())?, dir };
        node.process
            .wait_until("the node to be ready", async || {
                let node = admin.get(&["node/node"]).await?;
                ensure!(node["spec"]["taints"].is_null(), "{}", node["status"]["conditions"]);
                Ok(())
            })
            .await?;

        // No image can be pulled, not even the one that holds a pod's namespaces.
        node.import(&node.build_pause_image().await?).await?;
        Ok(node)
    }

    /// Gives a loaded image another name.
    pub async fn tag(&self, name: &str, other: &str) -> Result<()> {
        self.command("ctr")?.args(["--namespace=k8s.io", "images", "tag", name, other]).run().await.map(drop)
    }

    /// `name` is such as `SIGKILL`.
    pub async fn signal(&self, container: &str, name: &str) -> Result<()> {
        let arguments = ["--namespace=k8s.io", "tasks", "kill", "--signal", name, container];
        self.command("ctr")?.args(arguments).run().await.map(drop)
    }

    /// Gives the image in an archive to containerd.
    pub async fn import(&self, archive: &Path) -> Result<()> {
        self.command("ctr")?.args(["--namespace=k8s.io", "images", "import"]).arg(archive).run().await.map(drop)
    }

    /// Returns its archive.
    async fn build_pause_image(&self) -> Result<PathBuf> {
        let (context, archive) = (self.dir.path().join("pause"), self.dir.path().join("pause.tar"));
        let gather = product::checkout().join("charts/image/rootfs.sh");
        Command::new("sh").args([gather, context.join("rootfs"), "/bin/sleep".into()]).run().await?;
        fs::write(context.join("Dockerfile"), PAUSE_DOCKERFILE)?;
        let prefix = tools::NODE.prefix()?;
        self.command("buildah")?
            .env("CONTAINERS_HELPER_BINARY_DIR", prefix.join("lib/podman"))
            .args(["--storage-driver=vfs", "build", "--isolation=chroot", "--pull=never", "--signature-policy"])
            .arg(prefix.join("etc/containers/policy.json"))
            .arg(format!("--tag=docker-archive:{}:localhost/pause:e2e", archive.display()))
            .arg(context)
            .run()
            .await?;
        Ok(archive)
    }

    /// Runs `program` among the node's mounts, where what it stores goes away with the node.
    pub fn command(&self, program: &str) -> Result<Command> {
        let namespaces = format!("/proc/{}/ns", self.process.id());
        let mut nsenter = Command::new("nsenter");
        nsenter
            .arg(format!("--mount={namespaces}/mnt"))
            .arg(format!("--pid={namespaces}/pid_for_children"))
            .arg(program)
            .env("PATH", search_path()?)
            .env("TMPDIR", self.dir.path());
        Ok(nsenter)
    }
}
