//! MySQL, through a topic of six partitions, into MySQL. In each protocol the target ends equal, after writes to
//! columns of every type, key changes and DDL, though the writer and the reader are killed in turn.

use std::cell::Cell;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Flavor, Kafka, Mysql, PATIENCE, Signal, Worker, eventually};

use super::relay::Relay;
use super::tables::DATABASE;
use super::values::Types;
use super::workload::{Mirror, Scale, Workload, needs_a_person, writing_session};
use crate::binlog::random::{Random, seed};
use crate::mysql_sink::contents::compare_databases;
use crate::mysql_sink::rig::{DELIVERIES, settle, start_servers};
use crate::protocols::variant::Variant;

const SHORT: Scale = Scale { rows: 1200, statements: 12, restarts: 2, chunk_rows: 20, copied_per_second: 400 };
const AT_LEAST_ONCE: &str = DELIVERIES[0];
const EXACTLY_ONCE: &str = DELIVERIES[1];

#[derive(Clone, Copy, Debug)]
struct Case {
    variant: Variant,
    /// The writer's, and the reader's.
    deliveries: [&'static str; 2],
    /// The tables are made on the target by hand, and the topic has a copy of their rows and no CREATE.
    is_prepared: bool,
}

impl Case {
    fn all_of(variant: Variant) -> [Self; 3] {
        [
            Self { variant, deliveries: [AT_LEAST_ONCE; 2], is_prepared: true },
            Self { variant, deliveries: [EXACTLY_ONCE; 2], is_prepared: false },
            Self { variant, deliveries: [AT_LEAST_ONCE, EXACTLY_ONCE], is_prepared: false },
        ]
    }
}

#[tokio::test]
async fn a_target_equals_the_source_of_its_topic() -> Result<()> {
    run_all(&Case::all_of(Variant::CanalJson)[..1], &SHORT).await
}

mod acceptance {
    use super::*;

    const LONGER: Scale = Scale { rows: 3000, statements: 40, restarts: 4, ..SHORT };
    /// For a protocol in which each statement must wait for both feeds.
    const RESTING: Scale = Scale { statements: 8, ..LONGER };

    macro_rules! in_protocol {
        ($($name:ident: $variant:ident, $scale:ident;)*) => {$(
            #[tokio::test]
            #[ignore = "make acceptance runs it"]
            async fn $name() -> Result<()> {
                run_all(&Case::all_of(Variant::$variant), &$scale).await
            }
        )*};
    }

