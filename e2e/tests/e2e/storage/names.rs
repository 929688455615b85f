//! Names are data.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result};
use changefeed_e2e::Mysql;
use changefeed_e2e::storage::StoreKind;
use futures::future::try_join_all;
use serde_json::json;

use super::rig::{Rig, data_files};

/// No other test's feed captures these.
const DATABASES: [&str; 4] = ["..", "metadata", ".changefeed", "d/b"];
const TABLES: [&str; 16] = [
    "../x",
    "../../x",
    "a/b",
    "a%2Fb",
    "/",
    ".",
    "..",
    "meta",
    "metadata",
    "a\\b",
    "a?b#c&d+e",
    "a.",
    " a b",
    "a\nb",
    "\"a\",<b>",
    "订单",
];

#[tokio::test]
async fn a_table_of_any_name_stays_under_the_prefix_and_apart_from_the_others() -> Result<()> {
    let variants = [(StoreKind::Minio, "csv"), (StoreKind::Azurite, "canal-json"), (StoreKind::Folder, "csv")];
    let mut rigs = try_join_all(variants.map(|(kind, protocol)| Rig::new(kind, protocol, "DO 0"))).await?;
    let (mysql, plain) = (rigs[0].mysql, rigs[0].database.clone());
    let in_plain = TABLES.map(|table| (plain.as_str(), table));
    let names: Vec<_> = in_plain.into_iter().chain(DATABASES.map(|database| (database, ".."))).collect();
    let rules = Vec::from_iter([plain.as_str()].iter().chain(&DATABASES).map(|database| format!("`{database}`.*")));

    // Some are found by a copy, and the others through their DDL.
    let (copied, logged) = names.split_at(4);
    create(mysql, copied, 0).await?;
    for rig in &mut rigs {
        rig.set("filter.rules", json!(rules)).set("source.mode", "snapshot-and-follow");
    }
    try_join_all(rigs.iter_mut().map(Rig::run)).await?;
    create(mysql, logged, copied.len()).await?;

    let numbered = names.iter().enumerate().map(|(id, (database, table))| format!("{database:?} {table:?} {id}"));
    let expected: BTreeSet<_> = numbered.collect();
    for rig in &rigs {
        let (loaded, kind) = (rig.settled().await?, rig.prefix.kind());
        let found = data_files(&loaded).flat_map(|file| {
            let (database, table) = (&file.definition.schema, &file.definition.table);
            file.rows.iter().map(move |row| format!("{database:?} {table:?} {}", row.text("id").unwrap_or("?")))
        });
        assert_eq!(found.collect::<BTreeSet<_>>(), expected, "in {kind}");
        assert!(data_files(&loaded).any(|file| file.path.starts_with(&format!("{plain}/订单/"))), "in {kind}");

        let rows = rig.worker().tail().await?.into_iter().filter(|event| event["type"] == "row");
        let shown = rows.map(|row| {
            let [database, table] = ["schema", "table"].map(|key| row[key].as_str().unwrap_or_default());
            format!("{database:?} {table:?} {}", row["after"]["id"].to_string().trim_matches('"'))
        });
        assert_eq!(shown.collect::<BTreeSet<_>>(), expected, "in {kind}");
    }
    let around = rigs[2].prefix.folder().and_then(|folder| folder.parent()).context("no folder")?;
    assert_eq!(fs::read_dir(around)?.count(), 1);
    Ok(())
}

async fn create(mysql: &Mysql, names: &[(&str, &str)], first_id: usize) -> Result<()> {
    for (id, (database, table)) in (first_id..).zip(names) {
        let name = format!("`{database}`.`{table}`");
        let creation =
            if DATABASES.contains(database) { format!("CREATE DATABASE `{database}`;") } else { String::new() };
        let sql = format!("{creation} CREATE TABLE {name} (id INT PRIMARY KEY); INSERT INTO {name} VALUES ({id})");
        mysql.exec(&format!("SET NAMES utf8mb4; {sql}")).await?;
    }
    Ok(())
}
