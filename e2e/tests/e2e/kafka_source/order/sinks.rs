//! A database and a store, filled from a topic that has only some of the tables' DDL.

use anyhow::{Result, ensure};
use changefeed_e2e::storage::Prefix;
use changefeed_e2e::{Mysql, Record, Worker, unique_name};
use serde_json::{Value, json};

use super::super::rig::{Rig, change, message, reports, watermark};
use crate::mysql_sink::rig::{DELIVERIES, shared_servers};

const COLUMNS: &str = "(id INT PRIMARY KEY, u INT UNIQUE, size ENUM('s', 'm'), at DATETIME, price DECIMAL(6, 2))";

/// Writes what TiCDC's canal-json would, in two partitions.
struct Writer<'a> {
    rig: Rig<'a>,
    database: String,
    /// Numbers the transactions.
    last: u64,
}

impl Writer<'_> {
    fn value(&self, table: &str, kind: &str) -> Value {
        let mut value = change(self.last + 1);
        (value["database"], value["table"], value["type"]) = (json!(self.database), json!(table), json!(kind));
        value
    }

    /// The partition goes by `id`.
    fn row(&self, table: &str, kind: &str, row: Value) -> Record {
        let types =
            json!({"id": "int", "u": "int", "size": "enum", "at": "datetime", "price": "decimal", "more": "int"});
        let mut value = self.value(table, kind);
        for name in row.as_object().into_iter().flat_map(|row| row.keys()) {
            (value["mysqlType"][name], value["sqlType"][name]) = (types[name].clone(), json!(12));
        }
        let partition = i32::from(row["id"] == "1");
        value["data"] = json!([row]);
        message(partition, &value)
    }

    fn ddl(&self, table: &str, kind: &str, sql: &str) -> Record {
        let mut value = self.value(table, kind);
        (value["isDdl"], value["sql"]) = (json!(true), json!(sql));
        for member in ["pkNames", "sqlType", "mysqlType", "data"] {
            value[member] = Value::Null;
        }
        message(0, &value)
    }

    async fn commit(&mut self, records: Vec<Record>) -> Result<()> {
        self.last += 1;
        self.rig.send(&[records, vec![watermark(0, self.last), watermark(1, self.last)]].concat()).await
    }

    async fn holds(&self, worker: &Worker, target: &Mysql, query: &str, expected: &[&str]) -> Result<()> {
        let has_them = async || {
            let rows = target.query(&format!("USE {}; {query}", self.database)).await?;
            let lines = Vec::from_iter(rows.iter().map(|row| Vec::from_iter(row.iter().flatten().cloned()).join(" ")));
            ensure!(lines == expected, "{lines:?}: {}", worker.report().await?);
            Ok(())
        };
        worker.wait_until(&format!("{query} to give {expected:?}"), has_them).await
    }
}

async fn writer() -> Result<Writer<'static>> {
    Ok(Writer { rig: Rig::new(2).await?, database: unique_name("shop").replace('-', "_"), last: 0 })
}

fn item(id: u32, u: u32) -> Value {
    json!({"id": id.to_string(), "u": u.to_string(), "size": "2", "at": "2026-01-02 03:04:05", "price": "1.50"})
}