    in_protocol! {
        through_canal_json: CanalJson, LONGER;
        through_open_protocol: Open, LONGER;
        through_simple_json: SimpleJson, LONGER;
        through_simple_avro: SimpleAvro, LONGER;
        through_avro: Avro, LONGER;
        through_debezium_json: Debezium, LONGER;
        through_debezium_avro: DebeziumAvro, LONGER;
        through_connect_json: Connect, RESTING;
        through_connect_avro: ConnectAvro, RESTING;
    }
}

/// Goes on after a failure, so that one run shows them all.
async fn run_all(cases: &[Case], scale: &Scale) -> Result<()> {
    let ((source, target), kafka) =
        tokio::try_join!(start_servers(Flavor::default(), Flavor::default()), Kafka::shared())?;
    let (mut random, mut failures) = (Random::seeded(), Vec::new());
    for &case in cases {
        let started = Instant::now();
        match run(&source, kafka, &target, case, scale, random.fork()).await {
            Ok(rows) => println!("{case:?}: {rows} rows are equal; {:.0?}", started.elapsed()),
            Err(error) => failures.push(format!("{case:?}: {error:#}")),
        }
        let drop = format!("DROP DATABASE IF EXISTS {DATABASE}");
        tokio::try_join!(source.exec(&drop), target.exec(&drop))?;
    }
    ensure!(failures.is_empty(), "with CHANGEFEED_SEED={}:\n{}", seed(), failures.join("\n"));
    Ok(())
}

/// Returns the number of rows at the end.
async fn run(
    source: &Mysql,
    kafka: &Kafka,
    target: &Mysql,
    case: Case,
    scale: &Scale,
    mut random: Random,
) -> Result<usize> {
    let Case { variant, deliveries, is_prepared } = case;
    let mut types = Types::of(source, &mut random).await?.with_plain_json();
    if variant.is_debezium() {
        types = types.with_real_dates();
    }
    // Without watermarks, nothing tells in which order the changes of two partitions were made.
    let is_ordered_by_key = variant.is_connect();
    let mirror = Mirror { is_ordered_by_key, ..Mirror::new(target.flavor(), deliveries.contains(&AT_LEAST_ONCE)) };
    let work = Workload::mirrored(source, scale, &types, mirror, &mut random);

    let mut relay = Relay::new(variant, source, kafka, deliveries[0]).await?;
    if is_prepared {
        work.fill(&mut random).await?;
        work.create_on(target).await?;
        relay.writer = (relay.writer.set("source.mode", "snapshot-and-follow"))
            .set("source.snapshot.chunk-rows", scale.chunk_rows)
            .set("source.snapshot.max-rows-per-second", scale.copied_per_second);
    }
    let mut reader = relay.read_by(Feed::to_mysql("relayed", source, target)).set("sink.delivery", deliveries[1]);
    if is_ordered_by_key {
        reader = reader.set("source.synchronize-partitions", true).set("source.idle-timeout", "200ms");
    } else {
        // Values of a second key, and texts that a collation equates, pass between rows within a transaction.
        reader = reader.set("sink.safe-mode", true);
    }
    let workers = [Worker::start(&relay.writer.manifest())?, Worker::start(&reader.manifest())?];
    workers[0].wait_until_ready().await?;
    let mut pair = Pair { source, kafka, relay, reader, workers };
    if !is_prepared {
        work.create_on(source).await?;
        if is_ordered_by_key {
            pair.drain().await?;
        }
        work.stock(&mut random).await?;
    }

    let (mut session, statements) = (writing_session(source).await?, scale.statements / scale.restarts);
    for round in 0..scale.restarts {
        let serials = round * statements..(round + 1) * statements;
        let (goal, written) = (scale.rows / 2 / scale.restarts, Cell::new(0));
        let reached = async |rows| {
            let has_come = async || (written.get() >= rows).then_some(()).context("they have not");
            eventually("the writers to go on", PATIENCE, has_come).await
        };
        let write = async |mut random: Random| {
            let mut session = writing_session(source).await?;
            while written.get() < goal {
                let changed = work.transact(&mut session, &mut random).await?;
                written.set(written.get() + changed);
            }
            anyhow::Ok(())
        };
        let (first, second, due) =
            (random.fork(), random.fork(), random.within(goal as u64 / 2..=goal as u64) as usize);
        let alter = async {
            for (nth, serial) in serials.clone().enumerate().filter(|_| !is_ordered_by_key) {
                reached(nth * goal / statements).await?;
                work.alter(&mut session, serial, &mut random, async || Ok(())).await?;
            }
            Ok(())
        };
        let kill = async {
            reached(due).await?;
            pair.kill(round % 2).await
        };
        tokio::try_join!(write(first), write(second), alter, kill)?;

        for serial in serials.filter(|_| is_ordered_by_key) {
            pair.drain().await?;
            work.alter(&mut session, serial, &mut random, async || pair.drain().await).await?;
        }
    }

    pair.drain().await?;
    let rows = compare_databases((source, DATABASE), (target, DATABASE)).await?;
    ensure!(8 * rows >= scale.rows, "only {rows} rows were judged");
    let compared = pair.relay.diff_finds_equal(&pair.reader).await?;
    ensure!(compared == rows as u64, "diff has compared {compared} of {rows} rows");
    Ok(rows)
}

struct Pair<'a> {
    source: &'a Mysql,
    kafka: &'a Kafka,
    relay: Relay,
    reader: Feed,
    /// The writer's, and the reader's.
    workers: [Worker; 2],
}

impl Pair<'_> {
    /// Kills one of them once it is ready, and starts the next.
    async fn kill(&mut self, which: usize) -> Result<()> {
        let worker = &self.workers[which];
        let is_decided = async || {
            let report = worker.report().await?;
            ensure!(report["ready"] == true || needs_a_person(&report), "{report}");
            Ok(report)
        };
        let report = worker.wait_until("the worker to be ready", is_decided).await?;
        ensure!(!needs_a_person(&report), "a feed has stopped: {report}");
        println!("-- SIGKILL for the {}", ["writer", "reader"][which]);
        worker.stop(Signal::KILL).await?;
        self.workers[which] = Worker::start(&[&self.relay.writer, &self.reader][which].manifest())?;
        Ok(())
    }

    /// Waits until the target has all that the source has committed.
    async fn drain(&self) -> Result<()> {
        settle(&self.workers[0], self.source).await.context("the writer")?;
        self.relay.wait_until_read(self.kafka, &self.workers[1]).await
    }
}
