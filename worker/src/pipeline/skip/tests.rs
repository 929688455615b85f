use std::sync::Arc;

use changefeed_crds::report::RequestOutcome::{self, Applied, Refused};
use changefeed_crds::settings::{Action, RequestSettings};
use changefeed_model::{
    Boundary, Checkpoint, Column, ColumnType, CopyState, Coverage, DeadLetter, Index, Origin, Position,
    RowBatchBuilder, RowOp, TableDef, TableName, Tally, TransactionId, Value,
};
use serde_json::json;

use super::*;
use crate::pipeline::ledger::Upcoming;
use crate::pipeline::ledger::fixtures::{at, id};

fn row(has_key: bool, number: i64, note: &str) -> RowBatch {
    let columns = ["id", "note", "tag"].map(|name| Column::new(name, ColumnType::VarChar { length: 9 })).into();
    let (name, detail) = (Index::PRIMARY.into(), Default::default());
    let indexes =
        Vec::from_iter(has_key.then(|| Index { name, columns: vec![0], unique: true, functional: false, detail }));
    let table = TableDef { name: TableName::new("s", "t"), columns, indexes, charset: String::new(), route: None };
    let mut batch = RowBatchBuilder::new(Arc::new(table), RowOp::Insert, Origin::Snapshot, Default::default());
    [Value::Int(number), Value::Text(note), Value::Bytes(b"abc")].into_iter().for_each(|value| batch.push(value));
    batch.finish()
}

fn start() -> Position {
    Position { boundary: at(0), partial: None }
}

fn obstacle<'a>(batch: &'a RowBatch, place: Option<(TransactionId, u64)>, passed: &[&str]) -> Obstacle<'a> {
    let (transaction, ordinal) = place.unzip();
    let at = Upcoming { position: start(), transaction, ordinal, resumes_copy: false };
    Obstacle::of(Change::Rows { batch, first: 0, count: 1 }, &at, Some(7), |id| passed.contains(&id)).unwrap()
}

fn fault() -> Fault {
    Fault::new(Reason::ErrMessageTooLarge, "too large")
}

/// The tokens are 0, 1 and so on.
fn book(ids: &[&str]) -> (Book, Checkpoint) {
    let request = |(token, id): (usize, &&str)| RequestSettings {
        token: token.to_string(),
        action: Action::Skip { change: id.to_string() },
        written: String::new(),
    };
    let skips = Skips { requests: ids.iter().enumerate().map(request).collect(), ..Skips::default() };
    let checkpoint = Checkpoint::first("c".into(), "n/f".into(), 1, start());
    (Book::new(skips, &checkpoint), checkpoint)
}

/// The outcomes by token in a checkpoint that covers so many changes, and how many skips stand in it.
fn stored((book, first): &(Book, Checkpoint), taken: u64) -> (Vec<(String, RequestOutcome)>, usize) {
    let mut checkpoint = first.clone();
    book.enter(&mut checkpoint, taken);
    (checkpoint.handled.report().into_iter().map(|it| (it.token, it.outcome)).collect(), checkpoint.skipped.len())
}

fn copying(coverage: Coverage) -> Boundary {
    let tables = [(TableName::new("s", "t"), coverage)].into_iter().collect();
    let tally = Tally { tables_left: 1, ..Tally::default() };
    Boundary { copy: Arc::new(CopyState { tables, tally, ..CopyState::default() }), ..at(5) }
}

#[test]
fn an_id_is_the_same_on_any_server_and_differs_with_the_place_or_the_values() {
    let (one, other) = (row(true, 1, "a"), row(true, 1, "b"));
    let known = obstacle(&one, Some((id(1), 3)), &[]).id;
    assert_eq!(obstacle(&one, Some((TransactionId { server: "b".into(), ..id(1) }, 3)), &[]).id, known);
    for (batch, place) in [(&other, Some((id(1), 3))), (&one, Some((id(1), 4))), (&one, Some((id(2), 3))), (&one, None)]
    {
        assert_ne!(obstacle(batch, place, &[]).id, known);
    }
    assert!(obstacle::is_id(&known) && known.len() == 28, "{known}");
    assert!(!["", "é", "aéééa", &known[1..], &known.replace("log", "copy")].into_iter().any(obstacle::is_id));
}

#[test]
fn equal_copied_rows_take_turns() {
    for has_key in [false, true] {
        let batch = row(has_key, 1, "a");
        let first = obstacle(&batch, None, &[]).id;
        assert_eq!(obstacle(&batch, None, &[]).id, first);
        assert_ne!(obstacle(&batch, None, &[&first]).id, first);
    }
}

#[test]
fn a_skip_is_in_no_checkpoint_before_its_change_and_stands_until_the_commit() {
    let batch = row(true, 1, "a");
    let obstacle = obstacle(&batch, Some((id(1), 3)), &[]);
    let mut run = book(&[&obstacle.id]);
    let request = run.0.request_for(&obstacle.id).unwrap().clone();
    run.0.apply(request, &obstacle, &fault(), 4);
    run.0.reach(6, &at(1), Some(&id(1)));
    let applied = || vec![("0".to_owned(), Applied)];
    assert_eq!(
        [3, 4, 5, 6].map(|taken| stored(&run, taken)),
        [(vec![], 0), (applied(), 1), (applied(), 1), (applied(), 0)]
    );
}

