use serde_json::{Value, json};

use super::*;
use crate::decide::fixtures::{self, at};
use crate::decide::verdict::Code;

/// A feed whose status is stored as the API server would store it.
struct Stored {
    feed: Feed,
    write_times: Vec<i64>,
    events: Vec<Event>,
}

impl Stored {
    fn new(changes: Value) -> Self {
        Self { feed: fixtures::feed(changes), write_times: Vec::new(), events: Vec::new() }
    }

    fn pass(&mut self, second: i64, findings: impl Into<Findings>) -> Value {
        let findings = findings.into();
        if let Some(next) = update(&self.feed, &findings, at(second) + SignedDuration::from_millis(300)) {
            self.events.extend(events(&self.feed, &findings.verdict, &next));
            self.feed.status = serde_json::from_value(json!(next)).unwrap();
            self.write_times.push(second);
        }
        json!(self.feed.status)
    }

    fn event_reasons(&self) -> Vec<&str> {
        self.events.iter().map(|event| event.reason).collect()
    }

    fn true_conditions(&self) -> Vec<&str> {
        self.feed.status.conditions.iter().filter(|it| it.status == "True").map(|it| it.type_.as_str()).collect()
    }
}

fn reported(changes: Value) -> Findings {
    let report = fixtures::report(changes);
    Findings { report: Some(report.clone()), ..Verdict::of_report(&report).into() }
}

fn blocked(lag: i64) -> Findings {
    reported(json!({
        "state": "Blocked", "reason": "ErrMessageTooLarge", "ready": false, "lagSeconds": lag,
        "message": format!("a row has waited\n{lag} s"), "remedy": "Raise it.",
    }))
}

fn copying(tables_done: i64, rows: i64) -> Value {
    let copy =
        json!({"tablesDone": tables_done, "tablesTotal": 2, "rows": rows, "estimatedRows": 90, "secondsLeft": 61});
    json!({"reason": "Copying", "message": format!("{rows} rows"), "copy": copy})
}

fn in_mode(mode: &str) -> Stored {
    Stored::new(json!({"spec": {"source": {"mode": mode}}}))
}

#[test]
fn a_report_is_mirrored() {
    let status = Stored::new(json!({})).pass(0, reported(json!({"lagSeconds": 125.7})));
    assert_eq!(status["observedGeneration"], 1);
    assert_eq!((&status["lag"], &status["lagSeconds"]), (&json!("2m5s"), &json!(125)));
    assert_eq!(status["checkpoint"], fixtures::checkpoint("first"));
    assert_eq!(status["limits"], json!(fixtures::report(json!({})).limits));
}

#[test]
fn each_state_makes_at_most_one_condition_true() {
    for (state, ready, condition) in [
        ("Running", true, "Ready"),
        ("Running", false, "Reconciling"),
        ("Starting", false, "Reconciling"),
        ("Retrying", false, "Reconciling"),
        ("Standby", false, "Reconciling"),
        ("Stopping", false, "Reconciling"),
        ("Blocked", true, "Stalled"),
        ("Stalled", false, "Stalled"),
    ] {
        let mut stored = Stored::new(json!({}));
        assert_eq!(stored.pass(0, reported(json!({"state": state, "ready": ready})))["state"], state);
        assert_eq!(stored.true_conditions(), [condition], "{state}");
    }
    let mut stored = Stored::new(json!({}));
    stored.pass(0, Verdict::new(Code::Suspended, ""));
    assert_eq!(stored.true_conditions(), [""; 0]);
}

#[test]
fn an_error_leads_with_its_code_and_brings_its_remedy() {
    let status = Stored::new(json!({})).pass(0, blocked(3));
    assert_eq!(status["conditions"][0]["message"], "ErrMessageTooLarge: a row has waited 3 s");
    assert_eq!(status["conditions"][2]["message"], "ErrMessageTooLarge: a row has waited 3 s. Raise it.");
    assert_eq!(status["lastError"]["remedy"], "Raise it.");
}

