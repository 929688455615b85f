//! What leaves when, and in which order.

use std::sync::Arc;
use std::time::Duration;

use changefeed_model::{Event, Partial, Position, ReadRows, Reading, Reason, RowOp, TableDef, TransactionId, Tso};

use super::rig::{COLUMNS, Rig, ddl, first_position, insert, options, origin, rows, rows_of, table, watermark};
use crate::cursor::merged_id;
use crate::order::merged::{PATIENCE, UNUSED_AFTER};
use crate::order::{Merge, Options, Order};

fn merged(partitions: i32) -> Rig {
    Rig::new(options(Merge::Watermarks), partitions)
}

/// All of it at `commit_ts` 5, and a watermark behind it.
fn order_of(partitions: Vec<Vec<Reading>>) -> (String, Rig) {
    let mut rig = merged(partitions.len() as i32);
    for (partition, readings) in (0..).zip(partitions) {
        rig.send(partition, readings.into_iter().chain([watermark(5)]));
    }
    (rig.drain(), rig)
}

#[test]
fn rows_leave_in_commit_order_up_to_the_lowest_watermark_and_without_repeats() {
    let mut rig = merged(2);
    rig.send(0, [insert(30, 3), insert(10, 1), watermark(30), insert(30, 3), insert(10, 1), insert(40, 4)]);
    assert_eq!(rig.drain(), "");
    rig.send(1, [insert(20, 2), watermark(25), watermark(15), insert(20, 2)]);
    assert_eq!(rig.drain(), "+1 +2");
    assert_eq!((rig.boundary().clock.commit_ts, rig.boundary().cursor.to_string()), (Tso(25), "topic 0:0 1:4".into()));
    rig.send(1, [watermark(50)]);
    assert_eq!(rig.drain(), "+3");
    assert_eq!((rig.boundary().clock.commit_ts, rig.boundary().cursor.to_string()), (Tso(30), "topic 0:5 1:5".into()));

    rig.now += PATIENCE;
    assert!(rig.drain().is_empty() && rig.warns_of("watermark in partition 0."));
}

#[test]
fn a_transaction_is_rearranged_only_if_a_table_lies_in_several_partitions() {
    let delete = |name, id| rows(name, 5, RowOp::Delete, &[id, id]);
    let update = |id| rows("t", 5, RowOp::Update, &[id, 0, id, 1]);
    let own = vec![insert(5, 1), delete("t", 2), insert(5, 3), update(1), delete("t", 3)];
    assert_eq!(order_of(vec![own.clone(), vec![delete("other", 9)]]).0, "+1 -2 +3 ~1 -3 -9");
    assert_eq!(order_of(vec![own, vec![insert(5, 8), delete("t", 9)]]).0, "-2 -9 +1 +3 -3 ~1 +8");
}

#[test]
fn ddl_comes_once_and_keeps_its_place_among_the_rows_of_its_commit_ts() {
    let create = || ddl(5, "t", &format!("CREATE TABLE t {COLUMNS}"));
    let (alter, truncate) = (|| ddl(5, "t", "ALTER TABLE t COMMENT 'a'"), || ddl(5, "t", "TRUNCATE TABLE t"));
    let other = || rows("other", 5, RowOp::Insert, &[9, 9]);
    let drop = || ddl(5, "t", "DROP TABLE t");
    for (partitions, expected) in [
        (vec![vec![alter(), alter()], vec![insert(5, 1), alter()]], "+1 ALTER"),
        (vec![vec![alter()], vec![insert(5, 1)]], "+1 ALTER"),
        (vec![vec![alter(), other(), insert(5, 1)], vec![alter(), insert(5, 2)]], "+9 ALTER +1 +2"),
        (vec![vec![other(), create()], vec![insert(5, 1)]], "CREATE +9 +1"),
        (vec![vec![drop(), create()], vec![insert(5, 1)]], "DROP CREATE +1"),
        (vec![vec![drop(), create()], vec![drop(), create(), insert(5, 1), drop(), create()]], "DROP CREATE +1"),
        (vec![vec![truncate()], vec![insert(5, 1), truncate()]], "+1 TRUNCATE"),
        (vec![vec![truncate(), truncate()], vec![insert(5, 1)]], "+1 TRUNCATE"),
    ] {
        let (order, rig) = order_of(partitions);
        assert_eq!((&*order, rig.out.warnings), (expected, Vec::new()));
    }
    let (order, rig) = order_of(vec![vec![insert(5, 1), drop(), create()], vec![insert(5, 2)]]);
    assert_eq!((&*order, rig.warns_of("d.t was replaced")), ("DROP CREATE +1 +2", true));
}

