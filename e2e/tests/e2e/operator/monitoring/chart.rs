//! What the chart renders, judged without running a feed.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;
use changefeed_e2e::{Run, scratch_dir, tools};
use serde_json::json;

use super::{Installation, Rendered, items, read, text};

const CASES: &str = include_str!("alerts.yaml");

#[tokio::test]
async fn promtool_sees_each_alert_fire_and_stay_quiet_and_each_has_its_section() -> Result<()> {
    let rendered = Rendered::with(Installation::shared().await?, &[]).await?;
    let dir = scratch_dir("promtool")?;
    fs::write(dir.path().join("rules.json"), rendered.rules()?.to_string())?;
    fs::write(dir.path().join("cases.yaml"), CASES)?;
    for arguments in [["check", "rules", "rules.json"], ["test", "rules", "cases.yaml"]] {
        tools::promtool()?.current_dir(&dir).args(arguments).run().await?;
    }

    let page = read("docs/troubleshooting.md")?;
    let sections: BTreeSet<_> = page.lines().filter_map(|line| line.strip_prefix("## ")).collect();
    let sections: BTreeSet<_> = sections.into_iter().filter(|title| title.starts_with("Changefeed")).collect();
    assert_eq!(sections, rendered.alerts()?.iter().map(|alert| text(&alert["alert"])).collect());
    for alert in rendered.alerts()? {
        let name = text(&alert["alert"]);
        assert_eq!(alert["annotations"]["runbook_url"], format!("docs/troubleshooting.md#{}", name.to_lowercase()));
        let case = CASES.split("\n  - name: ").find(|case| case.starts_with(&format!("{name}\n"))).unwrap_or_default();
        assert!(case.contains("exp_samples: []") && case.contains("exp_samples: [{"), "{name} lacks a case");
    }
    Ok(())
}

#[tokio::test]
async fn monitoring_is_off_by_default_and_follows_its_values() -> Result<()> {
    let installation = Installation::shared().await?;
    let plain = installation.helm("template", &[]).await?;
    assert!(!plain.contains("monitoring.coreos.com") && !plain.contains("grafana"));

    // As after `helm upgrade --reuse-values` from a chart that had none of them.
    let unset = [
        "monitoring.alerts.runbookUrl=null,monitoring.alerts.lagSeconds=null,monitoring.alerts.disabled=null",
        "monitoring.alerts.labels=null,monitoring.alerts.ruleLabels=null,monitoring.podMonitor.labels=null",
        "monitoring.dashboard.labels=null,worker.maxUnavailable=null",
    ];
    let (usual, bare) = tokio::try_join!(Rendered::with(installation, &[]), Rendered::with(installation, &unset))?;
    for kind in ["PodMonitor", "PrometheusRule", "ConfigMap"] {
        assert_eq!(usual.first(kind)?, bare.first(kind)?);
    }

    let values = [
        "watchNamespaces={shop,bank}",
        "monitoring.podMonitor.labels.release=stack,monitoring.podMonitor.interval=15s",
        "monitoring.alerts.labels.release=stack,monitoring.alerts.ruleLabels.team=data",
        "monitoring.alerts.runbookUrl=https://wiki.example/cdc,monitoring.alerts.disabled={ChangefeedNotReady}",
        "monitoring.dashboard.namespace=grafana",
        "worker.maxUnavailable=0",
    ];
    let rendered = Rendered::with(installation, &values).await?;
    let monitors = rendered.all("PodMonitor").map(|monitor| {
        let spec = &monitor["spec"];
        json!([
            monitor["metadata"]["labels"]["release"],
            spec["namespaceSelector"],
            spec["podMetricsEndpoints"][0]["interval"]
        ])
    });
    let expected =
        [json!(["default"]), json!(["shop", "bank"])].map(|names| json!(["stack", {"matchNames": names}, "15s"]));
    assert_eq!(Vec::from_iter(monitors), expected);

    assert_eq!(rendered.first("PrometheusRule")?["metadata"]["labels"]["release"], "stack");
    for alert in rendered.alerts()? {
        let expression = text(&alert["expr"]);
        assert!(expression.contains(r#"namespace=~"shop|bank""#) || expression.contains(r#"namespace="default""#));
        assert!(text(&alert["annotations"]["runbook_url"]).starts_with("https://wiki.example/cdc#changefeed"));
        assert!(alert["labels"]["team"] == "data" && alert["labels"]["severity"].is_string(), "{alert}");
        assert!(!["ChangefeedNotReady", "ChangefeedRolloutStuck"].contains(&text(&alert["alert"])), "{alert}");
    }
    let misspelt = Rendered::with(installation, &["monitoring.alerts.disabled={Lagging}"]).await.err();
    assert!(misspelt.is_some_and(|error| error.to_string().contains("there is no alert Lagging")));

    let metadata = &rendered.first("ConfigMap")?["metadata"];
    assert_eq!(json!([metadata["namespace"], metadata["labels"]["grafana_dashboard"]]), json!(["grafana", "1"]));
    let dashboard = rendered.dashboard()?;
    let rows = items(&dashboard["panels"]).iter().filter(|panel| panel["type"] == "row").map(|row| text(&row["title"]));
    assert_eq!(
        Vec::from_iter(rows).join(", "),
        "Feed, Workers, Pipeline, Sorter, Spill, Source, Sink, Storage, Target database, Server, Operator"
    );
    let mut cells = BTreeSet::new();
    for panel in items(&dashboard["panels"]) {
        let [x, y, width, height] = ["x", "y", "w", "h"].map(|key| panel["gridPos"][key].as_u64().unwrap());
        let mut own = (x..x + width).flat_map(|x| (y..y + height).map(move |y| (x, y)));
        assert!(own.all(|cell| cell.0 < 24 && cells.insert(cell)), "{} has no place of its own", panel["title"]);
    }
    Ok(())
}
