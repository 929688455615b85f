//! The real server judges the DDL tracker.
//!
//! For a longer run: `CHANGEFEED_DDL_SEED=7 CHANGEFEED_DDL_STATEMENTS=20000 cargo test -p changefeed-e2e ddl::random`.

mod generator;
mod judge;
mod oracle;

use anyhow::{Context, Result, ensure};
use changefeed_model::{ColumnType, TableName};
use changefeed_mysql_ddl::has_doubtful_labels;

use generator::Generator;
use judge::{Judge, Outcome, is_known_doubt};

/// The statements of a script end with a semicolon at the end of a line.
fn statements(script: &str) -> impl Iterator<Item = &str> {
    script.split_terminator(";\n").map(str::trim)
}

#[tokio::test]
async fn what_people_and_tools_write_is_followed_exactly() -> Result<()> {
    let mut judge = Judge::start().await?;
    for sql in statements(include_str!("followed.sql")) {
        let outcome = judge.run(sql).await?;
        ensure!(outcome == Outcome::Followed, "{sql}\n{outcome:?}");
    }
    judge.check_everything().await
}

#[tokio::test]
async fn what_the_server_changes_or_leaves_out_of_the_log_makes_a_table_unknown() -> Result<()> {
    let mut judge = Judge::start().await?;
    let cases = [
        ("DO 0", "CREATE TABLE t (e ENUM('日') CHARSET latin1)"),
        ("DO 0", "CREATE TABLE t (e SET('😀') CHARSET utf8mb3)"),
        ("CREATE TABLE t (e ENUM('é')) CHARSET latin1", "ALTER TABLE t CONVERT TO CHARSET utf8mb4"),
        ("CREATE TABLE t (e ENUM('ab'))", "ALTER TABLE t CONVERT TO CHARSET utf16"),
        ("CREATE TABLE u (e ENUM('😀'))", "CREATE TABLE t SELECT * FROM u"),
        ("CREATE TABLE u (e ENUM('a\\\\b'))", "SET sql_mode = NO_BACKSLASH_ESCAPES;\nCREATE TABLE t SELECT * FROM u"),
        ("SET sql_mode = ANSI", "CREATE TABLE t (c CHAR(1)) CHARSET latin1 SELECT 1 AS n"),
        ("CREATE TABLE t (my_row_id SERIAL PRIMARY KEY)", "ALTER TABLE t ADD a INT FIRST"),
        ("SET binlog_format = STATEMENT", "CREATE TABLE t SELECT 1 AS n"),
    ];
    for (setup, script) in cases {
        judge.run("DROP TABLE IF EXISTS t, u").await?;
        let mut outcome = judge.run(setup).await?;
        ensure!(outcome == Outcome::Followed, "{setup}\n{outcome:?}");
        for sql in statements(script) {
            outcome = judge.run(sql).await?;
        }
        ensure!(matches!(outcome, Outcome::Lost(_)), "{script}\n{outcome:?}");
    }
    Ok(())
}

#[tokio::test]
async fn labels_beyond_the_basic_plane_are_exact_when_followed_and_doubtful_when_shown() -> Result<()> {
    let mut judge = Judge::start().await?;
    judge.run("CREATE TABLE t (e ENUM('😀', 'b'), plain ENUM('?') CHARSET latin1)").await?;
    judge.run("INSERT INTO t (e) VALUES (1)").await?;
    assert_eq!(judge.mysql.query("SELECT e FROM d1.t").await?, [[Some("😀".to_owned())]]);

    let name = TableName::new("d1", "t");
    let followed = judge.followed.known(&name).context("the table is known")?;
    assert_eq!(followed.columns[0].kind, ColumnType::Enum { labels: vec!["😀".into(), "b".into()] });

    let shown = judge.oracle.show(&name).await?;
    assert_eq!(shown.columns[0].kind, ColumnType::Enum { labels: vec!["?".into(), "b".into()] });
    assert_eq!(shown.columns.iter().map(has_doubtful_labels).collect::<Vec<_>>(), [true, false]);
    Ok(())
}

#[tokio::test]
async fn random_statements_are_followed_exactly() -> Result<()> {
    let setting = |name, default| std::env::var(name).map_or(Ok(default), |value| value.parse::<u64>());
    let (seed, wanted) = (setting("CHANGEFEED_DDL_SEED", 1)?, setting("CHANGEFEED_DDL_STATEMENTS", 300)?);

    let mut judge = Judge::start().await?;
    let mut generator = Generator::new(seed);
    let (mut tried, mut followed, mut lost) = (0, 0, 0);
    while followed < wanted {
        tried += 1;
        ensure!(tried < 20 * wanted, "the server refuses nearly everything");
        let sql = generator.statement(&judge.followed);
        match judge.run(&sql).await.with_context(|| format!("seed {seed}, statement {tried}"))? {
            Outcome::Followed => {
                // The test runner shows this history if a later statement fails.
                println!("{sql};");
                followed += 1;
            }
            // A refused RENAME INDEX leaves an implicit index marked as declared in the server's table
            // cache. No log tells of that.
            Outcome::Refused(_) if sql.contains("RENAME INDEX") => judge.mysql.exec("FLUSH LOCAL TABLES").await?,
            Outcome::Refused(_) => {}
            Outcome::Lost(why) if is_known_doubt(&why) => lost += 1,
            Outcome::Lost(why) => anyhow::bail!("seed {seed}, statement {tried}: {sql}\n{why}"),
        }
    }
    ensure!(lost * 50 <= wanted, "{lost} tables were given up");
    judge.check_everything().await
}
