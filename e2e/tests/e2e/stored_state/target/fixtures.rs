//! Going on from the checkpoint databases that workers of each format stored. `docs/checkpoint.md` says when to add one.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{Feed, Mysql, MysqlOptions, product};
use serde_json::{Value, json};

use super::super::{checkpoint_id, ready, stop, with_uid};
use crate::mysql_sink::contents::compare_rows;
use crate::mysql_sink::rig::settle;

/// One server is both ends, so that a fixture can be restored with its source.
const DATABASES: [&str; 2] = ["changefeed_meta", "copy"];
const BEFORE: &str = "CREATE DATABASE shop; USE shop;
    CREATE TABLE orders (id INT PRIMARY KEY, note VARCHAR(40)); INSERT INTO orders VALUES (1, 'copied');
    CREATE TABLE part_1 (id INT PRIMARY KEY); CREATE TABLE part_2 LIKE part_1;
    INSERT INTO part_1 VALUES (1); INSERT INTO part_2 VALUES (2)";
const DURING: &str = "USE shop; ALTER TABLE orders ADD placed DATETIME(3) AFTER id; INSERT INTO orders (id) VALUES (2)";

fn folder() -> PathBuf {
    product::checkout().join("worker/sinks/mysql/fixtures")
}

async fn start_server() -> Result<Mysql> {
    let mysql = Mysql::start_with(MysqlOptions::default().gtids(true).quick()).await?;
    mysql.add_writer().await?;
    Ok(mysql)
}

/// The feed that every fixture belongs to. It merges two tables, so that those records are there too.
fn feed(mysql: &Mysql) -> Feed {
    let routes = json!([
        {"matcher": ["shop.part_*"], "target-schema": "copy", "target-table": "parts"},
        {"matcher": ["shop.*"], "target-schema": "copy"},
    ]);
    let feed = Feed::to_mysql("fixture", mysql, mysql)
        .set("filter.rules", json!(["shop.*"]))
        .set("sink.dispatchers", routes)
        .uri_parameter("worker-count", 2);
    Feed { namespace: "shop".to_owned(), name: "orders".to_owned(), ..feed }
}

async fn column(mysql: &Mysql, sql: &str, at: usize) -> Result<Vec<String>> {
    Ok(mysql.query(sql).await?.into_iter().filter_map(|mut row| row.swap_remove(at)).collect())
}

async fn record(mysql: &Mysql) -> Result<Value> {
    Ok(serde_json::from_str(&column(mysql, "SELECT record FROM changefeed_meta.feeds", 0).await?.concat())?)
}

/// Runs the feed, and gives the name of its formats with a script that makes the target's databases again.
async fn capture(mysql: &Mysql) -> Result<(String, String)> {
    mysql.exec(BEFORE).await?;
    let worker = ready(&with_uid(&feed(mysql), "5f0c1b52-8f0e-4a57-9d1c-2a4c7d0b6e11")).await?;
    settle(&worker, mysql).await?;
    mysql.exec(DURING).await?;
    settle(&worker, mysql).await?;
    stop(worker).await?;

    let mut script = String::new();
    for database in DATABASES {
        script += &format!("CREATE DATABASE {database};\nUSE {database};\n");
        for table in column(mysql, &format!("SHOW TABLES IN {database}"), 0).await? {
            let name = format!("{database}.`{table}`");
            script += &(column(mysql, &format!("SHOW CREATE TABLE {name}"), 1).await?.concat() + ";\n");
            let cell = |name: &String| format!("HEX(CAST(`{name}` AS BINARY))");
            let cells = Vec::from_iter(column(mysql, &format!("SHOW COLUMNS IN {name}"), 0).await?.iter().map(cell));
            for row in mysql.query(&format!("SELECT {} FROM {name}", cells.join(", "))).await? {
                let values: Result<Vec<_>> = row.iter().map(|cell| literal(cell.as_deref())).collect();
                script += &format!("INSERT INTO `{table}` VALUES ({});\n", values?.join(", "));
            }
        }
    }
    let format = column(mysql, "SELECT format FROM changefeed_meta.feeds", 0).await?.concat();
    Ok((format!("format{format}-record{}.sql", record(mysql).await?["version"]), script))
}

fn literal(hex: Option<&str>) -> Result<String> {
    let Some(hex) = hex else { return Ok("NULL".to_owned()) };
    Ok(match String::from_utf8(hex::decode(hex)?) {
        Ok(text) if text.chars().all(|it| it == '\n' || (' '..='~').contains(&it)) => {
            format!("'{}'", text.replace('\\', r"\\").replace('\'', "''").replace('\n', r"\n"))
        }
        _ => format!("X'{hex}'"),
    })
}

/// The definitions of the checkpoint database's tables.
fn shape(script: &str) -> Vec<&str> {
    script.lines().take_while(|line| *line != "USE copy;").filter(|line| !line.starts_with("INSERT")).collect()
}

/// The source is as if restored from a backup taken at the fixture's GTIDs, so its bytes are used as they are.
#[tokio::test]
async fn a_worker_stores_what_the_latest_fixture_holds_and_resumes_from_each() -> Result<()> {
    let mysql = start_server().await?;
    let (name, fresh) = capture(&mysql).await?;
    let latest = fs::read_to_string(folder().join(&name)).with_context(|| format!("{name}: see docs/checkpoint.md"))?;
    assert_eq!(shape(&fresh), shape(&latest), "a change to what is stored takes a new format");

    for file in fs::read_dir(folder())? {
        let script = fs::read_to_string(file?.path())?;
        let drop_all = DATABASES.map(|database| format!("DROP DATABASE {database};")).concat();
        let forget = "DELETE FROM shop.orders WHERE id = 3; DELETE FROM shop.part_1 WHERE id = 3; \
            REPLACE INTO shop.part_2 VALUES (2)";
        // A feed that started anew would copy the note again.
        mysql
            .exec(&format!("{drop_all} {script} {forget}; UPDATE shop.orders SET note = 'unlogged' WHERE id = 1"))
            .await?;
        let stored = record(&mysql).await?;
        let gtids = stored["source"]["state"]["gtids"].as_str().context("no GTIDs")?;
        let restore = format!("RESET BINARY LOGS AND GTIDS; SET GLOBAL gtid_purged = '{gtids}'");
        let changes =
            "INSERT INTO shop.orders (id) VALUES (3); INSERT INTO shop.part_1 VALUES (3); TRUNCATE shop.part_2";
        mysql.exec(&format!("{restore}; {changes}")).await?;

        let worker = ready(&with_uid(&feed(&mysql), "restored")).await?;
        settle(&worker, &mysql).await?;
        assert_eq!(checkpoint_id(&worker).await?, stored["id"]);
        stop(worker).await?;
        let orders = column(&mysql, "SELECT CONCAT_WS(' ', id, note) FROM copy.orders ORDER BY id", 0).await?;
        assert_eq!(orders, ["1 copied", "2", "3"]);
        ensure!(compare_rows((&mysql, "shop.part_1"), (&mysql, "copy.parts")).await? == 2);
    }
    Ok(())
}

mod capture {
    use super::*;

    #[tokio::test]
    #[ignore = "writes fixtures"]
    async fn write_missing_fixtures() -> Result<()> {
        let (name, script) = capture(&start_server().await?).await?;
        let file = folder().join(name);
        if !file.exists() {
            fs::create_dir_all(folder())?;
            fs::write(file, script)?;
        }
        Ok(())
    }
}
