//! `target-schema` and `target-table`.

use std::sync::Arc;

use changefeed_model::{Reason, RowOp, Value};
use serde_json::json;

use super::{Rig, assert_fails, settings};

fn to(schema: &str, table: &str, tables: &[&str]) -> Rig {
    Rig::new(json!({"dispatchers": [{"matcher": ["*.*"], "target-schema": schema, "target-table": table}]}), tables)
}

#[test]
fn every_name_in_a_change_is_the_targets() {
    let mut rig = to("dw_{schema}", "{table}_v1", &["a (n INT)", "b (n INT)"]);
    let [first, second] = &rig.ddl("RENAME TABLE a TO c, b TO eu.b").unwrap()[..] else { panic!() };
    let names = [&second.name, second.renamed_from.as_ref().unwrap()].map(ToString::to_string);
    assert_eq!(names, ["dw_eu.b_v1", "dw_shop.b_v1"]);
    assert_eq!([&second.table, &second.previous].map(|table| table.as_ref().unwrap().name.to_string()), names);
    assert_eq!(first.sql, "RENAME TABLE `dw_shop`.`a_v1` TO `dw_shop`.`c_v1`");

    let statement = first.statement.as_ref().unwrap();
    assert!(Arc::ptr_eq(statement, second.statement.as_ref().unwrap()));
    assert_eq!(statement.sql, format!("{}, `dw_shop`.`b_v1` TO `dw_eu`.`b_v1`", first.sql));
    assert_eq!(statement.database, "dw_shop");
}

#[test]
fn two_live_tables_cannot_have_one_target() {
    let conflict = Reason::ErrTableRouteConflict;
    assert_fails(to("dw", "", &["a (n INT)", "eu.a (n INT)"]).problem(), conflict, "shop.a and eu.a");

    let mut rig = to("dw", "all", &["a (n INT)"]);
    assert_eq!(rig.ddl("RENAME TABLE a TO b").unwrap()[0].sql, "ALTER TABLE `dw`.`all` RENAME TO `dw`.`all`");
    rig.ddl("DROP TABLE b").unwrap();
    rig.ddl("CREATE TABLE c (n INT)").unwrap();
    rig.unseen_ddl("RENAME TABLE c TO d");
    rig.rows("d", RowOp::Insert, &[Value::Null]).unwrap();
    rig.unseen_ddl("CREATE TABLE e (n INT)");
    assert_fails(rig.rows("e", RowOp::Insert, &[Value::Null]), conflict, "shop.d and shop.e");
    assert_fails(rig.ddl("CREATE TABLE f (n INT)"), conflict, "as dw.all");
}

#[test]
fn nor_can_the_tables_of_two_workers() {
    let conflict = Reason::ErrTableRouteConflict;
    let mut settings = settings(json!({"dispatchers": [{"matcher": ["*.*"], "target-schema": "dw"}]}));
    settings.workers.count = 2;
    let of_shop = |tables: &[&str]| Rig::of_worker(&settings, tables, |name| name.schema == "shop");
    assert_fails(of_shop(&["a (n INT)", "eu.a (n INT)"]).problem(), conflict, "eu.a and shop.a");

    let dropped = of_shop(&["eu.b (n INT)"]).ddl("DROP DATABASE shop");
    assert_fails(dropped, Reason::ErrTableRoutingFailed, "eu.b is delivered as dw.b");

    let mut rig = of_shop(&["other.a (n INT)", "eu.b (n INT)"]);
    rig.ddl("CREATE TABLE a (n INT)").unwrap();
    rig.ddl("RENAME TABLE eu.b TO b").unwrap();
    rig.unseen_ddl("CREATE TABLE eu.c (n INT)");
    rig.unseen_ddl("CREATE TABLE eu.d (n INT)");
    rig.unseen_ddl("DROP TABLE eu.c");
    rig.ddl("CREATE TABLE c (n INT)").unwrap();
    assert_fails(rig.ddl("CREATE TABLE d (n INT)"), conflict, "eu.d and shop.d");
}

#[test]
fn a_mysql_sink_takes_many_tables_for_one_target_and_learns_whose_database_is_dropped() {
    let rule = json!({"matcher": ["*.*"], "target-schema": "dw", "target-table": "all"});
    let sink = json!({"uri": "mysql://dw", "secret": "dw", "dispatchers": [rule]});
    let mut rig = Rig::new(sink, &["a (n INT)", "eu.a (n INT)"]);
    assert!(rig.findings.problems.is_empty(), "{:?}", rig.findings);
    let created = rig.ddl("CREATE TABLE b (n INT)").unwrap().remove(0).table.unwrap();
    assert_eq!([&created.name, created.source_name()].map(ToString::to_string), ["dw.all", "shop.b"]);
    let dropped = rig.ddl("DROP DATABASE eu").unwrap().remove(0);
    assert_eq!([dropped.name.schema, dropped.renamed_from.unwrap().schema], ["dw", "eu"]);
}

#[test]
fn a_database_needs_one_target_that_holds_just_its_tables() {
    let failed = Reason::ErrTableRoutingFailed;
    let rule = |matcher: &str, schema: &str| json!({"matcher": [matcher], "target-schema": schema});
    let mut rig = Rig::new(json!({"dispatchers": [rule("shop.*", "dw"), rule("*.*", "z_{schema}")]}), &["a (n INT)"]);
    assert_eq!(rig.ddl("DROP DATABASE shop").unwrap()[0].sql, "DROP DATABASE `dw`");
    assert_eq!(rig.ddl("CREATE DATABASE us").unwrap()[0].name.schema, "z_us");

    let mut rig = Rig::new(json!({"dispatchers": [rule("shop.a", "x"), rule("shop.*", "y")]}), &[]);
    assert_fails(rig.ddl("ALTER DATABASE shop CHARSET latin1"), failed, "leads to x");
    assert_fails(to("{table}", "", &[]).ddl("CREATE DATABASE us"), failed, "another schema");
    let mut merged = to("dw", "{schema}_{table}", &["a (n INT)", "eu.a (n INT)"]);
    assert_fails(merged.ddl("DROP DATABASE shop"), failed, "eu.a is delivered as dw.eu_a");
}

#[test]
fn a_name_is_taken_in_the_case_that_the_server_keeps() {
    let mut rig = to("dw", "{table}_v1", &["parent (n INT PRIMARY KEY)"]);
    let ddl = rig.ddl("CREATE TABLE Child (n INT, FOREIGN KEY (n) REFERENCES SHOP.Parent (n))").unwrap().remove(0);
    assert_eq!(ddl.sql, "CREATE TABLE `dw`.`Child_v1` (n INT, FOREIGN KEY (n) REFERENCES `dw`.`parent_v1` (n))");
}
