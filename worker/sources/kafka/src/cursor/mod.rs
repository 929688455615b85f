//! Where a feed is in a topic. It is stored in checkpoints, so a change to its serialized form is a new version.
//!
//! Every fact here is about one partition, and holds whoever reads that partition next, and with whichever others. So
//! the cursors of several workers join into one, and a partition needs no other floor when it changes hands.

mod partial;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

use changefeed_model::{Boundary, Clock, Cursor, Fault, Part, Position, Reason, Result, Tso};
use serde::{Deserialize, Serialize};

pub(crate) use self::partial::{INDEX_BITS, merged_id, unmerged_id, unmerged_ordinal};

/// How many statements a list of recent DDL holds at most.
const RECENT_STATEMENTS: usize = 256;
/// How many partitions the text for people names.
const PARTITIONS_SHOWN: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KafkaCursor {
    kind: Kind,
    pub topic: Arc<str>,
    /// Tells the topic from a later one of its name, where the brokers give one.
    pub topic_id: Option<String>,
    /// In rising order.
    pub(crate) partitions: Vec<Place>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) cuts: Vec<Cut>,
    /// The latest DDL that the catalog has followed.
    #[serde(default, skip_serializing_if = "Recent::is_empty")]
    pub(crate) followed: Recent,
    /// The latest DDL that has gone to the sink, or that the filter has left out.
    #[serde(default, skip_serializing_if = "Recent::is_empty")]
    pub(crate) passed: Recent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Kafka,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Place {
    pub partition: i32,
    /// No earlier message has anything left to deliver.
    pub offset: i64,
    /// The changes of the message at `offset` with a lower index are delivered.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub index: u64,
    /// The highest one before `offset`.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub watermark: Tso,
    /// The partition's changes up to this `commit_ts` are delivered, wherever they lie.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub delivered: Tso,
}

/// Of those partitions' changes at one `commit_ts`, the ones with a lower ordinal are delivered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cut {
    pub commit_ts: Tso,
    pub below: u64,
    pub partitions: Vec<i32>,
}

/// Statements, the latest last.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Recent(Arc<Vec<Sighting>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sighting {
    pub commit_ts: Tso,
    pub digest: u64,
}

impl KafkaCursor {
    /// Before the messages at those offsets, by partition.
    pub fn new(
        topic: impl Into<Arc<str>>,
        topic_id: Option<String>,
        offsets: impl IntoIterator<Item = (i32, i64)>,
    ) -> Self {
        let (partitions, cuts, followed, passed) = Default::default();
        let mut cursor = Self { kind: Kind::Kafka, topic: topic.into(), topic_id, partitions, cuts, followed, passed };
        offsets.into_iter().for_each(|(partition, offset)| cursor.pass_to(partition, offset));
        cursor
    }

    /// Fails for another kind of source's.
    pub fn of(stored: &dyn Cursor) -> Result<Self> {
        let state = stored.to_json();
        if state["kind"] != "kafka" {
            let message = format!("the checkpoint, at {stored}, is not of a Kafka source");
            return Err(Fault::new(Reason::ErrSourceChanged, message));
        }
        let unreadable = |why: &dyn fmt::Display| {
            Fault::new(Reason::ErrCheckpointUnreadable, format!("the checkpoint's place in the topic: {why}"))
        };
        let cursor: Self = serde_json::from_value(state).map_err(|why| unreadable(&why))?;
        match cursor.partitions.is_sorted_by(|one, next| one.partition < next.partition) {
            true => Ok(cursor),
            false => Err(unreadable(&"its partitions are out of order")),
        }
    }

    /// The cursor of a position, with its part of a transaction folded in.
    pub fn at(position: &Position) -> Result<Self> {
        let mut cursor = Self::of(&*position.boundary.cursor)?;
        position.partial.as_ref().map_or(Ok(()), |partial| cursor.fold(partial))?;
        Ok(cursor)
    }

    /// Where to read that partition from.
    pub fn offset(&self, partition: i32) -> Option<i64> {
        self.find(partition).ok().map(|at| self.partitions[at].offset)
    }

    pub fn offsets(&self) -> impl Iterator<Item = (i32, i64)> {
        self.partitions.iter().map(|place| (place.partition, place.offset))
    }