#[tokio::test]
async fn a_database_follows_tables_that_the_topic_creates_and_those_that_were_made_beforehand() -> Result<()> {
    let (_, target) = shared_servers().await?;
    for delivery in DELIVERIES {
        let mut to = writer().await?;
        target.exec(&format!("CREATE DATABASE {0}; CREATE TABLE {0}.old {COLUMNS}", to.database)).await?;
        let feed = to.rig.feed_with_watermarks().into_mysql(&target.address()).set("sink.delivery", delivery);
        let worker = Worker::start(&feed.manifest())?;
        to.commit(vec![to.ddl("new", "CREATE", &format!("CREATE TABLE new {COLUMNS}"))]).await?;
        for table in ["old", "new"] {
            let (insert, delete) = ("INSERT", "DELETE");
            to.commit(vec![to.row(table, insert, item(1, 10)), to.row(table, insert, item(2, 20))]).await?;
            // Row 1 holds 30 for a moment, and row 2 for good. Partition after partition, row 2 would be lost.
            let steps =
                [(delete, 1, 10), (insert, 1, 30), (delete, 1, 30), (insert, 1, 11), (delete, 2, 20), (insert, 2, 30)];
            to.commit(steps.map(|(kind, id, u)| to.row(table, kind, item(id, u))).into()).await?;
            let all = format!("SELECT * FROM {table} ORDER BY id");
            to.holds(&worker, target, &all, &["1 11 m 2026-01-02 03:04:05 1.50", "2 30 m 2026-01-02 03:04:05 1.50"])
                .await?;

            to.commit(vec![to.ddl(table, "ALTER", &format!("ALTER TABLE {table} ADD more INT DEFAULT 7"))]).await?;
            to.commit(vec![to.row(table, delete, json!({"id": "2"}))]).await?;
            to.holds(&worker, target, &all, &["1 11 m 2026-01-02 03:04:05 1.50 7"]).await?;
        }

        // The server would round this without a word.
        let mut fine = item(3, 3);
        (fine["at"], fine["more"]) = (json!("2026-01-02 03:04:05.678"), json!("8"));
        to.commit(vec![to.row("old", "INSERT", fine)]).await?;
        reports(&worker, "ErrRowRefused", "id=3").await?;
        target.exec(&format!("ALTER TABLE {}.old MODIFY at DATETIME(3)", to.database)).await?;
        to.commit(vec![to.ddl("moved", "RENAME", "RENAME TABLE old TO moved")]).await?;
        to.holds(&worker, target, "SELECT at, more FROM moved WHERE id = 3", &["2026-01-02 03:04:05.678 8"]).await?;

        // The topic has none of the ghost's rows.
        let swap = [("spare", "RENAME TABLE moved TO spare"), ("moved", "RENAME TABLE ghost TO moved")];
        to.commit(swap.map(|(table, sql)| to.ddl(table, "RENAME", sql)).into()).await?;
        reports(&worker, "ErrDdlRefused", "whose rows the topic does not have").await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_store_gets_rows_under_the_topics_ddl_and_a_checkpoint_at_its_watermark() -> Result<()> {
    let (mut to, folder) = (writer().await?, tempfile::tempdir()?);
    let prefix = Prefix::in_folder(folder.path())?;
    let feed = to.rig.feed_with_watermarks().into_storage(&prefix, "csv");
    let worker = Worker::start(&feed.manifest())?;
    to.commit(vec![to.ddl("t", "CREATE", &format!("CREATE TABLE t {COLUMNS}"))]).await?;
    to.commit(vec![to.row("t", "INSERT", item(1, 1)), to.row("bare", "INSERT", item(2, 2))]).await?;
    to.commit(vec![to.ddl("bare", "ALTER", "ALTER TABLE bare DROP u")]).await?;

    let last = change(to.last)["_tidb"]["commitTs"].as_u64();
    let is_complete = async || {
        ensure!(prefix.checkpoint_ts().await? == last, "{}", worker.report().await?);
        Ok(())
    };
    worker.wait_until("metadata to reach the watermark", is_complete).await?;
    let files = prefix.contents().await?;
    let count = |table: &str, ending: &str, words: &str| {
        let own = files.iter().filter(|(path, _)| path.contains(&format!("/{table}/")) && path.ends_with(ending));
        own.filter(|(_, content)| String::from_utf8_lossy(content).contains(words)).count()
    };
    let counts = [
        ("t", ".csv", r#"1,1,"m","#),
        ("bare", ".csv", "2026-01-02 03:04:05"),
        ("t", ".json", "CREATE"),
        ("bare", ".json", "DROP u"),
    ];
    assert_eq!(counts.map(|(table, ending, words)| count(table, ending, words)), [1; 4], "{:?}", files.keys());
    Ok(())
}
