//! Three series for each feed. Alerts need them from here, since a feed that is suspended or has no pod has no worker
//! to scrape.

use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::decide::feed::Feed;
use crate::decide::verdict::Verdict;

#[derive(Clone, Default)]
pub struct FeedMetrics {
    states: Family<Standing, Gauge>,
    checkpoints: Family<Name, Gauge>,
    workers: Family<Name, Gauge>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Name {
    namespace: String,
    feed: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Standing {
    state: &'static str,
    reason: &'static str,
    #[prometheus(flatten)]
    name: Name,
}

/// One feed's series, which last until this is dropped.
pub struct Shown {
    metrics: FeedMetrics,
    standing: Standing,
}

impl FeedMetrics {
    pub fn register(&self, registry: &mut Registry) {
        registry.register("feed_state", "1 for each feed's current state and reason", self.states.clone());
        let help = "The time of the checkpoint in each feed's status";
        registry.register("feed_checkpoint_timestamp_seconds", help, self.checkpoints.clone());
        registry.register("feed_workers", "The workers that each feed's spec asks for", self.workers.clone());
    }

    /// `shown` is what the last call for this feed left.
    pub fn show(&self, shown: &mut Option<Shown>, feed: &Feed, verdict: &Verdict) {
        let (state, reason) = (verdict.state.as_str(), verdict.reason);
        let Shown { standing, .. } = shown.get_or_insert_with(|| {
            let name = Name { namespace: feed.namespace.clone(), feed: feed.name.clone() };
            Shown { metrics: self.clone(), standing: Standing { state, reason, name } }
        });
        // The new series comes first: a scrape that found neither would make alerts start their wait again.
        if (standing.state, standing.reason) != (state, reason) {
            let next = Standing { state, reason, name: standing.name.clone() };
            self.states.get_or_create(&next).set(1);
            self.states.remove(&std::mem::replace(standing, next));
        }
        self.states.get_or_create(standing).set(1);
        self.workers.get_or_create(&standing.name).set(feed.workers().into());
        match feed.status.checkpoint.as_ref().and_then(|checkpoint| checkpoint.known_time()) {
            Some(time) => _ = self.checkpoints.get_or_create(&standing.name).set(time.as_second()),
            None => _ = self.checkpoints.remove(&standing.name),
        }
    }
}

impl Drop for Shown {
    fn drop(&mut self) {
        self.metrics.states.remove(&self.standing);
        self.metrics.checkpoints.remove(&self.standing.name);
        self.metrics.workers.remove(&self.standing.name);
    }
}
