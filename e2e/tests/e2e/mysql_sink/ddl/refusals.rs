//! DDL that blocks the feed, and the ways on.

use anyhow::Result;
use mysql_async::prelude::Queryable;

use crate::mysql_sink::rig::Rig;

#[tokio::test]
async fn a_refused_statement_waits_for_the_target_or_for_a_skip() -> Result<()> {
    let mut rig = Rig::new("CREATE TABLE t (id INT PRIMARY KEY, a INT); INSERT INTO t VALUES (1, 1)").await?;
    rig.run().await?;
    rig.settle().await?;
    rig.exec_on_target("INSERT INTO t VALUES (100, 1); ALTER TABLE t ADD early INT").await?;
    rig.exec("ALTER TABLE t ADD early INT; ALTER TABLE t ADD UNIQUE (a); INSERT INTO t VALUES (2, 2, 2)").await?;
    rig.stops_with("ErrDdlRefused", &[&format!("{}.t", rig.database), "Duplicate entry"]).await?;
    rig.warns_of("already had the columns").await?;
    assert_eq!(rig.target_rows("SELECT id FROM t ORDER BY id").await?, ["1", "100"]);
    // A change of the definition while the statement is refused does not pass for the statement.
    rig.exec_on_target("ALTER TABLE t COMMENT 'mended'; DELETE FROM t WHERE id = 100").await?;
    rig.recovers().await?;
    rig.exec("ALTER TABLE t COMMENT 'mended'").await?;
    rig.assert_equal().await?;

    rig.exec("ALTER TABLE t ADD CONSTRAINT up FOREIGN KEY (early) REFERENCES t (id) ON DELETE SET NULL").await?;
    rig.stops_with("ErrForeignKeyCascade", &["gets the foreign key up to t (ON DELETE SET NULL)"]).await?;
    rig.exec("ALTER TABLE t DROP FOREIGN KEY up; ALTER TABLE t DROP KEY up; INSERT INTO t VALUES (3, 3, 3)").await?;
    rig.skip_statement("ErrForeignKeyCascade", &[]).await?;
    rig.recovers().await?;
    rig.assert_equal().await?;

    rig.exec("ALTER TABLE t DROP PRIMARY KEY; INSERT INTO t VALUES (3, 4, 4)").await?;
    let report = rig.stops_with("ErrKeylessTable", &[&format!("{}.t", rig.database)]).await?;
    assert!(report["remedy"].to_string().contains("exactly-once"), "{report}");
    rig.set("sink.delivery", "exactly-once").run().await?;
    rig.assert_equal().await
}

#[tokio::test]
async fn ddl_that_waits_for_a_lock_is_no_error_and_holds_up_no_stop() -> Result<()> {
    let mut rig = Rig::new("CREATE TABLE t (id INT PRIMARY KEY)").await?;
    rig.run().await?;
    let mut reader = rig.target.connect().await?;
    reader.query_drop(format!("BEGIN; SELECT * FROM {}.t", rig.database)).await?;
    rig.exec("ALTER TABLE t ADD a INT, ADD KEY (a); INSERT INTO t VALUES (1, 1)").await?;
    rig.warns_of("waits for a lock").await?;
    assert!(rig.worker().is_ready().await?);
    rig.start().await?;
    reader.query_drop("COMMIT").await?;
    rig.recovers().await?;
    rig.assert_equal().await
}
