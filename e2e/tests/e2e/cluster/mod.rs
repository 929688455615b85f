//! The product as it is deployed: the chart, the operator and workers in real pods, all under the
//! `restricted` Pod Security level.
//!
//! The scenarios share one cluster, one MySQL and one Kafka. Each has a namespace, a database and
//! a topic of its own.

mod claims;
mod copy;
mod delivery;
mod dist;
mod import;
mod lifecycle;
mod migration;
mod oversized_rows;
mod plugin;
mod resilience;
mod secrets;
mod storage;
mod trouble;
mod upgrade;

use std::ops::Deref;
use std::sync::{LazyLock, PoisonError, RwLock};

use anyhow::{Result, anyhow, ensure};
use changefeed_e2e::{Cluster, DeployedFeed, Feed, Kafka, Mysql, Orders, PATIENCE, eventually, skip};
use serde_json::{Value, json};

struct Stage {
    mysql: Mysql,
    kafka: Kafka,
    cluster: Cluster,
}

impl Stage {
    fn start() -> Result<Self> {
        let cluster = Cluster::start()?;
        // One after another: a first start installs, which blocks, and would use up another's time to start.
        let (mysql, kafka) = cluster.enter(async || {
            cluster.install_chart().await?;
            Ok((Mysql::start_with(Cluster::mysql_options()).await?, Kafka::start_with(Cluster::kafka_options()).await?))
        })?;
        Ok(Self { mysql, kafka, cluster })
    }
}

/// Held for reading by a scenario that needs the operator, and for writing by one that stops it.
static OPERATOR: RwLock<()> = RwLock::new(());

fn scenario(name: &str, steps: impl AsyncFnOnce(&Scenario) -> Result<()> + Send) -> Result<()> {
    let _shared = OPERATOR.read().unwrap_or_else(PoisonError::into_inner);
    play(name, steps)
}

/// A scenario during which no other runs.
fn scenario_alone(name: &str, steps: impl AsyncFnOnce(&Scenario) -> Result<()> + Send) -> Result<()> {
    let _alone = OPERATOR.write().unwrap_or_else(PoisonError::into_inner);
    play(name, steps)
}

fn play(name: &str, steps: impl AsyncFnOnce(&Scenario) -> Result<()> + Send) -> Result<()> {
    static STAGE: LazyLock<Result<Stage>> = LazyLock::new(Stage::start);
    if let Some(obstacle) = Cluster::obstacle() {
        return skip(obstacle);
    }
    let stage = STAGE.as_ref().map_err(|error| anyhow!("the cluster did not start: {error:#}"))?;
    let _curtain = Curtain { cluster: &stage.cluster, namespace: name };
    stage.cluster.enter(async || steps(&Scenario::prepare(stage, name).await?).await)
}

/// However a scenario ends, prints what would explain a failure, and stops its worker.
struct Curtain<'a> {
    cluster: &'a Cluster,
    namespace: &'a str,
}

impl Drop for Curtain<'_> {
    fn drop(&mut self) {
        let _ = self.cluster.enter(async || {
            let kubectl = self.cluster.in_namespace(self.namespace);
            let operator = self.cluster.in_namespace(Cluster::OPERATOR_NAMESPACE);
            eprintln!("{}{}", kubectl.describe_namespace().await, operator.describe_namespace().await);
            kubectl.run(&["delete", "changefeeds", "--all", "--wait=false"]).await
        });
    }
}

/// An empty table, and a feed of it that has not been applied yet.
struct Scenario {
    cluster: &'static Cluster,
    mysql: &'static Mysql,
    kafka: &'static Kafka,
    orders: Orders<'static>,
    feed: Feed,
    deployed: DeployedFeed,
}

impl Scenario {
    async fn prepare(Stage { mysql, kafka, cluster }: &'static Stage, name: &str) -> Result<Self> {
        let database = name.replace('-', "_");
        let mut feed = Feed::new(name, mysql, kafka).set("filter.rules", json!([format!("{database}.*")]));
        feed.namespace = name.to_owned();
        let orders = Orders::create(mysql, &database, kafka, &feed.topic).await?;
        let deployed = DeployedFeed::new(cluster.create_namespace(name).await?, &feed.name);
        Ok(Self { cluster, mysql, kafka, orders, feed, deployed })
    }

    /// Applies `feed` and waits until it is Ready. Returns the resource.
    async fn start(&self, feed: &Feed) -> Result<Value> {
        self.kubectl.apply(&feed.manifest()).await?;
        self.wait_until_ready().await
    }

    /// Starts the feed as it is, and sees row 1 delivered.
    async fn start_and_deliver_one(&self) -> Result<Value> {
        let resource = self.start(&self.feed).await?;
        self.orders.insert(1).await?;
        self.orders.wait_for_exactly(&[1]).await?;
        Ok(resource)
    }

    /// The feed's line of `kubectl get cf`, split into its six columns after the name.
    async fn columns(&self) -> Result<[String; 6]> {
        let table = self.kubectl.run(&["get", "cf"]).await?;
        let (header, line) = table.trim_end().split_once('\n').ok_or_else(|| anyhow!("no feed in {table}"))?;
        let titles = ["READY", "STATE", "LAG", "CHECKPOINT", "AGE", "MESSAGE"];
        ensure!(header.split_whitespace().skip(1).eq(titles), "{table}");
        let mut rest = line;
        let mut columns = titles.map(|_| String::new());
        for (title, column) in titles.iter().zip(&mut columns).rev() {
            let (before, cell) = rest.split_at(header.find(title).unwrap_or_default().min(rest.len()));
            (rest, *column) = (before, cell.trim().to_owned());
        }
        Ok(columns)
    }

    /// Waits for an Event about the feed, of the type `Normal` or `Warning`, and returns it.
    async fn wait_for_event(&self, kind: &str, reason: &str) -> Result<Value> {
        let selector = format!("--field-selector=involvedObject.kind=Changefeed,type={kind}");
        eventually(&format!("a {kind} event {reason}"), PATIENCE, async || {
            let events = self.kubectl.list(&["events", &selector]).await?;
            let reasons: Vec<_> = events.iter().map(|event| event["reason"].to_string()).collect();
            events.into_iter().find(|event| event["reason"] == reason).ok_or_else(|| anyhow!("{reasons:?}"))
        })
        .await
    }

    async fn wait_for_no_pods(&self) -> Result<()> {
        eventually("the pods to be gone", PATIENCE, async || {
            let pods = self.kubectl.run(&["get", "pods", "-o", "name"]).await?;
            ensure!(pods.is_empty(), "{pods}");
            Ok(())
        })
        .await
    }
}

impl Deref for Scenario {
    type Target = DeployedFeed;

    fn deref(&self) -> &DeployedFeed {
        &self.deployed
    }
}
