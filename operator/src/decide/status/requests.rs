//! `status.requests`, and the Event for each request that is newly handled.

use changefeed_crds::report::{HandledRequest, Report};
use changefeed_crds::resource::{ChangefeedStatus, MAX_REQUESTS, RequestStatus};

use super::{Event, whole_seconds};
use crate::decide::feed::Feed;

/// The most that status keeps of a feed with several workers, whose lists it joins.
const MAX_JOINED: usize = 2 * MAX_REQUESTS;

/// A worker knows of no request until it has read a checkpoint.
pub(super) fn status(feed: &Feed, report: Option<&Report>) -> Vec<RequestStatus> {
    let stored = &feed.status.requests;
    let mirror = |handled: &HandledRequest| RequestStatus {
        token: handled.token.clone(),
        action: handled.action.clone(),
        outcome: format!("{:?}", handled.outcome),
        message: handled.message.clone(),
        time: whole_seconds(handled.time),
    };
    if feed.workers() > 1 {
        // An outcome is final, and the one worker that knows it may be away.
        let reported = report.iter().flat_map(|report| &report.requests);
        let new = reported.filter(|request| stored.iter().all(|known| known.token != request.token)).map(mirror);
        let mut joined: Vec<_> = stored.iter().cloned().chain(new).collect();
        joined.sort_by_key(|request| request.time.0);
        let is_listed = |token: &str| {
            feed.spec.iter().flat_map(|spec| spec.written.requests.iter().flatten()).any(|it| it.token == token)
        };
        while let Some(oldest) =
            joined.iter().position(|it| !is_listed(&it.token)).filter(|_| joined.len() > MAX_JOINED)
        {
            joined.remove(oldest);
        }
        return joined;
    }
    match report.filter(|report| report.position.is_some()) {
        Some(report) => report.requests.iter().map(mirror).collect(),
        None => stored.to_vec(),
    }
}

/// A request that leaves changes out is a warning even when it was asked for.
pub(super) fn events(feed: &Feed, next: &ChangefeedStatus) -> Vec<Event> {
    // A resource that was created again inherits the requests of the one before it.
    let is_new = |request: &&RequestStatus| {
        Some(request.time.0) >= feed.created_at && feed.status.requests.iter().all(|known| known.token != request.token)
    };
    let event = |RequestStatus { token, action, outcome, message, .. }: &RequestStatus| {
        let is_applied = outcome == "Applied";
        Event {
            is_warning: !is_applied || action == "skip" || action == "reset",
            reason: if is_applied { "RequestApplied" } else { "RequestRefused" },
            note: format!("{action} {token}: {message}"),
        }
    };
    next.requests.iter().filter(is_new).map(event).collect()
}
