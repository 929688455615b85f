//! The requests that a feed has handled.
//!
//! A request is applied once because its entry is stored in the same checkpoint as its effect: after a crash there
//! are both or neither. An entry outlives its request, so that a spec which is rolled back repeats nothing.

use changefeed_crds::report::{HandledRequest, RequestOutcome};
use changefeed_crds::resource::MAX_REQUESTS;
use changefeed_crds::settings::RequestSettings;
use serde::{Deserialize, Serialize};

use super::digest;
use crate::unix_millis;

/// The record is written every second, and must fit its topic.
const MAX_MESSAGE_BYTES: usize = 1000;
const DIGESTS_KEPT: usize = 1000;
const DIGEST_LENGTH: usize = 12;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Handled {
    /// The newest last.
    latest: Vec<Entry>,
    /// The digests of the tokens before those, the newest last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    earlier: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    token: String,
    action: String,
    /// Of the request as it was written. An entry that was made from a report has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    digest: Option<String>,
    outcome: RequestOutcome,
    message: String,
    time_millis: u64,
}

impl Handled {
    /// As far as a report of it still tells.
    pub fn from_report(requests: impl IntoIterator<Item = HandledRequest>) -> Self {
        let entry = |HandledRequest { token, action, outcome, message, time }| {
            let time_millis = time.as_millisecond().max(0).unsigned_abs();
            Entry { token, action, digest: None, outcome, message: shorten(&message), time_millis }
        };
        Self { latest: requests.into_iter().map(entry).collect(), earlier: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.latest.is_empty() && self.earlier.is_empty()
    }

    pub fn has(&self, token: &str) -> bool {
        self.lists(token) || self.earlier.contains(&short_digest(token))
    }

    /// Those of the spec's requests that are not handled yet, in order.
    pub fn waiting<'a>(&self, spec: &'a [RequestSettings]) -> Vec<&'a RequestSettings> {
        spec.iter().filter(|request| !self.has(&request.token)).collect()
    }

    /// Those that ask for something else than was handled under their token.
    pub fn edited<'a>(&self, spec: &'a [RequestSettings]) -> impl Iterator<Item = &'a RequestSettings> {
        spec.iter().filter(|request| {
            let entry = self.latest.iter().find(|entry| entry.token == request.token);
            entry.and_then(|entry| entry.digest.as_ref()).is_some_and(|known| *known != short_digest(&request.written))
        })
    }

    /// It counts once the checkpoint is stored. A token that is handled keeps its first entry.
    pub fn add(&mut self, request: &RequestSettings, outcome: RequestOutcome, message: &str) {
        if !self.lists(&request.token) {
            let (token, action) = (request.token.clone(), request.action.key().to_owned());
            let (digest, message) = (Some(short_digest(&request.written)), shorten(message));
            self.latest.push(Entry { token, action, digest, outcome, message, time_millis: unix_millis() });
        }
    }

    /// Gives each handled request of the spec an entry, and leaves only digests of the oldest others. Called at each
    /// start, it bounds the whole, since a run adds no more entries than its spec has requests.
    pub fn fit_to(&mut self, spec: &[RequestSettings]) {
        for request in spec {
            let digest = short_digest(&request.token);
            if let Some(index) = self.earlier.iter().position(|known| *known == digest) {
                self.earlier.remove(index);
                self.add(request, RequestOutcome::Refused, "an earlier request had this token, so nothing was done");
            }
        }
        let is_gone = |entry: &Entry| spec.iter().all(|request| request.token != entry.token);
        while self.latest.len() > MAX_REQUESTS
            && let Some(oldest) = self.latest.iter().position(is_gone)
        {
            self.earlier.push(short_digest(&self.latest.remove(oldest).token));
        }
        self.earlier.drain(..self.earlier.len().saturating_sub(DIGESTS_KEPT));
    }

    /// Takes in what another worker has handled. Each judges a skip by itself, and one that applied it has the last word.
    pub fn merge(&mut self, other: &Self) {
        for entry in &other.latest {
            match self.latest.iter_mut().find(|known| known.token == entry.token) {
                Some(known) if known.outcome != RequestOutcome::Applied && entry.outcome == RequestOutcome::Applied => {
                    known.clone_from(entry);
                }
                None if !self.earlier.contains(&short_digest(&entry.token)) => self.latest.push(entry.clone()),
                _ => {}
            }
        }
        let unknown = |digest: &&String| {
            !self.earlier.contains(digest) && self.latest.iter().all(|entry| short_digest(&entry.token) != **digest)
        };
        let unknown: Vec<_> = other.earlier.iter().filter(unknown).cloned().collect();
        self.earlier.extend(unknown);
    }

    pub fn report(&self) -> Vec<HandledRequest> {
        let report = |entry: &Entry| HandledRequest {
            token: entry.token.clone(),
            action: entry.action.clone(),
            outcome: entry.outcome,
            message: entry.message.clone(),
            time: jiff::Timestamp::from_millisecond(entry.time_millis.cast_signed()).unwrap_or_default(),
        };
        self.latest.iter().map(report).collect()
    }

    fn lists(&self, token: &str) -> bool {
        self.latest.iter().any(|entry| entry.token == token)
    }
}

