use std::sync::Arc;

use changefeed_model::{
    Column, ColumnType, Index, IntSize, Origin, RowBatchBuilder, RowOp, TableDef, TableName, Transaction, Tso, Value,
};
use changefeed_mysql_client::Flavor;
use changefeed_mysql_client::shape::{Shape, ShapeColumn, ShapeIndex, ShapePart};

use super::plan::Style;
use super::*;

const CI: &str = "utf8mb4_0900_ai_ci";

/// `t (id INT, name VARCHAR)`, with a unique key on each of those columns. The first is the primary key.
fn source(keys: &[usize]) -> Arc<TableDef> {
    let id = Column { nullable: false, ..Column::new("id", ColumnType::Int { size: IntSize::Regular, width: None }) };
    let index = |(nth, &column): (usize, &usize)| Index {
        name: if nth == 0 { Index::PRIMARY } else { "u" }.into(),
        columns: vec![column],
        unique: true,
        functional: false,
        detail: Default::default(),
    };
    Arc::new(TableDef {
        name: TableName::new("s", "t"),
        columns: vec![id, Column::new("name", ColumnType::VarChar { length: 20 })],
        indexes: keys.iter().enumerate().map(index).collect(),
        charset: "utf8mb4".into(),
        route: None,
    })
}

/// The same, with a prefix for each key. The source's collation is the same too.
fn target(keys: &[(usize, Option<u32>)], collation: &str) -> Facts {
    let index = |&(column, prefix): &(usize, Option<u32>)| ShapeIndex {
        name: column.to_string(),
        unique: true,
        kind: "BTREE".into(),
        parts: vec![ShapePart { column: Some(column), prefix }],
    };
    let column =
        |name: &str, kind: &str| ShapeColumn { name: name.into(), data_type: kind.into(), ..Default::default() };
    let name =
        ShapeColumn { charset: Some("utf8mb4".into()), collation: Some(collation.into()), ..column("name", "varchar") };
    let shape = Shape {
        name: TableName::new("s", "t"),
        is_view: false,
        engine: None,
        is_transactional: true,
        collation: None,
        columns: vec![column("id", "int"), name],
        indexes: keys.iter().map(index).collect(),
    };
    let (shown, collations) = ("t (..) AUTO_INCREMENT=5".into(), vec![("name".into(), collation.into())]);
    Facts { shape, shown, flavor: Flavor::Mysql, collations, share: None, trusts_keys: false }
}

fn plan(keys: &[usize], facts: Facts) -> Arc<Plan> {
    Arc::new(Plan::new(source(keys), facts).unwrap())
}

fn change(plan: &Arc<Plan>, op: RowOp, images: &[(i64, &str)]) -> RowChange {
    let mut batch = RowBatchBuilder::new(plan.table.clone(), op, Origin::Snapshot, Default::default());
    images.iter().flat_map(|(id, name)| [Value::Int(*id), Value::Text(name)]).for_each(|value| batch.push(value));
    RowChange::new(plan, batch.finish().row(0), &Transaction { start_ts: Tso(1), commit_ts: Tso(2), begin: None })
}

fn sql(changes: &[RowChange], most_bytes: usize) -> Vec<String> {
    let mut writer = Writer::new(true, most_bytes);
    for net in collapse(changes) {
        writer.remove(&net);
        writer.write(&net);
    }
    writer.statements.into_iter().map(|statement| statement.sql.replace('`', "")).collect()
}

#[test]
fn the_server_may_replace_only_rows_that_the_source_could_not_hold_either() {
    let (id, both) = ([(0, None)], [(0, None), (1, None)]);
    let other_collation = Facts { collations: vec![("name".into(), "utf8mb4_bin".into())], ..target(&both, CI) };
    let mut wider = target(&id, CI);
    wider.shape.columns.push(ShapeColumn { name: "note".into(), ..Default::default() });
    let mut functional = target(&both, CI);
    functional.shape.indexes[1].parts[0].column = None;
    for (case, keys, facts, style) in [
        ("the same keys", &[0, 1][..], target(&both, CI), Style::Replace),
        ("one fewer", &[0, 1], target(&id, CI), Style::Replace),
        ("one more", &[0], target(&both, CI), Style::Guarded),
        ("not the row's own", &[0, 1], target(&[(1, None)], CI), Style::Guarded),
        ("a prefix", &[0, 1], target(&[(0, None), (1, Some(3))], CI), Style::Guarded),
        ("another collation", &[0, 1], other_collation, Style::Guarded),
        ("an unknown one", &[0, 1], Facts { collations: Vec::new(), ..target(&both, CI) }, Style::Guarded),
        ("an expression", &[0, 1], functional, Style::Guarded),
        ("a column of its own", &[0], wider, Style::Patch),
        ("no key", &[], target(&[], CI), Style::Keyless),
    ] {
        assert_eq!(plan(keys, facts).style, style, "{case}");
    }
}

