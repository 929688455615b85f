//! The target equals the source after a copy, writes to columns of every type, random DDL, kills and restarts.

use std::time::Instant;

use anyhow::{Result, ensure};
use changefeed_e2e::{Feed, Flavor, Mysql, MysqlOptions, Signal, Worker};

use super::contents::compare_databases;
use super::rig::{DELIVERIES, diff_finds_equal, settle};
use crate::binlog::random::{Random, seed};
use crate::differential::churn::SHELF;
use crate::differential::tables::DATABASE;
use crate::differential::values::Types;
use crate::differential::workload::{Mirror, Scale, Workload};
use crate::differential::{FULL, source_for};

const SHORT: Scale = Scale { rows: 2000, statements: 20, restarts: 2, chunk_rows: 20, copied_per_second: 400 };
const DATABASES: [&str; 4] = [DATABASE, "d1", "d2", SHELF];

#[tokio::test]
async fn a_target_equals_its_source_under_random_writes_ddl_and_restarts_on_every_server() -> Result<()> {
    let scale =
        if Flavor::under_test() == Flavor::ALL { Scale { rows: 20_000, statements: 400, ..FULL } } else { SHORT };
    let sources = crate::ddl::servers()?;
    // Only MySQL 9 has all the types of MySQL 9.
    let (newest, others): (Vec<_>, _) = sources.into_iter().partition(|flavor| *flavor == Flavor::Mysql9);
    run_into(Flavor::default(), &others, &scale).await?;
    run_into(Flavor::Mysql9, &newest, &scale).await
}

mod acceptance {
    use super::*;

    const LONGER: Scale = Scale { rows: 4000, statements: 80, restarts: 4, ..SHORT };

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn mysql_equals_its_source_after_a_longer_run() -> Result<()> {
        run_into(Flavor::default(), &crate::ddl::servers()?, &LONGER).await
    }

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn mariadb_equals_its_source_after_a_longer_run() -> Result<()> {
        run_into(Flavor::MariaDb, &[Flavor::MariaDb], &LONGER).await
    }
}

/// Goes on after a failure, so that one run shows them all.
async fn run_into(flavor: Flavor, sources: &[Flavor], scale: &Scale) -> Result<()> {
    if sources.is_empty() {
        return Ok(());
    }
    let target = Mysql::start_target_with(MysqlOptions::default().flavor(flavor).quick()).await?;
    let (mut random, mut failures) = (Random::seeded(), Vec::new());
    for &flavor in sources {
        let source = source_for(flavor).await?;
        for delivery in DELIVERIES {
            let case = format!("{flavor} to {}, {delivery}", target.flavor());
            let started = Instant::now();
            match run(&source, &target, delivery, scale, random.fork()).await {
                Ok(outcome) => println!("{case}: {outcome}; {:.0?}", started.elapsed()),
                Err(error) => failures.push(format!("from {case}: {error:#}")),
            }
            let drops = DATABASES.map(|name| format!("DROP DATABASE IF EXISTS {name}")).join("; ");
            let drops = format!("SET foreign_key_checks = 0; {drops}");
            tokio::try_join!(source.exec(&drops), target.exec(&drops))?;
        }
    }
    ensure!(failures.is_empty(), "with CHANGEFEED_SEED={}:\n{}", seed(), failures.join("\n"));
    Ok(())
}

/// Returns a line about what was judged.
async fn run(source: &Mysql, target: &Mysql, delivery: &str, scale: &Scale, mut random: Random) -> Result<String> {
    let mirror = Mirror::new(target.flavor(), delivery == "at-least-once");
    let types = Types::of(source, &mut random).await?.held_by(source.flavor(), target.flavor());
    let run = Workload::mirrored(source, scale, &types, mirror, &mut random);
    run.fill(&mut random).await?;

    let feed = Feed::to_mysql("differential", source, target)
        .set("sink.delivery", delivery)
        .set("source.snapshot.chunk-rows", scale.chunk_rows)
        .set("source.snapshot.max-rows-per-second", scale.copied_per_second);
    let worker = Worker::start(&feed.manifest())?;
    worker.wait_until_ready().await?;
    let ((), (), (), (worker, _)) = tokio::try_join!(
        run.change_mirrored_definitions(random.fork()),
        run.write(random.fork()),
        run.write(random.fork()),
        run.restart(worker, &feed, &[Signal::KILL, Signal::TERM], random.fork()),
    )?;
    settle(&worker, source).await?;

    let mut rows = [0; DATABASES.len()];
    for (count, database) in rows.iter_mut().zip(DATABASES) {
        *count = compare_databases((source, database), (target, database)).await?;
    }
    let ([kept, .., shelved], all) = (rows, rows.iter().sum::<usize>());
    ensure!(8 * kept >= scale.rows && 8 * shelved >= scale.statements, "too little was judged: {rows:?}");
    let compared = diff_finds_equal(&feed.manifest()).await?;
    ensure!(compared == all as u64, "diff has compared {compared} of {all} rows");
    Ok(format!("{kept} kept and {shelved} shelved rows are equal after {} statements", scale.statements))
}
