//! A busy feed goes from one worker to three and then to two, with kills on the way, before the judge's eyes.
//!
//! Before each change one worker stands still while the others go on, so that the old owners stop at different places
//! and their successors have something to pass over. The same script runs on processes and in pods.

mod pods;
mod processes;

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use changefeed_e2e::{Feed, Kafka, Mysql, PATIENCE, Worker, eventually};
use jiff::Timestamp;
use serde_json::json;

pub use self::processes::at_every_step;
use super::audit::Audit;
use super::bank::{ACCOUNTS, Bank};
use super::fault::{Mode, Phase};
use super::judge::{Allowance, Tally, Unit};
use super::rig::{Outcome, PROMISED, feed_of};
use super::sinks::{Sink, Topic};
use crate::binlog::random::Random;
use crate::differential::relay::Relay;
use crate::protocols::variant::Variant;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Mysql,
    /// The same, with a copy that lasts through all changes.
    MysqlCopying,
    /// A topic of six partitions, which another worker fills.
    Kafka,
}

#[derive(Clone, Copy)]
pub struct Case {
    source: Source,
    mode: Mode,
}

impl Case {
    pub fn all() -> impl Iterator<Item = Self> {
        let sources = [Source::Mysql, Source::MysqlCopying, Source::Kafka];
        sources.into_iter().flat_map(|source| Mode::ALL.map(|mode| Self { source, mode }))
    }

    pub fn name(self) -> &'static str {
        if self.source == Source::Kafka { "workers/scaled-from-kafka" } else { "workers/scaled-from-mysql" }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let phase = if self.source == Source::MysqlCopying { "snapshot" } else { "stream" };
        write!(f, "{}/{}/{phase}", self.name(), self.mode.name())
    }
}

/// The numbers of workers that a feed has in turn.
#[derive(Clone, Copy)]
struct Course {
    first: usize,
    with_kills: &'static [usize],
    /// The last change, in which nobody is killed.
    gently: Option<usize>,
}

/// The workers of one feed, and whoever starts them.
trait Crew {
    /// Starts the feed, or gives it a new spec. No worker is killed.
    async fn apply(&mut self, feed: &Feed) -> Result<()>;

    /// Changes the number of workers to that of `feed`. The frozen worker is killed, and so is whoever makes the change.
    async fn scale_roughly(&mut self, feed: &Feed, frozen: usize, random: &mut Random) -> Result<()>;

    async fn freeze(&self, index: usize) -> Result<()>;

    /// Another takes its place.
    async fn kill(&mut self, index: usize) -> Result<()>;

    /// Waits until there are so many workers, and all are ready.
    async fn wait_until_ready(&self, count: usize) -> Result<()>;

    async fn wait_for_copy(&self) -> Result<()>;

    /// Up to when that worker says that it has delivered its share.
    async fn checkpoint_time(&self, index: usize) -> Result<Timestamp>;

    async fn describe(&self) -> String;
}

struct Trial<'a, C> {
    crew: &'a mut C,
    feed: Feed,
    bank: Bank,
    audit: Audit,
    random: Random,
    slowest: Duration,
    _writer: Option<Worker>,
}

async fn play<C: Crew>(
    crew: &mut C,
    (mysql, kafka): (&Mysql, &Kafka),
    case: Case,
    course: Course,
    random: Random,
) -> Result<(Outcome, Tally)> {
    let played = async {
        let mut trial = Trial::open(crew, (mysql, kafka), case, course.first, random).await.context("at the start")?;
        for &count in course.with_kills {
            trial.scale_roughly(count).await.with_context(|| format!("on the way to {count} workers"))?;
            trial.kill_one().await.with_context(|| format!("after a kill among {count} workers"))?;
        }
        if case.source == Source::MysqlCopying {
            trial.finish_copy().await.context("ending the copy")?;
        }
        if let Some(count) = course.gently {
            trial.scale_gently(count).await.with_context(|| format!("on the way to {count} workers, with no kill"))?;
        }
        trial.conclude().await.context("at the end")
    };
    match played.await {
        Ok(ending) => Ok(ending),
        Err(error) => Err(anyhow!("in {case}, {error:#}\n{}", crew.describe().await)),
    }
}

