//! A copy that is stopped, killed, blocked or widened.

use changefeed_e2e::Signal;

use super::*;

#[tokio::test]
async fn status_shows_progress_and_a_stop_repeats_nothing() -> Result<()> {
    let rig = copying("resume", MysqlOptions::default()).await?;
    let rig =
        rig.feed(|feed| feed.set("source.snapshot.chunk-rows", 20).set("source.snapshot.max-rows-per-second", 200));
    fill(&rig.mysql, "shop.orders", 9000, "n, ''").await?;
    rig.mysql.exec("CREATE TABLE shop.empty (id INT PRIMARY KEY); ANALYZE TABLE shop.orders").await?;

    let worker = rig.launch()?;
    let report = wait_for_copied_rows(&worker, 200).await?;
    assert_eq!((&report["reason"], &report["ready"]), (&"Copying".into(), &true.into()), "{report}");
    assert_says(&report["message"], &["copied 1 of 2 tables", " of about ", " left"]);
    assert!((4500..18_000).contains(&report["copy"]["estimatedRows"].as_u64().unwrap()), "{report}");
    assert!(report["copy"]["secondsLeft"].as_u64() > Some(10), "{report}");
    stop(worker).await?;

    let worker = rig.launch()?;
    let stored = wait_for_copied_rows(&worker, Replica::replay(&rig).await?.count("orders") as u64 + 100).await?;
    assert_eq!(Replica::replay(&rig).await?.repeats, 0);
    worker.stop(Signal::KILL).await?;
    let unstored = Replica::replay(&rig).await?.count("orders") as u64 - stored["copy"]["rows"].as_u64().unwrap();

    let rig = rig.feed(|feed| feed.set("source.snapshot.max-rows-per-second", 1_000_000));
    let worker = rig.launch()?;
    let progress = wait_for_copy(&worker).await?["copy"].take();
    assert_eq!([&progress["tablesDone"], &progress["tablesTotal"], &progress["rows"]], [2, 2, 9000]);
    assert!(Replica::wait_until_equal(&rig, &["orders"]).await?.repeats as u64 <= unstored);
    Ok(())
}

#[tokio::test]
async fn an_oversized_row_blocks_the_copy_right_before_it() -> Result<()> {
    let rig = copying("copy-blocked", MysqlOptions::default()).await?;
    rig.kafka.create_topic(&rig.feed.topic, 1, &[("max.message.bytes", "100000")]).await?;
    // Together they are more than a chunk may hold.
    fill(&rig.mysql, "shop.orders", 200, "n, REPEAT('x', IF(n = 150, 200000, 60000))").await?;
    for _ in 0..2 {
        let worker = rig.launch()?;
        assert_says(&worker.wait_for_reason("ErrMessageTooLarge").await?["message"], &["id=150"]);
        stop(worker).await?;
    }
    assert_eq!(Replica::replay(&rig).await?.count("orders"), 149);

    let _worker = rig.launch()?;
    rig.set_limit(300_000).await?;
    assert_eq!(Replica::wait_until_equal(&rig, &["orders"]).await?.repeats, 0);
    Ok(())
}

#[tokio::test]
async fn a_table_that_the_filter_adds_is_copied_while_the_others_flow() -> Result<()> {
    let rig = copying("added", MysqlOptions::default()).await?;
    let user = Mysql::USER;
    rig.mysql
        .exec(&format!(
            "CREATE TABLE shop.items (id INT PRIMARY KEY); INSERT INTO shop.orders VALUES (1, ''); \
             REVOKE SELECT ON *.* FROM {user}; GRANT SELECT ON shop.orders TO {user}"
        ))
        .await?;
    fill(&rig.mysql, "shop.items", 2000, "n").await?;
    let run = |rules: &[&str], rate: u64| {
        let feed = rig.feed.clone().set("filter.rules", rules).set("source.snapshot.max-rows-per-second", rate);
        Worker::start(&feed.manifest())
    };
    let worker = run(&["shop.orders"], 10)?;
    wait_for_copy(&worker).await?;
    stop(worker).await?;

    rig.mysql.exec(&format!("GRANT SELECT ON shop.items TO {user}")).await?;
    let worker = run(&["shop.*"], 10)?;
    wait_for_report(&worker, "the new copy", |report| report["reason"] == "Copying" && report["copy"]["rows"] != 0)
        .await?;
    rig.orders().insert(2).await?;
    let replica = Replica::wait_until_equal(&rig, &["orders"]).await?;
    assert!((1..2000).contains(&replica.count("items")) && replica.truncated.is_empty());
    stop(worker).await?;

    // What it misses while it is left out is made good when it returns.
    let worker = run(&["shop.orders"], 10)?;
    rig.mysql.exec("DELETE FROM shop.items WHERE id % 2; INSERT INTO shop.orders VALUES (3, '')").await?;
    Replica::wait_until_equal(&rig, &["orders"]).await?;
    stop(worker).await?;
    let _worker = run(&["shop.*"], 1_000_000)?;
    let replica = Replica::wait_until_equal(&rig, &["orders", "items"]).await?;
    assert_eq!((replica.repeats, &replica.truncated[..]), (0, &["items".to_owned()][..]));
    Ok(())
}

