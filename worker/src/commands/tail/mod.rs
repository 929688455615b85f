mod files;
mod messages;
mod topics;

use std::io::Write;
use std::path::PathBuf;

use changefeed_crds::settings::SinkSettings;
use changefeed_model::{Fault, Reason, Result};
use serde::Serialize;

use crate::feed::Feed;

#[derive(clap::Args)]
pub struct Tail {
    /// The feed's file
    file: PathBuf,
    /// Wait for new messages or files instead of stopping at the end
    #[arg(short, long)]
    follow: bool,
    /// Start this many offsets before the end of each partition, or in a store this many events before each table's end
    #[arg(long, value_name = "N")]
    last: Option<u32>,
    /// Exit when standard input ends, which is the only sign that the client of `kubectl exec` has gone
    #[arg(long, hide = true)]
    until_stdin_closes: bool,
    /// Read this Kafka topic instead of the feed's; * stands for any text. May be repeated
    #[arg(long, value_name = "NAME")]
    topic: Vec<String>,
    /// Where to find Secrets that FILE lacks, as DIR/<name>/<key>
    #[arg(long, value_name = "DIR")]
    secrets_dir: Option<PathBuf>,
}

impl Tail {
    pub async fn execute(self) -> Result<()> {
        if self.until_stdin_closes {
            std::thread::spawn(|| {
                let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
                std::process::exit(1);
            });
        }
        let feed = Feed::load(&self.file, self.secrets_dir)?;
        match &feed.settings.sink {
            SinkSettings::Kafka(sink) => messages::tail(&feed, sink, self.topic, self.last, self.follow).await,
            SinkSettings::Storage(sink) if self.topic.is_empty() => {
                files::tail(&feed, sink, self.last, self.follow).await
            }
            SinkSettings::Storage(sink) => {
                Err(Fault::new(Reason::ErrInvalidSpec, format!("the feed writes to {}, which has no topics", sink.uri))
                    .with_remedy("Leave out --topic."))
            }
            SinkSettings::Mysql(target) => {
                let message = format!("the feed writes to the tables of {}, which keep no events", target.address());
                Err(Fault::new(Reason::ErrInvalidSpec, message)
                    .with_remedy("Query the target, or compare it with the source: changefeed-worker diff FILE."))
            }
        }
    }
}

/// False once the reader has gone, as `head` does.
fn print(lines: impl IntoIterator<Item = impl Serialize>) -> Result<bool> {
    let mut stdout = std::io::stdout().lock();
    let written = lines.into_iter().try_for_each(|line| writeln!(stdout, "{}", serde_json::to_string(&line)?));
    match written {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Fault::new(Reason::ErrInternal, format!("cannot print: {error}"))
            .with_remedy("Check where the output goes.")),
    }
}
