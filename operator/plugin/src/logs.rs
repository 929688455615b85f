//! `logs`

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::cluster::{Feed, FeedName, Kubectl, Patience, items, text, worker_pod};
use crate::failure::{Exit, Failure, Result};
use crate::output::{Format, Palette, Tone, note, print, safe};
use crate::units::parse_duration;

/// A container's end shows in its pod's status a little after its log has ended.
const STATUS_DELAY: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct Logs {
    /// The feed
    name: FeedName,
    /// Which of the feed's workers, from 0. Without it, the one that is in trouble, or else the first
    #[arg(long, value_name = "N")]
    worker: Option<u32>,
    /// Keep printing, through restarts and new pods
    #[arg(short, long)]
    follow: bool,
    /// Print the log of the container that ran before this one, as after a crash
    #[arg(short, long, conflicts_with = "follow")]
    previous: bool,
    /// Start with the last N lines; -1 is all
    #[arg(long, value_name = "N", default_value_t = -1, allow_negative_numbers = true)]
    tail: i64,
    /// Start this long ago, such as 10m
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    since: Option<Duration>,
}

impl Logs {
    pub fn execute(self, kubectl: &Kubectl, output: Option<Format>) -> Result<()> {
        let feed = kubectl.feed(&self.name.0)?;
        let kubectl = &kubectl.in_namespace(&feed.namespace);
        let (worker, count) = (self.worker.or(feed.ailing_worker()).unwrap_or(0), feed.workers());
        if self.worker.is_some_and(|worker| u64::from(worker) >= count) {
            let message = format!("{feed} has no worker {worker}; its highest is {}", count.saturating_sub(1));
            return Err(Failure::new(Exit::Usage, message));
        }
        if count > 1 && self.worker.is_none() {
            note(&format!("This is worker {worker} of {count}. Choose another with --worker."));
        }
        let subject = if count > 1 { format!("worker {worker} of {feed}") } else { feed.to_string() };
        let mut pod = worker_pod(kubectl, &feed.name, worker)?.ok_or_else(|| {
            Failure::new(Exit::NotFound, format!("{subject} has no pod, and so no log; it is {}", feed.state()))
                .advise(kubectl.suggest("status", &feed))
        })?;
        let mut flags = vec![format!("--previous={}", self.previous), format!("--tail={}", self.tail)];
        flags.extend(self.since.map(|since| format!("--since={}s", since.as_secs().max(1))));
        if self.follow && container(&pod).is_none() {
            pod = successor(kubectl, &feed, worker, None)?;
        }
        loop {
            self.show(kubectl, &pod, &flags, output)?;
            if !self.follow {
                return Ok(());
            }
            pod = successor(kubectl, &feed, worker, container(&pod))?;
            flags.clear();
        }
    }

    fn show(&self, kubectl: &Kubectl, pod: &Value, flags: &[String], output: Option<Format>) -> Result<()> {
        let follow = format!("--follow={}", self.follow);
        let mut arguments = vec!["logs", text(&pod["metadata"]["name"]), "--container=worker", &follow];
        arguments.extend(flags.iter().map(String::as_str));
        let (mut running, palette) = (kubectl.start(&arguments)?, Palette::of_stdout());
        while let Some(line) = running.next_line() {
            print(&if output.is_some() { safe(&line) } else { readable(&line, palette) })?;
        }
        running.end().success()
    }
}

/// The id of the worker's latest container, once one has started.
fn container(pod: &Value) -> Option<&str> {
    status(pod)?["containerID"].as_str()
}

fn status(pod: &Value) -> Option<&Value> {
    items(&pod["status"]["containerStatuses"]).iter().find(|status| status["name"] == "worker")
}

/// Waits for a pod with another container than the one whose log has `ended`.
fn successor(kubectl: &Kubectl, feed: &Feed, worker: u32, ended: Option<&str>) -> Result<Value> {
    note("Waiting for the next worker.");
    let (pace, lingering) = (Patience::new(Duration::MAX), Patience::new(STATUS_DELAY));
    loop {
        match worker_pod(kubectl, &feed.name, worker)? {
            Some(pod) if container(&pod).is_some_and(|id| Some(id) != ended) => return Ok(pod),
            Some(pod) if status(&pod).is_some_and(|status| status["state"]["running"].is_object()) => {
                if !lingering.pause() {
                    return Err(Failure::new(Exit::Failed, "the log's connection was closed, and the worker runs on"));
                }
            }
            _ => {
                // This fails once the feed is gone.
                if kubectl.feed(&feed.name)?.workers() <= worker.into() {
                    return Err(Failure::new(Exit::NotFound, format!("{feed} no longer has a worker {worker}")));
                }
                pace.pause();
            }
        }
    }
}

/// `TIME LEVEL message key=value`. Any other line, such as a panic's, stays as it is.
fn readable(line: &str, palette: Palette) -> String {
    let Ok(mut fields) = serde_json::from_str::<Map<String, Value>>(line) else { return safe(line) };
    let [time, level, message] = ["timestamp", "level", "message"].map(|key| fields.remove(key).unwrap_or_default());
    let Ok(time) = text(&time).parse::<Timestamp>() else { return safe(line) };
    let tone = match text(&level) {
        "ERROR" => Tone::Bad,
        "WARN" => Tone::Wary,
        _ => Tone::Faint,
    };
    let mut parts = vec![
        palette.paint(Tone::Faint, &format!("{time:.3}")),
        palette.paint(tone, &format!("{:5}", text(&level))),
        safe(text(&message)),
    ];
    for (key, value) in fields {
        let word = value.as_str().filter(|text| !text.is_empty() && !text.contains([' ', '"']));
        let value = word.map_or_else(|| value.to_string(), str::to_owned);
        parts.push(format!("{}{}", palette.paint(Tone::Faint, &format!("{key}=")), safe(&value)));
    }
    parts.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_of_json_is_made_readable_and_any_other_is_kept() {
        let line = r#"{"timestamp":"2026-01-31T12:00:00.123456Z","level":"WARN","message":"stopped \u001b[2J",
            "epoch":3,"reason":"ErrSinkTls","remedy":"Mend it."}"#;
        let expected =
            r#"2026-01-31T12:00:00.123Z WARN  stopped \u001b[2J epoch=3 reason=ErrSinkTls remedy="Mend it.""#;
        assert_eq!(readable(line, Palette::default()), expected);
        for other in ["thread 'main' panicked", r#"{"other":1}"#] {
            assert_eq!(readable(other, Palette::default()), other);
        }
    }
}
