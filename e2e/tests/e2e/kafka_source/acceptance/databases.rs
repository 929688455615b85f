//! Other writers' messages, and bare keys, into a database.

use std::path::Path;

use anyhow::{Result, ensure};
use changefeed_e2e::{Mysql, Record, Worker};

use crate::kafka_source::rig::{Rig, blocked_by, change, message, row};
use crate::mysql_sink::rig::shared_servers;

/// The query must come to give that one value.
async fn gives(worker: &Worker, target: &Mysql, query: &str, expected: &str) -> Result<()> {
    let is_so = async || {
        let rows = target.query(query).await?;
        ensure!(rows == [[Some(expected.to_owned())]], "{rows:?}");
        Ok(())
    };
    worker.wait_until(&format!("the target to have {expected}"), is_so).await
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn what_canal_and_debezium_have_written_fills_a_database() -> Result<()> {
    let Some(vectors) = std::env::var_os("CHANGEFEED_VECTORS") else {
        return changefeed_e2e::skip("their messages are among the vectors; set CHANGEFEED_VECTORS");
    };
    let topic_of = async |file: &str| -> Result<Rig> {
        let (rig, text) = (Rig::new(1).await?, std::fs::read_to_string(Path::new(&vectors).join(file))?);
        let records = text.lines().map(|line| Record { value: Some(line.into()), ..Record::default() });
        rig.send(&Vec::from_iter(records)).await?;
        Ok(rig)
    };
    let weights = |database| format!("SELECT GROUP_CONCAT(id % 100, '=', weight ORDER BY id) FROM {database}.products");
    let (_, target) = shared_servers().await?;

    let feed = topic_of("canal-json/canal-products.txt").await?.feed().into_mysql(&target.address());
    let expected = "1=4.56,2=8.1,3=0.8,4=0.75,5=0.875,6=1.0,7=7.88,8=0.1";
    gives(&Worker::start(&feed.manifest())?, target, &weights("canal_hvygfc"), expected).await?;

    // These messages have no DDL, no schema and no key, so the target's own stands in.
    let columns = "id INT PRIMARY KEY, name VARCHAR(255), description VARCHAR(512), weight FLOAT";
    target.exec(&format!("CREATE DATABASE inventory; CREATE TABLE inventory.products ({columns})")).await?;
    let feed = topic_of("debezium/products-no-schema.txt").await?.feed().into_mysql(&target.address());
    let feed = feed.set("source.protocol", "debezium").set("source.debezium.dialect", "connect");
    let feed = feed.set("sink.safe-mode", true);
    let expected = "1=3.14,2=8.1,3=0.8,4=0.75,5=0.875,6=1,7=5.1,8=0.1,9=22.2,10=0.5";
    gives(&Worker::start(&feed.manifest())?, target, &weights("inventory"), expected).await
}

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_database_deletes_by_a_bare_key_and_writes_no_row_of_one() -> Result<()> {
    let (target, rig) = (Mysql::start_target().await?, Rig::new(1).await?);
    target.exec("CREATE DATABASE shop; CREATE TABLE shop.orders (id INT PRIMARY KEY, note TEXT)").await?;
    let stub = |kind: &str, id| {
        let mut stub = change(id);
        (stub["type"], stub["_tidb"]["onlyHandleKey"]) = (kind.into(), true.into());
        message(0, &stub)
    };
    rig.send(&[row(0, 1), row(0, 2), stub("DELETE", 2), stub("INSERT", 3)]).await?;
    let worker = Worker::start(&rig.feed().into_mysql(&target.address()).manifest())?;
    blocked_by(&worker, "ErrIncompleteRow", "offset 3").await?;
    gives(&worker, &target, "SELECT GROUP_CONCAT(id) FROM shop.orders", "1").await
}
