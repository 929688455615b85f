//! One feed under load and under the judge's eyes, and what is asserted of each fault that it suffers.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use changefeed_e2e::{Feed, Mysql, PATIENCE, Signal, Worker, eventually, unique_name};
use serde_json::{Value, json};

use super::audit::Audit;
use super::bank::{ACCOUNTS, Bank};
use super::fault::{Fault, Mode, Phase};
use super::judge::{Allowance, Tally};
use super::sinks::Sink;
use crate::binlog::random::Random;

/// For status to name a fault, and for the feed to recover from it.
pub const PROMISED: Duration = Duration::from_secs(30);
const COPIED_ROWS_PER_SECOND: u64 = 40;

/// The servers that a family of faults needs. They serve one feed after another.
pub trait Servers: Sized + 'static {
    type Sink: Sink;
    /// Comes before the names of its faults, where other servers have the same ones.
    const LABEL: &str = "";

    async fn start() -> Result<Self>;

    /// The primary, as of now.
    fn source(&self) -> &Mysql;

    /// Where the writers reach the primary, also after a failover.
    fn socket(&self) -> PathBuf {
        self.source().socket()
    }

    /// Prepares for the next feed, before its bank is made. See [`Fault::scene`].
    async fn set_scene(&mut self, _scene: &str, _mode: Mode) -> Result<()> {
        Ok(())
    }

    /// A place for the next feed.
    fn sink(&self) -> Result<Self::Sink>;

    async fn adapt(&mut self, feed: Feed) -> Result<Feed> {
        Ok(feed)
    }

    /// More documents for the manifest.
    fn secrets(&self) -> String {
        String::new()
    }

    /// More checks of a finished sink. The feed has caught up, and the writers are paused.
    async fn review(&self, _feed: &Feed, _database: &str) -> Result<()> {
        Ok(())
    }

    /// For the report of a failure.
    fn logs(&self) -> String {
        String::new()
    }
}

pub struct Rig<S> {
    pub worker: Worker,
    pub bank: Bank,
    pub audit: Audit,
    pub servers: S,
    pub feed: Feed,
    pub random: Random,
    pub mode: Mode,
    pub phase: Phase,
    began: Instant,
    has_fired: bool,
    naming: Option<Duration>,
    recovery: Duration,
}

pub struct Outcome {
    /// From the fault's start until status named it, if it had to.
    pub naming: Option<Duration>,
    pub recovery: Duration,
    pub repeats: u64,
}

/// A feed that the judge can read. In the snapshot phase its copy is throttled to last for minutes.
pub fn feed_of(bank: &Bank, source_uri: &str, sink: &impl Sink, mode: Mode, phase: Phase) -> Feed {
    let (name, tables) = (unique_name("faults"), [format!("{}.*", bank.database())]);
    let spec = json!({
        "source": {"uri": source_uri, "secret": format!("{name}-mysql")},
        "filter": {"rules": tables},
    });
    let feed = Feed { namespace: "default".to_owned(), topic: name.clone(), name, spec, sink_credentials: None };
    let feed = sink.aim(feed, mode);
    match phase {
        Phase::Snapshot => feed.set("source.snapshot.max-rows-per-second", COPIED_ROWS_PER_SECOND),
        Phase::Stream => feed,
    }
}

impl<S: Servers> Rig<S> {
    /// Starts a new feed of a new database. [`Rig::warm_up`] comes next.
    pub async fn open(mut servers: S, mode: Mode, phase: Phase, mut random: Random) -> Result<Self> {
        let bank = Bank::open(servers.socket(), &mut random).await?;
        let sink = servers.sink()?;
        let feed = feed_of(&bank, &servers.source().uri(), &sink, mode, phase);
        let feed = servers.adapt(feed).await?;
        let worker = Worker::start(&(feed.manifest() + &servers.secrets()))?;
        worker.wait_until_ready().await?;
        let audit = sink.audit(&feed, mode)?;
        bank.resume();
        let (began, has_fired, naming, recovery) = (Instant::now(), false, None, Duration::ZERO);
        Ok(Self { worker, bank, audit, servers, feed, random, mode, phase, began, has_fired, naming, recovery })
    }

    /// Waits until the feed is in its phase, and moves.
    pub async fn warm_up(&self) -> Result<()> {
        if self.phase == Phase::Stream {
            self.wait_for_report("the copy to be complete", |report| report["reason"] == "Streaming").await?;
        }
        self.recovered().await?;
        if self.phase == Phase::Stream {
            self.audit.judge()?.note_copy_complete();
        }
        Ok(())
    }

    /// Goes on to the stream phase, by a restart without the throttle.
    pub async fn finish_copy(&mut self) -> Result<()> {
        if self.phase == Phase::Snapshot {
            self.phase = Phase::Stream;
            self.feed.spec["source"]["snapshot"] = json!({});
            self.restart_worker().await?;
            self.warm_up().await?;
        }
        Ok(())
    }

    /// At least this long. The copy leaves out the accounts that the stream has delivered, which are half at most.
    pub fn copy_seconds_left(&self) -> Result<u64> {
        let passed = 2 * self.audit.judge()?.tally().copied_accounts;
        Ok(if self.phase == Phase::Snapshot { ACCOUNTS.saturating_sub(passed) / COPIED_ROWS_PER_SECOND } else { 0 })
    }

