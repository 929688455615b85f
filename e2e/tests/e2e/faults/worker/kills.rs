//! Ways for the process to end.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::Result;
use changefeed_e2e::{Signal, Worker};
use tokio::time::sleep;

use crate::faults::rig::{Rig, Servers};
use crate::scale::memory::Cgroup;

/// Now and then the successor is killed too, while it starts or replays.
pub async fn at_random<S: Servers>(rig: &mut Rig<S>) -> Result<()> {
    let mut status = amid_writes(rig, async |worker| worker.stop(Signal::KILL).await).await?;
    while rig.random.one_in(3) {
        replace_killed(rig, status)?;
        sleep(Duration::from_millis(rig.random.within(0..=4000))).await;
        status = rig.worker.stop(Signal::KILL).await?;
    }
    replace_killed(rig, status)
}

pub async fn at_step<S: Servers>(rig: &mut Rig<S>, step: &str) -> Result<()> {
    lead_to(rig, step, "kill").await?;
    let status = rig.worker.wait_for_exit().await?;
    rig.fired(rig.worker.has_tripped(), "the worker has reached the step")?;
    replace_killed(rig, status)
}

pub async fn terminate<S: Servers>(rig: &mut Rig<S>) -> Result<()> {
    let status = amid_writes(rig, async |worker| worker.stop(Signal::TERM).await).await?;
    rig.fired(status.success() && rig.worker.logs().contains("draining"), "the worker has drained and ended well")?;
    rig.worker = Worker::start(&rig.manifest())?;
    Ok(())
}

pub fn lack_of_cgroups() -> Option<String> {
    Cgroup::new(1 << 20).err().map(|error| format!("it needs a memory cgroup of its own: {error}"))
}

/// The limit counts only what the worker takes from now on, and a large transaction needs more.
pub async fn out_of_memory<S: Servers>(rig: &mut Rig<S>) -> Result<()> {
    let cgroup = Cgroup::new(512 << 10)?;
    cgroup.admit(&rig.worker)?;
    let pressure = async {
        for row_bytes in [100_000, 500_000, 900_000] {
            rig.bank.bulk(8, row_bytes).await?;
            rig.flowing().await?;
        }
        anyhow::Ok(())
    };
    let pressure = pressure.await;
    let Some(status) = rig.worker.exit_status()? else {
        // The cgroup can only be removed once it is empty.
        rig.worker.stop(Signal::KILL).await?;
        return pressure.and_then(|()| rig.fired(false, "the worker has ended"));
    };
    rig.fired(cgroup.oom_kills()? > 0, "the kernel counts an OOM kill")?;
    replace_killed(rig, status)
}

/// Arms the tripwire of that step, and gives the worker cause to pass it.
pub async fn lead_to<S: Servers>(rig: &mut Rig<S>, step: &str, deed: &str) -> Result<()> {
    let order = format!("{step} {deed}");
    match step {
        "before-ddl" | "intent-written" | "ddl-written" | "new-definitions-written" => {
            rig.worker.arm(&order)?;
            rig.bank.alter().await
        }
        // On a new feed, these are the first rows of their table.
        "schema-written" => {
            rig.worker.arm(&order)?;
            rig.bank.bulk(5, 10).await
        }
        _ => amid_writes(rig, async |worker| worker.arm(&order)).await,
    }
}

/// Acts at a random moment between two checkpoints: within a rush of the writers, or a transaction of many batches.
pub async fn amid_writes<S: Servers, T>(rig: &mut Rig<S>, act: impl AsyncFnOnce(&Worker) -> Result<T>) -> Result<T> {
    sleep(Duration::from_millis(rig.random.within(0..=1000))).await;
    if rig.random.one_in(3) {
        rig.bank.bulk(2000, 500).await?;
        sleep(Duration::from_millis(rig.random.within(0..=100))).await;
    } else {
        rig.bank.hurry(true);
        sleep(Duration::from_millis(rig.random.within(100..=400))).await;
    }
    let outcome = act(&rig.worker).await;
    rig.bank.hurry(false);
    outcome
}

pub fn replace_killed<S: Servers>(rig: &mut Rig<S>, status: ExitStatus) -> Result<()> {
    rig.fired(status.signal() == Some(Signal::KILL.as_raw()), &format!("SIGKILL ended the worker, with {status}"))?;
    rig.worker = Worker::start(&rig.manifest())?;
    Ok(())
}
