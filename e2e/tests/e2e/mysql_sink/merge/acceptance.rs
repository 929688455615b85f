//! Two feeds of two shards each, under random writes, DDL and kills.

use anyhow::{Result, ensure};
use changefeed_e2e::{Flavor, Signal};

use crate::binlog::random::Random;
use crate::mysql_sink::rig::{DELIVERIES, Rig, start_servers};

const ROUNDS: u64 = 40;
/// A key with text and a time, so that rows are found and walked by more than a number.
const SHARD: &str = "(id INT, name VARCHAR(9), at DATETIME(3), n INT, PRIMARY KEY (name, id, at))";

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn merged_shards_end_equal_through_moves_truncates_ddl_and_kills() -> Result<()> {
    for (from, to) in [(Flavor::MariaDb, Flavor::Mysql84), (Flavor::Mysql84, Flavor::MariaDb)] {
        let (source, target) = start_servers(from, to).await?;
        let mut rigs = Vec::new();
        for (feed, delivery) in DELIVERIES.into_iter().enumerate() {
            let digits = "(SELECT 0 d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5)";
            let setup = format!(
                "CREATE TABLE s0 {SHARD}; CREATE TABLE s1 {SHARD};
                 INSERT s0 SELECT 2 * (a.d + 6 * b.d + 36 * c.d + 216 * d.d + 1296 * e.d) + {feed}, CONCAT('é''', a.d),
                    '2024-02-29 10:00:00.5', 0 FROM {digits} a, {digits} b, {digits} c, {digits} d, {digits} e"
            );
            rigs.push(Rig::on(&source, &target, &setup).await?);
            let database = rigs[0].database.clone();
            rigs[feed].merge_into(&database).set("sink.delivery", delivery);
        }
        for rig in &mut rigs {
            rig.start().await?;
        }
        for rig in &rigs {
            rig.recovers().await?;
        }

        let mut random = Random::seeded();
        let mut added = [[0; 2]; 2];
        for round in 0..ROUNDS {
            let (feed, shard) = (random.within(0..=1) as usize, random.within(0..=1) as usize);
            let (own, other, some) = (format!("s{shard}"), format!("s{}", 1 - shard), format!("id % 97 = {round}"));
            let mut sql = format!(
                "BEGIN; CREATE TEMPORARY TABLE moved SELECT id, name, at, n FROM {other} WHERE {some};
                 DELETE FROM {other} WHERE {some}; INSERT {own} (id, name, at, n) SELECT * FROM moved; COMMIT;
                 UPDATE {own} SET n = n + 1, name = UPPER(name) WHERE id % 31 = {round};
                 INSERT {own} (id, name, at, n) VALUES ({}, '', NOW(), {round});",
                100_000 + 2 * round + feed as u64
            );
            if round == ROUNDS / 2 || round == ROUNDS * 3 / 4 {
                sql += &format!("TRUNCATE s{}", usize::from(round > ROUNDS / 2));
            } else if added[feed][shard] < 2 && random.one_in(2) {
                sql += &format!("ALTER TABLE {own} ADD c{} INT NOT NULL DEFAULT {round}", added[feed][shard]);
                added[feed][shard] += 1;
            }
            rigs[feed].exec(&sql).await?;
            if random.one_in(8) {
                rigs[feed].take_worker().stop(Signal::KILL).await?;
                rigs[feed].run().await?;
            }
        }

        let mut wanted = Vec::new();
        for (rig, added) in rigs.iter().zip(added) {
            for (shard, added) in added.into_iter().enumerate() {
                for column in added..2 {
                    rig.exec(&format!("ALTER TABLE s{shard} ADD c{column} INT NOT NULL")).await?;
                }
                let select =
                    format!("SET NAMES utf8mb4; SELECT id, name, at, n, c0, c1 FROM {}.s{shard}", rig.database);
                wanted.extend(source.query(&select).await?);
            }
            rig.recovers().await?;
        }
        let select = format!("SET NAMES utf8mb4; SELECT id, name, at, n, c0, c1 FROM {}.`all`", rigs[0].database);
        let mut found = target.query(&select).await?;
        wanted.sort();
        found.sort();
        let first_difference = wanted.iter().zip(&found).find(|(wanted, found)| wanted != found);
        ensure!(wanted == found, "{from} to {to}: {} rows for {}, {first_difference:?}", found.len(), wanted.len());
        ensure!(wanted.len() > 100, "only {} rows are left to compare", wanted.len());
    }
    Ok(())
}
