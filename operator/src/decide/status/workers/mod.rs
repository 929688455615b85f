//! Sums up the findings of a feed's workers: the worst state, the lowest checkpoint, and a line for each.
//!
//! A figure that is a promise about the whole feed, such as the checkpoint, moves only while every worker reports.

use std::cmp::Reverse;

use changefeed_crds::reason::Reason;
use changefeed_crds::report::{
    CopyProgress, HandledRequest, LastError, Limits, Position, Rates, Report, RequestOutcome,
};
use changefeed_crds::resource::WorkerStatus;

use super::{Findings, blocked_by, rates, whole_seconds};
use crate::decide::feed::Feed;
use crate::decide::verdict::{Health, State, Verdict, shorten};

/// So that the lines of the most workers that a feed can have stay small.
const MAX_LINE_BYTES: usize = 1024;

/// `each` has every worker's pod and findings, by its number. Those of a single worker are the feed's as they are.
pub fn sum_up(feed: &Feed, mut each: Vec<(Option<String>, Findings)>) -> Findings {
    let pods = each.iter().map(|(pod, _)| i32::from(pod.is_some())).sum();
    if each.len() == 1 {
        return Findings { pods, ..each.remove(0).1 };
    }
    let workers = each.iter().enumerate().map(|(index, (pod, findings))| line(feed, index, pod, findings)).collect();
    let each: Vec<_> = each.into_iter().map(|(_, findings)| findings).collect();
    // Among equals it is the first, so that the message does not change with each pass.
    let worst = (0..each.len()).min_by_key(|index| Reverse(gravity(&each[*index].verdict))).unwrap_or_default();
    let mut verdict = each[worst].verdict.clone();
    let is_common =
        each.iter().all(|it| (it.verdict.reason, &it.verdict.message) == (verdict.reason, &verdict.message));
    verdict.message = match verdict.health {
        _ if is_common => of_whom(&format!("all {} workers", each.len()), verdict.reason, &verdict.message),
        Health::Ready if verdict.reason == Reason::Streaming.as_str() => format!("all {} workers run", each.len()),
        _ => of_whom(&format!("worker {worst}"), verdict.reason, &verdict.message),
    };
    let warning = each.iter().find_map(|findings| findings.warning.clone());
    Findings { report: report(feed, &each, worst), verdict, warning, workers, pods }
}

/// A worker that waits for another ranks below whatever holds that one up.
fn gravity(verdict: &Verdict) -> u8 {
    let waits = [Reason::HandingOver, Reason::WaitingForWorkers].map(Reason::as_str).contains(&verdict.reason);
    match verdict.health {
        Health::Finished => 0,
        Health::Ready if verdict.reason == Reason::Copying.as_str() => 3,
        Health::Ready if waits => 2,
        Health::Ready => 1,
        // Its cause is often the whole feed's, whereas a block is one change's.
        Health::Stalled if verdict.state != State::Blocked => 8,
        Health::Stalled => 7,
        _ if verdict.remedy.is_some() => 6,
        _ if waits => 4,
        _ => 5,
    }
}

/// A summary puts the code first, so a message that starts with it loses it.
fn of_whom(who: &str, reason: &str, message: &str) -> String {
    format!("{who}: {}", message.strip_prefix(&format!("{reason}: ")).unwrap_or(message))
}

fn line(feed: &Feed, index: usize, pod: &Option<String>, Findings { verdict, report, .. }: &Findings) -> WorkerStatus {
    let (report, stored) = (report.as_ref(), feed.status.workers.get(index));
    let share = report.and_then(|report| report.share.as_ref());
    let time = report.and_then(|report| report.position.as_ref()?.known_time()).map(whole_seconds);
    WorkerStatus {
        index: index as i64,
        pod: pod.clone(),
        state: verdict.state.as_str().to_owned(),
        reason: verdict.reason.to_owned(),
        message: shorten(&verdict.advice(), MAX_LINE_BYTES),
        share: share.filter(|it| !it.description.is_empty()).map(|it| shorten(&it.description, MAX_LINE_BYTES)),
        waits_for: share.iter().flat_map(|share| &share.waits_for).map(|worker| i64::from(*worker)).collect(),
        checkpoint_time: time.or_else(|| stored?.checkpoint_time.clone()),
        lag_seconds: report.and_then(lag).map(|lag| lag.max(0.0) as i64),
        changes_per_second: report.and_then(|report| report.rates).map(|it| rates(it).changes_per_second),
        blocked_by: report.and_then(|report| report.blocked_by.as_ref()).map(blocked_by),
    }
}

fn lag(report: &Report) -> Option<f64> {
    report.lag_seconds.filter(|_| State::from(report.state) != State::Finished)
}

