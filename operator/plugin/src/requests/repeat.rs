//! A command whose `--request-token` has been handled. It must not pass an old outcome off as that of a new request.

use changefeed_crds::resource::{Request, RequestStatus};
use jiff::Timestamp;
use serde::Deserialize;

use super::Action;
use super::list::numbered;
use crate::cluster::Feed;
use crate::failure::{Exit, Failure, Result};

/// A reset can bring a rewind and a resnapshot.
const MOST_OF_A_RESET: usize = 3;

/// The requests that the command made before. One that has left the spec has only its token.
pub fn earlier(action: &dyn Action, feed: &Feed, handled: &RequestStatus, now: Timestamp) -> Result<Vec<Request>> {
    let written = |token: &str| Request::deserialize(feed.requests().iter().find(|it| it["token"] == token)?).ok();
    let differs = |(index, request): (usize, Request)| {
        let token = numbered(&handled.token, index);
        match written(&token) {
            Some(written) => written != Request { token, ..request },
            // Nothing is left to compare with, and a feed that is stopped again needs a new request.
            None => feed.outcome(&token).is_none() || feed.is("Stalled"),
        }
    };
    // A skip of a named change is the same request, whatever the feed is stopped at now.
    let mut unblocked = feed.clone();
    unblocked.status.blocked_by = None;
    unblocked.status.workers.clear();
    // There is no plan once the trouble is over.
    let plan = action.plan(feed, now).or_else(|_| action.plan(&unblocked, now));
    if handled.action != action.name() || plan.is_ok_and(|plan| plan.requests.into_iter().enumerate().any(differs)) {
        let message = format!("{feed} has had another request with the token {}; choose a new one", handled.token);
        return Err(Failure::new(Exit::Usage, message));
    }
    let known = |index| {
        let token = numbered(&handled.token, index);
        written(&token).or_else(|| feed.outcome(&token).map(|_| Request { token, ..Request::default() }))
    };
    Ok((0..if handled.action == "reset" { MOST_OF_A_RESET } else { 1 }).map_while(known).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::fixtures::{action, feed, handled, now};

    fn tokens(line: &str, change: &Value) -> std::result::Result<Vec<String>, Exit> {
        let feed = feed(change.clone());
        let requests = earlier(&*action(line), &feed, &feed.status.requests[0], now()).map_err(|it| it.exit)?;
        Ok(requests.into_iter().map(|request| request.token).collect())
    }

    #[test]
    fn a_skip_does_not_answer_for_the_next_change() {
        let mut done = json!({
            "spec": {"requests": [{"token": "t", "skip": {"change": "log-1"}}]},
            "status": {"requests": [handled("t", "Applied")]},
        });
        assert_eq!(tokens("skip orders", &done).unwrap(), ["t"]);
        done["status"]["blockedBy"] = json!({"id": "log-2", "description": "d"});
        let line = json!({"index": 1, "state": "Blocked", "reason": "", "message": ""});
        done["status"]["workers"] = json!([line]);
        done["status"]["workers"][0]["blockedBy"] = done["status"]["blockedBy"].clone();
        assert_eq!(tokens("skip orders --change log-1", &done).unwrap(), ["t"]);
        for line in ["skip orders", "skip orders --change log-3", "rewind orders --to-latest"] {
            assert_eq!(tokens(line, &done), Err(Exit::Usage), "{line}");
        }
    }

    #[test]
    fn a_reset_answers_for_its_rewind_too() {
        let mut reset = handled("t", "Applied");
        reset["action"] = json!("reset");
        let requests =
            json!([{"token": "t", "reset": {"checkpoint": "c"}}, {"token": "t-2", "rewind": {"to": "earliest"}}]);
        let done = json!({"spec": {"requests": requests}, "status": {"requests": [reset]}});
        assert_eq!(tokens("reset orders --to-earliest", &done).unwrap(), ["t", "t-2"]);
    }
}
