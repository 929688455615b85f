//! From a verdict to the status that should be stored, whether that is worth a write, and the Events that mark it.

mod copy;
mod requests;
mod workers;

use changefeed_crds::report::{BlockedBy, LastError, Limits, Position, Rates, Report};
use changefeed_crds::resource::{
    BlockedByStatus, ChangefeedStatus, CheckpointStatus, ErrorStatus, LimitsStatus, RatesStatus, TopicLimitStatus,
    WorkerStatus,
};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use super::feed::Feed;
use super::verdict::{Health, Verdict, shorten};
pub use workers::sum_up;

const READY: &str = "Ready";
const RECONCILING: &str = "Reconciling";
const STALLED: &str = "Stalled";
const FINISHED: &str = "Finished";

/// Progress alone is written this seldom. A change of state is written at once.
const PROGRESS_INTERVAL: SignedDuration = SignedDuration::from_secs(20);

const MAX_TEXT_BYTES: usize = 4096;
const MAX_WARNINGS: usize = 32;

/// Everything that one pass has found out.
#[derive(Clone, Debug)]
pub struct Findings {
    pub verdict: Verdict,
    pub report: Option<Report>,
    /// Trouble that does not keep the worker from running.
    pub warning: Option<String>,
    /// A line for each worker, where several should run.
    pub workers: Vec<WorkerStatus>,
    /// How many workers have a pod of the present spec.
    pub pods: i32,
}

impl From<Verdict> for Findings {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, report: None, warning: None, workers: Vec::new(), pods: 0 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub is_warning: bool,
    pub reason: &'static str,
    pub note: String,
}

impl From<&Verdict> for Event {
    fn from(verdict: &Verdict) -> Self {
        Self { is_warning: verdict.remedy.is_some(), reason: verdict.reason, note: verdict.advice() }
    }
}

/// The status to write now, if any.
pub fn update(feed: &Feed, findings: &Findings, now: Timestamp) -> Option<ChangefeedStatus> {
    let stored = &feed.status;
    let next = next_status(feed, findings, now);
    // An update time in the future, after the clock was set back, must not hold writes up.
    let is_due = stored.update_time.as_ref().is_none_or(|time| now.duration_since(time.0).abs() >= PROGRESS_INTERVAL);
    // Rates alone are worth no write.
    let has_progress = || without_rates(next.clone()) != without_rates(stored.clone());
    let is_needed = essence(&next) != essence(stored) || (is_due && has_progress());
    is_needed.then(|| ChangefeedStatus { update_time: Some(whole_seconds(now)), ..next })
}

/// The Events that mark the step from the feed's stored status to `next`.
pub fn events(feed: &Feed, verdict: &Verdict, next: &ChangefeedStatus) -> Vec<Event> {
    let has_changed = ready_reason(&feed.status) != Some(verdict.reason) || feed.status.state != next.state;
    let new_warnings = next.warnings.iter().filter(|warning| !feed.status.warnings.contains(warning));
    let new_warnings = new_warnings.map(|note| Event { is_warning: true, reason: "Notice", note: note.clone() });
    let change = has_changed.then(|| Event::from(verdict));
    let handled = requests::events(feed, next);
    handled.into_iter().chain(copy::completion(feed, next)).chain(change).chain(new_warnings).collect()
}

fn without_rates(mut status: ChangefeedStatus) -> ChangefeedStatus {
    status.workers.iter_mut().for_each(|line| line.changes_per_second = None);
    ChangefeedStatus { rates: None, ..status }
}

/// The part of a status that may not wait.
fn essence(status: &ChangefeedStatus) -> impl PartialEq {
    let conditions: Vec<_> = status.conditions.iter().map(|it| (&it.type_, &it.status, &it.reason)).collect();
    let checkpoint =
        (status.checkpoint.as_ref().map(|checkpoint| &checkpoint.id), &status.resettable, &status.requests);
    let copy = status.copy.as_ref().map(|copy| copy.complete);
    let workers: Vec<_> = status.workers.iter().map(|it| (&it.pod, &it.state, &it.reason, &it.blocked_by)).collect();
    let state = (&status.state, &status.blocked_by, workers);
    (status.observed_generation, state, conditions, checkpoint, copy, &status.limits, status.warnings.len())
}

fn next_status(feed: &Feed, findings: &Findings, now: Timestamp) -> ChangefeedStatus {
    let Findings { verdict, report, .. } = findings;
    let report = report.as_ref();
    // A finished feed's checkpoint stays where it is, and is behind nothing.
    let lag = report.and_then(|report| report.lag_seconds).filter(|_| verdict.health != Health::Finished);
    let lag_seconds = lag.map(|lag| lag.max(0.0) as i64);
    let checkpoint = report.and_then(|report| report.position.as_ref()).map(checkpoint);
    ChangefeedStatus {
        observed_generation: Some(feed.generation),
        conditions: conditions(feed, verdict, now),
        state: Some(verdict.state.as_str().to_owned()),
        checkpoint: checkpoint.or_else(|| feed.status.checkpoint.clone()),
        lag: lag_seconds.map(format_seconds),
        lag_seconds,
        rates: report.and_then(|report| report.rates).map(rates),
        blocked_by: report.and_then(|report| report.blocked_by.as_ref()).map(blocked_by),
        resettable: report.and_then(|report| report.resettable.clone()),
        requests: requests::status(feed, report),
        copy: copy::status(feed.status.copy.as_ref(), report),
        limits: report.and_then(|report| report.limits.as_ref()).map(limits),
        workers: findings.workers.clone(),
        replicas: Some(findings.pods).filter(|pods| *pods > 0),
        warnings: warnings(feed, findings),
        last_error: last_error(&feed.status, verdict, report.and_then(|report| report.last_error.as_ref()), now),
        update_time: feed.status.update_time.clone(),
    }
}