/// What one worker would report if it did the work of all. `None` while none reports.
fn report(feed: &Feed, each: &[Findings], worst: usize) -> Option<Report> {
    let numbered = || each.iter().enumerate().filter_map(|(index, findings)| Some((index, findings.report.as_ref()?)));
    let reports: Vec<_> = numbered().map(|(_, report)| report).collect();
    let leading = each[worst].report.as_ref();
    let is_whole = reports.len() == each.len() && reports.iter().all(|report| report.position.is_some());
    let errors = numbered().filter_map(|(index, report)| Some((index, report.last_error.as_ref()?)));
    // That of the worst worker tells since when the feed's present error has lasted.
    let is_present = |index, error: &LastError| index == worst && error.reason.as_str() == each[worst].verdict.reason;
    let last_error =
        errors.max_by_key(|(index, error)| (is_present(*index, error), error.time)).map(|(index, error)| {
            let message = of_whom(&format!("worker {index}"), error.reason.as_str(), &error.message);
            LastError { message, ..error.clone() }
        });
    let first = *reports.first()?;
    Some(Report {
        reason: leading.map_or(Reason::Starting, |report| report.reason),
        position: position(feed, &reports, each.len()),
        lag_seconds: reports.iter().copied().filter_map(lag).reduce(f64::max).filter(|_| is_whole),
        limits: limits(&reports),
        copy: reports.iter().filter_map(|report| report.copy).reduce(add_copies).filter(|_| is_whole),
        rates: reports.iter().filter_map(|report| report.rates).reduce(|one, other| Rates {
            changes_per_second: one.changes_per_second + other.changes_per_second,
            bytes_per_second: one.bytes_per_second + other.bytes_per_second,
        }),
        blocked_by: leading.and_then(|report| report.blocked_by.clone()),
        resettable: reports.iter().find_map(|report| report.resettable.clone()),
        requests: requests(each),
        share: None,
        warnings: reports.iter().flat_map(|report| report.warnings.clone()).collect(),
        last_error,
        ..leading.unwrap_or(first).clone()
    })
}

/// `None` leaves the stored one. A worker that is silent may be no further than that.
fn position(feed: &Feed, reports: &[&Report], workers: usize) -> Option<Position> {
    let stored = feed.status.checkpoint.as_ref();
    let positions = || reports.iter().filter_map(|report| report.position.as_ref());
    // A new id must be known at once, or the loss of its checkpoint would go unnoticed.
    let new = positions().find(|position| Some(&*position.checkpoint_id) != feed.checkpoint_id());
    let id = &new.or(positions().next())?.checkpoint_id;
    let current: Vec<_> = positions().filter(|position| position.checkpoint_id == *id).collect();
    let lowest = *current.iter().min_by_key(|position| (position.time, position.commit_ts))?;
    let is_rewound = stored.is_some_and(|stored| lowest.time < stored.time.0);
    (current.len() == workers || new.is_some() || is_rewound).then(|| lowest.clone())
}

fn add_copies(one: CopyProgress, other: CopyProgress) -> CopyProgress {
    CopyProgress {
        tables_done: one.tables_done.saturating_add(other.tables_done),
        tables_total: one.tables_total.saturating_add(other.tables_total),
        rows: one.rows.saturating_add(other.rows),
        estimated_rows: one.estimated_rows.saturating_add(other.estimated_rows),
        seconds_left: one.seconds_left.max(other.seconds_left),
    }
}

fn limits(reports: &[&Report]) -> Option<Limits> {
    let all = || reports.iter().filter_map(|report| report.limits.as_ref());
    let mut topics: Vec<_> = all().flat_map(|limits| limits.topics.clone()).collect();
    topics.sort_by(|one, other| one.topic.cmp(&other.topic));
    topics.dedup_by(|one, other| one.topic == other.topic);
    Some(Limits { max_message_bytes: all().next()?.max_message_bytes, topics })
}

/// Worker 0 handles every request but a skip. Each worker judges that, and all but one have no such change.
fn requests(each: &[Findings]) -> Vec<HandledRequest> {
    let lists: Vec<_> = each.iter().map(|it| it.report.as_ref().map_or(&[][..], |it| &it.requests[..])).collect();
    let is_final = |request: &HandledRequest| {
        let is_refused = |other: &HandledRequest| other.token == request.token && other.outcome == request.outcome;
        request.outcome == RequestOutcome::Applied
            || request.action != "skip"
            || lists.iter().all(|list| list.iter().any(is_refused))
    };
    let mut handled = Vec::<HandledRequest>::new();
    for request in lists.iter().copied().flatten() {
        if is_final(request) && handled.iter().all(|known| known.token != request.token) {
            handled.push(request.clone());
        }
    }
    handled.sort_by_key(|request| request.time);
    handled
}

#[cfg(test)]
mod tests;
