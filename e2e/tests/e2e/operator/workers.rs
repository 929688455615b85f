//! `kubectl scale`, and the status of a feed with several workers.

use anyhow::{Result, ensure};
use changefeed_e2e::{PATIENCE, eventually};
use serde_json::{Value, json};

use super::stand_in::StandIn;
use super::{FEED, Installation, Namespace, message_of_true};

const DEPLOYMENTS: [&str; 3] = ["changefeed-orders", "changefeed1-orders", "changefeed2-orders"];

/// Waits until the feed's Deployments are these many, each with this many replicas.
async fn wait_for_deployments(namespace: &Namespace, count: usize, replicas: u32) -> Result<()> {
    let expected = Value::from_iter(DEPLOYMENTS[..count].iter().map(|name| (*name, replicas)));
    eventually(&format!("the Deployments {expected}"), PATIENCE, async || {
        let all = namespace.list(&["deployments"]).await?;
        let found =
            all.iter().map(|it| (it["metadata"]["name"].as_str().unwrap_or(""), it["spec"]["replicas"].clone()));
        let found = Value::from_iter(found);
        ensure!(found == expected, "{found}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn kubectl_scale_stops_all_workers_first_and_status_sums_them_up() -> Result<()> {
    let namespace = Installation::shared().await?.namespace().await?;
    let scale = async |count: u32| namespace.run(&["scale", FEED, &format!("--replicas={count}")]).await;
    namespace.apply_feed(&[]).await?;
    let single = StandIn::start(&namespace).await?;
    assert_eq!(namespace.wait_for_reason("Streaming").await?["replicas"], 1);
    let refusal = scale(0).await.unwrap_err().to_string();
    assert!(refusal.contains("spec.workers"), "{refusal}");

    scale(3).await?;
    let status = namespace.wait_for_reason("Rescaling").await?;
    assert!(message_of_true(&status, "Reconciling").contains("waiting for worker 0 to stop"), "{status}");
    wait_for_deployments(&namespace, 1, 0).await?;
    namespace.run(&["delete", &single.pod]).await?;
    wait_for_deployments(&namespace, 3, 1).await?;

    let mut workers = Vec::new();
    for name in DEPLOYMENTS {
        workers.push(StandIn::start_of(&namespace, &format!("deployment/{name}")).await?);
    }
    namespace.wait_for_reason("Streaming").await?;
    let stored = namespace.get(&[FEED, "--subresource=scale"]).await?;
    assert_eq!([&stored["spec"]["replicas"], &stored["status"]["replicas"]], [3, 3]);
    workers[2].change_report(|report| {
        (report["state"], report["reason"]) = (json!("Blocked"), json!("ErrMessageTooLarge"));
        (report["ready"], report["message"]) = (json!(false), json!("too big"));
        report["position"]["time"] = json!("2026-01-01T00:00:00Z");
        report["share"] = json!({"worker": 2, "workers": 3, "description": "7 tables"});
    });
    let status = namespace.wait_for_reason("ErrMessageTooLarge").await?;
    assert!(message_of_true(&status, "Stalled").starts_with("ErrMessageTooLarge: worker 2: too big"), "{status}");
    assert_eq!([&status["checkpoint"]["time"], &status["workers"][2]["share"]], ["2026-01-01T00:00:00Z", "7 tables"]);
    assert_eq!([0, 1, 2].map(|index| &status["workers"][index]["state"]), ["Running", "Running", "Blocked"]);
    let plugin = async |words: &[&str]| namespace.finish(&[&["changefeed"], words, &["orders"]].concat(), "").await;
    let screen = plugin(&["status"]).await?.stdout;
    assert!(screen.contains("2: Blocked (ErrMessageTooLarge); 7 tables"), "{screen}");
    let notes = plugin(&["logs"]).await?.stderr;
    assert!(notes.contains("This is worker 2 of 3"), "{notes}");

    scale(2).await?;
    wait_for_deployments(&namespace, 3, 0).await?;
    namespace.run(&["delete", &workers[0].pod, &workers[1].pod]).await?;
    namespace.wait_for_reason("Rescaling").await?;
    let notes = plugin(&["logs", "--worker=1"]).await?.stderr;
    assert!(notes.contains("worker 1 of") && notes.contains("has no pod"), "{notes}");
    wait_for_deployments(&namespace, 3, 0).await?;
    namespace.run(&["delete", &workers[2].pod]).await?;
    wait_for_deployments(&namespace, 2, 1).await?;
    assert_eq!(namespace.wait_for_reason("WorkerPending").await?["checkpoint"]["id"], "first");

    namespace.patch(FEED, &json!({"spec": {"suspend": true}})).await?;
    wait_for_deployments(&namespace, 2, 0).await?;

    let whole = json!({"debezium": {"dialect": "connect", "provide-transaction-metadata": true}});
    namespace.patch(FEED, &json!({"spec": {"workers": 1, "sink": whole}})).await?;
    let refusal = scale(2).await.unwrap_err().to_string();
    assert!(refusal.contains("must be 1 with sink.debezium.provide-transaction-metadata"), "{refusal}");
    Ok(())
}