#[test]
fn rows_without_a_key_are_linked_by_all_their_values() {
    let keyless = table("t", "(id INT, u INT) CHARSET utf8mb4");
    let row = |op, values: &[i64]| Reading::Rows(rows_of(&keyless, 5, op, values));
    let passing = vec![row(RowOp::Insert, &[3, 0]), row(RowOp::Update, &[3, 0, 3, 1]), row(RowOp::Delete, &[3, 1])];
    let first = vec![row(RowOp::Insert, &[1, 0]), row(RowOp::Insert, &[1, 0])];
    assert_eq!(order_of(vec![first, passing, vec![row(RowOp::Delete, &[2, 0])]]).0, "-2 +1 +3 ~3 -3 +1");
}

#[test]
fn a_delete_with_only_its_key_follows_the_insert_of_that_key_whatever_the_order_of_its_columns() {
    let whole = table("t", "(a INT, b INT, u INT, PRIMARY KEY (a, b)) CHARSET utf8mb4");
    let bare = table("t", "(b INT, a INT, PRIMARY KEY (b, a)) CHARSET utf8mb4");
    let insert = |a| Reading::Rows(rows_of(&whole, 5, RowOp::Insert, &[a, 7, 0]));
    let delete = Reading::Rows(rows_of(&bare, 5, RowOp::Delete, &[7, 1]));
    assert_eq!(order_of(vec![vec![insert(1), delete], vec![insert(2)]]).0, "+1 -7 +2");
}

#[test]
fn ddl_may_follow_the_watermark_of_its_own_commit_ts() {
    let (mut rig, truncate) = (merged(2), |commit_ts| ddl(commit_ts, "t", "TRUNCATE TABLE t"));
    rig.send(0, [insert(4, 1), watermark(5), truncate(5), insert(6, 2), watermark(7), truncate(7), watermark(9)]);
    rig.send(1, [watermark(5), truncate(5), truncate(7), watermark(7), truncate(5), watermark(9)]);
    assert_eq!(rig.drain(), "+1 TRUNCATE +2 TRUNCATE");

    // It then waits beside those of the next one, which may have the same text.
    let create = ddl(11, "other", &format!("CREATE TABLE other {COLUMNS}"));
    rig.send(0, [create, watermark(10), truncate(10), insert(11, 3), truncate(11), watermark(11)]);
    rig.send(1, [watermark(11)]);
    assert_eq!(rig.drain(), "TRUNCATE CREATE +3 TRUNCATE");
}

#[test]
fn rows_keep_their_own_start_ts() {
    let copied = ReadRows { start_ts: Tso(2), ..rows_of(&table("t", COLUMNS), 5, RowOp::Read, &[1, 1]) };
    let (_, rig) = order_of(vec![vec![Reading::Rows(copied), insert(5, 2)]]);
    let facts = rig.out.events.iter().filter_map(|event| match event {
        Event::Begin(_, transaction) => Some((transaction.start_ts.0, transaction.commit_ts.0)),
        Event::Commit(boundary) => Some((0, boundary.clock.commit_ts.0)),
        _ => None,
    });
    assert_eq!(Vec::from_iter(facts), [(2, 5), (0, 0), (5, 5), (0, 5)]);
}

#[test]
fn a_partition_that_was_never_used_holds_the_merge_up_only_for_a_while_and_loses_nothing() {
    let mut rig = merged(1);
    rig.order.add_partition(1, 0);
    rig.end(1);
    rig.send(0, [insert(10, 1), watermark(20)]);
    assert_eq!(rig.drain(), "");
    rig.now += UNUSED_AFTER;
    assert_eq!(rig.drain(), "+1");

    rig.send(1, [insert(15, 2)]);
    rig.send(0, [insert(25, 3), watermark(30)]);
    assert_eq!(rig.drain(), "");
    rig.send(1, [watermark(30)]);
    assert_eq!(rig.drain(), "+2 +3");
    assert!(rig.warns_of("out of commit order"));
}

#[test]
fn an_unused_partition_is_waited_for_again_once_the_broker_has_a_message_of_it() {
    let mut rig = merged(2);
    rig.end(1);
    rig.send(0, [watermark(10)]);
    rig.drain();
    rig.now += UNUSED_AFTER;
    rig.order.note_end_offset(1, 0);
    rig.send(0, [insert(15, 1), watermark(20)]);
    assert_eq!(rig.drain(), "+1");

    rig.order.note_end_offset(1, 2);
    rig.send(0, [insert(27, 3), watermark(30)]);
    assert_eq!(rig.drain(), "");
    rig.send(1, [insert(25, 2), watermark(30)]);
    assert_eq!((&*rig.drain(), rig.out.warnings), ("+2 +3", Vec::new()));
}

