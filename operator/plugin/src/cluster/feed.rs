//! A `Changefeed` as the API server holds it. Its spec need not be one that this version can read.

use std::fmt;
use std::str::FromStr;

use changefeed_crds::resource::{BlockedByStatus, ChangefeedStatus, ErrorStatus, RequestStatus};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::{FEEDS, items, text};
use crate::failure::{Exit, Failure, Result};
use crate::units::span;

/// The operator writes a running feed's progress every 20 s. The rest allows for a change of leader, and for clocks.
const SILENCE_SECONDS: i64 = 90;

/// An argument written as `NAME` or `cf/NAME`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FeedName(pub String);

impl FromStr for FeedName {
    type Err = &'static str;

    fn from_str(argument: &str) -> std::result::Result<Self, Self::Err> {
        let (kind, name) = argument.split_once('/').unwrap_or(("cf", argument));
        let kinds = ["cf", "changefeed", "changefeeds", "changefeed.changefeed.dev", FEEDS];
        // kubectl would take a leading dash for a flag.
        let is_name = name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.chars().all(|it| it.is_ascii_alphanumeric() || "-.".contains(it));
        if is_name && kinds.iter().any(|known| known.eq_ignore_ascii_case(kind)) {
            Ok(Self(name.to_owned()))
        } else {
            Err("write a feed as NAME or cf/NAME")
        }
    }
}

#[derive(Clone, Debug)]
pub struct Feed {
    pub namespace: String,
    pub name: String,
    pub status: ChangefeedStatus,
    pub object: Value,
}

impl Feed {
    pub fn read(object: Value) -> Result<Self> {
        let [namespace, name] = ["namespace", "name"].map(|key| text(&object["metadata"][key]).to_owned());
        let status = Option::<ChangefeedStatus>::deserialize(&object["status"]).map_err(|error| {
            Failure::new(Exit::Failed, format!("the status of {namespace}/{name} cannot be read: {error}"))
                .advise("Use the plugin of the operator's version.")
        })?;
        Ok(Self { namespace, name, status: status.unwrap_or_default(), object })
    }

    pub fn spec(&self) -> &Value {
        &self.object["spec"]
    }

    pub fn uid(&self) -> &str {
        text(&self.object["metadata"]["uid"])
    }

    pub fn version(&self) -> &str {
        text(&self.object["metadata"]["resourceVersion"])
    }

    pub fn reads_topic(&self) -> bool {
        self.spec()["source"]["uri"].as_str().is_some_and(changefeed_crds::settings::names_kafka)
    }

    pub fn workers(&self) -> u64 {
        self.spec()["workers"].as_u64().unwrap_or(1)
    }

    /// The worker whose trouble the status tells of, if the feed has several and is not Ready.
    pub fn ailing_worker(&self) -> Option<u32> {
        let line = self.status.workers.iter().find(|line| line.reason == self.reason() && !self.is("Ready"))?;
        line.index.try_into().ok()
    }

    /// Every change that some worker is stopped at, the feed's own first. One may come twice.
    pub fn blocking(&self) -> impl Iterator<Item = &BlockedByStatus> {
        self.status.blocked_by.iter().chain(self.status.workers.iter().filter_map(|line| line.blocked_by.as_ref()))
    }

    pub fn writes_files(&self) -> bool {
        self.spec()["sink"]["uri"].as_str().is_some_and(changefeed_crds::settings::names_storage)
    }

    pub fn writes_tables(&self) -> bool {
        self.spec()["sink"]["uri"].as_str().is_some_and(changefeed_crds::settings::names_target)
    }

    pub fn is_suspended(&self) -> bool {
        self.spec()["suspend"] == true
    }

    pub fn state(&self) -> &str {
        self.status.state.as_deref().unwrap_or("Unknown")
    }

    /// Whether a condition such as `Ready` is true.
    pub fn is(&self, kind: &str) -> bool {
        self.status.conditions.iter().any(|condition| condition.type_ == kind && condition.status == "True")
    }

    /// All conditions carry the same one.
    pub fn reason(&self) -> &str {
        self.status.conditions.first().map_or("", |condition| &condition.reason)
    }

    pub fn message(&self) -> &str {
        self.status.conditions.iter().find(|condition| condition.type_ == "Ready").map_or("", |ready| &ready.message)
    }

    /// The last error, unless the feed has recovered from it.
    pub fn error(&self) -> Option<&ErrorStatus> {
        self.status.last_error.as_ref().filter(|error| error.reason == self.reason())
    }

    /// Whether the status describes the present spec.
    pub fn is_observed(&self) -> bool {
        self.status.observed_generation.is_some_and(|seen| self.object["metadata"]["generation"] == seen)
    }

    /// Why the status may not be believed, if so.
    pub fn doubt(&self, now: Timestamp) -> Option<String> {
        let Some(written) = &self.status.update_time else {
            return Some("the operator has not seen this feed".to_owned());
        };
        let silence = now.duration_since(written.0).as_secs();
        if !self.is_observed() {
            Some("the operator has not seen the latest edit, so this describes an earlier spec".to_owned())
        } else {
            // Only here must the status keep changing, since the checkpoint advances on an idle server too.
            (self.state() == "Running" && silence > SILENCE_SECONDS)
                .then(|| format!("the operator has written no status for {}; data may still be moving", span(silence)))
        }
    }

    pub fn is_ready(&self, now: Timestamp) -> bool {
        self.is("Ready") && self.doubt(now).is_none()
    }

    pub fn requests(&self) -> &[Value] {
        items(&self.spec()["requests"])
    }

    pub fn outcome(&self, token: &str) -> Option<&RequestStatus> {
        self.status.requests.iter().find(|handled| handled.token == token)
    }

    /// The token and the action of each request that is not handled yet.
    pub fn waiting_requests(&self) -> impl Iterator<Item = (&str, &str)> {
        self.requests().iter().filter(|request| self.outcome(text(&request["token"])).is_none()).map(|request| {
            let action = request.as_object().and_then(|keys| keys.keys().find(|key| *key != "token"));
            (text(&request["token"]), action.map_or("", String::as_str))
        })
    }
}

impl fmt::Display for Feed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixtures::{feed, now};

    #[test]
    fn a_name_may_have_any_of_kubectls_prefixes_and_is_never_a_flag() {
        for argument in ["orders", "cf/orders", "Changefeed/orders", "changefeed.changefeed.dev/orders"] {
            assert_eq!(argument.parse(), Ok(FeedName("orders".to_owned())));
        }
        for argument in ["", "cf/", "cf/--all", "pod/orders", "a,b"] {
            assert!(argument.parse::<FeedName>().is_err(), "{argument}");
        }
    }

    #[test]
    fn a_status_that_the_operator_has_left_is_not_ready() {
        let old = "2026-01-31T11:00:00Z";
        assert!(feed(json!({})).is_ready(now()));
        assert!(feed(json!({"status": {"state": "Finished", "updateTime": old}})).is_ready(now()));
        for (change, doubt) in [
            (json!({"status": {"updateTime": old}}), "no status for 1h0m"),
            (json!({"metadata": {"generation": 9}}), "the latest edit"),
            (json!({"status": null}), "has not seen this feed"),
        ] {
            let feed = feed(change);
            assert!(!feed.is_ready(now()) && feed.doubt(now()).unwrap().contains(doubt), "{doubt}");
        }
    }
}
