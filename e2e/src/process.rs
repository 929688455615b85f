//! A server that runs in the background.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, anyhow, ensure};
pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};

use crate::command::tail;
use crate::janitor;
use crate::wait::{PATIENCE, eventually};

static QUIET: AtomicBool = AtomicBool::new(false);

/// Stops fixtures from printing their logs when dropped, for a program that is not a test.
pub fn keep_logs_quiet() {
    QUIET.store(true, Ordering::Relaxed);
}

/// Prints the end of a log, for the test runner to show if the test fails.
pub(crate) fn show_log(name: &str, log: &str) {
    if !QUIET.load(Ordering::Relaxed) {
        eprintln!("---- end of the log of {name} ----\n{}", tail(log));
    }
}

/// A child whose output goes to a file. It is killed when dropped.
pub struct Process {
    name: String,
    child: Mutex<Child>,
    log: PathBuf,
}

impl Process {
    /// Starts `command` in `dir`, adding its output to `<dir>/<name>.log`.
    pub fn spawn(name: &str, command: &mut Command, dir: &Path) -> Result<Self> {
        let log = dir.join(format!("{name}.log"));
        let child = start(name, command, &log, dir)?;
        Ok(Self { name: name.to_owned(), child: Mutex::new(child), log })
    }

    /// Starts another in the place of one that has exited, with the same folder and log.
    pub(crate) fn respawn(&self, command: &mut Command) -> Result<()> {
        ensure!(self.exit_status()?.is_some(), "{} still runs", self.name);
        *self.child() = start(&self.name, command, &self.log, self.log.parent().context("no folder")?)?;
        Ok(())
    }

    /// Everything written to standard output and standard error so far.
    pub fn logs(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn id(&self) -> u32 {
        self.child().id()
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        let mut child = self.child();
        // Once a child has been waited for, its id may be another process's.
        ensure!(child.try_wait()?.is_none(), "{} has exited", self.name);
        Ok(kill_process(Pid::from_child(&child), signal)?)
    }

    /// Whether SIGSTOP has taken effect.
    pub fn is_frozen(&self) -> Result<bool> {
        Ok(fs::read_to_string(format!("/proc/{}/status", self.id()))?.contains("State:\tT"))
    }

    pub async fn wait_until_frozen(&self) -> Result<()> {
        self.wait_until("SIGSTOP to take effect", async || self.is_frozen()?.then_some(()).context("it runs")).await
    }

    /// The exit status, or `None` while the process runs.
    pub fn exit_status(&self) -> Result<Option<ExitStatus>> {
        Ok(self.child().try_wait()?)
    }

    pub async fn wait_for_exit(&self) -> Result<ExitStatus> {
        eventually(&format!("{} to exit", self.name), PATIENCE, async || {
            self.exit_status()?.context("it is still running")
        })
        .await
    }

    /// Sends `signal` and waits for the exit.
    pub async fn stop(&self, signal: Signal) -> Result<ExitStatus> {
        self.signal(signal)?;
        self.wait_for_exit().await
    }

    /// Like [`eventually`], but gives up as soon as the process has exited.
    pub async fn wait_until<T>(&self, what: &str, mut observe: impl AsyncFnMut() -> Result<T>) -> Result<T> {
        eventually(what, PATIENCE, async || match self.exit_status()? {
            None => observe().await.map(Ok),
            Some(status) => {
                Ok(Err(anyhow!("waiting for {what}: {} ended with {status}\n{}", self.name, tail(&self.logs()))))
            }
        })
        .await?
    }

    fn child(&self) -> MutexGuard<'_, Child> {
        self.child.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn start(name: &str, command: &mut Command, log: &Path, dir: &Path) -> Result<Child> {
    let file = File::options().create(true).append(true).open(log)?;
    janitor::adopt(command)?;
    command
        .current_dir(dir)
        .stdin(Stdio::null())
        .stdout(file.try_clone()?)
        .stderr(file)
        .spawn()
        .with_context(|| format!("cannot start {name}"))
}

impl Drop for Process {
    fn drop(&mut self) {
        let mut child = self.child();
        let _ = child.kill();
        let _ = child.wait();
        show_log(&self.name, &self.logs());
    }
}
