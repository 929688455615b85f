//! The faults of the servers around a feed, and of the network to them.

pub mod brokers;
pub mod claims;
pub mod pods;
pub mod registry;
pub mod slow_sink;
pub mod source;
pub mod stores;
pub mod target;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{PATIENCE, Proxy, eventually};

use super::fault::{Case, Fault, Mode, Phase};
use super::plan;
use super::rig::{Rig, Servers};

/// Runs the faults of these names on one feed: the first during its copy, the others in a seeded order after it.
fn short_set<S: Servers>(faults: Vec<Fault<S>>, mode: Mode, names: &[&str]) -> Result<()> {
    let case = |(nth, name): (usize, &&str)| {
        let fault = *faults.iter().find(|fault| fault.name == *name).with_context(|| format!("no fault is {name}"))?;
        Ok(Case { fault, mode, phase: if nth == 0 { Phase::Snapshot } else { Phase::Stream } })
    };
    plan::run(names.iter().enumerate().map(case).collect::<Result<_>>()?)
}

/// Drops the feed's traffic through a proxy until status gives `reason`. `provoke` makes the feed need the server.
async fn silence<S: Servers>(
    rig: &mut Rig<S>,
    proxy: fn(&S) -> &Proxy,
    reason: &str,
    provoke: impl AsyncFnOnce(&Rig<S>) -> Result<()>,
) -> Result<()> {
    let before = proxy(&rig.servers).traffic().swallowed_bytes;
    proxy(&rig.servers).swallow();
    provoke(rig).await?;
    rig.named(&[reason]).await?;
    rig.fired(proxy(&rig.servers).traffic().swallowed_bytes > before, "the proxy dropped traffic")?;
    proxy(&rig.servers).restore();
    Ok(())
}

/// Waits until the proxy has cut more connections than `before`.
async fn wait_for_cut(proxy: &Proxy, before: u64) -> Result<()> {
    eventually("the proxy to cut a connection", PATIENCE, async || {
        let traffic = proxy.traffic();
        ensure!(traffic.cut_connections > before, "{traffic:?}");
        Ok(())
    })
    .await
}
