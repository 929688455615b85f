use anyhow::Result;

use crate::mysql_sink::rig::{DELIVERIES, Rig};

const TABLE: &str = "CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9) COLLATE utf8mb4_bin, n DECIMAL(5, 2))";

async fn ids(rig: &Rig<'_>) -> Result<String> {
    Ok(rig.target_rows("SELECT id FROM t ORDER BY id").await?.join(" "))
}

async fn refused_rows_block(delivery: &str) -> Result<()> {
    let mut rig = Rig::new(TABLE).await?;
    rig.set("sink.delivery", delivery).run().await?;
    rig.settle().await?;
    let table = format!("{}.t", rig.database);
    let is_atomic = delivery == "exactly-once";

    rig.exec_on_target("ALTER TABLE t ADD CONSTRAINT positive CHECK (n > 0)").await?;
    rig.exec("INSERT INTO t VALUES (1, 'a', 1); INSERT INTO t VALUES (2, 'b', 1), (3, 'c', -1), (4, 'd', 1)").await?;
    let report = rig.stops_with("ErrRowRefused", &[&table, "id=3", "positive"]).await?;
    assert_eq!(report["state"], "Blocked");
    assert_eq!(ids(&rig).await?, if is_atomic { "1" } else { "1 2" });
    rig.skip_blocking_row(&report).await?;
    rig.recovers().await?;
    rig.exec("INSERT INTO t VALUES (5, 'e', 1)").await?;
    rig.settle().await?;
    assert_eq!(ids(&rig).await?, "1 2 4 5");

    // The running feed has a plan that would let REPLACE remove the first row.
    let stricter = "MODIFY name VARCHAR(9) COLLATE utf8mb4_general_ci, ADD UNIQUE by_name (name)";
    rig.exec_on_target(&format!("ALTER TABLE t {stricter}")).await?;
    rig.exec("INSERT INTO t VALUES (6, 'f', 1), (7, 'A', 1)").await?;
    rig.stops_with("ErrKeyCollision", &[&table, "id=7", "by_name"]).await?;
    assert_eq!(ids(&rig).await?, if is_atomic { "1 2 4 5" } else { "1 2 4 5 6" });
    rig.exec_on_target("ALTER TABLE t DROP INDEX by_name").await?;
    rig.recovers().await?;
    assert_eq!(ids(&rig).await?, "1 2 4 5 6 7");
    rig.stop().await
}

#[tokio::test]
async fn a_refused_row_blocks_the_feed_until_it_is_skipped_or_the_target_is_mended() -> Result<()> {
    let [first, second] = DELIVERIES.map(refused_rows_block);
    tokio::try_join!(first, second).map(drop)
}

mod acceptance {
    use changefeed_e2e::Flavor;

    use super::*;
    use crate::mysql_sink::rig::start_servers;

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn a_copied_row_that_collides_and_a_row_without_a_key_that_is_missing_can_be_skipped() -> Result<()> {
        let mut rig = Rig::new(
            "CREATE TABLE t (id VARCHAR(9) COLLATE utf8mb4_bin PRIMARY KEY); INSERT INTO t VALUES ('A'), ('a'), ('b'); \
             CREATE TABLE bag (n INT); INSERT INTO bag VALUES (1), (2)",
        )
        .await?;
        rig.exec_on_target("CREATE TABLE t (id VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY)").await?;
        rig.set("sink.delivery", "exactly-once").start().await?;
        let report = rig.stops_with("ErrKeyCollision", &["id=\"a\""]).await?;
        rig.skip_blocking_row(&report).await?;
        rig.recovers().await?;
        rig.exec("DELETE FROM t WHERE id = 'a'").await?;
        rig.settle().await?;
        assert_eq!(ids(&rig).await?, "A b", "a delete takes only the row with its own key");

        rig.exec_on_target("DELETE FROM bag WHERE n = 1").await?;
        rig.exec("DELETE FROM bag").await?;
        let report = rig.stops_with("ErrRowRefused", &["bag", "differ"]).await?;
        rig.skip_blocking_row(&report).await?;
        rig.recovers().await?;
        assert_eq!(rig.target_rows("SELECT COUNT(*) FROM bag").await?, ["0"]);
        rig.stop().await
    }

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn a_value_that_the_target_would_round_and_a_row_that_was_logged_in_part_stop_the_feed() -> Result<()> {
        let mut rig = Rig::new(TABLE).await?;
        rig.exec_on_target(&format!("{TABLE}; ALTER TABLE t ADD note TEXT")).await?;
        rig.run().await?;
        rig.exec("INSERT INTO t VALUES (1, 'a', 1)").await?;
        rig.settle().await?;
        rig.exec_on_target("ALTER TABLE t MODIFY n DECIMAL(5, 1)").await?;
        rig.exec("INSERT INTO t VALUES (2, 'b', 1.25)").await?;
        let has_stopped = async || {
            let report = rig.worker().report().await?;
            anyhow::ensure!(matches!(report["reason"].as_str(), Some("ErrRowRefused" | "ErrTargetTable")), "{report}");
            Ok(())
        };
        rig.worker().wait_until("the feed to stop", has_stopped).await?;
        assert_eq!(ids(&rig).await?, "1");
        rig.exec_on_target("ALTER TABLE t MODIFY n DECIMAL(5, 2)").await?;
        rig.recovers().await?;

        rig.exec("SET binlog_row_image = MINIMAL; UPDATE t SET name = 'x' WHERE id = 2").await?;
        rig.stops_with("ErrUnsupportedEvent", &[]).await?;
        assert_eq!(rig.target_rows("SELECT name, n FROM t WHERE id = 2").await?, ["b 1.25"]);
        rig.stop().await
    }

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn the_feed_keeps_within_the_targets_packets_and_connections() -> Result<()> {
        let (source, target) = start_servers(Flavor::default(), Flavor::default()).await?;
        let thousand = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)";
        for delivery in DELIVERIES {
            target.exec("SET GLOBAL max_allowed_packet = 65536, GLOBAL max_user_connections = 8").await?;
            let mut rig = Rig::on(&source, &target, "CREATE TABLE t (id INT PRIMARY KEY, body LONGTEXT)").await?;
            rig.uri_parameter("max-txn-row", 20).uri_parameter("congestion-control", false);
            rig.set("sink.delivery", delivery).run().await?;
            rig.exec(&format!("INSERT INTO t {thousand} SELECT i, REPEAT('x', 5000) FROM n")).await?;
            rig.assert_equal().await?;

            rig.exec("INSERT INTO t VALUES (2000, ''), (2001, REPEAT('y', 100000))").await?;
            let report = rig.stops_with("ErrMessageTooLarge", &["id=2001", "65536"]).await?;
            assert_eq!(report["state"], "Blocked");
            target.exec("SET GLOBAL max_allowed_packet = 1048576").await?;
            rig.recovers().await?;
            rig.assert_equal().await?;

            target.exec("SET GLOBAL max_binlog_cache_size = 1048576").await?;
            rig.run().await?;
            rig.exec("UPDATE t SET body = REPEAT('z', 1000)").await?;
            if delivery == "exactly-once" {
                let report = rig.stops_with("ErrMessageTooLarge", &["transaction is too large"]).await?;
                assert!(report["blockedBy"].is_null(), "{report}");
            } else {
                rig.assert_equal().await?;
            }
            target.exec("SET GLOBAL max_binlog_cache_size = DEFAULT").await?;
            rig.recovers().await?;
            rig.assert_equal().await?;
            rig.stop().await?;
        }
        Ok(())
    }
}