impl<'a, C: Crew> Trial<'a, C> {
    async fn open(
        crew: &'a mut C,
        (mysql, kafka): (&Mysql, &Kafka),
        case: Case,
        count: usize,
        mut random: Random,
    ) -> Result<Self> {
        let bank = Bank::open(mysql.socket(), &mut random).await?;
        let unit = if case.source == Source::Kafka { Unit::Key } else { Unit::Table };
        let topic = Topic::at(kafka.address()).keeping(unit);
        let (mut feed, mut writer) = (feed_of(&bank, &mysql.uri(), &topic, case.mode, Phase::Stream), None);
        feed.namespace = feed.name.clone();
        if case.source != Source::Kafka {
            // The accounts always go to the last worker, and so move at each change and are apart from the tellers.
            let pins = [("accounts", 3), ("accounts", 2), ("accounts", 1), ("tellers", 0), ("journal", 2)];
            let pins = pins.map(|(table, worker)| json!({"matcher": [format!("*.{table}")], "worker": worker}));
            feed = feed.set("worker-pins", json!(pins));
        }
        match case.source {
            Source::Mysql => {}
            Source::MysqlCopying => feed = feed.set("source.snapshot.max-rows-per-second", 20),
            Source::Kafka => {
                // This protocol marks the rows of the copy, as the judge needs.
                let relay = Relay::new(Variant::Debezium, mysql, kafka, Mode::ExactlyOnce.name()).await?;
                let upstream = relay.writer.clone().set("filter", feed.spec["filter"].clone());
                let upstream = upstream.set("source.mode", "snapshot-and-follow");
                writer.insert(Worker::start(&upstream.manifest())?).wait_for_reason("Streaming").await?;
                feed = relay.read_by(feed);
            }
        }
        if count > 1 {
            feed = feed.set("workers", count);
        }
        crew.apply(&feed).await?;
        crew.wait_until_ready(count).await?;
        let audit = topic.audit(&feed, case.mode)?;
        bank.resume();
        let trial = Self { crew, feed, bank, audit, random, slowest: Duration::ZERO, _writer: writer };
        if case.source == Source::Mysql {
            trial.crew.wait_for_copy().await?;
        }
        trial.delivers().await?;
        if case.source != Source::MysqlCopying {
            trial.audit.judge()?.note_copy_complete();
        }
        Ok(trial)
    }

    async fn scale_roughly(&mut self, count: usize) -> Result<()> {
        self.audit.judge()?.allow(Allowance { repeats: true, overlaps: false });
        let frozen = self.random.bits() as usize % self.feed.workers();
        self.crew.freeze(frozen).await?;
        self.rush().await?;
        self.bank.alter().await?;
        let altered = Timestamp::now();
        self.rush().await?;
        for other in (0..self.feed.workers()).filter(|index| *index != frozen) {
            eventually(&format!("worker {other} to go on without worker {frozen}"), PATIENCE, async || {
                let time = self.crew.checkpoint_time(other).await?;
                ensure!(time > altered, "it is at {time}, and not past {altered}");
                Ok(())
            })
            .await?;
        }
        self.feed = self.feed.clone().set("workers", count);
        self.crew.scale_roughly(&self.feed, frozen, &mut self.random).await?;
        self.recovers().await
    }

    async fn kill_one(&mut self) -> Result<()> {
        self.audit.judge()?.allow(Allowance { repeats: true, overlaps: false });
        self.rush().await?;
        self.crew.kill(self.random.bits() as usize % self.feed.workers()).await?;
        self.recovers().await
    }

    /// Nothing may repeat, in either mode.
    async fn scale_gently(&mut self, count: usize) -> Result<()> {
        self.rush().await?;
        self.feed = self.feed.clone().set("workers", count);
        self.crew.apply(&self.feed).await?;
        self.recovers().await
    }

    async fn finish_copy(&mut self) -> Result<()> {
        let copied = self.audit.judge()?.tally().copied_accounts;
        ensure!(copied < ACCOUNTS / 2, "the copy has not lasted: {copied} accounts are copied");
        self.feed.spec["source"]["snapshot"] = json!({});
        self.crew.apply(&self.feed).await?;
        self.crew.wait_for_copy().await?;
        self.delivers().await?;
        self.audit.judge()?.note_copy_complete();
        Ok(())
    }

    async fn conclude(self) -> Result<(Outcome, Tally)> {
        self.bank.pause().await;
        self.delivers().await?;
        let tally = self.audit.conclude(self.bank.tables().await?).await?;
        Ok((Outcome { naming: None, recovery: self.slowest, repeats: tally.repeats }, tally))
    }

    /// Lets the writers do without their rests for some transactions, and adds a large one.
    async fn rush(&mut self) -> Result<()> {
        let goal = self.bank.commits()? + self.random.within(20..=60);
        self.bank.hurry(true);
        self.bank.bulk(self.random.within(1..=300), 200).await?;
        let rushed = self.wait_for("the writers to go on", || Ok(self.bank.commits()? >= goal)).await;
        self.bank.hurry(false);
        rushed
    }

    async fn recovers(&mut self) -> Result<()> {
        let ended = Instant::now();
        // A finding explains more than the workers' state, so it is awaited beside them.
        tokio::try_join!(self.crew.wait_until_ready(self.feed.workers()), self.delivers())?;
        self.delivers().await?;
        self.slowest = self.slowest.max(ended.elapsed());
        // In pods it includes the operator's election, and kubelet's pause before a container's second start.
        ensure!(ended.elapsed() <= 3 * PROMISED, "the feed took {:.1?} to recover", ended.elapsed());
        self.audit.judge()?.allow(Allowance::default());
        Ok(())
    }

    async fn delivers(&self) -> Result<()> {
        let mark = self.bank.mark().await?;
        self.wait_for("a watermark behind a new transaction", || Ok(self.audit.judge()?.covers(mark))).await
    }

    /// A finding, or a defect of the writers, ends the wait at once.
    async fn wait_for(&self, what: &str, is_so: impl Fn() -> Result<bool>) -> Result<()> {
        eventually(what, PATIENCE, async || match self.bank.commits().and_then(|_| is_so()) {
            Ok(false) => Err(anyhow!("not yet")),
            outcome => Ok(outcome.map(drop)),
        })
        .await?
    }
}
