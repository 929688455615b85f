//! Statements that do harm if they run twice, with a crash before and after each.

use anyhow::{Context, Result};

use crate::mysql_sink::rig::Rig;

pub const TABLES: &str = "
    CREATE TABLE a (id INT PRIMARY KEY, x INT, y INT); CREATE TABLE b LIKE a; CREATE TABLE parts LIKE a;
    ALTER TABLE parts PARTITION BY RANGE (id) (PARTITION p VALUES LESS THAN MAXVALUE);
    INSERT INTO a VALUES (1, 2, 3); INSERT INTO b VALUES (4, 5, 6); INSERT INTO parts VALUES (7, 8, 9)";

/// The first three leave every definition as it was.
pub const STATEMENTS: [&str; 5] = [
    "ALTER TABLE a CHANGE x y INT AFTER x, CHANGE y x INT AFTER id",
    "ALTER TABLE parts EXCHANGE PARTITION p WITH TABLE b",
    "RENAME TABLE a TO spare, b TO a, spare TO b",
    "ALTER TABLE a ADD KEY (x)",
    "CREATE TABLE c (PRIMARY KEY (id)) SELECT * FROM a",
];

pub async fn crash_at(step: &str, delivery: &str, statements: &[&str]) -> Result<()> {
    let mut rig = Rig::new("").await?;
    // No copy must make up for a mistake.
    rig.set("source.mode", "follow").set("sink.delivery", delivery).run().await?;
    rig.exec(TABLES).await?;
    rig.settle().await?;
    for (number, statement) in statements.iter().enumerate() {
        rig.worker().arm(&format!("{step} kill"))?;
        rig.exec(&format!("{statement}; UPDATE b SET x = x + {number} + 10")).await?;
        rig.worker().wait_for_exit().await?;
        rig.run().await?;
        rig.assert_equal().await.with_context(|| format!("{statement}, after a crash at {step}"))?;
    }
    Ok(())
}

#[tokio::test]
async fn a_statement_that_has_run_is_not_run_again() -> Result<()> {
    crash_at("ddl-written", "at-least-once", &STATEMENTS[..3]).await
}
