//! One feed for a long time: first one worker that is left alone and must not grow, then one death after another.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::time::sleep;

use super::fault::{Case, Mode, Phase};
use super::plan::Witness;
use super::rig::{PROMISED, Rig, Servers};
use super::worker::{self, Plain};
use crate::binlog::random::Random;
use crate::scale::memory::peak_bytes;

/// Of the worker's peak, from its first rush of writes on.
const MOST_GROWTH: u64 = 16 << 20;

/// Returns a line about how it went.
pub async fn run(mode: Mode, length: Duration, random: Random, witness: &impl Witness) -> Result<String> {
    let mut rig = Rig::open(Plain::start().await?, mode, Phase::Stream, random).await?;
    let story = soak(&mut rig, length, witness).await.with_context(|| format!("in soak/{}", mode.name()));
    story.map_err(|error| rig.explain(error))
}

async fn soak(rig: &mut Rig<Plain>, length: Duration, witness: &impl Witness) -> Result<String> {
    rig.warm_up().await?;
    // The copy's peak would hide a leak.
    rig.restart_worker().await?;
    rig.flowing().await?;
    idle(rig).await?;
    let (began, first_peak) = (Instant::now(), peak_bytes(&rig.worker)?);
    while began.elapsed() < length / 2 {
        idle(rig).await?;
    }
    let last_peak = peak_bytes(&rig.worker)?;
    let memory = format!("the worker's peak went from {} to {} MiB", first_peak >> 20, last_peak >> 20);
    ensure!(last_peak <= first_peak + MOST_GROWTH, "{memory}");

    let faults = Vec::from_iter(worker::deaths().into_iter().filter(|fault| (fault.obstacle)().is_none()));
    while began.elapsed() < length {
        let fault = *rig.random.pick(&faults);
        let outcome = rig.suffer(&fault).await.with_context(|| format!("in {}", fault.name))?;
        let case = Case { fault: fault.renamed("soak"), mode: rig.mode, phase: rig.phase };
        witness.survived(&case, outcome);
        idle(rig).await?;
    }
    let tally = rig.conclude().await?;
    witness.concluded(tally);
    Ok(format!("ok soak/{}: {} changes in {:.0?}; {memory}", rig.mode.name(), tally.changes, began.elapsed()))
}

/// Lets the writers work for a while, with a short rush.
async fn idle(rig: &mut Rig<Plain>) -> Result<()> {
    sleep(Duration::from_secs(rig.random.within(5..=15))).await;
    rig.bank.hurry(true);
    sleep(Duration::from_millis(300)).await;
    rig.bank.hurry(false);
    let began = Instant::now();
    rig.flowing().await?;
    ensure!(began.elapsed() <= PROMISED, "with no fault, a transaction took {:.1?}", began.elapsed());
    Ok(())
}
