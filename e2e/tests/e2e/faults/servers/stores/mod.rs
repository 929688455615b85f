//! The faults of a feed to object storage that MinIO and a folder have in common.

pub mod folder;
pub mod minio;

use anyhow::{Context, Result};
use changefeed_e2e::SmallDisk;

use crate::faults::fault::{Fault, Phase, fault};
use crate::faults::rig::{Rig, Servers};
use crate::faults::worker::{freezes, kills};

trait Store: Servers {
    /// What the store lies on, if this machine can make one.
    fn disk(&self) -> Option<&SmallDisk>;
}

/// A kill at that tripwire, and a worker that sleeps there until it has a successor.
macro_rules! at_step {
    ($step:literal) => {
        [
            fault!(concat!("kill-at-", $step), kills::at_step, $step).may_repeat(),
            fault!(concat!("stale-at-", $step), freezes::stale_at, $step).may_overlap(),
        ]
    };
}
pub(super) use at_step;

fn common_faults<S: Store>() -> Vec<Fault<S>> {
    let [kill_at_schema, stale_at_schema] = at_step!("schema-written").map(Fault::on_a_new_feed);
    let steps = [
        at_step!("before-ddl"),
        at_step!("ddl-written"),
        [kill_at_schema.only_in(Phase::Snapshot), stale_at_schema.only_in(Phase::Stream)],
        at_step!("data-numbered"),
        at_step!("data-written"),
        at_step!("index-written"),
        at_step!("acknowledged"),
        at_step!("new-definitions-written"),
        at_step!("record-written"),
        at_step!("metadata-written").map(|fault| fault.only_in(Phase::Stream)),
    ];
    let others = [
        fault!("kill-at-random", kills::at_random).may_repeat(),
        fault!("sigterm", kills::terminate),
        fault!("store-full", full).may_repeat().unless(SmallDisk::obstacle),
    ];
    steps.into_iter().flatten().chain(others).collect()
}

async fn full<S: Store>(rig: &mut Rig<S>) -> Result<()> {
    rig.servers.disk().context("no disk")?.fill().await?;
    rig.begin();
    // Small files can go on for a while in the room that replaced ones leave.
    rig.bank.bulk(4, 200_000).await?;
    let report = rig.named(&["ErrSinkFull"]).await?;
    let is_said = |words| report["message"].as_str().is_some_and(|message| message.contains(words));
    rig.fired(is_said("No space left") || is_said("XMinioStorageFull"), &format!("the store refused: {report}"))?;
    rig.linger(3).await;
    rig.servers.disk().context("no disk")?.clear().await
}
