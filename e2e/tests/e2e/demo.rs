//! The demo reaches its end. It checks each of its claims against the topic on the way.

use std::process::Command;

use anyhow::Result;
use changefeed_e2e::{Cluster, Run, skip};

#[tokio::test]
async fn the_demo_plays_on_a_cluster() -> Result<()> {
    match Cluster::obstacle() {
        Some(obstacle) => skip(obstacle),
        None => play(&[], "kubectl get cf").await,
    }
}

#[tokio::test]
async fn the_demo_plays_without_a_cluster() -> Result<()> {
    play(&["--no-cluster"], "changefeed-worker run orders.yaml").await
}

async fn play(arguments: &[&str], command_shown: &str) -> Result<()> {
    let screen = Command::new(env!("CARGO_BIN_EXE_changefeed-demo")).args(arguments).run().await?;
    for text in [command_shown, "ErrMessageTooLarge", "Nobody touched the feed", "The end"] {
        assert!(screen.contains(text), "no {text} in:\n{screen}");
    }
    Ok(())
}
