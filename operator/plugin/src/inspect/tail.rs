//! `tail`

use super::pod::manifest_path;
use super::visit::{PodFlags, Visit, outcome};
use crate::cluster::{FeedName, Kubectl};
use crate::failure::{Exit, Failure, Result};
use crate::output::{note, print, safe, safe_lines};

#[derive(clap::Args)]
pub struct Tail {
    /// The feed, which need not be running
    name: FeedName,
    /// Wait for new messages or files instead of stopping at the end
    #[arg(short, long)]
    follow: bool,
    /// Start this many offsets before the end of each partition, or in storage this many events before each table's end
    #[arg(long, value_name = "N", default_value_t = 10)]
    last: u32,
    /// Start with the oldest message or file
    #[arg(long, conflicts_with = "last")]
    from_beginning: bool,
    /// Read this Kafka topic instead of the feed's; * stands for any text. May be repeated
    #[arg(long, value_name = "NAME")]
    topic: Vec<String>,
    #[command(flatten)]
    pod: PodFlags,
}

impl Tail {
    pub fn execute(self, kubectl: &Kubectl) -> Result<()> {
        let feed = kubectl.feed(&self.name.0)?;
        if feed.writes_tables() {
            return Err(Failure::new(Exit::Usage, format!("{feed} writes to tables, which keep no events")).advise(
                format!("Query the target, or compare it with the source: {}", kubectl.suggest("diff", &feed)),
            ));
        }
        let writes_files = feed.writes_files();
        if writes_files && !self.topic.is_empty() {
            return Err(Failure::new(Exit::Usage, format!("{feed} writes files, and --topic is for Kafka")));
        }
        let feed = super::definition(&feed)?;
        let mut flags: Vec<_> = self.topic.iter().map(|topic| format!("--topic={topic}")).collect();
        flags.extend(self.follow.then(|| "--follow".to_owned()));
        flags.extend((!self.from_beginning).then(|| format!("--last={}", self.last)));
        let manifest = manifest_path(0);
        let mut arguments = vec!["tail", &manifest, "--until-stdin-closes"];
        arguments.extend(flags.iter().map(String::as_str));

        let visit = Visit::begin(kubectl, &feed, &[], "tail", &self.pod)?;
        let mut running = visit.run(&arguments)?;
        let mut is_empty = true;
        while let Some(line) = running.next_line() {
            print(&safe(&line))?;
            is_empty = false;
        }
        let ended = running.end();
        let notes = outcome(&ended)?;
        if !notes.is_empty() {
            note(&safe_lines(notes));
        }
        if is_empty && self.last > 0 {
            note(if writes_files {
                "The files hold no event."
            } else if self.from_beginning {
                "The topics hold no event."
            } else {
                "The last offsets hold no event; try --from-beginning or -f."
            });
        }
        Ok(())
    }
}
