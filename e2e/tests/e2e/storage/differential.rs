//! The files, replayed, equal the source after a copy, writes to columns of every type, random DDL and restarts.
//!
//! Workers are stopped and not killed, so no row may repeat. The fault suite has the kills.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::storage::{Prefix, StoreKind};
use changefeed_e2e::{Feed, Flavor, Mysql, MysqlOptions, Signal, Worker};
use futures::future::try_join_all;
use serde_json::json;

use super::replay::Replay;
use super::rig::{prepare, settle};
use crate::binlog::random::{Random, seed};
use crate::differential::churn::Mark;
use crate::differential::oracle::{self, Form, Row};
use crate::differential::tables::DATABASE;
use crate::differential::values::Types;
use crate::differential::workload::{Scale, Workload, writing_session};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    CanalJson,
    CsvWithOldValues,
    /// An update is only its new row. That takes a known key, so the tables under arbitrary DDL are left out.
    Csv,
}

pub const VARIANTS: [(StoreKind, Format); 6] = [
    (StoreKind::Minio, Format::CsvWithOldValues),
    (StoreKind::Minio, Format::CanalJson),
    (StoreKind::Azurite, Format::Csv),
    (StoreKind::Azurite, Format::CanalJson),
    (StoreKind::Folder, Format::CsvWithOldValues),
    (StoreKind::Folder, Format::CanalJson),
];

#[tokio::test]
async fn a_replay_equals_the_source_in_each_store_and_protocol() -> Result<()> {
    let scale = Scale { rows: 2000, statements: 40, restarts: 2, chunk_rows: 20, copied_per_second: 300 };
    run(Flavor::default(), &scale, &VARIANTS).await.with_context(|| format!("with CHANGEFEED_SEED={}", seed()))
}

/// The first variant's worker sets the pace, and is the one that restarts.
pub async fn run(flavor: Flavor, scale: &Scale, variants: &[(StoreKind, Format)]) -> Result<()> {
    let quick = ["--sync-binlog=0", "--innodb-flush-log-at-trx-commit=0"];
    let options = quick.into_iter().fold(MysqlOptions::default().flavor(flavor), MysqlOptions::flag);
    let prefixes = try_join_all(variants.iter().map(|(kind, _)| Prefix::shared(*kind, "differential")));
    let (server, prefixes) = tokio::try_join!(Mysql::start_with(options), prefixes)?;
    let server = prepare(server).await?;
    server.exec(&format!("GRANT LOCK TABLES ON *.* TO {}", Mysql::USER)).await?;
    let mut random = Random::seeded();
    let types = Types::of(&server, &mut random).await?;
    let run = Workload::new(&server, scale, &types, &mut random);
    run.fill(&mut random).await?;

    let feeds = variants.iter().zip(&prefixes).map(|((_, format), prefix)| feed(&server, prefix, *format, scale));
    let feeds: Vec<_> = feeds.collect();
    let mut workers = feeds.iter().map(|feed| Worker::start(&feed.manifest())).collect::<Result<Vec<_>>>()?;
    try_join_all(workers.iter().map(Worker::wait_until_ready)).await?;
    let (marks, (), (), (first, _)) = tokio::try_join!(
        run.change_definitions(Form::Printed, random.fork()),
        run.write(random.fork()),
        run.write(random.fork()),
        run.restart(workers.remove(0), &feeds[0], &[Signal::TERM], random.fork()),
    )?;
    workers.insert(0, first);
    ensure!(4 * marks.iter().filter(|mark| !mark.rows.is_empty()).count() >= scale.statements, "too little is judged");

    let tables = select_all(&server).await?;
    for (((variant, prefix), feed), worker) in variants.iter().zip(&prefixes).zip(&feeds).zip(workers) {
        let judged = async {
            settle(&server, &worker, prefix).await?;
            let replay = Replay::of(&prefix.load(feed).await?)?;
            println!("{flavor}, {variant:?}: {} rows", replay.rows);
            ensure!(4 * replay.rows >= scale.rows, "too little is judged");
            compare(&replay, &tables, (variant.1 != Format::Csv).then_some(&marks))
        };
        judged.await.with_context(|| format!("on {flavor}, in {variant:?}"))?;
    }
    Ok(())
}

fn feed(server: &Mysql, prefix: &Prefix, format: Format, scale: &Scale) -> Feed {
    let protocol = if format == Format::CanalJson { "canal-json" } else { "csv" };
    let feed = Feed::to_storage("differential", server, prefix, protocol)
        .uri_parameter("file-size", 64 << 10)
        .set("source.mode", "snapshot-and-follow")
        .set("source.snapshot.chunk-rows", scale.chunk_rows)
        .set("source.snapshot.max-rows-per-second", scale.copied_per_second);
    match format {
        Format::CanalJson => feed,
        Format::CsvWithOldValues => feed.set("sink.csv.output-old-value", true),
        Format::Csv => feed.set("filter.rules", json!([format!("{DATABASE}.*")])),
    }
}

struct Selected {
    name: String,
    columns: Vec<String>,
    rows: Vec<Row>,
}

async fn select_all(server: &Mysql) -> Result<Vec<Selected>> {
    let names = format!(
        "SELECT CONCAT(table_schema, '.', table_name) FROM information_schema.tables
        WHERE table_schema IN ('{DATABASE}', 'd1', 'd2')"
    );
    let (mut session, mut tables) = (writing_session(server).await?, Vec::new());
    for name in server.query(&names).await?.into_iter().flatten().flatten() {
        let columns = oracle::columns(&mut session, &name).await?;
        let rows = oracle::rows(&mut session, &name, &columns, Form::Printed).await?;
        tables.push(Selected { name, columns: columns.into_iter().map(|column| column.name).collect(), rows });
    }
    Ok(tables)
}

/// Without marks, only the tables that keep their rows count.
fn compare(replay: &Replay, tables: &[Selected], marks: Option<&Vec<Mark>>) -> Result<()> {
    for Selected { name, columns, rows } in tables.iter().filter(|it| marks.is_some() || it.name.starts_with(DATABASE))
    {
        replay.tables.get(name).cloned().unwrap_or_default().compare(name, rows)?;
        ensure!(
            replay.columns.get(name) == Some(columns),
            "{name} has {columns:?}, not {:?}",
            replay.columns.get(name)
        );
    }
    for (name, table) in &replay.tables {
        ensure!(table.is_empty() || tables.iter().any(|it| it.name == *name), "the replay has rows of {name}");
    }
    marks.map_or(Ok(()), |marks| replay.compare_marks(marks))
}
