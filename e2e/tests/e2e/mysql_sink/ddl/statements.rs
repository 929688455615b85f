//! DDL on tables that have rows.

use anyhow::Result;
use serde_json::json;

use crate::mysql_sink::contents::compare_rows;
use crate::mysql_sink::rig::Rig;

/// Each depends on a setting of the source's session, or on text that only the source can run.
pub const UNDER_SETTINGS: &str = "
    CREATE TABLE t (id INT PRIMARY KEY, long_text VARCHAR(20), at DATETIME, fine TIME(3));
    INSERT INTO t VALUES (1, 'abcdefghij', '2020-06-01 12:00:00', '01:02:03.999');
    SET timestamp = 1600000000.123456, time_zone = '+05:30';
    ALTER TABLE t ADD added DATETIME(6) NOT NULL DEFAULT NOW(6), MODIFY at TIMESTAMP NULL, MODIFY fine TIME;
    SET timestamp = DEFAULT, time_zone = DEFAULT, sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES';
    ALTER TABLE \"t\" MODIFY long_text VARCHAR(3), ADD path VARCHAR(9) DEFAULT 'a\\b';
    SET sql_mode = DEFAULT;
    CREATE TABLE selected (PRIMARY KEY (id)) SELECT id, long_text FROM t;
    CREATE TABLE alike LIKE t; INSERT INTO alike SELECT * FROM t; TRUNCATE selected;
    RENAME TABLE selected TO spare, alike TO selected, spare TO alike;
    CREATE TABLE parts (id INT PRIMARY KEY) PARTITION BY RANGE (id)
        (PARTITION a VALUES LESS THAN (10), PARTITION b VALUES LESS THAN (20), PARTITION c VALUES LESS THAN (30));
    INSERT INTO parts VALUES (1), (11), (21); ALTER TABLE parts DROP PARTITION a; ALTER TABLE parts TRUNCATE PARTITION b;
    CREATE VIEW v AS SELECT id FROM t; RENAME TABLE v TO w";

#[tokio::test]
async fn ddl_does_to_existing_rows_what_it_did_at_the_source() -> Result<()> {
    let mut rig = Rig::new("").await?;
    // New tables must not inherit this.
    rig.exec_on_target("ALTER DATABASE CHARACTER SET ascii").await?;
    rig.run().await?;
    rig.exec(UNDER_SETTINGS).await?;
    rig.assert_equal().await?;
    assert_eq!(rig.target_rows("SELECT long_text, added, path FROM t").await?, ["abc 2020-09-13 17:56:40.123456 a\\b"]);
    assert_eq!(rig.target_rows("SELECT * FROM w").await?, ["1"]);

    rig.exec("CREATE TABLE old (id INT PRIMARY KEY) ENGINE MyISAM; INSERT INTO old VALUES (1); DROP VIEW w").await?;
    rig.exec("ALTER TABLE alike DISCARD TABLESPACE").await?;
    rig.settle().await?;
    rig.exec_on_target("ALTER DATABASE CHARACTER SET utf8mb4 COLLATE utf8mb4_bin").await?;
    rig.exec("CREATE TABLE folded (a CHAR(1) PRIMARY KEY); INSERT INTO folded VALUES ('a')").await?;
    rig.settle().await?;
    assert_eq!(rig.target_rows("SELECT id FROM old UNION SELECT id FROM alike").await?, ["1"]);

    assert_eq!(rig.target_rows("SELECT * FROM folded WHERE a = 'A'").await?, ["a"]);

    // One table has been cut over, and one was never the feed's.
    rig.excluding("folded").run().await?;
    rig.exec_on_target("CREATE TABLE theirs (id INT)").await?;
    rig.exec(&format!("DROP DATABASE {}", rig.database)).await?;
    rig.settle().await?;
    assert_eq!(rig.tables_on_target().await?, "folded theirs");
    rig.warns_of("is not this feed's").await
}