#[test]
fn a_worker_without_a_partition_has_no_lag_and_says_that_it_holds_back_watermarks() {
    let (mut rig, began) = (merged(0), changefeed_model::unix_millis());
    assert!(rig.drain().is_empty() && rig.warns_of("has no partition"));
    assert!(rig.boundary().clock.commit_ts == Tso(0) && rig.boundary().time_millis >= began);
}

#[test]
fn a_skip_that_may_shift_the_ordinals_of_a_resumed_transaction_raises_a_warning() {
    let transaction = TransactionId { number: 5, ..merged_id(&"topic".into(), &[0]) };
    let start = Position { partial: Some(Partial { transaction, ordinal: 1 }), ..first_position(2) };
    let mut rig = Rig { order: Order::new(options(Merge::Watermarks), &start, &[0, 1]).unwrap(), ..merged(0) };
    for (partition, warns) in [(1, false), (0, true)] {
        rig.order.skip(&origin(partition, 0, 1)).unwrap();
        rig.drain();
        assert_eq!(
            (rig.order.offset(partition), rig.warns_of("transaction 5 was delivered in part")),
            (Some(1), warns)
        );
    }
}

#[test]
fn a_watermark_far_in_the_future_is_rejected_and_makes_no_row_a_repeat() {
    let mut rig = merged(1);
    let fault = rig.order.push(&origin(0, 0, 1), vec![watermark(u64::MAX)]).unwrap_err();
    assert_eq!(fault.reason, Reason::ErrMessageRejected);
    rig.send(0, [insert(5, 1), watermark(9)]);
    assert_eq!(rig.drain(), "+1");
}

#[test]
fn a_message_without_a_commit_ts_is_rejected_whole() {
    let mut rig = merged(1);
    let undated = ReadRows { has_tso: false, ..rows_of(&table("t", COLUMNS), 5, RowOp::Insert, &[2, 2]) };
    let fault = rig.order.push(&origin(0, 0, 1), vec![insert(5, 1), Reading::Rows(undated)]).unwrap_err();
    assert!(fault.reason == Reason::ErrMessageRejected && fault.message.contains("partition 0, offset 0"), "{fault}");
    rig.send(0, [watermark(9)]);
    assert_eq!(rig.drain(), "");
}

#[test]
fn timestamps_merge_the_partitions_and_an_idle_one_holds_up_the_others_for_the_stated_time() {
    let idle = Duration::from_secs(5);
    let mut rig = Rig::new(options(Merge::Timestamps { idle }), 3);
    for (partition, millis, id) in [(0, 30, 3), (0, 10, 4), (0, 60, 6), (1, 20, 2), (1, 50, 5)] {
        rig.millis = millis;
        rig.send(partition, [insert(1, id)]);
    }
    rig.end(2);
    assert_eq!(rig.drain(), "");
    rig.now += idle;
    assert_eq!(rig.drain(), "+2 +3 +4");

    // One that is merely behind is waited for however long it takes.
    rig.end(0);
    rig.now += idle * 100;
    assert_eq!(rig.drain(), "");
    rig.end(1);
    assert_eq!(rig.drain(), "");
    rig.now += idle;
    assert_eq!(rig.drain(), "+5 +6");
    assert_eq!(
        (rig.boundary().clock.commit_ts, rig.boundary().cursor.to_string()),
        (Tso(0), "topic 0:3 1:2 2:0".into())
    );
}

#[test]
fn without_any_order_a_database_gets_no_ddl_that_could_harm_rows() {
    for (partitions, expected) in [(1, "CREATE +1 TRUNCATE"), (2, "CREATE +1 !")] {
        let mut rig = Rig::new(Options { applies_ddl: true, ..options(Merge::Arrival) }, partitions);
        rig.send(0, [ddl(1, "t", &format!("CREATE TABLE t {COLUMNS}")), insert(2, 1), ddl(3, "t", "TRUNCATE TABLE t")]);
        assert_eq!(rig.drain(), expected);
    }
}

