//! All the workers of one feed, outside Kubernetes. The test plays the operator and kubelet.

use std::ops::Deref;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::feed::Feed;
use crate::process::Signal;
use crate::wait::{PATIENCE, eventually};
use crate::worker::Worker;

/// One [`Worker`] for each of `spec.workers`. As a slice it gives worker `i` at `[i]`.
pub struct Workers {
    manifest: String,
    members: Vec<Worker>,
}

impl Workers {
    /// Starts them all at once, without waiting for them.
    pub fn start(feed: &Feed) -> Result<Self> {
        let manifest = feed.manifest();
        let members = (0..feed.workers()).map(|index| Worker::start_as(index, &manifest)).collect::<Result<_>>()?;
        Ok(Self { manifest, members })
    }

    /// Waits until each has been ready, and returns their reports.
    pub async fn wait_until_ready(&self) -> Result<Vec<Value>> {
        let mut reports = Vec::new();
        for worker in &self.members {
            reports.push(worker.wait_until_ready().await?);
        }
        Ok(reports)
    }

    /// Sends `signal` to each that still runs, and then waits for them all to exit.
    pub async fn stop(&self, signal: Signal) -> Result<()> {
        for worker in &self.members {
            end(worker, signal)?;
        }
        for worker in &self.members {
            worker.wait_for_exit().await?;
        }
        Ok(())
    }

    /// Ends one with `signal`, unless it has exited, and starts another in its place.
    pub async fn restart(&mut self, index: usize, signal: Signal) -> Result<()> {
        end(&self.members[index], signal)?;
        self.members[index].wait_for_exit().await?;
        self.replace(index).map(drop)
    }

    /// Starts another in the place of one, and returns that one as it is: running, frozen or dead.
    pub fn replace(&mut self, index: usize) -> Result<Worker> {
        let successor = Worker::start_as(index, &self.manifest)?;
        Ok(std::mem::replace(&mut self.members[index], successor))
    }

    /// Stops them all with `signal` and starts those of `feed`, as the operator does when `spec.workers` changes.
    pub async fn change_to(&mut self, feed: &Feed, signal: Signal) -> Result<()> {
        self.stop(signal).await?;
        *self = Self::start(feed)?;
        Ok(())
    }

    /// Waits until `check` passes the report of each, in one round.
    pub async fn wait_for_reports(&self, what: &str, check: impl Fn(&Value) -> bool) -> Result<()> {
        eventually(what, PATIENCE, async || {
            for (index, worker) in self.members.iter().enumerate() {
                let report = worker.report().await?;
                ensure!(check(&report), "worker {index} reports {report}");
            }
            Ok(())
        })
        .await
    }
}

fn end(worker: &Worker, signal: Signal) -> Result<()> {
    match worker.signal(signal) {
        Err(error) if worker.exit_status()?.is_none() => Err(error),
        _ => Ok(()),
    }
}

impl Deref for Workers {
    type Target = [Worker];

    fn deref(&self) -> &[Worker] {
        &self.members
    }
}
