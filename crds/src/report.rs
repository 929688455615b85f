//! What a worker serves at `/report`, and the operator mirrors into status.
//!
//! The reader announces the newest version that it understands (`/report?version=N`), and the worker
//! uses no code from a later one. Members may be added within a version; readers ignore unknown ones.
//! A report with an unknown code or version is rejected whole.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::reason::Reason;

/// The newest report version of this build.
pub const REPORT_VERSION: u32 = 3;

/// What a reader that announces nothing is taken to understand. This never changes.
pub const UNANNOUNCED_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub version: u32,
    pub state: State,
    pub reason: Reason,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
    /// The same answer as `/readyz`.
    pub ready: bool,
    /// The stored checkpoint. Absent until the worker has read or written one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position: Option<Position>,
    /// How far the stored checkpoint is behind the source's clock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lag_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<Limits>,
    /// The copy of existing rows that is under way, or the one that this process completed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy: Option<CopyProgress>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rates: Option<Rates>,
    /// The change that the feed is stopped at, if a request can skip it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<BlockedBy>,
    /// The id that a reset must name, while one would cure the error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resettable: Option<String>,
    /// The latest requests that the stored checkpoint has handled, the newest last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<HandledRequest>,
    /// Present when the feed has several workers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share: Option<ShareReport>,
    /// Things that a person should know although data moves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The latest error of this process. It stays after recovery.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_error: Option<LastError>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum State {
    Starting,
    Running,
    /// An error that a retry may cure.
    Retrying,
    /// One change cannot be delivered until a person acts, and all later ones wait behind it.
    Blocked,
    /// A person must act.
    Stalled,
    /// Another worker owns the checkpoint.
    Standby,
    Stopping,
    /// Everything that the spec asks for is delivered.
    Finished,
}

