//! What the server logs for odd tables and settings, and which wrong definitions that reveals.

use std::sync::Arc;

use anyhow::Result;
use changefeed_e2e::Flavor;
use changefeed_model::{ColumnType, RowImage, TableDef, Value};
use changefeed_mysql_binlog::{BinlogError, RowDecoder};

use super::oracle::check_table;
use super::server::{Server, on_every_server};

#[tokio::test]
async fn generated_invisible_and_indexed_columns_keep_their_places() -> Result<()> {
    let server = Server::take_turn().await?;
    for metadata in ["MINIMAL", "FULL"] {
        server
            .run(&format!(
                r#"SET GLOBAL binlog_row_metadata = {metadata};
                CREATE TABLE {metadata}_t (
                    id INT INVISIBLE PRIMARY KEY, s VARCHAR(5), j JSON, KEY ((id + 1)), KEY ((CONCAT(s, 'x'))),
                    KEY ((CAST(j->'$.a' AS UNSIGNED ARRAY))), v INT AS (id * 2) VIRTUAL,
                    vt TEXT AS (REPEAT(s, 9)) VIRTUAL, vj JSON AS (j->'$.a') VIRTUAL,
                    st INT UNSIGNED AS (id + 1) STORED, h INT NOT NULL INVISIBLE);
                ALTER TABLE {metadata}_t ADD COLUMN late VARCHAR(3) CHARSET latin1 DEFAULT 'é';
                ALTER TABLE {metadata}_t PARTITION BY HASH (id) PARTITIONS 2;
                CREATE TRIGGER {metadata}_fill BEFORE INSERT ON {metadata}_t FOR EACH ROW SET NEW.h = 5;
                INSERT INTO {metadata}_t (id, s, j, h)
                    VALUES (1, 'a', '{{"a": [1]}}', NULL), (2, 'b', NULL, 0), (3, '', '1', 0);
                UPDATE {metadata}_t SET s = 'new', j = '{{"a": [2, 3]}}' WHERE id < 3;
                UPDATE {metadata}_t SET h = 6;
                DELETE FROM {metadata}_t WHERE id = 2;

                SET sql_generate_invisible_primary_key = ON;
                CREATE TABLE {metadata}_keyless (a INT);
                INSERT INTO {metadata}_keyless VALUES (7), (7)"#
            ))
            .await?;
        assert_eq!(check_table(&server, &format!("{metadata}_t")).await?, 2);
        assert_eq!(check_table(&server, &format!("{metadata}_keyless")).await?, 2);
    }
    Ok(())
}

