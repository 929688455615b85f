//! Looks for the bootstrap or DDL that describes a row's table, in the protocol simple.
//!
//! A feed that starts in mid-stream has not read it, and it may lie in a partition that another worker reads. The search
//! has a consumer of its own, and takes nothing from the messages but definitions.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use changefeed_model::{KafkaOrigin, Origin, Reading, Result, TableName};
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;

use super::Outlet;
use super::decoder::{Decoder, origin_of};
use super::fetcher::Fetcher;

/// Writers repeat the bootstrap of a table that changes every two minutes.
const LOOK_BACK_MILLIS: u64 = 150_000;
const POLL: Duration = Duration::from_millis(50);

pub(super) struct Search<'a> {
    pub(super) decoder: &'a mut Decoder,
    pub(super) table: &'a TableName,
    pub(super) version: u64,
    pub(super) outlet: &'a Outlet,
}

impl Search<'_> {
    /// Reads from shortly before the message to the end, and then all that is older. Returns whether the
    /// reader now has the definition. Blocks the thread.
    pub(super) fn around(mut self, message: &KafkaOrigin) -> Result<bool> {
        let link = self.decoder.link.clone();
        let since = message.timestamp_millis.unwrap_or(0).max(0).unsigned_abs().saturating_sub(LOOK_BACK_MILLIS);
        let bounds = async {
            // Some writers send bootstraps to the first partition only.
            let partitions = Vec::from_iter(BTreeSet::from([0, message.partition]));
            let (beginnings, ends) = (link.beginnings(&partitions).await?, link.ends(&partitions).await?);
            let mut recent = ends.clone();
            recent.extend(link.offsets_since(&partitions, since).await?);
            Ok((beginnings, recent, ends))
        };
        let (beginnings, recent, ends) = self.decoder.wait_for(bounds, self.outlet)?;
        tracing::info!(table = %self.table, version = self.version, "looking for a table's definition in the topic");
        Ok(self.between(recent.clone(), &ends)? || self.between(beginnings, &recent)?)
    }

    fn between(&mut self, mut from: BTreeMap<i32, i64>, to: &BTreeMap<i32, i64>) -> Result<bool> {
        from.retain(|partition, offset| *offset < to[partition]);
        if from.is_empty() {
            return Ok(false);
        }
        let (mut fetcher, mut finished) = (Fetcher::new(&self.decoder.link)?, BTreeSet::new());
        fetcher.add(&from)?;
        while finished.len() < from.len() && !self.outlet.is_closed() {
            let known = finished.len();
            if let Some(message) = fetcher.poll(POLL)? {
                if self.finds_in(&message) {
                    return Ok(true);
                }
                finished.extend(Some(message.partition()).filter(|partition| message.offset() + 1 >= to[partition]));
            }
            finished.extend(fetcher.take_ends()?.into_iter().map(|(partition, _)| partition));
            if finished.len() > known {
                fetcher.hold(&finished)?;
            }
        }
        Ok(false)
    }

    /// The reader takes note of every definition that it reads, which spares the searches for other tables.
    fn finds_in(&mut self, message: &BorrowedMessage<'_>) -> bool {
        if !self.decoder.is_wanted(message) {
            return false;
        }
        let origin = Origin::Kafka(origin_of(&self.decoder.topic, message));
        self.decoder.reader.read(message.key(), message.payload(), &origin).into_iter().flatten().any(|reading| {
            matches!(reading, Reading::Definition { version, table } if version == self.version && table.name == *self.table)
        })
    }
}
