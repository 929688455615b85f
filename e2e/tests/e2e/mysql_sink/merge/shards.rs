//! The shards of one feed.

use anyhow::Result;

use crate::mysql_sink::rig::{Rig, diff_finds_equal};

#[tokio::test]
async fn shards_change_their_definitions_one_by_one_and_only_their_own_rows() -> Result<()> {
    let mut rig = Rig::new(
        "CREATE TABLE s1 (id INT PRIMARY KEY, a INT, at TIMESTAMP NULL ON UPDATE NOW()); CREATE TABLE s2 LIKE s1;
         INSERT s1 (id, a) VALUES (1, 10), (3, 30); INSERT s2 (id, a) VALUES (2, 20)",
    )
    .await?;
    let database = rig.database.clone();
    rig.merge_into(&database).run().await?;
    assert_eq!(rig.merged("id, a").await?, ["1 10", "2 20", "3 30"]);

    rig.exec(
        "ALTER TABLE s1 ADD b CHAR(3) NOT NULL DEFAULT 'x', ADD c INT NOT NULL, ADD KEY k (z), RENAME COLUMN a TO z;
         INSERT s2 (id, a) VALUES (4, 40)",
    )
    .await?;
    let half_way = ["1 NULL 10 x 0", "2 20 NULL x NULL", "3 NULL 30 x 0", "4 40 NULL x NULL"];
    assert_eq!(rig.merged("id, IF(z IS NULL, a, NULL), z, b, c").await?, half_way);

    let last =
        "ALTER TABLE s2 ADD b CHAR(3) NOT NULL DEFAULT 'X', ADD c INT NOT NULL, ADD KEY k (z), RENAME COLUMN a TO z";
    rig.crash_at("ddl-written", last).await?;
    assert_eq!(
        rig.merged("id, z, b, c, at").await?,
        ["1 10 x 0 NULL", "2 20 X 0 NULL", "3 30 x 0 NULL", "4 40 X 0 NULL"]
    );
    assert_eq!(rig.merged_columns().await?, ["id int NO", "z int YES", "at timestamp YES", "b char NO", "c int NO"]);
    assert_eq!(diff_finds_equal(&rig.manifest()).await?, 4);

    // A row moves, a shard is renamed, and another is swapped for a copy that the feed does not see.
    rig.exec(&format!(
        "BEGIN; DELETE FROM s1 WHERE id = 3; INSERT s2 (id, c) VALUES (3, 3); COMMIT; RENAME TABLE s1 TO s0;
         CREATE TABLE ghost LIKE s2; ALTER TABLE ghost MODIFY id BIGINT, ADD d INT DEFAULT 7;
         INSERT ghost (id, z, b, c) SELECT id, z, b, c FROM s2; RENAME TABLE s2 TO old, ghost TO s2;
         UPDATE s2 SET id = 5000000000 WHERE id = 4; UPDATE s0 SET c = 1;
         CREATE DATABASE {database}_eu; CREATE TABLE {database}_eu.s (id INT PRIMARY KEY, e INT);
         INSERT {database}_eu.s VALUES (6, 6)"
    ))
    .await?;
    assert_eq!(rig.merged("id, c, e").await?, ["1 1 NULL", "2 0 NULL", "3 3 NULL", "6 NULL 6", "5000000000 0 NULL"]);

    rig.exec(&format!("DROP DATABASE {database}_eu; TRUNCATE s0; INSERT s0 (id, c) VALUES (7, 7)")).await?;
    assert_eq!(rig.merged("id").await?, ["2", "3", "7", "5000000000"]);
    rig.crash_at("ddl-written", "DROP TABLE s2").await?;
    assert_eq!(rig.merged("id, z, at, b, c").await?, ["7 NULL NULL x 7"]);
    assert_eq!(rig.merged_columns().await?.len(), 5);
    rig.exec("DROP TABLE s0").await?;
    assert_eq!(rig.merged_columns().await?, [""; 0]);
    Ok(())
}

#[tokio::test]
async fn collisions_and_drift_name_both_shards() -> Result<()> {
    let mut rig = Rig::new(
        "CREATE TABLE s1 (id VARCHAR(9) PRIMARY KEY, u INT UNIQUE, n INT); CREATE TABLE s2 LIKE s1;
         INSERT s1 VALUES ('a', 1, 1)",
    )
    .await?;
    let database = rig.database.clone();
    rig.merge_into(&database).set("sink.delivery", "exactly-once").run().await?;
    rig.settle().await?;
    let [s1, s2] = ["s1", "s2"].map(|table| format!("{database}.{table} (feed"));

    rig.exec("INSERT s2 VALUES ('á', 2, 2)").await?;
    let report = rig.stops_with("ErrKeyCollision", &[&s1, &s2, "á"]).await?;
    // Only now, since a batch that held the insert and its delete would never write the row.
    rig.exec("DELETE FROM s2; INSERT s2 VALUES ('b', 3, 3)").await?;
    rig.skip_blocker(&report).await?;
    assert_eq!(rig.merged("*").await?, ["a 1 1", "b 3 3"]);

    rig.exec("UPDATE s1 SET u = 3").await?;
    rig.stops_with("ErrKeyCollision", &[&s1, &s2]).await?;
    rig.exec_on_target("DELETE FROM `all` WHERE id = 'b'").await?;
    rig.recovers().await?;

    rig.exec("ALTER TABLE s2 MODIFY n INT UNSIGNED; INSERT s2 VALUES ('c', 4, 4000000000)").await?;
    rig.stops_with("ErrShardDrift", &[&s1, &s2, "INT UNSIGNED"]).await?;
    rig.exec_on_target("ALTER TABLE `all` MODIFY n BIGINT").await?;
    rig.recovers().await?;
    assert_eq!(rig.merged("*").await?, ["a 3 1", "c 4 4000000000"]);
    Ok(())
}
