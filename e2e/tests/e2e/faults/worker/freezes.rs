//! A worker that stands still and wakes, as on a node that is paused or swapping.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use changefeed_e2e::{Signal, Worker};
use tokio::time::sleep;

use super::kills::{amid_writes, lead_to};
use crate::faults::rig::{PROMISED, Rig, Servers, last_lines};

const STEPS: [&str; 5] = ["sent", "acknowledged", "definitions-written", "record-written", "stored"];

pub async fn alone<S: Servers>(rig: &mut Rig<S>) -> Result<()> {
    let length = Duration::from_millis(rig.random.within(1000..=5000));
    freeze_for(rig, length).await
}

/// For longer than the worker waits for either of its servers.
pub async fn past_timeouts<S: Servers>(rig: &mut Rig<S>) -> Result<()> {
    freeze_for(rig, Duration::from_secs(35)).await
}

pub async fn beside_successor<S: Servers>(rig: &mut Rig<S>) -> Result<()> {
    freeze(rig).await?;
    wake_beside_successor(rig, false).await
}

/// Half of the time the successor stands still while the sleeper wakes, so that it cannot cover the sleeper's tracks.
pub async fn stale_at<S: Servers>(rig: &mut Rig<S>, step: &str) -> Result<()> {
    lead_to(rig, step, "freeze").await?;
    wait_until_frozen(rig).await?;
    let holds_successor = rig.random.one_in(2);
    wake_beside_successor(rig, holds_successor).await
}

pub async fn wake_beside_successor<S: Servers>(rig: &mut Rig<S>, holds_successor: bool) -> Result<()> {
    let successor = Worker::start(&rig.manifest())?;
    let sleeper = std::mem::replace(&mut rig.worker, successor);
    let began = Instant::now();
    rig.flowing().await?;
    ensure!(began.elapsed() <= PROMISED, "the successor took {:.1?} to take over", began.elapsed());
    let epoch = rig.worker.report().await?["position"]["epoch"].take();
    if holds_successor {
        lead_to(rig, "stored", "freeze").await?;
        wait_until_frozen(rig).await?;
    }

    // For the moment it is the sleeper's status that counts.
    let successor = std::mem::replace(&mut rig.worker, sleeper);
    rig.begin();
    rig.worker.signal(Signal::CONT)?;
    rig.named(&["Superseded"]).await?;
    let sleeper = std::mem::replace(&mut rig.worker, successor);
    if holds_successor {
        rig.audit.look().await?;
        rig.worker.signal(Signal::CONT)?;
    }

    rig.flowing().await.map_err(|error| {
        let text = format!("{error:#}\n---- the woken worker's log ----\n{}", last_lines(&sleeper.logs()));
        error.context(text)
    })?;
    let (report, of_sleeper) = (rig.worker.report().await?, sleeper.report().await?);
    ensure!(report["position"]["epoch"] == epoch && report["lastError"].is_null(), "it was disturbed: {report}");
    ensure!(of_sleeper["state"] == "Standby", "the woken worker does not stand by: {of_sleeper}");
    sleeper.stop(Signal::TERM).await.map(drop)
}

async fn freeze_for<S: Servers>(rig: &mut Rig<S>, length: Duration) -> Result<()> {
    freeze(rig).await?;
    sleep(length).await;
    rig.fired(rig.worker.is_frozen()?, "the worker has stayed frozen")?;
    rig.worker.signal(Signal::CONT)
}

/// At one of the steps to a checkpoint, or anywhere.
async fn freeze<S: Servers>(rig: &mut Rig<S>) -> Result<()> {
    let step = STEPS.get(rig.random.within(0..=STEPS.len() as u64 + 1) as usize);
    amid_writes(rig, async |worker| match step {
        Some(step) => worker.arm(&format!("{step} freeze")),
        None => worker.signal(Signal::STOP),
    })
    .await?;
    wait_until_frozen(rig).await
}

pub async fn wait_until_frozen<S: Servers>(rig: &mut Rig<S>) -> Result<()> {
    let worker = &rig.worker;
    worker.wait_until_frozen().await?;
    rig.fired(rig.worker.has_tripped(), "the worker has frozen where it was to")
}
