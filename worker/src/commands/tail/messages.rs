//! Prints Kafka topics.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use changefeed_codecs::{DecodeError, Decoded, Decoder, Need};
use changefeed_crds::settings::KafkaSettings;
use changefeed_model::{ClaimStore, Fault, Reason, Registry, Result};
use changefeed_sink_kafka::{Fetched, Next};
use serde::Serialize;
use tokio::runtime::Handle;

use super::print;
use super::topics::Topics;
use crate::feed::Feed;

#[derive(Serialize)]
struct Line<'a> {
    topic: &'a str,
    partition: i32,
    offset: i64,
    #[serde(flatten)]
    event: Decoded,
}

/// Decodes messages, and fetches what they refer to.
struct Reading {
    decoder: Decoder,
    registry: Option<Arc<dyn Registry>>,
    claims: Option<Arc<dyn ClaimStore>>,
    topics: Arc<Topics>,
    /// The topics of which a message has been decoded.
    understood: HashSet<String>,
    failure: Option<Fault>,
}

/// With no topics `named`, the feed's own.
pub async fn tail(
    feed: &Feed,
    sink: &KafkaSettings,
    named: Vec<String>,
    last: Option<u32>,
    follow: bool,
) -> Result<()> {
    let topics = Arc::new(if named.is_empty() { Topics::of(feed).await? } else { Topics::named(named) });
    let reading = Arc::new(Mutex::new(Reading {
        decoder: Decoder::new(&feed.settings.protocol, &feed.settings.codec),
        registry: feed.registry(),
        claims: feed.claim_store(),
        topics: topics.clone(),
        understood: HashSet::new(),
        failure: None,
    }));
    let shared = reading.clone();
    let show = move |message: Fetched<'_>| shared.lock().unwrap_or_else(PoisonError::into_inner).show(&message);

    let wanted = |topic: &str| topics.surely_include(topic) || topics.may_include(&feed.settings, topic);
    let secrets = Arc::new(feed.secrets.clone());
    if !changefeed_sink_kafka::tail(sink.clone(), secrets, wanted, last, follow, show).await? {
        return Err(Fault::new(Reason::ErrTopicConfig, format!("topic {} does not exist", topics.describe()))
            .with_remedy("Start the feed first, correct sink.uri, or name a topic with --topic."));
    }
    let mut reading = reading.lock().unwrap_or_else(PoisonError::into_inner);
    match (reading.failure.take(), reading.decoder.held_back()) {
        (Some(fault), _) => Err(fault),
        (None, 0) => Ok(()),
        (None, rows) => {
            let message = format!("{rows} rows are not shown, since no message describes their tables");
            Err(Fault::new(Reason::ErrUnsupportedEvent, message)
                .with_remedy("Wait for the next bootstrap message, with --follow."))
        }
    }
}

impl Reading {
    /// Blocks the thread.
    fn show(&mut self, message: &Fetched<'_>) -> Next {
        let &Fetched { topic, partition, offset, .. } = message;
        let is_first = !self.understood.contains(topic);
        let printed = match self.decode(message) {
            Ok(events) => {
                self.understood.extend(is_first.then(|| topic.to_owned()));
                let is_read = print(events.into_iter().map(|event| Line { topic, partition, offset, event }));
                is_read.map(|is_read| if is_read { Next::Message } else { Next::Nothing })
            }
            Err(fault)
                if is_first && fault.reason == Reason::ErrUnsupportedEvent && !self.topics.surely_include(topic) =>
            {
                eprintln!(
                    "note: topic {topic} is left out, since it does not seem to be the feed's: {}",
                    fault.message
                );
                Ok(Next::Topic)
            }
            Err(mut fault) => {
                fault.message = format!("{topic}, partition {partition}, offset {offset}: {}", fault.message);
                Err(fault)
            }
        };
        printed.unwrap_or_else(|fault| {
            self.failure = Some(fault);
            Next::Nothing
        })
    }

    fn decode(&mut self, message: &Fetched<'_>) -> Result<Vec<Decoded>> {
        let refused = |error: DecodeError| {
            Fault::new(Reason::ErrUnsupportedEvent, error.to_string()).with_remedy(
                "Check that the file has the protocol and the large-message-handle with which the topic was \
                     written, and that nothing else writes to it.",
            )
        };
        loop {
            match self.decoder.decode(message.key, message.value) {
                Err(DecodeError::Needs(need)) => {
                    let content = Handle::current().block_on(self.fetch(&need))?;
                    self.decoder.supply(need, content).map_err(refused)?;
                }
                outcome => return outcome.map_err(refused),
            }
        }
    }

    async fn fetch(&self, need: &Need) -> Result<Vec<u8>> {
        match (need, &self.registry, &self.claims) {
            (Need::Schema(id), Some(registry), _) => registry.fetch(*id).await.map(String::into_bytes),
            (Need::Claim(name), _, Some(claims)) => claims.get(name).await,
            _ => Err(Fault::new(
                Reason::ErrInvalidSpec,
                format!("the message needs {need}, and the feed has no such store"),
            )
            .with_remedy("Give the file the large-message-handle with which the topic was written.")),
        }
    }
}
