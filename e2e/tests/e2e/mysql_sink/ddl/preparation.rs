//! What a start creates, and what it refuses.

use anyhow::{Result, ensure};
use changefeed_e2e::{Feed, Mysql};
use serde_json::json;

use crate::mysql_sink::rig::{Rig, shared_servers};

#[tokio::test]
async fn missing_tables_are_made_as_the_source_has_them_but_never_again_empty() -> Result<()> {
    let mut rig = Rig::new(
        "ALTER DATABASE COLLATE utf8mb4_bin;
         CREATE TABLE parent (id INT PRIMARY KEY, name VARCHAR(9) COLLATE latin1_german2_ci, UNIQUE (name(4)));
         CREATE TABLE `empty ``one` (id INT AUTO_INCREMENT PRIMARY KEY, p INT, twice INT AS (p * 2) STORED,
             at DATETIME(3) DEFAULT NOW(3) COMMENT 'it''s', CHECK (p > 0), FOREIGN KEY (p) REFERENCES parent (id));
         CREATE TABLE parts (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 3;
         CREATE VIEW z AS SELECT id FROM parent; CREATE VIEW a AS SELECT id FROM z;
         INSERT INTO parent VALUES (1, 'ä'); INSERT INTO parts VALUES (1)",
    )
    .await?;
    let database = rig.database.clone();
    rig.source.exec(&format!("SET sql_log_bin = 0; GRANT SHOW VIEW ON {database}.* TO {}", Mysql::USER)).await?;
    rig.run().await?;
    rig.assert_equal().await?;
    for object in ["TABLE parent", "TABLE `empty ``one`", "TABLE parts"] {
        let show = format!("USE {database}; SHOW CREATE {object}");
        assert_eq!(rig.target.query(&show).await?, rig.source.query(&show).await?);
    }
    assert_eq!(rig.target_rows("SELECT @@collation_database, id FROM a").await?, ["utf8mb4_bin 1"]);
    let security = "SELECT DISTINCT SECURITY_TYPE FROM information_schema.VIEWS WHERE TABLE_SCHEMA = DATABASE()";
    assert_eq!(rig.target_rows(security).await?, ["INVOKER"]);

    rig.exec_on_target("SET foreign_key_checks = 0; DROP TABLE parent, parts").await?;
    rig.exec("ALTER TABLE parts ADD a INT").await?;
    rig.stops_with("ErrTargetTable", &[&format!("{database}.parts is gone")]).await?;
    rig.start().await?;
    rig.stops_with("ErrTargetTable", &[&format!("{database}.parent is gone")]).await?;
    assert!(!rig.tables_on_target().await?.contains("parent"));
    rig.request(json!({"resnapshot": {"tables": [format!("{database}.par*")]}})).await?;
    rig.recovers().await?;
    assert_eq!(rig.assert_same_rows("parent").await? + rig.assert_same_rows("parts").await?, 2);
    Ok(())
}

#[tokio::test]
async fn what_cannot_come_out_equal_is_refused_by_name() -> Result<()> {
    let mut rig = Rig::new(
        "CREATE TABLE narrow (id INT PRIMARY KEY, price DECIMAL(8,2)); CREATE TABLE plain (id INT PRIMARY KEY);
         CREATE TABLE fired LIKE plain; CREATE TABLE seen LIKE plain; CREATE TABLE keyless (a INT, UNIQUE (a));
         CREATE TABLE child (id INT PRIMARY KEY, CONSTRAINT up FOREIGN KEY (id) REFERENCES plain (id) ON DELETE CASCADE)",
    )
    .await?;
    rig.exec_on_target(
        "CREATE TABLE narrow (id INT PRIMARY KEY, price DECIMAL(8,1)); CREATE VIEW seen AS SELECT 1 AS id;
         CREATE TABLE plain (id INT PRIMARY KEY) ENGINE MyISAM; CREATE TABLE fired (id INT PRIMARY KEY);
         CREATE TRIGGER again BEFORE INSERT ON fired FOR EACH ROW SET NEW.id = NEW.id + 1",
    )
    .await?;
    let checked = rig.command("check", &[]).await?;
    for (reason, words) in [
        ("ErrForeignKeyCascade", "child has the foreign key up to plain (ON DELETE CASCADE)"),
        ("ErrKeylessTable", "keyless has neither"),
        ("ErrTargetTable", "its column price is DECIMAL(8,1)"),
        ("ErrTargetTable", "plain is in MyISAM"),
        ("ErrTargetTable", "fired has the trigger again"),
        ("ErrTargetTable", "seen is a view"),
    ] {
        let is_told = checked.stdout.lines().any(|line| line.starts_with(reason) && line.contains(words));
        ensure!(is_told && !checked.status.success(), "check does not say {words}: {}", checked.stdout);
    }
    rig.start().await?;
    rig.stops_with("ErrForeignKeyCascade", &["child", "keyless"]).await?;
    assert_eq!(rig.tables_on_target().await?, "fired narrow plain seen");
    Ok(())
}

#[tokio::test]
async fn a_feed_into_its_own_source_must_not_read_what_it_writes() -> Result<()> {
    let (server, _) = shared_servers().await?;
    server.add_writer().await?;
    let mut rig = Rig::on(server, server, "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)").await?;
    let database = rig.database.clone();
    rig.feed = Feed::to_mysql("own", server, server).set("filter.rules", json!([format!("{database}.t")]));
    rig.start().await?;
    rig.stops_with("ErrTargetTable", &["would read its own writes", &format!("{database}.t")]).await?;

    rig.set("sink.dispatchers", json!([{"matcher": [format!("{database}.t")], "target-table": "copy"}]));
    rig.run().await?;
    rig.exec("ALTER DATABASE CHARACTER SET latin1; ALTER TABLE t ADD a INT DEFAULT 7; INSERT INTO t VALUES (2, 8)")
        .await?;
    rig.settle().await?;
    assert_eq!(rig.target_rows("SELECT * FROM copy").await?, ["1 7", "2 8"]);
    Ok(())
}
