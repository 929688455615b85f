//! `changefeed-worker`, run outside Kubernetes.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::command::{Finished, Run};
use crate::http::{Response, http_get};
use crate::janitor::scratch_dir;
use crate::port::Port;
use crate::process::Process;
use crate::product;

const FILE: &str = "feed.yaml";
const TRIPWIRE: &str = "tripwire";

/// `changefeed-worker run` in a folder of its own. As a [`Process`] it has logs and takes signals.
pub struct Worker {
    process: Process,
    program: PathBuf,
    port: Port,
    dir: TempDir,
}

impl Worker {
    /// Starts a worker on a manifest such as [`crate::Feed::manifest`] gives, without waiting for it.
    pub fn start(manifest: &str) -> Result<Self> {
        Self::start_with(manifest, &[])
    }

    /// The same, with more arguments for `run`.
    pub fn start_with(manifest: &str, arguments: &[&str]) -> Result<Self> {
        Self::start_program(&product::binary("changefeed-worker")?, manifest, arguments)
    }

    /// Starts one of a feed's `spec.workers`. [`crate::Workers`] runs them all.
    pub fn start_as(index: usize, manifest: &str) -> Result<Self> {
        match index {
            0 => Self::start(manifest),
            _ => Self::start_with(manifest, &["--worker", &index.to_string()]),
        }
    }

    /// Like [`Worker::start_with`], with a binary other than this checkout's.
    pub fn start_program(program: &Path, manifest: &str, arguments: &[&str]) -> Result<Self> {
        Self::spawn(Command::new(program), program, manifest, arguments)
    }

    /// Like [`Worker::start`], through a command that confines the worker and then becomes it, as `unshare` does.
    pub fn start_under(wrapper: &[&str], manifest: &str) -> Result<Self> {
        let (first, rest) = wrapper.split_first().context("the wrapper is empty")?;
        let (mut command, program) = (Command::new(first), product::binary("changefeed-worker")?);
        command.args(rest).arg(&program);
        Self::spawn(command, &program, manifest, &[])
    }

    /// Like [`Worker::start_with`], taking its orders from `tripwire`, which may hold one from the first moment.
    pub fn start_armed(manifest: &str, arguments: &[&str], tripwire: &Path) -> Result<Self> {
        let (mut command, program) = (Command::new("env"), product::binary("changefeed-worker")?);
        command.arg(format!("CHANGEFEED_TRIPWIRE={}", tripwire.display())).arg(&program);
        Self::spawn(command, &program, manifest, arguments)
    }

    fn spawn(mut command: Command, program: &Path, manifest: &str, arguments: &[&str]) -> Result<Self> {
        let dir = scratch_dir("worker")?;
        fs::write(dir.path().join(FILE), manifest)?;
        let port = Port::reserve()?;
        command.args(["run", FILE, "--listen", &format!("127.0.0.1:{port}")]).args(arguments);
        command.env("CHANGEFEED_TRIPWIRE", dir.path().join(TRIPWIRE));
        Ok(Self {
            process: Process::spawn("changefeed-worker", &mut command, dir.path())?,
            program: program.to_owned(),
            port,
            dir,
        })
    }

    /// Runs `changefeed-worker SUBCOMMAND FILE ARGUMENTS` to its end, FILE holding `manifest`.
    pub async fn command(subcommand: &str, manifest: &str, arguments: &[&str]) -> Result<Finished> {
        let dir = scratch_dir("worker")?;
        fs::write(dir.path().join(FILE), manifest)?;
        Command::new(product::binary("changefeed-worker")?)
            .current_dir(&dir)
            .args([subcommand, FILE])
            .args(arguments)
            .finish("")
            .await
    }

    /// The file that the worker was given.
    pub fn file(&self) -> PathBuf {
        self.dir.path().join(FILE)
    }

    /// Gives a debug build an order of [`changefeed_model::tripwire`], such as `sent kill`.
    pub fn arm(&self, order: &str) -> Result<()> {
        Ok(fs::write(self.dir.path().join(TRIPWIRE), order)?)
    }

    /// Whether the worker has acted on what [`Worker::arm`] told it.
    pub fn has_tripped(&self) -> bool {
        !self.dir.path().join(TRIPWIRE).exists()
    }

    /// The events that `changefeed-worker tail` prints for this feed.
    pub async fn tail(&self) -> Result<Vec<Value>> {
        let mut tail = Command::new(&self.program);
        let lines = tail.arg("tail").arg(self.file()).run().await?;
        let events = lines.lines().map(serde_json::from_str);
        Ok(events.collect::<Result<_, _>>()?)
    }

    /// The `host:port` of its endpoints.
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub async fn get(&self, path: &str) -> Result<Response> {
        http_get(&self.address(), path).await
    }

    pub async fn report(&self) -> Result<Value> {
        // A reader that announces no version gets only the reasons of the first.
        let response = self.get(&format!("/report?version={}", u32::MAX)).await?;
        serde_json::from_str(&response.body).with_context(|| format!("{response:?}"))
    }

    /// Whether `/readyz` says so.
    pub async fn is_ready(&self) -> Result<bool> {
        Ok(self.get("/readyz").await?.status == 200)
    }

    pub async fn metrics(&self) -> Result<String> {
        Ok(self.get("/metrics").await?.body)
    }

    /// Waits for `/readyz`, after which every commit will be delivered. Returns the report.
    pub async fn wait_until_ready(&self) -> Result<Value> {
        self.wait_until("the worker to be ready", async || {
            let ready = self.is_ready().await?;
            let report = self.report().await?;
            ensure!(ready, "{report}");
            Ok(report)
        })
        .await
    }

    /// Waits for a report with a reason such as `ErrMessageTooLarge`, and returns it.
    pub async fn wait_for_reason(&self, reason: &str) -> Result<Value> {
        self.wait_until(&format!("the worker to report {reason}"), async || {
            let report = self.report().await?;
            ensure!(report["reason"] == reason, "{report}");
            Ok(report)
        })
        .await
    }
}

impl Deref for Worker {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}
