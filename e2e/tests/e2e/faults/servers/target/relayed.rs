//! A feed from a topic of six partitions into MySQL. Another worker, the writer, fills that topic from the bank.
//!
//! The judge knows only the source and the target, so it holds the two feeds together to the promises of one.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Kafka, Mysql, Signal, Worker};
use mysql_async::prelude::Queryable;
use serde_json::json;
use tokio::task::JoinSet;

use super::{Mirrored, UNAVAILABLE};
use crate::differential::relay::{PARTITIONS, Relay};
use crate::faults::fault::{Case, Fault, Mode, Phase, fault};
use crate::faults::plan;
use crate::faults::rig::{Rig, Servers, last_lines};
use crate::faults::servers::stores::at_step;
use crate::faults::sinks::Target;
use crate::faults::worker::{freezes, kills};
use crate::protocols::variant::Variant;

/// The protocols with watermarks. The bank's DDL never rests, and only they can put it in its place.
const SCENES: [(&str, Variant); 7] = [
    ("canal-json", Variant::CanalJson),
    ("open-protocol", Variant::Open),
    ("simple-json", Variant::SimpleJson),
    ("simple-avro", Variant::SimpleAvro),
    ("avro", Variant::Avro),
    ("debezium", Variant::Debezium),
    ("debezium-avro", Variant::DebeziumAvro),
];
/// In canal-json, on a broker that may be stopped.
const OWN_BROKER: &str = "own-broker";

pub struct Relayed {
    upstream: Option<(Relay, Worker)>,
    _pulse: JoinSet<()>,
    own_broker: Option<Kafka>,
    ends: Mirrored<false>,
}

impl Servers for Relayed {
    type Sink = Target;
    const LABEL: &str = "kafka-to-mysql/";

    async fn start() -> Result<Self> {
        let ends = Mirrored::start().await?;
        Ok(Self { upstream: None, _pulse: pulse(&ends.source).await?, own_broker: None, ends })
    }

    fn source(&self) -> &Mysql {
        &self.ends.source
    }

    /// The writer starts before the bank is made, so the topic has its tables from their CREATE on.
    async fn set_scene(&mut self, scene: &str, mode: Mode) -> Result<()> {
        self.upstream = None;
        self.own_broker = if scene == OWN_BROKER { Some(Kafka::start().await?) } else { None };
        let variant =
            SCENES.iter().find(|(name, _)| *name == scene).map_or(Variant::CanalJson, |(_, variant)| *variant);
        let mut relay = Relay::new(variant, self.source(), self.broker().await?, mode.name()).await?;
        let rules = if mode == Mode::ExactlyOnce { json!(["bank_*.*"]) } else { json!(["bank_*.*", "!*.journal"]) };
        relay.writer = relay.writer.set("filter.rules", rules);
        let writer = Worker::start(&relay.writer.manifest())?;
        writer.wait_until_ready().await?;
        self.upstream = Some((relay, writer));
        Ok(())
    }

    fn sink(&self) -> Result<Target> {
        self.ends.sink()
    }

    async fn adapt(&mut self, feed: Feed) -> Result<Feed> {
        Ok(self.upstream()?.0.read_by(feed))
    }

    async fn review(&self, feed: &Feed, database: &str) -> Result<()> {
        let rows = self.ends.compare(feed, database).await?;
        let compared = self.upstream()?.0.diff_finds_equal(feed).await?;
        ensure!(compared == rows as u64, "diff has compared {compared} of {rows} rows");
        Ok(())
    }

    fn logs(&self) -> String {
        let writer = self.upstream.as_ref().map(|(_, writer)| last_lines(&writer.logs())).unwrap_or_default();
        format!("---- the writer ----\n{writer}\n{}", self.ends.logs())
    }
}

impl Relayed {
    async fn broker(&self) -> Result<&Kafka> {
        match &self.own_broker {
            Some(own) => Ok(own),
            None => Kafka::shared().await,
        }
    }

    fn upstream(&self) -> Result<&(Relay, Worker)> {
        self.upstream.as_ref().context("no scene is set")
    }

    /// Starts another writer, and returns the one before.
    fn replace_writer(&mut self, edit: impl FnOnce(Feed) -> Feed) -> Result<Worker> {
        let (relay, writer) = self.upstream.as_mut().context("no scene is set")?;
        relay.writer = edit(relay.writer.clone());
        Ok(std::mem::replace(writer, Worker::start(&relay.writer.manifest())?))
    }
}

