//! A broker behind a narrow link. The backlog must stay in the binlog, and not grow in the worker.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Kafka, KafkaOptions, Mysql, PATIENCE, Proxy, Worker, eventually};

use crate::faults::fault::{Fault, fault};
use crate::faults::rig::{PROMISED, Rig, Servers};
use crate::faults::sinks::Topic;

const MEGABYTE: u64 = 1_000_000;
const SINK_BYTES_PER_SECOND: u64 = 600_000;
/// More than all of the worker's queues hold. During a copy it can take two surges to fill each of them.
const SURGE_BYTES: u64 = 48 * MEGABYTE;
const ROW_BYTES: u64 = 20_000;
const TRANSACTION_BYTES: u64 = 4 * MEGABYTE;
/// A quarter of what the third surge adds to the backlog.
const MOST_GROWTH: u64 = SURGE_BYTES / 4;

pub struct Narrow {
    proxy: Proxy,
    mysql: Mysql,
    _kafka: Kafka,
}

impl Servers for Narrow {
    type Sink = Topic;

    async fn start() -> Result<Self> {
        // The broker must know the proxy's address from its start, to send all clients there.
        let proxy = Proxy::unaimed()?;
        let options =
            KafkaOptions::default().property("advertised.listeners", format!("PLAINTEXT://{}", proxy.address()));
        let (mysql, kafka) = tokio::try_join!(Mysql::start(), Kafka::start_with(options))?;
        proxy.turn_to(&kafka.address());
        Ok(Self { proxy, mysql, _kafka: kafka })
    }

    fn source(&self) -> &Mysql {
        &self.mysql
    }

    fn sink(&self) -> Result<Topic> {
        Ok(Topic::at(self.proxy.address()))
    }
}

pub fn faults() -> Vec<Fault<Narrow>> {
    vec![fault!("sink-ten-times-slower", ten_times_slower)]
}

async fn ten_times_slower(rig: &mut Rig<Narrow>) -> Result<()> {
    let idle = resident_bytes(&rig.worker)?;
    let surges = [surge(rig).await?, surge(rig).await?, surge(rig).await?];
    let sent: u64 = surges.iter().map(|surge| surge.sent).sum();
    rig.fired(10 * sent <= 3 * SURGE_BYTES, &format!("the sink took a tenth at most, with {sent} bytes"))?;
    let [once, twice, thrice] = surges.map(|surge| surge.resident);
    let told = [idle, once, twice, thrice].map(|bytes| bytes / MEGABYTE);
    println!("the worker's megabytes when idle, and at most in each surge: {told:?}");
    ensure!(thrice <= once.max(twice) + MOST_GROWTH, "the worker's memory grows with the backlog, in MB: {told:?}");
    rig.servers.proxy.restore();

    // The promise is that the feed moves again. How soon it has worked off a backlog depends on the machine.
    let stood_at = rig.worker.report().await?["position"]["source"].take();
    eventually("the checkpoint to move", PROMISED, async || {
        let report = rig.worker.report().await?;
        ensure!(report["ready"] == true && report["position"]["source"] != stood_at, "{report}");
        Ok(())
    })
    .await?;
    rig.flowing().await
}

struct Surge {
    /// What the sink took while the source was written to.
    sent: u64,
    /// The most that was seen. It rises and falls by some tens of megabytes as queues fill and drain.
    resident: u64,
}

async fn surge(rig: &Rig<Narrow>) -> Result<Surge> {
    const TIMES_FASTER: u64 = 15;
    let proxy = &rig.servers.proxy;
    let (began, before) = (Instant::now(), proxy.traffic().bytes_to_server);
    let sent = || proxy.traffic().bytes_to_server - before;
    let mut resident = 0;
    for written in (0..SURGE_BYTES).step_by(TRANSACTION_BYTES as usize) {
        // On a busy machine the source falls behind its pace, and the sink must then be slower still.
        let is_ahead = TIMES_FASTER * sent() > written;
        proxy.throttle(if is_ahead { SINK_BYTES_PER_SECOND / 3 } else { SINK_BYTES_PER_SECOND });
        let due = Duration::from_secs_f64(written as f64 / (TIMES_FASTER * SINK_BYTES_PER_SECOND) as f64);
        tokio::time::sleep_until((began + due).into()).await;
        rig.bank.bulk(TRANSACTION_BYTES / ROW_BYTES, ROW_BYTES).await?;
        resident = resident.max(resident_bytes(&rig.worker)?);
    }
    let sent_meanwhile = sent();
    proxy.throttle(SINK_BYTES_PER_SECOND);
    eventually("the feed to go on at the sink's pace", PATIENCE, async || {
        resident = resident.max(resident_bytes(&rig.worker)?);
        ensure!(sent() >= sent_meanwhile + 2 * MEGABYTE, "{} bytes were sent", sent());
        Ok(())
    })
    .await?;
    Ok(Surge { sent: sent_meanwhile, resident })
}

fn resident_bytes(worker: &Worker) -> Result<u64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", worker.id()))?;
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB"));
    Ok(resident.context("the worker has ended")?.parse::<u64>()? << 10)
}
