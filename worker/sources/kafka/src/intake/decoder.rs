//! Takes a message whole or rejects it whole, and fetches what it refers to.

use std::sync::Arc;

use changefeed_crds::filter::TableFilter;
use changefeed_kafka_client::headers;
use changefeed_model::{
    ClaimStore, Fault, KafkaOrigin, MessageReader, Need, Origin, ReadRows, Reading, Reason, Registry, Rejected, Result,
    RowOp, TableName, Unread,
};
use rdkafka::Message;
use rdkafka::message::BorrowedMessage;
use tokio::runtime::Handle;

use super::search::Search;
use super::{Item, Outlet};
use crate::topic::Link;

/// A claim may hold a message that names a schema or two. More would be a loop.
const MOST_NEEDS: usize = 1024;
/// A reader's complaint may quote a part of the message.
const MAX_CAUSE_CHARS: usize = 400;

/// Which of the rows that came with only their key the sink can carry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeyOnly {
    None,
    /// A database deletes by the key.
    Deletes,
    /// Its messages can say that they have only the key.
    All,
}

pub(crate) struct Decoder {
    pub(crate) reader: Box<dyn MessageReader>,
    pub(crate) registry: Option<Arc<dyn Registry>>,
    pub(crate) claims: Option<Arc<dyn ClaimStore>>,
    pub(crate) filter: TableFilter,
    pub(crate) key_only: KeyOnly,
    pub(crate) link: Link,
    pub(crate) topic: Arc<str>,
    pub(crate) runtime: Handle,
}

enum Failure {
    /// A request may skip the message.
    OfMessage(Fault),
    Other(Fault),
}

impl Decoder {
    /// Blocks the thread, until `outlet` is closed at most. An error says nothing about the message.
    pub(super) fn decode(&mut self, message: &BorrowedMessage<'_>, outlet: &Outlet) -> Result<Item> {
        let origin = origin_of(&self.topic, message);
        let bytes = [message.key(), message.payload()].into_iter().flatten().map(<[u8]>::len).sum();
        if !self.is_wanted(message) {
            return Ok(Item::Message { origin, readings: Vec::new(), bytes });
        }
        let placed = |mut fault: Fault| {
            fault.message = format!("{origin}: {}", fault.message);
            fault
        };
        match self.read(message, &origin, outlet) {
            Ok(readings) => Ok(Item::Message { origin, readings, bytes }),
            Err(Failure::OfMessage(fault)) => {
                Ok(Item::Rejected(Box::new(Rejected { fault: placed(fault), origin, bytes })))
            }
            Err(Failure::Other(fault)) => Err(placed(fault)),
        }
    }

    pub(super) fn is_wanted(&self, message: &BorrowedMessage<'_>) -> bool {
        self.link.settings.header_filter.as_ref().is_none_or(|filter| filter.matches(&headers(message)))
    }

    fn read(
        &mut self,
        message: &BorrowedMessage<'_>,
        place: &KafkaOrigin,
        outlet: &Outlet,
    ) -> Result<Vec<Reading>, Failure> {
        let (origin, mut has_searched) = (Origin::Kafka(place.clone()), false);
        for _ in 0..MOST_NEEDS {
            match self.reader.read(message.key(), message.payload(), &origin) {
                Ok(mut readings) => {
                    for reading in &mut readings {
                        if let Reading::Rows(rows @ ReadRows { is_key_only: true, .. }) = reading {
                            self.admit_key_only(rows)?;
                        }
                    }
                    return Ok(readings);
                }
                Err(Unread::Needs(Need::Definition { table, commit_ts, .. })) if !self.captures(&table) => {
                    return Ok(vec![Reading::Rows(ReadRows::stand_in(table, commit_ts, origin))]);
                }
                Err(Unread::Needs(Need::Definition { table, version, .. })) if !has_searched => {
                    has_searched = true;
                    if !(Search { decoder: self, table: &table, version, outlet })
                        .around(place)
                        .map_err(Failure::Other)?
                    {
                        return Err(undefined(&table, version));
                    }
                }
                Err(Unread::Needs(need)) => {
                    let content = self.fetch(&need, outlet)?;
                    self.reader.supply(need, content).map_err(rejected)?;
                }
                Err(unread) => return Err(rejected(unread)),
            }
        }
        Err(rejected(Unread::Malformed(format!("it refers to more than {MOST_NEEDS} schemas and claims"))))
    }

