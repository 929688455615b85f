//! Damage to a target that was loaded just as the source was. No feed runs.

use anyhow::{Context, Result, ensure};
use changefeed_e2e::{PATIENCE, Worker, eventually, scratch_dir};
use mysql_async::prelude::Queryable;

use super::{Outcome, mend, numbers, texts};
use crate::mysql_sink::contents::compare_databases;
use crate::mysql_sink::rig::Rig;

async fn twins(setup: &str) -> Result<Rig<'static>> {
    let setup = format!("SET sql_mode = ''; {setup}");
    let rig = Rig::new(&setup).await?;
    rig.exec_on_target(&setup).await?;
    Ok(rig)
}

#[tokio::test]
async fn all_damage_is_found_and_the_fix_sql_mends_it() -> Result<()> {
    let some = numbers(900);
    let rig = twins(&format!(
        "CREATE TABLE plain (id INT PRIMARY KEY, a VARCHAR(9), b VARCHAR(9), email VARCHAR(9) UNIQUE, f FLOAT, d DOUBLE,
            j JSON, e ENUM('', 'x'), l VARCHAR(9) CHARSET cp1251, t TEXT, twice INT AS (id * 2),
            at TIMESTAMP DEFAULT '2020-01-01' ON UPDATE CURRENT_TIMESTAMP);
        INSERT plain (id, a, b, email, f, d, j, e, l, t)
            SELECT n, 'a,', 'b', n, 1.0000001, 0.1, '[9007199254740993]', 2, '?', 't' FROM {some};
        UPDATE plain SET a = NULL, f = 0, d = -1.2345678901234568e-300, e = 0, l = x'98', at = at WHERE id BETWEEN 20 AND 29;
        CREATE TABLE big (id BIGINT UNSIGNED PRIMARY KEY, v INT);
        INSERT big SELECT 9007199254740990 + n, 0 FROM {some} UNION SELECT 18446744073709551615, 0;
        CREATE TABLE `na``me` (a VARCHAR(9), b INT, `it's` INT, PRIMARY KEY (a, b DESC));
        INSERT `na``me` SELECT CONCAT(ELT(1 + n % 3, 'a', 'B', 'é''\\\\'), n % 2), n, 0 FROM {some};
        CREATE TABLE keyless (a INT, f FLOAT, j JSON);
        INSERT keyless SELECT n DIV 3, 0.1, '{{}}' FROM {some};
        CREATE TABLE emptied (id INT PRIMARY KEY);
        INSERT emptied SELECT n * n FROM {some};
        CREATE TABLE flooded (id INT PRIMARY KEY);
        CREATE TABLE intact LIKE emptied;
        INSERT intact SELECT * FROM emptied"
    ))
    .await?;
    let manifest = rig.manifest();
    let equal = Outcome::of(&manifest, &["--chunk-rows", "40"]).await?.is("equal")?;
    for (table, rows) in [("plain", 900), ("big", 901), ("na`me", 900), ("keyless", 900), ("flooded", 0)] {
        assert_eq!([&equal.table(table)["sourceRows"], &equal.table(table)["targetRows"]], [rows, rows], "{table}");
    }

    let changes = [
        (10, "a = 'a', b = ',b'", "a,b"),
        (11, "f = 1.0000002", "f"),
        (12, "d = 0.10000000000000002", "d"),
        (13, "j = '[9007199254740992]'", "j"),
        (14, "b = 'B'", "b"),
        (15, "b = 'b '", "b"),
        (16, "l = x'98'", "l"),
        (17, "t = NULL", "t"),
        (18, "email = 'spare'", ""),
        (19, "email = 18", "email"),
        (18, "email = 19", "email"),
        (20, "a = ''", "a"),
        (21, "a = 'b', b = NULL", "a,b"),
        (22, "f = -0e0, a = 'x'", ""),
        (22, "a = NULL", "f"),
        (23, "e = 1", "e"),
        (24, "l = '?'", "l"),
        (25, "d = -1.234567890123457e-300", "d"),
    ];
    let updates =
        changes.map(|(id, change, _)| format!("UPDATE plain SET {change}, at = at WHERE id = {id};")).concat();
    rig.exec_on_target(&format!(
        "SET sql_mode = ''; {updates}
        DELETE FROM plain WHERE id IN (1, 900); INSERT plain (id) VALUES (-5), (901);
        UPDATE big SET v = 1 WHERE id = 9007199254740993; DELETE FROM big WHERE id = 9007199254740995;
        UPDATE big SET id = id - 1 WHERE id = 18446744073709551615;
        UPDATE `na``me` SET a = 'A0' WHERE b = 6; UPDATE `na``me` SET `it's` = 1 WHERE b = 5;
        DELETE FROM keyless WHERE a = 7 LIMIT 2; INSERT keyless VALUES (8, 0.1, '{{}}'), (8, 0.1, '{{}}');
        UPDATE keyless SET j = '[]' WHERE a = 9 LIMIT 1;
        DELETE FROM emptied; INSERT flooded SELECT n FROM {some}"
    ))
    .await?;

    let changed = changes.iter().filter(|(.., columns)| !columns.is_empty());
    let mut expected = Vec::from_iter(changed.map(|(id, _, columns)| format!("changed `id` = {id} {columns}")));
    expected
        .extend(["extra `id` = -5", "extra `id` = 901", "missing `id` = 1", "missing `id` = 900"].map(String::from));
    expected.sort();
    // Small chunks are cut again and dealt into buckets; large ones are listed at once.
    for arguments in [&["--chunk-rows", "40"][..], &["--wait", "0", "--threads", "1"]] {
        let found = Outcome::of(&manifest, arguments).await?.is("different")?;
        assert_eq!(found.rows("plain"), expected);
        assert_eq!(
            found.rows("big"),
            [
                "changed `id` = 9007199254740993 v",
                "extra `id` = 18446744073709551614",
                "missing `id` = 18446744073709551615",
                "missing `id` = 9007199254740995"
            ]
        );
        assert_eq!(
            found.rows("na`me"),
            [r"changed `a` = 'é''\\1', `b` = 5 it's", "extra `a` = 'A0', `b` = 6", "missing `a` = 'a0', `b` = 6"]
        );
        for (table, counts) in [("keyless", [2, 2, 1]), ("emptied", [900, 0, 0]), ("flooded", [0, 900, 0])] {
            assert_eq!(found.counts(table), counts.map(Some), "{table}");
        }
        assert_eq!((found.rows("emptied").len(), &found.table("intact")["verdict"]), (20, &"equal".into()));
    }

    // Writing the SQL changes nothing, and the file has what standard output would.
    let folder = scratch_dir("fix")?;
    let file = folder.path().join("fix.sql");
    let only = format!("{}.big", rig.database);
    let arguments = ["--table", &only, "--fix-sql", &file.to_string_lossy()];
    let printed = rig.command("diff", &arguments).await?;
    let headline = format!("DIFFERENT {only}: 901 rows, 2 missing, 1 extra, 1 changed\n");
    ensure!(printed.status.code() == Some(1) && printed.stdout.starts_with(&headline), "{printed:?}");
    let script = mend(&manifest, &["--chunk-rows", "40"], rig.target).await?;
    let written = std::fs::read_to_string(file)?;
    ensure!(written.lines().count() == 8 && written.lines().all(|line| script.contains(line)), "{written}");

    compare_databases((rig.source, &rig.database), (rig.target, &rig.database)).await?;
    Outcome::of(&manifest, &[]).await?.is("equal").map(drop)
}

