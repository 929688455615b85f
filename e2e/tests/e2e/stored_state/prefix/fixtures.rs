//! Going on from the prefixes that workers of each format stored. `docs/checkpoint.md` says when to add some.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::storage::{Loaded, Prefix, StoreKind};
use changefeed_e2e::{Feed, Mysql, MysqlOptions, Worker, product};
use futures::future::try_join_all;
use serde_json::{Value, json};

use super::super::{checkpoint_id, ready, stop, with_uid};
use super::{Contents, HEAD, head, head_of, restored, wait_for_exactly};

const PROTOCOLS: [&str; 2] = ["csv", "canal-json"];
/// The second has a name that paths escape.
const TABLES: [&str; 2] = ["orders", "a/b.é"];
const BEFORE: &str = "SET NAMES utf8mb4; CREATE DATABASE shop; USE shop;
    CREATE TABLE orders (id INT PRIMARY KEY, note VARCHAR(40), price DECIMAL(8,2), photo VARBINARY(4));
    CREATE TABLE old (id INT PRIMARY KEY);
    INSERT INTO orders VALUES (1, 'copied', 1.5, 0xff00)";
/// It gives up a name and ends in DDL, so that the sink's state has every member.
const DURING: &str = r#"SET NAMES utf8mb4; USE shop; CREATE TABLE `a/b.é` (id INT PRIMARY KEY);
    ALTER TABLE orders ADD placed DATETIME(3) AFTER id;
    INSERT INTO orders (id, note) VALUES (2, 'a "line",\nand 表'); INSERT INTO `a/b.é` VALUES (1), (2);
    RENAME TABLE old TO gone; DROP TABLE gone"#;

fn folder() -> PathBuf {
    product::checkout().join("worker/sinks/storage/fixtures")
}

/// Such as `format1-record3`.
fn formats_of((first_line, record): &(Value, Value)) -> String {
    format!("format{}-record{}", first_line["format"], record["version"])
}

/// The feed that every fixture belongs to. Its CSV has a date in paths, and its JSON none.
fn feed(mysql: &Mysql, prefix: &Prefix, protocol: &str) -> Feed {
    let feed = Feed::to_storage("fixture", mysql, prefix, protocol)
        .set("filter.rules", json!(["shop.*"]))
        .set("source.mode", "snapshot-and-follow")
        .set("sink.date-separator", if protocol == "csv" { "day" } else { "none" });
    Feed { namespace: "shop".to_owned(), name: "orders".to_owned(), ..feed }
}

/// The path of each member, such as `sink.last_ddl.parts.version`.
fn members(value: &Value, path: &str) -> BTreeSet<String> {
    match value {
        Value::Object(map) => map.iter().flat_map(|(name, inner)| members(inner, &format!("{path}.{name}"))).collect(),
        Value::Array(items) => items.iter().flat_map(|item| members(item, path)).collect(),
        _ => BTreeSet::from([path.to_owned()]),
    }
}

/// Of what is this sink's own.
fn shape((first_line, record): &(Value, Value)) -> BTreeSet<String> {
    &members(first_line, "first") | &members(&record["sink"], "sink")
}

/// Runs the feed of each protocol through the same changes, and leaves a rival's note.
async fn capture(mysql: &Mysql) -> Result<Vec<(&'static str, Contents)>> {
    mysql.exec(BEFORE).await?;
    let running = try_join_all(PROTOCOLS.map(async |protocol| {
        let prefix = Prefix::shared(StoreKind::Folder, "fixture").await?;
        let feed = feed(mysql, &prefix, protocol);
        let worker = ready(&with_uid(&feed, "5f0c1b52-8f0e-4a57-9d1c-2a4c7d0b6e11")).await?;
        let has_copied = async || prefix.checkpoint_ts().await?.context("the copy goes on");
        worker.wait_until("the copy", has_copied).await?;
        anyhow::Ok((protocol, prefix, feed, worker))
    }))
    .await?;
    mysql.exec(DURING).await?;
    let executed = mysql.query("SELECT @@gtid_executed").await?.swap_remove(0).swap_remove(0);
    try_join_all(running.into_iter().map(async |(protocol, prefix, feed, worker)| {
        let has_all = async || {
            ensure!(head(&prefix).await?.1["source"]["state"]["gtids"].as_str() == executed.as_deref());
            Ok(())
        };
        worker.wait_until("the last statement", has_all).await?;
        stop(worker).await?;
        let rival = Feed { name: "rival".to_owned(), ..feed };
        Worker::start(&with_uid(&rival, "west"))?.wait_for_reason("ErrCheckpointTaken").await?;
        Ok((protocol, prefix.contents().await?))
    }))
    .await
}

