//! A target equals its source though the tables pass from worker to worker, during their copy and under any DDL.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Flavor, Mysql, MysqlOptions, Workers};

use super::churn::SHELF;
use super::source_for;
use super::tables::DATABASE;
use super::values::Types;
use super::workload::{Mirror, Scale, Workload};
use crate::binlog::random::{Random, seed};
use crate::mysql_sink::contents::compare_databases;
use crate::mysql_sink::rig::{diff_finds_equal, settle};

mod acceptance {
    use super::*;

    const SCALE: Scale = Scale { rows: 4000, statements: 100, restarts: 0, chunk_rows: 20, copied_per_second: 100 };

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn a_target_equals_its_source_while_the_number_of_workers_changes() -> Result<()> {
        for flavor in crate::ddl::servers()? {
            run(flavor, &SCALE, &[3, 2, 4, 1, 2])
                .await
                .with_context(|| format!("{flavor}, CHANGEFEED_SEED={}", seed()))?;
        }
        Ok(())
    }
}

/// The feed begins with one worker, and then has each of `counts`.
async fn run(flavor: Flavor, scale: &Scale, counts: &[usize]) -> Result<()> {
    let kind = if flavor == Flavor::Mysql9 { flavor } else { Flavor::default() };
    let options = MysqlOptions::default().flavor(kind).quick();
    let (source, target) = tokio::try_join!(source_for(flavor), Mysql::start_target_with(options))?;
    let mut random = Random::seeded();
    let types = Types::of(&source, &mut random).await?.held_by(flavor, kind);
    let run = Workload::mirrored(&source, scale, &types, Mirror::new(kind, true), &mut random);
    run.fill(&mut random).await?;

    let feed = Feed::to_mysql("spread", &source, &target)
        .set("source.snapshot.chunk-rows", scale.chunk_rows)
        .set("source.snapshot.max-rows-per-second", scale.copied_per_second);
    let mut workers = Workers::start(&feed)?;
    workers.wait_until_ready().await?;
    tokio::try_join!(
        run.change_mirrored_definitions(random.fork()),
        run.write(random.fork()),
        run.write(random.fork()),
        run.rescale(&mut workers, &feed, counts, random.fork()),
    )?;
    for worker in workers.iter() {
        settle(worker, &source).await?;
    }

    let mut rows = 0;
    for database in [DATABASE, "d1", "d2", SHELF] {
        rows += compare_databases((&source, database), (&target, database)).await?;
    }
    ensure!(8 * rows >= scale.rows, "only {rows} rows were judged");
    let compared = diff_finds_equal(&feed.set("workers", workers.len()).manifest()).await?;
    ensure!(compared == rows as u64, "diff has compared {compared} of {rows} rows");
    println!("{flavor}: {rows} rows are equal after {} statements, with {counts:?} workers", scale.statements);
    Ok(())
}
