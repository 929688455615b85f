//! The cluster's private network: loopback, and a bridge that leads only to its pods.

use std::fs::File;
use std::net::Ipv4Addr;
use std::os::fd::AsFd;
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::search_path;
use crate::janitor::scratch_dir;
use crate::process::Process;

/// The node's address, at which pods reach the servers that a test starts.
pub const NODE_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 244, 0, 1);
/// The address of the `kubernetes` Service. The API server listens on it, which saves running
/// kube-proxy and iptables.
pub(super) const API_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 96, 0, 1);

pub(super) struct Network {
    namespace: File,
    _dir: TempDir,
}

impl Network {
    pub fn create() -> Result<Self> {
        let script = format!(
            "set -e
             busybox ip link set lo up
             busybox ip link add cf0 type bridge
             busybox ip link set cf0 address 02:00:0a:f4:00:01 up
             busybox ip address add {NODE_ADDRESS}/24 dev cf0
             busybox ip address add {API_ADDRESS}/32 dev cf0
             echo ready
             exec sleep infinity"
        );
        let dir = scratch_dir("network")?;
        let mut unshare = Command::new("unshare");
        unshare.args(["--net", "sh", "-c", &script]).env("PATH", search_path()?);
        let creator = Process::spawn("network", &mut unshare, dir.path())?;
        let ready = creator.wait_until("the network", async || {
            ensure!(creator.logs().ends_with("ready\n"), "{}", creator.logs());
            Ok(())
        });
        runtime()?.block_on(ready)?;
        // The open file keeps the namespace, so its creator may go.
        let namespace = File::open(format!("/proc/{}/ns/net", creator.id()))?;
        Ok(Self { namespace, _dir: dir })
    }

    /// Runs `work` on a thread that has entered the network. The threads and processes that it
    /// starts are inside as well.
    pub fn enter<T: Send>(&self, work: impl AsyncFnOnce() -> Result<T> + Send) -> Result<T> {
        std::thread::scope(|scope| {
            let inside = scope.spawn(|| {
                join(&self.namespace)?;
                runtime()?.block_on(work())
            });
            inside.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

#[cfg(target_os = "linux")]
fn join(namespace: impl AsFd) -> Result<()> {
    use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
    let network = Some(LinkNameSpaceType::Network);
    Ok(move_into_link_name_space(namespace.as_fd(), network)?)
}

#[cfg(not(target_os = "linux"))]
fn join(_: impl AsFd) -> Result<()> {
    anyhow::bail!("only Linux has network namespaces")
}

fn runtime() -> Result<tokio::runtime::Runtime> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    Ok(builder.enable_all().build()?)
}