#[tokio::test]
async fn definitions_are_compared_and_trouble_is_not_a_difference() -> Result<()> {
    let rig = twins(
        "CREATE TABLE t (id INT PRIMARY KEY, a DECIMAL(5,1), b VARCHAR(9) NOT NULL, c INT, at DATETIME, UNIQUE (b), KEY (a));
        INSERT t VALUES (1, 1.5, 'é', 1, '2020-01-01'), (2, 10, 'b', 2, NULL);
        CREATE TABLE widened (a DECIMAL(5), at TIME); INSERT widened VALUES (10, '01:00:00');
        CREATE TABLE gone (id INT PRIMARY KEY); CREATE TABLE tuned (id INT PRIMARY KEY, a INT)",
    )
    .await?;
    rig.exec_on_target(
        "ALTER TABLE t MODIFY a DECIMAL(9,3), MODIFY b VARCHAR(9) CHARSET latin1, DROP c, ADD z INT, DROP KEY b,
            DROP KEY a, ADD UNIQUE (at);
        INSERT t (id, b) VALUES (3, 'é'); ALTER TABLE widened MODIFY a DECIMAL(9,2), MODIFY at TIME(3);
        DROP TABLE gone; ALTER TABLE tuned ADD KEY (a)",
    )
    .await?;
    let found = Outcome::of(&rig.manifest(), &[]).await?.is("different")?;
    assert_eq!(
        texts(&found.table("t")["structure"]),
        [
            "only the target has the column z",
            "the type of a is decimal(5,1) on the source and decimal(9,3) on the target",
            "the nullability of b is NOT NULL on the source and NULL on the target",
            "the collation of b is utf8mb4_0900_ai_ci on the source and latin1_swedish_ci on the target",
            "the target lacks the column c",
            "the target lacks the index (a)",
            "the target lacks the unique key (b)",
            "only the target has the unique key (at)",
        ]
    );
    assert_eq!((found.rows("t"), found.counts("widened")), (vec!["extra `id` = 3".to_owned()], [Some(0); 3]));
    assert_eq!(texts(&found.table("gone")["structure"]), ["the target lacks the table"]);
    assert_eq!(found.table("tuned")["verdict"], "equal");
    assert_eq!(texts(&found.table("tuned")["notes"]), ["only the target has the index (a)"]);
    let definitions = Outcome::of(&rig.manifest(), &["--structure-only"]).await?.is("different")?;
    assert_eq!((&definitions.table("t")["structure"], definitions.rows("t")), (&found.table("t")["structure"], vec![]));

    let to_kafka =
        rig.feed.clone().set("sink", serde_json::json!({"uri": "kafka://127.0.0.1:9/t", "protocol": "debezium"}));
    let to_kafka = format!("{}\n---\n{}", to_kafka.secret(), to_kafka.resource());
    let wrong_password = rig.manifest().replace(changefeed_e2e::Mysql::WRITER_PASSWORD, "wrong");
    for (manifest, arguments, words) in [
        (rig.manifest(), &["--table", "no.such"][..], "there is no table to compare"),
        (rig.manifest(), &["--table", "*.t", "--table", "*.slip"], "that matches *.slip"),
        (rig.manifest(), &["--table", "["], "--table ["),
        (rig.manifest(), &["--fix-sql", "no/such/folder"], "the fix SQL cannot be written"),
        (rig.manifest(), &["--fix-sql", "feed.yaml"], "is a feed's file"),
        (rig.manifest(), &["--fix-sql", "-", "--json"], "both need standard output"),
        (rig.manifest(), &["feed.yaml"], "is given twice"),
        (to_kafka, &[], "does not write to MySQL or TiDB"),
        (wrong_password, &[], "Access denied"),
    ] {
        let refused = Worker::command("diff", &manifest, arguments).await?;
        ensure!(refused.status.code() == Some(2) && refused.stderr.contains(words), "{refused:?}");
    }
    Ok(())
}

