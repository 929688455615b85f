//! The size rule: whether a change is sent in the stream, sent alone, or blocks the feed.
//!
//! All messages of a change are checked against their topics' K before the first is sent, and a change that
//! does not fit blocks everything behind it. A message that only the broker can judge goes alone, after all
//! earlier ones are acknowledged: see `alone`. A refusal that comes as a surprise, because K was lowered,
//! fails the sink; the next one reads K again.

use std::sync::Arc;

use changefeed_crds::settings::{Compression, Delivery, KafkaSettings, Stubs};
use changefeed_model::{Fault, Message, Messages, Reason, Result, Written};

use crate::alone::Refusal;
use crate::awaited::Awaited;
use crate::checkpoint::SharedWriter;
use crate::meters::Fullest;
use crate::request_limit::RequestLimit;
use crate::size::batch_size;
use crate::stream::{Address, Stream};
use crate::subject::Subject;
use crate::topics::Topics;
use crate::window::Window;

pub(crate) struct Sender {
    pub(crate) settings: Arc<KafkaSettings>,
    pub(crate) topics: Topics,
    pub(crate) window: Arc<Window>,
    pub(crate) stream: Stream,
    pub(crate) alone: Awaited,
    checkpoints: SharedWriter,
    pub(crate) request_limit: RequestLimit,
    /// The changes taken, and so the number of the one being sent.
    pub(crate) taken: u64,
    /// For each message of that change.
    pub(crate) measures: Vec<Measure>,
    /// Set while the broker's refusal blocks a change.
    pub(crate) refusal: Option<Refusal>,
    /// The count and size of the messages that went alone.
    pub(crate) sent_alone: (u64, u64),
    pub(crate) fullest: Fullest,
}

#[derive(Clone, Copy)]
pub(crate) struct Measure {
    pub(crate) topic: usize,
    pub(crate) size: u64,
}

/// One change, among others.
#[derive(Clone, Copy)]
pub(crate) struct Encoded<'a> {
    pub(crate) messages: &'a Messages,
    pub(crate) index: usize,
    pub(crate) now_millis: u64,
}

impl Sender {
    pub(crate) async fn new(
        settings: Arc<KafkaSettings>,
        topics: Topics,
        alone: Awaited,
        checkpoints: SharedWriter,
    ) -> Result<Self> {
        let window = Arc::<Window>::default();
        if settings.delivery == Delivery::ExactlyOnce {
            checkpoints.lock().await.confirm_ownership().await?;
        }
        let stream = Stream::new(&topics, window.clone()).await?;
        let (request_limit, taken, measures, refusal, sent_alone) = Default::default();
        Ok(Self {
            settings,
            topics,
            window,
            stream,
            alone,
            checkpoints,
            request_limit,
            taken,
            measures,
            refusal,
            sent_alone,
            fullest: Fullest::default(),
        })
    }

    pub(crate) async fn send(&mut self, change: Encoded<'_>, subject: Subject<'_>) -> Result<Written> {
        if !self.measure(change) {
            Box::pin(self.open_topics(change)).await?;
        }
        let mut broker_decides = self.refusal.is_some();
        for (message, &measure) in change.messages.change(change.index).zip(&self.measures) {
            let topic = &self.topics[measure.topic];
            self.fullest.note(measure.size, topic.limit.max_message_bytes);
            if topic.is_compacted && message.key().is_none() {
                return Err(topic.needs_a_key(&self.settings, subject));
            }
            if topic.is_compacted && (message.key() == Some(&[]) || message.joining().is_some()) {
                return Err(topic.would_compact_away(&self.settings, subject));
            }
            if self.request_limit.needs_reading(measure.size) {
                Box::pin(self.request_limit.read(&self.topics.admin)).await;
            }
            if !self.request_limit.allows(measure.size) {
                return Ok(Written::Blocked(self.request_limit.exceeded(subject, measure.size, self.settings.stubs)));
            }
            let is_above = measure.size > topic.limit.max_message_bytes;
            let has_stubs = matches!(self.settings.stubs, Stubs::KeyOnly | Stubs::Claims);
            if is_above && (has_stubs || self.settings.compression == Compression::None) {
                return Ok(self.block(measure, subject, false));
            }
            broker_decides |= is_above || (topic.is_in_doubt() && measure.size > topic.proven);
        }
        if broker_decides {
            return Ok(match Box::pin(self.send_alone(change)).await? {
                None => Written::All,
                Some(refused) => self.block(refused, subject, true),
            });
        }
        for (message, &Measure { topic, size }) in change.messages.change(change.index).zip(&self.measures) {
            for partition in self.topics[topic].partitions_for(message.placement()) {
                self.stream.send(self.taken, Address { topic, partition }, message, size, change.now_millis).await?;
            }
        }
        Ok(Written::All)
    }

