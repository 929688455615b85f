//! Tables without a key.

use changefeed_e2e::Signal;

use super::*;

#[tokio::test]
async fn a_killed_copy_starts_over_after_a_truncate() -> Result<()> {
    let rig = copying("over", MysqlOptions::default()).await?;
    let rig = rig.feed(|feed| feed.set("source.snapshot.max-rows-per-second", 20));
    rig.mysql.exec("CREATE TABLE shop.log (n INT); CREATE TABLE shop.plain (n INT) ENGINE = MyISAM").await?;
    fill(&rig.mysql, "shop.log", 3000, "n % 10").await?;
    fill(&rig.mysql, "shop.plain", 30, "n % 10").await?;
    let worker = rig.launch()?;
    wait_for_copied_rows(&worker, 1).await?;
    rig.mysql.exec("DELETE FROM shop.log WHERE n = 1").await?;
    worker.stop(Signal::KILL).await?;

    let rig = rig.feed(|feed| feed.set("source.snapshot.max-rows-per-second", 1_000_000));
    let _worker = rig.launch()?;
    assert_eq!(Replica::wait_until_equal(&rig, &["log", "plain"]).await?.truncated, ["log"]);
    Ok(())
}

#[tokio::test]
async fn its_changes_follow_its_last_row_while_other_tables_flow() -> Result<()> {
    let rig = copying("defer", MysqlOptions::default()).await?;
    let rig = rig.feed(|feed| feed.set("source.snapshot.max-rows-per-second", 100));
    rig.mysql.exec("CREATE TABLE shop.log (n INT)").await?;
    fill(&rig.mysql, "shop.log", 800, "n").await?;
    let worker = rig.launch()?;
    wait_for_copied_rows(&worker, 1).await?;
    rig.mysql.exec("UPDATE shop.log SET n = 0 WHERE n IN (1, 800); INSERT INTO shop.orders VALUES (1, '')").await?;

    let replica = Replica::wait_until_equal(&rig, &["log", "orders"]).await?;
    assert_eq!((replica.contradictions.len(), replica.truncated.len()), (0, 0));
    let payloads = rig.payloads().await?;
    let mut ops: Vec<_> = payloads.iter().map(|payload| payload["op"].as_str().unwrap()).collect();
    ops.dedup();
    assert_eq!(ops, ["r", "c", "r", "u"]);
    Ok(())
}

#[tokio::test]
async fn a_table_that_never_rests_names_the_grant_that_it_needs() -> Result<()> {
    let rig = copying("restless", MysqlOptions::default()).await?;
    // Every row meets it, but the first so slowly that the table always changes while a read begins.
    let slow = serde_json::json!({"shop.log": "n >= 0 OR SLEEP(1) = 0"});
    let rig = rig.feed(|feed| feed.set("source.snapshot-filter", slow));
    rig.mysql.exec("CREATE TABLE shop.log (n INT); INSERT INTO shop.log VALUES (-1)").await?;
    // The transactions overlap, so a read lock never comes.
    let insert = |n| format!("BEGIN; INSERT INTO shop.log VALUES ({n}); DO SLEEP(0.02 + RAND() / 10); COMMIT");
    let _worker = under_load(&rig.mysql, 8, insert, async {
        let worker = rig.launch()?;
        let names_grant = |report: &Value| report["warnings"].to_string().contains("GRANT LOCK TABLES");
        wait_for_report(&worker, "the warning", names_grant).await?;
        rig.mysql.exec(&format!("GRANT LOCK TABLES ON shop.* TO {}", Mysql::USER)).await?;
        wait_for_copy(&worker).await.map(|_| worker)
    })
    .await?;
    assert_eq!(Replica::wait_until_equal(&rig, &["log"]).await?.contradictions, [""; 0]);
    Ok(())
}
