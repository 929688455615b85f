//! Where a feed starts, and whether it can go on from where it stopped.
//!
//! Why nothing is passed over: a first start turns `start-from` into offsets once, and those are stored before anything
//! is read. From then on a partition is read from its stored offset, or from 0 if it is new, and only if it is the same
//! topic and still has that offset.

use std::collections::BTreeMap;
use std::sync::Arc;

use changefeed_crds::settings::StartFrom;
use changefeed_model::{Boundary, Catalog, Clock, Cursor, Fault, Position, Reason, Result, Share};

use super::{Link, Shape, Topic};
use crate::cursor::KafkaCursor;

/// How many partitions an error names.
const NAMED: usize = 8;

/// Where a share's partitions are to be read from.
pub(crate) struct Resumption {
    pub(crate) offsets: BTreeMap<i32, i64>,
    /// The partitions that begin beyond that, with their oldest offset.
    lost: Vec<(i32, i64)>,
}

impl Topic {
    /// The position of a first start there, for all workers.
    pub async fn locate(&self, to: &StartFrom) -> Result<Position> {
        let link = self.link()?;
        let shape = link.shape().await?;
        let partitions = link.partitions(&shape, &Share::default());
        let offsets = match to {
            StartFrom::Earliest => link.beginnings(&partitions).await?,
            StartFrom::Latest => link.ends(&partitions).await?,
            StartFrom::Timestamp { millis } => {
                // In this order, so that a message which comes in between is not left out.
                let mut offsets = link.ends(&partitions).await?;
                offsets.extend(link.offsets_since(&partitions, *millis).await?);
                offsets
            }
            StartFrom::Offsets(given) => link.held(&partitions, given).await?,
            _ => return Err(no_start("it names a place in a binlog, and the source is a topic".to_owned())),
        };
        let cursor = KafkaCursor::new(self.settings.topic.as_str(), shape.id, offsets);
        // Rows keep their writer's timestamps, which may be of any age.
        let boundary = Boundary::new(Arc::new(cursor), Clock::starting_at(0), 0, Catalog::default());
        Ok(Position { boundary, partial: None })
    }

    /// Fails unless the share can be read from there without a gap.
    pub async fn check_position(&self, position: &Position, share: &Share) -> Result<()> {
        let link = self.link()?;
        link.resume(&KafkaCursor::at(position)?, &link.shape().await?, share).await?.without_loss(&link).map(drop)
    }

    /// The same position, but for the partitions that have lost offsets, which go on with the oldest that they have.
    pub async fn past_gap(&self, from: &Position) -> Result<Position> {
        let (link, mut cursor) = (self.link()?, KafkaCursor::at(from)?);
        for (partition, oldest) in link.resume(&cursor, &link.shape().await?, &Share::default()).await?.lost {
            cursor.pass_to(partition, oldest);
        }
        Ok(Position { boundary: Boundary { cursor: Arc::new(cursor), ..from.boundary.clone() }, partial: None })
    }

    /// How many offsets of the share lie at or beyond the cursor.
    pub async fn offsets_after(&self, cursor: &dyn Cursor, share: &Share) -> Result<u64> {
        let (link, cursor) = (self.link()?, KafkaCursor::of(cursor)?);
        let shape = link.shape().await?;
        link.check_identity(&cursor, &shape)?;
        let ends = link.ends(&link.partitions(&shape, share)).await?;
        Ok(ends.iter().map(|(partition, end)| (end - cursor.offset(*partition).unwrap_or(0)).max(0) as u64).sum())
    }
}

impl Link {
    pub(crate) async fn resume(&self, cursor: &KafkaCursor, shape: &Shape, share: &Share) -> Result<Resumption> {
        self.check_identity(cursor, shape)?;
        let partitions = self.partitions(shape, share);
        let (beginnings, ends) = (self.beginnings(&partitions).await?, self.ends(&partitions).await?);
        let (mut offsets, mut lost) = (BTreeMap::new(), Vec::new());
        for ((partition, oldest), end) in beginnings.into_iter().zip(ends.into_values()) {
            // One that the spec has just picked owes the feed nothing from before.
            let first = if self.settings.partitions.is_some() { oldest } else { 0 };
            let offset = cursor.offset(partition).unwrap_or(first);
            if offset > end {
                return Err(changed(format!(
                    "partition {partition} of topic {} ends at offset {end}, and the feed has read it up to {offset}",
                    self.settings.topic
                )));
            }
            lost.extend((offset < oldest).then_some((partition, oldest)));
            offsets.insert(partition, offset);
        }
        Ok(Resumption { offsets, lost })
    }

