//! One sysbench binlog is applied to one durable server, by its own replication threads and by our worker.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use changefeed_e2e::{Mysql, PATIENCE, eventually};
use mysql_async::prelude::Queryable;

use super::{Backlog, Entrant, Timed, Timings, apply};
use crate::contenders::Contender;
use crate::data::{Dataset, Durability, Seed, Shape, Source, Target};
use crate::measure::{usage, whole_run};
use crate::options::Options;

const CHANGES: u64 = 100_000;
/// MySQL's default, and our default ceiling.
const REPLICA_WORKERS: [u32; 2] = [4, 16];
const LIMIT: Duration = Duration::from_secs(600);

pub(super) async fn compare(options: &Options, timings: &mut Timings) -> Result<()> {
    let source = Source::empty(Shape::Oltp).await?;
    let seed = Seed::of(&source).await?;
    let backlog = Backlog::new(source.write(Dataset::scaled(Shape::Oltp, CHANGES, options.scale)).await?).await?;
    let target = Target::start(Durability::Full, seed).await?;

    let mut entrants = Vec::from(REPLICA_WORKERS.map(Entrant::Replica));
    entrants.push(Entrant::Worker);
    entrants.extend(options.includes(Contender::ExactlyOnce).then_some(Entrant::ExactlyOnce));
    // They take turns, so that a drift in the machine's speed falls on all alike.
    for entrant in (0..options.runs).flat_map(|_| entrants.clone()) {
        let feed = backlog.feed(&target);
        let run = match entrant {
            Entrant::Replica(workers) => replicate(&backlog, &target, workers).await,
            Entrant::ExactlyOnce => apply(&feed.set("sink.delivery", "exactly-once"), &target, &backlog.contents).await,
            _ => apply(&feed, &target, &backlog.contents).await,
        };
        timings.note(entrant, backlog.rows(), &run.with_context(|| format!("running {entrant}"))?);
    }
    Ok(())
}

/// Only the applier is timed: the relay log is complete before it starts.
async fn replicate(backlog: &Backlog, target: &Target, workers: u32) -> Result<Timed> {
    let (source, replica) = (&backlog.sealed.source, &target.mysql);
    let status = source.mysql.query("SHOW BINARY LOG STATUS").await?.concat();
    let [Some(file), Some(end), ..] = &status[..] else { bail!("there is no binlog") };
    let address = source.mysql.address();
    let (host, port) = address.split_once(':').context("no port")?;
    let (user, password, first_file) = (Mysql::USER, Mysql::PASSWORD, &source.first_file);

    target.reset().await?;
    let fetch = format!(
        "SET GLOBAL replica_parallel_workers = {workers};
         CHANGE REPLICATION SOURCE TO SOURCE_HOST = '{host}', SOURCE_PORT = {port}, SOURCE_USER = '{user}',
             SOURCE_PASSWORD = '{password}', GET_SOURCE_PUBLIC_KEY = 1,
             SOURCE_LOG_FILE = '{first_file}', SOURCE_LOG_POS = 4;
         START REPLICA IO_THREAD"
    );
    replica.exec(&fetch).await?;
    eventually("the relay log to be complete", PATIENCE, async || {
        let status = replica.query("SHOW REPLICA STATUS").await?.concat();
        // Source_Log_File and Read_Source_Log_Pos.
        ensure!(status.get(5..7) == Some(&[Some(file.clone()), Some(end.clone())][..]), "{status:?}");
        Ok(())
    })
    .await?;

    let (used_before, began) = (usage::cpu_seconds(replica.process())?, Instant::now());
    // The position that SOURCE_POS_WAIT reads moves only at the workers' checkpoints, up to 300 ms late. So wait for
    // the last commit's row: the replica commits in the source's order.
    replica.exec("START REPLICA SQL_THREAD").await?;
    let mut session = replica.connect().await?;
    while session.query_first::<u32, _>("SELECT n FROM aid.numbers").await?.is_none() {
        if began.elapsed() > LIMIT {
            bail!("it has not finished in {LIMIT:?}: {:?}", replica.query("SHOW REPLICA STATUS").await?);
        }
        tokio::time::sleep(whole_run::PAUSE).await;
    }
    let seconds = began.elapsed().as_secs_f64();
    let cores = (usage::cpu_seconds(replica.process())? - used_before) / seconds;
    session.disconnect().await?;
    target.must_hold(&backlog.contents).await?;
    Ok(Timed { seconds, remarks: format!("cores: {cores:.2}") })
}
