//! Three brokers, of which some die, freeze or restart, and a topic that changes under the feed.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, KafkaCluster, KafkaOptions, Mysql, PATIENCE, eventually};
use tokio::net::TcpStream;

use super::short_set;
use crate::faults::fault::{Fault, Mode, fault};
use crate::faults::rig::{PROMISED, Rig, Servers, last_lines};
use crate::faults::sinks::{PARTITIONS, Topic};

/// The worker gives up a message after 30 s.
const PAST_THE_MESSAGE_TIMEOUT: Duration = Duration::from_secs(35);
const LIMIT: &str = "max.message.bytes";

pub struct Three {
    mysql: Mysql,
    kafka: KafkaCluster,
}

impl Servers for Three {
    type Sink = Topic;

    async fn start() -> Result<Self> {
        // Kafka's own default, which must not become that of the checkpoint topic.
        let options = KafkaOptions::default().property("default.replication.factor", 1);
        let (mysql, kafka) = tokio::try_join!(Mysql::start(), KafkaCluster::start_with(options))?;
        Ok(Self { mysql, kafka })
    }

    fn source(&self) -> &Mysql {
        &self.mysql
    }

    fn sink(&self) -> Result<Topic> {
        Ok(Topic::at(self.kafka.bootstrap()))
    }

    /// Without `partition-num`, only the checkpoint says how many partitions the feed began with.
    async fn adapt(&mut self, feed: Feed) -> Result<Feed> {
        self.kafka.create_replicated_topic(&feed.topic, PARTITIONS, 3, &[]).await?;
        let uri = feed.spec["sink"]["uri"].as_str().context("no URI")?;
        let uri = uri.replace(&format!("partition-num={PARTITIONS}&"), "");
        ensure!(!uri.contains("partition-num"), "{uri}");
        Ok(feed.set("sink.uri", uri))
    }

    fn logs(&self) -> String {
        let log = |broker| {
            let log = self.kafka.broker(broker).process().logs();
            let lines = log.lines().rev().filter(|line| !line.starts_with("\tat ") && !line.contains("KafkaConfig"));
            let mut lines = Vec::from_iter(lines.take(6));
            lines.reverse();
            last_lines(&lines.join("\n"))
        };
        KafkaCluster::BROKERS.map(|broker| format!("---- broker {broker} ----\n{}\n", log(broker))).concat()
    }
}

pub fn faults() -> Vec<Fault<Three>> {
    vec![
        fault!("data-leader-killed", leader_killed, |feed| feed.topic.clone()),
        fault!("checkpoint-leader-killed", leader_killed, Feed::checkpoint_topic),
        fault!("leader-frozen", leader_frozen),
        fault!("two-brokers-frozen", two_frozen).may_repeat(),
        fault!("all-brokers-down", all_down).may_repeat(),
        fault!("brokers-rolled", rolling_restart),
        fault!("partitions-added", partitions_added),
        fault!("limit-lowered", limit_lowered).times(2).may_repeat(),
    ]
}

#[test]
fn a_feed_outlives_its_leader_and_changes_to_its_topic() -> Result<()> {
    short_set(faults(), Mode::ExactlyOnce, &["checkpoint-leader-killed", "partitions-added", "limit-lowered"])
}

async fn leader_killed(rig: &mut Rig<Three>, topic: fn(&Feed) -> String) -> Result<()> {
    let topic = topic(&rig.feed);
    let leader = rig.servers.kafka.leader_of(&topic, 0).await?;
    rig.servers.kafka.kill(leader).await?;
    goes_on_without(rig, leader, &topic).await?;
    rig.servers.kafka.launch(&[leader])?;
    rig.servers.kafka.wait_until_in_sync().await
}

/// As when its machine is lost: no connection breaks.
async fn leader_frozen(rig: &mut Rig<Three>) -> Result<()> {
    let topic = if rig.random.one_in(2) { rig.feed.topic.clone() } else { rig.feed.checkpoint_topic() };
    let leader = rig.servers.kafka.leader_of(&topic, 0).await?;
    rig.servers.kafka.freeze(leader)?;
    goes_on_without(rig, leader, &topic).await?;
    rig.servers.kafka.thaw(leader)?;
    rig.servers.kafka.wait_until_in_sync().await
}

/// Two copies are enough, so the feed must not wait for the third.
async fn goes_on_without(rig: &mut Rig<Three>, broker: usize, topic: &str) -> Result<()> {
    let lost = Instant::now();
    rig.flowing().await?;
    println!("without broker {broker} the feed stood for {:.1?}", lost.elapsed());
    ensure!(lost.elapsed() <= PROMISED, "without broker {broker} the feed stood for {:.1?}", lost.elapsed());
    let replicas = rig.servers.kafka.partitions((broker + 1) % 3, topic).await?.swap_remove(0);
    let is_replaced = replicas.all.len() == 3 && replicas.leader.is_some_and(|leader| leader != broker);
    rig.fired(is_replaced, &format!("another of three brokers leads {topic}: {replicas:?}"))
}