    /// The feed is moving in its phase before and after, so a fault of the snapshot phase falls within the copy.
    pub async fn suffer(&mut self, fault: &Fault<S>) -> Result<Outcome> {
        // The journal, which has no key, takes the whole throttle until it is copied. Some faults should meet that.
        if self.phase == Phase::Snapshot && self.random.one_in(2) {
            self.copy_goes_on(|tally| tally.copied_accounts).await?;
        }
        let repeats_before = self.audit.judge()?.tally().repeats;
        self.audit.judge()?.allow(fault.allowance);
        (self.began, self.has_fired, self.naming, self.recovery) = (Instant::now(), false, None, Duration::ZERO);
        (fault.script)(self).await?;
        ensure!(self.has_fired, "the fault gave no proof that it fired");
        self.end().await?;
        let mut judge = self.audit.judge()?;
        judge.allow(Allowance::default());
        Ok(Outcome { naming: self.naming, recovery: self.recovery, repeats: judge.tally().repeats - repeats_before })
    }

    /// Stops the writers, and has the judge compare the sink with the tables.
    pub async fn conclude(&mut self) -> Result<Tally> {
        self.finish_copy().await?;
        self.bank.pause().await;
        self.flowing().await?;
        let tally = self.audit.conclude(self.bank.tables().await?).await?;
        self.servers.review(&self.feed, self.bank.database()).await.map(|()| tally)
    }

    /// Says that the preparations are over: status has 30 s from now.
    pub fn begin(&mut self) {
        self.began = Instant::now();
    }

    /// Says that the fault is over, for a script that has servers to tidy up afterwards. The feed has 30 s from now.
    pub async fn end(&mut self) -> Result<()> {
        let ended = Instant::now();
        self.recovered().await?;
        self.recovery = self.recovery.max(ended.elapsed());
        ensure!(self.recovery <= PROMISED, "the feed took {:.1?} to recover", self.recovery);
        Ok(())
    }

    /// Lets the fault last, up to so many seconds more, so that it may end in any state of the feed's retries.
    pub async fn linger(&mut self, most_seconds: u64) {
        tokio::time::sleep(Duration::from_millis(self.random.within(0..=most_seconds * 1000))).await;
    }

    pub fn fired(&mut self, is_so: bool, proof: &str) -> Result<()> {
        ensure!(is_so, "the fault did not fire: it is not so that {proof}");
        self.has_fired = true;
        Ok(())
    }

    /// Waits for a report with one of these reasons, and returns it.
    pub async fn named(&mut self, reasons: &[&str]) -> Result<Value> {
        let is_named = |report: &Value| reasons.iter().any(|reason| report["reason"] == *reason);
        let report = self.wait_for_report(&format!("status to name {reasons:?}"), is_named).await?;
        let naming = self.began.elapsed();
        ensure!(naming <= PROMISED, "status took {naming:.1?} to say {report}");
        ensure!(report["ready"] == false && report["remedy"].is_string(), "it is ready, or has no remedy: {report}");
        self.naming = self.naming.max(Some(naming));
        Ok(report)
    }

    /// Commits a transaction, and waits until the judge has a watermark behind it and the worker is ready.
    pub async fn flowing(&self) -> Result<()> {
        let mark = self.bank.mark().await?;
        self.wait_for_report("a new transaction to be delivered", |report| {
            report["ready"] == true && self.audit.judge().is_ok_and(|judge| judge.covers(mark))
        })
        .await
        .map(drop)
    }

    pub fn manifest(&self) -> String {
        self.feed.manifest() + &self.servers.secrets()
    }

    pub async fn stop_worker(&self) -> Result<()> {
        let status = self.worker.stop(Signal::TERM).await?;
        ensure!(status.success(), "on SIGTERM the worker ended with {status}");
        Ok(())
    }

    pub async fn restart_worker(&mut self) -> Result<()> {
        self.stop_worker().await?;
        self.worker = Worker::start(&self.manifest())?;
        Ok(())
    }

    /// Adds what is needed to understand a failure.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let (worker, servers) = (last_lines(&self.worker.logs()), self.servers.logs());
        let summary = format!("{error:#}\n---- the worker's log ----\n{worker}\n{servers}");
        error.context(summary)
    }

    async fn recovered(&self) -> Result<()> {
        let commits = self.bank.commits()?;
        self.flowing().await?;
        self.wait_for_report("the writers to go on", |_| self.bank.commits().is_ok_and(|now| now > commits)).await?;
        if self.phase == Phase::Snapshot {
            self.copy_goes_on(|tally| tally.copied).await?;
        }
        Ok(())
    }

    async fn copy_goes_on(&self, rows: fn(&Tally) -> u64) -> Result<()> {
        let before = rows(&self.audit.judge()?.tally());
        self.wait_for_report("the copy to go on", |report| {
            report["reason"] == "Copying" && self.audit.judge().is_ok_and(|judge| rows(&judge.tally()) > before)
        })
        .await
        .map(drop)
    }

    /// Waits beyond what is promised, so that a failure tells slow from stuck. A finding ends the wait at once.
    pub async fn wait_for_report(&self, what: &str, is_awaited: impl Fn(&Value) -> bool) -> Result<Value> {
        let soundness = || {
            self.bank.commits()?;
            drop(self.audit.judge()?);
            self.worker.exit_status()?.map_or(Ok(()), |status| bail!("the worker ended with {status}"))
        };
        eventually(what, PATIENCE, async || {
            if let Err(error) = soundness() {
                return Ok(Err(error));
            }
            let report = self.worker.report().await.context("the worker gives no report")?;
            ensure!(is_awaited(&report), "{report}");
            Ok(Ok(report))
        })
        .await?
    }
}

pub fn last_lines(log: &str) -> String {
    let lines = Vec::from_iter(log.lines().map(|line| &line[..line.floor_char_boundary(500)]));
    lines[lines.len().saturating_sub(25)..].join("\n")
}
