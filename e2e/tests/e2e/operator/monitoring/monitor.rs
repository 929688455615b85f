//! The chart's monitoring, pointed at the real pods of a cluster.

use anyhow::{Result, ensure};
use changefeed_e2e::{Cluster, Feed, PATIENCE, Prometheus, eventually};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::dashboard::View;
use super::scrape::wait_until_it_holds;
use super::targets::scrape_config;
use super::{EVERYTHING, Rendered, items};

pub struct Monitor<'a> {
    prometheus: Prometheus,
    dashboard: Value,
    feed: &'a Feed,
}

impl<'a> Monitor<'a> {
    /// With `feed` chosen in the dashboard's menus.
    pub async fn of_cluster(cluster: &Cluster, feed: &'a Feed) -> Result<Self> {
        let template = ["template", "changefeed", &cluster.dist().chart.to_string_lossy(), "--set", EVERYTHING];
        let rendered = Rendered::parse(&cluster.in_namespace(Cluster::OPERATOR_NAMESPACE).helm(&template).await?)?;
        let configs = rendered.all("PodMonitor").map(|monitor| scrape_config(monitor, cluster.kubeconfig()));
        let prometheus = Prometheus::start(&configs.collect::<Result<Vec<_>>>()?, rendered.rules()?).await?;
        Ok(Self { prometheus, dashboard: rendered.dashboard()?, feed })
    }

    pub async fn holds(&self, expression: &str) -> Result<()> {
        wait_until_it_holds(&self.prometheus, expression).await
    }

    /// Until each panel of that row has data.
    pub async fn wait_for_panels_of(&self, row: &str, since: Timestamp) -> Result<()> {
        let from_row = items(&self.dashboard["panels"]).iter().skip_while(|panel| panel["title"] != row);
        let panels = Vec::from_iter(from_row.skip(1).take_while(|panel| panel["type"] != "row"));
        ensure!(!panels.is_empty(), "the dashboard has no row {row}");
        let (part, view) =
            (json!({"panels": panels}), View { namespace: &self.feed.namespace, feed: &self.feed.name, since });
        eventually("data in every panel", PATIENCE, async || view.check_panels(&self.prometheus, &part).await).await
    }
}
