//! Transactions that undo more rows than a worker holds in memory.

use anyhow::Result;
use changefeed_e2e::Flavor;
use serde_json::json;

use super::super::{assert_says, stop};
use super::on_each_server;

/// Twenty rows from `first` on, 10 MB in all.
fn bulk(first: i64) -> String {
    let rows: Vec<_> = (first..first + 20).map(|id| format!("({id}, REPEAT('x', 500000))")).collect();
    format!("INSERT INTO orders VALUES {}", rows.join(", "))
}

#[tokio::test]
async fn undone_rows_are_not_sent_however_many_and_take_no_quota() -> Result<()> {
    on_each_server("undone", &[false], async |rig, _| {
        let rig = rig.feed(|feed| feed.set("filter.rules", json!(["shop.orders"])).set("source.spill-quota", 1));
        let worker = rig.ready_worker().await?;
        // This makes MariaDB and MySQL 5.7 log the rows that a transaction undoes.
        let (temporary, drop) = ("CREATE TEMPORARY TABLE x (a INT)", "DROP TEMPORARY TABLE x");
        let one = |id| format!("INSERT INTO orders (id) VALUES ({id})");
        let script = [
            // All of it, which nothing announces.
            format!("{temporary}; BEGIN; {}; {drop}; ROLLBACK", bulk(-100)),
            // Back to before its first write.
            format!("{temporary}; BEGIN; SAVEPOINT a; {}; {drop}; ROLLBACK TO a; {}; COMMIT", bulk(-100), one(1)),
            format!("{temporary}; BEGIN; {}; SAVEPOINT a; {}; SAVEPOINT b; {drop}", one(2), bulk(-100)),
            format!("{}; ROLLBACK TO b; ROLLBACK TO a; {}; SAVEPOINT c; {}; ROLLBACK TO c", one(-1), bulk(3), one(-2)),
            format!("INSERT INTO orders VALUES (23, REPEAT('x', 2000000)); {}; COMMIT; {}", one(24), one(25)),
        ];
        rig.mysql.exec(&format!("USE shop; {}", script.join("; "))).await?;

        // It can stop and go on inside such a transaction too.
        assert_says(&worker.wait_for_reason("ErrMessageTooLarge").await?["message"], &["id=23"]);
        stop(worker).await?;
        rig.set_limit(3_000_000).await?;
        let worker = rig.launch()?;
        rig.orders().wait_for_exactly(&Vec::from_iter(1..=25)).await?;

        // The look ahead can begin inside a compressed event.
        if !matches!(rig.mysql.flavor(), Flavor::Mysql57 | Flavor::MariaDb) {
            let work = format!("{}; SAVEPOINT a; {}; COMMIT; {}", one(26), bulk(27), one(47));
            rig.mysql.exec(&format!("USE shop; SET binlog_transaction_compression = ON; BEGIN; {work}")).await?;
            rig.orders().wait_for_exactly(&Vec::from_iter(1..=47)).await?;
        }
        assert_eq!(worker.report().await?["lastError"], json!(null));
        Ok(())
    })
    .await
}
