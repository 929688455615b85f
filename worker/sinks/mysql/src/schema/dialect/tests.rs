//! What is written, word for word. That servers take it is shown by the differential tests.

use std::sync::Arc;

use changefeed_model::{Catalog, CopyOrigin, Ddl, DdlStatement, Origin, ShownTable, SourceServer, TableDef, TableName};
use changefeed_mysql_client::shape::{Shape, ShapeColumn};
use changefeed_mysql_ddl::{Session, apply};

use super::{Details, Dialect};

const MARIADB: u32 = 101_106;

pub(crate) fn dialect(source: u32, target: &str) -> Dialect {
    Dialect::new(&SourceServer { is_mariadb: source >= 100_000, version: source, ..SourceServer::default() }, target)
}

/// The last change of the statements, which run in the database `d`.
pub(crate) fn change(source: u32, statements: &[&str]) -> Ddl {
    let mariadb = source >= 100_000;
    let session = Session { database: "d".into(), mariadb, server_version: source, ..Session::default() };
    let (mut catalog, mut last) = (Catalog::default(), None);
    for sql in ["CREATE DATABASE d CHARSET utf8mb4"].iter().chain(statements) {
        let mut applied = apply(&mut catalog, sql, &session);
        assert!(applied.lost.is_empty() && applied.unrecognised.is_none(), "{sql}: {applied:?}");
        last = applied.changes.pop();
    }
    let ddl = last.unwrap();
    let origin = Origin::Copy(CopyOrigin {
        file: "".into(),
        offset: 0,
        micros: 0,
        edges: Default::default(),
        is_mariadb: mariadb,
    });
    let statement = DdlStatement { origin, database: "d".into(), sql: ddl.sql.clone(), session: None };
    Ddl { statement: Some(Arc::new(statement)), ..ddl }
}

pub(crate) fn table(elements: &str) -> TableDef {
    TableDef::clone(&change(80400, &[&format!("CREATE TABLE t ({elements})")]).table.unwrap())
}

fn created(sql: &str) -> Result<String, String> {
    let ddl = change(MARIADB, &[sql]);
    Ok(dialect(MARIADB, "8.4.2").create(ddl.table.as_ref().unwrap(), &Details::of_ddl(&ddl))?.replace('`', ""))
}

/// The clauses for a MySQL target, whose table is what the sink has made of MariaDB's.
fn altered_by(dialect: Dialect, elements: &str, clauses: &str) -> Result<String, String> {
    let create = format!("CREATE TABLE t ({elements})");
    let ddl = change(MARIADB, &[&create, &format!("ALTER TABLE t {clauses}")]);
    let sql = dialect.alter_ddl(&ddl, &created(&create)?, None)?.unwrap_or_default();
    Ok(sql.replace('`', "").replace("ALTER TABLE d.t ", ""))
}

fn altered(elements: &str, clauses: &str) -> String {
    altered_by(dialect(MARIADB, "8.4.2"), elements, clauses).unwrap()
}

#[test]
fn mariadbs_table_gets_mysqls_types_and_keeps_its_collations() {
    let sql = created(
        "CREATE OR REPLACE TABLE t (id UUID PRIMARY KEY, j JSON, n TEXT COMPRESSED DEFAULT 'it''s', \
         c CHAR(3) COLLATE uca1400_as_cs, v INT AS (LENGTH(c)<=2) PERSISTENT, b BIT(9) DEFAULT b'11' INVISIBLE, \
         UNIQUE long_one (n), CONSTRAINT positive CHECK (v >= 0)) ENGINE Aria CHARSET utf8mb4 ROW_FORMAT PAGE COMMENT 'x'",
    );
    assert_eq!(
        sql.unwrap(),
        "CREATE TABLE d.t (id VARCHAR(36) CHARACTER SET ascii NOT NULL, \
         j LONGTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NULL, \
         n TEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci NULL DEFAULT ('it''s'), \
         c CHAR(3) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_as_cs NULL, \
         v INT GENERATED ALWAYS AS (LENGTH(c)<=2) STORED, b BIT(9) NULL DEFAULT 3 INVISIBLE, \
         PRIMARY KEY (id), KEY long_one (n(768)), CONSTRAINT t_positive CHECK (v >= 0)) \
         ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci COMMENT = 'x'"
    );
    assert!(created("CREATE TABLE t (d DECIMAL(65,38))").unwrap_err().contains("d has 38 decimal places"));
}

