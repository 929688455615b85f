//! Which definition a row or a statement leaves with.

use changefeed_model::{Ddl, Event, Partial, Position, Reading, RowBatch, RowOp, TableName, Value};

use super::rig::{Rig, ddl, insert, options, rows, rows_of, table, watermark};
use crate::order::{Merge, Options, Order};

fn batches(rig: &Rig) -> Vec<&RowBatch> {
    rig.out
        .events
        .iter()
        .filter_map(|event| if let Event::Rows { batch, .. } = event { Some(batch) } else { None })
        .collect()
}

fn statements(rig: &Rig) -> Vec<&Ddl> {
    rig.out
        .events
        .iter()
        .filter_map(|event| if let Event::Ddl { ddl, .. } = event { Some(&**ddl) } else { None })
        .collect()
}

fn into_database() -> Rig {
    Rig::new(Options { applies_ddl: true, ..options(Merge::Watermarks) }, 1)
}

#[test]
fn a_row_has_the_definition_in_force_at_its_commit_ts_however_early_it_was_read() {
    let mut rig = Rig::new(options(Merge::Watermarks), 2);
    let wider =
        rows_of(&table("t", "(id INT PRIMARY KEY, u INT, v INT) CHARSET utf8mb4"), 7, RowOp::Insert, &[4, 4, 4]);
    rig.send(
        1,
        [insert(1, 1), insert(3, 2), insert(5, 3), rows("t", 6, RowOp::Insert, &[9, -1]), Reading::Rows(wider)],
    );
    rig.send(
        0,
        [ddl(2, "t", "CREATE TABLE t (id INT PRIMARY KEY, u TINYINT)"), ddl(4, "t", "ALTER TABLE t MODIFY u BIGINT")],
    );
    (0..2).for_each(|partition| rig.send(partition, [watermark(9)]));
    assert_eq!(rig.drain(), "+1 CREATE +2 ALTER +3 ! +4");
    let types = Vec::from_iter(batches(&rig).iter().map(|batch| batch.table().columns[1].kind.base_name()));
    assert_eq!(types, ["int", "tinyint", "bigint", "int"]);
    assert!(rig.warns_of("Rows of d.t have other columns"));
    assert!(
        statements(&rig)[1].previous.is_some() && rig.boundary().catalog.known(&TableName::new("d", "t")).is_some()
    );
}

#[test]
fn ddl_on_tables_whose_create_is_not_in_the_topic_is_passed_on_without_a_definition() {
    let mut rig = into_database();
    let script = [
        ("a", "ALTER TABLE a ADD v INT"),
        ("b", "ALTER TABLE a ADD w INT, RENAME TO b"),
        ("c", "DROP TABLE IF EXISTS c"),
        ("e", "CREATE TABLE e LIKE b"),
        ("f", "ALTER TABLE f SET TIFLASH REPLICA 1"),
        ("hidden", "TRUNCATE TABLE hidden"),
        ("", "GRANT ALL ON d.* TO someone"),
    ];
    rig.send(0, (1..).zip(script).map(|(commit_ts, (name, sql))| ddl(commit_ts, name, sql)).chain([watermark(9)]));
    assert_eq!(rig.drain(), "ALTER ALTER DROP CREATE ALTER");
    assert!(statements(&rig).iter().all(|ddl| ddl.table.is_none() && ddl.statement.is_some()));
    assert_eq!(statements(&rig)[1].renamed_from, Some(TableName::new("d", "a")));
    assert!(rig.boundary().catalog.tables.is_empty());
}

#[test]
fn a_definition_is_forgotten_when_ddl_on_it_cannot_be_followed() {
    for sql in ["ALTER TABLE t DROP nothing", "ALTER TABLE T MODIFY u BIGINT", "FLASHBACK TABLE t"] {
        let mut rig = into_database();
        rig.send(0, [ddl(1, "t", "CREATE TABLE t (id INT PRIMARY KEY, u TINYINT)"), insert(2, 1), ddl(3, "t", sql)]);
        rig.send(0, [insert(4, 2), watermark(9)]);
        rig.drain();
        assert_eq!(
            Vec::from_iter(batches(&rig).iter().map(|batch| batch.table().is_inferred())),
            [false, true],
            "{sql}"
        );
    }
}

