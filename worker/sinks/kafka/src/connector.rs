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
    shared: shared::Connector,
}

impl Connector {
    pub(crate) fn new(settings: KafkaSettings, secrets: Arc<dyn Secrets>) -> Self {
        let cluster = Cluster {
            side: Side::Sink,
            brokers: settings.brokers.clone(),
            client_id: settings.client_id.clone(),
            dial_timeout: settings.dial_timeout,
            credentials: settings.credentials.clone(),
            security: settings.security.clone(),
            transactional_id: Some(settings.checkpoint_topic.clone()),
        };
        Self { settings: Arc::new(settings), shared: shared::Connector::new(cluster, secrets) }
    }

    /// The same settings, with that one's sessions.
    pub(crate) fn through(&self, shared: shared::Connector) -> Self {
        Self { settings: self.settings.clone(), shared }
    }

    pub(crate) fn producer_config(&self) -> ClientConfig {
        producer_config(self.config(), &self.settings)
    }
}

impl Deref for Connector {
    type Target = shared::Connector;

    fn deref(&self) -> &Self::Target {
        &self.shared
    }
}
