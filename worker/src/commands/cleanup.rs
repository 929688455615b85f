use std::path::PathBuf;

use changefeed_model::Result;

use crate::feed::Feed;

#[derive(clap::Args)]
pub struct Cleanup {
    /// The feed's file. Stop its worker first
    file: PathBuf,
}

impl Cleanup {
    pub async fn execute(self) -> Result<()> {
        let destination = Feed::load(&self.file)?.destination()?;
        destination.forget().await?;
        tracing::info!(checkpoint = destination.checkpoint_location(), "the checkpoint is gone");
        Ok(())
    }
}