fn short_digest(text: &str) -> String {
    digest(text.as_bytes())[..DIGEST_LENGTH].to_owned()
}

/// A control character would take six bytes of JSON.
fn shorten(message: &str) -> String {
    let mut message = message.replace(char::is_control, " ");
    if message.len() > MAX_MESSAGE_BYTES {
        message.replace_range(message.floor_char_boundary(MAX_MESSAGE_BYTES - 3).., "...");
    }
    message
}

#[cfg(test)]
mod tests {
    use changefeed_crds::settings::{Action, StartFrom};

    use super::*;

    fn request(token: impl ToString) -> RequestSettings {
        RequestSettings { token: token.to_string(), action: Action::Rewind(StartFrom::Latest), written: String::new() }
    }

    /// Each of so many runs has the request `kept` in its spec, and a new one.
    fn after_runs(runs: usize, message: &str) -> Handled {
        let mut handled = Handled::default();
        for run in 0..runs {
            let spec = [request("kept"), request(run)];
            handled.fit_to(&spec);
            for request in handled.waiting(&spec) {
                handled.add(request, RequestOutcome::Applied, message);
            }
        }
        handled
    }

    #[test]
    fn the_record_is_bounded_and_keeps_what_the_spec_still_holds() {
        let handled = after_runs(1200, &"\"\u{1}é".repeat(5000));
        assert!(serde_json::to_vec(&handled).unwrap().len() < 48 << 10);
        let first = &handled.report()[0];
        assert_eq!((first.token.as_str(), first.outcome), ("kept", RequestOutcome::Applied));
        assert!(first.message.ends_with("..."));
        assert!((200..1200).all(|run| handled.has(&run.to_string())));
    }

    #[test]
    fn merging_keeps_every_token_once_and_prefers_what_was_applied() {
        let with = |outcomes: [RequestOutcome; 2]| {
            let mut handled = after_runs(40, "done");
            ["a", "b"].into_iter().zip(outcomes).for_each(|(token, outcome)| handled.add(&request(token), outcome, ""));
            handled
        };
        let mut own = with([RequestOutcome::Applied, RequestOutcome::Refused]);
        let mut other = with([RequestOutcome::Refused, RequestOutcome::Applied]);
        other.add(&request("c"), RequestOutcome::Applied, "");
        other.fit_to(&["a", "b", "c"].map(request));
        let count = own.latest.len() + own.earlier.len();
        own.merge(&other);
        assert!(own.has("c") && own.latest.iter().all(|entry| entry.outcome == RequestOutcome::Applied));
        assert_eq!(own.latest.len() + own.earlier.len(), count + 1);
    }

    #[test]
    fn a_token_that_returns_to_the_spec_is_reported_and_not_handled_again() {
        let (mut handled, reverted) = (after_runs(40, "done"), [request(0), request(39), request("new")]);
        handled.fit_to(&reverted);
        assert_eq!(Vec::from_iter(handled.waiting(&reverted).iter().map(|it| &it.token)), ["new"]);
        let outcome = |token: &str| handled.report().iter().find(|it| it.token == token).map(|it| it.outcome);
        assert_eq!((outcome("0"), outcome("39")), (Some(RequestOutcome::Refused), Some(RequestOutcome::Applied)));
    }
}
