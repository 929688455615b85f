//! Several feeds under random writes, DDL and kills, and the rarer turns of a member's life.

use anyhow::{Result, ensure};
use changefeed_e2e::{Flavor, Signal};
use serde_json::json;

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

#[tokio::test]
#[ignore = "make acceptance runs it"]
async fn a_member_waits_for_anothers_ddl_and_outlives_its_feed_while_the_table_is_shared() -> Result<()> {
    let shard = |id| format!("CREATE TABLE s (id INT PRIMARY KEY, n INT); INSERT s VALUES ({id}, {id})");
    let (mut first, mut second) = (Rig::new(&shard(1)).await?, Rig::new(&shard(2)).await?);
    let database = first.database.clone();
    first.merge_into(&database).run().await?;
    first.settle().await?;

    // The first feed dies with a TRUNCATE that it has planned for a table of its own.
    first.worker().arm("intent-written kill")?;
    first.exec("TRUNCATE s; INSERT s VALUES (3, 3)").await?;
    first.dies().await?;
    second.merge_into(&database).start().await?;
    second.stops_with("ErrTargetTable", &[&first.feed.name, "running DDL"]).await?;
    first.run().await?;
    second.recovers().await?;
    assert_eq!(first.merged("id").await?, ["2", "3"]);

    // Each shard's rows get the time of its own statement, and lose the values of a column that it adds again.
    for (rig, time) in [(&first, "1000000000.5"), (&second, "2000000000.25")] {
        let add = "ALTER TABLE s ADD at DATETIME(1) DEFAULT NOW(1)";
        rig.exec(&format!("SET time_zone = '+01:00', timestamp = {time}; {add}")).await?;
        rig.settle().await?;
    }
    first.exec("ALTER TABLE s DROP n; ALTER TABLE s ADD n INT").await?;
    assert_eq!(first.merged("id, n, at").await?, ["2 2 2033-05-18 04:33:20.2", "3 NULL 2001-09-09 02:46:40.5"]);

    // A column has to be widened before it takes the second shard's first values, and a narrowed one is warned of.
    first.exec("ALTER TABLE s ADD c CHAR(1) NOT NULL DEFAULT 'a', ADD d INT NOT NULL DEFAULT 1").await?;
    first.settle().await?;
    second.exec("ALTER TABLE s ADD c CHAR(3) DEFAULT 'bcd', ADD d INT, MODIFY at DATETIME").await?;
    second.settle().await?;
    assert_eq!(first.merged("c, d").await?, ["bcd NULL", "a 1"]);
    let report = second.worker().report().await?;
    ensure!(report["warnings"].to_string().contains("narrowed its column at"), "{report}");

    // A shard that the filter has let go keeps its rows when its database is dropped.
    let rest = json!([format!("{}.other", second.database)]);
    second.set("filter.rules", rest).run().await?;
    second.exec(&format!("DROP DATABASE {}", second.database)).await?;
    second.settle().await?;

    let members = format!("SELECT COUNT(*) FROM changefeed_meta.members WHERE target_schema = '{database}'");
    for (rig, left) in [(&mut first, "2"), (&mut second, "0")] {
        rig.stop().await?;
        let cleanup = rig.command("cleanup", &[]).await?;
        ensure!(cleanup.status.success(), "{}", cleanup.stderr);
        assert_eq!(rig.target.query(&members).await?, [[Some(left.to_owned())]]);
    }
    assert_eq!(first.target_rows("SELECT id FROM `all` ORDER BY id").await?, ["2", "3"]);
    Ok(())
}