    /// Adds the partition, or gives up its messages before `offset`. What is delivered stays so.
    pub fn pass_to(&mut self, partition: i32, offset: i64) {
        match self.find(partition) {
            Ok(at) if self.partitions[at].offset == offset => {}
            Ok(at) => {
                self.partitions[at] = Place { offset, index: 0, ..self.partitions[at] };
                // Ordinals count the messages that are gone too, so a cut would now cover rows that it did not.
                self.cuts.iter_mut().for_each(|cut| cut.partitions.retain(|own| *own != partition));
            }
            Err(at) => self.partitions.insert(at, Place { partition, offset, ..Place::default() }),
        }
    }

    pub(crate) fn find(&self, partition: i32) -> Result<usize, usize> {
        self.partitions.binary_search_by_key(&partition, |place| place.partition)
    }

    pub(crate) fn keep_only(&mut self, is_kept: impl Fn(i32) -> bool) {
        self.partitions.retain(|place| is_kept(place.partition));
        self.cuts.iter_mut().for_each(|cut| cut.partitions.retain(|partition| is_kept(*partition)));
        self.drop_passed_cuts();
    }

    pub(crate) fn drop_passed_cuts(&mut self) {
        let places = &self.partitions;
        self.cuts.retain(|cut| {
            places.iter().any(|place| place.delivered < cut.commit_ts && cut.partitions.contains(&place.partition))
        });
    }
}

/// The one position from which any layout's workers go on.
pub fn join(parts: &[Part]) -> Result<Position> {
    let mut pieces = Vec::new();
    for Part { share, position } in parts {
        let mut cursor = KafkaCursor::at(position)?;
        // A worker that never ran still has the whole of its seed.
        cursor.keep_only(|partition| share.owns_partition(partition));
        pieces.push((cursor, &position.boundary));
    }
    // The owner of the lowest partition is the one that passes DDL on.
    pieces.sort_by_key(|(cursor, _)| cursor.partitions.first().map_or(i64::MAX, |place| place.partition.into()));
    let Some(((first, boundary), others)) = pieces.split_first() else {
        return Err(Fault::new(Reason::ErrInternal, "there is no position to hand over"));
    };
    let (mut joined, mut boundary) = (first.clone(), Boundary::clone(boundary));
    for (cursor, own) in others.iter().filter(|(cursor, _)| !cursor.partitions.is_empty()) {
        joined.partitions.extend(&cursor.partitions);
        joined.cuts.extend_from_slice(&cursor.cuts);
        if cursor.followed.reach() > joined.followed.reach() {
            (joined.followed, boundary.catalog) = (cursor.followed.clone(), own.catalog.clone());
        }
        boundary.clock = Clock { commit_ts: boundary.clock.commit_ts.min(own.clock.commit_ts), in_second: 0 };
        boundary.time_millis = boundary.time_millis.min(own.time_millis);
    }
    joined.partitions.sort_by_key(|place| place.partition);
    Ok(Position { boundary: Boundary { cursor: Arc::new(joined), ..boundary }, partial: None })
}

impl Recent {
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn reach(&self) -> (Tso, usize) {
        (self.latest(), self.0.len())
    }

    pub(crate) fn latest(&self) -> Tso {
        self.0.last().map_or(Tso(0), |last| last.commit_ts)
    }

    pub(crate) fn has(&self, seen: Sighting) -> bool {
        self.0.contains(&seen)
    }

    /// In commit order, only the statements of the last `commit_ts` need a note.
    pub(crate) fn note(&mut self, seen: Sighting, is_in_order: bool) {
        let list = Arc::make_mut(&mut self.0);
        list.retain(|known| !is_in_order || known.commit_ts == seen.commit_ts);
        list.drain(..list.len().saturating_sub(RECENT_STATEMENTS - 1));
        list.push(seen);
    }
}

impl Cursor for KafkaCursor {
    fn to_json(&self) -> serde_json::Value {
        serde_json::json!(self)
    }

    fn awaits_message(&self, partition: i32, offset: i64) -> bool {
        self.offset(partition).is_some_and(|next| next <= offset)
    }
}

/// `orders 0:17 1:4`.
impl fmt::Display for KafkaCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.topic)?;
        self.offsets().take(PARTITIONS_SHOWN).try_for_each(|(partition, offset)| write!(f, " {partition}:{offset}"))?;
        match self.partitions.len().saturating_sub(PARTITIONS_SHOWN) {
            0 => Ok(()),
            more => write!(f, " and {more} more partitions"),
        }
    }
}

fn is_zero<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