#[tokio::test]
async fn a_table_keeps_its_rows_when_an_online_change_swaps_it() -> Result<()> {
    let mut rig = Rig::new("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT); INSERT INTO t VALUES (1, 2, 3)").await?;
    rig.excluding("_*").run().await?;
    rig.settle().await?;
    let swap = |change: &str, columns: &str, old: &str| {
        format!(
            "CREATE TABLE _t_gho LIKE t; ALTER TABLE _t_gho {change}; INSERT INTO _t_gho SELECT {columns} FROM t;
             RENAME TABLE t TO {old}, _t_gho TO t; DROP TABLE IF EXISTS _t_del"
        )
    };
    rig.exec(&swap("ADD c CHAR(1) DEFAULT 'x', MODIFY a BIGINT, ADD KEY (b)", "*, 'x'", "_t_del")).await?;
    rig.exec("INSERT INTO t VALUES (2, 1 << 40, 0, 'y')").await?;
    rig.assert_equal().await?;

    // Here the old table stays under the filter, so the target needs its rows twice.
    rig.exec(&swap("DROP b", "id, a, c", "kept")).await?;
    rig.assert_equal().await?;

    rig.exec(&swap("RENAME COLUMN a TO z", "*", "_t_del")).await?;
    rig.stops_with("ErrDdlRefused", &["lacks the column a and has z"]).await?;
    rig.start().await?;
    rig.stops_with("ErrDdlRefused", &["lacks the column a and has z"]).await?;
    rig.exec_on_target("ALTER TABLE t RENAME COLUMN a TO z").await?;
    rig.recovers().await?;

    // Two captured tables trade places by way of a name that is not.
    rig.exec("RENAME TABLE t TO _spare, kept TO t, _spare TO kept").await?;
    rig.assert_equal().await?;

    // A table that leaves the filter stays on the target, and one that enters it is copied.
    let rotate =
        "RENAME TABLE t TO _old; CREATE TABLE _new LIKE _old; INSERT INTO _new SELECT * FROM _old WHERE id > 1;
                  RENAME TABLE _new TO t; DROP TABLE _old";
    rig.exec(rotate).await?;
    rig.settle().await?;
    rig.exec(rotate).await?;
    rig.settle().await?;
    assert_eq!(rig.assert_same_rows("t").await?, 1);
    assert_eq!(rig.target_rows("SELECT id FROM _old").await?, ["2"]);
    Ok(())
}

#[tokio::test]
async fn ddl_follows_routes_and_leaves_out_what_a_selector_does() -> Result<()> {
    let mut rig = Rig::new("CREATE TABLE t (id INT PRIMARY KEY, secret INT); INSERT INTO t VALUES (1, 2)").await?;
    let (database, all) = (rig.database.clone(), [format!("{}.*", rig.database)]);
    rig.set(
        "sink.dispatchers",
        json!([{"matcher": all, "target-schema": "{schema}_copy", "target-table": "x_{table}"}]),
    );
    rig.set("sink.column-selectors", json!([{"matcher": all, "columns": ["*", "!secret*"]}])).run().await?;
    rig.exec(
        "ALTER TABLE t ADD secret_too INT, ADD a INT DEFAULT 5 AFTER secret, ADD KEY (secret); ALTER TABLE t DROP secret;
         CREATE TABLE u (id INT PRIMARY KEY, secret INT, b CHAR(2)); INSERT INTO u VALUES (1, 2, 'b');
         RENAME TABLE u TO v; INSERT INTO t VALUES (2, 6, 7)",
    )
    .await?;
    rig.settle().await?;
    let copy = |table| format!("{database}_copy.x_{table}");
    assert_eq!(rig.target.query(&format!("SHOW COLUMNS FROM {}", copy("t"))).await?.len(), 2);
    assert_eq!(
        rig.target.query(&format!("SELECT * FROM {}", copy("v"))).await?,
        [[Some("1".into()), Some("b".into())]]
    );
    rig.exec("ALTER TABLE t DROP secret_too").await?;
    assert_eq!(compare_rows((rig.source, &format!("{database}.t")), (rig.target, &copy("t"))).await?, 2);

    rig.exec(&format!("DROP DATABASE {database}")).await?;
    rig.settle().await?;
    assert!(rig.target.query(&format!("SHOW DATABASES LIKE '{database}%'")).await?.is_empty());
    Ok(())
}

#[tokio::test]
async fn an_exchange_with_a_shard_leaves_the_other_shards_rows_alone() -> Result<()> {
    let mut rig = Rig::new("").await?;
    let shards = json!([{"matcher": [format!("{}.shard_*", rig.database)], "target-table": "merged"}]);
    rig.exec(
        "CREATE TABLE shard_1 (id INT PRIMARY KEY); CREATE TABLE shard_2 LIKE shard_1;
         CREATE TABLE parts (id INT PRIMARY KEY) PARTITION BY RANGE (id) (PARTITION p VALUES LESS THAN MAXVALUE);
         INSERT INTO shard_1 VALUES (1); INSERT INTO shard_2 VALUES (2); INSERT INTO parts VALUES (3)",
    )
    .await?;
    rig.set("sink.dispatchers", shards).run().await?;
    rig.settle().await?;
    rig.exec("ALTER TABLE parts EXCHANGE PARTITION p WITH TABLE shard_1").await?;
    rig.settle().await?;
    assert_eq!(rig.target_rows("SELECT * FROM merged ORDER BY id").await?, ["2", "3"]);
    assert_eq!(rig.target_rows("SELECT * FROM parts").await?, ["1"]);
    Ok(())
}
