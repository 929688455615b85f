//! A real S3 server.

use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::http::http_get;
use crate::janitor::scratch_dir;
use crate::port::Port;
use crate::process::{Process, Signal};
use crate::storage::Prefix;
use crate::tools;

/// A running MinIO with one bucket.
pub struct Minio {
    process: Process,
    host: Ipv4Addr,
    port: Port,
    data: PathBuf,
    dir: TempDir,
}

impl Minio {
    pub const BUCKET: &str = "claims";
    pub const USER: &str = "changefeed";
    pub const PASSWORD: &str = "never-print-this-key";

    pub async fn start() -> Result<Self> {
        Self::start_on(Ipv4Addr::LOCALHOST).await
    }

    /// With its objects on that disk, if one is given.
    pub async fn start_in(disk: Option<&Path>) -> Result<Self> {
        Self::start_with(Ipv4Addr::LOCALHOST, disk).await
    }

    pub(crate) async fn start_on(host: Ipv4Addr) -> Result<Self> {
        Self::start_with(host, None).await
    }

    async fn start_with(host: Ipv4Addr, disk: Option<&Path>) -> Result<Self> {
        // An installation would hold up the test's other tasks, until their servers give up on them.
        tokio::task::spawn_blocking(|| tools::command("minio")).await??;
        let (dir, port) = (scratch_dir("minio")?, Port::reserve()?);
        let data = disk.unwrap_or(dir.path()).join("data");
        // On a single drive, a folder is a bucket.
        fs::create_dir_all(data.join(Self::BUCKET))?;
        let minio = Self { process: spawn(host, &port, &data, &dir)?, host, port, data, dir };
        minio.wait_until_up().await?;
        Ok(minio)
    }

    pub async fn stop(&self) -> Result<()> {
        self.process.stop(Signal::TERM).await.map(drop)
    }

    /// Starts it again after [`Minio::stop`], with the same data and address.
    pub async fn resume(&mut self) -> Result<()> {
        self.process = spawn(self.host, &self.port, &self.data, &self.dir)?;
        self.wait_until_up().await
    }

    pub fn process(&self) -> &Process {
        &self.process
    }

    /// `host:port`
    pub fn address(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    pub fn uri(&self, prefix: &str) -> String {
        format!("s3://{}/{prefix}?endpoint=http://{}", Self::BUCKET, self.address())
    }

    /// A new empty prefix, whose name starts with `label`.
    pub fn prefix(&self, label: &str) -> Result<Prefix> {
        Prefix::in_minio(self.address(), label)
    }

    /// The `stringData` of a Secret.
    pub fn credentials() -> Value {
        json!({"access-key": Self::USER, "secret-access-key": Self::PASSWORD})
    }

    /// The folder that has an entry for each object right below the prefix.
    pub fn folder(&self, prefix: &str) -> PathBuf {
        self.data.join(Self::BUCKET).join(prefix)
    }

    async fn wait_until_up(&self) -> Result<()> {
        let address = self.address();
        self.process
            .wait_until("MinIO to answer", async || {
                let response = http_get(&address, "/minio/health/cluster").await?;
                ensure!(response.status == 200, "{response:?}");
                Ok(())
            })
            .await
    }
}

fn spawn(host: Ipv4Addr, port: &Port, data: &Path, dir: &TempDir) -> Result<Process> {
    let mut command = tools::command("minio")?;
    command
        .args(["server", "--quiet", "--certs-dir", "certs", "--address", &format!("{host}:{port}")])
        .arg(data)
        .envs([("MINIO_ROOT_USER", Minio::USER), ("MINIO_ROOT_PASSWORD", Minio::PASSWORD)])
        .envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off")]);
    Process::spawn("minio", &mut command, dir.path())
}
