//! A target that comes back without its last transactions, as after a failover to a replica that was behind.
//!
//! Its checkpoint has gone back with its rows. A worker that only connected again would leave a gap.

use anyhow::Result;
use changefeed_e2e::{Mysql, MysqlOptions};

use super::contents::compare_databases;
use super::rig::{DELIVERIES, Rig, settle, shared_servers};

#[tokio::test]
async fn a_running_feed_applies_again_what_its_target_has_lost() -> Result<()> {
    let own = Mysql::start_target_with(MysqlOptions::default().quick());
    let ((source, _), mut target) = tokio::try_join!(shared_servers(), own)?;
    let mut feeds = Vec::new();
    for delivery in DELIVERIES {
        let setup = "CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 0), (2, 0)";
        let mut rig = Rig::on(source, &target, setup).await?;
        rig.set("sink.delivery", delivery).run().await?;
        feeds.push((rig.take_worker(), rig.database));
    }
    let write = async |sql: &str| {
        for (_, database) in &feeds {
            source.exec(&format!("USE {database}; {sql}")).await?;
        }
        anyhow::Ok(())
    };
    let settle_all =
        async || futures::future::try_join_all(feeds.iter().map(|(worker, _)| settle(worker, source))).await;

    write("INSERT INTO t VALUES (3, 0)").await?;
    settle_all().await?;
    let image = target.image().await?;
    write("INSERT INTO t VALUES (4, 0); UPDATE t SET n = 1 WHERE id = 1; DELETE FROM t WHERE id = 2").await?;
    settle_all().await?;
    target.restart_from(image).await?;
    write("INSERT INTO t VALUES (5, 0)").await?;

    settle_all().await?;
    for (_, database) in &feeds {
        assert_eq!(compare_databases((source, database), (&target, database)).await?, 4);
    }
    Ok(())
}
