//! What new credentials must be able to do before the sink takes them.

use std::sync::Arc;

use changefeed_kafka_client::{Rotation, Session};
use changefeed_model::Result;

use super::rights;
use crate::admin::Admin;
use crate::checkpoint::Log;
use crate::connector::Connector;

pub(super) fn watch(connector: &Connector, session: &Arc<Session>) -> Rotation {
    let running = connector.clone();
    Rotation::watch(connector, session, move |trial| rehearse(running.through(trial)))
}

async fn rehearse(trial: Connector) -> Result<()> {
    let (admin, settings) = (Admin::new(&trial), &trial.settings);
    admin.partition_counts(&Vec::from_iter(settings.topic.iter().chain([&settings.checkpoint_topic]).cloned())).await?;
    Log::read(&admin).await?;
    rights::of_existing_topics(&admin).await
}
