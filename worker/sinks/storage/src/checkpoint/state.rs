//! What the sink keeps in the checkpoint: the choices that a successor must know of, even if no file shows them yet.

use changefeed_model::{TableName, Tso};
use serde::{Deserialize, Serialize};

/// Beyond it, the oldest is closed for all tables. That costs each a schema file at the next start.
const MOST_CLOSED: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct State {
    /// The latest that a path may have, as it stands there.
    pub(crate) date: Option<String>,
    /// The settings that shape paths. All files of one version have the same.
    pub(crate) naming: String,
    /// The highest version that has been given out.
    pub(crate) highest: Tso,
    /// No version below it takes any more rows.
    pub(crate) closed_below: Tso,
    /// The same for single tables and databases, the newest last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) closed: Vec<Closed>,
    /// Kept until another transaction's change comes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) last_ddl: Option<DdlTransaction>,
    /// The `last_ddl` of earlier workers, for as long as it may come.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) inherited: Vec<DdlTransaction>,
    /// How far the latest copy by one of several workers has lasted. The files hold no whole state of an earlier time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) copied_until: Option<Tso>,
}

impl State {
    pub(crate) fn close(&mut self, subject: &TableName, below: Tso) {
        let earlier = self.closed.extract_if(.., |closed| closed.subject == *subject);
        let below = earlier.map(|closed| closed.below).fold(below, Tso::max);
        self.closed.push(Closed { subject: subject.clone(), below });
    }

    pub(crate) fn limit_closed(&mut self) {
        let surplus = self.closed.len().saturating_sub(MOST_CLOSED);
        for closed in self.closed.drain(..surplus) {
            self.closed_below = self.closed_below.max(closed.below);
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Closed {
    /// `table` is empty for all tables of a database.
    pub(crate) subject: TableName,
    pub(crate) below: Tso,
}

/// The versions that one transaction's DDL got, so that it gets the same ones if it comes again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DdlTransaction {
    /// Its GTID, or else its `place`.
    pub(crate) name: String,
    /// In the log that it was last read from.
    pub(crate) place: String,
    pub(crate) parts: Vec<DdlPart>,
    /// How many of the first parts lie behind the checkpoint.
    pub(crate) done: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DdlPart {
    pub(crate) subject: TableName,
    /// A digest of its SQL.
    pub(crate) text: u64,
    pub(crate) version: Tso,
}
