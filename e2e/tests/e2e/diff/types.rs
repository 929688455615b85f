//! Every column type, as a value and as a key, in tables that a feed has filled.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Flavor, Mysql, MysqlOptions};
use mysql_async::prelude::Queryable;

use super::live::while_writing;
use super::{Outcome, mend};
use crate::binlog::kinds::Kind;
use crate::binlog::random::{Random, seed};
use crate::differential::tables::deal;
use crate::differential::values::{Types, base_name, value};
use crate::differential::workload::{Mirror, attempt, writing_session};
use crate::mysql_sink::contents::compare_databases;
use crate::mysql_sink::rig::{Rig, shared_servers};

#[tokio::test]
async fn mariadb_and_its_mysql_copy_are_equal_in_every_type_until_they_are_damaged() -> Result<()> {
    let source = Mysql::start_with(MysqlOptions::default().flavor(Flavor::MariaDb).quick()).await?;
    every_type(&source, shared_servers().await?.1, false).await
}

/// With `has_keys`, there is also a table for each type that can be a key.
pub async fn every_type(source: &Mysql, target: &Mysql, has_keys: bool) -> Result<()> {
    let context = || format!("from {} to {}, with CHANGEFEED_SEED={}", source.flavor(), target.flavor(), seed());
    run(source, target, has_keys).await.with_context(context)
}

async fn run(source: &Mysql, target: &Mysql, has_keys: bool) -> Result<()> {
    let (mut rig, mut random) = (Rig::on(source, target, "").await?, Random::seeded());
    let mut types = Types::of(source, &mut random).await?.held_by(source.flavor(), target.flavor());
    // `contents` goes by the printed text, and MySQL 5.7 prints some documents as text that is no JSON.
    types.0.retain(|kind| source.flavor() != Flavor::Mysql57 || kind.sql != "JSON");
    let (mut tables, mut session, database) = (
        deal(&types, Some(Mirror::new(target.flavor(), false)), &mut random),
        writing_session(source).await?,
        rig.database.clone(),
    );
    for (number, table) in tables.iter_mut().enumerate() {
        table.name = format!("{database}.t{number}");
        session.query_drop(table.create()).await?;
        session.query_drop(table.insert("INSERT IGNORE", 60, true, &mut random)).await?;
    }
    let mut keyed = Vec::new();
    for kind in keys(&types).into_iter().filter(|_| has_keys) {
        let name = format!("{database}.k{}", keyed.len());
        let values = kind.extremes.iter().cloned().chain((0..12).map(|_| kind.value(&mut random)));
        let rows = Vec::from_iter(values.zip(0..).map(|(key, n)| format!("({key}, {n})"))).join(", ");
        let kind = kind.sql.trim_end_matches(" NULL");
        let create = format!("CREATE TABLE {name} (k {kind} PRIMARY KEY, n INT); INSERT IGNORE {name} VALUES {rows}");
        session.query_drop(create).await?;
        keyed.push(name);
    }
    source.exec(&format!("GRANT LOCK TABLES ON *.* TO {}", Mysql::USER)).await?;
    rig.set("sink.delivery", "exactly-once").run().await?;
    rig.settle().await?;

    let (manifest, small) = (rig.manifest(), ["--chunk-rows", "16"]);
    let mut writer = random.fork();
    let write = |_| writer.pick(&tables).write(4, &mut writer);
    let live = while_writing(source, write, Outcome::of(&manifest, &small)).await?;
    rig.settle().await?;
    rig.stop().await?;
    let rows = compare_databases((source, &database), (target, &database)).await?;
    live.is("equal")?;
    let equal = Outcome::of(&manifest, &small).await?.is("equal")?;
    let counts = equal.0["tables"].as_array().into_iter().flatten().filter_map(|table| table["sourceRows"].as_u64());
    assert_eq!(counts.sum::<u64>(), rows as u64);

    // Each column is damaged in rows of its own, so that what is missed in one stays after the fix.
    let (mut session, mut damaged) = (writing_session(target).await?, 0);
    for (number, table) in tables.iter().enumerate() {
        let name = &table.name;
        let mut slots: Vec<i64> = session.query(format!("SELECT DISTINCT n FROM {name} ORDER BY CRC32(n)")).await?;
        for (at, kind) in types.0.iter().enumerate().skip(number).step_by(tables.len()) {
            let Some(slot) = slots.pop() else { break };
            let other = value(kind, 4, &mut random);
            let update = format!("UPDATE IGNORE {name} SET c{at} = {other} WHERE n = {slot}");
            damaged += attempt(&mut session, &update).await?.unwrap_or_default();
        }
        for slot in slots {
            session.query_drop(format!("DELETE FROM {name} WHERE n = {slot}")).await?;
        }
        attempt(&mut session, &table.insert("INSERT IGNORE", 4, false, &mut random)).await?;
    }
    for name in keyed {
        session.query_drop(format!("DELETE FROM {name} WHERE n % 2 = 0; UPDATE {name} SET n = -1, k = k")).await?;
    }
    ensure!(damaged > types.0.len() / 2, "only {damaged} of {} columns were damaged", types.0.len());
    mend(&manifest, &small, target).await?;
    compare_databases((source, &database), (target, &database)).await.map(drop)
}

/// One type of each name and character set.
fn keys(types: &Types) -> Vec<&Kind> {
    let names = "INT DECIMAL FLOAT DOUBLE BIT YEAR DATE TIME STAMP CHAR BINARY ENUM SET UUID INET4 INET6";
    let mut seen = BTreeSet::new();
    let suits = |kind: &&Kind| {
        let is_key = names.split(' ').any(|name| base_name(kind).ends_with(name)) && !base_name(kind).contains("POINT");
        let is_odd = kind.sql.contains("COMPRESSED") || kind.sql.contains("CHAR(0") || kind.sql.contains("BINARY(0");
        is_key
            && !is_odd
            && seen.insert((base_name(kind).to_owned(), kind.sql.split("CHARSET").nth(1).map(str::to_owned)))
    };
    types.0.iter().filter(suits).collect()
}
