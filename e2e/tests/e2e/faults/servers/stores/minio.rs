//! A feed of canal-json to a MinIO of its own, through a network that can fail.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use changefeed_e2e::{LostAnswer, Minio, Mysql, Proxy, Signal, SmallDisk, Worker};

use super::{Store, common_faults};
use crate::faults::fault::{Fault, Mode, Phase, fault};
use crate::faults::rig::{Rig, Servers, last_lines};
use crate::faults::servers::{short_set, silence};
use crate::faults::sinks::Files;

const UNAVAILABLE: &str = "ErrSinkUnavailable";
const SERVER_ERROR: &[u8] = b"HTTP/1.1 500 Internal Server Error\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";

pub struct Bucket {
    proxy: Proxy,
    mysql: Mysql,
    minio: Minio,
    disk: Option<SmallDisk>,
}

impl Servers for Bucket {
    type Sink = Files;
    const LABEL: &str = "minio/";

    async fn start() -> Result<Self> {
        let disk = SmallDisk::if_possible().await?;
        let (mysql, minio) = tokio::try_join!(Mysql::start(), Minio::start_in(disk.as_ref().map(SmallDisk::path)))?;
        Ok(Self { proxy: Proxy::to(&minio.address())?, mysql, minio, disk })
    }

    fn source(&self) -> &Mysql {
        &self.mysql
    }

    fn sink(&self) -> Result<Files> {
        let prefix = self.minio.prefix("faults")?;
        Ok(Files { uri: prefix.uri_through(&self.proxy.address()), prefix, protocol: "canal-json" })
    }

    fn logs(&self) -> String {
        format!("---- MinIO ----\n{}", last_lines(&self.minio.process().logs()))
    }
}

impl Store for Bucket {
    fn disk(&self) -> Option<&SmallDisk> {
        self.disk.as_ref()
    }
}

pub fn faults() -> Vec<Fault<Bucket>> {
    let own = [
        fault!("store-killed", killed).may_repeat(),
        fault!("store-frozen", frozen).may_overlap().only_in(Phase::Stream),
        fault!("store-silent", silent).may_repeat().only_in(Phase::Snapshot),
        fault!("store-slow", slow),
        fault!("answer-lost-for-schema", answers_lost, "/meta/schema_").may_repeat(),
        fault!("answer-lost-for-data", answers_lost, "/CDC0").may_repeat(),
        fault!("answer-lost-for-index", answers_lost, "/CDC.index").may_repeat(),
        fault!("answer-lost-for-checkpoint", answers_lost, "/checkpoint ").may_repeat(),
        fault!("answer-lost-for-metadata", answers_lost, "/metadata ").may_repeat().only_in(Phase::Stream),
        fault!("key-unknown-at-start", wrong_at_start, "access-key"),
        fault!("key-wrong-at-start", wrong_at_start, "secret-access-key"),
        fault!("key-wrong-meanwhile", wrong_meanwhile).may_repeat(),
    ];
    common_faults().into_iter().chain(own).collect()
}

#[test]
fn a_feed_to_a_bucket_outlives_a_kill_a_lost_answer_a_stale_worker_and_a_wrong_key() -> Result<()> {
    let names = ["kill-at-data-written", "answer-lost-for-checkpoint", "stale-at-data-numbered", "key-wrong-at-start"];
    short_set(faults(), Mode::AtLeastOnce, &names)
}

async fn killed(rig: &mut Rig<Bucket>) -> Result<()> {
    rig.servers.minio.process().stop(Signal::KILL).await?;
    rig.fired(tokio::net::TcpStream::connect(rig.servers.minio.address()).await.is_err(), "the store is down")?;
    rig.named(&[UNAVAILABLE]).await?;
    rig.linger(5).await;
    rig.servers.minio.resume().await
}

