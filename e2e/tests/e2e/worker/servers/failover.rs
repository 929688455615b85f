//! A replica takes over behind the same address, and the old connections die without a word.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use changefeed_e2e::{Flavor, Mysql, MysqlOptions, PATIENCE, eventually};
use serde_json::json;

use super::super::wait_for_report;
use super::relay::Relay;
use super::{log_end, on_each_server};

/// The statements that start and stop replicating from `primary`.
fn replication(primary: &Mysql, gtids: bool) -> (String, &'static str) {
    let address = primary.address();
    let (host, port) = address.split_once(':').unwrap();
    let (user, password, automatic) = (Mysql::USER, Mysql::PASSWORD, u8::from(gtids));
    let login = format!("@_HOST = '{host}', @_PORT = {port}, @_USER = '{user}', @_PASSWORD = '{password}'");
    let old =
        |more: &str| (format!("CHANGE MASTER TO {login}, {more}; START SLAVE").replace('@', "MASTER"), "STOP SLAVE");
    match primary.flavor() {
        Flavor::MariaDb => old("@_USE_GTID = slave_pos"),
        Flavor::Mysql57 => old(&format!("@_AUTO_POSITION = {automatic}")),
        _ => {
            let more = format!("GET_@_PUBLIC_KEY = 1, @_AUTO_POSITION = {automatic}; START REPLICA");
            (format!("CHANGE REPLICATION SOURCE TO {login}, {more}").replace('@', "SOURCE"), "STOP REPLICA")
        }
    }
}

/// The feed starts at a file and offset, so its GTIDs are the ones that it worked out.
#[tokio::test]
async fn a_dead_connection_is_noticed_and_only_gtids_lead_to_the_replica() -> Result<()> {
    on_each_server("takeover", &[false, true], async |rig, gtids| {
        let options = MysqlOptions::default().flavor(rig.mysql.flavor()).gtids(gtids).flag("--server-id=2");
        let replica = Mysql::start_with(options).await?;
        let (replicate, promote) = replication(&rig.mysql, gtids);
        // Its files have the same names, and other offsets.
        let aside = if replica.flavor() == Flavor::MariaDb { "SET gtid_domain_id = 9;" } else { "" };
        replica.exec(&format!("{aside} CREATE DATABASE own; DROP DATABASE own; {replicate}")).await?;

        rig.orders().insert(0).await?;
        let ((file, offset), relay) = (log_end(&rig.mysql).await?, Relay::to(&rig.mysql).await?);
        let start = json!({"file": file, "offset": offset.parse::<u64>()?});
        let rig = rig.feed(|feed| feed.set("source.uri", &*relay.uri).set("source.start-from", start));
        let orders = rig.orders();
        orders.insert(1).await?;
        let worker = rig.ready_worker().await?;
        orders.wait_for_exactly(&[1]).await?;

        relay.turn_to(&replica);
        let cut = Instant::now();
        rig.mysql.exec("USE shop; INSERT INTO orders (id) VALUES (2); ALTER TABLE orders ADD a INT FIRST").await?;
        eventually("the replica to catch up", PATIENCE, async || {
            ensure!(replica.query("SELECT a FROM shop.orders").await?.len() == 3);
            Ok(())
        })
        .await?;
        replica.exec(&format!("{promote}; INSERT INTO shop.orders (id) VALUES (3)")).await?;
        assert_eq!(log_end(&replica).await?.0, file);

        wait_for_report(&worker, "an error", |report| !report["lastError"].is_null()).await?;
        assert!(cut.elapsed() < Duration::from_secs(30), "{:?}", cut.elapsed());
        if gtids {
            return orders.wait_for_exactly(&[1, 2, 3]).await;
        }
        worker.wait_for_reason("ErrSourceChanged").await?;
        assert_eq!(orders.delivered().await?, [1]);
        Ok(())
    })
    .await
}