    pub(crate) fn fits(&mut self, message: Message<'_>) -> bool {
        let (Some(topic), size) = (self.topics.find(message.topic()), batch_size(message)) else { return false };
        let was_refused = self.refusal.is_some_and(|Refusal { of, .. }| of.topic == topic && size >= of.size);
        size <= self.topics[topic].limit.max_message_bytes && self.request_limit.allows(size) && !was_refused
    }

    /// A notice is no change, so it may pass a blocked one and leaves what is known of that alone.
    pub(crate) async fn send_notice(&mut self, notice: Encoded<'_>) -> Result<()> {
        let refusal = self.refusal.take();
        let written = self.send(notice, Subject::Notice).await;
        self.refusal = refusal;
        match written? {
            Written::All => Ok(()),
            Written::Blocked(fault) => Err(fault),
            Written::Underway => unreachable!("only a sink that runs DDL puts a change off"),
        }
    }

    /// Brings the stream in line with the topics. A new producer is the only way to another batch size,
    /// and must wait for the end of a transaction. So must `is_repartitioned`.
    pub(crate) async fn adapt_stream(&mut self, is_repartitioned: bool) -> Result<()> {
        if !is_repartitioned && self.topics.batch_bytes() == self.stream.batch_bytes {
            return self.stream.learn(&self.topics);
        }
        if self.stream.has_uncommitted() {
            self.stream.narrowed_to = Some(self.topics.batch_bytes());
            return self.stream.learn(&self.topics);
        }
        self.stream.flush().await?;
        self.checkpoints.lock().await.confirm_ownership().await?;
        self.stream = Stream::new(&self.topics, self.window.clone()).await?;
        Ok(())
    }

    /// Fails if a topic is not open.
    #[inline]
    fn measure(&mut self, change: Encoded<'_>) -> bool {
        self.measures.clear();
        change.messages.change(change.index).all(|message| {
            let measure = |topic| self.measures.push(Measure { topic, size: batch_size(message) });
            self.topics.find(message.topic()).map(measure).is_some()
        })
    }

    /// Opens the later changes' topics too, which saves many round trips. Trouble with one of those waits its turn.
    async fn open_topics(&mut self, change: Encoded<'_>) -> Result<()> {
        let own: Vec<_> = change.messages.change(change.index).filter_map(|message| message.topic().cloned()).collect();
        match self.topics.open_named(change.messages.topics()).await {
            Err(fault) if fault.reason != Reason::ErrSinkUnavailable => self.topics.open_named(&own).await?,
            outcome => outcome?,
        }
        self.adapt_stream(false).await?;
        self.measure(change).then_some(()).ok_or_else(|| Fault::new(Reason::ErrInternal, "a message has no topic"))
    }

    fn block(&mut self, Measure { topic, size }: Measure, subject: Subject<'_>, refused: bool) -> Written {
        self.topics.blocking = Some(topic);
        let mut fault = self.topics[topic].too_large(&self.settings, subject, size, refused);
        // Only a transaction can take them back, so a skip leaves them.
        if let Some(Refusal { stored: stored @ 1.., .. }) = self.refusal.filter(|_| !self.stream.is_transactional()) {
            fault.message += &format!("; earlier messages of this change that are delivered already: {stored}");
        }
        Written::Blocked(fault)
    }
}