/// Keeps the watermarks moving while the bank rests, as TiDB's do. The judge needs a checkpoint of a later time.
async fn pulse(source: &Mysql) -> Result<JoinSet<()>> {
    source.exec("CREATE DATABASE pulse; CREATE TABLE pulse.beats (n INT PRIMARY KEY) SELECT 0 AS n").await?;
    let (mut session, mut tasks) = (source.connect().await?, JoinSet::new());
    tasks.spawn(async move {
        while session.query_drop("UPDATE pulse.beats SET n = n + 1").await.is_ok() {
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    });
    Ok(tasks)
}

/// What each protocol suffers.
fn common() -> Vec<Fault<Relayed>> {
    vec![
        fault!("kill-at-random", kills::at_random).may_repeat(),
        fault!("kill-at-sorter-released", kills::at_step, "sorter-released").may_repeat(),
        fault!("kill-at-sorter-spilled", killed_while_spilling).may_repeat(),
        fault!("kill-at-ddl-written", kills::at_step, "ddl-written").may_repeat(),
        fault!("sigterm", kills::terminate),
        fault!("writer-killed", writer_killed, "sent").may_repeat(),
        fault!("writer-killed-after-ddl", writer_killed, "new-definitions-written").may_repeat(),
    ]
}

pub fn faults() -> Vec<Fault<Relayed>> {
    let in_each = SCENES.iter().flat_map(|(scene, _)| common().into_iter().map(|fault| fault.in_scene(scene)));
    let steps = [at_step!("rows-committed"), at_step!("intent-written"), at_step!("record-written")];
    let others = [
        fault!("freeze-alone", freezes::alone),
        fault!("writer-stale", writer_stale).may_repeat(),
        fault!("target-killed", target_killed).may_repeat(),
        fault!("partitions-added", partitions_added),
    ];
    // The protocol has no part in these, so they take turns.
    let in_one = steps.into_iter().flatten().chain(others).zip(SCENES.iter().cycle());
    let broker = fault!("broker-killed", broker_killed).may_repeat().in_scene(OWN_BROKER);
    let all = in_each.chain(in_one.map(|(fault, (scene, _))| fault.in_scene(scene))).chain([broker]);
    all.map(|fault| fault.only_in(Phase::Stream)).collect()
}

#[test]
fn a_feed_from_a_topic_applies_each_change_once_though_both_workers_die() -> Result<()> {
    let names = ["kill-at-sorter-spilled", "writer-killed"];
    let faults = common().into_iter().filter(|fault| names.contains(&fault.name));
    let case = |fault: Fault<_>| Case {
        fault: fault.in_scene("open-protocol"),
        mode: Mode::ExactlyOnce,
        phase: Phase::Stream,
    };
    plan::run(faults.map(case).collect())
}

/// The transaction is four times the sorter's memory.
async fn killed_while_spilling(rig: &mut Rig<Relayed>) -> Result<()> {
    rig.worker.arm("sorter-spilled kill")?;
    rig.bank.bulk(80, 50_000).await?;
    let status = rig.worker.wait_for_exit().await?;
    rig.fired(rig.worker.has_tripped(), "the sorter has spilled")?;
    kills::replace_killed(rig, status)
}

/// At least once, its successor sends rows and DDL again. Exactly once, it leaves an aborted transaction in the topic.
async fn writer_killed(rig: &mut Rig<Relayed>, step: &str) -> Result<()> {
    rig.bank.hurry(true);
    rig.linger(1).await;
    let writer = &rig.servers.upstream()?.1;
    writer.arm(&format!("{step} kill"))?;
    rig.bank.alter().await?;
    rig.bank.hurry(false);
    writer.wait_for_exit().await?;
    let killed = rig.servers.replace_writer(|feed| feed)?;
    rig.fired(killed.has_tripped(), "the writer has reached the step")
}

/// What it had in hand lands behind its successor's watermarks, and would take rows back if it were applied.
async fn writer_stale(rig: &mut Rig<Relayed>) -> Result<()> {
    let writer = &rig.servers.upstream()?.1;
    writer.arm("sent freeze")?;
    writer.wait_until_frozen().await?;
    let sleeper = rig.servers.replace_writer(|feed| feed)?;
    rig.flowing().await?;
    sleeper.signal(Signal::CONT)?;
    sleeper.wait_for_reason("Superseded").await?;
    rig.fired(sleeper.has_tripped(), "the writer has frozen at the step")
}

async fn target_killed(rig: &mut Rig<Relayed>) -> Result<()> {
    rig.servers.ends.target.process().stop(Signal::KILL).await?;
    rig.fired(rig.servers.ends.target.connect().await.is_err(), "the target is down")?;
    rig.named(&[UNAVAILABLE]).await?;
    rig.servers.ends.target.restart().await
}

async fn broker_killed(rig: &mut Rig<Relayed>) -> Result<()> {
    let status = rig.servers.broker().await?.process().stop(Signal::KILL).await?;
    rig.fired(!status.success(), "the broker is dead")?;
    rig.named(&["ErrSourceUnavailable"]).await?;
    rig.servers.own_broker.as_mut().context("the broker is shared")?.restart().await
}

/// The writer takes to the new partitions at once, so keys move, and only the merge keeps their order.
async fn partitions_added(rig: &mut Rig<Relayed>) -> Result<()> {
    let (relay, writer) = rig.servers.upstream()?;
    let (topic, count) = (relay.writer.topic.clone(), PARTITIONS + 2);
    writer.stop(Signal::TERM).await?;
    rig.servers.broker().await?.grow_topic(&topic, count).await?;
    rig.servers.replace_writer(|feed| feed.uri_parameter("partition-num", count))?;
    rig.end().await?;
    let records = rig.servers.broker().await?.records(&topic).await?;
    rig.fired(records.iter().any(|record| record.partition as usize >= PARTITIONS), "a new partition is in use")
}