async fn two_frozen(rig: &mut Rig<Three>) -> Result<()> {
    let survivor = *rig.random.pick(&KafkaCluster::BROKERS);
    let frozen = [(survivor + 1) % 3, (survivor + 2) % 3];
    frozen.iter().try_for_each(|&broker| rig.servers.kafka.freeze(broker))?;
    let thaw_at = Instant::now() + PAST_THE_MESSAGE_TIMEOUT;
    rig.named(&["ErrSinkUnavailable"]).await?;
    tokio::time::sleep_until(thaw_at.into()).await;

    let partitions = rig.servers.kafka.partitions(survivor, &rig.feed.topic).await?;
    rig.fired(partitions.iter().all(|replicas| replicas.in_sync == [survivor]), "one copy alone is in sync")?;
    frozen.iter().try_for_each(|&broker| rig.servers.kafka.thaw(broker))?;
    ends_once_writable(rig).await
}

async fn ends_once_writable(rig: &mut Rig<Three>) -> Result<()> {
    rig.servers.kafka.wait_until_writable().await?;
    rig.end().await?;
    rig.servers.kafka.wait_until_in_sync().await
}

async fn all_down(rig: &mut Rig<Three>) -> Result<()> {
    let kafka = &rig.servers.kafka;
    tokio::try_join!(kafka.kill(0), kafka.kill(1), kafka.kill(2))?;
    for broker in KafkaCluster::BROKERS {
        let is_down = TcpStream::connect(rig.servers.kafka.broker(broker).address()).await.is_err();
        rig.fired(is_down, "no broker answers")?;
    }
    rig.named(&["ErrSinkUnavailable"]).await?;
    rig.linger(20).await;
    rig.servers.kafka.launch(&KafkaCluster::BROKERS)?;
    ends_once_writable(rig).await
}

/// As in an upgrade: each broker waits for the one before to be in sync again. The feed goes on meanwhile.
async fn rolling_restart(rig: &mut Rig<Three>) -> Result<()> {
    for broker in KafkaCluster::BROKERS {
        let old = rig.servers.kafka.broker(broker).process().id();
        rig.servers.kafka.stop(broker).await?;
        goes_on_without(rig, broker, &rig.feed.topic.clone()).await?;
        rig.servers.kafka.launch(&[broker])?;
        rig.servers.kafka.wait_until_in_sync().await?;
        rig.fired(rig.servers.kafka.broker(broker).process().id() != old, "the broker is a new process")?;
    }
    Ok(())
}

/// The feed keeps to the partitions that it began with, after a restart too, and says so. The judge fails a key that moves.
async fn partitions_added(rig: &mut Rig<Three>) -> Result<()> {
    let count = rig.servers.kafka.add_partitions(&rig.feed.topic, 2).await?;
    rig.fired(count > PARTITIONS, "the topic has more partitions")?;
    rig.flowing().await?;
    rig.restart_worker().await?;
    eventually("a warning of the new partitions", PATIENCE, async || {
        let report = rig.worker.report().await?;
        ensure!(report["warnings"].to_string().contains("has gained partitions"), "{report}");
        Ok(())
    })
    .await
}

/// Wide rows are on their way while the limit falls below them, and the worker has yet to read the new one.
async fn limit_lowered(rig: &mut Rig<Three>) -> Result<()> {
    const ROW_BYTES: u64 = 50_000;
    let (kafka, topic) = (&rig.servers.kafka, rig.feed.topic.clone());
    let usual = kafka.topic_config(&topic).await?.remove(LIMIT).context("no limit")?;
    let (lowered, is_lowered) = (ROW_BYTES / 2, std::cell::Cell::new(false));
    let lower = async {
        for broker in KafkaCluster::BROKERS {
            kafka.broker(broker).set_topic_config(&topic, LIMIT, lowered).await?;
        }
        is_lowered.set(true);
        anyhow::Ok(())
    };
    let write = async {
        while !is_lowered.get() {
            rig.bank.bulk(6, ROW_BYTES).await?;
        }
        rig.bank.bulk(6, ROW_BYTES).await
    };
    tokio::try_join!(write, lower)?;

    let report = rig.named(&["ErrMessageTooLarge"]).await?;
    rig.fired(report["message"].to_string().contains(&lowered.to_string()), "status gives the new limit")?;
    rig.servers.kafka.set_topic_config(&topic, LIMIT, usual).await
}
