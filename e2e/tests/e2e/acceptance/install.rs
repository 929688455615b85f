//! A worker installed with cargo needs nothing from the checkout.
//!
//! This compiles most dependencies again, since the worker alone has fewer of their features. `make lint` checks that
//! it compiles with those, and the demo's test runs the same example.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use changefeed_e2e::{Kafka, Mysql, Orders, Run, Worker, product, scratch_dir, tools};

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_worker_installed_from_git_runs_the_example() -> Result<()> {
    let root = scratch_dir("installed")?;
    install(root.path()).await?;

    let (mysql, kafka) = (Mysql::start().await?, Kafka::start().await?);
    let orders = Orders::create(&mysql, "shop", &kafka, "orders").await?;
    let example = product::example_for(&mysql, &kafka).await?;
    let worker = Worker::start_program(&root.path().join("bin/changefeed-worker"), &example, &[])?;
    worker.wait_until_ready().await?;
    orders.insert(1).await?;
    orders.wait_for_exactly(&[1]).await?;

    let events = worker.tail().await?;
    assert_eq!(events.len(), 1, "{events:?}");
    Ok(())
}

async fn install(root: &Path) -> Result<()> {
    // Cargo keeps a copy for each URL that it has seen, so the repository stays in one place.
    let repository = tools::cache_dir()?.join("snapshot.git");
    let lock = File::create(repository.with_extension("lock"))?;
    lock.lock()?;
    commit_working_tree(&repository).await?;

    // Sharing the checkout's intermediate files saves compiling the dependencies again.
    let worker = product::binary("changefeed-worker")?;
    let build_dir = worker.ancestors().nth(2).context("no target folder")?;
    product::cargo()
        .current_dir(root)
        .env("CARGO_BUILD_BUILD_DIR", build_dir)
        .args(["install", "--locked", "--debug", "--target-dir=target", "--root=."])
        .args(["--git", &format!("file://{}", repository.display()), "changefeed-worker"])
        .run()
        .await
        .map(drop)
}

/// Makes `repository` hold one commit: the checkout as it is now, less what git ignores.
async fn commit_working_tree(repository: &Path) -> Result<()> {
    if repository.exists() {
        fs::remove_dir_all(repository)?;
    }
    let git = async |arguments: &[&str]| {
        Command::new("git")
            .current_dir(product::checkout())
            // Neither the user's settings nor the variables of a git hook may apply.
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("GIT_DIR", repository)
            // The same files give the same commit, which cargo has built already.
            .envs(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2020-01-01T00:00:00Z")))
            .args(["-c", "user.name=e2e", "-c", "user.email=e2e@example.invalid"])
            .args(arguments)
            .run()
            .await
    };
    git(&["init", "--bare"]).await?;
    git(&["--work-tree=.", "add", "--all"]).await?;
    git(&["--work-tree=.", "commit", "--message=Snapshot"]).await.map(drop)
}
