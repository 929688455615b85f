//! A feed copies a table, and then `changefeed-worker diff` of both sides takes turns with a checksum scan of one.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Mysql, Worker};
use serde_json::{Value, json};

use super::{Entrant, Timed, Timings, apply, plain_feed};
use crate::data::{Contents, Dataset, Durability, Seed, Shape, Source, TABLE, Target};
use crate::measure::usage;
use crate::options::Options;

const ROWS: u64 = 2_000_000;

pub(super) async fn compare(options: &Options, timings: &mut Timings) -> Result<()> {
    let source = Source::written(Dataset::scaled(Shape::Bulk, ROWS, options.scale)).await?;
    let (rows, contents) = (source.dataset.rows, Contents::of(&source.mysql).await?);
    let target = Target::start(Durability::None, Seed::default()).await?;
    let feed = plain_feed(&source, &target).set("source.mode", "snapshot");
    timings.note(Entrant::Copy, rows, &apply(&feed, &target, &contents).await.context("copying the table")?);

    let servers = [&source.mysql, &target.mysql];
    for _ in 0..options.runs {
        let scan = async {
            ensure!(Contents::of(&source.mysql).await? == contents, "the source has changed");
            Ok(())
        };
        timings.note(Entrant::Scan, rows, &time(servers, scan).await?);
        timings.note(Entrant::Diff, rows, &time(servers, diff_must_find(&feed, rows, 0)).await?);
    }

    // A comparison that looked at nothing would be quick too.
    target.mysql.exec(&format!("UPDATE {TABLE} SET pad = 'damaged' WHERE id = {}", rows * 2 / 3)).await?;
    diff_must_find(&feed, rows, 1).await
}

async fn time([source, target]: [&Mysql; 2], work: impl Future<Output = Result<()>>) -> Result<Timed> {
    let used = || anyhow::Ok((usage::cpu_seconds(source.process())?, usage::cpu_seconds(target.process())?));
    let (before, began) = (used()?, Instant::now());
    work.await?;
    let (seconds, after) = (began.elapsed().as_secs_f64(), used()?);
    let remarks = format!("CPU-seconds: source {:.2}, target {:.2}", after.0 - before.0, after.1 - before.1);
    Ok(Timed { seconds, remarks })
}

async fn diff_must_find(feed: &Feed, rows: u64, changed: u8) -> Result<()> {
    let run = Worker::command("diff", &feed.manifest(), &["--json", "--quiet"]).await?;
    let result: Value = serde_json::from_str(&run.stdout).with_context(|| format!("diff gave {run:?}"))?;
    let found = ["sourceRows", "targetRows", "missing", "extra", "changed"].map(|name| &result["tables"][0][name]);
    let is_right =
        run.status.code() == Some(changed.min(1).into()) && json!(found) == json!([rows, rows, 0, 0, changed]);
    ensure!(is_right, "of {rows} rows {changed} are changed, and diff ended with {}: {result}", run.status);
    Ok(())
}
