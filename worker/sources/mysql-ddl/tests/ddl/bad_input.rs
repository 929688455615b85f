use changefeed_model::Catalog;
use changefeed_mysql_ddl::{Session, affected_tables, apply, parse_create_table};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::{catalog, name, run, session};

const STATEMENTS: &[&str] = &[
    "CREATE TABLE u ( a BINARY ( 2 ) DEFAULT x'00' , b ENUM ( 'é' , 0x61 ) DEFAULT 1 , c TEXT ( 9 ) , KEY ( c ( 2 ) ) )",
    "ALTER TABLE t CHANGE b é SET ( 'x' ) DEFAULT 'x' FIRST , ADD UNIQUE ( é , ( a + 1 ) ) , CONVERT TO CHARSET gbk",
    "ALTER TABLE t DROP a , ADD a DECIMAL ( 9 , 2 ) DEFAULT -1.5e3 AFTER b , RENAME d.u /*!50100 PARTITION BY KEY ( ) */",
    "RENAME TABLE t TO `u` , d.u TO \"t\"",
    "SET STATEMENT a = ( 1 ) FOR ALTER ONLINE TABLE t WAIT 1 ADD IF NOT EXISTS c UUID DEFAULT - f ( ) , DROP KEY IF EXISTS b",
    "CREATE OR REPLACE SEQUENCE t /*M!100300 START WITH 1 */ x = 1",
    "ALTER TABLE t CONVERT PARTITION p TO TABLE u",
];
const SCRAPS: &[&str] = &[
    "",
    "(",
    ")",
    ",",
    ".",
    "'",
    "`",
    "\\",
    "/*",
    "*/",
    "/*!",
    "/*!99999",
    "--",
    "#",
    "0",
    "255",
    "4294967295",
    "18446744073709551615",
    "1e",
    "0x",
    "b'2'",
    "é",
    "😀",
    "\0",
    "a",
    "b",
    "PRIMARY",
    "_binary",
    "DROP",
    "RENAME",
];

fn indexes_are_sound(catalog: &Catalog) -> bool {
    let mut tables = catalog.tables.keys().filter_map(|name| catalog.known(name));
    tables.all(|table| table.indexes.iter().flat_map(|index| &index.columns).all(|at| *at < table.columns.len()))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 9000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_statement_changes_only_the_tables_that_it_announces(
        statement in select(STATEMENTS),
        damage in prop::collection::vec((any::<Index>(), select(SCRAPS), any::<bool>()), 1..4),
        sql_mode in any::<u64>(),
        (mariadb, server_version) in select(&[(false, 50720), (false, 80402), (true, 101_106)][..]),
    ) {
        let mut words: Vec<_> = statement.split(' ').map(|word| format!("{word} ")).collect();
        for (position, scrap, spaced) in damage {
            *position.get_mut(&mut words) = if spaced { format!("{scrap} ") } else { scrap.into() };
        }
        let (sql, session) = (words.concat(), Session { sql_mode, mariadb, server_version, ..session() });
        let before = catalog(&["CREATE TABLE t (a INT PRIMARY KEY, b VARCHAR(9), KEY (b(3)))"]);
        let mut after = before.clone();

        let applied = apply(&mut after, &sql, &session);
        let affected = affected_tables(&sql, &session);
        prop_assert_eq!(applied.unrecognised.is_some(), affected.is_none());
        let affected = affected.unwrap_or_default();
        for name in before.tables.keys().chain(after.tables.keys()) {
            prop_assert!(affected.contains(name) || before.tables.get(name) == after.tables.get(name), "{}", sql);
        }
        prop_assert!(indexes_are_sound(&after), "{}", sql);
    }
}

#[test]
fn a_definition_that_is_cut_short_is_never_accepted() {
    let sql = "CREATE TABLE `t` (`é` enum('a','😀') CHARSET utf8mb4 DEFAULT 0x61 /*!80023 INVISIBLE */, KEY `k` (`é`))";
    assert!(parse_create_table(sql, &name("t"), &session()).is_ok());
    for (end, _) in sql.char_indices() {
        assert!(parse_create_table(&sql[..end], &name("t"), &session()).is_err(), "{}", &sql[..end]);
    }
}

#[test]
fn deep_nesting_needs_no_stack() {
    let nested = format!("{}1{}", "(".repeat(200_000), ")".repeat(200_000));
    let mut catalog = catalog(&[&format!("CREATE TABLE t (a INT DEFAULT {nested}, CHECK {nested})")]);
    assert_eq!(run(&mut catalog, &format!("ALTER TABLE t ALTER a SET DEFAULT {nested}")).changes.len(), 1);
}

#[test]
fn more_indexes_than_any_server_allows_lose_the_table() {
    for key in [", KEY (a)", ", KEY ((a + 1))"] {
        let mut catalog = catalog(&[&format!("CREATE TABLE t (a INT {})", key.repeat(128))]);
        let applied = run(&mut catalog, &format!("CREATE TABLE u (a INT {})", key.repeat(2000)));
        assert_eq!(applied.lost, [(name("u"), "it has more than 256 indexes".into())]);
    }
}
