//! Follows the slots' partitions, for the workers that wait for each other.
//!
//! A record counts only if no later claim precedes it. A stale worker can still append one, which its successor has
//! not read: that one would then deliver again what the record covers.

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use changefeed_kafka_client::is_harmless;
use changefeed_model::{Fault, Reason, Record, Result};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::{Message, Offset, TopicPartitionList};
use tokio::sync::Mutex;

use super::{Key, epoch_of_claim};
use crate::admin::Admin;
use crate::client::{blocking, fault};
use crate::connector::{Connector, Context};
use crate::reader::{Isolation, consumer};
use crate::security::Session;

const POLL: Duration = Duration::from_millis(100);

/// It connects at first use, and from then on the client fetches by itself.
#[derive(Default)]
pub(crate) struct Peers(Mutex<Option<Follower>>);

struct Follower {
    consumer: BaseConsumer<Context>,
    session: Arc<Session>,
    slots: Vec<Followed>,
}

/// What is known of one slot.
#[derive(Default)]
struct Followed {
    owner: u64,
    records: BTreeMap<u64, Vec<u8>>,
    next_offset: i64,
}

impl Peers {
    pub(crate) async fn records(&self, admin: &Admin, count: usize) -> Result<Vec<Option<Record>>> {
        let (mut kept, connector) = (self.0.lock().await, admin.connector.clone());
        let session = connector.session()?;
        let earlier = kept.take();
        let followed = earlier.as_ref().filter(|it| Arc::ptr_eq(&it.session, &session)).map_or(0, |it| it.slots.len());
        let wanted = match followed < count {
            true => count.min(admin.partition_count(&connector.settings.checkpoint_topic).await?.unwrap_or(0) as usize),
            false => followed,
        };
        // Closing a client blocks too, for a tenth of a second.
        let follower = blocking(move || {
            if let Some(mut follower) = earlier.filter(|_| wanted == followed && wanted > 0)
                && follower.keep_up(&connector)?.is_continue()
            {
                return Ok(Some(follower));
            }
            (wanted > 0).then(|| Follower::start(&connector, session, wanted)).transpose()
        });
        *kept = follower.await?;
        let slots = kept.as_ref().map_or(&[][..], |follower| &follower.slots);
        Ok((0..count).map(|index| slots.get(index)?.record()).collect())
    }
}

impl Drop for Peers {
    fn drop(&mut self) {
        if let (Some(follower), Ok(runtime)) = (self.0.get_mut().take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn_blocking(move || drop(follower));
        }
    }
}

impl Follower {
    /// Reads the first `count` partitions to their ends.
    fn start(connector: &Connector, session: Arc<Session>, count: usize) -> Result<Self> {
        let (topic, patience) = (&connector.settings.checkpoint_topic, connector.settings.dial_timeout);
        let consumer = consumer(connector, true, Isolation::Committed)?;
        // The client by itself would put this off for up to a second. Any trouble shows again below.
        let _ = consumer.fetch_metadata(Some(topic), patience);
        let mut unfinished: HashSet<i32> = (0..).take(count).collect();
        let mut assignment = TopicPartitionList::new();
        for &partition in &unfinished {
            let added = assignment.add_partition_offset(topic, partition, Offset::Beginning);
            added.map_err(|error| unread(connector, &error))?;
        }
        consumer.assign(&assignment).map_err(|error| unread(connector, &error))?;

        let mut slots = Vec::from_iter((0..count).map(|_| Followed::default()));
        let mut last_heard = Instant::now();
        while !unfinished.is_empty() {
            match consumer.poll(POLL) {
                Some(Ok(message)) => {
                    let _ = apply(&mut slots, &message);
                    last_heard = Instant::now();
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => _ = unfinished.remove(&partition),
                Some(Err(error)) if !is_harmless(&error) => return Err(unread(connector, &error)),
                _ if last_heard.elapsed() > patience => {
                    let message = format!("cannot read topic {topic}: no answer in time");
                    return Err(connector.explain(Fault::new(Reason::ErrSinkUnavailable, message)));
                }
                _ => {}
            }
        }
        Ok(Self { consumer, session, slots })
    }

    /// Takes in what has been fetched. It breaks at a record that does not fit, as in a topic that was made again.
    fn keep_up(&mut self, connector: &Connector) -> Result<ControlFlow<()>> {
        // The client gives nothing for an event of its own, even with records behind it.
        let mut has_found_nothing = false;
        loop {
            let polled = self.consumer.poll(Duration::from_millis(has_found_nothing.into()));
            let was_empty = std::mem::replace(&mut has_found_nothing, polled.is_none());
            match polled {
                None if was_empty => return Ok(ControlFlow::Continue(())),
                Some(Ok(message)) if apply(&mut self.slots, &message).is_break() => return Ok(ControlFlow::Break(())),
                Some(Err(KafkaError::PartitionEOF(_))) => {}
                Some(Err(error)) if !is_harmless(&error) => return Err(unread(connector, &error)),
                _ => {}
            }
        }
    }
}

fn apply(slots: &mut [Followed], message: &impl Message) -> ControlFlow<()> {
    let key = message.key().and_then(|key| Key::parse(key, message.partition()));
    let slot = usize::try_from(message.partition()).ok().and_then(|index| slots.get_mut(index));
    slot.map_or(ControlFlow::Continue(()), |slot| slot.apply(key, message.offset(), message.payload()))
}

impl Followed {
    /// Breaks at a record that it leaves out.
    fn apply(&mut self, key: Option<Key>, offset: i64, value: Option<&[u8]>) -> ControlFlow<()> {
        if offset < std::mem::replace(&mut self.next_offset, offset + 1) {
            return ControlFlow::Break(());
        }
        match (key, value) {
            (Some(Key::Claim), _) => self.owner = epoch_of_claim(offset),
            (Some(Key::Record { epoch }), None) => drop(self.records.remove(&epoch)),
            (Some(Key::Record { epoch }), Some(_)) if epoch < self.owner => return ControlFlow::Break(()),
            (Some(Key::Record { epoch }), Some(record)) => drop(self.records.insert(epoch, record.to_vec())),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn record(&self) -> Option<Record> {
        Record::parse(self.records.range(..=self.owner).next_back()?.1).ok()
    }
}

fn unread(connector: &Connector, error: &KafkaError) -> Fault {
    connector.explain(fault(&format!("read topic {}", connector.settings.checkpoint_topic), error))
}

#[cfg(test)]
mod tests {
    use super::super::log::tests::record;
    use super::*;

    #[test]
    fn a_record_behind_a_later_claim_is_never_shown() {
        let mut slot = Followed::default();
        let mut append = |key, id: Option<&str>| {
            let value = id.zip(Key::epoch(&key)).map(|(id, epoch)| record(id, epoch));
            let _ = slot.apply(Some(key), slot.next_offset, value.as_deref().map(str::as_bytes));
            slot.record().map(|record| record.id().to_owned())
        };
        assert_eq!(append(Key::Claim, None), None);
        assert_eq!(append(Key::Record { epoch: 1 }, Some("first")).as_deref(), Some("first"));
        assert_eq!(append(Key::Claim, None).as_deref(), Some("first"));
        assert_eq!(append(Key::Record { epoch: 1 }, Some("stale")).as_deref(), Some("first"));
        assert_eq!(append(Key::Record { epoch: 99 }, Some("unclaimed")).as_deref(), Some("first"));
        assert_eq!(append(Key::Record { epoch: 3 }, Some("successor")).as_deref(), Some("successor"));
        assert_eq!(append(Key::Record { epoch: 1 }, None).as_deref(), Some("successor"));
    }
}
