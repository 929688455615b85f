//! A feed in real pods, under the same writers and judge. None of its faults may stop it or make it repeat a change.

mod scripts;

use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use changefeed_e2e::{Cluster, DeployedFeed, Kafka, Mysql, PATIENCE, eventually, skip};
use serde_json::{Value, json};

pub use self::scripts::Mishap;
use crate::binlog::random::Random;
use crate::faults::audit::Audit;
use crate::faults::bank::Bank;
use crate::faults::fault::{Mode, Phase};
use crate::faults::judge::Tally;
use crate::faults::rig::{Outcome, PROMISED, feed_of};
use crate::faults::sinks::{Sink, Topic};

/// At this rate the copy outlasts all faults of its phase.
const COPIED_ROWS_PER_SECOND: u64 = 10;

#[derive(Clone, Copy)]
pub struct PodCase {
    pub mishap: Mishap,
    mode: Mode,
    phase: Phase,
}

impl std::fmt::Display for PodCase {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let phase = if self.phase == Phase::Snapshot { "snapshot" } else { "stream" };
        write!(f, "{}/{}/{phase}", self.mishap.name(), self.mode.name())
    }
}

/// In the order in which [`play`] takes them.
pub fn cases() -> Vec<PodCase> {
    let cells = Mode::ALL.into_iter().flat_map(|mode| [Phase::Snapshot, Phase::Stream].map(|phase| (mode, phase)));
    cells.flat_map(|(mode, phase)| Mishap::ALL.map(|mishap| PodCase { mishap, mode, phase })).collect()
}

/// Starts a cluster of its own, since the faults strike all of it. Returns each feed's tally.
pub fn play(cases: &[PodCase], mut random: Random, survived: impl Fn(PodCase, Outcome) + Sync) -> Result<Vec<Tally>> {
    if let Some(obstacle) = Cluster::obstacle() {
        return skip(obstacle).map(|()| Vec::new());
    }
    let cluster = Cluster::start()?;
    cluster.enter(async || {
        cluster.install_chart().await?;
        let mysql = Mysql::start_with(Cluster::mysql_options()).await?;
        let kafka = Kafka::start_with(Cluster::kafka_options()).await?;
        let mut tallies = Vec::new();
        for round in cases.chunk_by(|one, next| one.mode == next.mode) {
            let mut pods = Pods::open(&cluster, &mysql, &kafka, round[0], &mut random).await?;
            match pods.play(round, &survived).await {
                Ok(tally) => tallies.push(tally),
                Err(error) => return Err(anyhow!("{error:#}\n{}", pods.describe().await)),
            }
        }
        Ok(tallies)
    })
}

struct Pods<'a> {
    cluster: &'a Cluster,
    feed: DeployedFeed,
    bank: Bank,
    audit: Audit,
    phase: Phase,
}

impl<'a> Pods<'a> {
    async fn open(
        cluster: &'a Cluster,
        mysql: &Mysql,
        kafka: &Kafka,
        PodCase { mode, phase, .. }: PodCase,
        random: &mut Random,
    ) -> Result<Self> {
        let bank = Bank::open(mysql.socket(), random).await?;
        let topic = Topic::at(kafka.address());
        let mut feed = feed_of(&bank, &mysql.uri(), &topic, mode, phase);
        if phase == Phase::Snapshot {
            feed = feed.set("source.snapshot.max-rows-per-second", COPIED_ROWS_PER_SECOND);
        }
        feed.namespace = feed.name.clone();
        let deployed = DeployedFeed::new(cluster.create_namespace(&feed.namespace).await?, &feed.name);
        deployed.kubectl.apply(&feed.manifest()).await?;
        deployed.wait_until_ready().await?;
        let audit = topic.audit(&feed, mode)?;
        bank.resume();
        Ok(Self { cluster, feed: deployed, bank, audit, phase })
    }

    async fn play(&mut self, cases: &[PodCase], survived: impl Fn(PodCase, Outcome)) -> Result<Tally> {
        for &case in cases {
            survived(case, self.suffer(case).await.with_context(|| format!("in {case}"))?);
        }
        self.finish_copy().await?;
        self.bank.pause().await;
        self.delivers().await?;
        let tally = self.audit.conclude(self.bank.tables().await?).await?;
        self.feed.kubectl.run(&["delete", &self.feed.object]).await?;
        Ok(tally)
    }

    async fn suffer(&mut self, case: PodCase) -> Result<Outcome> {
        if case.phase == Phase::Stream {
            self.finish_copy().await?;
        }
        self.moves().await?;
        let ended = case.mishap.strike(self).await?;
        self.moves().await?;
        let recovery = ended.elapsed();
        ensure!(recovery <= PROMISED, "the feed took {recovery:.1?} to recover");
        Ok(Outcome { naming: None, recovery, repeats: self.audit.judge()?.tally().repeats })
    }

    async fn finish_copy(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.phase, Phase::Stream) == Phase::Snapshot {
            self.edit(json!({"source": {"snapshot": null}})).await?;
        }
        self.feed.wait_for_status("the copy to end", |status| status["copy"]["complete"] == true).await.map(drop)
    }

    async fn edit(&self, spec: Value) -> Result<()> {
        self.feed.kubectl.patch(&self.feed.object, &json!({"spec": spec})).await.map(drop)
    }

    /// Changes arrive, and so do copied rows in that phase. It asks Kubernetes nothing.
    async fn moves(&self) -> Result<()> {
        let began = Instant::now();
        self.delivers().await?;
        if self.phase == Phase::Snapshot {
            let copied = self.audit.judge()?.tally().copied;
            self.wait_for("the copy to go on", || Ok(self.audit.judge()?.tally().copied > copied)).await?;
        }
        ensure!(began.elapsed() <= PROMISED, "the feed stood for {:.1?}", began.elapsed());
        Ok(())
    }

    async fn delivers(&self) -> Result<()> {
        let mark = self.bank.mark().await?;
        self.wait_for("a new transaction to be delivered", || Ok(self.audit.judge()?.covers(mark))).await
    }

    /// A finding, or a defect of the writers, ends the wait at once.
    async fn wait_for(&self, what: &str, is_so: impl Fn() -> Result<bool>) -> Result<()> {
        eventually(what, PATIENCE, async || match self.bank.commits().and_then(|_| is_so()) {
            Ok(false) => Err(anyhow!("not yet")),
            outcome => Ok(outcome.map(drop)),
        })
        .await?
    }

    async fn describe(&self) -> String {
        let operator = self.cluster.in_namespace(Cluster::OPERATOR_NAMESPACE);
        self.feed.kubectl.describe_namespace().await + &operator.describe_namespace().await
    }
}