impl State {
    pub const ALL: &[State] = &[
        State::Starting,
        State::Running,
        State::Retrying,
        State::Blocked,
        State::Stalled,
        State::Standby,
        State::Stopping,
        State::Finished,
    ];
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Position {
    /// Names this line of checkpoints. It is chosen at the first start, and only a reset changes it, or a rewind in a topic.
    pub checkpoint_id: String,
    /// The ids that the last few resets gave up for this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<String>,
    pub epoch: u64,
    /// The source's own notation: a GTID set, or a file and offset.
    pub source: String,
    /// The `commit_ts` of the last whole transaction.
    pub commit_ts: u64,
    /// Everything that the source committed up to this time is delivered. See `known_time`.
    pub time: Timestamp,
}

impl Position {
    /// A place in a topic has no time until its first watermark or message, and `time` is then the start of 1970.
    pub fn known_time(&self) -> Option<Timestamp> {
        Some(self.time).filter(|time| *time != Timestamp::UNIX_EPOCH)
    }
}

/// A worker's part in a feed that has several.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ShareReport {
    /// From 0.
    pub worker: u32,
    pub workers: u32,
    /// Such as "250 tables" or "partitions 0, 3". Empty until it is known.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// The workers without which this one cannot go on just now.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waits_for: Vec<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CopyProgress {
    pub tables_done: u64,
    pub tables_total: u64,
    /// The rows copied so far.
    pub rows: u64,
    /// The rows of the whole copy, by the server's statistics.
    pub estimated_rows: u64,
    /// Absent until there is a rate to judge by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds_left: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    /// T: the feed's `max-message-bytes`.
    pub max_message_bytes: u64,
    pub topics: Vec<TopicLimit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TopicLimit {
    pub topic: String,
    /// K: the largest message that the topic takes.
    pub max_message_bytes: u64,
    pub source: LimitSource,
}

/// Where K came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LimitSource {
    /// The topic's `max.message.bytes`.
    Topic,
    /// The broker's `message.max.bytes`, for a topic that is new or has no limit of its own.
    Broker,
    /// T, because the topic's settings cannot be read.
    Fallback,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LastError {
    pub reason: Reason,
    pub message: String,
    pub remedy: String,
    /// When this error was first seen; a repeat keeps the time.
    pub time: Timestamp,
}

/// Over the last few seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rates {
    pub changes_per_second: f64,
    pub bytes_per_second: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BlockedBy {
    pub id: String,
    pub description: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HandledRequest {
    pub token: String,
    /// The key of its action in the spec. Text, so that a new action needs no new version.
    pub action: String,
    pub outcome: RequestOutcome,
    pub message: String,
    pub time: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RequestOutcome {
    Applied,
    /// Nothing was changed, and the token is used up.
    Refused,
}

/// Why a report was rejected. Nothing of it may be used.
#[derive(Debug, thiserror::Error)]
pub enum RejectedReport {
    #[error("the worker's report has version {0}, and this reader knows only up to {REPORT_VERSION}")]
    Newer(u32),
    #[error("the worker's report cannot be interpreted: {0}")]
    Unreadable(String),
}

impl Report {
    pub fn parse(json: &[u8]) -> Result<Self, RejectedReport> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        // serde goes on to list every known code, which only hides the unknown one.
        let unreadable = |error: serde_json::Error| {
            let text = error.to_string().replace("unknown variant", "unknown status code");
            let cause = text.split(", expected one of").next().unwrap_or_default();
            RejectedReport::Unreadable(cause.to_owned())
        };
        let Header { version } = serde_json::from_slice(json).map_err(unreadable)?;
        if version > REPORT_VERSION {
            return Err(RejectedReport::Newer(version));
        }
        serde_json::from_slice(json).map_err(unreadable)
    }

    /// This report in the vocabulary of a reader that knows versions up to `announced`.
    /// A code that is too new moves into the message.
    pub fn for_reader(mut self, announced: u32) -> Self {
        self.version = announced.min(REPORT_VERSION);
        let translate = |reason: &mut Reason, message: &mut String| {
            if reason.since() > announced {
                *message = format!("{reason}: {message}");
                *reason = Reason::Unspecified;
            }
        };
        translate(&mut self.reason, &mut self.message);
        if let Some(error) = &mut self.last_error {
            translate(&mut error.reason, &mut error.message);
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLOCKED: &str = r#"{"version":1,"state":"Blocked","reason":"ErrMessageTooLarge","message":"too big",
        "ready":false,"addedLater":1,
        "lastError":{"reason":"ErrSinkUnavailable","message":"down","remedy":"r","time":"2026-01-01T00:00:00Z"}}"#;

    fn parse(json: &str) -> Result<Report, String> {
        Report::parse(json.as_bytes()).map_err(|error| error.to_string())
    }

    #[test]
    fn an_unknown_code_anywhere_rejects_the_whole_report() {
        assert!(parse(BLOCKED).is_ok());
        for known in ["Blocked", "ErrMessageTooLarge", "ErrSinkUnavailable"] {
            let error = parse(&BLOCKED.replace(known, "Novel")).unwrap_err();
            assert!(error.ends_with("unknown status code `Novel`"), "{error}");
        }
    }

    #[test]
    fn a_newer_version_is_rejected() {
        let error = parse(&BLOCKED.replace(r#""version":1"#, r#""version":99"#)).unwrap_err();
        assert!(error.contains("version 99"), "{error}");
    }

    #[test]
    fn a_reader_gets_only_the_codes_of_the_version_it_announced() {
        let report = parse(BLOCKED).unwrap();
        assert_eq!(report.clone().for_reader(99), Report { version: REPORT_VERSION, ..report.clone() });

        let old = report.for_reader(0);
        assert_eq!((old.version, old.reason), (0, Reason::Unspecified));
        assert_eq!(old.message, "ErrMessageTooLarge: too big");
        assert_eq!(old.last_error.unwrap().reason, Reason::Unspecified);
    }
}