#[test]
fn a_steady_feed_is_written_three_times_a_minute_and_has_one_event() {
    let quiet = |second| reported(json!({"position": {"time": at(second)}}));
    let copies = |second| reported(copying(second / 50, second));
    for findings in [quiet, blocked, copies] {
        let mut stored = Stored::new(json!({}));
        for second in 0..70 {
            let status = stored.pass(second, findings(second));
            assert_eq!(status["conditions"][0]["lastTransitionTime"], json!(at(0)));
        }
        assert_eq!(stored.write_times, [0, 20, 40, 60]);
        assert_eq!(stored.events.len(), 1);
    }
}

#[test]
fn a_feed_in_which_nothing_changes_is_written_once() {
    let mut stored = Stored::new(json!({}));
    for second in 0..70 {
        stored.pass(second, Verdict::new(Code::ErrNameTaken, "taken"));
    }
    assert_eq!(stored.write_times, [0]);
}

#[test]
fn the_blocking_change_is_written_at_once_and_goes_with_the_block() {
    let at_change = |id: &str| {
        let change = json!({"id": id, "description": "a row"});
        reported(json!({"state": "Blocked", "reason": "ErrMessageTooLarge", "ready": false, "blockedBy": change}))
    };
    let mut stored = Stored::new(json!({}));
    assert_eq!(stored.pass(0, at_change("one"))["blockedBy"], json!({"id": "one", "description": "a row"}));
    assert_eq!(stored.pass(1, at_change("another"))["blockedBy"]["id"], "another");
    assert_eq!(stored.pass(2, reported(json!({}))).get("blockedBy"), None);
}

#[test]
fn a_change_of_state_limit_or_generation_is_written_at_once() {
    let mut stored = Stored::new(json!({}));
    stored.pass(0, reported(json!({})));
    stored.pass(1, blocked(1));
    stored.pass(2, reported(json!({})));
    stored.feed.generation += 1;
    stored.pass(3, reported(json!({})));
    stored.pass(4, reported(json!({"limits": {"maxMessageBytes": 5}})));
    assert_eq!(stored.write_times, [0, 1, 2, 3, 4]);

    let events: Vec<_> = stored.events.iter().map(|event| (event.reason, event.is_warning)).collect();
    assert_eq!(events, [("Streaming", false), ("ErrMessageTooLarge", true), ("Streaming", false)]);
}

#[test]
fn without_a_report_the_checkpoint_stays_and_the_lag_goes() {
    let mut stored = Stored::new(json!({}));
    stored.pass(0, reported(json!({})));
    let status = stored.pass(1, Verdict::new(Code::ErrReportRejected, "unknown code"));
    assert_eq!(status["checkpoint"], fixtures::checkpoint("first"));
    assert_eq!((status.get("lag"), status.get("limits")), (None, None));
}

#[test]
fn a_finished_feed_is_ready_has_no_lag_and_is_written_once() {
    let mut stored = Stored::new(json!({}));
    for second in 0..70 {
        let report = json!({"state": "Finished", "reason": "Finished", "ready": false, "lagSeconds": second});
        assert_eq!(stored.pass(second, reported(report)).get("lag"), None);
    }
    assert_eq!(stored.true_conditions(), ["Ready", "Finished"]);
    assert_eq!((stored.event_reasons(), &stored.write_times[..]), (vec!["Finished"], &[0][..]));
}

