use serde_json::{Value, json};

use super::*;
use crate::decide::fixtures::{self, at};
use crate::decide::status::update;
use crate::decide::verdict::Code;

/// The status after one pass. Each worker is the changes to a healthy report, or null for one that is silent.
fn status(stored: &Value, workers: &[Value]) -> Value {
    let feed = fixtures::feed(json!({"spec": {"workers": workers.len()}, "status": stored}));
    let findings = |changes: &Value| match changes {
        Value::Null => Verdict::new(Code::ErrWorkerUnreachable, "no answer").into(),
        _ => {
            let report = fixtures::report(changes.clone());
            Findings { report: Some(report.clone()), ..Verdict::of_report(&report).into() }
        }
    };
    let each = workers.iter().enumerate().map(|(index, it)| (Some(format!("pod-{index}")), findings(it))).collect();
    let mut status = json!(update(&feed, &sum_up(&feed, each), at(1000)).unwrap_or(feed.status));
    status["updateTime"].take();
    status
}

fn up_to(second: i64) -> Value {
    json!({"position": {"time": at(second), "source": format!("at {second}")}, "lagSeconds": 100 - second})
}

fn in_state(state: &str, reason: &str) -> Value {
    json!({"state": state, "reason": reason, "message": format!("is {state}"), "ready": state == "Running"})
}

#[test]
fn a_single_worker_has_no_line() {
    let status = status(&json!({}), &[json!({})]);
    assert_eq!([&status["workers"], &status["replicas"]], [&Value::Null, &json!(1)]);
    assert_eq!(status["conditions"][0]["message"], "caught up");
}

#[test]
fn the_checkpoint_is_the_lowest_and_does_not_pass_a_silent_worker() {
    let first = status(&json!({}), &[up_to(30), up_to(10), up_to(20)]);
    assert_eq!([&first["checkpoint"]["position"], &first["lag"]], ["at 10", "1m30s"]);
    assert_eq!(first["replicas"], 3);

    let silent = status(&first, &[up_to(60), Value::Null, up_to(50)]);
    assert_eq!([&silent["checkpoint"], &silent["lag"]], [&first["checkpoint"], &Value::Null]);
    let times: Vec<_> = (0..3).map(|index| silent["workers"][index]["checkpointTime"].clone()).collect();
    assert_eq!(times, [60, 10, 50].map(|second| json!(at(second))));

    assert_eq!(status(&silent, &[up_to(5), Value::Null, up_to(5)])["checkpoint"]["position"], "at 5");
    assert_eq!(status(&silent, &[up_to(60), up_to(70), up_to(50)])["checkpoint"]["position"], "at 50");
}

#[test]
fn a_new_checkpoint_id_is_known_as_soon_as_one_worker_has_it() {
    let first = status(&json!({}), &[up_to(10), Value::Null]);
    assert_eq!(first["checkpoint"]["id"], "first");
    let reset = json!({"position": {"checkpointId": "second", "replaces": ["first"], "time": at(50)}});
    assert_eq!(status(&first, &[reset, up_to(10)])["checkpoint"]["id"], "second");
}

#[test]
fn the_worst_worker_speaks_and_one_that_waits_never_hides_the_cause() {
    let mut waiting = in_state("Running", "WaitingForWorkers");
    (waiting["ready"], waiting["share"]) = (json!(false), json!({"worker": 0, "workers": 2, "waitsFor": [1]}));
    let mut blocked = in_state("Blocked", "ErrMessageTooLarge");
    blocked["message"] = json!("ErrMessageTooLarge: too big");
    blocked["blockedBy"] = json!({"id": "row-1", "description": "a row"});
    let finished = in_state("Finished", "Finished");
    for (workers, state, message) in [
        ([json!({}), json!({})], "Running", "all 2 workers: caught up"),
        ([finished.clone(), json!({})], "Running", "all 2 workers run"),
        ([finished.clone(), finished], "Finished", "all 2 workers: is Finished"),
        ([json!({}), in_state("Running", "Copying")], "Running", "worker 1: is Running"),
        ([waiting.clone(), in_state("Starting", "Starting")], "Starting", "worker 1: is Starting"),
        ([waiting.clone(), Value::Null], "Unknown", "ErrWorkerUnreachable: worker 1: no answer"),
        ([Value::Null, blocked.clone()], "Blocked", "ErrMessageTooLarge: worker 1: too big"),
        ([blocked.clone(), in_state("Stalled", "ErrBinlogPurged")], "Stalled", "ErrBinlogPurged: worker 1: is Stalled"),
    ] {
        let status = status(&json!({}), &workers);
        assert_eq!([&status["state"], &status["conditions"][0]["message"]], [state, message]);
    }
    let status = status(&json!({}), &[waiting, blocked]);
    assert_eq!([&status["blockedBy"]["id"], &status["workers"][1]["blockedBy"]["id"]], ["row-1"; 2]);
    assert_eq!(status["workers"][0]["waitsFor"], json!([1]));
}

#[test]
fn rates_and_copies_add_up_and_a_copy_is_complete_only_with_every_worker() {
    let worker = |reason, done| {
        let copy = json!({"tablesDone": done, "tablesTotal": 2, "rows": 10, "estimatedRows": 20});
        json!({"reason": reason, "copy": copy, "rates": {"changesPerSecond": 1.5, "bytesPerSecond": 10}})
    };
    let copying = status(&json!({}), &[worker("Streaming", 2), worker("Copying", 1)]);
    assert_eq!(copying["rates"], json!({"changesPerSecond": 3, "bytesPerSecond": 20}));
    let expected = json!({"complete": false, "tablesDone": 3, "tablesTotal": 4, "rows": 20, "estimatedRows": 40});
    assert_eq!(copying["copy"], expected);
    assert_eq!(status(&copying, &[worker("Streaming", 2), Value::Null])["copy"], expected);
    assert_eq!(status(&copying, &[worker("Streaming", 2), worker("Streaming", 2)])["copy"]["complete"], true);
    assert_eq!(copying["limits"]["topics"].as_array().unwrap().len(), 1);
}

#[test]
fn a_skip_is_refused_only_by_all_workers_and_an_outcome_outlasts_its_worker() {
    let has = |action: &str, outcome: &str| json!({"requests": [{"token": "t", "action": action, "outcome": outcome, "message": "m", "time": at(0)}]});
    let outcome = |stored: &Value, workers: &[Value]| status(stored, workers)["requests"][0]["outcome"].clone();
    for (workers, expected) in [
        ([has("skip", "Refused"), json!({})], Value::Null),
        ([has("skip", "Refused"), Value::Null], Value::Null),
        ([has("skip", "Refused"), has("skip", "Applied")], json!("Applied")),
        ([has("skip", "Refused"), has("skip", "Refused")], json!("Refused")),
        ([has("rewind", "Refused"), json!({})], json!("Refused")),
        ([has("rewind", "Applied"), Value::Null], json!("Applied")),
    ] {
        assert_eq!(outcome(&json!({}), &workers), expected, "{workers:?}");
    }
    let applied = status(&json!({}), &[has("skip", "Refused"), has("skip", "Applied")]);
    assert_eq!(outcome(&applied, &[has("skip", "Refused"), Value::Null]), "Applied");
    assert_eq!(outcome(&applied, &[has("skip", "Refused"), has("skip", "Refused")]), "Applied");
}