fn conditions(feed: &Feed, verdict: &Verdict, now: Timestamp) -> Vec<Condition> {
    let condition = |(name, holds): (&str, bool)| {
        let status = if holds { "True" } else { "False" };
        let unchanged = feed.status.conditions.iter().find(|stored| stored.type_ == name && stored.status == status);
        let message = match (name, holds) {
            (READY, _) => verdict.summary(),
            (_, true) => verdict.advice(),
            (_, false) => String::new(),
        };
        Condition {
            type_: name.to_owned(),
            status: status.to_owned(),
            reason: verdict.reason.to_owned(),
            message: shorten(&message, MAX_TEXT_BYTES),
            observed_generation: Some(feed.generation),
            last_transition_time: unchanged.map_or(whole_seconds(now), |stored| stored.last_transition_time.clone()),
        }
    };
    let truths = [
        (READY, matches!(verdict.health, Health::Ready | Health::Finished)),
        (RECONCILING, verdict.health == Health::Reconciling),
        (STALLED, verdict.health == Health::Stalled),
        (FINISHED, verdict.health == Health::Finished),
    ];
    truths.map(condition).into()
}

/// The present error, or else the later of the stored one and the worker's. It outlives the pod that had it.
fn last_error(
    stored: &ChangefeedStatus,
    verdict: &Verdict,
    reported: Option<&LastError>,
    now: Timestamp,
) -> Option<ErrorStatus> {
    let error = |reason: &str, message: &str, remedy: &str, time| ErrorStatus {
        reason: reason.to_owned(),
        message: shorten(message, MAX_TEXT_BYTES),
        remedy: shorten(remedy, MAX_TEXT_BYTES),
        time: whole_seconds(time),
    };
    let reported = reported.map(|it| error(it.reason.as_str(), &it.message, &it.remedy, it.time));
    let Some(remedy) = &verdict.remedy else {
        return [stored.last_error.clone(), reported].into_iter().flatten().max_by_key(|error| error.time.0);
    };
    let continuing = stored.last_error.as_ref().filter(|_| ready_reason(stored) == Some(verdict.reason));
    let first_seen = [reported.as_ref(), continuing].into_iter().flatten().find(|it| it.reason == verdict.reason);
    Some(error(verdict.reason, &verdict.message, remedy, first_seen.map_or(now, |error| error.time.0)))
}

fn warnings(feed: &Feed, findings: &Findings) -> Vec<String> {
    let is_invalid = feed.spec.as_ref().err().filter(|_| feed.is_suspended);
    let is_invalid = is_invalid.map(|problem| format!("the feed cannot resume until its spec is corrected: {problem}"));
    let of_spec = feed.spec.iter().flat_map(|spec| &spec.warnings).chain(&is_invalid);
    let of_worker = findings.report.iter().flat_map(|report| &report.warnings);
    let mut warnings = Vec::new();
    for warning in findings.warning.iter().chain(of_spec).chain(of_worker).map(|text| shorten(text, MAX_TEXT_BYTES)) {
        if warnings.len() < MAX_WARNINGS && !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
    warnings
}

fn checkpoint(position: &Position) -> CheckpointStatus {
    CheckpointStatus {
        id: position.checkpoint_id.clone(),
        epoch: signed(position.epoch),
        position: position.source.clone(),
        commit_ts: position.commit_ts.to_string(),
        time: whole_seconds(position.time),
    }
}

/// Rounded up, so that a feed that moves never shows zero.
fn rates(rates: Rates) -> RatesStatus {
    let whole = |rate: f64| rate.max(0.0).ceil() as i64;
    RatesStatus { changes_per_second: whole(rates.changes_per_second), bytes_per_second: whole(rates.bytes_per_second) }
}

fn blocked_by(BlockedBy { id, description }: &BlockedBy) -> BlockedByStatus {
    BlockedByStatus { id: shorten(id, MAX_TEXT_BYTES), description: shorten(description, MAX_TEXT_BYTES) }
}

fn limits(limits: &Limits) -> LimitsStatus {
    let topics = limits.topics.iter().map(|limit| TopicLimitStatus {
        topic: limit.topic.clone(),
        max_message_bytes: signed(limit.max_message_bytes),
        source: format!("{:?}", limit.source),
    });
    LimitsStatus { max_message_bytes: signed(limits.max_message_bytes), topics: topics.collect() }
}

pub fn ready_reason(status: &ChangefeedStatus) -> Option<&str> {
    status.conditions.iter().find(|condition| condition.type_ == READY).map(|condition| condition.reason.as_str())
}

fn format_seconds(seconds: i64) -> String {
    match seconds {
        ..60 => format!("{seconds}s"),
        60..3600 => format!("{}m{}s", seconds / 60, seconds % 60),
        3600..86_400 => format!("{}h{}m", seconds / 3600, seconds % 3600 / 60),
        _ => format!("{}d{}h", seconds / 86_400, seconds % 86_400 / 3600),
    }
}

/// The API server keeps no more, and a status must equal itself once it has been stored.
fn whole_seconds(time: Timestamp) -> Time {
    Time(Timestamp::from_second(time.as_second()).unwrap_or(time))
}

fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

#[cfg(test)]
mod tests;