#[tokio::test]
async fn columns_that_an_image_leaves_out_are_absent() -> Result<()> {
    use Value::{Absent, Int, Null, UInt};

    let server = Server::take_turn().await?;
    server
        .run(
            "CREATE TABLE t (a INT, id INT PRIMARY KEY, b INT UNSIGNED, c BLOB);
            SET binlog_row_image = MINIMAL;
            INSERT INTO t (id, b) VALUES (1, 4000000000);
            UPDATE t SET b = NULL, a = -5;
            SET binlog_row_image = NOBLOB;
            DELETE FROM t",
        )
        .await?;
    let (table, changes) = (server.definition("t").await?, server.changes("t").await?);
    let expected = [
        (None, Some(vec![Absent, Int(1), UInt(4_000_000_000), Absent])),
        (Some(vec![Absent, Int(1), Absent, Absent]), Some(vec![Int(-5), Absent, Null, Absent])),
        (Some(vec![Int(-5), Int(1), Null, Absent]), None),
    ];
    assert_eq!(changes.len(), expected.len());
    for (change, expected) in changes.iter().zip(expected) {
        let batch = change.decode(&table)?;
        let values = |image| Option::map(image, |image: RowImage<'_>| image.values().collect());
        assert_eq!((values(batch.row(0).before()), values(batch.row(0).after())), expected);
        assert_eq!((batch.len(), change.count(), change.rows.is_full_image()), (1, Some(1), false));
    }
    Ok(())
}

#[tokio::test]
async fn a_type_that_cannot_be_read_is_refused_and_its_rows_are_counted() -> Result<()> {
    let server = Server::take_turn().await?;
    server.run("CREATE TABLE t (p POINT, n INT); INSERT INTO t VALUES (POINT(1, 2), 1), (NULL, 2)").await?;
    let change = &server.changes("t").await?[0];
    assert_eq!(change.count(), Some(2));
    let mut table = Arc::unwrap_or_clone(server.definition("t").await?);
    table.columns[0].kind = ColumnType::Other { name: "hologram".into() };
    let refusal = BinlogError::Unsupported("d.t, column p: the type hologram is not supported".into());
    assert_eq!(change.decode(&table.into()).unwrap_err(), refusal);
    Ok(())
}

const COLUMNS: [&str; 14] = [
    "id INT NOT NULL",
    "n INT NOT NULL",
    "y YEAR",
    "u INT UNSIGNED",
    "f FLOAT",
    "d DECIMAL(6,2)",
    "b BIT(9)",
    "at DATETIME(1)",
    "c CHAR(4) CHARSET latin1",
    "v VARCHAR(4)",
    "t TEXT",
    "e ENUM('a','é') CHARSET latin1",
    "s SET('x','y') CHARSET utf16",
    "PRIMARY KEY (id)",
];

/// What each replaces in `COLUMNS`, and what the error must say. All but the first few leave the
/// size of every value as it was, so the rows would decode without a sign of trouble.
const SEEN_BY_DEFAULT: [(usize, &str, &str); 14] = [
    (1, "n INT NOT NULL, extra INT", "number of columns is 14 in the definition and 13 in the binlog"),
    (1, "n BIGINT NOT NULL", "column n: the type is bigint in the definition and int in the binlog"),
    (10, "t MEDIUMTEXT", "column t: the type"),
    (1, "n INT", "column n: the nullability"),
    (3, "u INT", "column u: the signedness is signed in the definition and unsigned in the binlog"),
    (4, "f INT", "column f: the type"),
    (5, "d DECIMAL(6,4)", "column d: the type is decimal(6,4)"),
    (6, "b BIT(10)", "column b: the type"),
    (7, "at DATETIME(2)", "column at: the type"),
    (8, "c CHAR(4) CHARSET latin2", "column c: the character set is latin2 in the definition and latin1"),
    (8, "c BINARY(4)", "column c: the character set"),
    (9, "v VARCHAR(5)", "column v: the type"),
    (9, "v VARCHAR(4) CHARSET utf32", "column v: the character set"),
    (10, "t BLOB", "column t: the character set"),
];

const SEEN_WITH_FULL_METADATA: [(usize, &str, &str); 7] = [
    (2, "renamed YEAR", "column renamed: the name"),
    (11, "e ENUM('é','a') CHARSET latin1", "column e: the label is é in the definition and a in the binlog"),
    (11, "e ENUM('a','é')", "column e: the character set"),
    (12, "s SET('x','y','z') CHARSET utf16", "column s: the number of labels"),
    (13, "PRIMARY KEY (id, n)", "primary key is (id, n) in the definition and (id) in the binlog"),
    (13, "PRIMARY KEY (n)", "primary key"),
    (13, "KEY (id)", "primary key"),
];

async fn variant(server: &Server, position: usize, replacement: &str) -> Result<Arc<TableDef>> {
    let mut columns = COLUMNS;
    columns[position] = replacement;
    let columns = columns.join(", ");
    server.run(&format!("DROP TABLE IF EXISTS variant; CREATE TABLE variant ({columns}) ENGINE = MyISAM")).await?;
    server.definition("variant").await
}

#[tokio::test]
async fn a_definition_that_differs_from_the_table_map_is_refused() -> Result<()> {
    let server = Server::take_turn().await?;
    server
        .run(&format!(
            "CREATE TABLE t ({}); INSERT INTO t (id, n, e, s) VALUES (1, 1, 'é', 'y');
            SET GLOBAL binlog_row_metadata = FULL; INSERT INTO t (id, n) VALUES (2, 2)",
            COLUMNS.join(", ")
        ))
        .await?;
    let changes = server.changes("t").await?;
    let (minimal, full) = (&changes[0].map, &changes[1].map);
    let assert_refused = |map, table, why: &str| match RowDecoder::new(map, table) {
        Err(BinlogError::Mismatch(message)) => {
            assert!(message.starts_with("d.t") && message.contains(why), "{message}")
        }
        other => panic!("{why}: {other:?}"),
    };

    let right = server.definition("t").await?;
    RowDecoder::new(minimal, right.clone())?;
    RowDecoder::new(full, right)?;
    for (position, replacement, why) in SEEN_BY_DEFAULT {
        let table = variant(&server, position, replacement).await?;
        assert_refused(minimal, table.clone(), why);
        assert_refused(full, table, why);
    }
    for (position, replacement, why) in SEEN_WITH_FULL_METADATA {
        let table = variant(&server, position, replacement).await?;
        RowDecoder::new(minimal, table.clone())?;
        assert_refused(full, table, why);
    }

    // Without full metadata a missing label shows only once a row uses it.
    for (position, name) in [(11, "e"), (12, "s")] {
        let mut table = Arc::unwrap_or_clone(server.definition("t").await?);
        if let ColumnType::Enum { labels } | ColumnType::Set { labels } = &mut table.columns[position].kind {
            labels.pop();
        }
        let why = format!("d.t, column {name}, row id=1: the value has a label beyond the 1 of the definition");
        assert_eq!(changes[0].decode(&table.into()).unwrap_err(), BinlogError::Mismatch(why));
    }
    Ok(())
}

#[tokio::test]
async fn full_metadata_agrees_with_every_kind_of_key_on_every_server() -> Result<()> {
    let keys = ["KEY (id)", "PRIMARY KEY (s(2), id)", "PRIMARY KEY (id DESC)", "UNIQUE (s, id)", "UNIQUE (s(2))"];
    on_every_server(async |server| {
        if server.flavor() != Flavor::Mysql57 {
            server.run("SET GLOBAL binlog_row_metadata = FULL").await?;
        }
        for (number, key) in keys.into_iter().enumerate() {
            let create = format!("CREATE TABLE t{number} (id INT NOT NULL, s VARCHAR(9) NOT NULL, {key})");
            server.run(&format!("{create}; INSERT INTO t{number} VALUES (1, 'one')")).await?;
            assert_eq!(check_table(server, &format!("t{number}")).await?, 1);
        }
        Ok(())
    })
    .await
}

#[tokio::test]
async fn generated_columns_keep_their_places_on_every_server() -> Result<()> {
    on_every_server(async |server| {
        let sql = "CREATE TABLE t (id INT PRIMARY KEY, v INT AS (id * 2) VIRTUAL, s VARCHAR(5),
                vt TEXT AS (REPEAT(s, 9)) VIRTUAL, st INT UNSIGNED AS (id + 1) STORED, last DATE);
            INSERT INTO t (id, s, last) VALUES (1, 'a', '2024-02-29'), (2, 'b', NULL), (3, NULL, NULL);
            UPDATE t SET s = 'new' WHERE id < 3; UPDATE t SET last = '2000-01-01'; DELETE FROM t WHERE id = 2";
        server.run(sql).await?;
        assert_eq!(check_table(server, "t").await?, 2);
        Ok(())
    })
    .await
}
