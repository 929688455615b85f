//! The stored form of a checkpoint: one JSON object, whose last member is a checksum of the bytes before it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Checkpoint, ChunkedTables, Handled, Seat, Skipped, chunks, digest, unreadable};
use crate::{BegunTable, Boundary, Clock, CopyState, Cursor, Partial, Position, Result, Tally, Tso};

/// Raise it for any change to what is stored, and go on reading the older ones. `docs/checkpoint.md` has the steps.
pub(super) const FORMAT_VERSION: u32 = 4;
const CHECKSUM_SINCE: u32 = 2;
const RIVALS_SINCE: u32 = 2;
/// A Kafka source has no time before its first message.
const ZERO_CLOCK_SINCE: u32 = 4;
const CHECKSUM_MEMBER: &str = r#","checksum":""#;

/// The last millisecond of the year 3000, well inside what a timestamp can hold.
const LATEST_MILLIS: u64 = 32_535_215_999_999;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    version: u32,
    id: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    replaces: Vec<String>,
    feed: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    resources: Vec<String>,
    epoch: u64,
    share: Seat,
    clock: Clock,
    time_millis: u64,
    source: StoredCursor,
    partial: Option<Partial>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    copy: Option<StoredCopy>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    finished: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    at_rest: bool,
    requests: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Handled::is_empty")]
    handled: Handled,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<Skipped>,
    sink: serde_json::Value,
    /// The manifest: the ids of the chunks, in order.
    tables: Vec<String>,
}

/// Each table's coverage is in the chunks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredCopy {
    begun: Vec<BegunTable>,
    tally: Tally,
}

/// A cursor that no source has interpreted yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StoredCursor {
    text: String,
    state: serde_json::Value,
}

impl StoredCursor {
    pub(super) fn new(cursor: &dyn Cursor) -> Self {
        Self { text: cursor.to_string(), state: cursor.to_json() }
    }
}

impl fmt::Display for StoredCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Cursor for StoredCursor {
    fn to_json(&self) -> serde_json::Value {
        self.state.clone()
    }
}

