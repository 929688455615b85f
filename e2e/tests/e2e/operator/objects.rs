//! What the operator makes of a spec, and what it does when it cannot.

use anyhow::Result;
use serde_json::{Value, json};

use super::stand_in::StandIn;
use super::{CONFIG_MAP, DEPLOYMENT, FEED, Installation, message_of_true};

fn has_replicas(count: i32) -> impl Fn(&Value) -> bool {
    move |deployment| deployment["spec"]["replicas"] == count
}

#[tokio::test]
async fn an_invalid_spec_stops_the_worker_and_names_the_field() -> Result<()> {
    let namespace = Installation::shared().await?.namespace().await?;
    namespace.apply_feed(&[]).await?;
    let _worker = StandIn::start(&namespace).await?;
    namespace.wait_for_reason("Streaming").await?;

    for (path, value, expected) in [
        ("sink.uri", json!("kafka://127.0.0.1/t?compresion=lz4"), "the nearest known parameter is `compression`"),
        ("filter.rules", json!(["shop.*", "shop"]), "spec.filter.rules[1]"),
        ("pod.serviceAccountName", json!("admin"), "spec.pod.serviceAccountName"),
        ("pod.labels", json!({"changefeed.dev/feed": "other"}), "spec.pod.labels"),
    ] {
        namespace.apply_feed(&[(path, value)]).await?;
        let status = namespace.wait_for_reason("ErrInvalidSpec").await?;
        assert!(message_of_true(&status, "Stalled").contains(expected), "{status}");
        assert_eq!(namespace.get(&[DEPLOYMENT]).await?["spec"]["replicas"], 0);
    }

    namespace.apply_feed(&[]).await?;
    namespace.wait_for(DEPLOYMENT, "to run again", has_replicas(1)).await.map(drop)
}

#[tokio::test]
async fn a_pod_that_kubernetes_refuses_stalls_the_feed() -> Result<()> {
    let namespace = Installation::shared().await?.namespace().await?;
    for (path, value, expected) in [
        ("pod.labels", json!({"team": "two words"}), "two words"),
        ("pod.resources", json!({"requests": {"cpu": 2}, "limits": {"cpu": 1}}), "cpu limit"),
    ] {
        namespace.apply_feed(&[(path, value)]).await?;
        let status = namespace.wait_for_reason("ErrWorkerRefused").await?;
        assert!(message_of_true(&status, "Stalled").contains(expected), "{status}");
    }
    Ok(())
}

#[tokio::test]
async fn someone_elses_object_is_left_alone() -> Result<()> {
    for (object, create) in [
        (DEPLOYMENT, ["create", "deployment", "changefeed-orders", "--image=theirs"]),
        (CONFIG_MAP, ["create", "configmap", "changefeed-orders", "--from-literal=owner=them"]),
    ] {
        let namespace = Installation::shared().await?.namespace().await?;
        namespace.run(&create).await?;
        let theirs = namespace.get(&[object]).await?;

        namespace.apply_feed(&[]).await?;
        let status = namespace.wait_for_reason("ErrNameTaken").await?;
        assert!(message_of_true(&status, "Stalled").contains("changefeed-orders exists"), "{status}");
        namespace.apply_feed(&[("suspend", json!(true))]).await?;
        namespace.wait_for_reason("Suspended").await?;
        assert_eq!(namespace.get(&[object]).await?, theirs);

        namespace.apply_feed(&[]).await?;
        namespace.wait_for_reason("ErrNameTaken").await?;
        namespace.run(&["delete", object]).await?;
        namespace.wait_for_reason("WorkerPending").await?;
    }
    Ok(())
}

#[tokio::test]
async fn owned_objects_are_repaired() -> Result<()> {
    let namespace = Installation::shared().await?.namespace().await?;
    namespace.apply_feed(&[]).await?;
    let original = namespace.wait_for(DEPLOYMENT, "to exist", |_| true).await?;
    let is_as_before = |deployment: &Value| deployment["spec"] == original["spec"];

    namespace.run(&["set", "image", DEPLOYMENT, "worker=other"]).await?;
    namespace.wait_for(DEPLOYMENT, "to have its image back", is_as_before).await?;
    namespace.run(&["delete", DEPLOYMENT, CONFIG_MAP]).await?;
    namespace.wait_for(DEPLOYMENT, "to be back", is_as_before).await?;
    namespace.wait_for(CONFIG_MAP, "to be back", |_| true).await.map(drop)
}

#[tokio::test]
async fn suspend_waits_for_the_pod_and_keeps_the_checkpoint() -> Result<()> {
    let namespace = Installation::shared().await?.namespace().await?;
    namespace.apply_feed(&[]).await?;
    let worker = StandIn::start(&namespace).await?;
    let running = namespace.wait_for_reason("Streaming").await?;

    namespace.apply_feed(&[("suspend", json!(true))]).await?;
    namespace.wait_for_reason("Suspending").await?;
    assert_eq!(namespace.get(&[DEPLOYMENT]).await?["spec"]["replicas"], 0);
    namespace.run(&["delete", &worker.pod]).await?;
    assert_eq!(namespace.wait_for_reason("Suspended").await?["checkpoint"], running["checkpoint"]);

    namespace.apply_feed(&[]).await?;
    namespace.wait_for(DEPLOYMENT, "to run again", has_replicas(1)).await.map(drop)
}

#[tokio::test]
async fn a_feed_created_again_inherits_neither_pod_nor_checkpoint_id() -> Result<()> {
    let namespace = Installation::shared().await?.namespace().await?;
    namespace.apply_feed(&[]).await?;
    let _worker = StandIn::start(&namespace).await?;
    namespace.wait_for(CONFIG_MAP, "to hold the id", |map| map["data"]["checkpoint-id"] == "first").await?;

    // No garbage collector runs here, so the objects stay as they do in a cluster for a moment.
    namespace.run(&["delete", FEED]).await?;
    namespace.apply_feed(&[]).await?;
    assert!(namespace.wait_for_reason("WorkerPending").await?["checkpoint"].is_null());
    assert_eq!(namespace.get(&[CONFIG_MAP]).await?["data"]["checkpoint-id"], "");
    let owners = namespace.get(&[DEPLOYMENT]).await?["metadata"]["ownerReferences"].take();
    assert_eq!(owners.as_array().map(Vec::len), Some(1));
    assert_eq!(owners[0]["uid"], namespace.get(&[FEED]).await?["metadata"]["uid"]);
    Ok(())
}
