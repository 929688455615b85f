//! Asks the brokers for the ACLs that the feed will need.

use std::time::Duration;

use changefeed_crds::settings::KafkaSettings;
use changefeed_kafka_client::{denied, lacking};
use changefeed_model::Result;
use rdkafka::bindings::rd_kafka_AclOperation_t as Operation;

use crate::admin::Admin;
use crate::client::blocking;

/// A start is not held up for longer. What is missed shows at the first write.
const PATIENCE: Duration = Duration::from_secs(2);

/// Those that the settings name outright.
fn own_topics(settings: &KafkaSettings) -> impl Iterator<Item = &String> {
    settings.topic.iter().chain([&settings.checkpoint_topic]).chain(&settings.dead_letter_topic)
}

/// Asks the brokers what the feed may do with its own topics, if they exist.
pub(super) async fn of_existing_topics(admin: &Admin) -> Result<()> {
    let (settings, client) = (admin.connector.settings.clone(), admin.client()?);
    blocking(move || {
        let topics = Vec::from_iter(own_topics(&settings).map(String::as_str));
        for described in client.describe(&topics, PATIENCE).unwrap_or_default() {
            if described.forbids(Operation::RD_KAFKA_ACL_OPERATION_WRITE) {
                let topic = described.name;
                return Err(lacking(&format!("write to topic {topic}"), &format!("Write on topic {topic}")));
            }
        }
        Ok(())
    })
    .await
}

/// Asks whether the feed may create those that are missing.
pub(super) async fn to_create_topics(admin: &Admin) -> Result<()> {
    let settings = &admin.connector.settings;
    for topic in own_topics(settings).filter(|_| settings.auto_create_topic) {
        if admin.partition_count(topic).await?.is_none() {
            let verdict = admin.rehearse_creation(topic).await?;
            verdict.and_then(|code| denied(&format!("create topic {topic}"), code)).map_or(Ok(()), Err)?;
        }
    }
    Ok(())
}
