//! `spec.workers` and `spec.worker-pins`.

use super::*;

fn from_kafka(keys: &str) -> (&'static str, Value) {
    ("source", serde_json::from_str(&format!(r#"{{"uri": "kafka://a/changes?protocol=debezium"{keys}}}"#)).unwrap())
}

#[test]
fn a_pin_counts_only_while_its_worker_exists() {
    let pins = json!([{"matcher": ["shop.a"], "worker": 0}, {"matcher": ["shop.*", "!shop.b"], "worker": 2}]);
    let with = |count| resolve(&[("workers", json!(count)), ("worker-pins", pins.clone())]).unwrap();
    assert_eq!(with(1).workers, resolve(&[]).unwrap().workers);
    assert_eq!(with(2).warnings, ["spec.worker-pins[1] has no effect until spec.workers is above 2"]);
    assert_eq!([2, 3].map(|count| with(count).workers.pins.len()), [1, 2]);
    assert_eq!(["C", "b"].map(|table| with(3).workers.pins[1].matcher.matches("shop", table)), [true, false]);
}

#[test]
fn numbers_and_patterns_are_checked() {
    let pin = |matcher: &str, worker: i64| ("worker-pins", json!([{"matcher": [matcher], "worker": worker}]));
    assert_refused(&[("workers", json!(0))], "to stop the feed, set spec.suspend");
    assert_refused(&[("workers", json!(33))], "at most 32");
    assert_refused(&[pin("shop", 0)], "spec.worker-pins[0].matcher has `shop`");
    assert_refused(&[pin("!shop.a", 0)], "matches no table");
    assert_refused(&[pin("shop.a", -1)], "must be from 0 to 31");
    assert_refused(&[pin("shop.a", 0), from_kafka("")], "dealt round-robin");
}

#[test]
fn what_cannot_be_split_is_refused_with_the_reason() {
    let database = |delivery| ("sink", json!({"uri": "mysql://new", "secret": "target", "delivery": delivery}));
    let files = ("sink", json!({"uri": "s3://lake/shop?protocol=csv"}));
    let metadata = ("sink.debezium", json!({"dialect": "connect", "provide-transaction-metadata": true}));
    let exactly_once = ("sink.delivery", json!("exactly-once"));
    for (mut changes, reason) in [
        (vec![from_kafka(""), exactly_once.clone()], None),
        (vec![exactly_once], None),
        (vec![files.clone()], None),
        (vec![database("at-least-once")], None),
        (vec![from_kafka(r#", "synchronize-partitions": true"#)], Some("cannot order all of them")),
        (vec![from_kafka(""), database("at-least-once")], Some("one order across all partitions")),
        (vec![from_kafka(""), files], Some("a table's files are one sequence")),
        (vec![database("exactly-once")], Some("applies each source transaction whole")),
        (vec![metadata], Some("provide-transaction-metadata")),
    ] {
        assert_eq!(resolve(&changes).unwrap().workers.count, 1);
        changes.push(("workers", json!(2)));
        match reason {
            Some(reason) => assert_refused(&changes, reason),
            None => assert_eq!(resolve(&changes).unwrap().workers.count, 2),
        }
    }
}

#[test]
fn a_snapshot_by_several_workers_warns_that_they_end_apart() {
    let warns = |count: u32| {
        let settings = resolve(&[("workers", json!(count)), ("source.mode", json!("snapshot"))]).unwrap();
        settings.warnings.iter().any(|warning| warning.contains("ends at its own place"))
    };
    assert_eq!([1, 2].map(warns), [false, true]);
}
