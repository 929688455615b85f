//! What refusals have taught about a limit that cannot be read, or that is not what it reads.
//!
//! The client does not split a refused batch, so without this a feed would send the same batch, and
//! have it refused, for ever.

use std::sync::{Arc, Mutex};

use changefeed_crds::report::{LimitSource, TopicLimit};
use changefeed_crds::settings::KafkaSettings;

use crate::client::lock;

/// Larger batches gain nothing, and this one fits Kafka's default limit even when K is unknown.
const MAX_BATCH_BYTES: u64 = 1_000_000;

/// Clones share what is learnt, so it outlives the sink that was refused.
#[derive(Clone, Default)]
pub(crate) struct Caution {
    shared: Arc<Mutex<Lessons>>,
    /// As of the last review.
    ceiling: Option<Ceiling>,
}

#[derive(Default)]
struct Lessons {
    /// The K that was believed at a refusal that has not been reviewed yet.
    refused_under: Option<u64>,
    ceiling: Option<Ceiling>,
}

/// A batch size to keep below, for as long as K reads the same.
#[derive(Clone, Copy)]
struct Ceiling {
    believed: u64,
    batch_bytes: u64,
}

impl Caution {
    pub(crate) fn note_refusal(&self, believed: &TopicLimit) {
        lock(&self.shared).refused_under = Some(believed.max_message_bytes);
    }

    /// Call it with a freshly read K. Unless a change of K explains the last refusal, batches shrink.
    pub(crate) fn review(&mut self, settings: &KafkaSettings, limit: &TopicLimit) {
        let mut lessons = lock(&self.shared);
        self.ceiling = lessons.ceiling;
        if let Some(believed) = lessons.refused_under.take().filter(|&believed| believed == limit.max_message_bytes) {
            self.ceiling = Some(Ceiling { believed, batch_bytes: self.batch_bytes(settings, limit) / 4 });
        }
        lessons.ceiling = self.ceiling;
    }

    /// Whether the broker might refuse a message that is within K.
    pub(crate) fn doubts(&self, limit: &TopicLimit) -> bool {
        limit.source == LimitSource::Fallback || self.ceiling_under(limit).is_some()
    }

    pub(crate) fn batch_bytes(&self, settings: &KafkaSettings, limit: &TopicLimit) -> u64 {
        self.ceiling_under(limit)
            .unwrap_or(MAX_BATCH_BYTES)
            .min(settings.max_message_bytes)
            .min(limit.max_message_bytes)
    }

    fn ceiling_under(&self, limit: &TopicLimit) -> Option<u64> {
        self.ceiling.filter(|ceiling| ceiling.believed == limit.max_message_bytes).map(|ceiling| ceiling.batch_bytes)
    }
}