impl Record {
    /// `tables` must have been made from the checkpoint's own boundary.
    pub fn new(checkpoint: &Checkpoint, tables: &ChunkedTables) -> Self {
        let Position { boundary, partial } = &checkpoint.position;
        let copy = StoredCopy { begun: boundary.copy.begun.clone(), tally: boundary.copy.tally };
        Self {
            version: FORMAT_VERSION,
            id: checkpoint.id.clone(),
            replaces: checkpoint.replaces.clone(),
            feed: checkpoint.feed.clone(),
            resources: checkpoint.resources.clone(),
            epoch: checkpoint.epoch,
            share: checkpoint.seat.clone(),
            clock: boundary.clock,
            time_millis: boundary.time_millis,
            source: StoredCursor::new(&*boundary.cursor),
            partial: partial.clone(),
            copy: (copy != StoredCopy::default()).then_some(copy),
            finished: checkpoint.finished.clone(),
            at_rest: checkpoint.at_rest,
            requests: checkpoint.requests.clone(),
            handled: checkpoint.handled.clone(),
            skipped: checkpoint.skipped.clone(),
            sink: checkpoint.sink.clone(),
            tables: tables.chunks().map(|chunk| chunk.id.clone()).collect(),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = serde_json::to_vec(self).expect("a record has only string keys");
        bytes.pop();
        bytes.extend(ending(&bytes).into_bytes());
        bytes
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn seat(&self) -> &Seat {
        &self.share
    }

    /// Whether it is of that line of checkpoints, and of that generation of its workers.
    pub fn is_of(&self, id: &str, generation: u64) -> bool {
        self.id == id && self.share.generation == generation
    }

    /// The place after the last whole transaction.
    pub fn cursor(&self) -> &serde_json::Value {
        &self.source.state
    }

    /// That transaction's.
    pub fn commit_ts(&self) -> Tso {
        self.clock.commit_ts
    }

    pub fn time_millis(&self) -> u64 {
        self.time_millis
    }

    /// As `Boundary::complete_up_to`.
    pub fn complete_up_to(&self) -> Option<Tso> {
        self.copy.as_ref().is_none_or(|copy| copy.tally.tables_left == 0).then_some(self.clock.commit_ts)
    }

    pub fn is_at_rest(&self) -> bool {
        self.at_rest
    }

    pub fn finished(&self) -> Option<&str> {
        self.finished.as_deref()
    }

    /// The ids that the last few resets gave up.
    pub fn replaces(&self) -> &[String] {
        &self.replaces
    }

    pub fn sink(&self) -> &serde_json::Value {
        &self.sink
    }

    pub fn chunk_ids(&self) -> &[String] {
        &self.tables
    }

    /// Whether its writer can read a rival's note. An earlier one would stall at it.
    pub fn admits_rivals(&self) -> bool {
        self.version >= RIVALS_SINCE
    }

    /// Names a record that cannot be used, for a reset. `None` if it seems to be a newer worker's or another feed's.
    pub fn name_of_damaged(bytes: &[u8], feed: &str) -> Option<String> {
        let seen = serde_json::from_slice::<serde_json::Value>(bytes).unwrap_or_default();
        let is_newer = seen["version"].as_u64().is_some_and(|version| version > FORMAT_VERSION.into());
        let is_anothers = seen["feed"].as_str().is_some_and(|named| named != feed);
        (!is_newer && !is_anothers).then(|| format!("damaged-{}", digest(bytes)))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let Header { version } = serde_json::from_slice(bytes).map_err(unreadable)?;
        if !(1..=FORMAT_VERSION).contains(&version) {
            let known = format!("this worker reads 1 to {FORMAT_VERSION}");
            return Err(unreadable(format!("it has format version {version}, and {known}"))
                .with_remedy("Run the version that wrote the checkpoint, or a later one."));
        }
        let members = if version >= CHECKSUM_SINCE { &without_checksum(bytes)? } else { bytes };
        let record: Self = serde_json::from_slice(members).map_err(unreadable)?;
        if record.time_millis.max(record.clock.commit_ts.millis()) > LATEST_MILLIS
            || (version < ZERO_CLOCK_SINCE && record.clock.commit_ts.millis() < 1_000_000)
            || record.clock.in_second > 1 << 18
        {
            return Err(unreadable("its clock is out of range"));
        }
        Ok(record)
    }

    /// Joins the record with its chunks, which `chunk` looks up by id.
    pub fn into_checkpoint<'a>(self, chunk: impl Fn(&str) -> Option<&'a [u8]>) -> Result<Checkpoint> {
        let (catalog, of_tables, floors) = chunks::join(&self.tables, chunk)?;
        let StoredCopy { begun, tally } = self.copy.unwrap_or_default();
        let boundary = Boundary {
            cursor: Arc::new(self.source),
            clock: self.clock,
            time_millis: self.time_millis,
            catalog: Arc::new(catalog),
            copy: Arc::new(CopyState { begun, tally, ..of_tables }),
            floors: Arc::new(floors),
        };
        Ok(Checkpoint {
            id: self.id,
            replaces: self.replaces,
            feed: self.feed,
            resources: self.resources,
            epoch: self.epoch,
            seat: self.share,
            position: Position { boundary, partial: self.partial },
            requests: self.requests,
            handled: self.handled,
            skipped: self.skipped,
            sink: self.sink,
            finished: self.finished,
            at_rest: self.at_rest,
        })
    }
}

/// What follows a record's other members.
fn ending(members: &[u8]) -> String {
    format!("{CHECKSUM_MEMBER}{}\"}}", digest(members))
}

fn without_checksum(bytes: &[u8]) -> Result<Vec<u8>> {
    let (members, end) = bytes.split_at(bytes.len().saturating_sub(ending(b"").len()));
    if end != ending(members).as_bytes() {
        return Err(unreadable("it does not match its checksum"));
    }
    Ok([members, b"}"].concat())
}
