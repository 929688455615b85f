//! Shows that the judge of a target can fail, on real servers.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{PATIENCE, eventually};
use mysql_async::prelude::Queryable;

use super::Mirrored;
use crate::binlog::random::Random;
use crate::faults::fault::{Mode, Phase};
use crate::faults::judge::{Finding, Verdict};
use crate::faults::rig::{Rig, Servers};
use crate::faults::sinks::Sink;

#[tokio::test]
async fn the_judge_catches_an_early_checkpoint_and_a_stale_write_on_a_target() -> Result<()> {
    let mut rig =
        Rig::open(Mirrored::<false>::start().await?, Mode::AtLeastOnce, Phase::Snapshot, Random::seeded()).await?;
    rig.warm_up().await?;
    rig.bank.pause().await;
    rig.flowing().await?;
    let (target, bank) = (&rig.servers.target, rig.bank.database().to_owned());

    let mut holder = target.connect().await?;
    holder.query_drop(format!("LOCK TABLES {bank}.parcels READ")).await?;
    rig.worker.arm("early-checkpoint")?;
    rig.bank.bulk(5, 10).await?;
    is_found(&rig, Verdict::Late).await?;
    rig.worker.arm("")?;
    holder.disconnect().await?;

    // Another judge reads the same log without knowing when the source had what, and so gets further.
    rig.audit = rig.servers.sink()?.audit(&rig.feed, Mode::AtLeastOnce)?;
    rig.flowing().await?;
    rig.servers.target.exec(&format!("UPDATE {bank}.tellers SET version = version - 1 WHERE id = 0")).await?;
    is_found(&rig, Verdict::Regressed).await
}

async fn is_found<S: Servers>(rig: &Rig<S>, verdict: Verdict) -> Result<()> {
    let error = eventually("a finding", PATIENCE, async || rig.audit.judge().err().context("there is none")).await?;
    ensure!(error.downcast_ref::<Finding>().is_some_and(|finding| finding.verdict == verdict), "{error:#}");
    Ok(())
}
