use changefeed_model::TableName;
use changefeed_mysql_ddl::{Session, cascades, outline, table_statement, view_statement};

fn session() -> Session {
    Session { database: "d".into(), ..Session::default() }
}

#[test]
fn only_actions_that_change_rows_are_cascades() {
    let sql = "CREATE TABLE t (a INT REFERENCES own (x) ON DELETE CASCADE, s TIMESTAMP ON UPDATE NOW(), \
               c INT COMMENT 'ON DELETE CASCADE', CONSTRAINT `fk` FOREIGN KEY (a) REFERENCES d.p (x) ON DELETE RESTRICT \
               ON UPDATE SET NULL, FOREIGN KEY (c) REFERENCES q (x) on delete cascade, \
               FOREIGN KEY (c) REFERENCES r (x) ON DELETE NO ACTION)";
    assert_eq!(cascades(sql, &session()), ["fk to p (ON UPDATE SET NULL)", "to q (ON DELETE CASCADE)"]);
    assert_eq!(cascades(sql, &Session { server_version: 90_100, ..session() })[0], "to own (ON DELETE CASCADE)");
}

#[test]
fn a_table_statement_loses_what_only_the_first_server_can_run() {
    let cleaned = |sql| table_statement(sql, &session(), Some("CHARSET latin1"));
    for (sql, expected) in [
        ("CREATE TABLE t (a CHAR(1)) START TRANSACTION", "CREATE TABLE t (a CHAR(1)) CHARSET latin1  "),
        (
            "CREATE TABLE t (engine INT) ENGINE MyISAM CHARSET gbk",
            "CREATE TABLE t (engine INT) ENGINE InnoDB CHARSET gbk",
        ),
        ("ALTER TABLE t ADD b CHAR(2), ENGINE = 'aria'", "ALTER TABLE t ADD b CHAR(2), ENGINE = InnoDB"),
        ("ALTER TABLE t CHANGE engine memory INT", "ALTER TABLE t CHANGE engine memory INT"),
    ] {
        assert_eq!(cleaned(sql), expected);
    }
}

#[test]
fn a_view_runs_with_its_readers_rights() {
    for sql in [
        "ALTER ALGORITHM=UNDEFINED DEFINER=`view`@`%` SQL SECURITY DEFINER VIEW `v` AS SELECT 1",
        "CREATE VIEW IF NOT EXISTS `v` AS SELECT 1",
    ] {
        assert_eq!(
            view_statement(sql, &session()).unwrap(),
            "CREATE OR REPLACE SQL SECURITY INVOKER VIEW `v` AS SELECT 1"
        );
    }
}

#[test]
fn an_outline_names_what_a_statement_relies_on() {
    let (of, name) = (|sql| outline(sql, &session()).unwrap(), |table| TableName::new("d", table));
    assert_eq!(of("RENAME TABLE a TO b, c TO a").table_renames, [(name("a"), name("b")), (name("c"), name("a"))]);
    assert_eq!(of("CREATE TABLE a LIKE b").like, Some(name("b")));
    assert_eq!(of("ALTER TABLE a EXCHANGE PARTITION p WITH TABLE b").trades_between, [name("a"), name("b")]);
    assert!(of("ALTER TABLE a DISCARD TABLESPACE").handles_files && !of("ALTER TABLE a FORCE").handles_files);
}
