use changefeed_model::TableName;
use changefeed_mysql_ddl::{Statement, affected_tables, classify};

use crate::{name, session};

#[test]
fn statements_are_told_apart_by_their_openings() {
    let cases: &[(Statement, &[&str])] = &[
        (Statement::Begin, &["BEGIN", "start transaction"]),
        (Statement::Commit, &["COMMIT", "/* x */ commit work"]),
        (Statement::Rollback, &["ROLLBACK", "ROLLBACK WORK"]),
        (Statement::Savepoint, &["SAVEPOINT `a`"]),
        (Statement::RollbackToSavepoint, &["ROLLBACK TO `a`", "ROLLBACK WORK TO SAVEPOINT a"]),
        (Statement::Xa, &["XA START X'61',X'',1", "XA COMMIT X'61',X'',1"]),
        (
            Statement::Dml,
            &[
                "/*!50000 INSERT */ INTO t VALUES (1)",
                "-- why\nDELETE FROM t",
                "SELECT `d`.`f`()",
                "WITH c AS (SELECT 1) UPDATE t SET a = 1",
                "CREATE TABLE t (a INT) IGNORE AS (SELECT 1)",
                "CREATE TABLE t TABLE u",
                "CREATE TABLE t VALUES ROW(1)",
                "CREATE TEMPORARY TABLE t SELECT f()",
            ],
        ),
        (
            Statement::Irrelevant,
            &[
                "# Dummy event",
                "GRANT SELECT ON *.* TO a",
                "CREATE TEMPORARY TABLE t (a INT)",
                "DROP /*!40005 TEMPORARY */ TABLE IF EXISTS `t`",
                "CREATE DEFINER=`view`@`%` PROCEDURE p() CREATE VIEW v AS SELECT 1",
                "CREATE SPATIAL REFERENCE SYSTEM 9 NAME 'x'",
                "ALTER INSTANCE ROTATE INNODB MASTER KEY",
            ],
        ),
        (
            Statement::Schema,
            &[
                "CREATE TABLE user (event INT COMMENT 'SELECT', `table` INT)",
                "CREATE TABLE d.select (a INT) PARTITION BY LIST (a) (PARTITION p VALUES IN (1))",
                "CREATE SPATIAL INDEX i ON t (g)",
                "CREATE DEFINER=`event`@`%` VIEW v AS SELECT 1",
                "DROP /*!99999 TEMPORARY */ TABLE t",
                "SET STATEMENT max_statement_time=1 FOR ALTER TABLE t FORCE",
                "IMPORT TABLE FROM 'x.sdi'",
                "/* never closed",
            ],
        ),
    ];
    for (expected, statements) in cases {
        for sql in *statements {
            assert_eq!(classify(sql, &session()), *expected, "{sql}");
        }
    }
}

#[test]
fn affected_tables_are_told_even_where_the_rest_is_not_understood() {
    let affected = |sql| affected_tables(sql, &session());
    assert_eq!(affected("ALTER TABLE a NONSENSE, RENAME TO e.b"), Some(vec![name("a"), TableName::new("e", "b")]));
    assert_eq!(affected("ALTER TABLE a RENAME COLUMN x TO y"), Some(vec![name("a")]));
    assert_eq!(affected("RENAME TABLE a TO b"), Some(vec![name("a"), name("b")]));
    assert_eq!(affected("CREATE TABLE a LIKE b"), Some(vec![name("a")]));
    assert_eq!(affected("DROP INDEX i ON a"), Some(vec![name("a")]));
    assert_eq!(affected("DROP DATABASE d"), Some(vec![name("")]));
    assert_eq!(affected("TRUNCATE a"), Some(vec![]));
    assert_eq!(affected("DROP TABLE a, 'b"), None);
    assert_eq!(affected("FLASHBACK TABLE a"), None);
}
