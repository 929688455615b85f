//! `spec.requests`, through `changefeed-worker run`.

mod crash;
mod reset;
mod resnapshot;
mod rewind;
pub mod rig;
mod skip;

use serde_json::{Value, json};

const DELIVERIES: [&str; 2] = ["at-least-once", "exactly-once"];

fn rewind(to: impl Into<Value>) -> Value {
    json!({"rewind": {"to": to.into()}})
}

fn reset(checkpoint: &str) -> Value {
    json!({"reset": {"checkpoint": checkpoint}})
}

fn resnapshot(pattern: &str) -> Value {
    json!({"resnapshot": {"tables": [pattern]}})
}

#[track_caller]
fn assert_says(text: &Value, parts: &[&str]) {
    for part in parts {
        assert!(text.as_str().is_some_and(|text| text.contains(part)), "{part:?} is not in {text}");
    }
}

/// Of an entry of the report's `requests`.
#[track_caller]
fn assert_outcome(handled: &Value, outcome: &str, parts: &[&str]) {
    assert_eq!(handled["outcome"], outcome, "{handled}");
    assert_says(&handled["message"], parts);
}
