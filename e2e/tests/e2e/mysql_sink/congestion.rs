//! The congestion controller in a running worker. Its choices are tested by simulation, in the sink's crate.

mod acceptance {
    use anyhow::{Result, ensure};
    use mysql_async::prelude::Queryable;

    use crate::mysql_sink::rig::Rig;

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn lock_waits_lower_the_limit_unless_it_is_fixed() -> Result<()> {
        tokio::try_join!(meet_locks(true, "recovering"), meet_locks(false, "fixed")).map(drop)
    }

    /// Four transactions wait for the locks of another session, until each gives up.
    async fn meet_locks(adapts: bool, phase: &str) -> Result<()> {
        let mut rig = Rig::new("CREATE TABLE t (id INT PRIMARY KEY, n INT)").await?;
        rig.uri_parameter("worker-count", 4).uri_parameter("max-txn-row", 10);
        rig.uri_parameter("congestion-control", adapts).run().await?;
        rig.settle().await?;
        let rows = Vec::from_iter((0..40).map(|id| format!("({id}, 0)"))).join(", ");
        rig.exec(&format!("INSERT INTO t VALUES {rows}")).await?;
        rig.settle().await?;

        let mut holder = rig.target.connect().await?;
        holder.query_drop(format!("BEGIN; UPDATE {}.t SET n = -1", rig.database)).await?;
        rig.exec("UPDATE t SET n = 1").await?;
        let has_reacted = async || {
            let metrics = rig.worker().metrics().await?;
            let value = |name: &str| {
                let series = format!("changefeed_target_{name} ");
                metrics.lines().find_map(|line| line.strip_prefix(&series)?.parse::<f64>().ok()).unwrap_or(f64::NAN)
            };
            let waits = value(r#"retries_total{cause="lock_wait"}"#);
            let (limit, is_in_phase) =
                (value("concurrency_limit"), value(&format!(r#"congestion_phase{{phase="{phase}"}}"#)));
            let is_right = if adapts { limit < 4.0 } else { limit == 4.0 };
            ensure!(
                waits >= 4.0 && is_right && is_in_phase == 1.0,
                "{waits} waits, limit {limit}, {phase} {is_in_phase}"
            );
            Ok(())
        };
        rig.worker().wait_until("the lock waits to show", has_reacted).await?;

        holder.query_drop("ROLLBACK").await?;
        rig.recovers().await?;
        rig.assert_equal().await
    }
}
