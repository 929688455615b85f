//! The copy of existing rows.

mod keyless;
mod modes;
mod replica;
mod resuming;
mod servers;

use std::cell::Cell;

use anyhow::{Result, ensure};
use changefeed_e2e::{Kafka, Mysql, MysqlOptions, Worker};
use mysql_async::prelude::Queryable;
use serde_json::Value;

use self::replica::Replica;
use super::{Rig, assert_says, stop, wait_for_report};

/// A feed in the default mode.
async fn copying(label: &str, options: MysqlOptions) -> Result<Rig<'static>> {
    let rig = Rig::with(label, options, Kafka::shared().await?).await?;
    Ok(rig.feed(|mut feed| {
        feed.spec["source"].as_object_mut().unwrap().remove("mode");
        feed.set("sink.debezium-disable-schema", true)
    }))
}

/// Inserts `values` for each `n` from 1 to `count`, which is below a million.
async fn fill(mysql: &Mysql, table: &str, count: usize, values: &str) -> Result<()> {
    let digits = (1..10).fold("SELECT 0 AS d".to_owned(), |sql, digit| format!("{sql} UNION ALL SELECT {digit}"));
    let places = 0..count.to_string().len() as u32;
    let sum: Vec<_> = places.clone().map(|place| format!("p{place}.d * {}", 10_u32.pow(place))).collect();
    let from: Vec<_> = places.map(|place| format!("({digits}) p{place}")).collect();
    let numbers = format!("SELECT {} AS n FROM {}", sum.join(" + "), from.join(", "));
    mysql
        .exec(&format!("INSERT INTO {table} SELECT {values} FROM ({numbers}) numbers WHERE n BETWEEN 1 AND {count}"))
        .await
}

/// Runs the statements that `write` gives for 0, 1, 2 and so on without a pause, in each of `sessions`
/// sessions, for as long as `work` lasts.
async fn under_load<T>(
    mysql: &Mysql,
    sessions: u64,
    write: impl Fn(u64) -> String,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let (next, is_over) = (Cell::new(0), Cell::new(false));
    let writer = async || {
        let mut session = mysql.connect().await?;
        while !is_over.get() {
            let sql = write(next.replace(next.get() + 1));
            match async { session.query_iter(&sql).await?.drop_result().await }.await {
                // A deadlock, or a key that is taken.
                Err(mysql_async::Error::Server(error)) if [1213, 1062].contains(&error.code) => {
                    session.query_drop("ROLLBACK").await?;
                }
                other => other?,
            }
        }
        anyhow::Ok(())
    };
    let work = async {
        let result = work.await;
        is_over.set(true);
        result
    };
    Ok(tokio::try_join!(futures::future::try_join_all((0..sessions).map(|_| writer())), work)?.1)
}

async fn wait_for_copy(worker: &Worker) -> Result<Value> {
    wait_for_report(worker, "the copy's end", |report| report["reason"] == "Streaming").await
}

/// Waits until the stored checkpoint counts that many copied rows, and more are left.
async fn wait_for_copied_rows(worker: &Worker, rows: u64) -> Result<Value> {
    let report = wait_for_report(worker, "copied rows", |report| report["copy"]["rows"].as_u64() >= Some(rows)).await?;
    ensure!(report["copy"]["tablesDone"] != report["copy"]["tablesTotal"], "the copy was too quick: {report}");
    Ok(report)
}
