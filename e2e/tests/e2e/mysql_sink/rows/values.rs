use anyhow::Result;
use changefeed_e2e::Flavor;

use crate::mysql_sink::rig::{Rig, start_servers};

const COLUMNS: &str = "id INT NOT NULL, d DATE, t TIMESTAMP(3) NULL, e ENUM('a', 'b'), s SET('x', 'y'), f FLOAT, \
    b BIT(9), y YEAR, n DECIMAL(30, 10), j JSON, g GEOMETRY, `a ``b` VARCHAR(40) CHARSET latin1, v VARBINARY(9), \
    twice BIGINT AS (id * 2) VIRTUAL, kept BIGINT AS (id + 1) STORED";

/// Pairs of rows differ only where a comparison by value or collation sees no difference.
const ROWS: &str = r#"(id, d, t, e, s, f, b, y, n, j, g, `a ``b`, v) VALUES
    (0, '0000-00-00', '0000-00-00 00:00:00', 'no label', '', 0.1, b'101', 0, -0.5, '{"a": [1, "é"]}', POINT(1, 2), 'é', X'00'),
    (1, '2023-02-31', '2024-03-31 02:30:00.123', 'b', 'x,y', 3.4e38, 511, 2155, 1, '1', NULL, '''; DROP TABLE t; -- \\', ''),
    (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'a', NULL),
    (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'A', NULL)"#;

const SESSION: &str = "SET sql_mode = 'ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO', time_zone = '+05:30'";

async fn odd_values_arrive(mut rig: Rig<'_>) -> Result<()> {
    let tables = format!("CREATE TABLE keyed ({COLUMNS}, PRIMARY KEY (id)); CREATE TABLE keyless ({COLUMNS})");
    rig.exec(&format!("{SESSION}; {tables}; INSERT INTO keyed {ROWS}; INSERT INTO keyless {ROWS}")).await?;
    rig.exec(&format!(
        "{SESSION}; CREATE TABLE counted (id INT AUTO_INCREMENT PRIMARY KEY); INSERT INTO counted VALUES (0)"
    ))
    .await?;
    rig.set("sink.delivery", "exactly-once").run().await?;
    rig.assert_equal().await?;

    let twins = "UPDATE keyless SET id = 2 WHERE id = 3";
    rig.exec(&format!("{SESSION}; UPDATE keyed SET id = id + 10; INSERT INTO keyless {ROWS}; {twins}")).await?;
    rig.settle().await?;
    rig.exec(&format!(
        "{SESSION}; DELETE FROM keyless WHERE id = 0 LIMIT 1; UPDATE keyless SET y = 2000 WHERE id = 1 LIMIT 1; \
         DELETE FROM keyless WHERE HEX(`a ``b`) = '41'; DELETE FROM keyed WHERE id = 12"
    ))
    .await?;
    rig.assert_equal().await?;
    assert_eq!(
        rig.target_rows("SELECT id, e + 0, d FROM keyed WHERE id < 12 ORDER BY id").await?,
        ["10 0 0000-00-00", "11 2 2023-02-31"]
    );
    assert_eq!(rig.target_rows("SELECT `a ``b` FROM keyless WHERE id = 2").await?, ["a", "a"]);
    rig.stop().await
}

#[tokio::test]
async fn odd_values_arrive_and_find_their_rows_with_or_without_a_key() -> Result<()> {
    odd_values_arrive(Rig::new("").await?).await
}

mod acceptance {
    use super::*;

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn odd_values_arrive_in_mariadb_one_statement_at_a_time() -> Result<()> {
        let (source, target) = start_servers(Flavor::MariaDb, Flavor::MariaDb).await?;
        odd_values_arrive(Rig::on(&source, &target, "").await?).await?;
        let mut rig = Rig::on(&source, &target, "").await?;
        rig.uri_parameter("multi-stmt-enable", false).uri_parameter("batch-dml-enable", false);
        odd_values_arrive(rig).await
    }
}