#[test]
fn columns_keep_their_values_through_renames_and_lose_them_in_a_drop() {
    let abc = "a INT, b INT, c INT, KEY k (a, b)";
    for (clauses, expected) in [
        ("WAIT 9 DROP IF EXISTS z, FORCE", ""),
        ("ADD IF NOT EXISTS a BIGINT, ADD d INT", "ADD COLUMN d INT NULL"),
        ("ADD d INT AFTER a, RENAME u", "ADD COLUMN d INT NULL AFTER a, RENAME TO d.u"),
        ("RENAME COLUMN a TO b, RENAME COLUMN b TO a", "CHANGE COLUMN a b INT NULL, CHANGE COLUMN b a INT NULL"),
        ("DROP c, ADD c INT", "DROP COLUMN c, ADD COLUMN c INT NULL"),
        ("DROP b", "DROP COLUMN b, DROP INDEX k, ADD KEY k (a)"),
        ("MODIFY c BIGINT NOT NULL FIRST", "CHANGE COLUMN c c BIGINT NOT NULL FIRST"),
        ("ALTER c SET DEFAULT (a + 1)", "CHANGE COLUMN c c INT NULL DEFAULT (a + 1)"),
        ("RENAME INDEX k TO m", "RENAME INDEX k TO m"),
        ("TRUNCATE PARTITION p0, p1", "TRUNCATE PARTITION p0, p1"),
    ] {
        assert_eq!(altered(abc, clauses), expected, "{clauses}");
    }
    assert_eq!(
        altered("a CHAR(2) COLLATE latin1_bin", "RENAME COLUMN a TO b"),
        "CHANGE COLUMN a b CHAR(2) CHARACTER SET latin1 COLLATE latin1_bin NULL"
    );
    assert_eq!(
        altered("a INT, v INT AS (a + 1)", "RENAME COLUMN a TO b"),
        "DROP COLUMN v, CHANGE COLUMN a b INT NULL, ADD COLUMN v INT GENERATED ALWAYS AS (b + 1) VIRTUAL"
    );
}

#[test]
fn a_plain_statement_leaves_out_no_value_of_an_existing_row() {
    let plain = dialect(MARIADB, "8.4.2").plain();
    let (elements, add) = ("a INT, CONSTRAINT c CHECK (a > 0)", "ADD b INT DEFAULT (a + 1), ADD KEY k (b)");
    assert_eq!(altered_by(plain, elements, add).unwrap(), "ADD COLUMN b INT NULL DEFAULT (a + 1), DROP CHECK t_c");
    assert_eq!(altered_by(plain.on_empty_table(), elements, add).unwrap(), "ADD COLUMN b INT NULL, DROP CHECK t_c");

    let mut swap = change(80400, &["CREATE TABLE t (a INT)", "ALTER TABLE t ADD v INT AS (a) STORED"]);
    swap.is_restated = true;
    let why = dialect(80400, "8.4.2").alter_ddl(&swap, "CREATE TABLE t (a INT)", None).unwrap_err();
    assert!(why.contains("cannot compute the column v"), "{why}");
}

