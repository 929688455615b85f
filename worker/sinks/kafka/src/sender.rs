//! The size rule: whether a change is sent in the stream, sent alone, or blocks the feed.
//!
//! All messages of a change are checked against K before the first is sent, and a change that does not
//! fit blocks everything behind it. A message that only the broker can judge goes alone, after all
//! earlier ones are acknowledged, so its refusal blocks the feed just as cleanly. A refusal that comes
//! as a surprise, because K was lowered, fails the sink; the next one reads K again.

use std::ops::Range;
use std::sync::Arc;

use changefeed_crds::settings::{Compression, KafkaSettings};
use changefeed_model::{Messages, Result, Written};

use crate::awaited::Awaited;
use crate::caution::Caution;
use crate::client::is_size_refusal;
use crate::size::batch_size;
use crate::stream::{Stream, undelivered};
use crate::topic::Topic;
use crate::window::Window;

pub(crate) struct Sender {
    pub(crate) settings: Arc<KafkaSettings>,
    pub(crate) topic: Topic,
    pub(crate) caution: Caution,
    pub(crate) window: Arc<Window>,
    pub(crate) stream: Stream,
    alone: Awaited,
    /// The changes taken, and so the number of the one being sent.
    pub(crate) taken: u64,
    /// The largest size that the broker has accepted from this sink when it was in doubt.
    proven: u64,
    /// Set while the broker's refusal blocks a change.
    refusal: Option<Refusal>,
    /// The count and size of the messages that went alone.
    pub(crate) sent_alone: (u64, u64),
}

#[derive(Clone, Copy)]
struct Refusal {
    /// How many of the change's messages were stored before it, which are not sent again.
    stored: usize,
    limit: u64,
}

impl Sender {
    pub(crate) fn new(
        settings: Arc<KafkaSettings>,
        topic: Topic,
        mut caution: Caution,
        alone: Awaited,
    ) -> Result<Self> {
        caution.review(&settings, &topic.limit);
        let window = Arc::<Window>::default();
        let batch_bytes = caution.batch_bytes(&settings, &topic.limit);
        let stream = Stream::new(&settings, topic.partitions, batch_bytes, window.clone())?;
        Ok(Self {
            settings,
            topic,
            caution,
            window,
            stream,
            alone,
            taken: 0,
            proven: 0,
            refusal: None,
            sent_alone: (0, 0),
        })
    }

    /// Sends the messages of one change to each of those partitions.
    pub(crate) async fn send(
        &mut self,
        messages: &Messages,
        partitions: Range<i32>,
        now_millis: u64,
        subject: impl Fn() -> String,
    ) -> Result<Written> {
        let limit = self.topic.limit.max_message_bytes;
        let largest = messages.iter().map(batch_size).max().unwrap_or(0);
        let blocked = |sender: &Self, refused| {
            Ok(Written::Blocked(sender.topic.too_large(&sender.settings, &subject(), largest, refused)))
        };
        if largest > limit && self.settings.compression == Compression::None {
            return blocked(self, false);
        }

        let limit_in_doubt = self.caution.doubts(&self.topic.limit);
        let broker_decides = largest > limit || (limit_in_doubt && largest > self.proven) || self.refusal.is_some();
        if !broker_decides {
            for partition in partitions {
                for message in messages.iter() {
                    self.stream.send(self.taken, partition, message, batch_size(message), now_millis).await?;
                }
            }
            return Ok(Written::All);
        }

        let verdict_stands =
            self.refusal.is_some_and(|refusal| refusal.limit == limit) && largest > limit && !limit_in_doubt;
        if verdict_stands || !self.send_alone(messages, partitions).await? {
            return blocked(self, true);
        }
        if largest <= limit {
            self.proven = self.proven.max(largest);
        }
        Ok(Written::All)
    }

    /// A watermark is no change, so it may pass a blocked one and leaves what is known of that alone.
    pub(crate) async fn broadcast_watermark(&mut self, messages: &Messages, now_millis: u64) -> Result<()> {
        let refusal = self.refusal.take();
        let written = self.send(messages, 0..self.topic.partitions, now_millis, || "a watermark".to_owned()).await;
        self.refusal = refusal;
        match written? {
            Written::All => Ok(()),
            Written::Blocked(fault) => Err(fault),
        }
    }

    /// Returns whether the broker took them all.
    async fn send_alone(&mut self, messages: &Messages, partitions: Range<i32>) -> Result<bool> {
        self.stream.flush().await?;
        let already_stored = self.refusal.take().map_or(0, |refusal| refusal.stored);
        let count = messages.iter().len();
        for (round, partition) in partitions.enumerate() {
            for (index, message) in messages.iter().enumerate() {
                let stored = round * count + index;
                if stored < already_stored {
                    continue;
                }
                match self.alone.send(self.topic.name(), partition, message.key, Some(message.value)).await {
                    Ok(_) => self.sent_alone = (self.sent_alone.0 + 1, self.sent_alone.1 + batch_size(message)),
                    Err(code) if is_size_refusal(code) => {
                        self.refusal = Some(Refusal { stored, limit: self.topic.limit.max_message_bytes });
                        return Ok(false);
                    }
                    Err(code) => return Err(undelivered(self.topic.name(), code)),
                }
            }
        }
        Ok(true)
    }
}
