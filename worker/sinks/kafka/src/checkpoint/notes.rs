//! The records beside the checkpoint: claims, and the notes of feeds that were turned away.

use std::sync::{Arc, Mutex};

use changefeed_model::{Fault, Reason, Result, Rival, unix_millis};
use serde::{Deserialize, Serialize};

use super::Key;
use crate::admin::Admin;
use crate::awaited::Awaited;
use crate::client::{lock, undelivered};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Claim {
    client: String,
    time_millis: u64,
}

impl Claim {
    pub(super) fn note(client: &str) -> Vec<u8> {
        to_bytes(&Self { client: client.to_owned(), time_millis: unix_millis() })
    }

    /// A newer worker's claim may mean more than its offset.
    pub(super) fn check(note: &[u8], slot: i32) -> Result<()> {
        serde_json::from_slice::<Self>(note).map(drop).map_err(|error| {
            Fault::new(Reason::ErrCheckpointUnreadable, format!("the checkpoint's last claim cannot be read: {error}"))
                .with_remedy(
                    format!(r#"Run the version that wrote it. If no worker did, write {{"client":"repair","time_millis":0}} under the key claim/{slot} to partition {slot} of the checkpoint topic."#),
                )
        })
    }
}

pub(super) fn parse_rival(note: &[u8]) -> Result<Rival> {
    serde_json::from_slice(note).map_err(|error| {
        Fault::new(Reason::ErrCheckpointUnreadable, format!("a note beside the checkpoint cannot be read: {error}"))
            .with_remedy("Run the version that wrote it. If no worker did, write a tombstone for its key.")
    })
}

pub(crate) async fn announce(admin: &Admin, rival: &Rival) -> Result<()> {
    let (settings, producer) = (&admin.connector.settings, Awaited::new(&admin.connector)?);
    let (topic, identity) = (&settings.checkpoint_topic, &rival.identity);
    let key = Key::Rival { name: format!("{}/{}", identity.feed, identity.uid.as_deref().unwrap_or_default()) };
    producer.look_up(topic, settings).await?;
    let slot = admin.connector.slot;
    let sent = producer.send(topic, slot, key.text(slot).as_bytes(), Some(&to_bytes(rival))).await;
    sent.map(drop).map_err(|code| undelivered(topic, code))
}

/// The notes that a writer last saw, shared with its sink's status.
#[derive(Clone, Default)]
pub(crate) struct Rivals(Arc<Mutex<Vec<Rival>>>);

impl Rivals {
    pub(super) fn set(&self, rivals: &[Rival]) {
        *lock(&self.0) = rivals.to_vec();
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        lock(&self.0).iter().filter_map(|rival| rival.warning(unix_millis())).collect()
    }
}

fn to_bytes(note: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(note).expect("a note has only string keys")
}