#[test]
fn shown_details_hold_only_for_the_columns_that_are_there() {
    let sql = "CREATE TABLE `t` (`a` int, `b` int, `v` int GENERATED ALWAYS AS ((`a` + 1)) STORED, \
        `w` int GENERATED ALWAYS AS ((`b` + 1)) STORED, CONSTRAINT `c` CHECK ((`b` > 0))) /*!50100 PARTITION BY HASH (`a`) */";
    let shown = ShownTable { sql: sql.into(), definition: change(80400, &[sql]).table.as_deref().cloned() };
    let mut selected = shown.definition.clone().unwrap();
    selected.columns.remove(1);
    let created =
        dialect(80400, "8.4.2").create(&selected, &Details::of_shown(&shown, &selected)).unwrap().replace('`', "");
    assert!(created.contains("(a INT NULL, v INT GENERATED ALWAYS AS ((a + 1)) STORED, w INT NULL) "), "{created}");
    assert!(created.ends_with(" PARTITION BY HASH (a)"), "{created}");
}

#[test]
fn collations_and_waits_are_translated() {
    for (target, name, expected) in [
        ("8.4.2", "utf8mb4_uca1400_ai_ci", "utf8mb4_0900_ai_ci"),
        ("8.4.2", "utf8_uca1400_ai_ci", "utf8mb3_unicode_520_ci"),
        ("8.4.2", "utf8mb4_nopad_bin", "utf8mb4_0900_bin"),
        ("8.4.2", "latin1_swedish_nopad_ci", "latin1_swedish_ci"),
        ("8.4.2", "utf8mb4_de_pb_0900_as_cs", "utf8mb4_de_pb_0900_as_cs"),
        ("5.7.44-log", "utf8mb4_0900_ai_ci", "utf8mb4_unicode_520_ci"),
        ("5.5.5-10.11.6-MariaDB", "utf8mb4_0900_as_ci", "utf8mb4_uca1400_nopad_as_ci"),
        ("8.0.11-TiDB-v8.5.0", "latin1_swedish_ci", "latin1_bin"),
    ] {
        assert_eq!(dialect(MARIADB, target).collation(name), expected);
    }
    let translated = |sql| dialect(MARIADB, "8.4.2").translate(sql);
    assert_eq!(translated("TRUNCATE TABLE d.wait WAIT 5"), "TRUNCATE TABLE `d`.`wait`");
    assert_eq!(translated("RENAME TABLE wait NOWAIT TO nowait"), "RENAME TABLE wait TO nowait");
    assert_eq!(
        translated("ALTER DATABASE d COLLATE = uca1400_ai_ci"),
        "ALTER DATABASE d COLLATE = `utf8mb4_0900_ai_ci`"
    );
}

#[test]
fn a_column_misfits_if_it_would_change_values_without_an_error() {
    let misfits = |source: &str, columns: &[(&str, &str)]| {
        let column = |(name, kind): &(&str, &str)| ShapeColumn {
            name: (*name).into(),
            column_type: (*kind).into(),
            ..ShapeColumn::default()
        };
        let (columns, name) = (columns.iter().map(column).collect(), TableName::new("d", "t"));
        let shape = Shape {
            name,
            is_view: false,
            engine: None,
            is_transactional: true,
            collation: None,
            columns,
            indexes: Vec::new(),
        };
        dialect(80400, "8.4.2").misfits(&table(source), &shape)
    };
    for (source, target, fits) in [
        ("INT UNSIGNED", "bigint", true),
        ("BIGINT", "int", true),
        ("VARCHAR(9)", "text", true),
        ("VARCHAR(9)", "char(9)", false),
        ("BINARY(4)", "binary(5)", false),
        ("DECIMAL(9,3)", "decimal(20,2)", false),
        ("DOUBLE", "float", false),
        ("DATETIME(6)", "datetime", false),
        ("DATETIME", "timestamp", false),
        ("TEXT", "json", false),
        ("ENUM('1','2','3')", "enum('1','3')", false),
        ("ENUM('a','😀')", "enum('b','a','?')", true),
        ("SET('a','b')", "set('b','a')", false),
    ] {
        assert_eq!(misfits(&format!("c {source}"), &[("C", target)]).is_empty(), fits, "{source} into {target}");
    }
    assert_eq!(
        misfits("a INT", &[("b", "int")]),
        ["it has no column a", "its column b has no default, and the source has no value for it"]
    );
}
