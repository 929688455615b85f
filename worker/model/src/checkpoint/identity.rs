//! Whose a checkpoint is. Another feed has passed over rows that this one needs, so its position must not be used.
//!
//! Feeds differ by name or, where one name is used in two clusters, by their resources' uids. A resource that was
//! deleted and created again has a new uid too, and is to resume. So a checkpoint may pass to a new resource, but
//! never back to one that has lost it, nor to one that has been turned away.

use serde::{Deserialize, Serialize};

use crate::{Checkpoint, Fault, Reason, Result, Stored};

const RESOURCES_KEPT: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Identity {
    /// `namespace/name`
    pub feed: String,
    /// A feed that runs from a file need not have one.
    pub uid: Option<String>,
}

/// The note of a feed that was turned away from a checkpoint, by which the holder learns of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rival {
    pub identity: Identity,
    pub time_millis: u64,
}

impl Identity {
    /// Fails if the checkpoint is not this feed's, and cannot become so.
    pub fn check(&self, stored: &Stored, location: &str) -> Result<()> {
        let Some(checkpoint) = &stored.checkpoint else { return Ok(()) };
        checkpoint.check_feed(&self.feed, location)?;
        let Some(holder) = self.namesake(checkpoint) else { return Ok(()) };
        if self.uid.as_ref().is_some_and(|uid| checkpoint.resources.contains(uid)) {
            let message = format!("another resource named {} (uid {holder}) has taken {location} over", self.feed);
            return Err(Fault::new(Reason::ErrCheckpointTaken, message).with_remedy(
                "The checkpoint has passed changes that only the other feed has delivered. Give this feed a \
                 sink.checkpoint-topic or sink.checkpoint-database of its own, or in a store a prefix, and then accept \
                 the gap: kubectl changefeed reset NAME.",
            ));
        }
        // Without a uid, nothing could ever make it a new resource.
        if self.uid.is_some() && stored.rivals.iter().any(|rival| rival.identity == *self) {
            return Err(self.turned_away_by(holder, location));
        }
        Ok(())
    }

    /// The uid of the checkpoint's holder, if that is another resource.
    pub fn namesake<'a>(&self, checkpoint: &'a Checkpoint) -> Option<&'a str> {
        checkpoint.resources.last().map(String::as_str).filter(|&holder| Some(holder) != self.uid.as_deref())
    }

    pub fn turned_away_by(&self, holder: &str, location: &str) -> Fault {
        let message = format!("{location} is in use by another resource named {} (uid {holder})", self.feed);
        Fault::new(Reason::ErrCheckpointTaken, message).with_remedy(
            "Give this feed its own sink.checkpoint-topic or sink.checkpoint-database, or in a store its own prefix. \
             If it is to replace the other, stop the other, and then delete this one and create it again.",
        )
    }

    /// Makes this resource the checkpoint's holder. A feed without a uid only borrows it.
    pub fn hold(&self, checkpoint: &mut Checkpoint) {
        let resources = &mut checkpoint.resources;
        if self.uid.is_some() && resources.last() != self.uid.as_ref() {
            resources.extend(self.uid.clone());
            resources.drain(..resources.len().saturating_sub(RESOURCES_KEPT));
        }
    }
}

impl Rival {
    /// A feed renews its note this often for as long as it is turned away.
    pub const RENEWAL_MILLIS: u64 = 120_000;
    const LIFE_MILLIS: u64 = 300_000;

    /// For the holder's status, while the note is fresh.
    pub fn warning(&self, now_millis: u64) -> Option<String> {
        let Identity { feed, uid } = &self.identity;
        let uid = uid.as_ref().map(|uid| format!(" (uid {uid})")).unwrap_or_default();
        (now_millis.abs_diff(self.time_millis) < Self::LIFE_MILLIS).then(|| {
            format!(
                "Another feed, {feed}{uid}, is set to use this feed's checkpoint and was turned away. Give it a \
                 sink.checkpoint-topic or sink.checkpoint-database of its own, or in a store a prefix."
            )
        })
    }
}
