//! The real server judges the whole worker: random tables, values, writes and DDL, with restarts.
//!
//! A replay of the topic must give what SELECT returns, as must a second feed that only copies, and the stored
//! definitions must be those in `information_schema`. `CHANGEFEED_SEED` decides the tables, the values and the
//! DDL, though not how the writers, the copy and the restarts interleave.

mod checkpoint;
pub mod churn;
pub mod oracle;
mod pitfalls;
pub mod relay;
mod relayed;
pub mod replay;
mod spread;
pub mod tables;
pub mod values;
pub mod workload;

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Flavor, Kafka, Mysql, MysqlOptions, Signal, Worker};
use changefeed_model::{Boundary, Coverage};

use crate::binlog::random::{Random, seed};
use crate::ddl::oracle::Oracle;
use churn::{MARKS, Mark};
use oracle::Form;
use replay::Replay;
use values::Types;
use workload::{Scale, Workload, needs_a_person, now_millis, writing_session};

pub const SHORT: Scale = Scale { rows: 4000, statements: 120, restarts: 4, chunk_rows: 7, copied_per_second: 250 };
pub const FULL: Scale =
    Scale { rows: 100_000, statements: 2000, restarts: 12, chunk_rows: 60, copied_per_second: 1000 };

#[tokio::test]
async fn a_replay_equals_the_source_under_random_writes_ddl_and_restarts_on_every_server() -> Result<()> {
    let scale = if Flavor::under_test() == Flavor::ALL { FULL } else { SHORT };
    for flavor in crate::ddl::servers()? {
        run(flavor, &scale).await.with_context(|| format!("on {flavor}, with CHANGEFEED_SEED={}", seed()))?;
    }
    Ok(())
}

/// A feed whose options keep every value.
fn lossless_feed(server: &Mysql, kafka: &Kafka, mode: &str) -> Feed {
    Feed::new("differential", server, kafka)
        .set("source.mode", mode)
        .set("sink.debezium.decimal-handling-mode", "string")
        .set("sink.debezium.bigint-unsigned-handling-mode", "string")
        .set("sink.debezium-disable-schema", true)
}

/// Neighbouring servers and seeds differ in this.
fn has_gtids(flavor: Flavor) -> bool {
    (seed() + flavor as u64) % 2 == 1
}

pub async fn source_for(flavor: Flavor) -> Result<Mysql> {
    let options = MysqlOptions::default().flavor(flavor).gtids(has_gtids(flavor));
    let server = Mysql::start_with(options.quick().flag("--max-binlog-size=4M")).await?;
    server.exec(&format!("GRANT LOCK TABLES ON *.* TO {}", Mysql::USER)).await?;
    Ok(server)
}

async fn run(flavor: Flavor, scale: &Scale) -> Result<()> {
    let (started, gtids) = (Instant::now(), has_gtids(flavor));
    let (server, kafka) = tokio::try_join!(source_for(flavor), Kafka::shared())?;
    let mut random = Random::seeded();
    let types = Types::of(&server, &mut random).await?;
    let run = Workload::new(&server, scale, &types, &mut random);

    let feed = lossless_feed(&server, kafka, "snapshot-and-follow")
        .set("source.snapshot.chunk-rows", scale.chunk_rows)
        .set("source.snapshot.max-rows-per-second", scale.copied_per_second);
    run.fill(&mut random).await?;
    let worker = Worker::start(&feed.manifest())?;
    worker.wait_until_ready().await?;
    let (marks, (), (), (worker, kills)) = tokio::try_join!(
        run.change_definitions(Form::Debezium, random.fork()),
        run.write(random.fork()),
        run.write(random.fork()),
        run.restart(worker, &feed, &[Signal::KILL, Signal::TERM], random.fork()),
    )?;

    let copying = lossless_feed(&server, kafka, "snapshot");
    let copier = Worker::start(&copying.manifest())?;
    let boundary = wait_until_caught_up(&worker, kafka, &feed).await?;
    let streamed = replay(kafka, &feed, &kills, &marks).await.context("in the stream")?;
    ensure!(copier.wait_for_exit().await?.success(), "the feed that only copies failed");
    let copied = replay(kafka, &copying, &[], &[]).await.context("in the copy")?;
    compare(&server, &boundary, [("stream", &streamed), ("copy", &copied)]).await?;

    let Replay { copied, changed, repeated, .. } = streamed;
    let marked = marks.iter().filter(|mark| !mark.rows.is_empty()).count();
    println!(
        "{flavor}, GTIDs {gtids}: {copied} rows copied, {changed} changed and {repeated} repeated; {} statements, \
        {marked} of them judged by their rows; {:.0?}",
        scale.statements,
        started.elapsed()
    );
    ensure!(8 * copied.min(changed) >= scale.rows && 3 * marked >= scale.statements, "too little was judged");
    Ok(())
}

/// Until the stored checkpoint has every table whole, and lies after every commit so far.
async fn wait_until_caught_up(worker: &Worker, kafka: &Kafka, feed: &Feed) -> Result<Boundary> {
    // Some servers date their commits to the second.
    let end = now_millis() as u64 + 1000;
    let caught_up = async || {
        let (boundary, report) = (checkpoint::stored(kafka, feed).await?, worker.report().await?);
        let is_whole = |name| boundary.copy.tables.get(name) == Some(&Coverage::Whole);
        let is_done = boundary.time_millis > end && boundary.catalog.tables.keys().all(is_whole);
        ensure!(is_done || needs_a_person(&report), "{report}");
        Ok((boundary, is_done, report))
    };
    let (boundary, is_done, report) = worker.wait_until("the feed to catch up", caught_up).await?;
    ensure!(is_done, "{report}");
    Ok(boundary)
}

async fn replay(kafka: &Kafka, feed: &Feed, kills: &[i64], marks: &[Mark]) -> Result<Replay> {
    let (mut replay, mut marks) = (Replay::after_kills(kills), marks.iter().enumerate());
    for record in kafka.records(&feed.topic).await? {
        let applied = replay.apply(&record).with_context(|| format!("{record:?}"))?;
        if let Some((_, row)) = applied.filter(|(table, _)| table == MARKS && marks.len() > 0) {
            let (id, Mark { table, rows, after }) = marks.next().context("no mark")?;
            ensure!(row["id"] == id.to_string(), "mark {row:?} came in the place of {id}");
            replay.compare(table, rows).with_context(|| format!("after {after}"))?;
        }
    }
    ensure!(marks.len() == 0, "{} marks did not arrive", marks.len());
    Ok(replay)
}

async fn compare<const N: usize>(server: &Mysql, stored: &Boundary, replays: [(&str, &Replay); N]) -> Result<()> {
    let mut definitions = Oracle::new(server.connect().await?, server.flavor()).await?;
    definitions.check_names(&stored.catalog).await?;
    let (mut session, mut names) = (writing_session(server).await?, Vec::new());
    for name in stored.catalog.tables.keys() {
        let table = stored.catalog.known(name).with_context(|| format!("{name} is unknown"))?;
        definitions.check_tables(&[("stored", table)]).await?;

        let name = name.to_string();
        let columns = oracle::columns(&mut session, &name).await?;
        let selected = oracle::rows(&mut session, &name, &columns, Form::Debezium).await?;
        for (how, replay) in replays {
            replay.compare(&name, &selected).with_context(|| format!("in the {how}"))?;
        }
        names.push(name);
    }
    for (how, replay) in replays {
        let strays: Vec<_> = replay.names().filter(|name| !names.contains(name)).collect();
        ensure!(strays.is_empty(), "the {how} has rows of {strays:?}");
    }
    Ok(())
}
