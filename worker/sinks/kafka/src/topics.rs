//! The topics that a sink writes to: the feed's own, and those that messages name, which are opened at first use.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use changefeed_crds::report::TopicLimit;
use changefeed_crds::settings::{Delivery, KafkaSettings};
use changefeed_model::{Fault, Reason, Result};
use serde::Deserialize;

use crate::admin::{Admin, BROKER_DEFAULT};
use crate::caution::Caution;
use crate::topic::{Reading, Topic, require_auto_create};
use crate::{dead_letters, transaction};

/// How many topics a refresh reads again, in turn.
const READ_AT_ONCE: usize = 50;
/// How many topics status names.
const SHOWN: usize = 8;

/// A topic keeps its number for as long as the sink lives. The feed's own, if it has one, is 0.
pub(crate) struct Topics {
    settings: Arc<KafkaSettings>,
    pub(crate) admin: Admin,
    pub(crate) caution: Caution,
    open: Vec<Topic>,
    numbers: HashMap<Arc<str>, usize>,
    /// The last name looked up, which the next message most often shares.
    recent: Option<(Arc<str>, usize)>,
    /// The one whose limit blocked a change last.
    pub(crate) blocking: Option<usize>,
    /// No message finds it by its name.
    pub(crate) dead_letters: Option<usize>,
    next_to_read: usize,
}

/// The sink's part of the checkpoint.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct State {
    /// The count of the feed's own topic.
    partitions: BTreeMap<String, i32>,
    /// Its writer may have left a transaction open.
    #[serde(default)]
    transactional: bool,
}

impl State {
    pub(crate) fn parse(state: &serde_json::Value) -> Result<Option<Self>> {
        Option::deserialize(state).map_err(|error| {
            Fault::new(Reason::ErrCheckpointUnreadable, format!("the checkpoint is not a Kafka sink's: {error}"))
        })
    }

    pub(crate) fn is_transactional(state: &serde_json::Value) -> Result<bool> {
        Ok(Self::parse(state)?.is_some_and(|state| state.transactional))
    }

    /// Successors keep keys on their partitions. No transaction is open once all slots have handed over.
    pub(crate) fn seed(states: &[serde_json::Value]) -> Result<serde_json::Value> {
        let mut partitions = BTreeMap::<String, i32>::new();
        for state in states {
            for (topic, count) in Self::parse(state)?.into_iter().flat_map(|state| state.partitions) {
                partitions.entry(topic).and_modify(|lowest| *lowest = count.min(*lowest)).or_insert(count);
            }
        }
        Ok(serde_json::json!({ "partitions": partitions }))
    }
}

impl Topics {
    /// `state` is from the checkpoint, or null.
    pub(crate) async fn open(
        settings: Arc<KafkaSettings>,
        admin: Admin,
        caution: Caution,
        state: &serde_json::Value,
    ) -> Result<Self> {
        let state = State::parse(state)?;
        let was_transactional = state.as_ref().is_some_and(|state| state.transactional);
        if was_transactional
            && settings.delivery == Delivery::AtLeastOnce
            && let Err(error) = transaction::end_predecessors(&admin.connector).await
        {
            tracing::warn!(%error, "a transaction of the last worker may hold up consumers until it times out");
        }
        let (open, numbers) = Default::default();
        let mut topics = Self {
            settings,
            admin,
            caution,
            open,
            numbers,
            recent: None,
            blocking: None,
            dead_letters: None,
            next_to_read: 0,
        };
        if let Some(name) = &topics.settings.topic {
            let kept = state.and_then(|state| state.partitions.get(name).copied()).filter(|&count| count > 0);
            topics.add(Topic::open_own(&topics.admin, &topics.settings, name, kept).await?);
        }
        if let Some(mut topic) = dead_letters::open(&topics.admin, &topics.settings).await? {
            (topic.ceiling, topics.dead_letters) = (topics.caution.ceiling(&topic.limit), Some(topics.open.len()));
            topics.open.push(topic);
        }
        Ok(topics)
    }

    pub(crate) fn state(&self) -> serde_json::Value {
        let own = self.open.iter().take(1).filter(|topic| topic.is_own);
        let partitions = BTreeMap::from_iter(own.map(|topic| (topic.name(), topic.partitions)));
        match self.settings.delivery {
            Delivery::AtLeastOnce => serde_json::json!({ "partitions": partitions }),
            Delivery::ExactlyOnce => serde_json::json!({ "partitions": partitions, "transactional": true }),
        }
    }

    /// The number of that topic, or of the feed's own, if it is open.
    #[inline]
    pub(crate) fn find(&mut self, name: Option<&Arc<str>>) -> Option<usize> {
        match (name, &self.recent) {
            (None, _) => self.settings.topic.is_some().then_some(0),
            (Some(name), Some((recent, number))) if Arc::ptr_eq(name, recent) => Some(*number),
            (Some(name), _) => Some(self.recent.insert((name.clone(), *self.numbers.get(name)?)).1),
        }
    }

