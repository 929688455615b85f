//! The chart's values, rights and life cycle.

use anyhow::Result;
use serde_json::json;

use super::{DEPLOYMENT, FEED, Installation, chart_path, feed};

const CRD: &str = "crd/changefeeds.changefeed.dev";

#[tokio::test]
async fn the_chart_lints_and_refuses_unknown_values() -> Result<()> {
    let installation = Installation::shared().await?;
    installation.server.helm(&["lint", "--strict", &chart_path()]).await?;
    for (value, named) in [("image.pullPolicy=Sometimes", "pullPolicy"), ("replicas=2", "replicas")] {
        let error = installation.helm("template", &["--set", value]).await.expect_err(value).to_string();
        assert!(error.contains("schema") && error.matches(named).count() > 1, "{error}");
    }
    Ok(())
}

#[tokio::test]
async fn the_operator_may_not_touch_secrets() -> Result<()> {
    let operator = Installation::shared().await?.server.as_service_account("default", "changefeed-operator").await?;
    let rights = operator.run(&["auth", "can-i", "--list"]).await?;
    assert!(rights.contains("changefeeds") && !rights.contains("secrets") && !rights.contains("*.*"), "{rights}");
    Ok(())
}

#[tokio::test]
async fn values_reach_the_workers() -> Result<()> {
    let installation = Installation::start().await?;
    let values = "image.repository=local/cf,image.tag=v9,image.pullPolicy=Never,image.pullSecrets={pull},\
                  worker.logLevel=debug,worker.allowedServiceAccounts={cdc}";
    installation.helm("upgrade", &["--set", values]).await?;
    let deployment = installation.server.get(&["deployment/changefeed-operator"]).await?;
    let arguments = deployment["spec"]["template"]["spec"]["containers"][0]["args"].as_array().into_iter().flatten();
    let arguments: Vec<_> = arguments.filter_map(|it| it.as_str()).filter(|it| !it.starts_with("--listen")).collect();
    let _operator = installation.start_operator(&arguments).await?;

    let namespace = installation.namespace().await?;
    namespace.apply_feed(&[("pod.serviceAccountName", json!("cdc"))]).await?;
    let pod = namespace.wait_for(DEPLOYMENT, "to exist", |_| true).await?["spec"]["template"]["spec"].take();
    let worker = &pod["containers"][0];
    assert_eq!(
        json!([pod["serviceAccountName"], pod["imagePullSecrets"], worker["image"], worker["imagePullPolicy"]]),
        json!(["cdc", [{"name": "pull"}], "local/cf:v9", "Never"])
    );
    assert_eq!(
        worker["env"],
        json!([{"name": "RUST_LOG", "value": "debug"}, {"name": "TMPDIR", "value": "/var/spill"}])
    );
    Ok(())
}

#[tokio::test]
async fn upgrade_writes_the_crd_and_uninstall_keeps_it_with_its_feeds() -> Result<()> {
    let installation = Installation::start().await?;
    let server = &installation.server;
    server.run(&["delete", CRD]).await?;
    installation.helm("upgrade", &[]).await?;
    installation.wait_for_crd().await?;
    server.apply(&feed(&[]).to_string()).await?;

    server.helm(&["uninstall", "changefeed"]).await?;
    assert!(server.get(&[CRD]).await?["metadata"]["deletionTimestamp"].is_null());
    installation.helm("install", &[]).await?;
    server.get(&[FEED]).await.map(drop)
}
