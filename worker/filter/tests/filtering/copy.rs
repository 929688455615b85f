//! Copied rows, and the changes that the copy counts on.

use std::sync::Arc;

use changefeed_crds::settings::SourceMode;
use changefeed_model::RowOp::{Delete, Insert, Read, Update};
use changefeed_model::{
    AfterRows, Boundary, CopyEdges, CopyOrigin, Ddl, DdlKind, DdlStatement, Event, Origin, TableName, UnfitChange,
};
use serde_json::{Value, json};

use crate::rig::{Rig, condition, describe, ignoring, settings, stamp};

const COLUMNS: &str = "id INT PRIMARY KEY, a INT, b INT";

fn copying(filter: Value) -> Rig {
    Rig::copying(&settings(filter), COLUMNS).unwrap()
}

fn origin(edges: CopyEdges) -> Origin {
    Origin::Copy(CopyOrigin { file: "f".into(), offset: 4, micros: 0, edges, is_mariadb: false })
}

#[test]
fn the_place_after_a_copied_row_stays_that_row_s() {
    let mut rig = copying(condition("a = 1"));
    let at = rig.at.clone();
    let after_rows = Some(AfterRows(Arc::new(move |rows| Boundary { time_millis: rows as u64, ..at.clone() })));
    let batch = rig.integers(Read, "1 0 0, 2 1 0, 3 0 0, 4 1 0, 5 0 0");
    let events = rig.pass(Event::Copied { stamp: stamp(1), batch, after_rows }).unwrap();
    let [Event::Copied { batch, after_rows: Some(AfterRows(after)), .. }] = &events[..] else { panic!("{events:?}") };
    assert_eq!(describe(batch), ["Read 2 1 0", "Read 4 1 0"]);
    assert_eq!([after(1).time_millis, after(2).time_millis], [2, 4]);
}

#[test]
fn a_row_that_cannot_be_judged_stands_alone_and_the_others_keep_their_places() {
    let mut rig = copying(condition("a = 1"));
    let rows = "1 absent 0, 2 1 0, 3 0 0, 4 absent 0, 5 absent 0, 6 0 0, 7 1 0";
    let at = rig.at.clone();
    let after_rows = Some(AfterRows(Arc::new(move |rows| Boundary { time_millis: rows as u64, ..at.clone() })));
    let copied = Event::Copied { stamp: stamp(1), batch: rig.integers(Read, rows), after_rows };
    for event in [copied, Event::Rows { first_ordinal: 1, batch: rig.integers(Insert, rows) }] {
        let place = |after: Option<AfterRows>| after.unwrap().0(1).time_millis;
        let parts = rig.pass_on(event).unwrap().into_iter().map(|part| {
            let (is_fit, place, batch) = match part {
                Event::Rows { first_ordinal, batch } => (true, first_ordinal, batch),
                Event::Copied { batch, after_rows, .. } => (true, place(after_rows), batch),
                Event::Unfit(unfit) => match unfit.change {
                    UnfitChange::Row { ordinal, batch } => (false, ordinal, batch),
                    UnfitChange::Copied { batch, after_rows } => (false, place(after_rows), batch),
                    other => panic!("{other:?}"),
                },
                other => panic!("{other:?}"),
            };
            assert_eq!((batch.len(), batch.row(0).latest().get(0).to_string()), (1, place.to_string()));
            (place, is_fit)
        });
        assert_eq!(Vec::from_iter(parts), [(1, false), (2, true), (4, false), (5, false), (7, true)]);
    }
}

#[test]
fn the_marks_of_a_first_row_go_to_the_first_that_stays() {
    let mut rig = copying(ignoring(json!({"ignore-insert-value-expr": "a = 0"})));
    let first = CopyEdges { first_of_copy: true, first_of_table: true, ..CopyEdges::default() };
    let last = CopyEdges { last_of_copy: true, last_of_table: true, ..CopyEdges::default() };
    let mut origins = Vec::new();
    for (rows, edges) in [("1 0 0", first), ("2 1 0", CopyEdges::default()), ("3 1 0, 4 0 0", last)] {
        let mut batch = rig.integers(Read, rows);
        *batch.origin_mut() = origin(edges);
        for event in rig.pass(Event::Copied { stamp: stamp(1), batch, after_rows: None }).unwrap() {
            let Event::Copied { batch, .. } = event else { panic!("{event:?}") };
            origins.push(batch.origin().clone());
        }
    }
    assert_eq!(origins, [origin(first), origin(last)]);
}

#[test]
fn until_the_copy_is_complete_an_update_that_is_left_out_becomes_a_copied_row() {
    let filter = ignoring(json!({"ignore-event": ["update", "delete"], "ignore-insert-value-expr": "a = 9"}));
    let mut rig = copying(filter.clone());
    let changes = "1 0 0 1 0 1, 2 0 0 2 9 0, 3 0 0 4 0 0";
    assert_eq!(rig.rows(Update, changes), ["10 Read 1 0 1", "12 Read 4 0 0"]);
    assert!(rig.rows(Delete, "1 0 1").is_empty());
    assert!(rig.with_copy_complete().rows(Update, changes).is_empty());

    let mut following = settings(filter);
    if let changefeed_crds::settings::SourceSettings::Mysql(source) = &mut following.source {
        source.mode = SourceMode::Follow;
    }
    assert!(Rig::copying(&following, COLUMNS).unwrap().rows(Update, changes).is_empty());
}

#[test]
fn so_do_the_rows_of_an_ignored_transaction_unless_it_created_their_table() {
    let mut filter = condition("a = 1");
    filter["ignore-txn-start-ts"] = json!([7]);
    let mut rig = copying(filter);
    rig.begin(7);
    assert_eq!(rig.rows(Insert, "1 1 0, 2 0 0"), ["10 Read 1 1 0"]);
    assert!(!rig.ddl("DROP TABLE t") && !rig.ddl(&format!("CREATE TABLE t ({COLUMNS})")));
    assert!(rig.rows(Insert, "1 1 0").is_empty());
}

#[test]
fn the_changes_behind_a_table_without_a_key_are_filtered_like_any() {
    let mut rig = Rig::copying(&settings(condition("a = 1")), "a INT").unwrap();
    let batch = rig.integers(Update, "1 0, 0 0, 0 1");
    let rows = |event| match event {
        Event::Copied { batch, .. } => describe(&batch),
        other => panic!("{other:?}"),
    };
    let events = rig.pass(Event::Copied { stamp: stamp(1), batch, after_rows: None }).unwrap();
    assert_eq!(events.into_iter().flat_map(rows).collect::<Vec<_>>(), ["Delete 1", "Insert 1"]);
}

#[test]
fn the_copy_s_truncate_passes_any_filter_and_its_announcement_does_not() {
    let mut rig = copying(ignoring(json!({"ignore-event": ["all ddl"], "ignore-sql": ["."]})));
    for (kind, passing) in [(DdlKind::TruncateTable, 1), (DdlKind::CreateTable, 0)] {
        let statement = DdlStatement {
            origin: origin(CopyEdges::default()),
            database: "d".into(),
            sql: "sql".into(),
            session: None,
        };
        let ddl =
            Ddl { statement: Some(Arc::new(statement)), ..Ddl::new(kind, TableName::new("d", "t"), "sql".into()) };
        assert_eq!(rig.pass(Event::CopyDdl { stamp: stamp(1), ddl: Box::new(ddl) }).unwrap().len(), passing);
    }
}