#[tokio::test]
async fn a_table_that_is_swapped_during_its_copy_is_copied_again_and_afterwards_is_not() -> Result<()> {
    let rig = copying("swap", MysqlOptions::default()).await?;
    let rig =
        rig.feed(|feed| feed.set("filter.rules", ["shop.orders"]).set("source.snapshot.max-rows-per-second", 100));
    fill(&rig.mysql, "shop.orders", 9000, "n, ''").await?;
    let swap = |rows| {
        format!(
            "USE shop; CREATE TABLE _orders_gho LIKE orders; INSERT INTO _orders_gho SELECT * FROM orders {rows}; \
             RENAME TABLE orders TO _orders_del, _orders_gho TO orders; DROP TABLE _orders_del"
        )
    };
    let worker = rig.launch()?;
    wait_for_copied_rows(&worker, 1).await?;
    rig.mysql.exec(&swap("WHERE id > 8950")).await?;
    assert_eq!(Replica::wait_until_equal(&rig, &["orders"]).await?.truncated, ["orders"]);
    wait_for_copy(&worker).await?;

    let before = rig.payloads().await?.len();
    rig.mysql.exec(&swap("")).await?;
    rig.orders().insert(1).await?;
    rig.orders().wait_for_exactly(&[1]).await?;
    stop(worker).await?;
    let ops: Vec<_> = rig.payloads().await?.drain(before..).map(|mut payload| payload["op"].take()).collect();
    assert_eq!(ops, [Value::Null, Value::Null, "c".into()]);
    Ok(())
}

#[tokio::test]
async fn create_if_not_exists_does_not_pass_for_the_copy_of_a_table_that_was_hidden() -> Result<()> {
    let rig = copying("hidden", MysqlOptions::default()).await?;
    let (user, create) = (Mysql::USER, "CREATE TABLE IF NOT EXISTS shop.items (id INT PRIMARY KEY)");
    rig.mysql
        .exec(&format!(
            "{create}; INSERT INTO shop.items VALUES (1); REVOKE SELECT ON *.* FROM {user}; \
             GRANT SELECT ON shop.orders TO {user}"
        ))
        .await?;
    let worker = rig.launch()?;
    wait_for_copy(&worker).await?;
    rig.mysql.exec(&format!("GRANT SELECT ON shop.items TO {user}; {create}")).await?;
    Replica::wait_until_equal(&rig, &["items"]).await.map(drop)
}

#[tokio::test]
async fn a_value_that_cannot_be_converted_stops_the_copy_and_is_named() -> Result<()> {
    let rig = copying("copy-bad-text", MysqlOptions::default()).await?;
    rig.mysql
        .exec("CREATE TABLE shop.t (id INT PRIMARY KEY, word VARCHAR(9) CHARSET cp1250); INSERT INTO shop.t VALUES (7, x'81')")
        .await?;
    let worker = rig.launch()?;
    assert_says(&worker.wait_for_reason("ErrUnsupportedEvent").await?["message"], &["shop.t", "word", "id=7"]);
    rig.mysql.exec("SET sql_log_bin = 0; UPDATE shop.t SET word = 'ž'").await?;
    Replica::wait_until_equal(&rig, &["t"]).await.map(drop)
}
