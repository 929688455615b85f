//! Rows in bulk, and writers that never pause.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::Result;
use changefeed_e2e::Mysql;
use mysql_async::prelude::Queryable;

/// Inserts `values` for each `n` from 1 to `count`.
pub async fn fill(mysql: &Mysql, table: &str, count: usize, values: &str) -> Result<()> {
    let digits = (1..10).fold("SELECT 0 AS d".to_owned(), |sql, digit| format!("{sql} UNION ALL SELECT {digit}"));
    let places = 0..count.ilog10() + 1;
    let sum: Vec<_> = places.clone().map(|place| format!("p{place}.d * {}", 10_u32.pow(place))).collect();
    let from: Vec<_> = places.map(|place| format!("({digits}) p{place}")).collect();
    let numbers = format!("SELECT {} AS n FROM {}", sum.join(" + "), from.join(", "));
    mysql
        .exec(&format!("INSERT INTO {table} SELECT {values} FROM ({numbers}) numbers WHERE n BETWEEN 1 AND {count}"))
        .await
}

/// Runs the statements that `write` gives for 0, 1, 2 and so on without a pause, in each of `sessions`
/// sessions, for as long as `work` lasts. Also returns how long the slowest took.
pub async fn under_load<T>(
    mysql: &Mysql,
    sessions: u64,
    write: impl Fn(u64) -> String,
    work: impl Future<Output = Result<T>>,
) -> Result<(T, Duration)> {
    let (next, is_over, slowest) = (Cell::new(0), Cell::new(false), Cell::new(Duration::ZERO));
    let writer = async || {
        let mut session = mysql.connect().await?;
        while !is_over.get() {
            let (sql, began) = (write(next.replace(next.get() + 1)), Instant::now());
            match async { session.query_iter(&sql).await?.drop_result().await }.await {
                // A deadlock, or a key that is taken.
                Err(mysql_async::Error::Server(error)) if [1213, 1062].contains(&error.code) => {
                    session.query_drop("ROLLBACK").await?;
                }
                other => other?,
            }
            slowest.set(slowest.get().max(began.elapsed()));
        }
        anyhow::Ok(())
    };
    let work = async {
        let result = work.await;
        is_over.set(true);
        result
    };
    let (_, result) = tokio::try_join!(futures::future::try_join_all((0..sessions).map(|_| writer())), work)?;
    Ok((result, slowest.get()))
}