#[test]
fn trusted_keys_let_the_server_replace_and_keep_the_order_of_what_they_may_equate() {
    let trusted = |keys| Facts { collations: Vec::new(), trusts_keys: true, ..target(keys, CI) };
    let both = [(0, None), (1, Some(2))];
    let mirror = plan(&[0], trusted(&both));
    assert_eq!(mirror.style, Style::Replace);
    let [first, second] =
        [(1, "abc"), (2, "ABd")].map(|row| change(&mirror, RowOp::Insert, &[row]).claim.keys.unwrap());
    assert!(first.iter().any(|key| second.contains(key)));

    let mut functional = trusted(&both);
    functional.shape.indexes[1].parts[0].column = None;
    assert_eq!(change(&plan(&[0], functional), RowOp::Insert, &[(1, "a")]).claim.keys, None);

    let mut wider = trusted(&both);
    wider.shape.columns.push(ShapeColumn { name: "note".into(), ..Default::default() });
    let patched = plan(&[0], wider);
    assert_eq!(patched.style, Style::Patch);
    assert!(change(&patched, RowOp::Insert, &[(1, "a")]).may_have_rivals());
    assert_eq!(plan(&[0], trusted(&both[1..])).style, Style::Guarded, "it lacks the row's own key");
}

#[test]
fn only_a_change_of_definition_outdates_a_plan() {
    let plan = plan(&[0], target(&[(0, None)], CI));
    assert_eq!(
        ["t (..)", "t (..) AUTO_INCREMENT=9", "t (.., UNIQUE)"].map(|it| plan.describes(it)),
        [true, true, false]
    );
}

#[test]
fn texts_that_a_collation_may_equate_share_a_key_or_claim_the_table() {
    for (collation, a, b, expected) in [
        (CI, "Ab ", "a\u{1}B", Some(true)),
        (CI, "ab", "ac", Some(false)),
        (CI, "ss", "ß", None),
        ("utf8mb4_bin", "é ", "é", Some(true)),
        ("utf8mb4_bin", "a", "A", Some(false)),
        ("utf8mb4_lithuanian_ci", "i", "y", None),
        ("sjis_bin", "a", "b", None),
    ] {
        let plan = plan(&[1], target(&[(1, None)], collation));
        let [first, second] = [a, b].map(|name| change(&plan, RowOp::Insert, &[(1, name)]).claim.keys);
        assert_eq!(first.zip(second).map(|(first, second)| first == second), expected, "{collation} {a} {b}");
    }
}

#[test]
fn an_update_claims_its_old_and_new_values_of_every_key_up_to_the_prefix() {
    let mut table = (*source(&[0, 1])).clone();
    table.indexes[1].detail.parts = vec![changefeed_model::IndexPart { prefix: 2, descending: false }];
    let plan = Arc::new(Plan::new(Arc::new(table), target(&[(0, None), (1, Some(2))], CI)).unwrap());
    let held = change(&plan, RowOp::Update, &[(1, "old"), (2, "new")]).claim.keys.unwrap();
    let meets = |row| change(&plan, RowOp::Insert, &[row]).claim.keys.unwrap().iter().any(|key| held.contains(key));
    assert_eq!([(1, "x"), (2, "x"), (3, "OLIVE"), (3, "net"), (3, "x")].map(meets), [true, true, true, true, false]);
}

#[test]
fn changes_collapse_into_the_last_state_of_each_key() {
    let changes = |plan| {
        [
            change(plan, RowOp::Insert, &[(1, "a")]),
            change(plan, RowOp::Update, &[(1, "a"), (1, "it's")]),
            change(plan, RowOp::Delete, &[(2, "b")]),
            change(plan, RowOp::Update, &[(3, "c"), (2, "c")]),
            change(plan, RowOp::Read, &[(4, "d")]),
            change(plan, RowOp::Delete, &[(4, "d")]),
        ]
    };
    let (same, stricter) = (plan(&[0], target(&[(0, None)], CI)), plan(&[0], target(&[(0, None), (1, None)], CI)));
    assert_eq!(
        sql(&changes(&same), 1000),
        [
            "DELETE FROM s.t WHERE id IN (3,4)",
            "REPLACE INTO s.t (id,name) VALUES (1,'it''s'),(2,'c')",
            "SHOW CREATE TABLE s.t"
        ]
    );
    assert_eq!(
        sql(&changes(&stricter), 55),
        [
            "DELETE FROM s.t WHERE id IN (3,4,1,2)",
            "INSERT INTO s.t (id,name) VALUES (1,'it''s')",
            "INSERT INTO s.t (id,name) VALUES (2,'c')",
            "SHOW CREATE TABLE s.t"
        ]
    );
}

#[test]
fn without_a_key_a_removal_cancels_one_equal_row_or_names_one_by_its_bytes() {
    let plan = plan(&[], target(&[], CI));
    let changes = [(RowOp::Insert, "a"), (RowOp::Insert, "a"), (RowOp::Delete, "a"), (RowOp::Delete, "A")];
    assert_eq!(
        sql(&changes.map(|(op, name)| change(&plan, op, &[(1, name)])), 1000),
        [
            "DELETE FROM s.t WHERE id=1 AND name='A' AND CAST(name AS BINARY)=CAST(CONVERT('A' USING utf8mb4) AS BINARY) LIMIT 1",
            "INSERT INTO s.t (id,name) VALUES (1,'a')",
            "SHOW CREATE TABLE s.t"
        ]
    );
}