fn load(formats: &str, protocol: &str) -> Result<Contents> {
    let file = folder().join(format!("{formats}/{protocol}.json"));
    let text = fs::read(&file).with_context(|| format!("{}: see docs/checkpoint.md", file.display()))?;
    let objects: BTreeMap<String, String> = serde_json::from_slice(&text)?;
    Ok(objects.into_iter().map(|(path, content)| (path, content.into())).collect())
}

/// The paths for loaders, with each version and date as `N`. Checksums and numbers stay.
fn layout(contents: &Contents) -> Result<BTreeSet<String>> {
    let varying = regex::Regex::new(r"([/_])(\d{18,19})(/\d{4}-\d\d-\d\d)?([/_])")?;
    let paths = contents.keys().filter(|path| !path.starts_with(".changefeed/"));
    let general = |found: &regex::Captures<'_>| {
        format!("{}N{}{}", &found[1], if found.get(3).is_some() { "/DATE" } else { "" }, &found[4])
    };
    Ok(paths.map(|path| varying.replace_all(path, general).into_owned()).collect())
}

async fn resumes(mysql: &Mysql, kind: StoreKind, protocol: &str, fixture: Contents) -> Result<()> {
    let prefix = restored(kind, &fixture).await?;
    let feed = feed(mysql, &prefix, protocol);
    let worker = ready(&with_uid(&feed, "restored")).await?;
    for table in TABLES {
        wait_for_exactly(&worker, &prefix, &feed, ("shop", table), &[1, 2, 3]).await?;
    }
    assert_eq!(checkpoint_id(&worker).await?, head_of(&fixture[HEAD])?.1["id"]);
    stop(worker).await?;

    let now = prefix.contents().await?;
    let moves = |path: &str| path.starts_with(".changefeed/") || path.ends_with("/CDC.index") || path == "metadata";
    for (path, content) in fixture.iter().filter(|(path, _)| !moves(path)) {
        ensure!(now.get(path) == Some(content), "{kind}: {path} has changed");
    }
    // The rows went into the versions that were there.
    for loaded in prefix.load(&feed).await? {
        ensure!(!matches!(&loaded, Loaded::Schema(file) if !fixture.contains_key(&file.path)), "{kind}: a new version");
    }
    Ok(())
}

/// The source is as if restored from a backup taken at the fixture's GTIDs, so its bytes are used as they are.
#[tokio::test]
async fn a_worker_stores_what_the_latest_fixtures_hold_and_resumes_from_each() -> Result<()> {
    let mysql = Mysql::start_with(MysqlOptions::default().gtids(true)).await?;
    for (protocol, fresh) in capture(&mysql).await? {
        let head = head_of(&fresh[HEAD])?;
        let fixture = load(&formats_of(&head), protocol)?;
        assert_eq!(shape(&head), shape(&head_of(&fixture[HEAD])?), "a change to what is stored takes a new format");
        assert_eq!(layout(&fresh)?, layout(&fixture)?);
    }

    for formats in fs::read_dir(folder())? {
        let formats = formats?.file_name().display().to_string();
        let record = head_of(&load(&formats, PROTOCOLS[0])?[HEAD])?.1;
        let gtids = record["source"]["state"]["gtids"].as_str().context("no GTIDs")?;
        let each_table = |sql: &str| TABLES.map(|table| sql.replace('?', &format!("shop.`{table}`"))).concat();
        let (forget, insert) =
            (each_table("DELETE FROM ? WHERE id = 3;"), each_table("INSERT INTO ? (id) VALUES (3);"));
        let restore = format!("RESET BINARY LOGS AND GTIDS; SET GLOBAL gtid_purged = '{gtids}'");
        // A feed that started anew would copy the earlier rows again.
        mysql.exec(&format!("SET NAMES utf8mb4; {forget} {restore}; {insert} DO 1")).await?;
        let cases = StoreKind::ALL.into_iter().flat_map(|kind| PROTOCOLS.map(|protocol| (kind, protocol)));
        try_join_all(
            cases.map(async |(kind, protocol)| resumes(&mysql, kind, protocol, load(&formats, protocol)?).await),
        )
        .await?;
    }
    Ok(())
}

mod capture {
    use super::*;

    #[tokio::test]
    #[ignore = "writes fixtures"]
    async fn write_missing_fixtures() -> Result<()> {
        for (protocol, contents) in capture(&Mysql::start_with(MysqlOptions::default().gtids(true)).await?).await? {
            let folder = folder().join(formats_of(&head_of(&contents[HEAD])?));
            let file = folder.join(format!("{protocol}.json"));
            if !file.exists() {
                let texts = contents.into_iter().map(|(path, content)| Ok((path, String::from_utf8(content)?)));
                fs::create_dir_all(folder)?;
                fs::write(file, format!("{:#}\n", json!(texts.collect::<Result<BTreeMap<_, _>>>()?)))?;
            }
        }
        Ok(())
    }
}
