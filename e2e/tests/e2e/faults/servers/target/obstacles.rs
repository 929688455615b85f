//! A target that runs, and holds up or refuses what the feed sends.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use changefeed_e2e::{Mysql, Signal};
use mysql_async::Conn;
use mysql_async::prelude::Queryable;
use serde_json::Value;

use super::outages::kill_connections;
use super::{Mirrored, UNAVAILABLE, number};
use crate::faults::rig::{PROMISED, Rig};
use crate::faults::worker::freezes::{wait_until_frozen, wake_beside_successor};
use crate::faults::worker::kills::replace_killed;

/// Someone's transaction on the target holds rows that every one of the source's changes.
pub async fn rows_locked<const M: bool>(rig: &mut Rig<Mirrored<M>>) -> Result<()> {
    let mut holder = rig.servers.target.connect().await?;
    let lock = format!("SELECT id FROM {}.tellers FOR UPDATE", rig.bank.database());
    holder.query_drop("BEGIN").await?;
    // It may lose a deadlock with the feed.
    while holder.query_drop(&lock).await.is_err() {
        holder.query_drop("BEGIN").await?;
    }
    let began = Instant::now();
    rig.begin();
    rig.named(&[UNAVAILABLE]).await?;
    // At first it may say only that nothing is stored.
    let names_lock = |report: &Value| report["message"].to_string().contains("Lock wait timeout");
    let report = rig.wait_for_report("status to name the lock", names_lock).await?;
    ensure!(began.elapsed() <= PROMISED, "status took {:.1?} to say {report}", began.elapsed());
    rig.fired(report["message"].to_string().contains("tellers"), &format!("it names the table: {report}"))?;
    Ok(holder.disconnect().await?)
}

/// The feed must go on by itself once the constraint is gone.
pub async fn row_refused<const M: bool>(rig: &mut Rig<Mirrored<M>>) -> Result<()> {
    let parcels = format!("{}.parcels", rig.bank.database());
    let last = number(&rig.servers.source, &format!("SELECT COALESCE(MAX(id), -1) FROM {parcels}")).await?;
    rig.servers.target.exec(&format!("ALTER TABLE {parcels} ADD CONSTRAINT closed CHECK (id <= {last})")).await?;
    rig.begin();
    rig.bank.bulk(3, 10).await?;
    let report = rig.named(&["ErrRowRefused"]).await?;
    rig.fired(report["message"].to_string().contains("closed"), &format!("the constraint has refused: {report}"))?;
    rig.linger(3).await;
    rig.servers.target.exec(&format!("ALTER TABLE {parcels} DROP CHECK closed")).await
}

/// A session keeps the limit that it began with, so the feed must make a new one to see it raised.
pub async fn packet_limit_lowered<const M: bool>(rig: &mut Rig<Mirrored<M>>) -> Result<()> {
    rig.servers.target.exec("SET GLOBAL max_allowed_packet = 65536").await?;
    kill_connections(&rig.servers.target).await?;
    // Together these are above the limit, and each is within it.
    rig.bank.bulk(20, 20_000).await?;
    rig.flowing().await?;
    rig.begin();
    rig.bank.bulk(2, 200_000).await?;
    let report = rig.named(&["ErrMessageTooLarge"]).await?;
    rig.fired(report["message"].to_string().contains("parcels"), &format!("a parcel is too large: {report}"))?;
    rig.servers.target.exec("SET GLOBAL max_allowed_packet = DEFAULT").await
}

pub async fn killed_during_ddl<const M: bool>(rig: &mut Rig<Mirrored<M>>) -> Result<()> {
    let holder = hold_up_ddl(rig).await?;
    let status = rig.worker.stop(Signal::KILL).await?;
    replace_killed(rig, status)?;
    rig.linger(2).await;
    Ok(holder.disconnect().await?)
}

/// The frozen worker's statement is still to run when its successor starts, and then does.
pub async fn stale_during_ddl<const M: bool>(rig: &mut Rig<Mirrored<M>>) -> Result<()> {
    let holder = hold_up_ddl(rig).await?;
    rig.worker.signal(Signal::STOP)?;
    wait_until_frozen(rig).await?;
    let length = Duration::from_millis(rig.random.within(1000..=5000));
    let release = async {
        tokio::time::sleep(length).await;
        Ok(holder.disconnect().await?)
    };
    tokio::try_join!(release, wake_beside_successor(rig, false)).map(drop)
}

/// Returns the session that an ALTER of the feed is waiting for.
async fn hold_up_ddl<const M: bool>(rig: &Rig<Mirrored<M>>) -> Result<Conn> {
    let mut holder = rig.servers.target.connect().await?;
    holder.query_drop("BEGIN").await?;
    holder.query_drop(format!("SELECT 1 FROM {}.accounts LIMIT 1", rig.bank.database())).await?;
    rig.bank.alter().await?;
    let waiting = format!(
        "SELECT COUNT(*) FROM information_schema.processlist \
         WHERE user = '{}' AND state LIKE '%metadata lock' AND info LIKE '%ALTER TABLE%'",
        Mysql::WRITER
    );
    let is_waiting = async || {
        ensure!(number(&rig.servers.target, &waiting).await? > 0, "none waits");
        Ok(())
    };
    rig.worker.wait_until("the feed's ALTER to wait", is_waiting).await?;
    Ok(holder)
}
