use std::path::PathBuf;

use changefeed_model::{Reason, Result, Stored};

use crate::feed::Feed;

#[derive(clap::Args)]
pub struct Cleanup {
    /// The feed's file. Stop its worker first
    file: PathBuf,
}

impl Cleanup {
    pub async fn execute(self) -> Result<()> {
        let feed = Feed::load(&self.file)?;
        let destination = feed.destination()?;
        match destination.read().await {
            Ok(Stored { checkpoint: Some(found), .. }) => {
                found.check_feed(&feed.identity(), &destination.checkpoint_location())?
            }
            // Deleting a checkpoint that cannot be read is how a feed starts over.
            Err(fault) if fault.reason != Reason::ErrCheckpointUnreadable => return Err(fault),
            _ => {}
        }
        destination.forget().await?;
        tracing::info!(checkpoint = destination.checkpoint_location(), "the checkpoint is gone");
        Ok(())
    }
}
