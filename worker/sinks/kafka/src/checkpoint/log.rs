//! The content of a slot's partition, as compaction would leave it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use changefeed_model::{Checkpoint, Damaged, Fault, Reason, Record, Result, Rival, Stored};
use rdkafka::Offset;

use super::notes::{Claim, parse_rival};
use super::{Key, epoch_of_claim};
use crate::admin::Admin;
use crate::client::blocking;
use crate::reader::{Ends, Fetched, Isolation, read_slot};
use crate::topics::State;

#[derive(Default)]
pub(crate) struct Log {
    slot: i32,
    values: BTreeMap<Key, Vec<u8>>,
    pub(crate) owner: Option<u64>,
    /// The value of the owner's claim.
    claim: Vec<u8>,
    /// A transaction was open, so `values` may lack what it is about to commit.
    pub(crate) is_undecided: bool,
    /// No claim lies between the last one read and this offset.
    end: i64,
}

/// What a writer needs to know of the log.
#[derive(Clone, Default)]
pub(crate) struct Summary {
    pub(super) keys: BTreeSet<Key>,
    pub(super) end: i64,
    pub(super) claim: Vec<u8>,
    pub(super) rivals: Vec<Rival>,
}

impl Log {
    /// The partition must exist.
    pub(crate) async fn read(admin: &Admin) -> Result<Self> {
        let connector = admin.connector.clone();
        let end = admin.end_of_slot().await?;
        blocking(move || {
            let (place, slot) = (connector.slot_location(), connector.slot);
            let mut log = Self { slot, end, ..Self::default() };
            let mut foreign = None;
            let Ends { announced: decided, mut reached } =
                read_slot(&connector, Offset::Beginning, Isolation::Committed, |record| {
                    log.apply(&record).map_break(|()| foreign = Some(record.offset))
                })?;
            log.is_undecided = decided < end;
            if log.is_undecided && foreign.is_none() {
                // Claims are part of no transaction, but an open one hides those that follow it.
                let is_claim =
                    |record: &Fetched<'_>| record.key.and_then(|key| Key::parse(key, slot)) == Some(Key::Claim);
                let from = Offset::Offset(reached.unwrap_or(0).min(decided));
                let tail = read_slot(&connector, from, Isolation::Uncommitted, |record| {
                    if is_claim(&record) { log.apply(&record) } else { ControlFlow::Continue(()) }
                })?;
                reached = tail.reached.or(Some(decided));
            }
            // A new leader names no end until it has caught up, but lets consumers read up to an older one.
            if foreign.is_none() && reached.is_some_and(|reached| reached < end) {
                let message = format!("{place} changed its leader while it was being read");
                return Err(Fault::new(Reason::ErrSinkUnavailable, message));
            }
            match foreign {
                None => Ok(log),
                Some(offset) => Err(Fault::new(
                    Reason::ErrCheckpointUnreadable,
                    format!("{place} has a record at offset {offset} that this version did not write"),
                )
                .with_remedy(
                    "Give the feed a sink.checkpoint-topic of its own, or run the version that wrote this one.",
                )),
            }
        })
        .await
    }

    /// Breaks at a record that is none of ours.
    fn apply(&mut self, record: &Fetched<'_>) -> ControlFlow<()> {
        let Some(key) = record.key.and_then(|key| Key::parse(key, self.slot)) else { return ControlFlow::Break(()) };
        self.end = self.end.max(record.offset + 1);
        match (key, record.value) {
            (Key::Claim, note) => {
                (self.owner, self.claim) = (Some(epoch_of_claim(record.offset)), note.unwrap_or_default().to_vec());
            }
            (key, Some(value)) => drop(self.values.insert(key, value.to_vec())),
            (key, None) => drop(self.values.remove(&key)),
        }
        ControlFlow::Continue(())
    }

    /// Fails unless all of it can be understood.
    pub(crate) fn stored(&self) -> Result<Stored> {
        self.holding(self.checkpoint()?)
    }

    /// A writer removes the records and chunks that it finds, but no note.
    pub(crate) fn damaged(&self, feed: &str) -> Option<Damaged> {
        self.checkpoint().err()?;
        Some(Damaged { name: Record::name_of_damaged(self.newest()?.1, feed)?, rest: self.holding(None).ok()? })
    }

    fn holding(&self, checkpoint: Option<Checkpoint>) -> Result<Stored> {
        self.owner.map_or(Ok(()), |_| Claim::check(&self.claim, self.slot))?;
        let rivals = self.rivals().collect::<Result<_>>()?;
        Ok(Stored { owner: self.owner, checkpoint, is_undecided: self.is_undecided, rivals })
    }

    pub(crate) fn admits_rivals(&self) -> bool {
        self.newest().is_some_and(|(_, record)| Record::parse(record).is_ok_and(|record| record.admits_rivals()))
    }

    pub(crate) fn summary(&self) -> Summary {
        let keys = self.values.keys().filter(|key| key.epoch().is_some()).cloned().collect();
        Summary { keys, end: self.end, claim: self.claim.clone(), rivals: self.rivals().flatten().collect() }
    }

    fn checkpoint(&self) -> Result<Option<Checkpoint>> {
        let Some((epoch, record)) = self.newest() else { return Ok(None) };
        let unreadable = |message: String| Err(Fault::new(Reason::ErrCheckpointUnreadable, message));
        match self.owner {
            None => {
                let message = "the checkpoint topic has lost its beginning, to retention or by being made again";
                return Err(Fault::new(Reason::ErrCheckpointLost, message).with_remedy(
                    "Restore the checkpoint topic. To accept a gap and go on from now: kubectl changefeed reset NAME.",
                ));
            }
            // Offsets have started over, as in a copy of the topic, so new epochs would lose to this record.
            Some(owner) if epoch > owner => {
                let message = format!("the checkpoint has epoch {epoch}, above every claim in its topic");
                return Err(Fault::new(Reason::ErrCheckpointUnreadable, message).with_remedy(
                    "A copy of the topic serves only if its offsets are the original's. To accept a gap and go on from \
                     now: kubectl changefeed reset NAME.",
                ));
            }
            Some(_) => {}
        }
        let record = Record::parse(record)?;
        if record.epoch() != epoch {
            return unreadable(format!("the checkpoint of epoch {} is under the key of {epoch}", record.epoch()));
        }
        let chunk = |id: &str| self.values.get(&Key::Chunk { epoch, id: id.to_owned() }).map(Vec::as_slice);
        let checkpoint = record.into_checkpoint(chunk)?;
        State::parse(&checkpoint.sink).map(|_| Some(checkpoint))
    }

    fn newest(&self) -> Option<(u64, &[u8])> {
        self.values.iter().rev().find_map(|(key, value)| match key {
            Key::Record { epoch } => Some((*epoch, value.as_slice())),
            _ => None,
        })
    }

    fn rivals(&self) -> impl Iterator<Item = Result<Rival>> {
        self.values.iter().filter(|(key, _)| matches!(key, Key::Rival { .. })).map(|(_, note)| parse_rival(note))
    }
}

#[cfg(test)]
pub(super) mod tests;
