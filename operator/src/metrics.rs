//! The operator's own metrics. Each worker serves those of its feed.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

type Label = [(&'static str, &'static str); 1];

pub struct Metrics {
    registry: Registry,
    feeds: Family<Label, Gauge>,
    writes: Family<Label, Counter>,
    reports: Family<Label, Counter>,
    pub reconciles: Counter,
    pub reconcile_errors: Counter,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("changefeed_operator"),
            feeds: Family::default(),
            writes: Family::default(),
            reports: Family::default(),
            reconciles: Counter::default(),
            reconcile_errors: Counter::default(),
        };
        let registry = &mut metrics.registry;
        registry.register("feeds", "Feeds, by state", metrics.feeds.clone());
        registry.register("writes", "Writes sent to the API server, by object", metrics.writes.clone());
        registry.register("reports", "Requests for a worker's report, by outcome", metrics.reports.clone());
        registry.register("reconciles", "Passes over a feed", metrics.reconciles.clone());
        registry.register("reconcile_errors", "Passes that failed", metrics.reconcile_errors.clone());
        metrics
    }
}

impl Metrics {
    pub fn feeds_in(&self, state: &'static str) -> Gauge {
        self.feeds.get_or_create(&[("state", state)]).clone()
    }

    pub fn count_write(&self, object: &'static str) {
        self.writes.get_or_create(&[("object", object)]).inc();
    }

    pub fn count_report(&self, outcome: &'static str) {
        self.reports.get_or_create(&[("outcome", outcome)]).inc();
    }

    /// In the OpenMetrics text format.
    pub fn encode(&self) -> Result<String, std::fmt::Error> {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).map(|()| text)
    }
}
