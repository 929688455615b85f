//! Workers in real pods, under the operator and `kubectl scale`. The cluster is their own, since its operator is killed.

use anyhow::{Context, Result, ensure};
use changefeed_crds::worker_pod::WORKER_LABEL;
use changefeed_e2e::{Cluster, DeployedFeed, Feed, Kafka, Mysql, PATIENCE, condition, eventually, skip};
use jiff::Timestamp;
use serde_json::Value;

use super::{Case, Course, Crew, Source, play};
use crate::binlog::random::{Random, seed};
use crate::faults::fault::Mode;

const COURSE: Course = Course { first: 1, with_kills: &[3, 2], gently: None };

mod acceptance {
    use super::*;

    #[test]
    #[ignore = "make acceptance runs it"]
    fn pods_from_mysql_go_from_one_to_three_to_two_with_kills() -> Result<()> {
        run([(Source::Mysql, Mode::ExactlyOnce), (Source::MysqlCopying, Mode::AtLeastOnce)])
    }

    #[test]
    #[ignore = "make acceptance runs it"]
    fn pods_from_kafka_go_from_one_to_three_to_two_with_kills() -> Result<()> {
        run(Mode::ALL.map(|mode| (Source::Kafka, mode)))
    }
}

fn run(cases: [(Source, Mode); 2]) -> Result<()> {
    if let Some(obstacle) = Cluster::obstacle() {
        return skip(obstacle);
    }
    let cluster = Cluster::start()?;
    cluster.enter(async || {
        cluster.install_chart().await?;
        let mysql = Mysql::start_with(Cluster::mysql_options()).await?;
        let kafka = Kafka::start_with(Cluster::kafka_options()).await?;
        let mut random = Random::seeded();
        for (source, mode) in cases {
            let (case, mut crew) = (Case { source, mode }, Pods { cluster: &cluster, feed: None });
            let played = play(&mut crew, (&mysql, &kafka), case, COURSE, random.fork()).await;
            let (outcome, tally) = played.with_context(|| format!("with seed {}", seed()))?;
            println!("{case}: {tally:?}; the slowest recovery took {:.1?}", outcome.recovery);
            crew.feed()?.kubectl.run(&["delete", &crew.feed()?.object]).await?;
        }
        Ok(())
    })
}

struct Pods<'a> {
    cluster: &'a Cluster,
    feed: Option<DeployedFeed>,
}

impl Pods<'_> {
    fn feed(&self) -> Result<&DeployedFeed> {
        self.feed.as_ref().context("none is applied")
    }

    /// Waits for a running pod of that worker, other than `old`.
    async fn pod(&self, index: usize, old: &Value) -> Result<Value> {
        // The only worker of a feed has no such label.
        let is_its = |pod: &Value| pod["metadata"]["labels"][WORKER_LABEL].as_str().unwrap_or("0") == index.to_string();
        eventually(&format!("a pod of worker {index}"), PATIENCE, async || {
            let pods = self.feed()?.kubectl.list(&["pods"]).await?;
            let is_new = |pod: &Value| pod["metadata"]["uid"] != old["metadata"]["uid"];
            pods.into_iter().find(|pod| is_its(pod) && is_new(pod) && runs(pod)).context("none runs")
        })
        .await
    }
}

fn runs(pod: &Value) -> bool {
    pod["status"]["containerStatuses"][0]["state"]["running"].is_object()
}

impl Crew for Pods<'_> {
    async fn apply(&mut self, feed: &Feed) -> Result<()> {
        if self.feed.is_none() {
            self.feed = Some(DeployedFeed::new(self.cluster.create_namespace(&feed.namespace).await?, &feed.name));
        }
        self.feed()?.kubectl.apply(&feed.manifest()).await.map(drop)
    }

    /// The frozen worker cannot drain, so the operator dies while it waits for the old pods to end. Worker 0 dies
    /// as soon as it is seen to run, which may be within the hand-over.
    async fn scale_roughly(&mut self, feed: &Feed, frozen: usize, _random: &mut Random) -> Result<()> {
        let (deployed, none) = (self.feed()?, Value::Null);
        let (first, sleeper) = (self.pod(0, &none).await?, self.pod(frozen, &none).await?);
        deployed.kubectl.run(&["scale", &deployed.object, &format!("--replicas={}", feed.workers())]).await?;
        eventually("the operator to stop the old workers", PATIENCE, async || {
            let name = sleeper["metadata"]["name"].as_str().context("no name")?;
            let pod = deployed.kubectl.get(&["pod", name]).await?;
            ensure!(pod["metadata"]["deletionTimestamp"].is_string(), "{name} is not being deleted");
            Ok(())
        })
        .await?;

        let operators = self.cluster.in_namespace(Cluster::OPERATOR_NAMESPACE).list(&["pods"]).await?;
        ensure!(operators.iter().any(runs), "the fault did not fire: no operator runs");
        for operator in operators.iter().filter(|pod| runs(pod)) {
            self.cluster.signal_pod(operator, "SIGKILL").await?;
        }
        self.cluster.signal_pod(&sleeper, "SIGKILL").await?;
        self.cluster.signal_pod(&self.pod(0, &first).await?, "SIGKILL").await
    }

    async fn freeze(&self, index: usize) -> Result<()> {
        self.cluster.signal_pod(&self.pod(index, &Value::Null).await?, "SIGSTOP").await
    }

    async fn kill(&mut self, index: usize) -> Result<()> {
        self.cluster.signal_pod(&self.pod(index, &Value::Null).await?, "SIGKILL").await
    }

    async fn wait_until_ready(&self, count: usize) -> Result<()> {
        let feed = self.feed()?;
        let lines = |status: &Value| status["workers"].as_array().map_or(1, Vec::len);
        let is_ready = |status: &Value| condition(status, "Ready")["status"] == "True" && lines(status) == count;
        feed.wait_for_status(&format!("{count} workers to be Ready"), is_ready).await?;
        let pods = feed.kubectl.list(&["pods"]).await?.len();
        ensure!(pods == count, "{count} workers have {pods} pods");
        Ok(())
    }

    async fn wait_for_copy(&self) -> Result<()> {
        let is_over = |status: &Value| condition(status, "Ready")["reason"] == "Streaming";
        self.feed()?.wait_for_status("the copy to end", is_over).await.map(drop)
    }

    async fn checkpoint_time(&self, index: usize) -> Result<Timestamp> {
        let status = self.feed()?.resource().await?["status"].take();
        let time = status["workers"][index]["checkpointTime"].as_str();
        Ok(time.with_context(|| format!("status has no time of it: {status}"))?.parse()?)
    }

    async fn describe(&self) -> String {
        let operator = self.cluster.in_namespace(Cluster::OPERATOR_NAMESPACE).describe_namespace().await;
        match &self.feed {
            Some(feed) => feed.kubectl.describe_namespace().await + &operator,
            None => operator,
        }
    }
}