#[test]
fn a_request_is_refused_as_soon_as_its_change_cannot_come() {
    let batch = row(true, 1, "a");
    let (logged, copied) = (obstacle(&batch, Some((id(1), 3)), &[]), obstacle(&batch, None, &[]));
    let refused = |count: usize| Vec::from_iter((0..count).map(|token| (token.to_string(), Refused)));
    let mut run = book(&["a slip", &logged.id, &copied.id]);
    run.0.reach(0, &Boundary { time_millis: 0, ..copying(Coverage::Part) }, None);
    assert_eq!(stored(&run, 0).0, refused(1));
    run.0.reach(0, &copying(Coverage::Part), None);
    run.0.stop_at(&logged);
    assert_eq!(stored(&run, 0).0, refused(2));
    run.0.reach(0, &at(6), None);
    assert_eq!(stored(&run, 0).0, refused(3));
}

#[test]
fn a_copied_row_stands_until_its_table_is_whole() {
    let batch = row(false, 1, "a");
    let obstacle = obstacle(&batch, None, &[]);
    let mut run = book(&[&obstacle.id, &obstacle.id]);
    let request = run.0.request_for(&obstacle.id).unwrap().clone();
    run.0.apply(request, &obstacle, &fault(), 1);
    run.0.reach(2, &copying(Coverage::Stale), Some(&id(1)));
    assert_eq!(stored(&run, 2), (vec![("0".to_owned(), Applied), ("1".to_owned(), Refused)], 1));
    run.0.reach(3, &copying(Coverage::Whole), None);
    assert!(stored(&run, 3).1 == 0 && !run.0.stands(&obstacle.id));
}

#[test]
fn a_letter_holds_what_fits_and_says_what_was_cut() {
    let note = "é\"".repeat(4000);
    let batch = row(true, 1, &note);
    let obstacle = obstacle(&batch, Some((id(1), 3)), &[]);
    let letter = Letter::new("n/f", "t", &obstacle, &fault(), obstacle.bytes);
    let parsed = |room| serde_json::from_slice::<serde_json::Value>(&letter.value(room).unwrap()).unwrap();

    let whole = parsed(20_000);
    assert_eq!((&whole["after"], &whole["cut"]), (&json!({"id": 1, "note": note, "tag": "YWJj"}), &json!([])));
    let cut = parsed(5000);
    assert_eq!(
        (&cut["cut"], &cut["key"], &cut["after"]["tag"]),
        (&json!(["after.note"]), &json!({"id": 1}), &json!("YWJj"))
    );
    assert!(note.starts_with(cut["after"]["note"].as_str().unwrap()) && cut.to_string().len() > 4900);
    for room in (0..1000).step_by(7) {
        assert!(letter.value(room).is_none_or(|value| value.len() <= room));
    }
    let least = (0..).find(|&room| letter.value(room).is_some()).unwrap();
    assert_eq!((&parsed(least)["cut"], &parsed(least)["key"]), (&json!(["after"]), &json!({"id": 1})));
}

#[test]
fn the_last_resort_leaves_a_command_at_the_end() {
    assert!(with_last_resort("Raise it: raise --to 5", "skip").ends_with("with `skip`): raise --to 5"));
    assert!(with_last_resort("Set a: b.", "skip").starts_with("Set a: b. The last resort"));
}

#[test]
fn a_request_for_a_message_waits_for_it_and_the_skip_stands_while_it_is_read_again() {
    use changefeed_model::{KafkaOrigin, Rejected};
    let rejected = [7, 9].map(|offset| {
        let origin =
            KafkaOrigin { topic: "t".into(), partition: 2, offset, timestamp_millis: None, is_key_only: false };
        Rejected { fault: fault(), origin, bytes: 1 }
    });
    let upcoming = Upcoming { position: start(), transaction: None, ordinal: None, resumes_copy: false };
    let [met, unmet] = rejected.each_ref().map(|rejected| Obstacle::of_message(rejected, &upcoming));
    let reading_from = |offset| {
        let cursor = changefeed_source_kafka::KafkaCursor::new("t", None, [(2, offset)]);
        Boundary { cursor: Arc::new(cursor), ..at(5) }
    };
    let mut run = book(&[&met.id, &unmet.id]);
    run.0.reach(1, &reading_from(3), Some(&id(1)));
    let request = run.0.request_for(&met.id).unwrap().clone();
    run.0.apply(request, &met, &fault(), 2);
    run.0.reach(3, &reading_from(7), Some(&id(2)));
    assert_eq!(stored(&run, 3), (vec![("0".to_owned(), Applied)], 1));
    run.0.reach(4, &reading_from(10), None);
    assert_eq!(stored(&run, 4), (vec![("0".to_owned(), Applied), ("1".to_owned(), Refused)], 0));
}
