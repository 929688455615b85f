use std::path::PathBuf;

use changefeed_model::{Fault, Reason, Result};
use changefeed_source_mysql::debezium_offset;
use serde_json::json;

use crate::feed::Feed;
use crate::shares::whole_checkpoint;

#[derive(clap::Args)]
pub struct Position {
    /// The feed's file. Of its Secrets only the sink's are needed
    file: PathBuf,
    /// Where to find Secrets that FILE lacks, as DIR/<name>/<key>
    #[arg(long, value_name = "DIR")]
    secrets_dir: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The connector's topic.prefix, if that is not the feed's sink.debezium.topic-prefix
    #[arg(long, value_name = "PREFIX")]
    topic_prefix: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// As in status
    Text,
    /// The body for Kafka Connect's PATCH /connectors/NAME/offsets
    Debezium,
}

impl Position {
    pub async fn execute(self) -> Result<()> {
        let feed = Feed::load(&self.file, self.secrets_dir)?;
        let destination = feed.destination();
        let location = destination.checkpoint_location();
        let checkpoint = destination.read().await?.checkpoint.ok_or_else(|| {
            Fault::new(Reason::ErrCheckpointLost, format!("there is no checkpoint in {location}"))
                .with_remedy("Give the file of a feed that has run, with the same name and namespace.")
        })?;
        checkpoint.check_feed(&feed.identity().feed, &location)?;
        let position = whole_checkpoint(&feed, &*destination, checkpoint).await?.position;
        if self.format == Format::Text {
            println!("{position}");
            return Ok(());
        }

        if feed.settings.source.kafka().is_some() {
            return Err(Fault::new(
                Reason::ErrInvalidSpec,
                "a Debezium offset is a place in a binlog, and the feed reads a topic",
            )
            .with_remedy("Give the file of the feed that writes the topic, or leave out --format."));
        }
        let prefix = feed.connect_settings().and_then(|connect| Some(connect.topics.as_ref()?.prefix.clone()));
        let prefix = self.topic_prefix.or(prefix).ok_or_else(|| {
            Fault::new(Reason::ErrInvalidSpec, "Debezium keeps an offset under its topic.prefix, and the feed has none")
                .with_remedy("Give the connector's with --topic-prefix.")
        })?;
        let offset = debezium_offset(&position)?;
        if let Some(partial) = &position.partial {
            eprintln!(
                "warning: the feed has sent a part of transaction {}. The offset lies before it, so Debezium sends \
                 that part again.",
                partial.transaction
            );
        }
        if !position.boundary.floors.is_empty() {
            eprintln!(
                "warning: the offset is that of the worker that is furthest behind, so Debezium sends again what \
                 others have delivered beyond it. To avoid that, set spec.workers to 1 and let the feed catch up."
            );
        }
        println!("{}", json!({"offsets": [{"partition": {"server": prefix}, "offset": offset}]}));
        Ok(())
    }
}
