//! A primary and its replica, behind one address at which the network can fail.

use std::path::PathBuf;

use anyhow::Result;
use changefeed_e2e::{Feed, Kafka, Mysql, MysqlPair, Proxy, Signal};

use super::{short_set, silence, wait_for_cut};
use crate::faults::fault::{Fault, Mode, fault};
use crate::faults::rig::{Rig, Servers, last_lines};
use crate::faults::sinks::Topic;

const UNAVAILABLE: &str = "ErrSourceUnavailable";

pub struct Replicated {
    proxy: Proxy,
    mysql: MysqlPair,
    kafka: &'static Kafka,
}

impl Servers for Replicated {
    type Sink = Topic;

    async fn start() -> Result<Self> {
        let (mysql, kafka) = tokio::try_join!(MysqlPair::start(), Kafka::shared())?;
        Ok(Self { proxy: Proxy::to(&mysql.primary().address())?, mysql, kafka })
    }

    fn source(&self) -> &Mysql {
        self.mysql.primary()
    }

    fn socket(&self) -> PathBuf {
        self.mysql.socket()
    }

    fn sink(&self) -> Result<Topic> {
        Ok(Topic::at(self.kafka.address()))
    }

    async fn adapt(&mut self, feed: Feed) -> Result<Feed> {
        Ok(feed.set("source.uri", format!("mysql://{}", self.proxy.address())))
    }

    fn logs(&self) -> String {
        format!("---- the primary ----\n{}", last_lines(&self.source().process().logs()))
    }
}

pub fn faults() -> Vec<Fault<Replicated>> {
    vec![
        fault!("source-restarted", restarted, Signal::TERM),
        fault!("source-killed", restarted, Signal::KILL),
        // A replica may number a transaction's rows differently, so one that was cut is sent again from its start.
        fault!("source-failed-over", failed_over).times(2).may_repeat(),
        fault!("source-failed-over-midway", failed_over_midway).may_repeat(),
        fault!("source-cut-midway", cut_midway).times(2),
        fault!("source-packets-dropped", packets_dropped),
    ]
}

#[test]
fn a_feed_outlives_its_source_and_its_connection() -> Result<()> {
    short_set(faults(), Mode::AtLeastOnce, &["source-killed", "source-failed-over", "source-cut-midway"])
}

async fn restarted(rig: &mut Rig<Replicated>, signal: Signal) -> Result<()> {
    rig.servers.source().process().stop(signal).await?;
    rig.fired(rig.servers.source().connect().await.is_err(), "the source is down")?;
    rig.named(&[UNAVAILABLE]).await?;
    rig.linger(10).await;
    rig.servers.mysql.restart_primary().await
}

async fn failed_over(rig: &mut Rig<Replicated>) -> Result<()> {
    let old = identity(rig.servers.source()).await?;
    rig.servers.mysql.lose_primary().await?;
    rig.begin();
    rig.named(&[UNAVAILABLE]).await?;

    let Replicated { proxy, mysql, .. } = &mut rig.servers;
    mysql.promote_replica().await?;
    proxy.turn_to(&mysql.primary().address());
    proxy.restore();
    rig.end().await?;
    rig.servers.mysql.rejoin().await?;
    let new = identity(rig.servers.source()).await?;
    rig.fired(new != old, "another server is the primary")
}

/// The feed has read part of a transaction from the old primary, and finds the whole of it on the new one.
async fn failed_over_midway(rig: &mut Rig<Replicated>) -> Result<()> {
    break_off_a_transaction(rig, Proxy::refuse_after).await?;
    failed_over(rig).await
}

async fn cut_midway(rig: &mut Rig<Replicated>) -> Result<()> {
    break_off_a_transaction(rig, Proxy::cut_after).await
}

async fn packets_dropped(rig: &mut Rig<Replicated>) -> Result<()> {
    silence(rig, |servers| &servers.proxy, UNAVAILABLE, async |_| Ok(())).await
}

/// The worker holds the first 8 MiB of a transaction back, so the cut comes before or after some of it was sent on.
/// All other traffic is far less than the least of those, and than what is left.
async fn break_off_a_transaction(rig: &mut Rig<Replicated>, arm: fn(&Proxy, u64)) -> Result<()> {
    const MEGABYTE: u64 = 1_000_000;
    let range = if rig.random.one_in(3) { 2 * MEGABYTE..=8 * MEGABYTE } else { 10 * MEGABYTE..=12 * MEGABYTE };
    let (bytes, before) = (rig.random.within(range), rig.servers.proxy.traffic());
    arm(&rig.servers.proxy, bytes);
    rig.bank.bulk(520, 25_000).await?;
    wait_for_cut(&rig.servers.proxy, before.cut_connections).await?;
    let passed = rig.servers.proxy.traffic().bytes_to_client - before.bytes_to_client;
    rig.fired(passed >= bytes, "the connection was cut inside the transaction")
}

async fn identity(mysql: &Mysql) -> Result<Vec<Vec<Option<String>>>> {
    mysql.query("SELECT @@server_uuid").await
}