    /// Opens those that are not open yet, and creates those that are missing, all together.
    pub(crate) async fn open_named(&mut self, names: &[Arc<str>]) -> Result<()> {
        let Self { settings, admin, .. } = &*self;
        let new: BTreeSet<&str> =
            names.iter().map(|name| &**name).filter(|name| !self.numbers.contains_key(*name)).collect();
        if new.contains(settings.checkpoint_topic.as_str()) {
            let message = format!("changes are routed to {}, the checkpoint's topic", settings.checkpoint_topic);
            return Err(Fault::new(Reason::ErrTopicConfig, message).with_remedy("Route them to another topic."));
        }
        if let Some(name) = settings.dead_letter_topic.as_ref().filter(|name| new.contains(name.as_str())) {
            return Err(Fault::new(
                Reason::ErrTopicConfig,
                format!("changes are routed to {name}, the dead-letter topic"),
            )
            .with_remedy("Route them to another topic, or change sink.dead-letter-topic."));
        }
        let new: Vec<String> = new.into_iter().map(str::to_owned).collect();
        let counts = admin.partition_counts(&new).await?;
        let missing: Vec<String> = new.iter().filter(|name| !counts.contains_key(*name)).cloned().collect();
        if let Some(first) = missing.first() {
            require_auto_create(settings, first, "")?;
            let partitions = settings.partition_num.unwrap_or(BROKER_DEFAULT);
            admin.create(&missing, partitions, settings.replication_factor, &settings.topic_config).await?;
        }
        for reading in Reading::take(admin, settings, &new).await? {
            self.add(Topic::named(reading));
        }
        Ok(())
    }

    /// Reads the next few again, and the one that blocks the feed. Give the outcome to `update`.
    pub(crate) fn read_some(&mut self) -> impl Future<Output = Result<Vec<Reading>>> + Send + use<> {
        let count = self.open.len();
        let turn = (self.next_to_read..).take(READ_AT_ONCE.min(count)).map(|number| number % count);
        let numbers: BTreeSet<usize> = turn.chain(self.blocking).collect();
        self.next_to_read = (self.next_to_read + READ_AT_ONCE).checked_rem(count).unwrap_or(0);
        let names: Vec<String> = numbers.into_iter().map(|number| self.open[number].name().to_owned()).collect();
        let (admin, settings) = (self.admin.clone(), self.settings.clone());
        async move {
            let readings = Reading::take_each(&admin, &settings, &names).await?;
            // The topic of a dropped table may have been deleted, which must not hide the others' limits.
            match readings.iter().any(Result::is_ok) {
                true => Ok(readings.into_iter().flatten().collect()),
                false => readings.into_iter().collect(),
            }
        }
    }

    /// Returns whether a topic has another count of partitions.
    pub(crate) fn update(&mut self, readings: Vec<Reading>) -> bool {
        let mut is_repartitioned = false;
        for reading in readings {
            let name = reading.limit.topic.as_str();
            let dead_letters = self.dead_letters.filter(|&number| self.open[number].name() == name);
            let Some(number) = self.numbers.get(name).copied().or(dead_letters) else { continue };
            let topic = &mut self.open[number];
            let partitions = topic.partitions;
            topic.update(reading);
            topic.ceiling = self.caution.ceiling(&topic.limit);
            is_repartitioned |= topic.partitions != partitions;
        }
        is_repartitioned
    }

    /// The client has one batch size for all topics.
    pub(crate) fn batch_bytes(&self) -> u64 {
        /// Larger batches gain nothing, and this one fits Kafka's default limit even when K is unknown.
        const MAX_BATCH_BYTES: u64 = 1_000_000;
        let batched = self.open.iter().enumerate().filter(|(number, _)| Some(*number) != self.dead_letters);
        let limits = batched.flat_map(|(_, topic)| [Some(topic.limit.max_message_bytes), topic.ceiling]);
        limits.flatten().fold(MAX_BATCH_BYTES.min(self.settings.max_message_bytes), u64::min)
    }

    pub(crate) fn note_refusal(&self, number: usize) {
        self.caution.note_refusal(&self.open[number].limit, self.batch_bytes());
    }

    pub(crate) fn all(&self) -> &[Topic] {
        &self.open
    }

    /// Of the first few topics, and of the one that blocked a change last.
    pub(crate) fn limits(&self) -> Vec<TopicLimit> {
        let later = self.blocking.filter(|&number| number >= SHOWN).map(|number| &self.open[number]);
        self.open.iter().take(SHOWN).chain(later).map(|topic| topic.limit.clone()).collect()
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        self.open.iter().flat_map(Topic::warnings).take(SHOWN)
    }

    fn add(&mut self, mut topic: Topic) {
        topic.ceiling = self.caution.ceiling(&topic.limit);
        self.numbers.insert(topic.name().into(), self.open.len());
        self.open.push(topic);
    }
}

impl Index<usize> for Topics {
    type Output = Topic;

    fn index(&self, number: usize) -> &Topic {
        &self.open[number]
    }
}

impl IndexMut<usize> for Topics {
    fn index_mut(&mut self, number: usize) -> &mut Topic {
        &mut self.open[number]
    }
}