#[tokio::test]
async fn a_table_starts_over_after_ddl_and_a_lost_connection() -> Result<()> {
    let (rig, script) = interrupted("ALTER TABLE t RENAME COLUMN a TO b").await?;
    ensure!(script.contains(": 2 rows, 1 missing\n"), "{script}");
    rig.target.exec(&format!("{script}DO 1")).await?;
    assert_eq!(rig.target_rows("SELECT id, b FROM t").await?, ["1 1", "2 2"]);

    let (_, script) = interrupted("ALTER TABLE t RENAME TO u").await?;
    ensure!(script.contains(".u: 2 rows, 1 missing\n") && script.contains("1 different, 1 not decided"), "{script}");
    Ok(())
}

/// What `--fix-sql -` prints if both sides run the statement, and a connection is lost, while a query waits.
async fn interrupted(ddl: &str) -> Result<(Rig<'static>, String)> {
    let rig = twins("CREATE TABLE t (id INT PRIMARY KEY, a INT); INSERT t VALUES (1, 1), (2, 2)").await?;
    let (t, mut locker) = (format!("{}.t", rig.database), rig.target.connect().await?);
    locker.query_drop(format!("DELETE FROM {t} WHERE id = 2; LOCK TABLES {t} WRITE")).await?;
    let interfere = async {
        let waiting = format!("state LIKE 'Waiting for table%' AND info LIKE '%`{}`%'", rig.database);
        let waiting = format!("SELECT id FROM information_schema.processlist WHERE {waiting}");
        let find = async || locker.query_first::<u64, _>(&waiting).await?.context("no query waits");
        let id = eventually("the comparison to wait for the lock", PATIENCE, find).await?;
        rig.exec(ddl).await?;
        Ok(locker.query_drop(format!("USE {}; {ddl}; KILL {id}; UNLOCK TABLES", rig.database)).await?)
    };
    let (printed, ()) = tokio::try_join!(rig.command("diff", &["--fix-sql", "-"]), interfere)?;
    Ok((rig, printed.stdout))
}