#[test]
fn a_copy_outlasts_a_restart_and_completes_once() {
    let with_figures = |mut report: Value| {
        report["copy"] = copying(2, 100)["copy"].take();
        reported(report)
    };
    let mut stored = in_mode("snapshot-and-follow");
    assert_eq!(stored.pass(0, reported(copying(1, 10)))["copy"]["timeLeft"], "1m1s");
    let paused = json!({"complete": false, "tablesDone": 1, "tablesTotal": 2, "rows": 10, "estimatedRows": 90});
    assert_eq!(stored.pass(1, Verdict::new(Code::WorkerPending, ""))["copy"], paused);
    assert_eq!(stored.pass(2, reported(json!({"state": "Starting", "reason": "Starting"})))["copy"], paused);
    assert_eq!(stored.pass(3, reported(copying(2, 100)))["copy"]["complete"], false);

    let complete = json!({"complete": true, "tablesDone": 2, "tablesTotal": 2, "rows": 100, "estimatedRows": 90});
    assert_eq!(stored.pass(4, with_figures(json!({})))["copy"], complete);
    assert_eq!(stored.pass(5, with_figures(json!({"state": "Stopping", "reason": "Draining"})))["copy"], complete);
    assert_eq!(stored.pass(6, reported(json!({})))["copy"], complete);
    assert_eq!(
        stored.event_reasons(),
        ["Copying", "WorkerPending", "Starting", "Copying", "CopyCompleted", "Streaming", "Draining", "Streaming"]
    );
    assert_eq!(stored.pass(7, reported(copying(0, 0)))["copy"]["complete"], false, "a later copy starts afresh");
}

#[test]
fn a_copy_that_ends_without_figures_leaves_none_and_is_complete_unless_given_up() {
    for (mode, completes) in [("snapshot-and-follow", true), ("follow", false)] {
        let mut stored = in_mode(mode);
        stored.pass(0, reported(copying(1, 10)));
        assert_eq!(stored.pass(1, reported(json!({}))).get("copy"), None);
        assert_eq!(stored.event_reasons().contains(&"CopyCompleted"), completes, "{mode}");
    }
}

#[test]
fn the_last_error_keeps_its_first_time_and_outlives_recovery() {
    let past_error = |second| {
        let error = json!({"reason": "ErrSinkUnavailable", "message": "down", "remedy": "Wait.", "time": at(second)});
        reported(json!({"lastError": error}))
    };
    let mut stored = Stored::new(json!({}));
    stored.pass(5, blocked(0));
    assert_eq!(stored.pass(30, blocked(25))["lastError"]["time"], json!(at(5)));
    assert_eq!(stored.pass(31, past_error(1))["lastError"]["reason"], "ErrMessageTooLarge");
    assert_eq!(stored.pass(60, past_error(50))["lastError"]["reason"], "ErrSinkUnavailable");
}

#[test]
fn each_warning_appears_once_in_status_and_as_an_event() {
    let mut stored = Stored::new(json!({"spec": {"sink": {"encoder-concurrency": 8}}}));
    let of_spec = stored.feed.spec.as_ref().unwrap().warnings[0].clone();
    for second in [0, 30] {
        let status = stored.pass(second, reported(json!({"lagSeconds": second, "warnings": [of_spec, "rounds"]})));
        assert_eq!(status["warnings"], json!([of_spec, "rounds"]));
    }
    assert_eq!(stored.events.iter().filter(|event| event.is_warning).count(), 2);
}

#[test]
fn rates_are_written_only_along_with_other_progress() {
    let mut stored = Stored::new(json!({}));
    let mut pass = |second, lag: i64, changes: f64| {
        let report = json!({"lagSeconds": lag, "rates": {"changesPerSecond": changes, "bytesPerSecond": 80.0}});
        stored.pass(second, reported(report))["rates"]["changesPerSecond"].clone()
    };
    assert_eq!([pass(0, 0, 0.2), pass(1, 1, 7.0), pass(30, 0, 8.0), pass(31, 1, 9.0)], [1, 1, 1, 9]);
    assert_eq!(stored.write_times, [0, 31]);
}

#[test]
fn lag_shows_its_two_largest_units() {
    assert_eq!([0, 59, 60, 3725, 90_000].map(format_seconds), ["0s", "59s", "1m0s", "1h2m", "1d1h"]);
}
