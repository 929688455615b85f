//! Resuming on a MySQL server that was reset, or on another one.

use anyhow::{Result, ensure};
use changefeed_e2e::{Feed, Kafka, Mysql, MysqlOptions, PATIENCE, Worker, eventually};
use serde_json::json;

use super::servers::wait_for_the_next_second;
use super::{Rig, assert_says, stop};

async fn rig(label: &str, gtids: bool) -> Result<Rig<'static>> {
    Rig::with(label, MysqlOptions::default().gtids(gtids), Kafka::shared().await?).await
}

#[tokio::test]
async fn a_reset_log_is_noticed_even_when_it_has_grown_back() -> Result<()> {
    for (gtids, skipped_files) in [(false, 0), (true, 0), (true, 5)] {
        let rig = rig("reset", gtids).await?;
        let orders = rig.orders();
        let worker = rig.ready_worker().await?;
        orders.insert(1).await?;
        orders.wait_for_exactly(&[1]).await?;
        stop(worker).await?;

        let files = rig.mysql.query("SHOW BINARY LOGS").await?.len() + skipped_files;
        wait_for_the_next_second(&rig.mysql).await?;
        rig.mysql.exec(&format!("RESET BINARY LOGS AND GTIDS TO {files}")).await?;
        for id in 2..10 {
            orders.insert_sized(&[(id, 1000)]).await?;
        }
        assert_says(&rig.launch()?.wait_for_reason("ErrSourceChanged").await?["message"], &["reset or replaced"]);
    }
    Ok(())
}

#[tokio::test]
async fn with_gtids_a_replica_takes_over_and_without_them_it_is_refused() -> Result<()> {
    for gtids in [true, false] {
        let rig = rig("failover", gtids).await?;
        let replica = Mysql::start_with(MysqlOptions::default().gtids(gtids).flag("--server-id=2")).await?;
        let address = rig.mysql.address();
        let (host, port) = address.split_once(':').unwrap();
        let (user, password, automatic) = (Mysql::USER, Mysql::PASSWORD, u8::from(gtids));
        let replicate = format!(
            "FLUSH BINARY LOGS; CHANGE REPLICATION SOURCE TO SOURCE_HOST = '{host}', SOURCE_PORT = {port}, SOURCE_USER = '{user}', \
             SOURCE_PASSWORD = '{password}', GET_SOURCE_PUBLIC_KEY = 1, SOURCE_AUTO_POSITION = {automatic}; START REPLICA"
        );
        replica.exec(&replicate).await?;

        // The replica, the feed and a second feed all read at once, and none unseats another.
        let orders = rig.orders();
        let neighbour = Worker::start(&Feed::new("neighbour", &rig.mysql, rig.kafka).manifest())?;
        let worker = rig.ready_worker().await?;
        neighbour.wait_until_ready().await?;
        orders.insert(1).await?;
        orders.wait_for_exactly(&[1]).await?;
        assert_eq!(rig.mysql.query("SHOW REPLICAS").await?.len(), 1);
        assert_eq!(
            (&worker.report().await?["lastError"], &neighbour.report().await?["lastError"]),
            (&json!(null), &json!(null))
        );
        stop(worker).await?;
        let tag = if gtids { "SET gtid_next = 'AUTOMATIC:batch';" } else { "" };
        rig.mysql.exec(&format!("{tag} INSERT INTO shop.orders (id) VALUES (2)")).await?;
        eventually("the replica to catch up", PATIENCE, async || {
            ensure!(replica.query("SELECT id FROM shop.orders").await?.len() == 2);
            Ok(())
        })
        .await?;
        replica.exec("STOP REPLICA; INSERT INTO shop.orders (id) VALUES (3)").await?;

        let promoted = rig.feed.clone().set("source.uri", replica.uri()).manifest();
        let worker = Worker::start(&promoted)?;
        if !gtids {
            worker.wait_for_reason("ErrSourceChanged").await?;
            continue;
        }
        orders.wait_for_exactly(&[1, 2, 3]).await?;
        stop(worker).await?;
        replica.exec("INSERT INTO shop.orders (id) VALUES (4)").await?;
        let worker = Worker::start(&promoted)?;
        orders.wait_for_exactly(&[1, 2, 3, 4]).await?;
        stop(worker).await?;
        assert_says(&rig.launch()?.wait_for_reason("ErrSourceChanged").await?["message"], &["lacks transactions"]);
    }
    Ok(())
}