#[test]
fn one_transaction_of_many_times_the_memory_passes_within_it_and_holds_back_the_leading_partition() {
    const MEMORY: usize = 64 << 10;
    let mut rig = Rig::new(Options { memory_bytes: MEMORY, disk_bytes: 2 << 20, ..options(Merge::Watermarks) }, 2);
    rig.send(1, [insert(5, 0)]);
    rig.send(0, (1..8000).map(|id| insert(5, id)).chain([watermark(5)]));
    assert!(!rig.order.is_ahead(0));
    rig.send(0, (0..10_000).map(|id| insert(9, id)));
    assert!(rig.order.is_ahead(0) && !rig.order.is_ahead(1));

    let mut rig = Rig::new(Options { memory_bytes: MEMORY, ..options(Merge::Watermarks) }, 2);
    (0..2).for_each(|partition| rig.send(partition, (0..8000).map(|id| insert(5, id)).chain([watermark(5)])));
    let (mut count, mut has_more) = (0, true);
    while has_more {
        let mut out = changefeed_model::Events::default();
        has_more = rig.order.drain(&mut out).unwrap();
        assert!(rig.order.sorters().iter().map(|sorter| sorter.memory_bytes()).sum::<usize>() <= MEMORY);
        assert!(out.weight < 1 << 20);
        count += out.events.iter().filter(|event| matches!(event, Event::Rows { .. })).count();
    }
    assert_eq!((count, rig.order.disk.used_bytes(), rig.order.held), (16_000, 0, 0));
}

#[test]
fn without_watermarks_a_statement_in_any_one_partition_is_passed_on_by_its_owner() {
    for (is_ddl_everywhere, has_tso, expected) in
        [(false, true, "TRUNCATE"), (true, false, "TRUNCATE"), (true, true, "")]
    {
        let mut rig = Rig::new(Options { passes_ddl: false, is_ddl_everywhere, ..options(Merge::Arrival) }, 2);
        let mut truncate = ddl(3, "t", "TRUNCATE TABLE t");
        if let Reading::Ddl { commit_ts, millis, .. } = &mut truncate {
            (*commit_ts, *millis) = (commit_ts.filter(|_| has_tso), Some(7000));
        }
        // A time of whole seconds is no sign that the two are one.
        for partition in 0..2 {
            rig.send(partition, [truncate.clone()]);
            assert_eq!(rig.drain(), expected);
        }
    }
}

#[test]
fn a_delete_with_only_its_key_does_not_pass_an_insert_that_names_no_key() {
    let mut rig = Rig::new(Options { applies_ddl: true, ..options(Merge::Watermarks) }, 2);
    let [whole, bare] =
        ["(id INT, u INT)", "(id INT)"].map(|columns| table("t", &format!("{columns} CHARSET utf8mb4")));
    let changes = [rows_of(&whole, 5, RowOp::Insert, &[1, 1]), rows_of(&bare, 5, RowOp::Delete, &[1])];
    rig.send(0, changes.map(Reading::Rows).into_iter().chain([watermark(9)]));
    rig.send(1, [Reading::Rows(rows_of(&whole, 5, RowOp::Insert, &[2, 2])), watermark(9)]);
    assert_eq!(rig.drain(), "+1 -1 +2");
    assert!(rig.warns_of("rows that name no key"));
}

#[test]
fn a_partition_that_joins_at_a_restart_with_earlier_changes_raises_a_warning() {
    let mut first = merged(1);
    first.send(0, [insert(5, 1), watermark(9)]);
    first.drain();
    for (commit_ts, warns) in [(9, true), (10, false)] {
        let stored = Position { boundary: first.boundary().clone(), partial: None };
        let mut rig = Rig { order: Order::new(options(Merge::Watermarks), &stored, &[0, 1]).unwrap(), ..merged(1) };
        rig.order.add_partition(1, 0);
        rig.send(0, [watermark(20)]);
        rig.send(1, [insert(commit_ts, 2), watermark(20)]);
        assert_eq!((&*rig.drain(), rig.warns_of("out of commit order")), ("+2", warns));
    }
}

#[test]
fn definitions_that_outgrow_the_memory_while_their_rows_wait_are_an_error() {
    let mut rig = merged(1);
    let mut wide = TableDef::clone(&table("t", "(id INT) CHARSET utf8mb4"));
    wide.columns = vec![wide.columns[0].clone(); 1000];
    for commit_ts in 1..=1024 {
        wide.columns[0].name = format!("c{commit_ts}");
        rig.send(0, [Reading::Rows(rows_of(&Arc::new(wide.clone()), commit_ts, RowOp::Insert, &[0; 1000]))]);
    }
    let fault = rig.order.drain(&mut rig.out).unwrap_err();
    assert!(fault.reason == Reason::ErrSpillFull && fault.message.contains("1024 table definitions"), "{fault}");
}
