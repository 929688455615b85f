//! A server that goes away, or whose connections do.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Result, ensure};
use changefeed_e2e::{LostAnswer, Mysql, Signal};

use super::{Mirrored, UNAVAILABLE};
use crate::faults::rig::Rig;
use crate::faults::servers::silence;
use crate::faults::worker::freezes::wait_until_frozen;
use crate::faults::worker::kills::{amid_writes, lead_to};

pub async fn restarted<const M: bool>(rig: &mut Rig<Mirrored<M>>, signal: Signal) -> Result<()> {
    amid_writes(rig, async |_| Ok(())).await?;
    rig.begin();
    rig.servers.target.process().stop(signal).await?;
    rig.fired(rig.servers.target.connect().await.is_err(), "the target is down")?;
    rig.named(&[UNAVAILABLE]).await?;
    rig.linger(3).await;
    rig.servers.target.restart().await
}

pub async fn source_killed<const M: bool>(rig: &mut Rig<Mirrored<M>>) -> Result<()> {
    rig.servers.source.process().stop(Signal::KILL).await?;
    rig.fired(rig.servers.source.connect().await.is_err(), "the source is down")?;
    rig.named(&["ErrSourceUnavailable"]).await?;
    rig.servers.source.restart().await
}

/// When it wakes, it finds statements in its sockets that the worker has given up.
pub async fn frozen<const M: bool>(rig: &mut Rig<Mirrored<M>>) -> Result<()> {
    rig.servers.target.process().signal(Signal::STOP)?;
    rig.named(&[UNAVAILABLE]).await?;
    rig.fired(rig.servers.target.process().is_frozen()?, "the target has stayed frozen")?;
    rig.servers.target.process().signal(Signal::CONT)
}

/// As a primary is made before a switchover.
pub async fn read_only<const M: bool>(rig: &mut Rig<Mirrored<M>>) -> Result<()> {
    rig.servers.target.exec("SET GLOBAL read_only = ON").await?;
    let report = rig.named(&[UNAVAILABLE, "ErrSinkAccessDenied"]).await?;
    rig.fired(report["message"].to_string().contains("read-only"), &format!("the target has refused: {report}"))?;
    rig.linger(3).await;
    rig.servers.target.exec("SET GLOBAL read_only = OFF").await
}

/// It begins within a transaction, whose locks the target keeps for a connection that it takes to be alive.
pub async fn packets_dropped<const M: bool>(rig: &mut Rig<Mirrored<M>>) -> Result<()> {
    lead_to(rig, "epoch-proved", "freeze").await?;
    wait_until_frozen(rig).await?;
    rig.begin();
    silence(rig, |servers| &servers.proxy, UNAVAILABLE, async |rig| rig.worker.signal(Signal::CONT)).await
}

pub async fn connections_killed<const M: bool>(rig: &mut Rig<Mirrored<M>>) -> Result<()> {
    amid_writes(rig, async |_| Ok(())).await?;
    let killed = kill_connections(&rig.servers.target).await?;
    rig.fired(killed > 0, "the worker had connections")
}

pub async fn password_changed<const M: bool>(rig: &mut Rig<Mirrored<M>>) -> Result<()> {
    let change_to = |password| format!("ALTER USER {} IDENTIFIED BY '{password}'", Mysql::WRITER);
    rig.servers.target.exec(&change_to("another")).await?;
    let killed = kill_connections(&rig.servers.target).await?;
    rig.fired(killed > 0, "the worker must log in again")?;
    rig.named(&["ErrSinkLoginFailed"]).await?;
    rig.servers.target.exec(&change_to(Mysql::WRITER_PASSWORD)).await
}

/// Of the first COMMIT that follows rows.
pub async fn commit_unanswered<const M: bool>(rig: &mut Rig<Mirrored<M>>) -> Result<()> {
    let has_rows = AtomicBool::new(false);
    let is_commit = move |request: &str| {
        has_rows.fetch_or(request.contains(".`tellers`"), Relaxed);
        has_rows.load(Relaxed) && request.ends_with("COMMIT")
    };
    unanswered(rig, is_commit).await
}

/// The writers make an ALTER every few seconds. Its intent may quote it too.
pub async fn ddl_unanswered<const M: bool>(rig: &mut Rig<Mirrored<M>>) -> Result<()> {
    unanswered(rig, |request| request.contains("ALTER TABLE") && !request.contains("`checkpoints_")).await
}

/// The target carries a request out, and the worker's connection closes. It must not take its own work for a rival's.
async fn unanswered<const M: bool>(
    rig: &mut Rig<Mirrored<M>>,
    is_meant: impl Fn(&str) -> bool + Send + Sync + 'static,
) -> Result<()> {
    let epoch = rig.worker.report().await?["position"]["epoch"].take();
    let before = rig.servers.proxy.traffic().lost_answers;
    let request = Box::new(move |bytes: &[u8]| is_meant(&String::from_utf8_lossy(bytes)));
    rig.servers.proxy.lose(LostAnswer { request, answer_starts_with: b"", instead: b"" });
    rig.bank.alter().await?;
    let is_lost = || rig.servers.proxy.traffic().lost_answers > before;
    rig.wait_for_report("an answer to be lost", |_| is_lost()).await?;
    rig.fired(is_lost(), "the target has answered, and the answer is lost")?;
    rig.end().await?;
    let report = rig.worker.report().await?;
    let is_undisturbed = report["position"]["epoch"] == epoch && report["lastError"]["reason"] != "Superseded";
    ensure!(is_undisturbed, "the worker took itself for another: {report}");
    Ok(())
}

/// Those of the sink's user. Returns how many there were.
pub async fn kill_connections(target: &Mysql) -> Result<usize> {
    let sql = format!("SELECT id FROM information_schema.processlist WHERE user = '{}'", Mysql::WRITER);
    let mut killed = 0;
    for id in target.query(&sql).await?.into_iter().flatten().flatten() {
        // It may have ended meanwhile.
        killed += usize::from(target.exec(&format!("KILL {id}")).await.is_ok());
    }
    Ok(killed)
}
