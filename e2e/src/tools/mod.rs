//! The programs that the tests run, at pinned versions, installed on first use.

mod cache;
mod debian;
pub mod flink;
mod java;
mod npm;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
pub use cache::cache_dir;
pub(crate) use cache::{Entry, copy_tree};
pub(crate) use debian::{debian_bin_dirs, mariadb_prefix};
pub use debian::{lua, promtool, sysbench};
pub(crate) use java::*;
pub(crate) use npm::azurite_blob;

use crate::command::Run;

/// conda-forge packages that are installed together.
pub(crate) struct Packages {
    name: &'static str,
    versions: &'static [&'static str],
    programs: &'static [&'static str],
}

pub(crate) const MYSQL: Packages = Packages { name: "mysql", versions: &["mysql-server=8.4.2"], programs: &["mysqld"] };
pub(crate) const MYSQL_57: Packages = Packages { name: "mysql-5-7", versions: &["mysql=5.7.20"], programs: &[] };
pub(crate) const MYSQL_80: Packages = Packages { name: "mysql-8-0", versions: &["mysql-server=8.0.33"], programs: &[] };
pub(crate) const MYSQL_9: Packages = Packages { name: "mysql-9", versions: &["mysql-server=9.6.0"], programs: &[] };
const JAVA: Packages = Packages { name: "java", versions: &["openjdk=25.0.2", "maven=3.9.16"], programs: &["mvn"] };
const CLIENTS: Packages = Packages {
    name: "clients",
    versions: &["kubernetes-client=1.34.3", "kubernetes-helm=4.2.0"],
    programs: &["kubectl", "helm"],
};
const CONTROL_PLANE: Packages = Packages {
    name: "control-plane",
    versions: &["kubernetes-server=1.34.3", "etcd=3.4.16", "openssl=3"],
    programs: &["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "openssl"],
};
pub(crate) const NODE: Packages = Packages {
    name: "node",
    versions: &["kubernetes-node=1.34.3", "runc=1.4.1", "cni-plugins=1.3.0", "buildah=1.43.0", "netavark=1.17.2"],
    programs: &["kubelet", "runc", "buildah"],
};
const MINIO: Packages =
    Packages { name: "minio", versions: &["minio-server=2025.01.20.14.49.07"], programs: &["minio"] };
const NODE_JS: Packages = Packages { name: "node-js", versions: &["nodejs=24.16.0"], programs: &[] };
const PYTHON: Packages = Packages { name: "python", versions: &["python=3.13.16"], programs: &["python"] };
const PROMETHEUS: Packages =
    Packages { name: "prometheus", versions: &["prometheus=2.34.0"], programs: &["prometheus"] };
const SHELLCHECK: Packages =
    Packages { name: "shellcheck", versions: &["shellcheck=0.11.0"], programs: &["shellcheck"] };
const ACTIONLINT: Packages =
    Packages { name: "actionlint", versions: &["actionlint=1.7.12"], programs: &["actionlint"] };
const CARGO_DENY: Packages =
    Packages { name: "cargo-deny", versions: &["cargo-deny=0.19.0"], programs: &["cargo-deny"] };

impl Packages {
    /// The environment that holds the packages.
    pub(crate) fn prefix(&self) -> Result<PathBuf> {
        let entry = Entry {
            name: self.name,
            description: &format!("{} from conda-forge", self.versions.join(", ")),
            recipe: "",
        };
        entry.get_or_install(|dir| {
            Command::new("micromamba")
                .args(["create", "--yes", "--quiet", "--override-channels"])
                .args(["--channel", "conda-forge", "--prefix"])
                .arg(dir)
                .args(self.versions)
                .env("MAMBA_ROOT_PREFIX", cache_dir()?.join("micromamba"))
                .run_blocking()
                .map(drop)
        })
    }
}

/// The path of `program`, such as `helm`, `kubectl` or `shellcheck`.
pub fn path(program: &str) -> Result<PathBuf> {
    let packages =
        [MYSQL, JAVA, CLIENTS, CONTROL_PLANE, NODE, MINIO, PYTHON, PROMETHEUS, SHELLCHECK, ACTIONLINT, CARGO_DENY]
            .into_iter()
            .find(|packages| packages.programs.contains(&program))
            .with_context(|| format!("{program} is not one of the pinned tools"))?;
    Ok(packages.prefix()?.join("bin").join(program))
}

/// A command that runs the pinned `program`.
pub fn command(program: &str) -> Result<Command> {
    path(program).map(Command::new)
}