#[test]
fn a_database_gets_a_swap_as_one_statement_and_a_bare_key_as_a_row_of_its_table() {
    let mut rig = into_database();
    let bare = rows_of(&table("t", "(id INT PRIMARY KEY) CHARSET utf8mb4"), 2, RowOp::Delete, &[1]);
    rig.send(0, [insert(1, 1), Reading::Rows(bare)]);
    rig.send(0, [ddl(3, "old", "RENAME TABLE d.t TO d.old"), ddl(3, "t", "RENAME TABLE d.new TO d.t"), watermark(9)]);
    assert_eq!(rig.drain(), "+1 -1 RENAME RENAME");
    assert_eq!(Vec::from_iter(batches(&rig)[1].row(0).latest().values()), [Value::Int(1), Value::Absent]);
    let whole = &statements(&rig)[1].statement.as_ref().unwrap().sql;
    assert_eq!(whole, "RENAME TABLE `d`.`t` TO `d`.`old`, `d`.`new` TO `d`.`t`");
}

#[test]
fn a_swap_that_is_resumed_between_its_parts_is_the_same_statement() {
    let swap = || [ddl(3, "old", "RENAME TABLE d.t TO d.old"), ddl(3, "t", "RENAME TABLE d.new TO d.t"), watermark(9)];
    let mut first = into_database();
    first.send(0, swap());
    first.drain();
    let [Event::Progress(boundary), Event::Begin(id, _), Event::Ddl { ordinal, .. }, ..] = &first.out.events[..] else {
        panic!("{:?}", first.out.events);
    };
    let partial = Some(Partial { transaction: id.clone(), ordinal: ordinal + 1 });
    let options = Options { applies_ddl: true, ..options(Merge::Watermarks) };
    let order = Order::new(options, &Position { boundary: boundary.clone(), partial }, &[0]).unwrap();
    let mut second = Rig { order, ..into_database() };
    second.send(0, swap());
    second.drain();
    assert_eq!(statements(&second), statements(&first)[1..]);
}

#[test]
fn no_definition_is_learnt_where_a_row_could_pass_the_ddl_that_changes_it() {
    let type_of_row = |rig: &mut Rig, commit_ts| {
        rig.send(0, [insert(commit_ts, 1)]);
        rig.drain();
        batches(rig)[0].table().columns[1].kind.base_name().to_owned()
    };
    for (applies_ddl, with_two) in [(false, "int"), (true, "tinyint")] {
        let mut rig = Rig::new(Options { applies_ddl, ..options(Merge::Arrival) }, 1);
        rig.send(0, [ddl(1, "t", "CREATE TABLE t (id INT PRIMARY KEY, u TINYINT)")]);
        assert_eq!(type_of_row(&mut rig, 2), "tinyint");
        rig.order.add_partition(1, 0);
        assert_eq!(type_of_row(&mut rig, 3), with_two);
        assert_eq!(rig.boundary().catalog.tables.len(), usize::from(applies_ddl));
    }
}

#[test]
fn a_worker_whose_partitions_are_unused_inherits_no_definition() {
    let mut rig = Rig::new(options(Merge::Watermarks), 2);
    (0..2).for_each(|partition| rig.send(partition, [ddl(1, "t", "CREATE TABLE t (id INT)"), watermark(1)]));
    rig.drain();
    rig.order.add_partition(2, 0);
    rig.drain();
    let seed = Position { boundary: rig.boundary().clone(), partial: None };
    let options = Options { passes_ddl: false, is_ddl_everywhere: true, ..options(Merge::Watermarks) };
    let inherited = |assigned| Order::new(options.clone(), &seed, assigned).unwrap().start().catalog.tables.len();
    assert_eq!([&[1, 2][..], &[2], &[]].map(inherited), [1, 0, 0]);
}

#[test]
fn where_another_worker_lacks_the_definitions_no_row_gets_one_and_a_key_that_needs_it_raises_a_warning() {
    for (key, warns) in [("PRIMARY KEY (id)", false), ("UNIQUE (id)", true), ("PRIMARY KEY (id, u)", true)] {
        let mut rig = Rig::new(Options { types_rows: false, ..options(Merge::Watermarks) }, 1);
        let create = format!("CREATE TABLE t (id INT NOT NULL, u DECIMAL(4, 1), {key})");
        rig.send(0, [ddl(1, "t", &create), insert(2, 1), watermark(9)]);
        assert_eq!(rig.drain(), "CREATE +1");
        assert_eq!(batches(&rig)[0].table().columns[1].kind.base_name(), "int");
        assert_eq!(rig.warns_of("key has another form"), warns, "{key}");
    }
}