    pub(crate) fn check_identity(&self, cursor: &KafkaCursor, shape: &Shape) -> Result<()> {
        let topic = &self.settings.topic;
        if *cursor.topic != **topic {
            return Err(changed(format!("the checkpoint is in topic {}, and source.uri names {topic}", cursor.topic)));
        }
        if let Some((then, now)) = cursor.topic_id.as_deref().zip(shape.id.as_deref()).filter(|(then, now)| then != now)
        {
            return Err(changed(format!(
                "topic {topic} has the id {now}, and the checkpoint is in one with the id {then}: it was made again, \
                 or this is another cluster"
            )));
        }
        match cursor.offsets().map(|(partition, _)| partition).find(|partition| *partition >= shape.partitions) {
            Some(partition) => {
                Err(changed(format!("the feed has read partition {partition}, which topic {topic} lacks")))
            }
            None => Ok(()),
        }
    }

    /// The `given` offsets, if there is one for each partition and the topic has them.
    async fn held(&self, partitions: &[i32], given: &[(i32, i64)]) -> Result<BTreeMap<i32, i64>> {
        let (topic, offsets) = (&self.settings.topic, BTreeMap::from_iter(given.iter().copied()));
        if !offsets.keys().eq(partitions) {
            return Err(no_start(format!(
                "offsets has {} entries, and topic {topic} has {} partitions; give one for each, or pick some in \
                 source.partitions",
                offsets.len(),
                partitions.len()
            )));
        }
        let (beginnings, ends) = (self.beginnings(partitions).await?, self.ends(partitions).await?);
        for (((partition, offset), oldest), end) in offsets.iter().zip(beginnings.values()).zip(ends.values()) {
            if !(oldest..=end).contains(&offset) {
                return Err(no_start(format!(
                    "partition {partition} of topic {topic} can be read from offsets {oldest} to {end}, and not from \
                     {offset}"
                )));
            }
        }
        Ok(offsets)
    }
}

impl Resumption {
    pub(crate) fn without_loss(self, link: &Link) -> Result<BTreeMap<i32, i64>> {
        if self.lost.is_empty() {
            return Ok(self.offsets);
        }
        let range = |(partition, oldest): &(i32, i64)| {
            format!("offsets {} to {} of partition {partition}", self.offsets[partition], oldest - 1)
        };
        let mut ranges = Vec::from_iter(self.lost.iter().take(NAMED).map(range));
        ranges.extend((self.lost.len() > NAMED).then(|| format!("and some of {} more", self.lost.len() - NAMED)));
        let message = format!("topic {} no longer has {}", link.settings.topic, ranges.join(", "));
        Err(Fault::new(Reason::ErrOffsetsLost, message))
    }
}

/// Whether it is a Kafka source's.
pub fn is_in_topic(cursor: &dyn Cursor) -> bool {
    KafkaCursor::of(cursor).is_ok()
}

/// For status: the share's partitions, as far as the cursor knows them.
pub fn describe_share(cursor: &dyn Cursor, share: &Share) -> String {
    let all = KafkaCursor::of(cursor).map(|cursor| Vec::from_iter(cursor.offsets())).unwrap_or_default();
    let own = Vec::from_iter(all.iter().filter(|(it, _)| share.owns_partition(*it)).map(|(it, _)| it.to_string()));
    match own.len() {
        0 => "no partition".to_owned(),
        1 => format!("partition {}", own[0]),
        2..=NAMED => format!("partitions {}", own.join(", ")),
        count => format!("{count} partitions"),
    }
}

fn no_start(problem: String) -> Fault {
    Fault::new(Reason::ErrStartPosition, format!("source.start-from: {problem}"))
}

fn changed(message: String) -> Fault {
    Fault::new(Reason::ErrSourceChanged, message).with_remedy(
        "Point source.uri back at the original topic. To go on from a place in this one: kubectl changefeed rewind \
         NAME, with --to-earliest or --to-time. To accept a gap and go on from now: kubectl changefeed reset NAME.",
    )
}