    fn fetch(&self, need: &Need, outlet: &Outlet) -> Result<Vec<u8>, Failure> {
        let fetching = async {
            match (need, &self.registry, &self.claims) {
                (Need::Schema(id), Some(registry), _) => registry.fetch(*id).await.map(String::into_bytes),
                (Need::Claim(name), _, Some(claims)) => claims.get(name).await,
                (Need::Claim(_), ..) => {
                    Err(Fault::new(Reason::ErrMessageRejected, format!("the message needs {need}")).with_remedy(
                        "Give source.kafka-config.large-message-handle the writer's claim-check-storage-uri.",
                    ))
                }
                _ => Err(Fault::new(Reason::ErrMessageRejected, format!("the message needs {need}"))),
            }
        };
        self.wait_for(fetching, outlet).map_err(|fault| match fault.reason {
            // The id may be garbage, and the claim may have expired.
            Reason::ErrMessageRejected | Reason::ErrClaimStoreAccessDenied => Failure::OfMessage(fault),
            Reason::ErrSchemaRejected => Failure::OfMessage(
                Fault::new(Reason::ErrMessageRejected, fault.message)
                    .with_remedy("Set source.schema-registry to the registry that the topic was written with."),
            ),
            _ => Failure::Other(of_source_registry(fault)),
        })
    }

    pub(super) fn wait_for<T>(&self, work: impl Future<Output = Result<T>>, outlet: &Outlet) -> Result<T> {
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                () = outlet.closed() => Err(Fault::new(Reason::Draining, "the source was closed")),
                outcome = work => outcome,
            }
        })
    }

    fn admit_key_only(&self, rows: &mut ReadRows) -> Result<(), Failure> {
        let table = &rows.batch.table().name;
        match self.key_only {
            _ if !self.captures(table) => {}
            KeyOnly::Deletes if rows.batch.op() == RowOp::Delete => {}
            KeyOnly::All => {
                if let Origin::Kafka(origin) = rows.batch.origin_mut() {
                    origin.is_key_only = true;
                }
            }
            KeyOnly::None | KeyOnly::Deletes => {
                let message = format!("the message has only the key of a row of {table}, which the sink cannot carry");
                return Err(Failure::OfMessage(Fault::new(Reason::ErrIncompleteRow, message).with_remedy(
                    "Have the topic's writer use claim-check for large rows. A Kafka sink passes such a row on with \
                     large-message-handle-option: handle-key-only.",
                )));
            }
        }
        Ok(())
    }

    fn captures(&self, table: &TableName) -> bool {
        self.filter.matches(&table.schema, &table.table)
    }
}

pub(super) fn origin_of(topic: &Arc<str>, message: &BorrowedMessage<'_>) -> KafkaOrigin {
    let (partition, offset, timestamp_millis) =
        (message.partition(), message.offset(), message.timestamp().to_millis());
    KafkaOrigin { topic: topic.clone(), partition, offset, timestamp_millis, is_key_only: false }
}

/// The registry's client names the sink's keys in its remedies.
pub fn of_source_registry(fault: Fault) -> Fault {
    let remedy = fault.remedy().replace("sink.schema-registry", "source.schema-registry");
    fault.with_remedy(remedy)
}

fn rejected(unread: Unread) -> Failure {
    let cause = unread.to_string();
    Failure::OfMessage(Fault::new(Reason::ErrMessageRejected, format!("{cause:.MAX_CAUSE_CHARS$}")).with_remedy(
        "Make source.protocol and its options agree with the topic's writer, or leave others' messages out with \
         source.header-filter.",
    ))
}

fn undefined(table: &TableName, version: u64) -> Failure {
    let message = format!("no message of the topic has version {version} of the definition of {table}");
    Failure::OfMessage(
        Fault::new(Reason::ErrMessageRejected, message).with_remedy(
            "Wait for the writer's next bootstrap message, or have it send them: the feed goes on by itself.",
        ),
    )
}
