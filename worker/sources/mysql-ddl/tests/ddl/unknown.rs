use std::sync::Arc;

use changefeed_model::{Catalog, DatabaseDef, TableEntry};
use changefeed_mysql_ddl::{Applied, parse_create_table};

use crate::{catalog, name, run, session};

const TABLE: &str = "CREATE TABLE t (id INT PRIMARY KEY, a INT)";

fn lost(applied: Applied) -> Vec<String> {
    assert_eq!(applied.unrecognised, None);
    applied.lost.into_iter().map(|(name, _)| name.table).collect()
}

fn is_unknown(catalog: &Catalog, table: &str) -> bool {
    matches!(catalog.tables.get(&name(table)), Some(TableEntry::Unknown { .. }))
}

#[test]
fn what_is_not_understood_or_does_not_fit_loses_that_table_alone() {
    let clauses = [
        "ADD b MONEY",
        "ADD b INT COMPRESSED",
        "ADD b CHAR(1) CHARSET klingon",
        "ADD b ENUM('\u{fffd}')",
        "ADD b ENUM('é') CHARSET hp8",
        "ADD b INT COMMENT 'never closed",
        "ADD SYSTEM VERSIONING",
        "ADD b INT; DROP TABLE other",
        "ADD A INT",
        "ADD b INT AFTER absent",
        "ADD INDEX (absent)",
        "ADD PRIMARY KEY (a)",
        "DROP absent",
        "DROP INDEX absent",
        "MODIFY absent INT",
        "RENAME COLUMN absent TO b",
        "RENAME COLUMN id TO a",
    ];
    for clause in clauses {
        let mut catalog = catalog(&[TABLE, "CREATE TABLE other LIKE t"]);
        let applied = run(&mut catalog, &format!("ALTER TABLE t {clause}"));
        assert!(applied.changes.is_empty(), "{clause}");
        assert_eq!(lost(applied), ["t"], "{clause}");
        assert!(is_unknown(&catalog, "t") && catalog.known(&name("other")).is_some(), "{clause}");
    }
}

#[test]
fn unknown_spreads_by_rename_and_like_and_ends_with_the_table() {
    let mut catalog = catalog(&[TABLE]);
    assert_eq!(lost(run(&mut catalog, "ALTER TABLE t NONSENSE, RENAME u")), ["t", "u"]);
    assert_eq!(lost(run(&mut catalog, "RENAME TABLE u TO spare, spare TO v")), ["v"]);
    assert_eq!(lost(run(&mut catalog, "CREATE TABLE w LIKE v")), ["w"]);
    assert_eq!(lost(run(&mut catalog, "ALTER TABLE w ADD b INT")), ["w"]);
    assert_eq!(run(&mut catalog, "CREATE TABLE IF NOT EXISTS w (a INT)"), Applied::default());
    assert!(catalog.tables.len() == 2 && is_unknown(&catalog, "v") && is_unknown(&catalog, "w"));

    run(&mut catalog, "DROP TABLE w");
    run(&mut catalog, "CREATE TABLE w (a INT)");
    assert!(catalog.known(&name("w")).is_some());
}

#[test]
fn an_absent_table_becomes_unknown_unless_it_may_be_a_view() {
    let mut catalog = catalog(&[]);
    assert!(lost(run(&mut catalog, "RENAME TABLE view1 TO view2")).is_empty());
    assert!(catalog.tables.is_empty());
    assert_eq!(lost(run(&mut catalog, "ALTER TABLE hidden ADD a INT")), ["hidden"]);
    assert_eq!(lost(run(&mut catalog, "CREATE TABLE copy LIKE unseen")), ["copy"]);
}

#[test]
fn an_absent_database_loses_only_the_tables_that_depend_on_it() {
    let mut catalog = Catalog::default();
    assert!(lost(run(&mut catalog, "CREATE TABLE t (a INT, b BLOB, c TEXT CHARSET latin1)")).is_empty());
    assert_eq!(lost(run(&mut catalog, "ALTER TABLE t ADD d TEXT")), ["t"]);
    assert_eq!(lost(run(&mut catalog, "CREATE TABLE u (a TEXT)")), ["u"]);
    assert_eq!(lost(run(&mut catalog, "CREATE TABLE IF NOT EXISTS v (a INT)")), ["v"]);
}

#[test]
fn a_database_option_that_is_not_understood_hides_its_character_set() {
    let mut catalog = catalog(&["ALTER DATABASE d CHARSET klingon"]);
    assert_eq!(lost(run(&mut catalog, "CREATE TABLE t (a TEXT)")), ["t"]);
}

#[test]
fn a_database_may_have_its_character_set_under_the_old_name() {
    let mut catalog = Catalog::default();
    catalog.databases.insert("d".into(), DatabaseDef { charset: "utf8".into() });
    assert!(lost(run(&mut catalog, "CREATE TABLE t (a TEXT)")).is_empty());
    assert_eq!(catalog.known(&name("t")).unwrap().columns[0].charset.as_deref(), Some("utf8mb3"));
}

#[test]
fn an_unrecognised_statement_changes_nothing_and_is_not_quoted() {
    let mut catalog = catalog(&[TABLE]);
    let before = catalog.clone();
    for sql in ["RENAME TABLE t TO u, v", "DROP TABLE t PURGE", "CREATE 'secret'"] {
        let why = run(&mut catalog, sql).unrecognised.expect(sql);
        assert!(!why.contains("secret"), "{why}");
        assert_eq!(catalog, before);
    }
}

#[test]
fn an_index_that_may_be_implicit_matters_only_when_it_decides_a_unique_name() {
    let shown = "CREATE TABLE `t` (`id` int NOT NULL, `a` int, `b` int, PRIMARY KEY (`id`), KEY `a` (`a`), \
                 CONSTRAINT `t_ibfk_1` FOREIGN KEY (`a`) REFERENCES `p` (`x`)) DEFAULT CHARSET=utf8mb4";
    let table = Arc::new(parse_create_table(shown, &name("t"), &session()).unwrap());
    let lost_by = |sql| {
        let mut catalog = catalog(&[]);
        catalog.tables.insert(name("t"), TableEntry::Known(table.clone()));
        lost(run(&mut catalog, sql))
    };
    assert!(lost_by("ALTER TABLE t ADD INDEX (a, b)").is_empty());
    assert!(lost_by("ALTER TABLE t ADD UNIQUE a (a, b)").is_empty());
    assert!(lost_by("ALTER TABLE t ADD UNIQUE (b, a)").is_empty());
    assert_eq!(lost_by("ALTER TABLE t ADD UNIQUE (a, b)"), ["t"]);
}