/// When it wakes, it finds writes in its sockets that the worker has given up.
async fn frozen(rig: &mut Rig<Bucket>) -> Result<()> {
    rig.servers.minio.process().signal(Signal::STOP)?;
    rig.named(&[UNAVAILABLE]).await?;
    rig.fired(rig.servers.minio.process().is_frozen()?, "the store has stayed frozen")?;
    rig.servers.minio.process().signal(Signal::CONT)
}

async fn silent(rig: &mut Rig<Bucket>) -> Result<()> {
    silence(rig, |servers| &servers.proxy, UNAVAILABLE, async |_| Ok(())).await
}

/// The feed must go on at the store's pace, and so repeat nothing.
async fn slow(rig: &mut Rig<Bucket>) -> Result<()> {
    const BYTES_PER_SECOND: u64 = 400_000;
    const SECONDS: u64 = 6;
    rig.servers.proxy.throttle(BYTES_PER_SECOND);
    let began = Instant::now();
    rig.bank.bulk(20 * SECONDS, BYTES_PER_SECOND / 20).await?;
    rig.flowing().await?;
    rig.servers.proxy.restore();
    rig.fired(began.elapsed() >= Duration::from_secs(SECONDS), "the store has set the pace")
}

/// The store applies a write to a path with that part, twice: the worker hears nothing, and then of an error.
/// It must not take its own write for a rival's.
async fn answers_lost(rig: &mut Rig<Bucket>, part: &'static str) -> Result<()> {
    let epoch = rig.worker.report().await?["position"]["epoch"].take();
    for instead in [b"", SERVER_ERROR] {
        let before = rig.servers.proxy.traffic().lost_answers;
        rig.servers.proxy.lose(LostAnswer {
            request: Box::new(move |bytes| {
                let line = bytes.split(|&byte| byte == b'\r').next().unwrap_or_default();
                line.starts_with(b"PUT ") && String::from_utf8_lossy(line).contains(part)
            }),
            answer_starts_with: b"HTTP/1.1 200 ",
            instead,
        });
        rig.bank.alter().await?;
        let is_lost = || rig.servers.proxy.traffic().lost_answers > before;
        rig.wait_for_report("an answer to be lost", |_| is_lost()).await?;
        rig.fired(is_lost(), "the store has applied a write, and its answer is lost")?;
        rig.end().await?;
    }
    let report = rig.worker.report().await?;
    let is_undisturbed = report["position"]["epoch"] == epoch && report["lastError"]["reason"] != "Superseded";
    ensure!(is_undisturbed, "the worker took itself for another: {report}");
    Ok(())
}

async fn wrong_at_start(rig: &mut Rig<Bucket>, key: &str) -> Result<()> {
    rig.stop_worker().await?;
    rig.worker = Worker::start(&manifest_with_wrong(rig, key))?;
    rig.begin();
    refused_until_mended(rig).await
}

async fn wrong_meanwhile(rig: &mut Rig<Bucket>) -> Result<()> {
    give(&rig.worker, &manifest_with_wrong(rig, "secret-access-key"))?;
    refused_until_mended(rig).await
}

async fn refused_until_mended(rig: &mut Rig<Bucket>) -> Result<()> {
    let report = rig.named(&["ErrSinkLoginFailed"]).await?;
    rig.fired(report["message"].to_string().contains("s3://"), &format!("the store has refused the key: {report}"))?;
    give(&rig.worker, &rig.manifest())
}

fn manifest_with_wrong(rig: &Rig<Bucket>, key: &str) -> String {
    let (mut feed, mut credentials) = (rig.feed.clone(), Minio::credentials());
    credentials[key] = "mistyped".into();
    feed.sink_credentials = Some(credentials);
    feed.manifest()
}

/// As kubelet changes a mounted Secret: at once, and without a restart.
fn give(worker: &Worker, manifest: &str) -> Result<()> {
    let next = worker.file().with_extension("next");
    fs::write(&next, manifest)?;
    Ok(fs::rename(next, worker.file())?)
}
