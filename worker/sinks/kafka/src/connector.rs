//! The shared connector, with the sink's settings beside it.

use std::ops::Deref;
use std::sync::Arc;

use changefeed_crds::settings::KafkaSettings;
pub(crate) use changefeed_kafka_client::Context;
use changefeed_kafka_client::{self as shared, Cluster, Side};
use changefeed_model::Secrets;
use rdkafka::ClientConfig;

use crate::client::producer_config;

#[derive(Clone)]
pub(crate) struct Connector {
    pub(crate) settings: Arc<KafkaSettings>,
    /// The worker's index, which is its partition of the checkpoint topic.
    pub(crate) slot: i32,
    shared: shared::Connector,
}

impl Connector {
    pub(crate) fn new(settings: KafkaSettings, secrets: Arc<dyn Secrets>) -> Self {
        Self::of_slot(Arc::new(settings), secrets, 0)
    }

    pub(crate) fn of_slot(settings: Arc<KafkaSettings>, secrets: Arc<dyn Secrets>, slot: i32) -> Self {
        let cluster = Cluster {
            side: Side::Sink,
            brokers: settings.brokers.clone(),
            client_id: settings.client_id.clone(),
            dial_timeout: settings.dial_timeout,
            credentials: settings.credentials.clone(),
            security: settings.security.clone(),
            transactional_id: Some(transactional_id(&settings, slot)),
        };
        Self { settings, slot, shared: shared::Connector::new(cluster, secrets) }
    }

    /// The same settings, with that one's sessions.
    pub(crate) fn through(&self, shared: shared::Connector) -> Self {
        Self { settings: self.settings.clone(), slot: self.slot, shared }
    }

    pub(crate) fn producer_config(&self) -> ClientConfig {
        producer_config(self.config(), &self.settings)
    }

    pub(crate) fn transactional_id(&self) -> String {
        transactional_id(&self.settings, self.slot)
    }

    pub(crate) fn slot_location(&self) -> String {
        match self.slot {
            0 => format!("topic {}", self.settings.checkpoint_topic),
            slot => format!("partition {slot} of topic {}", self.settings.checkpoint_topic),
        }
    }
}

/// No topic has a slash in its name, so no other feed has the same.
fn transactional_id(settings: &KafkaSettings, slot: i32) -> String {
    if slot == 0 { settings.checkpoint_topic.clone() } else { format!("{}/{slot}", settings.checkpoint_topic) }
}

impl Deref for Connector {
    type Target = shared::Connector;

    fn deref(&self) -> &Self::Target {
        &self.shared
    }
}
